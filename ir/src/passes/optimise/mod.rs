//! Makes a program smaller without changing a bit of its results.

mod dead_code;
mod forward;

pub(super) use dead_code::remove_dead_code;
use forward::forward;

use super::edit::walk;
use crate::{Expr, Program, Stmt};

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
    // A write that one round removes lets the next know a variable's value for longer, and a read that it removes can
    // leave a write dead. A round that removes only arithmetic leaves the next nothing to find.
    let mut before = program.functions.is_empty().then(|| besides_arithmetic(program));
    let mut program = round(program);
    for _ in 1..MOST_ROUNDS {
        let after = Some(besides_arithmetic(&program));
        if std::mem::replace(&mut before, after) == after {
            break;
        }
        program = round(&program);
    }
    program
}

/// The number of statements that get a variable, write anything or hold a block.
fn besides_arithmetic(program: &Program) -> usize {
    let mut statements = 0;
    walk(&program.body, |stmt| {
        statements += usize::from(
            matches!(stmt, Stmt::Let(_, Expr::Get(_) | Expr::Draw(..))) || !matches!(stmt, Stmt::Let(..)),
        )
    });
    statements
}
