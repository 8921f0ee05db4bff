//! Inputs files: a row for each trial, as separated values or in JSON.

mod csv;
mod json;

use std::path::Path;

use psyforge_core::Model;
use psyforge_runtime::Inputs;

pub use self::csv::{inputs_from_csv, write_inputs};
pub use self::json::inputs_from_json;
use crate::TableError;
use crate::table::read_text;

/// Reads an inputs file, all of whose columns are nodes.
///
/// A file that is named neither `.csv` nor `.json` is JSON if it starts with a brace.
pub fn read_inputs(path: impl AsRef<Path>) -> Result<Inputs, TableError> {
    read(path.as_ref(), inputs_from_csv, |inputs| inputs)
}

/// Reads an inputs file for a model, whose nodes it may name in any letter case. It also gives any warnings.
///
/// If every input node has its columns, the others are left out with a warning.
pub fn read_inputs_for(model: &Model, path: impl AsRef<Path>) -> Result<(Inputs, Vec<String>), TableError> {
    read(path.as_ref(), |text| csv::inputs_for(model, text), |inputs| (inputs, Vec::new()))
}

fn read<T>(
    path: &Path,
    from_table: impl FnOnce(&str) -> Result<T, TableError>,
    from_json: impl FnOnce(Inputs) -> T,
) -> Result<T, TableError> {
    let named = |extension: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    let parse = |text: String| match named("json") || text.trim_start().starts_with('{') && !named("csv") {
        true => inputs_from_json(&text).map(from_json),
        false => from_table(&text),
    };
    read_text(path).and_then(parse).map_err(|error| error.in_file(path))
}
