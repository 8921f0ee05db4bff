//! Checks an emulator against fresh simulations.
//!
//! For data that the model itself gives at a point, the gradient of the true log-likelihood there is 0 on average. Any other
//! mean is the emulator's bias. It does not average out over participants, so it is measured in how far it moves the
//! posterior, and then taken away.

use std::fmt;

use nalgebra::DVector;
use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use super::emulation::Emulation;
use super::expansion::Expansion;
use super::geometry::Geometry;
use super::pilot::{Found, mean_covariances};
use super::target::Target;
use crate::density::emulated::Emulator;
use crate::likelihood::Teacher;
use crate::random::Draws;
use crate::{Likelihood, moments};

/// The data sets that are simulated at each of the pilot's draws.
const SETS_PER_DRAW: usize = 8;
/// A check passes if the bias and the change are at most these, in posterior standard deviations. After the last round,
/// up to twice as much gets a warning and more is refused.
const MOST_BIAS: f64 = 0.2;
const MOST_CHANGE: f64 = 0.5;
/// A draw lies outside the training if some feature is this many standard deviations beyond any that was simulated.
const OUTSIDE: f64 = 0.25;
/// The share of draws that may do so.
const MOST_OUTSIDE: f64 = 0.02;
/// At most about so many of the chains' draws are checked for that.
const CHECKED_DRAWS: usize = 200;
/// Among a million simulations hardly any has a lower density in log time than the exponential of this.
const LEAST_LOG_DENSITY: f64 = -13.0;

/// How well an emulator stands for its model. Distances are in posterior standard deviations: the largest among the common
/// coordinates, or the root mean square of the effects if that is larger.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EmulatorCheck {
    /// The rounds of training.
    pub rounds: usize,
    /// The simulated trials that it learnt from.
    pub simulations: usize,
    /// The fresh data sets that it was checked against.
    pub data_sets: usize,
    /// How far its bias would have moved the posterior. The draws are corrected for that.
    pub bias: f64,
    /// The standard error of that correction.
    pub bias_error: f64,
    /// How far the last round of training moved the posterior. Errors that are no bias are likely to be smaller than this.
    pub change: f64,
    /// The share of draws that lie outside the region in which it was trained.
    pub outside: f64,
}

impl EmulatorCheck {
    /// The worst of its measures, over what is allowed.
    fn badness(&self) -> f64 {
        let measures = [self.bias / MOST_BIAS, self.change / MOST_CHANGE, self.outside / MOST_OUTSIDE];
        measures
            .into_iter()
            .map(|measure| if measure.is_nan() { f64::INFINITY } else { measure })
            .fold(0.0, f64::max)
    }

    pub(super) fn is_passed(&self) -> bool {
        self.badness() <= 1.0
    }

    pub(super) fn refuse_if_failed(&self) -> Result<()> {
        match self.badness() <= 2.0 {
            true => Ok(()),
            false => Err(Error::NoFit(format!(
                "no emulator could be trained that is true to the model: {self}; {ADVICE}"
            ))),
        }
    }
}

const ADVICE: &str = "allow for lapses, narrow the ranges, or fix a parameter that the data cannot determine";

impl fmt::Display for EmulatorCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let EmulatorCheck { rounds, simulations, data_sets, bias, bias_error, change, outside } = self;
        write!(
            f,
            "after {rounds} rounds on {simulations} simulated trials, {data_sets} fresh data sets show a bias of {bias:.2} ± {bias_error:.2} \
             posterior standard deviations, the last round moved the posterior by {change:.2}, and {:.0}% of the draws lie outside the training",
            100.0 * outside
        )
    }
}

/// An emulator's target, and the posterior that a pilot found under it.
pub(super) struct Examiner<'a> {
    pub target: Target<'a>,
    pub teacher: &'a Teacher<'a>,
    pub emulator: &'a Emulator,
    pub found: &'a Found,
}

