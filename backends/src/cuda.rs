//! The `cuda` device: PTX on an NVIDIA GPU, with a warp for each group of lanes.
//!
//! The grid is persistent: it has no more blocks than fit on the GPU at once, and its lanes claim items
//! until none is left. Everything goes through the default stream, so calls take effect in order.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaFunction, DriverError, result};
use cudarc::nvrtc::Ptx;
use psyforge_ir::passes::LaneProgram;
use psyforge_ir::{Access, BufferDecl, Program};
use psyforge_llvm::{KERNEL_NAME, NOT_STAGED, Target, WARP_LANES, assembly, group_frame_bytes};

use crate::backend::{Backend, Crew, Kernel, Memory, check_sizes, downcast};
use crate::pool::Pool;
use crate::{DeviceError, DeviceOptions};

const WARPS_PER_BLOCK: usize = 4;
/// More shared memory than this for each block would leave room for too few blocks.
const MOST_STAGED_BYTES: usize = 24 << 10;
/// Keeps the lines that a printing kernel writes in one round within its log.
const MOST_PRINTING_WARPS: usize = 64;
/// The driver version that reads PTX 8.0.
const LEAST_DRIVER: i32 = 12_000;

pub(crate) struct Cuda {
    context: Arc<CudaContext>,
    target: Target,
    multiprocessors: usize,
    options: DeviceOptions,
}

impl Cuda {
    /// Opens a GPU, or says what is missing.
    pub(crate) fn open(number: usize, options: &DeviceOptions) -> Result<Cuda, String> {
        let count = count_gpus()?;
        if number >= count {
            return Err(format!("the GPUs here are numbered from 0 to {}", count - 1));
        }
        let context = CudaContext::new(number).map_err(explain)?;
        let (major, minor) = context.compute_capability().map_err(explain)?;
        let target = Target::gpu((10 * major + minor) as u32).map_err(|error| error.to_string())?;
        let multiprocessors = context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        let multiprocessors = multiprocessors.map_err(explain)? as usize;
        Ok(Cuda { context, target, multiprocessors, options: options.clone() })
    }

