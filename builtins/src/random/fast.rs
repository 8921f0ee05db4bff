//! The counter-based stream of sweeps and fits.

use psyforge_ir::{Builder, Type, Value, Var};

use super::binomial::{self, Variant};
use super::box_muller::normal_pair;
use super::distribution::{Derived, Distribution};
use super::philox4x32;
use crate::maths::power_of_two;
use crate::{Maths, Place, Vector};

/// Where a [`FastStream`] draws from. All are `i32`.
#[derive(Clone, Copy, Debug)]
pub struct Coordinates {
    /// Tells this stream from every other.
    pub key: [Value; 2],
    /// The point of the grid, or a constant if all points share their noise.
    pub point: Value,
    /// The estimate at that point.
    pub estimate: Value,
    /// The trial of that estimate. It must be below 2^32 - 1, which [`mix_key`](super::mix_key) uses.
    pub trial: Value,
}

/// Philox4x32-10 with the counter (point, estimate, trial, block).
///
/// A block gives four normals or four words, and each kind has its own queue. A clone names the same
/// state. Call [`restart`](Self::restart) before the first draw, and whenever the coordinates change.
#[derive(Clone, Debug)]
pub struct FastStream {
    /// The next block to compute.
    block: Var,
    normals: Queue,
    words: Queue,
}

/// The four draws of one block.
#[derive(Clone, Debug)]
struct Queue {
    /// The index of the next draw. At 0 the queue is empty.
    phase: Var,
    draws: Place,
}

impl Queue {
    fn new(b: &Builder, name: &str, ty: Type) -> Queue {
        Queue { phase: b.var(&format!("{name}.phase"), Type::I32), draws: Place::new(b, name, ty, 4) }
    }

    fn clear(&self, b: &Builder) {
        b.set(self.phase, 0);
        // The old draws are never used, but an analysis that cannot follow the phase would keep them alive.
        self.draws.write(b, &Vector::scalar(Value::number(self.draws.ty(), 0.0)));
    }

    /// Everything here but the refill folds away where the phase is known.
    fn take(&self, b: &Builder, refill: impl FnOnce() -> [Value; 4]) -> Value {
        let phase = b.get(self.phase);
        b.when(b.eq(phase, 0), || self.draws.write(b, &Vector::from_values(refill().into())));
        b.set(self.phase, b.and(b.add(phase, 1), 3));
        self.draws.element(b, phase)
    }
}

impl FastStream {
    /// Declares the state of a stream that draws in the precision of `m`.
    pub fn new(m: Maths, name: &str) -> FastStream {
        FastStream {
            block: m.var(&format!("{name}.block"), Type::I32),
            normals: Queue::new(&m, &format!("{name}.normals"), m.real()),
            words: Queue::new(&m, &format!("{name}.words"), Type::I32),
        }
    }

    /// Goes back to block 0, with nothing queued.
    pub fn restart(&self, b: &Builder) {
        b.set(self.block, 0);
        self.align(b);
    }

    /// Drops queued draws, so that the next of each kind starts a block.
    pub fn align(&self, b: &Builder) {
        self.normals.clear(b);
        self.words.clear(b);
    }

    /// How many blocks have been used since the restart, as an `i32`. The stream repeats if it wraps.
    pub fn blocks_used(&self, b: &Builder) -> Value {
        b.get(self.block)
    }

    /// A standard normal.
    pub fn normal(&self, m: Maths, at: &Coordinates) -> Value {
        self.normals.take(&m, || {
            let words = self.next_block(&m, at);
            let [[a, b], [c, d]] = [0, 2].map(|i| normal_pair(m, words[i], words[i + 1]));
            [a, b, c, d]
        })
    }

    /// A number from 0 up to but not including 1.
    pub fn uniform(&self, m: Maths, at: &Coordinates) -> Value {
        unit_interval(&m, self.word(&m, at), m.real())
    }

    /// A number from any distribution.
    pub fn draw(&self, m: Maths, at: &Coordinates, distribution: Distribution) -> Value {
        let derived = Derived { m, draw: &|simpler| self.draw(m, at, simpler) };
        match distribution {
            Distribution::Uniform => self.uniform(m, at),
            Distribution::Normal | Distribution::NormalByInversion => self.normal(m, at),
            Distribution::Exponential => derived.exponential(),
            Distribution::Gamma { shape } => derived.gamma(shape),
            Distribution::Wald { mean, scale } => derived.wald(mean, scale),
        }
    }

    /// An `i32` below `bound`, or 0 if that is 0. Each has its fair chance to within 2^-32.
    pub fn below(&self, m: Maths, at: &Coordinates, bound: Value) -> Value {
        m.mul_high(self.word(&m, at), bound)
    }

    /// The successes in `n` trials, both `i32`. The chance `p` is clamped to [0, 1], and NaN counts as 0.
    ///
    /// One trial takes one word. Other numbers of trials take a varying number, and compute in `f64`.
    pub fn binomial(&self, m: Maths, at: &Coordinates, n: Value, p: Value) -> Value {
        let count = m.var("successes", Type::I32);
        let uniform = |ty| unit_interval(&m, self.word(&m, at), ty);
        m.branch(
            m.eq(n, 1),
            || m.set(count, m.convert(m.lt(uniform(p.ty()), p), Type::I32)),
            || m.set(count, binomial::sample(&m, Variant::Generator, n, p, || uniform(Type::F64))),
        );
        m.get(count)
    }

    fn word(&self, b: &Builder, at: &Coordinates) -> Value {
        self.words.take(b, || self.next_block(b, at))
    }

    fn next_block(&self, b: &Builder, at: &Coordinates) -> [Value; 4] {
        let block = b.get(self.block);
        b.set(self.block, b.add(block, 1));
        philox4x32(b, at.key, [at.point, at.estimate, at.trial, block])
    }
}

/// The top bits of a word as a fraction: as many as convert exactly from a signed integer.
fn unit_interval(b: &Builder, word: Value, ty: Type) -> Value {
    let bits = if ty == Type::F32 { 24 } else { 31 };
    b.mul(b.convert_signed(b.shr(word, 32 - bits), ty), power_of_two(-bits))
}
