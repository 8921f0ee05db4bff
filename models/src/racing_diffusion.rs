//! A choice among three options, each with a diffusion of its own. The first to reach the threshold wins.
//!
//! Tillman, Van Zandt and Logan (2020), *Psychonomic Bulletin & Review* 27, 911-936.

use psyforge_core::library::{Composition, ProcessingMechanism, RacingDiffusion};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "racing_diffusion",
    description: "A race of three independent diffusions",
    citation: "Tillman, Van Zandt and Logan (2020), Psychonomic Bulletin & Review 27, 911-936",
    model,
    inputs,
    learns: false,
};

/// The model, with times in seconds. Its numbers are typical ones, and no fit from the paper.
pub fn model() -> Result<Model, ModelError> {
    let evidence =
        RacingDiffusion::new().rate(2.5).threshold(1.4).start_range(0.3).non_decision_time(0.2).seed(4);
    let decision = ProcessingMechanism::new("decision").input_shapes(3).function(evidence);
    Composition::new("racing_diffusion").node(decision).build()
}

/// The evidence for three choices, in four patterns, five times over.
pub fn inputs() -> Inputs {
    Inputs::new()
        .with("decision", [[1.0, 0.4, 0.4], [0.2, 1.0, 0.6], [0.5, 0.5, 0.5], [0.1, 0.3, 1.2]].repeat(5))
}
