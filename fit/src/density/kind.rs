//! The names of the densities.

use std::fmt;
use std::str::FromStr;

use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::refuse;

/// How the density of a response is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum DensityKind {
    /// `auto`, the default: the first of the others that the model allows.
    #[default]
    Auto,
    /// `closed-form`: from series and integrals, for flat bounds without a leak.
    ClosedForm,
    /// `numerical`: from the Fokker-Planck equation, for any one-dimensional diffusion.
    Numerical,
    /// `simulated`: from simulated responses, for any model.
    Simulated,
}

const NAMES: [(DensityKind, &str); 4] = [
    (DensityKind::Auto, "auto"),
    (DensityKind::ClosedForm, "closed-form"),
    (DensityKind::Numerical, "numerical"),
    (DensityKind::Simulated, "simulated"),
];

impl DensityKind {
    pub(crate) fn is_auto(&self) -> bool {
        *self == DensityKind::Auto
    }
}

impl FromStr for DensityKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<DensityKind> {
        match NAMES.iter().find(|(_, name)| *name == text.to_lowercase().replace('_', "-")) {
            Some((kind, _)) => Ok(*kind),
            None => refuse(format!(
                "unknown density `{text}`; choose {}",
                NAMES.map(|(_, name)| name).join(" or ")
            )),
        }
    }
}

impl TryFrom<String> for DensityKind {
    type Error = Error;

    fn try_from(text: String) -> Result<DensityKind> {
        text.parse()
    }
}

impl From<DensityKind> for String {
    fn from(kind: DensityKind) -> String {
        kind.to_string()
    }
}

impl fmt::Display for DensityKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().filter(|(kind, _)| kind == self).try_for_each(|(_, name)| f.pad(name))
    }
}
