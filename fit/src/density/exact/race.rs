//! A race of independent accumulators towards flat bounds, with or without noise within a trial.
//!
//! Without a bound, an accumulator's gain after a time `t` is normal, with the mean `drift t` and the variance
//! `noise² t + drift_sd² t²`. Its density of arrival over a distance `d` is `d / t` times that normal's density at `d`.
//! Without noise this is Brown and Heathcote's (2008) ballistic accumulator, and without a spread of the drift it is
//! Wald's distribution, as in the racing diffusion of Tillman, Van Zandt and Logan (2020).

use psyforge_ir::Value;

use super::law::{Law, scaled_tail};
use super::process::{Process, Unit};
use super::quadrature::Rules;
use super::real::Real;

/// Tails as heavy as a ballistic accumulator's hold under `1e-9` after so many seconds.
const LATEST: f64 = 1e20;
/// Over a range of starts that changes the normal density by less than this share, the difference of its integrals
/// would lose more digits than a two-point rule does.
const NARROW: f64 = 0.02;
/// A normal density is followed for so many standard deviations.
const REACH: f64 = 8.0;
/// A race of up to this many has code for each accumulator, and a larger one a loop.
const MOST_UNROLLED: usize = 4;

/// The race, as won by one accumulator.
pub(super) struct Race<'a, 'p> {
    pub process: &'p Process<'a>,
    pub winner: Value,
    pub has_positive_drifts: bool,
    pub rules: Rules,
}

/// One accumulator at one time.
struct Runner<'a> {
    unit: Unit<'a>,
    time: Real<'a>,
    /// The shortest distance to the bound, and the mean and the standard deviation of the gain.
    nearest: Real<'a>,
    gain: Real<'a>,
    deviation: Real<'a>,
}

/// The density of an accumulator's arrival, and the chances that its gain is short of the distance and beyond it.
type Progress<'a> = [Real<'a>; 3];

impl<'a> Runner<'a> {
    fn new(unit: Unit<'a>, time: Real<'a>) -> Runner<'a> {
        let deviation = match unit.noise.is_zero() {
            true => unit.drift_sd * time,
            false => (unit.drift_sd.square().fma(time, unit.noise.square()) * time).sqrt(),
        };
        let nearest = unit.bound - unit.start - unit.start_spread;
        Runner { unit, time, nearest, gain: unit.drift * time, deviation }
    }

    fn score(&self, distance: Real<'a>) -> Real<'a> {
        (distance - self.gain) / self.deviation
    }

    fn over_distance(&self, distance: Real<'a>) -> Progress<'a> {
        let z = self.score(distance);
        let (tail, is_likely) = (z.normal_density() * z.abs().mills_ratio(), z.lt(0.0));
        let density = distance * z.normal_density() / (self.time * self.deviation);
        [density, tail.if_else(is_likely, 1.0 - tail), (1.0 - tail).if_else(is_likely, tail)]
    }

    /// The means over the range of starts.
    fn over_range(&self) -> Progress<'a> {
        let (range, zero) = (self.unit.start_spread, self.time.with(0.0));
        if range.is_zero() {
            return self.over_distance(self.nearest);
        }
        // At each end, the normal density and three integrals of it, each split into a straight part and a small tail.
        let [near, far] = [self.nearest, self.nearest + range].map(|distance| {
            let z = self.score(distance);
            let (density, is_below) = (z.normal_density(), z.lt(0.0));
            let tail = density * z.abs().mills_ratio();
            let (step, signed_tail) = (zero.if_else(is_below, 1.0), tail.if_else(is_below, -tail));
            [
                density,
                step,
                signed_tail,
                z.fma(signed_tail, density),
                zero.if_else(is_below, z),
                z.if_else(is_below, 0.0),
            ]
        });
        let [density, step, signed_tail, excess, above, below] =
            std::array::from_fn(|index| far[index] - near[index]);
        let (arriving, per_width) = (
            self.unit.drift * (step + signed_tail) - self.deviation / self.time * density,
            self.deviation / range,
        );
        let means = [arriving / range, (above + excess) * per_width, (below - excess) * per_width]
            .map(Real::variable);
        let change = range / self.deviation * (1.0 + self.score(self.nearest).abs());
        zero.m.when(change.lt(NARROW), || {
            let [first, second] = [-1.0, 1.0]
                .map(|side| self.over_distance(range.fma(0.5 + side / 12f64.sqrt(), self.nearest)));
            (0..3).for_each(|index| means[index].set((first[index] + second[index]) / 2.0));
        });
        means.map(|mean| mean.get())
    }

    /// The chance that the evidence has reached the bound and fallen back below it, by the reflection principle.
    fn fallen_back(&self, rules: Rules) -> Real<'a> {
        let Runner { unit, time, nearest, gain, deviation } = *self;
        let from = |distance: Real<'a>| {
            let pull = distance * (unit.drift_sd / unit.noise).square();
            let mirrored = (distance + gain + 2.0 * pull * time) / deviation;
            let log_factor = 2.0 * distance * (unit.drift + pull) / unit.noise.square();
            scaled_tail(mirrored, log_factor, -0.5 * self.score(distance).square())
        };
        let range = unit.start_spread;
        if range.is_zero() {
            return from(nearest);
        }
        // Only the distances within reach of the gain count.
        let skipped = ((gain - nearest).min(range) - REACH * deviation).max(0.0);
        let reach = (gain.abs() - nearest).max(0.0) + REACH * deviation;
        let width = reach.min(range) - skipped;
        let share = (width / range).if_else(width.lt(range), 1.0);
        let (first, deviations) = (nearest + skipped, width / deviation);
        share
            * rules
                .mean(deviations, deviations * (1.0 + self.score(first).abs()), |x| from(x.fma(width, first)))
    }
}

