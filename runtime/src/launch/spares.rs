//! Device memory that one job leaves for the next.
//!
//! A GPU's driver takes long to allocate and free, and fresh main memory costs a page fault for each page.

use std::sync::{Arc, Mutex, PoisonError};

use psyforge_backends::DeviceBuffer;

/// The most device memory that an idle simulator keeps for this.
const MOST_BYTES: usize = 256 << 20;
/// About three jobs' worth.
const MOST_BUFFERS: usize = 64;

/// The buffers that the latest jobs no longer need. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spares(Arc<Mutex<Vec<DeviceBuffer>>>);

impl Spares {
    /// Keeps a buffer, if nothing else uses it and there is room.
    pub(crate) fn keep(&self, buffer: Arc<DeviceBuffer>) {
        let Some(buffer) = Arc::into_inner(buffer) else { return };
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = kept.iter().chain([&buffer]).map(DeviceBuffer::bytes).sum::<usize>();
        if bytes <= MOST_BYTES && kept.len() < MOST_BUFFERS {
            kept.push(buffer);
        }
    }

    /// Hands all the buffers to a job, which frees those that it has no use for.
    pub(super) fn take_all(&self) -> Vec<DeviceBuffer> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
