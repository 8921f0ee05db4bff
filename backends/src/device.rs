//! Open devices and their buffers.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use psyforge_ir::Program;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::backend::{Backend, Memory};
use crate::cpu::Cpu;
use crate::cuda::Cuda;
use crate::exactness::find_fault;
use crate::gpu::Gpu;
use crate::host::Host;
use crate::pool::Pool;
use crate::simulator::Simulator;
use crate::sycl::Sycl;
use crate::{DeviceError, DeviceOptions, DeviceSpec, Executable, Parallelism, SyclSpec};

/// Keeps the index of every element below 2^31, which vector gathers need.
const MOST_BUFFER_BYTES: u64 = 8 << 30;

/// A device that psyforge knows of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    /// Its name.
    pub spec: DeviceSpec,
    /// What it is.
    pub description: String,
    /// What is missing, if it cannot be opened here.
    pub unavailable: Option<String>,
}

/// Every device of this machine. For a back end that finds none, an entry says what is missing.
pub fn devices() -> Vec<DeviceInfo> {
    let own =
        vec![(DeviceSpec::Host, "the reference interpreter".into()), (DeviceSpec::Cpu, Cpu::describe())];
    let back_ends = [
        Ok(own),
        Cuda::describe_all().map_err(|missing| (DeviceSpec::Cuda(0), "an NVIDIA GPU", missing)),
        Sycl::describe_all()
            .map_err(|missing| (DeviceSpec::Sycl(SyclSpec::default()), "a SYCL device", missing.to_string())),
    ];
    let mut devices = Vec::new();
    for found in back_ends {
        match found {
            Ok(found) => devices.extend(found.into_iter().map(|(spec, description)| DeviceInfo {
                spec,
                description,
                unavailable: None,
            })),
            Err((spec, what, missing)) => {
                devices.push(DeviceInfo { spec, description: what.into(), unavailable: Some(missing) })
            }
        }
    }
    devices
}

/// Takes the SYCL runtime from this Python or oneAPI prefix, and not from the usual places.
///
/// It fails if there is none there, or if the process has loaded another.
pub fn set_sycl_prefix(prefix: impl AsRef<Path>) -> Result<(), DeviceError> {
    psyforge_sycl::set_prefix(prefix.as_ref()).map_err(|error| DeviceError::InvalidOption(error.to_string()))
}

/// An open device. Clones share it.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    spec: DeviceSpec,
    options: DeviceOptions,
    backend: Arc<dyn Backend>,
    /// The devices after the first, if the name stands for several.
    guests: Vec<Device>,
    /// Each launch under way has its own, so that none waits behind another.
    helpers: Pool<ThreadPool>,
}

impl Device {
    /// Opens a device. An option that it cannot honour is an error.
    pub fn open(spec: DeviceSpec, options: &DeviceOptions) -> Result<Device, DeviceError> {
        options.check(spec)?;
        let mut backends = open_backends(spec, options)?;
        let guests =
            backends.split_off(1).into_iter().map(|guest| Device::new(spec, options, guest, Vec::new()));
        Ok(Device::new(spec, options, backends.remove(0), guests.collect()))
    }

