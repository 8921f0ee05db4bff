//! Mechanisms and their ports.

use std::ops::Range;

use super::{
    ComponentId, Decision, Graph, Learning, MechanismId, Modulator, ParameterId, PortId, Rule, Storage,
};
use crate::Path;
use crate::expression::Expression;
use crate::library::{FunctionKind, NodeKind, Operation, TimeScale};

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
    /// What conditions read of it.
    pub watched: Vec<Source>,
    /// Present if it makes a choice or gives a response time.
    pub decision: Option<Decision>,
    /// Present if it is a contrastive Hebbian mechanism.
    pub regions: Option<Regions>,
    /// Present if it is a learning mechanism.
    pub learning: Option<Learning>,
    /// Present if it stores entries in matrices.
    pub storage: Option<Storage>,
    /// Whether it runs only while learning is on.
    pub serves_learning: bool,
    /// Whether an optimiser's gradient passes through it.
    pub is_trained: bool,
}

impl Mechanism {
    /// A mechanism with no output ports yet, and nothing special about it.
    pub(crate) fn new(
        component: ComponentId,
        kind: NodeKind,
        input_ports: Vec<InputPort>,
        value: Vec<usize>,
    ) -> Mechanism {
        Mechanism {
            component,
            kind,
            input_ports,
            value,
            output_ports: Vec::new(),
            stepping: None,
            reset_when: Rule::Fixed(false),
            watched: Vec::new(),
            decision: None,
            regions: None,
            learning: None,
            storage: None,
            serves_learning: false,
            is_trained: false,
        }
    }

    /// The length of each item of its input.
    pub fn input_widths(&self) -> Vec<usize> {
        self.input_ports.iter().map(|port| port.default.len()).collect()
    }

    /// The default input of every port in turn.
    pub fn default_input(&self) -> Vec<f64> {
        self.input_ports.iter().flat_map(|port| port.default.iter().copied()).collect()
    }

    /// The default for its part of a trial's inputs.
    pub fn default_external_input(&self) -> Vec<f64> {
        let external = self.input_ports.iter().filter(|port| port.has_own_input());
        external.flat_map(|port| port.arriving[0].iter().copied()).collect()
    }

    /// Whether one call can take any number of iterations.
    pub fn loops(&self) -> bool {
        self.stepping.is_some_and(|stepping| stepping.until_finished)
    }
}

/// The parts of a contrastive Hebbian layer, whose first units are those of its input.
#[derive(Clone, Debug)]
pub struct Regions {
    /// The units that its target reaches.
    pub target: Range<usize>,
    /// The units that it reports.
    pub output: Range<usize>,
}

impl Graph {
    /// The expression of a component's `function`, if that is written as one.
    pub fn expression_of(&self, component: ComponentId) -> Option<&Expression> {
        self[self.function_of(component, "function")?].function.as_ref()?.expression.as_ref()
    }

    /// Whether a mechanism's value is a `LinearCombination` of its input ports.
    pub fn combines_ports(&self, id: MechanismId) -> bool {
        let function =
            self.function_of(self[id].component, "function").and_then(|id| self[id].function.as_ref());
        function.is_some_and(|function| function.kind == FunctionKind::LinearCombination)
    }

    /// Whether a projection does something else than multiply by its matrix.
    pub fn compares(&self, afferent: &Afferent) -> bool {
        matches!(afferent.weights, Weights::Matrix(id) if self[id].fields.contains_key("operation"))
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
    /// What its function takes if nothing reaches it: one row, or one for each projection.
    pub arriving: Vec<Vec<f64>>,
    /// Makes its value of what arrives.
    pub function: Option<ComponentId>,
    /// The port whose part of a trial's inputs it shares.
    pub shadows: Option<InputPortId>,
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

/// A mechanism, and the position of one of its input ports.
pub type InputPortId = (MechanismId, usize);

impl InputPort {
    /// Whether it has a part of a trial's inputs to itself, should its mechanism be an input node.
    pub fn has_own_input(&self) -> bool {
        !self.internal_only && self.shadows.is_none()
    }

    /// The length of what its first projection, or its input from outside, brings.
    pub fn socket_width(&self) -> usize {
        self.arriving[0].len()
    }

    /// Whether its function takes each projection as a row of its own.
    pub fn keeps_apart(&self) -> bool {
        self.arriving.len() > 1
    }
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
    /// Each of so many units gets the sum of all.
    Ones(usize),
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
    /// What it reads, one thing after another.
    pub readings: Vec<Reading>,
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

impl OutputPort {
    /// The part of its mechanism's value that the port passes on unchanged, if that is all it does.
    pub fn plain_part(&self) -> Option<Range<usize>> {
        let unchanged = self.summary.is_none() && self.function.is_none() && self.gates.is_empty();
        match &self.readings[..] {
            [Reading { source: Source::Value, part }] if unchanged => Some(part.clone()),
            _ => None,
        }
    }
}

/// Some of the numbers of a source.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// Where they come from.
    pub source: Source,
    /// Which they are, counting row after row.
    pub part: Range<usize>,
}

/// What an output port can read of its mechanism.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Its value.
    Value,
    /// The values of its input ports.
    Variable,
    /// What arrived at those ports.
    Arrived,
    /// The base value of a parameter.
    Parameter(ParameterId),
    /// A state field of it, or of one of its functions.
    State(ComponentId, &'static str),
    /// The iterations since it last finished.
    Steps,
    /// Its iterations within the current span of a time scale.
    Executions(TimeScale),
    /// 1 if it was finished before this iteration.
    Finished,
    /// The first item's largest unit less the next largest.
    MaxVsNext,
    /// The first item's largest unit less the mean of the others.
    MaxVsAvg,
}

/// A controller's signal.
#[derive(Clone, Debug)]
pub struct Signal {
    /// Holds its cost functions, and its `allocation_samples` or its `sample_function`.
    pub component: ComponentId,
    /// The number of samples.
    pub samples: usize,
}
