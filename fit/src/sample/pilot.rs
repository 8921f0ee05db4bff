//! Finds the posterior before the chains start, and the geometry that suits it.
//!
//! It surveys the ranges, climbs from the best points by Newton's method, and then runs one short chain. After each round
//! of that chain the geometry is made anew from its draws.

use psyforge_runtime::{Error, Result};

use super::expansion::Expansion;
use super::geometry::Geometry;
use super::nuts::{Segment, Stand, Tuning};
use super::target::{State, Target};
use crate::derive_seed;
use crate::random::Draws;

/// Points of the survey, for each parameter.
const SURVEY_POINTS: usize = 16;
/// The climbs, and the most steps of each.
const STARTS: usize = 4;
const MOST_STEPS: usize = 40;
/// A climb ends when a step gains less log density than this.
const LEAST_GAIN: f64 = 0.3;
/// No step moves a number by more than this share of its scale.
const LONGEST_STEP: f64 = 0.5;
/// The shares of Newton's step that are tried, first the long ones together and then the short ones.
const TRIED: [[f64; 4]; 2] = [[1.0, 0.6, 0.3, 0.12], [0.04, 0.01, 2e-3, 2e-4]];
/// The draws of each round of the chain.
pub(super) const ROUNDS: [usize; 3] = [30, 50, 100];
/// A geometry is made from the expansions at about this many of a round's draws.
const EXPANDED: usize = 16;
/// While the geometry may still be poor, a draw takes at most 2 to this power steps.
const DEPTH: u64 = 7;
const TARGET_ACCEPT: f64 = 0.8;

/// What a pilot found.
pub(super) struct Found {
    pub geometry: Geometry,
    pub expansion: Expansion,
    /// The draws of its last round.
    pub draws: Vec<State>,
    pub step: f64,
}

pub(super) struct Pilot<'a, 'w> {
    pub target: Target<'a>,
    pub seed: u64,
    /// Is called now and then, and can end the pilot with an error.
    pub tick: &'w mut dyn FnMut() -> Result<()>,
}

