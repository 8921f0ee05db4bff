//! The counter-based stream of sweeps and fits.

use psyforge_ir::{Builder, Distribution, Elements, Generator, Rounds, Stream, StreamDecl, Type, Value};

use super::binomial::{self, Variant};
use super::box_muller::normal_pair;
use super::distribution::Derived;
use super::philox4x32;
use super::state::{self, Parts};
use crate::expand::maths::power_of_two;
use crate::{Maths, Place, Vector};

/// Where a [`FastStream`] draws from. All hold `i32`, and several streams may share them.
#[derive(Clone, Debug)]
pub struct Coordinates {
    /// Two words that tell this stream from every other.
    pub key: Place,
    /// The point of the grid, or a constant if all points share their noise.
    pub point: Place,
    /// The estimate at that point.
    pub estimate: Place,
    /// The trial of that estimate. It must be below 2^32 - 1, which [`mix_key`](super::mix_key) uses.
    pub trial: Place,
}

/// Philox4x32-10 with the counter (point, estimate, trial, block).
///
/// A block gives four normals or four words, and each kind has its own queue. A clone names the same
/// state. Call [`restart`](Self::restart) before the first draw, and whenever the coordinates change.
#[derive(Clone, Debug)]
pub struct FastStream {
    id: Stream,
    state: FastState,
}

/// [`Generator::state`] says what each part holds.
#[derive(Clone, Debug)]
struct FastState {
    at: Coordinates,
    block: Place,
    normals: Queue,
    words: Queue,
}

impl FastState {
    fn of(stream: &StreamDecl) -> FastState {
        let mut parts = Parts::of(stream);
        let [key, point, estimate, trial, block] = [(); 5].map(|()| parts.place());
        let [normals, words] = [(); 2].map(|()| Queue { phase: parts.place(), draws: parts.place() });
        FastState { at: Coordinates { key, point, estimate, trial }, block, normals, words }
    }
}

/// The four draws of one block.
#[derive(Clone, Debug)]
struct Queue {
    /// The index of the next draw. At 0 the queue is empty.
    phase: Place,
    draws: Place,
}

impl Queue {
    fn clear(&self, b: &Builder) {
        self.phase.set(b, 0);
        // The old draws are never used, but an analysis that cannot follow the phase would keep them alive.
        self.draws.write(b, &Vector::scalar(Value::number(self.draws.ty(), 0.0)));
    }

    /// Everything here but the refill folds away where the phase is known.
    fn take(&self, b: &Builder, refill: impl FnOnce() -> [Value; 4]) -> Value {
        let phase = self.phase.get(b);
        b.when(b.eq(phase, 0), || self.draws.write(b, &Vector::from_values(refill().into())));
        self.phase.set(b, b.and(b.add(phase, 1), 3));
        self.draws.element(b, phase)
    }
}

impl FastStream {
    /// Declares a stream that draws in the precision of `m`.
    pub fn new(m: Maths, name: &str, Coordinates { key, point, estimate, trial }: Coordinates) -> FastStream {
        let (generator, coordinates) =
            (Generator::Fast(m.real(), m.accuracy(m.real())), [key, point, estimate, trial]);
        let own = state::declare(&m, name, &generator.state()[coordinates.len()..]);
        let places = coordinates.iter().chain(own.iter().map(|(_, place)| place));
        let decl =
            StreamDecl { name: name.into(), generator, state: places.flat_map(Place::locations).collect() };
        FastStream { state: FastState::of(&decl), id: m.stream(decl) }
    }

    /// Goes back to block 0, with nothing queued.
    pub fn restart(&self, b: &Builder) {
        self.state.block.set(b, 0);
        self.align(b);
    }

    /// Drops queued draws, so that the next of each kind starts a block.
    pub fn align(&self, b: &Builder) {
        self.state.normals.clear(b);
        self.state.words.clear(b);
    }

    /// How many blocks have been used since the restart, as an `i32`. The stream repeats if it wraps.
    pub fn blocks_used(&self, b: &Builder) -> Value {
        self.state.block.get(b)
    }

    /// The next draw. An integer below a bound has its fair chance to within 2^-32.
    pub fn draw(&self, b: &Builder, distribution: Distribution) -> Value {
        b.draw(self.id, distribution)
    }

    /// The successes in `n` trials, both `i32`. The chance `p` is clamped to [0, 1], and NaN counts as 0.
    ///
    /// One trial takes one word. Other numbers of trials take a varying number, and compute in `f64`.
    pub fn binomial(&self, m: Maths, n: Value, p: Value) -> Value {
        let (count, source) = (m.var("successes", Type::I32), FastSource { m, state: self.state.clone() });
        let uniform = || unit_interval(&m, source.word(), Type::F64);
        m.branch(
            m.eq(n, 1),
            || m.set(count, m.convert(self.draw(&m, Distribution::Bernoulli { chance: p }), Type::I32)),
            || m.set(count, binomial::sample(&m, Variant::Generator, n, p, uniform)),
        );
        m.get(count)
    }
}

