//! Compares models by how well they predict each trial from the others.
//!
//! The draws stand in for those without one trial, through importance weights whose largest are smoothed by a fitted Pareto
//! tail (Vehtari, Gelman and Gabry, 2017).

use std::collections::HashSet;
use std::io;
use std::path::Path;

use psyforge_formats::{Cell, TableWriter, read_results};
use psyforge_runtime::Result;
use serde::{Deserialize, Serialize};

use crate::{DataDigest, moments, refuse};

/// A trial's weights cannot be trusted if the shape of their tail is above this.
const MOST_SHAPE: f64 = 0.7;
/// Fewer draws have no tail to fit.
const LEAST_DRAWS: usize = 100;
/// The key under which a file of draws has its [`Loo`].
pub(super) const KEY: &str = "loo";

/// How well one model predicts trials that are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Loo {
    /// For each scored trial, the log of its density given all the others.
    pub pointwise: Vec<f32>,
    /// The effective number of parameters.
    pub parameters: f64,
    /// The trials that sway the posterior too much for that to be trusted.
    pub unreliable: usize,
    data_digest: DataDigest,
}

fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let most = logs.clone().fold(f64::MIN, f64::max);
    most + libm::log(logs.map(|log| libm::exp(log - most)).sum())
}

impl Loo {
    /// From each trial's log-likelihood, by draw and trial. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn new(log_likelihood: &[f32], trials: usize, data_digest: DataDigest) -> Result<Loo> {
        let draws = log_likelihood.len() / trials.max(1);
        if draws < LEAST_DRAWS {
            return refuse(format!(
                "cross-validation needs each trial's log-likelihood at {LEAST_DRAWS} draws or more, not at {draws}"
            ));
        }
        let mut loo = Loo { pointwise: Vec::new(), parameters: 0.0, unreliable: 0, data_digest };
        for trial in 0..trials {
            let mut logs: Vec<f64> =
                log_likelihood[trial..].iter().step_by(trials).map(|&log| log.into()).collect();
            let (left_out, shape) = leave_out(&mut logs);
            loo.pointwise.push(left_out as f32);
            loo.parameters += log_sum(logs.iter().copied()) - libm::log(draws as f64) - left_out;
            loo.unreliable += usize::from(shape > MOST_SHAPE);
        }
        Ok(loo)
    }

    /// That of the draws in a file from `psyforge sample` or [`Posterior::save`](crate::Posterior::save), or none if the
    /// file holds other results.
    pub fn read(path: impl AsRef<Path>) -> Result<Option<Loo>> {
        let (table, mut metadata) = read_results(path.as_ref())?;
        match metadata.get_mut(KEY).and_then(|loo| serde_json::from_value(loo.take()).ok()) {
            None if table.column("chain").and(table.column("draw")).is_ok() => refuse(format!(
                "{}: these draws lack each trial's log-likelihood; it is left out on request, and a CSV file keeps it in `NAME.meta.json`",
                path.as_ref().display()
            )),
            loo => Ok(loo),
        }
    }

    fn sum(&self) -> f64 {
        self.pointwise.iter().copied().map(f64::from).sum()
    }
}

/// The log density of one trial given the others, and the shape of its weights' tail, from its log-likelihood at each draw.
fn leave_out(logs: &mut [f64]) -> (f64, f64) {
    let len = (logs.len() as f64 / 5.0).min(3.0 * (logs.len() as f64).sqrt()).ceil() as usize;
    logs.select_nth_unstable_by(len, f64::total_cmp);
    logs[..len].sort_unstable_by(|a, b| b.total_cmp(a));
    // The weights are the inverse likelihoods, over the greatest of those.
    let (least, (tail, rest)) = (logs[len - 1], logs.split_at(len));
    let cut = libm::exp(least - rest[0]);
    let mut weights: Vec<f64> = tail.iter().map(|log| libm::exp(least - log)).collect();
    let (shape, scale) = pareto(&weights.iter().map(|weight| weight - cut).collect::<Vec<_>>());
    for (rank, weight) in weights.iter_mut().enumerate().filter(|_| shape.is_normal()) {
        let beyond = 1.0 - (rank as f64 + 0.5) / len as f64;
        *weight = (cut + scale * libm::expm1(-shape * libm::log(beyond)) / shape).min(1.0);
    }
    let of_tail: f64 =
        weights.iter().zip(tail).map(|(weight, log)| libm::exp(libm::log(*weight) + log - least)).sum();
    let all = weights.iter().sum::<f64>() + rest.iter().map(|log| libm::exp(least - log)).sum::<f64>();
    // Weights that are all equal have no tail, and ones that underflow have the worst.
    (least + libm::log((of_tail + rest.len() as f64) / all), if cut == 0.0 { f64::INFINITY } else { shape })
}

