//! Sweeps that are checkpointed, or whose pieces are computed by other processes.

use std::ops::Range;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use psyforge::{Checkpoint, Job, Origin, Result, Shard, Simulator, Sweep, SweepResults};
use psyforge_formats::{decode_piece, encode_piece, resume_sweep};
use psyforge_runtime::{Piece, PieceSink};
use pyo3::prelude::*;

use crate::json::{from_json, to_json};
use crate::watch::call_back;

/// A piece as it travels: its note and its rows.
pub(crate) type Parcel<'py> = (String, Bound<'py, PyArray1<f64>>);

/// `farm` takes the seed, the first and the end of some units, and the numbers in each; and yields their parcels.
pub(crate) fn collect(
    simulator: &Simulator,
    sweep: Sweep,
    checkpoint: Option<PathBuf>,
    farm: Option<Py<PyAny>>,
) -> Result<(SweepResults, Origin)> {
    let checkpoint = checkpoint.map(Checkpoint::open).transpose()?;
    let job = simulator.prepare(&sweep.default_seed(checkpoint.as_ref().and_then(Checkpoint::seed)))?;
    let start_small = checkpoint.is_some();
    let mut compute = |units, sink: &mut PieceSink<_>| match &farm {
        Some(farm) => gather(&job, farm, units, sink),
        None => job.compute(units, start_small, sink),
    };
    let results =
        job.collect_from(|sink| resume_sweep(&job, Shard::WHOLE, checkpoint, &mut compute, sink))?;
    Ok((results, job.origin()?))
}

fn gather(
    job: &Job,
    farm: &Py<PyAny>,
    units: Range<u64>,
    sink: &mut PieceSink<psyforge::Error>,
) -> Result<()> {
    let numbers = job.outline().unit_len();
    let parcels = call_back(|py| {
        Ok(farm.bind(py).call1((job.seed(), units.start, units.end, numbers))?.try_iter()?.unbind())
    })?;
    let next = |py: Python| {
        let unpack = |parcel: Bound<PyAny>| {
            let (note, rows): (String, PyReadonlyArray1<f64>) = parcel.extract()?;
            PyResult::Ok(decode_piece(job.outline(), from_json(&note)?, &rows.as_array().to_vec()))
        };
        parcels.bind(py).clone().next().map(|parcel| unpack(parcel?)).transpose()
    };
    while let Some(piece) = call_back(next)? {
        sink(piece)?;
    }
    Ok(())
}

/// Some units of a sweep that has this seed, as pieces with their rows.
pub(crate) fn compute(
    simulator: &Simulator,
    sweep: Sweep,
    seed: u64,
    units: Range<u64>,
) -> Result<Vec<(Piece, Vec<f64>)>> {
    let (job, mut pieces) = (simulator.prepare(&sweep.default_seed(Some(seed)))?, Vec::new());
    job.compute(units, false, &mut |piece| {
        let rows = encode_piece(job.outline(), &piece);
        pieces.push((piece, rows));
        Result::Ok(())
    })?;
    Ok(pieces)
}

pub(crate) fn pack(py: Python<'_>, (piece, rows): (Piece, Vec<f64>)) -> PyResult<Parcel<'_>> {
    Ok((to_json(&piece)?, rows.into_pyarray(py)))
}
