//! Likelihoods and fits. Their settings and their results cross as JSON.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use psyforge::{Checkpoint, Fit, FitProgress, Hooks, Level, Likelihood, Observation, Problem, Shard};
use psyforge_fit::Request;
use pyo3::prelude::*;
use serde_json::json;

use crate::error::exception;
use crate::job::{Settings, rows};
use crate::json::{from_json, to_json};
use crate::model::Model;
use crate::watch::{self, call_back, watched};

type Callback = Option<Py<PyAny>>;

/// A table of trials.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Table(Arc<psyforge::Table>);

#[pymethods]
impl Table {
    /// From what `__getnewargs__` gives, so that it can be pickled.
    #[new]
    fn new(contents: &str) -> PyResult<Table> {
        from_json(contents).map(|table| Table(Arc::new(table)))
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((to_json(&*self.0)?,))
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, problem: &str) -> PyResult<Table> {
        let problem: Problem = from_json(problem)?;
        py.detach(|| problem.read(path)).map(|table| Table(table.into())).map_err(exception)
    }

    #[staticmethod]
    fn from_columns(columns: Vec<(String, Vec<String>)>, row_numbers: Option<Vec<usize>>) -> PyResult<Table> {
        psyforge::Table::from_columns(columns, row_numbers)
            .map(|table| Table(table.into()))
            .map_err(exception)
    }

    /// Each column's name, and its cells in some rows.
    fn cells(&self, rows: Vec<usize>) -> Vec<(&str, Vec<Cell<'_>>)> {
        let rows: Vec<usize> = rows.into_iter().filter(|&row| row < self.0.rows()).collect();
        let columns = self.0.columns().map(|column| {
            let numbers = rows.iter().map(|&row| {
                match column.levels(&[row]).ok().and_then(|(mut levels, _)| levels.pop()) {
                    Some(Level::Number(number)) => Some(Cell::Number(number)),
                    _ => column.is_missing(row).then_some(Cell::Number(f64::NAN)),
                }
            });
            let texts = || rows.iter().map(|&row| Cell::Text(column.text(row))).collect();
            (column.name(), numbers.collect::<Option<_>>().unwrap_or_else(texts))
        });
        columns.collect()
    }
}

#[derive(IntoPyObject)]
enum Cell<'a> {
    Number(f64),
    Text(&'a str),
}

/// The likelihood of each group of a table, or its only one.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Study(Vec<Likelihood>);

#[pymethods]
impl Study {
    #[new]
    fn new(
        py: Python<'_>,
        model: &Model,
        settings: Settings,
        table: &Table,
        problem: &str,
        by: Option<&str>,
    ) -> PyResult<Study> {
        let (options, problem) = (settings.into_options()?, from_json(problem)?);
        let open = || {
            let mut simulator = psyforge::Simulator::new(&model.0, options)?;
            simulator.watch(watch::watcher);
            match by {
                Some(column) => Likelihood::by(simulator, table.0.clone(), &problem, column),
                None => Ok(vec![Likelihood::new(simulator, table.0.clone(), &problem)?]),
            }
        };
        py.detach(open).map(Study).map_err(exception)
    }

    fn describe(&self) -> PyResult<String> {
        let describe = |likelihood: &Likelihood| {
            json!({
                "group": likelihood.group(),
                "origin": likelihood.origin(),
                "free": likelihood.free(),
                "rows": likelihood.rows(),
                "choices": likelihood.choices(),
                "trials": likelihood.trials(),
                "exact": likelihood.is_exact(),
                "sequential": likelihood.is_sequential(),
                "estimates": likelihood.estimates(),
                "bandwidth": likelihood.bandwidth(),
                "lapse_range": likelihood.lapse_range(),
                "warnings": likelihood.warnings(),
            })
        };
        to_json(&self.0.iter().map(describe).collect::<Vec<_>>())
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        group: usize,
        points: PyReadonlyArray2<'py, f64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let points = rows(&points);
        Ok(self.with(py, group, |likelihood| likelihood.evaluate(&points))?.into_pyarray(py))
    }

