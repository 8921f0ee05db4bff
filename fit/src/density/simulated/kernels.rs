//! Kernels that turn simulated responses into densities where they are.
//!
//! [`count`] makes a histogram of each block of estimates, [`gather`] adds the blocks up, and [`smooth`] weighs
//! the bins around each observed time. Counts are whole numbers, so their order of addition does not matter.
//!
//! A row's *slots* are, for each choice, its bins of log time and then its total in each *segment* of time; then
//! the omissions; and then the responses that are none of the choices. Segments lie between the *cuts* at which a
//! filter drops responses.

use psyforge_builtins::Maths;
use psyforge_ir::{Access, Builder, Program, Type, Value};

/// The names of these kernels' buffers.
pub mod buffer {
    pub use psyforge_runtime::launch::buffer::RESULTS;

    /// A [`Histograms`](super::Histograms).
    pub const SHAPE: &str = "histogram_shape";
    /// As `f64`, the code of each choice and then the time of each cut.
    pub const CODES: &str = "codes";
    /// Three `i32` for each row: its first slot, its first bin and its number of bins.
    pub const RANGES: &str = "bin_ranges";
    /// The `i32` slots, by point and block.
    pub const COUNTS: &str = "counts";
    /// The `f64` slots, by point.
    pub const TOTALS: &str = "totals";
    /// Four `f64` for each query: its first slot, its number of slots, and two centres, in slots from the first. The
    /// second centre mirrors the first at a deadline, and is otherwise far away.
    pub const QUERIES: &str = "queries";
    /// Two `f64` for each point and query: the sum under the narrow Gaussian, then that under the wide one.
    pub const ANSWERS: &str = "answers";
}

/// Estimates in one histogram of [`count`].
pub const HISTOGRAM_BLOCK: u32 = 1024;
/// What one response counts for. It is split between the two nearest bins, so that counts follow it smoothly.
pub const RESPONSE_WEIGHT: u32 = 256;
/// The standard deviation of the smoothing Gaussian, in bins.
pub const BINS_PER_BANDWIDTH: u32 = 4;
/// How many times wider a second Gaussian is, which stands in where simulations are sparse.
pub const WIDENING: u32 = 3;
/// The bins that both cover: five standard deviations of the wider each way.
pub const TAPS: u32 = 10 * WIDENING * BINS_PER_BANDWIDTH + 2;

/// What a launch of any of these kernels works on.
#[derive(Clone, Copy, Debug)]
pub struct Histograms {
    /// Rows at each point.
    pub rows: u32,
    /// Estimates of each row.
    pub estimates: u32,
    /// Slots of all rows together.
    pub slots: u32,
    /// What [`smooth`] is asked at each point.
    pub queries: u32,
    /// Bins in one unit of log time.
    pub resolution: f64,
    /// A later response is an omission.
    pub deadline: f64,
    /// The code of an omission, or NaN.
    pub omission: f64,
}

impl Histograms {
    /// The contents of [`buffer::SHAPE`].
    pub fn to_bytes(self) -> Vec<u8> {
        let mut bytes = [self.rows, self.estimates, self.slots, self.queries].map(u32::to_le_bytes).concat();
        bytes.extend([self.resolution, self.deadline, self.omission].into_iter().flat_map(f64::to_le_bytes));
        bytes
    }
}

/// A [`Histograms`] as a kernel sees it.
struct Launch {
    rows: Value,
    estimates: Value,
    blocks: Value,
    slots: Value,
    queries: Value,
    resolution: Value,
    deadline: Value,
    omission: Value,
}

impl Launch {
    fn declare(b: &Builder) -> Launch {
        let launch = b.buffer(buffer::SHAPE, Access::Read, 40);
        let [rows, estimates, slots, queries] = [0, 1, 2, 3].map(|word| b.load(launch, Type::I32, word));
        let [resolution, deadline, omission] = [2, 3, 4].map(|index| b.load(launch, Type::F64, index));
        let blocks = b.div(b.add(estimates, HISTOGRAM_BLOCK - 1), HISTOGRAM_BLOCK);
        Launch { rows, estimates, blocks, slots, queries, resolution, deadline, omission }
    }
}

