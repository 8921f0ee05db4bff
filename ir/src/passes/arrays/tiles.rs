//! Cuts a table of independent results into tiles, each of which one lane or work item computes at once.

use std::collections::HashSet;

use super::Mapping;
use super::operations::div_rem;
use super::work::operations;
use crate::passes::copier::Copier;
use crate::passes::edit::{emit_all, for_each_use, walk};
use crate::{BinaryOp, Block, Bounds, Builder, Expr, Program, Rounds, Stmt, Temp, Type, Value};

/// A work item takes several rounds of a loop at once, up to about this many operations, so that their loads overlap.
const TILE_OPERATIONS: u64 = 256;
const MOST_TILE_ROUNDS: u32 = 8;
/// Two vectors in flight hide the latency of a long chain of operations.
const VECTORS_IN_FLIGHT: u32 = 2;

/// Writes loops for a mapping.
#[derive(Clone, Copy)]
pub(super) struct Tiler<'a> {
    pub b: &'a Builder,
    /// The program whose loops it takes, and that program's bounds.
    pub source: &'a Program,
    pub bounds: &'a Bounds,
    pub mapping: Mapping,
    /// Whether the code will run many times, so that more of it is worth compiling.
    pub is_hot: bool,
}

/// One dimension of the table.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub len: u32,
    /// The length of a tile along it.
    pub tile: u32,
}

/// Where a tile lies along an axis. The last tile is moved back until it fits, and so may overlap the one before.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: Value,
    unmoved: Value,
    overlap: u32,
}

impl Axis {
    /// An axis whose tiles are of equal length, at most `most`, and overlap as little as they can.
    pub(super) fn new(len: u32, most: u32) -> Axis {
        Axis { len, tile: len.div_ceil(len.div_ceil(most.max(1))) }
    }

    fn tiles(self) -> u32 {
        self.len.div_ceil(self.tile)
    }

    fn span(self, b: &Builder, number: Value) -> Span {
        let (unmoved, overlap) = (b.mul(number, self.tile), self.tiles() * self.tile - self.len);
        Span {
            start: if overlap == 0 { unmoved } else { b.min(unmoved, self.len - self.tile) },
            unmoved,
            overlap,
        }
    }
}

impl Span {
    /// Whether a position within the tile is this tile's to store, and not the one before's.
    pub(super) fn owns(self, b: &Builder, position: u32) -> Value {
        if position < self.overlap { b.eq(self.start, self.unmoved) } else { true.into() }
    }
}

