//! Tables of data, as people save them.

mod condition;
mod layout;
mod notation;
mod text;

use std::fmt;
use std::path::{Path, PathBuf};

use psyforge_core::suggest;
use serde::{Deserialize, Serialize};

pub use condition::Condition;
pub(crate) use layout::parse as parse_with;
pub(crate) use notation::is_numeral;
use notation::{Marks, Notation};
pub(crate) use text::{NOT_UNICODE, read_text, without_bom};

use crate::TableError;
use crate::error::quote;

/// Named columns of cells. A cell is read as a number or a label only when it is used.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    file: Option<PathBuf>,
    names: Vec<String>,
    cells: Vec<Vec<String>>,
    notations: Vec<Notation>,
    /// What messages call the header, and each row.
    header_number: Option<usize>,
    row_numbers: Vec<usize>,
}

impl Table {
    /// Reads a file of separated values. Its header is the first row that holds the most `expected` names.
    pub fn read(path: impl AsRef<Path>, expected: &[&str]) -> Result<Table, TableError> {
        let path = path.as_ref();
        let table = read_text(path).and_then(|text| Table::parse(&text, expected));
        Ok(Table { file: Some(path.to_owned()), ..table.map_err(|error| error.in_file(path))? })
    }

    /// The same, from text.
    pub fn parse(text: &str, expected: &[&str]) -> Result<Table, TableError> {
        let expected: Vec<String> = expected.iter().map(|name| fold(name)).collect();
        layout::parse(text, &|name| expected.contains(&fold(name)))
    }

    /// A table of columns that are already apart. Messages call each row by its number, or else count from 0.
    pub fn from_columns(
        columns: Vec<(String, Vec<String>)>,
        row_numbers: Option<Vec<usize>>,
    ) -> Result<Table, TableError> {
        let rows = columns.first().map_or(0, |(_, cells)| cells.len());
        let row_numbers = row_numbers.unwrap_or_else(|| (0..rows).collect());
        if let Some((name, cells)) = columns.iter().find(|(_, cells)| cells.len() != row_numbers.len()) {
            let message = format!("has {} cells, but the table has {} rows", cells.len(), row_numbers.len());
            return Err(TableError::new(message).in_column(name));
        }
        let (names, cells) = columns.into_iter().unzip();
        Ok(Table::new(names, cells, None, row_numbers, false))
    }

    fn new(
        names: Vec<String>,
        cells: Vec<Vec<String>>,
        header_number: Option<usize>,
        row_numbers: Vec<usize>,
        has_semicolons: bool,
    ) -> Table {
        let marks: Vec<Marks> = cells.iter().map(|column| Marks::of(column)).collect();
        let notations = Notation::of_columns(&marks, has_semicolons);
        Table { file: None, names, cells, notations, header_number, row_numbers }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.row_numbers.len()
    }

    /// What messages call a row: in a file, its line.
    pub fn row_number(&self, row: usize) -> usize {
        self.row_numbers[row]
    }

    /// The first line that a file's table skips between its rows.
    #[doc(hidden)]
    pub fn first_gap(&self) -> Option<usize> {
        let gap = self.row_numbers.windows(2).find(|pair| pair[1] > pair[0] + 1);
        self.header_number.and(gap).map(|pair| pair[0] + 1)
    }

    /// Every column, in order.
    pub fn columns(&self) -> impl Iterator<Item = Column<'_>> {
        (0..self.names.len()).map(|index| Column { table: self, index })
    }

    /// The column of this name or, if there is none, of this name in another letter case.
    pub fn column(&self, name: &str) -> Result<Column<'_>, TableError> {
        let mut found: Vec<Column> = self.columns().filter(|column| column.name() == name).collect();
        if found.is_empty() {
            found.extend(self.columns().filter(|column| fold(column.name()) == fold(name)));
        }
        match found[..] {
            [column] => Ok(column),
            [] => {
                let names = self.names.iter().filter(|name| !name.is_empty());
                Err(self.error(format!("there is no column {}{}", quote(name), suggest(name, names))))
            }
            _ => Err(self.header_error("is given twice").in_column(name)),
        }
    }

    /// An error about the table as a whole.
    pub fn error(&self, message: impl Into<String>) -> TableError {
        self.file.iter().fold(TableError::new(message), |error, file| error.in_file(file))
    }

    /// An error about a row.
    pub fn row_error(&self, row: usize, message: impl Into<String>) -> TableError {
        self.error(message).in_row(self.row_numbers[row])
    }

    pub(crate) fn header_error(&self, message: impl Into<String>) -> TableError {
        self.header_number.into_iter().fold(self.error(message), TableError::in_row)
    }
}

