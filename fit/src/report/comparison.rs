//! Compares models that were fitted to the same trials.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use psyforge_formats::{Cell, TableWriter, save_rows};
use psyforge_runtime::Result;
use serde::Serialize;

use super::candidate::{Candidate, Score};
use crate::{DataDigest, moments, refuse};

/// Two models are not told apart if their AICs differ by less than so many Monte Carlo errors.
const TELLING: f64 = 2.0;
const CRITERIA: [&str; 3] = ["log_likelihood", "aic", "bic"];

/// Models that were fitted to the same trials, side by side.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// From the least AIC to the greatest.
    pub models: Vec<Standing>,
    /// What the modeller should know.
    pub warnings: Vec<String>,
}

/// How one model does in a [`Comparison`]. Its numbers are sums over its groups.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Standing {
    /// The candidate's name.
    pub name: String,
    /// The free parameters.
    pub parameters: usize,
    /// The scored trials.
    pub trials: usize,
    /// The natural log.
    pub log_likelihood: Criterion,
    /// Akaike's information criterion.
    pub aic: Criterion,
    /// The Bayesian information criterion.
    pub bic: Criterion,
    /// Its Akaike weight. Those of all the models add up to 1.
    pub weight: f64,
    /// What the sampling errors are taken over: `trials`, or the column of the groups. Empty if there are none.
    pub sampled: String,
    /// Whether every search converged.
    pub converged: bool,
}

/// One measure of a model, and how it differs from that of the first model.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Criterion {
    /// The model's own value.
    pub value: f64,
    /// The Monte Carlo error of that.
    pub error: f64,
    /// The value less that of the first model.
    pub difference: f64,
    /// The Monte Carlo error of the difference.
    pub difference_error: f64,
    /// The standard error of the difference over other samples of trials or of groups. NaN if it cannot be had.
    pub sampling_error: f64,
}

/// The fits of two models, paired by group.
type Pairs<'a> = Vec<[&'a Score; 2]>;

impl Comparison {
    /// Compares two or more models. It refuses fits that failed, and fits of different trials.
    pub fn new(candidates: &[Candidate]) -> Result<Comparison> {
        let mut names = HashSet::new();
        if candidates.len() < 2 {
            return refuse(format!("a comparison needs at least two models, not {}", candidates.len()));
        } else if let Some(twice) = candidates.iter().find(|candidate| !names.insert(&candidate.name)) {
            return refuse(format!("two models are named `{}`", twice.name));
        }
        candidates.iter().try_for_each(check_fitted)?;
        // Every two are checked, since a file without digests matches more than one set of trials.
        for (index, one) in candidates.iter().enumerate() {
            candidates[index + 1..].iter().try_for_each(|other| paired(one, other).map(drop))?;
        }
        let mut ranked: Vec<&Candidate> = candidates.iter().collect();
        ranked.sort_by(|a, b| total(a, |score| score.aic).total_cmp(&total(b, |score| score.aic)));
        let mut models =
            ranked.iter().map(|candidate| standing(candidate, ranked[0])).collect::<Result<Vec<_>>>()?;
        let weights: f64 = models.iter().map(|model| model.weight).sum();
        models.iter_mut().for_each(|model| model.weight /= weights);

        let unchecked =
            candidates.iter().filter(|candidate| candidate.scores.iter().any(|score| score.digest.is_none()));
        let unchecked = unchecked.map(|Candidate { name, .. }| {
            format!(
                "`{name}` has no digest of its data, as results of psyforge 0.1.0 have not, so only its numbers of trials \
                 were checked; fit it again to be sure that it scores the same trials in the same way"
            )
        });
        let unconverged = models.iter().filter(|model| !model.converged);
        let unconverged = unconverged.map(|Standing { name, .. }| {
            format!("a search of `{name}` did not converge, so its log-likelihood may be too low")
        });
        let close = models.iter().filter(|model| model.aic.difference < TELLING * model.aic.difference_error);
        let close = close.map(|Standing { name, .. }| {
            format!(
                "`{}` and `{name}` differ by less than twice the Monte Carlo error; take more estimates",
                models[0].name
            )
        });
        let warnings = unchecked.chain(unconverged).chain(close).collect();
        Ok(Comparison { models, warnings })
    }

    /// Writes a table with a row for each model, in the format that the file's name says.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save_rows(path.as_ref(), Comparison::columns(), &self.metadata(), |table| self.write_rows(table))
    }

    /// The columns of that table.
    #[doc(hidden)]
    pub fn columns() -> Vec<String> {
        let own = ["model", "parameters", "trials", "log_likelihood", "log_likelihood_error", "aic", "bic"];
        let differences =
            CRITERIA.iter().flat_map(|name| ["", "_error", "_se"].map(|end| format!("delta_{name}{end}")));
        let last = ["weight", "se_over", "converged"];
        own.map(String::from).into_iter().chain(differences).chain(last.map(String::from)).collect()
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
            let Standing { log_likelihood, aic, bic, .. } = *model;
            let counts = [model.parameters, model.trials].map(|count| Cell::Count(count as u64));
            let differences = [log_likelihood, aic, bic]
                .map(|each| [each.difference, each.difference_error, each.sampling_error]);
            let numbers = [log_likelihood.value, log_likelihood.error, aic.value, bic.value].into_iter();
            let numbers =
                numbers.chain(differences.into_iter().flatten()).chain([model.weight]).map(Cell::Number);
            let last = [Cell::Text(&model.sampled), Cell::Truth(model.converged)];
            table.row([Cell::Text(&model.name)].into_iter().chain(counts).chain(numbers).chain(last))
        })
    }
}

