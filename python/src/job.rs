//! What Python asks of the engine, read from dicts whose numbers it has checked.

use std::str::FromStr;

use indexmap::IndexMap;
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use psyforge::{Inputs, Options, Run, Sweep};
use psyforge_runtime::{Maybe, RowsView};
use pyo3::prelude::*;

use crate::error::{InputError, exception};
use crate::records::{Record, from_python};

/// A simulator's options, from one dict that holds those of the compiler and those of execution.
pub(crate) fn options(settings: &Record<'_>) -> PyResult<Options> {
    Ok(Options::from_declared(from_python(settings)?, from_python(settings)?))
}

/// Each node's rows, in arrays that are contiguous in C's order.
#[derive(FromPyObject)]
pub(crate) struct InputArrays<'py>(IndexMap<String, RowsArray<'py>>);

#[derive(FromPyObject)]
enum RowsArray<'py> {
    Doubles(PyReadonlyArray2<'py, f64>),
    Singles(PyReadonlyArray2<'py, f32>),
}

impl InputArrays<'_> {
    /// The engine reads these without the GIL, as NumPy's own functions would. It does so once, as a job starts.
    pub(crate) fn views(&self) -> PyResult<Vec<(&str, RowsView<'_>)>> {
        fn numbers<'a, T: Element>(array: &'a PyReadonlyArray2<'_, T>) -> PyResult<&'a [T]> {
            let numbers = array.as_slice().ok().filter(|_| array.is_c_contiguous());
            numbers.ok_or_else(|| InputError::new_err("the rows of an input must be contiguous"))
        }
        let views = self.0.iter().map(|(node, array)| {
            let view = match array {
                RowsArray::Doubles(array) => RowsView::Doubles(numbers(array)?, array.shape()[0]),
                RowsArray::Singles(array) => RowsView::Singles(numbers(array)?, array.shape()[0]),
            };
            Ok((node.as_str(), view))
        });
        views.collect()
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct RunRequest<'py> {
    pub inputs: InputArrays<'py>,
    outputs: Option<Vec<String>>,
    /// The declared options of the trials and of the traces.
    options: Record<'py>,
}

impl RunRequest<'_> {
    /// The run, without its inputs.
    pub(crate) fn run(&self) -> PyResult<Run> {
        let run =
            Run::new(Inputs::new()).with_declared(from_python(&self.options)?, from_python(&self.options)?);
        Ok(run.maybe(self.outputs.as_ref(), Run::outputs))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SweepRequest<'py> {
    pub inputs: InputArrays<'py>,
    outputs: Option<Vec<String>>,
    /// The declared options of the trials and of the sweep.
    options: Record<'py>,
    grid: IndexMap<String, PyReadonlyArray1<'py, f64>>,
    seed: Option<u64>,
    rng: Option<String>,
    reduce: Option<String>,
}

impl SweepRequest<'_> {
    /// The sweep, without its inputs.
    pub(crate) fn sweep(&self) -> PyResult<Sweep> {
        let sweep = Sweep::new(Inputs::new())
            .with_declared(from_python(&self.options)?, from_python(&self.options)?)
            .maybe(self.outputs.as_ref(), Sweep::outputs)
            .maybe(self.seed, Sweep::seed)
            .maybe(self.rng.as_deref().map(parse).transpose()?, Sweep::rng)
            .maybe(self.reduce.as_deref().map(parse).transpose()?, Sweep::reduce);
        let axes = self.grid.iter();
        Ok(axes.fold(sweep, |sweep, (path, values)| sweep.grid(path, values.as_array().iter().copied())))
    }
}

/// A copy, since other threads can write to the arrays once the GIL is released.
pub(crate) fn rows(array: &PyReadonlyArray2<'_, f64>) -> Vec<Vec<f64>> {
    array.as_array().outer_iter().map(|row| row.to_vec()).collect()
}

fn parse<T: FromStr<Err: Into<psyforge::Error>>>(keyword: &str) -> PyResult<T> {
    keyword.parse().map_err(exception)
}
