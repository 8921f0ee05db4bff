//! The steps of one fit. Optimisers see the box of the bounds as the unit cube.

use std::sync::PoisonError;

use psyforge_runtime::{Error, Result, digest};

use super::curvature::set_standard_errors;
use super::methods::{Descent, Minimum};
use super::{FitProgress, Fitter, Hooks, Method, noisy};
use crate::likelihood::Sample;
use crate::random::Draws;
use crate::{Fit, Likelihood, Request, Score, derive_seed, refuse};

/// Points of the survey, for each free parameter.
const SURVEY_POINTS: usize = 12;
/// How far a search looks at first around a point that is known to be good.
pub(super) const NEARBY: f64 = 0.02;
/// The default tolerance of a likelihood without Monte Carlo error.
const NOISELESS_TOLERANCE: f64 = 1e-5;
/// The cost of an impossible trial. It is finite, so that a search can find its way to where there are none.
pub(super) const IMPOSSIBLE: f64 = 1e4;
/// The cost of a flagged point.
const FLAGGED: f64 = 1e15;

pub(super) struct Session<'a, 'h> {
    pub fitter: &'a Fitter,
    pub likelihood: &'a Likelihood,
    hooks: Hooks<'h>,
    /// Tells this likelihood's requests from those of other groups.
    data: String,
    pub method: Method,
    pub activity: String,
    /// Scores the observed trials, around the maximum. It has no points.
    pub observed: Request,
    /// The cost of an impossible trial.
    pub penalty: f64,
    pub tolerance: f64,
    pub evaluations: usize,
    /// The count of evaluations at which the latest search of a noisy likelihood must stop.
    pub last_evaluation: usize,
    best: f64,
}

impl<'a, 'h> Session<'a, 'h> {
    pub(super) fn new(fitter: &'a Fitter, likelihood: &'a Likelihood, hooks: Hooks<'h>) -> Result<Self> {
        fitter.options.check()?;
        if let Some(grouping) = likelihood.coordinates.groupings.first() {
            return refuse(format!(
                "a fit takes no group term, as there is for `{}`; use `sample`, or fit each level on its own (`by`, `--by`)",
                grouping.name
            ));
        }
        if likelihood.free().is_empty() && fitter.options.bootstrap + fitter.options.recover > 0 {
            return refuse("a bootstrap or a recovery needs a free parameter");
        }
        let data = if fitter.stored.is_some() { likelihood.digest_of_data() } else { String::new() };
        Ok(Session {
            fitter,
            likelihood,
            hooks,
            data,
            method: fitter.options.method_for(likelihood)?,
            activity: String::new(),
            observed: noisy::request_near_maximum(likelihood),
            penalty: IMPOSSIBLE,
            tolerance: fitter.options.tolerance.unwrap_or(NOISELESS_TOLERANCE),
            evaluations: 0,
            last_evaluation: 0,
            best: f64::NEG_INFINITY,
        })
    }

    pub(super) fn fit(mut self) -> Result<Fit> {
        let (likelihood, observed) = (self.likelihood, self.observed.clone());
        let mut best = self.search(&observed, "", true)?;
        let checked = likelihood.is_noisy().then(|| self.check(&mut best)).transpose()?;
        let point = self.to_point(&best.point);
        let mut fit = Fit::new(likelihood, self.method, &point, best.converged, self.evaluations);
        match self.score(&likelihood.request(std::slice::from_ref(&point)))?[..] {
            [[log_likelihood, 0.0]] => fit.set_log_likelihood(log_likelihood),
            _ => return Ok(fit.failed(likelihood.explain(&point)?.unwrap_or_default())),
        }
        let diagnosis = likelihood.diagnose(&point)?;
        self.activity = "checking the parameters".into();
        if let Some(failure) =
            diagnosis.failure.map_or_else(|| self.idle_parameter(&best.point), |failure| Ok(Some(failure)))?
        {
            return Ok(fit.failed(failure));
        }
        fit.warnings.extend(diagnosis.warnings);
        if let Some(checked) = &checked {
            self.report_measurement(&mut fit, checked)?;
        }

        self.refit(&mut fit, &best)?;
        self.find_undetermined(&mut fit, &best.point)?;
        if likelihood.has_gradient() {
            self.find_standard_errors(&mut fit, &best.point)?;
        } else if let Some((axes, covariance)) = checked.and_then(|checked| checked.covariance()) {
            set_standard_errors(&mut fit, &axes, &covariance);
        }
        Ok(fit)
    }

