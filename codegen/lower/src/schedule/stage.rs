//! The noiseless stage of a sweep, which is computed once for each point and not for each estimate.
//!
//! The *stage* is those nodes of the top composition that no random draw reaches. One launch runs them alone
//! and records, for each trial, the ports that anything else reads. The next replays that record for every
//! estimate, and runs the other nodes. Both use one kernel, which can also run everything.

use std::collections::{BTreeSet, HashSet};
use std::iter::successors;

use psyforge_builtins::Vector;
use psyforge_core::graph::{ComponentId, Graph, Link, Node, PortId, Rule};
use psyforge_ir::{Type, Value, Var};

use super::plan::{Calls, Plan};
use crate::storage::Context;
use crate::storage::abi::{Phase, Word};

/// A stage is worth a launch of its own only if it has at least this many operations...
const LEAST_WORK: u64 = 256;
/// ...and this many more for each number that has to be recorded and read back.
const WORK_PER_NUMBER: u64 = 8;
/// A trial's record ends with the iterations and the passes that the stage used up.
const COUNTS: usize = 2;

pub(crate) struct Stage {
    /// Whether each node of the top composition is part of it.
    members: Vec<bool>,
    recorded: BTreeSet<PortId>,
    /// The reals in a trial's record.
    pub width: usize,
    /// The passes that the top composition counts in either phase.
    own_passes: u32,
}

impl Stage {
    /// The stage of a sweep that gives these outputs, if it has one that is worth sharing.
    pub(super) fn find(graph: &Graph, plan: &Plan, outputs: &[PortId]) -> Option<Stage> {
        let (top, (calls, own_passes)) = (graph.top(), plan.calls()?);
        if !only_links_join_nodes(graph) {
            return None;
        }
        let mut members = draws_nothing(graph);
        let leaves = |members: &[bool], link: &Link| match (members[link.from], members[link.to]) {
            (false, true) => Some(link.to),
            (true, false) if !reads_only_last_value(graph, link, &calls) => Some(link.from),
            _ => None,
        };
        while let Some(node) = top.links.iter().find_map(|link| leaves(&members, link)) {
            members[node] = false;
        }

        let own = top.nodes.iter().zip(&members).filter(|(_, member)| **member);
        let own: HashSet<_> = own.map(|(&node, _)| component(graph, node)).collect();
        let is_own =
            |port: &PortId| wholes(graph, graph[graph[*port].owner].component).any(|id| own.contains(&id));
        let crossing = top.links.iter().filter(|link| members[link.from] && !members[link.to]);
        let recorded: BTreeSet<_> =
            crossing.map(|link| link.sender).chain(outputs.iter().copied().filter(is_own)).collect();
        let width = recorded.iter().map(|&port| graph[port].width).sum::<usize>() + COUNTS;
        let work = calls.iter().zip(&members).filter(|(_, member)| **member).map(|(calls, _)| calls.work);
        let is_worthwhile = work.fold(0, u64::saturating_add) >= LEAST_WORK + WORK_PER_NUMBER * width as u64;
        (is_worthwhile && members.contains(&false)).then_some(Stage { members, recorded, width, own_passes })
    }

    /// Whether a node of the top composition runs in this launch.
    pub(super) fn runs(&self, cx: &Context, node: usize) -> Value {
        cx.m.not(is_phase(cx, if self.members[node] { Phase::Replay } else { Phase::Record }))
    }

    /// Before a trial: gives the recorded ports their values, if this launch replays them.
    pub(crate) fn replay(&self, cx: &Context, record: Value) {
        let m = cx.m;
        m.when(is_phase(cx, Phase::Replay), || {
            let end = self.each_port(cx, record, |port, start| {
                cx.state
                    .port(port)
                    .write(&m, &Vector::view(cx.buffers.stage, m.real(), start, cx.graph[port].width))
            });
            for (count, at) in counts(cx, end) {
                m.set(count, m.load(cx.buffers.stage, Type::I32, at));
            }
        });
    }

    /// After a trial: keeps their values, if this launch records them.
    pub(crate) fn record(&self, cx: &Context, record: Value) {
        let m = cx.m;
        m.when(is_phase(cx, Phase::Record), || {
            let end = self.each_port(cx, record, |port, start| {
                cx.state.port(port).view(&m).store_to(&m, cx.buffers.stage, start)
            });
            for ((count, at), own) in counts(cx, end).into_iter().zip([0, self.own_passes]) {
                m.store(cx.buffers.stage, at, m.sub(m.get(count), own));
            }
        });
    }

    /// Visits each port with its place in a record, and gives the place after the last.
    fn each_port(&self, cx: &Context, record: Value, visit: impl Fn(PortId, Value)) -> Value {
        self.recorded.iter().fold(cx.m.mul(record, self.width), |start, &port| {
            visit(port, start);
            cx.m.add(start, cx.graph[port].width)
        })
    }
}

fn is_phase(cx: &Context, phase: Phase) -> Value {
    cx.m.eq(Word::Phase.load(&cx.m, cx.buffers.launch), phase as u32)
}

/// Each count with its index as an `i32`, in the room of the reals from `start` on.
fn counts(cx: &Context, start: Value) -> [(Var, Value); COUNTS] {
    let first = cx.m.mul(start, cx.m.real().bytes() / Type::I32.bytes());
    [(cx.status.iterations, first), (cx.status.passes, cx.m.add(first, 1))]
}

/// Controllers, learning and some conditions let one node act on another without a projection.
fn only_links_join_nodes(graph: &Graph) -> bool {
    let mut resets = graph.mechanisms.iter().flat_map(|mechanism| mechanism.reset_when.parts());
    graph.plastic.is_empty()
        && !graph.can_end_early()
        && graph.distant_rules.is_empty()
        && graph.shared_counts.is_empty()
        && graph.compositions.iter().all(|composition| composition.controller.is_none())
        && !resets.any(|rule| rule.watches() || matches!(rule, Rule::Finished(..)))
}

fn component(graph: &Graph, node: Node) -> ComponentId {
    match node {
        Node::Mechanism(id) => graph[id].component,
        Node::Composition(id) => graph[id].component,
    }
}

/// A component, and all that it is part of.
fn wholes(graph: &Graph, id: ComponentId) -> impl Iterator<Item = ComponentId> {
    successors(Some(id), |&id| graph[id].parent)
}

/// For each node of the top composition, whether no part of it has a generator.
fn draws_nothing(graph: &Graph) -> Vec<bool> {
    let drawing = (0..graph.components.len()).map(ComponentId).filter(|&id| graph[id].generator.is_some());
    let noisy: HashSet<_> = drawing.flat_map(|id| wholes(graph, id)).collect();
    graph.top().nodes.iter().map(|&node| !noisy.contains(&component(graph, node))).collect()
}

/// Whether a link's receiver sees nothing but the value that its sender ends the trial with.
fn reads_only_last_value(graph: &Graph, link: &Link, calls: &[Calls]) -> bool {
    let receiver = &graph[link.receiver];
    let mut gates = receiver.output_ports.iter().flat_map(|&port| &graph[port].gates);
    // A reset publishes gated ports before any node has run.
    let gates_reset =
        receiver.reset_when.fixed() != Some(false) && gates.any(|gate| gate.sender == link.sender);
    let in_order = match (&calls[link.from].steps, &calls[link.to].steps) {
        (Some(sender), Some(receiver)) => sender.end() < receiver.start(),
        _ => true,
    };
    in_order && !gates_reset
}
