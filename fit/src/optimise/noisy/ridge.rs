//! Follows the longest ridge from the top of a climb.
//!
//! Where parameters trade off along a curve, a straight step soon leaves the crest. A quadratic then shows a top, though
//! the crest may go on rising. So this walk takes long steps, and finds the crest again after each.

use nalgebra::DVector;
use psyforge_runtime::Result;

use super::climb::highest;
use super::region::{Region, SHORTEST_RIDGE};
use crate::Request;
use crate::optimise::session::Session;

const MOST_STEPS: usize = 8;
/// A walk ends when the crest has fallen this far below its best.
const DEPTH: f64 = 1.5;
/// The crest is sought this far across the ridge, as a share of the region, and at most so many times for each step.
const PROBE: f64 = 0.8;
const MOST_PROBES: usize = 3;

impl Session<'_, '_> {
    /// The best point on the crest, and how much better it is than the region's centre.
    pub(super) fn follow_ridge(&mut self, request: &Request, region: &Region) -> Result<(DVector<f64>, f64)> {
        let axes = region.principal_axes();
        if axes.len() < 2 || axes[0].norm() < 0.99 * SHORTEST_RIDGE {
            return Ok((region.centre.clone(), 0.0));
        }
        let (start, at_start) = self.find_crest(request, region, &axes[1..], region.centre.clone())?;
        let (mut best, mut at_best) = (start.clone(), at_start);
        for direction in [1.0, -1.0] {
            let (mut point, mut step) = (start.clone(), &axes[0] * (PROBE * direction));
            for _ in 0..MOST_STEPS {
                let ahead = region.within_cube(&point + &step);
                if (&ahead - &point).norm() < step.norm() / 4.0 || self.evaluations >= self.last_evaluation {
                    break;
                }
                let (next, height) = self.find_crest(request, region, &axes[1..], ahead)?;
                if height > at_best {
                    (best, at_best) = (next.clone(), height);
                } else if height <= at_best - DEPTH {
                    break;
                }
                (step, point) = (&next - point, next);
            }
        }
        Ok((best, if at_start.is_finite() { at_best - at_start } else { 0.0 }))
    }

    /// The best point across the ridge from `point`, by a parabola along each axis, and its log-likelihood.
    fn find_crest(
        &mut self,
        request: &Request,
        region: &Region,
        across: &[DVector<f64>],
        mut point: DVector<f64>,
    ) -> Result<(DVector<f64>, f64)> {
        let mut height = self.log_likelihoods(request, std::slice::from_ref(&point))?[0];
        for _ in 0..MOST_PROBES {
            let sides = across
                .iter()
                .flat_map(|axis| [PROBE, -PROBE].map(|side| region.within_cube(&point + axis * side)));
            let mut tried: Vec<DVector<f64>> = sides.collect();
            let mut heights = self.log_likelihoods(request, &tried)?;
            let mut top = point.clone();
            for (axis, sides) in across.iter().zip(heights.chunks(2)) {
                let shift = (sides[0] - sides[1]) / (2.0 * (2.0 * height - sides[0] - sides[1]).max(1.0));
                top += axis * if shift.is_finite() { PROBE * shift.clamp(-4.0, 4.0) } else { 0.0 };
            }
            let guesses = [top.clone(), (top + &point) / 2.0].map(|guess| region.within_cube(guess));
            heights.extend(self.log_likelihoods(request, &guesses)?);
            tried.extend(guesses);
            let best = highest(&heights);
            let gain = heights[best] - height;
            if gain > 0.0 {
                (point, height) = (tried.swap_remove(best), heights[best]);
            }
            if gain.is_nan() || gain < DEPTH / 2.0 {
                break;
            }
        }
        Ok((point, height))
    }
}
