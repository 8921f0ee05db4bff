//! Mechanisms and their ports.

use super::{ComponentId, MechanismId, Modulator, PortId, Rule};
use crate::Path;
use crate::expression::Expression;
use crate::library::{NodeKind, Operation};

/// A node that computes.
#[derive(Clone, Debug)]
pub struct Mechanism {
    /// Its fields.
    pub component: ComponentId,
    /// Which mechanism it is.
    pub kind: NodeKind,
    /// One for each item of its input.
    pub input_ports: Vec<InputPort>,
    /// The length of each item of its value.
    pub value: Vec<usize>,
    /// The first is the primary one.
    pub output_ports: Vec<PortId>,
    /// Present if it has a test for being finished.
    pub stepping: Option<Stepping>,
    /// Tested at the start of each trial.
    pub reset_when: Rule,
}

impl Mechanism {
    /// The default input of every port in turn.
    pub fn default_input(&self) -> Vec<f64> {
        self.input_ports.iter().flat_map(|port| port.default.iter().copied()).collect()
    }

    /// The default for its part of a trial's inputs.
    pub fn default_external_input(&self) -> Vec<f64> {
        let external = self.input_ports.iter().filter(|port| !port.internal_only);
        external.flat_map(|port| port.default.iter().copied()).collect()
    }

    /// Whether one call can take any number of iterations.
    pub fn loops(&self) -> bool {
        self.stepping.is_some_and(|stepping| stepping.until_finished)
    }
}

/// How a mechanism gets to be finished.
#[derive(Clone, Copy, Debug)]
pub struct Stepping {
    /// Whether a call iterates until then, or only once.
    pub until_finished: bool,
    /// So many iterations count as finished.
    pub max_executions: Option<u32>,
}

/// Combines what reaches one item of a mechanism's input.
#[derive(Clone, Debug)]
pub struct InputPort {
    /// The mechanism's path and the port's name.
    pub path: Path,
    /// Its value if nothing reaches it. It has the port's length.
    pub default: Vec<f64>,
    /// How it combines its afferents.
    pub combine: Operation,
    /// The projections that reach it.
    pub afferents: Vec<Afferent>,
    /// Whether it takes no input from outside, even in an input node.
    pub internal_only: bool,
    /// Where its part of a trial's inputs starts, if it takes one.
    pub external: Option<usize>,
    /// The signals that gate it.
    pub gates: Vec<Modulator>,
}

/// A projection, seen from its receiver.
#[derive(Clone, Copy, Debug)]
pub struct Afferent {
    /// Where it comes from.
    pub sender: PortId,
    /// What it does on the way.
    pub weights: Weights,
    /// Whether it comes from outside the receiver's own composition. PsyNeuLink sums all such
    /// projections at the boundary, whatever the port does with the others.
    pub from_outside: bool,
}

/// The matrix of a projection.
#[derive(Clone, Copy, Debug)]
pub enum Weights {
    /// Each unit goes to its counterpart.
    Identity,
    /// Each unit gets the sum of all.
    Ones,
    /// The field `matrix` of this component.
    Matrix(ComponentId),
}

/// Publishes something about a mechanism.
#[derive(Clone, Debug)]
pub struct OutputPort {
    /// The mechanism's path and the port's name.
    pub path: Path,
    /// The mechanism.
    pub owner: MechanismId,
    /// The length of its value.
    pub width: usize,
    /// What it reads.
    pub source: Source,
    /// What a standard port makes of that.
    pub summary: Option<Expression>,
    /// The modeller's own function, applied last.
    pub function: Option<ComponentId>,
    /// The signals that gate its value. Those that act on its function's parameters are listed there.
    pub gates: Vec<Modulator>,
    /// Its value until the mechanism first runs, if that is stated. For a signal, its allocation until then.
    pub initial: Option<Vec<f64>>,
    /// Present if a controller searches over it.
    pub signal: Option<Signal>,
}

/// What an output port reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// One item of the mechanism's value.
    Item(usize),
    /// The iterations since the mechanism last finished.
    Steps,
    /// Those iterations times the integrator's time step.
    Time,
    /// The first item's largest unit less the next largest.
    MaxVsNext,
    /// The first item's largest unit less the mean of the others.
    MaxVsAvg,
}

/// A controller's signal.
#[derive(Clone, Debug)]
pub struct Signal {
    /// Holds its cost functions, and its `allocation_samples`.
    pub component: ComponentId,
    /// The number of samples.
    pub samples: usize,
}
