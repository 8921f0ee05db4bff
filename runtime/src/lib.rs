//! Compiles, runs, sweeps and searches psyforge models.
//!
//! A [`Simulator`] holds a model on a device. It compiles a kernel the first time that one is needed,
//! and keeps it: inputs, seeds, swept values and the sizes of grids are all arguments.
//!
//! `run` carries state from trial to trial, `sweep` runs many independent simulations over a grid, and `trials` takes a
//! model through the trials of an experiment for a likelihood. All three launch their kernels through `launch`.

mod corrections;
mod derived;
mod error;
mod inspect;
#[doc(hidden)]
pub mod launch;
mod maybe;
mod options;
mod origin;
mod outputs;
mod run;
mod simulator;
mod stored;
mod sweep;
#[doc(hidden)]
pub mod trials;

pub use corrections::Correction;
pub use error::{Error, Result};
pub use inspect::{CompileStatistics, Inspection};
pub use launch::Flag;
pub use maybe::Maybe;
pub use options::{
    CompilerOptions, DEFAULT_STEP_LIMIT, Every, ExecutionOptions, Math, NoiseMode, Options, Precision,
    Reduction, Rng, SweepOptions, TraceOptions, TrialOptions, declare,
};
pub use origin::{Origin, digest};
pub use outputs::Output;
pub use psyforge_backends::{
    DeviceError, DeviceInfo, DeviceList, DeviceSpec, Listing, SyclSpec, devices, set_sycl_prefix,
};
pub use psyforge_ir::Type as NumberType;
pub use psyforge_lower::{CauseKind as FlagKind, ComponentStructs, Field, FieldType, Layout};
pub use run::{Apply, ControllerRecord, Run, RunResults, Trace};
#[doc(hidden)]
pub use run::{Journal, Probing, Snapshot, StateValues};
pub use simulator::{Compile, Progress, Simulator, Usage};
pub use sweep::{
    Assembly, Axis, Goal, Job, Outline, Piece, PieceSink, SearchResult, Shard, Sweep, SweepChunk,
    SweepIdentity, SweepReport, SweepResults, linspace,
};
#[doc(hidden)]
pub use trials::{InputViews, RowsView};
pub use trials::{Inputs, Rows};
