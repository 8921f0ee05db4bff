//! The `sycl` device: SPIR-V on a SYCL queue, with a sub-group for each group of lanes.

mod builds;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use psyforge_ir::Program;
use psyforge_ir::kernel::{self, Argument, Grid};
use psyforge_ir::passes::{Cooperation, Mapping, Wrapped, size};
use psyforge_llvm::{SUB_GROUP_LANES, Spirv, Target, spirv};
use psyforge_sycl::{
    Array, BuiltKernel, Device, DeviceKind, Effort, Error, Order, Partition, Properties, Queue, Usm,
};

use self::builds::Builds;
use crate::backend::{Backend, Memory};
use crate::gpu::{Driver, Gpu, Limits};
use crate::launch::mapping::{self, Machine, Processor};
use crate::spec::intern;
use crate::{DeviceError, DeviceOptions, DeviceSpec, SyclSpec, memory};

/// What a compute unit of an Intel GPU holds at once. On a processor, they let a thread take over from a slow one.
const SUB_GROUPS_PER_UNIT: usize = 8;
/// Twice the largest work-group that is launched on a GPU. Those of all Intel's GPUs can be that large.
const GPU_GROUP_ITEMS: u32 = 512;
/// About what the runtime takes to optimise a kernel for one lane.
const OPTIMISING_TIME_PER_STATEMENT: Duration = Duration::from_micros(300);

struct Sycl {
    queue: Queue,
    builds: Arc<Builds>,
    limits: Limits,
}

struct Code {
    first: Arc<BuiltKernel>,
    upgrade: Option<Upgrade>,
}

/// Most single runs end long before the runtime could optimise them. So their kernels are built without that,
/// and built again once they have run for as long as it takes.
struct Upgrade {
    module: Spirv,
    due: Duration,
    /// In microseconds.
    used: AtomicU64,
    kernel: OnceLock<Result<Arc<BuiltKernel>, Error>>,
}

/// The back end of a device, or of each of its sub-devices. If it is unavailable, the error says what is missing.
pub(crate) fn open(spec: SyclSpec, options: &DeviceOptions) -> Result<Vec<Arc<dyn Backend>>, DeviceError> {
    let opened = select(spec).and_then(|devices| {
        devices.iter().map(Sycl::new).map(|sycl| Ok(Gpu::backend(sycl?, options))).collect()
    });
    opened.map_err(|error| match error {
        Error::Invalid(fault) => {
            DeviceError::InvalidOption(format!("device `{}`: {fault}", DeviceSpec::Sycl(spec)))
        }
        missing => DeviceError::Unavailable(missing.to_string()),
    })
}

/// The name and description of each device, or what is missing.
pub(crate) fn describe_all() -> Result<Vec<(DeviceSpec, String)>, String> {
    let describe = |device: &Device| {
        let properties = device.properties();
        let (name, units) = (&properties.name, properties.compute_units);
        let (gib, lack) = (properties.global_bytes >> 30, if properties.has_f64 { "" } else { ", no f64" });
        (name_of(device), format!("{name}, {units} compute units, {gib} GiB{lack}"))
    };
    // If there is no device, asking for the preferred one says why.
    let devices = Device::preferred().and_then(|_| Device::all()).map_err(|missing| missing.to_string())?;
    Ok(devices.iter().map(describe).collect())
}

/// Takes the runtime from this prefix.
pub(crate) fn set_prefix(prefix: &Path) -> Result<(), String> {
    psyforge_sycl::set_prefix(prefix).map_err(|error| error.to_string())
}

/// A partition in its usual spelling, or what is wrong with it.
pub(crate) fn check_partition(text: &str) -> Result<String, String> {
    text.parse::<Partition>().map(|partition| partition.to_string()).map_err(|error| error.to_string())
}

fn name_of(device: &Device) -> DeviceSpec {
    DeviceSpec::Sycl(SyclSpec { filter: Some(intern(&device.to_string())), partition: None })
}

fn select(spec: SyclSpec) -> Result<Vec<Device>, Error> {
    let device = spec.filter.map_or_else(Device::preferred, Device::select)?;
    match spec.partition {
        Some(partition) => device.partition(&partition.parse()?),
        None => Ok(vec![device]),
    }
}

fn machine(properties: &Properties) -> Machine {
    if properties.kind != DeviceKind::Cpu {
        return Machine::Gpu(mapping::Gpu {
            multiprocessors: properties.compute_units.div_ceil(SUB_GROUPS_PER_UNIT) as u32,
            lanes: SUB_GROUP_LANES as u32,
            group_items: GPU_GROUP_ITEMS,
            local_bytes: properties.local_bytes as u32,
            has_tiles: false,
            has_grid_barrier: false,
        });
    }
    // The runtime gives a work-group to a core, and its work items to the lanes of a vector. Local memory is no faster there.
    let vector_bytes = Target::native().vector_bits() as u32 / 8;
    let members = vector_bytes / 4;
    Machine::Processor(Processor {
        threads: properties.compute_units,
        vector_bytes,
        lanes: None,
        across_units: Mapping::Members(Cooperation { lanes: 1, members, work_groups: 1, local_bytes: 0 }),
    })
}

impl From<Error> for DeviceError {
    fn from(error: Error) -> DeviceError {
        use Error::{Invalid, Launch, Missing, Unsupported};
        match error {
            Missing(reason) | Unsupported(reason) => DeviceError::Unavailable(reason),
            Invalid(reason) => DeviceError::InvalidArgument(reason),
            Launch(bug) => bug.into(),
            other => DeviceError::Driver(other.to_string()),
        }
    }
}

impl Sycl {
    fn new(device: &Device) -> Result<Sycl, Error> {
        let properties = device.properties();
        let is_cpu = properties.kind == DeviceKind::Cpu;
        let limits = Limits {
            name: name_of(device).to_string(),
            has_f64: properties.has_f64,
            is_exact: false,
            // A thread of a processor would run a work-group's sub-groups one after another.
            sub_groups: if is_cpu { 1 } else { 4 },
            shared_bytes: (properties.local_bytes as usize / 8).min(24 << 10),
            machine: machine(properties),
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
        let (bytes, is_alone) = (module.bytes().len(), kernel.signature().is_scalar());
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
        let run = |kernel: &BuiltKernel| Ok(self.queue.submit(kernel, grid, arguments, &[])?.wait()?);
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