    fn pointwise<'py>(
        &self,
        py: Python<'py>,
        group: usize,
        point: Vec<f64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.with(py, group, |likelihood| likelihood.pointwise(&point))?.into_pyarray(py))
    }

    fn explain(&self, py: Python<'_>, group: usize, point: Vec<f64>) -> PyResult<Option<String>> {
        self.with(py, group, |likelihood| likelihood.explain(&point))
    }

    /// Each trial's choice and time, as far as it has them.
    fn simulate(
        &self,
        py: Python<'_>,
        group: usize,
        point: Vec<f64>,
        seed: u64,
    ) -> PyResult<Vec<(Option<usize>, Option<f64>)>> {
        let response = |observation| match observation {
            Observation::Response { choice, time } => (Some(choice), time),
            _ => (None, None),
        };
        Ok(self
            .with(py, group, |likelihood| likelihood.simulate(&point, seed))?
            .into_iter()
            .map(response)
            .collect())
    }

    fn score(&self, py: Python<'_>, group: usize, request: &str) -> PyResult<Vec<[f64; 2]>> {
        let request: Request = from_json(request)?;
        self.with(py, group, |likelihood| likelihood.score(&request))
    }

    fn figure(&self, py: Python<'_>, group: usize, point: Vec<f64>, by: Vec<String>) -> PyResult<String> {
        to_json(&self.with(py, group, |likelihood| likelihood.figure(&point, &by))?)
    }
}

impl Study {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        group: usize,
        job: impl FnOnce(&Likelihood) -> psyforge::Result<T> + Send,
    ) -> PyResult<T> {
        let likelihood = self.0.get(group).ok_or_else(|| pyo3::exceptions::PyIndexError::new_err(group))?;
        py.detach(|| watched(None, || job(likelihood)))
    }
}

/// The options of a search, with its checkpoint.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Fitter(psyforge::Fitter);

#[pymethods]
impl Fitter {
    #[new]
    fn new(
        py: Python<'_>,
        options: &str,
        method: &str,
        study: &Study,
        checkpoint: Option<PathBuf>,
    ) -> PyResult<Fitter> {
        let fitter = from_json::<psyforge::Fitter>(options)?.method(method.parse().map_err(exception)?);
        let Some(path) = checkpoint else { return Ok(Fitter(fitter)) };
        py.detach(|| fitter.checkpoint(Checkpoint::open(path)?, &study.0, Shard::WHOLE))
            .map(Fitter)
            .map_err(exception)
    }

    /// The fit, and each parameter's interval and recovery.
    fn fit(
        &self,
        py: Python<'_>,
        study: &Study,
        group: usize,
        on_progress: Callback,
        scorer: Callback,
    ) -> PyResult<String> {
        let fit = study.with(py, group, |likelihood| {
            hooked(on_progress, scorer, |hooks| self.0.fit_with(likelihood, hooks))
        })?;
        let summaries: Vec<_> =
            fit.parameters.iter().map(|estimate| (estimate.interval(), estimate.recovery())).collect();
        to_json(&(fit, summaries))
    }

    /// The profiles, and their picture.
    fn profile(
        &self,
        py: Python<'_>,
        study: &Study,
        group: usize,
        fit: &str,
        on_progress: Callback,
        scorer: Callback,
    ) -> PyResult<String> {
        let fit: Fit = from_json(fit)?;
        to_json(&study.with(py, group, |likelihood| {
            let profiles = hooked(on_progress, scorer, |hooks| self.0.profile(likelihood, &fit, hooks))?;
            let figure = likelihood.figure_of_profiles(&profiles);
            Ok((profiles, figure))
        })?)
    }
}

/// Does a job whose hooks call Python.
fn hooked<T>(on_progress: Callback, scorer: Callback, job: impl FnOnce(Hooks) -> T) -> T {
    let mut watcher = |progress: FitProgress| match &on_progress {
        Some(callback) => call_back(|py| callback.call1(py, (progress.evaluations,)).map(drop)),
        None => Ok(()),
    };
    let Some(scorer) = scorer else { return job(Hooks::watch(&mut watcher)) };
    let mut score = |request: &Request| call_back(|py| scorer.call1(py, (to_json(request)?,))?.extract(py));
    job(Hooks::watch(&mut watcher).scored_by(&mut score))
}

/// The seed of the work in a checkpoint, if there is any.
#[pyfunction]
pub(crate) fn checkpoint_seed(path: PathBuf) -> PyResult<Option<u64>> {
    Ok(Checkpoint::open(path).map_err(exception)?.seed())
}
