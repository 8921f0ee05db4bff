//! The lowering of a composition's scheduler.
//!
//! It is written once, as code that decides while it runs. Where its decisions depend on nothing but
//! its own counters, that code is run at compile time instead, and only the calls are kept.

mod counters;
mod dynamic;
mod fixed;

use psyforge_core::graph::{Composition, CompositionId, Graph, MechanismId, Node};
use psyforge_ir::Value;

pub(crate) use counters::Counters;
use dynamic::Driver;
use fixed::Stretch;

use crate::context::{Context, Tag};
use crate::{CauseKind, composition, mechanism};

/// Runs the passes of one trial.
pub(crate) fn run_passes(cx: &Context, id: CompositionId) {
    let live = Live { cx, id, composition: &cx.graph[id] };
    match fixed::schedule(cx.graph, live.composition) {
        Some(stretches) => stretches.iter().for_each(|stretch| live.replay(stretch)),
        None => dynamic::passes(&cx.m, live.composition, &cx.counters[id.0], &live),
    }
}

/// Drives a scheduler by running its nodes.
struct Live<'a> {
    cx: &'a Context<'a>,
    id: CompositionId,
    composition: &'a Composition,
}

impl Live<'_> {
    fn replay(&self, stretch: &Stretch) {
        let m = self.cx.m;
        let pass = || {
            for (set, nodes) in &stretch.steps {
                self.time_step(*set, &nodes.iter().map(|&node| (node, true.into())).collect::<Vec<_>>());
            }
        };
        self.count_passes(stretch.passes);
        let mut nodes = stretch.steps.iter().flat_map(|(_, nodes)| nodes);
        if stretch.passes > 1 && nodes.any(|&node| may_take_long(self.cx.graph, self.composition.nodes[node]))
        {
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
    fn is_finished(&self, _: usize, mechanism: MechanismId) -> Value {
        mechanism::is_finished(self.cx, mechanism)
    }

    fn time_step(&self, set: usize, nodes: &[(usize, Value)]) {
        let cx = self.cx;
        let members = &self.composition.sets[set];
        if members.len() > 1 {
            let read = self.composition.links_within_sets().filter(|link| members.contains(&link.from));
            let ports: std::collections::BTreeSet<_> = read.map(|link| link.sender).collect();
            ports.into_iter().for_each(|port| cx.freeze(self.id, port));
        }
        for &(node, chosen) in nodes {
            let function = match self.composition.nodes[node] {
                Node::Mechanism(id) => mechanism::function(cx, id, Tag::Execute),
                Node::Composition(id) => composition::nested_trial(cx, id),
            };
            cx.m.when(chosen, || cx.call(function));
        }
    }

    fn begin_pass(&self) -> Value {
        self.count_passes(1);
        self.cx.is_sound()
    }
}

/// Whether a call of a node may hold a loop that a kernel can pause in.
fn may_take_long(graph: &Graph, node: Node) -> bool {
    match node {
        Node::Mechanism(id) => graph[id].loops(),
        Node::Composition(id) => {
            let inner = &graph[id];
            inner.controller.is_some()
                || inner.nodes.iter().any(|&node| may_take_long(graph, node))
                || fixed::schedule(graph, inner).is_none()
        }
    }
}

/// Each composition's consideration sets, and its time steps if those are known at compile time.
pub fn describe_schedule(graph: &Graph) -> String {
    let mut lines = Vec::new();
    for composition in graph.compositions.iter().rev() {
        let names = |nodes: &[usize]| {
            let names: Vec<&str> =
                nodes.iter().map(|&node| graph.component_of(composition.nodes[node]).path.name()).collect();
            format!("{{{}}}", names.join(", "))
        };
        lines.push(format!("{}, until {}", composition.name, composition.termination_name));
        lines.extend(
            composition.sets.iter().enumerate().map(|(index, set)| format!("  set {index}: {}", names(set))),
        );
        match fixed::schedule(graph, composition) {
            Some(stretches) => lines.extend(stretches.iter().map(|Stretch { passes, steps }| {
                let steps: Vec<String> = steps.iter().map(|(_, nodes)| names(nodes)).collect();
                format!("  resolved at compile time, {passes} x: {}", steps.join(" "))
            })),
            None => lines.push("  decided as the model runs".into()),
        }
    }
    lines.join("\n") + "\n"
}
