//! The text of a file that holds a table.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::TableError;

const LARGEST_FILE: u64 = 256 << 20;
pub(crate) const NOT_UNICODE: &str = "is not UTF-8 text; save it as UTF-8";

/// UTF-8, or UTF-16 with its mark. Other bytes are replaced, and matter only in a cell that is used.
pub(crate) fn read_text(path: &Path) -> Result<String, TableError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| TableError::new(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(TableError::new(format!("is larger than the limit of {} MiB", LARGEST_FILE >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes).0 {
        text if text.contains('\0') => Err(TableError::new("is not text; save it as CSV, in UTF-8")),
        text => Ok(text.into_owned()),
    }
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
