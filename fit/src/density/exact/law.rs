//! From the distribution of a decision's time to that of the response time, which adds the non-decision time.

use psyforge_ir::Value;

use super::convolution;
use super::quadrature::{Rules, Stretch};
use super::real::{Real, count_to};

/// No density is asked for at an earlier decision time, so that its formula never divides by 0.
const SOONEST: f64 = 1e-14;
/// Stands for a time without end.
pub(super) const FOREVER: f64 = 1e30;
/// A spread of the non-decision time counts as at least this wide.
const LEAST_SPREAD: f64 = 1e-9;
/// Non-decision times are clipped here and not at 0, so that the least spread about a mean of 0 is not clipped.
const CLIP: f64 = -10.0 * LEAST_SPREAD;
/// A normal distribution is followed for so many standard deviations.
pub(super) const NORMAL_REACH: f64 = 7.0;
/// The widest panel of quadrature, in standard deviations, that still follows a normal density closely.
const WIDEST_PANEL: f64 = 5.0;
/// An error in a chance that is too small to matter.
const NEGLIGIBLE_CHANCE: f64 = 1e-14;

/// The joint distribution of one choice and the decision time.
pub(super) trait Law<'a> {
    /// The density at a positive decision time.
    fn density(&self, time: Real<'a>) -> Real<'a>;

    /// The time before which the density has no peak, and that up to which it is integrated.
    fn span(&self) -> [Real<'a>; 2];

    /// The chance of this choice after the span.
    fn beyond(&self) -> Option<Real<'a>> {
        None
    }

    /// The chance that no choice is ever made.
    fn never(&self) -> Option<Real<'a>> {
        None
    }

    /// The chance of this choice after a decision time, if that has a formula.
    fn after(&self, _time: Real<'a>) -> Option<Real<'a>> {
        None
    }
}

/// The non-decision time. A draw below 0 counts as 0.
#[derive(Clone, Copy)]
pub(super) struct Delay<'a> {
    pub mean: Real<'a>,
    /// The standard deviation if it is normal, and else the width of its range.
    pub spread: Real<'a>,
    pub is_normal: bool,
}

impl<'a> Delay<'a> {
    pub(super) fn scale(self) -> Real<'a> {
        self.spread.max(LEAST_SPREAD)
    }

    /// How many scales from the mean it can lie.
    fn reach(self) -> f64 {
        if self.is_normal { NORMAL_REACH } else { 0.5 }
    }

    /// The chance that it is at most this long.
    fn at_most(self, time: Real<'a>) -> Real<'a> {
        let x = (time - self.mean) / self.scale();
        let chance = if self.is_normal { x.min(40.0).normal_below() } else { (x + 0.5).max(0.0).min(1.0) };
        chance.if_else(time.ge(CLIP), 0.0)
    }
}

/// The joint distribution of one choice and the response time.
#[derive(Clone, Copy)]
pub(super) struct Responses<'a, 'l> {
    pub law: &'l dyn Law<'a>,
    pub delay: Delay<'a>,
    pub rules: Rules,
}

impl<'a> Responses<'a, '_> {
    pub(super) fn of_decision(&self, time: Real<'a>) -> Real<'a> {
        self.law.density(time.max(SOONEST)).if_else(time.gt(SOONEST), 0.0)
    }

    /// Gives `visit` the density, per second, at each of `count` response times, which come in rising order.
    pub(super) fn each_density(
        &self,
        count: Value,
        time: impl Fn(Value) -> Real<'a>,
        visit: impl FnOnce(Real<'a>),
    ) {
        let delay = self.delay;
        if delay.is_normal && !delay.spread.is_zero() {
            return convolution::each_density(self, count, time, visit);
        }
        count_to(delay.mean.m, count, true, |trial| {
            let time = time(trial);
            if delay.spread.is_zero() {
                return visit(self.of_decision(time - delay.mean));
            }
            let stretch = self.stretch_of_delays(time, time.with(-0.5), time.with(0.5));
            visit(
                self.with_clipped(time, self.rules.integral(stretch, 0.0, |_, time| self.of_decision(time))),
            )
        });
    }

    /// The non-decision times between two limits that could have led to a response time. All are in scales from the mean.
    pub(super) fn stretch_of_delays(&self, time: Real<'a>, least: Real<'a>, most: Real<'a>) -> Stretch<'a> {
        let (origin, scale) = (time - self.delay.mean, self.delay.scale());
        let ends = [((CLIP - self.delay.mean) / scale).max(least), (origin / scale).min(most)];
        Stretch {
            origin,
            scale,
            ends,
            breaks: Vec::new(),
            widest: WIDEST_PANEL,
            earliest: self.law.span()[0],
        }
    }

    /// Adds to a density the part that comes from the draws of the non-decision time that count as 0.
    pub(super) fn with_clipped(&self, time: Real<'a>, density: Real<'a>) -> Real<'a> {
        let clipped = self.delay.at_most(time.with(CLIP));
        density.unless(clipped.gt(1e-10 * density), || clipped.fma(self.of_decision(time), density))
    }

    /// The chance of a response between two times, of which the second may be [`FOREVER`].
    pub(super) fn chance(&self, from: Real<'a>, to: Real<'a>) -> Real<'a> {
        let (Responses { law, delay, rules }, zero) = (*self, from.with(0.0));
        let is_endless: Value = to.ge(FOREVER);
        if delay.spread.is_zero()
            && let Some(after) = law.after(from - delay.mean)
        {
            let later = zero.unless(from.m.not(is_endless), || law.after(to - delay.mean).unwrap_or(zero));
            return (after - later).max(0.0);
        }
        let reach = if delay.spread.is_zero() { zero } else { delay.scale() * delay.reach() };
        let (shortest, longest, [earliest, latest]) =
            ((delay.mean - reach).max(0.0), delay.mean + reach, law.span());
        // The variable is minus the decision time.
        let ends = [(shortest - to).max(-latest), (longest - from).min(0.0)];
        let breaks = if delay.spread.is_zero() { Vec::new() } else { vec![longest - to, shortest - from] };
        let stretch =
            Stretch { origin: zero, scale: zero.with(1.0), ends, breaks, widest: FOREVER, earliest };
        let within = rules.integral(stretch, NEGLIGIBLE_CHANCE, |_, time| match delay.spread.is_zero() {
            true => self.of_decision(time),
            false => self.of_decision(time) * (delay.at_most(to - time) - delay.at_most(from - time)),
        });
        law.beyond().map_or(within, |beyond| within + beyond.if_else(is_endless, 0.0))
    }
}

/// The chance that a standard normal number exceeds `z`, times `exp(log_factor)`, even if one of the two overflows.
/// `log_product` is `log_factor - z² / 2`, which the caller may know more exactly.
pub(super) fn scaled_tail<'a>(z: Real<'a>, log_factor: Real<'a>, log_product: Real<'a>) -> Real<'a> {
    let smaller = z.abs().mills_ratio() * log_product.exp() / std::f64::consts::TAU.sqrt();
    (log_factor.exp() - smaller).if_else(z.lt(0.0), smaller)
}
