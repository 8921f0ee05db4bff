//! The likelihood of a table of trials under a model.

mod bindings;
mod design;
mod diagnosis;
mod feedback;
mod implied_cuts;
mod observations;
mod reader;
mod readout;
mod rule;
mod scorer;
mod scoring;
mod screens;
mod selection;
mod stand_ins;
mod study;
mod synthesis;
mod wiener;
mod window;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use psyforge_formats::{Level, Table};
use psyforge_runtime::{Correction, Origin, Result, Simulator, digest};
use serde::{Deserialize, Serialize};

pub use bindings::Free;
use bindings::Source;
use design::Design;
pub(crate) use design::expand;
pub use observations::{Observation, Trials};
use scorer::Scorer;
pub(crate) use scoring::Sample;
pub use scoring::{Request, Score};
use study::Study;
pub use synthesis::Simulation;
use window::Window;

use crate::density::Choices;
use crate::{Problem, refuse};

const NOTHING_TO_SCORE: &str = "no trial is left to score: all are masked, or have no response";

/// The trials that share a value in a column, such as one participant's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The column.
    pub column: String,
    /// The value.
    pub level: Level,
    /// That as the table spells it. Fits that psyforge 0.1.0 stored lack it.
    #[serde(default)]
    spelling: Option<String>,
}

impl Group {
    /// The value, as it was typed.
    pub fn spelling(&self) -> String {
        self.spelling.clone().unwrap_or_else(|| self.level.to_string())
    }

    /// The same, unless that is not known.
    pub(crate) fn typed(&self) -> Option<&str> {
        self.spelling.as_deref()
    }
}

/// Its column and its value.
impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.column, self.spelling())
    }
}

/// The log-likelihood of some trials, as a function of a model's free parameters.
///
/// A point gives a value to each of [`free`](Self::free). All points share their noise, so the same point always
/// has the same likelihood, on any device. Threads can share one.
#[derive(Debug)]
pub struct Likelihood {
    pub(crate) problem: Problem,
    pub(crate) table: Arc<Table>,
    /// The table's row of each trial.
    pub(crate) rows: Vec<usize>,
    group: Option<Group>,
    origin: Origin,
    free: Vec<Free>,
    observations: Vec<Observation>,
    /// For each trial, whether the model goes through it.
    is_simulated: Vec<bool>,
    labels: Vec<String>,
    choices: Choices,
    /// The choice to withhold the response, in a go/no-go task.
    no_go: Option<usize>,
    window: Window,
    /// For each trial, the model's own deadline.
    edges: Option<Vec<f64>>,
    lapses: Vec<Source>,
    lapse_range: (f64, f64),
    design: Design,
    is_exact: bool,
    is_sequential: bool,
    estimates: u32,
    is_noisy: bool,
    bandwidth: f64,
    warnings: Vec<String>,
    pub(crate) corrections: Vec<Correction>,
    /// The warnings of the latest simulations that had any, until they are taken.
    incidents: Mutex<Vec<String>>,
    /// The one that was used last.
    scorer: Mutex<Option<Arc<Scorer>>>,
}

impl Likelihood {
    /// Reads the trials, and compiles the model for them.
    pub fn new(
        simulator: impl Into<Arc<Simulator>>,
        data: impl Into<Arc<Table>>,
        problem: &Problem,
    ) -> Result<Likelihood> {
        let table = data.into();
        let study = Study::new(simulator.into(), &table, problem)?;
        let Some(likelihood) = study.likelihood(study.rows.clone(), None)? else {
            return refuse(NOTHING_TO_SCORE);
        };
        study.check_times(&[&likelihood], 1)?;
        Ok(likelihood)
    }

