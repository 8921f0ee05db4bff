//! The `cuda` device: PTX on an NVIDIA GPU, with a warp for each group of lanes.
//!
//! Everything goes through the default stream, so calls take effect in order.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaFunction, DriverError, result};
use cudarc::nvrtc::Ptx;
use psyforge_ir::Program;
use psyforge_ir::kernel::{Argument, FlatArgument, Grid, Kernel, Signature};
use psyforge_llvm::{KERNEL_NAME, Target, WARP_LANES, assembly};

use crate::backend::Memory;
use crate::cache;
use crate::gpu::{Driver, Limits};
use crate::{DeviceError, DeviceSpec};

/// The driver version that reads PTX 8.0.
const LEAST_DRIVER: i32 = 12_000;

pub(crate) struct Cuda {
    context: Arc<CudaContext>,
    target: Target,
    multiprocessors: usize,
    limits: Limits,
}

impl Cuda {
    /// Opens a GPU, or says what is missing.
    pub(crate) fn open(number: usize) -> Result<Cuda, String> {
        let count = count_gpus()?;
        if number >= count {
            return Err(format!("the GPUs here are numbered from 0 to {}", count - 1));
        }
        let context = CudaContext::new(number).map_err(explain)?;
        let (major, minor) = context.compute_capability().map_err(explain)?;
        let target = Target::gpu((10 * major + minor) as u32).map_err(|error| error.to_string())?;
        let multiprocessors = context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        let multiprocessors = multiprocessors.map_err(explain)? as usize;
        let limits = Limits {
            name: DeviceSpec::Cuda(number).to_string(),
            has_f64: true,
            is_exact: true,
            sub_groups: 4,
            staged_bytes: 24 << 10,
            slice_budget: 1 << 22,
            chunk_bytes: 512 << 20,
        };
        Ok(Cuda { context, target, multiprocessors, limits })
    }

    /// The name and description of each GPU, or what is missing.
    pub(crate) fn describe_all() -> Result<Vec<(DeviceSpec, String)>, String> {
        let describe = |number: usize| {
            let device = result::device::get(number as i32)?;
            // SAFETY: the driver has just given out this device.
            let bytes = unsafe { result::device::total_mem(device)? };
            Ok((
                DeviceSpec::Cuda(number),
                format!("{}, {} GiB", result::device::get_name(device)?, bytes >> 30),
            ))
        };
        (0..count_gpus()?).map(describe).collect::<Result<_, _>>().map_err(explain)
    }
}

fn count_gpus() -> Result<usize, String> {
    // SAFETY: this only loads the driver's library. Any other call would panic without it.
    if !unsafe { sys::is_culib_present() } {
        return Err("the NVIDIA driver's library (libcuda) is not installed".into());
    }
    let mut version = 0;
    // SAFETY: the library is there, and `version` is a valid place for the result.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(explain)?;
    if version < LEAST_DRIVER {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(format!("the NVIDIA driver supports CUDA {major}.{minor}, and 12.0 is needed"));
    }
    match CudaContext::device_count() {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            Err("the NVIDIA driver finds no GPU".into())
        }
        count => count.map(|count| count as usize).map_err(explain),
    }
}

fn explain(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}

fn failed(error: DriverError) -> DeviceError {
    DeviceError::Driver(explain(error))
}

impl Driver for Cuda {
    type Memory = GpuMemory;
    type Code = (CudaFunction, Signature);

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn lanes(&self, _: &Program) -> usize {
        WARP_LANES
    }

    fn allocate(&self, bytes: usize, purpose: &'static str) -> Result<GpuMemory, DeviceError> {
        GpuMemory::zeroed(&self.context, bytes, purpose)
    }

    fn build(&self, kernel: &Kernel) -> Result<(Self::Code, usize), DeviceError> {
        let ptx = cache::code(kernel.into(), &self.target, || {
            assembly(kernel, &self.target).map(String::into_bytes)
        })?;
        let code_bytes = ptx.len();
        let module =
            self.context.load_module(Ptx::from_src(String::from_utf8_lossy(&ptx))).map_err(failed)?;
        Ok(((module.load_function(KERNEL_NAME).map_err(failed)?, kernel.signature().clone()), code_bytes))
    }