    /// Adds the bootstrap and the recoveries. Each has other noise, so their spread takes in the Monte Carlo error.
    fn refit(&mut self, fit: &mut Fit, best: &Minimum) -> Result<()> {
        let (bootstrap, recover, point) =
            (self.fitter.options.bootstrap, self.fitter.options.recover, fit.point());
        let (likelihood, seed) = (self.likelihood, self.likelihood.seed());
        let resampled = (0..bootstrap)
            .map(|index| (index, Sample::Resampled { seed: likelihood.own_seed(seed, "bootstrap", index) }));
        let simulated = (0..recover).map(|index| {
            (index, Sample::Simulated { seed: derive_seed(seed, "recovery", index), point: point.clone() })
        });
        // The recoveries come first, since they may be refused.
        let samples = simulated.chain(resampled);
        let (mut unconverged, mut lost) = (0, 0);
        for (index, sample) in samples {
            let is_resampling = matches!(sample, Sample::Resampled { .. });
            let request = Request { sample, noise: index + 1, ..self.observed.clone() };
            let found = if is_resampling {
                self.refit_resampling(&request, best, &format!("bootstrap {}/{bootstrap}, ", index + 1))
            } else {
                self.search(&request, &format!("recovery {}/{recover}, ", index + 1), true)
            };
            let Some(found) = self.if_possible(request, found)? else {
                lost += 1;
                continue;
            };
            for (parameter, value) in fit.parameters.iter_mut().zip(self.to_point(&found.point)) {
                if is_resampling { &mut parameter.bootstrap } else { &mut parameter.recovered }.push(value);
            }
            unconverged += u64::from(!found.converged);
        }
        let all = u64::from(bootstrap) + u64::from(recover);
        let troubles = [(lost, "had no likelihood, and are left out"), (unconverged, "did not converge")];
        let troubles = troubles.into_iter().filter(|(count, _)| *count > 0);
        fit.warnings.extend(troubles.map(|(count, trouble)| format!("{count} of {all} refits {trouble}")));
        Ok(())
    }

    /// Searches afresh, since a start at the fitted values would stay there wherever the data has nothing to say. Only if
    /// that gets trapped, and ends worse than the fitted values, does it start from those.
    fn refit_resampling(&mut self, request: &Request, best: &Minimum, prefix: &str) -> Result<Minimum> {
        let found = self.search(request, prefix, false)?;
        if found.cost <= self.costs(request, std::slice::from_ref(&best.point))?[0] + self.tolerance {
            return Ok(found);
        }
        let radii = best.radii.iter().map(|radius| radius.max(NEARBY)).collect();
        self.descend(request, self.descent(request, best.point.clone(), Some(radii)), <[f64]>::to_vec)
    }

    /// A refit's end, unless its data could not be simulated or has no likelihood there.
    fn if_possible(&mut self, request: Request, found: Result<Minimum>) -> Result<Option<Minimum>> {
        let found = match found {
            Err(Error::NoFit(_)) => return Ok(None),
            found => found?,
        };
        let scores = self.score(&Request { points: vec![self.to_point(&found.point)], ..request })?;
        Ok(matches!(scores[..], [[_, 0.0]]).then_some(found))
    }

    /// Surveys the box, and descends from the best point of the survey.
    fn search(&mut self, request: &Request, prefix: &str, takes_starts: bool) -> Result<Minimum> {
        if self.likelihood.is_noisy() {
            return self.search_noisy(request, prefix, takes_starts);
        }
        if self.method == Method::Bfgs && !self.likelihood.free().is_empty() {
            return self.search_by_gradient(request, prefix, takes_starts);
        }
        let budget = self.evaluations.saturating_add(self.budget());
        self.activity = format!("{prefix}surveying");
        let start = self.survey(request, takes_starts)?;
        self.activity = format!("{prefix}refining");
        let descent = Descent {
            most_evaluations: budget.saturating_sub(self.evaluations),
            ..self.descent(request, start, None)
        };
        self.descend(request, descent, |free| free.to_vec())
    }

    /// The best of a Latin hypercube over the parameters that have no start.
    pub(super) fn survey(&mut self, request: &Request, takes_starts: bool) -> Result<Vec<f64>> {
        Ok(self.ranked_survey(request, takes_starts, SURVEY_POINTS)?.swap_remove(0).0)
    }

    /// The points of a Latin hypercube with so many for each parameter that has no start, from the best, with their costs.
    /// The levels of one parameter go together, since they are likely to be alike, and the effects of a formula stay at 0.
    pub(super) fn ranked_survey(
        &mut self,
        request: &Request,
        takes_starts: bool,
        each: usize,
    ) -> Result<Vec<(Vec<f64>, f64)>> {
        let (free, coordinates) = (self.likelihood.free(), &self.likelihood.coordinates);
        let starts = if takes_starts { self.starts()? } else { vec![None; free.len()] };
        let open = || (0..free.len()).filter(|&axis| starts[axis].is_none());
        let mut families: Vec<usize> = open().filter_map(|axis| coordinates.family(axis)).collect();
        families.dedup();
        let count = (each * families.len()).min(self.budget() / 4);
        let mut rng = Draws::new(derive_seed(self.likelihood.seed(), "survey", request.noise));
        let mut points =
            vec![starts.iter().map(|start| start.unwrap_or(0.5)).collect::<Vec<f64>>(); count + 1];
        if count == 0 {
            return Ok(vec![(points.remove(0), 0.0)]);
        }
        for family in families {
            let mut strata: Vec<usize> = (0..count).collect();
            for point in &mut points[1..] {
                let stratum = strata.swap_remove(rng.index(strata.len()));
                let levels = open().filter(|&axis| coordinates.family(axis) == Some(family));
                levels.for_each(|axis| {
                    point[axis] = free[axis].place_of_share((stratum as f64 + 0.5) / count as f64)
                });
            }
        }
        let costs = self.costs(request, &points)?;
        let mut ranked: Vec<_> = points.into_iter().zip(costs).collect();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(ranked)
    }

