//! Makes a posterior of the chains' draws, or of draws from the priors.

use nalgebra::DVector;
use psyforge_runtime::{Error, Result};

use super::covariance::Covariance;
use super::nuts::{STATISTICS, Walked};
use super::target::{State, Target};
use super::{Plan, SampleOptions};
use crate::likelihood::Common;
use crate::posterior::{Dimension, Pattern, Variable, patterns, runs_of_effects};
use crate::random::Draws;
use crate::statistics::mean_point;
use crate::{DataDigest, Free, Posterior, derive_seed, moments};

/// Between these points the caller can stop the scoring of each trial.
const SCORED_TOGETHER: usize = 64;
/// A uniform prior's end cuts a posterior off if the mean lies within this many standard deviations of it.
const NEAR_END: f64 = 1.5;

/// Refuses a posterior in which the model does not explain the data, before the chains spend time on it.
pub(super) fn refuse_no_fit(target: &Target, plan: &Plan) -> Result<()> {
    let point = target.point(&plan.geometry.place(target, &plan.starts[0]).state.numbers);
    target.likelihood.diagnose(&point)?.failure.map_or(Ok(()), |failure| Err(Error::NoFit(failure)))
}

pub(super) fn of_priors(target: &Target, options: &SampleOptions) -> Posterior {
    let mut draws = Draws::new(derive_seed(target.likelihood.seed(), "priors", 0));
    let draw = |_| {
        let mut numbers: Vec<f64> =
            target.priors.common.iter().map(|prior| prior.quantile(draws.uniform())).collect();
        let covariances: Vec<_> =
            target.covariances().map(|covariance| covariance.quantiles(|| draws.uniform())).collect();
        for (Covariance { grouping, .. }, factor) in target.covariances().zip(target.factors(&covariances)) {
            for _ in &grouping.levels {
                numbers.extend(&(&factor * DVector::from_fn(factor.ncols(), |_, _| draws.normal())));
            }
        }
        State { numbers, covariances }
    };
    let states: Vec<State> = (0..options.chains * options.draws).map(draw).collect();
    let points: Vec<_> = states.iter().map(|state| target.point(&state.numbers)).collect();
    Posterior { is_prior: true, ..posterior(target, options, &states, &points) }
}

/// The chains' draws, before anything that needs the likelihood again.
pub(super) struct Drawn {
    pub posterior: Posterior,
    points: Vec<Vec<f64>>,
}

impl Drawn {
    /// Keeps the last of each `thinning` draws. It counts as divergent if any of them was.
    pub(super) fn new(
        target: &Target,
        plan: &Plan,
        options: &SampleOptions,
        walked: &[Vec<Walked>],
        thinning: usize,
    ) -> Drawn {
        let all: Vec<_> = walked.iter().flatten().flat_map(Walked::draws).collect();
        let states: Vec<State> =
            all.chunks(thinning).map(|run| plan.geometry.place(target, run[thinning - 1].1).state).collect();
        let points: Vec<_> = states.iter().map(|state| target.point(&state.numbers)).collect();
        let mut posterior = posterior(target, options, &states, &points);
        let statistic = |(index, name): (usize, &&str)| {
            let of_run = |run: &[(&[f64], &[f64])]| match *name {
                "diverging" => run.iter().map(|(statistics, _)| statistics[index]).fold(0.0, f64::max),
                _ => run[thinning - 1].0[index],
            };
            Variable::new(*name, Vec::new(), all.chunks(thinning).map(of_run).collect())
        };
        posterior.statistics = STATISTICS.iter().enumerate().map(statistic).collect();
        posterior.thinning = thinning;
        Drawn { posterior, points }
    }

