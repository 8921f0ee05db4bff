//! What the engine gives back, as dicts. Arrays change hands without a copy.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use numpy::{IntoPyArray, PyArray2, PyArrayDyn};
use psyforge::{Flag, Output, RunResults, SearchResult, SweepReport, SweepResults};
use pyo3::prelude::*;

use crate::records::Record;
use crate::traces::Traces;

/// The first column of each port, and the one after its last.
type Columns = IndexMap<String, (usize, usize)>;

#[derive(IntoPyObject)]
pub(crate) struct RunAnswer<'py> {
    values: Bound<'py, PyArray2<f64>>,
    columns: Columns,
    controllers: Vec<Controller<'py>>,
    traces: Option<Traces>,
    warnings: Vec<String>,
    /// The message, kind, subject and trial of the flag that ended the run early.
    flag: Option<(String, &'static str, String, u64)>,
}

#[derive(IntoPyObject)]
struct Controller<'py> {
    name: String,
    signals: Vec<String>,
    allocations: Bound<'py, PyArray2<f64>>,
    grid_values: Option<Bound<'py, PyArray2<f64>>>,
}

impl<'py> RunAnswer<'py> {
    pub(crate) fn new(py: Python<'py>, results: RunResults, flag: Option<Flag>) -> RunAnswer<'py> {
        let columns = columns(results.outputs());
        let controllers = results.controllers.into_iter().map(|record| Controller {
            name: record.name,
            signals: record.signals,
            allocations: record.allocations.into_pyarray(py),
            grid_values: record.grid_values.map(|values| values.into_pyarray(py)),
        });
        RunAnswer {
            values: results.values.into_pyarray(py),
            columns,
            controllers: controllers.collect(),
            traces: (!results.traces.is_empty()).then_some(Traces(results.traces)),
            warnings: results.warnings,
            flag: flag.map(|flag| (flag.to_string(), flag.kind_name(), flag.subject, flag.trial)),
        }
    }
}

#[derive(IntoPyObject)]
pub(crate) struct SweepAnswer<'py> {
    columns: Columns,
    values: Bound<'py, PyArrayDyn<f64>>,
    flagged: Bound<'py, PyArrayDyn<u32>>,
    counts: Option<Bound<'py, PyArrayDyn<u32>>>,
    stand_ins: BTreeMap<String, Vec<String>>,
    report: Report,
    origin: Record<'py>,
}

impl<'py> SweepAnswer<'py> {
    pub(crate) fn new(py: Python<'py>, results: SweepResults, origin: Record<'py>) -> SweepAnswer<'py> {
        SweepAnswer {
            columns: columns(results.outputs()),
            stand_ins: results.stand_ins(),
            counts: results.counts.map(|counts| counts.into_pyarray(py)),
            values: results.values.into_pyarray(py),
            flagged: results.flagged.into_pyarray(py),
            report: results.report.into(),
            origin,
        }
    }
}

#[derive(IntoPyObject)]
pub(crate) struct SearchAnswer {
    point: Vec<(String, f64)>,
    index: u64,
    output: String,
    score: f64,
    report: Report,
}

impl From<SearchResult> for SearchAnswer {
    fn from(SearchResult { point, index, output, score, report, .. }: SearchResult) -> SearchAnswer {
        SearchAnswer { point, index, output, score, report: report.into() }
    }
}

#[derive(IntoPyObject)]
struct Report {
    seed: u64,
    simulations: u64,
    flagged: u64,
    flags: Vec<String>,
    warnings: Vec<String>,
}

impl From<SweepReport> for Report {
    fn from(SweepReport { seed, simulations, flagged, flags, warnings, .. }: SweepReport) -> Report {
        Report { seed, simulations, flagged, flags: flags.iter().map(Flag::to_string).collect(), warnings }
    }
}

fn columns(outputs: &[Output]) -> Columns {
    outputs.iter().map(|output| (output.name.clone(), (output.columns.start, output.columns.end))).collect()
}
