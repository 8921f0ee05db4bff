//! The types of a problem's options. Python chooses its check for an option by the name of its type.

use std::str::FromStr;

use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize, Serializer};

use crate::refuse;

/// A value, with the name of the node, parameter or column that it is for.
pub type Named<T> = (String, T);
/// A low and a high number.
pub type Bounds = (f64, f64);
/// The names of one column or several.
pub type Columns = Vec<String>;
/// A port of the model, and the column that it is to explain.
pub type PortAndColumn = (String, String);
/// A choice as the data spells it.
pub type Label = String;
/// Each choice as the data spells it, with the model's code for it.
pub type Labels = Vec<Named<f64>>;
/// The levels of a factor, as the data spells them.
pub type Levels = Vec<String>;
/// A condition that keeps rows. It must be text, since the likelihood is corrected for what it cuts.
pub type Filter = String;
/// A condition that picks rows. Python also takes a truth value for each row.
pub type RowCondition = String;

/// What is known of how the response times were cut before the fit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TimeWindow {
    /// No cut is to be corrected for, not even a filter's.
    #[serde(rename = "ignore")]
    Ignore,
    /// Only the times from the first to the second, in seconds, were kept. The second is absent if there was no limit.
    #[serde(untagged)]
    Between(f64, Option<f64>),
}

/// The unit of a column of response times. A model's own are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum TimeUnit {
    /// `s`
    #[serde(rename = "s")]
    Seconds,
    /// `ms`
    #[serde(rename = "ms")]
    Milliseconds,
}

impl FromStr for TimeUnit {
    type Err = Error;

    fn from_str(text: &str) -> Result<TimeUnit> {
        match text {
            "s" => Ok(TimeUnit::Seconds),
            "ms" => Ok(TimeUnit::Milliseconds),
            _ => refuse(format!("unknown unit of time `{text}`; choose s or ms")),
        }
    }
}

impl TryFrom<String> for TimeUnit {
    type Error = Error;

    fn try_from(text: String) -> Result<TimeUnit> {
        text.parse()
    }
}

/// Checkpoints and shards store an empty list if no choices are listed.
pub(super) fn absent_as_empty<S: Serializer>(
    labels: &Option<Labels>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(labels.iter().flatten())
}
