//! Random streams, and what can be drawn from them.
//! `docs/reference/randomness.md` defines the numbers that each gives.

use crate::{Accuracy, Location, Memory, Type, Value};

/// A source of random numbers, private to a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Stream(pub u32);

/// The declaration of a [`Stream`].
///
/// Its state is in ordinary variables and arrays, so seeding, saving and restoring it need no operations of their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StreamDecl {
    /// A label for readers. It need not be unique.
    pub name: String,
    /// How it makes its numbers.
    pub generator: Generator,
    /// The storage for each part of the generator's [`state`](Generator::state), in order. Any further variables
    /// and arrays are working space for the routine that expands the draws, and change no result.
    pub state: Vec<Location>,
}

impl StreamDecl {
    /// The part of the state that a draw can change.
    pub(crate) fn written(&self) -> impl Iterator<Item = Location> {
        let coordinates =
            if matches!(self.generator, Generator::Fast(..)) { Generator::COORDINATES } else { 0 };
        let is_tables = |location: &Location| matches!(location, Location::Memory(Memory::Buffer(_)));
        self.state.iter().skip(coordinates).copied().filter(move |location| !is_tables(location))
    }
}

/// An algorithm for random numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generator {
    /// Philox4x32-10 with the counter (point, estimate, trial, block), drawing floats of this type.
    Fast(Type, Accuracy),
    /// NumPy's `RandomState`, which draws `f64`.
    Mt19937,
    /// NumPy's `Generator(Philox)`, which draws `f64`.
    Philox4x64,
}

/// The storage for one part of a generator's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// So many variables.
    Vars(Type, usize),
    /// An array of this length.
    Array(Type, u32),
    /// A buffer that holds the tables of NumPy's ziggurat method.
    Tables,
}

impl Generator {
    /// The words of MT19937's state.
    pub const TWISTER_WORDS: u32 = 624;
    /// The variables at the start of a fast stream's state that say where it draws from. No draw changes them.
    pub const COORDINATES: usize = 5;

    /// The type of its continuous draws.
    pub fn real(self) -> Type {
        match self {
            Generator::Fast(real, _) => real,
            Generator::Mt19937 | Generator::Philox4x64 => Type::F64,
        }
    }

    /// The parts of its state, by name.
    pub fn state(self) -> Vec<(&'static str, Part)> {
        let word = Part::Vars(Type::I32, 1);
        match self {
            Generator::Fast(real, _) => vec![
                ("key", Part::Vars(Type::I32, 2)),
                ("point", word),
                ("estimate", word),
                ("trial", word),
                // The next block of four draws to compute.
                ("block", word),
                // Normals and words each wait in a queue. A phase is the index of the next draw, and 0 if there is none.
                ("normal_phase", word),
                ("normals", Part::Vars(real, 4)),
                ("word_phase", word),
                ("words", Part::Vars(Type::I32, 4)),
            ],
            Generator::Mt19937 => vec![
                ("words", Part::Array(Type::I32, Generator::TWISTER_WORDS)),
                // How many of the words have been used.
                ("position", word),
                // Normals come in pairs. The second waits here while `has_normal` is 1.
                ("normal", Part::Vars(Type::F64, 1)),
                ("has_normal", word),
            ],
            Generator::Philox4x64 => vec![
                ("key", Part::Vars(Type::I64, 2)),
                // The low word of NumPy's counter. The others stay zero for the first 2^66 draws.
                ("counter", Part::Vars(Type::I64, 1)),
                ("block", Part::Vars(Type::I64, 4)),
                // How many words of the block have been used.
                ("position", word),
                // A bounded integer takes half a word. The other half waits here while `has_half` is 1.
                ("half", word),
                ("has_half", word),
                ("tables", Part::Tables),
            ],
        }
    }
}

/// What to draw. A parameter that is a float may have either precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    /// From 0 up to but not including 1.
    Uniform,
    /// The standard normal.
    Normal,
    /// The standard normal, which NumPy's generators take as the quantile of one uniform.
    NormalByInversion,
    /// The exponential with mean 1.
    Exponential,
    /// The gamma with scale 1.
    Gamma {
        /// At least 0.
        shape: Value,
    },
    /// The inverse Gaussian.
    Wald {
        /// Above 0.
        mean: Value,
        /// Above 0.
        scale: Value,
    },
    /// An `i32`, each with the same chance.
    Below {
        /// An `i32` that the draw is less than. If it is 0, so is the draw.
        bound: Value,
    },
    /// A bool, drawn as NumPy draws a binomial of one trial.
    Bernoulli {
        /// The chance of true. It is clamped to [0, 1], and NaN counts as 0.
        chance: Value,
    },
}

impl Distribution {
    /// The name in the text form.
    pub fn name(self) -> &'static str {
        match self {
            Distribution::Uniform => "uniform",
            Distribution::Normal => "normal",
            Distribution::NormalByInversion => "normal_by_inversion",
            Distribution::Exponential => "exponential",
            Distribution::Gamma { .. } => "gamma",
            Distribution::Wald { .. } => "wald",
            Distribution::Below { .. } => "below",
            Distribution::Bernoulli { .. } => "bernoulli",
        }
    }

    /// Every distribution, with `parameter` for each of its parameters.
    pub(crate) fn all(parameter: Value) -> [Distribution; 8] {
        [
            Distribution::Uniform,
            Distribution::Normal,
            Distribution::NormalByInversion,
            Distribution::Exponential,
            Distribution::Gamma { shape: parameter },
            Distribution::Wald { mean: parameter, scale: parameter },
            Distribution::Below { bound: parameter },
            Distribution::Bernoulli { chance: parameter },
        ]
    }

    /// The type of a draw from a generator.
    pub fn result(self, generator: Generator) -> Type {
        match self {
            Distribution::Below { .. } => Type::I32,
            Distribution::Bernoulli { .. } => Type::Bool,
            _ => generator.real(),
        }
    }

    pub(crate) fn parameters(mut self) -> [Option<Value>; 2] {
        self.parameters_mut().map(|parameter| parameter.copied())
    }

    pub(crate) fn parameters_mut(&mut self) -> [Option<&mut Value>; 2] {
        use Distribution::*;
        match self {
            Uniform | Normal | NormalByInversion | Exponential => [None, None],
            Gamma { shape: only } | Below { bound: only } | Bernoulli { chance: only } => [Some(only), None],
            Wald { mean, scale } => [Some(mean), Some(scale)],
        }
    }
}
