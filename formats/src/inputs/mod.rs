//! Inputs files: a row for each trial, in CSV or JSON.

mod csv;
mod json;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use psyforge_runtime::Inputs;

pub use self::csv::{inputs_from_csv, write_inputs};
pub use self::json::inputs_from_json;
use crate::TableError;

const LARGEST_FILE: u64 = 1 << 30;

/// Reads an inputs file. One that is named neither `.csv` nor `.json` is JSON if it starts with a brace.
pub fn read_inputs(path: impl AsRef<Path>) -> Result<Inputs, TableError> {
    let path = path.as_ref();
    let named = |extension: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    let parse = |text: String| {
        let braced = without_bom(&text).trim_start().starts_with('{');
        if named("json") || braced && !named("csv") {
            inputs_from_json(&text)
        } else {
            inputs_from_csv(&text)
        }
    };
    read_text(path).and_then(parse).map_err(|error| error.in_file(path))
}

fn read_text(path: &Path) -> Result<String, TableError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| TableError::new(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(TableError::new(format!("is larger than the limit of {} MiB", LARGEST_FILE >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| TableError::new("is not UTF-8 text; save it as UTF-8"))
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
