//! A sweep that has been checked and is ready to run.

use std::hash::{BuildHasher, RandomState};

use ndarray::{Array2, Array4, ArrayD, ShapeError};
use psyforge_lower::Streams;
use psyforge_lower::kernels::Sums;

use super::launcher::Launcher;
use super::sums::Summer;
use super::{Axis, Grid, Sweep, SweepChunk, SweepReport, SweepResults};
use crate::error::reserve;
use crate::kernels::{download, download_words};
use crate::outputs::Outputs;
use crate::trials::Trials;
use crate::{Error, NoiseMode, Output, Result, Simulator};

/// A sweep that has been checked, with its size and its seed settled.
#[derive(Debug)]
pub struct Job<'a> {
    pub(super) simulator: &'a Simulator,
    pub(super) grid: Grid,
    pub(super) trials: Trials,
    pub(super) seed: u64,
    pub(super) noise: NoiseMode,
    pub(super) streams: Streams,
    pub(super) chose_outputs: bool,
    outputs: Outputs,
    reduced: bool,
}

fn misshapen(error: ShapeError) -> Error {
    Error::Internal(error.to_string())
}

impl<'a> Job<'a> {
    pub(super) fn new(simulator: &'a Simulator, sweep: &Sweep) -> Result<Job<'a>> {
        let Simulator { model, options, .. } = simulator;
        let varied =
            sweep.seed.or(options.seed).is_some() || sweep.estimates > 1 || sweep.noise == NoiseMode::Fresh;
        if varied && sweep.streams(options) == Streams::Own {
            let message = "rng `own` draws the same numbers in every simulation, so it takes no seed, estimates or fresh noise";
            return Err(Error::Argument(message.into()));
        }
        // Short enough to type again.
        let pick_seed = || RandomState::new().hash_one(()) >> 32;
        Ok(Job {
            simulator,
            grid: Grid::new(model.graph(), sweep)?,
            trials: Trials::new(model.graph(), &sweep.inputs, sweep.trials, sweep.learn, options.real())?,
            seed: sweep.seed.or(options.seed).unwrap_or_else(pick_seed),
            noise: sweep.noise,
            streams: sweep.streams(options),
            chose_outputs: sweep.outputs.is_some(),
            outputs: Outputs::select(model, sweep.outputs.as_deref())?,
            reduced: sweep.reduce.is_some(),
        })
    }

    /// The seed, whether it was given or picked.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The axes of the grid.
    pub fn axes(&self) -> &[Axis] {
        &self.grid.axes
    }

    /// The number of points in the grid.
    pub fn points(&self) -> u64 {
        self.grid.points
    }

    /// The value on each axis at a point. Points are numbered with the last axis fastest.
    pub fn point(&self, index: u64) -> Vec<f64> {
        self.grid
            .axes
            .iter()
            .zip(self.grid.positions(index))
            .map(|(axis, position)| axis.values[position])
            .collect()
    }

    /// Points times estimates.
    pub fn simulations(&self) -> u64 {
        self.grid.simulations()
    }

    /// The trials in each simulation.
    pub fn trials(&self) -> usize {
        self.trials.count as usize
    }

    /// The recorded ports, in order.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs.list
    }

    /// What is already known that the modeller should know. The report repeats it.
    pub fn warnings(&self) -> &[String] {
        &self.trials.warnings
    }

    /// Runs the sweep, and hands its results to `sink` in order, so that memory does not grow with it.
    pub fn stream<E: From<Error>>(
        &self,
        mut sink: impl FnMut(SweepChunk) -> std::result::Result<(), E>,
    ) -> std::result::Result<SweepReport, E> {
        let numbers = self.trials() * self.outputs.width();
        let mut launcher = Launcher::new(self, &self.outputs, self.reduced.then_some(numbers))?;
        let shape =
            Sums { estimates: 0, rows: 1, row_len: numbers as u32, first_column: 0, columns: numbers as u32 };
        let mut summer = self.reduced.then(|| Summer::new(&launcher, shape)).transpose()?;
        for chunk in launcher.chunks() {
            let (mut values, mut flagged) = (Vec::new(), Vec::new());
            let (first_estimate, estimates) = match &mut summer {
                Some(summer) => {
                    summer.sum_points(&mut launcher, chunk, |_, sums, left_out| {
                        let count = self.grid.estimates - left_out;
                        values.extend(
                            sums.iter().map(|sum| if count > 0 { sum / f64::from(count) } else { f64::NAN }),
                        );
                        flagged.push(left_out);
                    })?;
                    (0, 1)
                }
                None => {
                    launcher.simulate(chunk)?;
                    values = download(
                        &launcher.buffers.results,
                        self.simulator.options.real(),
                        0,
                        chunk.items() * numbers,
                    )?;
                    let status = download_words(&launcher.buffers.status, 0, 2 * chunk.items())?;
                    flagged.extend(status.chunks(2).map(|status| u32::from(status[0] != 0)));
                    for item in (0..chunk.items()).filter(|&item| flagged[item] != 0) {
                        launcher.note_flags(chunk, 1, item)?;
                        values[item * numbers..][..numbers].fill(f64::NAN);
                    }
                    (chunk.first_estimate, chunk.estimates)
                }
            };
            let points = flagged.len() / estimates;
            if points > 0 {
                sink(SweepChunk {
                    first_point: chunk.first_point,
                    first_estimate,
                    values: Array4::from_shape_vec(
                        (points, estimates, self.trials(), self.outputs.width()),
                        values,
                    )
                    .map_err(misshapen)?,
                    flagged: Array2::from_shape_vec((points, estimates), flagged).map_err(misshapen)?,
                })?;
            }
        }
        Ok(launcher.finish()?)
    }

    /// Runs the sweep, and holds all its results.
    pub fn collect(&self) -> Result<SweepResults> {
        const ADVICE: &str = "reduce the estimates, or stream the sweep";
        let estimates = (!self.reduced).then_some(self.grid.estimates as usize);
        let rows = u128::from(self.points()) * estimates.unwrap_or(1) as u128;
        let mut values =
            reserve(rows.saturating_mul((self.trials() * self.outputs.width()) as u128), ADVICE)?;
        let mut flagged = reserve(rows, ADVICE)?;
        let report = self.stream(|chunk| {
            values.extend(chunk.values);
            flagged.extend(chunk.flagged);
            Result::Ok(())
        })?;
        let leading: Vec<usize> = self.axes().iter().map(|axis| axis.values.len()).chain(estimates).collect();
        let shape = [&leading[..], &[self.trials(), self.outputs.width()]].concat();
        Ok(SweepResults {
            values: ArrayD::from_shape_vec(shape, values).map_err(misshapen)?,
            flagged: ArrayD::from_shape_vec(leading, flagged).map_err(misshapen)?,
            axes: self.grid.axes.clone(),
            report,
            outputs: self.outputs.clone(),
        })
    }
}
