//! Binomial variates, by the methods that NumPy uses and with its order of draws.
//!
//! A small mean is sampled by inversion, and a large one by BTPE (Kachitvichyanukul and Schmeiser,
//! 1988). Counts are held in `f64`, where they are exact.

use psyforge_ir::{Builder, Type, Value, Var};

use super::retry;
use crate::Maths;

/// The largest mean that is sampled by inversion.
const INVERSION_LIMIT: f64 = 30.0;

/// Which of NumPy's interfaces to follow.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variant {
    /// Always draws.
    RandomState,
    /// Draws nothing if `n` or `p` is zero.
    Generator,
}

/// The successes in `n` trials. `uniform` writes the code for a draw in `f64`, and is called once.
pub(super) fn sample(
    b: &Builder,
    variant: Variant,
    n: Value,
    p: Value,
    uniform: impl FnOnce() -> Value,
) -> Value {
    let p = b.min(b.max(b.convert(p, Type::F64), 0.0), 1.0);
    let mirrored = b.gt(p, 0.5);
    let rarer = b.select(mirrored, b.sub(1.0, p), p);
    let m = Maths::new(b, Type::F64, false);
    let trials = Trials { m, n: b.convert(n, Type::F64), p: rarer, q: b.sub(1.0, rarer) };

    let count = b.local("successes", m.number(0.0));
    let draws = b.or(variant == Variant::RandomState, b.and(b.ne(n, 0), b.ne(p, 0.0)));
    b.when(draws, || match n == 1u32.into() {
        true => b.set(count, b.convert(b.gt(uniform(), trials.q), Type::F64)),
        false => trials.sample(count, uniform),
    });
    let count = b.convert(b.to_signed(b.get(count), Type::I64), Type::I32);
    b.select(mirrored, b.sub(n, count), count)
}

/// A distribution whose chance of success `p` is at most its chance of failure `q`.
#[derive(Clone, Copy)]
struct Trials<'b> {
    m: Maths<'b>,
    n: Value,
    p: Value,
    q: Value,
}

impl Trials<'_> {
    fn sample(self, count: Var, uniform: impl FnOnce() -> Value) {
        let Trials { m, n, p, .. } = self;
        let small = m.le(m.mul(n, p), INVERSION_LIMIT);
        retry(&m, || {
            // An attempt takes one uniform for inversion and two for BTPE.
            let (earlier, latest) = (m.var("earlier", Type::F64), m.local("latest", m.number(0.0)));
            let wants_another = m.local("wants_another", m.not(small));
            m.repeat(|| {
                m.set(earlier, m.get(latest));
                m.set(latest, uniform());
                let again = m.get(wants_another);
                m.set(wants_another, false);
                again
            });
            let accepted = m.var("accepted", Type::Bool);
            m.branch(
                small,
                || m.set(accepted, self.invert(m.get(latest), count)),
                || m.set(accepted, Btpe::new(self).attempt(m.get(earlier), m.get(latest), count)),
            );
            m.not(m.get(accepted))
        });
    }

    /// Takes each count's probability from `u` until it is spent. Fails beyond ten deviations or so.
    fn invert(self, u: Value, count: Var) -> Value {
        let Trials { m, n, p, q } = self;
        // One trial must give what it gives when `n` is a constant.
        let none = m.select(m.eq(n, 1.0), q, m.exp(m.mul(n, m.log(q))));
        let mean = m.mul(n, p);
        let limit = m.min(n, m.add(mean, m.mul(10.0, m.sqrt(m.add(m.mul(mean, q), 1.0)))));

        let (left, mass) = (m.local("left", u), m.local("mass", none));
        m.set(count, -1.0);
        m.repeat(|| {
            let (k, u, probability) = (m.add(m.get(count), 1.0), m.get(left), m.get(mass));
            m.set(count, k);
            m.set(left, m.sub(u, probability));
            m.set(mass, m.div(m.mul(m.mul(m.sub(n, k), p), probability), m.mul(m.add(k, 1.0), q)));
            m.and(m.gt(u, probability), m.le(k, limit))
        });
        m.le(m.get(count), limit)
    }
}

/// Rejection sampling under a triangle, two parallelograms beside it and two exponential tails.
struct Btpe<'b> {
    trials: Trials<'b>,
    variance: Value,
    /// The mode before it is rounded down.
    peak: Value,
    mode: Value,
}

