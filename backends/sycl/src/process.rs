//! What this process knows of itself, and what the runtime must not change in it.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

/// The program or library that this code is in.
pub(crate) fn own_file() -> Option<PathBuf> {
    // SAFETY: zeros are a valid `Dl_info`. If the call succeeds, the name is null or lives as long as this code.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(own_file as *const _, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

/// Puts back any signal handlers that `start` replaces. Intel's CPU runtime takes Ctrl-C and 14 others.
pub(crate) fn keeping_signal_handlers<T>(start: impl FnOnce() -> T) -> T {
    // Otherwise one thread could save what another is about to undo.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let action = |signal| {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, null(), &mut action);
            action
        }
    };
    let before: Vec<_> = (1..32).map(|signal| (signal, action(signal))).collect();
    let outcome = start();
    for (signal, saved) in
        before.iter().filter(|(signal, saved)| action(*signal).sa_sigaction != saved.sa_sigaction)
    {
        // SAFETY: this is the action that the process had a moment ago.
        unsafe { libc::sigaction(*signal, saved, null_mut()) };
    }
    outcome
}
