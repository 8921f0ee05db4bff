//! Data as the model would give it.

use psyforge_formats::Table;
use psyforge_runtime::trials::Batch;
use psyforge_runtime::{Error, Result};

use super::design::Design;
use super::{Group, Likelihood, Observation};
use crate::density::ROUNDING;
use crate::derive_seed;
use crate::random::Draws;

/// A response that a filter would drop is drawn again, from at most this many times as many as were wanted.
const MOST_REDRAWS: usize = 2000;
/// One round of redrawing simulates at most about this many trials.
const MOST_IN_ROUND: usize = 1 << 22;

/// One simulated data set. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Debug)]
pub struct Simulation {
    /// What the model did in each trial.
    pub observations: Vec<Observation>,
    /// The columns that follow from those responses.
    pub columns: Vec<String>,
    /// The table with their new values, if there are any.
    pub table: Option<Table>,
}

/// The uniform numbers that decide a trial's lapse and, for an exact density, its choice and its time.
pub(super) type Uniforms = [f64; 3];

pub(super) fn draw_uniforms(rng: &mut Draws) -> Uniforms {
    [(); 3].map(|()| rng.uniform())
}

impl Likelihood {
    /// What the model does at a point in each trial, lapses, deadlines and filters included. Unscored trials stay so.
    ///
    /// A model that is fed the responses is fed its own, and what [follows from them](crate::Problem::feedback).
    /// Each group of [`by`](Self::by) has noise of its own.
    pub fn simulate(&self, point: &[f64], seed: u64) -> Result<Vec<Observation>> {
        Ok(self.simulation(point, seed)?.observations)
    }

    /// Like [`simulate`](Self::simulate), with the columns that follow from the responses.
    #[doc(hidden)]
    pub fn simulation(&self, point: &[f64], seed: u64) -> Result<Simulation> {
        self.check(point)?;
        let seed = self.own_seed(seed, "simulation", 0);
        match self.feedback(point)? {
            Some(feedback) => self.close_loop(&feedback, point, seed),
            None => Ok(Simulation {
                observations: self.predict(point, seed, 1)?.remove(0),
                columns: Vec::new(),
                table: None,
            }),
        }
    }

    /// A seed that no other group has.
    pub(crate) fn own_seed(&self, seed: u64, purpose: &str, index: u32) -> u64 {
        let group = self.data.group.as_ref().map(|Group { level, .. }| format!(" of {level}"));
        derive_seed(seed, &format!("{purpose}{}", group.unwrap_or_default()), index)
    }

    /// Some data sets in which each trial has its observed inputs, as when it is scored.
    pub(crate) fn predict(&self, point: &[f64], seed: u64, sets: usize) -> Result<Vec<Vec<Observation>>> {
        self.check(point)?;
        let (width, mut predicted) =
            (self.design.experiment.width(), vec![self.data.observations.clone(); sets]);
        // For each condition, the sets and the trials that still lack a response.
        let mut open = vec![Vec::new(); self.conditions()];
        for (set, trial) in
            (0..sets).flat_map(|set| (0..self.data.rows.len()).map(move |trial| (set, trial))).rev()
        {
            if let Some(row) =
                self.design.conditions[trial].filter(|_| self.data.observations[trial].is_scored())
            {
                predicted[set][trial] = Observation::Masked;
                open[row].push((set, trial));
            }
        }
        let extended = self.design.cells.extend(point);
        let wanted = open.iter().map(Vec::len).max().unwrap_or(0);
        let (mut rng, mut estimates, mut drawn) = (Draws::new(derive_seed(seed, "uniforms", 0)), wanted, 0);
        for round in 0.. {
            let seed = derive_seed(seed, "responses", round);
            self.respond(&self.design, point, (estimates, seed), |row, responses| {
                for response in responses.chunks(width) {
                    let Some(&(set, trial)) = open[row].last() else { break };
                    let observation = self.observe(
                        trial,
                        self.design.lapse(trial, &extended),
                        response,
                        draw_uniforms(&mut rng),
                    );
                    // A sequence must stay one simulation's, so there a response stands wherever it falls.
                    if self.data.window.keeps(trial, observation) || self.plan.is_sequential {
                        predicted[set][trial] = observation;
                        open[row].pop();
                    }
                }
            })?;
            drawn += estimates;
            if open.iter().all(Vec::is_empty) || drawn >= MOST_REDRAWS * wanted {
                break;
            }
            estimates = (2 * estimates).min(MOST_IN_ROUND / open.len()).max(wanted);
        }
        Ok(predicted)
    }

    /// Gives `sink` a row of a design and the responses of some of its estimates, until it has had all.
    pub(super) fn respond(
        &self,
        design: &Design,
        point: &[f64],
        (estimates, seed): (usize, u64),
        mut sink: impl FnMut(usize, &[f64]),
    ) -> Result<()> {
        let batch = Batch {
            points: 1,
            values: &design.values(&[design.cells.extend(point)]),
            estimates: estimates as u32,
            seed,
        };
        let psyforge_runtime::trials::BatchReport { flags, warnings } =
            design.experiment.simulate(batch, |_, row, responses| {
                for some in responses.chunks(1024 * design.experiment.width()) {
                    sink(row, some);
                    design.experiment.check_for_interruption()?;
                }
                Ok(())
            })?;
        self.keep_warnings(warnings);
        flags
            .iter()
            .flatten()
            .next()
            .map_or(Ok(()), |flag| Err(Error::NoFit(self.describe_flag(design, flag))))
    }

    /// What an experimenter would record of a trial in which the model gave this response. `lapse` is its share of lapses.
    pub(super) fn observe(
        &self,
        trial: usize,
        lapse: f64,
        response: &[f64],
        [lapses, which, when]: Uniforms,
    ) -> Observation {
        let (codes, (low, high)) = (&self.data.choices.codes, self.lapse_times);
        let (code, time) = if lapses < lapse {
            (codes[((which * codes.len() as f64) as usize).min(codes.len() - 1)], high - (high - low) * when)
        } else {
            self.density.respond(response, [which, when])
        };
        let (deadline, time) = (self.data.deadline(trial), self.problem.rt.is_some().then_some(time));
        let is_late = deadline.zip(time).is_some_and(|(deadline, time)| time >= deadline * (1.0 - ROUNDING));
        let is_omitted = is_late || self.data.choices.omission == Some(code);
        match (codes.iter().position(|&own| own == code || own as f32 == code as f32), self.data.no_go) {
            (choice, Some(no_go)) if is_omitted || choice == Some(no_go) => {
                Observation::Response { choice: no_go, time: None }
            }
            _ if is_omitted && deadline.is_some() => Observation::Omission,
            (Some(choice), _) if time.is_none_or(|time| time > 0.0) => Observation::Response { choice, time },
            _ => Observation::Missing,
        }
    }
}
