//! Lowers psyforge models to the kernel IR.
//!
//! The crate has four layers. Each imports only those before it, which `tests/layers.rs` checks.
//!
//! | Folder | Job |
//! | --- | --- |
//! | `storage` | The *context*: every component's parameters, state and random stream, and a cache of its functions |
//! | `components` | The code of one call of a function, a mechanism, a learning rule or a controller |
//! | `schedule` | When those calls happen: the passes and trials of each composition |
//! | [`kernels`] | Whole programs for a run, a sweep or a likelihood. [`abi`] says how a host calls them |
//!
//! Components talk only through their storage, and the IR's passes then forward that into registers.

mod components;
mod error;
pub mod kernels;
mod numeric;
mod options;
mod schedule;
mod storage;

pub use components::expression::formula;
pub use error::LowerError;
pub use options::{Options, Streams};
pub use schedule::describe_schedule;
pub use storage::layout::{ComponentStructs, Field, FieldType, Layout};
pub use storage::{Cause, CauseKind, StateField, Statistics, Tag, abi};
