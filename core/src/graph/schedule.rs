//! Compositions, and when their nodes run.

use std::collections::BTreeMap;

use super::{ComponentId, CompositionId, Controller, MechanismId, Optimizer, PortId, Rule};

/// A member of a composition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A mechanism.
    Mechanism(MechanismId),
    /// A nested composition.
    Composition(CompositionId),
}

/// Nodes with a scheduler. Within it, a node is known by its position in `nodes`.
#[derive(Clone, Debug)]
pub struct Composition {
    /// Its name.
    pub name: String,
    /// Its component.
    pub component: ComponentId,
    /// In the order written.
    pub nodes: Vec<Node>,
    /// The projections between its nodes, of every kind.
    pub links: Vec<Link>,
    /// The consideration sets in order, each as stated or else sorted by name.
    pub sets: Vec<Vec<usize>>,
    /// When each node runs.
    pub conditions: Vec<Rule>,
    /// When each of its external memories is accessed.
    pub accesses: BTreeMap<MechanismId, Rule>,
    /// When a trial ends.
    pub termination: Rule,
    /// The name of that condition, for messages.
    pub termination_name: &'static str,
    /// When a run ends, and with it any trial.
    pub run_termination: Rule,
    /// The mechanisms that take its inputs, those within nested compositions included.
    pub inputs: Vec<MechanismId>,
    /// The ports that give its results.
    pub outputs: Vec<PortId>,
    /// Its controller.
    pub controller: Option<Controller>,
    /// What trains it.
    pub optimizer: Option<Optimizer>,
}

impl Composition {
    /// The projections between different nodes of one set. They carry values from before the time step.
    pub fn links_within_sets(&self) -> impl Iterator<Item = &Link> {
        let mut set_of = vec![0; self.nodes.len()];
        for (index, set) in self.sets.iter().enumerate() {
            set.iter().for_each(|&node| set_of[node] = index);
        }
        self.links.iter().filter(move |link| link.from != link.to && set_of[link.from] == set_of[link.to])
    }
}

/// A projection, seen from the composition that holds both its ends.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The port that is read.
    pub sender: PortId,
    /// The mechanism that reads it.
    pub receiver: MechanismId,
    /// The node that holds the sender.
    pub from: usize,
    /// The node that holds the receiver.
    pub to: usize,
    /// What it carries.
    pub kind: LinkKind,
    /// Whether it is left out when nodes are put in order.
    pub feedback: bool,
}

/// What a [`Link`] carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// Input.
    Mapping,
    /// A control or gating signal.
    Modulation,
}
