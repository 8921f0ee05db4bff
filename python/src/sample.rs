//! Draws from a posterior, and what is made of them.
//!
//! Python keeps draws in an xarray tree, which its user can cut and save. So each function here takes the variables anew.

use std::path::PathBuf;
use std::sync::OnceLock;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use psyforge::{
    Checkpoint, CrossValidation, Loo, PosteriorPicture, Predictions, SampleProgress, Sampler, Summary,
    Variable,
};
use pyo3::prelude::*;

use crate::error::exception;
use crate::export::as_json;
use crate::fit::Likelihoods;
use crate::records::{Record, from_python, to_python};
use crate::watch::call_back;

/// Each variable without its values, and those values.
type Variables<'py> = Vec<(Record<'py>, PyReadonlyArray1<'py, f64>)>;
/// A posterior without its numbers; those of its variables and then of its statistics; and each trial's log-likelihood.
type Sampled<'py> = (Record<'py>, Vec<Bound<'py, PyArray1<f64>>>, Bound<'py, PyArray1<f32>>);

fn joined(variables: Variables<'_>) -> PyResult<Vec<Variable>> {
    let join = |(record, values): &(Record<'_>, PyReadonlyArray1<'_, f64>)| {
        let mut variable: Variable = from_python(record)?;
        variable.values = values.as_array().to_vec();
        Ok(variable)
    };
    variables.iter().map(join).collect()
}

/// Each name that takes a prior, with the prior that it would get.
#[pyfunction]
pub(crate) fn priors(
    py: Python<'_>,
    likelihoods: &Likelihoods,
    options: &Record<'_>,
) -> PyResult<Vec<(String, String)>> {
    let sampler = Sampler::from_declared(from_python(options)?);
    likelihoods.with(py, 0, |likelihood| sampler.priors(likelihood))
}

/// `remote` has `serve` do a job in another process. It is called on each chain's own thread.
#[pyfunction]
pub(crate) fn sample<'py>(
    py: Python<'py>,
    likelihoods: &Likelihoods,
    options: &Record<'_>,
    checkpoint: Option<PathBuf>,
    on_progress: Py<PyAny>,
    remote: Option<Py<PyAny>>,
) -> PyResult<Sampled<'py>> {
    let (sampler, raised) = (Sampler::from_declared(from_python(options)?), OnceLock::new());
    let outcome = likelihoods.with(py, 0, |likelihood| {
        let sampler =
            checkpoint.map(Checkpoint::open).transpose()?.into_iter().fold(sampler, Sampler::checkpoint);
        let mut watcher = |SampleProgress { activity, done, total, .. }: SampleProgress| {
            call_back(|py| on_progress.call1(py, (activity, done, total)).map(drop))
        };
        let Some(remote) = &remote else { return sampler.sample_with(likelihood, &mut watcher) };
        let ask = |job: String| {
            let answer = Python::try_attach(|py| remote.call1(py, (job,))?.extract::<String>(py));
            answer
                .and_then(|answer| answer.map_err(|error| raised.set(error)).ok())
                .ok_or(psyforge::Error::Interrupted)
        };
        sampler.sample_on(likelihood, &mut watcher, Some(&ask))
    });
    let mut posterior = outcome.map_err(|error| raised.into_inner().unwrap_or(error))?;
    let variables = posterior.variables.iter_mut().chain(&mut posterior.statistics);
    let values = variables.map(|variable| std::mem::take(&mut variable.values).into_pyarray(py)).collect();
    let log_likelihood = std::mem::take(&mut posterior.log_likelihood).into_pyarray(py);
    Ok((to_python(py, &posterior)?, values, log_likelihood))
}

#[pyfunction]
pub(crate) fn serve(py: Python<'_>, likelihoods: &Likelihoods, job: &str) -> PyResult<String> {
    likelihoods.with(py, 0, |likelihood| Sampler::serve(likelihood, job))
}

/// What a JSON file of the summary would hold.
#[pyfunction]
pub(crate) fn summarise(py: Python<'_>, variables: Variables<'_>, chains: usize) -> PyResult<String> {
    let variables = joined(variables)?;
    let summaries = py.detach(|| Summary::of_variables(&variables, chains));
    as_json(Summary::columns(), &serde_json::json!({}), |table| {
        summaries.iter().try_for_each(|summary| summary.write_row(table))
    })
}

/// The cross-validation of some draws' log-likelihoods, by draw and trial.
#[pyfunction]
pub(crate) fn loo<'py>(
    py: Python<'py>,
    logs: PyReadonlyArray1<'_, f32>,
    trials: usize,
    digest: &Record<'_>,
) -> PyResult<Record<'py>> {
    let (logs, digest) = (logs.as_slice()?, from_python(digest)?);
    to_python(py, &py.detach(|| Loo::new(logs, trials, digest)).map_err(exception)?)
}

/// That of the draws in a file, or None if the file holds other results.
#[pyfunction]
pub(crate) fn read_loo(py: Python<'_>, path: PathBuf) -> PyResult<Record<'_>> {
    to_python(py, &Loo::read(path).map_err(exception)?)
}

/// What a JSON file of the comparison would hold.
#[pyfunction]
pub(crate) fn compare_draws(models: &Record<'_>) -> PyResult<String> {
    let compared = CrossValidation::new(from_python(models)?).map_err(exception)?;
    as_json(CrossValidation::columns(), &compared.metadata(), |table| compared.write_rows(table))
}

#[pyfunction]
pub(crate) fn predict<'py>(
    py: Python<'py>,
    likelihoods: &Likelihoods,
    variables: Variables<'_>,
    sets: usize,
) -> PyResult<Record<'py>> {
    let variables = joined(variables)?;
    to_python(py, &likelihoods.with(py, 0, |likelihood| likelihood.predictions(&variables, sets))?)
}

#[pyfunction]
pub(crate) fn figure_of_draws<'py>(
    py: Python<'py>,
    kind: &Record<'_>,
    model: &str,
    variables: Variables<'_>,
    chains: usize,
) -> PyResult<Record<'py>> {
    let kind: PosteriorPicture = from_python(kind)?;
    to_python(py, &kind.of(model, &joined(variables)?, chains).map_err(exception)?)
}

#[pyfunction]
pub(crate) fn figure_of_predictions<'py>(
    py: Python<'py>,
    model: &str,
    predictions: &Record<'_>,
) -> PyResult<Record<'py>> {
    to_python(py, &from_python::<Predictions>(predictions)?.figure(model))
}
