//! How many simulations a likelihood needs for a stated accuracy, and how accurate it then is.
//!
//! A log-likelihood of `N` trials, whose density has `K` numbers that are fitted to `M` simulated responses, has a Monte
//! Carlo variance of about `N K / M`. That rule gives the default estimates, and a fit corrects it by measuring.

use psyforge_runtime::trials::Experiment;
use psyforge_runtime::{Error, Result};

use super::design::Design;
use super::scorer::Scorer;
use super::{Free, Likelihood, Request, Sample, Score};
use crate::density::{Estimator, Evaluation, Features, NOMINAL_ROWS};
use crate::{Problem, derive_seed, moments};

/// The standard error of a log-likelihood, unless the problem says. A difference of 2 between two models, which is
/// what AIC charges for two parameters, is then about three standard errors.
const DEFAULT_ACCURACY: f64 = 0.5;
/// About how many numbers describe the response times of one choice in one condition.
const NUMBERS_PER_CHOICE: f64 = 9.0;
/// A mean of exact densities over noisy parameters varies about as much as a fit of this many numbers.
const NUMBERS_OF_A_MEAN: f64 = 0.25;
/// A likelihood simulates at least this many trials in all, since so few cost next to nothing.
const LEAST_SIMULATED: usize = 20_000;
/// No row of a default likelihood is simulated less often than this.
const LEAST_ESTIMATES: u32 = 64;
/// No launch simulates more trials than this, unless the problem states its estimates. Their responses take 200 MB.
const MOST_SIMULATED: usize = 1 << 25;
/// An exact density costs about as much as this many simulated trials.
const COST_OF_EXACT: usize = 4;
/// A mean of exact densities gets its error from this many draws of the noise.
const REPLICATES: u32 = 8;

/// The work that a noisy likelihood takes, as numbers of estimates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// The standard error that is wanted.
    pub accuracy: f64,
    /// The estimates that should reach it, by the rule, whether or not they are allowed.
    pub needed: f64,
    /// The estimates that the problem states, as a pooled density counts them.
    pub stated: Option<u32>,
    /// The trials that are simulated for each estimate.
    pub rows: usize,
    /// The most estimates of one launch.
    pub most: u32,
}

/// What decides the effort, besides the problem and the design.
#[derive(Clone, Copy)]
pub(super) struct Workload<'a> {
    pub free: &'a [Free],
    pub trials: usize,
    pub choices: usize,
    pub is_exact: bool,
}

impl Effort {
    pub(super) fn new(problem: &Problem, design: &Design, workload: Workload) -> Effort {
        let (Workload { free, trials, choices, is_exact }, experiment) = (workload, &design.experiment);
        let accuracy = problem.accuracy.unwrap_or(DEFAULT_ACCURACY);
        let numbers = match problem.rt {
            _ if is_exact => NUMBERS_OF_A_MEAN,
            Some(_) => NUMBERS_PER_CHOICE * choices as f64,
            None => (choices as f64 - 1.0).max(1.0),
        };
        let (all, can_pool) = (experiment.rows(), !is_exact && !experiment.is_sequential());
        let (rows, densities) = match can_pool {
            true => (
                all.min(NOMINAL_ROWS),
                all.min(terms(experiment, &design.values(&[design.cells.extend(&generic_point(free))]))),
            ),
            false => (all, all),
        };
        let cost = if is_exact { COST_OF_EXACT * trials.max(rows) } else { rows };
        let pooled = |estimates: u32| (f64::from(estimates) * all as f64 / rows as f64) as u32;
        Effort {
            accuracy,
            needed: trials as f64 * numbers * densities as f64 / (accuracy * accuracy * rows as f64),
            stated: problem.estimates.map(pooled),
            rows,
            most: ((MOST_SIMULATED / cost) as u32).max(LEAST_ESTIMATES),
        }
    }

    /// The estimates that are allowed, if so many are wanted.
    pub(crate) fn allow(&self, wanted: f64) -> u32 {
        (wanted.ceil() as u32).clamp(LEAST_ESTIMATES, self.most)
    }

