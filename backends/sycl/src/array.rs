//! Arrays in unified shared memory (USM).

use std::ffi::c_void;
use std::fmt;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use psyforge_ir::kernel::{Argument, ArrayLayout};

use crate::api::Raw;
use crate::error::{Error, Result};
use crate::{Event, Queue};

/// Where an array lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usm {
    /// On one device. The host reaches it only by copying.
    Device,
    /// Wherever it is being used.
    Shared,
    /// On the host, where devices can reach it.
    Host,
}

/// The host form of an array: the one owner of its data, with its layout and its queue.
///
/// Reading it, writing it and dropping it all wait for whatever has been submitted that uses it.
pub struct Array {
    data: NonNull<c_void>,
    layout: ArrayLayout,
    usm: Usm,
    queue: Queue,
    users: Mutex<Vec<Event>>,
}

// SAFETY: USM is tied to no thread. Through a shared reference, only the runtime touches the data.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

impl Array {
    /// An array of zeros.
    pub fn zeroed(queue: &Queue, usm: Usm, layout: ArrayLayout) -> Result<Array> {
        let (queue, api, bytes) = (queue.try_clone()?, queue.handle().api, layout.bytes());
        if bytes as u64 > queue.device().properties().allocation_bytes {
            return Err(Error::OutOfMemory(bytes));
        }
        let allocate = match usm {
            Usm::Device => api.malloc_device,
            Usm::Shared => api.malloc_shared,
            Usm::Host => api.malloc_host,
        };
        queue.context().reserve(bytes)?;
        // SAFETY: the queue is live.
        let Some(data) = NonNull::new(unsafe { allocate(bytes, queue.handle().raw()) }) else {
            queue.context().release(bytes);
            return Err(Error::OutOfMemory(bytes));
        };
        let array = Array { data, layout, usm, queue, users: Mutex::default() };
        // SAFETY: these are the bytes just allocated, and the call gives a new event.
        let cleared = unsafe {
            let event = (api.Queue_Memset)(array.queue.handle().raw(), data.as_ptr(), 0, bytes);
            Event::new(array.queue.context(), event, "clear memory")
        };
        cleared?.wait().map(|()| array)
    }

    /// Its item size, item count, shape and strides.
    pub fn layout(&self) -> &ArrayLayout {
        &self.layout
    }

    /// Where it lives.
    pub fn usm(&self) -> Usm {
        self.usm
    }

    /// The queue that it was allocated on.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The array as a kernel's argument.
    pub fn argument(&self) -> Argument<&Array> {
        Argument::Array(self, self.layout)
    }

    /// Copies bytes into the array.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        let target = self.address(offset, bytes.len())?;
        // SAFETY: the range is within the array, and a borrowed slice is not, since `host_bytes` is exclusive.
        unsafe { self.transfer(target, bytes.as_ptr().cast(), bytes.len()) }
    }

    /// Copies bytes out of the array.
    pub fn read(&self, offset: usize, into: &mut [u8]) -> Result<()> {
        let source = self.address(offset, into.len())?;
        // SAFETY: as for `write`.
        unsafe { self.transfer(into.as_mut_ptr().cast(), source, into.len()) }
    }

    /// # Safety
    ///
    /// Both must be `len` bytes, of the host or of this array, which are apart.
    unsafe fn transfer(&self, to: Raw, from: *const c_void, len: usize) -> Result<()> {
        self.settle()?;
        // SAFETY: the caller vouches for the memory, and the copy is complete on return.
        if len == 0 { Ok(()) } else { unsafe { self.queue.copy(to, from, len, &[]) }?.wait() }
    }

    /// The data itself, unless it is in [`Usm::Device`].
    pub fn host_bytes(&mut self) -> Result<&mut [u8]> {
        if self.usm == Usm::Device {
            return Err(Error::Invalid("the host can only copy to and from device memory".into()));
        }
        self.settle()?;
        let len = self.layout.item_count() * self.layout.item_size();
        // SAFETY: the host can reach these bytes, and they are initialised. Nothing submitted still uses them,
        // and nothing can be submitted while they are borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.data.as_ptr().cast(), len) })
    }

    /// The address of `len` bytes at `offset`, if the array has them.
    pub(crate) fn address(&self, offset: usize, len: usize) -> Result<Raw> {
        let bytes = self.layout.bytes();
        match offset.checked_add(len) {
            Some(end) if end <= bytes => Ok(self.data.as_ptr().wrapping_byte_add(offset)),
            _ => Err(Error::Invalid(format!(
                "{len} bytes at offset {offset} do not fit an array of {bytes} bytes"
            ))),
        }
    }

    /// Refuses a queue whose device cannot reach the data.
    pub(crate) fn check_reach(&self, queue: &Queue, role: impl fmt::Display) -> Result<()> {
        let fault = match () {
            () if self.queue.context() != queue.context() => "was allocated on an unrelated queue",
            () if self.usm == Usm::Device && self.queue.device() != queue.device() => {
                "is in another device's memory"
            }
            () => return Ok(()),
        };
        Err(Error::Invalid(format!("{role} {fault}")))
    }

    /// Keeps the data from the host until this work has ended.
    pub(crate) fn hold_for(&self, event: &Event) {
        let mut users = self.users();
        users.retain(|user| !user.is_complete());
        users.push(event.clone());
    }

    /// Waits for all work that uses the data, even if some has failed.
    fn settle(&self) -> Result<()> {
        let outcomes: Vec<Result<()>> = self.users().drain(..).map(|user| user.wait()).collect();
        outcomes.into_iter().collect()
    }

    fn users(&self) -> MutexGuard<'_, Vec<Event>> {
        self.users.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        let queue = self.queue.handle();
        if queue.api.is_inherited() {
            return;
        }
        _ = self.settle();
        // SAFETY: this is the one owner, nothing uses the data any more, and this queue allocated it.
        unsafe { (queue.api.free_with_queue)(self.data.as_ptr(), queue.raw()) };
        self.queue.context().release(self.layout.bytes());
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array").field("usm", &self.usm).field("layout", &self.layout).finish()
    }
}
