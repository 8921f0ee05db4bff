//! Runs a part of LLVM in a copy of this process.
//!
//! The back end for SPIR-V needs that twice over. It ends the process on what it cannot take. And it keeps the
//! labels of blocks in a static, by address, so that a later module may get those of an earlier one and
//! crash the driver that reads it.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::io::{self, PipeWriter, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{PoisonError, RwLock};

use inkwell::llvm_sys::error_handling::LLVMInstallFatalErrorHandler;

use crate::error::{Error, Result};

/// A copy has only the thread that made it, so no other may hold one of LLVM's locks at that moment.
static IN_LLVM: RwLock<()> = RwLock::new(());

/// Runs calls into LLVM that may take its locks. They must not nest.
pub(crate) fn in_llvm<T>(work: impl FnOnce() -> T) -> T {
    let _inside = IN_LLVM.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// The bytes that `work` gives in a copy of this process. Whatever else it does is lost.
pub(crate) fn in_copy(work: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let failed = |error: io::Error| Error::Llvm(format!("cannot start a process for it: {error}"));
    let alone = IN_LLVM.write().unwrap_or_else(PoisonError::into_inner);
    let (mut reader, writer) = io::pipe().map_err(failed)?;
    // SAFETY: the child uses only LLVM, in which no other thread is, and the allocator, which the C library
    // keeps usable. It never returns from here.
    let child = match unsafe { libc::fork() } {
        -1 => return Err(failed(io::Error::last_os_error())),
        0 => {
            drop(reader);
            answer(writer, work)
        }
        child => child,
    };
    drop((writer, alone));

    let mut reply = Vec::new();
    let received = reader.read_to_end(&mut reply);
    // SAFETY: this only clears away the child, which has closed its pipe and so is ending.
    unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
    received.map_err(failed)?;
    match reply.split_first_chunk() {
        Some((&len, bytes)) if usize::from_ne_bytes(len) == bytes.len() => Ok(bytes.into()),
        _ => Err(Error::llvm("its back end gave up on the kernel")),
    }
}

/// Sends the length and then the bytes, so that the parent can tell a whole reply from part of one.
fn answer(mut parent: PipeWriter, work: impl FnOnce() -> Result<Vec<u8>>) -> ! {
    // SAFETY: the handler is a function, and no other thread is here to race with.
    unsafe { LLVMInstallFatalErrorHandler(Some(give_up)) };
    if let Ok(Ok(bytes)) = catch_unwind(AssertUnwindSafe(work)) {
        _ = parent.write_all(&bytes.len().to_ne_bytes()).and_then(|()| parent.write_all(&bytes));
    }
    // SAFETY: unlike `exit`, this runs none of the parent's destructors and flushes none of its files.
    unsafe { libc::_exit(0) }
}

extern "C" fn give_up(reason: *const c_char) {
    // SAFETY: LLVM passes a string that ends in a nul. Rust's own standard error has a lock that may be taken.
    unsafe {
        for text in [c"LLVM: ", CStr::from_ptr(reason), c"\n"] {
            libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.count_bytes());
        }
        libc::_exit(1)
    }
}

#[cfg(test)]
mod tests {
    use inkwell::context::Context;
    use inkwell::memory_buffer::MemoryBuffer;
    use inkwell::targets::FileType;

    use super::*;
    use crate::Target;

    #[test]
    fn a_fatal_error_in_llvm_is_only_an_error_here() {
        let compile = |ty: &str| {
            let text =
                format!("define spir_func {ty} @f({ty} %n) {{\n%r = mul {ty} %n, %n\nret {ty} %r\n}}\0");
            let (context, machine) = in_llvm(|| (Context::create(), Target::spirv().machine().unwrap()));
            let file = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "");
            let module = in_llvm(|| context.create_module_from_ir(file).unwrap());
            module.set_triple(&machine.get_triple());
            in_copy(|| {
                Ok(machine.write_to_memory_buffer(&module, FileType::Object).unwrap().as_slice().into())
            })
        };
        assert_eq!(compile("i128"), Err(Error::llvm("its back end gave up on the kernel")));
        assert_eq!(compile("i64").unwrap()[..4], 0x0723_0203_u32.to_le_bytes());
    }
}
