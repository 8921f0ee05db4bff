//! A controller's search, as a map over its grid and its estimates.

use psyforge_builtins::{Maths, Place, Vector};
use psyforge_core::graph::{ComponentId, PortId, Search, Signal};
use psyforge_core::library::{Direction, GridSearch, OptimizationControlMechanism};
use psyforge_ir::{Function, Type, Value, Var};

use super::costs::{self, Charge};
use super::{features, samples, seeds};
use crate::components::functions::apply;
use crate::components::mechanism::{Lowering, holds_stand_in, set_simulating};
use crate::components::modulation;
use crate::storage::{CauseKind, Context, Site, Tag};

/// What a controller leaves for a kernel to report.
pub(crate) struct Findings {
    /// The net outcome at each point, if the kernel records searches and the controller saves them.
    values: Option<Place>,
    /// Whether a search has filled those values in this trial.
    pub has_searched: Place,
    /// Whether a flagged candidate has been passed over.
    pub passed_over: Place,
}

impl Findings {
    /// The saved values at the end of a trial, which are NaN if it had no search.
    pub(crate) fn saved_values(&self, m: Maths) -> Option<Vector> {
        let values = self.values.as_ref()?;
        m.when(m.not(self.has_searched.get(&m)), || values.write(&m, &Vector::scalar(m.number(f64::NAN))));
        Some(values.view(&m))
    }
}

pub(crate) fn findings(cx: &Context, controller: &Search) -> Findings {
    let site = cx.site(cx.graph[controller.mechanism].component, Tag::Execute);
    let saves = site.at(site.own_function()).is_on(GridSearch::FIELDS.save_values) && cx.records_searches;
    Findings {
        values: saves.then(|| cx.scratch(site.id, "saved_values", cx.m.real(), controller.points as usize)),
        has_searched: cx.scratch(site.id, "has_searched", Type::Bool, 1),
        passed_over: cx.scratch(site.id, "passed_over", Type::Bool, 1),
    }
}

/// Writes the code for so many simulated trials. Before each it calls its second argument, with the trial's number.
pub(crate) type Simulate<'a> = &'a dyn Fn(Value, &dyn Fn(Value));

/// The function that simulates every allocation, and applies the best.
pub(crate) fn search(cx: &Context, controller: &Search, simulate: Simulate) -> Function {
    cx.define(cx.graph[controller.mechanism].component, Tag::Execute, |site| {
        let m = site.m;
        modulation::update_parameters(cx, controller.mechanism);
        set_simulating(cx, controller, false);
        features::observe(site, controller, true.into());
        samples::draw(site, controller);
        let search = Searcher { site, controller, simulate, findings: findings(cx, controller) };
        let best = Best {
            point: m.local("best_point", 0u64),
            value: m.local("best_value", m.number(0.0)),
            ties: m.local("ties", 0u32),
            first_status: m.local("first_status", 0u32),
            is_chosen: m.local("is_chosen", false),
        };
        let mean = Mean {
            sum: m.local("sum_of_estimates", m.number(0.0)),
            responses: m.local("responses", 0u32),
            status: m.local("point_status", 0u32),
        };
        m.when(cx.is_unflagged(), || {
            search.findings.has_searched.set(&m, true);
            search.evaluate_all(|simulation, outcome| search.gather(&best, &mean, simulation, outcome));
            if controller.copies_state {
                // If every candidate was flagged there is nothing to choose, so the item takes the first one's flag.
                m.set(cx.status.code, m.select(m.get(best.is_chosen), 0, m.get(best.first_status)));
            }
        });
        search.apply(m.get(best.point), 0u64.into());
        seeds::move_on(site, controller);
    })
}

struct Searcher<'a> {
    site: Site<'a>,
    controller: &'a Search,
    simulate: Simulate<'a>,
    findings: Findings,
}

/// The estimates of one point so far.
struct Mean {
    sum: Var,
    /// The estimates in the sum, which leaves out those whose outcome is an omission's stand-in.
    responses: Var,
    status: Var,
}

struct Best {
    point: Var,
    value: Var,
    /// How many candidates have had this value. It is 0 until an unflagged candidate gives a response.
    ties: Var,
    /// Whether `point` is an unflagged candidate. A candidate without a response is kept until one responds.
    is_chosen: Var,
    first_status: Var,
}

impl<'a> Searcher<'a> {
    fn signals(&self) -> impl DoubleEndedIterator<Item = (PortId, &Signal)> {
        samples::signals(self.site.cx.graph, self.controller)
    }

