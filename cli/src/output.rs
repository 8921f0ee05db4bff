//! Where results go: standard output, or a file that appears whole or not at all.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use psyforge_core::{Syntax, write_atomically};
use psyforge_formats::{ResultFormat, TableWriter, cannot_write, save_table};
use serde::Serialize;

use crate::arguments::Destination;
use crate::failure::{Failure, Result};
use crate::{interrupt, messages};

/// Prints a text as the whole output of a command.
pub(crate) fn print(text: &str) -> Result {
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}

pub(crate) fn print_json(value: &serde_json::Value) -> Result {
    print(&format!("{value:#}"))
}

/// Refuses, before the work, a file that cannot be written or that is one of the job's others.
pub(crate) fn check_files<'a>(
    read: impl IntoIterator<Item = &'a PathBuf>,
    written: &[&'a Option<PathBuf>],
) -> Result {
    let mut taken: Vec<PathBuf> = read.into_iter().map(|path| resolved(path)).collect();
    // A device or a pipe is opened only once, when it is written.
    for path in
        written.iter().copied().flatten().filter(|path| path.is_file() || path.is_dir() || !path.exists())
    {
        if taken.contains(&resolved(path)) {
            return Err(Failure::BadInput(format!(
                "{}: this would replace another file of the job",
                path.display()
            )));
        }
        taken.push(resolved(path));
        // Giving up on a draft leaves nothing behind.
        match write_atomically(path, |_| Err(Failure::Interrupted)) {
            Err(Failure::Write(error)) => return Err(cannot_write(path, &error).into()),
            _ => continue,
        }
    }
    Ok(())
}

/// One path that all names of a file share, even if it does not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let within_folder =
        || Some(fs::canonicalize(Path::new(".").join(path).parent()?).ok()?.join(path.file_name()?));
    fs::canonicalize(path).ok().or_else(within_folder).unwrap_or_else(|| path.to_owned())
}

/// Refuses, before the work, a name that promises a format which results cannot have.
pub(crate) fn check_format(out: &Destination) -> Result {
    Ok(out.file.as_deref().map(ResultFormat::of_path).transpose().map(drop)?)
}

/// The syntax of a model file that `option` names.
pub(crate) fn model_syntax(option: &str, path: &Path) -> Result<Syntax> {
    Syntax::of_extension(path)
        .ok_or_else(|| Failure::BadInput(format!("{option} {} must end in .toml or .json", path.display())))
}

/// Has `fill` write a table's rows.
pub(crate) fn write_table(
    out: &Destination,
    columns: Vec<String>,
    origin: &impl Serialize,
    fill: impl FnOnce(&mut TableWriter) -> Result,
) -> Result {
    let Some(path) = &out.file else {
        let mut stdout = io::stdout().lock();
        let format = if out.json { ResultFormat::Json } else { ResultFormat::Csv };
        let mut table = TableWriter::new(&mut stdout, format, columns, origin)?;
        return fill(&mut table).and_then(|()| Ok(table.finish()?));
    };
    naming(path, save_table(path, columns, origin, |table| fill(table).and_then(|()| interrupt::check())))
}

/// Has `fill` write a shard.
pub(crate) fn write_shard(out: &Destination, fill: impl FnOnce(&mut dyn Write) -> Result) -> Result {
    let Some(path) = &out.file else { return fill(&mut io::stdout().lock()) };
    if !matches!(ResultFormat::of_path(path), Ok(ResultFormat::Csv)) {
        messages::warn(format_args!(
            "{} will be a shard, whatever its name; `merge -o` writes other formats",
            path.display()
        ));
    }
    write_file(path, fill)
}

pub(crate) fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result) -> Result {
    naming(path, write_atomically(path, |file| fill(file).and_then(|()| interrupt::check())))
}

/// Says which file could not be written.
fn naming(path: &Path, outcome: Result) -> Result {
    outcome.map_err(|failure| match failure {
        Failure::Write(error) if error.kind() != ErrorKind::BrokenPipe => cannot_write(path, &error).into(),
        other => other,
    })
}
