//! From the program of one work item to programs that a device can run.
//!
//! 1. [`simplify`] inlines calls and removes what is known or unused. If there are wide layers, [`fuse`] joins
//!    their element-wise work, and [`tile`] fits it and their products to a device.
//! 2. [`expand`] replaces the high-level operations by scalar arithmetic and loops. The later passes take only
//!    expanded programs.
//! 3. [`share_map_work`] does once what every evaluation of a map would do alike. Then
//!    [`serialise_maps`] turns maps into loops, or [`outline_maps`] into programs of their own.
//! 4. [`flatten`] makes a [`LaneProgram`], in which lanes take up new items as they finish, and which a
//!    host runs in short slices through its [`Control`] words.
//! 5. For a GPU, [`wrap`] makes a [kernel](crate::kernel) of that. For a processor, [`Repeats`] finds the code
//!    that recurs in a large one.
//!
//! Before all of these, [`differentiate`] can make a program compute derivatives too.
//!
//! Each pass takes a verified program and gives one. Only `expand` can change a result, by rounding.

mod arrays;
mod bulk;
mod cooperate;
mod copier;
mod differentiate;
mod edit;
mod expand;
mod lanes;
mod liveness;
mod maps;
mod optimise;

pub use arrays::{Cooperation, Mapping, Work, fuse, has_array_work, tile};
pub use bulk::{BulkSource, BulkStore, take_bulk_stores};
pub use differentiate::{Derivatives, Directions, differentiate};
pub use edit::{size, used_buffers, written_vars};
pub use expand::{Routines, expand, expand_all_but_maths};
pub use lanes::{
    Call, Control, LaneProgram, Log, Offset, Repeats, Template, Wrapped, cost, flatten, flatten_for,
    frame_bytes, frame_offsets, wrap,
};
pub use liveness::Liveness;
pub use maps::{Outlined, Request, outline_maps, serialise_maps, share_map_work};
pub use optimise::simplify;
