//! Every device against the plain interpreter. One binary, because linking LLVM is slow.
//!
//! It needs Linux, for SYCL and for its mocks of drivers. The conformance suite runs on any system.
#![cfg(target_os = "linux")]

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
