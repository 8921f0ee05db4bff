//! The trials that a model is taken through.
//!
//! Every job has [`Inputs`], which `layout` checks and encodes for a kernel. A likelihood also has an [`Experiment`]:
//! rows of trials, each with parameter values of its own, whose responses are simulated in a [`Batch`].
//!
//! Experiments are public for the crate that fits models, and are not part of the stable interface.

mod batch;
mod experiment;
mod inputs;
mod layout;
mod views;

pub use batch::{Batch, BatchReport, BatchRun, IdleBatch};
pub use experiment::{Experiment, Protocol};
pub use inputs::{Inputs, Rows};
pub(crate) use layout::Trials;
pub use psyforge_backends::{cached, with_threads};
pub use psyforge_lower::formula;
pub use psyforge_lower::kernels::{
    Coding, Dependence, MOST_DIRECTIONS, ProcessRecord, Recorded, Response, reached_by_noise,
};
pub use views::{InputViews, RowsView};
