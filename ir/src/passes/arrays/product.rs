//! Matrix products whose sums stay in registers. Each sum still adds its terms in index order, so no bit changes.

use super::Mapping;
use super::tiles::{Axis, Span, Tiler};
use crate::{Array, ArrayOp, ArrayStmt, Builder, Destination, Elements, Memory, Type, Value, Var};

/// The rows of a matrix that a processor goes through before it starts on the next. Many rows that lie a power of two apart
/// would push each other out of its first cache.
const ROWS_IN_CACHE: u32 = 32;
/// The rows that a processor reads side by side when it uses each weight only once. Its prefetcher follows that many.
const ROWS_STREAMED: u32 = 8;
/// The independent sums that keep a processor's multipliers busy.
const SUMS_IN_FLIGHT: u32 = 8;
/// The widest vector that the code generator takes.
const MOST_VECTOR_LEN: u32 = 64;
/// How many loads a work item starts before it waits for the first.
const LOADS_IN_FLIGHT: u32 = 64;
/// The most sums of a work item along each axis. Four neighbouring singles are one load.
const MOST_MEMBER_SUMS: [u32; 2] = [4, 8];

/// A table of sums. Each is over `depth` products, of a factor from its column and a factor from its row.
pub(super) struct Product {
    pub ty: Type,
    pub depth: u32,
    /// Its sums are neighbours in memory along the first axis.
    pub factors: [Factor; 2],
    pub sums: Array,
    /// Whether each product is rounded and added to what `sums` holds. Otherwise sums start empty, and products are fused.
    pub accumulates: bool,
}

/// The factors along one axis of a product.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub len: u32,
    pub memory: Memory,
    pub offset: Value,
    /// How far apart in memory they lie along the axis, and from one term of a sum to the next.
    pub stride: u32,
    pub depth_stride: u32,
}

/// How a product is cut up.
struct Plan {
    axes: [Axis; 2],
    width: u32,
    /// The terms that are added before the sums go back to memory.
    block: u32,
    /// The terms in one round of the innermost loop.
    unrolled: u32,
}

impl Factor {
    pub(super) fn of(slice: &Elements, len: usize, stride: usize, depth_stride: usize) -> Factor {
        let Elements::Slice { memory, offset, .. } = *slice else {
            unreachable!("fusion leaves operands in memory")
        };
        Factor { len: len as u32, memory, offset, stride: stride as u32, depth_stride: depth_stride as u32 }
    }

    /// The matrix of a product with a vector.
    pub(super) fn of_matrix(op: ArrayOp, matrix: &Elements) -> Factor {
        match op {
            ArrayOp::MatrixProduct(shape) => Factor::of(matrix, shape.columns, 1, shape.columns),
            ArrayOp::TransposedProduct(shape) => Factor::of(matrix, shape.rows, shape.columns, 1),
            _ => unreachable!("{op} has no matrix"),
        }
    }
}

impl Product {
    /// Writes a product that fusion has left.
    pub(super) fn of_one_item(tiler: Tiler, ArrayStmt { op, operands, destination }: &ArrayStmt) {
        let Destination::Array(sums) = *destination else { unreachable!("fusion leaves results in memory") };
        let (first, second) = (&operands[0], &operands[1]);
        let accumulates = *op == ArrayOp::AddOuterProduct;
        let (depth, factors) = if accumulates {
            (1, [second, first].map(|vector| Factor::of(vector, vector.len(), 1, 0)))
        } else {
            let (vector, matrix) = (Factor::of(first, 1, 0, 1), Factor::of_matrix(*op, second));
            let is_across_columns = match tiler.mapping {
                Mapping::Lane { .. } => false,
                Mapping::Vectors { .. } => matrix.stride == 1,
                Mapping::Members(cooperation) => cooperation.lanes == 1,
            };
            (first.len() as u32, if is_across_columns { [matrix, vector] } else { [vector, matrix] })
        };
        Product { ty: first.ty(), depth, factors, sums, accumulates }.write(tiler);
    }

    pub(super) fn write(&self, tiler: Tiler) {
        let (b, plan) = (tiler.b, self.plan(tiler));
        let first = (self.depth - 1) % plan.block + 1;
        self.add_terms(tiler, &plan, 0u32.into(), first, self.accumulates);
        b.for_each((self.depth - first) / plan.block, |block| {
            self.add_terms(tiler, &plan, b.add(b.mul(block, plan.block), first), plan.block, true);
        });
    }

