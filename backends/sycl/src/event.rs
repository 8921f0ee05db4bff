//! Events, which follow what has been submitted.

use std::cell::Cell;
use std::ffi::c_int;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::Context;
use crate::api::{Handle, Raw};
use crate::error::{Error, Result};

const COMPLETE: c_int = 3;

thread_local! {
    static FAILED: Cell<bool> = const { Cell::new(false) };
}

/// The runtime calls this on a thread that waits for work that has failed. By default it would end the process.
pub(crate) extern "C" fn note_failure(_: c_int) {
    FAILED.set(true);
}

/// The progress of one submission. Clones share it, and dropping it cancels nothing.
#[derive(Clone)]
pub struct Event(Arc<Shared>);

struct Shared {
    handle: Handle,
    context: Context,
    /// Set by the first wait.
    succeeded: OnceLock<bool>,
}

impl Event {
    /// # Safety
    ///
    /// `raw` must be null, or an event of this context that has no other owner.
    pub(crate) unsafe fn new(context: &Context, raw: Raw, what: &'static str) -> Result<Event> {
        let api = context.handle().api;
        // SAFETY: the caller vouches for it.
        let handle = unsafe { Handle::new(api, raw, api.Event_Delete, what) }?;
        Ok(Event(Arc::new(Shared { handle, context: context.clone(), succeeded: OnceLock::new() })))
    }

    /// Whether the work has ended.
    pub fn is_complete(&self) -> bool {
        let handle = &self.0.handle;
        // SAFETY: the event is live.
        let status = || unsafe { (handle.api.Event_GetCommandExecutionStatus)(handle.raw()) };
        self.0.succeeded.get().is_some() || status() == COMPLETE
    }

    /// Waits for the work to end.
    pub fn wait(&self) -> Result<()> {
        let succeeded = self.0.succeeded.get_or_init(|| {
            FAILED.set(false);
            // SAFETY: the event is live. What this throws goes to `note_failure`.
            unsafe { (self.0.handle.api.Event_WaitAndThrow)(self.0.handle.raw()) };
            !FAILED.get()
        });
        succeeded.then_some(()).ok_or(Error::Runtime("finish what was submitted"))
    }

    /// Lends events to a call that is made in this context.
    pub(crate) fn raws(events: &[&Event], context: &Context) -> Result<Vec<Raw>> {
        let raw = |event: &&Event| (event.0.context == *context).then(|| event.0.handle.raw());
        let raws = events.iter().map(raw).collect::<Option<_>>();
        raws.ok_or_else(|| Error::Invalid("an event to wait for is from an unrelated queue".into()))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("is_complete", &self.is_complete()).finish()
    }
}
