//! Where results go: standard output, or a file that appears whole or not at all.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use psyforge_core::write_atomically;
use psyforge_formats::{Cell, CsvWriter};
use psyforge_runtime::Output;

use crate::arguments::JobArguments;
use crate::failure::{Failure, Result};
use crate::interrupt;

/// Extensions under which CSV would mislead.
const OTHER_FORMATS: &[&str] = &[
    "arrow", "bz2", "db", "feather", "gz", "h5", "hdf5", "html", "jpg", "json", "jsonl", "mat", "nc",
    "ndjson", "npy", "npz", "ods", "parquet", "pdf", "pickle", "pkl", "png", "rds", "sqlite", "svg", "toml",
    "tsv", "xls", "xlsx", "xml", "xz", "yaml", "yml", "zarr", "zip", "zst",
];

/// Prints a text as the whole output of a command.
pub(crate) fn print(text: &str) -> Result {
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}

/// A column for each unit of each output.
pub(crate) fn unit_columns(outputs: &[Output]) -> impl Iterator<Item = String> {
    outputs.iter().flat_map(|output| (0..output.columns.len()).map(|unit| format!("{}[{unit}]", output.name)))
}

/// Opens a job's destination, so that a bad one is found before the work, and then does `job`.
pub(crate) fn deliver(arguments: &JobArguments, job: impl FnOnce(&mut dyn Write) -> Result) -> Result {
    let Some(path) = &arguments.out else { return job(&mut io::stdout().lock()) };
    let about = |problem: &dyn std::fmt::Display| format!("{}: {problem}", path.display());
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if OTHER_FORMATS.contains(&extension.as_str()) {
        return Err(Failure::BadInput(about(&format!("results are CSV, not `.{extension}`; use `.csv`"))));
    }
    if arguments.inputs.iter().chain([&arguments.model.path]).any(|source| same_file(source, path)) {
        return Err(Failure::BadInput(about(&"the results would replace a file that the job reads")));
    }
    write_atomically(path, |file| job(file).and_then(|()| interrupt::check())).map_err(
        |failure| match failure {
            Failure::Write(error) => match error.kind() {
                ErrorKind::BrokenPipe => Failure::Write(error),
                kind @ (ErrorKind::NotFound
                | ErrorKind::NotADirectory
                | ErrorKind::IsADirectory
                | ErrorKind::PermissionDenied) => {
                    Failure::BadInput(about(&format!("cannot be written: {kind}")))
                }
                _ => Failure::Failed(about(&format!("cannot be written: {error}"))),
            },
            other => other,
        },
    )
}

fn same_file(a: &Path, b: &Path) -> bool {
    a.is_file() && fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b))
}

/// CSV whose header waits for the first rows, so that a job that is refused prints nothing.
pub(crate) struct Table<'w> {
    unstarted: Option<(&'w mut dyn Write, Vec<String>)>,
    csv: Option<CsvWriter<&'w mut dyn Write>>,
}

impl<'w> Table<'w> {
    pub(crate) fn new(destination: &'w mut dyn Write, columns: impl Iterator<Item = String>) -> Table<'w> {
        Table { unstarted: Some((destination, columns.collect())), csv: None }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> Result {
        interrupt::check()?;
        self.with_csv(|csv| csv.row(cells))
    }

    /// Passes on the header and all rows so far.
    pub(crate) fn flush(&mut self) -> Result {
        self.with_csv(CsvWriter::flush)
    }

    fn with_csv(
        &mut self,
        write: impl FnOnce(&mut CsvWriter<&'w mut dyn Write>) -> io::Result<()>,
    ) -> Result {
        if let Some((destination, columns)) = self.unstarted.take() {
            self.csv = Some(CsvWriter::new(destination, columns)?);
        }
        Ok(self.csv.as_mut().map_or(Ok(()), write)?)
    }
}
