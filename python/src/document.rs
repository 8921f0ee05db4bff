//! Documents and numbers, to and from dicts, lists and arrays.

use indexmap::IndexMap;
use numpy::ndarray::{ArrayViewD, Axis};
use numpy::{PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use psyforge::{ModelErrorKind, Numbers};
use psyforge_core::Setting;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyRange, PyString, PyTuple};

use crate::error::model_error;

/// As deep as the parsers of model files go. It also ends a container that holds itself.
const MOST_DEPTH: usize = 128;

/// Reads Python values as settings, and knows where it is for the sake of errors.
#[derive(Default)]
pub(crate) struct Reader {
    steps: Vec<String>,
}

impl Reader {
    pub(crate) fn setting(&mut self, value: &Bound<'_, PyAny>) -> PyResult<Setting> {
        if let Ok(truth) = value.cast::<PyBool>() {
            Ok(Setting::Bool(truth.is_true()))
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Ok(Setting::Numbers(number.value().into()))
        } else if value.is_instance_of::<PyInt>() {
            let integer = value.extract().map(Setting::Integer);
            let rounded = |_| value.extract::<f64>().map(|number| Setting::Numbers(number.into()));
            integer.or_else(rounded).map_err(|_| self.error("is too large a number"))
        } else if let Ok(text) = value.cast::<PyString>() {
            Ok(Setting::Text(text.to_str().map_err(|_| self.error("is not valid Unicode"))?.into()))
        } else if value.is_instance_of::<PyList>()
            || value.is_instance_of::<PyTuple>()
            || value.is_instance_of::<PyRange>()
        {
            let items = value.try_iter()?.enumerate();
            let items = items.map(|(index, item)| self.within(format!("[{index}]"), &item?));
            Ok(Setting::list(items.collect::<PyResult<_>>()?))
        } else if let Ok(mapping) = value.cast::<PyMapping>() {
            self.table(mapping)
        } else if value.hasattr("__array__")? {
            self.array(&value.py().import("numpy")?.call_method1("asanyarray", (value,))?.cast_into()?)
        } else {
            Err(self.unreadable(value))
        }
    }

    /// The value of the parameter at `path`.
    pub(crate) fn numbers(path: &str, value: &Bound<'_, PyAny>) -> PyResult<Numbers> {
        let mut reader = Reader { steps: vec![path.into()] };
        match reader.setting(value)? {
            Setting::Numbers(numbers) => Ok(numbers),
            Setting::Integer(integer) => Ok((integer as f64).into()),
            _ => Err(reader.error(&format!("must be a number, a vector or a matrix, not {value:?}"))),
        }
    }

    fn table(&mut self, mapping: &Bound<'_, PyMapping>) -> PyResult<Setting> {
        let mut table = IndexMap::new();
        for entry in mapping.items()? {
            let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = entry.extract()?;
            let not_text = |_| self.error(&format!("has the key {key:?}, which is not text"));
            let key: String = key.extract().map_err(not_text)?;
            table.insert(key.clone(), self.within(format!(".{key}"), &value)?);
        }
        Ok(Setting::Table(table))
    }

    fn array(&mut self, array: &Bound<'_, PyUntypedArray>) -> PyResult<Setting> {
        if array.hasattr("mask")? && array.getattr("mask")?.call_method0("any")?.is_truthy()? {
            return Err(self.error("has masked elements"));
        }
        match array.dtype().kind() {
            b'b' | b'i' | b'u' | b'f' if array.ndim() > 0 => {
                let reals =
                    array.call_method1("astype", ("float64",))?.cast_into::<numpy::PyArrayDyn<f64>>()?;
                Ok(of_reals(reals.readonly().as_array()))
            }
            // NumPy wraps any object in an array of no dimensions.
            b'O' if array.ndim() == 0 => Err(self.unreadable(array)),
            b'f' => Ok(Setting::Numbers(array.extract::<f64>()?.into())),
            b'b' | b'i' | b'u' | b'O' | b'U' => self.within(String::new(), &array.call_method0("tolist")?),
            _ => Err(self.error(&format!("cannot be of the type {}", array.dtype()))),
        }
    }

    fn within(&mut self, step: String, value: &Bound<'_, PyAny>) -> PyResult<Setting> {
        if self.steps.len() == MOST_DEPTH {
            let message = format!("the document is nested more than {MOST_DEPTH} deep");
            return Err(model_error(ModelErrorKind::Other, "", &message));
        }
        self.steps.push(step);
        let setting = self.setting(value);
        self.steps.pop();
        setting
    }

    fn unreadable(&self, value: &Bound<'_, PyAny>) -> PyErr {
        self.error(&format!("must be a number, text, a bool, a list, an array or a dict, not {value:?}"))
    }

    fn error(&self, complaint: &str) -> PyErr {
        match self.steps.concat().trim_start_matches('.') {
            "" => model_error(ModelErrorKind::Other, "", &format!("the document {complaint}")),
            place => model_error(ModelErrorKind::Other, place, complaint),
        }
    }
}

fn of_reals(reals: ArrayViewD<'_, f64>) -> Setting {
    match reals.shape() {
        [0, ..] => Setting::List(Vec::new()),
        [_] => Setting::Numbers(reals.iter().copied().collect::<Vec<_>>().into()),
        _ => Setting::list(reals.axis_iter(Axis(0)).map(of_reals).collect()),
    }
}

pub(crate) fn setting_to_python<'py>(py: Python<'py>, setting: &Setting) -> PyResult<Bound<'py, PyAny>> {
    match setting {
        Setting::Bool(truth) => truth.into_bound_py_any(py),
        Setting::Integer(integer) => integer.into_bound_py_any(py),
        Setting::Numbers(numbers) => numbers_to_python(py, numbers),
        Setting::Text(text) => text.into_bound_py_any(py),
        Setting::List(items) => {
            let items = items.iter().map(|item| setting_to_python(py, item));
            items.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Setting::Table(table) => {
            let dict = PyDict::new(py);
            for (key, value) in table {
                dict.set_item(key, setting_to_python(py, value)?)?;
            }
            Ok(dict.into_any())
        }
    }
}

/// A float, an array, or for rows of different lengths a list of arrays.
pub(crate) fn numbers_to_python<'py>(py: Python<'py>, numbers: &Numbers) -> PyResult<Bound<'py, PyAny>> {
    let flat = || PyArray1::from_slice(py, numbers.values());
    match (numbers.rank(), numbers.widths().as_slice()) {
        (0, _) => numbers.values()[0].into_bound_py_any(py),
        (2, widths @ [first, ..]) if widths.iter().all(|width| width == first) => {
            Ok(flat().reshape([widths.len(), *first])?.into_any())
        }
        (2, _) => {
            numbers.rows().map(|row| PyArray1::from_slice(py, row)).collect::<Vec<_>>().into_bound_py_any(py)
        }
        _ => Ok(flat().into_any()),
    }
}
