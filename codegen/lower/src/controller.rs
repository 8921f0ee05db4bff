//! The lowering of a grid-search controller, as a map over its grid.

use psyforge_builtins::{Place, Vector};
use psyforge_core::graph::{ComponentId, CompositionId, Controller, PortId, Signal};
use psyforge_core::library::Direction;
use psyforge_ir::{Function, Type, Value, Var};

use crate::context::{Context, Site, Tag};
use crate::mechanism::Lowering;
use crate::numeric::maximum;
use crate::{CauseKind, composition, functions};

/// A signal's intensity, adjustment and duration costs.
pub(crate) fn cost_functions(signal: Site) -> [Option<ComponentId>; 3] {
    ["intensity_cost_function", "adjustment_cost_function", "duration_cost_function"]
        .map(|name| signal.function(name))
}

/// What a controller leaves for a kernel to report.
pub(crate) struct Findings {
    /// The net outcome at each point, if the kernel records searches and the controller saves them.
    pub values: Option<Place>,
    /// Whether a flagged candidate has been passed over.
    pub passed_over: Place,
}

pub(crate) fn findings(cx: &Context, controller: &Controller) -> Findings {
    let site = cx.site(cx.graph[controller.mechanism].component, Tag::Execute);
    let saves = site.at(site.own_function()).flag("save_values") && cx.records_searches;
    Findings {
        values: saves.then(|| cx.scratch(site.id, "saved_values", cx.m.real(), controller.points as usize)),
        passed_over: cx.scratch(site.id, "passed_over", Type::Bool, 1),
    }
}

/// Simulates every allocation, and applies the best.
pub(crate) fn search(cx: &Context, composition: CompositionId, controller: &Controller) -> Function {
    cx.define(cx.graph[controller.mechanism].component, Tag::Execute, |site| {
        let m = site.m;
        cx.update_parameters(controller.mechanism);
        let search = Search { site, composition, controller, findings: findings(cx, controller) };
        let best = Best {
            point: m.local("best_point", 0u64),
            value: m.local("best_value", m.number(0.0)),
            ties: m.local("ties", 0u32),
            first_status: m.local("first_status", 0u32),
        };
        m.when(cx.is_sound(), || {
            m.map(
                controller.points,
                |point| search.evaluate(point),
                |point, outcome| search.consider(&best, point, outcome),
            );
            // With no sound candidate there is nothing to choose, and the first one's trouble is the item's.
            m.set(cx.flags.status, m.select(m.eq(m.get(best.ties), 0), m.get(best.first_status), 0));
        });
        search.apply(m.get(best.point));
    })
}

struct Search<'a> {
    site: Site<'a>,
    composition: CompositionId,
    controller: &'a Controller,
    findings: Findings,
}

/// What it cost to set a signal.
struct Charge {
    signal: ComponentId,
    intensity: Value,
    change: Value,
    total: Value,
}

struct Best {
    point: Var,
    value: Var,
    /// How many candidates have had this value; 0 before the first sound one.
    ties: Var,
    first_status: Var,
}

