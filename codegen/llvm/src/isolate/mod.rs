//! Runs a part of LLVM in a copy of this process.
//!
//! The back end for SPIR-V needs that twice over. It ends the process on what it cannot take. And it keeps the
//! labels of blocks in a static, by address, so that a later module may get those of an earlier one and
//! crash the driver that reads it.
//!
//! Making and watching a copy takes `fork` and `/proc`, so only Linux has SPIR-V. The SYCL device is for Linux too.

#[cfg(target_os = "linux")]
mod fork;

use std::sync::{PoisonError, RwLock};

#[cfg(target_os = "linux")]
pub(crate) use fork::in_copy;

/// A copy has only the thread that made it, so no other may hold one of LLVM's locks at that moment.
static IN_LLVM: RwLock<()> = RwLock::new(());

/// Runs calls into LLVM that may take its locks. They must not nest.
pub(crate) fn in_llvm<T>(work: impl FnOnce() -> T) -> T {
    let _inside = IN_LLVM.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// Refuses the work, which in this process could end the user's session.
#[cfg(not(target_os = "linux"))]
pub(crate) fn in_copy(_work: impl Fn() -> crate::error::Result<Vec<u8>>) -> crate::error::Result<Vec<u8>> {
    Err(crate::Error::UnsupportedTarget("SPIR-V can be generated only on Linux".into()))
}
