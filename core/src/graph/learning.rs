//! What learning mechanisms and optimisers act on.

use super::{ComponentId, MechanismId, ParameterId, PortId};
use crate::library::{LearningKind, LearningTime, OptimizerKind};

/// What a learning mechanism does. Its input ports are the activations, and then the errors.
#[derive(Clone, Debug)]
pub struct Learning {
    /// Its rule.
    pub kind: LearningKind,
    /// The matrix that it changes.
    pub matrix: ParameterId,
    /// When it does.
    pub time: LearningTime,
    /// The port that holds the change.
    pub signal: PortId,
    /// The output port of the matrix's receiver, unless the rule is Hebbian.
    pub activation_output: Option<PortId>,
    /// For each error, the matrix that it comes back through, unless it is a comparator's.
    pub error_matrices: Vec<Option<ParameterId>>,
}

/// Gradient descent on the matrices of a composition.
#[derive(Clone, Debug)]
pub struct Optimizer {
    /// Its fields.
    pub component: ComponentId,
    /// Which it is.
    pub kind: OptimizerKind,
    /// Each sample, with its target.
    pub pairs: Vec<(PortId, PortId)>,
    /// The mechanisms that the gradient passes through, each before those that project to it.
    pub route: Vec<MechanismId>,
    /// The projections whose matrices it trains.
    pub projections: Vec<ComponentId>,
    /// The trials in one step.
    pub minibatch_size: u32,
    /// The trials after which a step is made in any case.
    pub epoch_size: Option<u32>,
}

/// The matrices that a storage mechanism keeps its entries in.
#[derive(Clone, Debug)]
pub struct Storage {
    /// How many entries there are.
    pub capacity: usize,
    /// Those with a column for each entry, and the port that each stores.
    pub by_column: Vec<(ParameterId, PortId)>,
    /// For each field, the one with a row for each entry.
    pub by_row: Vec<ParameterId>,
}
