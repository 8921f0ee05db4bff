//! Functions that move a value on by a step with each call.

use super::random;
use crate::Numbers;
use crate::library::{Count, Noise};
use crate::schema::Domain::{Fraction, NonNegative, Positive};
use crate::schema::macros::{component, keywords};
use crate::schema::{Extent, choice, count, noise, optional_parameter, parameter};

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

component! {
    /// `previous * rate + noise + increment`. It ignores its input.
    AccumulatorIntegrator() {
        /// Default 1.
        rate: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        increment: Numbers = parameter(0.0).additive(),
        /// Default 0.
        noise: Noise = noise(),
        /// The value at the start and after a reset. Default 0.
        initializer: Numbers = parameter(0.0).unmodulable(),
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

component! {
    /// `previous + rate * (x + noise) * room - decay * (previous - rest)`, where `room` is
    /// `max_val - previous` if `x > 0`, `previous - min_val` if `x < 0`, and otherwise 0
    InteractiveActivationIntegrator() {
        /// From 0 to 1. Default 1.
        rate: Numbers = parameter(1.0).within(Fraction).multiplicative(),
        /// From 0 to 1. Default 0.
        decay: Numbers = parameter(0.0).within(Fraction),
        /// Default 0.
        rest: Numbers = parameter(0.0).additive(),
        /// Default 1.
        max_val: Numbers = parameter(1.0),
        /// Default -1.
        min_val: Numbers = parameter(-1.0),
        /// Default 0.
        noise: Noise = noise(),
        /// The value at the start and after a reset. By default `rest`.
        initializer: Numbers = optional_parameter().unmodulable(),
    }
}

component! {
    /// `operation(1 - short, long) + offset`, where each of the two is `1 / (1 + exp(bias - gain * average))`
    /// for an average of its own.
    ///
    /// As in PsyNeuLink, each average becomes `(1 - average) * rate + average * x`.
    DualAdaptiveIntegrator() {
        /// Default 0.9.
        short_term_rate: Numbers = parameter(0.9),
        /// Default 1.
        short_term_gain: Numbers = parameter(1.0),
        /// Default 0.
        short_term_bias: Numbers = parameter(0.0),
        /// Default 0.1.
        long_term_rate: Numbers = parameter(0.1),
        /// Default 1.
        long_term_gain: Numbers = parameter(1.0),
        /// Default 0.
        long_term_bias: Numbers = parameter(0.0),
        /// The short-term average at the start and after a reset. Default 0.
        initial_short_term_avg: Numbers = parameter(0.0).unmodulable(),
        /// The long-term average at the start and after a reset. Default 0.
        initial_long_term_avg: Numbers = parameter(0.0).unmodulable(),
        /// The product by default.
        operation: DualOperation = choice::<DualOperation>("PRODUCT"),
        /// Default 0.
        offset: Numbers = parameter(0.0).additive(),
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
        /// The time at the start and after a reset: one for all units, or one for each. Default 0.
        non_decision_time: Numbers = parameter(0.0),
    }
}

integrator! { random,
    /// `previous + (decay * previous - rate * x) * time_step_size + sqrt(noise * time_step_size) * normal +
    /// offset`, with one draw for all units; and the time, for each unit.
    OrnsteinUhlenbeckIntegrator {
        /// Default 1.
        rate: Numbers = parameter(1.0).multiplicative(),
        /// Default 1.
        decay: Numbers = parameter(1.0),
        /// The variance of the noise. Default 0.
        noise: Numbers = parameter(0.0).scalar().within(NonNegative),
        /// Default 1.
        time_step_size: Numbers = parameter(1.0).scalar().within(Positive),
        /// The time at the start and after a reset. Default 0.
        non_decision_time: Numbers = parameter(0.0),
    }
}

component! {
    /// A FitzHugh-Nagumo oscillator. It gives `v`, `w` and the time, for each unit.
    ///
    /// `time_constant_v * dv/dt = a_v * v**3 + (1 + threshold) * b_v * v**2 - threshold * c_v * v + d_v +
    /// e_v * w + f_v * x`
    ///
    /// `time_constant_w * dw/dt = mode * a_w * v + b_w * w + c_w + (1 - mode) * uncorrelated_activity`
    ///
    /// Throughout a step, each equation sees the other's variable as it was before the step.
    FitzHughNagumoIntegrator() {
        /// Default -1/3.
        a_v: Numbers = parameter(-1.0 / 3.0),
        /// Default 0.
        b_v: Numbers = parameter(0.0),
        /// Default 1.
        c_v: Numbers = parameter(1.0),
        /// Default 0.
        d_v: Numbers = parameter(0.0),
        /// Default -1.
        e_v: Numbers = parameter(-1.0),
        /// Default 1.
        f_v: Numbers = parameter(1.0),
        /// Default -1.
        threshold: Numbers = parameter(-1.0),
        /// Default 1.
        time_constant_v: Numbers = parameter(1.0),
        /// Default 1.
        a_w: Numbers = parameter(1.0),
        /// Default -0.8.
        b_w: Numbers = parameter(-0.8),
        /// Default 0.7.
        c_w: Numbers = parameter(0.7),
        /// Default 1.
        mode: Numbers = parameter(1.0),
        /// Default 0.
        uncorrelated_activity: Numbers = parameter(0.0),
        /// Default 12.5.
        time_constant_w: Numbers = parameter(12.5),
        /// Default 0.05.
        time_step_size: Numbers = parameter(0.05).scalar().within(Positive),
        /// `v` at the start and after a reset. Default 0.
        initial_v: Numbers = parameter(0.0).unmodulable(),
        /// `w` at the start and after a reset. Default 0.
        initial_w: Numbers = parameter(0.0).unmodulable(),
        /// The time at the start and after a reset. Default 0.
        t_0: Numbers = parameter(0.0).unmodulable(),
        /// Runge-Kutta by default.
        integration_method: IntegrationMethod = choice::<IntegrationMethod>("RK4"),
    }
}

random! {
    /// A point that drifts on the unit sphere. Each step goes along a great circle by the tangent vector
    /// `time_step_size * (rate * drift + sqrt(time_step_size) * noise * normal)`.
    ///
    /// An input of one number drifts along `drift_dir`, one of `dimension - 1` is a drift in the tangent
    /// space, and one of `dimension` is a target to drift to.
    DriftOnASphereIntegrator() {
        /// The coordinates of a point. By default what `initializer`, `noise` or the input implies, or 3.
        dimension: Count = count(),
        /// What an input of several numbers must be. Either by default.
        input_space: InputSpace = choice::<InputSpace>("AUTO"),
        /// Default 1.
        rate: Numbers = parameter(1.0).scalar().multiplicative(),
        /// One standard deviation, or one for each of `dimension - 1` tangents. Default 0.
        noise: Numbers = parameter(0.0).extent(Extent::Free),
        /// Default 1.
        time_step_size: Numbers = parameter(1.0).scalar().within(Positive),
        /// Points to the start, which a reset restores. The first axis by default.
        initializer: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
        /// A unit tangent at the start, which is carried along and never reset. The first one by default.
        drift_dir: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
    }
}

keywords! {
    /// What the input of a drift on a sphere is.
    InputSpace {
        /// Whatever its size says.
        Auto = "AUTO",
        /// A drift in the tangent space.
        Tangent = "TANGENT",
        /// A point to drift to.
        Target = "TARGET",
    }
}

keywords! {
    /// How a dual adaptive integrator combines its terms `s = 1 - short` and `l = long`.
    DualOperation {
        /// `s * l`
        Product = "PRODUCT",
        /// `s + l`
        Sum = "SUM",
        /// `s - l`
        SMinusL = "S_MINUS_L",
        /// `l - s`
        LMinusS = "L_MINUS_S",
    }
}

keywords! {
    /// How a differential equation is stepped.
    IntegrationMethod {
        /// The fourth-order Runge-Kutta method.
        Rk4 = "RK4",
        /// Euler's method.
        Euler = "EULER",
    }
}
