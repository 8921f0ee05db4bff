//! The lowering of learning: when matrices change, and by how much.

mod gradient;
mod optimizer;
mod rules;

use psyforge_builtins::Vector;
use psyforge_core::graph::{
    ComponentId, Composition, Graph, Learning, Mechanism, MechanismId, Node, ParameterId,
};
use psyforge_core::library::{LearningTime, MappingProjection, MaskOperation};

pub(crate) use gradient::hides_its_slope;
pub(crate) use optimizer::{declare_state, end_trials, initialize, minibatch_has_room};
pub(crate) use rules::signals;

use crate::storage::{Context, Fields, Site};

/// Puts the matrices that reach a mechanism at their stated values, if they can change.
pub(crate) fn restart_matrices(cx: &Context, mechanism: MechanismId) {
    let component = cx.graph[mechanism].component;
    let is_own = |id: &&ParameterId| {
        let owner = cx.graph[**id].component;
        owner == component || cx.graph[owner].parent == Some(component)
    };
    cx.graph.plastic.iter().filter(is_own).for_each(|&id| replace(cx, id, &cx.base_value(id)));
}

fn replace(cx: &Context, matrix: ParameterId, weights: &Vector) {
    cx.state.plastic(matrix).into_iter().for_each(|place| place.write(&cx.m, weights));
}

fn online_learners(graph: &Graph, projection: ComponentId) -> impl Iterator<Item = &Learning> {
    let is_plastic = Fields::of(graph, projection)
        .parameter(MappingProjection::FIELDS.matrix)
        .is_some_and(|matrix| graph.plastic.contains(&matrix));
    let learners = graph
        .mechanisms
        .iter()
        .take_while(move |_| is_plastic)
        .filter_map(|mechanism| mechanism.learning.as_ref());
    learners.filter(move |learning| {
        learning.time == LearningTime::Online && graph[learning.matrix].component == projection
    })
}

/// Whether [`before_use`] does anything to a projection.
pub(crate) fn changes_with_use(cx: &Context, projection: ComponentId) -> bool {
    Fields::of(cx.graph, projection).parameter(MappingProjection::FIELDS.mask).is_some()
        || online_learners(cx.graph, projection).next().is_some()
}

/// What happens to a projection's matrix each time it is about to be used.
pub(crate) fn before_use(projection: Site) {
    let own = MappingProjection::FIELDS;
    let (cx, m) = (projection.cx, projection.m);
    online_learners(cx.graph, projection.id)
        .for_each(|learning| m.when(cx.is_learning(), || add_signal(cx, learning)));
    if let (Some(mask), Some(matrix)) = (projection.optional(own.mask), projection.parameter_id(own.matrix)) {
        let operation = projection.choice(own.mask_operation);
        let masked = cx.current_value(matrix).zip(&m, &mask, |weight, mask| match operation {
            MaskOperation::Add => m.add(weight, mask),
            MaskOperation::Multiply => m.mul(weight, mask),
            _ => m.pow(weight, mask),
        });
        replace(cx, matrix, &masked);
    }
}

/// A recurrent matrix takes a learning mechanism's signal as soon as there is one.
pub(crate) fn after_signal(cx: &Context, mechanism: &Mechanism) {
    let is_recurrent = |matrix: ParameterId| {
        let owner = cx.graph[matrix].component;
        cx.graph.mechanism_of(owner).is_some_and(|layer| cx.graph[layer].component == owner)
    };
    let due = mechanism
        .learning
        .iter()
        .filter(|learning| learning.time == LearningTime::Online && is_recurrent(learning.matrix));
    due.for_each(|learning| cx.m.when(cx.is_learning(), || add_signal(cx, learning)));
}

/// The changes that wait until a trial's nodes have run.
pub(crate) fn after_trial(cx: &Context, composition: &Composition) {
    let learners = composition.nodes.iter().filter_map(|node| match *node {
        Node::Mechanism(id) => cx.graph[id].learning.as_ref(),
        Node::Composition(_) => None,
    });
    let due: Vec<_> = learners.filter(|learning| learning.time == LearningTime::After).collect();
    if !due.is_empty() || composition.optimizer.is_some() {
        cx.m.when(cx.is_learning(), || {
            due.iter().for_each(|learning| add_signal(cx, learning));
            composition.optimizer.iter().for_each(|own| optimizer::train(cx, own));
        });
    }
}

/// Adds a learning signal to its matrix. One with a number for each row goes on the diagonal.
fn add_signal(cx: &Context, learning: &Learning) {
    let (m, signal) = (cx.m, cx.state.port(learning.signal).view(&cx.m));
    let Some(weights) = cx.state.plastic(learning.matrix) else { return };
    if signal.len() == weights.len() {
        return weights.write(&m, &weights.view(&m).zip(&m, &signal, |weight, change| m.add(weight, change)));
    }
    signal.fold(&m, 0u32.into(), |index, change| {
        weights.set_element(&m, index, m.add(weights.element(&m, index), change));
        m.add(index, signal.len() + 1)
    });
}
