//! A drift diffusion in closed form.
//!
//! The mean time and the error rate are from Bogacz et al. (2006), and the moments from Srivastava,
//! Holmes and Simen (2016). They subtract nearly equal terms, so they are computed in `f64` whatever
//! the model's precision.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::library::{DiffusionConvention, DriftDiffusionAnalytical};
use psyforge_ir::{Type, Value};

use super::Body;
use crate::numeric::clip;
use crate::storage::Site;

/// A slower drift counts as none, since the formulas divide by it.
const LEAST_DRIFT: f64 = 1e-8;
/// The terms of each cumulant's series. Where it is used, the next one is below rounding.
const SERIES_TERMS: usize = 20;

struct Diffusion<'a> {
    m: Maths<'a>,
    drift: Value,
    threshold: Value,
    noise: Value,
    variance: Value,
    delay: Value,
    /// `starting_value`, from 0 at the lower bound to 1 at the upper.
    bias: Value,
    follows_psyneulink: bool,
    /// Whether to follow the code of Shenhav et al.
    compatible: bool,
}

pub(super) fn closed_form(f: &Body) -> Vector {
    let diffusion = Diffusion::new(f.site, f.input.element(&f.site.m, 0));
    let Diffusion { m, delay, .. } = diffusion;
    let (time, lower) = diffusion.time_and_lower_probability();
    let moments = diffusion
        .moments()
        .into_iter()
        .flat_map(|[mean, variance, skew]| [m.add(mean, delay), variance, skew]);
    let items = [m.add(time, delay), lower].into_iter().chain(moments);
    Vector::from_values(items.map(|item| m.convert(item, f.site.m.real())).collect())
}

/// The process whose choices and mean time the function at `site` gives for this input: its drift, the position of
/// its start, its threshold, its noise and its non-decision time.
pub(crate) fn analytic_process(site: Site, input: Value) -> Vector {
    let diffusion = Diffusion::new(site, input);
    let Diffusion { m, drift, threshold, noise, delay, .. } = diffusion;
    let along = diffusion.start_along_drift();
    let start = m.select(m.lt(drift, 0.0), m.neg(along), along);
    let start = m.select(diffusion.is_driftless(), diffusion.position(), start);
    Vector::from_values([drift, start, threshold, noise, delay].map(|x| m.convert(x, site.m.real())).into())
}

