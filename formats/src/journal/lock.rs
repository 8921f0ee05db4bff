//! Opens a file that only one process may write to at a time.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

/// Opens or creates a file to read and write, or gives `None` if another process has it open in this way.
///
/// The lock lasts until this process closes any handle of the file. On a file system without locks, there is none.
#[cfg(unix)]
pub(super) fn open_alone(path: &Path) -> io::Result<Option<File>> {
    use rustix::fs::{FlockOperation, fcntl_lock};
    use rustix::io::Errno;
    let file = options().open(path)?;
    // A forked child inherits the lock of `flock`, which would then outlive a killed job. It does not inherit this one.
    match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
        _ => Ok(Some(file)),
    }
}

/// Opens or creates a file to read and write, or gives `None` if another process has it open for writing.
///
/// Others can still read it, which a lock of Windows would forbid.
#[cfg(windows)]
pub(super) fn open_alone(path: &Path) -> io::Result<Option<File>> {
    use std::os::windows::fs::OpenOptionsExt;
    use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;
    match options().share_mode(FILE_SHARE_READ).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION.cast_signed()) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// These do not append, since Windows cannot shorten a file that was opened for that.
fn options() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    options
}
