//! Open devices and their buffers.

use std::fmt;
use std::sync::Arc;

use psyforge_ir::Program;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::backend::{Backend, Memory};
use crate::cpu::Cpu;
use crate::cuda::Cuda;
use crate::host::Host;
use crate::pool::Pool;
use crate::{DeviceError, DeviceOptions, DeviceSpec, Executable, Parallelism};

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

/// Every device of this machine, and an entry that says what is missing if it has no GPU.
pub fn devices() -> Vec<DeviceInfo> {
    let present = |spec, description| DeviceInfo { spec, description, unavailable: None };
    let mut devices = vec![
        present(DeviceSpec::Host, "the reference interpreter".into()),
        present(DeviceSpec::Cpu, Cpu::describe()),
    ];
    match Cuda::describe_all() {
        Ok(gpus) => {
            devices.extend((0..).map(DeviceSpec::Cuda).zip(gpus).map(|(gpu, what)| present(gpu, what)))
        }
        Err(missing) => devices.push(DeviceInfo {
            spec: DeviceSpec::Cuda(0),
            description: "an NVIDIA GPU".into(),
            unavailable: Some(missing),
        }),
    }
    devices
}

/// An open device. Clones share it.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    spec: DeviceSpec,
    options: DeviceOptions,
    backend: Box<dyn Backend>,
    /// Each launch under way has its own, so that none waits behind another.
    helpers: Pool<ThreadPool>,
}

impl Device {
    /// Opens a device. An option that it cannot honour is an error.
    pub fn open(spec: DeviceSpec, options: &DeviceOptions) -> Result<Device, DeviceError> {
        options.check(spec)?;
        let backend: Box<dyn Backend> = match spec {
            DeviceSpec::Host => Box::new(Host),
            DeviceSpec::Cpu => Box::new(Cpu::new(options)),
            DeviceSpec::Cuda(number) => {
                Box::new(Cuda::open(number, options).map_err(|missing| unavailable(spec, &missing))?)
            }
        };
        Ok(Device(Arc::new(Shared { spec, options: options.clone(), backend, helpers: Pool::new() })))
    }

    /// The device's name.
    pub fn spec(&self) -> DeviceSpec {
        self.0.spec
    }

    /// Whether the IR's `Native` operations are single instructions here.
    pub fn has_native_maths(&self) -> bool {
        matches!(self.0.spec, DeviceSpec::Cuda(_))
    }

    /// How much output one launch should produce.
    pub fn chunk_bytes(&self) -> usize {
        match self.0.spec {
            DeviceSpec::Host | DeviceSpec::Cpu => 32 << 20,
            DeviceSpec::Cuda(_) => 512 << 20,
        }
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
            (builder.thread_name(|number| format!("psyforge-{number}")).build())
                .map_err(|error| DeviceError::Driver(format!("cannot start threads: {error}")))
        })?;
        let outcome = work(&helpers);
        self.0.helpers.put(helpers);
        outcome
    }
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
