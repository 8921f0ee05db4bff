//! A GPU, and the code and memory that are on it. Each frees what it owns when dropped, except in a forked child.

use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use psyforge_ir::Type;
use psyforge_llvm::KERNEL_NAME;

use super::api::{Address, Api, Fault, Handle, OUT_OF_MEMORY};
use crate::DeviceError;
use crate::backend::Memory;
use crate::pool::Pool;
use crate::transfer::{CACHED_BYTES, read_reals_in_pieces};

/// What can be asked of a GPU. The numbers are those of `CUdevice_attribute`.
#[derive(Clone, Copy)]
pub(super) enum Attribute {
    Multiprocessors = 16,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    CooperativeLaunch = 95,
    /// The shared memory that a block can have if its kernel asks for it.
    MostSharedBytes = 97,
}

/// `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`.
const MOST_DYNAMIC_SHARED_BYTES: c_uint = 8;

/// A GPU that the driver has listed. Asking about it takes none of its memory, as a context would.
#[derive(Clone, Copy)]
pub(super) struct Card {
    api: &'static Api,
    device: c_int,
}

impl Card {
    pub(super) fn count(api: &Api) -> Result<usize, Fault> {
        let mut count = 0;
        // SAFETY: `count` is a valid place for the result.
        unsafe { api.cuDeviceGetCount(&mut count) }.map(|()| count as usize)
    }

    pub(super) fn new(api: &'static Api, number: usize) -> Result<Card, Fault> {
        let mut device = 0;
        // SAFETY: `device` is a valid place for the result, and the driver checks the number.
        unsafe { api.cuDeviceGet(&mut device, number as c_int) }.map(|()| Card { api, device })
    }

    pub(super) fn attribute(self, attribute: Attribute) -> Result<usize, Fault> {
        let mut value = 0;
        // SAFETY: the driver gave out this device, and `value` is a valid place for the result.
        unsafe { self.api.cuDeviceGetAttribute(&mut value, attribute as c_uint, self.device) }?;
        Ok(value as usize)
    }

    /// Its name and the size of its memory.
    pub(super) fn describe(self) -> Result<String, Fault> {
        let (mut name, mut bytes) = ([0u8; 256], 0);
        // SAFETY: the driver gave out this device, and writes no more of the name than there is room for.
        unsafe {
            self.api.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, self.device)?;
            self.api.cuDeviceTotalMem_v2(&mut bytes, self.device)?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
        Ok(format!("{name}, {} GiB", bytes >> 30))
    }
}

/// A share in a GPU's primary context, which is the one that other libraries in the process use too.
pub(super) struct Context {
    card: Card,
    handle: Handle,
    /// Spare blocks of page-locked main memory, of [`STAGING_BYTES`] each.
    staging: Pool<NonNull<u8>>,
}

/// The size of the pieces in which a large download comes. A GPU writes to page-locked memory directly, and several
/// times faster than the driver copies to any other.
const STAGING_BYTES: usize = 1 << 20;

// SAFETY: the driver lets any threads use a context at once, and the pool lends each block to one thread at a time.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub(super) fn new(card: Card) -> Result<Arc<Context>, Fault> {
        let mut handle = null_mut();
        // SAFETY: the driver gave out this device, and `handle` is a valid place for the result.
        unsafe { card.api.cuDevicePrimaryCtxRetain(&mut handle, card.device) }?;
        Ok(Arc::new(Context { card, handle, staging: Pool::new() }))
    }

    /// Directs this thread's calls to the GPU, and gives the functions to call.
    fn enter(&self) -> Result<&'static Api, Fault> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { self.card.api.cuCtxSetCurrent(self.handle) }.map(|()| self.card.api)
    }

    /// A block of page-locked memory, unless the system has none to give.
    fn take_staging(&self) -> Option<NonNull<u8>> {
        self.staging.take().or_else(|| {
            let mut address = null_mut();
            // SAFETY: `address` is a valid place for the result.
            unsafe { self.enter().ok()?.cuMemAllocHost_v2(&mut address, STAGING_BYTES) }.ok()?;
            // SAFETY: these are the bytes just allocated.
            NonNull::new(address.cast::<u8>()).inspect(|block| unsafe { block.write_bytes(0, STAGING_BYTES) })
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        while let Some(block) = self.staging.take() {
            // SAFETY: the driver allocated the block, and only the pool had it.
            _ = self.enter().and_then(|api| unsafe { api.cuMemFreeHost(block.as_ptr().cast()) });
        }
        // SAFETY: this gives back the share that `new` took. Code and memory keep `self` alive, so none is left.
        _ = unsafe { self.card.api.cuDevicePrimaryCtxRelease_v2(self.card.device) };
    }
}

/// A kernel that the driver has compiled from PTX.
pub(crate) struct Function {
    context: Arc<Context>,
    module: Handle,
    handle: Handle,
}

// SAFETY: a launch takes its parameters with it, so threads may share a module.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    pub(super) fn load(context: &Arc<Context>, ptx: Vec<u8>) -> Result<Function, DeviceError> {
        let ptx = CString::new(ptx).map_err(DeviceError::internal)?;
        let name = CString::new(KERNEL_NAME).map_err(DeviceError::internal)?;
        let (api, mut module) = (context.enter()?, null_mut());
        // SAFETY: the text ends in a nul, and `module` is a valid place for the result.
        unsafe { api.cuModuleLoadData(&mut module, ptx.as_ptr().cast()) }?;
        let mut function = Function { context: context.clone(), module, handle: null_mut() };
        // SAFETY: the module has just been loaded, and the name ends in a nul.
        unsafe { api.cuModuleGetFunction(&mut function.handle, module, name.as_ptr()) }?;
        Ok(function)
    }

    /// Without this, a block gets at most 48 KiB of shared memory.
    pub(super) fn allow_shared_bytes(&self, bytes: usize) -> Result<(), Fault> {
        // SAFETY: the function is loaded, and the driver checks the size.
        unsafe {
            self.context.enter()?.cuFuncSetAttribute(self.handle, MOST_DYNAMIC_SHARED_BYTES, bytes as c_int)
        }
    }

    /// How many blocks of this size can run on one multiprocessor at once.
    pub(super) fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> Result<usize, Fault> {
        let (api, mut blocks) = (self.context.enter()?, 0);
        // SAFETY: the function is loaded, and `blocks` is a valid place for the result.
        unsafe {
            api.cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
                &mut blocks,
                self.handle,
                threads as c_int,
                shared_bytes,
                0,
            )
        }?;
        Ok(blocks as usize)
    }

    /// Runs the kernel on the default stream, and waits for it. If `blocks_meet` at barriers, the driver runs all at once
    /// or refuses the launch.
    ///
    /// # Safety
    ///
    /// The words must be the parameters that the kernel declares, and lead it only to memory that is allocated.
    pub(super) unsafe fn run(
        &self,
        blocks: usize,
        threads: usize,
        shared_bytes: usize,
        blocks_meet: bool,
        words: &mut [u64],
    ) -> Result<(), Fault> {
        let mut places: Vec<*mut c_void> = words.iter_mut().map(|word| (&raw mut *word).cast()).collect();
        let [blocks, threads, shared] = [blocks, threads, shared_bytes].map(|count| count as c_uint);
        let (api, stream, places) = (self.context.enter()?, null_mut(), places.as_mut_ptr());
        // SAFETY: the function is loaded, and the caller vouches for its parameters.
        unsafe {
            if blocks_meet {
                api.cuLaunchCooperativeKernel(
                    self.handle,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared,
                    stream,
                    places,
                )?;
            } else {
                api.cuLaunchKernel(
                    self.handle,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared,
                    stream,
                    places,
                    null_mut(),
                )?;
            }
            api.cuStreamSynchronize(stream)
        }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: this is the one owner of the module, and every launch has been waited for.
        _ = self.context.enter().and_then(|api| unsafe { api.cuModuleUnload(self.module) });
    }
}

