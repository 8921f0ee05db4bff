//! Iterating a mechanism until it is finished.

use std::ops::Range;

use psyforge_builtins::{Place, Vector};
use psyforge_core::Choice;
use psyforge_core::graph::{Graph, Mechanism, MechanismId, Source};
use psyforge_core::library::{
    Comparison, DriftDiffusionIntegrator, NodeKind, TerminationMeasure as Measure, TimeScale,
    TransferMechanism,
};
use psyforge_ir::{Type, Value, Var};

use super::{Lowering, VALUE, is_finished, sources};
use crate::Streams;
use crate::components::functions;
use crate::numeric::{max_vs_avg, max_vs_next};
use crate::storage::{CauseKind, Context, Declarations, Fields, Tag};

/// Iterations since the mechanism last finished.
const ITERATIONS: &str = "num_executions_before_finished";
/// Iterations within the time scale that its test counts them in.
const EXECUTIONS: &str = "num_executions";
/// 1 if its last call left it finished.
const FINISHED: &str = "is_finished_flag";

/// Iterations within a time scale, where an output port or a condition reads those.
fn executions_in(scale: TimeScale) -> String {
    format!("num_executions_in_{}", scale.keyword().to_lowercase())
}

fn measure(graph: &Graph, mechanism: &Mechanism) -> Option<Measure> {
    Fields::of(graph, mechanism.component).choice(TransferMechanism::FIELDS.termination_measure)
}

pub(super) fn compares_with_previous(graph: &Graph, mechanism: &Mechanism) -> bool {
    let own = Fields::of(graph, mechanism.component)
        .function(TransferMechanism::FIELDS.termination_function)
        .and_then(|id| graph[id].function.as_ref());
    measure(graph, mechanism) == Some(Measure::MaxAbsDiff)
        || own.is_some_and(|function| function.input.len() == 2)
}

/// The mechanisms that have a `max_executions_before_finished`.
pub(crate) fn capped(graph: &Graph) -> impl Iterator<Item = MechanismId> {
    let is_capped =
        |id: &MechanismId| graph[*id].stepping.is_some_and(|stepping| stepping.max_executions.is_some());
    (0..graph.mechanisms.len()).map(MechanismId).filter(is_capped)
}

/// Whether `max_executions_before_finished` has stopped a mechanism in this trial, before its test passed.
pub(crate) fn was_cut_short(cx: &Context, id: MechanismId) -> Place {
    cx.scratch(cx.graph[id].component, "was_cut_short", Type::Bool, 1)
}

pub(super) fn declare_state(mechanism: &Mechanism, state: &mut Declarations) {
    let read: Vec<Source> = sources(state.graph, mechanism).collect();
    for scale in TimeScale::ALL.iter().filter(|&&scale| read.contains(&Source::Executions(scale))) {
        state.count(&executions_in(*scale));
    }
    if mechanism.stepping.is_some() || read.contains(&Source::Steps) {
        state.count(ITERATIONS);
    }
    if mechanism.stepping.is_some() && !mechanism.loops() || mechanism.regions.is_some() {
        state.count(FINISHED);
    }
    if measure(state.graph, mechanism).and_then(Measure::time_scale).is_some() {
        state.count(EXECUTIONS);
    }
}

