//! Scores points in batches, and adds up the logs of their trials' likelihoods.

use std::sync::Arc;

use psyforge_runtime::{Flag, Result};
use serde::{Deserialize, Serialize};

use super::cells::Extended;
use super::design::Design;
use super::scorer::{Scored, Scorer};
use super::smooth::Sloped;
use super::{Likelihood, Observation};
use crate::density::{Answers, Estimator, Evaluation, NO_GRADIENT};
use crate::random::Draws;
use crate::{derive_seed, refuse};

/// The most points in a batch.
const MOST_POINTS: usize = 512;
/// Bounds the host's memory: a batch has fewer points if they would take more numbers than this.
const MOST_NUMBERS: usize = 1 << 23;

/// Which trials are scored.
///
/// A checkpoint stores scores under a hash of the serialised sample. The drawn samples are serialised with the name of
/// their generator, so the scores that an earlier generator gave for the same seed are never taken for theirs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Sample {
    Observed,
    /// As many trials as were observed, drawn from the observed trials with replacement.
    #[serde(rename = "ResampledWithChaCha20")]
    Resampled {
        seed: u64,
    },
    /// The model's own responses at a point.
    #[serde(rename = "SimulatedWithChaCha20")]
    Simulated {
        seed: u64,
        point: Vec<f64>,
    },
}

/// Some points to score, in a form that can be sent to any process that holds the likelihood.
///
/// It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub(crate) sample: Sample,
    /// Which draw of the noise to use. 0 is the likelihood's own.
    pub(crate) noise: u32,
    pub(crate) estimates: u32,
    #[serde(default, skip_serializing_if = "Estimator::is_default")]
    pub(crate) estimator: Estimator,
    pub(crate) points: Vec<Vec<f64>>,
    /// Whether each point's score is followed by its derivatives, two to a [`Score`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) wants_slopes: bool,
}

impl Request {
    /// How many [`Score`]s answer it.
    pub(crate) fn scores(&self) -> usize {
        self.points.iter().map(|point| 1 + if self.wants_slopes { point.len().div_ceil(2) } else { 0 }).sum()
    }
}

