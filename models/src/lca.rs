//! A choice among four options, each with an accumulator that leaks and inhibits the others.
//!
//! The input is the evidence for each option, and the first accumulator to reach the threshold wins. The
//! results are the activities at that moment, the winner, and how long it took in steps and in seconds.
//!
//! Usher and McClelland (2001), *Psychological Review* 108, 550-592.

use psyforge_core::library::{
    AtTrialStart, Composition, LCAMechanism, NormalDist, ProcessingMechanism, RandomState, ReLU,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;
use crate::stimuli::one_hot;

pub(crate) const ENTRY: Entry = Entry {
    name: "lca",
    description: "A race of four leaky competing accumulators",
    citation: "Usher & McClelland (2001), Psychological Review 108, 550-592",
    model,
    inputs,
    learns: false,
};

const OPTIONS: usize = 4;

/// The model, with steps of 10 milliseconds.
pub fn model() -> Result<Model, ModelError> {
    let stream = RandomState::new().position(84).kept_normal(0.6203555572037293);
    let race = LCAMechanism::new("race")
        .input_shapes(OPTIONS)
        .function(ReLU::new())
        .leak(0.4)
        .competition(0.6)
        .self_excitation(0.2)
        .time_step_size(0.01)
        .termination_threshold(0.7)
        .noise(NormalDist::new().standard_deviation(0.3).seed(31).random_state(stream))
        .reset_stateful_function_when(AtTrialStart::new())
        .output_ports(["RESULT", "DECISION_INDEX", "DECISION_STEPS", "DECISION_TIME"]);
    Composition::new("lca")
        .node(ProcessingMechanism::new("evidence").input_shapes(OPTIONS))
        .node(race)
        .connect("evidence", "race")
        .build()
}

/// Forty trials that favour each option in turn.
pub fn inputs() -> Inputs {
    let favouring = |trial: usize| one_hot::<OPTIONS>(trial % OPTIONS).map(|favoured| 0.8 + 0.4 * favoured);
    Inputs::new().with("evidence", (0..40).map(favouring).collect::<Vec<_>>())
}
