//! A modeller's own function.

use super::Parameters;
use crate::schema::macros::component;

component! {
    /// A function of `variable` in the [expression language](crate::expression).
    UserDefinedFunction(expression: String) {
        /// Names that the expression can read. Each is a parameter like any other.
        parameters: Parameters,
    }
}
