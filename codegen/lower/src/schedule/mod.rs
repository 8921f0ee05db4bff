//! When components run: the passes and trials of each composition, and its controller's turns.

mod dynamic;
mod fixed;
mod passes;
mod plan;
mod rules;
mod stage;
mod trial;

use psyforge_core::graph::{CompositionId, Graph, PortId};

use fixed::Stretch;
use plan::{Plan, plans};
use stage::Stage;

use crate::components::mechanism::access_is_due;
use crate::storage::{Context, Tag};

/// Writes the trials of a model's compositions.
pub(crate) struct Schedule<'a> {
    pub cx: &'a Context<'a>,
    /// How each composition's trial is lowered.
    plans: Vec<Plan>,
    /// The nodes that all estimates of a point can share, if there are enough to be worth it.
    pub stage: Option<Stage>,
}

impl<'a> Schedule<'a> {
    /// With `shared_outputs`, the outputs of a kernel that simulates each point many times, it looks for a noiseless stage.
    pub(crate) fn new(cx: &'a Context<'a>, shared_outputs: Option<&[PortId]>) -> Schedule<'a> {
        let (graph, plans) = (cx.graph, plans(cx.graph));
        for (index, composition) in graph.compositions.iter().enumerate() {
            for (&memory, rule) in &composition.accesses {
                cx.define(graph[memory].component, Tag::AccessIsDue, |site| {
                    access_is_due(site).set(&cx.m, rules::holds(cx, CompositionId(index), rule))
                });
            }
        }
        let stage = shared_outputs.and_then(|outputs| Stage::find(graph, &plans[graph.top_id().0], outputs));
        Schedule { cx, plans, stage }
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
