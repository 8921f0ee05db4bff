//! From a point to the likelihood of each trial.

use std::sync::{Arc, PoisonError};

use fcmaes_core::Rng;
use psyforge_runtime::responses::{Batch, Estimator, Query};
use psyforge_runtime::{Error, Flag, Result};
use serde::{Deserialize, Serialize};

use super::wiener::Passage;
use super::{Likelihood, Observation};
use crate::{derive_seed, refuse};

/// Points are simulated this many at a time, at most, which bounds the memory of a long list.
const MOST_POINTS: usize = 512;
/// The share of simulated responses that may be none of the choices before that is worth a warning.
const TOLERATED_STRAYS: f64 = 0.01;

/// Which trials are scored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Sample {
    Observed,
    /// As many as were observed, drawn from them with replacement.
    Resampled(u32),
    /// The model's own responses at a point.
    Simulated(u32, Vec<f64>),
}

/// Some points to score, which any process that holds the likelihood can do. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub(crate) sample: Sample,
    /// 0 for the likelihood's own.
    pub(crate) noise: u32,
    pub(crate) estimates: u32,
    pub(crate) points: Vec<Vec<f64>>,
}

/// The log-likelihood of the possible trials, and the number of impossible ones. Both are NaN if the point is flagged.
#[doc(hidden)]
pub type Score = [f64; 2];

/// A sample, laid out for scoring.
#[derive(Debug)]
pub(super) struct Scorer {
    sample: Sample,
    estimates: u32,
    /// Each scored trial, with how often it counts.
    trials: Vec<(usize, f64)>,
    /// Its condition, and what is asked of that.
    queries: Vec<(usize, Query)>,
    /// None if the density is exact.
    estimator: Option<Estimator>,
}

/// The answer to each query, unless a simulation was flagged.
type Answers = std::result::Result<Vec<f64>, Flag>;

impl Likelihood {
    /// The log-likelihood at each point, all in one launch as far as they fit.
    ///
    /// It is minus infinity where a trial is impossible or a simulation is flagged; [`explain`](Self::explain) says which.
    pub fn evaluate(&self, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        let scores = self.score(&self.request(points))?;
        Ok(scores
            .into_iter()
            .map(|[sum, impossible]| if impossible == 0.0 { sum } else { f64::NEG_INFINITY })
            .collect())
    }

    /// The log-likelihood of each trial at a point. It is NaN for one that is not scored.
    pub fn pointwise(&self, point: &[f64]) -> Result<Vec<f64>> {
        let scorer = self.scorer(&Sample::Observed, self.estimates)?;
        let mut logs = vec![f64::NAN; self.rows.len()];
        let answers = self.answer_one(&scorer, point)?;
        for (index, &(trial, _)) in scorer.trials.iter().enumerate() {
            let likelihood =
                answers.as_ref().map(|answers| self.with_lapses(&scorer, index, answers[index], point));
            logs[trial] = libm::log(likelihood.unwrap_or(0.0));
        }
        Ok(logs)
    }

    /// Why the log-likelihood at a point is minus infinity, if it is.
    pub fn explain(&self, point: &[f64]) -> Result<Option<String>> {
        let scorer = self.scorer(&Sample::Observed, self.estimates)?;
        let answers = match self.answer_one(&scorer, point)? {
            Ok(answers) => answers,
            Err(flag) => return Ok(Some(self.describe_flag(&flag))),
        };
        let is_impossible = |&index: &usize| self.with_lapses(&scorer, index, answers[index], point) == 0.0;
        let impossible: Vec<usize> = (0..answers.len()).filter(is_impossible).collect();
        let Some(&first) = impossible.first() else { return Ok(None) };
        let what = match scorer.queries[first].1 {
            Query::Density { time, .. } if self.problem.choice.is_none() => format!("a response at {time} s"),
            Query::Density { choice, time, .. } => format!("the choice {} at {time} s", self.labels[choice]),
            Query::Chosen(choice) => format!("the choice {}", self.labels[choice]),
            Query::Omitted | Query::Stray => "an omission".into(),
        };
        let (verb, more) =
            if self.is_exact { ("cannot give", "") } else { ("never gave", ", take more estimates") };
        let others = if impossible.len() > 1 {
            format!(", nor {} more of the trials", impossible.len() - 1)
        } else {
            String::new()
        };
        let remedy = if self.lapse_range().is_some() { "widen the lapse range" } else { "allow for lapses" };
        let message = format!(
            "the model {verb} {what}{others}, so the likelihood is 0; {remedy}{more}, or mask such trials"
        );
        Ok(Some(self.table.row_error(self.rows[scorer.trials[first].0], message).to_string()))
    }