    fn plan(&self, tiler: Tiler) -> Plan {
        let ([fast, slow], vector) = (self.factors, tiler.vector_len(self.ty));
        let plan = |tiles: [u32; 2], width: u32, block: u32, unrolled: u32| Plan {
            axes: [Axis::new(fast.len, tiles[0]), Axis::new(slow.len, tiles[1])],
            width: width.min(MOST_VECTOR_LEN),
            block,
            unrolled,
        };
        // A factor whose terms are neighbours is read straight through.
        let in_cache = if slow.depth_stride == 1 && fast.len == 1 { self.depth } else { ROWS_IN_CACHE };
        match tiler.mapping {
            Mapping::Lane { sums } => plan([1, sums], 1, in_cache, 2),
            Mapping::Vectors { .. } if fast.len == 1 => plan([1, SUMS_IN_FLIGHT], 1, in_cache, 2),
            Mapping::Vectors { .. } if slow.len == 1 => {
                let width = (SUMS_IN_FLIGHT * vector).min(MOST_VECTOR_LEN);
                plan([1, 1], width, if fast.len <= width { self.depth } else { ROWS_STREAMED }, 2)
            }
            // Three quarters of the registers hold sums, in pairs of vectors.
            Mapping::Vectors { registers, .. } => plan([1, registers * 3 / 8], 2 * vector, in_cache, 2),
            Mapping::Members(cooperation) => {
                // A member that works for several lanes has sums for each of them.
                let (lanes, [most_fast, most_slow]) =
                    (cooperation.lanes.min(MOST_MEMBER_SUMS[1]), MOST_MEMBER_SUMS);
                let share = 1
                    << (fast.len * slow.len / cooperation.members * cooperation.lanes.min(most_fast))
                        .max(1)
                        .ilog2();
                let along_slow = share.min(if lanes > 1 { most_fast } else { most_slow }).min(slow.len);
                let is_contiguous = fast.stride == 1 && fast.len.is_multiple_of(most_fast);
                let along_fast = if is_contiguous { (share / along_slow).min(most_fast) } else { 1 };
                let unrolled = match lanes {
                    _ if !tiler.is_hot => 1,
                    1 => 1 << (LOADS_IN_FLIGHT / (along_fast + along_slow)).ilog2(),
                    _ => LOADS_IN_FLIGHT / 2 / along_slow.next_power_of_two(),
                };
                plan([along_fast, along_slow], 1, self.depth, unrolled)
            }
        }
    }

    /// Adds `count` terms to every sum, from term `first` on. Sums that are not `resumed` start empty.
    fn add_terms(&self, tiler: Tiler, plan: &Plan, first: Value, count: u32, resumed: bool) {
        let (b, [fast, slow]) = (tiler.b, plan.axes);
        tiler.for_tiles(plan.axes, plan.width, |columns, rows| {
            let corner = b.add(b.mul(rows.start, fast.len), columns.start);
            let places = || (0..slow.tile).flat_map(|row| (0..fast.tile).map(move |column| (row, column)));
            let place = |(row, column): (u32, u32)| b.add(corner, row * fast.len + column);
            // Adding negative zero changes no bit.
            let start = |at| {
                if resumed { b.load(self.sums, self.ty, place(at)) } else { Value::number(self.ty, -0.0) }
            };
            let sums: Vec<Var> = places().map(|at| b.local("sum", start(at))).collect();

            self.add_to_tile(b, plan, [columns, rows], &sums, first, count);
            for ((row, column), &sum) in places().zip(&sums) {
                let is_own = b.and(rows.owns(b, row), columns.owns(b, column));
                b.when(is_own, || b.store(self.sums, place((row, column)), b.get(sum)));
            }
        });
    }

    fn add_to_tile(
        &self,
        b: &Builder,
        plan: &Plan,
        spans: [Span; 2],
        sums: &[Var],
        first: Value,
        count: u32,
    ) {
        let add = |from: Value, terms: u32| {
            let corners = [0, 1].map(|axis| {
                let Factor { offset, stride, depth_stride, .. } = self.factors[axis];
                b.add(
                    b.add(b.mul(b.add(from, first), depth_stride), b.mul(spans[axis].start, stride)),
                    offset,
                )
            });
            let load = |axis: usize, term: u32, position: u32| {
                let Factor { memory, stride, depth_stride, .. } = self.factors[axis];
                b.load(memory, self.ty, b.add(corners[axis], term * depth_stride + position * stride))
            };
            for term in 0..terms {
                let columns: Vec<Value> =
                    (0..plan.axes[0].tile).map(|column| load(0, term, column)).collect();
                for (row, sums) in (0..).zip(sums.chunks(columns.len())) {
                    let y = load(1, term, row);
                    for (&x, &sum) in columns.iter().zip(sums) {
                        b.update(sum, |sum| {
                            if self.accumulates { b.add(sum, b.mul(y, x)) } else { b.fma(x, y, sum) }
                        });
                    }
                }
            }
        };
        let (rounds, rest) = (count / plan.unrolled, count % plan.unrolled);
        b.for_each(rounds, |round| add(b.mul(round, plan.unrolled), plan.unrolled));
        if rest > 0 {
            add((count - rest).into(), rest);
        }
    }
}
