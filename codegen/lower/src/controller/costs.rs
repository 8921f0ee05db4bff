//! What a controller pays for its signals.

use psyforge_builtins::Vector;
use psyforge_core::graph::ComponentId;
use psyforge_ir::Value;

use crate::context::{Site, Tag};
use crate::functions::apply;
use crate::numeric::maximum;

/// A signal's intensity, adjustment and duration costs.
pub(super) fn functions(signal: Site) -> [Option<ComponentId>; 3] {
    ["intensity_cost_function", "adjustment_cost_function", "duration_cost_function"]
        .map(|name| signal.function(name))
}

/// What it cost to set a signal. PsyNeuLink charges each once as it does so.
pub(super) struct Charge<'a> {
    signal: Site<'a>,
    intensity: Value,
    change: Value,
    total: Value,
}

impl<'a> Charge<'a> {
    /// Charges a signal that has costs for going from `before` to `intensity`.
    pub(super) fn new(signal: Site<'a>, before: Value, intensity: Value) -> Option<Charge<'a>> {
        let change = signal.m.sub(intensity, before);
        let costs = costs(signal, [intensity, signal.m.abs(change), intensity]);
        Some(Charge { signal, intensity, change, total: combined(signal, costs)? })
    }
}

/// What a candidate pays is a second charge, on the signed change and on the first charge's total.
pub(super) fn total(site: Site, charges: &[Charge]) -> Value {
    let m = site.m;
    let second = |first: &Charge| {
        combined(first.signal, costs(first.signal, [first.intensity, first.change, first.total]))
    };
    let floored = charges.iter().filter_map(second).map(|cost| maximum(m, cost, m.number(0.0)));
    floored.reduce(|total, cost| m.add(total, cost)).unwrap_or(m.number(0.0))
}

/// Each cost function that a signal has, at its own argument.
fn costs(signal: Site, arguments: [Value; 3]) -> [Option<Value>; 3] {
    let functions = functions(signal);
    [0, 1, 2].map(|cost| {
        Some(
            apply(signal, functions[cost]?, Tag::Execute, Some(&Vector::scalar(arguments[cost])))
                .element(&signal.m, 0),
        )
    })
}

fn combined(signal: Site, costs: [Option<Value>; 3]) -> Option<Value> {
    let m = signal.m;
    let Some(function) = signal.function("combine_costs_function") else {
        return costs.into_iter().flatten().reduce(|total, cost| m.add(total, cost));
    };
    let all = Vector::from_values(costs.map(|cost| cost.unwrap_or(m.number(0.0))).into());
    Some(apply(signal, function, Tag::Execute, Some(&all)).element(&m, 0))
}
