//! Fits as the rows of a table.

use std::io;
use std::path::Path;

use indexmap::IndexSet;
use psyforge_formats::{Cell, Level, TableWriter, save_rows};
use psyforge_runtime::{Origin, Result};
use serde::{Deserialize, Serialize};

use crate::{DataDigest, Fit, FittedParameter, Group, Trials, refuse};

/// The column of each fit's [`DataDigest`].
pub(super) const DIGEST: &str = "data_digest";
/// The key under which a file's metadata has a [`StoredPointwise`] for each fit.
pub(super) const POINTWISE: &str = "pointwise";

/// The log-likelihood of each of a fit's scored trials, with what identifies its row.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredPointwise {
    pub data_digest: DataDigest,
    pub log_likelihood: f64,
    pub trials: Vec<f32>,
}

/// The columns of a table of fits, after those of the parameters. Scripts pick columns by position, so new ones come last.
const SUMMARY: &[&str] = &[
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
    "density",
    DIGEST,
];

impl Fit {
    /// The columns of a table with a row for each fit.
    #[doc(hidden)]
    pub fn columns(fits: &[Fit]) -> Vec<String> {
        let group = fits.first().and_then(|fit| Some(fit.group.as_ref()?.column.clone()));
        let of_parameters = statistics(fits).into_iter().map(|(name, (suffix, _))| format!("{name}{suffix}"));
        group
            .into_iter()
            .chain(of_parameters)
            .chain(SUMMARY.iter().map(|&name| name.into()))
            .chain(parameter_names(fits).into_iter().map(|name| format!("{name} se")))
            .chain(has_undetermined(fits).then(|| "undetermined".into()))
            .collect()
    }

    /// Writes a row for each fit. A parameter that a fit lacks reads NaN, and so do all of one that failed.
    #[doc(hidden)]
    pub fn write_rows(fits: &[Fit], table: &mut TableWriter) -> io::Result<()> {
        let (statistics, has_undetermined) = (statistics(fits), has_undetermined(fits));
        let parameters = parameter_names(fits);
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
            let values =
                statistics.iter().map(|(name, (_, read))| found(name).and_then(read).unwrap_or(f64::NAN));
            let numbers = values.chain([fit.log_likelihood, fit.log_likelihood_error, fit.aic, fit.bic]);
            let Trials { scored, omissions, missing, masked } = fit.trials;
            let counts = [scored, omissions, missing, masked].map(|count| Cell::Count(count as u64));
            let names = |is_named: fn(&FittedParameter) -> bool| {
                let named =
                    fit.parameters.iter().filter(|parameter| is_named(parameter) && fit.failure.is_none());
                named.map(|parameter| parameter.free.name.as_str()).collect::<Vec<_>>().join("; ")
            };
            let (at_bounds, undetermined) =
                (names(|parameter| parameter.at_bound), names(|parameter| parameter.undetermined.is_some()));
            let digest = fit.data_digest.map(String::from).unwrap_or_default();
            let density = if fit.density.is_auto() { String::new() } else { fit.density.to_string() };
            let ending = [
                Cell::Truth(fit.converged),
                Cell::Text(&at_bounds),
                Cell::Count(fit.evaluations as u64),
                Cell::Count(fit.estimates.into()),
                Cell::Number(fit.bandwidth.unwrap_or(0.0)),
                Cell::Count(fit.seed()),
                Cell::Text(&density),
                Cell::Text(&digest),
            ];
            let errors = parameters.iter().map(|name| found(name)?.standard_error);
            table.row(
                group
                    .into_iter()
                    .chain(numbers.map(Cell::Number))
                    .chain(counts)
                    .chain(ending)
                    .chain(errors.map(|error| Cell::Number(error.unwrap_or(f64::NAN))))
                    .chain(has_undetermined.then_some(Cell::Text(&undetermined))),
            )
        })
    }

    /// Writes a table with a row for each fit, in the format that the file's name says.
    pub fn save(fits: &[Fit], path: impl AsRef<Path>) -> Result<()> {
        if fits.is_empty() {
            return refuse("there are no fits to save");
        }
        save_rows(path.as_ref(), Fit::columns(fits), &Fit::metadata(fits), |table| {
            Fit::write_rows(fits, table)
        })
    }

    /// The metadata of that table.
    #[doc(hidden)]
    pub fn metadata(fits: &[Fit]) -> impl Serialize {
        #[derive(Serialize)]
        struct Metadata<'a> {
            #[serde(flatten)]
            origin: Option<&'a Origin>,
            pointwise: Vec<StoredPointwise>,
        }
        let stored = |fit: &Fit| {
            let (data_digest, log_likelihood) = (fit.data_digest?, fit.log_likelihood);
            Some(StoredPointwise { data_digest, log_likelihood, trials: fit.pointwise.clone() })
        };
        let pointwise = fits.iter().filter(|fit| !fit.pointwise.is_empty()).filter_map(stored).collect();
        Metadata { origin: fits.first().map(|fit| &fit.origin), pointwise }
    }
}

fn parameter_names(fits: &[Fit]) -> IndexSet<&str> {
    fits.iter().flat_map(|fit| &fit.parameters).map(|parameter| parameter.free.name.as_str()).collect()
}

fn has_undetermined(fits: &[Fit]) -> bool {
    fits.iter().flat_map(|fit| &fit.parameters).any(|parameter| parameter.undetermined.is_some())
}

/// What follows a parameter's name in a column's, and how the column is read from a fitted parameter.
type Statistic = (&'static str, fn(&FittedParameter) -> Option<f64>);

fn statistics(fits: &[Fit]) -> Vec<(&str, Statistic)> {
    const ALL: [Statistic; 5] = [
        ("", |parameter| Some(parameter.value)),
        (" low", |parameter| Some(parameter.interval()?.0)),
        (" high", |parameter| Some(parameter.interval()?.1)),
        (" bias", |parameter| Some(parameter.recovery()?.0)),
        (" rmse", |parameter| Some(parameter.recovery()?.1)),
    ];
    let values = || fits.iter().flat_map(|fit| &fit.parameters);
    let present: Vec<Statistic> =
        ALL.into_iter().filter(|(_, read)| values().any(|parameter| read(parameter).is_some())).collect();
    parameter_names(fits)
        .into_iter()
        .flat_map(|name| present.iter().map(move |&statistic| (name, statistic)))
        .collect()
}
