//! Passes that remove maps: a controller's search becomes a loop, or a program of its own.

mod axes;
mod copies;
mod outline;
mod serial;
mod share;

pub use outline::{Outlined, Request, outline_maps};
pub use serial::serialise_maps;
pub use share::share_map_work;
