//! A modeller's own function.

mod decisions;

pub use decisions::*;

use super::functions::random;
use super::{List, Parameters};

random! {
    /// A function of `variable` in the [expression language](crate::expression), which may draw noise.
    ///
    /// As the function of a [`ProcessingMechanism`](super::ProcessingMechanism) it can keep `state`. Each
    /// iteration then runs `update`, and `expression` gives the value.
    UserDefinedFunction(expression: String) {
        /// Names that the function can read. Each is a parameter like any other.
        parameters: Parameters,
        /// Names for the items of the result, which become the mechanism's output ports.
        outputs: List<String>,
        /// Variables that last from one call to the next, each with the value that a reset gives it.
        state: Parameters,
        /// Statements that run at the start of the first call, and of the first after each reset.
        setup: String,
        /// Statements that change the state in each iteration.
        update: String,
        /// An expression of the state and the parameters. The mechanism iterates until it holds, and by
        /// default is reset at the start of each trial.
        finished_when: String,
    }
}
