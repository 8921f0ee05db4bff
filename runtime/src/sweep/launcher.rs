//! Launches a sweep's kernel chunk by chunk, and keeps its report.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use psyforge_backends::DeviceBuffer;
use psyforge_lower::abi::{self, Buffers, Launch, Phase};
use psyforge_lower::kernels::BLOCK;

use super::grid::Chunk;
use super::{Job, Piece, SweepReport};
use crate::incidents::Incidents;
use crate::kernels::{self, Compiled, download, download_words};
use crate::outputs::Outputs;
use crate::state::State;
use crate::{Error, NoiseMode, Result};

/// The most that one chunk may bring to the host.
const HOST_BYTES: usize = 16 << 20;
/// The most that the results of the smallest possible chunk may take.
const MOST_CHUNK_BYTES: usize = 4 << 30;
const MOST_ITEMS: usize = 1 << 28;
/// The chunks of a brisk launcher start at this many simulations, and double while they take less than this time.
const BRISK: (usize, Duration) = (256, Duration::from_millis(700));

pub(super) struct Launcher<'a> {
    pub job: &'a Job<'a>,
    pub buffers: Buffers<DeviceBuffer>,
    /// A chunk whose size no other exceeds.
    pub largest: Chunk,
    /// The simulations that no chunk has taken yet.
    left: Range<u64>,
    /// The most simulations that the next chunk may have, and that any may.
    size: usize,
    most: usize,
    grain: usize,
    kernel: Arc<Compiled>,
    /// Whether there is room to record a noiseless stage, and estimates to share it.
    shares_stage: bool,
    step_limit: u32,
    done: u64,
    report: SweepReport,
    /// Whether the results go into means.
    is_reduced: bool,
    /// The flags that earlier pieces have told of.
    told: usize,
    /// Those that no piece has told of.
    incidents: Incidents,
}

impl<'a> Launcher<'a> {
    /// `summed` is how many sums each block of estimates is reduced to, if they are reduced.
    pub(super) fn new(
        job: &'a Job<'a>,
        outputs: &Outputs,
        summed: Option<usize>,
        simulations: Range<u64>,
        brisk: bool,
    ) -> Result<Launcher<'a>> {
        let (simulator, grid) = (job.simulator, &job.outline.grid);
        let (graph, real, device) =
            (simulator.model.graph(), simulator.options.real(), &simulator.kernels.device);
        let (numbers, estimates) = (job.trials.count as usize * outputs.width(), grid.estimates as usize);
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
        let total = simulations.end - simulations.start;
        let largest = grid.first_chunk(0..total, most, grain);

        let lowering = simulator.lowering(job.streams);
        let kernel = simulator.kernels.of_model(
            graph,
            grid.purpose(graph, outputs, &simulator.options, job.streams),
            &lowering,
        )?;
        let values: Vec<f64> = grid.axes.iter().flat_map(|axis| axis.values.iter().copied()).collect();
        let mut buffers = simulator.upload(
            &kernel,
            Buffers {
                launch: Launch { axes: vec![(0, 0); grid.axes.len()], ..Launch::default() }.to_bytes(),
                inputs: job.trials.bytes.clone(),
                grid: abi::encode(real, &values),
                state: State::initial(graph, &lowering, Some(job.seed()))?.bytes,
                ..kernels::constants(graph, real, Some(job.seed()))
            },
        )?;
        buffers.results = device.allocate(largest.items() * item_bytes)?;
        buffers.status = device.allocate(largest.items() * 8)?;
        let stage_bytes = kernel.stage_room(largest.points * job.trials.count as usize, largest.estimates);
        buffers.stage = device.allocate(stage_bytes.unwrap_or(0))?;

