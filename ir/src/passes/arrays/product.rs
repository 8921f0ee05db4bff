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
    /// Whether the factors along each axis are loaded a round before they are used.
    loads_ahead: [bool; 2],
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
            loads_ahead: [false; 2],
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
                let share = 1
                    << (fast.len * slow.len * cooperation.lanes.min(MOST_MEMBER_SUMS[0])
                        / cooperation.members)
                        .max(1)
                        .ilog2();
                let along_slow = share.min(MOST_MEMBER_SUMS[1]).min(slow.len);
                let is_contiguous = fast.stride == 1 && fast.len.is_multiple_of(MOST_MEMBER_SUMS[0]);
                let along_fast =
                    if is_contiguous { (share / along_slow).min(MOST_MEMBER_SUMS[0]) } else { 1 };
                let loads = along_fast * cooperation.lanes.min(MOST_MEMBER_SUMS[1]) + along_slow;
                let unrolled = if tiler.is_hot { 1 << (LOADS_IN_FLIGHT / loads).ilog2() } else { 1 };
                let unrolled = if along_slow > 1 {
                    super::tune("UNROLL", unrolled)
                } else {
                    super::tune("UNROLL1", unrolled)
                };
                let is_far = |factor: Factor| {
                    (matches!(factor.memory, Memory::Buffer(_)) || cooperation.local_bytes == 0)
                        && super::tune("AHEAD", 0) == 1
                };
                Plan {
                    loads_ahead: self.factors.map(is_far),
                    ..plan([along_fast, along_slow], 1, self.depth, unrolled)
                }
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
        // The factors along an axis, term after term.
        let load = |axis: usize, from: Value, terms: u32| -> Vec<Value> {
            let Factor { memory, offset, stride, depth_stride, .. } = self.factors[axis];
            let corner = b.add(
                b.add(b.mul(b.add(from, first), depth_stride), b.mul(spans[axis].start, stride)),
                offset,
            );
            let places = (0..terms)
                .flat_map(|term| (0..plan.axes[axis].tile).map(move |at| term * depth_stride + at * stride));
            places.map(|place| b.load(memory, self.ty, b.add(corner, place))).collect()
        };
        let add = |[columns, rows]: [Vec<Value>; 2]| {
            let [fast, slow] = plan.axes.map(|axis| axis.tile as usize);
            for (columns, rows) in columns.chunks(fast).zip(rows.chunks(slow)) {
                for (&sum, (&x, &y)) in
                    sums.iter().zip(rows.iter().flat_map(|y| columns.iter().map(move |x| (x, y))))
                {
                    b.update(
                        sum,
                        |sum| if self.accumulates { b.add(sum, b.mul(y, x)) } else { b.fma(x, y, sum) },
                    );
                }
            }
        };
        let (rounds, rest) = (count / plan.unrolled, count % plan.unrolled);
        let start = |round: Value| b.mul(round, plan.unrolled);
        let ahead = [0, 1].map(|axis| {
            let first_factors =
                (plan.loads_ahead[axis] && rounds > 1).then(|| load(axis, 0u32.into(), plan.unrolled));
            first_factors.map(|factors| {
                factors.into_iter().map(|factor| b.local("factor", factor)).collect::<Vec<_>>()
            })
        });
        b.for_each(rounds, |round| {
            add([0, 1].map(|axis| {
                let Some(vars) = &ahead[axis] else { return load(axis, start(round), plan.unrolled) };
                let (now, next) =
                    (vars.iter().map(|&var| b.get(var)).collect(), b.min(b.add(round, 1), rounds - 1));
                vars.iter()
                    .zip(load(axis, start(next), plan.unrolled))
                    .for_each(|(&var, factor)| b.set(var, factor));
                now
            }))
        });
        if rest > 0 {
            add([0, 1].map(|axis| load(axis, (count - rest).into(), rest)));
        }
    }
}
