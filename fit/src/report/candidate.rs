//! One model's fits as a comparison needs them, from memory or from a result file.

use std::collections::HashSet;
use std::path::Path;

use psyforge_formats::{Column, Table, read_results};
use psyforge_runtime::{Error, Result};

use super::table::{DIGEST, POINTWISE, StoredPointwise};
use crate::{DataDigest, Fit, refuse};

/// A model that is to be [compared](crate::Comparison) with others.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub(super) name: String,
    /// The column of its groups, if it has several.
    pub(super) by: Option<String>,
    /// There is at least one.
    pub(super) scores: Vec<Score>,
}

/// One fit.
#[derive(Clone, Debug)]
pub(super) struct Score {
    /// Its group's level, as it was typed.
    pub level: String,
    /// NaN if the fit failed.
    pub log_likelihood: f64,
    pub error: f64,
    pub aic: f64,
    pub bic: f64,
    pub trials: usize,
    pub omissions: usize,
    pub converged: bool,
    pub digest: Option<DataDigest>,
    /// Empty if it is not known.
    pub pointwise: Vec<f32>,
}

impl Score {
    pub(super) fn parameters(&self) -> usize {
        (self.aic / 2.0 + self.log_likelihood).round() as usize
    }
}

impl Candidate {
    /// One fit, or the fit of each group.
    pub fn new(name: impl Into<String>, fits: &[Fit]) -> Result<Candidate> {
        let score = |fit: &Fit| Score {
            level: fit.group.as_ref().map(|group| group.spelling()).unwrap_or_default(),
            log_likelihood: if fit.failure.is_some() { f64::NAN } else { fit.log_likelihood },
            error: fit.log_likelihood_error,
            aic: fit.aic,
            bic: fit.bic,
            trials: fit.trials.scored,
            omissions: fit.trials.omissions,
            converged: fit.converged,
            digest: fit.data_digest,
            pointwise: fit.pointwise.clone(),
        };
        let by = fits.first().and_then(|fit| Some(fit.group.as_ref()?.column.clone()));
        Candidate::checked(name.into(), by, fits.iter().map(score).collect())
    }

    /// The fits in a file that `psyforge fit` or [`Fit::save`] wrote.
    pub fn read(name: impl Into<String>, path: impl AsRef<Path>) -> Result<Candidate> {
        let (table, mut metadata) = read_results(path.as_ref())?;
        let stored =
            metadata.get_mut(POINTWISE).and_then(|stored| serde_json::from_value(stored.take()).ok());
        let scores = scores_in(&table, stored.unwrap_or_default()).map_err(|error| {
            Error::Inputs(format!("{}: holds no results of a fit: {error}", path.as_ref().display()))
        })?;
        Candidate::checked(name.into(), table.columns().next().map(|first| first.name().into()), scores)
    }

    fn checked(name: String, by: Option<String>, scores: Vec<Score>) -> Result<Candidate> {
        let mut levels = HashSet::new();
        if scores.is_empty() {
            return refuse(format!("`{name}` has no fit"));
        } else if !scores.iter().all(|score| levels.insert(&score.level)) {
            return refuse(format!(
                "`{name}` has several fits of one group; give each model's fits on their own"
            ));
        }
        Ok(Candidate { name, by: by.filter(|_| scores.len() > 1), scores })
    }

    /// Each fit's level in a form that is the same in every format, some of which write `1` as `1.0`.
    pub(super) fn keys(&self) -> Vec<String> {
        let number = |score: &Score| Some(score.level.parse::<f64>().ok()?.to_string());
        let numbers: Option<Vec<String>> = self.scores.iter().map(number).collect();
        numbers
            .filter(|numbers| numbers.iter().collect::<HashSet<_>>().len() == numbers.len())
            .unwrap_or_else(|| self.scores.iter().map(|score| score.level.clone()).collect())
    }
}

/// The rows of a table of fits. With several, the first column holds their groups.
fn scores_in(table: &Table, mut stored: Vec<StoredPointwise>) -> Result<Vec<Score>> {
    let (levels, digests) = (table.columns().next(), table.column(DIGEST).ok());
    let score = |row: usize| {
        let number =
            |name: &str| Ok::<_, Error>(table.column(name)?.optional_number(row)?.unwrap_or(f64::NAN));
        let digest = |column: Column| column.text(row).parse().map_err(|error| column.refuse(row, error));
        let digest = digests.filter(|column| !column.is_missing(row)).map(digest).transpose()?;
        let log_likelihood = number("log_likelihood")?;
        // Rows may have been deleted since, and the metadata beside a CSV file may be left from another fit.
        let is_own = |stored: &StoredPointwise| {
            Some(stored.data_digest) == digest && (stored.log_likelihood - log_likelihood).abs() < 1e-6
        };
        Ok(Score {
            level: levels.map(|column| column.text(row).into()).unwrap_or_default(),
            log_likelihood,
            error: number("log_likelihood_error")?,
            aic: number("aic")?,
            bic: number("bic")?,
            trials: table.column("trials")?.number(row)? as usize,
            omissions: table.column("omissions")?.number(row)? as usize,
            converged: number("converged")? != 0.0,
            digest,
            pointwise: stored
                .iter()
                .position(is_own)
                .map(|index| stored.swap_remove(index).trials)
                .unwrap_or_default(),
        })
    };
    (0..table.rows()).map(score).collect()
}
