//! Likelihoods and fits. Their settings and their results cross as JSON.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use psyforge::{Checkpoint, Fit, FitProgress, Hooks, Likelihood, Observation, Problem, Shard};
use psyforge_fit::{Request, Simulation};
use psyforge_formats::Values;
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
    fn from_columns(columns: Vec<(String, Column<'_>)>, row_numbers: Option<Vec<usize>>) -> PyResult<Table> {
        let columns = columns.into_iter().map(|(name, column)| (name, column.into())).collect();
        psyforge::Table::from_values(columns, row_numbers).map(|table| Table(table.into())).map_err(exception)
    }

    /// Each column's name, and its cells in some rows. `grouping` are the columns whose values are levels.
    fn cells(&self, rows: Vec<usize>, grouping: Vec<String>) -> Vec<(&str, Vec<Cell<'_>>)> {
        let rows: Vec<usize> = rows.into_iter().filter(|&row| row < self.0.rows()).collect();
        let columns = self.0.columns().map(|column| {
            let number =
                |&row: &usize| column.plain_number(row).or(column.is_missing(row).then_some(f64::NAN));
            // As numbers, the levels `1.1` and `1.10` would become one.
            let groups =
                grouping.iter().any(|name| self.0.column(name).is_ok_and(|own| own.name() == column.name()));
            let would_merge = groups && column.factor(&rows).is_ok_and(|factor| factor.warning.is_some());
            let numbers = rows.iter().map(|row| number(row).filter(|_| !would_merge).map(Cell::Number));
            let texts = || rows.iter().map(|&row| Cell::Text(column.text(row))).collect();
            (column.name(), numbers.collect::<Option<_>>().unwrap_or_else(texts))
        });
        columns.collect()
    }
}

/// A column of a DataFrame: its numbers, or its distinct labels and each row's index among them.
#[derive(FromPyObject)]
enum Column<'py> {
    Doubles(PyReadonlyArray1<'py, f64>),
    Singles(PyReadonlyArray1<'py, f32>),
    Labels(Vec<String>, PyReadonlyArray1<'py, i64>),
}

impl From<Column<'_>> for Values {
    fn from(column: Column) -> Values {
        match column {
            Column::Doubles(numbers) => Values::Doubles(numbers.as_array().to_vec()),
            Column::Singles(numbers) => Values::Singles(numbers.as_array().to_vec()),
            Column::Labels(labels, codes) => {
                let label = |&code: &i64| labels.get(usize::try_from(code).ok()?).cloned();
                Values::Labels(codes.as_array().iter().map(|code| label(code).unwrap_or_default()).collect())
            }
        }
    }
}

/// Each trial's choice and time, as far as it has them; and each column that follows from those.
type Simulated = (Vec<(Option<usize>, Option<f64>)>, Vec<(String, Vec<f64>)>);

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

    fn take_warnings(&self, py: Python<'_>, group: usize) -> PyResult<Vec<String>> {
        self.with(py, group, |likelihood| Ok(likelihood.take_warnings()))
    }

    fn simulate(&self, py: Python<'_>, group: usize, point: Vec<f64>, seed: u64) -> PyResult<Simulated> {
        let response = |observation| match observation {
            Observation::Response { choice, time } => (Some(choice), time),
            _ => (None, None),
        };
        self.with(py, group, |likelihood| {
            let Simulation { observations, columns, table } = likelihood.simulation(&point, seed)?;
            let numbers = |name: String| {
                let column = table.as_ref()?.column(&name).ok()?;
                Some((
                    name,
                    likelihood.rows().iter().map(|&row| column.number(row).unwrap_or(f64::NAN)).collect(),
                ))
            };
            Ok((
                observations.into_iter().map(response).collect(),
                columns.into_iter().filter_map(numbers).collect(),
            ))
        })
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
