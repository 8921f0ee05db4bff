//! The search of a likelihood that has Monte Carlo error.
//!
//! | Stage | Simulations | Does |
//! | --- | --- | --- |
//! | Scouting | Few | Surveys the box, and runs the optimiser until it has found the right hill |
//! | Refining | More | Climbs that hill, in the rounds of `climb` |
//! | Checking | More again | Climbs on, until neither a round nor a walk along the `ridge` finds anything better |
//! | Measuring | Enough for the accuracy | Gives the log-likelihood and its error, from noise that the search never saw |

mod climb;
mod region;
mod ridge;

use nalgebra::DMatrix;
use psyforge_runtime::Result;

use climb::{Summit, Terms};
pub(super) use region::Region;

use super::methods::{Descent, Minimum};
use super::session::{IMPOSSIBLE, Session};
use crate::density::Estimator;
use crate::likelihood::Effort;
use crate::{Fit, Likelihood, Request, derive_seed};

/// The shares of the estimates for the stated accuracy that each stage takes. The samples of a round share their noise
/// and are averaged, so they can be far less accurate than the result.
const SCOUTING: f64 = 1.0 / 32.0;
const CHECKING: f64 = 1.0 / 4.0;
/// Refining takes this share of the estimates of checking.
const REFINING: f64 = 1.0 / 4.0;
/// Stated estimates are divided by this for scouting, unless that would leave fewer than the next.
const SCOUTING_DIVISOR: u32 = 8;
const LEAST_SCOUTING_ESTIMATES: u32 = 100;
/// The least and the most trials that a pooled likelihood simulates while scouting.
const SCOUTED_TRIALS: (f64, f64) = (4e3, 1e5);
/// A check simulates at least this many trials for each observed one. Then noise moves a fitted value by under a fifth
/// of its standard error.
const CHECKED_PER_TRIAL: f64 = 32.0;
/// A check takes at most this share of the most estimates of a launch, since it makes dozens.
const MOST_CHECKING: f64 = 1.0 / 8.0;
/// However inaccurate a likelihood turns out, checking and measuring take at most so many times what the rule says.
const MOST_EXTRA_CHECKING: f64 = 4.0;
const MOST_EXTRA_MEASURING: f64 = 16.0;
/// Scouting only has to find the right hill, so its tolerance is coarse.
const SCOUTING_TOLERANCE: f64 = 5.0;
/// While scouting, few estimates leave some trials unreached by chance, so one costs no more than the least likely
/// trial can. Smoothing gives 0 sooner than pooling does.
const UNREACHED_BY_SMOOTHING: f64 = 15.0;
const UNREACHED_BY_POOLING: f64 = 30.0;
/// A check starts again from a better point on a ridge, at most this often in all.
const MOST_CHECKS: usize = 4;
/// A measurement has more knots than a search, so it needs about this many times the estimates for the same error.
const MEASURING_COST: f64 = 1.7;
/// An error of up to this many times the accuracy meets it.
const NEAR_ENOUGH: f64 = 1.25;

/// What checking a maximum found.
pub(super) struct Checked {
    summit: Summit,
    /// The estimates that the accuracy needs, going by a first measurement.
    needed: f64,
}

impl Checked {
    /// The axes that are not at a bound and their covariance, if the search converged and could measure it.
    pub(super) fn covariance(self) -> Option<(Vec<usize>, DMatrix<f64>)> {
        self.summit.covariance.filter(|_| self.summit.converged)
    }
}

/// A draw of the noise that no refit uses.
fn fresh_noise(seed: u64, index: usize) -> u32 {
    derive_seed(seed, "fresh noise", index as u32) as u32 | 1 << 31
}

/// The estimates of a check, if so many are needed for the accuracy.
fn checking_estimates(likelihood: &Likelihood, needed: f64) -> u32 {
    let (effort, trials) = (&likelihood.effort, likelihood.trials().scored as f64);
    let least = (CHECKED_PER_TRIAL * trials).max(4.0 * SCOUTED_TRIALS.0) / effort.rows as f64;
    let wanted = (CHECKING * needed).max(least).min(MOST_CHECKING * f64::from(effort.most));
    // Stated estimates bound the work, but far more than the accuracy needs would not move the maximum.
    effort.stated.map_or(effort.allow(wanted), |stated| stated.min(effort.allow(wanted / CHECKING)))
}

/// The request with which the surroundings of a maximum are explored, as by a profile.
pub(super) fn request_near_maximum(likelihood: &Likelihood) -> Request {
    let own = likelihood.request(&[]);
    if !likelihood.is_noisy() {
        return own;
    }
    Request {
        estimates: checking_estimates(likelihood, likelihood.effort.needed),
        estimator: Estimator::Pooling,
        ..own
    }
}