    /// The estimates of a likelihood whose problem states none. Smoothing has no pools, so it needs more.
    pub(super) fn default_estimates(&self, estimator: Estimator, rows: usize) -> u32 {
        let wanted = self.needed.max((LEAST_SIMULATED / self.rows) as f64);
        match estimator {
            Estimator::Smoothing => self
                .allow((wanted * self.rows as f64).min((self.most as usize * self.rows / rows / 2) as f64)),
            _ => self.allow(wanted),
        }
    }
}

/// A point at which no two coordinates are equal, so that rows which can differ do.
fn generic_point(free: &[Free]) -> Vec<f64> {
    let share = |index: usize| ((index + 1) as f64 * std::f64::consts::FRAC_1_SQRT_2).fract();
    free.iter()
        .enumerate()
        .map(|(index, free)| free.bounds.0 + share(index) * (free.bounds.1 - free.bounds.0))
        .collect()
}

/// The terms of a quadratic in all that differs between the rows.
fn terms(experiment: &Experiment, values: &[f64]) -> usize {
    let features = Features::new(experiment, values).columns.len();
    (features + 1) * (features + 2) / 2
}

impl Likelihood {
    /// The log-likelihood at a request's point and its standard error. Both are NaN if the likelihood is 0.
    pub(super) fn measure(&self, request: &Request, point: &[f64], seed: u64) -> Result<Score> {
        let scorer = self.scorer(&request.sample, request.estimates, request.estimator)?;
        if self.density.is_exact() {
            return self.measure_by_replicates(&scorer, point, seed);
        }
        let Evaluation { answers, warnings } = scorer.answer(self, &[point.to_vec()], seed)?;
        self.keep_warnings(warnings);
        let Ok(lists) = answers.into_iter().collect::<std::result::Result<Vec<_>, _>>() else {
            return Ok([f64::NAN; 2]);
        };
        let [answers, doubted, groups @ ..] = &lists[..] else {
            return Err(Error::Internal("a measurement has no groups".into()));
        };
        let [value, 0.0] = self.sum_logs(&scorer, answers, point) else { return Ok([f64::NAN; 2]) };
        let sums: Vec<f64> = groups.iter().map(|answers| self.sum_logs(&scorer, answers, point)[0]).collect();
        let noise = moments(&sums).1.powi(2) * sums.len() as f64;
        let point = &scorer.design(self).cells.extend(point);
        let doubts = scorer.trials.iter().map(|scored| {
            let [usual, low] =
                [answers, doubted].map(|answers| self.trial_likelihood(&scorer, scored, answers, point));
            scored.weight * libm::log(usual / low).powi(2)
        });
        // An error in a density that still adds up to 1 also lowers the log-likelihood, by half its variance.
        let doubt: f64 = doubts.sum();
        Ok([value, (noise + doubt + (doubt / 2.0).powi(2)).sqrt()])
    }

    fn measure_by_replicates(&self, scorer: &Scorer, point: &[f64], seed: u64) -> Result<Score> {
        let mut sums = Vec::new();
        for replicate in 0..REPLICATES {
            let Evaluation { mut answers, warnings } =
                scorer.answer(self, &[point.to_vec()], derive_seed(seed, "replicate", replicate))?;
            self.keep_warnings(warnings);
            let Ok([sum, 0.0]) = answers.remove(0).map(|answers| self.sum_logs(scorer, &answers, point))
            else {
                return Ok([f64::NAN; 2]);
            };
            sums.push(sum);
        }
        // The log of a noisy mean is too low by about half its variance, however many replicates are averaged.
        let (mean, spread) = moments(&sums);
        Ok([mean, (spread.powi(2) / f64::from(REPLICATES) + (spread.powi(2) / 2.0).powi(2)).sqrt()])
    }

    /// The scorer of the observed trials, with the likelihood's own estimates.
    pub(super) fn own_scorer(&self) -> Result<std::sync::Arc<Scorer>> {
        self.scorer(&Sample::Observed, self.resolution.estimates, self.resolution.estimator)
    }
}
