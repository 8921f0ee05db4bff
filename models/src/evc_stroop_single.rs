//! Spending control where it pays, in a task like Stroop's.
//!
//! A colour and a distracting word set the drift of a diffusion in closed form. Before each trial, a
//! controller chooses how much to amplify the colour and how cautious to be, for the highest rate of
//! reward less the cost of that effort. Perception has no noise, so one simulation of each point is enough.
//!
//! Shenhav, Botvinick and Cohen (2013), *Neuron* 79, 217-240.

use psyforge_core::library::{
    Composition, ControlSignal, ControllerMode, DDM, DriftDiffusionAnalytical, Exponential, GaussianDistort,
    GridSearch, LinearCombination, MappingProjection, ObjectiveMechanism, Operation,
    OptimizationControlMechanism, ProcessingMechanism, RandomState,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "evc_stroop_single",
    description: "The expected value of control: a search over effort and caution before each trial",
    citation: "Shenhav, Botvinick & Cohen (2013), Neuron 79, 217-240",
    model,
    inputs,
    learns: false,
};

/// The model.
pub fn model() -> Result<Model, ModelError> {
    controlled(0.0, controller())
}

pub(crate) fn controlled(noise: f64, controller: OptimizationControlMechanism) -> Result<Model, ModelError> {
    let perception =
        GaussianDistort::new().variance(noise).seed(71).random_state(RandomState::new().position(16));
    let decision = DDM::new("decision")
        .function(DriftDiffusionAnalytical::new().threshold(1.0).noise(0.5).non_decision_time(0.45))
        .output_ports(["DECISION_VARIABLE", "RESPONSE_TIME", "PROBABILITY_UPPER_THRESHOLD"])
        .seed(72)
        .random_state(RandomState::new().position(2));
    let reward_rate = ObjectiveMechanism::new("reward_rate")
        .monitor(["reward", "decision.PROBABILITY_UPPER_THRESHOLD", "decision.RESPONSE_TIME"])
        .function(LinearCombination::new().operation(Operation::Product).exponents([1.0, 1.0, -1.0]));
    Composition::new("evc_stroop")
        .nodes(["colour", "word", "reward"].map(ProcessingMechanism::new))
        .node(ProcessingMechanism::new("percept").function(perception))
        .node(decision)
        .node(reward_rate)
        .pathway(["colour", "percept", "decision"])
        .projection(MappingProjection::new("word", "percept").name("word_leak").matrix([[0.4]]))
        .controller(controller)
        .controller_mode(ControllerMode::Before)
        .build()
}

pub(crate) fn controller() -> OptimizationControlMechanism {
    let effort = ControlSignal::new("colour_gain", ["colour.slope"])
        .allocation_samples([0.6, 1.0, 1.4, 1.8, 2.2])
        .intensity_cost_function(Exponential::new().scale(0.25));
    let caution =
        ControlSignal::new("caution", ["decision.threshold"]).allocation_samples([0.1, 0.2, 0.35, 0.5]);
    OptimizationControlMechanism::new("evc", "reward_rate")
        .function(GridSearch::new().save_values(true))
        .control_signals([effort, caution])
}

/// A congruent and an incongruent word, first for a small reward and then for a large one.
pub fn inputs() -> Inputs {
    Inputs::new()
        .with("colour", [1.0; 4])
        .with("word", [1.0, -1.0, 1.0, -1.0])
        .with("reward", [1.0, 1.0, 6.0, 6.0])
}
