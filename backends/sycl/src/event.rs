//! Events, which follow what has been submitted.

use std::ffi::c_int;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use crate::Context;
use crate::api::{Handle, Raw};
use crate::error::{Error, Result};

/// The status of work that ended well. Work that failed has the status "unknown".
const COMPLETE: c_int = 3;

/// How many asynchronous errors the runtime has reported in this process.
static FAILURES: AtomicU64 = AtomicU64::new(0);

/// Takes the runtime's asynchronous errors, which by default would end the process.
///
/// The runtime reports one on whichever thread waits next, and does not say whose work it concerns. So it counts
/// against all work that was submitted before it and has not been waited for.
pub(crate) extern "C" fn note_failure(_: c_int) {
    FAILURES.fetch_add(1, SeqCst);
}

/// The progress of one submission. Clones share it, and dropping it cancels nothing.
#[derive(Clone)]
pub struct Event(Arc<Shared>);

struct Shared {
    handle: Handle,
    context: Context,
    /// The count of asynchronous errors when the work was submitted.
    failures_before: u64,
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
        let (context, failures_before) = (context.clone(), FAILURES.load(SeqCst));
        Ok(Event(Arc::new(Shared { handle, context, failures_before, succeeded: OnceLock::new() })))
    }

    /// Whether the work has ended, and has not failed.
    pub fn is_complete(&self) -> bool {
        self.0.succeeded.get().copied().unwrap_or_else(|| self.has_ended_well())
    }

    /// Waits for the work to end. After an error it may still be running, and its results must not be used.
    pub fn wait(&self) -> Result<()> {
        let handle = &self.0.handle;
        handle.api.refuse_fork()?;
        let succeeded = self.0.succeeded.get_or_init(|| {
            // SAFETY: the event is live.
            unsafe { (handle.api.Event_WaitAndThrow)(handle.raw()) };
            // If the wait itself fails, as on a lost device, dpctl only logs that and returns as usual.
            self.has_ended_well()
        });
        succeeded.then_some(()).ok_or(Error::Runtime("finish what was submitted"))
    }

    fn has_ended_well(&self) -> bool {
        let handle = &self.0.handle;
        // SAFETY: the event is live.
        let status = || unsafe { (handle.api.Event_GetCommandExecutionStatus)(handle.raw()) };
        !handle.api.is_inherited() && status() == COMPLETE && FAILURES.load(SeqCst) == self.0.failures_before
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
