//! The lowering of controllers.

mod costs;
mod features;
mod samples;
mod search;
mod seeds;

use psyforge_core::graph::{ComponentId, CompositionId, MechanismId, Search};
use psyforge_core::library::{ControllerMode, TimeScale};

pub(crate) use features::{set_simulating, simulated_input};
pub(crate) use search::{findings, search};
pub(crate) use seeds::initialize;

use crate::context::{Context, Declarations, Site, Tag};
use crate::{mechanism, scheduler};

pub(crate) fn declare_state(search: &Search, mut state: Declarations) {
    samples::declare_state(search, &mut state);
    seeds::declare_state(search, &mut state);
}

/// Gives a composition's controller its turn, if this is the moment for that.
pub(crate) fn take_turn(cx: &Context, id: CompositionId, scale: TimeScale, mode: ControllerMode) {
    let is_its_moment = cx.graph[id]
        .controller
        .iter()
        .filter(|controller| (controller.time_scale, controller.mode) == (scale, mode));
    for controller in is_its_moment {
        let function = match &controller.search {
            Some(own) => search(cx, own),
            None => mechanism::function(cx, controller.mechanism, Tag::Execute),
        };
        cx.m.when(scheduler::holds(cx, id, &controller.condition), || cx.call(function));
    }
}

/// The functions of a mechanism's costs and state features, if it searches.
pub(crate) fn functions(site: Site, id: MechanismId) -> Vec<ComponentId> {
    let graph = site.cx.graph;
    let signals = graph[id].output_ports.iter().filter_map(|&port| graph[port].signal.as_ref());
    let costs = signals.flat_map(|signal| costs::functions(site.at(signal.component)));
    let features =
        graph.searches().filter(|search| search.mechanism == id).flat_map(|search| &search.features);
    costs.chain(features.map(|feature| site.at(feature.component).function("function"))).flatten().collect()
}
