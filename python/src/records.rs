//! Options and results as Python's own dicts, lists and numbers, converted by their serde definitions.

use indexmap::IndexMap;
use psyforge_fit::{Problem, SampleOptions, SearchOptions};
use psyforge_runtime::{CompilerOptions, ExecutionOptions, SweepOptions, TraceOptions, TrialOptions};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, InputError};

/// A value that serde converts.
pub(crate) type Record<'py> = Bound<'py, PyAny>;

pub(crate) fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Record<'py>> {
    pythonize::pythonize(py, value).map_err(|error| Error::new_err(error.to_string()))
}

pub(crate) fn from_python<T: DeserializeOwned>(record: &Record<'_>) -> PyResult<T> {
    pythonize::depythonize(record).map_err(|error| InputError::new_err(error.to_string()))
}

/// The keyword, type, default and help of every declared option, by group.
#[pyfunction]
pub(crate) fn describe_options(py: Python<'_>) -> PyResult<Record<'_>> {
    let groups = IndexMap::from([
        ("compiler", CompilerOptions::declarations()),
        ("execution", ExecutionOptions::declarations()),
        ("trials", TrialOptions::declarations()),
        ("trace", TraceOptions::declarations()),
        ("sweep", SweepOptions::declarations()),
        ("problem", Problem::declarations()),
        ("search", SearchOptions::declarations()),
        ("sample", SampleOptions::declarations()),
    ]);
    to_python(py, &groups)
}