/// The cheapest request that still shows the lie of the land.
pub(super) fn rough_request(likelihood: &Likelihood) -> Request {
    let (own, effort) = (likelihood.request(&[]), &likelihood.effort);
    let estimates = match own.estimator {
        Estimator::Smoothing => (own.estimates / SCOUTING_DIVISOR).max(LEAST_SCOUTING_ESTIMATES),
        _ => {
            let (least, most) = SCOUTED_TRIALS;
            effort.allow(
                (SCOUTING * effort.needed).clamp(least / effort.rows as f64, most / effort.rows as f64),
            )
        }
    };
    Request { estimates: estimates.min(own.estimates), ..own }
}

impl Session<'_, '_> {
    /// Scouts and refines. The cost of the result is that under `request`.
    pub(super) fn search_noisy(
        &mut self,
        request: &Request,
        prefix: &str,
        takes_starts: bool,
    ) -> Result<Minimum> {
        self.last_evaluation = self.evaluations.saturating_add(self.budget());
        let mut best = self.scout(request, prefix, takes_starts)?;
        if best.point.is_empty() {
            return Ok(best);
        }
        self.activity = format!("{prefix}refining");
        let estimates =
            self.likelihood.effort.allow(REFINING * f64::from(request.estimates)).min(request.estimates);
        let radii: Vec<f64> = best.radii.iter().map(|radius| 1.5 * radius).collect();
        let mut region = Region::new(&best.point, &radii);
        self.tolerance = self.noisy_tolerance(request.estimates, self.likelihood.effort.needed);
        let tolerance = self.noisy_tolerance(estimates, self.likelihood.effort.needed);
        let terms = Terms { name: "refining", tolerance, most_estimates: request.estimates };
        best.converged = self.climb(&Request { estimates, ..request.clone() }, &mut region, terms)?.converged;
        (best.point, best.radii) = (region.centre.as_slice().to_vec(), region.radii());
        best.cost = self.costs(request, std::slice::from_ref(&best.point))?[0];
        Ok(Minimum { region: Some(region), ..best })
    }

    fn scout(&mut self, request: &Request, prefix: &str, takes_starts: bool) -> Result<Minimum> {
        let Request { estimates, estimator, .. } = rough_request(self.likelihood);
        let rough = Request { estimates, estimator, ..request.clone() };
        self.penalty =
            if estimator == Estimator::Smoothing { UNREACHED_BY_SMOOTHING } else { UNREACHED_BY_POOLING };
        self.activity = format!("{prefix}surveying");
        let found = self.survey(&rough, takes_starts).and_then(|start| {
            self.activity = format!("{prefix}scouting");
            self.descend_roughly(&rough, start, None)
        });
        self.penalty = IMPOSSIBLE;
        // Scouting may have given up a trial for the sake of the others, which the likelihood itself does not allow.
        let found = found?;
        match self.score(&Request { points: vec![self.to_point(&found.point)], ..request.clone() })?[..] {
            [[_, impossible]] if impossible > 0.0 && !found.point.is_empty() => {
                let radii = found.radii.iter().map(|radius| (4.0 * radius).min(0.2)).collect();
                self.descend_roughly(request, found.point, Some(radii))
            }
            _ => Ok(found),
        }
    }

    fn descend_roughly(
        &mut self,
        request: &Request,
        start: Vec<f64>,
        radii: Option<Vec<f64>>,
    ) -> Result<Minimum> {
        let effort = &self.likelihood.effort;
        let noise = if request.estimator == Estimator::Smoothing {
            0.0
        } else {
            error_with(effort, request.estimates, effort.needed)
        };
        let descent = Descent {
            tolerance: SCOUTING_TOLERANCE.max(noise),
            most_evaluations: self.last_evaluation.saturating_sub(self.evaluations) / 2,
            ..self.descent(request, start, radii)
        };
        self.descend(request, descent, <[f64]>::to_vec)
    }

    /// The least gain that counts in a round with so many estimates. Fresh noise also shifts the top a little.
    fn noisy_tolerance(&self, estimates: u32, needed: f64) -> f64 {
        let effort = &self.likelihood.effort;
        let default = effort.accuracy.max(error_with(effort, estimates, needed) / 2.0).min(2.0);
        self.fitter.options.tolerance.unwrap_or(default + 3.0 * self.cost_of_shift(estimates))
    }

