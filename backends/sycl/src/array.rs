//! Arrays in unified shared memory (USM).

use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use psyforge_ir::kernel::{Argument, ArrayLayout};

use crate::api::Raw;
use crate::error::{Error, Result};
use crate::{Event, Queue};

/// The most bytes that go between the host and an array in one copy.
const PIECE_BYTES: usize = 4 << 20;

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
/// Reading it, writing it and dropping it all wait for whatever has been submitted that uses it. Once such work has
/// failed, the array can no longer be read or written, and it is never freed, since the device may still be using it.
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
        let (queue, api, bytes) = (queue.clone(), queue.handle().api, layout.bytes());
        api.refuse_fork()?;
        // For host memory that a device lacks, dpctl would let a C++ exception end the process.
        if !queue.device().has_memory(usm) {
            return Err(Error::Unsupported(format!("{} has no {usm:?} USM", queue.device())));
        }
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
        }?;
        array.hold_for(&cleared);
        cleared.wait().map(|()| array)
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
        let (start, mut host_copy) = (self.address(offset, bytes.len())?, Vec::new());
        self.settle()?;
        for (number, piece) in bytes.chunks(PIECE_BYTES).enumerate() {
            piece.clone_into(&mut host_copy);
            let (to, from) = (start.wrapping_byte_add(number * PIECE_BYTES), host_copy.as_ptr().cast());
            // SAFETY: the piece is within the array, and `host_copy` is as long.
            host_copy = unsafe { self.transfer(to, from, host_copy) }?;
        }
        Ok(())
    }

    /// Copies bytes out of the array.
    pub fn read(&self, offset: usize, into: &mut [u8]) -> Result<()> {
        let (start, mut host_copy) = (self.address(offset, into.len())?, Vec::new());
        self.settle()?;
        for (number, piece) in into.chunks_mut(PIECE_BYTES).enumerate() {
            host_copy.resize(piece.len(), 0);
            let (to, from) = (host_copy.as_mut_ptr().cast(), start.wrapping_byte_add(number * PIECE_BYTES));
            // SAFETY: as for `write`.
            host_copy = unsafe { self.transfer(to, from, host_copy) }?;
            piece.copy_from_slice(&host_copy);
        }
        Ok(())
    }

    /// Copies between this array and `host_copy`, and gives that back.
    ///
    /// After a failed wait the copy may go on. So it never uses a caller's slice, but this vector, which is then leaked.
    ///
    /// # Safety
    ///
    /// One address must be that of `host_copy`, which is not empty, and the other that of as many bytes of this array.
    unsafe fn transfer(&self, to: Raw, from: *const c_void, host_copy: Vec<u8>) -> Result<Vec<u8>> {
        // SAFETY: the caller vouches for the memory, and neither end is freed unless the copy is complete.
        let copied = unsafe { self.queue.copy(to, from, host_copy.len(), &[]) }?;
        let host_copy = ManuallyDrop::new(host_copy);
        self.hold_for(&copied);
        copied.wait().map(|()| ManuallyDrop::into_inner(host_copy))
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

    /// Waits for all work that uses the data. Work that has failed stays on the list, and so fails every later call.
    fn settle(&self) -> Result<()> {
        let mut users = self.users();
        users.iter().try_for_each(Event::wait)?;
        users.clear();
        Ok(())
    }

    fn users(&self) -> MutexGuard<'_, Vec<Event>> {
        self.users.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        let queue = self.queue.handle();
        if queue.api.is_inherited() || self.settle().is_err() {
            return;
        }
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
