//! Functions that store their inputs.

pub(super) mod buffer;
mod entries;
pub(super) mod episodic;
pub(super) mod matrix;
mod retrieval;

use psyforge_builtins::Vector;
use psyforge_core::graph::Function;
use psyforge_core::library::FunctionKind as Kind;

pub(crate) use entries::Entries;

use super::Body;
use crate::storage::Declarations;

pub(super) fn declare_state(function: &Function, state: &mut Declarations) {
    match function.kind {
        Kind::MatrixMemory => matrix::declare_state(function, state),
        _ => entries::declare_state(function, state),
    }
}

/// Restores the initial entries. Only a buffer shows them; the others give zeros.
pub(super) fn reset(f: &Body) -> Vector {
    match f.function.kind {
        Kind::Buffer => return buffer::reset(f),
        Kind::MatrixMemory => matrix::reset(f),
        _ => episodic::reset(f),
    }
    Vector::scalar(f.site.m.number(0.0))
}
