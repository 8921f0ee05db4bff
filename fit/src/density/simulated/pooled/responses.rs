//! The simulated responses of one point, on the host.

use psyforge_ir::Type;
use psyforge_runtime::trials::{Batch, BatchReport, Experiment};
use psyforge_runtime::{Error, Result};

use crate::density::{Choices, ROUNDING};

/// The outcome of a simulation without a response before the deadline.
pub(crate) const OMITTED: u16 = u16::MAX;
/// The outcome of a response that is none of the choices.
pub(crate) const UNLISTED: u16 = u16::MAX - 1;

/// About how many times are searched for ties.
const SEARCHED: usize = 4096;
/// Times are taken to fall on whole steps if this many tie.
const LEAST_TIES: usize = 3;
/// If all times are equal, they are spread over this share of their value.
const SPREAD_OF_A_CONSTANT: f64 = 0.01;
/// The multiples of this number fill the range from 0 to 1 as evenly as any can.
const GOLDEN: f64 = 0.618_033_988_749_894_9;

/// Responses, by row and estimate.
pub(crate) struct Responses {
    /// The index of the choice, [`OMITTED`] or [`UNLISTED`].
    pub outcomes: Vec<u16>,
    pub times: Vec<f32>,
    pub estimates: usize,
    /// The step on which the times fall, or 0 if they are continuous. A model need not declare it.
    pub step: f64,
}

/// The step on which the times of a batch of one point fall, or 0 if they are continuous; unless it is flagged.
pub(crate) fn step_of_times(experiment: &Experiment, choices: &Choices, batch: Batch) -> Result<Option<f64>> {
    let (responses, report) = Responses::simulate(experiment, choices, batch)?;
    Ok(report.flags[0].is_none().then_some(responses.step))
}

impl Responses {
    /// Simulates a batch of one point.
    pub(crate) fn simulate(
        experiment: &Experiment,
        choices: &Choices,
        batch: Batch,
    ) -> Result<(Responses, BatchReport)> {
        if choices.codes.len() > UNLISTED.into() {
            return Err(Error::Argument(format!("a simulated likelihood takes at most {UNLISTED} choices")));
        }
        let (rows, estimates) = (experiment.rows(), batch.estimates as usize);
        let (mut outcomes, mut times) = (vec![0; rows * estimates], vec![0.0; rows * estimates]);
        let rounded = |code: f64| if experiment.real() == Type::F32 { f64::from(code as f32) } else { code };
        let (codes, omission): (Vec<f64>, _) =
            (choices.codes.iter().copied().map(rounded).collect(), choices.omission.map(rounded));
        let deadline = choices.deadline.map_or(f64::INFINITY, |deadline| deadline * (1.0 - ROUNDING));
        let mut filled = vec![0; rows];
        let report = experiment.simulate(batch, |_, row, responses| {
            let places = row * estimates + filled[row]..;
            filled[row] += responses.len() / 2;
            let places = outcomes[places.clone()].iter_mut().zip(&mut times[places]);
            for (&[code, time], (outcome, stored)) in responses.as_chunks().0.iter().zip(places) {
                *stored = time as f32;
                *outcome = match time > deadline || omission == Some(code) {
                    true => OMITTED,
                    false => {
                        codes.iter().position(|&own| own == code).map_or(UNLISTED, |choice| choice as u16)
                    }
                };
            }
            Ok(())
        })?;
        let mut responses = Responses { outcomes, times, estimates, step: 0.0 };
        responses.step = responses.find_step();
        Ok((responses, report))
    }

    /// The least gap between the times of one row, if times tie.
    fn find_step(&self) -> f64 {
        let (mut ties, mut least, mut longest, len) =
            (0, f32::INFINITY, 0.0_f32, self.estimates.min(SEARCHED / 8));
        for (outcomes, times) in
            self.outcomes.chunks(self.estimates).zip(self.times.chunks(self.estimates)).take(SEARCHED / len)
        {
            let made = outcomes
                .iter()
                .zip(times)
                .take(len)
                .filter(|(outcome, time)| **outcome < UNLISTED && time.is_finite());
            let mut times: Vec<f32> = made.map(|(_, time)| *time).collect();
            times.sort_unstable_by(f32::total_cmp);
            for pair in times.windows(2) {
                longest = longest.max(pair[1]);
                match pair[1] - pair[0] {
                    0.0 => ties += 1,
                    gap => least = least.min(gap),
                }
            }
        }
        match least {
            _ if ties < LEAST_TIES => 0.0,
            f32::INFINITY => SPREAD_OF_A_CONSTANT * f64::from(longest),
            least => least.into(),
        }
    }

    /// The time of a response, spread evenly over its step so that it has a density.
    pub(crate) fn spread_time(&self, index: usize) -> f64 {
        let turns = index as f64 * GOLDEN;
        f64::from(self.times[index]) + self.step * (turns - (turns as u64) as f64 - 0.5)
    }
}
