//! What a fit found.

use std::io;
use std::path::Path;

use indexmap::IndexSet;
use psyforge_formats::{Cell, Level, TableWriter, save_rows};
use psyforge_runtime::{Origin, Result};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Free, Group, Likelihood, Method, Trials, moments, quantile, refuse};

/// An estimate within this share of its range from a bound is at that bound.
const NEAR_BOUND: f64 = 0.002;
/// The columns of a table of fits, after those of the parameters.
const SUMMARY: [&str; 14] = [
    "log_likelihood",
    "log_likelihood_error",
    "aic",
    "bic",
    "trials",
    "omissions",
    "missing",
    "masked",
    "converged",
    "at_bound",
    "evaluations",
    "estimates",
    "bandwidth",
    "seed",
];

/// The estimate of one free parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Which it is.
    pub free: Free,
    /// Its value at the maximum.
    pub value: f64,
    /// Whether that is at one of its bounds.
    pub at_bound: bool,
    /// Its value in each resampling.
    pub bootstrap: Vec<f64>,
    /// Its value in each fit of data that was simulated at the estimates.
    pub recovered: Vec<f64>,
    /// If the data cannot determine it, the least and the greatest value that fit about as well.
    #[serde(default)]
    pub undetermined: Option<(f64, f64)>,
}

impl Estimate {
    /// The central 95% of the bootstrap, if there was one. It takes in all that is [undetermined](Self::undetermined).
    pub fn interval(&self) -> Option<(f64, f64)> {
        let (low, high) = (quantile(&self.bootstrap, 0.025), quantile(&self.bootstrap, 0.975));
        let (least, most) = self.undetermined.unwrap_or((low, high));
        (!self.bootstrap.is_empty()).then(|| (low.min(least), high.max(most)))
    }

    /// The mean error of the recoveries, and the root of their mean squared error, if there were any.
    pub fn recovery(&self) -> Option<(f64, f64)> {
        let errors: Vec<f64> = self.recovered.iter().map(|value| value - self.value).collect();
        let squares: Vec<f64> = errors.iter().map(|error| error * error).collect();
        (!errors.is_empty()).then(|| (moments(&errors).0, moments(&squares).0.sqrt()))
    }
}

/// The maximum of a likelihood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// Whose trials were fitted, if it is one of several fits.
    pub group: Option<Group>,
    /// In the order of the likelihood's coordinates.
    pub parameters: Vec<Estimate>,
    /// The natural log, of densities per second.
    #[serde(deserialize_with = "null_as_nan")]
    pub log_likelihood: f64,
    /// Its standard deviation under other noise, or 0 if it has none.
    #[serde(deserialize_with = "null_as_nan")]
    pub log_likelihood_error: f64,
    /// Akaike's information criterion.
    #[serde(deserialize_with = "null_as_nan")]
    pub aic: f64,
    /// The Bayesian information criterion, which counts only scored trials.
    #[serde(deserialize_with = "null_as_nan")]
    pub bic: f64,
    /// What became of the rows.
    pub trials: Trials,
    /// The optimiser.
    pub method: Method,
    /// Whether it met its tolerance, and did not just run out of evaluations.
    pub converged: bool,
    /// The likelihoods that it took.
    pub evaluations: usize,
    /// The simulations of each condition, or of the sequence.
    pub estimates: u32,
    /// That of the kernel that smoothed simulated times, if any were.
    pub bandwidth: Option<f64>,
    /// The model, the options and the seed.
    pub origin: Origin,
    /// What the modeller should know.
    pub warnings: Vec<String>,
    /// Why this group has no fit, if it has none. Its log-likelihood is then NaN.
    pub failure: Option<String>,
}

/// JSON has no NaN.
fn null_as_nan<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

/// Akaike's criterion and the Bayesian one.
fn criteria(log_likelihood: f64, parameters: usize, trials: usize) -> (f64, f64) {
    let penalised = |weight: f64| weight * parameters as f64 - 2.0 * log_likelihood;
    (penalised(2.0), penalised(libm::log(trials as f64)))
}

impl Fit {
    pub(crate) fn new(
        likelihood: &Likelihood,
        method: Method,
        point: &[f64],
        converged: bool,
        evaluations: usize,
    ) -> Fit {
        let estimate = |(free, &value): (&Free, &f64)| {
            let (low, high) = free.bounds;
            let at_bound = (value - low).min(high - value) <= NEAR_BOUND * (high - low);
            Estimate {
                free: free.clone(),
                value,
                at_bound,
                bootstrap: Vec::new(),
                recovered: Vec::new(),
                undetermined: None,
            }
        };
        let parameters: Vec<Estimate> = likelihood.free().iter().zip(point).map(estimate).collect();
        let at_bounds = parameters.iter().filter(|estimate| estimate.at_bound);
        let warnings = at_bounds.map(|estimate| format!("`{}` is at a bound", estimate.free.name));
        let unconverged =
            (!converged).then(|| format!("the search did not converge within {evaluations} evaluations"));
        Fit {
            group: likelihood.group().cloned(),
            warnings: likelihood.warnings().iter().cloned().chain(warnings).chain(unconverged).collect(),
            parameters,
            log_likelihood: f64::NAN,
            log_likelihood_error: 0.0,
            aic: f64::NAN,
            bic: f64::NAN,
            trials: likelihood.trials(),
            method,
            converged,
            evaluations,
            estimates: likelihood.estimates(),
            bandwidth: likelihood.bandwidth(),
            origin: likelihood.origin().clone(),
            failure: None,
        }
    }

    pub(crate) fn set_log_likelihood(&mut self, log_likelihood: f64) {
        self.log_likelihood = log_likelihood;
        (self.aic, self.bic) = criteria(log_likelihood, self.parameters.len(), self.trials.scored);
    }

