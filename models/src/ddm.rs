//! A choice between two options, made by adding up noisy evidence until it reaches a bound.
//!
//! The input is the drift. The results are the choice (1 for the upper bound, else 0) and the response
//! time in seconds.
//!
//! Ratcliff (1978), *Psychological Review* 85, 59-108.

use psyforge_core::library::{Composition, DDM, DriftDiffusionIntegrator, RandomState};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "ddm",
    description: "A noisy diffusion to one of two bounds",
    citation: "Ratcliff (1978), Psychological Review 85, 59-108",
    model,
    inputs,
    learns: false,
};

/// The model, with steps of a millisecond.
pub fn model() -> Result<Model, ModelError> {
    diffusion("ddm", RandomState::new().position(8))
}

pub(crate) fn diffusion(name: &str, stream: RandomState) -> Result<Model, ModelError> {
    let walk = DriftDiffusionIntegrator::new()
        .rate(1.0)
        .noise(0.8)
        .threshold(0.4)
        .non_decision_time(0.15)
        .time_step_size(0.001)
        .seed(11)
        .random_state(stream);
    let decision = DDM::new("decision").function(walk).output_ports(["DECISION_OUTCOME", "RESPONSE_TIME"]);
    Composition::new(name).node(decision).build()
}

/// Five drifts, ten times over.
pub fn inputs() -> Inputs {
    Inputs::new().with("decision", [0.3, -0.3, 1.0, -1.0, 0.0].repeat(10))
}
