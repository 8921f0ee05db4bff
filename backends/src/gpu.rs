//! What all GPUs have in common: how a lane program becomes a kernel, and how that is launched.
//!
//! The grid is persistent: it has no more work-groups than can run at once, and its lanes claim items until
//! none is left.

use std::sync::Arc;

use psyforge_ir::kernel::{Argument, Grid, Kernel};
use psyforge_ir::passes::{LaneProgram, Wrapped, wrap};
use psyforge_ir::{Program, Type};

use crate::backend::{Backend, LoadedProgram, Memory, Worker, downcast};
use crate::launch::mapping::Machine;
use crate::pool::Pool;
use crate::{DeviceError, DeviceOptions};

/// Keeps the lines that a printing kernel writes in one round within its log.
const MOST_PRINTING_LANES: usize = 2048;
/// The most that one argument may hold.
const MOST_FRAME_BYTES: u64 = 8 << 30;

/// What differs between one driver and another.
pub(crate) trait Driver: Send + Sync + 'static {
    type Memory: Memory;
    type Code: Send + Sync;

    fn limits(&self) -> &Limits;

    /// The size of sub-group that suits a program.
    fn lanes(&self, program: &Program) -> usize;

    /// Zeroed memory.
    fn allocate(&self, bytes: usize, purpose: &'static str) -> Result<Self::Memory, DeviceError>;

    /// The compiled kernel, and the size of its code.
    fn build(&self, kernel: &Kernel) -> Result<(Self::Code, usize), DeviceError>;

    /// How many work-groups of this size, with this much local memory, can run at once.
    fn resident_groups(
        &self,
        code: &Self::Code,
        items: usize,
        local_bytes: usize,
    ) -> Result<usize, DeviceError>;

    /// Checks a launch, runs it and waits for it.
    fn launch(
        &self,
        code: &Self::Code,
        grid: &Grid,
        arguments: &[Argument<&Self::Memory>],
    ) -> Result<(), DeviceError>;
}

/// What a device has, and what suits it.
pub(crate) struct Limits {
    /// The name of the device in messages.
    pub name: String,
    pub has_f64: bool,
    /// Whether its arithmetic is known to be that of IEEE 754.
    pub is_exact: bool,
    /// The sub-groups in a work-group.
    pub sub_groups: usize,
    /// More local memory than this for each work-group would leave room for too few.
    pub shared_bytes: usize,
    pub machine: Machine,
    pub slice_budget: u32,
    pub chunk_bytes: usize,
}

pub(crate) struct Gpu<D> {
    driver: Arc<D>,
    options: DeviceOptions,
}

impl<D: Driver> Gpu<D> {
    pub(crate) fn backend(driver: D, options: &DeviceOptions) -> Arc<dyn Backend> {
        Arc::new(Gpu { driver: Arc::new(driver), options: options.clone() })
    }
}

impl<D: Driver> Backend for Gpu<D> {
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, DeviceError> {
        Ok(Box::new(self.driver.allocate(bytes, "a buffer on the device")?))
    }

    fn lanes(&self, program: &Program) -> usize {
        self.driver.lanes(program)
    }

    fn host_threads(&self) -> usize {
        crate::transfer::threads_beside_gpu()
    }

    fn machine(&self) -> Machine {
        let machine = self.driver.limits().machine;
        if self.options.shared_memory { machine } else { machine.without_local_memory() }
    }

    fn slice_budget(&self) -> u32 {
        self.driver.limits().slice_budget
    }

    fn chunk_bytes(&self) -> usize {
        self.driver.limits().chunk_bytes
    }

    fn is_exact(&self) -> bool {
        self.driver.limits().is_exact
    }

