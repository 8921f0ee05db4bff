//! Takes a chain some draws further, with the no-U-turn sampler of `nuts-rs` (Hoffman and Gelman, 2014).
//!
//! A chain is a series of *segments*. Each starts the library's sampler afresh from a position, scales, a step size and a
//! seed, and is a function of those alone. So a checkpoint needs no state of the library, and any process can run a segment.

use std::cell::RefCell;
use std::collections::HashMap;

use nuts_rs::rand::SeedableRng;
use nuts_rs::rand::rngs::ChaCha8Rng;
use nuts_rs::{
    Chain, CpuLogpFunc, CpuMath, CpuMathError, FlowNutsSettings, HasDims, KineticEnergyKind, LogpError,
    Settings, StepSizeAdaptMethod,
};
use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use super::geometry::Geometry;
use super::target::{Height, Target};
use crate::moments;

/// The names of the numbers that the sampler reports of each draw, as ArviZ knows them.
pub(super) const STATISTICS: [&str; 8] = [
    "diverging",
    "reached_max_treedepth",
    "tree_depth",
    "n_steps",
    "step_size",
    "acceptance_rate",
    "energy",
    "lp",
];
/// A new scale counts the old one as this many draws.
const WEIGHT_OF_SCALE: f64 = 10.0;

/// Where a chain stands between segments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Stand {
    pub position: Vec<f64>,
    /// How widely each number of the position is thought to spread.
    pub scales: Vec<f64>,
    pub step: f64,
}

/// What a segment learns as it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Tuning {
    None,
    Step,
    StepAndScales,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    pub from: Stand,
    pub draws: usize,
    pub tuning: Tuning,
    pub target_accept: f64,
    /// A draw takes at most 2 to this power steps.
    pub depth: u64,
    pub seed: u64,
}

/// A segment that has been run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Walked {
    pub to: Stand,
    /// For each draw, its [`STATISTICS`] and then its position.
    pub rows: Vec<f64>,
}

impl Walked {
    /// Each draw's statistics and position.
    pub(super) fn draws(&self) -> impl Iterator<Item = (&[f64], &[f64])> {
        self.rows.chunks(STATISTICS.len() + self.to.position.len()).map(|row| row.split_at(STATISTICS.len()))
    }
}

/// Gives the target's height at some numbers.
pub(super) type Evaluate<'a> = dyn Fn(Vec<f64>) -> Result<Height> + 'a;

impl Geometry {
    /// The log density at a position, and its gradient.
    pub(super) fn height(&self, target: &Target, position: &[f64], evaluate: &Evaluate) -> Result<Height> {
        let placed = self.place(target, position);
        if !placed.state.numbers.iter().all(|number| number.is_finite()) {
            return Ok(None);
        }
        let Some((height, mut slopes)) = evaluate(placed.state.numbers.clone())? else { return Ok(None) };
        let height = height + self.pull_back(target, &placed, &mut slopes);
        Ok((height.is_finite() && slopes.iter().all(|slope| slope.is_finite())).then_some((height, slopes)))
    }
}

impl Segment {
    /// `after_draw` can end it with an error.
    pub(super) fn walk(
        &self,
        target: &Target,
        geometry: &Geometry,
        evaluate: &Evaluate,
        after_draw: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Walked> {
        let (Stand { position, scales, step }, failure) = (&self.from, RefCell::new(None));
        let height = |position: &[f64]| geometry.height(target, position, evaluate);
        let explain = |error: &dyn std::fmt::Display| {
            failure.take().unwrap_or_else(|| Error::NoFit(format!("the sampler failed: {error}")))
        };
        let math = CpuMath::new(Density { height: &height, scales, failure: &failure });
        let mut chain = self
            .settings()
            .new_chain(0, math, &mut ChaCha8Rng::seed_from_u64(self.seed))
            .map_err(|error| explain(&error))?;
        chain.set_position(position).map_err(|error| explain(&error))?;
        let (mut walked, mut gradients) =
            (Walked { to: Stand { step: *step, ..self.from.clone() }, rows: Vec::new() }, Vec::new());
        for _ in 0..self.draws {
            let (position, _, stats, progress) = chain.expanded_draw().map_err(|error| explain(&error))?;
            let (steps, point) = (stats.adapt.step_size, stats.point);
            walked.rows.extend([progress.diverging, stats.maxdepth_reached].map(f64::from));
            walked.rows.extend([stats.depth, progress.num_gradients].map(|count| count as f64));
            walked.rows.extend([progress.step_size, steps.mean_tree_accept, point.energy, point.logp]);
            walked.rows.extend(&position);
            (walked.to.position, walked.to.step) = (position.into(), steps.step_size_bar);
            gradients.extend(point.gradient);
            after_draw()?;
        }
        if self.tuning == Tuning::StepAndScales {
            walked.to.scales =
                (0..scales.len()).map(|axis| rescaled(scales[axis], &walked, &gradients, axis)).collect();
        }
        Ok(walked)
    }

    fn settings(&self) -> FlowNutsSettings {
        let mut settings = FlowNutsSettings {
            num_tune: if self.tuning == Tuning::None { 0 } else { self.draws as u64 },
            maxdepth: self.depth,
            store_gradient: self.tuning == Tuning::StepAndScales,
            // The geometry makes the posterior nearly a standard normal, whose paths this follows exactly.
            trajectory_kind: KineticEnergyKind::ExactNormal,
            ..FlowNutsSettings::default()
        };
        let steps = &mut settings.adapt_options.step_size_settings;
        (steps.target_accept, steps.initial_step) = (self.target_accept, self.from.step);
        if self.tuning == Tuning::None {
            steps.adapt_options.method = StepSizeAdaptMethod::Fixed(self.from.step);
        }
        settings
    }
}

/// For a normal distribution, the root of the ratio of the spreads of positions and of gradients is its standard deviation,
/// even from a few draws.
fn rescaled(scale: f64, walked: &Walked, gradients: &[Vec<f64>], axis: usize) -> f64 {
    let positions: Vec<f64> = walked.draws().map(|(_, position)| position[axis]).collect();
    let slopes: Vec<f64> = gradients.iter().map(|gradient| gradient[axis]).collect();
    let (found, count) = ((moments(&positions).1 / moments(&slopes).1).sqrt(), positions.len() as f64);
    if found.is_normal() {
        scale * libm::pow(found / scale, count / (count + WEIGHT_OF_SCALE))
    } else {
        scale
    }
}

/// A log density as `nuts-rs` calls it. The scales are its transformation, which it cannot change.
struct Density<'a> {
    height: &'a dyn Fn(&[f64]) -> Result<Height>,
    scales: &'a [f64],
    /// The library passes on only the text of an error.
    failure: &'a RefCell<Option<Error>>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum Fault {
    #[error("the position has no likelihood")]
    Impossible,
    #[error("the likelihood failed")]
    Fatal,
}

