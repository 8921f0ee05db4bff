//! The lowering of a composition's scheduler.
//!
//! It is written once, as code that decides while it runs. Where its decisions depend on nothing but
//! its own counters, that code is run at compile time instead, and only the calls are kept.

mod counters;
mod dynamic;
mod fixed;
mod plan;
mod rules;

use std::collections::BTreeSet;

use psyforge_core::graph::{Composition, CompositionId, Graph, Node, PortId, Rule};
use psyforge_core::library::{ControllerMode, TimeScale};
use psyforge_ir::Value;

pub(crate) use counters::Counters;
use dynamic::Driver;
use fixed::Stretch;
pub(crate) use plan::{Calls, Plan, plans};
use rules::Running;

use crate::context::{Context, Tag};
use crate::{CauseKind, composition, mechanism, stage};

/// Whether a rule over a composition's counters holds now.
pub(crate) fn holds(cx: &Context, id: CompositionId, rule: &Rule) -> Value {
    Running { cx, id }.tester().holds(rule, true.into())
}

/// Whether a run ends before its next trial, if that is `asked`.
pub(crate) fn run_is_over(cx: &Context, id: CompositionId, asked: Value) -> Value {
    cx.counters[id.0].restart_clocks(&cx.m, TimeScale::Trial);
    Running { cx, id }.tester().holds(&cx.graph[id].run_termination, asked)
}

/// Runs the passes of one trial. Unless its schedule is fixed, `boundary` comes around each pass and time step.
pub(crate) fn run_passes(cx: &Context, id: CompositionId, boundary: &dyn Fn(TimeScale, ControllerMode)) {
    let composition = &cx.graph[id];
    let mut read_within_set = vec![BTreeSet::new(); composition.nodes.len()];
    composition.links_within_sets().for_each(|link| _ = read_within_set[link.from].insert(link.sender));
    let live = Live { cx, id, composition, read_within_set, boundary };
    match &cx.plans[id.0].stretches {
        Some(stretches) => stretches.iter().for_each(|(stretch, is_long)| live.replay(stretch, *is_long)),
        None => dynamic::passes(composition, Running { cx, id }.tester(), &live),
    }
    // A rule that no trial gets as far as testing has still been taken into account.
    let comparisons = counters::rules_of_passes(composition).flat_map(Rule::parts);
    for rule in comparisons.filter(|rule| matches!(rule, Rule::Compare(..) | Rule::Distant(_))) {
        cx.m.block(|| holds(cx, id, rule));
    }
}

/// Drives a scheduler by running its nodes.
struct Live<'a> {
    cx: &'a Context<'a>,
    id: CompositionId,
    composition: &'a Composition,
    /// For each node, those of its ports that another member of its set reads.
    read_within_set: Vec<BTreeSet<PortId>>,
    boundary: &'a dyn Fn(TimeScale, ControllerMode),
}

impl Live<'_> {
    fn replay(&self, stretch: &Stretch, is_long: bool) {
        let m = self.cx.m;
        let pass = || {
            for (set, nodes) in &stretch.steps {
                self.time_step(*set, &nodes.iter().map(|&node| (node, true.into())).collect::<Vec<_>>());
            }
        };
        self.count_passes(stretch.passes);
        if is_long {
            let left = m.local("passes_left", stretch.passes);
            m.repeat_long(|| {
                pass();
                m.update(left, |left| m.sub(left, 1));
                m.and(m.ne(m.get(left), 0), self.cx.is_sound())
            });
        } else {
            m.for_each(stretch.passes, |_| pass());
        }
    }

    fn count_passes(&self, passes: u32) {
        let (cx, m) = (self.cx, self.cx.m);
        m.update(cx.flags.passes, |so_far| m.add(so_far, passes));
        let complaint =
            format!("did not meet its termination condition {}", self.composition.termination_name);
        let overran = m.lt_signed(cx.step_limit(), m.get(cx.flags.passes));
        cx.flag_if(overran, CauseKind::StepLimit, cx.label(self.composition.component), complaint);
    }
}

impl Driver for Live<'_> {
    fn time_step(&self, set: usize, nodes: &[(usize, Value)]) {
        let cx = self.cx;
        let read = self.composition.sets[set].iter().flat_map(|&node| &self.read_within_set[node]);
        read.for_each(|&port| cx.freeze(self.id, port));
        // As in PsyNeuLink. It matters to nodes that share a stream, or that watch each other.
        let mut by_name = nodes.to_vec();
        by_name.sort_by_key(|&(node, _)| cx.graph.component_of(self.composition.nodes[node]).path.name());
        for (node, chosen) in by_name {
            let function = match self.composition.nodes[node] {
                Node::Mechanism(id) => mechanism::function(cx, id, Tag::Execute),
                Node::Composition(id) => composition::nested_trial(cx, id),
            };
            cx.m.when(cx.m.and(chosen, stage::runs(cx, self.id, node)), || cx.call(function));
        }
    }

    fn begin_pass(&self) -> Value {
        self.count_passes(1);
        self.cx.is_sound()
    }

    fn announce_pass(&self) {
        composition::announce(self.cx, self.id, TimeScale::Pass);
    }

    fn boundary(&self, scale: TimeScale, side: ControllerMode) {
        (self.boundary)(scale, side);
    }
}

/// Each composition's consideration sets, and its time steps if those are known at compile time.
pub fn describe_schedule(graph: &Graph) -> String {
    let mut lines = Vec::new();
    for (composition, plan) in graph.compositions.iter().zip(plans(graph)).rev() {
        let names = |nodes: &[usize]| {
            let names: Vec<&str> =
                nodes.iter().map(|&node| graph.component_of(composition.nodes[node]).path.name()).collect();
            format!("{{{}}}", names.join(", "))
        };
        lines.push(format!("{}, until {}", composition.name, composition.termination_name));
        lines.extend(
            composition.sets.iter().enumerate().map(|(index, set)| format!("  set {index}: {}", names(set))),
        );
        match plan.stretches {
            Some(stretches) => lines.extend(stretches.iter().map(|(Stretch { passes, steps }, _)| {
                let steps: Vec<String> = steps.iter().map(|(_, nodes)| names(nodes)).collect();
                format!("  resolved at compile time, {passes} x: {}", steps.join(" "))
            })),
            None => lines.push("  decided as the model runs".into()),
        }
    }
    lines.join("\n") + "\n"
}
