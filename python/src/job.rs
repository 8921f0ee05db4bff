//! What Python asks of the engine, read from dicts whose numbers it has checked.

use std::str::FromStr;

use indexmap::IndexMap;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use psyforge::{Inputs, Options, Run, Sweep};
use psyforge_runtime::Maybe;
use pyo3::prelude::*;

use crate::error::exception;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Settings {
    device: String,
    precision: String,
    math: String,
    rng: Option<String>,
    seed: Option<u64>,
    step_limit: Option<u32>,
    threads: Option<usize>,
    lanes: Option<usize>,
    shared_memory: bool,
}

impl Settings {
    pub(crate) fn into_options(self) -> PyResult<Options> {
        Ok(Options::new()
            .device(parse(self.device)?)
            .precision(parse(self.precision)?)
            .math(parse(self.math)?)
            .shared_memory(self.shared_memory)
            .maybe(self.rng.map(parse).transpose()?, Options::rng)
            .maybe(self.seed, Options::seed)
            .maybe(self.step_limit, Options::step_limit)
            .maybe(self.threads, Options::threads)
            .maybe(self.lanes, Options::lanes))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct RunRequest<'py> {
    inputs: IndexMap<String, PyReadonlyArray2<'py, f64>>,
    trials: Option<usize>,
    outputs: Option<Vec<String>>,
    learn: bool,
}

impl RunRequest<'_> {
    pub(crate) fn into_run(self) -> Run {
        Run::new(inputs(self.inputs))
            .learn(self.learn)
            .maybe(self.trials, Run::trials)
            .maybe(self.outputs, Run::outputs)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SweepRequest<'py> {
    inputs: IndexMap<String, PyReadonlyArray2<'py, f64>>,
    trials: Option<usize>,
    outputs: Option<Vec<String>>,
    learn: bool,
    grid: IndexMap<String, PyReadonlyArray1<'py, f64>>,
    estimates: u64,
    seed: Option<u64>,
    noise: String,
    rng: Option<String>,
    reduce: Option<String>,
    skip_flagged: bool,
}

impl SweepRequest<'_> {
    pub(crate) fn into_sweep(self) -> PyResult<Sweep> {
        let sweep = Sweep::new(inputs(self.inputs))
            .learn(self.learn)
            .estimates(self.estimates)
            .skip_flagged(self.skip_flagged)
            .noise(parse(self.noise)?)
            .maybe(self.trials, Sweep::trials)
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
