//! Learning: rules that mechanisms apply to one projection each, and optimisers that train a whole network.

use super::{Condition, Count, LearningTime, List, TrainingLoss};
use crate::Numbers;
use crate::schema::Domain::NonNegative;
use crate::schema::macros::{component, family};
use crate::schema::{Extent, choice, parameter};

family! {
    /// Any learning rule.
    LearningFunction, LearningKind { BackPropagation, Hebbian, ContrastiveHebbian, Reinforcement, TDLearning }
}

component! {
    /// `learning_rate * outer(activation_input, delta)`, where `delta` is the error that reaches the
    /// receiver times the derivative of its function. The mechanism passes `delta` on as its error signal.
    BackPropagation() {
        /// Default 0.05.
        learning_rate: Numbers = parameter(0.05).scalar(),
        /// `MSE` scales the error by 2 over the number of units, and `SSE` by 2. By default it is taken as it is.
        loss_spec: TrainingLoss,
    }
}

macro_rules! rules {
    ($($(#[doc = $doc:literal])* $name:ident,)*) => {$(
        component! {
            $(#[doc = $doc])*
            $name() {
                /// One number, one for each column or, in a Hebbian rule, a matrix. Default 0.05.
                learning_rate: Numbers = parameter(0.05).extent(Extent::Free),
            }
        }
    )*};
}

rules! {
    /// `learning_rate * outer(activation_input, activation_input)`, but for the diagonal.
    Hebbian,
    /// The same as [`Hebbian`], for the `ACTIVITY_DIFFERENCE` of a contrastive Hebbian mechanism.
    ContrastiveHebbian,
    /// Adds `learning_rate * error` to the diagonal, for each unit whose `activation_output` is not 0.
    Reinforcement,
    /// The same as [`Reinforcement`], for a prediction error with a number for each time step.
    TDLearning,
}

component! {
    /// Changes one matrix by a rule. It runs only while learning is on.
    ///
    /// `learned_projection` names a projection, or a recurrent mechanism, that has a `matrix`.
    /// `activation_input` is the output port that the matrix reads. The mechanism's output ports are
    /// `error_signal`, unless the rule is Hebbian, and `learning_signal`.
    LearningMechanism(name: String, learned_projection: String, activation_input: String) {
        /// The output port of the projection's receiver. Hebbian rules have none.
        activation_output: String,
        /// Output ports that give errors: a comparator's, or those of the learning mechanisms one layer on.
        error_sources: List<String>,
        /// [`BackPropagation`] by default.
        function: LearningFunction,
        /// When the matrix changes: by default after the trial, or at once if it is recurrent.
        learning_enabled: LearningTime,
        /// When the mechanism runs. By default, once every node before it has run.
        condition: Condition,
    }
}

family! {
    /// Any optimiser.
    Optimizer, OptimizerKind { SGD, Adam }
}

macro_rules! optimizers {
    ($($(#[doc = $doc:literal])* $name:ident,)*) => {$(
        component! {
            $(#[doc = $doc])*
            ///
            /// While learning is on, it follows each trial's gradient back from the output ports in `samples`,
            /// which should equal those in `targets`. It trains every learnable `matrix` on the way.
            $name(samples: List<String>, targets: List<String>) {
                /// Summed over the samples. The mean squared error by default.
                loss_spec: TrainingLoss = choice::<TrainingLoss>("MSE"),
                /// For the projections that have none of their own. Default 0.001.
                learning_rate: Numbers = parameter(0.001).scalar().unmodulable(),
                /// Adds this times each weight to its gradient. Default 0.
                weight_decay: Numbers = parameter(0.0).scalar().within(NonNegative).unmodulable(),
                /// The trials whose gradients are averaged for each step. Default 1.
                minibatch_size: Count,
                /// The trials in an epoch, whose last minibatch may be short. By default there are no epochs.
                epoch_size: Count,
            }
        }
    )*};
}

optimizers! {
    /// Gradient descent.
    SGD,
    /// Adam (Kingma and Ba, 2015), with decay rates of 0.9 and 0.999 and an epsilon of 1e-8.
    Adam,
}
