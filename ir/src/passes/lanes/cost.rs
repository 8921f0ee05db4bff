//! A static estimate of running time.

use crate::{BinaryOp, Expr, Memory, Rounds, Stmt, UnaryOp, Value};

/// The rounds that a loop is assumed to take.
const LOOP_ROUNDS: u64 = 4;

/// Lanes are assumed to take both ways of a branch up to this cost. A dearer one, such as a generator's
/// refill, is often skipped.
const CHEAP_BRANCH: u64 = 1000;
const DEAR_BRANCH_ODDS: u64 = 4;

/// Roughly how many simple operations a block takes.
pub fn cost(block: &[Stmt]) -> u64 {
    block.iter().map(statement_cost).fold(0, u64::saturating_add)
}

fn statement_cost(stmt: &Stmt) -> u64 {
    let inner = stmt.blocks().map(|block| cost(block)).fold(1, u64::saturating_add);
    match stmt {
        Stmt::Origin(_) | Stmt::Let(_, Expr::Get(_)) => 0,
        Stmt::Let(_, Expr::Binary(BinaryOp::MulHigh, ..)) => 3,
        Stmt::Let(_, Expr::Binary(BinaryOp::Div, ..) | Expr::Unary(UnaryOp::Sqrt, _)) => 8,
        Stmt::Let(_, Expr::Load(_, Value::Temp(_))) | Stmt::Store(Memory::Buffer(_), ..) => 8,
        Stmt::Let(_, Expr::Increment(..)) => 16,
        Stmt::If { .. } if inner > CHEAP_BRANCH => CHEAP_BRANCH + (inner - CHEAP_BRANCH) / DEAR_BRANCH_ODDS,
        Stmt::Loop { .. } => inner.saturating_mul(LOOP_ROUNDS),
        Stmt::For { count, rounds: Rounds::Spread(at_once), .. } => {
            inner.saturating_mul(count.div_ceil((*at_once).max(1)).into())
        }
        Stmt::For { count, .. } => inner.saturating_mul((*count).into()),
        Stmt::Map(map) => inner.saturating_mul(map.count),
        _ => inner,
    }
}