/// An allocation on a GPU.
pub(crate) struct GpuMemory {
    context: Arc<Context>,
    address: Address,
    bytes: usize,
}

impl GpuMemory {
    pub(super) fn zeroed(
        context: &Arc<Context>,
        bytes: usize,
        purpose: &'static str,
    ) -> Result<GpuMemory, DeviceError> {
        let (api, mut address) = (context.enter()?, 0);
        // SAFETY: the memory is zeroed below, before anything can read it.
        unsafe { api.cuMemAlloc_v2(&mut address, bytes) }.map_err(|fault| match fault {
            Fault::Code(OUT_OF_MEMORY, _) => DeviceError::OutOfMemory { bytes, purpose },
            other => other.into(),
        })?;
        let memory = GpuMemory { context: context.clone(), address, bytes };
        // SAFETY: these are the bytes just allocated.
        unsafe { api.cuMemsetD8_v2(address, 0, bytes) }?;
        Ok(memory)
    }

    pub(super) fn address(&self) -> Address {
        self.address
    }

    /// The address of `len` bytes at `offset`, if the allocation has them.
    fn reach(&self, offset: usize, len: usize) -> Result<Address, DeviceError> {
        if offset.saturating_add(len) > self.bytes {
            return Err(DeviceError::internal("a copy reaches beyond its buffer"));
        }
        Ok(self.address + offset as u64)
    }
}

impl Memory for GpuMemory {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        let (address, api) = (self.reach(offset, bytes.len())?, self.context.enter()?);
        // SAFETY: the range lies within this allocation, and the driver is done with `bytes` on return.
        Ok(unsafe { api.cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()) }?)
    }

    fn read(&self, offset: usize, into: &mut [u8]) -> Result<(), DeviceError> {
        let (address, api) = (self.reach(offset, into.len())?, self.context.enter()?);
        // SAFETY: the range lies within this allocation, and the copy is complete on return.
        Ok(unsafe { api.cuMemcpyDtoH_v2(into.as_mut_ptr().cast(), address, into.len()) }?)
    }

    fn read_reals(&self, ty: Type, first: usize, into: &mut [f64]) -> Result<(), DeviceError> {
        let is_large = into.len() * ty.bytes() > CACHED_BYTES;
        let Some(block) = is_large.then(|| self.context.take_staging()).flatten() else {
            return read_reals_in_pieces(self, None, ty, first, into);
        };
        // SAFETY: the block has this many initialised bytes, and is this thread's own until it is put back.
        let staging = unsafe { std::slice::from_raw_parts_mut(block.as_ptr(), STAGING_BYTES) };
        let outcome = read_reals_in_pieces(self, Some(staging), ty, first, into);
        self.context.staging.put(block);
        outcome
    }
}

impl Drop for GpuMemory {
    fn drop(&mut self) {
        // SAFETY: this is the one owner, and every slice that used the memory has been waited for.
        _ = self.context.enter().and_then(|api| unsafe { api.cuMemFree_v2(self.address) });
    }
}
