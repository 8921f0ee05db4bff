//! Results on their way to a file or a picture.

use std::path::PathBuf;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use psyforge::{Candidate, Comparison, Fit, Origin};
use psyforge_formats::figure::{Figure, Side};
use psyforge_formats::{Cell, ResultFormat, TableWriter, save_rows};
use pyo3::prelude::*;

use crate::error::{InputError, exception};
use crate::job;
use crate::model::Model;
use crate::records::{Record, from_python, to_python};

/// The origin of a run with these settings.
#[pyfunction]
pub(crate) fn origin<'py>(model: &Model, settings: &Record<'py>) -> PyResult<Record<'py>> {
    let origin = psyforge::Simulator::new(&model.current(), job::options(settings)?)
        .and_then(|simulator| simulator.origin());
    to_python(settings.py(), &origin.map_err(exception)?)
}

/// Writes columns of equal length. Each has a name, its numbers, and whether those are counts.
#[pyfunction]
pub(crate) fn save_columns(
    path: PathBuf,
    origin: &Record<'_>,
    columns: Vec<(String, PyReadonlyArray1<f64>, bool)>,
) -> PyResult<()> {
    let (origin, names): (Origin, _) =
        (from_python(origin)?, columns.iter().map(|(name, ..)| name.clone()).collect());
    let columns: Vec<_> = columns.iter().map(|(_, numbers, counts)| (numbers.as_array(), *counts)).collect();
    let rows = columns.first().map_or(0, |(numbers, _)| numbers.len());
    if columns.iter().any(|(numbers, _)| numbers.len() != rows) {
        return Err(InputError::new_err("the columns differ in length"));
    }
    let cells = |row: usize| {
        columns.iter().map(move |(numbers, counts)| {
            if *counts { Cell::Count(numbers[row] as u64) } else { Cell::Number(numbers[row]) }
        })
    };
    save_rows(&path, names, &origin, |table| (0..rows).try_for_each(|row| table.row(cells(row))))
        .map_err(exception)
}

#[pyfunction]
pub(crate) fn save_fits(path: PathBuf, fits: &Record<'_>) -> PyResult<()> {
    Fit::save(&from_python::<Vec<Fit>>(fits)?, path).map_err(exception)
}

/// What a JSON file of these fits would hold.
#[pyfunction]
pub(crate) fn tabulate_fits(fits: &Record<'_>) -> PyResult<String> {
    let fits: Vec<Fit> = from_python(fits)?;
    let first = fits.first().ok_or_else(|| InputError::new_err("there are no fits"))?;
    as_json(Fit::columns(&fits), &first.origin, |table| Fit::write_rows(&fits, table))
}

/// What a JSON file of a comparison would hold. Each model has a name, and its fits or the path of their file.
#[pyfunction]
pub(crate) fn compare_fits(models: Vec<(String, Record<'_>)>) -> PyResult<String> {
    let candidate = |(name, fits): (String, Record<'_>)| match fits.extract::<PathBuf>() {
        Ok(path) => Candidate::read(name, path).map_err(exception),
        Err(_) => Candidate::new(name, &from_python::<Vec<Fit>>(&fits)?).map_err(exception),
    };
    let candidates = models.into_iter().map(candidate).collect::<PyResult<Vec<_>>>()?;
    let comparison = Comparison::new(&candidates).map_err(exception)?;
    as_json(Comparison::columns(), &comparison.metadata(), |table| comparison.write_rows(table))
}

/// What a JSON file of the table that `fill` writes would hold.
pub(crate) fn as_json(
    columns: Vec<String>,
    metadata: &impl serde::Serialize,
    fill: impl FnOnce(&mut TableWriter) -> std::io::Result<()>,
) -> PyResult<String> {
    let mut bytes = Vec::new();
    let mut table = TableWriter::new(&mut bytes, ResultFormat::Json, columns, metadata)?;
    fill(&mut table).and_then(|()| table.finish())?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// The picture of some ports: of a run's trials or, with `sides`, of a sweep's means.
#[pyfunction]
pub(crate) fn figure<'py>(
    py: Python<'py>,
    model: &str,
    sides: Option<Vec<(String, Vec<f64>)>>,
    ports: Vec<(String, PyReadonlyArray2<f64>)>,
) -> PyResult<Record<'py>> {
    let ports: Vec<_> = ports.iter().map(|(name, values)| (name.as_str(), values.as_array())).collect();
    let figure = match &sides {
        Some(sides) => {
            let sides: Vec<Side> = sides.iter().map(|(name, values)| (name.as_str(), &values[..])).collect();
            Figure::of_means(model, &sides, &ports)
        }
        None => Figure::of_trials(model, &ports),
    };
    to_python(py, &figure.map_err(exception)?)
}
