//! What can go wrong on a device.

/// A failure to open a device, to compile for it or to run on it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// This machine lacks the device. The text says what is missing.
    #[error("{0}")]
    Unavailable(String),
    /// The name of a device, or an option, is wrong.
    #[error("{0}")]
    InvalidOption(String),
    /// The arguments of a launch, read or write do not fit.
    #[error("{0}")]
    InvalidArgument(String),
    /// The device, or the budget set for it, has no room.
    #[error("out of memory: no room for {bytes} bytes for {purpose}")]
    OutOfMemory {
        /// How much was wanted.
        bytes: usize,
        /// What for.
        purpose: &'static str,
    },
    /// The caller stopped the launch.
    #[error("interrupted")]
    Interrupted,
    /// The driver or the operating system failed.
    #[error("the device failed: {0}")]
    Driver(String),
    /// A bug in the compiler.
    #[error("internal compiler error: {0}")]
    Internal(String),
}

impl DeviceError {
    pub(crate) fn internal(cause: impl std::fmt::Display) -> DeviceError {
        DeviceError::Internal(cause.to_string())
    }

    pub(crate) fn no_threads(cause: impl std::fmt::Display) -> DeviceError {
        DeviceError::Driver(format!("cannot start threads: {cause}"))
    }
}

impl From<psyforge_ir::kernel::KernelError> for DeviceError {
    fn from(error: psyforge_ir::kernel::KernelError) -> DeviceError {
        DeviceError::internal(error)
    }
}

impl From<psyforge_llvm::Error> for DeviceError {
    fn from(error: psyforge_llvm::Error) -> DeviceError {
        match error {
            psyforge_llvm::Error::UnsupportedTarget(reason) => DeviceError::Unavailable(reason),
            bug => DeviceError::internal(bug),
        }
    }
}