    /// What is lost on average by taking the top of a likelihood whose points all share so many estimates.
    fn cost_of_shift(&self, estimates: u32) -> f64 {
        let simulated = f64::from(estimates) * self.likelihood.effort.rows as f64;
        (self.likelihood.free().len() * self.likelihood.trials().scored) as f64 / (2.0 * simulated)
    }

    /// Climbs on at a higher accuracy, until that finds nothing better.
    pub(super) fn check(&mut self, best: &mut Minimum) -> Result<Checked> {
        self.activity = "checking".into();
        let (effort, first) = (self.likelihood.effort, self.observed.estimates);
        let [_, error] = self.measure(&self.to_point(&best.point), first, 0)?;
        let needed =
            if error.is_nan() { effort.needed } else { f64::from(first) * (error / effort.accuracy).powi(2) };
        let Some(region) = &mut best.region else { return Ok(Checked { summit: Summit::default(), needed }) };

        let most = MOST_EXTRA_CHECKING * effort.needed;
        let (estimates, most_estimates) = (
            checking_estimates(self.likelihood, (needed / MEASURING_COST).clamp(effort.needed, most)),
            checking_estimates(self.likelihood, most),
        );
        self.tolerance = self.noisy_tolerance(estimates, needed / MEASURING_COST);
        let (request, mut summit) = (Request { estimates, ..self.observed.clone() }, Summit::default());
        for attempt in 0..MOST_CHECKS {
            let request =
                Request { noise: fresh_noise(self.likelihood.seed() ^ 1, attempt), ..request.clone() };
            summit = self.climb(
                &request,
                region,
                Terms { name: "checking", tolerance: self.tolerance, most_estimates },
            )?;
            let (crest, gain) = self.follow_ridge(&request, region)?;
            if gain <= self.tolerance {
                // Along a bent ridge, noise can hide a gain of about the tolerance.
                summit.shortfall += if region.is_bent() { self.tolerance } else { gain };
                break;
            }
            (region.centre, summit) = (crest, Summit { shortfall: gain, ..Summit::default() });
        }
        summit.shortfall += self.cost_of_shift(estimates);
        (best.point, best.converged) = (region.centre.as_slice().to_vec(), summit.converged);
        Ok(Checked { summit, needed })
    }

    /// Gives a fit its log-likelihood from fresh noise, with all the error that it is known to have.
    pub(super) fn report_measurement(&mut self, fit: &mut Fit, checked: &Checked) -> Result<()> {
        self.activity = "measuring".into();
        let (effort, point) = (self.likelihood.effort, fit.point());
        let own = f64::from(self.likelihood.request(&[]).estimates);
        let most = effort.allow(MOST_EXTRA_MEASURING * effort.needed.max(own));
        let mut estimates = match effort.stated {
            Some(stated) => stated.min(effort.most.saturating_mul(4)),
            None => effort.allow((NEAR_ENOUGH * checked.needed).max(MEASURING_COST * own)).min(most),
        };
        let mut attempt = 1;
        let [value, error] = loop {
            let [value, error] = self.measure(&point, estimates, attempt)?;
            if effort.stated.is_some() || error <= NEAR_ENOUGH * effort.accuracy || estimates >= most {
                break [value, error];
            }
            // The greater of a NaN and a number is the number.
            let more = (NEAR_ENOUGH * (error / effort.accuracy).powi(2)).max(2.0);
            (estimates, attempt) = (effort.allow(more * f64::from(estimates)).min(most), attempt + 1);
        };
        fit.log_likelihood_error = error.hypot(checked.summit.shortfall);
        if value.is_nan() {
            fit.warnings.push("with fresh noise the likelihood was 0, so its error is unknown; allow for lapses, or simulate more".into());
            return Ok(());
        }
        fit.set_log_likelihood(value);
        if effort.stated.is_none() && fit.log_likelihood_error > 2.0 * effort.accuracy {
            fit.warnings.push(format!(
                "the log-likelihood has an error of {:.1}, where the accuracy is {}: that would take too many simulations; lapses help if some responses lie far from the model's",
                fit.log_likelihood_error, effort.accuracy
            ));
        }
        Ok(())
    }

    fn measure(&mut self, point: &[f64], estimates: u32, attempt: usize) -> Result<[f64; 2]> {
        let (noise, points) = (fresh_noise(self.likelihood.seed(), attempt), vec![point.to_vec()]);
        Ok(self.score(&Request {
            noise,
            estimates,
            estimator: Estimator::Measuring,
            points,
            ..self.observed.clone()
        })?[0])
    }
}

/// The error of a log-likelihood with so many estimates, if `needed` give the accuracy.
fn error_with(effort: &Effort, estimates: u32, needed: f64) -> f64 {
    effort.accuracy * (needed / f64::from(estimates)).sqrt()
}
