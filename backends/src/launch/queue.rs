//! The items of a launch, which workers take in ranges that shrink towards the end.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::DeviceError;

/// How often a calling thread that has run out of work looks up.
const WAIT: Duration = Duration::from_millis(20);
/// The most items for each lane that a worker takes at once, in case they turn out slow.
const MOST_ITEMS_PER_LANE: usize = 256;

/// Called on the calling thread between slices, with the number of items finished.
pub(crate) type Between<'a> = dyn FnMut(u32) -> Result<(), DeviceError> + 'a;

pub(crate) struct Queue {
    pub items: u32,
    /// The lanes of all workers that may take part.
    lanes: usize,
    next: AtomicU32,
    pub finished: AtomicU32,
    pub workers_used: AtomicUsize,
    stop: AtomicBool,
}

impl Queue {
    pub(crate) fn new(items: u32, lanes: usize) -> Queue {
        let (next, finished, workers_used, stop) = Default::default();
        Queue { items, lanes, next, finished, workers_used, stop }
    }

    /// A range for a worker of so many lanes. A worker that is alone gets everything.
    pub(crate) fn take(&self, lanes: usize) -> Option<Range<u32>> {
        let end_from = |start: u32| {
            let left = (self.items - start) as usize;
            let share = (left / (4 * self.lanes.max(1))).clamp(1, MOST_ITEMS_PER_LANE) * lanes;
            start + if lanes >= self.lanes { left } else { share.min(left) } as u32
        };
        let advance = |start| (start < self.items).then(|| end_from(start));
        let start = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..end_from(start))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.next.load(Relaxed) == self.items
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Relaxed)
    }

    /// Unless `work` succeeds, even if it panics, all workers stop after their slice.
    pub(crate) fn or_stop<T>(&self, work: impl FnOnce() -> Result<T, DeviceError>) -> Result<T, DeviceError> {
        let stop = StopOnDrop(self);
        work().inspect(|_| std::mem::forget(stop))
    }

    /// Takes in the reports of other threads until all have ended, and goes on calling `between`.
    pub(crate) fn gather<T>(
        &self,
        reports: &Receiver<Result<T, DeviceError>>,
        between: &mut Between,
    ) -> Result<Vec<T>, DeviceError> {
        let mut gathered = Vec::new();
        loop {
            match reports.recv_timeout(WAIT) {
                Ok(outcome) => gathered.push(outcome?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(gathered),
            }
            between(self.finished.load(Relaxed))?;
        }
    }
}

struct StopOnDrop<'a>(&'a Queue);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, Relaxed);
    }
}
