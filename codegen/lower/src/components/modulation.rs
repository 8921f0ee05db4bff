//! Modulation: how control and gating signals change parameters and the values of ports.

use psyforge_builtins::{Place, Vector};
use psyforge_core::Domain;
use psyforge_core::graph::{MechanismId, Modulator, ParameterId};
use psyforge_core::library::Modulation;
use psyforge_ir::Type;

use crate::components::functions;
use crate::storage::{Context, Tag};

/// Puts a mechanism's modulated parameters at their base values, as they are until it first runs.
pub(super) fn clear_modulation(cx: &Context, mechanism: MechanismId) {
    for (id, current) in cx.modulated_parameters(mechanism) {
        current.write(&cx.m, &cx.base_value(id));
    }
}

/// Updates a mechanism's parameter ports from the signals that reach them.
pub(super) fn update_parameters(cx: &Context, mechanism: MechanismId) {
    cx.modulated_parameters(mechanism).for_each(|(id, current)| update(cx, id, current, mechanism));
}

/// Updates only the parameters that gates take the place of, which act whenever their port is updated.
pub(super) fn update_gates(cx: &Context, mechanism: MechanismId) {
    let gated = cx.modulated_parameters(mechanism).filter(|(id, _)| cx.graph.gated.contains(id));
    gated.for_each(|(id, current)| update(cx, id, current, mechanism));
}

fn update(cx: &Context, id: ParameterId, current: &Place, mechanism: MechanismId) {
    let (m, parameter) = (cx.m, &cx.graph[id]);
    let is_seed = parameter.domain == Domain::Seed;
    let base = cx.base_value(id);
    let mut base = if is_seed { base.map(&m, |seed| m.convert(seed, Type::F64)) } else { base };
    if cx.graph.gated.contains(&id) {
        let scales = parameter.modulators.iter().any(|gate| gate.modulation == Modulation::Multiplicative);
        base = Vector::splat(m.number(f64::from(scales)), base.len());
    }
    let mut value = modulate(cx, base, &parameter.modulators, mechanism);
    if let Some(offset) = cx.seed_offset(id) {
        value = value.map(&m, |seed| m.add(seed, offset));
    }
    cx.check_domain(id, &value, "must stay, when modulated,");
    if is_seed {
        let seed = m.convert(m.to_signed(value.element(&m, 0), Type::I64), Type::I32);
        cx.reseed(parameter.component, current.get(&m), seed);
        current.set(&m, seed);
    } else {
        current.write(&m, &value);
    }
}

/// `base` × the multiplicative signals + the additive signals, unless one overrides it.
pub(super) fn modulate(
    cx: &Context,
    base: Vector,
    modulators: &[Modulator],
    receiver: MechanismId,
) -> Vector {
    let (m, ty) = (cx.m, base.ty());
    let arriving = |modulator: &Modulator| {
        let sent = cx.read_port(modulator.sender, receiver);
        let through = |id| functions::apply(cx.site(id, Tag::Execute), id, Tag::Execute, Some(&sent));
        (modulator.modulation, modulator.function.map_or(sent.clone(), through))
    };
    let arrived: Vec<_> = modulators.iter().map(arriving).collect();
    let signals =
        |wanted| arrived.iter().filter(move |(how, _)| *how == wanted).map(|(_, signal)| signal.clone());
    if let Some(signal) = signals(Modulation::Override).next() {
        return base.zip(&m, &signal, |_, x| m.convert(x, ty));
    }
    let scale = |value: Vector, signal| value.zip(&m, &signal, |x, factor| m.mul(x, m.convert(factor, ty)));
    let shift = |value: Vector, signal| value.zip(&m, &signal, |x, term| m.add(x, m.convert(term, ty)));
    let product = signals(Modulation::AdditiveProduct).reduce(|a, b| a.zip(&m, &b, |a, b| m.mul(a, b)));
    let addends = signals(Modulation::Additive).chain(product);
    addends.fold(signals(Modulation::Multiplicative).fold(base, scale), shift)
}
