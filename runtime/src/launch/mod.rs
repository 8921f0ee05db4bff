//! The one way in which kernels are launched: for runs, sweeps and likelihoods alike.
//!
//! A job takes a compiled kernel from the simulator's cache (`kernels`), and makes a [`Launcher`] for it. The launcher
//! holds the job's [`Buffers`] by name, launches the kernel as often as the job asks, and turns the statuses that come
//! back into flags. It also launches the kernels that reduce the results while those are still on the device.
//!
//! This module is public for the crate that fits models, and is not part of the stable interface.

mod buffers;
mod flag;
mod incidents;
mod interpret;
mod kernels;
mod launcher;
mod spares;
mod step_table;

pub use buffers::Buffers;
pub use flag::Flag;
pub(crate) use flag::Status;
pub(crate) use incidents::Incidents;
pub(crate) use interpret::interpret_initial_state;
pub use kernels::CompiledKernel;
pub(crate) use kernels::{KernelCache, Purpose};
pub(crate) use launcher::Setup;
pub use launcher::{Launcher, Meter};
pub use psyforge_lower::abi::buffer;
pub(crate) use spares::Spares;
