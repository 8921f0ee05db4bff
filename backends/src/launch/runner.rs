//! Runs one kernel over a range of items, slice by slice, on as many threads as are worth waking.

use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use psyforge_ir::passes::{Control, LaneProgram, Log, frame_bytes};

use super::queue::{Between, Queue};
use crate::backend::{LoadedProgram, Memory};
use crate::pool::Pool;
use crate::{Device, DeviceError};

/// A launch that ends sooner than this is not worth waking threads for.
const WAKE_AFTER: Duration = Duration::from_micros(50);
/// The shortest and the longest time that a slice should take. A shorter slice raises the next slice's budget of work,
/// and a longer slice lowers it.
const SLICE_TIMES: (Duration, Duration) = (Duration::from_millis(8), Duration::from_millis(40));

thread_local! {
    static MOST_THREADS: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Lets each launch that `work` makes use at most so many threads, because other callers are busy on the other cores.
pub fn with_threads<T>(threads: usize, work: impl FnOnce() -> T) -> T {
    let before = MOST_THREADS.replace(threads.max(1));
    let result = work();
    MOST_THREADS.set(before);
    result
}

/// A kernel, and what its launches reuse.
pub(crate) struct Runner {
    pub device: Device,
    pub kernel: Box<dyn LoadedProgram>,
    pub lanes: usize,
    pub budget: u32,
    /// How many threads the device and its memory budget allow.
    threads: usize,
    log: Log,
    control_bytes: usize,
    controls: Pool<Box<dyn Memory>>,
}

impl Runner {
    pub(crate) fn new(
        device: &Device,
        lane_program: LaneProgram,
        threads: usize,
    ) -> Result<Runner, DeviceError> {
        let group_bytes = frame_bytes(&lane_program.program) * lane_program.lanes;
        let groups = device.options().lane_memory / group_bytes.max(1);
        if groups == 0 {
            let purpose = "one group of lanes within the lane memory budget";
            return Err(DeviceError::OutOfMemory { bytes: group_bytes, purpose });
        }
        Ok(Runner {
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

    /// How many threads are worth using for so many items.
    fn threads_for(&self, items: u32) -> usize {
        self.threads.min(MOST_THREADS.get()).min((items as usize).div_ceil(self.lanes))
    }

    /// How many lanes those threads have in all.
    pub(crate) fn lanes_for(&self, items: u32) -> usize {
        self.threads_for(items) * self.kernel.worker_lanes()
    }

    /// Takes items from a queue until it is empty, and runs them to their ends.
    pub(crate) fn serve(
        &self,
        queue: &Queue,
        buffers: &[&dyn Memory],
        between: &mut Between,
    ) -> Result<(), DeviceError> {
        match self.threads_for(queue.items) {
            0 | 1 => self.work(queue, buffers, between),
            threads => self.device.with_helpers(|pool| {
                pool.in_place_scope(|scope| {
                    queue.or_stop(|| self.lead(scope, threads - 1, queue, buffers, between))
                })
            }),
        }
    }

    /// Works on the calling thread, and wakes the helper threads once the work has lasted [`WAKE_AFTER`]. Then waits for
    /// the helpers to finish.
    fn lead<'scope>(
        &'scope self,
        scope: &rayon::Scope<'scope>,
        helpers: usize,
        queue: &'scope Queue,
        buffers: &'scope [&dyn Memory],
        between: &mut Between,
    ) -> Result<(), DeviceError> {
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
        queue.gather(&reports, between).map(drop)
    }

    /// Feeds one worker from the queue until both are empty.
    fn work(&self, queue: &Queue, buffers: &[&dyn Memory], between: &mut Between) -> Result<(), DeviceError> {
        let take = || queue.take(self.kernel.worker_lanes());
        let Some(mut range) = take() else { return Ok(()) };
        queue.workers_used.fetch_add(1, Relaxed);
        let memory = self.controls.take_or(|| self.device.backend().allocate(self.control_bytes))?;
        let mut worker = self.kernel.worker(queue.items, &[buffers, &[&*memory; 2]].concat())?;
        // The first slice is short in case its operations are slow, and shorter still so that any helpers start early.
        let (mut budget, mut busy) = (self.budget.div_ceil(if self.threads > 1 { 64 } else { 4 }), 0);
        while !(range.is_empty() && busy == 0) {
            if queue.is_stopped() {
                return Err(DeviceError::Interrupted);
            }
            let (next, end, drain) = (range.start, range.end, queue.is_empty());
            memory.write(0, &Control { next, end, budget, drain, busy: 0, lines: 0 }.encode())?;
            let start = Instant::now();
            worker.run_slice()?;
            let mut bytes = [0; Control::BYTES];
            memory.read(0, &mut bytes)?;
            let after = Control::decode(bytes);
            budget = self.next_budget(budget, start.elapsed());
            self.print(&*memory, after.lines)?;

            range.start = after.next.min(end);
            let finished = range.start - next + std::mem::replace(&mut busy, after.busy) - busy;
            if range.is_empty() {
                range = take().unwrap_or(range);
            }
            between(queue.finished.fetch_add(finished, Relaxed) + finished)?;
        }
        worker.retire();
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
