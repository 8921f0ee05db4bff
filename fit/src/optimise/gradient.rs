//! The search of a likelihood that has a gradient.
//!
//! It climbs from the best points of a survey, side by side. The best end is then checked twice: the second derivatives
//! must promise no further gain, and no single parameter may do better far away. A gradient is blind to steps in a model,
//! and cannot slide along the edge of its domain, so CMA-ES takes over where the checks fail.

use nalgebra::{DMatrix, DVector};
use psyforge_runtime::Result;

use super::bfgs::{Climb, Sounding};
use super::methods::{Descent, Minimum};
use super::session::{NEARBY, Session};
use crate::Request;

/// Points of the survey, for each free parameter.
const SURVEY_POINTS: usize = 16;
/// The climbs. They fill the lanes of a processor.
const STARTS: usize = 8;
/// A climb that comes this near to a better one is given up.
const SAME_PLACE: f64 = 0.02;
/// How often the best end is checked and climbed from again.
const MOST_CHECKS: usize = 4;
/// The distances at which each parameter is tried for a better value.
const PROBES: [f64; 8] = [-0.4, -0.12, -0.04, -0.01, 0.01, 0.04, 0.12, 0.4];
/// A gain that rounding, or the grids of a numerical density, could explain does not speak against convergence.
const LEAST_GAIN: f64 = 1e-3;
const LEAST_NUMERICAL_GAIN: f64 = 0.02;
/// A profile needs its values only roughly.
const PROFILE_TOLERANCE: f64 = 0.1;

impl Session<'_, '_> {
    pub(super) fn search_by_gradient(
        &mut self,
        request: &Request,
        prefix: &str,
        takes_starts: bool,
    ) -> Result<Minimum> {
        let budget = self.evaluations.saturating_add(self.budget());
        self.activity = format!("{prefix}surveying");
        let ranked = self.ranked_survey(request, takes_starts, SURVEY_POINTS)?;
        let points: Vec<_> =
            ranked.iter().take(STARTS).map(|(point, _)| DVector::from_row_slice(point)).collect();
        let mut starts: Vec<Sounding> = self.sound(request, points)?.into_iter().flatten().collect();
        self.activity = format!("{prefix}refining");
        if starts.is_empty() {
            // CMA-ES can find its way to a point that has a likelihood, since it also counts the impossible trials.
            let (found, sounding) = self.search_blindly(request, &ranked[0].0, None, budget)?;
            let Some(sounding) = sounding else { return Ok(found) };
            starts.push(sounding);
        }
        let climbs = starts.into_iter().map(|start| Climb::new(start, None, None, self.tolerance)).collect();
        let mut best = self.climb_together(request, climbs, budget)?;

        let is_numerical = self.likelihood.density() == crate::DensityKind::Numerical;
        let least_gain = self.tolerance.max(if is_numerical { LEAST_NUMERICAL_GAIN } else { LEAST_GAIN });
        let mut converged = false;
        for check in 0..MOST_CHECKS {
            if self.evaluations >= budget {
                break;
            }
            let inverse = self.curvature(request, &best)?.for_search();
            let expected = best.slopes.dot(&(&inverse * &best.slopes)) / 2.0;
            let before = best.cost;
            best = self.climb_from(request, best, Some(inverse), budget)?;
            let (better, is_stuck) = (
                self.probe(request, &best, least_gain)?,
                before - best.cost < least_gain.min(expected / 2.0),
            );
            converged = better.is_none() && expected < least_gain;
            if converged {
                break;
            } else if let Some(better) = better.clone().filter(|_| check == 0) {
                best = self.climb_from(request, better, None, budget)?;
            } else if better.is_some() || is_stuck {
                let (radius, start) = better.map_or((Some(NEARBY), best.clone()), |better| (None, better));
                let (found, sounding) =
                    self.search_blindly(request, start.point.as_slice(), radius, budget)?;
                best = sounding.filter(|sounding| sounding.cost < start.cost).unwrap_or(start);
                converged = found.converged;
                break;
            }
        }
        let radii = vec![NEARBY; best.point.len()];
        Ok(Minimum { point: best.point.as_slice().to_vec(), cost: best.cost, converged, radii, region: None })
    }

    /// The best point that agrees with `start` along one axis, with its cost, unless `start` has no likelihood.
    pub(super) fn climb_with(
        &mut self,
        request: &Request,
        axis: usize,
        start: &[f64],
    ) -> Result<Option<(Vec<f64>, f64)>> {
        let Some(start) = self.sound(request, vec![DVector::from_row_slice(start)])?.remove(0) else {
            return Ok(None);
        };
        let budget = self.evaluations.saturating_add(self.budget());
        let best = self.climb_together(
            request,
            vec![Climb::new(start, None, Some(axis), PROFILE_TOLERANCE)],
            budget,
        )?;
        Ok(Some((best.point.as_slice().to_vec(), best.cost)))
    }

