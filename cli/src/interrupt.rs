//! Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::failure::{Failure, INTERRUPTED, Result};

/// How long a command has to stop by itself. It cannot while it compiles, or while it waits on a pipe.
const GRACE: Duration = Duration::from_millis(400);

static REQUESTED: AtomicBool = AtomicBool::new(false);

pub(crate) fn listen() {
    // This fails only if the process has a handler already, which then stays in charge.
    drop(ctrlc::set_handler(|| {
        REQUESTED.store(true, Ordering::Relaxed);
        thread::sleep(GRACE);
        psyforge_core::discard_drafts();
        // An ordinary exit would run LLVM's destructors under a thread that may still be compiling.
        signal_hook::low_level::exit(INTERRUPTED.into());
    }));
}

/// Fails once Ctrl-C has been pressed.
pub(crate) fn check() -> Result {
    if REQUESTED.load(Ordering::Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
}
