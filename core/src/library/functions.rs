//! Functions: what mechanisms, ports and costs compute. `x` is the input.

use super::{Count, GridSearch, Noise, UserDefinedFunction};
use crate::Numbers;
use crate::schema::Domain::{Fraction, NonNegative, Positive};
use crate::schema::macros::{component, family, keywords};
use crate::schema::{Extent, choice, flag, noise, optional_parameter, parameter};

family! {
    /// Any function.
    Function, FunctionKind {
        Identity, Linear, Exponential, Logistic, Tanh, ReLU, SoftMax, GaussianDistort,
        NormalDist, UniformDist, DriftDiffusionAnalytical,
        SimpleIntegrator, AdaptiveIntegrator, LeakyCompetingIntegrator, DriftDiffusionIntegrator,
        LinearCombination, Distance, Stability, GridSearch, UserDefinedFunction,
    }
}

impl FunctionKind {
    /// Whether the function keeps a value from one call to the next.
    pub fn is_integrator(self) -> bool {
        use FunctionKind as Kind;
        matches!(
            self,
            Kind::SimpleIntegrator
                | Kind::AdaptiveIntegrator
                | Kind::LeakyCompetingIntegrator
                | Kind::DriftDiffusionIntegrator
        )
    }

    /// Whether the function ignores its input and draws a number.
    pub fn is_distribution(self) -> bool {
        matches!(self, FunctionKind::NormalDist | FunctionKind::UniformDist)
    }
}

component! {
    /// Where a component's exact stream starts.
    RandomState() {
        /// The generator. MT19937 by default.
        algorithm: Algorithm,
        /// Raw words already drawn since seeding: 32 bits each for MT19937, 64 for Philox.
        position: Count,
        /// The second variate of MT19937's last pair of normals, if it is still unused.
        kept_normal: Numbers,
    }
}

