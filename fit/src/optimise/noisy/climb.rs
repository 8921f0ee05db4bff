//! Climbs a noisy likelihood in rounds. Each round takes fresh noise, fits a quadratic to samples around the best point,
//! and steps to its top. A quadratic averages the noise of many samples, where an optimiser would chase the luckiest.

use nalgebra::{DMatrix, DVector};
use psyforge_runtime::Result;

use super::region::Region;
use crate::optimise::session::Session;
use crate::random::Draws;
use crate::{Request, derive_seed};

/// The multiples of a step that are tried. The quadratic's own comes first.
const TRIED: [f64; 4] = [1.0, 0.25, 0.5, 2.0];
/// A climb gives up after this many rounds, and this many more for each parameter.
const ROUNDS: usize = 8;
const ROUNDS_PER_PARAMETER: usize = 2;
/// From this round on, a region need not suit the likelihood. Around a kink or on a curved ridge none ever does.
const PATIENT_ROUNDS: usize = 4;
/// A coordinate this near a face of the cube is at its bound.
const AT_BOUND: f64 = 0.002;

/// How a climb ended.
#[derive(Clone, Debug, Default)]
pub(crate) struct Summit {
    /// Whether its last round found nothing better.
    pub converged: bool,
    /// How far the log-likelihood is likely to lie below the maximum.
    pub shortfall: f64,
    /// The coordinates that are not at a bound and their covariance, if the last round could measure it.
    pub covariance: Option<(Vec<usize>, DMatrix<f64>)>,
}

/// What a climb may spend, and what it must reach.
pub(super) struct Terms<'a> {
    /// Keeps its noise apart from that of other climbs.
    pub name: &'a str,
    /// A smaller gain than this is nothing better.
    pub tolerance: f64,
    /// It takes more estimates, up to this many, while noise hides where the top is.
    pub most_estimates: u32,
}

impl Session<'_, '_> {
    /// Moves a region's centre to the maximum.
    pub(super) fn climb(&mut self, request: &Request, region: &mut Region, terms: Terms) -> Result<Summit> {
        let (size, seed) =
            (region.centre.len(), derive_seed(self.likelihood.seed(), terms.name, request.noise));
        let (mut draws, mut request, mut summit) = (Draws::new(seed), request.clone(), Summit::default());
        // A round whose region did not suit overstates the loss, so the least of all rounds counts.
        let mut loss = f64::INFINITY;
        for round in 0..ROUNDS + ROUNDS_PER_PARAMETER * size {
            let samples = region.samples(&mut draws);
            if summit.converged || self.evaluations + samples.len() > self.last_evaluation {
                break;
            }
            request.noise = super::fresh_noise(seed, round);
            let values = self.log_likelihoods(&request, &samples)?;
            let (at_centre, best) = (values[values.len() - 1], highest(&values));
            if !values[best].is_finite() {
                break;
            }
            let Some(quadratic) = region.fit(&samples, &values) else {
                // The centre is near a cliff. It is the top if nothing around it is better, even in a small region.
                summit = Summit {
                    converged: round >= PATIENT_ROUNDS && values[best] - at_centre <= terms.tolerance,
                    ..Summit::default()
                };
                region.centre = samples[best].clone();
                region.shrink();
                continue;
            };
            let step = region.step(&quadratic);
            let mut tried: Vec<DVector<f64>> =
                TRIED.iter().map(|&steps| region.along(&step, steps)).collect();
            let mut heights = self.log_likelihoods(&request, &tried)?;
            // Another point must beat the quadratic's own top by more than luck would, and the best of many samples by more.
            let luck = 2.0 * quadratic.noise;
            heights[0] += luck;
            tried.extend([samples[best].clone(), region.centre.clone()]);
            heights.extend([values[best] - luck, at_centre]);
            let chosen = highest(&heights);
            let seen = heights[chosen] - at_centre;
            let gain = if chosen == 0 { (step.gain - step.loss).min(seen) } else { seen - luck };

            let is_inside = |axis: &usize| (AT_BOUND..=1.0 - AT_BOUND).contains(&tried[chosen][*axis]);
            let inside: Vec<usize> = (0..size).filter(is_inside).collect();
            let covariance = region.covariance(&quadratic, &inside).map(|covariance| (inside, covariance));
            let suits = region.reshape(&quadratic);
            region.centre = tried.swap_remove(chosen);
            let is_hidden = step.loss > terms.tolerance && quadratic.noise > terms.tolerance;
            loss = loss.min(step.loss);
            let can_sharpen = is_hidden && request.estimates < terms.most_estimates;
            if can_sharpen {
                request.estimates = request.estimates.saturating_mul(3).min(terms.most_estimates);
            }
            let converged = gain <= terms.tolerance && (suits || round >= PATIENT_ROUNDS) && !can_sharpen;
            summit = Summit {
                converged,
                shortfall: loss + if converged { 0.0 } else { gain.max(0.0) },
                covariance,
            };
        }
        Ok(summit)
    }

    /// The log-likelihood at points of the cube. It is minus infinity where a trial is impossible or a point is flagged.
    pub(super) fn log_likelihoods(&mut self, request: &Request, points: &[DVector<f64>]) -> Result<Vec<f64>> {
        let points = points.iter().map(|point| self.to_point(point.as_slice())).collect();
        let scores = self.score(&Request { points, ..request.clone() })?;
        Ok(scores
            .into_iter()
            .map(|[sum, impossible]| if impossible == 0.0 { sum } else { f64::NEG_INFINITY })
            .collect())
    }
}

/// The index of the first of the highest values.
pub(super) fn highest(values: &[f64]) -> usize {
    (0..values.len()).rev().max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
}
