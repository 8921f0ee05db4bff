//! Results as separated values.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{Cell, Encoder};
use crate::table::is_numeral;

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub(crate) struct CsvWriter<W: Write> {
    csv: csv::Writer<W>,
    /// It waits for the first row.
    header: Option<Vec<String>>,
}

impl<W: Write> CsvWriter<W> {
    pub(crate) fn new(writer: W, separator: u8, columns: &[String]) -> CsvWriter<W> {
        let csv = csv::WriterBuilder::new().delimiter(separator).buffer_capacity(1 << 16).from_writer(writer);
        CsvWriter { csv, header: Some(columns.to_vec()) }
    }

    /// A number has the fewest digits that read back as the same `f64`, or is `NaN`, `inf` or `-inf`.
    pub(crate) fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> io::Result<()> {
        self.begin()?;
        for cell in cells {
            match cell {
                Cell::Count(count) => self.csv.write_field(itoa::Buffer::new().format(count)),
                Cell::Number(number) => self.csv.write_field(ryu::Buffer::new().format(number)),
                Cell::Truth(truth) => self.csv.write_field(truth.to_string()),
                Cell::Numeral(text, _) if is_numeral(text) => self.csv.write_field(text),
                Cell::Text(text) | Cell::Numeral(text, _) => self.csv.write_field(&*guarded(text)),
            }
            .map_err(io_error)?;
        }
        self.csv.write_record(None::<&[u8]>).map_err(io_error)
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.begin()?;
        self.csv.flush()
    }

    fn begin(&mut self) -> io::Result<()> {
        self.header.take().map_or(Ok(()), |names| self.row(names.iter().map(|name| Cell::Text(name))))
    }
}

impl<W: Write> Encoder for CsvWriter<W> {
    fn row(&mut self, cells: &mut dyn Iterator<Item = Cell>) -> io::Result<()> {
        CsvWriter::row(self, cells)
    }

    fn flush(&mut self) -> io::Result<()> {
        CsvWriter::flush(self)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        CsvWriter::flush(&mut self)
    }
}

/// An apostrophe in front tells a spreadsheet that the rest is text.
fn guarded(text: &str) -> Cow<'_, str> {
    if text.trim_start_matches(' ').starts_with(FORMULA_STARTS) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// Undoes that.
pub(crate) fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| guarded(rest) == text).unwrap_or(text)
}

/// Keeps the kind of an I/O error, so that a caller can tell a closed pipe from a full disk.
fn io_error(error: csv::Error) -> io::Error {
    let message = error.to_string();
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        _ => io::Error::new(io::ErrorKind::InvalidInput, message),
    }
}
