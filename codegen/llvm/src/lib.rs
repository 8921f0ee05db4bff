//! Compiles the lane programs and kernels of psyforge with LLVM.
//!
//! One emitter writes scalar code, masked vector code and GPU kernels. It sets no fast-math flag and
//! fuses nothing, so each gives the interpreter's bits. [`object`], [`spirv()`], [`assembly`] and [`llvm_ir`]
//! work for any [`Target`] on any machine, except that SPIR-V needs Linux. [`NativeCode`] loads an object for this machine.
//!
//! # Calling a kernel
//!
//! | Target | Parameters |
//! | --- | --- |
//! | Processor | the group's frame, then an array with a [`BufferArgument`] for each buffer |
//! | SPIR-V | the [flattened signature](psyforge_ir::kernel::Signature::flatten) |
//! | PTX | the same, but a local pointer is a `u64`: its offset in dynamic shared memory |
//!
//! A buffer's size is a positive multiple of 8 bytes, at least its declared minimum and at most 8 GiB.
//! A group's frame takes [`group_frame_bytes`], and is laid out as
//! [`frame_offsets`](psyforge_ir::passes::frame_offsets) says.

mod compile;
mod emit;
mod error;
mod isolate;
mod jit;
mod spirv;
mod target;

pub use compile::{Source, assembly, generator, llvm_ir, object, spirv};
pub use emit::{KERNEL_NAME, PTX_ALIGNMENT, group_frame_bytes};
pub use error::Error;
pub use jit::{BufferArgument, NativeCode};
pub use spirv::Spirv;
pub use target::{SUB_GROUP_LANES, Target, WARP_LANES};