    /// Adds each trial's log-likelihood, the emulator's check and the warnings.
    pub(super) fn finish(
        self,
        target: &Target,
        plan: &Plan,
        options: &SampleOptions,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Posterior> {
        let (Drawn { mut posterior, points }, likelihood) = (self, target.likelihood);
        if options.log_likelihood {
            posterior.log_likelihood.reserve_exact(points.len() * posterior.observed.rows.len());
            for points in points.chunks(SCORED_TOGETHER) {
                likelihood.each_pointwise(points, |_, log| posterior.log_likelihood.push(log as f32))?;
                tick()?;
            }
        }
        if let Some(emulation) = &plan.emulator {
            let (check, warnings) = emulation.check_draws(likelihood, &points)?;
            posterior.emulator = Some(check);
            posterior.warnings.extend(warnings);
        }
        posterior.warnings.extend(likelihood.diagnose(&mean_point(&points))?.warnings);
        posterior.warnings.extend(warnings_of_ends(target, &points));
        posterior.warnings.extend(posterior.warnings_of_chains(options.target_accept));
        Ok(posterior)
    }
}

/// Names the parameters whose range, and not the data or the model's domain, ends their posterior.
fn warnings_of_ends(target: &Target, points: &[Vec<f64>]) -> Vec<String> {
    let coordinates = &target.likelihood.coordinates;
    let warning = |(index, (free, common)): (usize, (&Free, &Common))| {
        let ((low, high), (least, most, _)) = (free.bounds, common.domain.bounds());
        let (mean, spread) = moments(&points.iter().map(|point| point[index]).collect::<Vec<_>>());
        let is_cut = |end: &f64| ![least, most].contains(end) && (mean - end).abs() < NEAR_END * spread;
        let end = [low, high]
            .into_iter()
            .find(is_cut)
            .filter(|_| target.priors.common[index].ends == [Some(low), Some(high)])?;
        Some(format!(
            "the draws of `{}` pile up at {end}, where its range ends; widen that, or state a prior",
            free.name
        ))
    };
    coordinates.free.iter().zip(&coordinates.common).enumerate().filter_map(warning).collect()
}

fn posterior(target: &Target, options: &SampleOptions, states: &[State], points: &[Vec<f64>]) -> Posterior {
    let (likelihood, mut variables, mut effects) = (target.likelihood, Vec::new(), Vec::new());
    for Pattern { name, dimensions, coordinates } in patterns(&likelihood.coordinates) {
        let values = points.iter().flat_map(|point| coordinates.iter().map(|&index| point[index])).collect();
        let is_common = coordinates[0] < likelihood.coordinates.common.len();
        if is_common { &mut variables } else { &mut effects }.push(Variable::new(name, dimensions, values));
    }
    for (index, covariance @ Covariance { grouping, .. }) in target.covariances().enumerate() {
        let covariances: Vec<_> = states
            .iter()
            .map(|state| covariance.factor(&state.covariances[index]))
            .map(|own| &own * own.transpose())
            .collect();
        for (run, dimension) in runs_of_effects(grouping) {
            let values = covariances
                .iter()
                .flat_map(|own| run.clone().map(|effect| own[(effect, effect)].sqrt()))
                .collect();
            variables.push(Variable::new(
                format!("{}_sigma", grouping.effects[run.start].variable),
                Vec::from_iter(dimension),
                values,
            ));
        }
        for (name, block) in &grouping.blocks {
            let suffix = format!("|{}", grouping.name);
            let labels = || {
                grouping.effects[block.clone()].iter().map(|effect| effect.name("").replacen(&suffix, "", 1))
            };
            let dimensions =
                ["row", "column"].map(|side| Dimension::of_labels(format!("{name}_{side}"), labels()));
            let pairs = || block.clone().flat_map(|row| block.clone().map(move |column| (row, column)));
            let values = covariances
                .iter()
                .flat_map(|own| pairs().map(|(i, j)| own[(i, j)] / (own[(i, i)] * own[(j, j)]).sqrt()));
            variables.push(Variable::new(name, dimensions.into(), values.collect()));
        }
    }
    variables.extend(effects);
    Posterior {
        chains: options.chains,
        draws: options.draws,
        thinning: 1,
        is_prior: false,
        variables,
        statistics: Vec::new(),
        observed: likelihood.observed(),
        log_likelihood: Vec::new(),
        priors: target.priors.listed.clone(),
        density: likelihood.density(),
        emulator: None,
        data_digest: DataDigest::of(likelihood),
        origin: likelihood.origin().clone(),
        warnings: likelihood.warnings().to_vec(),
    }
}
