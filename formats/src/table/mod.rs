//! Tables of data, as people save them.

mod cells;
mod condition;
mod layout;
mod levels;
mod notation;
mod records;
mod text;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use psyforge_core::suggest;
use serde::{Deserialize, Serialize};

use cells::Cells;
pub use cells::Values;
pub use condition::{Clause, Condition};
pub(crate) use layout::parse as parse_with;
pub use levels::{Factor, Level};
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
    cells: Vec<Arc<Cells>>,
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

    /// Like [`read`](Self::read), from text.
    pub fn parse(text: &str, expected: &[&str]) -> Result<Table, TableError> {
        let expected: Vec<String> = expected.iter().map(|name| fold(name)).collect();
        layout::parse(text, &|name| expected.contains(&fold(name)))
    }

    /// A table of columns that are already apart. Messages call each row by its number, or else count from 0.
    pub fn from_columns(
        columns: Vec<(String, Vec<String>)>,
        row_numbers: Option<Vec<usize>>,
    ) -> Result<Table, TableError> {
        let (names, texts): (_, Vec<_>) = columns.into_iter().unzip();
        Table::of_cells(names, text_cells(texts, false), row_numbers)
    }

    /// A table whose columns are given as arrays.
    #[doc(hidden)]
    pub fn from_values(
        columns: Vec<(String, Values)>,
        row_numbers: Option<Vec<usize>>,
    ) -> Result<Table, TableError> {
        let (names, cells) =
            columns.into_iter().map(|(name, values)| (name, Arc::new(values.into()))).unzip();
        Table::of_cells(names, cells, row_numbers)
    }

    /// A copy in which a column has these numbers, one for each row. NaN is missing.
    #[doc(hidden)]
    pub fn with_numbers(&self, name: &str, numbers: Vec<f64>) -> Result<Table, TableError> {
        let mut cells = self.cells.clone();
        cells[self.column(name)?.index] = Arc::new(Values::Doubles(numbers).into());
        Ok(Table { cells, ..self.clone() })
    }

    fn of_cells(
        names: Vec<String>,
        cells: Vec<Arc<Cells>>,
        row_numbers: Option<Vec<usize>>,
    ) -> Result<Table, TableError> {
        let row_numbers =
            row_numbers.unwrap_or_else(|| (0..cells.first().map_or(0, |cells| cells.len())).collect());
        if let Some((name, cells)) =
            names.iter().zip(&cells).find(|(_, cells)| cells.len() != row_numbers.len())
        {
            let message = format!("has {} cells, but the table has {} rows", cells.len(), row_numbers.len());
            return Err(TableError::new(message).in_column(name));
        }
        Ok(Table { file: None, names, cells, header_number: None, row_numbers })
    }

    fn new(
        names: Vec<String>,
        cells: Vec<Vec<String>>,
        header_number: Option<usize>,
        row_numbers: Vec<usize>,
        has_semicolons: bool,
    ) -> Table {
        Table { file: None, names, cells: text_cells(cells, has_semicolons), header_number, row_numbers }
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

/// Columns of text, each with the notation that the whole table suggests for it.
fn text_cells(columns: Vec<Vec<String>>, has_semicolons: bool) -> Vec<Arc<Cells>> {
    let marks: Vec<Marks> = columns.iter().map(|column| Marks::of(column)).collect();
    let columns = columns.into_iter().zip(Notation::of_columns(&marks, has_semicolons));
    columns.map(|(texts, notation)| Arc::new(Cells::Text { texts, notation, is_literal: false })).collect()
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

    fn cells(self) -> &'t Cells {
        &self.table.cells[self.index]
    }

    /// A cell's text.
    pub fn text(self, row: usize) -> &'t str {
        self.cells().text(row)
    }

    /// Whether a cell is empty, or says so as `NA` and `NaN` do.
    pub fn is_missing(self, row: usize) -> bool {
        self.cells().is_missing(row)
    }

    /// A cell's number, unless it is missing.
    pub fn optional_number(self, row: usize) -> Result<Option<f64>, TableError> {
        if self.is_missing(row) { Ok(None) } else { self.number(row).map(Some) }
    }

    /// A cell's number, which must be finite. `true` is 1, and `false` is 0.
    pub fn number(self, row: usize) -> Result<f64, TableError> {
        self.cells().number(row).map_err(|message| self.error(row, message))
    }

    /// Whether a cell holds this value: the same number, or the same text in any letter case.
    pub fn holds(self, row: usize, value: &str) -> bool {
        let number = self.cells().number(row).ok();
        condition::is_alike(self.text(row), number, value, |value| self.cells().rounded(value))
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

/// A name as it is compared.
pub(crate) fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}
