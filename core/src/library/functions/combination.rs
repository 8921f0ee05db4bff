//! Functions that combine, join or project their input ports.

use crate::Numbers;
use crate::library::{List, Sizes};
use crate::schema::macros::{component, keywords};
use crate::schema::{Extent, boolean, choice, optional_parameter, parameter};

component! {
    /// Combines the input ports: `scale * operation(weights * x ** exponents) + offset`
    LinearCombination() {
        /// The sum by default.
        operation: Combination = choice::<Combination>("SUM"),
        /// One number, one for each input port, or a row for each.
        weights: Numbers = optional_parameter().extent(Extent::PerPort),
        /// One number, one for each input port, or a row for each.
        exponents: Numbers = optional_parameter().extent(Extent::PerPort),
        /// Default 1.
        scale: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        offset: Numbers = parameter(0.0).additive(),
    }
}

component! {
    /// Combines the units of each input port: `scale * operation(weights * x ** exponents) + offset`. It
    /// gives one vector, with a number for each port.
    Reduce() {
        /// The sum by default.
        operation: Operation = choice::<Operation>("SUM"),
        /// One number, one for each unit, or a row for each input port: of one number, or of all.
        weights: Numbers = optional_parameter().extent(Extent::Broadcast),
        /// In the same shapes as `weights`.
        exponents: Numbers = optional_parameter().extent(Extent::Broadcast),
        /// Default 1.
        scale: Numbers = parameter(1.0).scalar().multiplicative(),
        /// Default 0.
        offset: Numbers = parameter(0.0).scalar().additive(),
    }
}

component! {
    /// Combines the input ports' means: `scale * operation(weights * mean(x) ** exponents) + offset`
    ///
    /// If `weights` or `exponents` is a column, as PsyNeuLink makes them, each of its rows applies to every
    /// mean, and the rows are combined into a number for each port.
    CombineMeans() {
        /// The sum by default.
        operation: Operation = choice::<Operation>("SUM"),
        /// One number, or one for each input port.
        weights: Numbers = optional_parameter().extent(Extent::Free),
        /// One number, or one for each input port.
        exponents: Numbers = optional_parameter().extent(Extent::Free),
        /// Default 1.
        scale: Numbers = parameter(1.0).scalar().multiplicative(),
        /// Default 0.
        offset: Numbers = parameter(0.0).scalar().additive(),
    }
}

component! {
    /// Joins the input ports into one vector: `scale * x + offset`
    Concatenate() {
        /// Default 1.
        scale: Numbers = parameter(1.0).scalar().multiplicative(),
        /// Default 0.
        offset: Numbers = parameter(0.0).scalar().additive(),
    }
}

component! {
    /// Reorders and joins the input ports: `scale * x + offset`
    Rearrange() {
        /// For each item to give, the index of an input port, or those of several to join. By default all
        /// are joined.
        arrangement: List<Sizes>,
        /// Default 1.
        scale: Numbers = parameter(1.0).scalar().multiplicative(),
        /// Default 0.
        offset: Numbers = parameter(0.0).scalar().additive(),
    }
}

component! {
    /// `x · matrix`, for each input port
    MatrixTransform() {
        /// A row for each unit of the input. The identity by default.
        matrix: Numbers = optional_parameter().extent(Extent::Free),
        /// The dot product by default.
        operation: MatrixOperation = choice::<MatrixOperation>("DOT_PRODUCT"),
        /// For a dot product, first scales the input and each column to length 1. For `L0`, sums
        /// `1 - gap / total` in place of each gap, where `total` is the sum of all gaps. Default false.
        normalize: bool = boolean(false),
    }
}

component! {
    /// `reward[t] + gamma * sample[t] - sample[t - 1]`, and 0 at `t = 0`. The input ports are the sample
    /// and the reward.
    PredictionErrorDeltaFunction() {
        /// The discount. Default 1.
        gamma: Numbers = parameter(1.0).scalar(),
    }
}

keywords! {
    /// How several vectors become one.
    Operation {
        /// Adds them, unit by unit.
        Sum = "SUM",
        /// Multiplies them, unit by unit.
        Product = "PRODUCT",
    }
}

keywords! {
    /// How a linear combination makes one vector of several.
    Combination {
        /// Adds them, unit by unit.
        Sum = "SUM",
        /// Multiplies them, unit by unit.
        Product = "PRODUCT",
        /// `a * log(b)` for two of them, and 0 where both are 0.
        CrossEntropy = "CROSS_ENTROPY",
    }
}

impl From<Operation> for Combination {
    fn from(operation: Operation) -> Combination {
        match operation {
            Operation::Sum => Combination::Sum,
            Operation::Product => Combination::Product,
        }
    }
}

keywords! {
    /// How a vector meets each column of a matrix.
    MatrixOperation {
        /// Their dot product.
        DotProduct = "DOT_PRODUCT",
        /// The sum down each column of the gaps `abs(x - row)`. The matrix must be one row, one column or
        /// square.
        L0 = "L0",
    }
}
