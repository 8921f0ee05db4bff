//! Draws the response of an analytic diffusion for simulated data, on the host, by inverting its exact distribution.
//!
//! One series sums images of the start, and converges fast at short times. The other sums modes of the
//! interval, and does at long times. With the terms kept here, each is exact to rounding on its side of the switch.

use std::f64::consts::{PI, SQRT_2, TAU};

use libm::{erfc, exp, expm1, log, sin};

/// The time at which the second series takes over, in units of the squared distance between the bounds, over the variance.
const SWITCH: f64 = 0.4;
const IMAGES: [f64; 7] = [0.0, -1.0, 1.0, -2.0, 2.0, -3.0, 3.0];
const MODES: [f64; 4] = [1.0, 2.0, 3.0, 4.0];
/// How near a bound a start may be, as in the analytic DDM itself.
const NEAREST_START: f64 = 1e-8;

/// The passage through one bound, scaled so that this lies at 0, the other at 1, and the noise is 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passage {
    drift: f64,
    start: f64,
    /// Seconds in a unit of scaled time.
    unit: f64,
    delay: f64,
}

impl Passage {
    /// `diffusion` is a drift, a start, a threshold, a noise and a non-decision time.
    pub(super) fn new(diffusion: &[f64], upper: bool) -> Passage {
        let [drift, start, threshold, noise, delay] = [0, 1, 2, 3, 4].map(|index| diffusion[index]);
        let (side, width) = (if upper { -1.0 } else { 1.0 }, 2.0 * threshold);
        Passage {
            drift: side * drift * width / (noise * noise),
            start: (0.5 + side * start / width).clamp(NEAREST_START, 1.0 - NEAREST_START),
            unit: (width / noise).powi(2),
            delay,
        }
    }

    /// The chance of reaching this bound at any time.
    pub(super) fn chance(self) -> f64 {
        let (rate, rest) = (-2.0 * self.drift.abs(), 1.0 - self.start);
        match self.drift {
            drift if drift.abs() < 1e-12 => rest,
            drift => exp(-2.0 * drift.max(0.0) * self.start) * expm1(rate * rest) / expm1(rate),
        }
    }

    /// The chance of reaching this bound after a response time.
    pub(super) fn chance_after(self, time: f64) -> f64 {
        let t = (time - self.delay) / self.unit;
        let chance: f64 = match t {
            ..=0.0 => self.chance(),
            ..SWITCH => self.chance() - self.images().map(|x| self.image_before(x, t)).sum::<f64>(),
            _ => self.modes(t).map(|(decay, mode)| mode / decay).sum(),
        };
        chance.max(0.0)
    }

    /// The response time that some share of the passages through this bound exceed.
    pub(super) fn time_exceeded_by(self, share: f64) -> f64 {
        let is_early = |time: f64| self.chance_after(self.delay + time) > share * self.chance();
        let mut doublings = std::iter::successors(Some(self.unit / 64.0), |time| Some(2.0 * time)).take(16);
        let late = doublings.find(|&time| !is_early(time)).unwrap_or(512.0 * self.unit);
        let halve = |(early, late): (f64, f64), _| match early.midpoint(late) {
            middle if is_early(middle) => (middle, late),
            middle => (early, middle),
        };
        self.delay + (0..24).fold((0.0, late), halve).1
    }

    /// The log of the factor by which the drift changes the density.
    fn tilt(self, t: f64) -> f64 {
        -self.drift * (self.start + self.drift * t / 2.0)
    }

    fn images(self) -> impl Iterator<Item = f64> {
        IMAGES.into_iter().map(move |k| self.start + 2.0 * k)
    }

    /// Each mode's rate of decay, and its part of the density.
    fn modes(self, t: f64) -> impl Iterator<Item = (f64, f64)> {
        MODES.into_iter().map(move |k| {
            let own = (k * PI).powi(2) / 2.0;
            (own + self.drift.powi(2) / 2.0, k * PI * sin(k * PI * self.start) * exp(self.tilt(t) - own * t))
        })
    }

    /// The integral of an image's part of the density: that of an inverse Gaussian.
    fn image_before(self, x: f64, t: f64) -> f64 {
        let part = |speed: f64| {
            exp(log_normal_below((speed * t - x.abs()) / t.sqrt())
                - speed * x.abs()
                - self.drift * self.start)
        };
        x.signum() * (part(self.drift) + part(-self.drift))
    }
}

/// The log of the standard normal distribution function, even where that itself underflows.
fn log_normal_below(z: f64) -> f64 {
    match z {
        ..-30.0 => {
            -z * z / 2.0 + log((1.0 - z.powi(-2) + 3.0 * z.powi(-4) - 15.0 * z.powi(-6)) / (-z * TAU.sqrt()))
        }
        _ => log(erfc(-z / SQRT_2) / 2.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFFUSIONS: [[f64; 5]; 4] = [
        [0.0, 0.0, 1.0, 1.0, 0.0],
        [1.3, 0.2, 0.7, 0.9, 0.3],
        [-2.0, -0.1, 0.4, 0.5, 0.1],
        [30.0, 0.0, 3.0, 0.4, 0.2],
    ];

    /// Simpson's rule.
    fn integral(f: impl Fn(f64) -> f64, end: f64) -> f64 {
        let steps = 20_000;
        let weight = |step: u32| if step == 0 || step == steps { 1 } else { 2 + 2 * (step % 2) };
        let terms =
            (0..=steps).map(|step| f64::from(weight(step)) * f(end * f64::from(step) / f64::from(steps)));
        terms.sum::<f64>() * end / f64::from(3 * steps)
    }

    #[test]
    fn the_mean_time_is_that_of_bogacz_et_al() {
        let [drift, threshold, noise] = [1.3, 0.7, 0.9];
        let sides = [false, true].map(|upper| Passage::new(&[drift, 0.0, threshold, noise, 0.0], upper));
        let mean = integral(|time| sides[0].chance_after(time) + sides[1].chance_after(time), 12.0);
        assert!((mean - threshold / drift * (drift * threshold / (noise * noise)).tanh()).abs() < 1e-9);
    }

    #[test]
    fn a_quantile_inverts_the_chance() {
        for side in DIFFUSIONS.map(|diffusion| Passage::new(&diffusion, true)) {
            for share in [0.001, 0.5, 0.999] {
                assert!(
                    (side.chance_after(side.time_exceeded_by(share)) / side.chance() - share).abs() < 1e-4
                );
            }
        }
    }
}
