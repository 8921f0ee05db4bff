//! A density that is fitted to the simulated responses of many rows at once.
//!
//! The log of a choice's density is a spline in time, whose coefficients are polynomials in whatever differs between
//! the rows. So a covariate of a thousand levels needs hardly more simulations than three conditions do. The spline is
//! fitted by maximum likelihood and does not blur, so it leaves the leading edge of the fast responses where it is.
//!
//! | File | Job |
//! | --- | --- |
//! | `tree` | Sorts the rows into neighbourhoods, and picks those to simulate |
//! | `responses` | Brings their responses to the host |
//! | `task` | Finds the neighbourhoods that can share a surface, which are the *pools* |
//! | `pool` | Chooses the surface of one, and answers its queries |
//! | `axis`, `polynomial` | The surface's shape in time, and across rows |
//! | `regression`, `misfit` | Fit the surface, and test it |

mod axis;
mod misfit;
mod polynomial;
mod pool;
mod regression;
mod responses;
mod task;
mod tree;

use psyforge_runtime::Result;
use psyforge_runtime::trials::{Batch, Experiment};

use responses::Responses;
pub(crate) use responses::step_of_times;
use task::{Answer, Asked, Simulations, Task};
pub(crate) use tree::Features;
use tree::Tree;

use crate::density::{Answers, Choices, Evaluation, Query};

/// The number of estimates is that of each of this many rows. If there are more rows, they share those simulations.
pub(crate) const NOMINAL_ROWS: usize = 128;
/// A measurement splits each row's estimates into this many groups, whose differences give the Monte Carlo error.
const GROUPS: usize = 32;
/// Only some rows are simulated if each would otherwise get fewer estimates than this. That saves work on the host.
const ESTIMATES_PER_ANCHOR: usize = 500;
/// With more features than this, a sample of the rows cannot stand for the others.
const MOST_SAMPLED_FEATURES: usize = 3;
/// The host holds about this many responses at once, unless one point has more.
const MOST_HELD: usize = 1 << 23;
/// The queries of a sequence are shared among the host's threads in parts of this many.
const QUERIES_PER_TASK: usize = 64;
/// Responses are counted up to this many times the slowest that is asked about.
const BEYOND_SLOWEST: f64 = 1.5;

/// The pooled density, prepared for some queries.
pub(super) struct Pooled {
    choices: Choices,
    /// The queries about each outcome. Until a point has its tree, a position is a row.
    outcomes: Vec<(Query, Vec<Asked>)>,
    queries: usize,
    latest: f64,
    measures_error: bool,
}

impl Pooled {
    /// If it `measures_error`, each point gets several lists of answers: see [`Estimator::Measuring`](crate::density::Estimator).
    pub(super) fn new(choices: &Choices, queries: &[(usize, Query)], measures_error: bool) -> Pooled {
        let (mut outcomes, mut slowest) = (Vec::<(Query, Vec<Asked>)>::new(), 0.0_f64);
        for (index, &(position, query)) in queries.iter().enumerate() {
            let (outcome, time) = match query {
                Query::Density { choice, time, .. } => {
                    (Query::Density { choice, time: 0.0, model_deadline: None }, time)
                }
                _ => (query, 0.0),
            };
            slowest = slowest.max(time);
            let asked = Asked { position, index, time };
            match outcomes.iter_mut().find(|(other, _)| *other == outcome) {
                Some((_, all)) => all.push(asked),
                None => outcomes.push((outcome, vec![asked])),
            }
        }
        Pooled {
            choices: choices.clone(),
            outcomes,
            queries: queries.len(),
            latest: BEYOND_SLOWEST * slowest,
            measures_error,
        }
    }

    pub(super) fn evaluate(&self, experiment: &Experiment, batch: Batch) -> Result<Evaluation> {
        let (len, mut evaluation) =
            (batch.values.len() / batch.points, Evaluation { answers: Vec::new(), warnings: Vec::new() });
        let (mut held, mut responses) = (Vec::new(), 0);
        for point in 0..batch.points {
            let one = Batch { points: 1, values: &batch.values[point * len..][..len], ..batch };
            let simulations = self.simulate(experiment, one, &mut evaluation.warnings)?;
            responses +=
                simulations.as_ref().map_or(0, |each| each.responses.times.len()) + 16 * self.queries;
            held.push(simulations);
            if responses >= MOST_HELD || point + 1 == batch.points {
                evaluation.answers.extend(self.answer(experiment, &std::mem::take(&mut held))?);
                experiment.check_for_interruption()?;
                responses = 0;
            }
        }
        Ok(evaluation)
    }