    fn resident_groups(
        &self,
        (function, _): &Self::Code,
        items: usize,
        local_bytes: usize,
    ) -> Result<usize, DeviceError> {
        self.context.bind_to_thread().map_err(failed)?;
        let blocks = function.occupancy_max_active_blocks_per_multiprocessor(items as u32, local_bytes, None);
        Ok(blocks.map_err(failed)?.max(1) as usize * self.multiprocessors)
    }

    fn launch(
        &self,
        (function, signature): &Self::Code,
        grid: &Grid,
        arguments: &[Argument<&GpuMemory>],
    ) -> Result<(), DeviceError> {
        signature.check(grid, arguments, Memory::bytes)?;
        if signature.dimensions() != 1 {
            return Err(DeviceError::internal("a grid on `cuda` has one dimension"));
        }
        let mut local_bytes = 0;
        // A narrower number is read from the start of its word.
        let word = |argument: FlatArgument<&GpuMemory>| match argument {
            FlatArgument::Number(number) => number.bits(),
            FlatArgument::Data(memory) => memory.address,
            FlatArgument::Local(bytes) => {
                local_bytes += bytes;
                (local_bytes - bytes) as u64
            }
        };
        let mut words: Vec<u64> =
            arguments.iter().flat_map(|argument| argument.flatten()).map(word).collect();
        let mut parameters: Vec<*mut c_void> = words.iter_mut().map(|word| (&raw mut *word).cast()).collect();
        let [blocks, block] =
            [grid.items() / grid.group_items(), grid.group_items()].map(|len| (len as u32, 1, 1));
        let (function, stream) = (function.cu_function(), result::stream::null());
        self.context.bind_to_thread().map_err(failed)?;
        // SAFETY: the parameters are the words that the kernel declares, and they passed its signature's
        // checks. The kernel clamps every index, and the memory outlives the wait.
        unsafe {
            result::launch_kernel(function, blocks, block, local_bytes as u32, stream, &mut parameters)
                .map_err(failed)?;
            result::stream::synchronize(stream).map_err(failed)
        }
    }
}

/// An allocation on a GPU.
pub(crate) struct GpuMemory {
    context: Arc<CudaContext>,
    address: sys::CUdeviceptr,
    bytes: usize,
}

impl GpuMemory {
    fn zeroed(
        context: &Arc<CudaContext>,
        bytes: usize,
        purpose: &'static str,
    ) -> Result<GpuMemory, DeviceError> {
        context.bind_to_thread().map_err(failed)?;
        // SAFETY: the memory is zeroed below, before anything can read it.
        let address = unsafe { result::malloc_sync(bytes) }.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => DeviceError::OutOfMemory { bytes, purpose },
            _ => failed(error),
        })?;
        let memory = GpuMemory { context: context.clone(), address, bytes };
        // SAFETY: these are the bytes just allocated.
        unsafe { result::memset_d8_sync(address, 0, bytes) }.map_err(failed)?;
        Ok(memory)
    }

    /// Readies this thread to copy `len` bytes at `offset`, and gives their address.
    fn reach(&self, offset: usize, len: usize) -> Result<sys::CUdeviceptr, DeviceError> {
        if offset.saturating_add(len) > self.bytes {
            return Err(DeviceError::internal("a copy reaches beyond its buffer"));
        }
        self.context.bind_to_thread().map_err(failed)?;
        Ok(self.address + offset as u64)
    }
}

impl Memory for GpuMemory {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        let address = self.reach(offset, bytes.len())?;
        // SAFETY: the range lies within this allocation, and the driver is done with `bytes` on return.
        unsafe { result::memcpy_htod_sync(address, bytes) }.map_err(failed)
    }

    fn read(&self, offset: usize, into: &mut [u8]) -> Result<(), DeviceError> {
        let address = self.reach(offset, into.len())?;
        // SAFETY: the range lies within this allocation, and the copy is complete on return.
        unsafe { result::memcpy_dtoh_sync(into, address) }.map_err(failed)
    }
}

impl Drop for GpuMemory {
    fn drop(&mut self) {
        if self.context.bind_to_thread().is_ok() {
            // SAFETY: this is the one owner, and every slice that used the memory has been waited for.
            _ = unsafe { result::free_sync(self.address) };
        }
    }
}
