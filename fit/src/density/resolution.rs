//! How finely a density is worked out.

use serde::{Deserialize, Serialize};

use crate::{moments, quantile};

/// The standard deviation of log response times that the default bandwidth assumes, unless the data has less.
const USUAL_SPREAD: f64 = 0.3;

/// How simulated responses become a density. An exact density ignores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Estimator {
    /// Each row's times are smoothed with a Gaussian, on the device.
    #[default]
    Smoothing,
    /// Neighbouring rows share a fitted density.
    Pooling,
    /// Pooling that also measures its error. It takes one point, and gives several lists of answers: the answers
    /// themselves; the answers lowered by the error that the simulations cannot show; and then the answers as each group
    /// of the estimates moves them.
    Measuring,
}

impl Estimator {
    pub(crate) fn is_default(&self) -> bool {
        *self == Estimator::default()
    }
}

/// The number of simulations behind a density, and what is done with them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolution {
    /// The simulations of each row. Pooled rows share those of at most [`NOMINAL_ROWS`](super::NOMINAL_ROWS).
    pub estimates: u32,
    pub estimator: Estimator,
    /// The standard deviation, in log time, of the Gaussian of [`Estimator::Smoothing`].
    pub bandwidth: f64,
}

impl Resolution {
    /// The default bandwidth for some observed times, which is wide enough to hide the model's time step.
    ///
    /// A likelihood averages away the noise of a density but not its bias, so this is narrower than a plot would want.
    pub(crate) fn default_bandwidth(times: &[f64], estimates: u32, time_step: f64) -> f64 {
        let logs: Vec<f64> = times.iter().copied().map(libm::log).collect();
        let spread = Some(moments(&logs).1)
            .filter(|spread| times.len() >= 20 && *spread > 0.01)
            .unwrap_or(USUAL_SPREAD);
        (1.2 * spread.min(USUAL_SPREAD) / libm::cbrt(estimates.into()))
            .max(0.6 * time_step / quantile(times, 0.1))
            .min(1.0)
    }

    /// Other estimates and another estimator, with the bandwidth scaled to suit: fewer simulations need more smoothing.
    pub(crate) fn with(self, estimates: u32, estimator: Estimator) -> Resolution {
        let bandwidth = self.bandwidth * libm::cbrt(f64::from(self.estimates) / f64::from(estimates));
        Resolution { estimates, estimator, bandwidth }
    }
}
