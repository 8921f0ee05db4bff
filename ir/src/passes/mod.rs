//! From the program of one work item to programs that a device can run.
//!
//! 1. [`simplify`] inlines calls and removes what is known or unused.
//! 2. [`share_map_work`] does once what every evaluation of a map would do alike. Then
//!    [`serialise_maps`] turns maps into loops, or [`outline_maps`] into programs of their own.
//! 3. [`flatten`] makes a [`LaneProgram`], in which lanes take up new items as they finish, and which a
//!    host runs in short slices through its [`Control`] words.
//! 4. For a GPU, [`wrap`] makes a [kernel](crate::kernel) of that.
//!
//! Each pass takes a verified program and gives one that computes the same bits.

mod control;
mod cost;
mod edit;
mod flatten;
mod forward;
mod isolate;
mod liveness;
mod log;
mod outline;
mod segments;
mod serial;
mod share;
mod simplify;
mod sweep;
mod wrap;

pub use control::Control;
pub use cost::cost;
pub use edit::{size, used_buffers};
pub use flatten::{LaneProgram, flatten, frame_bytes, frame_offsets};
pub use liveness::Liveness;
pub use log::Log;
pub use outline::{Outlined, Request, outline_maps};
pub use serial::serialise_maps;
pub use share::share_map_work;
pub use simplify::simplify;
pub use wrap::{Wrapped, wrap};