    pub(super) fn describe_flag(&self, flag: &Flag) -> String {
        let trial =
            self.design.conditions.iter().position(|&condition| condition == Some(flag.trial as usize));
        let message = format!("`{}` {}", flag.subject, flag.complaint());
        trial.map_or(message.clone(), |trial| self.table.row_error(self.rows[trial], message).to_string())
    }

    pub(crate) fn request(&self, points: &[Vec<f64>]) -> Request {
        Request { sample: Sample::Observed, noise: 0, estimates: self.estimates, points: points.to_vec() }
    }

    /// The score of each of a request's points.
    #[doc(hidden)]
    pub fn score(&self, request: &Request) -> Result<Vec<Score>> {
        let scorer = self.scorer(&request.sample, request.estimates)?;
        let seed =
            if request.noise == 0 { self.seed() } else { derive_seed(self.seed(), "noise", request.noise) };
        let mut scores = Vec::new();
        for points in request.points.chunks(MOST_POINTS) {
            for (answers, point) in self.answer(&scorer, points, seed)?.into_iter().zip(points) {
                scores.push(answers.map_or([f64::NAN; 2], |answers| self.add_up(&scorer, &answers, point)));
            }
        }
        Ok(scores)
    }

    fn add_up(&self, scorer: &Scorer, answers: &[f64], point: &[f64]) -> Score {
        let add = |[sum, impossible]: Score, (index, &(_, weight))| match self.with_lapses(
            scorer,
            index,
            answers[index],
            point,
        ) {
            likelihood if likelihood > 0.0 => [sum + weight * libm::log(likelihood), impossible],
            _ => [sum, impossible + weight],
        };
        scorer.trials.iter().enumerate().fold([0.0; 2], add)
    }

    /// Mixes the model's answer to a query with that of a guess.
    fn with_lapses(&self, scorer: &Scorer, index: usize, answer: f64, point: &[f64]) -> f64 {
        let (trial, (low, high), choices) =
            (scorer.trials[index].0, self.lapse_range, self.labels.len() as f64);
        let late = || {
            self.deadline(trial).map_or(0.0, |deadline| ((high - deadline) / (high - low)).clamp(0.0, 1.0))
        };
        let guess = match scorer.queries[index].1 {
            Query::Density { time, .. } => f64::from((low..=high).contains(&time)) / (choices * (high - low)),
            Query::Chosen(_) => (1.0 - late()) / choices,
            Query::Omitted | Query::Stray => late(),
        };
        let lapse = self.lapses[trial].at(point).clamp(0.0, 1.0);
        (1.0 - lapse) * answer + lapse * guess
    }

    /// What looks wrong with how the data and the model code their choices, going by the responses at a point.
    pub(crate) fn doubts(&self, point: &[f64]) -> Result<Vec<String>> {
        if self.is_exact {
            return Ok(Vec::new());
        }
        let (rows, count) = (self.conditions(), self.labels.len());
        let asked = || (0..count).map(Query::Chosen).chain([Query::Stray]);
        let queries: Vec<_> = asked().flat_map(|query| (0..rows).map(move |row| (row, query))).collect();
        let estimator =
            Some(Estimator::new(&self.design.experiment, &self.choices, self.bandwidth, &queries)?);
        let scorer = Scorer {
            sample: Sample::Observed,
            estimates: self.estimates,
            trials: Vec::new(),
            queries,
            estimator,
        };
        let Ok(answers) = self.answer_one(&scorer, point)? else { return Ok(Vec::new()) };
        let shares: Vec<f64> =
            answers.chunks(rows).map(|answers| answers.iter().sum::<f64>() / rows as f64).collect();

        let is_observed = |wanted| {
            self.observations
                .iter()
                .any(|seen| matches!(seen, Observation::Response { choice, .. } if *choice == wanted))
        };
        let unmade = (0..count).filter(|&choice| shares[choice] == 0.0 && is_observed(choice));
        let unmade = unmade.map(|choice| {
            format!("the model never makes the choice {}, which the data has", self.labels[choice])
        });
        let strays = (shares[count] > TOLERATED_STRAYS).then(|| {
            format!(
                "{:.0}% of the model's responses are none of the choices {}",
                100.0 * shares[count],
                self.labels.join(", ")
            )
        });
        Ok(unmade.chain(strays).collect())
    }

