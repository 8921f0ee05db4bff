//! Tables of results, and the files that hold them.

mod columns;
mod csv;
mod json;
mod numpy;
mod parquet;
mod reader;
mod simulations;

use std::io::{self, Write};
use std::path::Path;

use psyforge_core::write_atomically;
use psyforge_runtime::Error;
use serde::Serialize;

pub(crate) use self::csv::{CsvWriter, unguarded};
pub use reader::read_results;
pub use simulations::{save_run, save_sweep};

use crate::error::cannot_write;

/// The number of the format of result files, which their metadata states.
const FORMAT: u32 = 1;
/// What is added to the name of a CSV file, which has no room for metadata, to give that of its companion.
const METADATA_SUFFIX: &str = ".meta.json";
/// Extensions under which CSV would mislead.
const OTHER_FORMATS: &[&str] = &[
    "arrow", "bz2", "db", "feather", "gz", "h5", "hdf5", "html", "jpg", "jsonl", "mat", "nc", "ndjson",
    "npy", "ods", "pdf", "pickle", "pkl", "png", "rds", "sqlite", "svg", "toml", "xls", "xlsx", "xml", "xz",
    "yaml", "yml", "zarr", "zip", "zst",
];

/// One value in a row. The cells of a column are all of one kind.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// Something that is counted, such as a trial.
    Count(u64),
    /// It reads back as the same `f64`.
    Number(f64),
    /// True or false.
    Truth(bool),
    /// It stays text, even in a spreadsheet.
    Text(&'a str),
    /// A number as it was typed. Separated values keep that text, and the other formats hold the number.
    Numeral(&'a str, f64),
}

/// How a table of results is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResultFormat {
    /// Separated by commas.
    Csv,
    /// Separated by tabs.
    Tsv,
    /// An object with `metadata`, `columns` and `rows`.
    Json,
    /// Apache Parquet.
    Parquet,
    /// NumPy's `.npz`, with an array for each column.
    Numpy,
}

impl ResultFormat {
    /// The format that a file's extension names: CSV if it names none, and an error if it names another.
    pub fn of_path(path: &Path) -> Result<ResultFormat, Error> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "tsv" => Ok(ResultFormat::Tsv),
            "json" => Ok(ResultFormat::Json),
            "parquet" => Ok(ResultFormat::Parquet),
            "npz" => Ok(ResultFormat::Numpy),
            other if OTHER_FORMATS.contains(&other) => Err(Error::Argument(format!(
                "{}: results cannot be `.{other}`; use `.csv`, `.tsv`, `.json`, `.parquet` or `.npz`",
                path.display()
            ))),
            _ => Ok(ResultFormat::Csv),
        }
    }
}

/// Writes one format.
trait Encoder {
    fn row(&mut self, cells: &mut dyn Iterator<Item = Cell>) -> io::Result<()>;
    /// Passes on what a reader could already use.
    fn flush(&mut self) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// Writes a table a row at a time, so that it need never be in memory.
pub struct TableWriter<'w> {
    encoder: Box<dyn Encoder + 'w>,
}

impl<'w> TableWriter<'w> {
    /// Nothing reaches the destination before the first row, so a job that is refused leaves it untouched.
    ///
    /// The fields of `origin` are the table's metadata. They are usually those of an [`Origin`](psyforge_runtime::Origin).
    pub fn new(
        destination: &'w mut dyn Write,
        format: ResultFormat,
        columns: Vec<String>,
        origin: &impl Serialize,
    ) -> io::Result<TableWriter<'w>> {
        let metadata = metadata(origin)?;
        let encoder: Box<dyn Encoder> = match format {
            ResultFormat::Csv => Box::new(CsvWriter::new(destination, b',', &columns)),
            ResultFormat::Tsv => Box::new(CsvWriter::new(destination, b'\t', &columns)),
            ResultFormat::Json => Box::new(json::Json::new(destination, &columns, &metadata)),
            ResultFormat::Parquet => Box::new(parquet::Parquet::new(destination, columns, metadata)),
            ResultFormat::Numpy => Box::new(numpy::Numpy::new(destination, columns, metadata)?),
        };
        Ok(TableWriter { encoder })
    }

    /// Adds a row, which must have a cell for each column.
    pub fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> io::Result<()> {
        self.encoder.row(&mut cells.into_iter())
    }

    /// Passes on the rows so far, if the format lets a reader use them.
    pub fn flush(&mut self) -> io::Result<()> {
        self.encoder.flush()
    }

    /// Ends the table.
    pub fn finish(self) -> io::Result<()> {
        self.encoder.finish()
    }
}

fn metadata<T: Serialize>(origin: &T) -> io::Result<String> {
    #[derive(Serialize)]
    struct Metadata<'a, T> {
        format: u32,
        #[serde(flatten)]
        origin: &'a T,
    }
    Ok(serde_json::to_string(&Metadata { format: FORMAT, origin })?)
}

/// Writes a file whole or not at all, in the format that its name says. `fill` writes the rows.
///
/// Beside a CSV or TSV file goes `NAME.meta.json`, which holds what the others hold within.
pub fn save_table<E: From<Error> + From<io::Error>>(
    path: &Path,
    columns: Vec<String>,
    origin: &impl Serialize,
    fill: impl FnOnce(&mut TableWriter) -> Result<(), E>,
) -> Result<(), E> {
    let format = ResultFormat::of_path(path)?;
    write_atomically(path, |file| {
        let mut table = TableWriter::new(file, format, columns, origin)?;
        fill(&mut table)?;
        Ok::<(), E>(table.finish()?)
    })?;
    // A device or a link, such as `/dev/stdout`, has no place of its own beside it.
    let is_plain_file = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    if matches!(format, ResultFormat::Csv | ResultFormat::Tsv) && is_plain_file {
        let mut companion = path.as_os_str().to_owned();
        companion.push(METADATA_SUFFIX);
        write_atomically(companion.as_ref(), |file| writeln!(file, "{}", metadata(origin)?))
            .map_err(|error| cannot_write(companion.as_ref(), &error))?;
    }
    Ok(())
}

/// [`save_table`] for rows that can fail only in being written.
pub fn save_rows(
    path: &Path,
    columns: Vec<String>,
    origin: &impl Serialize,
    fill: impl FnOnce(&mut TableWriter) -> io::Result<()>,
) -> Result<(), Error> {
    save_table(path, columns, origin, |table| Ok(fill(table)?))
        .map_err(|trouble: Trouble| trouble.about(path))
}

/// A job's error, or one of writing that does not know its file yet.
enum Trouble {
    Job(Error),
    Write(io::Error),
}

impl Trouble {
    fn about(self, path: &Path) -> Error {
        match self {
            Trouble::Job(error) => error,
            Trouble::Write(error) => cannot_write(path, &error),
        }
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Trouble {
        Trouble::Job(error)
    }
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Trouble {
        Trouble::Write(error)
    }
}
