//! The first passage of a diffusion between two flat bounds, from its exact series (Feller, 1968).
//!
//! One series sums images of the start, and converges fast at short times. The other sums modes of the interval, and does
//! at long times. A normal spread of the drift integrates in closed form (Ratcliff, 1978), and a spread of the start by
//! Gauss's rule.

use std::f64::consts::{PI, TAU};

use psyforge_ir::Value;

use super::law::{Law, scaled_tail};
use super::process::Unit;
use super::quadrature::Rules;
use super::real::Real;

/// The scaled times from which the modes give the density, and the chance of a later passage.
const DENSITY_SWITCH: f64 = 1.0;
const CHANCE_SWITCH: f64 = 0.4;
/// The images on each side of the start that the density needs, and those that a chance needs.
const DENSITY_IMAGES: usize = 4;
const CHANCE_IMAGES: u32 = 2;
const CHANCE_MODES: u32 = 4;
/// By this scaled time, all but `exp(-50)` of the passages are over.
const LATEST: f64 = 12.0;

/// The passage through one bound, scaled so that this lies at 0, the other at 1, and the noise is 1.
#[derive(Clone, Copy)]
pub(super) struct Diffusion<'a> {
    drift: Real<'a>,
    /// The variance of the drift across trials, if it has any.
    variance: Option<Real<'a>>,
    /// The start that is nearest to this bound.
    start: Real<'a>,
    /// The width of the spread of the start, if it has any.
    range: Option<Real<'a>>,
    /// Units of scaled time in a second.
    rate: Real<'a>,
    rules: Rules,
}

impl<'a> Diffusion<'a> {
    pub(super) fn new(unit: &Unit<'a>, is_upper: Value, rules: Rules) -> Diffusion<'a> {
        let (side, width) = (unit.bound.with(-1.0).if_else(is_upper, 1.0), 2.0 * unit.bound);
        let scale = width / unit.noise.square();
        let range = (!unit.start_spread.is_zero()).then(|| unit.start_spread / width);
        // A start that is known to lie midway makes two of the series' exponentials one.
        let middle = if unit.start.is_zero() { side.with(0.5) } else { 0.5 + side * unit.start / width };
        Diffusion {
            drift: side * unit.drift * scale,
            variance: (!unit.drift_sd.is_zero()).then(|| (unit.drift_sd * scale).square()),
            start: range.map_or(middle, |range| middle - range / 2.0),
            range,
            rate: (unit.noise / width).square(),
            rules,
        }
    }

    /// The log of the factor by which the drift changes the density of a passage from `start`, but for [`Self::widening`].
    fn tilt(&self, start: Real<'a>, t: Real<'a>) -> Real<'a> {
        let plain = -self.drift * (self.drift * 0.5).fma(t, start);
        self.variance
            .map_or(plain, |variance| (variance * 0.5).fma(start.square(), plain) / variance.fma(t, 1.0))
    }

    /// How much a spread of the drift lowers the density.
    fn widening(&self, t: Real<'a>) -> Real<'a> {
        self.variance.map_or(t.with(1.0), |variance| variance.fma(t, 1.0).sqrt())
    }

    /// The density in scaled time of a passage from one start, times [`Self::widening`].
    fn density_from(&self, start: Real<'a>, t: Real<'a>) -> Real<'a> {
        let (per_time, tilt) = (1.0 / t, self.tilt(start, t));
        // Each image's Gaussian, over that of the start itself, is the one before times a power of one of these two.
        let [far, near] = [1.0 - start, start].map(|distance| (-2.0 * distance * per_time).exp());
        let (far_squared, near_squared) = (far.square(), near.square());
        let (mut sum, mut weight, mut factors) = (start, start.with(1.0), [far, near_squared]);
        for image in 1..=DENSITY_IMAGES {
            for (side, factor) in [-2.0, 2.0].into_iter().zip(factors) {
                weight = weight * factor;
                sum = (start + side * image as f64).fma(weight, sum);
            }
            factors = [factors[0] * far_squared, factors[1] * near_squared];
        }
        let gaussian = (-0.5 * start.square()).fma(per_time, tilt).exp();
        let of_images = sum * (per_time * (per_time * TAU.recip()).sqrt()) * gaussian;
        of_images.unless(t.gt(DENSITY_SWITCH), || {
            let second = 4.0 * (PI * start).cos() * (-1.5 * PI * PI * t).exp();
            PI * (PI * start).sin() * t.fma(-0.5 * PI * PI, tilt).exp() * (1.0 + second)
        })
    }

