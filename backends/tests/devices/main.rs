//! Every device against the plain interpreter. One binary, because linking LLVM is slow.

mod code;
mod generator;
mod harness;
mod interface;
mod kernels;
mod launches;
mod operations;
mod programs;
mod sycl;
mod teams;
