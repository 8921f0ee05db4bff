//! What can go wrong with SYCL.

use psyforge_ir::kernel::KernelError;

/// A refusal by this layer, or a failure of the runtime.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no runtime, or no such device. The text says what is missing.
    #[error("{0}")]
    Missing(String),
    /// What was asked makes sense on no device.
    #[error("{0}")]
    Invalid(String),
    /// This device cannot do what was asked.
    #[error("{0}")]
    Unsupported(String),
    /// A launch does not suit its kernel.
    #[error(transparent)]
    Launch(#[from] KernelError),
    /// There is no room for so many bytes.
    #[error("the device has no room for {0} bytes")]
    OutOfMemory(usize),
    /// The runtime failed to do this. It tells its reasons only to standard error, and only if asked.
    #[error("the SYCL runtime could not {0}; set DPCTL_VERBOSITY=warning to see why")]
    Runtime(&'static str),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
