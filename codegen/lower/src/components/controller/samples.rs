//! The allocations that a search tries for each signal.

use psyforge_builtins::Vector;
use psyforge_core::Key;
use psyforge_core::graph::{Graph, PortId, Search, Signal};
use psyforge_core::library::{ControlSignal, Function};

use crate::components::functions::apply;
use crate::storage::{Declarations, Fields, Site, Tag};

const FUNCTION: Key<Function> = ControlSignal::FIELDS.sample_function;

/// The signals that are searched, which leaves out that of the estimates' seeds.
pub(super) fn signals<'a>(
    graph: &'a Graph,
    search: &Search,
) -> impl DoubleEndedIterator<Item = (PortId, &'a Signal)> + use<'a> {
    graph[search.mechanism].output_ports.iter().filter_map(|&port| Some((port, graph[port].signal.as_ref()?)))
}

/// The controller's state field for what its latest search drew for a signal.
fn field(graph: &Graph, signal: &Signal) -> String {
    format!("samples of {}", graph[signal.component].path.name())
}

pub(super) fn declare_state(search: &Search, state: &mut Declarations) {
    let graph = state.graph;
    for (_, signal) in signals(graph, search) {
        if Fields::of(graph, signal.component).function(FUNCTION).is_some() {
            state.reals(&field(graph, signal), signal.samples);
        }
    }
}

/// Draws the samples of the signals that have a function for that, as a search begins.
pub(super) fn draw(controller: Site, search: &Search) {
    let graph = controller.cx.graph;
    for (_, signal) in signals(graph, search) {
        if let Some(function) = controller.at(signal.component).function(FUNCTION) {
            let drawn = apply(controller, function, Tag::Execute, None);
            controller.state(&field(graph, signal)).write(&controller.m, &drawn);
        }
    }
}

pub(super) fn of(controller: Site, signal: &Signal) -> Vector {
    let drawn = || controller.state(&field(controller.cx.graph, signal)).view(&controller.m);
    controller.at(signal.component).optional(ControlSignal::FIELDS.allocation_samples).unwrap_or_else(drawn)
}
