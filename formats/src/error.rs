//! What is wrong with a file, and where.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use psyforge_runtime::Error;

/// A table that cannot be read. It names the file, row and column as far as they are known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct TableError {
    message: String,
    file: Option<PathBuf>,
    row: Option<usize>,
    column: Option<String>,
}

impl TableError {
    pub(crate) fn new(message: impl Into<String>) -> TableError {
        TableError { message: message.into(), file: None, row: None, column: None }
    }

    pub(crate) fn in_file(self, file: &Path) -> TableError {
        TableError { file: Some(file.to_owned()), ..self }
    }

    pub(crate) fn in_row(self, row: usize) -> TableError {
        TableError { row: Some(row), ..self }
    }

    pub(crate) fn in_column(self, column: &str) -> TableError {
        TableError { column: Some(column.to_owned()), ..self }
    }

    /// The row at fault, counted from 1. In CSV that is the line of the file, as a spreadsheet numbers it.
    pub fn row(&self) -> Option<usize> {
        self.row
    }

    /// The column at fault. In JSON that is the key.
    pub fn column(&self) -> Option<&str> {
        self.column.as_deref()
    }
}

impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            self.file.as_ref().map(|file| file.display().to_string()),
            self.row.map(|row| format!("row {row}")),
            self.column.as_deref().map(|column| format!("column {}", quote(column))),
        ];
        match place.into_iter().flatten().collect::<Vec<_>>().join(", ") {
            place if place.is_empty() => f.write_str(&self.message),
            place => write!(f, "{place}: {}", self.message),
        }
    }
}

impl From<TableError> for Error {
    fn from(error: TableError) -> Error {
        Error::Inputs(error.to_string())
    }
}

/// Why a file could not be written. A place where none can be is the fault of the argument.
pub fn cannot_write(path: &Path, error: &io::Error) -> Error {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    match error.kind() {
        kind @ (NotFound | NotADirectory | IsADirectory | PermissionDenied) => {
            Error::Argument(format!("{}: cannot be written: {kind}", path.display()))
        }
        _ => Error::Write(format!("{}: cannot be written: {error}", path.display())),
    }
}

/// Text from a file as a message shows it: on one line, and not too long.
pub(crate) fn quote(text: &str) -> String {
    const LONGEST: usize = 60;
    let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    let start: String = text.chars().take(LONGEST).map(visible).collect();
    format!("`{start}{}`", if text.chars().nth(LONGEST).is_some() { "..." } else { "" })
}
