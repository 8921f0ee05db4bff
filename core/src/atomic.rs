//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The files that are being written, each beside the one that it is to replace.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes what [`write_atomically`] has not finished, for a process that is about to end without unwinding.
#[doc(hidden)]
pub fn discard_drafts() {
    drafts().drain(..).for_each(|draft| drop(fs::remove_file(draft)));
}

/// Replaces the file at `path` by what `write` produces. On any error the old file stays as it was.
///
/// A device or a pipe, which cannot be replaced, is written directly.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    let fill = |file: &File| -> Result<(), E> {
        let mut writer = BufWriter::new(file);
        write(&mut writer)?;
        Ok(writer.flush()?)
    };
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fill(&File::create(path)?);
    }
    // Through a symbolic link, it is the target that is replaced.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // A temporary file is private by default; this one gets the permissions of any new file.
    let draft =
        tempfile::Builder::new().prefix(".psyforge-").make_in(folder, |draft| File::create_new(draft))?;
    drafts().push(draft.path().to_owned());
    let filled = fill(draft.as_file());
    drafts().retain(|other| other != draft.path());
    filled?;
    if let Some(metadata) = existing {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(|error| error.error)?;
    Ok(())
}
