//! Compiles the lane programs of psyforge with LLVM.
//!
//! One emitter writes scalar code, masked vector code and GPU kernels. It sets no fast-math flag and
//! fuses nothing, so each gives the interpreter's bits. [`object`], [`assembly`] and [`llvm_ir`] work for
//! any [`Target`] on any machine, and [`NativeCode`] loads an object for this one.
//!
//! # Calling a kernel
//!
//! | Target | Parameters |
//! | --- | --- |
//! | Processor | the group's frame, then an array with a [`BufferArgument`] for each buffer |
//! | PTX | the frames of all warps, then three `u64` for each buffer: its address, its size in bytes, and its offset in dynamic shared memory or [`NOT_STAGED`] |
//!
//! A buffer's size is a positive multiple of 8 bytes, at least its declared minimum and at most 8 GiB.
//! A group's frame takes [`group_frame_bytes`]. It holds the arrays one after another, and within an
//! array element `i` of lane `l` is at index `i * lanes + l`.

mod compile;
mod emit;
mod error;
mod jit;
mod target;

pub use compile::{assembly, llvm_ir, object};
pub use emit::{KERNEL_NAME, NOT_STAGED, group_frame_bytes};
pub use error::Error;
pub use jit::{BufferArgument, NativeCode};
pub use target::{Target, WARP_LANES};
