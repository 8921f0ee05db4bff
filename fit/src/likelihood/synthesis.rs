//! Data as the model would give it.

use fcmaes_core::Rng;
use psyforge_runtime::responses::Batch;
use psyforge_runtime::{Error, Result};

use super::observations::ROUNDING;
use super::wiener::Passage;
use super::{Likelihood, Observation};
use crate::derive_seed;

impl Likelihood {
    /// What the model does at a point in each trial, lapses and deadlines included. Unscored trials stay so.
    pub fn simulate(&self, point: &[f64], seed: u64) -> Result<Vec<Observation>> {
        Ok(self.simulate_many(point, seed, 1)?.remove(0))
    }

    /// That, several times over.
    pub(crate) fn simulate_many(
        &self,
        point: &[f64],
        seed: u64,
        times: usize,
    ) -> Result<Vec<Vec<Observation>>> {
        self.check(point)?;
        let (values, estimates) = (self.design.values(&[point.to_vec()]), self.design.most_repeats() * times);
        let batch = Batch {
            points: 1,
            values: &values,
            estimates: estimates as u32,
            seed: derive_seed(seed, "data", 0),
        };
        let mut responses = vec![Vec::new(); self.conditions()];
        let (width, repeats) = (self.design.experiment.width(), self.design.repeats());
        let flags = self.design.experiment.simulate(batch, |_, row, some| {
            let wanted = repeats[row] * times * width - responses[row].len();
            responses[row].extend(some.iter().take(wanted));
        })?;
        if let Some(flag) = flags.iter().flatten().next() {
            return Err(Error::NoFit(self.describe_flag(flag)));
        }

        // The trials of one condition take its estimates in turn.
        let mut unused: Vec<_> = responses.iter().map(|responses| responses.chunks(width)).collect();
        let mut rng = Rng::new(derive_seed(seed, "data", 1));
        let mut observe =
            |trial: usize| match self.design.conditions[trial].and_then(|row| unused[row].next()) {
                Some(response) if self.observations[trial].is_scored() => {
                    self.observe(trial, point, response, &mut rng)
                }
                _ => self.observations[trial],
            };
        Ok((0..times).map(|_| (0..self.rows.len()).map(&mut observe).collect()).collect())
    }

    fn observe(&self, trial: usize, point: &[f64], response: &[f64], rng: &mut Rng) -> Observation {
        let (codes, (low, high)) = (&self.choices.codes, self.lapse_range);
        let (code, time) = if rng.uniform01() < self.lapses[trial].at(point) {
            (codes[rng.int_below(codes.len() as i64) as usize], high - (high - low) * rng.uniform01())
        } else if self.is_exact {
            let upper = rng.uniform01() < Passage::new(response, true).chance();
            (f64::from(upper), Passage::new(response, upper).time_exceeded_by(1.0 - rng.uniform01()))
        } else {
            (response[0], response[1])
        };
        let (deadline, time) = (self.deadline(trial), self.problem.rt.is_some().then_some(time));
        let is_late = deadline.zip(time).is_some_and(|(deadline, time)| time > deadline * (1.0 + ROUNDING));
        match codes.iter().position(|&own| own == code || own as f32 == code as f32) {
            _ if is_late || deadline.is_some() && self.choices.omission == Some(code) => {
                Observation::Omission
            }
            Some(choice) if time.is_none_or(|time| time > 0.0) => Observation::Response { choice, time },
            _ => Observation::Missing,
        }
    }
}
