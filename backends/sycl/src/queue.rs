//! Queues, and copies between arrays.

use std::ffi::c_void;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::api::{Handle, Raw};
use crate::error::{Error, Result};
use crate::event::note_failure;
use crate::process::keeping_signal_handlers;
use crate::{Array, Context, Device, Event};

/// When a queue starts what is submitted to it. The numbers are those of the C interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// As soon as the events that it depends on are complete.
    OutOfOrder = 0,
    /// Also not before everything that was submitted earlier.
    InOrder = 2,
}

/// The way to one device. Threads may share it, and clones are the same queue.
#[derive(Clone)]
pub struct Queue {
    handle: Arc<Handle>,
    context: Context,
    device: Device,
}

impl Queue {
    /// A queue for one of a context's devices.
    pub fn new(context: &Context, device: &Device, order: Order) -> Result<Queue> {
        context.require(device)?;
        let api = device.handle().api;
        api.refuse_fork()?;
        // SAFETY: both are live and belong together, and the call gives a new queue.
        let handle = keeping_signal_handlers(|| unsafe {
            let queue =
                (api.Queue_Create)(context.handle().raw(), device.handle().raw(), note_failure, order as _);
            Handle::new(api, queue, api.Queue_Delete, "make a queue")
        })?;
        Ok(Queue { handle: Arc::new(handle), context: context.clone(), device: device.clone() })
    }

    /// A queue in a context of its own, so that it is unrelated to any other.
    pub fn on(device: &Device, order: Order) -> Result<Queue> {
        Queue::new(&Context::new(std::slice::from_ref(device))?, device, order)
    }

    /// Its context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits for everything that was submitted.
    pub fn wait(&self) -> Result<()> {
        let api = self.handle.api;
        api.refuse_fork()?;
        // dpctl's own wait for a queue lets a C++ exception escape, which would end the process.
        // SAFETY: the queue is live, and the call gives a new event.
        unsafe {
            Event::new(&self.context, (api.Queue_SubmitBarrier)(self.handle.raw()), "wait for a queue")
        }?
        .wait()
    }

    /// Starts to copy some bytes of one array to an offset in another, once the events are complete.
    pub fn memcpy(
        &self,
        to: &Array,
        offset: usize,
        from: &Array,
        bytes: Range<usize>,
        after: &[&Event],
    ) -> Result<Event> {
        to.check_reach(self, "the target of the copy")?;
        from.check_reach(self, "the source of the copy")?;
        let len = bytes.len();
        let (target, source) = (to.address(offset, len)?, from.address(bytes.start, len)?);
        if len == 0 || std::ptr::eq(to, from) && offset.abs_diff(bytes.start) < len {
            let fault = if len == 0 { "is empty" } else { "overlaps itself" };
            return Err(Error::Invalid(format!("the copy of bytes {bytes:?} to offset {offset} {fault}")));
        }
        // SAFETY: the ranges are within their arrays and apart, and the arrays wait for the event before they go.
        let event = unsafe { self.copy(target, source, len, after) }?;
        [to, from].iter().for_each(|array| array.hold_for(&event));
        Ok(event)
    }

    /// # Safety
    ///
    /// Both must be `len` bytes, not 0, of the host or of this context, which are apart and outlive the copy.
    pub(crate) unsafe fn copy(
        &self,
        to: Raw,
        from: *const c_void,
        len: usize,
        after: &[&Event],
    ) -> Result<Event> {
        let (api, after) = (self.handle.api, Event::raws(after, &self.context)?);
        api.refuse_fork()?;
        // SAFETY: the caller vouches for the memory. The events are live, and the call gives a new one.
        unsafe {
            let event =
                (api.Queue_MemcpyWithEvents)(self.handle.raw(), to, from, len, after.as_ptr(), after.len());
            Event::new(&self.context, event, "copy memory")
        }
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }
}

/// Intel's runtime for processors reports a kernel complete before its worker thread has let go of the queue. If that
/// thread is the last to let go, it waits for itself for ever, and later kernels hang. So a dropped queue is kept until
/// some other is dropped long enough afterwards.
impl Drop for Queue {
    fn drop(&mut self) {
        const LONG_ENOUGH: Duration = Duration::from_secs(10);
        static RETIRED: Mutex<Vec<(Instant, Arc<Handle>, Context)>> = Mutex::new(Vec::new());
        // A forked child frees nothing, and may have inherited the lock while it was held.
        if !self.handle.api.is_inherited() {
            let mut retired = RETIRED.lock().unwrap_or_else(PoisonError::into_inner);
            retired.retain(|(since, handle, _)| {
                since.elapsed() < LONG_ENOUGH && !Arc::ptr_eq(handle, &self.handle)
            });
            retired.push((Instant::now(), Arc::clone(&self.handle), self.context.clone()));
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(&self.device).finish()
    }
}
