//! How shards and checkpoints store what JSON has no form for, such as an axis that holds NaN.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

/// Numbers as one text, with spaces between them.
pub(crate) mod numbers {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(numbers: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .serialize_str(&numbers.iter().map(|number| format!("{number:?}")).collect::<Vec<_>>().join(" "))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
        String::deserialize(deserializer)?
            .split(' ')
            .map(|text| text.parse().map_err(D::Error::custom))
            .collect()
    }
}

/// A point as pairs of texts.
pub(crate) mod point {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(
        point: &[(String, f64)],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(point.iter().map(|(path, value)| (path, format!("{value:?}"))))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<(String, f64)>, D::Error> {
        let parse = |(path, text): (String, String)| Ok((path, text.parse().map_err(D::Error::custom)?));
        Vec::deserialize(deserializer)?.into_iter().map(parse).collect()
    }
}

/// A kind of flag by its name.
pub(crate) mod kind {
    use super::*;
    use crate::FlagKind;

    const NAMES: [(FlagKind, &str); 5] = [
        (FlagKind::StepLimit, "step_limit"),
        (FlagKind::InvalidParameter, "invalid_parameter"),
        (FlagKind::NotFinite, "not_finite"),
        (FlagKind::IndexOutOfRange, "index_out_of_range"),
        (FlagKind::Memory, "memory"),
    ];

    pub(crate) fn name(kind: FlagKind) -> &'static str {
        NAMES.iter().find(|(named, _)| *named == kind).map_or("other", |(_, name)| name)
    }

    pub(crate) fn serialize<S: Serializer>(kind: &FlagKind, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(name(*kind))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<FlagKind, D::Error> {
        let text = String::deserialize(deserializer)?;
        let known = NAMES.iter().find(|(_, name)| *name == text);
        known.map(|(kind, _)| *kind).ok_or_else(|| D::Error::custom(format!("unknown kind of flag `{text}`")))
    }
}
