//! Compositions: graphs of nodes with a scheduler.

use super::{
    Condition, ControllerMode, List, MappingProjection, Node, Optimizer, Parameters, SchedulingMode,
    TimeScale,
};
use crate::document::Setting;
use crate::schema::macros::component;
use crate::{Model, ModelError, Numbers};

component! {
    /// A graph of nodes. As a node of another composition, each call of it is a whole trial of its own.
    Composition(name: String) {
        /// The nodes that take inputs. By default those that nothing in this composition projects to.
        inputs: List<String>,
        /// The nodes, or single ports, that give the results, in order. By default the nodes that project to
        /// nothing but control mechanisms and their objectives.
        outputs: List<String>,
        /// The sets of nodes, and their members, in the order that the scheduler considers them. By default the
        /// graph's layers, each sorted by name.
        consideration_queue: List<List<String>>,
        /// Ends a trial. Tested before each time step. By default [`AllHaveRun`](super::AllHaveRun).
        termination: Condition,
        /// Ends a run. Tested before each trial and each time step. By default a run ends with its inputs.
        run_termination: Condition,
        /// `STANDARD` by default.
        scheduling_mode: SchedulingMode,
        /// The milliseconds in a time step, where conditions on absolute time imply no other length. Default 1.
        default_absolute_time_unit: Numbers,
        /// When a nested composition runs.
        condition: Condition,
        /// After each trial by default.
        controller_mode: ControllerMode,
        /// How often the controller has its turn: by default once a trial.
        controller_time_scale: TimeScale,
        /// Whether the controller runs when it has its turn. By default it always does.
        controller_condition: Condition,
        /// A control mechanism that runs outside the scheduler: by default, one that searches.
        controller: Node,
        /// Trains the composition's matrices while learning is on.
        optimizer: Optimizer,
        /// The nodes that run only while learning is on. By default the learning mechanisms, their comparators,
        /// and the nodes that do nothing but give targets.
        learning_nodes: List<String>,
        /// All the nodes at once.
        nodes: List<Node>,
        /// All the projections at once.
        projections: List<MappingProjection>,
        /// For the outermost composition: state to start from, by the paths that a simulator reports it under.
        state: Parameters,
    }
}

impl Composition {
    /// Adds a mechanism or a nested composition.
    #[must_use]
    pub fn node(self, node: impl Into<Node>) -> Composition {
        self.push("nodes", node.into().into())
    }

    /// Adds a projection.
    #[must_use]
    pub fn projection(self, projection: MappingProjection) -> Composition {
        self.push("projections", projection.into())
    }

    /// Adds a projection with the default matrix.
    #[must_use]
    pub fn connect(self, sender: impl Into<String>, receiver: impl Into<String>) -> Composition {
        self.projection(MappingProjection::new(sender, receiver))
    }

    /// Connects each of some nodes to the next.
    #[must_use]
    pub fn pathway<const N: usize>(self, nodes: [&str; N]) -> Composition {
        nodes.windows(2).fold(self, |composition, pair| composition.connect(pair[0], pair[1]))
    }

    /// Checks the composition, and makes it a model.
    pub fn build(self) -> Result<Model, ModelError> {
        Model::new(self)
    }

    fn push(mut self, field: &str, item: Setting) -> Composition {
        if let Setting::List(items) = self.0.entry(field.into()).or_insert(Setting::List(Vec::new())) {
            items.push(item);
        }
        self
    }
}
