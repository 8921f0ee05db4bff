//! Lowers psyforge models to the kernel IR.
//!
//! A *context* holds every component's storage and generates each of its functions once. Components
//! talk only through that storage, and the IR's passes then forward it into registers. The [`kernels`]
//! wrap those functions for a run or a sweep, and [`abi`] says how a host calls them.

pub mod abi;
mod composition;
mod context;
mod controller;
mod error;
mod expression;
mod functions;
pub mod kernels;
mod layout;
mod learning;
mod mechanism;
mod numeric;
mod options;
mod scheduler;
mod stage;

pub use context::{Cause, CauseKind, StateField, Statistics, Tag};
pub use error::LowerError;
pub use layout::{ComponentStructs, Field, FieldType, Layout};
pub use options::{Options, Streams};
pub use scheduler::describe_schedule;
