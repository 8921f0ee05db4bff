//! The code of one call of each component. Nothing here knows when a call happens.
//!
//! Each of these modules imports only those before it: `expression`, `functions`, `probing`, `modulation`,
//! `learning`, `mechanism`, `controller`.

pub(crate) mod controller;
pub(crate) mod expression;
pub(crate) mod functions;
pub(crate) mod learning;
pub(crate) mod mechanism;
mod modulation;
pub(crate) mod probing;

use psyforge_builtins::Maths;
use psyforge_core::graph::{ComponentId, Graph};

use crate::storage::State;

/// Declares the state fields of every component.
pub(crate) fn declare_state(m: Maths, graph: &Graph, state: &mut State) {
    for index in 0..graph.components.len() {
        functions::declare_state(state.declarations(m, graph, ComponentId(index)));
    }
    for own in &graph.mechanisms {
        mechanism::declare_state(own, state.declarations(m, graph, own.component));
    }
    for search in graph.searches() {
        controller::declare_state(search, state.declarations(m, graph, graph[search.mechanism].component));
    }
    for optimizer in graph.compositions.iter().filter_map(|composition| composition.optimizer.as_ref()) {
        for &id in optimizer.projections.iter().chain([&optimizer.component]) {
            learning::declare_state(optimizer, state.declarations(m, graph, id));
        }
    }
}