impl<'a> Diffusion<'a> {
    fn new(site: Site<'a>, input: Value) -> Diffusion<'a> {
        let own = DriftDiffusionAnalytical::FIELDS;
        let m = Maths::new(site.m.builder(), Type::F64, false);
        let [rate, start, threshold, noise, delay] =
            [own.drift_rate, own.starting_value, own.threshold, own.noise, own.non_decision_time]
                .map(|key| m.convert(site.scalar(key), Type::F64));
        let bias = m.div(m.add(start, threshold), m.mul(2.0, threshold));
        Diffusion {
            m,
            drift: m.mul(rate, m.convert(input, Type::F64)),
            threshold,
            noise,
            variance: m.mul(noise, noise),
            delay,
            bias: m.select(m.le(bias, 0.0), 1e-8, m.select(m.ge(bias, 1.0), 1.0 - 1e-8, bias)),
            follows_psyneulink: site.choice(own.convention) == DiffusionConvention::PsyNeuLink,
            compatible: site.is_on(own.shenhav_et_al_compat_mode),
        }
    }

    /// `starting_value`, kept between the bounds.
    fn position(&self) -> Value {
        self.m.mul(self.m.fma(self.bias, 2.0, -1.0), self.threshold)
    }

    fn is_driftless(&self) -> Value {
        self.m.lt(self.m.abs(self.drift), LEAST_DRIFT)
    }

    /// How far the start lies from the middle, towards the bound that the drift favours.
    fn start_along_drift(&self) -> Value {
        let Diffusion { m, drift, threshold, variance, bias, compatible, .. } = *self;
        let downward = m.lt(drift, 0.0);
        if !self.follows_psyneulink {
            return m.select(downward, m.neg(self.position()), self.position());
        }
        // PsyNeuLink takes the bias for a prior probability, and starts at its log odds.
        let prior = m.select(downward, m.sub(1.0, bias), bias);
        let start = m.mul(m.mul(variance, 0.5), m.log(m.div(prior, m.sub(1.0, prior))));
        let bound =
            m.select(if compatible { m.lt(start, 0.0) } else { downward }, m.neg(threshold), threshold);
        m.select(m.gt(m.abs(start), threshold), bound, start)
    }

    fn time_and_lower_probability(&self) -> (Value, Value) {
        let Diffusion { m, drift, threshold, variance, bias, compatible, .. } = *self;
        let (speed, start) = (m.abs(drift), self.start_along_drift());
        let [z, x] = [threshold, start].map(|distance| m.div(m.mul(distance, speed), variance));

        let (head_start, unbiased_error) = if compatible { clamped_terms(m, x, z) } else { terms(m, x, z) };
        let time = m.div(m.sub(m.mul(threshold, m.fma(head_start, 2.0, m.tanh(z))), start), speed);
        let time = if compatible { m.max(0.0, time) } else { time };
        let error = m.sub(unbiased_error, head_start);

        let still_time =
            m.div(m.sub(m.mul(threshold, threshold), m.mul(self.position(), self.position())), variance);
        let lower = m.select(m.lt(drift, 0.0), m.sub(1.0, error), error);
        let driftless = self.is_driftless();
        (m.select(driftless, still_time, time), m.select(driftless, m.sub(1.0, bias), lower))
    }

    /// The mean, variance and skew of the time to the upper bound, and then of the time to the lower.
    fn moments(&self) -> [[Value; 3]; 2] {
        let m = self.m;
        let (start, threshold, speed) = self.in_units_of_noise();
        let across = cumulants(m, m.mul(threshold, 2.0), speed);
        [1.0, -1.0].map(|side| {
            let behind = cumulants(m, m.fma(start, side, threshold), speed);
            let [mean, variance, third] = [0, 1, 2].map(|order| m.sub(across[order], behind[order]));
            [mean, variance, m.div(third, m.mul(variance, m.sqrt(variance)))]
        })
    }

    /// The start, the threshold and the drift that the moments are those of, each divided by the noise.
    fn in_units_of_noise(&self) -> (Value, Value, Value) {
        let Diffusion { m, drift, threshold, noise, variance, .. } = *self;
        if !self.follows_psyneulink && !self.compatible {
            return (m.div(self.position(), noise), m.div(threshold, noise), m.div(drift, noise));
        }
        // These floors and ceilings are PsyNeuLink's, which has them from Shenhav et al.
        let drift = m.select(m.lt(m.abs(drift), 0.01), 0.01, drift);
        let scaled =
            |distance| clip(&m, m.div(m.mul(drift, distance), variance), m.number(-100.0), m.number(100.0));
        let (x, z, speed) = (scaled(self.position()), scaled(threshold), m.div(drift, noise));
        let z = m.select(m.lt(m.abs(z), 1e-4), 1e-4, z);
        (m.div(x, speed), m.div(z, speed), speed)
    }
}

/// The first three cumulants of the time that a diffusion of unit noise takes to cover a distance, given that it
/// never returns to where it began.
///
/// Their closed forms lose all their digits as the drift vanishes, so a series stands in there.
fn cumulants(m: Maths, distance: Value, speed: Value) -> [Value; 3] {
    let (u, unit) = (m.mul(distance, speed), m.mul(distance, distance));
    let (square, first, root) = (m.mul(u, u), m.mul(u, m.coth(u)), m.mul(u, m.csch(u)));
    let second = m.fma(root, root, first);
    let third = m.fma(second, 3.0, m.mul(m.mul(first, 2.0), m.mul(root, root)));
    let closed = [m.sub(first, 1.0), m.sub(second, 2.0), m.sub(third, 8.0)];
    [0, 1, 2].map(|index| {
        let power = |base| (0..index).fold(base, |power, _| m.mul(power, base));
        let series = series(index + 1).rev().fold(m.number(0.0), |sum, term| m.fma(sum, square, term));
        m.mul(power(unit), m.select(m.lt(square, 1.0), series, m.div(closed[index], power(square))))
    })
}

/// The coefficients of the cumulant of this order as a power series in `u²`, for a distance of 1.
///
/// The time is a sum of exponentials with the rates `(u² + π²k²) / 2`, so the series is one of `ζ(2n) / π^2n`.
fn series(order: usize) -> impl DoubleEndedIterator<Item = f64> {
    // Euler's recurrence. The item at n is that of ζ(2n + 2).
    let mut zetas = vec![1.0 / 6.0];
    for n in 1..order + SERIES_TERMS {
        zetas.push((0..n).map(|k| zetas[k] * zetas[n - 1 - k]).sum::<f64>() / (n as f64 + 1.5));
    }
    (0..SERIES_TERMS).map(move |power| {
        let factor: usize = (1..order).map(|k| power + k).product::<usize>() << order;
        factor as f64 * zetas[order + power - 1] * if power % 2 == 0 { 1.0 } else { -1.0 }
    })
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