    fn climb_from(
        &mut self,
        request: &Request,
        start: Sounding,
        inverse: Option<DMatrix<f64>>,
        budget: usize,
    ) -> Result<Sounding> {
        self.climb_together(request, vec![Climb::new(start, inverse, None, self.tolerance)], budget)
    }

    /// Takes at least one climb to its end, and gives the best end. `budget` is the count of evaluations at which to stop.
    fn climb_together(
        &mut self,
        request: &Request,
        mut climbs: Vec<Climb>,
        budget: usize,
    ) -> Result<Sounding> {
        loop {
            climbs.sort_by(|a, b| a.best.cost.total_cmp(&b.best.cost));
            for index in (1..climbs.len()).rev() {
                if climbs[..index]
                    .iter()
                    .any(|better| (&better.best.point - &climbs[index].best.point).amax() < SAME_PLACE)
                {
                    climbs.remove(index);
                }
            }
            let points: Vec<_> = climbs.iter().filter_map(|climb| climb.next.clone()).collect();
            if points.is_empty() || self.evaluations >= budget {
                return Ok(climbs.swap_remove(0).best);
            }
            let found = self.sound(request, points)?;
            climbs
                .iter_mut()
                .filter(|climb| climb.next.is_some())
                .zip(found)
                .for_each(|(climb, found)| climb.tell(found));
        }
    }

    /// The cost and its gradient at each point of the cube that has a likelihood.
    pub(super) fn sound(
        &mut self,
        request: &Request,
        points: Vec<DVector<f64>>,
    ) -> Result<Vec<Option<Sounding>>> {
        let free = self.likelihood.free();
        let scaled = points.iter().map(|point| self.to_point(point.as_slice())).collect();
        let scores = self.score(&Request { points: scaled, wants_slopes: true, ..request.clone() })?;
        let sounding = |(point, scores): (DVector<f64>, &[[f64; 2]])| {
            let slopes = scores[1..].as_flattened().iter().zip(free).zip(&point);
            let slopes = DVector::from_iterator(
                free.len(),
                slopes.map(|((slope, free), &place)| -slope * free.slope_at(place)),
            );
            (scores[0][1] == 0.0).then(|| Sounding { point, cost: -scores[0][0], slopes })
        };
        Ok(points.into_iter().zip(scores.chunks(1 + free.len().div_ceil(2))).map(sounding).collect())
    }

    /// A better point, if moving parameters one at a time finds one.
    fn probe(&mut self, request: &Request, best: &Sounding, least_gain: f64) -> Result<Option<Sounding>> {
        let moved = |axis: usize, distance: f64| {
            let mut point = best.point.as_slice().to_vec();
            point[axis] = (point[axis] + distance).clamp(0.0, 1.0);
            point
        };
        let points: Vec<_> =
            (0..best.point.len()).flat_map(|axis| PROBES.map(|distance| moved(axis, distance))).collect();
        let costs = self.costs(request, &points)?;
        let mut better: Vec<usize> =
            (0..points.len()).filter(|&index| costs[index] < best.cost - least_gain).collect();
        better.sort_by(|&a, &b| costs[b].total_cmp(&costs[a]));
        let Some(&single) = better.last() else { return Ok(None) };
        // The levels of a parameter often have local maxima of their own, so all the better moves are also tried together.
        let mut together = best.point.clone();
        better.iter().for_each(|&index| together[index / PROBES.len()] = points[index][index / PROBES.len()]);
        let found = self.sound(request, vec![DVector::from_row_slice(&points[single]), together])?;
        Ok(found.into_iter().flatten().min_by(|a, b| a.cost.total_cmp(&b.cost)))
    }

    /// Searches without the gradient, within a radius or everywhere.
    fn search_blindly(
        &mut self,
        request: &Request,
        start: &[f64],
        radius: Option<f64>,
        budget: usize,
    ) -> Result<(Minimum, Option<Sounding>)> {
        let descent = Descent {
            most_evaluations: budget.saturating_sub(self.evaluations),
            tolerance: self.tolerance.max(LEAST_GAIN),
            ..self.descent(request, start.to_vec(), radius.map(|radius| vec![radius; start.len()]))
        };
        let found = self.descend(request, descent, <[f64]>::to_vec)?;
        let sounding = self.sound(request, vec![DVector::from_row_slice(&found.point)])?.remove(0);
        Ok((found, sounding))
    }
}
