//! The groups of trials that are fitted apart.

use std::fmt;

use psyforge_formats::Level;
use serde::{Deserialize, Serialize};

/// The trials that share a value in a column, such as one participant's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The column.
    pub column: String,
    /// The value.
    pub level: Level,
    /// The value as the table spells it. Fits that psyforge 0.1.0 stored lack it.
    #[serde(default)]
    spelling: Option<String>,
}

impl Group {
    pub(crate) fn new(column: &str, level: Level, spelling: &str) -> Group {
        Group { column: column.into(), level, spelling: Some(spelling.into()) }
    }

    /// The value, as it was typed.
    pub fn spelling(&self) -> String {
        self.spelling.clone().unwrap_or_else(|| self.level.to_string())
    }

    /// The value as it was typed, if that was stored.
    pub(crate) fn typed(&self) -> Option<&str> {
        self.spelling.as_deref()
    }
}

/// Its column and its value.
impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.column, self.spelling())
    }
}
