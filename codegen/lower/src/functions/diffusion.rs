//! A drift diffusion in closed form.
//!
//! The mean time and the error rate are from Bogacz et al. (2006), and the moments from Srivastava,
//! Holmes and Simen (2016). They subtract nearly equal terms, so they are computed in `f64` whatever
//! the model's precision.

use psyforge_builtins::{Maths, Vector};
use psyforge_ir::{Type, Value};

use super::Body;
use crate::numeric::clip;

struct Diffusion<'a> {
    m: Maths<'a>,
    drift: Value,
    threshold: Value,
    variance: Value,
    /// The start, from 0 at the lower bound to 1 at the upper.
    bias: Value,
    /// Whether to follow the code of Shenhav et al.
    compatible: bool,
}

pub(super) fn closed_form(f: &Body) -> Vector {
    let m = Maths::new(f.site.m.builder(), Type::F64, false);
    let [rate, start, threshold, noise, delay] =
        ["drift_rate", "starting_value", "threshold", "noise", "non_decision_time"]
            .map(|name| m.convert(f.site.scalar(name), Type::F64));
    let bias = m.div(m.add(start, threshold), m.mul(2.0, threshold));
    let bias = m.select(m.le(bias, 0.0), 1e-8, m.select(m.ge(bias, 1.0), 1.0 - 1e-8, bias));
    let drift = m.mul(rate, m.convert(f.input.element(&m, 0), Type::F64));
    let compatible = f.site.flag("shenhav_et_al_compat_mode");
    let diffusion = Diffusion { m, drift, threshold, variance: m.mul(noise, noise), bias, compatible };

    let (time, lower) = diffusion.time_and_lower_probability();
    let moments = [1.0, -1.0].into_iter().flat_map(|side| {
        let [mean, variance, skew] = diffusion.moments(side);
        [m.add(mean, delay), variance, skew]
    });
    let items = [m.add(time, delay), lower].into_iter().chain(moments);
    Vector::from_values(items.map(|item| m.convert(item, f.site.m.real())).collect())
}

impl Diffusion<'_> {
    fn start(&self) -> Value {
        self.m.mul(self.m.fma(self.bias, 2.0, -1.0), self.threshold)
    }

    fn time_and_lower_probability(&self) -> (Value, Value) {
        let Diffusion { m, drift, threshold, variance, bias, compatible } = *self;
        let (speed, downward) = (m.abs(drift), m.lt(drift, 0.0));

        // The start as seen along the drift. PsyNeuLink takes it from the log odds of the bias.
        let along = m.select(downward, m.sub(1.0, bias), bias);
        let start = m.mul(m.mul(variance, 0.5), m.log(m.div(along, m.sub(1.0, along))));
        let bound =
            m.select(if compatible { m.lt(start, 0.0) } else { downward }, m.neg(threshold), threshold);
        let start = m.select(m.gt(m.abs(start), threshold), bound, start);
        let [z, x] = [threshold, start].map(|distance| m.div(m.mul(distance, speed), variance));

        let (head_start, unbiased_error) = if compatible { clamped_terms(m, x, z) } else { terms(m, x, z) };
        let time = m.div(m.sub(m.mul(threshold, m.fma(head_start, 2.0, m.tanh(z))), start), speed);
        let time = if compatible { m.max(0.0, time) } else { time };
        let error = m.sub(unbiased_error, head_start);

        let driftless = m.lt(speed, 1e-8);
        let still_time =
            m.div(m.sub(m.mul(threshold, threshold), m.mul(self.start(), self.start())), variance);
        let lower = m.select(downward, m.sub(1.0, error), error);
        (m.select(driftless, still_time, time), m.select(driftless, m.sub(1.0, bias), lower))
    }

    /// The mean, variance and skew of the time to the upper bound (`side` 1) or the lower (-1).
    fn moments(&self, side: f64) -> [Value; 3] {
        let Diffusion { m, drift, threshold, variance, .. } = *self;
        // These floors and ceilings are PsyNeuLink's.
        let drift = m.select(m.lt(m.abs(drift), 0.01), 0.01, drift);
        let scaled =
            |distance| clip(&m, m.div(m.mul(drift, distance), variance), m.number(-100.0), m.number(100.0));
        let (x, z) = (scaled(self.start()), scaled(threshold));
        let z = m.select(m.lt(m.abs(z), 1e-4), 1e-4, z);

        let terms = |u: Value| {
            let (first, root) = (m.mul(u, m.coth(u)), m.mul(u, m.csch(u)));
            [first, m.mul(root, root), m.mul(first, m.mul(root, root))]
        };
        let (whole, part) = (terms(m.mul(z, 2.0)), terms(m.fma(x, side, z)));
        let [first, second, third] = [0, 1, 2].map(|order| m.sub(whole[order], part[order]));
        let unit = m.div(variance, m.mul(drift, drift));
        let spread = m.add(first, second);
        let skew = m.div(m.fma(spread, 3.0, m.mul(third, 2.0)), m.mul(spread, m.sqrt(spread)));
        [m.mul(unit, first), m.mul(m.mul(unit, unit), spread), skew]
    }
}

/// `(1 - exp(-2x)) / (exp(2z) - exp(-2z))` and `1 / (1 + exp(2z))`, in forms that cannot overflow.
fn terms(m: Maths, x: Value, z: Value) -> (Value, Value) {
    let decay = m.exp(m.mul(z, -2.0));
    let weak = m.div(m.mul(m.exp(m.neg(x)), m.sinh(x)), m.sinh(m.mul(z, 2.0)));
    let strong = m.sub(decay, m.exp(m.mul(m.add(x, z), -2.0)));
    (m.select(m.lt(z, 20.0), weak, strong), m.div(decay, m.add(1.0, decay)))
}

/// The same, with the limits that Shenhav et al. put on each exponential.
fn clamped_terms(m: Maths, x: Value, z: Value) -> (Value, Value) {
    let [start, decay] = [x, z].map(|u| m.max(m.exp(m.mul(u, -2.0)), 1e-12));
    let growth = m.min(m.exp(m.mul(z, 2.0)), 1e12);
    (m.div(m.sub(1.0, start), m.sub(growth, decay)), m.div(1.0, m.add(1.0, growth)))
}
