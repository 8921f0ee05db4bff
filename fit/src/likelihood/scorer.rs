//! A sample of trials, laid out as what must be asked of the model.

use std::collections::HashMap;
use std::ops::Range;

use psyforge_runtime::trials::Batch;
use psyforge_runtime::{Error, Result};

use super::design::Design;
use super::wiener::Passage;
use super::{Likelihood, Observation, Sample};
use crate::density::{Answers, Estimator, Query};

/// An exact likelihood can be interrupted after about this many densities.
const DENSITIES_BETWEEN_CHECKS: usize = 1 << 16;
/// The least chance of a kept response that an exact density is divided by. Below it, rounding could be mistaken for a fit.
const LEAST_CHANCE: f64 = 1e-9;

/// The chance, or the density, of some outcomes of one condition.
#[derive(Clone, Debug)]
pub(super) struct Event {
    /// The queries whose answers add up to the model's.
    queries: Range<usize>,
    /// That of a lapse.
    of_lapse: f64,
}

/// A scored trial.
#[derive(Clone, Debug)]
pub(super) struct Scored {
    pub trial: usize,
    /// How often it counts.
    pub weight: f64,
    pub observation: Observation,
    observed: Event,
    /// What would have been kept, unless anything would.
    kept: Option<Event>,
}

#[derive(Debug)]
pub(super) struct Scorer {
    pub sample: Sample,
    pub estimates: u32,
    pub trials: Vec<Scored>,
    /// That of the sample, if its inputs are not the observed ones.
    design: Option<Design>,
    /// Each with its condition.
    queries: Vec<(usize, Query)>,
    /// None if the density is exact.
    estimator: Option<Estimator>,
}

impl Event {
    /// The parts that the model and the lapses have in it.
    fn parts(&self, answers: &[f64], lapse: f64) -> [f64; 2] {
        [(1.0 - lapse) * answers[self.queries.clone()].iter().sum::<f64>(), lapse * self.of_lapse]
    }
}

/// What tells an event without a time from the others of its condition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tally {
    Chosen(usize),
    Omitted,
    Kept(usize),
}

impl Scorer {
    pub(super) fn new(
        likelihood: &Likelihood,
        (sample, estimates): (Sample, u32),
        observations: &[Observation],
        design: Option<Design>,
    ) -> Result<Scorer> {
        let conditions = &design.as_ref().unwrap_or(&likelihood.design).conditions;
        let (mut trials, mut queries, mut tallies) = (Vec::new(), Vec::new(), HashMap::new());
        for (trial, &observation) in observations.iter().enumerate() {
            let Some(row) = conditions[trial].filter(|_| observation.is_scored()) else { continue };
            let mut ask = |asked: Vec<Query>| {
                let of_lapse = asked.iter().map(|&query| likelihood.lapse_answer(trial, query)).sum();
                queries.extend(asked.iter().map(|&query| (row, query)));
                Event { queries: queries.len() - asked.len()..queries.len(), of_lapse }
            };
            let mut tally = |tally| {
                tallies
                    .entry((row, tally))
                    .or_insert_with(|| ask(likelihood.queries_of(trial, tally)))
                    .clone()
            };
            let kept = likelihood.window.kept(trial).map(|(index, _)| tally(Tally::Kept(index)));
            let observed = match observation {
                Observation::Response { choice, time: Some(time) } => ask(vec![Query::Density {
                    choice,
                    time,
                    edge: likelihood.edges.as_ref().map(|edges| edges[trial]),
                }]),
                Observation::Response { choice, time: None } => tally(Tally::Chosen(choice)),
                _ => tally(Tally::Omitted),
            };
            trials.push(Scored { trial, weight: 1.0, observation, observed, kept });
        }
        if trials.is_empty() {
            return Err(Error::NoFit("the model gave no response that could be scored".into()));
        }
        Scorer { sample, estimates, trials, design, queries, estimator: None }.with_estimator(likelihood)
    }

    /// One that only asks, and scores no trial.
    pub(super) fn asking(likelihood: &Likelihood, queries: Vec<(usize, Query)>) -> Result<Scorer> {
        let (sample, estimates) = (Sample::Observed, likelihood.estimates);
        Scorer { sample, estimates, trials: Vec::new(), design: None, queries, estimator: None }
            .with_estimator(likelihood)
    }

    fn with_estimator(self, likelihood: &Likelihood) -> Result<Scorer> {
        let bandwidth =
            likelihood.bandwidth * libm::cbrt(f64::from(likelihood.estimates) / f64::from(self.estimates));
        let experiment = &self.design(likelihood).experiment;
        let estimator = (!likelihood.is_exact)
            .then(|| Estimator::new(experiment, &likelihood.choices, bandwidth, &self.queries));
        Ok(Scorer { estimator: estimator.transpose()?, ..self })
    }

    fn design<'a>(&'a self, likelihood: &'a Likelihood) -> &'a Design {
        self.design.as_ref().unwrap_or(&likelihood.design)
    }

    /// Roughly the numbers that one point takes in memory.
    pub(super) fn numbers_per_point(&self, likelihood: &Likelihood) -> usize {
        3 * self.queries.len() + self.design(likelihood).numbers_per_point()
    }

