//! The shrinking spotlight: attention narrows from the flankers to the target in the course of a decision.
//!
//! The input is 1 if the flankers are compatible, -1 if they are incompatible and 0 if they are neutral. The outcome 1
//! is the correct response. Attention is a normal distribution about a target that is one unit wide. Its standard
//! deviation starts at `width` and falls by `shrink_rate` each second. Each item drives the evidence by `rate` times its
//! share of the attention.
//!
//! White, Ratcliff and Starns (2011), *Cognitive Psychology* 63, 210-238.

use psyforge_core::library::{Composition, GeneralizedDiffusion, ProcessingMechanism};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "ssp",
    description: "The shrinking spotlight model of the flanker task",
    citation: "White, Ratcliff and Starns (2011), Cognitive Psychology 63, 210-238",
    model,
    inputs,
    learns: false,
};

/// The model, with times in seconds. Its numbers are typical ones, and no fit from the paper.
pub fn model() -> Result<Model, ModelError> {
    let on_flankers = "2 * normal_cdf(-0.5 / max(width - shrink_rate * t, 0.001))";
    let evidence = GeneralizedDiffusion::new()
        .drift(format!("rate * (1 + (variable - 1) * {on_flankers})"))
        .parameters([("width", 1.8), ("shrink_rate", 17.0)])
        .rate(4.0)
        .threshold(0.6)
        .non_decision_time(0.3)
        .seed(7);
    Composition::new("ssp").node(ProcessingMechanism::new("decision").function(evidence)).build()
}

/// Compatible and incompatible trials in turn.
pub fn inputs() -> Inputs {
    Inputs::new().with("decision", [1.0, -1.0].repeat(10))
}