    /// Simulates the anchors of one point.
    fn simulate(
        &self,
        experiment: &Experiment,
        batch: Batch,
        warnings: &mut Vec<String>,
    ) -> Result<Flagged<Simulations>> {
        let rows = experiment.rows();
        let (tree, total) = if experiment.is_sequential() {
            (Tree::without_pools(rows), batch.estimates as usize * rows)
        } else {
            let (features, total) =
                (Features::new(experiment, batch.values), batch.estimates as usize * rows.min(NOMINAL_ROWS));
            // A measurement simulates every row, so that the tests can see any row that does not fit its pool.
            let takes_all = self.measures_error || features.columns.len() > MOST_SAMPLED_FEATURES;
            let anchors = if takes_all { rows } else { (total / ESTIMATES_PER_ANCHOR).max(NOMINAL_ROWS) };
            (Tree::new(features, rows, anchors), total)
        };
        let estimates = total.div_ceil(tree.anchors.len()).next_multiple_of(GROUPS) as u32;

        // Noise follows a row's place in the launch. In the table's order, nearby points keep sharing theirs.
        let mut simulated: Vec<usize> = tree.anchors.iter().map(|&position| tree.order[position]).collect();
        simulated.sort_unstable();
        let (responses, report) = if simulated.len() == rows {
            Responses::simulate(experiment, &self.choices, Batch { estimates, ..batch })?
        } else {
            let width = batch.values.len() / rows;
            let values: Vec<f64> =
                simulated.iter().flat_map(|row| &batch.values[row * width..][..width]).copied().collect();
            Responses::simulate(
                &experiment.select(&simulated),
                &self.choices,
                Batch { estimates, values: &values, ..batch },
            )?
        };
        if !report.warnings.is_empty() {
            *warnings = report.warnings;
        }
        if let Some(mut flag) = report.flags.into_iter().flatten().next() {
            flag.trial = simulated[flag.trial as usize] as _;
            return Ok(Err(flag));
        }
        let place = |&position: &usize| simulated.partition_point(|&row| row < tree.order[position]);
        Ok(Ok(Simulations { places: tree.anchors.iter().map(place).collect(), tree, responses }))
    }

    /// Fits the surfaces of some points, on the host's threads.
    fn answer(&self, experiment: &Experiment, points: &[Flagged<Simulations>]) -> Result<Vec<Answers>> {
        let mut tasks = Vec::new();
        for (point, simulations) in points.iter().enumerate() {
            let Ok(simulations) = simulations else { continue };
            let mut positions = vec![0; simulations.tree.order.len()];
            simulations.tree.order.iter().enumerate().for_each(|(position, &row)| positions[row] = position);
            for &(outcome, ref asked) in &self.outcomes {
                let mut asked: Vec<Asked> =
                    asked.iter().map(|&each| Asked { position: positions[each.position], ..each }).collect();
                asked.sort_unstable_by_key(|each| each.position);
                let part = if simulations.tree.pools { asked.len() } else { QUERIES_PER_TASK };
                tasks.extend(asked.chunks(part).map(|asked| (point, simulations, outcome, asked.to_vec())));
            }
        }
        let found = experiment.map_on_host(tasks, |(point, simulations, outcome, asked)| {
            let Pooled { ref choices, latest, measures_error, .. } = *self;
            (point, Task { simulations, choices, outcome, latest, measures_error }.answer(&asked))
        })?;
        let mut answers = vec![vec![Answer::default(); self.queries]; points.len()];
        for (point, found) in found {
            found.into_iter().for_each(|(index, answer)| answers[point][index] = answer);
        }
        let lists = |(simulations, answers): (&Flagged<Simulations>, Vec<Answer>)| match simulations {
            Ok(_) => self.lists(&answers).into_iter().map(Ok).collect(),
            Err(flag) => vec![Err(flag.clone())],
        };
        Ok(points.iter().zip(answers).flat_map(lists).collect())
    }

    fn lists(&self, answers: &[Answer]) -> Vec<Vec<f64>> {
        let moved = |shift: &dyn Fn(&Answer) -> f64| {
            answers.iter().map(|each| each.value * libm::exp(shift(each))).collect()
        };
        let mut lists = vec![answers.iter().map(|answer| answer.value).collect()];
        if self.measures_error {
            lists.push(moved(&|answer| -answer.doubt.sqrt()));
            lists.extend(
                (0..GROUPS).map(|group| moved(&|answer| answer.shifts.get(group).copied().unwrap_or(0.0))),
            );
        }
        lists
    }
}

type Flagged<T> = std::result::Result<T, psyforge_runtime::Flag>;