impl Pilot<'_, '_> {
    /// Starts from a state if that has a likelihood, and else from a survey.
    pub(super) fn fly(&mut self, start: Option<State>, rounds: &[usize]) -> Result<Found> {
        let mut ends = Vec::from_iter(start.map(|start| self.climb(start)).transpose()?.flatten());
        if ends.is_empty() {
            for start in self.survey()? {
                ends.extend(self.climb(start)?);
            }
        }
        // The ends have other covariances, so they are compared without the priors of their effects.
        let Some((_, mut state, mut expansion)) = ends.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) else {
            return Err(Error::NoFit("the likelihood has no gradient at any starting point".into()));
        };
        let (target, mut step, mut draws) = (self.target, 0.5, Vec::new());
        let mut geometry = Geometry::new(&target, &expansion, &state.covariances);
        for (round, &count) in (0..).zip(rounds) {
            let from = Stand {
                position: geometry.position(&target, &state),
                scales: vec![1.0; geometry.len(&target)],
                step,
            };
            let seed = derive_seed(self.seed, "pilot", round);
            let segment = Segment {
                from,
                draws: count,
                tuning: Tuning::Step,
                target_accept: TARGET_ACCEPT,
                depth: DEPTH,
                seed,
            };
            let walked = segment.walk(
                &target,
                &geometry,
                &|numbers| Ok(target.heights(&[numbers])?.remove(0)),
                self.tick,
            )?;
            draws = walked
                .draws()
                .skip(count / 5)
                .map(|(_, position)| geometry.place(&target, position).state)
                .collect();
            (state, step) = (geometry.place(&target, &walked.to.position).state, walked.to.step);
            expansion = expansion.over(
                &target,
                draws.iter().step_by(draws.len().div_ceil(EXPANDED)).map(|draw| &draw.numbers),
            )?;
            geometry = Geometry::new(&target, &expansion, &mean_covariances(&draws));
        }
        Ok(Found { geometry, expansion, draws, step })
    }

    /// The best states of a Latin hypercube over the ranges, with no effects.
    fn survey(&mut self) -> Result<Vec<State>> {
        let (target, coordinates) = (self.target, &self.target.likelihood.coordinates);
        let (families, mut draws) = (coordinates.families(), Draws::new(derive_seed(self.seed, "survey", 0)));
        let count = SURVEY_POINTS * families.len();
        let strata: Vec<Vec<usize>> = families.iter().map(|_| draws.shuffled(count)).collect();
        let place = |family: usize| families.partition_point(|&other| other < family);
        let of_strata = |point: usize| {
            coordinates.point_at(|family| (strata[place(family)][point] as f64 + 0.5) / count as f64)
        };
        // A very fast response leaves a likelihood only at the very bottom of one range.
        let lowest = families
            .iter()
            .map(|&lowered| coordinates.point_at(|family| if family == lowered { 1e-3 } else { 0.5 }));
        let points = (0..count).map(of_strata).chain(lowest).chain([coordinates.point_at(|_| 0.5)]);
        let mut states: Vec<State> = points.map(|point| target.state_at(point)).collect();
        let middle = target.point(&states[states.len() - 1].numbers);
        for _ in 0..4 {
            let heights = self.heights(&states)?;
            let mut ranked: Vec<_> =
                heights.into_iter().zip(&states).filter(|(height, _)| height.is_finite()).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            if !ranked.is_empty() {
                return Ok(ranked.into_iter().take(STARTS).map(|(_, state)| state.clone()).collect());
            }
            // A coefficient's range is no bound, so look further out.
            for (state, index) in (0..states.len())
                .flat_map(|state| (0..coordinates.common.len()).map(move |index| (state, index)))
            {
                let moved = 2.0 * states[state].numbers[index] - middle[index];
                if coordinates.free[index].is_coefficient && target.priors.common[index].ends == [None; 2] {
                    states[state].numbers[index] = moved;
                }
            }
        }
        let reason = target.likelihood.explain(&middle)?.unwrap_or_default();
        Err(Error::NoFit(format!(
            "no starting point has a likelihood; in the middle of the ranges, {reason}"
        )))
    }

    /// The log density of each state, given its covariances.
    fn heights(&mut self, states: &[State]) -> Result<Vec<f64>> {
        (self.tick)()?;
        let heights =
            self.target.heights(&states.iter().map(|state| state.numbers.clone()).collect::<Vec<_>>())?;
        let with_effects = |(height, state): (Option<(f64, _)>, &State)| {
            height.map_or(f64::NEG_INFINITY, |(height, _)| height + self.target.density_of_effects(state))
        };
        Ok(heights.into_iter().zip(states).map(with_effects).collect())
    }

    /// The target's height at the end of a climb, its state and its expansion, unless the start has no likelihood.
    fn climb(&mut self, mut state: State) -> Result<Option<(f64, State, Expansion)>> {
        let (target, scales) = (self.target, self.target.scales());
        let Some(mut expansion) = Expansion::at(&target, &state.numbers, None)? else { return Ok(None) };
        for _ in 0..MOST_STEPS {
            let mode = Geometry::new(&target, &expansion, &state.covariances).mode(&target);
            let moves: Vec<f64> =
                mode.state.numbers.iter().zip(&state.numbers).map(|(to, from)| to - from).collect();
            let longest = moves
                .iter()
                .zip(&scales)
                .map(|(moved, scale)| moved.abs() / (LONGEST_STEP * scale))
                .fold(1.0, f64::max);
            let along = |share: f64| {
                let numbers = state
                    .numbers
                    .iter()
                    .zip(&moves)
                    .map(|(from, moved)| from + share / longest * moved)
                    .collect();
                State { numbers, covariances: state.covariances.clone() }
            };
            let mut best = None;
            for shares in TRIED {
                let mut tried: Vec<State> = [0.0].into_iter().chain(shares).map(along).collect();
                let heights = self.heights(&tried)?;
                let highest = (1..tried.len())
                    .fold(0, |best, next| if heights[next] > heights[best] { next } else { best });
                best = (highest > 0).then(|| (heights[highest] - heights[0], tried.swap_remove(highest)));
                if best.is_some() {
                    break;
                }
            }
            let Some((gain, better)) = best else { break };
            let Some(next) = Expansion::at(&target, &better.numbers, Some(&expansion))? else { break };
            (state, expansion) = (better, next);
            if longest == 1.0 {
                self.fit_deviations(&mut state, &mode.sizes_of_effects());
            }
            if gain < LEAST_GAIN {
                break;
            }
        }
        let height = self.heights(std::slice::from_ref(&state))?[0] - target.density_of_effects(&state);
        Ok(Some((height, state, expansion)))
    }

    /// Sets each standard deviation to the size of its effects, as far as its prior allows: a step of expectation-maximisation.
    fn fit_deviations(&self, state: &mut State, sizes: &[nalgebra::DVector<f64>]) {
        for ((numbers, priors), sizes) in
            state.covariances.iter_mut().zip(&self.target.priors.groupings).zip(sizes)
        {
            for ((number, prior), &size) in numbers.iter_mut().zip(&priors.sigmas).zip(sizes) {
                let fitted = prior.unconstrain(size).max(prior.quantile(0.01)).min(prior.quantile(0.999));
                *number = if prior.unconstrain(size).is_finite() { fitted } else { *number };
            }
        }
    }
}

/// The mean of each number of some states' covariances.
pub(super) fn mean_covariances(states: &[State]) -> Vec<Vec<f64>> {
    let mean = |grouping: usize, index: usize| {
        states.iter().map(|state| state.covariances[grouping][index]).sum::<f64>() / states.len() as f64
    };
    let groupings = states[0].covariances.iter().enumerate();
    groupings
        .map(|(grouping, numbers)| (0..numbers.len()).map(|index| mean(grouping, index)).collect())
        .collect()
}