fn total(candidate: &Candidate, of: impl Fn(&Score) -> f64) -> f64 {
    candidate.scores.iter().map(of).sum()
}

fn check_fitted(candidate: &Candidate) -> Result<()> {
    let is_known = |score: &Score| (score.log_likelihood + score.aic + score.bic).is_finite();
    let Some(failed) = candidate.scores.iter().find(|score| !is_known(score)) else { return Ok(()) };
    refuse(match &candidate.by {
        Some(by) => format!(
            "`{}` has no fit of {by} {}; mend that fit, or leave that group out of every model",
            candidate.name, failed.level
        ),
        None => format!("the fit of `{}` failed", candidate.name),
    })
}

/// The fits of two models by group, or none if they are grouped differently. It refuses fits of different trials.
fn paired<'a>(one: &'a Candidate, other: &'a Candidate) -> Result<Option<Pairs<'a>>> {
    let differ = |reason: String| {
        refuse(format!("`{}` and `{}` are not fits of the same trials: {reason}", one.name, other.name))
    };
    let folded = |candidate: &Candidate| candidate.by.as_ref().map(|by| by.to_lowercase());
    if folded(one) != folded(other) {
        let whole = |candidate: &Candidate| {
            let mut digests = candidate.scores.iter().map(|score| score.digest.map(DataDigest::in_no_order));
            let digest = digests
                .next()
                .flatten()
                .and_then(|first| digests.try_fold(first, |all, next| Some(all.with(next?))));
            let count = |of: fn(&Score) -> usize| candidate.scores.iter().map(of).sum();
            (count(|score| score.trials), count(|score| score.omissions), digest)
        };
        return mismatch(whole(one), whole(other)).map_or(Ok(None), differ);
    }
    let pairs: Pairs = match &one.by {
        None => vec![[&one.scores[0], &other.scores[0]]],
        Some(by) => {
            let [own, others] =
                [one, other].map(|each| each.keys().into_iter().zip(&each.scores).collect::<HashMap<_, _>>());
            for (having, lacking, known) in [(one, other, &others), (other, one, &own)] {
                if let Some((_, score)) =
                    having.keys().iter().zip(&having.scores).find(|(key, _)| !known.contains_key(*key))
                {
                    return differ(format!("`{}` lacks {by} {}", lacking.name, score.level));
                }
            }
            one.keys().iter().map(|key| [own[key], others[key]]).collect()
        }
    };
    for pair in &pairs {
        let [own, others] = pair.map(|score| (score.trials, score.omissions, score.digest));
        if let Some(reason) = mismatch(own, others) {
            return differ(
                one.by.as_ref().map_or(String::new(), |by| format!("for {by} {}, ", pair[0].level)) + &reason,
            );
        }
    }
    Ok(Some(pairs))
}

/// The numbers of scored trials and of omissions, and the digest.
type Scored = (usize, usize, Option<DataDigest>);

fn mismatch(one: Scored, other: Scored) -> Option<String> {
    let digests = one.2.zip(other.2);
    let counts = |what: &str, own: usize, others: usize| {
        (own != others).then(|| format!("the first scores {own} {what}, and the second {others}"))
    };
    (digests.and_then(|(own, others)| own.other_kind(others)))
        .or_else(|| counts("trials", one.0, other.0))
        .or_else(|| counts("omissions", one.1, other.1))
        .or_else(|| digests.and_then(|(own, others)| own.other_trials(others)).map(String::from))
}

/// The standard error of a sum of independent terms.
fn error_of_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let terms: Vec<f64> = terms.collect();
    moments(&terms).1 * (terms.len() as f64).sqrt()
}

/// The weight is not yet divided by the sum of all.
fn standing(candidate: &Candidate, best: &Candidate) -> Result<Standing> {
    let (pairs, is_best) = (paired(candidate, best)?.unwrap_or_default(), candidate.name == best.name);
    let of_trials = match pairs[..] {
        [[own, others]] if own.pointwise.len() == own.trials && others.pointwise.len() == own.trials => {
            error_of_sum(
                own.pointwise.iter().zip(&others.pointwise).map(|(own, others)| f64::from(own - others)),
            )
        }
        _ => f64::NAN,
    };
    let [own_error, best_error] =
        [candidate, best].map(|each| total(each, |score| score.error.powi(2)).sqrt());
    // `scale` is what one unit of log-likelihood adds to the criterion.
    let criterion = |of: fn(&Score) -> f64, scale: f64| {
        let sampling_error = match pairs.len() {
            0 | 1 => scale * of_trials,
            _ => error_of_sum(pairs.iter().map(|[own, others]| of(own) - of(others))),
        };
        Criterion {
            value: total(candidate, of),
            error: scale * own_error,
            difference: total(candidate, of) - total(best, of),
            difference_error: if is_best { 0.0 } else { scale * own_error.hypot(best_error) },
            sampling_error: if is_best { 0.0 } else { sampling_error },
        }
    };
    let aic = criterion(|score| score.aic, 2.0);
    let has_sample = !is_best && !aic.sampling_error.is_nan();
    Ok(Standing {
        name: candidate.name.clone(),
        parameters: candidate.scores.iter().map(Score::parameters).sum(),
        trials: candidate.scores.iter().map(|score| score.trials).sum(),
        log_likelihood: criterion(|score| score.log_likelihood, 1.0),
        aic,
        bic: criterion(|score| score.bic, 2.0),
        weight: libm::exp(-aic.difference / 2.0),
        sampled: if has_sample {
            candidate.by.clone().unwrap_or_else(|| "trials".into())
        } else {
            String::new()
        },
        converged: candidate.scores.iter().all(|score| score.converged),
    })
}