impl Search<'_> {
    fn signals(&self) -> impl DoubleEndedIterator<Item = (PortId, &Signal)> {
        let graph = self.site.cx.graph;
        graph[self.controller.mechanism]
            .output_ports
            .iter()
            .filter_map(|&port| Some((port, graph[port].signal.as_ref()?)))
    }

    /// Sets the signals to a point of the grid. PsyNeuLink charges each once as it does so.
    fn apply(&self, point: Value) -> Vec<Charge> {
        let (site, m) = (self.site, self.site.m);
        // Narrow division is much cheaper on vectors.
        let mut rest =
            if u32::try_from(self.controller.points).is_ok() { m.convert(point, Type::I32) } else { point };
        let mut allocation: Vec<Value> = Vec::new();
        for (_, signal) in self.signals().rev() {
            let position;
            (rest, position) = m.div_rem(rest, signal.samples);
            let samples = site.at(signal.component).parameter("allocation_samples");
            allocation.insert(0, samples.element(&m, m.convert(position, Type::I32)));
        }
        let intensity = |port| site.cx.state.port(port).get(&m);
        let before: Vec<Value> = self.signals().map(|(port, _)| intensity(port)).collect();
        Lowering::new(site, self.controller.mechanism).allocate(&Vector::from_values(allocation));
        let charge = |((port, signal), before): ((PortId, &Signal), Value)| {
            let (signal, intensity) = (signal.component, intensity(port));
            let change = m.sub(intensity, before);
            Some(Charge {
                signal,
                intensity,
                change,
                total: self.cost(signal, [intensity, m.abs(change), intensity])?,
            })
        };
        self.signals().zip(before).filter_map(charge).collect()
    }

    /// The sum of a signal's cost functions, each at its own argument, if it has any.
    fn cost(&self, signal: ComponentId, arguments: [Value; 3]) -> Option<Value> {
        let (site, m) = (self.site, self.site.m);
        let term = |(function, x): (Option<_>, _)| {
            Some(functions::apply(site, function?, Tag::Execute, Some(&Vector::scalar(x))).element(&m, 0))
        };
        cost_functions(site.at(signal))
            .into_iter()
            .zip(arguments)
            .filter_map(term)
            .reduce(|total, term| m.add(total, term))
    }

    /// What a candidate pays is a second charge, on the signed change and on the first charge's total.
    fn total_cost(&self, charges: &[Charge]) -> Value {
        let m = self.site.m;
        let costs = charges
            .iter()
            .filter_map(|first| self.cost(first.signal, [first.intensity, first.change, first.total]));
        costs
            .map(|cost| maximum(m, cost, m.number(0.0)))
            .reduce(|total, cost| m.add(total, cost))
            .unwrap_or(m.number(0.0))
    }

    /// The net outcome of one candidate, and its status.
    fn evaluate(&self, point: Value) -> Vec<Value> {
        let (cx, m) = (self.site.cx, self.site.m);
        cx.branch_streams(cx.graph[self.composition].component, self.site.own_function());
        let cost = self.total_cost(&self.apply(point));
        cx.call(composition::simulated_trial(cx, self.composition));
        let objective = self.controller.objective;
        let net = m.sub(cx.state.port(objective).get(&m), cost);
        let complaint = "less the costs was NaN or infinite for every allocation";
        cx.flag_if(m.not(m.is_finite(net)), CauseKind::NotFinite, &cx.graph[objective].path, complaint);
        vec![net, m.get(cx.flags.status)]
    }

    fn consider(&self, best: &Best, point: Value, outcome: &[Value]) {
        let (grid, m) = (self.site.at(self.site.own_function()), self.site.m);
        let (net, status) = (outcome[0], outcome[1]);
        let sound = m.eq(status, 0);
        if let Some(values) = &self.findings.values {
            values.set_element(&m, m.convert(point, Type::I32), m.select(sound, net, f64::NAN));
        }
        self.findings.passed_over.set(&m, m.or(self.findings.passed_over.get(&m), m.not(sound)));
        m.update(best.first_status, |first| m.select(m.eq(first, 0), status, first));

        let (so_far, is_first) = (m.get(best.value), m.eq(m.get(best.ties), 0));
        let better = if grid.choice::<Direction>("direction") == Direction::Minimize {
            m.lt(net, so_far)
        } else {
            m.gt(net, so_far)
        };
        let take = || {
            m.set(best.point, point);
            m.set(best.value, net);
        };
        let breaks_ties =
            m.and(grid.flag("select_randomly_from_optimal_values"), m.and(sound, m.not(is_first)));
        m.branch(
            m.and(breaks_ties, m.is_close(net, so_far, 1e-5, 1e-8)),
            || {
                m.update(best.ties, |ties| m.add(ties, 1));
                m.when(m.lt(grid.uniform(), m.div(1.0, m.convert(m.get(best.ties), m.real()))), take);
            },
            || {
                m.when(m.and(sound, m.or(is_first, better)), || {
                    take();
                    m.set(best.ties, 1);
                });
            },
        );
    }
}
