//! How much work of each kind a fused program does.

use super::product::Factor;
use crate::passes::frame_bytes;
use crate::{ArrayOp, ArrayStmt, Expr, Memory, Program, Rounds, Stmt, Type};

/// About the simple operations in a maths function or a draw.
const ROUTINE_OPERATIONS: u64 = 25;
/// The rounds that an outermost long loop, which is over trials, and any long loop within it are assumed to take.
const LONG_LOOP_ROUNDS: [f64; 2] = [32.0, 100.0];

/// The simple operations of one item, by kind. Only their proportions mean anything, since loops have unknown lengths.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    /// The work that cannot be shared out.
    pub serial: f64,
    /// The work in spread loops.
    pub elementwise: f64,
    /// The terms of products with matrices that all items share.
    pub shared_terms: f64,
    /// The terms of products with the item's own matrices.
    pub own_terms: f64,
    /// Those terms of either kind that lie along a matrix's rows, where vectors cannot take them.
    pub transposed_terms: f64,
    /// The terms of one sum of each product, which must follow each other.
    pub chained_terms: f64,
    /// The spread loops and products, after each of which work items may have to meet.
    pub phases: f64,
    /// The most results of a product, and the most rounds of a spread loop.
    pub widest: [u32; 2],
    /// The size of the largest matrix that all items share.
    pub shared_bytes: usize,
    /// The size of an item's arrays.
    pub own_bytes: usize,
    /// The size of a float in its products, or else in its spread loops.
    pub real_bytes: usize,
    /// Whether it has a batch of trials.
    pub has_batch: bool,
}

/// How often some code runs.
#[derive(Clone, Copy)]
struct Weight {
    times: f64,
    /// The trials that run side by side here.
    batch: f64,
    long_loops: usize,
}

impl Work {
    /// Counts the work of a fused program.
    pub fn of(program: &Program) -> Work {
        let mut work =
            Work { own_bytes: frame_bytes(program), real_bytes: Type::F32.bytes(), ..Work::default() };
        work.add(&program.body, Weight { times: 1.0, batch: 1.0, long_loops: 0 });
        work
    }

    fn add(&mut self, block: &[Stmt], weight: Weight) {
        let Weight { times, batch, long_loops } = weight;
        for stmt in block {
            let inner = match stmt {
                Stmt::For { count, rounds: Rounds::Spread(_), body, .. } => {
                    self.elementwise += times * batch * f64::from(*count) * operations(body) as f64;
                    self.phases += times;
                    self.widest[1] = self.widest[1].max(*count);
                    if body.iter().any(|stmt| matches!(stmt, Stmt::Let(temp, _) if temp.ty == Type::F64)) {
                        self.real_bytes = Type::F64.bytes();
                    }
                    continue;
                }
                Stmt::Array(stmt) => {
                    self.add_product(stmt, weight);
                    continue;
                }
                Stmt::For { count, rounds: Rounds::Batch, .. } => {
                    self.has_batch = true;
                    Weight { batch: f64::from(*count), ..weight }
                }
                Stmt::For { count, .. } => Weight { times: times * f64::from(*count), ..weight },
                Stmt::Loop { long: true, .. } => Weight {
                    times: times * LONG_LOOP_ROUNDS[long_loops.min(1)],
                    long_loops: long_loops + 1,
                    ..weight
                },
                _ => weight,
            };
            self.serial += times * own_operations(stmt) as f64;
            stmt.blocks().for_each(|block| self.add(block, inner));
        }
    }

    fn add_product(
        &mut self,
        ArrayStmt { op, operands, .. }: &ArrayStmt,
        Weight { times, batch, .. }: Weight,
    ) {
        let [first, second] = [0, 1].map(|position| operands[position].len());
        self.phases += times;
        self.real_bytes = operands[0].ty().bytes();
        if *op == ArrayOp::AddOuterProduct {
            self.own_terms += 2.0 * times * batch * (first * second) as f64;
            return;
        }
        let (matrix, terms) = (Factor::of_matrix(*op, &operands[1]), times * batch * second as f64);
        self.chained_terms += times * first as f64;
        self.widest[0] = self.widest[0].max(matrix.len);
        if matrix.stride != 1 && batch == 1.0 {
            self.transposed_terms += terms;
        }
        match matrix.memory {
            Memory::Array(_) => self.own_terms += terms,
            Memory::Buffer(_) => {
                self.shared_terms += terms;
                self.shared_bytes = self.shared_bytes.max(second * self.real_bytes);
            }
        }
    }
}

/// About the simple operations of a block that has no long loop.
pub(super) fn operations(block: &[Stmt]) -> u64 {
    let of_statement = |stmt: &Stmt| {
        let rounds = if let Stmt::For { count, .. } = stmt { u64::from(*count) } else { 1 };
        stmt.blocks()
            .map(|inner| operations(inner).saturating_mul(rounds))
            .fold(own_operations(stmt), u64::saturating_add)
    };
    block.iter().map(of_statement).fold(0, u64::saturating_add)
}

fn own_operations(stmt: &Stmt) -> u64 {
    match stmt {
        Stmt::Let(_, Expr::Maths(..) | Expr::Pow(..) | Expr::Draw(..)) => ROUTINE_OPERATIONS,
        Stmt::Let(_, Expr::Get(_)) | Stmt::Set(..) | Stmt::Origin(_) => 0,
        _ => 1,
    }
}
