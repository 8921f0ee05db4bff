//! The devices that run psyforge kernels. They know the IR, and nothing of models.
//!
//! `host`, `cpu`, `cuda` and `sycl` each implement `backend`, the last two by way of `gpu`. Those two are Cargo features.
//! `launch` runs programs on any of them, and `cache` keeps their code on disk.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use psyforge_backends::{Device, DeviceOptions, DeviceSpec, Parallelism};
//! use psyforge_ir::{Access, Builder};
//!
//! let b = Builder::new("squares");
//! let out = b.buffer("out", Access::Write, 0);
//! b.store(out, b.item(), b.mul(b.item(), b.item()));
//!
//! let device = Device::open(DeviceSpec::Host, &DeviceOptions::default())?;
//! let squares = device.compile(&b.finish(), Parallelism::Items)?;
//! let results = device.allocate(4 * 100)?;
//! squares.launch(100, &[&results], &mut |_| ControlFlow::Continue(()))?;
//!
//! let mut last = [0; 4];
//! results.read(4 * 99, &mut last)?;
//! assert_eq!(u32::from_le_bytes(last), 99 * 99);
//! # Ok::<(), psyforge_backends::DeviceError>(())
//! ```

mod backend;
mod buffer;
mod cache;
mod cores;
mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
mod cuda;
mod device;
mod discovery;
mod error;
mod exactness;
mod gpu;
mod host;
mod launch;
mod listing;
mod memory;
mod options;
mod pool;
mod spec;
#[cfg_attr(not(all(feature = "sycl", target_os = "linux")), path = "sycl/absent.rs")]
mod sycl;
mod transfer;

pub use buffer::DeviceBuffer;
pub use cache::cached;
pub use device::Device;
pub use discovery::{DeviceInfo, devices, set_sycl_prefix};
pub use error::DeviceError;
pub use launch::{CompileStats, Executable, LaunchProgress, LaunchReport, Parallelism, with_threads};
pub use listing::{Listing, listed_parallelism, listing};
pub use memory::zeros;
pub use options::DeviceOptions;
pub use spec::{DeviceList, DeviceSpec, SyclSpec};
