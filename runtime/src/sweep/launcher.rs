//! Launches a sweep's kernel chunk by chunk, and keeps its report.

use std::sync::Arc;

use psyforge_backends::DeviceBuffer;
use psyforge_lower::abi::{self, Buffers, Launch, Phase};
use psyforge_lower::kernels::BLOCK;

use super::grid::Chunk;
use super::{Job, SweepReport};
use crate::kernels::{self, Compiled, download_words};
use crate::outputs::Outputs;
use crate::state::State;
use crate::{Error, NoiseMode, Result, Usage};

/// The most that one chunk may bring to the host.
const HOST_BYTES: usize = 16 << 20;
/// The most that the results of the smallest possible chunk may take.
const MOST_CHUNK_BYTES: usize = 4 << 30;
const MOST_ITEMS: usize = 1 << 28;
/// The most that the record of a chunk's noiseless stage may take.
const MOST_STAGE_BYTES: usize = 256 << 20;
/// Flags that a report describes. The rest are only counted.
const MOST_FLAGS: usize = 10;

pub(super) struct Launcher<'a> {
    pub job: &'a Job<'a>,
    pub buffers: Buffers<DeviceBuffer>,
    /// The size of the first chunk, which no other exceeds.
    pub largest: Chunk,
    most: usize,
    grain: usize,
    kernel: Arc<Compiled>,
    /// Whether there is room to record a noiseless stage, and estimates to share it.
    shares_stage: bool,
    step_limit: u32,
    done: u64,
    report: SweepReport,
}

impl<'a> Launcher<'a> {
    /// `summed` is how many sums each block of estimates is reduced to, if they are reduced.
    pub(super) fn new(job: &'a Job<'a>, outputs: &Outputs, summed: Option<usize>) -> Result<Launcher<'a>> {
        let simulator = job.simulator;
        let (graph, real, device) =
            (simulator.model.graph(), simulator.options.real(), &simulator.kernels.device);
        let (numbers, estimates) = (job.trials.count as usize * outputs.width(), job.grid.estimates as usize);
        let grain = if summed.is_some() { BLOCK as usize } else { 1 };
        let item_bytes = numbers * real.bytes();
        if item_bytes * grain.min(estimates) > MOST_CHUNK_BYTES {
            let message = format!(
                "each simulation gives {numbers} numbers, too many for one launch; record fewer trials or outputs"
            );
            return Err(Error::Argument(message));
        }
        let for_host = HOST_BYTES / (8 * summed.unwrap_or(numbers) + 8) * grain.min(estimates);
        let for_device = device.chunk_bytes() / (item_bytes + 8);
        let most =
            simulator.options.chunk.unwrap_or(MOST_ITEMS).min(for_host).min(for_device).clamp(1, MOST_ITEMS);
        let largest = job
            .grid
            .chunks(most, grain)
            .next()
            .ok_or_else(|| Error::Internal("a grid has no chunks".into()))?;

        let lowering = simulator.lowering(job.streams);
        let kernel = simulator.kernels.of_model(graph, job.grid.purpose(graph, outputs), &lowering)?;
        let values: Vec<f64> = job.grid.axes.iter().flat_map(|axis| axis.values.iter().copied()).collect();
        let mut buffers = simulator.upload(Buffers {
            launch: Launch { axes: vec![(0, 0); job.grid.axes.len()], ..Launch::default() }.to_bytes(),
            inputs: job.trials.bytes.clone(),
            grid: abi::encode(real, &values),
            state: State::initial(graph, &lowering, Some(job.seed))?.bytes,
            ..kernels::constants(graph, real, Some(job.seed))
        })?;
        buffers.results = device.allocate(largest.items() * item_bytes)?;
        buffers.status = device.allocate(largest.items() * 8)?;
        let stage_bytes = kernel.stage_bytes.map(|bytes| bytes * job.trials.count as usize * largest.points);
        let stage_bytes = stage_bytes.filter(|&bytes| bytes <= MOST_STAGE_BYTES && largest.estimates > 1);
        if let Some(bytes) = stage_bytes {
            buffers.stage = device.allocate(bytes)?;
        }

