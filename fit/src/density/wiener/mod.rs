//! The exact density of a diffusion between two flat bounds: the Wiener first-passage time.
//!
//! The model runs as usual, and its kernel records the diffusion's parameters in each trial. The host then sums the
//! series in `passage`. If noise reaches those parameters, each answer is a mean over the estimates.

mod passage;

use psyforge_core::graph::{Graph, MechanismId};
use psyforge_runtime::Result;
use psyforge_runtime::trials::{Batch, Experiment, Response};

use super::{Choices, Density, Evaluation, Evaluator, Query, Resolution};
use crate::Problem;
use crate::readout::Readout;
use passage::Passage;

/// The work can be interrupted after about this many densities.
const DENSITIES_BETWEEN_CHECKS: usize = 1 << 16;
/// Dividing by a smaller chance than this could turn rounding errors into a good fit.
const LEAST_CHANCE: f64 = 1e-9;
/// A mean over noisy parameters needs far fewer simulations than a histogram of responses does.
const DEFAULT_ESTIMATES: u32 = 200;

pub(super) struct Wiener {
    diffusion: MechanismId,
}

impl Wiener {
    /// The method applies if the responses are those of a diffusion that the model itself works out in closed form.
    pub(super) fn of(graph: &Graph, readout: &Readout) -> Option<Wiener> {
        let diffusion = readout.decision?;
        graph[diffusion].decision.as_ref()?.is_closed_form().then_some(Wiener { diffusion })
    }
}

impl Density for Wiener {
    fn recorded(&self) -> Response {
        Response::Diffusion(self.diffusion)
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn warning(&self, problem: &Problem, is_noisy: bool) -> Option<String> {
        (problem.bandwidth.is_some() || problem.estimates.is_some() && !is_noisy).then(|| {
            "the diffusion's exact density needs no bandwidth, and no estimates unless noise reaches it"
                .into()
        })
    }

    fn default_estimates(&self, _: usize, _: usize) -> u32 {
        DEFAULT_ESTIMATES
    }

    fn least_chance(&self, _: u32) -> f64 {
        LEAST_CHANCE
    }

    fn prepare(
        &self,
        experiment: &Experiment,
        choices: &Choices,
        _: Resolution,
        queries: &[(usize, Query)],
    ) -> Result<Evaluator> {
        let mut by_row = vec![Vec::new(); experiment.rows()];
        queries.iter().enumerate().for_each(|(index, &(row, query))| by_row[row].push((index, query)));
        let queries = Queries { choices: choices.clone(), count: queries.len(), by_row };
        Ok(Box::new(move |experiment, batch| queries.evaluate(experiment, batch)))
    }

    fn respond(&self, diffusion: &[f64], [which, when]: [f64; 2]) -> (f64, f64) {
        let is_upper = which < Passage::new(diffusion, true).chance();
        (f64::from(is_upper), Passage::new(diffusion, is_upper).time_exceeded_by(1.0 - when))
    }
}

/// A likelihood's queries, sorted by the row that they ask about.
struct Queries {
    choices: Choices,
    count: usize,
    /// Each query comes with its place among the answers.
    by_row: Vec<Vec<(usize, Query)>>,
}

impl Queries {
    fn evaluate(&self, experiment: &Experiment, batch: Batch) -> Result<Evaluation> {
        let (mut answers, mut unchecked) = (vec![vec![0.0; self.count]; batch.points], 0);
        let report = experiment.simulate(batch, |point, row, diffusions| {
            for diffusion in diffusions.as_chunks::<5>().0 {
                for &(index, query) in &self.by_row[row] {
                    answers[point][index] += self.answer(diffusion, query) / f64::from(batch.estimates);
                }
                unchecked += self.by_row[row].len() + 1;
                if unchecked >= DENSITIES_BETWEEN_CHECKS {
                    unchecked = 0;
                    experiment.check_for_interruption()?;
                }
            }
            Ok(())
        })?;
        let answers =
            answers.into_iter().zip(report.flags).map(|(answers, flag)| flag.map_or(Ok(answers), Err));
        Ok(Evaluation { answers: answers.collect(), warnings: report.warnings })
    }

    #[inline]
    fn answer(&self, diffusion: &[f64; 5], query: Query) -> f64 {
        let side = |choice: usize| Passage::new(diffusion, self.choices.codes[choice] > 0.0);
        let after = |choice, time: f64| if time.is_finite() { side(choice).chance_after(time) } else { 0.0 };
        let deadline = self.choices.deadline.unwrap_or(f64::INFINITY);
        match query {
            Query::Density { choice, time, .. } => side(choice).density(time),
            Query::Chosen { choice, segment } => {
                let (start, end) = self.choices.segment(segment);
                let from_start = if segment == 0 { side(choice).chance() } else { after(choice, start) };
                (from_start - after(choice, end.min(deadline))).max(0.0)
            }
            Query::Omitted => (0..self.choices.codes.len()).map(|choice| after(choice, deadline)).sum(),
            // A diffusion has two bounds, and each is a listed choice.
            Query::Unlisted => 0.0,
        }
    }
}
