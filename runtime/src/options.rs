//! How a model is compiled and run.

use std::fmt;
use std::str::FromStr;

use psyforge_backends::{DeviceOptions, DeviceSpec};
use psyforge_ir::Type;

use crate::Error;

/// The most iterations, and the most passes, that one trial may take unless [`Options::step_limit`] says otherwise.
pub const DEFAULT_STEP_LIMIT: u32 = 1_000_000;

macro_rules! named_options {
    ($($(#[$doc:meta])* $name:ident $what:literal { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<$name, Error> {
                match text {
                    $($text => Ok($name::$variant),)*
                    _ => Err(Error::Argument(format!("unknown {} `{text}`; choose {}", $what, [$($text),*].join(" or ")))),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $($name::$variant => $text,)*
                })
            }
        }
    )*};
}

named_options! {
    /// The type of real numbers in a simulation. Results are handed back as `f64` either way.
    Precision "precision" {
        /// Doubles, the default.
        F64 = "f64",
        /// Singles, which are faster.
        F32 = "f32",
    }

    /// How functions such as `exp` are computed.
    Math "math" {
        /// With psyforge's own routines, so that every device gives the same bits. The default.
        Portable = "portable",
        /// With the device's approximations, where it has any.
        Fast = "fast",
    }

    /// Where random numbers come from.
    Rng "rng" {
        /// The generators of NumPy and PsyNeuLink. The default for runs.
        Exact = "exact",
        /// A stateless generator. The default for sweeps.
        Fast = "fast",
        /// The exact generators from the components' own seeds, as in a run without a seed, even in a sweep.
        Own = "own",
    }

    /// Whether the points of a sweep have the same noise.
    NoiseMode "noise" {
        /// An estimate draws the same numbers at every point, which makes points easier to compare. The default.
        Shared = "shared",
        /// Every point has noise of its own.
        Fresh = "fresh",
    }

    /// What a sweep makes of the estimates at each point.
    Reduction "reduction" {
        /// Their mean, leaving out any that are flagged.
        Mean = "mean",
    }
}

/// Where and how a model runs. Threads, lanes, chunks and shared memory never change a result.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) device: DeviceSpec,
    pub(crate) device_options: DeviceOptions,
    pub(crate) precision: Precision,
    pub(crate) math: Math,
    pub(crate) rng: Option<Rng>,
    pub(crate) seed: Option<u64>,
    pub(crate) step_limit: Option<u32>,
    pub(crate) chunk: Option<usize>,
    pub(crate) debug_info: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            device: DeviceSpec::Cpu,
            device_options: DeviceOptions::default(),
            precision: Precision::F64,
            math: Math::Portable,
            rng: None,
            seed: None,
            step_limit: None,
            chunk: None,
            debug_info: false,
        }
    }
}

impl Options {
    /// All cores of the CPU, in `f64`, with portable maths.
    pub fn new() -> Options {
        Options::default()
    }

    /// The device.
    #[must_use]
    pub fn device(self, device: DeviceSpec) -> Options {
        Options { device, ..self }
    }

    /// The type of real numbers.
    #[must_use]
    pub fn precision(self, precision: Precision) -> Options {
        Options { precision, ..self }
    }

    /// How functions such as `exp` are computed.
    #[must_use]
    pub fn math(self, math: Math) -> Options {
        Options { math, ..self }
    }

    /// The generators of runs, and of sweeps that choose none.
    #[must_use]
    pub fn rng(self, rng: Rng) -> Options {
        Options { rng: Some(rng), ..self }
    }

    /// Replaces the components' own seeds in runs, and seeds the sweeps that have no seed.
    #[must_use]
    pub fn seed(self, seed: u64) -> Options {
        Options { seed: Some(seed), ..self }
    }

    /// Flags a trial whose mechanisms take more iterations than this in all, or whose schedulers take more passes.
    #[must_use]
    pub fn step_limit(self, steps: u32) -> Options {
        Options { step_limit: Some(steps), ..self }
    }

    /// The threads of the `cpu` device. By default, one for each core.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Options {
        self.device_options.threads = Some(threads);
        self
    }

    /// The simulations in one vector of the `cpu` device: a power of two up to 64.
    ///
    /// With more than one, `host` simulates a GPU.
    #[must_use]
    pub fn lanes(mut self, lanes: usize) -> Options {
        self.device_options.lanes = Some(lanes);
        self
    }

    /// Whether a GPU copies parameters, inputs and starting state to shared memory when they fit. On by default.
    #[must_use]
    pub fn shared_memory(mut self, on: bool) -> Options {
        self.device_options.shared_memory = on;
        self
    }

    /// About how many simulations of a sweep, or trials of a run, one launch may hold.
    #[must_use]
    pub fn chunk(self, size: usize) -> Options {
        Options { chunk: Some(size), ..self }
    }

    /// Whether generated code says which component each instruction comes from. Code for a GPU
    /// says so only in its LLVM listing, since drivers do not optimise code that has such information.
    #[must_use]
    pub fn debug_info(self, debug_info: bool) -> Options {
        Options { debug_info, ..self }
    }

    pub(crate) fn real(&self) -> Type {
        if self.precision == Precision::F32 { Type::F32 } else { Type::F64 }
    }

    /// The step limit for a kernel that can be given at most `highest`.
    pub(crate) fn step_limit_within(&self, highest: u32) -> Result<u32, Error> {
        match self.step_limit {
            None => Ok(DEFAULT_STEP_LIMIT.min(highest)),
            Some(steps) if (1..=highest).contains(&steps) => Ok(steps),
            Some(steps) => Err(Error::Argument(format!(
                "the step limit must be from 1 to {highest} for this model, not {steps}"
            ))),
        }
    }
}

impl Rng {
    /// The streams of a job that has a seed.
    pub(crate) fn streams(self) -> psyforge_lower::Streams {
        match self {
            Rng::Own => psyforge_lower::Streams::Own,
            Rng::Exact => psyforge_lower::Streams::Seeded,
            Rng::Fast => psyforge_lower::Streams::Fast,
        }
    }
}
