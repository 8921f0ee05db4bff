//! The passes of one trial, in which a composition's nodes run.
//!
//! The scheduler is written once, as code that decides while it runs. Where its decisions depend on nothing but
//! its own counters, that code is run at compile time instead, and only the calls are kept.

use std::collections::BTreeSet;

use psyforge_core::graph::{Composition, CompositionId, Node, PortId, Rule};
use psyforge_core::library::{ControllerMode, TimeScale};
use psyforge_ir::Value;

use super::dynamic::{self, Runner};
use super::fixed::Stretch;
use super::plan::Plan;
use super::rules::{Running, holds};
use crate::components::mechanism::Lowering;
use crate::components::probing::probe;
use crate::storage::probes::Moment;
use crate::storage::{CauseKind, Context, Tag, counters};

/// Tells a composition's mechanisms that a new span of time has begun.
pub(super) fn announce(cx: &Context, id: CompositionId, scale: TimeScale) {
    for node in &cx.graph[id].nodes {
        if let Node::Mechanism(mechanism) = *node {
            Lowering::new(cx.site(cx.graph[id].component, Tag::Execute), mechanism).start(scale);
        }
    }
}

/// Runs the passes of one trial.
///
/// `run_node` gets a node's position and whether it was chosen. Unless the schedule is fixed, `boundary` comes
/// before and after each pass and time step.
pub(super) fn run_passes(
    cx: &Context,
    id: CompositionId,
    plan: &Plan,
    run_node: &dyn Fn(usize, Value),
    boundary: &dyn Fn(TimeScale, ControllerMode),
) {
    let composition = &cx.graph[id];
    let mut read_within_set = vec![BTreeSet::new(); composition.nodes.len()];
    composition.links_within_sets().for_each(|link| _ = read_within_set[link.from].insert(link.sender));
    let live = Live { cx, id, composition, read_within_set, run_node, boundary };
    match &plan.stretches {
        Some(stretches) => stretches.iter().for_each(|(stretch, is_long)| live.replay(stretch, *is_long)),
        None => dynamic::passes(composition, Running { cx, id }.tester(), &live),
    }
    // A fixed schedule may never test some rule. Lowering the rule into nothing marks its fields as read.
    let comparisons = counters::rules_of_passes(composition).flat_map(Rule::parts);
    for rule in comparisons.filter(|rule| rule.watches() || matches!(rule, Rule::Distant(_))) {
        cx.m.block(|| holds(cx, id, rule));
    }
}

/// Runs the nodes that a scheduler chooses.
struct Live<'a> {
    cx: &'a Context<'a>,
    id: CompositionId,
    composition: &'a Composition,
    /// For each node, those of its ports that another member of its set reads.
    read_within_set: Vec<BTreeSet<PortId>>,
    run_node: &'a dyn Fn(usize, Value),
    boundary: &'a dyn Fn(TimeScale, ControllerMode),
}

impl Live<'_> {
    fn replay(&self, stretch: &Stretch, is_long: bool) {
        let m = self.cx.m;
        let pass = || {
            for (set, nodes) in &stretch.steps {
                self.time_step(*set, &nodes.iter().map(|&node| (node, true.into())).collect::<Vec<_>>());
                probe(self.cx, Moment::TimeStep(self.id), None);
            }
            // A pass in which no node runs still takes one time step.
            if stretch.steps.is_empty() {
                probe(self.cx, Moment::TimeStep(self.id), None);
            }
            probe(self.cx, Moment::Pass(self.id), None);
        };
        self.count_passes(stretch.passes);
        if is_long {
            let left = m.local("passes_left", stretch.passes);
            m.repeat_long(|| {
                pass();
                m.update(left, |left| m.sub(left, 1));
                m.and(m.ne(m.get(left), 0), self.cx.is_unflagged())
            });
        } else {
            m.for_each(stretch.passes, |_| pass());
        }
    }

    fn count_passes(&self, passes: u32) {
        let (cx, m) = (self.cx, self.cx.m);
        m.update(cx.status.passes, |so_far| m.add(so_far, passes));
        let complaint =
            format!("did not meet its termination condition {}", self.composition.termination_name);
        let overran = m.lt_signed(cx.step_limit(), m.get(cx.status.passes));
        cx.flag_if(overran, CauseKind::StepLimit, cx.label(self.composition.component), complaint);
    }
}

impl Runner for Live<'_> {
    fn time_step(&self, set: usize, nodes: &[(usize, Value)]) {
        let cx = self.cx;
        let read = self.composition.sets[set].iter().flat_map(|&node| &self.read_within_set[node]);
        read.for_each(|&port| cx.freeze(self.id, port));
        // PsyNeuLink runs a set in order of name. That matters to nodes that share a stream, or that watch each other.
        let mut by_name = nodes.to_vec();
        by_name.sort_by_key(|&(node, _)| cx.graph.component_of(self.composition.nodes[node]).path.name());
        by_name.into_iter().for_each(|(node, chosen)| (self.run_node)(node, chosen));
    }

    fn begin_pass(&self) -> Value {
        self.count_passes(1);
        self.cx.is_unflagged()
    }

    fn announce_pass(&self) {
        announce(self.cx, self.id, TimeScale::Pass);
    }

    fn boundary(&self, scale: TimeScale, side: ControllerMode) {
        (self.boundary)(scale, side);
        if side == ControllerMode::After {
            let moment = if scale == TimeScale::Pass { Moment::Pass } else { Moment::TimeStep };
            probe(self.cx, moment(self.id), None);
        }
    }
}