    /// The parts that the model and the lapses have in a trial's likelihood.
    pub(super) fn parts(
        &self,
        likelihood: &Likelihood,
        scored: &Scored,
        answers: &[f64],
        point: &[f64],
    ) -> [f64; 2] {
        let lapse = likelihood.lapses[scored.trial].at(point).clamp(0.0, 1.0);
        // A simulated chance is not known to be less than that of one estimate.
        let least = if likelihood.is_exact { LEAST_CHANCE } else { 1.0 / f64::from(self.estimates) };
        let kept = scored
            .kept
            .as_ref()
            .map_or(1.0, |kept| kept.parts(answers, lapse).iter().sum::<f64>().max(least));
        scored.observed.parts(answers, lapse).map(|part| part / kept)
    }

    /// The answers at each point, and what the modeller should know of their simulations.
    pub(super) fn answer(
        &self,
        likelihood: &Likelihood,
        points: &[Vec<f64>],
        seed: u64,
    ) -> Result<(Vec<Answers>, Vec<String>)> {
        points.iter().try_for_each(|point| likelihood.check(point))?;
        let design = self.design(likelihood);
        let batch =
            Batch { points: points.len(), values: &design.values(points), estimates: self.estimates, seed };
        match &self.estimator {
            Some(estimator) => estimator.estimate(&design.experiment, batch),
            None => self.answer_exactly(likelihood, batch),
        }
    }

    /// The model gives each trial's diffusion. If noise reaches that, the answers are means over estimates.
    fn answer_exactly(&self, likelihood: &Likelihood, batch: Batch) -> Result<(Vec<Answers>, Vec<String>)> {
        let (experiment, choices) = (&self.design(likelihood).experiment, &likelihood.choices);
        let mut asked = vec![Vec::new(); experiment.rows()];
        self.queries.iter().enumerate().for_each(|(index, &(row, query))| asked[row].push((index, query)));
        let (mut answers, mut unchecked) = (vec![vec![0.0; self.queries.len()]; batch.points], 0);
        let psyforge_runtime::trials::BatchReport { flags, warnings } =
            experiment.simulate(batch, |point, row, diffusions| {
                for diffusion in diffusions.as_chunks::<5>().0 {
                    let side = |choice: usize| Passage::new(diffusion, choices.codes[choice] > 0.0);
                    let after = |choice, time: f64| {
                        if time.is_finite() { side(choice).chance_after(time) } else { 0.0 }
                    };
                    let deadline = choices.deadline.unwrap_or(f64::INFINITY);
                    for &(index, query) in &asked[row] {
                        answers[point][index] += match query {
                            Query::Density { choice, time, .. } => side(choice).density(time),
                            Query::Chosen { choice, segment } => {
                                let (start, end) = likelihood.segment(segment);
                                let from_start =
                                    if segment == 0 { side(choice).chance() } else { after(choice, start) };
                                (from_start - after(choice, end.min(deadline))).max(0.0)
                            }
                            Query::Omitted | Query::Stray => {
                                (0..choices.codes.len()).map(|choice| after(choice, deadline)).sum()
                            }
                        } / f64::from(batch.estimates);
                    }
                    unchecked += asked[row].len() + 1;
                    if unchecked >= DENSITIES_BETWEEN_CHECKS {
                        unchecked = 0;
                        experiment.check_for_interruption()?;
                    }
                }
                Ok(())
            })?;
        Ok((
            answers.into_iter().zip(flags).map(|(answers, flag)| flag.map_or(Ok(answers), Err)).collect(),
            warnings,
        ))
    }
}

impl Likelihood {
    /// The times at which a segment starts and ends.
    fn segment(&self, segment: usize) -> (f64, f64) {
        let cut = |index: usize| self.choices.cuts.get(index).map_or(f64::INFINITY, |cut| cut.time);
        (segment.checked_sub(1).map_or(0.0, cut), cut(segment))
    }

    /// The queries for a choice at any time before the deadline.
    pub(super) fn chosen(&self, choice: usize) -> impl Iterator<Item = Query> {
        (0..=self.choices.cuts.len()).map(move |segment| Query::Chosen { choice, segment })
    }

    fn queries_of(&self, trial: usize, tally: Tally) -> Vec<Query> {
        match (tally, self.window.kept(trial)) {
            // Nothing shows whether a response was withheld, or just never made.
            (Tally::Chosen(choice), _) => {
                self.chosen(choice).chain((Some(choice) == self.no_go).then_some(Query::Omitted)).collect()
            }
            (Tally::Kept(_), Some((_, kept))) => {
                let of_choice = |(choice, segments): (usize, &Vec<bool>)| {
                    self.chosen(choice)
                        .zip(segments)
                        .filter(|(_, is_kept)| **is_kept)
                        .map(|(query, _)| query)
                        .collect::<Vec<_>>()
                };
                kept.responses
                    .iter()
                    .enumerate()
                    .flat_map(of_choice)
                    .chain(kept.silence.then_some(Query::Omitted))
                    .collect()
            }
            _ => vec![Query::Omitted],
        }
    }

    /// What a lapse answers to a query: any choice, at any time within the lapse range.
    fn lapse_answer(&self, trial: usize, query: Query) -> f64 {
        let ((low, high), choices) = (self.lapse_range, self.labels.len() as f64);
        let deadline = self.deadline(trial).unwrap_or(f64::INFINITY);
        let after = |time: f64| ((high - time.min(deadline)) / (high - low)).clamp(0.0, 1.0);
        match query {
            Query::Density { time, .. } => f64::from((low..=high).contains(&time)) / (choices * (high - low)),
            Query::Chosen { segment, .. } => {
                (after(self.segment(segment).0) - after(self.segment(segment).1)) / choices
            }
            Query::Omitted | Query::Stray => after(deadline),
        }
    }
}
