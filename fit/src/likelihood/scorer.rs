//! Turns trials into queries of the density, and the answers into each trial's likelihood.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use psyforge_runtime::trials::Batch;
use psyforge_runtime::{Error, Result};

use super::cells::Extended;
use super::design::Design;
use super::smooth::Smooth;
use super::{Likelihood, Observation, Sample};
use crate::density::{Evaluation, Evaluator, Query, Resolution};

/// The chance, or the density, of some outcomes of one condition.
#[derive(Clone, Debug)]
pub(super) struct Event {
    /// The queries whose answers add up to the model's chance or density.
    pub queries: Range<usize>,
    /// The chance or the density of the same outcomes in a lapse.
    pub of_lapse: f64,
}

/// A scored trial.
#[derive(Clone, Debug)]
pub(super) struct Scored {
    pub trial: usize,
    /// How often it counts: 1, except in a resampling.
    pub weight: f64,
    pub observation: Observation,
    pub observed: Event,
    /// The outcomes that the data would have kept, if it would have dropped some.
    pub kept: Option<Event>,
}

/// The scored trials of one sample, with the density prepared for their queries.
pub(super) struct Scorer {
    pub sample: Sample,
    pub resolution: Resolution,
    pub trials: Vec<Scored>,
    /// The sample's own design, if its inputs are not the observed ones.
    design: Option<Design>,
    /// The queries that the evaluator answers at each point, each with its row.
    pub queries: Vec<(usize, Query)>,
    evaluator: Evaluator,
    pub least_chance: f64,
    /// The same trials for a density with derivatives, once they have been needed.
    smooth: OnceLock<Smooth>,
}

impl Event {
    /// The model's term and the lapses' term, which add up to the event's chance or density.
    fn parts(&self, answers: &[f64], lapse: f64) -> [f64; 2] {
        [(1.0 - lapse) * answers[self.queries.clone()].iter().sum::<f64>(), lapse * self.of_lapse]
    }
}

/// An event without a time. All the trials of a condition that have the same tally share its queries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tally {
    Chosen(usize),
    Omitted,
    Kept(usize),
}

