//! The simulated density, which suits any model.
//!
//! The device simulates responses, counts them in bins of log time, and smooths the counts around each observed time.
//! Only those sums come back. `smoother` is the host's side of that, and `kernels` the device's.

mod kernels;
mod smoother;

use psyforge_runtime::Result;
use psyforge_runtime::trials::{Experiment, Response};

use super::{Choices, Density, Evaluator, Query, Resolution};
use crate::readout::Readout;
use crate::{Problem, refuse};
use smoother::Smoother;

/// By default a condition is simulated this many times for each of its trials, so that the noise of the simulations
/// moves a fitted value by a fraction of its standard error.
const ESTIMATES_PER_TRIAL: usize = 50;
/// A likelihood simulates at least this many trials in all, since so few cost next to nothing.
const LEAST_SIMULATED: usize = 20_000;
/// By default a likelihood simulates about this many trials at most, unless a condition would then get under a thousand.
const MOST_SIMULATED: usize = 10_000_000;
/// No condition is simulated more often than this by default.
const MOST_ESTIMATES: usize = 200_000;

pub(super) struct Simulated {
    response: Response,
}

impl Simulated {
    /// Refuses a model whose response time is only a mean, since that has no distribution to sample.
    pub(super) fn of(readout: &Readout) -> Result<Simulated> {
        match &readout.mean_time {
            Some(path) => refuse(format!(
                "`{path}` is analytic, so it gives only a mean time; fit its own decision and its `RESPONSE_TIME`"
            )),
            None => Ok(Simulated { response: readout.response }),
        }
    }
}

impl Density for Simulated {
    fn recorded(&self) -> Response {
        self.response
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn warning(&self, _: &Problem, is_noisy: bool) -> Option<String> {
        (!is_noisy)
            .then(|| "no random number reaches the model's responses, so only smoothing spreads them".into())
    }

    fn default_estimates(&self, rows: usize, most_repeats: usize) -> u32 {
        let [least, most] = [LEAST_SIMULATED, MOST_SIMULATED].map(|trials| trials.div_ceil(rows));
        (ESTIMATES_PER_TRIAL * most_repeats).clamp(least, most).next_multiple_of(1000).min(MOST_ESTIMATES)
            as u32
    }

    fn least_chance(&self, estimates: u32) -> f64 {
        1.0 / f64::from(estimates)
    }

    fn prepare(
        &self,
        experiment: &Experiment,
        choices: &Choices,
        resolution: Resolution,
        queries: &[(usize, Query)],
    ) -> Result<Evaluator> {
        let smoother = Smoother::new(experiment, choices, resolution.bandwidth, queries)?;
        Ok(Box::new(move |experiment, batch| smoother.evaluate(experiment, batch)))
    }

    fn respond(&self, recorded: &[f64], _: [f64; 2]) -> (f64, f64) {
        (recorded[0], recorded[1])
    }
}
