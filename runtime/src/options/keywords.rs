//! The options whose values are keywords, such as `f32`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;

macro_rules! keywords {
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

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<$name, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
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

keywords! {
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

    /// How often a trace records.
    Every "interval" {
        /// After each step of the mechanism that has the quantity. The default.
        Step = "step",
        /// After each pass of that mechanism's composition.
        Pass = "pass",
        /// After each trial.
        Trial = "trial",
    }

    /// What a sweep makes of the estimates at each point.
    Reduction "reduction" {
        /// Their mean, leaving out any that are flagged.
        Mean = "mean",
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
