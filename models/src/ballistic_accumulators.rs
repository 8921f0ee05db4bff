//! A choice among three options, whose evidence rises in straight lines from random starts at random rates.
//!
//! Brown and Heathcote (2008), *Cognitive Psychology* 57, 153-178.

use psyforge_core::library::{Composition, LinearBallisticAccumulator, ProcessingMechanism};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "ballistic_accumulators",
    description: "Three linear ballistic accumulators",
    citation: "Brown and Heathcote (2008), Cognitive Psychology 57, 153-178",
    model,
    inputs,
    learns: false,
};

/// The model, with times in seconds. Its numbers are typical ones, and no fit from the paper.
pub fn model() -> Result<Model, ModelError> {
    let evidence = LinearBallisticAccumulator::new()
        .rate(3.0)
        .threshold(1.5)
        .start_range(0.8)
        .non_decision_time(0.2)
        .seed(5);
    let decision = ProcessingMechanism::new("decision").input_shapes(3).function(evidence);
    Composition::new("ballistic_accumulators").node(decision).build()
}

/// The evidence for three choices, in four patterns, five times over.
pub fn inputs() -> Inputs {
    Inputs::new()
        .with("decision", [[1.0, 0.4, 0.4], [0.2, 1.0, 0.6], [0.5, 0.5, 0.5], [0.1, 0.3, 1.2]].repeat(5))
}
