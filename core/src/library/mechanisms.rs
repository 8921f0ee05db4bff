//! Mechanisms: the nodes that compute.

use super::functions::random;
use super::{
    Composition, Condition, ContrastiveHebbianMechanism, ControlMechanism, Count, EMStorageMechanism,
    Function, GatingMechanism, InputPort, KWTAMechanism, LCAMechanism, LCControlMechanism, LearningMechanism,
    List, OptimizationControlMechanism, OutputPort, RecurrentTransferMechanism, Sizes, TransferMechanism,
};
use crate::Numbers;
use crate::schema::macros::{component, family};
use crate::schema::parameter;

family! {
    /// A mechanism or a nested composition.
    Node, NodeKind {
        ProcessingMechanism, TransferMechanism, RecurrentTransferMechanism, LCAMechanism, IntegratorMechanism,
        DDM, ObjectiveMechanism, ControlMechanism, GatingMechanism, OptimizationControlMechanism, Composition,
        KWTAMechanism, ContrastiveHebbianMechanism, TimerMechanism, EpisodicMemoryMechanism, ComparatorMechanism,
        LossMechanism, PredictionErrorMechanism, LCControlMechanism, LearningMechanism,
        ExternalMemoryMechanism, EMStorageMechanism,
    }
}

impl NodeKind {
    /// Whether the mechanism's output ports are signals.
    pub fn is_modulatory(self) -> bool {
        use NodeKind as Kind;
        matches!(
            self,
            Kind::ControlMechanism
                | Kind::GatingMechanism
                | Kind::LCControlMechanism
                | Kind::OptimizationControlMechanism
        )
    }

    /// Whether the mechanism feeds its own input through a matrix.
    pub fn is_recurrent(self) -> bool {
        use NodeKind as Kind;
        matches!(
            self,
            Kind::RecurrentTransferMechanism
                | Kind::LCAMechanism
                | Kind::KWTAMechanism
                | Kind::ContrastiveHebbianMechanism
        )
    }

    /// Whether the mechanism's value is a layer of units, with a clip around its function.
    pub fn is_transfer(self) -> bool {
        self == NodeKind::TransferMechanism || self.is_recurrent()
    }

    /// Whether the mechanism compares a sample with a target.
    pub fn is_comparator(self) -> bool {
        use NodeKind as Kind;
        matches!(self, Kind::ComparatorMechanism | Kind::LossMechanism | Kind::PredictionErrorMechanism)
    }

    /// Whether the mechanism scores other ports.
    pub fn is_objective(self) -> bool {
        self == NodeKind::ObjectiveMechanism || self.is_comparator()
    }
}

macro_rules! mechanism {
    ($declare:ident, $(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        $declare! {
            $(#[doc = $doc])*
            $name(name: String) {
                /// The number of units in the input port, or in each of several. Default 1.
                input_shapes: Sizes,
                /// The input where none arrives, with a row for each input port. It also gives their sizes.
                default_variable: Numbers,
                /// Names the input ports. By default they are `InputPort-0` and so on.
                input_ports: List<InputPort>,
                /// What the mechanism computes.
                function: Function,
                /// When the mechanism runs. By default, once every node before it has run.
                condition: Condition,
                /// Tested at the start of each trial, to reset the mechanism's integrator.
                reset_stateful_function_when: Condition,
                $($fields)*
            }
        }
    };
}

macro_rules! processing {
    ($declare:ident, $(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        mechanism! { $declare,
            $(#[doc = $doc])*
            $name {
                /// By default one for each item of the mechanism's value.
                output_ports: List<OutputPort>,
                $($fields)*
            }
        }
    };
}

macro_rules! finishing {
    ($declare:ident, $(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        processing! { $declare,
            $(#[doc = $doc])*
            $name {
                /// Whether each call iterates until the mechanism is finished, as by default, or just once.
                execute_until_finished: bool,
                /// So many iterations count as finished. Default 1000; none for a DDM, an LCA or a function's own test.
                max_executions_before_finished: Count,
                $($fields)*
            }
        }
    };
}

pub(super) use {finishing, mechanism, processing};

finishing! { component,
    /// Applies a function, [`Linear`](super::Linear) by default. If that can finish, it iterates until then.
    ProcessingMechanism {}
}

processing! { component,
    /// Applies an integrator, by default an [`AdaptiveIntegrator`](super::AdaptiveIntegrator) of rate 0.5.
    IntegratorMechanism {
        /// While this is not 0, each step is followed by a reset. Default 0.
        reset: Numbers = parameter(0.0).scalar(),
    }
}

finishing! { random,
    /// A drift diffusion to one of two bounds, reset at the start of each trial by default.
    ///
    /// With a [`DriftDiffusionIntegrator`](super::DriftDiffusionIntegrator) it is finished at a bound. With a
    /// [`DriftDiffusionAnalytical`](super::DriftDiffusionAnalytical), the default, it draws its choice.
    DDM {}
}

processing! { component,
    /// Scores other ports, by default with a [`LinearCombination`](super::LinearCombination).
    ObjectiveMechanism {
        /// Output ports to read. Each gets an input port of its own size.
        monitor: List<String>,
    }
}

processing! { component,
    /// Counts up with an integrator, and gives a trajectory of the count until that reaches the `duration`.
    ///
    /// Its `function` is by default a [`SimpleIntegrator`](super::SimpleIntegrator) of rate 0.01, and its input is 1.
    TimerMechanism {
        /// A timer function, by default a [`LinearTimer`](super::LinearTimer). Here it goes from 0 to 1 by default.
        trajectory: Function,
        /// While this is not 0, each step is followed by a reset. Default 0.
        reset: Numbers = parameter(0.0).scalar(),
    }
}

processing! { component,
    /// Recalls, and then stores, an entry that has a field for each input port.
    ///
    /// Its `function` is a [`ContentAddressableMemory`](super::ContentAddressableMemory) by default.
    EpisodicMemoryMechanism {}
}

processing! { component,
    /// Holds one field of a memory in a [`MatrixMemory`](super::MatrixMemory), for other nodes to choose from.
    ///
    /// Its input ports are `QUERY`, `COMBINED_SCORES` and `MIN_NORM_INDEX`, and its output ports `RETRIEVED`,
    /// `SCORES` and `NORMS`.
    ExternalMemoryMechanism {
        /// While this holds, a call retrieves and then stores. Otherwise, as by default, it computes scores.
        access_condition: Condition,
    }
}

macro_rules! comparator {
    ($(#[doc = $doc:literal])* $name:ident) => {
        processing! { component,
            $(#[doc = $doc])*
            $name {
                /// The output port that the input port `SAMPLE` reads.
                sample: String,
                /// The output port that the input port `TARGET` reads.
                target: String,
            }
        }
    };
}

comparator! {
    /// By default, the target less the sample.
    ComparatorMechanism
}

comparator! {
    /// A [`LossFunction`](super::LossFunction) of a sample and a target.
    LossMechanism
}

comparator! {
    /// The temporal-difference error of a sequence of predictions, given the rewards: its function's value
    /// one step earlier, and 0 at the last step.
    PredictionErrorMechanism
}
