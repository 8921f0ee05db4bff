//! Makes a program smaller without changing a bit of its results.

mod dead_code;
mod forward;

pub(super) use dead_code::remove_dead_code;
use forward::forward;

use super::edit::size;
use crate::Program;

/// Bounds the work. Little is left to find after the second round.
const MOST_ROUNDS: usize = 4;

/// Inlines every call, forwards known values, folds constants, shares equal expressions, and removes
/// the statements, variables and arrays that no effect depends on.
///
/// The effects are stores to buffers, increments, printing, and whether a long loop ends.
pub fn simplify(program: &Program) -> Program {
    let round = |program: &Program| {
        let mut simpler = forward(program);
        remove_dead_code(&mut simpler);
        simpler
    };
    // A write that one round removes lets the next know a variable's value for longer.
    let mut program = round(program);
    for _ in 1..MOST_ROUNDS {
        let before = size(&program.body);
        program = round(&program);
        if size(&program.body) == before {
            break;
        }
    }
    program
}
