//! Models of choice and response time, as functions of a `ProcessingMechanism`.

use crate::Domain::{NonNegative, Positive};
use crate::Numbers;
use crate::library::Parameters;
use crate::library::functions::random;
use crate::schema::{boolean, optional_parameter, parameter};

macro_rules! decision {
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        random! {
            $(#[doc = $doc])*
            ///
            /// Its ports are `DECISION_OUTCOME`, which is -1 for an omission, `RESPONSE_TIME` and `OMISSION`.
            $name() {
                /// Scales the input to give the mean drift. Default 1.
                rate: Numbers = parameter(1.0),
                /// The evidence that a response needs. Default 1.
                threshold: Numbers = parameter(1.0).within(Positive),
                $($fields)*
                /// The mean time that a response takes besides the decision. Default 0.
                non_decision_time: Numbers = parameter(0.0).scalar().within(NonNegative),
                /// The width of a uniform spread of that time across trials, about its mean. Default 0.
                non_decision_range: Numbers = parameter(0.0).scalar().within(NonNegative),
                /// The standard deviation of a normal spread of that time, in place of the uniform one. A draw
                /// below 0 counts as 0.
                non_decision_sd: Numbers = optional_parameter().scalar().within(NonNegative),
                /// A trial with no response by this time is an omission. By default there is no deadline.
                deadline: Numbers = optional_parameter().scalar().within(Positive),
            }
        }
    };
}

macro_rules! diffusing {
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        decision! {
            $(#[doc = $doc])*
            $name {
                /// The bound as an expression of the decision time `t`, `threshold` and `parameters`. By default
                /// it is `threshold`.
                bound: String,
                /// Further names that the expressions can read. Each is a parameter like any other.
                parameters: Parameters,
                /// The standard deviation of the evidence after one unit of time. Default 1.
                noise: Numbers = parameter(1.0).within(NonNegative),
                /// The rate at which evidence decays to 0. Default 0.
                leak: Numbers = parameter(0.0),
                /// The standard deviation of the drift across trials. Default 0.
                drift_sd: Numbers = parameter(0.0).within(NonNegative),
                /// Where the evidence starts. Default 0.
                starting_value: Numbers = parameter(0.0),
                $($fields)*
                /// Default 0.001.
                time_step_size: Numbers = parameter(0.001).scalar().within(Positive),
            }
        }
    };
}

diffusing! {
    /// A diffusion between `bound` and `-bound`: `dx = (drift - leak x) dt + noise dW`. The outcome is 1 at the
    /// upper bound and 0 at the lower, and the port `DECISION_VARIABLE` holds `x`.
    GeneralizedDiffusion {
        /// The width of a uniform spread of the start across trials, about `starting_value`. Default 0.
        start_range: Numbers = parameter(0.0).within(NonNegative),
        /// Draws the start from a beta distribution with both shapes at this value, stretched between the bounds.
        /// It takes the place of `starting_value` and `start_range`.
        start_shape: Numbers = optional_parameter().scalar().within(Positive),
        /// The mean drift as an expression of the decision time `t`, the evidence `x`, the input `variable`, `rate`
        /// and `parameters`. With it the input may have several units. By default it is `rate` times the input.
        drift: String,
    }
}

diffusing! {
    /// An independent diffusion for each unit of the input: `dx = (drift - leak x) dt + noise dW`. The outcome
    /// is the index of the first to reach `bound`, and the port `DECISION_VARIABLE` holds `x`.
    RacingDiffusion {
        /// The width of a uniform spread of each start across trials, above `starting_value`. Default 0.
        start_range: Numbers = parameter(0.0).within(NonNegative),
    }
}

decision! {
    /// An accumulator for each unit of the input, which rises in a straight line from a random start at a
    /// random rate. The outcome is the index of the first to reach `threshold`.
    LinearBallisticAccumulator {
        /// The standard deviation of each drift across trials. Default 1.
        drift_sd: Numbers = parameter(1.0).within(NonNegative),
        /// Truncates the distribution of each drift at 0, so that every accumulator arrives. Default false.
        positive_drifts: bool = boolean(false),
        /// Each start is uniform from 0 to this. Default 0.
        start_range: Numbers = parameter(0.0).within(NonNegative),
    }
}
