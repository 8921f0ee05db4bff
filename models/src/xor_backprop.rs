//! A network of logistic units that learns exclusive-or by backpropagation, a pattern at a time.
//!
//! Its input is two bits and a constant, and it has six hidden units. The weights change only in a run that learns.
//!
//! Rumelhart, Hinton and Williams (1986), *Nature* 323, 533-536.

use psyforge_core::library::{
    BackPropagation, ComparatorMechanism, Composition, LearningMechanism, Logistic, MappingProjection,
    ProcessingMechanism, TrainingLoss, TransferMechanism,
};
use psyforge_core::{Model, ModelError, Numbers};
use psyforge_runtime::Inputs;

use crate::Entry;
use crate::stimuli::Sampler;

pub(crate) const ENTRY: Entry = Entry {
    name: "xor_backprop",
    description: "A network that learns exclusive-or by backpropagation",
    citation: "Rumelhart, Hinton & Williams (1986), Nature 323, 533-536",
    model,
    inputs,
    learns: true,
};

const HIDDEN: usize = 6;
const EPOCHS: usize = 100;
/// The nodes that serve learning have the names that PsyNeuLink gives them.
const TARGET: &str = "TARGET for parity";
const UPPER_LEARNER: &str = "Learning Mechanism for upper";

/// The model, with random weights.
pub fn model() -> Result<Model, ModelError> {
    let mut sampler = Sampler::new(111);
    let mut weights = |rows, columns| Numbers::matrix(rows, columns, |_, _| sampler.uniform(-3.0, 3.0));
    let (lower, upper) = (weights(3, HIDDEN), weights(HIDDEN, 1));
    let rule = BackPropagation::new().learning_rate(8.0);
    let upper_learner = LearningMechanism::new(UPPER_LEARNER, "upper", "hidden")
        .activation_output("parity")
        .error_sources(["Comparator"])
        .function(rule.clone().loss_spec(TrainingLoss::MeanSquared));
    let lower_learner = LearningMechanism::new("Learning Mechanism for lower", "lower", "bits")
        .activation_output("hidden")
        .error_sources([format!("{UPPER_LEARNER}.error_signal")])
        .function(rule);
    Composition::new("xor_backprop")
        .node(TransferMechanism::new("bits").input_shapes(3))
        .node(TransferMechanism::new("hidden").input_shapes(HIDDEN).function(Logistic::new()))
        .node(TransferMechanism::new("parity").function(Logistic::new()))
        .node(ProcessingMechanism::new(TARGET))
        .node(ComparatorMechanism::new("Comparator").sample("parity").target(TARGET))
        .node(upper_learner)
        .node(lower_learner)
        .projection(MappingProjection::new("bits", "hidden").name("lower").matrix(lower))
        .projection(MappingProjection::new("hidden", "parity").name("upper").matrix(upper))
        .build()
}

/// The four patterns with their targets, a hundred times over.
pub fn inputs() -> Inputs {
    let patterns = [[0.0, 0.0, 1.0], [0.0, 1.0, 1.0], [1.0, 0.0, 1.0], [1.0, 1.0, 1.0]];
    Inputs::new().with("bits", patterns.repeat(EPOCHS)).with(TARGET, [0.0, 1.0, 1.0, 0.0].repeat(EPOCHS))
}
