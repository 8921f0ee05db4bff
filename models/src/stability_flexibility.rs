//! The cost of switching between two tasks.
//!
//! A cue drives two competing task units for as many steps as the input `interval` says. They start where
//! the last trial left them, so after a switch the wrong task lingers. Their activities weight the two
//! features of the stimulus to give the drift of a diffusion, whose upper bound is the right answer.
//!
//! Musslick, Bizyaeva, Agaron, Leonard and Cohen (2019), *Proceedings of the Cognitive Science Society*.

use psyforge_core::library::{
    Composition, ControlMechanism, ControlSignal, DDM, DriftDiffusionIntegrator, InputPort, LCAMechanism,
    Linear, Logistic, Modulation, Operation, ProcessingMechanism, RandomState, TerminationMeasure,
    TransferMechanism, WhenFinished,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;
use crate::stimuli::{Sampler, one_hot};

pub(crate) const ENTRY: Entry = Entry {
    name: "stability_flexibility",
    description: "Task switching, with competing task units that set the drift of a diffusion",
    citation: "Musslick, Bizyaeva, Agaron, Leonard & Cohen (2019), Proc. Cognitive Science Society",
    model,
    inputs,
    learns: false,
};

const SECONDS_PER_STEP: f64 = 0.01;

/// The model. Its results are the interval, whether the answer was right, and the response time.
pub fn model() -> Result<Model, ModelError> {
    let layer = |name: &str, units: usize| TransferMechanism::new(name).input_shapes(units);
    let product = || [InputPort::new("InputPort-0").combine(Operation::Product)];
    let report = |name: &str| ProcessingMechanism::new(name).condition(WhenFinished::new("decision"));
    let timer = ControlMechanism::new("timer")
        .monitor_for_control(["interval"])
        .modulation(Modulation::Override)
        .control_signals([ControlSignal::new("steps", ["tasks.termination_threshold"])]);
    Composition::new("stability_flexibility")
        .nodes([layer("cue", 2), layer("stimulus", 2), layer("interval", 1), layer("answer", 1)])
        .node(tasks())
        .node(timer)
        .node(layer("attended", 2).input_ports(product()))
        .node(layer("automatic", 2).function(Linear::new().slope(0.01)))
        .node(layer("drift", 1))
        .node(layer("signed", 1).input_ports(product()))
        .node(layer("scaled", 1).function(Linear::new().slope(0.2)))
        .node(decision())
        .node(report("correct"))
        .node(report("rt"))
        .pathway(["cue", "tasks", "attended", "drift", "signed", "scaled", "decision"])
        .connect("stimulus", "attended")
        .pathway(["stimulus", "automatic", "drift"])
        .connect("answer", "signed")
        .connect("decision.DECISION_OUTCOME", "correct")
        .connect("decision.RESPONSE_TIME", "rt")
        .build()
}

fn tasks() -> LCAMechanism {
    LCAMechanism::new("tasks")
        .input_shapes(2)
        .function(Logistic::new().gain(3.0))
        .leak(3.0)
        .competition(2.0)
        .time_step_size(SECONDS_PER_STEP)
        .termination_measure(TerminationMeasure::Trial)
        .termination_threshold(1200)
}

fn decision() -> DDM {
    let walk = DriftDiffusionIntegrator::new()
        .threshold(0.1)
        .noise(0.1)
        .non_decision_time(0.2)
        .time_step_size(SECONDS_PER_STEP)
        .seed(51)
        .random_state(RandomState::new().position(8));
    DDM::new("decision").function(walk).output_ports(["DECISION_OUTCOME", "RESPONSE_TIME"])
}

/// 240 shuffled trials, in which each of the four stimuli comes as often after a switch as after none.
pub fn inputs() -> Inputs {
    let (mut cues, mut stimuli, mut answers) = (Vec::new(), Vec::new(), Vec::new());
    let mut task = 0;
    for trial in Sampler::new(53).permutation(240) {
        let [switches, first, second] = [1, 2, 4].map(|bit| trial & bit != 0);
        let stimulus = [first, second].map(|positive| if positive { 1.0 } else { -1.0 });
        task ^= usize::from(switches);
        cues.push(one_hot::<2>(task));
        stimuli.push(stimulus);
        answers.push(stimulus[task]);
    }
    let intervals = vec![120.0; cues.len()];
    Inputs::new()
        .with("cue", cues)
        .with("stimulus", stimuli)
        .with("interval", intervals)
        .with("answer", answers)
}
