//! Decides how each composition's trial is lowered, from the size of all that is nested in it.

use std::ops::RangeInclusive;

use psyforge_core::graph::{Composition, Graph, Node};

use super::fixed::{self, Stretch};

/// A trial keeps its scheduler if its code would hold each mechanism more often than this, on average.
const MOST_COPIES: usize = 4;
/// A loop of more operations than this is one that a kernel can pause in, and that a flag ends.
const MOST_WORK: u64 = 1 << 18;

pub(super) struct Plan {
    /// The passes, each stretch with whether its loop is long; or nothing, if the trial keeps its scheduler.
    pub(super) stretches: Option<Vec<(Stretch, bool)>>,
    size: Size,
    /// The work in one call of each node.
    work_of_nodes: Vec<u64>,
}

/// What a node does in a trial whose schedule is fixed.
#[derive(Clone, Default)]
pub(super) struct Calls {
    /// The time steps from its first call to its last, if it has any.
    pub steps: Option<RangeInclusive<usize>>,
    /// Roughly the operations of all its calls.
    pub work: u64,
}

impl Plan {
    /// The calls of each node and the number of passes, if the schedule is fixed.
    pub(super) fn calls(&self) -> Option<(Vec<Calls>, u32)> {
        let (mut calls, mut passes, mut now) = (vec![Calls::default(); self.work_of_nodes.len()], 0, 0);
        for (stretch, _) in self.stretches.as_ref()? {
            for (_, nodes) in (0..stretch.passes).flat_map(|_| &stretch.steps) {
                for &node in nodes {
                    let Calls { steps, work } = &mut calls[node];
                    *steps = Some(steps.as_ref().map_or(now, |steps| *steps.start())..=now);
                    *work = work.saturating_add(self.work_of_nodes[node]);
                }
                now += 1;
            }
            passes += stretch.passes;
        }
        Some((calls, passes))
    }
}

/// What one call of a node comes to.
#[derive(Clone, Copy)]
struct Size {
    mechanisms: usize,
    /// Calls of mechanisms in its code.
    copies: usize,
    /// Roughly its operations; the greatest number if values decide that.
    work: u64,
}

/// The plan of each composition.
pub(super) fn plans(graph: &Graph) -> Vec<Plan> {
    let (work, mut plans) = (work_of_components(graph), Vec::<Plan>::new());
    // A composition comes after those nested in it.
    for composition in &graph.compositions {
        let size = |&node: &Node| match node {
            Node::Composition(id) => plans[id.0].size,
            Node::Mechanism(id) => {
                let work = if graph[id].loops() { u64::MAX } else { work[graph[id].component.0] };
                Size { mechanisms: 1, copies: 1, work }
            }
        };
        let sizes: Vec<Size> = composition.nodes.iter().map(size).collect();
        plans.push(plan(graph, composition, &sizes));
    }
    plans
}

fn plan(graph: &Graph, composition: &Composition, sizes: &[Size]) -> Plan {
    let mechanisms = sizes.iter().map(|size| size.mechanisms).sum();
    let work_of_nodes = sizes.iter().map(|size| size.work).collect();
    let copies = |stretches: &[Stretch]| -> usize {
        stretches.iter().flat_map(Stretch::nodes).map(|node| sizes[node].copies).sum()
    };
    let is_compact = |stretches: &Vec<Stretch>| copies(stretches) <= MOST_COPIES * mechanisms;
    let Some(stretches) = fixed::schedule(graph, composition).filter(is_compact) else {
        let copies = sizes.iter().map(|size| size.copies).sum();
        return Plan { stretches: None, size: Size { mechanisms, copies, work: u64::MAX }, work_of_nodes };
    };
    let work_of = |stretch: &Stretch| {
        let pass = stretch.nodes().map(|node| sizes[node].work).fold(1, u64::saturating_add);
        pass.saturating_mul(stretch.passes.into())
    };
    let search = if composition.controller.is_some() { u64::MAX } else { 0 };
    let work = stretches.iter().map(work_of).fold(search, u64::saturating_add);
    let size = Size { mechanisms, copies: copies(&stretches), work };
    let with_length = |stretch: Stretch| {
        let is_long = stretch.passes > 1 && work_of(&stretch) > MOST_WORK;
        (stretch, is_long)
    };
    Plan { stretches: Some(stretches.into_iter().map(with_length).collect()), size, work_of_nodes }
}

/// For each component with its parts: the numbers in its parameters and values, and its expression's operations.
fn work_of_components(graph: &Graph) -> Vec<u64> {
    let mut work = vec![0; graph.components.len()];
    for parameter in &graph.parameters {
        work[parameter.component.0] += parameter.value.values().len() as u64;
    }
    // A part is always declared after its whole.
    for (index, component) in graph.components.iter().enumerate().rev() {
        if let Some(function) = &component.function {
            let numbers: usize = function.input.iter().chain(&function.output).sum();
            work[index] +=
                numbers as u64 + function.expression.as_ref().map_or(0, |expression| expression.work());
        }
        if let Some(parent) = component.parent {
            work[parent.0] += work[index];
        }
    }
    work
}
