//! Passes that turn the program of one work item into one that keeps a group of lanes busy, and can pause.

mod control;
mod cost;
mod flatten;
mod log;
mod repeats;
mod seams;
mod segments;
mod wrap;

pub use control::Control;
pub use cost::cost;
pub use flatten::{LaneProgram, flatten, flatten_for, frame_bytes, frame_offsets};
pub use log::Log;
pub use repeats::{Call, Offset, Repeats, Template};
pub(super) use segments::is_pure;
pub use wrap::{Wrapped, wrap};
