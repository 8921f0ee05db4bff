//! Why compiling failed.

/// A failure to generate or load code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No code can be generated for the target.
    #[error("{0}")]
    UnsupportedTarget(String),
    /// The program is malformed, or is not a lane program.
    #[error("cannot compile the program: {0}")]
    BadProgram(String),
    /// LLVM refused what was generated, which is a bug in the generator.
    #[error("LLVM failed: {0}")]
    Llvm(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn llvm(cause: impl ToString) -> Error {
        Error::Llvm(cause.to_string())
    }
}

impl From<inkwell::builder::BuilderError> for Error {
    fn from(error: inkwell::builder::BuilderError) -> Error {
        Error::llvm(error)
    }
}
