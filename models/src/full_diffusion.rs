//! A diffusion whose drift, start and non-decision time all vary from trial to trial.
//!
//! A varying drift makes errors slower than correct responses, and a varying start makes them faster.
//!
//! Ratcliff and Tuerlinckx (2002), *Psychonomic Bulletin & Review* 9, 438-481.

use psyforge_core::library::{Composition, GeneralizedDiffusion, ProcessingMechanism};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "full_diffusion",
    description: "A diffusion with across-trial variability",
    citation: "Ratcliff and Tuerlinckx (2002), Psychonomic Bulletin & Review 9, 438-481",
    model,
    inputs,
    learns: false,
};

/// The model, with times in seconds. Its numbers are typical ones, and no fit from the paper.
pub fn model() -> Result<Model, ModelError> {
    let evidence = GeneralizedDiffusion::new()
        .rate(2.0)
        .threshold(0.7)
        .drift_sd(0.8)
        .start_range(0.4)
        .non_decision_time(0.3)
        .non_decision_range(0.1)
        .seed(1);
    let decision = ProcessingMechanism::new("decision").function(evidence);
    Composition::new("full_diffusion").node(decision).build()
}

/// Five drifts, four times over.
pub fn inputs() -> Inputs {
    Inputs::new().with("decision", [0.3, -0.3, 1.0, -1.0, 0.0].repeat(4))
}
