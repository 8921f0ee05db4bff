//! How finely a density is worked out.

use crate::{moments, quantile};

/// The standard deviation of log response times that the default bandwidth assumes, unless the data has less.
const USUAL_SPREAD: f64 = 0.3;

/// The number of simulations behind a density, and how much they are smoothed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolution {
    /// The simulations of each row.
    pub estimates: u32,
    /// The standard deviation, in log time, of the Gaussian that smooths simulated times. An exact density ignores it.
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

    /// Another number of estimates, with the bandwidth scaled to suit: fewer simulations need more smoothing.
    pub(crate) fn with_estimates(self, estimates: u32) -> Resolution {
        let bandwidth = self.bandwidth * libm::cbrt(f64::from(self.estimates) / f64::from(estimates));
        Resolution { estimates, bandwidth }
    }
}
