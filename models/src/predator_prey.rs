//! Dividing attention between oneself, a predator and prey.
//!
//! A player sees each position through noise, and moves away from the predator and towards the prey.
//! Attention lessens the noise at a price. After each trial a controller searches for the three noise
//! levels whose move comes closest to the ideal one for the least cost.
//!
//! Vesely et al. (2022), *Distill: domain-specific compilation for cognitive models*, CGO.

use psyforge_core::library::{
    Composition, ControlSignal, Distance, Exponential, GaussianDistort, GridSearch, Metric,
    ObjectiveMechanism, OptimizationControlMechanism, ProcessingMechanism, RandomState, UserDefinedFunction,
};
use psyforge_core::{Model, ModelError};
use psyforge_runtime::Inputs;

use crate::Entry;
use crate::stimuli::Sampler;

pub(crate) const ENTRY: Entry = Entry {
    name: "predator_prey",
    description: "A search for how to divide attention between self, predator and prey",
    citation: "Vesely et al. (2022), Distill: domain-specific compilation for cognitive models, CGO",
    model,
    inputs,
    learns: false,
};

const ACTORS: [&str; 3] = ["player", "predator", "prey"];

/// The seed, position and kept normal of the noise on each actor.
const STREAMS: [(u32, u32, f64); 3] =
    [(61, 16, -0.22002913106950733), (62, 32, 0.10465083537590016), (63, 20, -0.6541167495398666)];

/// The nearer of the other two has the more say.
const STEER: &str = "\
away = variable[0] - variable[1]
towards = variable[2] - variable[0]
to_predator = sqrt(dot(away, away))
to_prey = sqrt(dot(towards, towards))
(away * (to_prey / to_predator) + towards * (to_predator / to_prey)) / (to_predator + to_prey)
";

/// The model with four noise levels for each actor.
pub fn model() -> Result<Model, ModelError> {
    with_levels(4)
}

/// The model with a grid of `levels` cubed points.
///
/// Runs report the value of every point, unless there are more than a controller can save.
pub fn with_levels(levels: usize) -> Result<Model, ModelError> {
    let positions = ACTORS.map(|actor| ProcessingMechanism::new(format!("{actor}_position")).input_shapes(2));
    let mut game = Composition::new("predator_prey").outputs(["move"]).nodes(positions);
    for (actor, (seed, position, kept_normal)) in ACTORS.into_iter().zip(STREAMS) {
        let (actual, seen) = (format!("{actor}_position"), format!("{actor}_seen"));
        let stream = RandomState::new().position(position).kept_normal(kept_normal);
        let blur = GaussianDistort::new().seed(seed).random_state(stream);
        game = game
            .node(ProcessingMechanism::new(&seen).input_shapes(2).function(blur))
            .pathway([&actual, &seen, &format!("move.{actor}")])
            .connect(&actual, format!("ideal.{actor}"));
    }
    let likeness = Distance::new().metric(Metric::NormedL0Similarity);
    game.node(steering("move"))
        .node(steering("ideal"))
        .node(ObjectiveMechanism::new("score").monitor(["move", "ideal"]).function(likeness))
        .controller(attention(levels))
        .build()
}

fn steering(name: &str) -> ProcessingMechanism {
    // The default positions are apart, so that the first output is no division by zero.
    ProcessingMechanism::new(name)
        .input_ports(ACTORS)
        .default_variable([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
        .function(UserDefinedFunction::new(STEER))
}

fn attention(levels: usize) -> OptimizationControlMechanism {
    let (sharpest, vaguest) = (0.05, 1.5);
    let spacing = (vaguest - sharpest) / (levels.max(2) - 1) as f64;
    let samples: Vec<f64> = (0..levels).map(|level| sharpest + level as f64 * spacing).collect();
    let signal = |actor| {
        ControlSignal::new(format!("{actor}_variance"), [format!("{actor}_seen.variance")])
            .allocation_samples(samples.clone())
            .intensity_cost_function(Exponential::new().rate(-2.0).scale(0.1))
    };
    let saveable = (levels as u64).saturating_pow(3) <= psyforge_core::limits::SAVED_VALUES;
    OptimizationControlMechanism::new("attention", "score")
        .function(GridSearch::new().save_values(saveable))
        .control_signals(ACTORS.map(signal))
}

/// Four random placings of the three actors.
pub fn inputs() -> Inputs {
    let mut sampler = Sampler::new(65);
    ACTORS.into_iter().fold(Inputs::new(), |inputs, actor| {
        inputs.with(format!("{actor}_position"), sampler.uniform_rows::<2>(2.0, 4))
    })
}
