//! Streams that match NumPy's, draw for draw.

use psyforge_ir::{Builder, Distribution, Generator, Location, Memory, Stream, StreamDecl, Type, Value};

use super::binomial::{self, Variant};
use super::distribution::Derived;
use super::mt19937::{Gradual, Lookahead, Mt19937};
use super::philox4x64::Philox4x64;
use super::quantile::normal_quantile;
use super::state::{self, Parts};
use super::{Tables, ziggurat};
use crate::{Maths, Place};

/// Which of NumPy's generators a stream follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Algorithm {
    /// `RandomState([seed])`.
    Mt19937,
    /// `Generator(Philox([seed]))`.
    Philox4x64,
}

/// A generator that draws what NumPy draws, in `f64` and with portable maths.
///
/// A clone names the same state, which must be seeded or loaded before the first draw.
#[derive(Clone, Debug)]
pub struct ExactStream {
    id: Stream,
    decl: StreamDecl,
    fields: Vec<(&'static str, Place)>,
}

impl ExactStream {
    /// Declares a generator and its state.
    pub fn new(b: &Builder, name: &str, algorithm: Algorithm, tables: Tables) -> ExactStream {
        let (generator, tables) = match algorithm {
            Algorithm::Mt19937 => (Generator::Mt19937, None),
            Algorithm::Philox4x64 => (Generator::Philox4x64, Some(Location::Memory(tables.buffer.into()))),
        };
        let fields = state::declare(b, name, &generator.state());
        let state = fields.iter().flat_map(|(_, place)| place.locations()).chain(tables).collect();
        let decl = StreamDecl { name: name.into(), generator, state };
        ExactStream { id: b.stream(decl.clone()), decl, fields }
    }

    /// From here on, MT19937 works out its normals a block at a time. No draw and no field changes.
    ///
    /// That suits a lone simulation that draws many, whose vectors are free for loops. It takes 10 KB more
    /// of each lane, and is wasted on a copy that draws a few and is thrown away. Call it after loading
    /// the fields, and before making any clone that draws.
    pub fn look_ahead(&mut self, b: &Builder) {
        if self.decl.generator == Generator::Mt19937 {
            self.decl.state.extend(Lookahead::declare(b));
            self.id = b.stream(self.decl.clone());
        }
    }

    /// From here on, MT19937 renews each word as it is drawn. No draw changes, but the fields no longer mean what
    /// NumPy's do: they must not be loaded or stored, and the stream cannot skip.
    ///
    /// That suits a GPU's lanes when they draw at their own pace. Call it before seeding, and before making any clone
    /// that draws. It excludes [`look_ahead`](Self::look_ahead).
    pub fn renew_gradually(&mut self, b: &Builder) {
        if let (Generator::Mt19937, Location::Memory(Memory::Array(words))) =
            (self.decl.generator, self.decl.state[0])
        {
            b.keep_contiguous(words);
            self.decl.state.extend(Gradual::declare(b));
            self.id = b.stream(self.decl.clone());
        }
    }

    /// Whether the stream is [renewed gradually](Self::renew_gradually).
    pub fn is_gradual(&self) -> bool {
        matches!(ExactSource::of(&self.decl), ExactSource::Twister(twister) if twister.is_gradual())
    }

    /// All of the state, by name. None of it is a bool, so it can be kept in a buffer.
    pub fn fields(&self) -> Vec<(&'static str, Place)> {
        self.fields.clone()
    }

    /// The next draw. A continuous one is an `f64`.
    pub fn draw(&self, b: &Builder, distribution: Distribution) -> Value {
        b.draw(self.id, distribution)
    }

    /// Restarts the stream from NumPy's seed list, of one or two `i32` words. This sets every field.
    pub fn seed(&self, b: &Builder, words: &[Value]) {
        assert!(matches!(words.len(), 1 | 2), "a seed has one or two words");
        match ExactSource::of(&self.decl) {
            ExactSource::Twister(twister) => twister.seed(b, words),
            ExactSource::Philox(philox, _) => philox.seed(b, words),
        }
    }

    /// Seeds the stream for this item. `key_of` gives the seed of the item that is so many after this one, an `i32`.
    ///
    /// A stream that [looks ahead](Self::look_ahead) seeds for the next few items too, which takes little more time.
    /// That takes another 10 KB of each lane.
    pub fn seed_item(&self, b: &Builder, key_of: &dyn Fn(Value) -> [Value; 2]) {
        match ExactSource::of(&self.decl) {
            ExactSource::Twister(twister) => twister.seed_from_batch(b, key_of),
            ExactSource::Philox(philox, _) => philox.seed(b, &key_of(0u32.into())),
        }
    }

