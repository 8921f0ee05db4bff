//! What Python asks of the engine, read from dicts whose numbers it has checked.

use std::str::FromStr;

use indexmap::IndexMap;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use psyforge::{Inputs, Options, Run, Sweep};
use psyforge_runtime::Maybe;
use pyo3::prelude::*;

use crate::error::exception;
use crate::records::{Record, from_python};

/// A simulator's options, from one dict that holds those of the compiler and those of execution.
pub(crate) fn options(settings: &Record<'_>) -> PyResult<Options> {
    Ok(Options::from_declared(from_python(settings)?, from_python(settings)?))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct RunRequest<'py> {
    inputs: IndexMap<String, PyReadonlyArray2<'py, f64>>,
    outputs: Option<Vec<String>>,
    /// The declared options of the trials.
    options: Record<'py>,
}

impl RunRequest<'_> {
    pub(crate) fn into_run(self) -> PyResult<Run> {
        let run = Run::new(inputs(self.inputs)).with_declared(from_python(&self.options)?);
        Ok(run.maybe(self.outputs, Run::outputs))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SweepRequest<'py> {
    inputs: IndexMap<String, PyReadonlyArray2<'py, f64>>,
    outputs: Option<Vec<String>>,
    /// The declared options of the trials and of the sweep.
    options: Record<'py>,
    grid: IndexMap<String, PyReadonlyArray1<'py, f64>>,
    seed: Option<u64>,
    rng: Option<String>,
    reduce: Option<String>,
}

impl SweepRequest<'_> {
    pub(crate) fn into_sweep(self) -> PyResult<Sweep> {
        let sweep = Sweep::new(inputs(self.inputs))
            .with_declared(from_python(&self.options)?, from_python(&self.options)?)
            .maybe(self.outputs, Sweep::outputs)
            .maybe(self.seed, Sweep::seed)
            .maybe(self.rng.map(parse).transpose()?, Sweep::rng)
            .maybe(self.reduce.map(parse).transpose()?, Sweep::reduce);
        let axes = self.grid.into_iter();
        Ok(axes.fold(sweep, |sweep, (path, values)| sweep.grid(path, values.as_array().iter().copied())))
    }
}

/// A copy, since other threads can write to the arrays once the GIL is released.
pub(crate) fn rows(array: &PyReadonlyArray2<'_, f64>) -> Vec<Vec<f64>> {
    array.as_array().outer_iter().map(|row| row.to_vec()).collect()
}

fn inputs(arrays: IndexMap<String, PyReadonlyArray2<'_, f64>>) -> Inputs {
    arrays.into_iter().fold(Inputs::new(), |inputs, (node, array)| inputs.with(node, rows(&array)))
}

fn parse<T: FromStr<Err: Into<psyforge::Error>>>(keyword: String) -> PyResult<T> {
    keyword.parse().map_err(exception)
}
