//! Learning: rules that mechanisms apply to one projection each, and optimisers that train a whole network.

use super::functions::random;
use super::{Condition, Count, LearningTime, List, TrainingLoss};
use crate::Numbers;
use crate::schema::Domain::{Fraction, NonNegative, Positive};
use crate::schema::macros::{component, family, keywords};
use crate::schema::{Extent, choice, optional_parameter, parameter};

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
    ///
    /// As a plain function it takes that vector, and gives an item for each row of the change.
    Hebbian,
    /// The same as [`Hebbian`], for the `ACTIVITY_DIFFERENCE` of a contrastive Hebbian mechanism.
    ContrastiveHebbian,
    /// Adds `learning_rate * error` to the diagonal, for each unit whose `activation_output` is not 0.
    ///
    /// As a plain function it takes an input, that output and the error, and gives the diagonal's change twice.
    Reinforcement,
    /// The same as [`Reinforcement`], for a prediction error with a number for each time step.
    TDLearning,
}

component! {
    /// Takes a pattern, the activities of a map and its square matrix, row after row. It gives an item for each
    /// row of the change `learning_rate * (1 - distance[j]) * (matrix[i][j] - pattern[i])`.
    Kohonen() {
        /// Default 0.05.
        learning_rate: Numbers = parameter(0.05).scalar(),
        /// Makes the distance of how far `j` is from the most active unit. The Gaussian by default.
        distance_function: Neighbourhood = choice::<Neighbourhood>("GAUSSIAN"),
    }
}

keywords! {
    /// A function of how many units lie between two on a map.
    Neighbourhood {
        /// The density of a standard normal.
        Gaussian = "GAUSSIAN",
        /// That number itself.
        Linear = "LINEAR",
        /// Its exponential.
        Exponential = "EXPONENTIAL",
    }
}

random! {
    /// Bayesian linear regression. It takes predictors and one outcome, updates the weights' mean `mu_n` and
    /// precision `Lambda_n`, and gives a draw of the weights.
    BayesGLM() {
        /// The weights' prior mean: one number, or one for each predictor. Default 0.
        mu_0: Numbers = parameter(0.0).extent(Extent::Free).unmodulable(),
        /// Their prior standard deviation, likewise. Default 1.
        sigma_0: Numbers = parameter(1.0).extent(Extent::Free).within(Positive).unmodulable(),
    }
}

random! {
    /// Stores an entry in the matrices of some projections, in place of the weakest, whether learning is on or not.
    ///
    /// `fields` are the output ports that make up an entry. Each has one of `retrieval_projections`, whose matrix
    /// has a row for each entry. The mechanism runs after those, and its port `ROW` gives the weakest row.
    EMStorageMechanism(name: String, fields: List<String>, retrieval_projections: List<String>) {
        /// Projections with a column for each entry, which store what their own senders hold.
        match_projections: List<String>,
        /// What each field's length counts for in the strength of an entry. Default 1.
        field_weights: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
        /// The chance of storing, drawn for each matrix in turn. Default 1.
        storage_prob: Numbers = parameter(1.0).scalar().within(Fraction).unmodulable(),
        /// Storing first multiplies a matrix by this, unless it is 0, as by default.
        decay_rate: Numbers = parameter(0.0).scalar().within(Fraction).unmodulable(),
        /// When the mechanism runs. By default, once every node before it has run.
        condition: Condition,
    }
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
