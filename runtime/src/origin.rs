//! Where a result came from.

use std::hash::{BuildHasher, RandomState};

use psyforge_core::Model;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::derived::get_or_make;
use crate::{Error, Result, Rng, Simulator};

/// What it takes, besides the job itself, to repeat a result. Result files record it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The version of psyforge.
    pub version: String,
    /// The model's name.
    pub model: String,
    /// The SHA-256 of its contents, in hexadecimal. Syntax, layout, comments and the order of keys do not count.
    pub model_hash: String,
    /// None if the components drew from their own seeds.
    pub seed: Option<u64>,
    /// `f64` or `f32`.
    pub precision: String,
    /// `portable` or `fast`.
    pub math: String,
    /// `exact`, `fast` or `own`.
    pub rng: String,
    /// None for the default.
    pub step_limit: Option<u32>,
}

fn model_hash(model: &Model) -> Result<String> {
    let mut contents: Value =
        serde_json::to_value(model.hashed_contents()).map_err(|error| Error::Internal(error.to_string()))?;
    normalise(&mut contents);
    Ok(digest(contents.to_string().as_bytes()))
}

fn normalise(value: &mut Value) {
    match value {
        Value::Object(table) => {
            table.sort_keys();
            table.values_mut().for_each(normalise);
        }
        Value::Array(items) => items.iter_mut().for_each(normalise),
        // The bits, because the way that a library prints a float may change.
        Value::Number(number) => *value = number.as_f64().map(f64::to_bits).into(),
        _ => {}
    }
}

/// The SHA-256 of some bytes, in hexadecimal.
#[doc(hidden)]
pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Short enough to type again.
pub(crate) fn pick_seed() -> u64 {
    RandomState::new().hash_one(()) >> 32
}

impl Simulator {
    /// The origin of this simulator's runs.
    pub fn origin(&self) -> Result<Origin> {
        let options = &self.options;
        Ok(Origin {
            version: env!("CARGO_PKG_VERSION").into(),
            model: self.model.name().into(),
            model_hash: self.model_hash()?,
            seed: options.execution.seed,
            precision: options.compiler.precision.to_string(),
            math: options.compiler.math.to_string(),
            rng: options.compiler.rng.unwrap_or(Rng::Exact).to_string(),
            step_limit: options.execution.step_limit,
        })
    }

    /// The origin of a sweep or a fit. What that leaves open is the simulator's, and else fast with a new seed.
    #[doc(hidden)]
    pub fn origin_with(&self, rng: Option<Rng>, seed: Option<u64>) -> Result<Origin> {
        let rng = rng.or(self.options.compiler.rng).unwrap_or(Rng::Fast);
        let seed = seed.or(self.options.execution.seed).unwrap_or_else(pick_seed);
        Ok(Origin { seed: (rng != Rng::Own).then_some(seed), rng: rng.to_string(), ..self.origin()? })
    }

    fn model_hash(&self) -> Result<String> {
        get_or_make(&self.derived.hash, || model_hash(&self.model))
    }
}
