//! The simulated density, which suits any model.
//!
//! By default `pooled` fits a density to the responses of many rows at once. If the problem states its estimates or a
//! bandwidth, the device instead counts each row's responses in bins of log time, and smooths the counts around each
//! observed time. `smoother` is the host's side of that, and `kernels` the device's.

mod kernels;
mod pooled;
mod smoother;

use psyforge_runtime::Result;
use psyforge_runtime::trials::{Experiment, Response};

use super::{Choices, Density, Estimator, Evaluator, Query, Resolution};
use crate::readout::Readout;
use crate::{Problem, refuse};
use pooled::Pooled;
pub(crate) use pooled::{Features, NOMINAL_ROWS, step_of_times};
use smoother::Smoother;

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
        if resolution.estimator != Estimator::Smoothing {
            let pooled = Pooled::new(choices, queries, resolution.estimator == Estimator::Measuring);
            return Ok(Box::new(move |experiment, batch| pooled.evaluate(experiment, batch)));
        }
        let smoother = Smoother::new(experiment, choices, resolution.bandwidth, queries)?;
        Ok(Box::new(move |experiment, batch| smoother.evaluate(experiment, batch)))
    }

    fn respond(&self, recorded: &[f64], _: [f64; 2]) -> (f64, f64) {
        (recorded[0], recorded[1])
    }
}