    /// Sets the signals to a point of the grid, and to an estimate's seed.
    fn apply(&self, point: Value, estimate: Value) -> Vec<Option<Charge<'a>>> {
        let (site, m) = (self.site, self.site.m);
        // Narrow division is much cheaper on vectors.
        let mut rest =
            if u32::try_from(self.controller.points).is_ok() { m.convert(point, Type::I32) } else { point };
        let mut allocation: Vec<Value> = Vec::new();
        for (_, signal) in self.signals().rev() {
            let position;
            (rest, position) = m.div_rem(rest, signal.samples);
            allocation.insert(0, samples::of(site, signal).element(&m, m.convert(position, Type::I32)));
        }
        allocation.extend(
            self.controller.estimates.iter().map(|estimates| seeds::signal(site, estimates, estimate)),
        );
        let intensity = |port| site.cx.state.port(port).get(&m);
        let before: Vec<Value> = self.signals().map(|(port, _)| intensity(port)).collect();
        Lowering::new(site, self.controller.mechanism).allocate(&Vector::from_values(allocation));
        let charge = |((port, signal), before): ((PortId, &Signal), Value)| {
            Charge::new(site.at(signal.component), before, intensity(port))
        };
        self.signals().zip(before).map(charge).collect()
    }

    /// The point and the estimate of a simulation.
    fn place_of(&self, simulation: Value) -> (Value, Value) {
        match self.controller.repeats() {
            1 => (simulation, 0u64.into()),
            repeats => self.site.m.div_rem(simulation, u64::from(repeats)),
        }
    }

    /// Hands each simulation's outcome to `gather`. Simulations run side by side, unless they share state or a stream.
    fn evaluate_all(&self, gather: impl Fn(Value, &[Value])) {
        let (cx, m, count) = (self.site.cx, self.site.m, self.controller.simulations());
        let shared = cx.shared_streams(cx.graph[self.controller.simulated].component);
        if self.controller.copies_state && shared.is_empty() {
            return m.map(count, |simulation| self.evaluate(simulation), gather);
        }
        let done = m.local("simulations_done", 0u64);
        m.repeat_long(|| {
            let outcome = match self.controller.copies_state {
                true => self.evaluate_on_copy(m.get(done), &shared),
                false => cx.keeping_limits(|| self.evaluate(m.get(done))),
            };
            gather(m.get(done), &outcome);
            m.update(done, |done| m.add(done, 1));
            m.and(m.lt(m.get(done), count), cx.is_unflagged())
        });
    }

    /// One simulation that changes nothing but the positions of some streams.
    fn evaluate_on_copy(&self, simulation: Value, streams: &[ComponentId]) -> Vec<Value> {
        let (cx, m, mut results) = (self.site.cx, self.site.m, Vec::new());
        m.map(
            1,
            |_| [self.evaluate(simulation), streams.iter().map(|&id| cx.draws_made(id)).collect()].concat(),
            |_, yielded| results.extend(yielded.iter().map(|&value| m.local("result", value))),
        );
        let mut outcome: Vec<Value> = results.into_iter().map(|result| m.get(result)).collect();
        let positions = outcome.split_off(outcome.len() - streams.len());
        streams.iter().zip(positions).for_each(|(&id, draws)| cx.catch_up(id, draws));
        outcome
    }

    /// The net outcome of one simulation, which is NaN if that rests on an omission's stand-in; and its status.
    fn evaluate(&self, simulation: Value) -> Vec<Value> {
        let (cx, m, (point, estimate)) = (self.site.cx, self.site.m, self.place_of(simulation));
        if self.controller.copies_state {
            cx.branch_streams(cx.graph[self.controller.simulated].component, self.site.own_function());
        }
        set_simulating(cx, self.controller, true);
        let cost = costs::total(self.site, &self.apply(point, estimate));
        let trials = features::trials(self.site, self.controller);
        (self.simulate)(trials, &|trial| features::replay(self.site, self.controller, trial));
        if !self.controller.copies_state {
            // To read the outcome, PsyNeuLink updates all the controller's ports.
            let has_next = m.lt(simulation, self.controller.simulations() - 1);
            features::observe(self.site, self.controller, has_next);
        }
        let net = self.net_outcome(cost);
        let complaint = match self.controller.copies_state {
            true => "less the costs was NaN or infinite for every allocation",
            false => "less the costs was NaN or infinite in a simulation",
        };
        cx.flag_if(
            m.not(m.is_finite(net)),
            CauseKind::NotFinite,
            &cx.graph[self.controller.outcome[0]].path,
            complaint,
        );
        let omitted = self
            .controller
            .outcome
            .iter()
            .fold(false.into(), |any, &port| m.or(any, holds_stand_in(cx, port)));
        vec![m.select(omitted, f64::NAN, net), m.get(cx.status.code)]
    }

    /// Whether the net outcome of an unflagged simulation comes from a response, and not an omission.
    fn has_response(&self, net: Value) -> Value {
        let can_omit = self.controller.outcome.iter().any(|port| self.site.cx.stand_ins.contains_key(port));
        if can_omit { self.site.m.not(self.site.m.is_nan(net)) } else { true.into() }
    }

    fn net_outcome(&self, cost: Value) -> Value {
        let (site, m) = (self.site, self.site.m);
        let ports = self.controller.outcome.iter().map(|&port| site.cx.state.port(port));
        let Some(function) = site.function(OptimizationControlMechanism::FIELDS.compute_net_outcome) else {
            return m.sub(Vector::from_values(ports.map(|port| port.get(&m)).collect()).sum(&m), cost);
        };
        let rows: Vec<Vector> = ports.map(|port| port.view(&m)).chain([Vector::scalar(cost)]).collect();
        apply(site, function, Tag::Execute, Some(&Vector::concat(&m, &rows))).element(&m, 0)
    }

    /// Takes the outcomes in order, and considers each point after its last estimate.
    fn gather(&self, best: &Best, mean: &Mean, simulation: Value, outcome: &[Value]) {
        let (m, repeats, (point, estimate)) =
            (self.site.m, self.controller.repeats(), self.place_of(simulation));
        if repeats == 1 {
            return self.consider(best, point, outcome[0], outcome[1]);
        }
        let responded = self.has_response(outcome[0]);
        m.update(mean.sum, |sum| m.select(responded, m.add(sum, outcome[0]), sum));
        m.update(mean.responses, |count| m.add(count, m.convert(responded, Type::I32)));
        m.update(mean.status, |first| m.select(m.eq(first, 0), outcome[1], first));
        m.when(m.eq(estimate, u64::from(repeats - 1)), || {
            let net = m.div(m.get(mean.sum), m.convert(m.get(mean.responses), m.real()));
            self.consider(best, point, net, m.get(mean.status));
            m.set(mean.responses, 0);
            m.set(mean.sum, 0.0);
            m.set(mean.status, 0);
        });
    }

    fn consider(&self, best: &Best, point: Value, net: Value, status: Value) {
        let own = GridSearch::FIELDS;
        let (grid, m) = (self.site.at(self.site.own_function()), self.site.m);
        let save = |value| {
            self.findings
                .values
                .iter()
                .for_each(|values| values.set_element(&m, m.convert(point, Type::I32), value))
        };
        let (unflagged, so_far, is_first) = (m.eq(status, 0), m.get(best.value), m.eq(m.get(best.ties), 0));
        let better = if grid.choice(own.direction) == Direction::Minimize {
            m.lt(net, so_far)
        } else {
            m.gt(net, so_far)
        };
        let may_tie =
            m.and(grid.is_on(own.select_randomly_from_optimal_values), m.is_close(net, so_far, 1e-5, 1e-8));
        let take = || {
            m.set(best.point, point);
            m.set(best.value, net);
        };
        save(net);
        // Most candidates are unflagged and worse than an earlier one, and one test passes over those.
        m.when(m.or(m.or(m.not(unflagged), is_first), m.or(better, may_tie)), || {
            m.when(m.not(unflagged), || save(m.number(f64::NAN)));
            self.findings.passed_over.set(&m, m.or(self.findings.passed_over.get(&m), m.not(unflagged)));
            m.update(best.first_status, |first| m.select(m.eq(first, 0), status, first));
            m.update(best.point, |earlier| {
                m.select(m.and(unflagged, m.not(m.get(best.is_chosen))), point, earlier)
            });
            m.update(best.is_chosen, |is_chosen| m.or(is_chosen, unflagged));

            let competes = m.and(unflagged, self.has_response(net));
            m.branch(
                m.and(may_tie, m.and(competes, m.not(is_first))),
                || {
                    m.update(best.ties, |ties| m.add(ties, 1));
                    m.when(m.lt(grid.uniform(), m.div(1.0, m.convert(m.get(best.ties), m.real()))), take);
                },
                || {
                    m.when(m.and(competes, m.or(is_first, better)), || {
                        take();
                        m.set(best.ties, 1);
                    });
                },
            );
        });
    }
}
