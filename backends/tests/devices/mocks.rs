//! Builds the stand-ins for drivers in `mocks/`, and forks tests.

use std::path::Path;
use std::process::Command;

/// Compiles `mocks/{source}` to a shared library, making its folder if need be.
pub fn build_library(source: &str, library: &Path, options: &[&str]) {
    std::fs::create_dir_all(library.parent().unwrap()).unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/devices/mocks").join(source);
    let status =
        Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([library, &source]).args(options).status();
    assert!(status.unwrap().success());
}

/// Runs `test` in a forked child, which must neither panic nor crash. The calling test needs a process of its own.
#[allow(unsafe_code, reason = "the standard library cannot fork")]
pub fn in_fork(test: impl FnOnce()) {
    // SAFETY: no other test runs in this process, so none holds a lock. The child never returns to the caller.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(std::panic::catch_unwind(std::panic::AssertUnwindSafe(test)).is_err().into()),
            child => {
                let mut status = -1;
                assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
            }
        }
    }
}
