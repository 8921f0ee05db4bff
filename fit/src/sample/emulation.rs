//! Trains an emulator in rounds that close in on the posterior.
//!
//! The first round simulates the whole of the ranges. After each, a pilot finds the posterior under the emulator, and the
//! next round simulates a widened copy of that. The rounds end when a `check` against fresh simulations passes.

use psyforge_runtime::trials::cached;
use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use super::check::{EmulatorCheck, Examiner};
use super::pilot::{self, Found, Pilot};
use super::target::Target;
use super::{Plan, from_json, to_json};
use crate::density::emulated::Emulator;
use crate::random::Draws;
use crate::{Likelihood, derive_seed, moments};

/// Numbers the way in which emulators are trained, so that the cache never gives one that was trained in another.
const METHOD: u32 = 1;
/// The simulated trials and the steps of training in the first rounds, which only have to find the posterior.
const ROUGH_ROUNDS: [(usize, usize); 2] = [(130_000, 4000), (260_000, 6000)];
const ROUGH_PILOT: [usize; 2] = [30, 50];
/// A later round simulates this many trials for each observed one, within these limits, and takes at least so many steps.
const PER_TRIAL: usize = 600;
const SIMULATED: (usize, usize) = (600_000, 6_000_000);
const STEPS: usize = 16_000;
/// Each further round does this many times the work of the last, up to the most rounds.
const GROWTH: f64 = 1.5;
const MOST_ROUNDS: usize = 7;
/// The first round gives up on a simulation after so many steps, since the corners of the ranges can be very slow.
const FIRST_STEP_LIMIT: u32 = 1 << 15;
/// Training spreads the parameters so far that a trial's distribution changes by about this much of its own spread.
const WIDTH: f64 = 0.4;
const LEAST_WIDENING: f64 = 3.0;
/// A number that the data says little about is widened only to this share of its scale, or to a little beyond its posterior.
const WIDEST: f64 = 0.25;
const BEYOND: f64 = 1.5;

/// An emulator that has passed its check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Emulation {
    pub emulator: Emulator,
    /// The mean gradient that it gives for data from the model itself, where the true likelihood gives 0.
    pub correction: Vec<f64>,
    pub check: EmulatorCheck,
}

/// The plan for a likelihood without a gradient. It does not depend on the seed, so the cache serves any seed.
pub(super) fn plan(target: Target, tell: &mut dyn FnMut(&str) -> Result<()>) -> Result<Plan> {
    let mut identity = target.likelihood.identity();
    identity["origin"]["seed"].take();
    let key = to_json(&("emulator", METHOD, identity, &target.priors.listed))?;
    from_json(&cached(&key, || Ok::<_, Error>(to_json(&train(target, tell)?)?.into_bytes()))?)
}