impl LogpError for Fault {
    fn is_recoverable(&self) -> bool {
        *self == Fault::Impossible
    }
}

impl HasDims for Density<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.scales.len() as u64)])
    }
}

impl Density<'_> {
    fn scale(&self, from: &[f64], to: &mut [f64], power: i32) {
        to.iter_mut()
            .zip(from)
            .zip(self.scales)
            .for_each(|((to, from), scale)| *to = from * scale.powi(power));
    }
}

type Outcome<T> = std::result::Result<T, Fault>;

impl CpuLogpFunc for Density<'_> {
    type LogpError = Fault;
    type FlowParameters = ();
    type ExpandedVector = ();

    fn dim(&self) -> usize {
        self.scales.len()
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Outcome<f64> {
        let height = (self.height)(position).map_err(|error| {
            self.failure.replace(Some(error));
            Fault::Fatal
        });
        let (height, slopes) = height?.ok_or(Fault::Impossible)?;
        // The library refuses to start where a derivative is exactly 0, as it is for an effect that the data says nothing of.
        gradient
            .iter_mut()
            .zip(slopes)
            .for_each(|(to, slope)| *to = if slope == 0.0 { 1e-100 } else { slope });
        Ok(height)
    }

    fn expand_vector<R: nuts_rs::rand::Rng + ?Sized>(
        &mut self,
        _: &mut R,
        _: &[f64],
    ) -> std::result::Result<(), CpuMathError> {
        Ok(())
    }

    fn inv_transform_normalize(
        &mut self,
        (): &(),
        position: &[f64],
        gradient: &[f64],
        scaled: &mut [f64],
        of_scaled: &mut [f64],
    ) -> Outcome<f64> {
        self.scale(position, scaled, -1);
        self.scale(gradient, of_scaled, 1);
        Ok(0.0)
    }

    fn init_from_untransformed_position(
        &mut self,
        (): &(),
        position: &[f64],
        gradient: &mut [f64],
        scaled: &mut [f64],
        of_scaled: &mut [f64],
        _: Option<f64>,
    ) -> Outcome<(f64, f64)> {
        Ok((
            self.logp(position, gradient)?,
            self.inv_transform_normalize(&(), position, gradient, scaled, of_scaled)?,
        ))
    }

    fn init_from_transformed_position(
        &mut self,
        (): &(),
        position: &mut [f64],
        gradient: &mut [f64],
        scaled: &[f64],
        of_scaled: &mut [f64],
        _: Option<f64>,
    ) -> Outcome<(f64, f64)> {
        self.scale(scaled, position, 1);
        let height = self.logp(position, gradient)?;
        self.scale(gradient, of_scaled, 1);
        Ok((height, 0.0))
    }

    fn update_transformation<'a, R: nuts_rs::rand::Rng + ?Sized>(
        &'a mut self,
        _: &mut R,
        _: impl ExactSizeIterator<Item = &'a [f64]>,
        _: impl ExactSizeIterator<Item = &'a [f64]>,
        _: impl ExactSizeIterator<Item = &'a f64>,
        (): &'a mut (),
    ) -> Outcome<()> {
        Ok(())
    }

    fn init_transformation<R: nuts_rs::rand::Rng + ?Sized>(
        &mut self,
        _: &mut R,
        _: &[f64],
        _: &[f64],
        _: u64,
    ) -> Outcome<()> {
        Ok(())
    }

    fn new_transformation<R: nuts_rs::rand::Rng + ?Sized>(
        &mut self,
        _: &mut R,
        _: usize,
        _: u64,
    ) -> Outcome<()> {
        Ok(())
    }

    fn transformation_id(&self, (): &()) -> Outcome<i64> {
        Ok(0)
    }
}