    fn load(&self, lane_program: LaneProgram) -> Result<Box<dyn LoadedProgram>, DeviceError> {
        let (limits, lanes) = (self.driver.limits(), lane_program.lanes);
        if !limits.has_f64 && lane_program.program.uses(Type::F64) {
            return Err(DeviceError::InvalidOption(format!(
                "device `{}` has no f64, which kernel `{}` needs; choose precision f32 and rng fast, and \
                 another device for means, searches and fits, which add up in f64",
                limits.name, lane_program.program.name
            )));
        }
        let wrapped = wrap(&lane_program).map_err(DeviceError::internal)?;
        let (code, code_bytes) = self.driver.build(&wrapped.kernel)?;
        let groups = wrapped.kernel.signature().groups();
        let wanted = match lane_program.log.is_silent() {
            _ if wrapped.kernel.signature().is_scalar()
                || groups.is_some_and(|groups| groups.meeting > 1) =>
            {
                1
            }
            true => usize::MAX,
            false => MOST_PRINTING_LANES / lanes,
        };
        let memory = (self.options.lane_memory as u64).min(MOST_FRAME_BYTES) as usize;
        let most_frames = wanted.min(memory / wrapped.frame_bytes().max(1)).max(1);
        // Where work items cooperate, a work-group or the whole grid has one group of lanes.
        let group_lanes = if groups.is_some() { lanes } else { limits.sub_groups.min(most_frames) * lanes };
        let mut kernel = GpuKernel {
            driver: self.driver.clone(),
            wrapped,
            code,
            code_bytes,
            group_items: groups.map_or(group_lanes, |groups| groups.items),
            group_lanes,
            most_lanes: most_frames.saturating_mul(lanes),
            shared_bytes: if self.options.shared_memory { limits.shared_bytes } else { 0 },
            frames: Pool::new(),
        };
        kernel.most_lanes = kernel.groups_for(usize::MAX, 0)? * group_lanes;
        Ok(Box::new(kernel))
    }
}

struct GpuKernel<D: Driver> {
    driver: Arc<D>,
    wrapped: Wrapped,
    code: D::Code,
    code_bytes: usize,
    /// The work items and the lanes of a work-group, and the most lanes in a grid.
    group_items: usize,
    group_lanes: usize,
    most_lanes: usize,
    shared_bytes: usize,
    frames: Pool<D::Memory>,
}

impl<D: Driver> GpuKernel<D> {
    /// The work-groups that have lanes of their own, in a launch of so many items.
    fn groups_for(&self, items: usize, local_bytes: usize) -> Result<usize, DeviceError> {
        let resident = self.driver.resident_groups(&self.code, self.group_items, local_bytes)?;
        Ok(resident.min(items.div_ceil(self.group_lanes)).min(self.most_lanes / self.group_lanes).max(1))
    }
}

impl<D: Driver> LoadedProgram for GpuKernel<D> {
    fn code_bytes(&self) -> usize {
        self.code_bytes
    }

    fn worker_lanes(&self) -> usize {
        self.most_lanes
    }

    fn worker<'a>(
        &'a self,
        items: u32,
        buffers: &[&'a dyn Memory],
    ) -> Result<Box<dyn Worker + 'a>, DeviceError> {
        let sized: Vec<_> =
            downcast::<D::Memory>(buffers)?.into_iter().map(|memory| (memory, memory.bytes())).collect();
        let arguments = self.wrapped.arguments(&sized, self.shared_bytes)?;
        let groups = self.groups_for(items as usize, arguments.iter().map(Argument::local_bytes).sum())?;
        let signature = self.wrapped.kernel.signature();
        let meeting = signature.groups().map_or(1, |groups| groups.meeting);
        let grid = Grid::nd_range(&[groups * meeting * self.group_items], &[self.group_items])?;

        let frame_bytes = (groups * self.group_lanes / signature.lanes() * self.wrapped.frame_bytes()).max(8);
        let frames = match self.frames.take().filter(|spare| spare.bytes() >= frame_bytes) {
            Some(spare) => spare,
            None => self.driver.allocate(frame_bytes, "the frames of lanes on the device")?,
        };
        Ok(Box::new(Launch { kernel: self, grid, arguments, frames }))
    }
}

struct Launch<'a, D: Driver> {
    kernel: &'a GpuKernel<D>,
    grid: Grid,
    arguments: Vec<Argument<&'a D::Memory>>,
    frames: D::Memory,
}

impl<D: Driver> Worker for Launch<'_, D> {
    fn run_slice(&mut self) -> Result<(), DeviceError> {
        let frames = Argument::Array(&self.frames, Wrapped::layout(self.frames.bytes())?);
        self.kernel.driver.launch(&self.kernel.code, &self.grid, &[&self.arguments[..], &[frames]].concat())
    }

    fn retire(self: Box<Self>) {
        self.kernel.frames.put(self.frames);
    }
}
