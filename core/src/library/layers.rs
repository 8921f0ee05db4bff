//! Mechanisms whose value is a layer of units.

use super::mechanisms::{finishing, mechanism, processing};
use super::{
    Clamp, Comparison, Condition, Count, Function, HebbianMode, InputPort, List, Noise, OutputPort, PhaseEnd,
    Sizes, TerminationMeasure,
};
use crate::Numbers;
use crate::schema::Domain::Fraction;
use crate::schema::macros::component;
use crate::schema::{Extent, boolean, choice, noise, optional_parameter, parameter, structure};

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
                /// A measure of your own, of the value. The test passes if it does for any number that this gives.
                termination_function: Function,
                /// Gives `termination_function` two rows: the value, and the one before it.
                termination_uses_previous: bool,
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
        /// Joins two rows, the input and the recurrent input. By default they are added.
        combination_function: Function,
        /// Adds the recurrent input to a second input port, whose value is then that second row.
        has_recurrent_input_port: bool,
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
        /// Joins two rows, the input and the recurrent input. By default they are added.
        combination_function: Function,
        /// Adds the recurrent input to a second input port, whose value is then that second row.
        has_recurrent_input_port: bool,
        /// Gives the mechanism a test for being finished. Also called `threshold`.
        termination_threshold: Numbers = optional_parameter().scalar().alias("threshold"),
    }
}

finishing! { component,
    /// K winners take all: a recurrent layer that shifts its input so that `k_value` units are above `threshold`.
    ///
    /// Its `function` is [`Logistic`](super::Logistic) by default.
    KWTAMechanism {
        /// The number of winners, or their share of the layer if it is between 0 and 1. Default 0.5.
        k_value: Numbers = parameter(0.5).scalar(),
        /// Default 0.
        threshold: Numbers = parameter(0.0).scalar(),
        /// Where the threshold falls, from the last winner at 0 to the first loser at 1. Default 0.5.
        ratio: Numbers = parameter(0.5).scalar().within(Fraction),
        /// Goes by the means of the winners and of the losers.
        average_based: bool = boolean(false),
        /// Never shifts the input up. On by default.
        inhibition_only: bool = boolean(true),
        /// The least and the greatest value.
        clip: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
        /// What a reset gives to `function`, to make the layer's value. Without it, there is no reset.
        initial_value: Numbers = optional_parameter().unmodulable(),
        /// Gives the mechanism a test for being finished.
        termination_threshold: Numbers = optional_parameter().scalar(),
        /// What is compared with that. By default the largest change.
        termination_measure: TerminationMeasure,
        /// `<=` by default; `>=` if the measure counts iterations.
        termination_comparison_op: Comparison,
        /// A measure of your own, of the value. The test passes if it does for any number that this gives.
        termination_function: Function,
        /// Gives `termination_function` two rows: the value, and the one before it.
        termination_uses_previous: bool,
        /// The recurrent matrix's diagonal. Default 5.
        auto: Numbers = parameter(5.0),
        /// The rest of the matrix. Default 0.
        hetero: Numbers = parameter(0.0).scalar(),
        /// The whole matrix, in place of `auto` and `hetero`.
        matrix: Numbers = optional_parameter().extent(Extent::Free),
    }
}

component! {
    /// A recurrent layer that settles twice in each call: with its input, and then with its target too.
    ///
    /// Its input ports are `INPUT` and, with a `target_size`, `TARGET`, which by default is `internal_only`.
    /// Its output ports are by default `OUTPUT_ACTIVITY`, `CURRENT_ACTIVITY` and `ACTIVITY_DIFFERENCE`, which is the plus phase less the minus phase.
    ContrastiveHebbianMechanism(name: String, input_size: Count) {
        /// Units between those of the input and those of the target. Default 0.
        hidden_size: Count,
        /// Units that the target reaches, which are those of `OUTPUT_ACTIVITY`. Default 0.
        target_size: Count,
        /// Whether those units come last, as by default. Otherwise they are the first, and there is no `TARGET`.
        separated: bool,
        /// Contrastive by default.
        mode: HebbianMode = choice::<HebbianMode>("CONTRASTIVE"),
        /// Whether inputs replace their units' recurrent input, as by default, or add to it.
        clamp: Clamp = choice::<Clamp>("HARD_CLAMP"),
        /// Whether the plus phase goes on from the minus phase, as by default, or resets the integrator.
        continuous: bool = boolean(true),
        /// Convergence by default.
        minus_phase_termination_condition: PhaseEnd = choice::<PhaseEnd>("CONVERGENCE"),
        /// Default 0.01.
        minus_phase_termination_threshold: Numbers = parameter(0.01).scalar().unmodulable(),
        /// Convergence by default.
        plus_phase_termination_condition: PhaseEnd = choice::<PhaseEnd>("CONVERGENCE"),
        /// Default 0.01.
        plus_phase_termination_threshold: Numbers = parameter(0.01).scalar().unmodulable(),
        /// [`Linear`](super::Linear) by default.
        function: Function,
        /// Added to the input, or by the integrator if there is one.
        noise: Noise = noise(),
        /// The least and the greatest value.
        clip: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
        /// Whether the input passes through `integrator_function`. Off by default.
        integrator_mode: bool,
        /// An [`AdaptiveIntegrator`](super::AdaptiveIntegrator) by default.
        integrator_function: Function,
        /// The integrator's `rate`. Default 0.5.
        integration_rate: Numbers,
        /// The integrator's `initializer`.
        initial_value: Numbers,
        /// The recurrent matrix's diagonal. Default 0.
        auto: Numbers = parameter(0.0),
        /// The rest of the matrix. Default 1.
        hetero: Numbers = parameter(1.0).scalar(),
        /// The whole matrix, in place of `auto` and `hetero`.
        matrix: Numbers = optional_parameter().extent(Extent::Free),
        /// Options of the input ports.
        input_ports: List<InputPort>,
        /// The output ports.
        output_ports: List<OutputPort>,
        /// Whether each call iterates through both phases, as by default, or just once.
        execute_until_finished: bool,
        /// So many iterations count as finished. Default 1000.
        max_executions_before_finished: Count,
        /// When the mechanism runs. By default, once every node before it has run.
        condition: Condition,
        /// Tested at the start of each trial, to reset the mechanism's integrator.
        reset_stateful_function_when: Condition,
    }
}