impl Examiner<'_> {
    /// The check, and the mean gradient to take away. `before` has the emulator of the round before.
    pub(super) fn check(
        &self,
        before: &Likelihood,
        rounds: usize,
        draws: &mut Draws,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<(EmulatorCheck, Vec<f64>)> {
        let (target, len) = (self.target, self.target.len());
        let numbers: Vec<Vec<f64>> = self.found.draws.iter().map(|draw| draw.numbers.clone()).collect();
        let points: Vec<Vec<f64>> = numbers.iter().map(|numbers| target.point(numbers)).collect();
        let (mut bias, mut data_sets) = (DVector::zeros(len), 0);
        for (numbers, point) in numbers.iter().zip(&points) {
            let sets = match target.likelihood.predict(point, draws.seed(), SETS_PER_DRAW) {
                Err(Error::NoFit(_)) => continue,
                sets => sets?,
            };
            let gradients = self
                .teacher
                .experiment()
                .map_on_host(sets, |set| target.likelihood.gradient_for(&set, point))?;
            for mut slopes in gradients.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                let common = slopes.iter_mut().zip(&target.priors.common).zip(numbers);
                common.for_each(|((slope, prior), &number)| *slope *= prior.constrain(number)[1]);
                (bias, data_sets) = (bias + DVector::from(slopes), data_sets + 1);
            }
            tick()?;
        }
        bias /= data_sets as f64;

        let (mut change, earlier) = (DVector::zeros(len), Target { likelihood: before, ..target });
        for pair in target.heights(&numbers)?.into_iter().zip(earlier.heights(&numbers)?) {
            change += match pair {
                (Some((_, now)), Some((_, then))) => {
                    (DVector::from(now) - DVector::from(then)) / numbers.len() as f64
                }
                _ => DVector::repeat(len, f64::NAN),
            };
        }
        let check = EmulatorCheck {
            rounds,
            simulations: self.emulator.simulations,
            data_sets,
            bias: self.distance(&bias),
            bias_error: (data_sets as f64).sqrt().recip(),
            change: self.distance(&change),
            outside: share_outside(self.teacher, self.emulator, &points)?,
        };
        Ok((check, bias.as_slice().into()))
    }

    /// How far the posterior moves if this is added to the gradient.
    fn distance(&self, slopes: &DVector<f64>) -> f64 {
        let (Found { expansion, draws, .. }, target) = (self.found, &self.target);
        let tilted = Expansion { slopes: &expansion.slopes + slopes, ..expansion.clone() };
        let [from, to] = [expansion, &tilted]
            .map(|own| Geometry::new(target, own, &mean_covariances(draws)).mode(target).state.numbers);
        let spread =
            |index: usize| moments(&draws.iter().map(|draw| draw.numbers[index]).collect::<Vec<_>>()).1;
        let moves: Vec<f64> =
            (0..from.len()).map(|index| (to[index] - from[index]).abs() / spread(index)).collect();
        let (common, effects) = moves.split_at(target.priors.common.len());
        let of_effects =
            (effects.iter().map(|moved| moved * moved).sum::<f64>() / effects.len().max(1) as f64).sqrt();
        if moves.iter().any(|moved| moved.is_nan()) {
            f64::NAN
        } else {
            common.iter().copied().fold(of_effects, f64::max)
        }
    }

    /// Refuses a response that lies beyond all simulations, where the emulator's density is a guess.
    pub(super) fn refuse_outliers(&self) -> Result<()> {
        let (likelihood, draws) = (self.target.likelihood, &self.found.draws);
        let points: Vec<_> = draws.iter().step_by(8).map(|draw| self.target.point(&draw.numbers)).collect();
        let mut means = vec![0.0; likelihood.rows().len()];
        likelihood.each_pointwise(&points, |trial, log| {
            means[trial] +=
                (log + likelihood.observations()[trial].time().map_or(0.0, libm::log)) / points.len() as f64
        })?;
        let Some(trial) = means.iter().position(|mean| *mean < LEAST_LOG_DENSITY) else { return Ok(()) };
        let fault = "the model gives such a response so rarely that no emulator can tell how rarely; allow for lapses, or mask such trials";
        Err(Error::NoFit(likelihood.data.table.row_error(likelihood.rows()[trial], fault).to_string()))
    }
}

fn share_outside(teacher: &Teacher, emulator: &Emulator, points: &[Vec<f64>]) -> Result<f64> {
    let outside = teacher.excesses(emulator, points)?.into_iter().filter(|excess| *excess > OUTSIDE);
    Ok(outside.count() as f64 / points.len() as f64)
}

impl Emulation {
    /// Its check with the chains' own draws in place of the pilot's, and a warning if that does not pass.
    pub(super) fn check_draws(
        &self,
        likelihood: &Likelihood,
        points: &[Vec<f64>],
    ) -> Result<(EmulatorCheck, Option<String>)> {
        let points: Vec<_> = points.iter().step_by(points.len().div_ceil(CHECKED_DRAWS)).cloned().collect();
        let check = EmulatorCheck {
            outside: share_outside(&likelihood.teacher(), &self.emulator, &points)?,
            ..self.check
        };
        Ok((
            check,
            (!check.is_passed()).then(|| {
                format!("the emulator is less true to the model than it should be: {check}; {ADVICE}")
            }),
        ))
    }
}
