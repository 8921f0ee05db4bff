//! Nested records, which Python's own `json` reads and writes on the other side.

use pyo3::PyResult;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, InputError};

pub(crate) fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| Error::new_err(error.to_string()))
}

pub(crate) fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|error| InputError::new_err(error.to_string()))
}
