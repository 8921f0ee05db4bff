//! The diffusion model for conflict tasks: a steady controlled drift, and a brief automatic pulse.
//!
//! The input is 1 in a compatible trial, -1 in an incompatible one and 0 in a neutral one. The outcome 1 is the correct
//! response. On average the pulse moves the evidence by `amplitude` at the time `tau`, and then takes that back.
//!
//! Ulrich, Schröter, Leuthold and Birngruber (2015), *Cognitive Psychology* 78, 148-174.

use psyforge_core::library::{Composition, GeneralizedDiffusion, ProcessingMechanism};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "dmc",
    description: "The diffusion model for conflict tasks",
    citation: "Ulrich, Schröter, Leuthold and Birngruber (2015), Cognitive Psychology 78, 148-174",
    model,
    inputs,
    learns: false,
};

/// The model, with times in seconds. Its numbers are typical ones, and no fit from the paper.
pub fn model() -> Result<Model, ModelError> {
    let evidence = GeneralizedDiffusion::new()
        .drift("rate + variable * amplitude / tau * exp(1 - t / tau) * (1 - t / tau)")
        .parameters([("amplitude", 0.1), ("tau", 0.04)])
        .rate(4.0)
        .threshold(0.5)
        .start_shape(4.0)
        .non_decision_time(0.3)
        .non_decision_sd(0.03)
        .seed(6);
    Composition::new("dmc").node(ProcessingMechanism::new("decision").function(evidence)).build()
}

/// Compatible and incompatible trials in turn.
pub fn inputs() -> Inputs {
    Inputs::new().with("decision", [1.0, -1.0].repeat(10))
}
