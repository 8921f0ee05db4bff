//! A context that decides how much of a scene gets into a store.
//!
//! The scene passes through a nested composition for perception and builds up in the store, which is read
//! after four steps. One signal gates both the scene's output and the store's input.
//!
//! The gating follows Braver and Cohen (2000), *Attention and Performance XVIII*.

use psyforge_core::library::{
    AfterNCalls, Always, AtPass, AtTrialStart, Composition, EveryNCalls, GatingMechanism, GatingSignal,
    IntegratorMechanism, Logistic, MappingProjection, ProcessingMechanism, SimpleIntegrator, SoftMax, Tanh,
    TransferMechanism,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;
use crate::stimuli::Sampler;

pub(crate) const ENTRY: Entry = Entry {
    name: "nested_gating",
    description: "A nested perceptual stage that feeds a store through a gate",
    citation: "Braver & Cohen (2000), Attention and Performance XVIII",
    model,
    inputs,
    learns: false,
};

/// The model.
pub fn model() -> Result<Model, ModelError> {
    let binding = [[1.0, -0.5], [0.3, 0.8], [-0.7, 0.4]];
    let perception = Composition::new("perception")
        .condition(Always::new())
        .node(TransferMechanism::new("features").input_shapes(3).integrator_mode(true).integration_rate(0.4))
        .node(TransferMechanism::new("objects").input_shapes(2).function(Tanh::new().gain(1.5)))
        .projection(MappingProjection::new("features", "objects").matrix(binding));
    let store = IntegratorMechanism::new("store")
        .input_shapes(2)
        .function(SimpleIntegrator::new().rate(0.5))
        .condition(EveryNCalls::new("perception", 1))
        .reset_stateful_function_when(AtTrialStart::new());
    let readout = ProcessingMechanism::new("readout")
        .input_shapes(2)
        .function(SoftMax::new().gain(2.0))
        .condition(AfterNCalls::new("store", 4));
    let gate = GatingMechanism::new("gate")
        .monitor_for_gating(["context"])
        .gating_signals([GatingSignal::new("opening", ["store.InputPort-0", "scene.OutputPort-0"])]);
    Composition::new("nested_gating")
        .node(ProcessingMechanism::new("scene").input_shapes(3).condition(AtPass::new(0)))
        .node(perception)
        .node(store)
        .node(readout)
        .node(
            ProcessingMechanism::new("context").function(Logistic::new().gain(2.0)).condition(AtPass::new(0)),
        )
        .node(gate)
        .pathway(["scene", "perception", "store", "readout"])
        .build()
}

/// Twelve random scenes and contexts.
pub fn inputs() -> Inputs {
    let mut sampler = Sampler::new(81);
    Inputs::new()
        .with("scene", sampler.uniform_rows::<3>(1.0, 12))
        .with("context", sampler.uniform_rows::<1>(1.0, 12))
}