/// The log-likelihood of the possible trials, and the number of impossible ones. Both are NaN if the point is flagged.
/// A measurement has the standard error in place of that number.
#[doc(hidden)]
pub type Score = [f64; 2];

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

    /// The log-likelihood at a point, and its derivative with respect to each coordinate.
    ///
    /// Where the log-likelihood is minus infinity the derivatives are 0. It is an error unless the likelihood
    /// [has a gradient](Self::has_gradient).
    pub fn gradient(&self, point: &[f64]) -> Result<(f64, Vec<f64>)> {
        Ok(self.gradients(&[point.to_vec()])?.remove(0))
    }

    /// Like [`gradient`](Self::gradient) for several points, all in one launch as far as they fit.
    pub fn gradients(&self, points: &[Vec<f64>]) -> Result<Vec<(f64, Vec<f64>)>> {
        let scorer = self.own_scorer()?;
        let finish = |([sum, impossible], slopes): Sloped| {
            if impossible == 0.0 { (sum, slopes) } else { (f64::NEG_INFINITY, vec![0.0; slopes.len()]) }
        };
        Ok(self.score_smoothly(&scorer, points, true)?.into_iter().map(finish).collect())
    }

    pub(super) fn score_smoothly(
        &self,
        scorer: &Scorer,
        points: &[Vec<f64>],
        wants_slopes: bool,
    ) -> Result<Vec<Sloped>> {
        let Some(smooth) = scorer.smooth(self)? else { return refuse(NO_GRADIENT) };
        points.iter().try_for_each(|point| self.check(point))?;
        let (design, mut scores) = (scorer.design(self), Vec::new());
        let numbers = smooth.numbers_per_point() + design.numbers_per_point();
        for points in points.chunks((MOST_NUMBERS / numbers).clamp(1, MOST_POINTS)) {
            let (sloped, warnings) = smooth.score(design, points, wants_slopes)?;
            self.keep_warnings(warnings);
            for (sloped, point) in sloped.into_iter().zip(points) {
                let flagged = || ([f64::NAN; 2], vec![0.0; if wants_slopes { point.len() } else { 0 }]);
                let (score, mut slopes) = sloped.unwrap_or_else(flagged);
                for (axis, slope) in slopes.iter_mut().enumerate().filter(|(_, slope)| !slope.is_finite()) {
                    *slope = self.difference_quotient(scorer, point, axis, score[0])?;
                }
                scores.push((score, slopes));
            }
        }
        Ok(scores)
    }

    /// Stands in for a derivative that an overflow has spoilt on its way through the model.
    fn difference_quotient(&self, scorer: &Scorer, point: &[f64], axis: usize, value: f64) -> Result<f64> {
        let steps = [1.0, -1.0].map(|sign| sign * 1e-6 * (1.0 + point[axis].abs()));
        let moved = steps.map(|step| [&point[..axis], &[point[axis] + step], &point[axis + 1..]].concat());
        let scores = self.score_smoothly(scorer, &moved, false)?;
        let mut possible = scores.iter().zip(steps).filter(|(([_, impossible], _), _)| *impossible == 0.0);
        Ok(possible.next().map_or(0.0, |(([sum, _], _), step)| (sum - value) / step))
    }

    /// The log-likelihood of each trial at a point. A trial that is not scored reads NaN.
    pub fn pointwise(&self, point: &[f64]) -> Result<Vec<f64>> {
        let mut logs = vec![f64::NAN; self.data.rows.len()];
        self.each_pointwise(&[point.to_vec()], |trial, log| logs[trial] = log).map(|()| logs)
    }

    /// Gives `visit` each scored trial and its log-likelihood, point by point.
    pub(crate) fn each_pointwise(
        &self,
        points: &[Vec<f64>],
        mut visit: impl FnMut(usize, f64),
    ) -> Result<()> {
        let scorer = self.own_scorer()?;
        for points in points.chunks((MOST_NUMBERS / scorer.numbers_per_point(self)).clamp(1, MOST_POINTS)) {
            let Evaluation { answers, warnings } = scorer.answer(self, points, self.seed())?;
            self.keep_warnings(warnings);
            for (answers, point) in answers.iter().zip(self.design.extend(points)) {
                for scored in &scorer.trials {
                    let likelihood = answers
                        .as_ref()
                        .map(|answers| self.trial_likelihood(&scorer, scored, answers, &point));
                    visit(scored.trial, libm::log(likelihood.unwrap_or(0.0)));
                }
            }
        }
        Ok(())
    }

    /// Why the log-likelihood at a point is minus infinity, if it is.
    pub fn explain(&self, point: &[f64]) -> Result<Option<String>> {
        let scorer = self.own_scorer()?;
        let answers = match self.answer_one(&scorer, point)? {
            Ok(answers) => answers,
            Err(flag) => return Ok(Some(self.describe_flag(&self.design, &flag))),
        };
        let point = &self.design.cells.extend(point);
        let is_impossible = |scored: &&Scored| self.trial_likelihood(&scorer, scored, &answers, point) == 0.0;
        let impossible: Vec<&Scored> = scorer.trials.iter().filter(is_impossible).collect();
        let Some(first) = impossible.first() else { return Ok(None) };
        let what = match first.observation {
            Observation::Response { time: Some(time), .. } if self.problem.choice.is_none() => {
                format!("a response at {time} s")
            }
            Observation::Response { choice, time: Some(time) } => {
                format!("the choice {} at {time} s", self.data.labels[choice])
            }
            Observation::Response { choice, time: None } => {
                format!("the choice {}", self.data.labels[choice])
            }
            _ => "an omission".into(),
        };
        let (verb, more) =
            if self.density.is_exact() { ("cannot give", "") } else { ("never gave", ", simulate more") };
        let others = if impossible.len() > 1 {
            format!(", nor {} more of the trials", impossible.len() - 1)
        } else {
            String::new()
        };
        let remedy = if self.lapse_range().is_some() { "widen the lapse range" } else { "allow for lapses" };
        let advice = match self.hint_of_milliseconds().filter(|_| 2 * impossible.len() > scorer.trials.len())
        {
            Some(hint) => hint,
            None => format!("{remedy}{more}, or mask such trials"),
        };
        let message = format!("the model {verb} {what}{others}, so the likelihood is 0; {advice}");
        Ok(Some(self.data.table.row_error(self.data.rows[first.trial], message).to_string()))
    }

    pub(super) fn describe_flag(&self, design: &Design, flag: &Flag) -> String {
        let trial = design.conditions.iter().position(|&condition| condition == Some(flag.trial as usize));
        let message = format!("`{}` {}", flag.subject, flag.complaint());
        trial.map_or(message.clone(), |trial| {
            self.data.table.row_error(self.data.rows[trial], message).to_string()
        })
    }

    pub(crate) fn request(&self, points: &[Vec<f64>]) -> Request {
        Request {
            sample: Sample::Observed,
            noise: 0,
            estimates: self.resolution.estimates,
            estimator: self.resolution.estimator,
            points: points.to_vec(),
            wants_slopes: false,
        }
    }

    /// The score of each of a request's points.
    #[doc(hidden)]
    pub fn score(&self, request: &Request) -> Result<Vec<Score>> {
        let seed =
            if request.noise == 0 { self.seed() } else { derive_seed(self.seed(), "noise", request.noise) };
        if request.estimator == Estimator::Measuring {
            return request.points.iter().map(|point| self.measure(request, point, seed)).collect();
        }
        let scorer = self.scorer(&request.sample, request.estimates, request.estimator)?;
        if self.has_gradient() || request.wants_slopes {
            let sloped = self.score_smoothly(&scorer, &request.points, request.wants_slopes)?;
            let flatten = |(score, slopes): &Sloped| {
                let pairs = slopes.chunks(2).map(|pair| [pair[0], pair[pair.len() - 1]]);
                [*score].into_iter().chain(pairs).collect::<Vec<_>>()
            };
            return Ok(sloped.iter().flat_map(flatten).collect());
        }
        let mut scores = Vec::new();
        for points in
            request.points.chunks((MOST_NUMBERS / scorer.numbers_per_point(self)).clamp(1, MOST_POINTS))
        {
            let Evaluation { answers, warnings } = scorer.answer(self, points, seed)?;
            self.keep_warnings(warnings);
            for (answers, point) in answers.into_iter().zip(points) {
                scores.push(answers.map_or([f64::NAN; 2], |answers| self.sum_logs(&scorer, &answers, point)));
                self.design.experiment.check_for_interruption()?;
            }
        }
        Ok(scores)
    }

    pub(super) fn sum_logs(&self, scorer: &Scorer, answers: &[f64], point: &[f64]) -> Score {
        let point = &scorer.design(self).cells.extend(point);
        let add = |[sum, impossible]: Score, scored: &Scored| match self
            .trial_likelihood(scorer, scored, answers, point)
        {
            likelihood if likelihood > 0.0 => [sum + scored.weight * libm::log(likelihood), impossible],
            _ => [sum, impossible + scored.weight],
        };
        scorer.trials.iter().fold([0.0; 2], add)
    }

    pub(super) fn trial_likelihood(
        &self,
        scorer: &Scorer,
        scored: &Scored,
        answers: &[f64],
        point: &Extended,
    ) -> f64 {
        scorer.parts(self, scored, answers, point).iter().sum()
    }

    pub(super) fn check(&self, point: &[f64]) -> Result<()> {
        let names = || self.free().iter().map(|free| free.name.as_str()).collect::<Vec<_>>().join(", ");
        match point.len() == self.free().len() {
            true => Ok(()),
            false => {
                refuse(format!("a point has {} numbers, not {}: {}", self.free().len(), point.len(), names()))
            }
        }
    }

    pub(super) fn answer_one(&self, scorer: &Scorer, point: &[f64]) -> Result<Answers> {
        let Evaluation { mut answers, warnings } = scorer.answer(self, &[point.to_vec()], self.seed())?;
        self.keep_warnings(warnings);
        Ok(answers.remove(0))
    }

    pub(super) fn scorer(
        &self,
        sample: &Sample,
        estimates: u32,
        estimator: Estimator,
    ) -> Result<Arc<Scorer>> {
        if let Some(scorer) = self.latest().scorer.clone().filter(|scorer| {
            scorer.sample == *sample
                && (scorer.resolution.estimates, scorer.resolution.estimator) == (estimates, estimator)
        }) {
            return Ok(scorer);
        }
        let key = (sample.clone(), self.resolution.with(estimates, estimator));
        let mut scorer = match sample {
            Sample::Simulated { seed, point } => {
                let simulation = self.simulation(point, *seed)?;
                let design =
                    simulation.table.map(|table| self.redesign(&table, self.plan.order())).transpose()?;
                Scorer::new(self, key, &self.data.window.mask(&simulation.observations), design)?
            }
            Sample::Observed | Sample::Resampled { .. } => {
                Scorer::new(self, key, &self.data.observations, None)?
            }
        };
        if let Sample::Resampled { seed } = sample {
            let (mut rng, count) = (Draws::new(*seed), scorer.trials.len());
            scorer.trials.iter_mut().for_each(|scored| scored.weight = 0.0);
            (0..count).for_each(|_| scorer.trials[rng.index(count)].weight += 1.0);
        }
        Ok(self.latest().scorer.insert(Arc::new(scorer)).clone())
    }
}
