//! Resolves a schedule at compile time, by running the scheduler's code with no nodes behind it.

use psyforge_core::graph::{Composition, Counter, Graph, MechanismId, Node};
use psyforge_core::library::TimeScale;
use psyforge_ir::{Access, Buffer, Builder, Interpreter, Storage, Type, Value, Var};

use super::counters::{Counters, is_clock, read_by_resets, read_in_passes};
use super::dynamic::{self, Driver};

/// A trial with more passes than this keeps its scheduler, whose cost is then small beside theirs.
const MOST_PASSES: u32 = 256;
/// So does one whose code would hold each mechanism, at any depth, more often than this on average.
const MOST_COPIES: usize = 4;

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

/// How a composition's trial is lowered.
pub(crate) struct Plan {
    /// Its passes, unless it keeps its scheduler.
    pub(super) stretches: Option<Vec<Stretch>>,
    size: Size,
}

/// What one call of a node comes to, with everything nested in it.
#[derive(Clone, Copy)]
struct Size {
    mechanisms: usize,
    /// Calls of mechanisms in its code.
    copies: usize,
    /// Its passes, or nothing if it may take so long that a kernel has to be able to pause in it.
    passes: Option<u32>,
}

/// The plan of each composition.
pub(crate) fn plans(graph: &Graph) -> Vec<Plan> {
    let mut plans = Vec::new();
    // A composition comes after those nested in it.
    for composition in &graph.compositions {
        let sizes: Vec<Size> = composition.nodes.iter().map(|&node| size(graph, &plans, node)).collect();
        plans.push(plan(graph, composition, &sizes));
    }
    plans
}

/// Whether a loop around a node has to be one that a kernel can pause in, and that a flag ends.
pub(super) fn may_take_long(graph: &Graph, plans: &[Plan], node: Node) -> bool {
    size(graph, plans, node).passes.is_none()
}

fn size(graph: &Graph, plans: &[Plan], node: Node) -> Size {
    match node {
        Node::Mechanism(id) => Size { mechanisms: 1, copies: 1, passes: (!graph[id].loops()).then_some(0) },
        Node::Composition(id) => plans[id.0].size,
    }
}

fn plan(graph: &Graph, composition: &Composition, sizes: &[Size]) -> Plan {
    let mechanisms = sizes.iter().map(|size| size.mechanisms).sum();
    let copies = |stretches: &[Stretch]| -> usize {
        stretches.iter().flat_map(Stretch::nodes).map(|node| sizes[node].copies).sum()
    };
    let Some(stretches) =
        schedule(graph, composition).filter(|stretches| copies(stretches) <= MOST_COPIES * mechanisms)
    else {
        let copies = sizes.iter().map(|size| size.copies).sum();
        return Plan { stretches: None, size: Size { mechanisms, copies, passes: None } };
    };
    let passes_of = |stretch: &Stretch| {
        let each = stretch.nodes().try_fold(1u32, |total, node| total.checked_add(sizes[node].passes?))?;
        each.checked_mul(stretch.passes)
    };
    let passes = stretches.iter().try_fold(0u32, |total, stretch| total.checked_add(passes_of(stretch)?));
    let passes = passes.filter(|passes| *passes <= MOST_PASSES && composition.controller.is_none());
    Plan { size: Size { mechanisms, copies: copies(&stretches), passes }, stretches: Some(stretches) }
}

/// What every trial of a composition does, if that is always the same.
fn schedule(graph: &Graph, composition: &Composition) -> Option<Vec<Stretch>> {
    let outlasts_trial = read_in_passes(composition).any(|counter| counter.span() > TimeScale::Trial);
    let counts_for_resets = read_by_resets(graph, composition).any(|counter| match counter {
        Counter::Clock(TimeScale::Trial, _) => false,
        _ => !is_clock(counter) || counter.span() > TimeScale::Trial,
    });
    if outlasts_trial || counts_for_resets {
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
    dynamic::passes(&b, composition, &counters, &rehearsal);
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

impl Driver for Rehearsal<'_> {
    /// A mechanism that iterates without limit is finished once it has run.
    fn is_finished(&self, node: usize, mechanism: MechanismId) -> Value {
        let b = self.b;
        let mechanism = &self.graph[mechanism];
        let unlimited =
            mechanism.loops() && mechanism.stepping.is_some_and(|stepping| stepping.max_executions.is_none());
        b.update(self.known, |known| b.and(known, b.and(unlimited, b.get(self.has_run[node]))));
        true.into()
    }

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
