//! What can go wrong between a model and its results.

use psyforge_backends::{DeviceError, zeros};
use psyforge_core::ModelError;
use psyforge_lower::LowerError;

use crate::{Flag, RunResults, SweepReport};

const NO_VALUES: &str = "every trial was an omission, or came after the end of its run";

/// A result with psyforge's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job was refused or did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model, or a name or a value given for part of it, is wrong.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The inputs do not fit the model.
    #[error("{0}")]
    Inputs(String),
    /// An option or a grid cannot be honoured.
    #[error("{0}")]
    Argument(String),
    /// A component has no such feature.
    #[error("{component}: {feature} is not supported")]
    Unsupported {
        /// The component's path.
        component: String,
        /// What was asked of it.
        feature: String,
    },
    /// The device is missing, is out of memory or failed.
    #[error(transparent)]
    Device(DeviceError),
    /// A run was flagged. The simulator's state is as it was before the run.
    #[error("{flag}")]
    Flagged {
        /// What went wrong, and in which trial.
        flag: Box<Flag>,
        /// The trials before that one.
        completed: Box<RunResults>,
    },
    /// Every point of a search had a flagged estimate, or no value to take the mean of.
    #[error("the search found no valid point: {}", .0.flags.first().map_or(NO_VALUES.into(), Flag::to_string))]
    NoValidPoint(Box<SweepReport>),
    /// A fit found no parameters under which the model could have given the data.
    #[error("{0}")]
    NoFit(String),
    /// A file could not be written.
    #[error("{0}")]
    Write(String),
    /// The simulator's watcher stopped the job. The simulator's state is as it was before.
    #[error("interrupted")]
    Interrupted,
    /// A bug in psyforge.
    #[error("internal compiler error: {0}")]
    Internal(String),
}

impl Error {
    /// Whether the fault lies in what was asked for, and not in carrying it out.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Error::Model(_) | Error::Inputs(_) | Error::Argument(_) | Error::Unsupported { .. })
    }
}

impl From<DeviceError> for Error {
    fn from(error: DeviceError) -> Error {
        match error {
            DeviceError::Interrupted => Error::Interrupted,
            DeviceError::InvalidOption(message) => Error::Argument(message),
            DeviceError::Internal(message) | DeviceError::InvalidArgument(message) => {
                Error::Internal(message)
            }
            other => Error::Device(other),
        }
    }
}

impl From<LowerError> for Error {
    fn from(error: LowerError) -> Error {
        match error {
            LowerError::Unsupported { component, feature } => Error::Unsupported { component, feature },
            LowerError::Internal(message) => Error::Internal(message),
        }
    }
}

/// Zeros for `len` results to replace, or a refusal in place of the allocator's abort.
pub(crate) fn room_for<T: Clone + Default>(len: u128, advice: &str) -> Result<Vec<T>> {
    const MOST_BYTES: u128 = 64 << 30;
    let bytes = len.saturating_mul(size_of::<T>() as u128);
    let len = usize::try_from(len).ok().filter(|_| bytes <= MOST_BYTES);
    len.and_then(|len| zeros(len, "results").ok()).ok_or_else(|| {
        Error::Argument(format!("the results need {} MiB, more than can be held; {advice}", bytes >> 20))
    })
}
