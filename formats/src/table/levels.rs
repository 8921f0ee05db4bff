//! The distinct values of a column that groups trials.

use std::collections::HashMap;
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::{Column, NOT_UNICODE, fold, notation};
use crate::TableError;
use crate::error::quote;

/// One of the values that a column takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Level {
    /// In a column of numbers.
    Number(f64),
    /// In any other.
    Label(String),
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Level::Number(number) => number.fmt(f),
            Level::Label(label) => label.fmt(f),
        }
    }
}

/// A column's levels among some rows. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Factor<'t> {
    /// Each level, and how it was typed.
    pub levels: Vec<(Level, &'t str)>,
    /// The index of each row's.
    pub indices: Vec<usize>,
    /// Names two levels that may have been meant as one, if there are any.
    pub warning: Option<String>,
}

impl<'t> Column<'t> {
    /// The distinct values among some rows, and the index of each row's.
    ///
    /// Cells that are spelt differently are different levels. If those are all distinct numbers they are in order.
    /// Otherwise they are labels, as first met.
    pub fn levels(self, rows: &[usize]) -> Result<(Vec<Level>, Vec<usize>), TableError> {
        let Factor { levels, indices, .. } = self.factor(rows)?;
        Ok((levels.into_iter().map(|(level, _)| level).collect(), indices))
    }

    /// Like [`levels`](Self::levels), with the spelling of each.
    #[doc(hidden)]
    pub fn factor(self, rows: &[usize]) -> Result<Factor<'t>, TableError> {
        let mut first_rows = IndexMap::new();
        let mut index_of = |row: usize| {
            let entry = first_rows.entry(self.text(row));
            let index = entry.index();
            entry.or_insert(row);
            index
        };
        let mut indices: Vec<usize> = rows.iter().map(|&row| index_of(row)).collect();
        first_rows.values().try_for_each(|&row| self.check_level(row))?;

        let lookalikes = self.lookalikes(first_rows.values().copied());
        let warning = lookalikes.map(|pair| {
            let [one, other] = pair.map(quote);
            format!(
                "{one} and {other} in {} are kept apart; if they are one level, spell them alike",
                quote(self.name())
            )
        });
        let numbers: Option<Vec<f64>> = first_rows.values().map(|&row| self.plain_number(row)).collect();
        let Some(numbers) = numbers.filter(|_| lookalikes.is_none()) else {
            let levels = first_rows.keys().map(|&text| (Level::Label(text.into()), text)).collect();
            return Ok(Factor { levels, indices, warning });
        };
        let (mut order, mut ranks): (Vec<usize>, _) = ((0..numbers.len()).collect(), vec![0; numbers.len()]);
        order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
        order.iter().enumerate().for_each(|(rank, &index)| ranks[index] = rank);
        indices.iter_mut().for_each(|index| *index = ranks[*index]);
        let levels =
            order.into_iter().map(|index| (Level::Number(numbers[index]), self.text(first_rows[index])));
        Ok(Factor { levels: levels.collect(), indices, warning })
    }

    /// A cell's number, unless that would lose something of its text, such as the 0 of `01`.
    #[doc(hidden)]
    pub fn plain_number(self, row: usize) -> Option<f64> {
        let number = match self.cells() {
            // The digits that were meant, and not those of a float32's binary fraction.
            Cells::Numbers { is_single: true, .. } => self.text(row).parse().ok(),
            _ => self.number(row).ok(),
        };
        number.filter(|_| !notation::is_identifier(self.text(row))).map(|number| number + 0.0)
    }

    fn check_level(self, row: usize) -> Result<(), TableError> {
        let is_literal = matches!(self.cells(), Cells::Text { is_literal: true, .. });
        match self.text(row) {
            "" => Err(self.error(row, notation::EMPTY)),
            // Among labels, `none` is more often a condition than a gap.
            text if self.is_missing(row) && !is_literal && fold(text) != "none" => {
                Err(self.refuse(row, "stands for a missing value"))
            }
            text if text.contains(char::REPLACEMENT_CHARACTER) => Err(self.error(row, NOT_UNICODE)),
            _ => Ok(()),
        }
    }

    /// The texts of two of these rows that differ only in letter case, or in how they write one number.
    fn lookalikes(self, rows: impl Iterator<Item = usize>) -> Option<[&'t str; 2]> {
        let mut seen = HashMap::new();
        rows.into_iter().find_map(|row| {
            let text = self.text(row);
            let number = self.number(row).ok().filter(|_| notation::long_digits(text).is_none());
            let meaning = number.map_or_else(|| fold(text), |number| (number + 0.0).to_string());
            Some([seen.insert(meaning, text)?, text])
        })
    }
}
