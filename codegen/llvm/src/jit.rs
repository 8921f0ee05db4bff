//! Loads an object file into this process.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use inkwell::llvm_sys::orc2::lljit::{
    LLVMOrcCreateLLJIT, LLVMOrcDisposeLLJIT, LLVMOrcLLJITAddObjectFile, LLVMOrcLLJITGetMainJITDylib,
    LLVMOrcLLJITLookup, LLVMOrcLLJITRef,
};

use crate::KERNEL_NAME;
use crate::error::{Error, Result};
use crate::isolate::in_llvm;
use crate::target::initialise_llvm;

/// How a kernel for a processor receives a buffer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BufferArgument {
    /// The first byte, aligned to 4.
    pub address: *mut u8,
    /// The size.
    pub bytes: u64,
}

type Entry = unsafe extern "C" fn(frame: *mut u8, buffers: *const BufferArgument);

/// A kernel for this processor, ready to run. Dropping it frees the code.
#[derive(Debug)]
pub struct NativeCode {
    entry: Entry,
    bytes: usize,
    _jit: Jit,
}

impl NativeCode {
    /// Loads an object file.
    ///
    /// # Safety
    ///
    /// It must be what this build's [`object`](crate::object) gives for this processor.
    pub unsafe fn load(object: &[u8]) -> Result<NativeCode> {
        let jit = in_llvm(Jit::new)?;
        let address = in_llvm(|| jit.add(object).and_then(|()| jit.look_up(KERNEL_NAME)))?;
        // SAFETY: the emitter gave the kernel this signature, and `jit` keeps the code for as long as `entry`.
        let entry = unsafe { std::mem::transmute::<usize, Entry>(address) };
        Ok(NativeCode { entry, bytes: object.len(), _jit: jit })
    }

    /// The size of the object file.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Runs one group of lanes through the program once.
    ///
    /// # Safety
    ///
    /// `frame` must be aligned to 8, and hold [`group_frame_bytes`](crate::group_frame_bytes) initialised
    /// bytes that nothing else uses meanwhile. There must be an argument for each of the program's buffers,
    /// of a size that the [crate] allows, whose memory is valid for reads and writes.
    pub unsafe fn run(&self, frame: *mut u8, buffers: &[BufferArgument]) {
        // SAFETY: the kernel clamps every index to the frame and the buffers, which the caller vouches for.
        unsafe { (self.entry)(frame, buffers.as_ptr()) }
    }
}

/// An LLJIT instance, which owns the code that is added to it.
#[derive(Debug)]
struct Jit(LLVMOrcLLJITRef);

// SAFETY: LLJIT locks its own state, and is tied to no thread.
unsafe impl Send for Jit {}
// SAFETY: as above.
unsafe impl Sync for Jit {}

impl Jit {
    fn new() -> Result<Jit> {
        initialise_llvm();
        let mut jit = null_mut();
        // SAFETY: `jit` is a valid place for the result, and a null builder asks for the defaults.
        unsafe { check(LLVMOrcCreateLLJIT(&mut jit, null_mut()))? };
        Ok(Jit(jit))
    }

    fn add(&self, object: &[u8]) -> Result<()> {
        // SAFETY: the bytes are copied while they are borrowed, and the live instance takes over the copy.
        unsafe {
            let copy =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), c"".as_ptr());
            check(LLVMOrcLLJITAddObjectFile(self.0, LLVMOrcLLJITGetMainJITDylib(self.0), copy))
        }
    }

    fn look_up(&self, name: &str) -> Result<usize> {
        let (name, mut address) = (CString::new(name).map_err(Error::llvm)?, 0);
        // SAFETY: the instance is live, `address` is a valid place for the result, and `name` ends in a nul.
        unsafe { check(LLVMOrcLLJITLookup(self.0, &mut address, name.as_ptr()))? };
        Ok(address as usize)
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: the instance is live, and whoever could still call its code owns this `Jit`.
        _ = in_llvm(|| unsafe { check(LLVMOrcDisposeLLJIT(self.0)) });
    }
}

/// Consumes the outcome of a call into LLVM.
///
/// # Safety
///
/// `error` must be null, or an error that nothing has consumed.
unsafe fn check(error: LLVMErrorRef) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: getting the message consumes the error, and the text is copied before it is freed.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(Error::Llvm(text))
    }
}
