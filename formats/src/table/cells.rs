//! How a column is held: as the text of a file, or as the numbers of an array.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::notation::{self, Notation};
use crate::error::quote;

/// The cells of a column that a program has in memory. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub enum Values {
    /// NaN is missing.
    Doubles(Vec<f64>),
    /// A number in a condition is rounded to this precision before it is compared, as pandas does.
    Singles(Vec<f32>),
    /// Only an empty one is a missing level: `NA` may be someone's initials.
    Labels(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Cells {
    Text {
        texts: Vec<String>,
        notation: Notation,
        /// Whether words such as `NA` are labels like any other.
        is_literal: bool,
    },
    Numbers {
        /// As bits, since JSON has no NaN.
        bits: Vec<u64>,
        is_single: bool,
        /// Written out when a level or a message first needs them.
        #[serde(skip)]
        texts: OnceLock<Vec<String>>,
    },
}

impl From<Values> for Cells {
    fn from(values: Values) -> Cells {
        let numbers = |bits, is_single| Cells::Numbers { bits, is_single, texts: OnceLock::new() };
        match values {
            Values::Doubles(doubles) => numbers(doubles.into_iter().map(f64::to_bits).collect(), false),
            Values::Singles(singles) => {
                numbers(singles.into_iter().map(|x| f64::from(x).to_bits()).collect(), true)
            }
            Values::Labels(texts) => {
                Cells::Text { notation: Notation::of_column(&texts), texts, is_literal: true }
            }
        }
    }
}

impl Cells {
    pub(super) fn len(&self) -> usize {
        match self {
            Cells::Text { texts, .. } => texts.len(),
            Cells::Numbers { bits, .. } => bits.len(),
        }
    }

    pub(super) fn text(&self, row: usize) -> &str {
        match self {
            Cells::Text { texts, .. } => texts[row].trim(),
            Cells::Numbers { bits, is_single, texts } => {
                let write = |&bits: &u64| match f64::from_bits(bits) + 0.0 {
                    number if number.is_nan() => String::new(),
                    number if *is_single => (number as f32).to_string(),
                    number => number.to_string(),
                };
                &texts.get_or_init(|| bits.iter().map(write).collect())[row]
            }
        }
    }

    pub(super) fn is_missing(&self, row: usize) -> bool {
        match self {
            Cells::Text { .. } => notation::is_missing(self.text(row)),
            Cells::Numbers { bits, .. } => f64::from_bits(bits[row]).is_nan(),
        }
    }

    /// The error is the rest of a message.
    pub(super) fn number(&self, row: usize) -> Result<f64, String> {
        match self {
            Cells::Text { notation, .. } => notation.number(self.text(row)),
            Cells::Numbers { bits, .. } => match f64::from_bits(bits[row]) {
                number if number.is_finite() => Ok(number),
                number if number.is_nan() => Err(notation::EMPTY.into()),
                _ => Err(format!("{} is not a finite number", quote(self.text(row)))),
            },
        }
    }

    /// A number as these cells would hold it.
    pub(super) fn rounded(&self, number: f64) -> f64 {
        if matches!(self, Cells::Numbers { is_single: true, .. }) { (number as f32).into() } else { number }
    }
}