/// One column of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Column<'t> {
    table: &'t Table,
    index: usize,
}

impl<'t> Column<'t> {
    /// Its name, as the table spells it.
    pub fn name(self) -> &'t str {
        &self.table.names[self.index]
    }

    /// A cell's text.
    pub fn text(self, row: usize) -> &'t str {
        self.table.cells[self.index][row].trim()
    }

    /// Whether a cell is empty, or says so as `NA` and `NaN` do.
    pub fn is_missing(self, row: usize) -> bool {
        notation::is_missing(self.text(row))
    }

    /// A cell's number, unless it is missing.
    pub fn optional_number(self, row: usize) -> Result<Option<f64>, TableError> {
        if self.is_missing(row) { Ok(None) } else { self.number(row).map(Some) }
    }

    /// A cell's number, which must be finite. `true` is 1, and `false` is 0.
    pub fn number(self, row: usize) -> Result<f64, TableError> {
        self.table.notations[self.index].number(self.text(row)).map_err(|message| self.error(row, message))
    }

    /// The distinct values among some rows, and the index of each row's.
    ///
    /// If all are numbers they are in order. Otherwise they are labels as first met, whatever their letter case.
    pub fn levels(self, rows: &[usize]) -> Result<(Vec<Level>, Vec<usize>), TableError> {
        if let Some(&row) = rows.iter().find(|&&row| self.text(row).is_empty()) {
            return Err(self.error(row, "the cell is empty"));
        }
        let numeric = |row: usize| self.number(row).ok().filter(|_| !notation::is_identifier(self.text(row)));
        if let Some(numbers) = rows.iter().map(|&row| Some(numeric(row)? + 0.0)).collect::<Option<Vec<f64>>>()
        {
            let mut levels = numbers.clone();
            levels.sort_by(f64::total_cmp);
            levels.dedup();
            let indices =
                numbers.iter().map(|number| levels.partition_point(|level| level < number)).collect();
            return Ok((levels.into_iter().map(Level::Number).collect(), indices));
        }
        let mut levels = indexmap::IndexMap::new();
        let mut index_of = |row: usize| match self.text(row) {
            // Among labels, `none` is more often a condition than a gap.
            text if self.is_missing(row) && fold(text) != "none" => {
                Err(self.error(row, format!("{} stands for a missing value", quote(text))))
            }
            text if text.contains(char::REPLACEMENT_CHARACTER) => Err(self.error(row, NOT_UNICODE)),
            text => {
                let entry = levels.entry(fold(text));
                let index = entry.index();
                entry.or_insert_with(|| Level::Label(text.into()));
                Ok(index)
            }
        };
        let indices = rows.iter().map(|&row| index_of(row)).collect::<Result<_, _>>()?;
        Ok((levels.into_values().collect(), indices))
    }

    /// Whether a cell holds this value: the same number, or the same text in any letter case.
    pub fn holds(self, row: usize, value: &str) -> bool {
        let same_number = || Notation::Point.number(value).is_ok_and(|value| self.number(row) == Ok(value));
        fold(self.text(row)) == fold(value) || same_number()
    }

    /// An error about a cell.
    pub fn error(self, row: usize, message: impl Into<String>) -> TableError {
        self.table.row_error(row, message).in_column(self.name())
    }

    /// An error that quotes a cell, and goes on with `complaint`.
    pub fn refuse(self, row: usize, complaint: impl fmt::Display) -> TableError {
        self.error(row, format!("{} {complaint}", quote(self.text(row))))
    }
}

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

/// A name as it is compared.
pub(crate) fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}
