//! Conflict in the Stroop task, where the ink of a colour word is to be named.
//!
//! Layers for ink and word exchange activity with a task layer and a response layer. The word's pathway
//! is the stronger, so an incongruent word drives both responses at once, and the output
//! `response.conflict` measures how much. A trial is a single update of the network.
//!
//! Botvinick, Braver, Barch, Carter and Cohen (2001), *Psychological Review* 108, 624-652.

use psyforge_core::library::{
    Composition, Logistic, MappingProjection, OutputPort, RecurrentTransferMechanism, Stability,
    TransferMechanism,
};
use psyforge_core::{Model, ModelError, Numbers};
use psyforge_runtime::Inputs;

use crate::Entry;
use crate::stimuli::one_hot;

pub(crate) const ENTRY: Entry = Entry {
    name: "stroop_botvinick",
    description: "Conflict between responses in a recurrent Stroop network",
    citation: "Botvinick, Braver, Barch, Carter & Cohen (2001), Psychological Review 108, 624-652",
    model,
    inputs,
    learns: false,
};

/// Two colours, and a neutral stimulus that has no response.
const FEATURES: usize = 3;
const RESPONSES: usize = 2;
const TASKS: usize = 2;

/// The model.
pub fn model() -> Result<Model, ModelError> {
    let conflict = OutputPort::new("conflict").function(Stability::new().matrix([[0.0, -4.0], [-4.0, 0.0]]));
    let mut network = Composition::new("stroop_botvinick")
        .node(TransferMechanism::new("ink_in").input_shapes(FEATURES))
        .node(TransferMechanism::new("word_in").input_shapes(FEATURES))
        .node(TransferMechanism::new("task_in").input_shapes(TASKS))
        .node(layer("ink", FEATURES, 4.0))
        .node(layer("word", FEATURES, 4.0))
        .node(layer("task", TASKS, 0.0))
        .node(layer("response", RESPONSES, 0.0).output_ports([OutputPort::new("RESULT"), conflict]))
        .connect("ink_in", "ink")
        .connect("word_in", "word")
        .connect("task_in", "task");
    for (own_task, (features, strength)) in [("ink", 1.5), ("word", 2.5)].into_iter().enumerate() {
        let naming = |feature, response| if feature == response { strength } else { 0.0 };
        let attention = |_, task| if task == own_task { 4.0 } else { 0.0 };
        network = both_ways(network, features, ("response", RESPONSES), naming);
        network = both_ways(network, features, ("task", TASKS), attention);
    }
    network.build()
}

/// Slow units that inhibit each other.
fn layer(name: &str, units: usize, midpoint: f64) -> RecurrentTransferMechanism {
    RecurrentTransferMechanism::new(name)
        .input_shapes(units)
        .function(Logistic::new().x_0(midpoint))
        .hetero(-2.0)
        .integrator_mode(true)
        .integration_rate(0.01)
}

/// Joins a layer of features to another layer, with the same weights in each direction.
fn both_ways(
    network: Composition,
    features: &str,
    (other, units): (&str, usize),
    weight: impl Fn(usize, usize) -> f64,
) -> Composition {
    let forward = Numbers::matrix(FEATURES, units, &weight);
    let back = Numbers::matrix(units, FEATURES, |unit, feature| weight(feature, unit));
    network
        .projection(MappingProjection::new(features, other).matrix(forward))
        .projection(MappingProjection::new(other, features).matrix(back))
}

/// A congruent, an incongruent and a neutral word in one ink, each for 160 updates after 60 of the cue alone.
pub fn inputs() -> Inputs {
    let show = |feature| [vec![[0.0; FEATURES]; 60], vec![one_hot(feature); 160]].concat();
    let (inks, words) = ([0, 0, 0].map(show).concat(), [0, 1, 2].map(show).concat());
    let name_the_ink = vec![one_hot::<TASKS>(0); inks.len()];
    Inputs::new().with("ink_in", inks).with("word_in", words).with("task_in", name_the_ink)
}
