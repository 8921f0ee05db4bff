//! The log-likelihood and the priors of the common coordinates, over numbers without bounds.
//!
//! *Numbers* are like a likelihood's point, except that a coordinate whose prior has ends is on a log or a logit scale.
//! A [`State`] adds the numbers of the groupings' covariances.

use nalgebra::DMatrix;
use psyforge_runtime::Result;
use serde::{Deserialize, Serialize};

use super::covariance::Covariance;
use super::priors::Priors;
use crate::Likelihood;

/// A log density and its gradient, unless the density is 0.
pub(super) type Height = Option<(f64, Vec<f64>)>;

/// A value of everything that is sampled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct State {
    pub numbers: Vec<f64>,
    /// For each grouping, the numbers of its [`Covariance`].
    pub covariances: Vec<Vec<f64>>,
}

#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub likelihood: &'a Likelihood,
    pub priors: &'a Priors,
    /// What is taken away from the gradient, to correct an emulator. It is empty without one.
    pub correction: &'a [f64],
}

impl<'a> Target<'a> {
    /// The number of coordinates.
    pub(super) fn len(&self) -> usize {
        self.likelihood.free().len()
    }

    pub(super) fn covariances(
        &self,
    ) -> impl DoubleEndedIterator<Item = Covariance<'a>> + ExactSizeIterator + use<'a> {
        let groupings = self.likelihood.coordinates.groupings.iter();
        groupings.zip(&self.priors.groupings).map(|(grouping, priors)| Covariance { grouping, priors })
    }

    /// The factor of each grouping's covariance.
    pub(super) fn factors(&self, covariances: &[Vec<f64>]) -> Vec<DMatrix<f64>> {
        self.covariances().zip(covariances).map(|(covariance, numbers)| covariance.factor(numbers)).collect()
    }

    pub(super) fn point(&self, numbers: &[f64]) -> Vec<f64> {
        let mut point = numbers.to_vec();
        point
            .iter_mut()
            .zip(&self.priors.common)
            .for_each(|(value, prior)| *value = prior.constrain(*value)[0]);
        point
    }

    /// How far each number is likely to move: half its typical range, or about 1 on a log or a logit scale.
    pub(super) fn scales(&self) -> Vec<f64> {
        let mut scales: Vec<f64> =
            self.likelihood.free().iter().map(|free| (free.bounds.1 - free.bounds.0) / 2.0).collect();
        scales
            .iter_mut()
            .zip(&self.priors.common)
            .filter(|(_, prior)| prior.ends != [None; 2])
            .for_each(|(scale, _)| *scale = 2.0);
        scales
    }

    /// The state at a point. A value that a prior rules out, or all but, is moved to the prior's own range, and each
    /// covariance starts at the median of its prior.
    pub(super) fn state_at(&self, mut point: Vec<f64>) -> State {
        for (value, prior) in point.iter_mut().zip(&self.priors.common) {
            let [least, most] = [1e-4, 1.0 - 1e-4].map(|share| prior.quantile(share));
            *value = match prior.unconstrain(*value) {
                number if number.is_finite() => number.max(least).min(most),
                _ => prior.quantile(0.5),
            };
        }
        State {
            numbers: point,
            covariances: self.covariances().map(|covariance| covariance.quantiles(|| 0.5)).collect(),
        }
    }

    /// The height at each list of numbers, all in one launch.
    pub(super) fn heights(&self, numbers: &[Vec<f64>]) -> Result<Vec<Height>> {
        let points: Vec<_> = numbers.iter().map(|numbers| self.point(numbers)).collect();
        let height = |((mut height, mut slopes), numbers): ((f64, Vec<f64>), &Vec<f64>)| {
            for ((slope, prior), &number) in slopes.iter_mut().zip(&self.priors.common).zip(numbers) {
                let ([_, stretch], [density, own]) = prior.at(number);
                (height, *slope) = (height + density, *slope * stretch + own);
            }
            for ((slope, correction), number) in slopes.iter_mut().zip(self.correction).zip(numbers) {
                (height, *slope) = (height - correction * number, *slope - correction);
            }
            (height.is_finite() && slopes.iter().all(|slope| slope.is_finite())).then_some((height, slopes))
        };
        Ok(self.likelihood.gradients(&points)?.into_iter().zip(numbers).map(height).collect())
    }

    /// The log density of a state's effects under its covariances, but for a term that depends on those alone.
    pub(super) fn density_of_effects(&self, state: &State) -> f64 {
        let of_grouping = |(Covariance { grouping, .. }, factor): (Covariance, DMatrix<f64>)| {
            let effects = &state.numbers[grouping.first..][..grouping.len()];
            let effects = DMatrix::from_column_slice(grouping.effects.len(), grouping.levels.len(), effects);
            factor
                .solve_upper_triangular(&effects)
                .map_or(f64::NEG_INFINITY, |standard| -standard.norm_squared() / 2.0)
        };
        self.covariances().zip(self.factors(&state.covariances)).map(of_grouping).sum()
    }
}
