//! Simulates an experiment at many points, in launches that fit the device.

use std::ops::Range;

use psyforge_lower::abi::{self, Launch, Phase, buffer};

use super::Experiment;
use super::experiment::Compiled;
use crate::launch::{Buffers, Launcher, Meter, Setup};
use crate::{Flag, Result};

/// The most memory that a launch may take for its responses in order to reach [`WANTED_ESTIMATES`].
const MOST_LAUNCH_BYTES: usize = 1 << 30;
/// A launch takes more than its usual memory to hold this many estimates. Otherwise long sequences would leave too few
/// items to fill the lanes.
const WANTED_ESTIMATES: usize = 1024;

/// Points at which to simulate an experiment. They share their noise, unless it is [`independent`](Experiment::independent).
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    /// The number of points.
    pub points: usize,
    /// The values of the varied parameters, by point and row.
    pub values: &'a [f64],
    /// Simulations of each row.
    pub estimates: u32,
    /// The seed of their noise.
    pub seed: u64,
}

/// How a batch went.
#[derive(Clone, Debug)]
pub struct BatchReport {
    /// The first flag of each point, whose `trial` is a row. The responses of a point with a flag mean nothing.
    pub flags: Vec<Option<Flag>>,
    /// What the modeller should know.
    pub warnings: Vec<String>,
}

/// A batch on its way through the device. Its points are split into *groups* and its estimates into *rounds*, and one
/// launch simulates one round of one group.
#[derive(Debug)]
pub struct BatchRun<'a> {
    /// Holds the latest responses in [`buffer::RESULTS`], by point, row and estimate.
    pub launcher: Launcher<'a>,
    experiment: &'a Experiment,
    batch: Batch<'a>,
    /// The most points that its memory was set up for.
    room: usize,
    group_size: usize,
    round_size: usize,
    /// How the estimates of the current group are simulated.
    phase: Phase,
    flags: Vec<Option<Flag>>,
}

/// The memory that a batch has set up on the device, kept for another batch of the same experiment.
#[derive(Debug)]
pub struct IdleBatch {
    buffers: Buffers,
    /// The points that it was set up for, and those that fit in a group.
    points: usize,
    group_size: usize,
    seed: u64,
}