/// A component with a generator of its own.
macro_rules! random {
    ($(#[doc = $doc:literal])* $name:ident $arguments:tt { $($fields:tt)* }) => {
        $crate::schema::macros::component! {
            $(#[doc = $doc])*
            $name $arguments {
                $($fields)*
                /// Seeds the exact stream. By default it is a hash of the component's path.
                seed: $crate::library::Count = $crate::schema::optional_parameter().scalar().within($crate::Domain::Seed),
                /// The generator and its position, to continue a stream that PsyNeuLink began.
                random_state: $crate::library::RandomState,
            }
        }
    };
}
pub(crate) use random;

macro_rules! scaled {
    ($declare:ident, $(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        $declare! {
            $(#[doc = $doc])*
            $name() {
                $($fields)*
                /// Default 1.
                scale: Numbers = parameter(1.0),
                /// Default 0.
                offset: Numbers = parameter(0.0),
            }
        }
    };
}

macro_rules! integrator {
    ($declare:ident, $(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        $declare! {
            $(#[doc = $doc])*
            $name() {
                $($fields)*
                /// Added after each step. Default 0.
                offset: Numbers = parameter(0.0).additive(),
                /// The value at the start and after a reset. Default 0. Also called `starting_value`.
                initializer: Numbers = parameter(0.0).unmodulable().alias("starting_value"),
            }
        }
    };
}

component! {
    /// `x`
    Identity() {}
}

scaled! { component,
    /// `scale * (slope * x + intercept) + offset`
    Linear {
        /// Default 1.
        slope: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        intercept: Numbers = parameter(0.0).additive(),
    }
}

scaled! { component,
    /// `scale * exp(rate * x + bias) + offset`
    Exponential {
        /// Default 1.
        rate: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        bias: Numbers = parameter(0.0).additive(),
    }
}

scaled! { component,
    /// `scale / (1 + exp(-gain * (x + bias - x_0))) + offset`
    Logistic {
        /// Default 1.
        gain: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        bias: Numbers = parameter(0.0).additive(),
        /// Default 0.
        x_0: Numbers = parameter(0.0),
    }
}

scaled! { component,
    /// `scale * tanh(gain * (x + bias - x_0) + offset)`
    Tanh {
        /// Default 1.
        gain: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        bias: Numbers = parameter(0.0).additive(),
        /// Default 0.
        x_0: Numbers = parameter(0.0),
    }
}

scaled! { component,
    /// `scale * max(y, leak * y) + offset`, where `y = gain * (x - bias)`
    ReLU {
        /// Default 1.
        gain: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        bias: Numbers = parameter(0.0).additive(),
        /// Default 0.
        leak: Numbers = parameter(0.0),
    }
}

component! {
    /// `exp(gain * x) / sum(exp(gain * x))`, for each input port
    SoftMax() {
        /// Default 1.
        gain: Numbers = parameter(1.0).scalar().within(Positive).multiplicative(),
    }
}

scaled! { random,
    /// `scale * (x + bias + variance * normal) + offset`
    GaussianDistort {
        /// A standard deviation, despite its name. Default 1.
        variance: Numbers = parameter(1.0).within(NonNegative).multiplicative(),
        /// Default 0.
        bias: Numbers = parameter(0.0).additive(),
    }
}

random! {
    /// A draw from a normal distribution.
    NormalDist() {
        /// Default 0.
        mean: Numbers = parameter(0.0).scalar().additive(),
        /// Default 1.
        standard_deviation: Numbers = parameter(1.0).scalar().within(NonNegative).multiplicative(),
    }
}

random! {
    /// A draw from a uniform distribution.
    UniformDist() {
        /// Default 0.
        low: Numbers = parameter(0.0).scalar(),
        /// Default 1.
        high: Numbers = parameter(1.0).scalar(),
    }
}

component! {
    /// A diffusion in closed form: the mean response time, the probability of the lower bound, and the
    /// mean, variance and skew of the times to the upper and to the lower bound.
    DriftDiffusionAnalytical() {
        /// Multiplies the input to give the drift. Default 1.
        drift_rate: Numbers = parameter(1.0).scalar().multiplicative(),
        /// Default 0.
        starting_value: Numbers = parameter(0.0).scalar().additive(),
        /// The bounds are at plus and minus this. Default 1.
        threshold: Numbers = parameter(1.0).scalar().within(Positive),
        /// The standard deviation of the noise. Default 0.5.
        noise: Numbers = parameter(0.5).scalar().within(Positive),
        /// Default 0.2.
        non_decision_time: Numbers = parameter(0.2).scalar(),
    }
}

integrator! { component,
    /// `previous + rate * x + noise + offset`
    SimpleIntegrator {
        /// Default 1.
        rate: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        noise: Noise = noise(),
    }
}

integrator! { component,
    /// `(1 - rate) * previous + rate * x + noise + offset`
    AdaptiveIntegrator {
        /// From 0 to 1. Default 1.
        rate: Numbers = parameter(1.0).within(Fraction).multiplicative(),
        /// Default 0.
        noise: Noise = noise(),
    }
}

integrator! { component,
    /// `previous + (x - rate * previous) * time_step_size + noise * sqrt(time_step_size) + offset`
    LeakyCompetingIntegrator {
        /// Default 1. Also called `leak`.
        rate: Numbers = parameter(1.0).multiplicative().alias("leak"),
        /// Default 0.
        noise: Noise = noise(),
        /// Default 0.1.
        time_step_size: Numbers = parameter(0.1).scalar().within(Positive),
    }
}

integrator! { random,
    /// `previous + rate * x * time_step_size + noise * sqrt(time_step_size) * normal + offset`, clipped to
    /// the bounds; and the time.
    DriftDiffusionIntegrator {
        /// Default 1.
        rate: Numbers = parameter(1.0).multiplicative(),
        /// The standard deviation of the noise. Default 0.
        noise: Numbers = parameter(0.0).within(NonNegative),
        /// The bounds are at plus and minus this. Default 100.
        threshold: Numbers = parameter(100.0).within(NonNegative),
        /// Default 1.
        time_step_size: Numbers = parameter(1.0).scalar().within(Positive),
        /// The time at the start and after a reset. Default 0.
        non_decision_time: Numbers = parameter(0.0).scalar(),
    }
}

component! {
    /// Combines the input ports: `scale * operation(weights * x ** exponents) + offset`
    LinearCombination() {
        /// The sum by default.
        operation: Operation = choice::<Operation>("SUM"),
        /// One for each input port, or a row for each.
        weights: Numbers = optional_parameter().extent(Extent::PerPort),
        /// One for each input port, or a row for each.
        exponents: Numbers = optional_parameter().extent(Extent::PerPort),
        /// Default 1.
        scale: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        offset: Numbers = parameter(0.0).additive(),
    }
}

component! {
    /// A measure of two input ports of one size.
    Distance() {
        /// The difference by default.
        metric: Metric = choice::<Metric>("DIFFERENCE"),
        /// Divides a metric that is a sum by the size; energy, by its square.
        normalize: bool = flag(false),
    }
}

component! {
    /// A measure of `x` and `matrix · x`, leaving out the matrix's diagonal.
    Stability() {
        /// Square. All ones by default.
        matrix: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
        /// The energy by default.
        metric: Metric = choice::<Metric>("ENERGY"),
        /// As in [`Distance`].
        normalize: bool = flag(false),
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
    /// The generator behind a component's exact stream.
    Algorithm {
        /// NumPy's `RandomState([seed])`.
        Mt19937 = "MT19937",
        /// NumPy's `Generator(Philox([seed]))`.
        Philox = "PHILOX",
    }
}