impl Tiler<'_> {
    /// Runs `body` for each tile. Along `fast` the elements are neighbours in memory, so it goes to the lanes of a vector of
    /// this `width`, or to neighbouring work items.
    pub(super) fn for_tiles(self, [fast, slow]: [Axis; 2], width: u32, body: impl FnOnce(Span, Span)) {
        let b = self.b;
        let along_fast = match self.mapping {
            Mapping::Lane { .. } => Rounds::InTurn,
            Mapping::Vectors { .. } => Rounds::Spread(width),
            Mapping::Members(cooperation) => {
                return b.for_rounds(
                    fast.tiles() * slow.tiles(),
                    Rounds::Spread(cooperation.members),
                    |tile| {
                        let (row, column) = if slow.tiles() == 1 {
                            (0u32.into(), tile)
                        } else {
                            div_rem(b, tile, fast.tiles())
                        };
                        body(fast.span(b, column), slow.span(b, row));
                    },
                );
            }
        };
        b.for_each(slow.tiles(), |row| {
            let rows = slow.span(b, row);
            b.for_rounds(fast.tiles(), along_fast, |column| body(fast.span(b, column), rows));
        });
    }

    /// The elements of this type that one vector register holds, or 1 if the mapping has no vectors.
    pub(super) fn vector_len(self, ty: Type) -> u32 {
        if let Mapping::Vectors { bytes, .. } = self.mapping { bytes / ty.bytes() as u32 } else { 1 }
    }

    /// Writes a spread loop of the source.
    ///
    /// If the body takes its index apart into a row and a column, those become the axes, and no division remains.
    pub(super) fn elementwise(self, index: Temp, count: u32, body: &Block) {
        let divisors = body.iter().filter_map(|stmt| match *stmt {
            Stmt::Let(_, Expr::Binary(BinaryOp::Div, dividend, divisor)) if dividend == index.into() => {
                divisor.as_const().map(|divisor| divisor.bits() as u32)
            }
            _ => None,
        });
        let at_once = self.rounds_at_once(count, body);
        let unrolled = if count.is_multiple_of(at_once) { count / at_once } else { count };
        let columns = divisors.into_iter().find(|&divisor| count.is_multiple_of(divisor)).unwrap_or(unrolled);
        self.table(count / columns, columns, body, |copier, row, column, whole| {
            copier.stand_for(index, whole);
            for stmt in body {
                match *stmt {
                    Stmt::Let(temp, expr)
                        if expr == Expr::Binary(BinaryOp::Div, index.into(), columns.into()) =>
                    {
                        copier.stand_for(temp, row)
                    }
                    Stmt::Let(temp, expr) if self.bounds.remainder(expr) == Some((index.into(), columns)) => {
                        copier.stand_for(temp, column)
                    }
                    _ => copier.statement(stmt, &mut |_, _| false),
                }
            }
        });
    }

    /// Has `write` write each independent element of a table, given its row, its column and its index in the whole.
    /// `sample` is like the code that it will write.
    pub(super) fn table(
        self,
        rows: u32,
        columns: u32,
        sample: &Block,
        write: impl Fn(&mut Copier, Value, Value, Value),
    ) {
        let (b, slow) = (self.b, Axis::new(rows, self.rounds_at_once(rows * columns, sample)));
        let mut widest = Type::F32;
        walk(sample, |stmt| {
            if matches!(stmt, Stmt::Let(temp, _) if temp.ty == Type::F64) {
                widest = Type::F64;
            }
        });
        self.for_tiles(
            [Axis::new(columns, 1), slow],
            VECTORS_IN_FLIGHT * self.vector_len(widest),
            |column, rows| {
                let first = b.add(b.mul(rows.start, columns), column.start);
                let round = |row: u32| {
                    write(
                        &mut Copier::new(b),
                        b.add(rows.start, row),
                        column.start,
                        b.add(first, row * columns),
                    )
                };
                if slow.tile == 1 {
                    return round(0);
                }
                // All the loads come first. The device would not move one ahead of a store, or of the branch in a division.
                let parts: Vec<[Block; 3]> =
                    (0..slow.tile).map(|row| by_stage(b.block(|| round(row)).0)).collect();
                (0..2).for_each(|stage| parts.iter().for_each(|parts| emit_all(b, parts[stage].clone())));
                (0..)
                    .zip(parts)
                    .for_each(|(row, [.., stores])| b.when(rows.owns(b, row), || emit_all(b, stores)));
            },
        );
    }

    /// How many of a loop's rounds one work item should take at once.
    fn rounds_at_once(self, count: u32, body: &Block) -> u32 {
        let Mapping::Members(cooperation) = self.mapping else { return 1 };
        let mut stored = Vec::new();
        let can_delay_stores = body.iter().all(|stmt| match *stmt {
            Stmt::Store(memory, ..) => {
                stored.push(memory);
                true
            }
            Stmt::Let(_, Expr::Load(memory, _)) => !stored.contains(&memory),
            Stmt::Let(_, expr) => !matches!(expr, Expr::Get(_)),
            _ => false,
        });
        let affordable = (TILE_OPERATIONS / operations(body).max(1)) as u32;
        let most = affordable.min(count / cooperation.members).clamp(1, MOST_TILE_ROUNDS);
        if self.is_hot && can_delay_stores { 1 << most.ilog2() } else { 1 }
    }
}

/// Sorts a block of definitions and stores into the loads with what they need, the other definitions, and the stores.
fn by_stage(block: Block) -> [Block; 3] {
    let (mut stages, mut needed): ([Block; 3], HashSet<Temp>) = Default::default();
    for stmt in block.into_iter().rev() {
        let stage = match stmt {
            Stmt::Let(temp, expr) if matches!(expr, Expr::Load(..)) || needed.contains(&temp) => {
                for_each_use(&stmt, |temp| _ = needed.insert(temp));
                0
            }
            Stmt::Let(..) => 1,
            _ => 2,
        };
        stages[stage].push(stmt);
    }
    stages.map(|stage| stage.into_iter().rev().collect())
}
