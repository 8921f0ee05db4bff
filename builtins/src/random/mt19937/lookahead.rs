//! The polar method on a whole block of words at once, in loops without branches that LLVM vectorises.
//!
//! The tables only remember what the words imply. A draw moves the generator's position just as it would
//! without them, so they are no part of its state.

use psyforge_ir::{Array, Builder, Location, Memory, Type, Value, Var};

use super::{Mt19937, Point, WORDS, is_rejected, stretch, temper};
use crate::Maths;

/// Points of four words each: as many whole vectors of them as fit in a block, wherever the first starts.
const POINTS: u32 = (WORDS - 3) / 4 / 8 * 8;
/// The `phase` of tables that describe some earlier block.
const STALE: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(in crate::random) struct Lookahead {
    /// The word at which the first point starts, from 0 to 3.
    phase: Var,
    /// The two normals of each point.
    pairs: [Array; 2],
    squares: Array,
    /// For each point, the first from there on that is accepted. It is `POINTS` for none, and past the end.
    next: Array,
}

impl Lookahead {
    /// Declares the tables, as working space to add to a stream's state.
    pub fn declare(b: &Builder) -> Vec<Location> {
        let [x, y, squares] = ["x", "y", "squares"].map(|name| b.array(name, Type::F64, POINTS));
        let next = b.array("next", Type::I32, POINTS + 1);
        b.store(next, POINTS, POINTS);
        let arrays = [x, y, squares, next].map(|array| Location::Memory(array.into()));
        [Location::Var(b.local("phase", STALE))].into_iter().chain(arrays).collect()
    }

    /// The tables, if a stream's working space is what [`declare`](Self::declare) gave.
    pub fn over(space: &[Location]) -> Option<Lookahead> {
        let &[Location::Var(phase), x, y, squares, next] = space else { return None };
        let array =
            |location| if let Location::Memory(Memory::Array(array)) = location { Some(array) } else { None };
        Some(Lookahead { phase, pairs: [array(x)?, array(y)?], squares: array(squares)?, next: array(next)? })
    }

    pub fn forget(&self, b: &Builder) {
        b.set(self.phase, STALE);
    }

    /// Hands the next two normals to `accept`. The tables are filled at most once for each block, so that
    /// other draws that keep shifting the phase cost little.
    pub fn draw_pair(&self, m: Maths, twister: &Mt19937, accept: &dyn Fn([Value; 2])) {
        let b = m.builder();
        let (position, phase) = (twister.position.get(b), b.get(self.phase));
        let point = b.local("point", POINTS);
        b.when(b.eq(b.and(position, 3), phase), || {
            b.set(point, b.load(self.next, Type::I32, b.shr(position, 2)));
        });
        let point = b.get(point);
        let from_tables = || {
            twister.position.set(b, b.add(b.mul(point, 4), b.add(phase, 4)));
            accept(self.pairs.map(|normals| b.load(normals, Type::F64, point)));
        };
        let from_words = || {
            accept(twister.draw_pair(m));
            b.when(b.eq(b.get(self.phase), STALE), || self.fill(m, twister));
        };
        b.branch(b.lt(point, POINTS), from_tables, from_words);
    }

    /// Short loops, so that the processor overlaps the long latencies of many rounds.
    fn fill(&self, m: Maths, twister: &Mt19937) {
        let b = m.builder();
        let phase = b.and(twister.position.get(b), 3);
        b.set(self.phase, phase);
        b.for_each(POINTS, |index| {
            let start = b.add(b.mul(index, 4), phase);
            let raws =
                [0, 1, 2, 3].map(|ahead: u32| temper(b, twister.words.element(b, b.add(start, ahead))));
            let Point { x, y, square } = Point::from_raws(b, raws);
            self.pairs.into_iter().zip([x, y]).for_each(|(array, value)| b.store(array, index, value));
            b.store(self.squares, index, square);
        });
        b.for_each(POINTS, |index| {
            let stretch = stretch(m, b.load(self.squares, Type::F64, index));
            for normals in self.pairs {
                b.store(normals, index, b.mul(stretch, b.load(normals, Type::F64, index)));
            }
        });
        let next = b.local("next", POINTS);
        b.for_each(POINTS, |back| {
            let index = b.sub(POINTS - 1, back);
            let rejected = is_rejected(b, b.load(self.squares, Type::F64, index));
            b.update(next, |later| b.select(rejected, later, index));
            b.store(self.next, index, b.get(next));
        });
    }
}
