//! Profile likelihoods: the best that the other parameters can do, with one held at each of some values.

use psyforge_runtime::Result;
use serde::Serialize;

use super::Method;
use super::methods::Descent;
use super::session::{NEARBY, Session};
use crate::{Fit, refuse};

/// A profile is followed each way until it has fallen this far, in at most so many steps.
const DEPTH: f64 = 5.0;
const MOST_STEPS: usize = 10;
/// The fall with which the first step is chosen, while the other parameters stay put.
const FIRST_FALL: f64 = 1.0;

/// Half the 95% point of the chi-squared distribution with one degree of freedom.
pub(crate) const FALL_AT_95: f64 = 1.920_729;

/// The profile likelihood of one free parameter.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The parameter's name.
    pub name: String,
    /// Its values in rising order, the fitted value among them.
    pub values: Vec<f64>,
    /// The best log-likelihood that was found at each.
    pub log_likelihoods: Vec<f64>,
}

impl Session<'_, '_> {
    pub(super) fn profiles(mut self, fit: &Fit) -> Result<Vec<Profile>> {
        self.tolerate(fit.log_likelihood_error);
        let (free, fitted) = (self.likelihood.free(), fit.point());
        if !fit.parameters.iter().map(|parameter| &parameter.free).eq(free) {
            return refuse("the fit is not one of this likelihood");
        }
        let unit = fitted.iter().zip(free).map(|(value, free)| free.place_of(*value));
        let peak: Vec<f64> = unit.collect();
        let least = self.costs(&self.observed.clone(), std::slice::from_ref(&peak))?[0];
        let profile = |axis: usize| {
            self.activity = format!("profile of {}", free[axis].name);
            let mut path = self.walk(&peak, least, axis, -1.0)?;
            path.reverse();
            path.push((peak.clone(), least));
            path.extend(self.walk(&peak, least, axis, 1.0)?);
            let (values, log_likelihoods) =
                path.iter().map(|(point, cost)| (self.to_point(point)[axis], -cost)).unzip();
            Ok(Profile { name: free[axis].name.clone(), values, log_likelihoods })
        };
        (0..free.len()).map(profile).collect()
    }

    /// The points and the costs along one side, up to a bound or to where the data becomes impossible.
    fn walk(
        &mut self,
        peak: &[f64],
        least: f64,
        axis: usize,
        direction: f64,
    ) -> Result<Vec<(Vec<f64>, f64)>> {
        let (request, mut path) = (self.observed.clone(), Vec::<(Vec<f64>, f64)>::new());
        let moved = |step: f64| {
            let mut point = peak.to_vec();
            point[axis] = (point[axis] + direction * step).clamp(0.0, 1.0);
            point
        };
        let steps: Vec<f64> = (0..12).map(|halvings| 0.125 / f64::from(1 << halvings)).collect();
        let costs = self.costs(&request, &steps.iter().map(|&step| moved(step)).collect::<Vec<_>>())?;
        let gentle = steps.iter().zip(costs).find(|(_, cost)| cost - least <= FIRST_FALL);
        let mut next = moved(gentle.map_or(steps[steps.len() - 1], |(step, _)| *step));

        while path.len() < MOST_STEPS {
            let (last, last_cost) = path.last().cloned().unwrap_or((peak.to_vec(), least));
            if next[axis] == last[axis] || last_cost - least > DEPTH {
                break;
            }
            let (point, cost) = self.best_with(axis, &next, (next[axis] - last[axis]).abs().min(NEARBY))?;
            if cost - least > 100.0 * DEPTH {
                break;
            }
            // The ridge is likely to go on as it has gone. Where it is flat, the steps grow.
            let growth = if cost - last_cost < FIRST_FALL / 2.0 { 1.6 } else { 1.0 };
            next = point
                .iter()
                .zip(&last)
                .map(|(now, before)| (now + growth * (now - before)).clamp(0.0, 1.0))
                .collect();
            path.push((point, cost));
        }
        Ok(path)
    }

    /// The best point that agrees with `start` along one axis.
    pub(super) fn best_with(&mut self, axis: usize, start: &[f64], radius: f64) -> Result<(Vec<f64>, f64)> {
        let request = self.observed.clone();
        if self.method == Method::Bfgs
            && let Some(best) = self.climb_with(&request, axis, start)?
        {
            return Ok(best);
        }
        let complete = |others: &[f64]| [&others[..axis], &start[axis..=axis], &others[axis..]].concat();
        let descent = self.descent(
            &request,
            [&start[..axis], &start[axis + 1..]].concat(),
            Some(vec![radius; start.len() - 1]),
        );
        let descent = Descent {
            method: Method::NelderMead,
            population: None,
            tolerance: descent.tolerance.clamp(1e-2, 0.5),
            ..descent
        };
        let best = self.descend(&request, descent, complete)?;
        Ok((complete(&best.point), best.cost))
    }
}