/// The shape and the scale of a generalised Pareto distribution for some rising numbers, by the method of Zhang and
/// Stephens (2009). The shape is then drawn a little towards a half.
fn pareto(values: &[f64]) -> (f64, f64) {
    let (count, quartile) = (values.len() as f64, values[(values.len() + 2) / 4 - 1]);
    let shape_at = |rate: f64| values.iter().map(|value| libm::log1p(-rate * value)).sum::<f64>() / count;
    let grid = 30 + count.sqrt() as usize;
    let rates = (0..grid).map(|place| {
        1.0 / values[values.len() - 1]
            + (1.0 - (grid as f64 / (place as f64 + 0.5)).sqrt()) / (3.0 * quartile)
    });
    let fits: Vec<[f64; 2]> = rates
        .map(|rate| [rate, shape_at(rate)])
        .map(|[rate, shape]| [rate, count * (libm::log(-rate / shape) - shape - 1.0)])
        .collect();
    let total = log_sum(fits.iter().map(|[_, fit]| *fit));
    let rate: f64 = fits.iter().map(|[rate, fit]| rate * libm::exp(fit - total)).sum();
    ((count * shape_at(rate) + 5.0) / (count + 10.0), -shape_at(rate) / rate)
}

/// Models that were sampled for the same trials, side by side.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation {
    /// From the best at predicting to the worst.
    pub models: Vec<LooStanding>,
    /// What the modeller should know.
    pub warnings: Vec<String>,
}

/// How one model does in a [`CrossValidation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LooStanding {
    /// The model's name.
    pub name: String,
    /// The expected log predictive density: the sum over trials of each one's log density given the others.
    pub elpd: f64,
    /// Its standard error over other samples of trials.
    pub elpd_error: f64,
    /// That sum less the first model's.
    pub difference: f64,
    /// The standard error of the difference.
    pub difference_error: f64,
    /// What it follows from.
    pub loo: Loo,
}

impl CrossValidation {
    /// Compares two or more named models. It refuses draws for different trials.
    pub fn new(mut models: Vec<(String, Loo)>) -> Result<CrossValidation> {
        let mut names = HashSet::new();
        if models.len() < 2 {
            return refuse(format!("a comparison needs at least two models, not {}", models.len()));
        } else if let Some((twice, _)) = models.iter().find(|(name, _)| !names.insert(name)) {
            return refuse(format!("two models are named `{twice}`"));
        }
        let (first, own) = &models[0];
        for (name, other) in &models[1..] {
            let [count, others] = [own, other].map(|loo| loo.pointwise.len());
            let of_counts = (count != others)
                .then(|| format!("the first scores {count} trials, and the second {others}"));
            let of_trials = || own.data_digest.other_trials(other.data_digest).map(String::from);
            if let Some(reason) =
                own.data_digest.other_kind(other.data_digest).or(of_counts).or_else(of_trials)
            {
                return refuse(format!("`{first}` and `{name}` are not draws for the same trials: {reason}"));
            }
        }
        models.sort_by(|a, b| b.1.sum().total_cmp(&a.1.sum()));
        let (best, error) =
            (models[0].1.clone(), |terms: Vec<f64>| moments(&terms).1 * (terms.len() as f64).sqrt());
        let warnings = models.iter().filter(|(_, loo)| loo.unreliable > 0).map(|(name, loo)| {
            format!("`{name}` is swayed too much by {} of its trials to leave those out reliably; allow for lapses, or take more draws", loo.unreliable)
        });
        let warnings = warnings.collect();
        let standing = |(name, loo): (String, Loo)| LooStanding {
            name,
            elpd: loo.sum(),
            elpd_error: error(loo.pointwise.iter().map(|&own| own.into()).collect()),
            difference: loo.sum() - best.sum(),
            difference_error: error(
                loo.pointwise.iter().zip(&best.pointwise).map(|(own, best)| f64::from(own - best)).collect(),
            ),
            loo,
        };
        Ok(CrossValidation { models: models.into_iter().map(standing).collect(), warnings })
    }

    /// The columns of its table.
    #[doc(hidden)]
    pub fn columns() -> Vec<String> {
        ["model", "trials", "elpd", "elpd_se", "p_loo", "delta_elpd", "delta_elpd_se", "unreliable"]
            .map(String::from)
            .into()
    }

    /// The metadata of that table.
    #[doc(hidden)]
    pub fn metadata(&self) -> impl Serialize {
        serde_json::json!({ "version": env!("CARGO_PKG_VERSION"), "warnings": self.warnings })
    }

    /// Writes a row for each model.
    #[doc(hidden)]
    pub fn write_rows(&self, table: &mut TableWriter) -> io::Result<()> {
        self.models.iter().try_for_each(|model| {
            let numbers = [
                model.elpd,
                model.elpd_error,
                model.loo.parameters,
                model.difference,
                model.difference_error,
            ]
            .map(Cell::Number);
            let [trials, unreliable] =
                [model.loo.pointwise.len(), model.loo.unreliable].map(|count| Cell::Count(count as u64));
            table.row([Cell::Text(&model.name), trials].into_iter().chain(numbers).chain([unreliable]))
        })
    }
}
