//! Sweeps and searches: many independent simulations over a grid of parameter values.
//!
//! A [`Sweep`] is checked into a [`Job`] (`job`), whose simulations are cut into chunks that fit the device (`grid`,
//! `chunks`). Each chunk's results are downloaded, or added up first (`sums`, `search`). They leave as [`Piece`]s, which
//! an [`Assembly`] joins into results, whether they come from this process, a checkpoint or shards.

mod assembly;
mod chunks;
mod grid;
mod job;
mod outline;
mod results;
mod search;
mod sums;
mod totals;

use psyforge_lower::Streams;

pub use assembly::{Assembly, Piece};
pub(crate) use grid::Grid;
pub use grid::{Axis, linspace};
pub use job::{Job, PieceSink, SweepIdentity};
pub use outline::{Outline, Shard};
pub use results::{SweepChunk, SweepReport, SweepResults};
pub use search::{Goal, SearchResult};

use crate::{Inputs, Options, Reduction, Result, Rng, Simulator, SweepOptions, TrialOptions, outputs};

/// What to simulate. Each estimate at each point starts from the model's initial state, and runs
/// all the trials in order.
#[derive(Clone, Debug)]
pub struct Sweep {
    inputs: Inputs,
    axes: Vec<Axis>,
    pub(crate) options: SweepOptions,
    trial_options: TrialOptions,
    seed: Option<u64>,
    default_seed: Option<u64>,
    rng: Option<Rng>,
    reduce: Option<Reduction>,
    pub(crate) outputs: Option<Vec<String>>,
}

impl Sweep {
    /// One estimate of the model as it is, with one trial for each row of the inputs.
    pub fn new(inputs: Inputs) -> Sweep {
        Sweep {
            inputs,
            axes: Vec::new(),
            options: SweepOptions::default(),
            trial_options: TrialOptions::default(),
            seed: None,
            default_seed: None,
            rng: None,
            reduce: None,
            outputs: None,
        }
    }

    /// Adds an axis to the grid. The last one added varies fastest.
    ///
    /// Each value goes to every number of the parameter, or with `path[i]` to one of them.
    #[must_use]
    pub fn grid(mut self, path: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Sweep {
        self.axes.push(Axis { path: path.into(), values: values.into_iter().collect() });
        self
    }

    /// Takes the options that the command or Python has read.
    #[doc(hidden)]
    #[must_use]
    pub fn with_declared(self, trial_options: TrialOptions, options: SweepOptions) -> Sweep {
        Sweep { trial_options, options, ..self }
    }

    /// The trials in each simulation. The inputs repeat, or are cut, to fit.
    #[must_use]
    pub fn trials(mut self, trials: usize) -> Sweep {
        self.trial_options.trials = Some(trials);
        self
    }

    /// Makes the sweep repeatable. Without a seed, one is picked and reported.
    #[must_use]
    pub fn seed(self, seed: u64) -> Sweep {
        Sweep { seed: Some(seed), ..self }
    }

    /// The seed to take in place of picking one, such as that of a checkpoint.
    #[doc(hidden)]
    #[must_use]
    pub fn default_seed(self, default_seed: Option<u64>) -> Sweep {
        Sweep { default_seed, ..self }
    }

    /// Where random numbers come from.
    #[must_use]
    pub fn rng(self, rng: Rng) -> Sweep {
        Sweep { rng: Some(rng), ..self }
    }

    /// Reduces the estimates on the device, so that memory does not grow with their number.
    #[must_use]
    pub fn reduce(self, reduce: Reduction) -> Sweep {
        Sweep { reduce: Some(reduce), ..self }
    }

    /// Whether learning is on. Each simulation then learns for itself, from the model's own weights.
    #[must_use]
    pub fn learn(mut self, learn: bool) -> Sweep {
        self.trial_options.learn = learn;
        self
    }

    /// Records these ports, of any nodes, in place of the model's results.
    #[must_use]
    pub fn outputs(self, ports: impl IntoIterator<Item = impl Into<String>>) -> Sweep {
        Sweep { outputs: outputs::names(ports), ..self }
    }

    pub(crate) fn streams(&self, options: &Options) -> Streams {
        self.rng.or(options.compiler.rng).unwrap_or(Rng::Fast).streams()
    }
}

impl Simulator {
    /// Does a sweep, and holds all its results.
    pub fn sweep(&self, sweep: &Sweep) -> Result<SweepResults> {
        self.prepare(sweep)?.collect()
    }

    /// Finds the point of a sweep's grid that best meets a goal.
    pub fn search(&self, sweep: &Sweep, goal: &Goal) -> Result<SearchResult> {
        self.prepare(sweep)?.search(goal)
    }

    /// Checks a sweep, and settles its size and its seed, without running it yet.
    pub fn prepare(&self, sweep: &Sweep) -> Result<Job<'_>> {
        self.prepare_on(sweep, &sweep.inputs.views())
    }

    /// Prepares a sweep with borrowed inputs in place of its own, for language bindings. It is not part of the stable
    /// interface.
    #[doc(hidden)]
    pub fn prepare_on(&self, sweep: &Sweep, inputs: &crate::InputViews) -> Result<Job<'_>> {
        Job::new(self, sweep, inputs)
    }
}
