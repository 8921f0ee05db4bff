//! State features: what a controller's simulations get in place of the trial's inputs.

use psyforge_builtins::Vector;
use psyforge_core::graph::{Feature, FeatureSource, Search};
use psyforge_core::library::StateFeature;
use psyforge_ir::Value;

use crate::components::functions::{Entries, apply};
use crate::components::mechanism::{Lowering, observed};
use crate::numeric::constants;
use crate::storage::{Site, Tag};

/// Reads each feature from its source. Simulations get the new values if `is_for_simulations`.
pub(super) fn observe(site: Site, search: &Search, is_for_simulations: Value) {
    let m = site.m;
    // All are read before any is replaced, since one can shadow the input that another stands in for.
    let seen: Vec<Vector> = search.features.iter().map(|feature| read(site, feature)).collect();
    m.when(is_for_simulations, || {
        let unbuffered = search.features.iter().zip(&seen).filter(|(feature, _)| feature.buffer.is_none());
        unbuffered.for_each(|(feature, seen)| observed(site.cx, feature).write(&m, seen));
    });
}

fn read(site: Site, feature: &Feature) -> Vector {
    let keys = StateFeature::FIELDS;
    let (cx, m, own) = (site.cx, site.m, site.at(feature.component));
    let seen = match feature.source {
        FeatureSource::Constant => own.parameter(keys.value),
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
    own.function(keys.function)
        .map_or(seen.clone(), |function| apply(own, function, Tag::Execute, Some(&seen)))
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
        observed(site.cx, feature).write(&m, &entries.get(m.div_rem(trial, m.max(entries.len(), 1)).1));
    }
}
