//! The polar method on a whole block of words at once, in loops without branches that LLVM vectorises.
//!
//! The tables only remember what the words imply. A draw changes the generator's fields just as it would
//! without them, so they are no part of its state.

use psyforge_ir::{Array, Builder, Location, Memory, Type, Value, Var};

use super::{Mt19937, WORDS, coordinate, square_of, stretch_squared, temper};
use crate::Maths;

/// The points of four words each that follow a block's first word or words.
const POINTS: u32 = WORDS / 4 - 1;
/// Loops over floats take a few points more, so that each quarter of them makes whole vectors.
const PADDED: u32 = POINTS.next_multiple_of(16);
/// The points that one round of the scalar loop takes. It divides `POINTS`.
const UNROLLED: u32 = 5;
/// The room for a table that a draw reads. A mask then keeps an index in range, and costs less than a clamp.
const ROOM: u32 = PADDED.next_power_of_two();
/// The `origin` of tables that describe some earlier block.
const STALE: u32 = 0;

#[derive(Clone, Copy, Debug)]
pub(in crate::random) struct Lookahead {
    /// The word at which the first point starts, from 1 to 4.
    origin: Var,
    /// The number of the next normal among those of the accepted points, and the number at which they run out.
    cursor: Var,
    end: Var,
    /// The tempered words.
    raws: Array,
    /// The square of each point's distance from the origin, and later that of its stretch.
    squares: Array,
    /// The two coordinates of each point, and later its normals. The second is drawn first.
    normals: Array,
    /// The points that are accepted, in order.
    accepted: Array,
    /// For each point, how many before it are accepted.
    ranks: Array,
}

impl Lookahead {
    /// Declares the tables, as working space to add to a stream's state.
    pub fn declare(b: &Builder) -> Vec<Location> {
        let vars = [("origin", STALE), ("cursor", 0), ("end", 0)].map(|(name, start)| b.local(name, start));
        let arrays = [
            b.array("raws", Type::I32, 4 * PADDED + 4),
            b.array("squares", Type::F64, PADDED),
            b.array("normals", Type::F64, 2 * ROOM),
            b.array("accepted", Type::I32, ROOM),
            b.array("ranks", Type::I32, POINTS + 1),
        ];
        let arrays = arrays.map(|array| Location::Memory(array.into()));
        vars.map(Location::Var).into_iter().chain(arrays).collect()
    }

    /// The tables, if a stream's working space is what [`declare`](Self::declare) gave.
    pub fn over(space: &[Location]) -> Option<Lookahead> {
        use Location::Var;
        let &[Var(origin), Var(cursor), Var(end), ref arrays @ ..] = space else { return None };
        let array = |at: usize| match arrays.get(at) {
            Some(&Location::Memory(Memory::Array(array))) => Some(array),
            _ => None,
        };
        let (raws, squares, normals, accepted, ranks) =
            (array(0)?, array(1)?, array(2)?, array(3)?, array(4)?);
        Some(Lookahead { origin, cursor, end, raws, squares, normals, accepted, ranks })
    }

    /// Follows a change of the words.
    pub(super) fn forget(&self, b: &Builder) {
        b.set(self.origin, STALE);
    }

    /// Follows a change of the position or of the kept normal, after which the cursor means nothing.
    pub(super) fn lose_place(&self, b: &Builder) {
        b.set(self.end, 0);
    }

