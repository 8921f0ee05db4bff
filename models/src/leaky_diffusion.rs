//! A diffusion that forgets old evidence, under a deadline.
//!
//! Weak evidence may never reach a bound in time. Such a trial is an omission, whose outcome is -1.
//!
//! Busemeyer and Townsend (1993), *Psychological Review* 100, 432-459.

use psyforge_core::library::{Composition, GeneralizedDiffusion, ProcessingMechanism};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "leaky_diffusion",
    description: "A leaky diffusion with a deadline",
    citation: "Busemeyer and Townsend (1993), Psychological Review 100, 432-459",
    model,
    inputs,
    learns: false,
};

/// The model, with times in seconds. Its numbers are typical ones, and no fit from the paper.
pub fn model() -> Result<Model, ModelError> {
    let evidence =
        GeneralizedDiffusion::new().rate(2.0).leak(1.5).non_decision_time(0.2).deadline(1.2).seed(3);
    let decision = ProcessingMechanism::new("decision").function(evidence);
    Composition::new("leaky_diffusion").node(decision).build()
}

/// Five drifts, four times over.
pub fn inputs() -> Inputs {
    Inputs::new().with("decision", [0.3, -0.3, 1.0, -1.0, 0.0].repeat(4))
}
