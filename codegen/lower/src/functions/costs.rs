//! A transfer function that keeps account of its costs.

use psyforge_builtins::Vector;
use psyforge_core::graph::{Entry, Function};

use super::{Body, apply};
use crate::context::{Declarations, Tag};

const INTENSITY: &str = "intensity";
/// Each cost's function, with the state field that has its result.
const COSTS: [(&str, &str); 3] = [
    ("intensity_cost_fct", "intensity_cost"),
    ("adjustment_cost_fct", "adjustment_cost"),
    ("duration_cost_fct", "duration_cost"),
];
const COMBINED: (&str, &str) = ("combine_costs_fct", "combined_costs");

pub(super) fn declare_state(function: &Function, state: &mut Declarations) {
    let (graph, id) = (state.graph, state.id);
    state.reals(INTENSITY, function.output.iter().sum());
    for (field, result) in COSTS.into_iter().chain([COMBINED]) {
        if let Some(&Entry::Function(cost)) = graph[id].fields.get(field) {
            state.reals(result, graph[cost].function.iter().flat_map(|cost| &cost.output).sum());
        }
    }
}

pub(super) fn transfer_with_costs(f: &Body) -> Option<Vector> {
    let (site, m) = (f.site, f.site.m);
    if site.tag == Tag::Initialize {
        start(f);
    }
    let charge = |(field, result): (&str, &str), input: &Vector| {
        let cost = apply(site, site.function(field)?, site.inner_tag(), Some(input));
        site.state(result).write(&m, &cost);
        Some(cost)
    };
    let intensity = apply(site, site.function("transfer_fct")?, site.inner_tag(), Some(&f.input));
    let change = intensity.zip(&m, &site.state(INTENSITY).view(&m), |now, before| m.abs(m.sub(now, before)));
    let inputs = [&intensity, &change, &intensity];
    let costs: Vec<Vector> =
        COSTS.into_iter().zip(inputs).filter_map(|(cost, input)| charge(cost, input)).collect();
    charge(COMBINED, &Vector::concat(&m, &costs));
    site.state(INTENSITY).write(&m, &intensity);
    Some(intensity)
}

/// No mechanism resets the costs, so they start here.
fn start(f: &Body) {
    let site = f.site;
    site.state(INTENSITY).write(&site.m, &Vector::scalar(site.m.number(0.0)));
    for cost in COSTS.into_iter().filter_map(|(field, _)| site.function(field)) {
        if site.cx.graph[cost].function.as_ref().is_some_and(|function| function.kind.keeps_state()) {
            apply(site, cost, Tag::Reset, None);
        }
    }
}