impl<'a> BatchRun<'a> {
    /// Like [`new`](Self::new), but uses memory that is set up already, if it suits. That matters when a launch takes
    /// only microseconds.
    pub fn resume(
        experiment: &'a Experiment,
        batch: Batch<'a>,
        idle: Option<IdleBatch>,
    ) -> Result<BatchRun<'a>> {
        let suits =
            |idle: &IdleBatch| batch.estimates == 1 && batch.points <= idle.points && batch.seed == idle.seed;
        let Some(IdleBatch { buffers, points, group_size, .. }) = idle.filter(suits) else {
            return BatchRun::new(experiment, batch);
        };
        let Compiled { kernel, step_limit, .. } = experiment.compiled()?;
        Ok(BatchRun {
            launcher: Launcher::with_buffers(
                &experiment.simulator,
                kernel.clone(),
                experiment.step_limit.min(*step_limit),
                buffers,
            ),
            experiment,
            batch,
            room: points,
            group_size,
            round_size: 1,
            phase: Phase::Whole,
            flags: vec![None; batch.points],
        })
    }

    /// Like [`finish`](Self::finish), and keeps the memory for [`resume`](Self::resume).
    pub fn rest(mut self) -> (BatchReport, IdleBatch) {
        let (report, points) = (self.report(), if self.batch.estimates == 1 { self.room } else { 0 });
        (
            report,
            IdleBatch {
                buffers: self.launcher.buffers,
                points,
                group_size: self.group_size,
                seed: self.batch.seed,
            },
        )
    }

    /// Whether a simulation of a point has been flagged so far.
    pub fn is_flagged(&self, point: usize) -> bool {
        self.flags[point].is_some()
    }

    /// Makes room on the device for the largest launch.
    pub fn new(experiment: &'a Experiment, batch: Batch<'a>) -> Result<BatchRun<'a>> {
        let Experiment { simulator, trials, starts, .. } = experiment;
        let Compiled { kernel, state, step_limit } = experiment.compiled()?;
        let estimate_bytes = experiment.rows() * experiment.width() * experiment.real().bytes();
        let enough = WANTED_ESTIMATES.min(MOST_LAUNCH_BYTES / estimate_bytes);
        let usual = simulator.kernels.device.chunk_bytes() / estimate_bytes;
        let most = simulator.options.chunk.unwrap_or(usual.max(enough));
        let estimates = most.clamp(1, batch.estimates as usize);
        let points = (most / estimates).min(batch.points).max(1);

        let setup = Setup {
            seed: Some(batch.seed),
            step_limit: experiment.step_limit.min(*step_limit),
            inputs: &trials.bytes,
            state: state.clone(),
            axes: 0,
            items: points * estimates * starts.len(),
            result_bytes: points * estimates * estimate_bytes,
        };
        let mut launcher = Launcher::new(simulator, kernel.clone(), setup)?;
        launcher.reserve_stage(points * experiment.rows(), estimates)?;
        let sequences = [starts.len()].into_iter().chain(starts.iter().copied()).chain([experiment.rows()]);
        launcher.buffers.upload(buffer::SEQUENCES, &abi::words(sequences.map(|word| word as u32)))?;
        launcher.buffers.allocate(buffer::FLAGGED, 4)?;
        launcher.buffers.allocate(buffer::SKIPPED_FROM, 4 * points)?;
        Ok(BatchRun {
            launcher,
            experiment,
            batch,
            room: batch.points,
            group_size: points,
            round_size: estimates,
            phase: Phase::Whole,
            flags: vec![None; batch.points],
        })
    }

    /// Limits each round to `estimates`, and gives the number of estimates in the largest round.
    pub fn limit_rounds(&mut self, estimates: usize) -> usize {
        self.round_size = self.round_size.min(estimates);
        self.round_size
    }

    /// Limits each group so that a buffer of `bytes_per_point` for each point fits the device's budget, and gives the
    /// number of points in the largest group.
    pub fn limit_groups(&mut self, bytes_per_point: usize) -> usize {
        let room = self.experiment.simulator.kernels.device.chunk_bytes();
        self.group_size = self.group_size.min(room / bytes_per_point).max(1);
        self.group_size
    }

    /// The points of each group.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        ranges(self.batch.points, self.group_size)
    }

    /// The estimates of each round.
    pub fn rounds(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        ranges(self.batch.estimates as usize, self.round_size)
    }

    /// Fills the buffer of results. A group's rounds must come in order.
    pub fn simulate(&mut self, points: Range<usize>, estimates: Range<usize>) -> Result<()> {
        if estimates.start == 0 {
            self.start_group(points.clone())?;
        }
        let per_point = self.experiment.starts.len() * estimates.len();
        let items = points.len() * per_point;
        self.skip_flagged_points(points.clone())?;
        self.launcher.launch(
            self.describe(points.start, estimates),
            items,
            Meter::counting(0, items as u64),
        )?;
        self.launcher.collect_incidents(1)?;
        if self.launcher.is_any_flagged(items)? {
            for (item, status) in self.launcher.statuses(0..items)?.enumerate() {
                if let first @ None = &mut self.flags[points.start + item / per_point] {
                    *first = self.launcher.flag(status);
                }
            }
        }
        Ok(())
    }

    /// How it went, once every round of every group is done.
    pub fn finish(mut self) -> BatchReport {
        self.report()
    }

    fn report(&mut self) -> BatchReport {
        BatchReport {
            flags: std::mem::take(&mut self.flags),
            warnings: self.launcher.take_incidents().warnings_of_limits().collect(),
        }
    }

    /// Uploads a group's parameter values, and records its noiseless stage if the estimates can share one.
    fn start_group(&mut self, points: Range<usize>) -> Result<()> {
        let len = self.experiment.rows() * self.experiment.protocol.varied.len();
        let values = &self.batch.values[points.start * len..points.end * len];
        self.launcher.buffers.upload_numbers(buffer::GRID, self.experiment.real(), values)?;
        let (varied, rows) = (self.experiment.protocol.varied.len(), points.len() * self.experiment.rows());
        let of_row = |row: usize| values[row * varied..][..varied].to_vec();
        self.launcher.fill_step_table(rows, self.batch.estimates as usize, of_row, Meter::steady(0, 0))?;
        if self.launcher.shares_stage() {
            let items = points.len() * self.experiment.starts.len();
            let (launch, meter) = (self.describe(points.start, 0..1), Meter::counting(0, items as u64));
            self.skip_flagged_points(points)?;
            self.phase = self.launcher.record_stage(launch, items, self.batch.estimates.into(), meter)?;
        }
        Ok(())
    }

    /// Tells the kernel to spend no time on the points that an earlier round has flagged.
    fn skip_flagged_points(&mut self, points: Range<usize>) -> Result<()> {
        let skipped_from = self.flags[points].iter().map(|flag| if flag.is_some() { 0 } else { u32::MAX });
        self.launcher.buffers.write(buffer::SKIPPED_FROM, &abi::words(skipped_from))
    }

    /// The arguments that tell the kernel which round to simulate.
    fn describe(&self, first_point: usize, estimates: Range<usize>) -> Launch {
        Launch {
            rows: self.experiment.trials.count,
            estimates: estimates.len() as u32,
            first_estimate: estimates.start as u32,
            first_point: first_point as u32,
            fresh_noise: self.experiment.has_fresh_noise.into(),
            learning: self.experiment.trials.learning,
            phase: self.phase,
            ..Launch::default()
        }
    }
}

fn ranges(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
