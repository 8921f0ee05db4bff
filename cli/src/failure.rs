//! How a command ends, when it does not end well.

use std::io;

use psyforge_core::ModelError;
use psyforge_formats::TableError;
use psyforge_runtime::Error;

use crate::messages;

const FAILED: u8 = 1;
pub(crate) const BAD_INPUT: u8 = 2;
pub(crate) const INTERRUPTED: u8 = 130;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub(crate) enum Failure {
    /// The fault is in a file or an argument.
    BadInput(String),
    /// The job was sound, but could not be done.
    Failed(String),
    /// Output could not be written.
    Write(io::Error),
    Interrupted,
}

impl Failure {
    /// Says what happened, and gives the exit status.
    pub(crate) fn report(self) -> u8 {
        let (status, message) = match self {
            // Whatever was reading, such as `head`, has all that it wants.
            Failure::Write(error) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
            Failure::Write(error) => (FAILED, format!("error: cannot write the output: {error}")),
            Failure::BadInput(message) => (BAD_INPUT, format!("error: {message}")),
            Failure::Failed(message) => (FAILED, format!("error: {message}")),
            Failure::Interrupted => (INTERRUPTED, "interrupted".into()),
        };
        messages::say(message);
        status
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::Interrupted => Failure::Interrupted,
            _ if error.is_bad_input() => Failure::BadInput(error.to_string()),
            _ => Failure::Failed(error.to_string()),
        }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Failure {
        Failure::BadInput(error.to_string())
    }
}

impl From<TableError> for Failure {
    fn from(error: TableError) -> Failure {
        Failure::BadInput(error.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Write(error)
    }
}
