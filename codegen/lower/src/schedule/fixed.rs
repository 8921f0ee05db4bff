//! Resolves a schedule at compile time, by running the scheduler's code with no nodes behind it.

use psyforge_core::graph::{ComponentId, Composition, Controller, Counter, Graph, MechanismId, Quantity};
use psyforge_core::library::TimeScale;
use psyforge_ir::{Access, Buffer, Builder, Interpreter, Storage, Type, Value, Var};

use super::dynamic::{self, Runner};
use super::rules::{Observer, Tester};
use crate::storage::counters::{Counters, is_clock, read_between_trials, read_by_controller, read_in_passes};

/// A trial with more passes than this keeps its scheduler, whose cost is then small beside theirs.
const MOST_PASSES: u32 = 256;

/// Consecutive passes that are alike.
#[derive(Debug, PartialEq)]
pub(super) struct Stretch {
    pub passes: u32,
    /// Each time step's set, and the members of it that run.
    pub steps: Vec<(usize, Vec<usize>)>,
}

impl Stretch {
    /// The nodes that each of its passes calls.
    pub(super) fn nodes(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().flat_map(|(_, nodes)| nodes).copied()
    }
}

/// What every trial of a composition does, if that is always the same.
pub(super) fn schedule(graph: &Graph, composition: &Composition) -> Option<Vec<Stretch>> {
    // A fixed schedule counts nothing but trials and runs. Between trials, a clock within one stands at 0.
    let is_counted = |counter| matches!(counter, Counter::Clock(TimeScale::Trial | TimeScale::Run, _));
    let is_known =
        |counter: Counter| is_counted(counter) || is_clock(counter) && counter.span() <= TimeScale::Trial;
    let enters_trials = |controller: &Controller| {
        controller.time_scale < TimeScale::Trial
            || controller.search.iter().any(|search| !search.copies_state)
    };
    if read_in_passes(composition).any(|counter| counter.span() > TimeScale::Trial)
        || !composition.accesses.is_empty()
        || !read_between_trials(graph, composition).all(is_known)
        || !read_by_controller(composition).all(is_counted)
        || composition.controller.as_ref().is_some_and(enters_trials)
    {
        return None;
    }

    let mut stretches: Vec<Stretch> = Vec::new();
    for ran in rehearse(graph, composition)?.chunks(composition.nodes.len()) {
        let chosen = |set: &Vec<usize>| set.iter().copied().filter(|&node| ran[node]).collect::<Vec<_>>();
        let steps: Vec<_> =
            composition.sets.iter().map(chosen).enumerate().filter(|(_, nodes)| !nodes.is_empty()).collect();
        match stretches.last_mut() {
            Some(last) if last.steps == steps => last.passes += 1,
            _ => stretches.push(Stretch { passes: 1, steps }),
        }
    }
    Some(stretches)
}

/// Whether each node ran, pass after pass; or nothing, if the trial is too long or depends on values.
fn rehearse(graph: &Graph, composition: &Composition) -> Option<Vec<bool>> {
    let (b, nodes) = (Builder::new("rehearsal"), composition.nodes.len());
    let (trace, summary) = (b.buffer("trace", Access::Write, 0), b.buffer("summary", Access::Write, 0));
    let rehearsal = Rehearsal {
        b: &b,
        graph,
        trace,
        passes: b.local("passes", 0u32),
        known: b.local("known", true),
        has_run: (0..nodes).map(|_| b.local("has_run", false)).collect(),
    };
    let counters = Counters::declare(&b, graph, composition, None);
    counters.restart_clocks(&b, TimeScale::Life);
    dynamic::passes(composition, Tester { b: &b, counters: &counters, observer: &rehearsal }, &rehearsal);
    b.store(summary, 0, b.select(b.get(rehearsal.known), b.get(rehearsal.passes), u32::MAX));

    let (trace, summary) = (Storage::zeroed(4 * nodes * (MOST_PASSES as usize + 1)), Storage::zeroed(4));
    Interpreter::new(&b.finish()).run_items(0..1, &[&trace, &summary]);
    let passes = summary.get(Type::I32, 0).bits() as usize;
    (passes <= MOST_PASSES as usize)
        .then(|| (0..passes * nodes).map(|at| trace.get(Type::I32, at).bits() != 0).collect())
}

struct Rehearsal<'a> {
    b: &'a Builder,
    graph: &'a Graph,
    trace: Buffer,
    passes: Var,
    /// False once a decision has needed a value that only running the model gives.
    known: Var,
    has_run: Vec<Var>,
}

impl Observer for Rehearsal<'_> {
    /// A mechanism that iterates without limit is finished once it has run.
    fn is_finished(&self, node: usize, mechanism: MechanismId) -> Value {
        let b = self.b;
        let mechanism = &self.graph[mechanism];
        let unlimited =
            mechanism.loops() && mechanism.stepping.is_some_and(|stepping| stepping.max_executions.is_none());
        b.update(self.known, |known| b.and(known, b.and(unlimited, b.get(self.has_run[node]))));
        true.into()
    }

    fn distant(&self, _: usize) -> Value {
        self.b.set(self.known, false);
        true.into()
    }

    fn passes(&self, _: &[Quantity], _: ComponentId) -> Value {
        self.b.set(self.known, false);
        true.into()
    }

    fn compare(&self, _: &Quantity, _: ComponentId) -> Value {
        self.b.set(self.known, false);
        true.into()
    }
}

impl Runner for Rehearsal<'_> {
    fn time_step(&self, _: usize, nodes: &[(usize, Value)]) {
        let b = self.b;
        let row = b.mul(b.sub(b.get(self.passes), 1), self.has_run.len());
        for &(node, chosen) in nodes {
            b.store(self.trace, b.add(row, node), b.convert(chosen, Type::I32));
            b.update(self.has_run[node], |has_run| b.or(has_run, chosen));
        }
    }

    fn begin_pass(&self) -> Value {
        let b = self.b;
        b.update(self.passes, |passes| b.add(passes, 1));
        b.and(b.get(self.known), b.le(b.get(self.passes), MOST_PASSES))
    }
}
