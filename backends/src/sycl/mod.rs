//! The `sycl` device: SPIR-V on a SYCL queue, with a sub-group for each group of lanes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use psyforge_ir::Program;
use psyforge_ir::kernel::{self, Argument, Grid};
use psyforge_ir::passes::{Wrapped, size};
use psyforge_llvm::{Spirv, Target, spirv};
use psyforge_sycl::{Array, Device, DeviceKind, Effort, Error, Kernel, Order, Properties, Queue, Usm};

use crate::backend::Memory;
use crate::builds::Builds;
use crate::gpu::{Driver, Limits};
use crate::{DeviceError, DeviceSpec, SyclSpec, memory};

/// What a compute unit of an Intel GPU holds at once. On a processor, they let a thread take over from a slow one.
const SUB_GROUPS_PER_UNIT: usize = 8;
/// About what the runtime takes to optimise a kernel for one lane.
const OPTIMISING_TIME_PER_STATEMENT: Duration = Duration::from_micros(300);

pub(crate) struct Sycl {
    queue: Queue,
    builds: Arc<Builds>,
    limits: Limits,
}

pub(crate) struct Code {
    first: Arc<Kernel>,
    upgrade: Option<Upgrade>,
}

/// Most single runs end long before the runtime could optimise them. So their kernels are built without that,
/// and built again once they have run for as long as it takes.
struct Upgrade {
    module: Spirv,
    due: Duration,
    /// In microseconds.
    used: AtomicU64,
    kernel: OnceLock<Result<Arc<Kernel>, Error>>,
}

impl Sycl {
    /// Opens a device, or each of its sub-devices.
    pub(crate) fn open(spec: SyclSpec) -> Result<Vec<Sycl>, Error> {
        spec.select()?.iter().map(Sycl::new).collect()
    }

    fn new(device: &Device) -> Result<Sycl, Error> {
        let properties = device.properties();
        let is_cpu = properties.kind == DeviceKind::Cpu;
        let limits = Limits {
            name: DeviceSpec::Sycl(SyclSpec::of(device)).to_string(),
            has_f64: properties.has_f64,
            is_exact: false,
            // A thread of a processor would run a work-group's sub-groups one after another.
            sub_groups: if is_cpu { 1 } else { 4 },
            staged_bytes: (properties.local_bytes as usize / 8).min(24 << 10),
            slice_budget: 1 << 22,
            chunk_bytes: if is_cpu { memory::CHUNK_BYTES } else { 256 << 20 },
        };
        let builds = Builds::of(device)?;
        Ok(Sycl { queue: Queue::new(&builds.context, device, Order::InOrder)?, builds, limits })
    }

    fn properties(&self) -> &Properties {
        self.queue.device().properties()
    }

    fn is_cpu(&self) -> bool {
        self.properties().kind == DeviceKind::Cpu
    }

    /// The name and description of each device, or what is missing.
    pub(crate) fn describe_all() -> Result<Vec<(DeviceSpec, String)>, Error> {
        // This explains why there is none.
        Device::preferred()?;
        let describe = |device: &Device| {
            let properties = device.properties();
            let (name, units) = (&properties.name, properties.compute_units);
            let (gib, lack) =
                (properties.global_bytes >> 30, if properties.has_f64 { "" } else { ", no f64" });
            (
                DeviceSpec::Sycl(SyclSpec::of(device)),
                format!("{name}, {units} compute units, {gib} GiB{lack}"),
            )
        };
        Ok(Device::all()?.iter().map(describe).collect())
    }
}

impl Driver for Sycl {
    type Memory = Array;
    type Code = Code;

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn lanes(&self, program: &Program) -> usize {
        // On a processor, twice as many would run up to half as fast again, but take nearly twice as long to build.
        let best =
            if self.is_cpu() { Target::native().vector_bits() / 32 } else { Target::spirv().lanes(program) };
        self.properties().sub_group_sizes.iter().copied().min_by_key(|size| size.abs_diff(best)).unwrap_or(1)
    }

    fn allocate(&self, bytes: usize, purpose: &'static str) -> Result<Array, DeviceError> {
        Array::zeroed(&self.queue, Usm::Device, Wrapped::layout(bytes)?).map_err(|error| match error {
            Error::OutOfMemory(_) => DeviceError::OutOfMemory { bytes, purpose },
            other => other.into(),
        })
    }

    fn build(&self, kernel: &kernel::Kernel) -> Result<(Code, usize), DeviceError> {
        let module = spirv(kernel)?;
        let (bytes, is_alone) = (module.bytes().len(), kernel.signature().lanes() == 1);
        let first = self.builds.kernel(&module, if is_alone { Effort::Quick } else { Effort::Full })?;
        let due = OPTIMISING_TIME_PER_STATEMENT * size(&kernel.program().body) as u32;
        let upgrade =
            is_alone.then(|| Upgrade { module, due, used: AtomicU64::new(0), kernel: OnceLock::new() });
        Ok((Code { first, upgrade }, bytes))
    }

    fn resident_groups(&self, _: &Code, _: usize, _: usize) -> Result<usize, DeviceError> {
        Ok(self.properties().compute_units * SUB_GROUPS_PER_UNIT / self.limits.sub_groups)
    }

    fn launch(&self, code: &Code, grid: &Grid, arguments: &[Argument<&Array>]) -> Result<(), DeviceError> {
        let run = |kernel: &Kernel| Ok(self.queue.submit(kernel, grid, arguments, &[])?.wait()?);
        match &code.upgrade {
            None => run(&code.first),
            Some(Upgrade { used, due, .. }) if Duration::from_micros(used.load(Relaxed)) < *due => {
                let start = Instant::now();
                run(&code.first).inspect(|()| _ = used.fetch_add(start.elapsed().as_micros() as u64, Relaxed))
            }
            Some(Upgrade { module, kernel, .. }) => run(kernel
                .get_or_init(|| self.builds.kernel(module, Effort::Full))
                .as_ref()
                .map_err(Error::clone)?),
        }
    }
}

impl Memory for Array {
    fn bytes(&self) -> usize {
        self.layout().bytes()
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        Ok(Array::write(self, offset, bytes)?)
    }

    fn read(&self, offset: usize, into: &mut [u8]) -> Result<(), DeviceError> {
        Ok(Array::read(self, offset, into)?)
    }
}
