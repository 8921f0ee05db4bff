//! A compiled program, and its launches.

use std::fmt;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use psyforge_ir::passes::{Control, Request, frame_bytes, size};
use psyforge_ir::{BufferDecl, Program};

use super::multi_device::MultiDevice;
use super::plan::Plan;
use crate::backend::Memory;
use crate::pool::Pool;
use crate::{Device, DeviceBuffer, DeviceError, Parallelism};

const MOST_ITEMS: u32 = 1 << 30;
/// The least time between two calls of a launch's `watch`.
const WATCH_INTERVAL: Duration = Duration::from_millis(5);

/// How far a launch has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchProgress {
    /// The items finished.
    pub items: u64,
    /// The evaluations done and their total, while a map has the lanes.
    pub map: Option<(u64, u64)>,
}

/// What a launch used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchReport {
    /// The most threads of the host that ran items or a map's evaluations. A GPU needs one.
    pub threads: usize,
    /// The widest group of lanes.
    pub lanes: usize,
}

/// What compiling made, and how long it took.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileStats {
    /// The kernels: one for the items, and one for each map that takes the lanes.
    pub kernels: usize,
    /// The statements of all kernels, after the passes.
    pub statements: usize,
    /// The widest group of lanes.
    pub lanes: usize,
    /// How the work is laid out on the device, in words.
    pub mapping: String,
    /// The largest frame of one lane.
    pub frame_bytes: usize,
    /// The size of the object code, PTX or SPIR-V.
    pub code_bytes: usize,
    /// The time in the IR's verifier and passes.
    pub passes: Duration,
    /// The time in LLVM and the loader.
    pub codegen: Duration,
}

/// A program compiled for a device. Dropping it frees the code.
pub struct Executable {
    device: Device,
    buffers: Vec<BufferDecl>,
    main: MultiDevice,
    /// The kernel and the count of each map that takes the lanes.
    maps: Vec<(MultiDevice, u64)>,
    /// The sizes of the buffers through which `main` and the maps talk, and spare sets of them.
    mailbox_bytes: Vec<usize>,
    mailboxes: Pool<Vec<DeviceBuffer>>,
    stats: CompileStats,
}

impl Executable {
    pub(crate) fn new(
        device: &Device,
        program: &Program,
        parallelism: Parallelism,
    ) -> Result<Self, DeviceError> {
        let start = Instant::now();
        let plan_for = |member: &Device| {
            Plan::new(program, parallelism, member.backend().machine(), &|program| {
                member.backend().lanes(program)
            })
        };
        let plans = device.members().map(plan_for).collect::<Result<Vec<_>, _>>()?;
        let plan = &plans[0];
        let mut stats =
            CompileStats { passes: start.elapsed(), mapping: plan.describe(), ..CompileStats::default() };
        for lane_program in plan.lane_programs() {
            stats.kernels += 1;
            stats.statements += size(&lane_program.program.body);
            stats.lanes = stats.lanes.max(lane_program.lanes);
            stats.frame_bytes = stats.frame_bytes.max(frame_bytes(&lane_program.program));
        }
        let mailbox = &plan.main.arguments()[program.buffers.len()..];
        let mailbox_bytes = mailbox.iter().map(|buffer| buffer.min_bytes).collect();

        let start = Instant::now();
        let counts: Vec<u64> = plan.maps.iter().map(|&(_, count)| count).collect();
        let mut kernels: Vec<_> = plans.into_iter().map(Plan::into_lane_programs).collect();
        let mut next = |parallel| {
            MultiDevice::new(device, kernels.iter_mut().flat_map(Iterator::next).collect(), parallel)
        };
        let main = next(parallelism != Parallelism::Maps)?;
        let maps: Vec<_> =
            counts.into_iter().map(|count| Ok((next(true)?, count))).collect::<Result<_, DeviceError>>()?;
        stats.codegen = start.elapsed();
        let runners = maps.iter().map(|(kernel, _)| kernel).chain([&main]).flat_map(MultiDevice::runners);
        stats.code_bytes = runners.map(|runner| runner.kernel.code_bytes()).sum();

        let (device, buffers) = (device.clone(), program.buffers.clone());
        Ok(Executable { device, buffers, main, maps, mailbox_bytes, mailboxes: Pool::new(), stats })
    }

    /// What compiling made.
    pub fn stats(&self) -> &CompileStats {
        &self.stats
    }

    /// Makes kernels pause after about so many operations. Results do not depend on it.
    pub fn set_slice_budget(&mut self, operations: u32) {
        for kernel in self.maps.iter_mut().map(|(kernel, _)| kernel).chain([&mut self.main]) {
            kernel.set_budget(operations.min(Control::MOST_BUDGET));
        }
    }

    /// The buffers that the program declares.
    pub fn buffers(&self) -> &[BufferDecl] {
        &self.buffers
    }