    /// Passes over raw words. Philox jumps, but MT19937 takes time in proportion to their number.
    ///
    /// # Panics
    ///
    /// If MT19937 would have to twist 2^32 times or more, or is renewed gradually.
    pub fn skip(&self, b: &Builder, raw_draws: u64) {
        match ExactSource::of(&self.decl) {
            ExactSource::Twister(twister) => twister.skip(b, raw_draws),
            ExactSource::Philox(philox, _) => philox.skip(b, raw_draws),
        }
    }

    /// Makes this the next normal of MT19937, which draws them in pairs. Philox keeps none, and ignores it.
    pub fn keep_normal(&self, b: &Builder, normal: Value) {
        if let ExactSource::Twister(twister) = ExactSource::of(&self.decl) {
            twister.keep_normal(b, normal);
        }
    }

    /// The next word: an `i32` from MT19937, an `i64` from Philox.
    pub fn raw(&self, b: &Builder) -> Value {
        match ExactSource::of(&self.decl) {
            ExactSource::Twister(twister) => twister.raw(b),
            ExactSource::Philox(philox, _) => philox.raw(b),
        }
    }

    /// The successes in `n` trials, both `i32`. The chance `p` is clamped to [0, 1], and NaN counts as 0.
    pub fn binomial(&self, b: &Builder, n: Value, p: Value) -> Value {
        binomial::sample(b, ExactSource::of(&self.decl).variant(), n, p, || {
            self.draw(b, Distribution::Uniform)
        })
    }
}

/// The routines of an exact stream, over its state.
pub(crate) enum ExactSource {
    Twister(Mt19937),
    Philox(Philox4x64, Tables),
}

impl ExactSource {
    pub(crate) fn of(stream: &StreamDecl) -> ExactSource {
        let mut parts = Parts::of(stream);
        match stream.generator {
            Generator::Mt19937 => ExactSource::Twister(Mt19937::over(&mut parts)),
            _ => ExactSource::Philox(Philox4x64::over(&mut parts), Tables::new(parts.tables())),
        }
    }

    pub(crate) fn draw(&self, b: &Builder, distribution: Distribution) -> Value {
        use ExactSource::{Philox, Twister};
        let m = Maths::new(b, Type::F64, false);
        let derived = Derived { m, draw: &|simpler| self.draw(b, simpler) };
        let uniform = || self.draw(b, Distribution::Uniform);
        match (distribution, self) {
            (Distribution::Uniform, Twister(twister)) => twister.uniform(b),
            (Distribution::Uniform, Philox(philox, _)) => philox.uniform(b),
            (Distribution::Normal, Twister(twister)) => twister.normal(m),
            (Distribution::Normal, Philox(philox, tables)) => ziggurat::normal(m, philox, *tables),
            // Half of a uniform's last bit stands in for 0, whose quantile is infinite.
            (Distribution::NormalByInversion, _) => normal_quantile(m, b.max(uniform(), f64::EPSILON / 4.0)),
            (Distribution::Exponential, Twister(_)) => derived.exponential(),
            (Distribution::Exponential, Philox(philox, tables)) => ziggurat::exponential(m, philox, *tables),
            (Distribution::Gamma { shape }, _) => derived.gamma(shape),
            (Distribution::Wald { mean, scale }, _) => derived.wald(mean, scale),
            (Distribution::Below { bound }, _) => self.below(b, bound),
            (Distribution::Bernoulli { chance }, _) => {
                b.ne(binomial::sample(b, self.variant(), 1u32.into(), chance, uniform), 0)
            }
        }
    }

    /// A bound of 0 or 1 gives 0, and draws nothing.
    fn below(&self, b: &Builder, bound: Value) -> Value {
        let result = b.local("below", 0u32);
        b.when(b.gt(bound, 1), || match self {
            ExactSource::Twister(twister) => b.set(result, twister.below(b, bound)),
            ExactSource::Philox(philox, _) => b.set(result, philox.below(b, bound)),
        });
        b.get(result)
    }

    fn variant(&self) -> Variant {
        match self {
            ExactSource::Twister(_) => Variant::RandomState,
            ExactSource::Philox(..) => Variant::Generator,
        }
    }
}