impl<'b> Btpe<'b> {
    fn new(trials: Trials<'b>) -> Btpe<'b> {
        let Trials { m, n, p, q } = trials;
        let mean = m.mul(n, p);
        let peak = m.add(mean, p);
        Btpe { trials, variance: m.mul(mean, q), peak, mode: m.floor(peak) }
    }

    /// Proposes a count from two uniforms, and says whether it is accepted.
    fn attempt(&self, u: Value, v: Value, count: Var) -> Value {
        let Btpe { trials: Trials { m, n, p, q }, variance, peak, mode } = *self;
        let radius = m.add(m.floor(m.sub(m.mul(2.195, m.sqrt(variance)), m.mul(4.6, q))), 0.5);
        let centre = m.add(mode, 0.5);
        let (left, right) = (m.sub(centre, radius), m.add(centre, radius));
        let thickness = m.add(0.134, m.div(20.5, m.add(15.3, mode)));
        let decay = |slope: Value| m.mul(slope, m.add(1.0, m.mul(slope, 0.5)));
        let left_decay = decay(m.div(m.sub(peak, left), m.sub(peak, m.mul(left, p))));
        let right_decay = decay(m.div(m.sub(right, peak), m.mul(right, q)));

        // The regions' areas, accumulated. The triangle's is its radius.
        let body_area = m.mul(radius, m.add(1.0, m.mul(2.0, thickness)));
        let area_with_left = m.add(body_area, m.div(thickness, left_decay));
        let u = m.mul(u, m.add(area_with_left, m.div(thickness, right_decay)));

        let accepted = m.local("accepted", m.le(u, radius));
        m.set(count, m.floor(m.add(m.sub(centre, m.mul(radius, v)), u)));
        m.when(m.gt(u, radius), || {
            let body_x = m.add(left, m.div(m.sub(u, radius), thickness));
            let dip = m.div(m.abs(m.add(m.sub(mode, body_x), 0.5)), radius);
            let body_height = m.sub(m.add(m.mul(v, thickness), 1.0), dip);

            let on_left = m.le(u, area_with_left);
            let decay = m.select(on_left, left_decay, right_decay);
            let offset = m.div(m.log(v), decay);
            let tail_x = m.select(on_left, m.add(left, offset), m.sub(right, offset));
            let tail_height = m.mul(m.mul(v, m.sub(u, m.select(on_left, body_area, area_with_left))), decay);

            let in_body = m.le(u, body_area);
            let y = m.floor(m.select(in_body, body_x, tail_x));
            let possible = m.select(in_body, m.le(body_height, 1.0), m.and(m.ge(y, 0.0), m.le(y, n)));
            m.set(count, y);
            m.when(possible, || self.judge(y, m.select(in_body, body_height, tail_height), accepted));
        });
        m.get(accepted)
    }

    /// Accepts if `height` is under the probability of `y`, relative to that of the mode.
    fn judge(&self, y: Value, height: Value, accepted: Var) {
        let Btpe { trials: Trials { m, .. }, variance, mode, .. } = *self;
        let distance = m.abs(m.sub(y, mode));
        let by_bounds = || {
            // A normal curve, give or take a margin, settles most cases.
            let normal = m.div(m.neg(m.mul(distance, distance)), m.mul(2.0, variance));
            let quadratic = m.add(m.mul(distance, m.add(m.div(distance, 3.0), 0.625)), 1.0 / 6.0);
            let margin = m.mul(m.div(distance, variance), m.add(m.div(quadratic, variance), 0.5));
            let log_height = m.log(height);
            let below = m.lt(log_height, m.sub(normal, margin));
            m.set(accepted, below);
            m.when(m.not(m.or(below, m.gt(log_height, m.add(normal, margin)))), || {
                m.set(accepted, m.not(m.gt(log_height, self.log_ratio(y))));
            });
        };
        let by_recurrence = || m.set(accepted, m.le(height, self.ratio(y)));
        let far = m.and(m.gt(distance, 20.0), m.lt(distance, m.sub(m.mul(variance, 0.5), 1.0)));
        m.branch(far, by_bounds, by_recurrence);
    }

    /// The relative probability of `y`, a factor for each step from the mode.
    ///
    /// The tails reach some 20 deviations, so half the variance is in reach only if it is below 1000.
    fn ratio(&self, y: Value) -> Value {
        let Btpe { trials: Trials { m, n, p, q }, mode, .. } = *self;
        let odds = m.div(p, q);
        let scaled_odds = m.mul(odds, m.add(n, 1.0));
        let (ratio, step) = (m.local("ratio", m.number(1.0)), m.local("step", m.min(y, mode)));
        m.when(m.ne(y, mode), || {
            m.repeat(|| {
                let k = m.add(m.get(step), 1.0);
                let factor = m.sub(m.div(scaled_odds, k), odds);
                m.update(ratio, |ratio| m.select(m.gt(y, mode), m.mul(ratio, factor), m.div(ratio, factor)));
                m.set(step, k);
                m.lt(k, m.max(y, mode))
            });
        });
        m.get(ratio)
    }

    /// The logarithm of the relative probability of `y`, by Stirling's series.
    fn log_ratio(&self, y: Value) -> Value {
        let Btpe { trials: Trials { m, n, p, q }, mode, .. } = *self;
        let hits_and_misses = |count: Value| (m.add(count, 1.0), m.add(m.sub(n, count), 1.0));
        let ((mode_hits, mode_misses), (hits, misses)) = (hits_and_misses(mode), hits_and_misses(y));
        let terms = [
            (m.sub(mode_hits, 0.5), m.div(mode_hits, hits)),
            (m.sub(mode_misses, 0.5), m.div(mode_misses, misses)),
            (m.sub(y, mode), m.div(m.mul(misses, p), m.mul(hits, q))),
        ];
        let terms = terms.map(|(weight, ratio)| m.mul(weight, m.log(ratio)));
        // The series itself starts with 13860 and subtracts two of the corrections. NumPy's form decides.
        let corrections = [mode_hits, mode_misses, hits, misses].map(|x| {
            let square = m.mul(x, x);
            let nest = |inner, coefficient: f64| m.sub(coefficient, m.div(inner, square));
            m.div(m.div([99.0, 132.0, 462.0, 13680.0].into_iter().fold(m.number(140.0), nest), x), 166_320.0)
        });
        terms.into_iter().chain(corrections).fold(m.number(-0.0), |sum, term| m.add(sum, term))
    }
}
