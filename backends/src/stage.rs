//! Runs one kernel over a range of items, slice by slice, on as many threads as are worth waking.

use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use psyforge_ir::passes::{Control, LaneProgram, Log, frame_bytes};

use crate::backend::{Kernel, Memory};
use crate::pool::Pool;
use crate::{Device, DeviceError};

/// A launch that ends sooner than this is not worth waking threads for.
const WAKE_AFTER: Duration = Duration::from_micros(50);
/// The budget grows after a slice shorter than the first, and shrinks after one longer than the second.
const SLICE_TIMES: (Duration, Duration) = (Duration::from_millis(8), Duration::from_millis(40));
/// How often a calling thread that has run out of work looks up.
const WAIT: Duration = Duration::from_millis(20);
/// The most items for each lane that a thread takes at once, in case they turn out slow.
const MOST_ITEMS_PER_LANE: u32 = 256;

/// Called on the calling thread between slices, with the number of items finished.
pub(crate) type Between<'a> = dyn FnMut(u32) -> Result<(), DeviceError> + 'a;

/// A kernel, and what its launches reuse.
pub(crate) struct Stage {
    device: Device,
    pub kernel: Box<dyn Kernel>,
    pub lanes: usize,
    pub budget: u32,
    /// How many threads the device and its memory budget allow.
    threads: usize,
    log: Log,
    control_bytes: usize,
    controls: Pool<Box<dyn Memory>>,
}

impl Stage {
    pub(crate) fn new(
        device: &Device,
        lane_program: LaneProgram,
        threads: usize,
    ) -> Result<Stage, DeviceError> {
        let group_bytes = frame_bytes(&lane_program.program) * lane_program.lanes;
        let groups = device.options().lane_memory / group_bytes.max(1);
        if groups == 0 {
            let purpose = "one group of lanes within the lane memory budget";
            return Err(DeviceError::OutOfMemory { bytes: group_bytes, purpose });
        }
        Ok(Stage {
            device: device.clone(),
            lanes: lane_program.lanes,
            budget: device.backend().slice_budget(),
            threads: threads.min(groups),
            log: lane_program.log.clone(),
            control_bytes: lane_program.control_bytes(),
            controls: Pool::new(),
            kernel: device.backend().load(lane_program)?,
        })
    }

    /// Runs the items to their ends, and gives the number of threads that ran any.
    pub(crate) fn run(
        &self,
        items: u32,
        buffers: &[&dyn Memory],
        between: &mut Between,
    ) -> Result<usize, DeviceError> {
        let threads = self.threads.min((items as usize).div_ceil(self.lanes));
        let queue = Queue::new(items, self.lanes as u32, threads as u32);
        if threads <= 1 {
            self.work(&queue, buffers, between)?;
        } else {
            self.device.with_helpers(|pool| {
                pool.in_place_scope(|scope| self.lead(scope, threads - 1, &queue, buffers, between))
            })?;
        }
        Ok(queue.threads_used.into_inner())
    }

    /// Works on the calling thread, wakes the helpers if that lasts, and then waits for them.
    fn lead<'scope>(
        &'scope self,
        scope: &rayon::Scope<'scope>,
        helpers: usize,
        queue: &'scope Queue,
        buffers: &'scope [&dyn Memory],
        between: &mut Between,
    ) -> Result<(), DeviceError> {
        // However this returns, even by a panic in `between`, the helpers stop after their slice.
        let _stop = StopOnDrop(queue);
        let (report, reports) = mpsc::channel();
        let (mut report, start) = (Some(report), Instant::now());
        self.work(queue, buffers, &mut |finished| {
            if let Some(report) = report.take_if(|_| start.elapsed() > WAKE_AFTER && !queue.is_empty()) {
                for report in std::iter::repeat_n(report, helpers) {
                    scope.spawn(move |_| _ = report.send(self.work(queue, buffers, &mut |_| Ok(()))));
                }
            }
            reports.try_iter().collect::<Result<(), _>>()?;
            between(finished)
        })?;
        drop(report);
        loop {
            match reports.recv_timeout(WAIT) {
                Ok(outcome) => outcome?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            between(queue.finished.load(Relaxed))?;
        }
    }

    /// Feeds one crew from the queue until both are empty.
    fn work(&self, queue: &Queue, buffers: &[&dyn Memory], between: &mut Between) -> Result<(), DeviceError> {
        let Some(mut range) = queue.take() else { return Ok(()) };
        queue.threads_used.fetch_add(1, Relaxed);
        let memory = self.controls.take_or(|| self.device.backend().allocate(self.control_bytes))?;
        let mut crew = self.kernel.crew(queue.items, &[buffers, &[&*memory; 2]].concat())?;
        // A short first slice lets the helpers start early.
        let (mut budget, mut busy) = (self.budget.div_ceil(64), 0);
        while !(range.is_empty() && busy == 0) {
            if queue.stop.load(Relaxed) {
                return Err(DeviceError::Interrupted);
            }
            let (next, end, drain) = (range.start, range.end, queue.is_empty());
            memory.write(0, &Control { next, end, budget, drain, busy: 0, lines: 0 }.encode())?;
            let start = Instant::now();
            crew.run_slice()?;
            let mut bytes = [0; Control::BYTES];
            memory.read(0, &mut bytes)?;
            let after = Control::decode(bytes);
            budget = self.next_budget(budget, start.elapsed());
            self.print(&*memory, after.lines)?;

            range.start = after.next.min(end);
            let finished = range.start - next + std::mem::replace(&mut busy, after.busy) - busy;
            if range.is_empty() {
                range = queue.take().unwrap_or(range);
            }
            between(queue.finished.fetch_add(finished, Relaxed) + finished)?;
        }
        crew.retire();
        self.controls.put(memory);
        Ok(())
    }

    fn next_budget(&self, budget: u32, took: Duration) -> u32 {
        match took {
            _ if took < SLICE_TIMES.0 => budget.saturating_mul(4).min(self.budget),
            _ if took > SLICE_TIMES.1 => budget.div_ceil(2),
            _ => budget,
        }
    }

    fn print(&self, control: &dyn Memory, lines: u32) -> Result<(), DeviceError> {
        if lines > 0 {
            let mut bytes = vec![0; self.log.bytes(lines)];
            control.read(Control::BYTES, &mut bytes)?;
            let text = self.log.decode(lines, &bytes).join("\n") + "\n";
            // A closed standard error is no reason to lose the results.
            _ = std::io::stderr().write_all(text.as_bytes());
        }
        Ok(())
    }
}

/// The items of a launch, which threads take in ranges that shrink towards the end.
struct Queue {
    items: u32,
    lanes: u32,
    threads: u32,
    next: AtomicU32,
    finished: AtomicU32,
    threads_used: AtomicUsize,
    stop: AtomicBool,
}

impl Queue {
    fn new(items: u32, lanes: u32, threads: u32) -> Queue {
        let (next, finished, threads_used, stop) = Default::default();
        Queue { items, lanes, threads, next, finished, threads_used, stop }
    }

    fn take(&self) -> Option<Range<u32>> {
        let end_from = |start: u32| match self.threads {
            0 | 1 => self.items,
            threads => {
                let per_lane = (self.items - start) / (4 * threads * self.lanes);
                self.items.min(start + per_lane.clamp(1, MOST_ITEMS_PER_LANE) * self.lanes)
            }
        };
        let advance = |start| (start < self.items).then(|| end_from(start));
        let start = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..end_from(start))
    }

    fn is_empty(&self) -> bool {
        self.next.load(Relaxed) == self.items
    }
}

struct StopOnDrop<'a>(&'a Queue);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, Relaxed);
    }
}
