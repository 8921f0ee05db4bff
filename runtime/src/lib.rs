//! Compiles, runs, sweeps and searches psyforge models.
//!
//! A [`Simulator`] holds a model on a device. It compiles a kernel the first time that one is needed,
//! and keeps it: inputs, seeds, swept values and the sizes of grids are all arguments.

mod apply;
mod corrections;
mod error;
mod flag;
mod incidents;
mod inputs;
mod inspect;
mod kernels;
mod maybe;
mod options;
mod origin;
mod outputs;
#[doc(hidden)]
pub mod responses;
mod run;
mod simulator;
mod state;
mod stored;
mod sweep;
mod trials;
mod weights;

pub use apply::Apply;
pub use corrections::Correction;
pub use error::{Error, Result};
pub use flag::Flag;
pub use inputs::{Inputs, Rows};
pub use inspect::{CompileStatistics, Inspection};
pub use maybe::Maybe;
pub use options::{DEFAULT_STEP_LIMIT, Math, NoiseMode, Options, Precision, Reduction, Rng};
pub use origin::{Origin, digest};
pub use outputs::Output;
pub use psyforge_backends::{
    DeviceError, DeviceInfo, DeviceList, DeviceSpec, Listing, SyclSpec, devices, set_sycl_prefix,
};
pub use psyforge_ir::Type as NumberType;
pub use psyforge_lower::{CauseKind as FlagKind, ComponentStructs, Field, FieldType, Layout};
pub use run::{ControllerRecord, Run, RunResults};
pub use simulator::{Compile, Progress, Simulator, Usage};
pub use sweep::{
    Assembly, Axis, Goal, Job, Outline, Piece, PieceSink, SearchResult, Shard, Sweep, SweepChunk,
    SweepIdentity, SweepReport, SweepResults, linspace,
};
