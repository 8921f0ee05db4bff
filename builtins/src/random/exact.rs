//! Streams that match NumPy's, draw for draw.

use psyforge_ir::{Builder, Type, Value};

use super::binomial::{self, Variant};
use super::distribution::{Derived, Distribution};
use super::mt19937::Mt19937;
use super::philox4x64::Philox4x64;
use super::quantile::normal_quantile;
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
    source: Source,
}

#[derive(Clone, Debug)]
enum Source {
    Twister(Mt19937),
    Philox(Philox4x64, Tables),
}

impl ExactStream {
    /// Declares the state of a generator.
    pub fn new(b: &Builder, name: &str, algorithm: Algorithm, tables: Tables) -> ExactStream {
        let source = match algorithm {
            Algorithm::Mt19937 => Source::Twister(Mt19937::new(b, name)),
            Algorithm::Philox4x64 => Source::Philox(Philox4x64::new(b, name), tables),
        };
        ExactStream { source }
    }

    /// From here on, MT19937 works out its normals a block at a time. No draw and no field changes.
    ///
    /// That suits a lone simulation that draws many, whose vectors are free for loops. It takes 4 KB more
    /// of each lane, and is wasted on a copy that draws a few and is thrown away. Call it after loading
    /// the fields, and before making any clone that draws.
    pub fn look_ahead(&mut self, b: &Builder) {
        if let Source::Twister(twister) = &mut self.source {
            twister.look_ahead(b);
        }
    }

    /// All of the state, by name. None of it is a bool, so it can be kept in a buffer.
    pub fn fields(&self) -> Vec<(&'static str, Place)> {
        match &self.source {
            Source::Twister(twister) => twister.fields(),
            Source::Philox(philox, _) => philox.fields(),
        }
    }

    /// Restarts the stream from NumPy's seed list, of one or two `i32` words. This sets every field.
    pub fn seed(&self, b: &Builder, words: &[Value]) {
        assert!(matches!(words.len(), 1 | 2), "a seed has one or two words");
        match &self.source {
            Source::Twister(twister) => twister.seed(b, words),
            Source::Philox(philox, _) => philox.seed(b, words),
        }
    }

    /// Passes over raw words. Philox jumps, but MT19937 takes time in proportion to their number.
    ///
    /// # Panics
    ///
    /// If MT19937 would have to twist 2^32 times or more.
    pub fn skip(&self, b: &Builder, raw_draws: u64) {
        match &self.source {
            Source::Twister(twister) => twister.skip(b, raw_draws),
            Source::Philox(philox, _) => philox.skip(b, raw_draws),
        }
    }

    /// Makes this the next normal of MT19937, which draws them in pairs. Philox keeps none, and ignores it.
    pub fn keep_normal(&self, b: &Builder, normal: Value) {
        if let Source::Twister(twister) = &self.source {
            twister.keep_normal(b, normal);
        }
    }

    /// The next word: an `i32` from MT19937, an `i64` from Philox.
    pub fn raw(&self, b: &Builder) -> Value {
        match &self.source {
            Source::Twister(twister) => twister.raw(b),
            Source::Philox(philox, _) => philox.raw(b),
        }
    }

    /// An `f64` from 0 up to but not including 1.
    pub fn uniform(&self, b: &Builder) -> Value {
        match &self.source {
            Source::Twister(twister) => twister.uniform(b),
            Source::Philox(philox, _) => philox.uniform(b),
        }
    }

    /// A standard normal `f64`.
    pub fn normal(&self, b: &Builder) -> Value {
        let m = Maths::new(b, Type::F64, false);
        match &self.source {
            Source::Twister(twister) => twister.normal(m),
            Source::Philox(philox, tables) => ziggurat::normal(m, philox, *tables),
        }
    }

    /// An `f64` from any distribution.
    pub fn draw(&self, b: &Builder, distribution: Distribution) -> Value {
        let m = Maths::new(b, Type::F64, false);
        let derived = Derived { m, draw: &|simpler| self.draw(b, simpler) };
        match (distribution, &self.source) {
            (Distribution::Uniform, _) => self.uniform(b),
            (Distribution::Normal, _) => self.normal(b),
            // Half of a uniform's last bit stands in for 0, whose quantile is infinite.
            (Distribution::NormalByInversion, _) => {
                normal_quantile(m, b.max(self.uniform(b), f64::EPSILON / 4.0))
            }
            (Distribution::Exponential, Source::Twister(_)) => derived.exponential(),
            (Distribution::Exponential, Source::Philox(philox, tables)) => {
                ziggurat::exponential(m, philox, *tables)
            }
            (Distribution::Gamma { shape }, _) => derived.gamma(shape),
            (Distribution::Wald { mean, scale }, _) => derived.wald(mean, scale),
        }
    }

    /// An `i32` below `bound`. A bound of 0 or 1 gives 0, and draws nothing.
    pub fn below(&self, b: &Builder, bound: Value) -> Value {
        let result = b.local("below", 0u32);
        b.when(b.gt(bound, 1), || match &self.source {
            Source::Twister(twister) => b.set(result, twister.below(b, bound)),
            Source::Philox(philox, _) => b.set(result, philox.below(b, bound)),
        });
        b.get(result)
    }

    /// The successes in `n` trials, both `i32`. The chance `p` is clamped to [0, 1], and NaN counts as 0.
    pub fn binomial(&self, b: &Builder, n: Value, p: Value) -> Value {
        let variant = match self.source {
            Source::Twister(_) => Variant::RandomState,
            Source::Philox(..) => Variant::Generator,
        };
        binomial::sample(b, variant, n, p, || self.uniform(b))
    }
}
