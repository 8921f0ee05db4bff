//! A diffusion to one of two bounds, solved in closed form.
//!
//! The results are a sampled choice, the mean response time, the probability of each bound, and the mean,
//! variance and skew of the response times at each.
//!
//! Bogacz, Brown, Moehlis, Holmes and Cohen (2006), *Psychological Review* 113, 700-765.

use psyforge_core::library::{Composition, DDM, DiffusionConvention, DriftDiffusionAnalytical, RandomState};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "ddm_analytic",
    description: "A diffusion in closed form, with the moments of its response times",
    citation: "Bogacz, Brown, Moehlis, Holmes & Cohen (2006), Psychological Review 113, 700-765",
    model,
    inputs,
    learns: false,
};

const PORTS: [&str; 10] = [
    "DECISION_VARIABLE",
    "RESPONSE_TIME",
    "PROBABILITY_UPPER_THRESHOLD",
    "PROBABILITY_LOWER_THRESHOLD",
    "RT_CORRECT_MEAN",
    "RT_CORRECT_VARIANCE",
    "RT_CORRECT_SKEW",
    "RT_INCORRECT_MEAN",
    "RT_INCORRECT_VARIANCE",
    "RT_INCORRECT_SKEW",
];

/// The model.
pub fn model() -> Result<Model, ModelError> {
    let solution = DriftDiffusionAnalytical::new()
        .threshold(0.8)
        .noise(0.7)
        .starting_value(0.1)
        .non_decision_time(0.25)
        .convention(DiffusionConvention::PsyNeuLink);
    let decision = DDM::new("decision")
        .function(solution)
        .output_ports(PORTS)
        .seed(21)
        .random_state(RandomState::new().position(2));
    Composition::new("ddm_analytic").node(decision).build()
}

/// Drifts from none at all to very strong ones, twice over.
pub fn inputs() -> Inputs {
    let drifts = [-4.0, -1.5, -0.5, -0.1, 0.0, 0.005, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 12.0];
    Inputs::new().with("decision", drifts.repeat(2))
}
