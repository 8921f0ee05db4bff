//! Every device against the plain interpreter. One binary, because linking LLVM is slow.

mod code;
mod cuda;
mod generator;
mod harness;
mod interface;
mod kernels;
mod launches;
mod layers;
mod mocks;
mod operations;
mod programs;
mod several_devices;
mod sycl;
mod sycl_faults;
