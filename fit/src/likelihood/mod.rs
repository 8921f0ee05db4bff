//! The likelihood of a table of trials under a model.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder` | Reads the data, and chooses the density |
//! | `parameters`, `coordinates`, `free`, `regression` | What the problem varies, and what a point holds |
//! | `bindings`, `cells` | Where each parameter's value comes from in each trial |
//! | `design`, `restarts` | Lay the trials out as the rows of an experiment |
//! | `scorer` | Turns the responses into queries of the density, and the answers into each trial's likelihood |
//! | `scoring`, `smooth` | Add up the logs of those, without derivatives and with them |
//! | `accuracy` | How many simulations that takes, and what error they leave |
//! | `synthesis`, `feedback`, `rule` | Simulate data sets |
//! | `emulation` | Simulates the trials from which an emulator learns |
//! | `diagnosis` | Says why a best point is no fit |
//! | `prediction` | Gives the distribution of responses that a picture shows |

mod accuracy;
mod bindings;
mod builder;
mod cells;
mod coordinates;
mod design;
mod diagnosis;
mod emulation;
mod feedback;
mod free;
mod parameters;
mod prediction;
mod regression;
mod restarts;
mod rule;
mod scorer;
mod scoring;
mod smooth;
mod synthesis;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use psyforge_formats::Table;
use psyforge_runtime::{Correction, Origin, Result, Simulator, digest};

pub(crate) use accuracy::Effort;
use builder::Builder;
use cells::Source;
pub(crate) use coordinates::{Common, Coordinates, Grouping};
use design::{Design, Plan};
pub(crate) use emulation::Teacher;
pub use free::Free;
use parameters::Parameters;
pub(crate) use prediction::{Outcomes, Responses, Slice};
use scorer::Scorer;
pub(crate) use scoring::Sample;
pub use scoring::{Request, Score};
pub use synthesis::Simulation;

use crate::data::TrialData;
use crate::density::{Density, Estimator, Resolution};
use crate::{DensityKind, Group, Observation, Problem, Trials, refuse};

const NOTHING_TO_SCORE: &str = "no trial is left to score: all are masked, or have no response";

/// The log-likelihood of some trials, as a function of a model's free parameters.
///
/// A point gives a value to each of [`free`](Self::free). All points share their noise, so the same point always
/// has the same likelihood, on any device. Threads can share a likelihood.
pub struct Likelihood {
    pub(crate) problem: Problem,
    pub(crate) data: TrialData,
    origin: Origin,
    parameters: Parameters,
    pub(crate) coordinates: Arc<Coordinates>,
    /// The times, in seconds, between which guesses fall.
    lapse_times: (f64, f64),
    plan: Plan,
    design: Design,
    density: Arc<dyn Density>,
    resolution: Resolution,
    pub(crate) effort: Effort,
    /// A node whose noisy state carries over from trial to trial, if the model has one and goes through them in order.
    pub(crate) noisy_memory: Option<String>,
    warnings: Vec<String>,
    pub(crate) corrections: Vec<Correction>,
    latest: Mutex<Latest>,
}

/// What a likelihood keeps from one call to the next.
#[derive(Default)]
struct Latest {
    /// The scorer that was used last, which the next request is likely to need too.
    scorer: Option<Arc<Scorer>>,
    /// The warnings of the latest simulations that had any, until they are taken.
    warnings: Vec<String>,
}

impl Likelihood {
    /// Reads the trials, and compiles the model for them.
    pub fn new(
        simulator: impl Into<Arc<Simulator>>,
        data: impl Into<Arc<Table>>,
        problem: &Problem,
    ) -> Result<Likelihood> {
        let mut only = Likelihood::suited(simulator.into(), &data.into(), problem, |builder| {
            let Some(likelihood) = builder.likelihood(builder.rows.clone(), None)? else {
                return refuse(NOTHING_TO_SCORE);
            };
            builder.check_times(&[&likelihood], 1)?;
            Ok(vec![likelihood])
        })?;
        Ok(only.remove(0))
    }

    /// Builds at least one likelihood, and builds them again with another density if a trial run rules the first out.
    fn suited(
        simulator: Arc<Simulator>,
        table: &Arc<Table>,
        problem: &Problem,
        build: impl Fn(&Builder) -> Result<Vec<Likelihood>>,
    ) -> Result<Vec<Likelihood>> {
        let likelihoods = build(&Builder::new(simulator.clone(), table, problem, None)?)?;
        let Some(misfit) = likelihoods[0].try_out()? else { return Ok(likelihoods) };
        let likelihoods = build(&Builder::new(simulator, table, problem, Some(&misfit))?)?;
        likelihoods[0].try_out().map(|_| likelihoods)
    }

    /// A likelihood for each level of a column. They share their code and their seed, but not their simulated data.
    ///
    /// A level with no trial to score gets no likelihood. The first likelihood carries a warning about each such level.
    pub fn by(
        simulator: impl Into<Arc<Simulator>>,
        data: impl Into<Arc<Table>>,
        problem: &Problem,
        column: &str,
    ) -> Result<Vec<Likelihood>> {
        Likelihood::suited(simulator.into(), &data.into(), problem, |builder| {
            Likelihood::of_groups(builder, column)
        })
    }

