//! The engine's errors as the exceptions of `psyforge.errors`.

use psyforge::ModelErrorKind;
use pyo3::PyErr;

pyo3::import_exception!(psyforge.errors, Error);
pyo3::import_exception!(psyforge.errors, ModelError);
pyo3::import_exception!(psyforge.errors, InputError);
pyo3::import_exception!(psyforge.errors, DeviceError);
pyo3::import_exception!(psyforge.errors, FitError);
pyo3::import_exception!(psyforge.errors, Flagged);
pyo3::import_exception!(psyforge.errors, Unsupported);

pub(crate) fn exception(error: impl Into<psyforge::Error>) -> PyErr {
    use psyforge::Error as Engine;
    let error = error.into();
    let message = error.to_string();
    match error {
        Engine::Model(error) => ModelError::new_err((
            message,
            error.kind().name(),
            error.subject().to_owned(),
            error.message().to_owned(),
        )),
        Engine::Inputs(_) | Engine::Argument(_) => InputError::new_err(message),
        Engine::Unsupported { component, feature } => Unsupported::new_err((vec![(component, feature)],)),
        Engine::Device(_) => DeviceError::new_err(message),
        Engine::NoFit(_) => FitError::new_err(message),
        Engine::NoValidPoint(report) => match report.flags.into_iter().next() {
            Some(flag) => Flagged::new_err((message, flag.kind_name(), flag.subject, flag.trial)),
            None => Error::new_err(message),
        },
        _ => Error::new_err(message),
    }
}

/// A `ModelError` for a fault that these bindings find themselves. `path` is empty if it is in no one place.
pub(crate) fn model_error(kind: ModelErrorKind, path: &str, message: &str) -> PyErr {
    let text = if path.is_empty() { message.to_owned() } else { format!("{path}: {message}") };
    ModelError::new_err((text, kind.name(), path.to_owned(), message.to_owned()))
}
