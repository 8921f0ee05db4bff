//! A transfer function that keeps account of its costs.

use psyforge_builtins::Vector;
use psyforge_core::Key;
use psyforge_core::graph::Function;
use psyforge_core::library::{self, TransferWithCosts};

use super::{Body, apply};
use crate::storage::{Declarations, Tag};

const INTENSITY: &str = "intensity";
/// Each cost's function, with the state field that has its result.
const COSTS: [(Key<library::Function>, &str); 3] = [
    (TransferWithCosts::FIELDS.intensity_cost_fct, "intensity_cost"),
    (TransferWithCosts::FIELDS.adjustment_cost_fct, "adjustment_cost"),
    (TransferWithCosts::FIELDS.duration_cost_fct, "duration_cost"),
];
const COMBINED: (Key<library::Function>, &str) =
    (TransferWithCosts::FIELDS.combine_costs_fct, "combined_costs");

pub(super) fn declare_state(function: &Function, state: &mut Declarations) {
    let graph = state.graph;
    state.reals(INTENSITY, function.output.iter().sum());
    for (field, result) in COSTS.into_iter().chain([COMBINED]) {
        if let Some(cost) = state.fields().function(field) {
            state.reals(result, graph[cost].function.iter().flat_map(|cost| &cost.output).sum());
        }
    }
}

pub(super) fn transfer_with_costs(f: &Body) -> Option<Vector> {
    let (site, m) = (f.site, f.site.m);
    if site.tag == Tag::Initialize {
        start(f);
    }
    let charge = |(field, result): (Key<library::Function>, &str), input: &Vector| {
        let cost = apply(site, site.function(field)?, site.inner_tag(), Some(input));
        site.state(result).write(&m, &cost);
        Some(cost)
    };
    let intensity =
        apply(site, site.function(TransferWithCosts::FIELDS.transfer_fct)?, site.inner_tag(), Some(&f.input));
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
