//! State features: what a controller's simulations get in place of the trial's inputs.

use psyforge_builtins::{Place, Vector};
use psyforge_core::graph::{Feature, FeatureSource, InputPortId, Search};
use psyforge_ir::{Type, Value};

use crate::context::{Context, Site, Tag};
use crate::functions::{Entries, apply};
use crate::mechanism::Lowering;
use crate::numeric::constants;

fn value(cx: &Context, feature: &Feature) -> Place {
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

/// Reads each feature from its source. Simulations get the new values if `is_for_simulations`.
pub(super) fn observe(site: Site, search: &Search, is_for_simulations: Value) {
    let m = site.m;
    // All are read before any is replaced, since one can shadow the input that another stands in for.
    let seen: Vec<Vector> = search.features.iter().map(|feature| read(site, feature)).collect();
    m.when(is_for_simulations, || {
        let unbuffered = search.features.iter().zip(&seen).filter(|(feature, _)| feature.buffer.is_none());
        unbuffered.for_each(|(feature, seen)| value(site.cx, feature).write(&m, seen));
    });
}

fn read(site: Site, feature: &Feature) -> Vector {
    let (cx, m, own) = (site.cx, site.m, site.at(feature.component));
    let seen = match feature.source {
        FeatureSource::Constant => own.parameter("value"),
        FeatureSource::Port(port) => cx.state.port(port).view(&m),
        FeatureSource::Shadow(port) => Lowering::new(site, port.0)
            .input_from_outside(port.1)
            .unwrap_or_else(|| constants(m, &cx.graph.input_port(port).arriving[0])),
    };
    let seen = feature.plus.iter().fold(seen, |seen, &port| {
        let sent = cx.state.port(port).view(&m);
        let carried = if sent.len() == seen.len() { sent } else { Vector::scalar(sent.sum(&m)) };
        seen.zip(&m, &carried, |a, b| m.add(a, b))
    });
    own.function("function").map_or(seen.clone(), |function| apply(own, function, Tag::Execute, Some(&seen)))
}

/// The trials in each simulation.
pub(super) fn trials(site: Site, search: &Search) -> Value {
    let buffers = search.features.iter().filter_map(|feature| feature.buffer);
    let longest = || buffers.fold(1u32.into(), |most, id| site.m.max(most, Entries::at(site.at(id)).len()));
    search.trials.map_or_else(longest, Value::from)
}

/// Gives a simulated trial its entry of each buffer.
pub(super) fn replay(site: Site, search: &Search, trial: Value) {
    let m = site.m;
    for feature in &search.features {
        let Some(entries) = feature.buffer.map(|id| Entries::at(site.at(id))) else { continue };
        value(site.cx, feature).write(&m, &entries.get(m.div_rem(trial, m.max(entries.len(), 1)).1));
    }
}

/// What reaches an input port from outside its composition: `live`, but for simulations that have a feature for it.
pub(crate) fn simulated_input(cx: &Context, port: InputPortId, mut live: Option<Vector>) -> Option<Vector> {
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
            value(cx, feature)
                .view(&m)
                .zip(&m, &otherwise, |feature, live| m.select(simulating, feature, live)),
        );
    }
    live
}
