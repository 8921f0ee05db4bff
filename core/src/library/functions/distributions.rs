//! Distributions. As noise, each gives a draw for every unit. As a function, it ignores its input, and gives
//! as many draws as its longest parameter has numbers.

use super::random;
use crate::Numbers;
use crate::library::DiffusionConvention;
use crate::schema::Domain::{NonNegative, Positive};
use crate::schema::macros::component;
use crate::schema::{boolean, choice, parameter};

random! {
    /// A draw from a normal distribution.
    NormalDist() {
        /// Default 0.
        mean: Numbers = parameter(0.0).additive(),
        /// Default 1.
        standard_deviation: Numbers = parameter(1.0).within(NonNegative).multiplicative(),
    }
}

random! {
    /// A draw from a uniform distribution.
    UniformDist() {
        /// Default 0.
        low: Numbers = parameter(0.0),
        /// Default 1.
        high: Numbers = parameter(1.0),
    }
}

random! {
    /// A draw from a normal distribution, made from one uniform draw.
    UniformToNormalDist() {
        /// Default 0.
        mean: Numbers = parameter(0.0).additive(),
        /// Default 1.
        standard_deviation: Numbers = parameter(1.0).within(NonNegative).multiplicative(),
    }
}

random! {
    /// A draw from an exponential distribution.
    ExponentialDist() {
        /// The mean. Default 1.
        beta: Numbers = parameter(1.0).within(NonNegative).multiplicative(),
    }
}

random! {
    /// A draw from a gamma distribution, whose mean is `scale * dist_shape`.
    GammaDist() {
        /// Default 1.
        scale: Numbers = parameter(1.0).within(NonNegative).multiplicative(),
        /// Default 1.
        dist_shape: Numbers = parameter(1.0).within(NonNegative).additive(),
    }
}

random! {
    /// A draw from an inverse Gaussian distribution, whose variance is `mean**3 / scale`.
    WaldDist() {
        /// Default 1.
        scale: Numbers = parameter(1.0).within(Positive).multiplicative(),
        /// Default 1.
        mean: Numbers = parameter(1.0).within(Positive).additive(),
    }
}

component! {
    /// A diffusion in closed form: the mean response time, the probability of the lower bound, and the
    /// mean, variance and skew of the times to the upper and to the lower bound.
    DriftDiffusionAnalytical() {
        /// Multiplies the input to give the drift. Default 1.
        drift_rate: Numbers = parameter(1.0).scalar().multiplicative(),
        /// Where the evidence starts, between the bounds. Default 0.
        starting_value: Numbers = parameter(0.0).scalar().additive(),
        /// The bounds are at plus and minus this. Default 1.
        threshold: Numbers = parameter(1.0).scalar().within(Positive),
        /// The standard deviation of the noise. Default 0.5.
        noise: Numbers = parameter(0.5).scalar().within(Positive),
        /// Default 0.2.
        non_decision_time: Numbers = parameter(0.2).scalar(),
        /// `PSYNEULINK`, which converted models state, gives PsyNeuLink's numbers. For the choice and the mean time
        /// it reads `starting_value` as prior odds, and for the moments it keeps the drift within PsyNeuLink's
        /// limits. Default `STANDARD`.
        convention: DiffusionConvention = choice::<DiffusionConvention>("STANDARD"),
        /// Follows the code of Shenhav et al.: exponentials are kept from 1e-12 to 1e12, a start beyond a
        /// bound moves to that bound, and the decision time is at least 0. Default false.
        shenhav_et_al_compat_mode: bool = boolean(false),
    }
}
