//! What training an emulator needs of a likelihood: simulated trials, and a twin that has the emulator as its density.

use std::sync::{Arc, Mutex};

use psyforge_runtime::trials::{Batch, Experiment};
use psyforge_runtime::{Error, Result};

use super::design::Plan;
use super::scorer::Scorer;
use super::{Likelihood, Observation, Sample};
use crate::density::emulated::{Emulated, Emulator, Event, Examples, Features};
use crate::density::{Choices, Estimator, ROUNDING, Resolution, step_of_times};
use crate::random::Draws;
use crate::refuse;

/// A point is simulated in at least this many rows, and in at least this share of all. Few rows leave room for many points.
const LEAST_ROWS: usize = 32;
const LEAST_SHARE: usize = 32;
/// A model that goes through all its rows is still simulated at this many points.
const LEAST_POINTS: usize = 256;
/// The trials of one launch.
const PER_LAUNCH: usize = 1 << 15;
/// The time step is sought in this many estimates of a few rows.
const PROBED: u32 = 256;

/// Simulates the trials from which an emulator learns.
pub(crate) struct Teacher<'a> {
    likelihood: &'a Likelihood,
    features: Features,
    choices: Choices,
}

impl Likelihood {
    pub(crate) fn teacher(&self) -> Teacher<'_> {
        let features = Features::new(&self.design.experiment, &self.parameters.varied());
        Teacher { likelihood: self, features, choices: self.choices_of(&self.design) }
    }

    /// The same likelihood with an emulator in place of its density.
    pub(crate) fn emulated_by(&self, emulator: &Emulator) -> Likelihood {
        let (varied, has_free_lapse) = (self.parameters.varied(), self.parameters.has_free_lapse());
        Likelihood {
            problem: self.problem.clone(),
            data: self.data.clone(),
            origin: self.origin.clone(),
            parameters: self.parameters.clone(),
            coordinates: self.coordinates.clone(),
            plan: Plan { is_noisy: false, ..self.plan.clone() },
            design: self.design.clone(),
            density: Arc::new(Emulated::new(
                emulator,
                self.density.clone(),
                &self.design.experiment,
                &varied,
                has_free_lapse,
            )),
            resolution: Resolution { estimates: 1, estimator: Estimator::Smoothing, ..self.resolution },
            noisy_memory: None,
            warnings: self.warnings.clone(),
            corrections: Vec::new(),
            latest: Mutex::default(),
            ..*self
        }
    }

    /// The gradient at a point for some simulated responses to the same trials, unless they have no likelihood. A trial
    /// in which the model made no choice counts as an omission, since only all outcomes together have a gradient of 0 on average.
    pub(crate) fn gradient_for(&self, simulated: &[Observation], point: &[f64]) -> Result<Option<Vec<f64>>> {
        let complete = |(trial, &own): (usize, &Observation)| match own {
            Observation::Missing
                if self.data.observations[trial].is_scored() && self.data.deadline(trial).is_none() =>
            {
                Observation::Omission
            }
            _ => own,
        };
        let observations: Vec<Observation> = simulated.iter().enumerate().map(complete).collect();
        let scorer = Scorer::new(
            self,
            (Sample::Observed, self.resolution),
            &self.data.window.mask(&observations),
            None,
        )?;
        let ([_, impossible], slopes) = self.score_smoothly(&scorer, &[point.to_vec()], true)?.remove(0);
        Ok((impossible == 0.0).then_some(slopes))
    }
}