impl Lowering<'_> {
    pub(super) fn iterations(self) -> Place {
        self.site.state(ITERATIONS)
    }

    pub(super) fn executions(self, scale: TimeScale) -> Value {
        self.site.state(&executions_in(scale)).get(&self.site.m)
    }

    /// Whether the test before the latest iteration passed. A mechanism that loops ends every call finished.
    pub(super) fn was_finished(self) -> Value {
        let m = self.site.m;
        match self.site.slot(FINISHED) {
            Some(slot) => m.ne(slot.now.get(&m), 0),
            None if self.mechanism.loops() && self.site.tag == Tag::Execute => {
                m.le(self.iterations().get(&m), 1)
            }
            None => true.into(),
        }
    }

    fn change_count(self, name: &str, change: impl Fn(Value) -> Value) {
        let m = self.site.m;
        self.site.slot(name).into_iter().for_each(|slot| slot.now.set(&m, change(slot.now.get(&m))));
    }

    /// PsyNeuLink builds a contrastive Hebbian mechanism as unfinished, and any other as finished.
    pub(super) fn clear_counts(self) {
        for (name, start) in
            [(ITERATIONS, 0u32), (EXECUTIONS, 0), (FINISHED, self.mechanism.regions.is_none().into())]
        {
            self.change_count(name, |_| start.into());
        }
        self.start(TimeScale::Life);
    }

    pub(super) fn count_iterations(self, more: Value) {
        let spans = TimeScale::ALL.iter().map(|&scale| executions_in(scale));
        for name in spans.chain([ITERATIONS, EXECUTIONS].map(String::from)) {
            self.change_count(&name, |count| self.site.m.add(count, more));
        }
    }

    /// Brings the counts up to date for a call whose iterations were not run.
    pub(super) fn count_call(self, iterations: Value, is_finished: Value) {
        self.count_iterations(iterations);
        self.change_count(FINISHED, |_| self.site.m.convert(is_finished, Type::I32));
    }

    /// Tells the mechanism that a new span of time has begun.
    pub(crate) fn start(self, scale: TimeScale) {
        let counted = measure(self.site.cx.graph, self.mechanism).and_then(Measure::time_scale);
        if counted.is_some_and(|counted| counted <= scale) {
            self.change_count(EXECUTIONS, |_| 0u32.into());
        }
        for &shorter in TimeScale::ALL.iter().filter(|&&shorter| shorter <= scale) {
            self.change_count(&executions_in(shorter), |_| 0u32.into());
        }
    }

    /// The iterations of one call.
    pub(super) fn iterate_until_done(self, iterate: &dyn Fn()) {
        let m = self.site.m;
        // A node is called at most once in a pass.
        self.start(TimeScale::Pass);
        let was_finished = self.site.slot(FINISHED).map_or(true.into(), |slot| m.ne(slot.now.get(&m), 0));
        self.change_count(ITERATIONS, |count| m.select(was_finished, 0, count));
        if self.mechanism.loops() {
            self.step_loop(iterate);
            return self.change_count(FINISHED, |_| 1u32.into());
        }
        iterate();
        if self.mechanism.stepping.is_some() {
            self.change_count(FINISHED, |_| {
                m.convert(self.is_done(is_finished(self.site.cx, self.id)), Type::I32)
            });
            self.settle();
            self.require_finite(&self.value());
        }
    }

    fn step_loop(self, iterate: &dyn Fn()) {
        let (cx, m, component) = (self.site.cx, self.site.m, self.site.id);
        let spent = m.get(cx.status.iterations);
        let allowed = m.select(cx.is_unflagged(), m.sub(cx.step_limit(), spent), 0);
        let done = m.var("done", Type::Bool);
        let unrolled = cx.iterations_per_block(component);
        cx.align_streams(component);
        let goes_on = |limit| m.and(m.not(m.get(done)), m.lt_signed(self.iterations().get(&m), limit));
        // The streams are aligned at these steps anyway. Saying so lets their bookkeeping fold away.
        let align = |step: usize| {
            if unrolled.is_some_and(|unrolled| step.is_multiple_of(unrolled)) {
                cx.align_streams(component);
            }
        };
        let computing_loop = || {
            m.repeat_long(|| {
                self.unroll(0..unrolled.unwrap_or(1), done, &|step| {
                    align(step);
                    iterate();
                    m.set(done, self.is_done(is_finished(cx, self.id)));
                });
                goes_on(allowed)
            })
        };
        let tabulated = self.stepping_function().and_then(|function| {
            let table = cx.step_table.as_ref()?;
            Some((function, table, table.of(self.site.own_function())?))
        });
        match tabulated {
            None => computing_loop(),
            // The first loop reads the table for as long as that lasts, and the second takes any steps that remain.
            Some((function, table, tabulation)) => {
                let columns = table.locate(&m, tabulation);
                let applies = m.and(m.ne(columns.steps, 0), function.clocks_are_at_start(tabulation));
                let limit = m.select(m.lt_signed(allowed, columns.steps), allowed, columns.steps);
                // Lanes read four steps almost as fast as one. But an exact stream's draws take too much code to repeat.
                let span = if unrolled.is_some() && cx.options.streams == Streams::Fast { 4 } else { 1 };
                m.set(done, false);
                m.when(applies, || {
                    m.repeat_long(|| {
                        let numbers = table.read(&m, m.real(), columns, self.iterations().get(&m), span);
                        self.unroll(0..span, done, &|step| {
                            align(step);
                            table.with_numbers(tabulation.function, &numbers[step], || {
                                iterate();
                                m.set(done, self.is_done(function.is_finished()));
                            })
                        });
                        goes_on(limit)
                    })
                });
                m.when(m.or(m.not(applies), goes_on(allowed)), computing_loop);
            }
        }
        cx.align_streams(component);

        self.recover_value();
        self.settle();
        self.require_finite(&self.value());
        let taken = self.iterations().get(&m);
        let overran = m.or(m.not(m.get(done)), m.lt_signed(allowed, taken));
        cx.flag_if(overran, CauseKind::StepLimit, cx.label(component), "did not finish");
        m.set(cx.status.iterations, m.add(spent, taken));
    }

    /// Writes these steps one after another, each but the first only if the one before has not set `done`.
    fn unroll(self, steps: Range<usize>, done: Var, step: &dyn Fn(usize)) {
        let m = self.site.m;
        step(steps.start);
        if steps.len() > 1 {
            m.when(m.not(m.get(done)), || self.unroll(steps.start + 1..steps.end, done, step));
        }
    }

    /// Whether the mechanism stops iterating, given whether its own test says that it is `finished`.
    fn is_done(self, finished: Value) -> Value {
        let m = self.site.m;
        let Some(most) = self.mechanism.stepping.and_then(|stepping| stepping.max_executions) else {
            return finished;
        };
        let (exhausted, cut_short) =
            (m.lt_signed(most - 1, self.iterations().get(&m)), was_cut_short(self.site.cx, self.id));
        cut_short.set(&m, m.or(cut_short.get(&m), m.and(exhausted, m.not(finished))));
        m.or(finished, exhausted)
    }

    pub(super) fn passes_test(self) -> Value {
        let own = TransferMechanism::FIELDS;
        let (site, m) = (self.site, self.site.m);
        if self.mechanism.kind == NodeKind::DDM {
            let integrator = site.at(site.own_function());
            let position = functions::diffusion_state(integrator).element(&m, 0);
            // Put this way round, a NaN ends the loop too, and is then flagged.
            return m
                .not(m.lt(m.abs(position), integrator.scalar(DriftDiffusionIntegrator::FIELDS.threshold)));
        }
        if let Some(function) = self.stepping_function() {
            return function.is_finished();
        }
        if self.mechanism.regions.is_some() {
            return self.has_settled();
        }
        let value = self.value();
        let previous = || site.slot(VALUE).map_or(value.clone(), |slot| slot.history[0].view(&m));
        if let Some(function) = site.function(own.termination_function) {
            let rows = [value.clone()]
                .into_iter()
                .chain(compares_with_previous(site.cx.graph, self.mechanism).then(previous));
            let measured = functions::apply(
                site,
                function,
                Tag::Execute,
                Some(&Vector::concat(&m, &rows.collect::<Vec<_>>())),
            );
            return measured.fold(&m, false.into(), |any, x| m.or(any, self.meets_threshold(x)));
        }
        self.meets_threshold(match site.choice(own.termination_measure) {
            Measure::Max => value.max(&m),
            Measure::MaxVsNext => max_vs_next(m, &value),
            Measure::MaxVsAvg => max_vs_avg(&m, &value),
            Measure::MaxAbsDiff => {
                value.zip(&m, &previous(), |now, before| m.abs(m.sub(now, before))).max(&m)
            }
            _ => m.convert_signed(site.state(EXECUTIONS).get(&m), m.real()),
        })
    }

    fn meets_threshold(self, measured: Value) -> Value {
        let own = TransferMechanism::FIELDS;
        let (m, threshold) = (self.site.m, self.site.scalar(own.termination_threshold));
        match self.site.choice(own.termination_comparison_op) {
            Comparison::Less => m.lt(measured, threshold),
            Comparison::LessOrEqual => m.le(measured, threshold),
            Comparison::Greater => m.gt(measured, threshold),
            Comparison::GreaterOrEqual => m.ge(measured, threshold),
            Comparison::Equal => m.eq(measured, threshold),
            _ => m.ne(measured, threshold),
        }
    }
}
