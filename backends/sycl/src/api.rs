//! The functions of `libDPCTLSyclInterface`, and ownership of what they return.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::NonNull;

use libloading::Library;

use crate::error::{Error, Result};

/// Any of the interface's opaque pointers.
pub(crate) type Raw = *mut c_void;
pub(crate) type Delete = unsafe extern "C" fn(Raw);
pub(crate) type ErrorHandler = extern "C" fn(c_int);

macro_rules! interface {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// Each function, by its name without `DPCTL`. Enums are C's `int`.
        #[allow(non_snake_case)]
        pub(crate) struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            process: u32,
        }

        impl Api {
            /// Finds the functions, or names one that is missing.
            ///
            /// # Safety
            ///
            /// The library must be that of a dpctl which [`version::check`](crate::version::check) accepts.
            pub(crate) unsafe fn resolve(library: &'static Library) -> std::result::Result<Api, &'static str> {
                Ok(Api {$(
                    $name: {
                        let symbol = concat!("DPCTL", stringify!($name));
                        // SAFETY: this is the signature in dpctl's headers, and the library is never unloaded.
                        *unsafe { library.get(symbol) }.map_err(|_| symbol)?
                    },
                )* process: std::process::id() })
            }
        }
    };
}

interface! {
    CString_Delete(*const c_char);
    Size_t_Array_Delete(*mut usize);

    DefaultSelector_Create() -> Raw;
    FilterSelector_Create(*const c_char) -> Raw;
    DeviceSelector_Delete(Raw);

    DeviceMgr_GetDevices(c_int) -> Raw;
    DeviceMgr_GetRelativeId(Raw) -> i64;
    DeviceVector_CreateFromArray(usize, *const Raw) -> Raw;
    DeviceVector_Size(Raw) -> usize;
    DeviceVector_GetAt(Raw, usize) -> Raw;
    DeviceVector_Delete(Raw);

    Device_CreateFromSelector(Raw) -> Raw;
    Device_CreateSubDevicesEqually(Raw, usize) -> Raw;
    Device_CreateSubDevicesByCounts(Raw, *const usize, usize) -> Raw;
    Device_CreateSubDevicesByAffinity(Raw, c_int) -> Raw;
    Device_AreEq(Raw, Raw) -> bool;
    Device_HasAspect(Raw, c_int) -> bool;
    Device_GetBackend(Raw) -> c_int;
    Device_GetDeviceType(Raw) -> c_int;
    Device_GetName(Raw) -> *const c_char;
    Device_GetDriverVersion(Raw) -> *const c_char;
    Device_GetMaxComputeUnits(Raw) -> u32;
    Device_GetGlobalMemSize(Raw) -> u64;
    Device_GetMaxMemAllocSize(Raw) -> u64;
    Device_GetLocalMemSize(Raw) -> u64;
    Device_GetSubGroupSizes(Raw, *mut usize) -> *mut usize;
    Device_Delete(Raw);

    Context_CreateFromDevices(Raw, ErrorHandler, c_int) -> Raw;
    Context_Delete(Raw);

    Queue_Create(Raw, Raw, ErrorHandler, c_int) -> Raw;
    Queue_SubmitBarrier(Raw) -> Raw;
    Queue_Memset(Raw, Raw, u8, usize) -> Raw;
    Queue_MemcpyWithEvents(Raw, Raw, *const c_void, usize, *const Raw, usize) -> Raw;
    Queue_SubmitRange(Raw, Raw, *const Raw, *const c_int, usize, *const usize, usize, *const Raw, usize) -> Raw;
    Queue_SubmitNDRange(
        Raw, Raw, *const Raw, *const c_int, usize, *const usize, *const usize, usize, *const Raw, usize
    ) -> Raw;
    Queue_Delete(Raw);

    Event_WaitAndThrow(Raw);
    Event_GetCommandExecutionStatus(Raw) -> c_int;
    Event_Delete(Raw);

    KernelBundle_CreateFromSpirv(Raw, Raw, *const u8, usize, *const c_char) -> Raw;
    KernelBundle_GetKernel(Raw, *const c_char) -> Raw;
    KernelBundle_Delete(Raw);
    Kernel_GetNumArgs(Raw) -> usize;
    Kernel_GetWorkGroupSize(Raw) -> usize;
    Kernel_Delete(Raw);

    malloc_device(usize, Raw) -> Raw;
    malloc_shared(usize, Raw) -> Raw;
    malloc_host(usize, Raw) -> Raw;
    free_with_queue(Raw, Raw);
}

impl Api {
    /// Whether this process is a fork of the one that loaded it. Without the runtime's threads, any call may hang.
    pub(crate) fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Refuses work in such a process.
    pub(crate) fn refuse_fork(&self) -> Result<()> {
        const FORKED: &str = "the SYCL runtime was loaded before a fork, which it does not survive; start processes by spawning";
        if self.is_inherited() { Err(Error::Missing(FORKED.into())) } else { Ok(()) }
    }

    /// Copies a string that the interface returned, and frees it. A query that failed gives `None`.
    ///
    /// # Safety
    ///
    /// `text` must be null or such a string, and not be used again.
    pub(crate) unsafe fn take_string(&self, text: *const c_char) -> Option<String> {
        if text.is_null() {
            return None;
        }
        // SAFETY: the string ends in a nul, and is copied before it is freed.
        unsafe {
            let copy = CStr::from_ptr(text).to_string_lossy().trim().to_owned();
            (self.CString_Delete)(text);
            Some(copy)
        }
    }
}

/// The one owner of something that the interface returned.
pub(crate) struct Handle {
    pub api: &'static Api,
    raw: NonNull<c_void>,
    delete: Delete,
}

// SAFETY: SYCL requires all its objects to be safe to use from any threads at once.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// Takes over a result. Null is how the interface reports that it could not do `what`.
    ///
    /// # Safety
    ///
    /// `raw` must be null, or have no other owner and be of the kind that `delete` frees.
    pub(crate) unsafe fn new(
        api: &'static Api,
        raw: Raw,
        delete: Delete,
        what: &'static str,
    ) -> Result<Handle> {
        Ok(Handle { api, raw: NonNull::new(raw).ok_or(Error::Runtime(what))?, delete })
    }

    /// Lends the pointer to a call.
    pub(crate) fn raw(&self) -> Raw {
        self.raw.as_ptr()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if !self.api.is_inherited() {
            // SAFETY: this is the one owner, and `delete` is for this kind.
            unsafe { (self.delete)(self.raw()) }
        }
    }
}
