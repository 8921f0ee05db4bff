//! Functions that score their input with one number.

use super::Function;
use crate::Numbers;
use crate::schema::macros::{component, keywords};
use crate::schema::{Extent, boolean, choice, optional_parameter};

macro_rules! stability {
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        component! {
            $(#[doc = $doc])*
            $name() {
                /// Square. All ones by default.
                matrix: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
                $($fields)*
                /// As in [`Distance`].
                normalize: bool = boolean(false),
                /// Applied to `matrix · x` before it is measured.
                transfer_fct: Function,
            }
        }
    };
}

component! {
    /// A measure of two input ports of one size.
    Distance() {
        /// The difference by default.
        metric: Metric = choice::<Metric>("DIFFERENCE"),
        /// Divides a metric that is a sum by the size; energy, by its square.
        normalize: bool = boolean(false),
    }
}

stability! {
    /// A measure of `x` and `matrix · x`, leaving out the matrix's diagonal.
    Stability {
        /// The energy by default.
        metric: Metric = choice::<Metric>("ENERGY"),
    }
}

stability! {
    /// [`Stability`] with the metric `ENERGY`.
    Energy {}
}

stability! {
    /// [`Stability`] with the metric `CROSS_ENTROPY`.
    Entropy {}
}

component! {
    /// The loss of a sample, which is the first input port, against a target, which is the second.
    LossFunction() {
        /// The mean squared error by default.
        loss: Loss = choice::<Loss>("MSE"),
        /// Divides the loss by the size. Default false.
        normalize: bool = boolean(false),
    }
}

keywords! {
    /// A measure of two vectors `a` and `b`.
    Metric {
        /// `sum(abs(a - b))`
        Difference = "DIFFERENCE",
        /// `max(abs(a - b))`
        MaxAbsDiff = "MAX_ABS_DIFF",
        /// `1 - sum(abs(a - b)) / 4`
        NormedL0Similarity = "NORMED_L0_SIMILARITY",
        /// `dot(a, b)`
        DotProduct = "DOT_PRODUCT",
        /// The length of `a - b`.
        Euclidean = "EUCLIDEAN",
        /// 1 less the absolute cosine of their angle.
        Cosine = "COSINE",
        /// 1 less their absolute correlation.
        Correlation = "CORRELATION",
        /// `-dot(a, log(b))`, with the `f64` epsilon in place of each zero.
        CrossEntropy = "CROSS_ENTROPY",
        /// `-dot(a, b) / 2`
        Energy = "ENERGY",
    }
}

keywords! {
    /// A measure of a sample `s` against a target `t`.
    Loss {
        /// `sum(s - t)`
        L0 = "L0",
        /// `sum(abs(s - t))`
        L1 = "L1",
        /// `sum((s - t)**2)`
        Sse = "SSE",
        /// `mean((s - t)**2)`
        Mse = "MSE",
        /// `mean(s - t * log(s + 1e-9))`
        PoissonNll = "POISSON_NLL",
        /// `sum(softmax(s) * log(softmax(t)))`
        CrossEntropy = "CROSS_ENTROPY",
    }
}
