//! A run's traces, and the journal that the bridge keeps of a run.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2, ToPyArray};
use psyforge::{Origin, Trace};
use psyforge_formats::figure::Figure;
use psyforge_formats::{TableWriter, save_rows};
use psyforge_runtime::Journal;
use pyo3::prelude::*;

use crate::error::exception;
use crate::records::{Record, from_python, to_python};

type Counts<'py> = Bound<'py, PyArray1<u32>>;

#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Traces(pub Vec<Trace>);

#[pymethods]
impl Traces {
    /// Each trace's path, trials, steps and values.
    fn arrays<'py>(
        &self,
        py: Python<'py>,
    ) -> Vec<(&str, Counts<'py>, Counts<'py>, Bound<'py, PyArray2<f64>>)> {
        let arrays = self.0.iter().map(|Trace { path, trials, steps, values, .. }| {
            (path.as_str(), trials.to_pyarray(py), steps.to_pyarray(py), values.to_pyarray(py))
        });
        arrays.collect()
    }

    fn figure<'py>(&self, py: Python<'py>, model: &str) -> PyResult<Record<'py>> {
        to_python(py, &Figure::of_traces(model, &self.0).map_err(exception)?)
    }

    fn save(&self, path: PathBuf, origin: &Record<'_>) -> PyResult<()> {
        let origin: Origin = from_python(origin)?;
        save_rows(&path, TableWriter::trace_columns(), &origin, |table| table.trace_rows(&self.0))
            .map_err(exception)
    }
}

/// The probes of a journal, resolved for one model.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Probing(pub psyforge_runtime::Probing);

/// A journal's events, its numbers, its latest numbers, and the start and the end of each probe's place.
pub(crate) type JournalAnswer<'py> =
    (Counts<'py>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<usize>>);

pub(crate) fn journal_answer(
    py: Python<'_>,
    Journal { events, numbers, latest, places }: Journal,
) -> JournalAnswer<'_> {
    let bounds: Vec<usize> = places.iter().flat_map(|place| [place.start, place.end]).collect();
    (events.into_pyarray(py), numbers.into_pyarray(py), latest.into_pyarray(py), bounds.into_pyarray(py))
}
