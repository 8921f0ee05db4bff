//! The truncated normal distribution, by inversion.
//!
//! A draw takes one uniform and changes smoothly with the parameters, so the points of a sweep share their noise.

use psyforge_ir::{Type, Value};

use super::quantile::normal_quantile;
use crate::Maths;

/// From this many standard deviations out, a draw is found as its distance from the nearer limit. That keeps its
/// digits however far out the limit is.
const TAIL: f64 = 3.0;
/// No chance is left beyond this many standard deviations.
const REACH: f64 = 40.0;
/// The square of a distance up to this does not overflow in `f32`.
const FARTHEST: f64 = 1e18;
/// The first guess in a tail is within 2%, and each of Newton's steps at least doubles the correct digits.
const NEWTON_STEPS: u32 = 3;

/// A normal distribution that is cut to lie from `low` to `high`. Either limit may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct TruncatedNormal {
    /// The mean before the cut.
    pub mean: Value,
    /// The standard deviation before the cut. At 0, every draw is the allowed value nearest to the mean.
    pub deviation: Value,
    /// The least value.
    pub low: Value,
    /// The greatest value, which must be above `low`.
    pub high: Value,
}

impl TruncatedNormal {
    /// The value that a draw is below with this chance, from 0 to 1.
    pub fn quantile(self, m: Maths, chance: Value) -> Value {
        let TruncatedNormal { mean, deviation, low, high } = self;
        // The second number is the cube root of the first, which balances rounding against a straight line's error.
        let (epsilon, narrowest) =
            if m.real() == Type::F32 { (f32::EPSILON.into(), 5e-3) } else { (f64::EPSILON, 6e-6) };
        // Mirroring puts the limit that is nearer to the mean on the left.
        let is_mirrored = m.gt(m.sub(mean, low), m.sub(high, mean));
        let swap = |a: Value, b: Value| (m.select(is_mirrored, b, a), m.select(is_mirrored, a, b));
        let step = m.select(is_mirrored, m.neg(deviation), deviation);
        let (near_limit, far_limit) = swap(low, high);
        // Half of a uniform's last bit stands in for 0, whose quantile may be infinite.
        let (inner, outer) = swap(m.max(chance, epsilon / 4.0), m.max(m.sub(1.0, chance), epsilon / 4.0));

        let result = m.local("truncated_normal", mean);
        m.when(m.gt(deviation, 0.0), || {
            let [near, far] = [near_limit, far_limit].map(|limit| m.div(m.sub(limit, mean), step));
            let (near, width) = (m.min(near, FARTHEST), m.div(m.sub(high, low), deviation));
            let standard = Standard { m, near, inner, outer };
            // Across a narrow interval the density is a straight line, and differences of chances would cancel.
            let is_narrow = m.lt(m.mul(width, m.add(1.0, m.abs(near))), narrowest);
            let narrow = || {
                let tilt = m.mul(m.mul(0.5, width), m.add(near, m.mul(0.5, width)));
                let share = m.mul(inner, m.sub(1.0, m.mul(tilt, outer)));
                m.set(result, m.fma(share, m.sub(far_limit, near_limit), near_limit));
            };
            let wide = || {
                m.branch(
                    m.lt(near, TAIL),
                    || m.set(result, m.fma(standard.central(far), step, mean)),
                    || m.set(result, m.fma(standard.excess(width), step, near_limit)),
                )
            };
            m.branch(is_narrow, narrow, wide);
        });
        m.min(high, m.max(low, m.get(result)))
    }
}

/// A quantile of the standard normal distribution above `near`, with the chance `inner` below it and `outer` above.
struct Standard<'b> {
    m: Maths<'b>,
    near: Value,
    inner: Value,
    outer: Value,
}

impl Standard<'_> {
    /// The quantile, if the distribution ends at `far`. It inverts the chance of the smaller side.
    fn central(&self, far: Value) -> Value {
        let m = self.m;
        let (near, far) = (m.max(self.near, -REACH), m.min(far, REACH));
        let mixed = |at_near: Value, at_far: Value| m.fma(self.outer, at_near, m.mul(self.inner, at_far));
        // `far` is never below 0, so the chance above it is its smaller one.
        let (below_near, above_near, above_far) =
            (m.normal_below(near), m.normal_below(m.neg(near)), m.normal_below(m.neg(far)));
        let (below, above) = (mixed(below_near, m.sub(1.0, above_far)), mixed(above_near, above_far));
        let quantile = normal_quantile(m, m.min(below, above));
        m.select(m.lt(below, above), quantile, m.neg(quantile))
    }

    /// How far the quantile lies beyond `near`, if the distribution ends `width` beyond that.
    fn excess(&self, width: Value) -> Value {
        let (m, near) = (self.m, self.near);
        let hazard = |z: Value| m.div(1.0, m.mills_ratio(z));
        let first_hazard = hazard(near);
        // Minus the log of the chance of passing `near + excess` once `near` is passed, and its slope.
        let fall = |excess: Value| {
            let slope = hazard(m.add(near, excess));
            (m.fma(excess, m.fma(0.5, excess, near), m.log(m.div(slope, first_hazard))), slope)
        };
        let left_out = m.exp(m.neg(fall(m.min(width, REACH)).0));
        let goal = m.max(m.neg(m.log(m.fma(self.inner, left_out, self.outer))), 0.0);
        // The first guess takes the hazard to rise with a slope of 1.
        let root = m.sqrt(m.fma(first_hazard, first_hazard, m.mul(2.0, goal)));
        let excess = m.local("excess", m.div(m.mul(2.0, goal), m.add(first_hazard, root)));
        m.for_each(NEWTON_STEPS, |_| {
            let (reached, slope) = fall(m.get(excess));
            m.update(excess, |excess| m.sub(excess, m.div(m.sub(reached, goal), slope)));
        });
        m.get(excess)
    }
}
