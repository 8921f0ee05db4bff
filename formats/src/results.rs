//! Results as CSV.

use std::io::{self, Write};

/// One number in a row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell {
    /// Something that is counted, such as a trial.
    Count(u64),
    /// Written with the fewest digits that read back as the same `f64`, or as `NaN`, `inf` or `-inf`.
    Number(f64),
}

/// Writes a table of numbers a row at a time, so that it need never be in memory.
#[derive(Debug)]
pub struct CsvWriter<W: Write> {
    csv: csv::Writer<W>,
}

impl<W: Write> CsvWriter<W> {
    /// Starts a table with its header.
    pub fn new(writer: W, columns: impl IntoIterator<Item: AsRef<str>>) -> io::Result<CsvWriter<W>> {
        let mut csv = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(writer);
        for column in columns {
            csv.write_field(column.as_ref()).map_err(io_error)?;
        }
        let mut table = CsvWriter { csv };
        table.end_row()?;
        Ok(table)
    }

    /// Adds a row, which must have a cell for each column.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> io::Result<()> {
        for cell in cells {
            match cell {
                Cell::Count(count) => self.csv.write_field(itoa::Buffer::new().format(count)),
                Cell::Number(number) => self.csv.write_field(ryu::Buffer::new().format(number)),
            }
            .map_err(io_error)?;
        }
        self.end_row()
    }

    /// Passes on what is buffered. Dropping the writer does too, but hides any error.
    pub fn flush(&mut self) -> io::Result<()> {
        self.csv.flush()
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.csv.write_record(None::<&[u8]>).map_err(io_error)
    }
}

/// Keeps the kind of an I/O error, so that a caller can tell a closed pipe from a full disk.
fn io_error(error: csv::Error) -> io::Error {
    let message = error.to_string();
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        _ => io::Error::new(io::ErrorKind::InvalidInput, message),
    }
}