impl Scorer {
    pub(super) fn new(
        likelihood: &Likelihood,
        (sample, resolution): (Sample, Resolution),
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
            let kept = likelihood.data.window.kept(trial).map(|(index, _)| tally(Tally::Kept(index)));
            let observed = match observation {
                Observation::Response { choice, time: Some(time) } => ask(vec![Query::Density {
                    choice,
                    time,
                    model_deadline: likelihood.data.model_deadline(trial),
                }]),
                Observation::Response { choice, time: None } => tally(Tally::Chosen(choice)),
                _ => tally(Tally::Omitted),
            };
            trials.push(Scored { trial, weight: 1.0, observation, observed, kept });
        }
        if trials.is_empty() {
            return Err(Error::NoFit("the model gave no response that could be scored".into()));
        }
        Ok(Scorer { sample, trials, ..Scorer::prepare(likelihood, resolution, design, &queries)? })
    }

    /// A scorer that only answers some queries, each with its condition, and scores no trial.
    pub(super) fn asking(likelihood: &Likelihood, queries: Vec<(usize, Query)>) -> Result<Scorer> {
        Scorer::prepare(likelihood, likelihood.resolution, None, &queries)
    }

    fn prepare(
        likelihood: &Likelihood,
        resolution: Resolution,
        design: Option<Design>,
        queries: &[(usize, Query)],
    ) -> Result<Scorer> {
        let Likelihood { density, .. } = likelihood;
        let in_use = design.as_ref().unwrap_or(&likelihood.design);
        let experiment = &in_use.experiment;
        Ok(Scorer {
            sample: Sample::Observed,
            resolution,
            trials: Vec::new(),
            queries: queries.to_vec(),
            smooth: OnceLock::new(),
            evaluator: density.prepare(experiment, &likelihood.choices_of(in_use), resolution, queries)?,
            least_chance: density.least_chance(resolution.estimates),
            design,
        })
    }

    /// The trials as terms of the density, if that has derivatives.
    pub(super) fn smooth(&self, likelihood: &Likelihood) -> Result<Option<&Smooth>> {
        if let Some(directions) = likelihood.density.directions().filter(|_| self.smooth.get().is_none()) {
            _ = self.smooth.set(Smooth::new(likelihood, self, directions)?);
        }
        Ok(self.smooth.get())
    }

    pub(super) fn design<'a>(&'a self, likelihood: &'a Likelihood) -> &'a Design {
        self.design.as_ref().unwrap_or(&likelihood.design)
    }

    /// Roughly the numbers that one point takes in memory.
    pub(super) fn numbers_per_point(&self, likelihood: &Likelihood) -> usize {
        3 * self.queries.len() + self.design(likelihood).numbers_per_point()
    }

    /// The model's term and the lapses' term, which add up to a trial's likelihood. If the data has a window, both terms
    /// are divided by the chance of an outcome that the window keeps.
    pub(super) fn parts(
        &self,
        likelihood: &Likelihood,
        scored: &Scored,
        answers: &[f64],
        point: &Extended,
    ) -> [f64; 2] {
        let lapse = self.design(likelihood).lapse(scored.trial, point);
        let kept = scored
            .kept
            .as_ref()
            .map_or(1.0, |kept| kept.parts(answers, lapse).iter().sum::<f64>().max(self.least_chance));
        scored.observed.parts(answers, lapse).map(|part| part / kept)
    }

    /// The answers at each point, and what the modeller should know of their simulations.
    pub(super) fn answer(
        &self,
        likelihood: &Likelihood,
        points: &[Vec<f64>],
        seed: u64,
    ) -> Result<Evaluation> {
        points.iter().try_for_each(|point| likelihood.check(point))?;
        let design = self.design(likelihood);
        let points = &design.extend(points);
        let batch = Batch {
            points: points.len(),
            values: &design.values(points),
            estimates: self.resolution.estimates,
            seed,
        };
        let mut evaluation = (self.evaluator)(&design.experiment, batch)?;
        for (answers, point) in evaluation.answers.iter_mut().zip(points) {
            design.flag_of_lapses(point).into_iter().for_each(|flag| *answers = Err(flag));
        }
        Ok(evaluation)
    }
}

impl Likelihood {
    fn queries_of(&self, trial: usize, tally: Tally) -> Vec<Query> {
        match (tally, self.data.window.kept(trial)) {
            // The data cannot tell a withheld response from a missed one, so the no-go choice includes omissions.
            (Tally::Chosen(choice), _) => self
                .data
                .choices
                .chosen(choice)
                .chain((Some(choice) == self.data.no_go).then_some(Query::Omitted))
                .collect(),
            (Tally::Kept(_), Some((_, kept))) => {
                let of_choice = |(choice, segments): (usize, &Vec<bool>)| {
                    self.data
                        .choices
                        .chosen(choice)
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

    /// The answer to a query in a trial that is a lapse. All choices, and all times in the lapse range, are equally likely.
    pub(super) fn lapse_answer(&self, trial: usize, query: Query) -> f64 {
        let ((low, high), choices) = (self.lapse_times, self.data.labels.len() as f64);
        let deadline = self.data.deadline(trial).unwrap_or(f64::INFINITY);
        let after = |time: f64| ((high - time.min(deadline)) / (high - low)).clamp(0.0, 1.0);
        match query {
            Query::Density { time, .. } => f64::from((low..=high).contains(&time)) / (choices * (high - low)),
            Query::Chosen { segment, .. } => {
                (after(self.data.choices.segment(segment).0) - after(self.data.choices.segment(segment).1))
                    / choices
            }
            Query::Omitted => after(deadline),
            Query::Unlisted => 0.0,
        }
    }
}