    fn starts(&self) -> Result<Vec<Option<f64>>> {
        let free = self.likelihood.free();
        let mut starts = vec![None; free.len()];
        for (name, value) in &self.fitter.options.start {
            let named =
                (0..free.len()).filter(|&index| [&free[index].name, &free[index].path].contains(&name));
            let named: Vec<usize> = named.collect();
            let Some((low, high)) = named.first().map(|&index| free[index].bounds) else {
                return refuse(format!("`{name}` has a start, but is not free under that name"));
            };
            if !(0.0..=1.0).contains(&free[named[0]].place_of(*value)) {
                return refuse(format!(
                    "`{name}` cannot start at {value}, outside its bounds {low} and {high}"
                ));
            }
            named.into_iter().for_each(|index| starts[index] = Some(free[index].place_of(*value)));
        }
        Ok(starts)
    }

    /// Differences well within the Monte Carlo error are not worth a search.
    pub(super) fn tolerate(&mut self, error: f64) {
        let default = if error == 0.0 {
            NOISELESS_TOLERANCE
        } else if error.is_nan() {
            1.0
        } else {
            (error / 2.0).min(2.0)
        };
        self.tolerance = self.fitter.options.tolerance.unwrap_or(default);
    }

    pub(super) fn budget(&self) -> usize {
        self.fitter.options.max_evaluations.unwrap_or(1000 * self.likelihood.free().len())
    }

    pub(super) fn descent(&self, request: &Request, start: Vec<f64>, radii: Option<Vec<f64>>) -> Descent {
        let (method, population) = (self.method, self.fitter.options.population);
        let seed = derive_seed(
            self.likelihood.seed(),
            if radii.is_some() { "nearby" } else { "afar" },
            request.noise,
        );
        Descent {
            method,
            start,
            radii,
            population,
            tolerance: self.tolerance,
            most_evaluations: self.budget(),
            seed,
        }
    }

    /// `complete` makes a point of the cube from the coordinates that the descent varies.
    pub(super) fn descend(
        &mut self,
        request: &Request,
        descent: Descent,
        complete: impl Fn(&[f64]) -> Vec<f64>,
    ) -> Result<Minimum> {
        self.best = f64::NEG_INFINITY;
        descent.run(&mut |points| {
            self.costs(request, &points.iter().map(|point| complete(point)).collect::<Vec<_>>())
        })
    }

    pub(super) fn costs(&mut self, request: &Request, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        let penalty = self.penalty;
        let points = points.iter().map(|point| self.to_point(point)).collect();
        let scores = self.score(&Request { points, ..request.clone() })?;
        // The least of a NaN and a number is the number.
        Ok(scores.into_iter().map(|[sum, impossible]| (penalty * impossible - sum).min(FLAGGED)).collect())
    }

    pub(super) fn to_point(&self, unit: &[f64]) -> Vec<f64> {
        unit.iter().zip(self.likelihood.free()).map(|(&place, free)| free.value_at(place)).collect()
    }

    pub(super) fn score(&mut self, request: &Request) -> Result<Vec<Score>> {
        let scores = self.recall_or_compute(request)?;
        if scores.len() != request.scores() {
            return Err(Error::Internal(format!(
                "{} points got {} scores",
                request.points.len(),
                scores.len()
            )));
        }
        self.evaluations += request.points.len();
        let of_points = scores.iter().step_by((scores.len() / request.points.len().max(1)).max(1));
        let possible = of_points.filter(|[_, impossible]| *impossible == 0.0);
        self.best = possible.map(|[sum, _]| *sum).fold(self.best, f64::max);
        if let Some(watcher) = &mut self.hooks.watcher {
            watcher(FitProgress {
                activity: &self.activity,
                evaluations: self.evaluations,
                log_likelihood: self.best,
            })?;
        }
        Ok(scores)
    }

    fn recall_or_compute(&mut self, request: &Request) -> Result<Vec<Score>> {
        let mut compute = || match &mut self.hooks.scorer {
            Some(scorer) => scorer(request),
            None => self.likelihood.score(request),
        };
        let Some(stored) = &self.fitter.stored else { return compute() };
        let stored = || stored.lock().unwrap_or_else(PoisonError::into_inner);
        let name =
            serde_json::to_vec(&(&self.data, request)).map_err(|error| Error::Internal(error.to_string()))?;
        let (name, recalled) = (digest(&name), stored().recall(&digest(&name)));
        recalled
            .map_or_else(|| compute().and_then(|scores| stored().keep(&name, &scores).map(|()| scores)), Ok)
    }
}
