//! Mechanisms: the nodes that compute.

use super::functions::random;
use super::{
    Comparison, Composition, Condition, ControlSignal, Count, Function, GatingSignal, InputPort, List,
    Modulation, Noise, OutputPort, Sizes, TerminationMeasure,
};
use crate::Numbers;
use crate::schema::macros::{component, family};
use crate::schema::{Extent, noise, optional_parameter, parameter, structure};

family! {
    /// A mechanism or a nested composition.
    Node, NodeKind {
        ProcessingMechanism, TransferMechanism, RecurrentTransferMechanism, LCAMechanism, IntegratorMechanism,
        DDM, ObjectiveMechanism, ControlMechanism, GatingMechanism, OptimizationControlMechanism, Composition,
    }
}

impl NodeKind {
    /// Whether the mechanism's output ports are signals.
    pub fn is_modulatory(self) -> bool {
        use NodeKind as Kind;
        matches!(self, Kind::ControlMechanism | Kind::GatingMechanism | Kind::OptimizationControlMechanism)
    }

    /// Whether the mechanism's first output port feeds its own input.
    pub fn is_recurrent(self) -> bool {
        matches!(self, NodeKind::RecurrentTransferMechanism | NodeKind::LCAMechanism)
    }

    /// Whether the mechanism has noise, an integrator and a clip around its function.
    pub fn is_transfer(self) -> bool {
        self == NodeKind::TransferMechanism || self.is_recurrent()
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
                /// So many iterations count as finished. Default 1000; none for a DDM or an LCA.
                max_executions_before_finished: Count,
                $($fields)*
            }
        }
    };
}

macro_rules! transfer {
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        finishing! { component,
            $(#[doc = $doc])*
            $name {
                /// Added to the input, or by the integrator if there is one.
                noise: Noise = noise(),
                /// The least and the greatest value. The integrator's state is never clipped.
                clip: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
                /// Whether the input passes through `integrator_function`. Off by default, but for an LCA.
                integrator_mode: bool,
                /// An [`AdaptiveIntegrator`](super::AdaptiveIntegrator) by default, but for an LCA.
                integrator_function: Function,
                /// The integrator's `initializer`.
                initial_value: Numbers,
                /// What is compared with the threshold. By default the largest change; for an LCA the largest unit.
                termination_measure: TerminationMeasure,
                /// `<=` by default; `>=` for an LCA, or if the measure counts iterations.
                termination_comparison_op: Comparison,
                $($fields)*
            }
        }
    };
}

macro_rules! adaptive_transfer {
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        transfer! {
            $(#[doc = $doc])*
            $name {
                /// The integrator's `rate`. Default 0.5.
                integration_rate: Numbers,
                /// Gives the mechanism a test for being finished. Needs `integrator_mode`.
                termination_threshold: Numbers = optional_parameter().scalar(),
                $($fields)*
            }
        }
    };
}

processing! { component,
    /// Applies a function, [`Linear`](super::Linear) by default.
    ProcessingMechanism {}
}

adaptive_transfer! {
    /// `clip(function(x + noise))`, or in integrator mode `clip(function(integrator(x)))`
    TransferMechanism {}
}

adaptive_transfer! {
    /// A [`TransferMechanism`] whose first output port is added to its input through a matrix.
    RecurrentTransferMechanism {
        /// The matrix's diagonal. Default 0.
        auto: Numbers = parameter(0.0),
        /// The rest of the matrix. Default 1.
        hetero: Numbers = parameter(1.0).scalar(),
        /// The whole matrix, in place of `auto` and `hetero`.
        matrix: Numbers = optional_parameter().extent(Extent::Free),
    }
}

transfer! {
    /// Leaky competing accumulators: a recurrent layer with a
    /// [`LeakyCompetingIntegrator`](super::LeakyCompetingIntegrator), and [`Logistic`](super::Logistic) by default.
    LCAMechanism {
        /// The integrator's `rate`. Default 0.5.
        leak: Numbers = structure().alias("integration_rate"),
        /// The integrator's `time_step_size`. Default 0.1.
        time_step_size: Numbers,
        /// Each unit's weight on itself. Default 0.
        self_excitation: Numbers = parameter(0.0).alias("auto"),
        /// How strongly each unit inhibits the others. Default 1.
        competition: Numbers = parameter(1.0).scalar(),
        /// The whole recurrent matrix, in place of `self_excitation` and `competition`.
        matrix: Numbers = optional_parameter().extent(Extent::Free),
        /// Gives the mechanism a test for being finished. Also called `threshold`.
        termination_threshold: Numbers = optional_parameter().scalar().alias("threshold"),
    }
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

mechanism! { component,
    /// Sets parameters from its input.
    ///
    /// If its value has an item for each signal, each signal takes its own; otherwise all take the first.
    ControlMechanism {
        /// Output ports to read. Each gets an input port of its own size.
        monitor_for_control: List<String>,
        /// The output ports.
        control_signals: List<ControlSignal>,
        /// Multiplicative by default.
        modulation: Modulation,
    }
}

mechanism! { component,
    /// A [`ControlMechanism`] for ports.
    GatingMechanism {
        /// Output ports to read. Each gets an input port of its own size.
        monitor_for_gating: List<String>,
        /// The output ports.
        gating_signals: List<GatingSignal>,
        /// Multiplicative by default.
        modulation: Modulation,
    }
}

component! {
    /// A composition's controller. Once a trial, it simulates that trial for each allocation of its signals,
    /// from a copy of the live state, and keeps the one with the best outcome less costs.
    ///
    /// `objective_mechanism` is the node, or the output port of one unit, that gives the outcome.
    OptimizationControlMechanism(name: String, objective_mechanism: String) {
        /// A [`GridSearch`](super::GridSearch).
        function: Function,
        /// The signals, each with its `allocation_samples`.
        control_signals: List<ControlSignal>,
        /// Multiplicative by default.
        modulation: Modulation,
    }
}