    pub(super) fn check(&self, point: &[f64]) -> Result<()> {
        let names = || self.free.iter().map(|free| free.name.as_str()).collect::<Vec<_>>().join(", ");
        match point.len() == self.free.len() {
            true => Ok(()),
            false => {
                refuse(format!("a point has {} numbers, not {}: {}", self.free.len(), point.len(), names()))
            }
        }
    }

    fn answer_one(&self, scorer: &Scorer, point: &[f64]) -> Result<Answers> {
        Ok(self.answer(scorer, &[point.to_vec()], self.seed())?.remove(0))
    }

    fn answer(&self, scorer: &Scorer, points: &[Vec<f64>], seed: u64) -> Result<Vec<Answers>> {
        points.iter().try_for_each(|point| self.check(point))?;
        let batch = Batch {
            points: points.len(),
            values: &self.design.values(points),
            estimates: scorer.estimates,
            seed,
        };
        match &scorer.estimator {
            Some(estimator) => estimator.estimate(&self.design.experiment, batch),
            None => self.answer_exactly(scorer, batch),
        }
    }

    /// The model gives each trial's diffusion. If noise reaches that, the answers are means over estimates.
    fn answer_exactly(&self, scorer: &Scorer, batch: Batch) -> Result<Vec<Answers>> {
        let mut asked = vec![Vec::new(); self.conditions()];
        scorer.queries.iter().enumerate().for_each(|(index, &(row, query))| asked[row].push((index, query)));
        let mut answers = vec![vec![0.0; scorer.queries.len()]; batch.points];
        let flags = self.design.experiment.simulate(batch, |point, row, diffusions| {
            for diffusion in diffusions.as_chunks::<5>().0 {
                let sides: Vec<Passage> =
                    self.choices.codes.iter().map(|&code| Passage::new(diffusion, code > 0.0)).collect();
                let late = |side: &Passage| {
                    self.choices.deadline.map_or(0.0, |deadline| side.chance_after(deadline))
                };
                for &(index, query) in &asked[row] {
                    answers[point][index] += match query {
                        Query::Density { choice, time, .. } => sides[choice].density(time),
                        Query::Chosen(choice) => sides[choice].chance() - late(&sides[choice]),
                        Query::Omitted | Query::Stray => sides.iter().map(late).sum(),
                    } / f64::from(batch.estimates);
                }
            }
        })?;
        Ok(answers.into_iter().zip(flags).map(|(answers, flag)| flag.map_or(Ok(answers), Err)).collect())
    }

    fn scorer(&self, sample: &Sample, estimates: u32) -> Result<Arc<Scorer>> {
        let latest = || self.scorer.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(scorer) =
            latest().clone().filter(|scorer| scorer.sample == *sample && scorer.estimates == estimates)
        {
            return Ok(scorer);
        }
        let observations = match sample {
            Sample::Simulated(index, point) => {
                self.simulate(point, derive_seed(self.seed(), "recovery", *index))?
            }
            Sample::Observed | Sample::Resampled(_) => self.observations.clone(),
        };
        let query = |(trial, observation): (usize, &Observation)| {
            let query = match *observation {
                Observation::Response { choice, time: Some(time) } => {
                    Query::Density { choice, time, edge: self.edges.as_ref().map(|edges| edges[trial]) }
                }
                Observation::Response { choice, time: None } => Query::Chosen(choice),
                Observation::Omission => Query::Omitted,
                Observation::Missing | Observation::Masked => return None,
            };
            Some(((trial, 1.0), (self.design.conditions[trial]?, query)))
        };
        let (mut trials, queries): (Vec<(usize, f64)>, Vec<_>) =
            observations.iter().enumerate().filter_map(query).unzip();
        if queries.is_empty() {
            return Err(Error::NoFit("the model gave no response that could be scored".into()));
        } else if let Sample::Resampled(index) = sample {
            let (mut rng, count) = (Rng::new(derive_seed(self.seed(), "bootstrap", *index)), trials.len());
            trials.iter_mut().for_each(|(_, weight)| *weight = 0.0);
            (0..count).for_each(|_| trials[rng.int_below(count as i64) as usize].1 += 1.0);
        }
        let bandwidth = self.bandwidth * libm::cbrt(f64::from(self.estimates) / f64::from(estimates));
        let estimator = (!self.is_exact)
            .then(|| Estimator::new(&self.design.experiment, &self.choices, bandwidth, &queries));
        let scorer =
            Scorer { sample: sample.clone(), estimates, trials, queries, estimator: estimator.transpose()? };
        Ok(latest().insert(Arc::new(scorer)).clone())
    }
}