/// Counts the responses of a block of estimates. Its items are blocks, by point and row.
pub fn count(real: Type, choices: u32, cuts: u32) -> Program {
    let b = Builder::new("count");
    let (m, launch) = (Maths::new(&b, Type::F64, false), Launch::declare(&b));
    let [codes, ranges, responses] =
        [buffer::CODES, buffer::RANGES, buffer::RESULTS].map(|name| b.buffer(name, Access::Read, 0));
    let counts = b.buffer(buffer::COUNTS, Access::Write, 0);
    let add = |slot, weight| b.store(counts, slot, b.add(b.load(counts, Type::I32, slot), weight));

    let (place, block) = b.div_rem(b.item(), launch.blocks);
    let (point, row) = b.div_rem(place, launch.rows);
    let [offset, first_bin, bins] =
        [0, 1, 2].map(|word| b.load(ranges, Type::I32, b.add(b.mul(row, 3), word)));
    let first_slot = b.add(b.mul(b.add(b.mul(point, launch.blocks), block), launch.slots), offset);
    let slots_of = |choice| b.add(first_slot, b.mul(choice, b.add(bins, cuts + 1)));
    let skipped = b.mul(block, HISTOGRAM_BLOCK);
    let first = b.add(b.mul(place, launch.estimates), skipped);
    let end = b.add(first, b.min(b.sub(launch.estimates, skipped), HISTOGRAM_BLOCK));

    let at = b.local("at", first);
    b.repeat_long(|| {
        let number = |column| b.load(responses, real, b.add(b.mul(b.get(at), 2), column));
        let [code, time] = [number(0), number(1)];
        let found = b.local("choice", choices);
        b.for_each(choices, |choice| {
            let matches = b.eq(code, b.convert(b.load(codes, Type::F64, choice), real));
            b.update(found, |found| b.select(matches, choice, found));
        });
        let (choice, time) = (b.get(found), b.convert(time, Type::F64));
        let is_choice = b.ne(choice, choices);
        let is_omitted = b.or(b.gt(time, launch.deadline), b.eq(code, b.convert(launch.omission, real)));
        let omissions = slots_of(choices.into());
        let segment = (0..cuts).fold(Value::from(0u32), |segment, cut| {
            b.add(segment, b.convert(b.gt(time, b.load(codes, Type::F64, choices + cut)), Type::I32))
        });
        let tally = b.select(is_choice, b.add(b.add(slots_of(choice), bins), segment), b.add(omissions, 1));
        add(b.select(is_omitted, omissions, tally), Value::from(RESPONSE_WEIGHT));

        // A late response is binned too, or the density would sag just before the deadline.
        let position = b.sub(b.mul(m.log(time), launch.resolution), b.convert_signed(first_bin, Type::F64));
        let last = b.sub(b.convert_signed(bins, Type::F64), 1.0);
        b.when(b.and(is_choice, b.and(b.ge(position, 0.0), b.lt(position, last))), || {
            let bin = b.floor(position);
            let share = b.to_signed(b.round(b.mul(b.sub(position, bin), RESPONSE_WEIGHT)), Type::I32);
            let slot = b.add(slots_of(choice), b.to_signed(bin, Type::I32));
            add(slot, b.sub(RESPONSE_WEIGHT, share));
            add(b.add(slot, 1), share);
        });
        b.update(at, |at| b.add(at, 1));
        b.lt_signed(b.get(at), end)
    });
    b.finish()
}

/// Moves what [`count`] counted into `f64` totals, which hold it exactly. Its items are slots, by point.
pub fn gather() -> Program {
    let b = Builder::new("gather");
    let launch = Launch::declare(&b);
    let [counts, totals] = [buffer::COUNTS, buffer::TOTALS].map(|name| b.buffer(name, Access::Write, 0));

    let (point, slot) = b.div_rem(b.item(), launch.slots);
    let (total, block) = (b.local("total", b.load(totals, Type::F64, b.item())), b.local("block", 0u32));
    b.repeat_long(|| {
        let at = b.add(b.mul(b.add(b.mul(point, launch.blocks), b.get(block)), launch.slots), slot);
        b.update(total, |total| b.add(total, b.convert_signed(b.load(counts, Type::I32, at), Type::F64)));
        b.store(counts, at, 0u32);
        b.update(block, |block| b.add(block, 1));
        b.lt_signed(b.get(block), launch.blocks)
    });
    b.store(totals, b.item(), b.get(total));
    b.finish()
}

/// Adds up consecutive totals under each Gaussian, whose peak is 1. Its items are queries, by point.
pub fn smooth() -> Program {
    let b = Builder::new("smooth");
    let (m, launch) = (Maths::new(&b, Type::F64, false), Launch::declare(&b));
    let [queries, totals] = [buffer::QUERIES, buffer::TOTALS].map(|name| b.buffer(name, Access::Read, 0));
    let answers = b.buffer(buffer::ANSWERS, Access::Write, 0);

    let (point, query) = b.div_rem(b.item(), launch.queries);
    let [first, len, centre, mirror] =
        [0, 1, 2, 3].map(|index| b.load(queries, Type::F64, b.add(b.mul(query, 4), index)));
    let first = b.add(b.mul(point, launch.slots), b.to_signed(first, Type::I32));
    let [narrow, wide] = ["narrow", "wide"].map(|name| b.local(name, m.number(0.0)));
    b.for_each(TAPS, |tap| {
        let position = b.convert_signed(tap, Type::F64);
        let total = b.select(b.lt(position, len), b.load(totals, Type::F64, b.add(first, tap)), 0.0);
        let add_around = |centre| {
            let distance = b.mul(b.sub(position, centre), 1.0 / f64::from(WIDENING * BINS_PER_BANDWIDTH));
            let weight = m.exp(b.mul(b.mul(distance, distance), -0.5));
            b.update(wide, |sum| b.fma(weight, total, sum));
            // A power of a Gaussian is a narrower one.
            let weight = (1..WIDENING.pow(2)).fold(weight, |power, _| b.mul(power, weight));
            b.update(narrow, |sum| b.fma(weight, total, sum));
        };
        add_around(centre);
        b.when(b.lt(mirror, 2 * TAPS), || add_around(mirror));
    });
    for (column, sum) in [narrow, wide].into_iter().enumerate() {
        b.store(answers, b.add(b.mul(b.item(), 2), column), b.get(sum));
    }
    b.finish()
}
