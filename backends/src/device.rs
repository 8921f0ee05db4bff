//! Open devices.

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, PoisonError};

use psyforge_ir::Program;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::discovery::with_alternatives;
use crate::exactness::find_fault;
use crate::pool::Pool;
use crate::{
    DeviceBuffer, DeviceError, DeviceOptions, DeviceSpec, Executable, Parallelism, cuda, host, sycl,
};

/// Keeps the index of every element below 2^31, which vector gathers need.
const MOST_BUFFER_BYTES: u64 = 8 << 30;

/// An open device. Clones share it.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    spec: DeviceSpec,
    options: DeviceOptions,
    backend: Arc<dyn Backend>,
    /// The devices after the first, if the name stands for several.
    secondaries: Vec<Device>,
    /// Spare pools of threads, each with the number of the process that started it. Every launch under way takes a pool
    /// of its own, so that none waits behind another.
    helpers: Pool<(u32, ThreadPool)>,
}

impl Device {
    /// Opens a device. An option that it cannot honour is an error.
    pub fn open(spec: DeviceSpec, options: &DeviceOptions) -> Result<Device, DeviceError> {
        options.check(spec)?;
        let mut backends = open_backends(spec, options)?;
        let secondaries = backends
            .split_off(1)
            .into_iter()
            .map(|secondary| Device::new(spec, options, secondary, Vec::new()));
        Ok(Device::new(spec, options, backends.remove(0), secondaries.collect()))
    }

    pub(crate) fn new(
        spec: DeviceSpec,
        options: &DeviceOptions,
        backend: Arc<dyn Backend>,
        secondaries: Vec<Device>,
    ) -> Device {
        Device(Arc::new(Shared {
            spec,
            options: options.clone(),
            backend,
            secondaries,
            helpers: Pool::new(),
        }))
    }

    /// The device's name.
    pub fn spec(&self) -> DeviceSpec {
        self.0.spec
    }

    /// Whether the IR's `Native` operations are single instructions here.
    ///
    /// Several devices together have none, or results would depend on which took which item.
    pub fn has_native_maths(&self) -> bool {
        matches!(self.0.spec, DeviceSpec::Cuda(_))
    }

    /// Refuses a device that would not give the bits of all others.
    ///
    /// A device whose arithmetic is not known to be exact is tested, once in a process.
    pub fn require_portable_maths(&self) -> Result<(), DeviceError> {
        static PASSED: Mutex<Vec<DeviceSpec>> = Mutex::new(Vec::new());
        let passed = || PASSED.lock().unwrap_or_else(PoisonError::into_inner);
        let untested: Vec<&Device> = self.members().filter(|member| !member.backend().is_exact()).collect();
        if untested.is_empty() || passed().contains(&self.spec()) {
            return Ok(());
        }
        for member in untested {
            let alone = Device::new(self.spec(), self.options(), member.0.backend.clone(), Vec::new());
            if let Some(fault) = find_fault(&alone)? {
                return Err(DeviceError::InvalidOption(format!(
                    "device `{}` does not {fault}, so it cannot do portable maths; choose math fast",
                    self.spec()
                )));
            }
        }
        passed().push(self.spec());
        Ok(())
    }

    /// How much output one launch should produce.
    pub fn chunk_bytes(&self) -> usize {
        self.members().map(|member| member.backend().chunk_bytes()).fold(usize::MAX, usize::min)
    }

    /// The threads of the host that work for this device may use.
    pub fn host_threads(&self) -> usize {
        self.backend().host_threads()
    }

    /// A buffer of zeros, of at most 8 GiB.
    pub fn allocate(&self, bytes: usize) -> Result<DeviceBuffer, DeviceError> {
        if bytes as u64 > MOST_BUFFER_BYTES {
            return Err(DeviceError::OutOfMemory { bytes, purpose: "a buffer, which holds at most 8 GiB" });
        }
        let memory = self.0.backend.allocate(bytes.max(1).next_multiple_of(8))?;
        Ok(DeviceBuffer::new(self.0.spec, bytes, memory))
    }

    /// A buffer that holds these bytes.
    pub fn upload(&self, bytes: &[u8]) -> Result<DeviceBuffer, DeviceError> {
        let mut buffer = self.allocate(bytes.len())?;
        buffer.write(0, bytes)?;
        Ok(buffer)
    }

    /// The parallelism for launches of about so many items of a program that has wide layers.
    ///
    /// Numbers of one order get the same answer, so that they can share a kernel.
    pub fn parallelism_for(&self, items: u64) -> Parallelism {
        self.backend().machine().parallelism_for(items)
    }

    /// Verifies and compiles a program.
    pub fn compile(&self, program: &Program, parallelism: Parallelism) -> Result<Executable, DeviceError> {
        Executable::new(self, program, parallelism)
    }

    /// This device, which holds the buffers, and then the secondary devices.
    pub(crate) fn members(&self) -> impl Iterator<Item = &Device> {
        std::iter::once(self).chain(&self.0.secondaries)
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    pub(crate) fn options(&self) -> &DeviceOptions {
        &self.0.options
    }

    /// Lends out the threads that work beside the calling one.
    pub(crate) fn with_helpers(
        &self,
        work: impl FnOnce(&ThreadPool) -> Result<(), DeviceError>,
    ) -> Result<(), DeviceError> {
        let process = std::process::id();
        // Threads from before a fork are not in this process, so they can be neither used nor ended.
        let spare = self.0.helpers.take().and_then(|(owner, helpers)| {
            let helpers = ManuallyDrop::new(helpers);
            (owner == process).then(|| ManuallyDrop::into_inner(helpers))
        });
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.0.backend.host_threads() - 1);
            builder
                .thread_name(|number| format!("psyforge-{number}"))
                .build()
                .map_err(DeviceError::no_threads)
        };
        let helpers = spare.map_or_else(start, Ok)?;
        let outcome = work(&helpers);
        self.0.helpers.put((process, helpers));
        outcome
    }
}

/// The back end of each device that a name stands for. There is at least one.
fn open_backends(spec: DeviceSpec, options: &DeviceOptions) -> Result<Vec<Arc<dyn Backend>>, DeviceError> {
    Ok(match spec {
        DeviceSpec::Host => vec![host::backend(options)],
        DeviceSpec::Cpu => vec![Arc::new(Cpu::new(options))],
        DeviceSpec::Cuda(number) => {
            cuda::open(number, options).map_err(|error| with_alternatives(spec, error))?
        }
        DeviceSpec::Sycl(which) => {
            sycl::open(which, options).map_err(|error| with_alternatives(spec, error))?
        }
        DeviceSpec::Several(_) => {
            let open = |member| {
                let lanes = options.lanes.filter(|_| member == DeviceSpec::Cpu);
                open_backends(member, &DeviceOptions { lanes, ..options.clone() })
            };
            spec.members().into_iter().map(open).collect::<Result<Vec<_>, _>>()?.concat()
        }
    })
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("spec", &self.0.spec).field("options", &self.0.options).finish()
    }
}
