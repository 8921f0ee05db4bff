//! A safe layer over SYCL: devices, contexts, queues, events, kernels and unified shared memory.
//!
//! It loads the C interface of [dpctl](https://github.com/IntelPython/dpctl) when first needed, so building
//! needs no SYCL and running needs no Python. That interface takes many mistakes in silence and crashes on
//! others, so everything is checked here first. Each handle has one owner, and memory is not freed while
//! anything that was submitted may still use it.
//!
//! The crate is empty on other systems than Linux, since it knows only how the runtime is installed there.
//!
//! ```no_run
//! # #[cfg(target_os = "linux")] {
//! use psyforge_ir::kernel::{ArrayLayout, DataModel, Grid, Index, KernelBuilder};
//! use psyforge_ir::Access;
//! use psyforge_sycl::{Array, Bundle, Device, Effort, Order, Queue, Usm};
//!
//! let k = KernelBuilder::new("squares", 1);
//! let (out, i) = (k.data(k.parameter("out", DataModel::array(1)), Access::Write), k.index(Index::GlobalId, 0));
//! k.store(out, i, k.mul(i, i));
//! let module = psyforge_llvm::spirv(&k.finish()?)?;
//!
//! let queue = Queue::on(&Device::select("opencl:cpu:0")?, Order::OutOfOrder)?;
//! let kernel = Bundle::build(queue.context(), queue.device(), &module, Effort::Full)?.kernel()?;
//! let mut squares = Array::zeroed(&queue, Usm::Shared, ArrayLayout::new(4, &[100])?)?;
//! queue.submit(&kernel, &Grid::range(&[100])?, &[squares.argument()], &[])?.wait()?;
//! assert_eq!(squares.host_bytes()?[4 * 99..], (99u32 * 99).to_le_bytes());
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![cfg(target_os = "linux")]
#![allow(unsafe_code, reason = "the crate is the boundary to a driver")]

mod api;
mod array;
mod bundle;
mod context;
mod device;
mod error;
mod event;
mod installation;
mod partition;
mod process;
mod queue;
mod runtime;
mod submit;
mod version;

pub use array::{Array, Usm};
pub use bundle::{BuiltKernel, Bundle, Effort};
pub use context::Context;
pub use device::{Device, DeviceKind, Properties};
pub use error::Error;
pub use event::Event;
pub use installation::PREFIX_VARIABLE;
pub use partition::{AffinityDomain, Partition};
pub use queue::{Order, Queue};
pub use runtime::set_prefix;