    /// The name and size of each GPU, or what is missing.
    pub(crate) fn describe_all() -> Result<Vec<String>, String> {
        let describe = |number: usize| {
            let device = result::device::get(number as i32)?;
            // SAFETY: the driver has just given out this device.
            let bytes = unsafe { result::device::total_mem(device)? };
            Ok(format!("{}, {} GiB", result::device::get_name(device)?, bytes >> 30))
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

impl Backend for Cuda {
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, DeviceError> {
        Ok(Box::new(GpuMemory::zeroed(&self.context, bytes, "a buffer on the GPU")?))
    }

    fn lanes(&self, _: &Program) -> usize {
        WARP_LANES
    }

    fn slice_budget(&self) -> u32 {
        1 << 22
    }

    fn load(&self, lane_program: LaneProgram) -> Result<Box<dyn Kernel>, DeviceError> {
        let ptx = assembly(&lane_program, &self.target)?;
        let code_bytes = ptx.len();
        let module = self.context.load_module(Ptx::from_src(ptx)).map_err(failed)?;
        let group_bytes = group_frame_bytes(&lane_program);
        let is_scalar = lane_program.lanes == 1;
        let most_groups = match lane_program.log.is_silent() {
            _ if is_scalar => 1,
            true => usize::MAX,
            false => MOST_PRINTING_WARPS,
        };
        Ok(Box::new(GpuKernel {
            context: self.context.clone(),
            function: module.load_function(KERNEL_NAME).map_err(failed)?,
            code_bytes,
            multiprocessors: self.multiprocessors,
            lanes: lane_program.lanes,
            group_bytes,
            most_groups: most_groups.min(self.options.lane_memory / group_bytes.max(1)),
            // One thread alone would spend longer copying than it saves.
            most_staged_bytes: if self.options.shared_memory && !is_scalar { MOST_STAGED_BYTES } else { 0 },
            buffers: lane_program.program.buffers,
            frames: Pool::new(),
        }))
    }
}

/// An allocation on a GPU.
struct GpuMemory {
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

struct GpuKernel {
    context: Arc<CudaContext>,
    function: CudaFunction,
    code_bytes: usize,
    multiprocessors: usize,
    lanes: usize,
    group_bytes: usize,
    most_groups: usize,
    most_staged_bytes: usize,
    buffers: Vec<BufferDecl>,
    frames: Pool<GpuMemory>,
}

impl Kernel for GpuKernel {
    fn code_bytes(&self) -> usize {
        self.code_bytes
    }

    fn crew<'a>(&'a self, items: u32, buffers: &[&'a dyn Memory]) -> Result<Box<dyn Crew + 'a>, DeviceError> {
        let memories: Vec<&GpuMemory> = downcast(buffers)?;
        let least: Vec<usize> = self.buffers.iter().map(|buffer| buffer.min_bytes).collect();
        check_sizes(memories.iter().map(|memory| memory.bytes), &least)?;
        let (mut parameters, mut staged_bytes) = (Vec::new(), 0);
        for (memory, declaration) in memories.into_iter().zip(&self.buffers) {
            let mut offset = NOT_STAGED;
            if declaration.access == Access::Shared && staged_bytes + memory.bytes <= self.most_staged_bytes {
                offset = staged_bytes as u64;
                staged_bytes += memory.bytes;
            }
            parameters.extend([memory.address, memory.bytes as u64, offset]);
        }

        let groups_per_block = WARPS_PER_BLOCK.min(self.most_groups);
        let block_size = groups_per_block * self.lanes;
        self.context.bind_to_thread().map_err(failed)?;
        let resident = self.function.occupancy_max_active_blocks_per_multiprocessor(
            block_size as u32,
            staged_bytes,
            None,
        );
        let blocks = (resident.map_err(failed)?.max(1) as usize * self.multiprocessors)
            .min((items as usize).div_ceil(block_size))
            .min(self.most_groups / groups_per_block);

        let frame_bytes = (blocks * groups_per_block * self.group_bytes).max(8);
        let frames = match self.frames.take().filter(|spare| spare.bytes >= frame_bytes) {
            Some(spare) => spare,
            None => GpuMemory::zeroed(&self.context, frame_bytes, "the frames of lanes on the GPU")?,
        };
        parameters.insert(0, frames.address);
        let [blocks, block_size, staged_bytes] =
            [blocks, block_size, staged_bytes].map(|number| number as u32);
        Ok(Box::new(Grid {
            kernel: self,
            frames,
            parameters,
            blocks,
            block_size,
            staged_bytes,
            buffers: PhantomData,
        }))
    }
}

struct Grid<'a> {
    kernel: &'a GpuKernel,
    frames: GpuMemory,
    parameters: Vec<u64>,
    blocks: u32,
    block_size: u32,
    staged_bytes: u32,
    buffers: PhantomData<&'a GpuMemory>,
}

impl Crew for Grid<'_> {
    fn run_slice(&mut self) -> Result<(), DeviceError> {
        self.kernel.context.bind_to_thread().map_err(failed)?;
        let mut parameters: Vec<*mut c_void> =
            self.parameters.iter_mut().map(|word| (&raw mut *word).cast()).collect();
        let (function, stream) = (self.kernel.function.cu_function(), result::stream::null());
        let (grid, block) = ((self.blocks, 1, 1), (self.block_size, 1, 1));
        // SAFETY: the parameters are the words that the kernel declares. There is a frame for each group
        // and room for each staged buffer, the kernel clamps every index, and the memory outlives the wait.
        unsafe {
            result::launch_kernel(function, grid, block, self.staged_bytes, stream, &mut parameters)
                .map_err(failed)?;
            result::stream::synchronize(stream).map_err(failed)
        }
    }

    fn retire(self: Box<Self>) {
        self.kernel.frames.put(self.frames);
    }
}