    /// The next normal. The tables are filled at most once for each block, so that other draws that keep shifting the
    /// points cost little.
    pub(super) fn normal(&self, m: Maths, twister: &Mt19937) -> Value {
        let b = m.builder();
        let (result, cursor) = (b.var("normal", Type::F64), b.get(self.cursor));
        let from_tables = || {
            let point = b.and(b.load(self.accepted, Type::I32, b.and(b.shr(cursor, 1), ROOM - 1)), ROOM - 1);
            let is_second = b.and(cursor, 1);
            let (kept, has_normal) = (b.mul(point, 2), b.xor(is_second, 1));
            b.set(result, b.load(self.normals, Type::F64, b.add(kept, b.and(has_normal, 1))));
            b.set(self.cursor, b.add(cursor, 1));
            twister.position.set(b, b.add(b.mul(point, 4), b.add(b.get(self.origin), 4)));
            twister.normal.set(b, b.load(self.normals, Type::F64, kept));
            twister.has_normal.set(b, has_normal);
        };
        let from_words = || {
            b.set(result, twister.plain_normal(m));
            b.when(b.eq(twister.has_normal.get(b), 0), || {
                b.when(b.eq(b.get(self.origin), STALE), || self.fill(m, twister));
                self.find_place(b, twister);
            });
        };
        b.branch(b.lt(cursor, b.get(self.end)), from_tables, from_words);
        b.get(result)
    }

    /// Sets the cursor, if a point of the tables starts at the generator's position.
    fn find_place(&self, b: &Builder, twister: &Mt19937) {
        let words = b.sub(twister.position.get(b), b.get(self.origin));
        let normals_before = |point: Value| b.mul(b.load(self.ranks, Type::I32, point), 2);
        b.set(self.cursor, normals_before(b.shr(words, 2)));
        b.set(self.end, b.select(b.eq(b.and(words, 3), 0), normals_before(POINTS.into()), 0));
    }

    /// Short loops, so that the processor overlaps the long latencies of many rounds.
    fn fill(&self, m: Maths, twister: &Mt19937) {
        let b = m.builder();
        let origin = b.add(b.and(b.sub(twister.position.get(b), 1), 3), 1);
        b.set(self.origin, origin);
        b.for_each(WORDS, |index| b.store(self.raws, index, temper(b, twister.words.element(b, index))));
        b.for_each(2 * PADDED, |index| {
            let start = b.add(b.mul(index, 2), origin);
            let [high, low] = [0, 1].map(|ahead: u32| b.load(self.raws, Type::I32, b.add(start, ahead)));
            b.store(self.normals, index, coordinate(b, high, low));
        });
        let pair = |point: Value| [0, 1].map(|at: u32| b.add(b.mul(point, 2), at));
        let load_pair = |point: Value| pair(point).map(|at| b.load(self.normals, Type::F64, at));
        b.for_each(PADDED, |point| b.store(self.squares, point, square_of(b, load_pair(point))));

        let (count, square) = (b.local("count", 0u32), |point| b.load(self.squares, Type::F64, point));
        let rank = |point: Value| {
            let before = b.get(count);
            b.store(self.ranks, point, before);
            b.store(self.accepted, b.and(before, ROOM - 1), point);
            // A square is never negative, so its bits are in the order of its values.
            let is_accepted = b.lt(b.sub(m.bits(square(point)), 1), 1f64.to_bits() - 1);
            b.set(count, b.add(before, b.convert(is_accepted, Type::I32)));
        };
        b.for_each(POINTS / UNROLLED, |round| {
            (0..UNROLLED).for_each(|at| rank(b.add(b.mul(round, UNROLLED), at)))
        });
        b.store(self.ranks, POINTS, b.get(count));

        // Four logarithms a round, since one leaves the processor waiting.
        b.for_each(PADDED / 4, |first| {
            let points = [0, 1, 2, 3].map(|quarter: u32| b.add(first, quarter * PADDED / 4));
            let stretches =
                points.map(square).map(|square| stretch_squared(m, square, m.log_of_normal(square)));
            points
                .into_iter()
                .zip(stretches)
                .for_each(|(point, stretch)| b.store(self.squares, point, stretch));
        });
        b.for_each(PADDED, |point| {
            let stretch = m.sqrt(square(point));
            let normals = load_pair(point).map(|coordinate| b.mul(stretch, coordinate));
            pair(point).into_iter().zip(normals).for_each(|(at, normal)| b.store(self.normals, at, normal));
        });
    }
}