    /// Runs up to 2^30 items, and waits for them. `find` gives the buffer for each name that the program declares.
    ///
    /// `watch` is called on this thread many times a second, even while a single item runs on. If it
    /// breaks, the launch ends in [`DeviceError::Interrupted`] with some items unfinished.
    pub fn launch_by_name<'b>(
        &self,
        items: u32,
        find: impl Fn(&str) -> Option<&'b DeviceBuffer>,
        watch: &mut dyn FnMut(LaunchProgress) -> ControlFlow<()>,
    ) -> Result<LaunchReport, DeviceError> {
        self.run(items, &mut self.buffers.iter().map(|declared| find(&declared.name)), watch)
    }

    /// Like [`launch_by_name`](Self::launch_by_name), for a caller that wrote the program itself and lists the buffers
    /// in the order of their declarations.
    pub fn launch(
        &self,
        items: u32,
        buffers: &[&DeviceBuffer],
        watch: &mut dyn FnMut(LaunchProgress) -> ControlFlow<()>,
    ) -> Result<LaunchReport, DeviceError> {
        if buffers.len() != self.buffers.len() {
            let message = format!("the program takes {} buffers, not {}", self.buffers.len(), buffers.len());
            return Err(DeviceError::InvalidArgument(message));
        }
        self.run(items, &mut buffers.iter().copied().map(Some), watch)
    }

    fn run(
        &self,
        items: u32,
        buffers: &mut dyn Iterator<Item = Option<&DeviceBuffer>>,
        watch: &mut dyn FnMut(LaunchProgress) -> ControlFlow<()>,
    ) -> Result<LaunchReport, DeviceError> {
        if items > MOST_ITEMS {
            let message = format!("a launch takes at most {MOST_ITEMS} items, not {items}");
            return Err(DeviceError::InvalidArgument(message));
        }
        let mut memories: Vec<&dyn Memory> =
            Vec::with_capacity(self.buffers.len() + self.mailbox_bytes.len());
        for (buffer, declared) in buffers.zip(&self.buffers) {
            memories.push(self.check(buffer, declared).map_err(DeviceError::InvalidArgument)?.memory());
        }
        let allocate = || self.mailbox_bytes.iter().map(|&bytes| self.device.allocate(bytes)).collect();
        let mailbox: Vec<DeviceBuffer> = self.mailboxes.take_or(allocate)?;
        memories.extend(mailbox.iter().map(DeviceBuffer::memory));

        let mut last_watched: Option<Instant> = None;
        let mut tell = |items: u32, map| {
            if last_watched.is_some_and(|last| last.elapsed() < WATCH_INTERVAL) {
                return Ok(());
            }
            last_watched = Some(Instant::now());
            match watch(LaunchProgress { items: items.into(), map }) {
                ControlFlow::Continue(()) => Ok(()),
                ControlFlow::Break(()) => Err(DeviceError::Interrupted),
            }
        };
        let mut report = LaunchReport { threads: 0, lanes: self.main.primary.lanes };
        let threads = self.main.run(items, &memories, &mut |finished| {
            let Some(request) = mailbox.first().map_or(Ok(None), take_request)? else {
                return tell(finished, None);
            };
            let (kernel, total) = &self.maps[request.child];
            let mut between = |done| tell(finished, Some((request.first + u64::from(done), *total)));
            report.threads = report.threads.max(kernel.run(request.count, &memories, &mut between)?);
            report.lanes = report.lanes.max(kernel.primary.lanes);
            Ok(())
        })?;
        self.mailboxes.put(mailbox);
        Ok(LaunchReport { threads: threads.max(report.threads), ..report })
    }

    /// Refuses a buffer that is missing, on another device or too small.
    fn check<'b>(
        &self,
        buffer: Option<&'b DeviceBuffer>,
        BufferDecl { name, min_bytes, .. }: &BufferDecl,
    ) -> Result<&'b DeviceBuffer, String> {
        let buffer = buffer.ok_or_else(|| format!("nothing is bound to the buffer `{name}`"))?;
        if buffer.spec() != self.device.spec() {
            return Err(format!("buffer `{name}` is on `{}`, not `{}`", buffer.spec(), self.device.spec()));
        }
        if buffer.bytes() < *min_bytes {
            return Err(format!("buffer `{name}` needs {min_bytes} bytes, not {}", buffer.bytes()));
        }
        Ok(buffer)
    }
}

/// What the paused kernel asks for, if anything.
fn take_request(snapshot: &DeviceBuffer) -> Result<Option<Request>, DeviceError> {
    let mut bytes = [0; Request::BYTES];
    snapshot.read(0, &mut bytes)?;
    let request = Request::decode(bytes);
    if request.is_some() {
        snapshot.memory().write(0, &Request::TAKEN)?;
    }
    Ok(request)
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executable").field("device", &self.device).field("stats", &self.stats).finish()
    }
}
