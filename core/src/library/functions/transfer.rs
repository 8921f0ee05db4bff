//! Functions that transform each unit, or each input port.

use super::{Function, random};
use crate::Numbers;
use crate::library::List;
use crate::schema::Domain::{Fraction, NonNegative, Positive};
use crate::schema::macros::{component, keywords};
use crate::schema::{boolean, parameter};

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

scaled! { component,
    /// `scale * exp(-(x - bias)**2 / (2 * standard_deviation**2)) / sqrt(2 * pi * standard_deviation) + offset`
    Gaussian {
        /// Default 1.
        standard_deviation: Numbers = parameter(1.0).within(Positive).multiplicative(),
        /// Default 0.
        bias: Numbers = parameter(0.0).additive(),
    }
}

component! {
    /// `x / max(length(x), eps)`
    Normalize() {
        /// The least divisor. Default 1e-12.
        eps: Numbers = parameter(1e-12).scalar().within(Positive).unmodulable(),
        /// Whether each input port is normalised by itself. Default true.
        per_item: bool = boolean(true),
    }
}

component! {
    /// The point of the unit sphere at the angles `x`, which has one more unit: `cos(x[0])`,
    /// `sin(x[0]) * cos(x[1])` and so on, and last the product of all the sines.
    HypersphericalToCartesian() {}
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
    /// Gives 0 with probability `p`, and otherwise `x`.
    BinomialDistort() {
        /// From 0 to 1. Default 0.5.
        p: Numbers = parameter(0.5).within(Fraction).multiplicative(),
        /// Whether each unit has its own draw. By default it does only in a port's function. In a mechanism
        /// there is a draw for each input port; with as many ports as each has units, draw `i` is for unit
        /// `i` of them all.
        per_unit: bool = boolean(false),
        /// Widens ports of one unit to a unit for each of those draws, as PsyNeuLink does.
        widen: bool,
    }
}

random! {
    /// `x`. While the model learns, it is instead 0 with probability `p`, and otherwise `x / (1 - p)`.
    Dropout() {
        /// From 0 to 1. Default 0.5.
        p: Numbers = parameter(0.5).within(Fraction).multiplicative(),
        /// As in [`BinomialDistort`].
        per_unit: bool = boolean(false),
    }
}

component! {
    /// The intensity `transfer_fct(x)`. Its costs are kept in the state, as `intensity_cost`,
    /// `adjustment_cost`, `duration_cost` and `combined_costs`.
    TransferWithCosts() {
        /// Linear by default.
        transfer_fct: Function,
        /// None by default.
        enabled_cost_functions: List<CostFunctions>,
        /// Of the intensity. Exponential by default.
        intensity_cost_fct: Function,
        /// Of the size of the intensity's change. Linear by default.
        adjustment_cost_fct: Function,
        /// Of the intensity. A simple integrator by default.
        duration_cost_fct: Function,
        /// Of the enabled costs. Their sum by default.
        combine_costs_fct: Function,
    }
}

keywords! {
    /// A cost of an intensity.
    CostFunctions {
        /// Of having it.
        Intensity = "INTENSITY",
        /// Of changing it.
        Adjustment = "ADJUSTMENT",
        /// Of keeping it up.
        Duration = "DURATION",
    }
}
