//! What a kernel is specialised for.

use std::collections::BTreeSet;

use psyforge_core::graph::ParameterId;
use psyforge_ir::Type;

/// What every kernel of a model is specialised for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// The type of real numbers: `f32` or `f64`.
    pub real: Type,
    /// Whether to use the device's own approximations.
    pub native_maths: bool,
    /// Whether each lane is a thread of a GPU, which can reach memory at an index of its own as fast as any other.
    pub lanes_are_threads: bool,
    /// Where random numbers come from.
    pub streams: Streams,
    /// Parameters that are read from the parameter struct, though they could be folded.
    pub arguments: BTreeSet<ParameterId>,
    /// Whether to mark which component each statement comes from.
    pub debug_info: bool,
}

/// Where random numbers come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Streams {
    /// NumPy's generators, from each component's own seed and position.
    Own,
    /// NumPy's generators, seeded from each component's key and the estimate.
    Seeded,
    /// The stateless generator, under each component's key.
    Fast,
}
