//! From a program to finished items, in the same way on every device.
//!
//! `plan` runs the passes, which give one lane program for the items and one for each map that takes the lanes. An
//! [`Executable`] holds them. Each is compiled for every device of a name (`multi_device`). On each device a `runner`
//! drives workers, one on each thread, which take items from the launch's `queue` and run them a slice at a time.

mod executable;
pub(crate) mod mapping;
mod multi_device;
mod plan;
mod queue;
mod runner;

pub use executable::{CompileStats, Executable, LaunchProgress, LaunchReport};
pub use plan::Parallelism;
pub(crate) use plan::Plan;
pub use runner::with_threads;
