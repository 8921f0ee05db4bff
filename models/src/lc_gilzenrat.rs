//! Detecting a target, with a locus coeruleus that turns up the gain when it sees one.
//!
//! The decision layer's target unit excites a FitzHugh-Nagumo oscillator, whose recovery variable sets the gain
//! of the decision and response layers. A trial is one time step. The oscillator is in its phasic mode.
//!
//! Gilzenrat, Holmes, Rajkowski, Aston-Jones and Cohen (2002), *Neural Networks* 15, 647-663.

use psyforge_core::library::{
    Composition, ControlSignal, FitzHughNagumoIntegrator, IntegrationMethod, LCAMechanism,
    LCControlMechanism, Linear, Logistic, MappingProjection, NormalDist, ObjectiveMechanism, OutputPort,
    RandomState, TransferMechanism,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;

pub(crate) const ENTRY: Entry = Entry {
    name: "lc_gilzenrat",
    description: "Target detection, with an oscillating locus coeruleus that sets the gain",
    citation: "Gilzenrat, Holmes, Rajkowski, Aston-Jones & Cohen (2002), Neural Networks 15, 647-663",
    model,
    inputs,
    learns: false,
};

const STEP: f64 = 0.02;
/// How much the oscillator's neurons fire together, and their activity when they do not.
const COHERENCE: f64 = 0.95;
const BASELINE: f64 = 0.5;

/// The model.
pub fn model() -> Result<Model, ModelError> {
    let stream = |position: u32, kept: f64| RandomState::new().position(position).kept_normal(kept);
    let decision =
        layer("decision", &[0.4872212096487661, 0.5101993558709105], 91, stream(40, 0.19167523283907434))
            .function(Logistic::new())
            .self_excitation(1.0);
    let response = layer("response", &[0.12259822408208194], 92, stream(28, 1.0639160957927594))
        .function(Logistic::new().x_0(2.0))
        .self_excitation(2.0);
    Composition::new("lc_gilzenrat")
        .node(TransferMechanism::new("stimulus").input_shapes(2))
        .node(decision)
        .node(response)
        .node(ObjectiveMechanism::new("drive").function(Linear::new()))
        .node(locus_coeruleus())
        .projection(MappingProjection::new("stimulus", "decision").matrix([[1.0, 0.33], [0.33, 1.0]]))
        .projection(MappingProjection::new("decision", "response").matrix([[1.84], [0.0]]))
        .projection(MappingProjection::new("decision", "drive").matrix([[0.3], [0.0]]))
        .connect("drive", "lc")
        .outputs(["decision", "response"])
        .build()
}

/// A noisy layer, which first reads `start` as its own output.
fn layer(name: &str, start: &[f64], seed: u32, stream: RandomState) -> LCAMechanism {
    LCAMechanism::new(name)
        .input_shapes(start.len())
        .leak(1.0)
        .time_step_size(STEP)
        .noise(NormalDist::new().standard_deviation(0.22).seed(seed).random_state(stream))
        .output_ports([OutputPort::new("RESULT").initial_value(start.to_vec())])
}

fn locus_coeruleus() -> LCControlMechanism {
    let oscillator = FitzHughNagumoIntegrator::new()
        .a_v(-1.0)
        .b_v(1.0)
        .c_v(1.0)
        .e_v(-1.0)
        .threshold(0.5)
        .time_constant_v(0.05)
        .b_w(-1.0)
        .c_w(0.0)
        .time_constant_w(5.0)
        .mode(COHERENCE)
        .uncorrelated_activity(BASELINE)
        .initial_v((0.07 - (1.0 - COHERENCE) * BASELINE) / COHERENCE)
        .initial_w(0.14)
        .time_step_size(STEP)
        .integration_method(IntegrationMethod::Euler);
    // It starts as the gain at that `initial_w`.
    let gain = ControlSignal::new("gain", ["decision.gain", "response.gain"]).default_allocation(0.92);
    LCControlMechanism::new("lc").function(oscillator).control_signals([gain])
}

/// Three seconds of rest, and then five of the target.
pub fn inputs() -> Inputs {
    Inputs::new().with("stimulus", [vec![[0.0, 0.0]; 150], vec![[1.0, 0.0]; 250]].concat())
}