        Ok(Launcher {
            job,
            buffers,
            largest,
            left: simulations,
            size: if brisk { most.min(BRISK.0) } else { most },
            most,
            grain,
            step_limit: simulator.options.step_limit_within(kernel.highest_step_limit)?,
            kernel,
            shares_stage: stage_bytes.is_some(),
            done: 0,
            report: SweepReport { simulations: total, ..SweepReport::new(&job.outline) },
            is_reduced: summed.is_some(),
            told: 0,
            incidents: Incidents::default(),
        })
    }

    /// One that finishes a span of estimates ends with a span, so that all that is known of it belongs to its piece.
    pub(super) fn next_chunk(&mut self) -> Option<Chunk> {
        let outline = Some(&self.job.outline).filter(|_| !self.left.is_empty())?;
        let mut chunk = outline.grid.first_chunk(self.left.clone(), self.size, self.grain);
        let end = u64::from(chunk.first_estimate) + chunk.estimates as u64;
        let overhang = (end % outline.span()) as usize;
        if end < outline.estimates().into() && overhang < chunk.estimates {
            chunk.estimates -= overhang;
        }
        self.left.start += chunk.items() as u64;
        Some(chunk)
    }

    /// Fills the buffers of results and status.
    pub(super) fn simulate(&mut self, chunk: Chunk) -> Result<()> {
        let began = Instant::now();
        if self.job.trials.count > 0 {
            let phase =
                if self.shares_stage && self.record_stage(chunk)? { Phase::Replay } else { Phase::Whole };
            let incidents = self.launch(chunk, phase)?;
            self.incidents.add(&incidents, 1);
        }
        self.done += chunk.items() as u64;
        if began.elapsed() < BRISK.1 {
            self.size = self.most.min(2 * self.size);
        }
        Ok(())
    }

    /// Runs the noiseless stage at each point. It gives false if one is flagged, which leaves a gap in the record.
    fn record_stage(&mut self, chunk: Chunk) -> Result<bool> {
        let incidents = self.launch(Chunk { estimates: 1, ..chunk }, Phase::Record)?;
        let status = download_words(&self.buffers.status, 0, 2 * chunk.points)?;
        let is_whole = status.iter().step_by(2).all(|&cause| cause == 0);
        if is_whole {
            self.incidents.add(&incidents, chunk.estimates as u64);
        }
        Ok(is_whole)
    }

    fn launch(&mut self, chunk: Chunk, phase: Phase) -> Result<Incidents> {
        let (grid, trials) = (&self.job.outline.grid, &self.job.trials);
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
            is_reduced: self.is_reduced,
            phase,
            axes: axes.map(|(position, axis)| (position as u32, axis.values.len() as u32)).collect(),
        };
        self.buffers.launch.write(0, &launch.to_bytes())?;
        let (done, counts) = (self.done, u64::from(phase != Phase::Record));
        let mut watch = self.job.simulator.reporter(self.report.simulations, |items| done + counts * items);
        let launched =
            self.kernel.executable.launch(chunk.items() as u32, &self.buffers.in_order(), &mut watch)?;
        self.report.usage.include(launched);
        Incidents::take(&self.kernel, &mut self.buffers.incidents)
    }

    /// The `numbers` results of each simulation of a chunk, and 1 for each that is flagged.
    pub(super) fn simulate_and_download(
        &mut self,
        chunk: Chunk,
        numbers: usize,
    ) -> Result<(Vec<f64>, Vec<u32>)> {
        self.simulate(chunk)?;
        let real = self.job.simulator.options.real();
        let mut values = download(&self.buffers.results, real, 0, chunk.items() * numbers)?;
        let status = download_words(&self.buffers.status, 0, 2 * chunk.items())?;
        let flagged: Vec<u32> = status.chunks(2).map(|status| u32::from(status[0] != 0)).collect();
        for item in (0..chunk.items()).filter(|&item| flagged[item] != 0) {
            self.note_flags(chunk, 1, item)?;
            values[item * numbers..][..numbers].fill(f64::NAN);
        }
        Ok((values, flagged))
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
        if count == 0 || !self.report.has_room() {
            return Ok(());
        }
        let point = self.job.outline.grid.describe(chunk.first_point + (first_item / chunk.estimates) as u64);
        if self.report.would_note(&point) {
            let flag =
                self.kernel.flag(&download_words(&self.buffers.status, 2 * first_item, 2)?, self.step_limit);
            let estimate = chunk.first_estimate + (first_item % chunk.estimates) as u32;
            self.report.flags.extend(flag.map(|flag| flag.in_sweep(point, estimate)));
        }
        Ok(())
    }

    /// A piece without results, which tells what has happened since the last.
    pub(super) fn take_news(&mut self) -> Piece {
        let told = std::mem::replace(&mut self.told, self.report.flags.len());
        Piece {
            flags: self.report.flags[told..].to_vec(),
            incidents: std::mem::take(&mut self.incidents),
            usage: self.report.usage,
            ..Piece::default()
        }
    }

    pub(super) fn finish(mut self) -> SweepReport {
        self.report.note_incidents(&self.incidents);
        self.report
    }
}
