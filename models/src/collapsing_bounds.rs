//! A diffusion between bounds that close in, so that a slow decision needs less evidence.
//!
//! The bounds follow a Weibull curve, from `threshold` down to `floor_share` of it.
//!
//! Hawkins, Forstmann, Wagenmakers, Ratcliff and Brown (2015), *Journal of Neuroscience* 35, 2476-2484.

use psyforge_core::library::{Composition, GeneralizedDiffusion, ProcessingMechanism};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "collapsing_bounds",
    description: "A diffusion between collapsing bounds",
    citation: "Hawkins, Forstmann, Wagenmakers, Ratcliff and Brown (2015), Journal of Neuroscience 35, 2476-2484",
    model,
    inputs,
    learns: false,
};

/// The model, with times in seconds. Its numbers are typical ones, and no fit from the paper.
pub fn model() -> Result<Model, ModelError> {
    let evidence = GeneralizedDiffusion::new()
        .rate(1.5)
        .threshold(1.2)
        .bound("threshold * (floor_share + (1 - floor_share) * exp(-(t / scale) ** shape))")
        .parameters([("floor_share", 0.2), ("scale", 0.8), ("shape", 3.0)])
        .non_decision_time(0.25)
        .seed(2);
    let decision = ProcessingMechanism::new("decision").function(evidence);
    Composition::new("collapsing_bounds").node(decision).build()
}

/// Five drifts, four times over.
pub fn inputs() -> Inputs {
    Inputs::new().with("decision", [0.3, -0.3, 1.0, -1.0, 0.0].repeat(4))
}
