//! Runs Python's sweeps, which may resume from a checkpoint, or have their pieces computed by other processes.

use std::ops::Range;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use psyforge::{Checkpoint, Job, Origin, Result, Shard, Simulator, Sweep, SweepResults};
use psyforge_formats::{decode_piece, encode_piece, resume_sweep};
use psyforge_runtime::{InputViews, Piece, PieceSink};
use pyo3::prelude::*;

use crate::records::{Record, from_python, to_python};
use crate::watch::call_back;

/// A piece as it travels between processes: its flags and incidents, and its numbers.
pub(crate) type PackedPiece<'py> = (Record<'py>, Bound<'py, PyArray1<f64>>);

/// Does a sweep, in this process or through `remote`. Every call of `sweep` in Python comes here.
///
/// `remote` is a Python callable. It takes the seed, the start and the end of a range of work units, and the count of
/// numbers in each work unit. It yields the results of that range as packed pieces.
pub(crate) fn collect(
    simulator: &Simulator,
    sweep: Sweep,
    inputs: &InputViews,
    checkpoint: Option<PathBuf>,
    remote: Option<Py<PyAny>>,
) -> Result<(SweepResults, Origin)> {
    let checkpoint = checkpoint.map(Checkpoint::open).transpose()?;
    let job =
        simulator.prepare_on(&sweep.default_seed(checkpoint.as_ref().and_then(Checkpoint::seed)), inputs)?;
    if checkpoint.is_none() && remote.is_none() {
        return Ok((job.collect()?, job.origin()?));
    }
    let start_small = checkpoint.is_some();
    let mut compute = |units, sink: &mut PieceSink<_>| match &remote {
        Some(remote) => gather(&job, remote, units, sink),
        None => job.compute(units, start_small, sink),
    };
    let results =
        job.collect_from(|sink| resume_sweep(&job, Shard::WHOLE, checkpoint, &mut compute, sink))?;
    Ok((results, job.origin()?))
}

fn gather(
    job: &Job,
    remote: &Py<PyAny>,
    units: Range<u64>,
    sink: &mut PieceSink<psyforge::Error>,
) -> Result<()> {
    let numbers = job.outline().unit_len();
    let pieces = call_back(|py| {
        Ok(remote.bind(py).call1((job.seed(), units.start, units.end, numbers))?.try_iter()?.unbind())
    })?;
    let next = |py: Python| {
        let unpack = |piece: Bound<PyAny>| {
            let (note, rows): (Record, PyReadonlyArray1<f64>) = piece.extract()?;
            PyResult::Ok(decode_piece(job.outline(), from_python(&note)?, &rows.as_array().to_vec()))
        };
        pieces.bind(py).clone().next().map(|piece| unpack(piece?)).transpose()
    };
    while let Some(piece) = call_back(next)? {
        sink(piece)?;
    }
    Ok(())
}

/// Computes some work units of a sweep for another process. Each piece comes with its numbers, encoded for travel.
pub(crate) fn compute(
    simulator: &Simulator,
    sweep: Sweep,
    inputs: &InputViews,
    seed: u64,
    units: Range<u64>,
) -> Result<Vec<(Piece, Vec<f64>)>> {
    let (job, mut pieces) = (simulator.prepare_on(&sweep.default_seed(Some(seed)), inputs)?, Vec::new());
    job.compute(units, false, &mut |piece| {
        let rows = encode_piece(job.outline(), &piece);
        pieces.push((piece, rows));
        Result::Ok(())
    })?;
    Ok(pieces)
}

pub(crate) fn pack(py: Python<'_>, (piece, rows): (Piece, Vec<f64>)) -> PyResult<PackedPiece<'_>> {
    Ok((to_python(py, &piece)?, rows.into_pyarray(py)))
}
