//! Likelihoods and fits.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use psyforge::{Checkpoint, Fit, FitProgress, Hooks, Likelihood, Observation, Picture, Shard};
use psyforge_fit::{Request, Simulation};
use pyo3::prelude::*;
use serde_json::json;

use crate::error::exception;
use crate::job::{self, rows};
use crate::model::Model;
use crate::records::{Record, from_python, to_python};
use crate::table::Table;
use crate::watch::{self, call_back, watched};

type Callback = Option<Py<PyAny>>;

/// Each trial's choice and time, as far as it has them; and each column that follows from those.
type Simulated = (Vec<(Option<usize>, Option<f64>)>, Vec<(String, Vec<f64>)>);

/// The likelihood of each group of a table, or its only one.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Likelihoods(Vec<Likelihood>);

#[pymethods]
impl Likelihoods {
    #[new]
    fn new(
        py: Python<'_>,
        model: &Model,
        settings: &Record<'_>,
        table: &Table,
        problem: &Record<'_>,
        by: Option<&str>,
    ) -> PyResult<Likelihoods> {
        let (options, problem) = (job::options(settings)?, from_python(problem)?);
        let open = || {
            let mut simulator = psyforge::Simulator::new(&model.current(), options)?;
            simulator.watch(watch::watcher);
            match by {
                Some(column) => Likelihood::by(simulator, table.0.clone(), &problem, column),
                None => Ok(vec![Likelihood::new(simulator, table.0.clone(), &problem)?]),
            }
        };
        py.detach(open).map(Likelihoods).map_err(exception)
    }

    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Record<'py>> {
        let describe = |likelihood: &Likelihood| {
            json!({
                "group": likelihood.group(),
                "origin": likelihood.origin(),
                "free": likelihood.free(),
                "rows": likelihood.rows(),
                "choices": likelihood.choices(),
                "trials": likelihood.trials(),
                "exact": likelihood.is_exact(),
                "density": likelihood.density(),
                "has_gradient": likelihood.has_gradient(),
                "sequential": likelihood.is_sequential(),
                "estimates": likelihood.estimates(),
                "bandwidth": likelihood.bandwidth(),
                "lapse_range": likelihood.lapse_range(),
                "warnings": likelihood.warnings(),
            })
        };
        to_python(py, &self.0.iter().map(describe).collect::<Vec<_>>())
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

    /// Each point's log-likelihood, followed by its derivatives.
    fn gradients<'py>(
        &self,
        py: Python<'py>,
        group: usize,
        points: PyReadonlyArray2<'py, f64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let points = rows(&points);
        let found = self.with(py, group, |likelihood| likelihood.gradients(&points))?;
        let numbers = found.into_iter().flat_map(|(value, slopes)| [value].into_iter().chain(slopes));
        Ok(numbers.collect::<Vec<_>>().into_pyarray(py))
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

    fn score(&self, py: Python<'_>, group: usize, request: &Record<'_>) -> PyResult<Vec<[f64; 2]>> {
        let request: Request = from_python(request)?;
        self.with(py, group, |likelihood| likelihood.score(&request))
    }

    /// The picture of some groups, each at its own point.
    fn figure<'py>(
        &self,
        py: Python<'py>,
        points: Vec<(usize, Vec<f64>)>,
        picture: &Record<'_>,
    ) -> PyResult<Record<'py>> {
        let picture: Picture = from_python(picture)?;
        let groups = points.iter().map(|(group, point)| Ok((self.get(*group)?, &point[..])));
        let groups = groups.collect::<PyResult<Vec<_>>>()?;
        to_python(py, &py.detach(|| watched(None, || picture.of_groups(&groups)))?)
    }
}

impl Likelihoods {
    fn get(&self, group: usize) -> PyResult<&Likelihood> {
        self.0.get(group).ok_or_else(|| pyo3::exceptions::PyIndexError::new_err(group))
    }

    pub(crate) fn with<T: Send>(
        &self,
        py: Python<'_>,
        group: usize,
        job: impl FnOnce(&Likelihood) -> psyforge::Result<T> + Send,
    ) -> PyResult<T> {
        let likelihood = self.get(group)?;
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
        options: &Record<'_>,
        likelihoods: &Likelihoods,
        checkpoint: Option<PathBuf>,
    ) -> PyResult<Fitter> {
        let fitter = psyforge::Fitter::from_declared(from_python(options)?);
        let Some(path) = checkpoint else { return Ok(Fitter(fitter)) };
        py.detach(|| fitter.checkpoint(Checkpoint::open(path)?, &likelihoods.0, Shard::WHOLE))
            .map(Fitter)
            .map_err(exception)
    }

    /// The fit, and each parameter's interval and recovery.
    fn fit<'py>(
        &self,
        py: Python<'py>,
        likelihoods: &Likelihoods,
        group: usize,
        on_progress: Callback,
        scorer: Callback,
    ) -> PyResult<Record<'py>> {
        let fit = likelihoods.with(py, group, |likelihood| {
            hooked(on_progress, scorer, |hooks| self.0.fit_with(likelihood, hooks))
        })?;
        let summaries: Vec<_> =
            fit.parameters.iter().map(|parameter| (parameter.interval(), parameter.recovery())).collect();
        to_python(py, &(fit, summaries))
    }

    /// The profiles, and their picture.
    fn profile<'py>(
        &self,
        py: Python<'py>,
        likelihoods: &Likelihoods,
        group: usize,
        fit: &Record<'_>,
        on_progress: Callback,
        scorer: Callback,
    ) -> PyResult<Record<'py>> {
        let fit: Fit = from_python(fit)?;
        to_python(
            py,
            &likelihoods.with(py, group, |likelihood| {
                let profiles = hooked(on_progress, scorer, |hooks| self.0.profile(likelihood, &fit, hooks))?;
                let figure = likelihood.figure_of_profiles(&profiles);
                Ok((profiles, figure))
            })?,
        )
    }
}

/// Does a job whose hooks call Python.
fn hooked<T>(on_progress: Callback, scorer: Callback, job: impl FnOnce(Hooks) -> T) -> T {
    let mut watcher = |progress: FitProgress| match &on_progress {
        Some(callback) => call_back(|py| callback.call1(py, (progress.evaluations,)).map(drop)),
        None => Ok(()),
    };
    let Some(scorer) = scorer else { return job(Hooks::watch(&mut watcher)) };
    let mut score =
        |request: &Request| call_back(|py| scorer.call1(py, (to_python(py, request)?,))?.extract(py));
    job(Hooks::watch(&mut watcher).scored_by(&mut score))
}

/// The seed of the work in a checkpoint, if there is any.
#[pyfunction]
pub(crate) fn checkpoint_seed(path: PathBuf) -> PyResult<Option<u64>> {
    Ok(Checkpoint::open(path).map_err(exception)?.seed())
}