    /// One for each level of a column. They share their code and their seed, but not their simulated data.
    ///
    /// A level with no trial to score has none, and the first of the others warns of that.
    pub fn by(
        simulator: impl Into<Arc<Simulator>>,
        data: impl Into<Arc<Table>>,
        problem: &Problem,
        column: &str,
    ) -> Result<Vec<Likelihood>> {
        let table = data.into();
        let study = Study::new(simulator.into(), &table, problem)?;
        let (mut likelihoods, mut warnings) = (Vec::new(), Vec::new());
        for (rows, group) in study.groups(column, &mut warnings)? {
            let left_out = format!("{group} is left out, since {NOTHING_TO_SCORE}");
            match study.likelihood(rows, Some(group))? {
                Some(likelihood) => likelihoods.push(likelihood),
                None => warnings.push(left_out),
            }
        }
        // A few stand-ins in each group show only together, and one group's own only there.
        study.check_times(&likelihoods.iter().collect::<Vec<_>>(), 1)?;
        likelihoods.iter().try_for_each(|likelihood| study.check_times(&[likelihood], likelihoods.len()))?;
        let Some(first) = likelihoods.first_mut() else { return refuse(NOTHING_TO_SCORE) };
        first.warnings.extend(warnings);
        Ok(likelihoods)
    }

    /// The coordinates of a point.
    pub fn free(&self) -> &[Free] {
        &self.free
    }

    /// Whose trials these are, if it is one of several.
    pub fn group(&self) -> Option<&Group> {
        self.group.as_ref()
    }

    /// The model, the options and the seed, whether that was given or picked.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// For each trial, its position among the table's rows.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// What happened in each trial.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    /// How many trials are scored, and why the others are not.
    pub fn trials(&self) -> Trials {
        Trials::of(&self.observations)
    }

    /// The choices, as the data spells them.
    pub fn choices(&self) -> &[String] {
        &self.labels
    }

    /// Whether it uses the exact density of an analytic diffusion.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// Whether the model goes through the trials in order, and not through each condition once.
    pub fn is_sequential(&self) -> bool {
        self.is_sequential
    }

    /// Whether some responses were cut from the data, so that each trial's likelihood is that given one which is kept.
    pub fn is_renormalised(&self) -> bool {
        !self.window.is_whole()
    }

    /// The number of conditions, or of trials if it is sequential.
    pub fn conditions(&self) -> usize {
        self.design.experiment.rows()
    }

    /// The simulations of each of those.
    pub fn estimates(&self) -> u32 {
        self.estimates
    }

    /// The standard deviation in log time of the kernel that smooths simulated times, if any are.
    pub fn bandwidth(&self) -> Option<f64> {
        (!self.is_exact && self.problem.rt.is_some()).then_some(self.bandwidth)
    }

    /// The times of lapses, in seconds, if there can be any.
    pub fn lapse_range(&self) -> Option<(f64, f64)> {
        let has_lapses = self.lapses.iter().any(|lapse| *lapse != Source::Known(0.0));
        (has_lapses && self.problem.rt.is_some()).then_some(self.lapse_range)
    }

    /// What the modeller should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What the modeller should know of the simulations since this was last asked, such as that some were cut short.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.incidents.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn keep_warnings(&self, warnings: Vec<String>) {
        if !warnings.is_empty() {
            *self.incidents.lock().unwrap_or_else(PoisonError::into_inner) = warnings;
        }
    }

    pub(crate) fn seed(&self) -> u64 {
        self.origin.seed.unwrap_or(0)
    }

    /// Whether other noise would give another likelihood.
    pub(crate) fn is_noisy(&self) -> bool {
        self.is_noisy
    }

    /// The same for two likelihoods of one model and problem just if they read the same from their tables.
    pub(crate) fn digest_of_data(&self) -> String {
        let lapses: Vec<u64> = self.lapses.iter().map(|lapse| lapse.bits()).collect();
        let group = self
            .group
            .as_ref()
            .map(|group| serde_json::json!({ "column": group.column, "level": group.level }));
        let read = (group, &self.observations, &self.design.contents, &self.choices.codes, lapses);
        let mut bytes =
            serde_json::to_vec(&(read, self.estimates, self.bandwidth.to_bits())).unwrap_or_default();
        if self.is_renormalised() {
            bytes.extend(serde_json::to_vec(&self.window.contents()).unwrap_or_default());
        }
        digest(&bytes)
    }

    /// The earlier of the problem's and the model's.
    fn deadline(&self, trial: usize) -> Option<f64> {
        earlier(self.choices.deadline, self.edges.as_ref().map(|edges| edges[trial]))
    }
}

fn earlier(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::min)
}