impl Teacher<'_> {
    pub(crate) fn experiment(&self) -> &Experiment {
        &self.likelihood.design.experiment
    }

    pub(crate) fn untrained(&self, draws: &mut Draws) -> Emulator {
        let Likelihood { data, problem, .. } = self.likelihood;
        let times: Vec<f64> = data.observations.iter().filter_map(|observation| observation.time()).collect();
        Emulator::new(&self.features, data.labels.len(), problem.rt.as_ref().map(|_| &times[..]), draws)
    }

    /// Simulates about so many trials, at points from `propose`. A point with a flagged simulation gives none, and a
    /// simulation is flagged after `step_limit` steps.
    pub(crate) fn examples(
        &self,
        wanted: usize,
        step_limit: u32,
        propose: &dyn Fn(&mut Draws) -> Vec<f64>,
        draws: &mut Draws,
    ) -> Result<Examples> {
        let (design, whole) = (&self.likelihood.design, self.experiment());
        let is_scored = |trial: &usize| self.likelihood.data.observations[*trial].is_scored();
        let scored: Vec<usize> = (0..design.conditions.len())
            .filter(is_scored)
            .filter_map(|trial| design.conditions[trial])
            .collect();
        let per_point =
            if whole.is_sequential() { whole.rows() } else { LEAST_ROWS.max(whole.rows() / LEAST_SHARE) };
        let points = wanted.div_ceil(per_point).max(LEAST_POINTS);
        let (together, share) = (PER_LAUNCH.div_ceil(per_point), wanted as f64 / (points * per_point) as f64);
        let (mut examples, mut step, mut flag) = (Examples::default(), None, None);
        for launch in 0..points.div_ceil(together) {
            let rows: Vec<usize> = match whole.is_sequential() {
                true => (0..per_point).collect(),
                false => (0..per_point).map(|_| scored[draws.index(scored.len())]).collect(),
            };
            let experiment = if whole.is_sequential() { whole.clone() } else { whole.select(&rows) }
                .independent(step_limit);
            let values: Vec<f64> = (0..together)
                .flat_map(|_| design.values_in(&rows, &design.cells.extend(&propose(draws))))
                .collect();
            let batch = Batch { points: together, values: &values, estimates: 1, seed: draws.seed() };
            let mut responses = Vec::new();
            let report = experiment.simulate(batch, |_, _, response| {
                responses.extend_from_slice(response);
                Ok(())
            })?;
            let frontiers = self.frontiers(batch, &report.flags, launch == 0)?;
            let (width, len) = (experiment.width(), values.len() / together);
            for (point, (own, frontier)) in report.flags.into_iter().zip(frontiers).enumerate() {
                let Some(frontier) = frontier.filter(|_| own.is_none()) else {
                    flag = own.or(flag);
                    continue;
                };
                let values = &values[point * len..][..len];
                if step.is_none() && self.likelihood.problem.rt.is_some() && !self.likelihood.is_exact() {
                    step = step_of_times(
                        &experiment,
                        &self.choices,
                        Batch { points: 1, values, estimates: PROBED, ..batch },
                    )?;
                }
                for (place, &row) in
                    rows.iter().enumerate().filter(|_| draws.uniform() < share).collect::<Vec<_>>()
                {
                    let features =
                        self.features.of_row(row, self.features.values_of(place, values), &frontier);
                    examples.features.extend(features.map(|feature| feature as f32));
                    examples.events.push(self.event(
                        row,
                        &responses[(point * per_point + place) * width..][..width],
                        step.unwrap_or(0.0),
                        draws,
                    ));
                }
            }
        }
        match flag.filter(|_| 20 * examples.events.len() < wanted) {
            Some(flag) => Err(Error::NoFit(format!(
                "nearly all of the model's simulations fail, so no emulator can be trained: `{}` {}",
                flag.subject,
                flag.complaint()
            ))),
            None => Ok(examples),
        }
    }

    /// The frontier at each point that is not flagged. If it `checks`, it refuses a frontier that other noise changes.
    fn frontiers<F>(&self, batch: Batch, flags: &[Option<F>], checks: bool) -> Result<Vec<Option<Vec<f64>>>> {
        // A flagged point could take as long as the step limit allows.
        let len = batch.values.len() / batch.points;
        let sound: Vec<usize> = (0..batch.points).filter(|&point| flags[point].is_none()).collect();
        let values: Vec<f64> =
            sound.iter().flat_map(|point| &batch.values[point * len..][..len]).copied().collect();
        let (batch, mut all) =
            (Batch { points: sound.len(), values: &values, seed: 0, ..batch }, vec![None; flags.len()]);
        if sound.is_empty() {
            return Ok(all);
        }
        let frontiers = self.features.frontiers(batch, None)?;
        let others =
            if checks { self.features.frontiers(Batch { seed: 1, ..batch }, None)? } else { Vec::new() };
        if frontiers.iter().zip(&others).any(|pair| matches!(pair, (Ok(own), Ok(other)) if own != other)) {
            return refuse(
                "the model carries state from trial to trial that depends on how long its noisy nodes take, so it cannot be \
                 sampled; reset its nodes in each trial, or start it afresh for each (`independent`, `--independent`)",
            );
        }
        sound.into_iter().zip(frontiers).for_each(|(point, frontier)| all[point] = frontier.ok());
        Ok(all)
    }

    /// What an experimenter would see of a simulated response. A time that falls on a step is spread over that step.
    fn event(&self, row: usize, recorded: &[f64], step: f64, draws: &mut Draws) -> Event {
        let (code, time) = self.likelihood.density.respond(recorded, [draws.uniform(), draws.uniform()]);
        let deadline = self.choices.deadline_of_row(row).unwrap_or(f64::INFINITY);
        let (choice, spread) = (
            self.choices.codes.iter().position(|&own| own as f32 == code as f32),
            time + step * (draws.uniform() - 0.5),
        );
        match (choice, self.likelihood.problem.rt.is_some()) {
            (_, has_times)
                if self.choices.omission == Some(code)
                    || has_times && time >= deadline * (1.0 - ROUNDING) =>
            {
                Event::Omitted(deadline)
            }
            (Some(choice), false) => Event::Between(choice, [0.0, f64::INFINITY]),
            (Some(choice), true) if spread > 0.0 => Event::At(choice, spread),
            _ if deadline.is_infinite() => Event::Omitted(deadline),
            _ => Event::Unlisted,
        }
    }

    /// For each point, how far the features of any scored trial lie beyond those of an emulator's training.
    pub(crate) fn excesses(&self, emulator: &Emulator, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        let (Likelihood { design, data, .. }, features) = (self.likelihood, &self.features);
        let scored = design
            .conditions
            .iter()
            .zip(&data.observations)
            .filter(|(_, observation)| observation.is_scored());
        let mut rows: Vec<usize> = scored.filter_map(|(row, _)| *row).collect();
        rows.dedup();
        let excess = |point: &Vec<f64>| {
            let values = design.values(&[design.cells.extend(point)]);
            let frontier = features
                .frontiers(Batch { points: 1, values: &values, estimates: 1, seed: 0 }, None)?
                .remove(0);
            let of_row = |frontier: &[f64], row: usize| {
                emulator.excess(features.of_row(row, features.values_of(row, &values), frontier))
            };
            Ok(frontier.map_or(f64::INFINITY, |frontier| {
                rows.iter().map(|&row| of_row(&frontier, row)).fold(0.0, f64::max)
            }))
        };
        points.iter().map(excess).collect()
    }
}
