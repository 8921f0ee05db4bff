//! The inputs of a controller's simulations: its state features, in place of the trial's own inputs.

use psyforge_builtins::{Place, Vector};
use psyforge_core::graph::{Feature, InputPortId, Search};
use psyforge_ir::Type;

use crate::numeric::constants;
use crate::storage::Context;

/// The value that a feature gives its input port in a simulation.
pub(crate) fn observed(cx: &Context, feature: &Feature) -> Place {
    cx.scratch(feature.component, "observed", cx.m.real(), cx.graph.input_port(feature.input).socket_width())
}

fn is_simulating(cx: &Context, search: &Search) -> Place {
    cx.scratch(cx.graph[search.mechanism].component, "is_simulating", Type::Bool, 1)
}

/// Says whether what follows is one of a search's simulations.
pub(crate) fn set_simulating(cx: &Context, search: &Search, simulating: bool) {
    if !search.features.is_empty() {
        is_simulating(cx, search).set(&cx.m, simulating);
    }
}

/// What reaches an input port from outside its composition: `live`, but for simulations that have a feature for it.
pub(super) fn input(cx: &Context, port: InputPortId, mut live: Option<Vector>) -> Option<Vector> {
    let (m, shadowed) = (cx.m, cx.graph.input_port(port).shadows);
    // The innermost search has the last word.
    for search in cx.graph.searches().collect::<Vec<_>>().into_iter().rev() {
        let Some(feature) =
            search.features.iter().find(|feature| [Some(port), shadowed].contains(&Some(feature.input)))
        else {
            continue;
        };
        let otherwise = live.unwrap_or_else(|| constants(m, &cx.graph.input_port(port).arriving[0]));
        let simulating = is_simulating(cx, search).get(&m);
        live = Some(
            observed(cx, feature)
                .view(&m)
                .zip(&m, &otherwise, |feature, live| m.select(simulating, feature, live)),
        );
    }
    live
}
