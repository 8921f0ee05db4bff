//! What a controller pays for its signals.

use psyforge_builtins::Vector;
use psyforge_core::Key;
use psyforge_core::library::{ControlSignal, Function, OptimizationControlMechanism};
use psyforge_ir::Value;

use crate::components::functions::apply;
use crate::components::mechanism::cost_functions;
use crate::numeric::maximum;
use crate::storage::{Site, Tag};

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
pub(super) fn total(controller: Site, charges: &[Option<Charge>]) -> Value {
    let (m, nothing) = (controller.m, controller.m.number(0.0));
    let second = |first: &Charge| {
        combined(first.signal, costs(first.signal, [first.intensity, first.change, first.total]))
    };
    let floored = charges.iter().map(|charge| Some(maximum(m, second(charge.as_ref()?)?, nothing)));
    combine(controller, OptimizationControlMechanism::FIELDS.combine_costs, floored.collect())
        .unwrap_or(nothing)
}

/// Each cost function that a signal has, at its own argument.
fn costs(signal: Site, arguments: [Value; 3]) -> [Option<Value>; 3] {
    let functions = cost_functions(signal);
    [0, 1, 2].map(|cost| {
        Some(
            apply(signal, functions[cost]?, Tag::Execute, Some(&Vector::scalar(arguments[cost])))
                .element(&signal.m, 0),
        )
    })
}

fn combined(signal: Site, costs: [Option<Value>; 3]) -> Option<Value> {
    combine(signal, ControlSignal::FIELDS.combine_costs_function, costs.into())
}

/// The sum of the costs that there are, or the owner's function `key` of all costs, with 0 for each missing one.
fn combine(owner: Site, key: Key<Function>, costs: Vec<Option<Value>>) -> Option<Value> {
    let m = owner.m;
    let Some(function) = owner.function(key) else {
        return costs.into_iter().flatten().reduce(|total, cost| m.add(total, cost));
    };
    let all = Vector::from_values(costs.into_iter().map(|cost| cost.unwrap_or(m.number(0.0))).collect());
    Some(apply(owner, function, Tag::Execute, Some(&all)).element(&m, 0))
}
