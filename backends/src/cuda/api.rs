//! The functions of NVIDIA's driver that psyforge calls.
//!
//! They are declared here because the crates that declare them do not let a program choose the library's file.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use libloading::Library;

use crate::DeviceError;

/// A context, module, function or stream.
pub(super) type Handle = *mut c_void;
/// An address in a GPU's memory.
pub(super) type Address = u64;

// Values of `CUresult`.
pub(super) const OUT_OF_MEMORY: c_uint = 2;
const NOT_INITIALIZED: c_uint = 3;
pub(super) const STUB_LIBRARY: c_uint = 34;
pub(super) const NO_DEVICE: c_uint = 100;

/// The id of the process that started the driver, or 0. A forked child inherits its parent's id here.
static STARTED_BY: AtomicU32 = AtomicU32::new(0);

/// Why a call of the driver failed.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(
        "CUDA was started before a fork, which it does not survive; start processes by spawning \
         (in Python, with the `spawn` start method), or fork before anything lists devices or uses a GPU"
    )]
    Forked,
    #[error("the NVIDIA driver's library lacks {0}")]
    Lacks(&'static str),
    /// A `CUresult`, and the driver's words for it.
    #[error("{1}")]
    Code(c_uint, String),
}

impl From<Fault> for DeviceError {
    fn from(fault: Fault) -> DeviceError {
        match fault {
            Fault::Forked => DeviceError::Unavailable(fault.to_string()),
            Fault::Lacks(_) | Fault::Code(..) => DeviceError::Driver(fault.to_string()),
        }
    }
}

/// Refuses a forked child of the process that started the driver. The child lacks the driver's threads and shares
/// its parent's connection to the GPU, so any call could hang or harm the parent, even one that frees something.
pub(super) fn refuse_fork() -> Result<(), Fault> {
    match STARTED_BY.load(SeqCst) {
        starter if starter == 0 || starter == std::process::id() => Ok(()),
        _ => Err(Fault::Forked),
    }
}

/// `cuGetErrorName` or `cuGetErrorString`.
type Describe = unsafe extern "C" fn(c_uint, *mut *const c_char) -> c_uint;

macro_rules! interface {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        /// A loaded library. Each function is optional, so that a stub or an old driver can still say what it is.
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $($name: Option<unsafe extern "C" fn($($type),*) -> c_uint>,)*
            error_name: Option<Describe>,
            error_text: Option<Describe>,
            _library: Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the signatures are those of `cuda.h`")]
        impl Api {
            /// # Safety
            ///
            /// The library must be NVIDIA's driver, or a stub of it.
            pub(super) unsafe fn new(library: Library) -> Api {
                // SAFETY: these are the signatures in `cuda.h`, and the library stays loaded beside the pointers.
                unsafe {
                    Api {
                        $($name: library.get(stringify!($name)).ok().map(|function| *function),)*
                        error_name: library.get("cuGetErrorName").ok().map(|function| *function),
                        error_text: library.get("cuGetErrorString").ok().map(|function| *function),
                        _library: library,
                    }
                }
            }

            $(
                /// # Safety
                ///
                /// The arguments must be what NVIDIA's manual asks of them.
                pub(super) unsafe fn $name(&self, $($parameter: $type),*) -> Result<(), Fault> {
                    refuse_fork()?;
                    let function = self.$name.ok_or(Fault::Lacks(stringify!($name)))?;
                    // SAFETY: the caller vouches for the arguments.
                    self.check(unsafe { function($($parameter),*) })
                }
            )*
        }
    };
}

interface! {
    cuDriverGetVersion(version: *mut c_int);
    cuInit(flags: c_uint);

    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, number: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: c_int);

    cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuCtxSetCurrent(context: Handle);

    cuModuleLoadData(module: *mut Handle, image: *const c_void);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuModuleUnload(module: Handle);
    cuFuncSetAttribute(function: Handle, attribute: c_uint, value: c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: *mut c_int, function: Handle, threads: c_int, shared_bytes: usize, flags: c_uint
    );
    cuLaunchKernel(
        function: Handle,
        blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint,
        threads_x: c_uint, threads_y: c_uint, threads_z: c_uint,
        shared_bytes: c_uint, stream: Handle, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
    cuLaunchCooperativeKernel(
        function: Handle,
        blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint,
        threads_x: c_uint, threads_y: c_uint, threads_z: c_uint,
        shared_bytes: c_uint, stream: Handle, parameters: *mut *mut c_void
    );
    cuStreamSynchronize(stream: Handle);

    cuMemAlloc_v2(address: *mut Address, bytes: usize);
    cuMemFree_v2(address: Address);
    cuMemAllocHost_v2(address: *mut *mut c_void, bytes: usize);
    cuMemFreeHost(address: *mut c_void);
    cuMemsetD8_v2(address: Address, byte: u8, bytes: usize);
    cuMemcpyHtoD_v2(to: Address, from: *const c_void, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut c_void, from: Address, bytes: usize);
}

impl Api {
    /// Starts the driver, after which a forked child cannot use it. Starting it again does nothing.
    pub(super) fn start(&self) -> Result<(), Fault> {
        refuse_fork()?;
        // The id is noted first, because another thread may fork during the call.
        let before = STARTED_BY.swap(std::process::id(), SeqCst);
        // SAFETY: 0 is the only valid value of the flags.
        let outcome = unsafe { self.cuInit(0) };
        if outcome.is_err() {
            STARTED_BY.store(before, SeqCst);
        }
        match outcome {
            // The driver answers so if another library, such as PyTorch, started it in the parent process.
            Err(Fault::Code(NOT_INITIALIZED, _)) => Err(Fault::Forked),
            outcome => outcome,
        }
    }

    fn check(&self, code: c_uint) -> Result<(), Fault> {
        let ask = |describe: Option<Describe>| {
            let mut text = std::ptr::null();
            // SAFETY: the driver leaves the pointer null, or points it at a static string.
            unsafe {
                let is_known = describe?(code, &mut text) == 0 && !text.is_null();
                is_known.then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
            }
        };
        if code == 0 {
            return Ok(());
        }
        let name = ask(self.error_name).unwrap_or_else(|| format!("CUDA error {code}"));
        let words = ask(self.error_text).map(|text| format!("{text} ({name})"));
        Err(Fault::Code(code, words.unwrap_or(name)))
    }
}