impl<'a> Race<'a, '_> {
    /// An accumulator's density of arrival at a time, and its chance of not having arrived.
    fn arrival(&self, index: Value, time: Real<'a>) -> [Real<'a>; 2] {
        let runner = Runner::new(self.process.unit(index), time);
        let ([density, short, beyond], unit) = (runner.over_range(), runner.unit);
        if !unit.noise.is_zero() {
            return [density, short - runner.fallen_back(self.rules)];
        } else if !self.has_positive_drifts {
            return [density, short];
        }
        let score = unit.drift / unit.drift_sd;
        let (rises, stays) = (score.normal_below(), (-score).normal_below());
        // Each form keeps its digits on its own side.
        [density / rises, (rises - beyond).if_else(score.lt(0.0), short - stays) / rises]
    }

    /// Joins one number from each accumulator.
    fn fold(&self, start: Real<'a>, join: impl Fn(Real<'a>, Value) -> Real<'a>) -> Real<'a> {
        let units = self.process.units;
        if units <= MOST_UNROLLED {
            return (0..units as u32).fold(start, |joined, index| join(joined, index.into()));
        }
        let joined = start.variable();
        start.m.for_each(units as u32, |index| joined.set(join(joined.get(), index)));
        joined.get()
    }

    fn number(&self, number: f64) -> Real<'a> {
        Real::new(self.process.m, number)
    }
}

impl<'a> Law<'a> for Race<'a, '_> {
    fn density(&self, time: Real<'a>) -> Real<'a> {
        self.fold(self.number(1.0), |product, index| {
            let [density, waiting] = self.arrival(index, time);
            product * density.if_else(time.m.eq(index, self.winner), waiting).max(0.0)
        })
    }

    fn span(&self) -> [Real<'a>; 2] {
        let earliest = self.fold(self.number(LATEST), |earliest, index| {
            let unit = self.process.unit(index);
            let nearest = (unit.bound - unit.start - unit.start_spread).max(1e-9);
            let speed = unit.drift.abs() + REACH * unit.drift_sd + 80.0 * unit.noise.square() / nearest;
            earliest.min(nearest / (2.0 * speed))
        });
        [earliest, self.number(LATEST)]
    }

    fn never(&self) -> Option<Real<'a>> {
        (!self.has_positive_drifts).then(|| {
            self.fold(self.number(1.0), |product, index| {
                product * self.arrival(index, self.number(LATEST))[1].max(0.0)
            })
        })
    }
}
