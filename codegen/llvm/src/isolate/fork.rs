//! Makes a copy of this process on Linux, and waits for its answer.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::PoisonError;
use std::time::Duration;

use inkwell::llvm_sys::error_handling::LLVMInstallFatalErrorHandler;

use super::IN_LLVM;
use crate::error::{Error, Result};

/// How often a silent copy is looked at.
const PATIENCE: Duration = Duration::from_millis(200);
const MOST_COPIES: usize = 50;

/// The bytes that `work` gives in a copy of this process. Whatever else it does is lost.
///
/// Some other thread may hold a lock of the C library as the copy is made, as while it loads a shared library.
/// A copy that then wants that lock would wait for ever, so it is ended, and another is made.
pub(crate) fn in_copy(work: impl Fn() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let failed = |error: io::Error| Error::Llvm(format!("cannot run it in a process of its own: {error}"));
    let reply = (0..MOST_COPIES).find_map(|_| ask_a_copy(&work).transpose());
    let reply = reply.unwrap_or_else(|| Err(io::ErrorKind::Deadlock.into())).map_err(failed)?;
    match reply.split_first_chunk() {
        Some((&len, bytes)) if usize::from_ne_bytes(len) == bytes.len() => Ok(bytes.into()),
        _ => Err(Error::llvm("its back end gave up on the kernel")),
    }
}

/// All that one copy sends, unless it gets stuck.
fn ask_a_copy(work: impl FnOnce() -> Result<Vec<u8>>) -> io::Result<Option<Vec<u8>>> {
    let alone = IN_LLVM.write().unwrap_or_else(PoisonError::into_inner);
    let (reader, writer) = UnixStream::pair()?;
    reader.set_read_timeout(Some(PATIENCE))?;
    // SAFETY: the child uses only LLVM, in which no other thread is, and the C library, whose locks at worst
    // stop it. It never returns from here.
    let child = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {
            drop(reader);
            answer(writer, work)
        }
        child => child,
    };
    drop((writer, alone));

    let reply = listen(reader, child);
    // SAFETY: the number is that of our own child. One that has not closed its socket has not ended.
    unsafe {
        if matches!(reply, Ok(None)) {
            libc::kill(child, libc::SIGKILL);
        }
        libc::waitpid(child, std::ptr::null_mut(), 0);
    }
    reply
}

fn listen(mut socket: UnixStream, child: libc::pid_t) -> io::Result<Option<Vec<u8>>> {
    let (mut reply, mut was_asleep) = (Vec::new(), false);
    loop {
        match socket.read_to_end(&mut reply) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => match is_asleep(child) {
                true if was_asleep => return Ok(None),
                now => was_asleep = now,
            },
            outcome => return outcome.map(|_| Some(reply)),
        }
    }
}

/// A copy only computes, and has no other thread to wake it.
fn is_asleep(child: libc::pid_t) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{child}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('S'))
}

/// Sends the length and then the bytes, so that the parent can tell a whole reply from part of one.
fn answer(mut parent: UnixStream, work: impl FnOnce() -> Result<Vec<u8>>) -> ! {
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
    use crate::isolate::in_llvm;

    #[test]
    fn a_copy_that_inherits_a_held_lock_is_made_again() {
        let (lock, both) = (std::sync::Mutex::new(7), std::sync::Barrier::new(2));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let _held = lock.lock().unwrap();
                both.wait();
                std::thread::sleep(3 * PATIENCE);
            });
            both.wait();
            assert_eq!(in_copy(|| Ok(vec![*lock.lock().unwrap()])), Ok(vec![7]));
        });
    }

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
