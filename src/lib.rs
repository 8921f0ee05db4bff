//! A compiler for neural and cognitive models.
//!
//! Describe a graph of mechanisms, and psyforge compiles all of it, scheduler included, into one kernel
//! for CPU vectors or a GPU. The answers are PsyNeuLink's, and the same on every device.
//!
//! # A tour
//!
//! A model is a [`Composition`](library::Composition) of components from the [`library`]:
//!
//! ```
//! use psyforge::prelude::*;
//!
//! # fn main() -> Result<(), psyforge::Error> {
//! let walk = DriftDiffusionIntegrator::new().noise(0.5).threshold(0.5).time_step_size(0.01);
//! let model = Composition::new("choice")
//!     .node(TransferMechanism::new("evidence").function(Linear::new().slope(2.0)))
//!     .node(DDM::new("decision").function(walk).output_ports(["DECISION_OUTCOME", "RESPONSE_TIME"]))
//!     .connect("evidence", "decision")
//!     .build()?;
//!
//! // A run has a trial for each row of input, and its state carries into the next run.
//! let mut simulator = model.compile(Options::new())?;
//! let inputs = Inputs::new().with("evidence", [0.5, -0.5, 0.1]);
//! let run = simulator.run(&inputs)?;
//! assert_eq!(run.get("decision.RESPONSE_TIME")?.shape(), [3, 1]);
//!
//! // A sweep simulates a grid of parameter values many times over. Any unambiguous part of a
//! // parameter's path will do.
//! let sweep = Sweep::new(inputs).grid("decision.threshold", [0.2, 0.4, 0.8]).estimates(2000).seed(1);
//! let means = simulator.sweep(&sweep.clone().reduce(Reduction::Mean))?;
//! let times = means.get("decision.RESPONSE_TIME")?; // by threshold, trial and unit
//! assert!(times[[0, 0, 0]] < times[[1, 0, 0]] && times[[1, 0, 0]] < times[[2, 0, 0]]);
//!
//! // A search keeps only the best point.
//! let fastest = simulator.search(&sweep, &Goal::minimize("decision.RESPONSE_TIME"))?;
//! assert_eq!(fastest.point, [("decision.threshold".to_owned(), 0.2)]);
//!
//! // The model is also a file, which the `psyforge` command runs.
//! assert_eq!(Model::parse(&model.to_text(Syntax::Toml)?, Syntax::Toml)?, model);
//! # Ok(())
//! # }
//! ```
//!
//! A [`Problem`] ties a model to a table of trials, and a [`Fitter`] maximises their [`Likelihood`].
//! A [`Sampler`] draws from the [`Posterior`] instead, with priors and with effects for each participant.
//! A [`Comparison`] sets the fits of several models side by side, and a [`Picture`] shows one against its data.
//!
//! [`Options`] choose the device and the precision. [`models`] holds published models to start from.

pub use psyforge_core::{
    Choice, FORMAT, Model, ModelError, ModelErrorKind, Numbers, Path, Syntax, library, limits,
};
pub use psyforge_fit::{
    Candidate, Comparison, Criterion, CrossValidation, DataDigest, DensityKind, Dimension, EmulatorCheck,
    Fit, FitProgress, FittedParameter, Fitter, Free, Group, Hooks, Likelihood, Loo, LooStanding, Method,
    Observation, Picture, PictureKind, Posterior, PosteriorPicture, Predictions, Problem, Profile, Responses,
    SampleProgress, Sampler, Standing, Summary, TimeUnit, Trials, Variable,
};
pub use psyforge_formats::{
    Checkpoint, Column, Level, Shards, Table, TableError, figure, import_mdf, load_model, read_inputs,
    read_inputs_for, save_run, save_sweep, write_sweep_shard,
};
pub use psyforge_models as models;
pub use psyforge_runtime::{
    Apply, Axis, Compile, CompileStatistics, ComponentStructs, ControllerRecord, DEFAULT_STEP_LIMIT,
    DeviceError, DeviceInfo, DeviceList, DeviceSpec, Error, Every, Field, FieldType, Flag, FlagKind, Goal,
    Inputs, Inspection, Job, Layout, Listing, Math, NoiseMode, NumberType, Options, Origin, Outline, Output,
    Precision, Progress, Reduction, Result, Rng, Rows, Run, RunResults, SearchResult, Shard, Simulator,
    Sweep, SweepChunk, SweepReport, SweepResults, SyclSpec, Trace, Usage, devices, linspace, set_sycl_prefix,
};
pub use {indexmap, ndarray};

/// Everything that it takes to write a model and to simulate it.
pub mod prelude {
    pub use crate::library::*;
    pub use crate::{
        Compile, DeviceSpec, Every, Goal, Inputs, Math, Model, NoiseMode, Numbers, Options, Precision,
        Reduction, Rng, Run, Simulator, Sweep, Syntax, linspace,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../docs/reference/rust.md")]
struct Manual;