    pub(crate) fn failed(self, failure: String) -> Fit {
        Fit {
            converged: false,
            log_likelihood_error: f64::NAN,
            warnings: Vec::new(),
            failure: Some(failure),
            ..self
        }
    }

    /// The estimates, as a point of the likelihood.
    pub fn point(&self) -> Vec<f64> {
        self.parameters.iter().map(|estimate| estimate.value).collect()
    }

    /// The estimate of the free parameter with this name.
    pub fn get(&self, name: &str) -> Option<&Estimate> {
        self.parameters.iter().find(|estimate| estimate.free.name == name)
    }

    /// The seed that repeats it.
    pub fn seed(&self) -> u64 {
        self.origin.seed.unwrap_or(0)
    }

    /// The columns of a table with a row for each fit.
    #[doc(hidden)]
    pub fn columns(fits: &[Fit]) -> Vec<String> {
        let group = fits.first().and_then(|fit| Some(fit.group.as_ref()?.column.clone()));
        let of_parameters = statistics(fits).into_iter().map(|(name, (suffix, _))| format!("{name}{suffix}"));
        group
            .into_iter()
            .chain(of_parameters)
            .chain(SUMMARY.map(String::from))
            .chain(has_undetermined(fits).then(|| "undetermined".into()))
            .collect()
    }

    /// Adds those rows. A parameter that a fit lacks reads NaN, and so do all of one that failed.
    #[doc(hidden)]
    pub fn write_rows(fits: &[Fit], table: &mut TableWriter) -> io::Result<()> {
        let (statistics, has_undetermined) = (statistics(fits), has_undetermined(fits));
        // A column is of one kind, so one level that a number would misspell makes text of all.
        let is_plain = |group: &Group| match (&group.level, group.typed()) {
            (Level::Number(number), Some(typed)) => {
                [format!("{number}"), format!("{number:?}")].iter().any(|text| text == typed)
            }
            (level, _) => matches!(level, Level::Number(_)),
        };
        let are_numbers = fits.iter().flat_map(|fit| &fit.group).all(is_plain);
        fits.iter().try_for_each(|fit| {
            let group = fit.group.as_ref().map(|group| match (&group.level, group.typed()) {
                (Level::Number(number), Some(typed)) if are_numbers => Cell::Numeral(typed, *number),
                (_, Some(typed)) => Cell::Text(typed),
                (Level::Number(number), None) => Cell::Number(*number),
                (Level::Label(label), None) => Cell::Text(label),
            });
            let found = |name: &str| fit.get(name).filter(|_| fit.failure.is_none());
            let estimates =
                statistics.iter().map(|(name, (_, read))| found(name).and_then(read).unwrap_or(f64::NAN));
            let numbers = estimates.chain([fit.log_likelihood, fit.log_likelihood_error, fit.aic, fit.bic]);
            let Trials { scored, omissions, missing, masked } = fit.trials;
            let counts = [scored, omissions, missing, masked].map(|count| Cell::Count(count as u64));
            let names = |is_named: fn(&Estimate) -> bool| {
                let named =
                    fit.parameters.iter().filter(|estimate| is_named(estimate) && fit.failure.is_none());
                named.map(|estimate| estimate.free.name.as_str()).collect::<Vec<_>>().join("; ")
            };
            let (at_bounds, undetermined) =
                (names(|estimate| estimate.at_bound), names(|estimate| estimate.undetermined.is_some()));
            let ending = [
                Cell::Truth(fit.converged),
                Cell::Text(&at_bounds),
                Cell::Count(fit.evaluations as u64),
                Cell::Count(fit.estimates.into()),
                Cell::Number(fit.bandwidth.unwrap_or(0.0)),
                Cell::Count(fit.seed()),
            ];
            table.row(
                group
                    .into_iter()
                    .chain(numbers.map(Cell::Number))
                    .chain(counts)
                    .chain(ending)
                    .chain(has_undetermined.then_some(Cell::Text(&undetermined))),
            )
        })
    }

    /// Writes that table, in the format that the file's name says.
    pub fn save(fits: &[Fit], path: impl AsRef<Path>) -> Result<()> {
        let Some(first) = fits.first() else { return refuse("there are no fits to save") };
        save_rows(path.as_ref(), Fit::columns(fits), &first.origin, |table| Fit::write_rows(fits, table))
    }
}

fn has_undetermined(fits: &[Fit]) -> bool {
    fits.iter().flat_map(|fit| &fit.parameters).any(|estimate| estimate.undetermined.is_some())
}

/// What follows a parameter's name in a column's, and how the column is read from an estimate.
type Statistic = (&'static str, fn(&Estimate) -> Option<f64>);

fn statistics(fits: &[Fit]) -> Vec<(&str, Statistic)> {
    const ALL: [Statistic; 5] = [
        ("", |estimate| Some(estimate.value)),
        (" low", |estimate| Some(estimate.interval()?.0)),
        (" high", |estimate| Some(estimate.interval()?.1)),
        (" bias", |estimate| Some(estimate.recovery()?.0)),
        (" rmse", |estimate| Some(estimate.recovery()?.1)),
    ];
    let estimates = || fits.iter().flat_map(|fit| &fit.parameters);
    let names: IndexSet<&str> = estimates().map(|estimate| estimate.free.name.as_str()).collect();
    let present: Vec<Statistic> =
        ALL.into_iter().filter(|(_, read)| estimates().any(|estimate| read(estimate).is_some())).collect();
    names.into_iter().flat_map(|name| present.iter().map(move |&statistic| (name, statistic))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_criteria_are_those_of_the_textbook() {
        let (aic, bic) = super::criteria(-100.0, 3, 80);
        assert!(aic == 206.0 && (bic - 213.146).abs() < 5e-4);
    }
}