/// The routines of a fast stream, over its state.
pub(crate) struct FastSource<'b> {
    m: Maths<'b>,
    state: FastState,
}

impl<'b> FastSource<'b> {
    pub(crate) fn of(m: Maths<'b>, stream: &StreamDecl) -> FastSource<'b> {
        FastSource { m, state: FastState::of(stream) }
    }

    pub(crate) fn draw(&self, distribution: Distribution) -> Value {
        let derived = Derived { m: self.m, draw: &|simpler| self.draw(simpler) };
        match distribution {
            Distribution::Normal | Distribution::NormalByInversion => self.normal(),
            Distribution::Gamma { shape } => derived.gamma(shape),
            Distribution::Wald { mean, scale } => derived.wald(mean, scale),
            _ => self.finish(distribution, self.word()),
        }
    }

    /// A draw that takes one normal or one word, from that normal or word.
    pub(crate) fn finish(&self, distribution: Distribution, taken: Value) -> Value {
        let m = self.m;
        match distribution {
            Distribution::Uniform => unit_interval(&m, taken, m.real()),
            Distribution::Exponential => {
                Derived { m, draw: &|simpler| self.finish(simpler, taken) }.exponential()
            }
            Distribution::Below { bound } => m.mul_high(taken, bound),
            Distribution::Bernoulli { chance } => m.lt(unit_interval(&m, taken, chance.ty()), chance),
            _ => taken,
        }
    }

    /// The normals or the words of the next `count` draws, if each draw takes just one. The blocks are independent.
    pub(crate) fn draw_ahead(&self, distribution: Distribution, count: u32) -> Option<Elements> {
        let (m, counter) = (self.m, self.counter());
        let is_normal = match distribution {
            Distribution::Normal | Distribution::NormalByInversion => true,
            Distribution::Gamma { .. } | Distribution::Wald { .. } => return None,
            _ => false,
        };
        let Queue { phase, draws } = if is_normal { &self.state.normals } else { &self.state.words };
        let (ty, blocks, first_block) = (draws.ty(), count.div_ceil(4), self.state.block.get(&m));

        // The queue's block comes first, and the new blocks follow it.
        let taken = m.array("draws", ty, 4 * (blocks + 1));
        draws.view(&m).store_to(&m, taken, 0u32.into());
        m.for_rounds(blocks, Rounds::Spread(1), |block| {
            let (words, start) = (block_at(&m, counter, m.add(first_block, block)), m.mul(block, 4));
            Vector::from_values(if is_normal { normals(m, words) } else { words }.into()).store_to(
                &m,
                taken,
                m.add(start, 4),
            );
        });
        let start = m.select(m.eq(phase.get(&m), 0), 4, phase.get(&m));
        let used = m.shr(m.add(start, count - 1), 2);
        self.state.block.set(&m, m.add(first_block, used));
        draws.write(&m, &Vector::view(taken, ty, m.mul(used, 4), 4));
        // A phase that is never set stays known at compile time.
        if !count.is_multiple_of(4) {
            phase.set(&m, m.and(m.add(start, count), 3));
        }
        Some(Elements::Slice { memory: taken.into(), ty, offset: start, len: count as usize })
    }

    fn normal(&self) -> Value {
        let counter = self.counter();
        self.state.normals.take(&self.m, || normals(self.m, self.next_block(counter)))
    }

    fn word(&self) -> Value {
        let counter = self.counter();
        self.state.words.take(&self.m, || self.next_block(counter))
    }

    /// The two words of the key, the point, the estimate and the trial.
    fn counter(&self) -> [Value; 5] {
        let (m, Coordinates { key, point, estimate, trial }) = (self.m, &self.state.at);
        [key.element(&m, 0), key.element(&m, 1), point.get(&m), estimate.get(&m), trial.get(&m)]
    }

    fn next_block(&self, counter: [Value; 5]) -> [Value; 4] {
        let (m, block) = (self.m, self.state.block.get(&self.m));
        self.state.block.set(&m, m.add(block, 1));
        block_at(&m, counter, block)
    }
}

fn block_at(b: &Builder, [first, second, point, estimate, trial]: [Value; 5], block: Value) -> [Value; 4] {
    philox4x32(b, [first, second], [point, estimate, trial, block])
}

fn normals(m: Maths, words: [Value; 4]) -> [Value; 4] {
    let [[a, b], [c, d]] = [0, 2].map(|i| normal_pair(m, words[i], words[i + 1]));
    [a, b, c, d]
}

/// The top bits of a word as a fraction: as many as convert exactly from a signed integer.
fn unit_interval(b: &Builder, word: Value, ty: Type) -> Value {
    let bits = if ty == Type::F32 { 24 } else { 31 };
    b.mul(b.convert_signed(b.shr(word, 32 - bits), ty), power_of_two(-bits))
}
