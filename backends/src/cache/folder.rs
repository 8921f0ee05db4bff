//! Makes the cache's folder, and tells whether it is safe from other users.

use std::fs::DirBuilder;
use std::io;
use std::path::Path;

/// Makes the folder if it is missing. On Windows it inherits the permissions of its parent.
pub(super) fn create(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Whether this user owns the folder, and no other can write to it.
#[cfg(unix)]
pub(super) fn is_private(folder: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let about = folder.metadata()?;
    Ok(about.uid() == rustix::process::geteuid().as_raw() && about.mode() & 0o022 == 0)
}

/// Whether this user owns the folder, and it is within their profile, which Windows closes to other users by default.
#[cfg(windows)]
pub(super) fn is_private(folder: &Path) -> io::Result<bool> {
    let profile = dirs::home_dir().ok_or(io::ErrorKind::NotFound)?.canonicalize()?;
    Ok(folder.canonicalize()?.starts_with(profile)
        && gix_sec::identity::is_path_owned_by_current_user(folder)?)
}
