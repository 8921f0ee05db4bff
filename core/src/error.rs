//! What is wrong with a model, and where.

use std::fmt;
use std::path::PathBuf;

use crate::document::Location;

/// A model, a model file or a name within a model that cannot be accepted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct ModelError(Box<Details>);

/// What sort of thing is wrong with a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// Numbers are out of their range, or have a shape that does not fit.
    Value,
    /// An expression cannot be parsed, or its names or shapes are wrong.
    Expression,
    /// The conditions would let no trial end, or no node run.
    Schedule,
    /// Anything else, such as an unknown name, or an option that has no effect.
    #[default]
    Other,
}

impl ModelErrorKind {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            ModelErrorKind::Value => "value",
            ModelErrorKind::Expression => "expression",
            ModelErrorKind::Schedule => "schedule",
            ModelErrorKind::Other => "other",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Details {
    kind: ModelErrorKind,
    message: String,
    subject: String,
    location: Option<Location>,
    file: Option<PathBuf>,
    line: Option<usize>,
}

pub(crate) type Result<T> = std::result::Result<T, ModelError>;

impl ModelError {
    pub(crate) fn new(message: impl Into<String>) -> ModelError {
        ModelError(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    /// A fault in a file of another format, from which a model was to be made.
    #[doc(hidden)]
    pub fn of_import(file: &std::path::Path, message: impl Into<String>) -> ModelError {
        ModelError::new(message).in_file(file)
    }

    pub(crate) fn about(mut self, subject: impl ToString, location: &Location) -> ModelError {
        self.0.subject = subject.to_string();
        self.0.location = Some(location.clone());
        self
    }

    pub(crate) fn of_kind(mut self, kind: ModelErrorKind) -> ModelError {
        self.0.kind = kind;
        self
    }

    pub(crate) fn on_line(mut self, line: Option<usize>) -> ModelError {
        self.0.line = line;
        self
    }

    pub(crate) fn in_file(mut self, file: &std::path::Path) -> ModelError {
        self.0.file = Some(file.to_owned());
        self
    }

    pub(crate) fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// What sort of thing is wrong.
    pub fn kind(&self) -> ModelErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The path of the component and the field at fault. Empty if the fault is in none.
    pub fn subject(&self) -> &str {
        &self.0.subject
    }

    /// The line at fault, counted from 1, if the model came from text.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => write!(f, "{}, line {line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        if !self.0.subject.is_empty() {
            write!(f, "{}: ", self.0.subject)?;
        }
        f.write_str(&self.0.message)
    }
}
