//! Kernels that reduce a sweep's results where they are.
//!
//! Each item adds up or compares a fixed block in a fixed order, so no result depends on how the
//! sweep was split among lanes, threads or launches.

use psyforge_ir::{Access, Builder, Program, Type, Value};

use crate::storage::abi::{buffer, words};

/// Estimates in a block of [`sums`], and points in a block of [`best`].
pub const BLOCK: u32 = 256;

/// What a launch of [`sums`] adds up.
#[derive(Clone, Copy, Debug)]
pub struct Sums {
    /// Estimates at each point. A point's last block may be short.
    pub estimates: u32,
    /// Rows of results in each estimate. They are added up too.
    pub rows: u32,
    /// Numbers in a row.
    pub row_len: u32,
    /// The first column to add up.
    pub first_column: u32,
    /// How many columns to add up, each on its own.
    pub columns: u32,
}

impl Sums {
    /// The contents of [`buffer::SUMS_SHAPE`].
    pub fn to_bytes(self) -> Vec<u8> {
        words([self.estimates, self.rows, self.row_len, self.first_column, self.columns])
    }
}

/// Adds up the estimates that are not flagged. Its items are columns, block after block.
///
/// It reads a sweep's results and status, and writes [`buffer::SUMS`] and [`buffer::TALLIES`].
///
/// If the results have `gaps`, it leaves out those that are [`STAND_IN`](crate::storage::abi::STAND_IN) or
/// [`NOT_REACHED`](crate::storage::abi::NOT_REACHED), and writes three `f64` for each item: the sum, the number of its terms,
/// and the number of results that were reached.
pub fn sums(real: Type, gaps: bool) -> Program {
    let b = Builder::new("sums");
    let launch = b.buffer(buffer::SUMS_SHAPE, Access::Read, 20);
    let [results, status] = [buffer::RESULTS, buffer::STATUS].map(|name| b.buffer(name, Access::Read, 0));
    let [sums, tallies] = [buffer::SUMS, buffer::TALLIES].map(|name| b.buffer(name, Access::Write, 0));
    let [estimates, rows, row_len, first_column, columns] =
        [0, 1, 2, 3, 4].map(|word| b.load(launch, Type::I32, word));

    let (block, column) = b.div_rem(b.item(), columns);
    let (point, block_of_point) = b.div_rem(block, b.div(b.add(estimates, BLOCK - 1), BLOCK));
    let skipped = b.mul(block_of_point, BLOCK);
    let first = b.add(b.mul(point, estimates), skipped);
    let end = b.add(first, b.min(b.sub(estimates, skipped), BLOCK));

    let (total, flagged, first_flagged) = (
        b.local("total", Value::number(Type::F64, 0.0)),
        b.local("flagged", 0u32),
        b.local("first_flagged", 0u32),
    );
    let [counted, reached] = ["counted", "reached"].map(|name| b.local(name, Value::number(Type::F64, 0.0)));
    let (estimate, row) = (b.local("estimate", first), b.local("row", 0u32));
    let at = b.local("at", b.add(b.mul(b.mul(first, rows), row_len), b.add(first_column, column)));
    b.repeat_long(|| {
        let sound = b.eq(b.load(status, Type::I32, b.mul(b.get(estimate), 2)), 0);
        let number = b.convert(b.load(results, real, b.get(at)), Type::F64);
        let counts = if gaps { b.and(sound, b.lt(b.abs(number), f64::INFINITY)) } else { sound };
        b.update(total, |total| b.select(counts, b.add(total, number), total));
        for (count, holds) in [(counted, counts), (reached, b.and(sound, b.eq(number, number)))] {
            b.update(count, |count| b.add(count, b.convert(holds, Type::F64)));
        }
        b.update(at, |at| b.add(at, row_len));

        let last_row = b.eq(b.add(b.get(row), 1), rows);
        b.update(row, |row| b.select(last_row, 0, b.add(row, 1)));
        b.update(first_flagged, |first| b.select(b.eq(b.get(flagged), 0), b.get(estimate), first));
        b.update(flagged, |count| b.add(count, b.convert(b.and(last_row, b.not(sound)), Type::I32)));
        b.update(estimate, |estimate| b.add(estimate, b.convert(last_row, Type::I32)));
        b.lt_signed(b.get(estimate), end)
    });
    let written = if gaps { &[total, counted, reached][..] } else { &[total] };
    for (position, &var) in written.iter().enumerate() {
        b.store(sums, b.add(b.mul(b.item(), written.len()), position), b.get(var));
    }
    b.when(b.eq(column, 0), || {
        b.store(tallies, b.mul(block, 2), b.get(flagged));
        b.store(tallies, b.add(b.mul(block, 2), 1), b.get(first_flagged));
    });
    b.finish()
}

/// What a launch of [`best`] compares.
#[derive(Clone, Copy, Debug)]
pub struct Best {
    /// The number of points.
    pub points: u32,
    /// Whether the least sum is the best.
    pub minimize: bool,
}

impl Best {
    /// The contents of [`buffer::BEST_SHAPE`].
    pub fn to_bytes(self) -> Vec<u8> {
        words([self.points, self.minimize.into()])
    }
}

/// Finds the first best point with no flagged estimate, in a block of points for each item.
///
/// It reads what [`sums`] wrote for points of one block and one column each, and writes [`buffer::BEST_SUMS`] and
/// [`buffer::FINDINGS`].
pub fn best() -> Program {
    let b = Builder::new("best");
    let launch = b.buffer(buffer::BEST_SHAPE, Access::Read, 8);
    let [sums, tallies] = [buffer::SUMS, buffer::TALLIES].map(|name| b.buffer(name, Access::Read, 0));
    let [best_sums, findings] =
        [buffer::BEST_SUMS, buffer::FINDINGS].map(|name| b.buffer(name, Access::Write, 0));
    let (points, minimize) = (b.load(launch, Type::I32, 0), b.ne(b.load(launch, Type::I32, 1), 0));

    let (best_sum, winner) =
        (b.local("best_sum", Value::number(Type::F64, 0.0)), b.local("winner", u32::MAX));
    let (flagged, first_flagged) = (b.local("flagged", 0u32), b.local("first_flagged", 0u32));
    b.for_each(BLOCK, |offset| {
        let point = b.add(b.mul(b.item(), BLOCK), offset);
        b.when(b.lt(point, points), || {
            let (sum, so_far) = (b.load(sums, Type::F64, point), b.get(best_sum));
            let [count, first] = [0, 1].map(|word| b.load(tallies, Type::I32, b.add(b.mul(point, 2), word)));
            let better =
                b.or(b.eq(b.get(winner), u32::MAX), b.select(minimize, b.lt(sum, so_far), b.gt(sum, so_far)));
            b.when(b.and(b.eq(count, 0), better), || {
                b.set(best_sum, sum);
                b.set(winner, point);
            });
            b.update(first_flagged, |earlier| b.select(b.eq(b.get(flagged), 0), first, earlier));
            b.update(flagged, |total| b.add(total, count));
        });
    });
    b.store(best_sums, b.item(), b.get(best_sum));
    for (word, var) in [winner, flagged, first_flagged].into_iter().enumerate() {
        b.store(findings, b.add(b.mul(b.item(), 3), word), b.get(var));
    }
    b.finish()
}
