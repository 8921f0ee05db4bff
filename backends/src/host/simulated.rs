//! The `host` device with several lanes: a small GPU, whose launches the interpreter simulates.

use psyforge_ir::kernel::{Argument, Grid, Kernel, simulate};
use psyforge_ir::{Program, Storage};

use crate::gpu::{Driver, Limits};
use crate::launch::mapping::{self, Machine};
use crate::{DeviceError, memory};

/// Enough that work-groups, and the sub-groups within each, must share out items and frames.
const WORK_GROUPS: usize = 3;
const SUB_GROUPS: usize = 2;

pub(crate) struct SimulatedGpu {
    lanes: usize,
    limits: Limits,
}

impl SimulatedGpu {
    pub(crate) fn new(lanes: usize) -> SimulatedGpu {
        let limits = Limits {
            name: "host".into(),
            has_f64: true,
            is_exact: true,
            sub_groups: SUB_GROUPS,
            shared_bytes: 24 << 10,
            machine: Machine::Gpu(mapping::Gpu {
                multiprocessors: WORK_GROUPS as u32,
                lanes: lanes as u32,
                group_items: 8 * lanes as u32,
                local_bytes: 24 << 10,
                has_tiles: true,
                has_grid_barrier: true,
            }),
            slice_budget: (1 << 19) / (WORK_GROUPS * SUB_GROUPS * lanes) as u32,
            chunk_bytes: memory::CHUNK_BYTES,
        };
        SimulatedGpu { lanes, limits }
    }
}

impl Driver for SimulatedGpu {
    type Memory = Storage;
    type Code = Kernel;

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn lanes(&self, _: &Program) -> usize {
        self.lanes
    }

    fn allocate(&self, bytes: usize, purpose: &'static str) -> Result<Storage, DeviceError> {
        memory::check_room(bytes, purpose).map(|()| Storage::zeroed(bytes))
    }

    fn build(&self, kernel: &Kernel) -> Result<(Kernel, usize), DeviceError> {
        Ok((kernel.clone(), 0))
    }

    fn resident_groups(&self, _: &Kernel, _: usize, _: usize) -> Result<usize, DeviceError> {
        Ok(WORK_GROUPS)
    }

    fn launch(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        arguments: &[Argument<&Storage>],
    ) -> Result<(), DeviceError> {
        Ok(simulate(kernel, grid, arguments)?)
    }
}

#[cfg(test)]
mod tests {
    use psyforge_ir::{Access, Builder, Type};

    use super::*;
    use crate::gpu::Gpu;
    use crate::{Device, DeviceOptions, DeviceSpec, Parallelism};

    #[test]
    fn a_device_without_f64_says_so_and_suggests_f32() {
        let (options, mut gpu) = (DeviceOptions::default(), SimulatedGpu::new(4));
        gpu.limits.has_f64 = false;
        let device = Device::new(DeviceSpec::Host, &options, Gpu::backend(gpu, &options), Vec::new());
        let compile = |ty| {
            let b = Builder::new("halves");
            b.store(b.buffer("out", Access::Write, 0), b.item(), b.div(b.convert(b.item(), ty), 2.0));
            device.compile(&b.finish(), Parallelism::Items)
        };
        assert!(compile(Type::F32).is_ok());
        let message = compile(Type::F64).unwrap_err().to_string();
        assert!(message.contains("has no f64") && message.contains("precision f32"), "{message}");
    }
}