    pub(crate) fn new(
        spec: DeviceSpec,
        options: &DeviceOptions,
        backend: Arc<dyn Backend>,
        guests: Vec<Device>,
    ) -> Device {
        Device(Arc::new(Shared { spec, options: options.clone(), backend, guests, helpers: Pool::new() }))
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
    /// One that is in doubt is tried, once in a process.
    pub fn require_portable_maths(&self) -> Result<(), DeviceError> {
        static PASSED: Mutex<Vec<DeviceSpec>> = Mutex::new(Vec::new());
        let passed = || PASSED.lock().unwrap_or_else(PoisonError::into_inner);
        let doubtful: Vec<&Device> = self.members().filter(|member| !member.backend().is_exact()).collect();
        if doubtful.is_empty() || passed().contains(&self.spec()) {
            return Ok(());
        }
        for member in doubtful {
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

    /// A buffer of zeros, of at most 8 GiB.
    pub fn allocate(&self, bytes: usize) -> Result<DeviceBuffer, DeviceError> {
        if bytes as u64 > MOST_BUFFER_BYTES {
            return Err(DeviceError::OutOfMemory { bytes, purpose: "a buffer, which holds at most 8 GiB" });
        }
        let memory = self.0.backend.allocate(bytes.max(1).next_multiple_of(8))?;
        Ok(DeviceBuffer { spec: self.0.spec, bytes, memory })
    }

    /// A buffer that holds these bytes.
    pub fn upload(&self, bytes: &[u8]) -> Result<DeviceBuffer, DeviceError> {
        let mut buffer = self.allocate(bytes.len())?;
        buffer.write(0, bytes)?;
        Ok(buffer)
    }

    /// Verifies and compiles a program.
    pub fn compile(&self, program: &Program, parallelism: Parallelism) -> Result<Executable, DeviceError> {
        Executable::new(self, program, parallelism)
    }

    /// This device, which holds the buffers, and then its guests.
    pub(crate) fn members(&self) -> impl Iterator<Item = &Device> {
        std::iter::once(self).chain(&self.0.guests)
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
        let helpers = self.0.helpers.take_or(|| {
            let builder = ThreadPoolBuilder::new().num_threads(self.0.backend.threads() - 1);
            builder
                .thread_name(|number| format!("psyforge-{number}"))
                .build()
                .map_err(DeviceError::no_threads)
        })?;
        let outcome = work(&helpers);
        self.0.helpers.put(helpers);
        outcome
    }
}

/// The back end of each device that a name stands for. There is at least one.
fn open_backends(spec: DeviceSpec, options: &DeviceOptions) -> Result<Vec<Arc<dyn Backend>>, DeviceError> {
    Ok(match spec {
        DeviceSpec::Host => match options.lanes {
            None | Some(1) => vec![Arc::new(Host)],
            Some(lanes) => vec![Gpu::backend(Simulator::new(lanes), options)],
        },
        DeviceSpec::Cpu => vec![Arc::new(Cpu::new(options))],
        DeviceSpec::Cuda(number) => {
            vec![Gpu::backend(Cuda::open(number).map_err(|missing| unavailable(spec, &missing))?, options)]
        }
        DeviceSpec::Sycl(which) => match Sycl::open(which) {
            Ok(parts) => parts.into_iter().map(|part| Gpu::backend(part, options)).collect(),
            Err(psyforge_sycl::Error::Invalid(fault)) => {
                return Err(DeviceError::InvalidOption(format!("device `{spec}`: {fault}")));
            }
            Err(missing) => return Err(unavailable(spec, &missing.to_string())),
        },
        DeviceSpec::Several(_) => {
            let open = |member| {
                let lanes = options.lanes.filter(|_| member == DeviceSpec::Cpu);
                open_backends(member, &DeviceOptions { lanes, ..options.clone() })
            };
            spec.members().into_iter().map(open).collect::<Result<Vec<_>, _>>()?.concat()
        }
    })
}

fn unavailable(spec: DeviceSpec, missing: &str) -> DeviceError {
    let working = devices().into_iter().filter(|info| info.unavailable.is_none() && info.spec != spec);
    let working: Vec<String> = working.map(|info| info.spec.to_string()).collect();
    DeviceError::Unavailable(format!(
        "device `{spec}` is unavailable: {missing}; these devices work here: {}",
        working.join(", ")
    ))
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("spec", &self.0.spec).field("options", &self.0.options).finish()
    }
}

/// Memory on a device. Kernels see it rounded up to a positive multiple of 8 bytes.
pub struct DeviceBuffer {
    spec: DeviceSpec,
    bytes: usize,
    memory: Box<dyn Memory>,
}

impl DeviceBuffer {
    /// The size that it was made with.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Copies bytes into the buffer.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        self.check(offset, bytes.len())?;
        self.memory.write(offset, bytes)
    }

    /// Copies bytes out of the buffer.
    pub fn read(&self, offset: usize, into: &mut [u8]) -> Result<(), DeviceError> {
        self.check(offset, into.len())?;
        self.memory.read(offset, into)
    }

    fn check(&self, offset: usize, len: usize) -> Result<(), DeviceError> {
        match offset.checked_add(len) {
            Some(end) if end <= self.bytes => Ok(()),
            _ => Err(DeviceError::InvalidArgument(format!(
                "{len} bytes at offset {offset} do not fit a buffer of {} bytes",
                self.bytes
            ))),
        }
    }

    pub(crate) fn spec(&self) -> DeviceSpec {
        self.spec
    }

    pub(crate) fn memory(&self) -> &dyn Memory {
        &*self.memory
    }
}

impl fmt::Debug for DeviceBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceBuffer").field("spec", &self.spec).field("bytes", &self.bytes).finish()
    }
}