fn train(target: Target, tell: &mut dyn FnMut(&str) -> Result<()>) -> Result<Plan> {
    let (likelihood, mut draws) = (target.likelihood, Draws::new(derive_seed(0, "emulator", 0)));
    let (teacher, trials) = (likelihood.teacher(), likelihood.trials().scored);
    let (mut emulator, mut earlier) = (teacher.untrained(&mut draws), None::<(Found, Likelihood)>);
    let mut round = 0;
    loop {
        let activity = format!("training an emulator, round {}", round + 1);
        let mut tick = || tell(&activity);
        let (wanted, steps) = ROUGH_ROUNDS.get(round).copied().unwrap_or_else(|| {
            let (growth, wanted) = (
                GROWTH.powi((round - ROUGH_ROUNDS.len()) as i32),
                (PER_TRIAL * trials).clamp(SIMULATED.0, SIMULATED.1),
            );
            (
                ((growth * wanted as f64) as usize).min(2 * SIMULATED.1),
                (growth * STEPS.max(wanted / 128) as f64) as usize,
            )
        });
        tick()?;
        let examples = match &earlier {
            Some((found, _)) => teacher.examples(wanted, u32::MAX, &around(target, found), &mut draws)?,
            None => {
                match teacher.examples(wanted, FIRST_STEP_LIMIT, &|draws| anywhere(target, draws), &mut draws)
                {
                    Err(Error::NoFit(_)) => {
                        teacher.examples(wanted, u32::MAX, &|draws| anywhere(target, draws), &mut draws)?
                    }
                    examples => examples?,
                }
            }
        };
        emulator.train(&examples, steps, teacher.experiment(), &mut draws, &mut tick)?;
        drop(examples);

        let (emulated, is_rough) = (likelihood.emulated_by(&emulator), round < ROUGH_ROUNDS.len());
        let own = Target { likelihood: &emulated, ..target };
        let start = earlier.as_ref().and_then(|(found, _)| found.draws.last().cloned());
        let found = Pilot { target: own, seed: draws.seed(), tick: &mut tick }
            .fly(start, if is_rough { &ROUGH_PILOT } else { &pilot::ROUNDS })?;
        if let Some((_, before)) = earlier.as_ref().filter(|_| !is_rough) {
            let examiner = Examiner { target: own, teacher: &teacher, emulator: &emulator, found: &found };
            let (check, correction) =
                examiner.check(before, round + 1, &mut draws, &mut || tell("checking the emulator"))?;
            if check.is_passed() || round + 1 == MOST_ROUNDS {
                examiner.refuse_outliers().and_then(|()| check.refuse_if_failed())?;
                return Ok(Plan::new(own, found, Some(Emulation { emulator, correction, check })));
            }
        }
        (earlier, round) = (Some((found, emulated)), round + 1);
    }
}

/// A point from anywhere in the ranges, with moderate effects.
fn anywhere(target: Target, draws: &mut Draws) -> Vec<f64> {
    let coordinates = &target.likelihood.coordinates;
    let shares: Vec<f64> =
        (0..=coordinates.families().last().copied().unwrap_or(0)).map(|_| draws.uniform()).collect();
    let mut point = coordinates.point_at(|family| shares[family]);
    for (value, free) in point.iter_mut().zip(&coordinates.free).filter(|(_, free)| free.is_coefficient) {
        *value += (free.bounds.1 - free.bounds.0) / 12.0 * draws.normal();
    }
    point
}

/// Proposes points from a normal distribution with the mean and the correlations of a pilot's draws, but wider.
fn around<'a>(target: Target<'a>, found: &'a Found) -> impl Fn(&mut Draws) -> Vec<f64> + 'a {
    let levels = target
        .likelihood
        .coordinates
        .groupings
        .iter()
        .map(|grouping| grouping.levels.len())
        .max()
        .unwrap_or(1);
    let widening =
        (WIDTH * (target.likelihood.trials().scored as f64 / levels as f64).sqrt()).max(LEAST_WIDENING);
    let column = |(index, scale): (usize, f64)| {
        let values: Vec<f64> = found.draws.iter().map(|draw| draw.numbers[index]).collect();
        let (mean, spread) = moments(&values);
        let factor = widening.min((WIDEST * scale / spread).max(BEYOND)) / (values.len() as f64).sqrt();
        (mean, values.iter().map(|value| factor * (value - mean)).collect())
    };
    let columns: Vec<(f64, Vec<f64>)> = target.scales().into_iter().enumerate().map(column).collect();
    move |draws| {
        // Half of the points stay nearer, where the emulator must be best.
        let share = if draws.uniform() < 0.5 { 1.0 } else { 0.5 };
        let weights: Vec<f64> = found.draws.iter().map(|_| share * draws.normal()).collect();
        let number = |(mean, moves): &(f64, Vec<f64>)| {
            mean + moves.iter().zip(&weights).map(|(moved, weight)| moved * weight).sum::<f64>()
        };
        target.point(&columns.iter().map(number).collect::<Vec<_>>())
    }
}