        let step_limit = simulator.options.step_limit_within(kernel.highest_step_limit)?;
        let report = SweepReport {
            seed: job.seed,
            simulations: job.simulations(),
            flagged: 0,
            flags: Vec::new(),
            warnings: job.trials.warnings.clone(),
            usage: Usage::default(),
        };
        let shares_stage = stage_bytes.is_some();
        Ok(Launcher { job, buffers, largest, most, grain, kernel, shares_stage, step_limit, done: 0, report })
    }

    pub(super) fn chunks(&self) -> impl Iterator<Item = Chunk> + use<> {
        self.job.grid.chunks(self.most, self.grain)
    }

    /// Fills the buffers of results and status.
    pub(super) fn simulate(&mut self, chunk: Chunk) -> Result<()> {
        if self.job.trials.count > 0 {
            let phase =
                if self.shares_stage && self.record_stage(chunk)? { Phase::Replay } else { Phase::Whole };
            self.launch(chunk, phase)?;
        }
        self.done += chunk.items() as u64;
        Ok(())
    }

    /// Runs the noiseless stage at each point. It gives false if one is flagged, which leaves a gap in the record.
    fn record_stage(&mut self, chunk: Chunk) -> Result<bool> {
        self.launch(Chunk { estimates: 1, ..chunk }, Phase::Record)?;
        let status = download_words(&self.buffers.status, 0, 2 * chunk.points)?;
        Ok(status.iter().step_by(2).all(|&cause| cause == 0))
    }

    fn launch(&mut self, chunk: Chunk, phase: Phase) -> Result<()> {
        let Job { grid, trials, .. } = self.job;
        let axes = grid.positions(chunk.first_point).into_iter().zip(&grid.axes);
        let launch = Launch {
            trials: trials.count,
            first_trial: 0,
            rows: trials.rows,
            step_limit: self.step_limit,
            estimates: chunk.estimates as u32,
            first_estimate: chunk.first_estimate,
            first_point: chunk.first_point as u32,
            fresh_noise: (self.job.noise == NoiseMode::Fresh).into(),
            learning: trials.learning,
            ends_run: true,
            phase,
            axes: axes.map(|(position, axis)| (position as u32, axis.values.len() as u32)).collect(),
        };
        self.buffers.launch.write(0, &launch.to_bytes())?;
        let (done, counts) = (self.done, u64::from(phase != Phase::Record));
        let mut watch = self.job.simulator.reporter(self.report.simulations, |items| done + counts * items);
        let buffers = self.buffers.in_order();
        self.report.usage.include(self.kernel.executable.launch(
            chunk.items() as u32,
            &buffers,
            &mut watch,
        )?);
        Ok(())
    }

    /// Launches a kernel that reduces the latest chunk.
    pub(super) fn reduce(&self, kernel: &Compiled, items: usize, buffers: &[&DeviceBuffer]) -> Result<()> {
        kernel.executable.launch(
            items as u32,
            buffers,
            &mut self.job.simulator.reporter(self.report.simulations, |_| self.done),
        )?;
        Ok(())
    }

    /// Counts flagged items of the latest chunk, and describes the first unless its point is known to be bad.
    pub(super) fn note_flags(&mut self, chunk: Chunk, count: u32, first_item: usize) -> Result<()> {
        self.report.flagged += u64::from(count);
        if count == 0 || self.report.flags.len() == MOST_FLAGS {
            return Ok(());
        }
        let point = self.job.grid.describe(chunk.first_point + (first_item / chunk.estimates) as u64);
        let bits =
            |point: &[(String, f64)]| point.iter().map(|(_, value)| value.to_bits()).collect::<Vec<_>>();
        if self.report.flags.last().is_none_or(|last| bits(&last.point) != bits(&point)) {
            let flag =
                self.kernel.flag(&download_words(&self.buffers.status, 2 * first_item, 2)?, self.step_limit);
            let estimate = chunk.first_estimate + (first_item % chunk.estimates) as u32;
            self.report.flags.extend(flag.map(|flag| flag.in_sweep(point, estimate)));
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<SweepReport> {
        let count = download_words(&self.buffers.passed_over, 0, 1)?[0];
        if count > 0 {
            let warning = format!(
                "in {count} simulations, a controller passed over allocations whose own simulations were flagged"
            );
            self.report.warnings.push(warning);
        }
        Ok(self.report)
    }
}