    fn of_groups(builder: &Builder, column: &str) -> Result<Vec<Likelihood>> {
        let (mut likelihoods, mut warnings) = (Vec::new(), Vec::new());
        for (rows, group) in builder.groups(column, &mut warnings)? {
            let left_out = format!("{group} is left out, since {NOTHING_TO_SCORE}");
            match builder.likelihood(rows, Some(group))? {
                Some(likelihood) => likelihoods.push(likelihood),
                None => warnings.push(left_out),
            }
        }
        // Look for codes among the times, such as 999, in all groups together and then in each group. A code that every
        // group uses rarely stands out only in the whole, and a code of one group only in that group.
        builder.check_times(&likelihoods.iter().collect::<Vec<_>>(), 1)?;
        likelihoods
            .iter()
            .try_for_each(|likelihood| builder.check_times(&[likelihood], likelihoods.len()))?;
        let Some(first) = likelihoods.first_mut() else { return refuse(NOTHING_TO_SCORE) };
        first.warnings.extend(warnings);
        Ok(likelihoods)
    }

    /// The coordinates of a point.
    pub fn free(&self) -> &[Free] {
        &self.coordinates.free
    }

    /// The group whose trials are scored, if [`by`](Self::by) made this likelihood.
    pub fn group(&self) -> Option<&Group> {
        self.data.group.as_ref()
    }

    /// The model, the options and the seed, whether that was given or picked.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// For each trial, its position among the table's rows.
    pub fn rows(&self) -> &[usize] {
        &self.data.rows
    }

    /// What happened in each trial.
    pub fn observations(&self) -> &[Observation] {
        &self.data.observations
    }

    /// How many trials are scored, and why the others are not.
    pub fn trials(&self) -> Trials {
        Trials::of(&self.data.observations)
    }

    /// The choices, as the data spells them.
    pub fn choices(&self) -> &[String] {
        &self.data.labels
    }

    /// How the density of a response is computed. It is never [`DensityKind::Auto`].
    pub fn density(&self) -> DensityKind {
        self.density.kind()
    }

    /// Whether it has a [`gradient`](Self::gradient): its density is exact, and no noise reaches the decision.
    pub fn has_gradient(&self) -> bool {
        self.density.directions().is_some()
    }

    /// Whether its density is a closed form or numerical, and not simulated.
    pub fn is_exact(&self) -> bool {
        self.density.is_exact()
    }

    /// Whether the model goes through the trials in order, and not through each condition once.
    pub fn is_sequential(&self) -> bool {
        self.plan.is_sequential
    }

    /// Whether some responses were cut from the data. Each trial's likelihood is then divided by the chance of a response
    /// that the data would have kept.
    pub fn is_renormalised(&self) -> bool {
        !self.data.window.is_whole()
    }

    /// The number of conditions, or of trials if it is sequential.
    pub fn conditions(&self) -> usize {
        self.design.experiment.rows()
    }

    /// The simulations of each condition, or of the sequence. If only some conditions are simulated, it is the mean over all.
    pub fn estimates(&self) -> u32 {
        match self.resolution.estimator {
            Estimator::Smoothing => self.resolution.estimates,
            _ => (self.resolution.estimates as usize * self.effort.rows).div_ceil(self.conditions()) as u32,
        }
    }

    /// The standard deviation in log time of the Gaussian that smooths simulated times, if any are.
    pub fn bandwidth(&self) -> Option<f64> {
        let smooths = !self.density.is_exact() && self.resolution.estimator == Estimator::Smoothing;
        (smooths && self.problem.rt.is_some()).then_some(self.resolution.bandwidth)
    }

    /// The times of lapses, in seconds, if there can be any.
    pub fn lapse_range(&self) -> Option<(f64, f64)> {
        let has_lapses = self.design.lapses.iter().any(|lapse| *lapse != Source::Known(0.0));
        (has_lapses && self.problem.rt.is_some()).then_some(self.lapse_times)
    }

    /// The warnings about the data and the problem.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Takes the warnings of the latest simulations that had any, such as that some were cut short.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.latest().warnings)
    }

    fn keep_warnings(&self, warnings: Vec<String>) {
        if !warnings.is_empty() {
            self.latest().warnings = warnings;
        }
    }

    pub(crate) fn seed(&self) -> u64 {
        self.origin.seed.unwrap_or(0)
    }

    /// Whether other noise would give another likelihood.
    pub(crate) fn is_noisy(&self) -> bool {
        self.plan.is_noisy
    }

    /// The threads that the host may use, and whether the kernels run on those too.
    pub(crate) fn host_threads(&self) -> (usize, bool) {
        self.design.experiment.host_threads()
    }

    /// All that decides its values.
    pub(crate) fn identity(&self) -> serde_json::Value {
        serde_json::json!({ "origin": self.origin, "problem": self.problem, "data": self.digest_of_data() })
    }

    /// Lets checkpoints and shards tell one set of data from another: a hash of all that was read from the table.
    pub(crate) fn digest_of_data(&self) -> String {
        let lapses: Vec<u64> = self.design.lapses.iter().map(|lapse| lapse.bits()).collect();
        let group = self
            .data
            .group
            .as_ref()
            .map(|group| serde_json::json!({ "column": group.column, "level": group.level }));
        let read = (group, &self.data.observations, &self.design.contents, &self.data.choices.codes, lapses);
        let mut bytes =
            serde_json::to_vec(&(read, self.resolution.estimates, self.resolution.bandwidth.to_bits()))
                .unwrap_or_default();
        if self.is_renormalised() {
            bytes.extend(serde_json::to_vec(&self.data.window.contents()).unwrap_or_default());
        }
        digest(&bytes)
    }

    fn latest(&self) -> std::sync::MutexGuard<'_, Latest> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Likelihood {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Likelihood")
            .field("origin", &self.origin)
            .field("group", &self.data.group)
            .field("free", &self.free())
            .finish_non_exhaustive()
    }
}