    /// The chance of reaching this bound at any time.
    fn chance(&self) -> Real<'a> {
        let Diffusion { drift, start, .. } = *self;
        // This is `1 - exp(-2x)`, without cancellation.
        let risen = |x: Real<'a>| 2.0 * x.tanh() / (1.0 + x.tanh());
        let (speed, rest) = (drift.abs(), 1.0 - start);
        let of_drift = (-2.0 * drift.max(0.0) * start).exp() * risen(speed * rest) / risen(speed);
        let near_zero = (-drift * start).exp() * rest * (1.0 + drift.square() * (rest.square() - 1.0) / 6.0);
        near_zero.if_else(speed.lt(1e-3), of_drift)
    }

    /// The chance of reaching this bound before a scaled time. Each image adds that of an inverse Gaussian.
    fn before(&self, t: Real<'a>) -> Real<'a> {
        let (m, Diffusion { drift, start, .. }) = (t.m, *self);
        let total = t.with(0.0).variable();
        m.for_each(2 * CHANCE_IMAGES + 1, |index| {
            let image = (Real::of_count(m, index) - CHANCE_IMAGES).fma(2.0, start);
            let (distance, log_product) = (image.abs(), self.tilt(start, t) - image.square() / (2.0 * t));
            let [with, against] = [drift, -drift].map(|speed| {
                scaled_tail((distance - speed * t) / t.sqrt(), -speed * distance - drift * start, log_product)
            });
            total.add((with + against).if_else(image.gt(0.0), -(with + against)));
        });
        total.get()
    }

    /// The chance of reaching this bound after a scaled time, from the modes.
    fn after_by_modes(&self, t: Real<'a>) -> Real<'a> {
        let (m, total) = (t.m, t.with(0.0).variable());
        m.for_each(CHANCE_MODES, |index| {
            let wave = PI * Real::of_count(m, m.add(index, 1));
            let part =
                wave * (wave * self.start).sin() * (self.tilt(self.start, t) - wave.square() * t / 2.0).exp();
            total.add(2.0 * part / (wave.square() + self.drift.square()));
        });
        total.get()
    }

    /// How fast the drift can carry the evidence.
    fn speed(&self) -> Real<'a> {
        self.variance.map_or(self.drift.abs(), |variance| self.drift.abs() + 4.0 * variance.sqrt())
    }
}

impl<'a> Law<'a> for Diffusion<'a> {
    fn density(&self, time: Real<'a>) -> Real<'a> {
        let (t, start) = (time * self.rate, self.start);
        let scaled = match self.range {
            None => self.density_from(start, t),
            Some(range) => {
                // At short times only the nearest starts count, so the rule spends its nodes on those.
                let reach = (start.square() + 60.0 * t).sqrt() - start + self.speed() * t;
                let share = (reach / range).if_else(reach.lt(range), 1.0);
                let width = share * range;
                let rise = width * (self.drift.abs() + start / t + PI + self.variance.unwrap_or(t.with(0.0)));
                share * self.rules.mean(width / t.sqrt(), rise, |x| self.density_from(x.fma(width, start), t))
            }
        };
        scaled * self.rate / self.widening(t)
    }

    fn span(&self) -> [Real<'a>; 2] {
        let earliest = self.start.square() / (80.0 + 4.0 * self.speed() * self.start);
        [earliest.max(1e-14), earliest.with(LATEST)].map(|t| t / self.rate)
    }

    fn after(&self, time: Real<'a>) -> Option<Real<'a>> {
        (self.variance.is_none() && self.range.is_none()).then(|| {
            let (m, t, chance) = (time.m, time * self.rate, self.chance());
            let is_early = m.and(t.gt(0.0), t.lt(CHANCE_SWITCH));
            chance
                .unless(is_early, || chance - self.before(t))
                .unless(t.ge(CHANCE_SWITCH), || self.after_by_modes(t))
        })
    }
}
