//! Works through a sweep's simulations chunk by chunk, and keeps its report.

use std::ops::Range;
use std::time::{Duration, Instant};

use psyforge_lower::abi::{Launch, Phase, buffer};
use psyforge_lower::kernels::BLOCK;

use super::grid::Chunk;
use super::{Job, Piece, SweepReport};
use crate::launch::{CompiledKernel, Launcher, Meter, Setup};
use crate::outputs::Outputs;
use crate::{Error, NoiseMode, Result};

/// The most that comes to the host at a time, unless the host keeps all the results anyway.
const HOST_BYTES: usize = 16 << 20;
/// The most that one chunk's sums may take if the host keeps all the results.
const COLLECTED_SUMS_BYTES: usize = 256 << 20;
/// The most that the results of the smallest possible chunk may take.
const MOST_CHUNK_BYTES: usize = 4 << 30;
const STATUSES_AT_ONCE: usize = 1 << 17;
/// A device's budget for results grows with its lanes. One item for so many bytes of that budget keeps them all busy.
const BYTES_PER_BUSY_ITEM: usize = 512;
const MOST_ITEMS: usize = 1 << 28;
/// The simulations in the first chunk of a sweep that starts small.
const FIRST_SMALL_CHUNK: usize = 256;
/// In a sweep that starts small, a chunk that takes less than this time doubles the size of the next chunk.
const DOUBLING_TIME: Duration = Duration::from_millis(700);

/// What becomes of a sweep's results, which decides how large its chunks may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    /// The host keeps all of them.
    Collected,
    /// They are handed on in pieces, so the host's memory must stay bounded.
    Streamed,
    /// They are streamed to a checkpoint. Chunks start small and grow, so that a process that is killed loses little.
    Checkpointed,
}

/// Some of a sweep's simulations, on their way through the device.
pub(super) struct Chunks<'a> {
    pub job: &'a Job<'a>,
    pub launcher: Launcher<'a>,
    /// A chunk whose size no other exceeds.
    pub largest: Chunk,
    /// The simulations that no chunk has taken yet.
    left: Range<u64>,
    /// The most simulations that the next chunk may have.
    next_limit: usize,
    /// The most simulations that any chunk may have.
    limit: usize,
    /// A point's estimates are split between chunks only at multiples of this number, which keeps blocks whole.
    grain: usize,
    /// The simulations that are finished.
    done: u64,
    report: SweepReport,
    /// Whether the results go into means.
    is_reduced: bool,
    /// How many of the report's flags have been handed on in earlier pieces.
    flags_handed_on: usize,
}

impl<'a> Chunks<'a> {
    /// Compiles the sweep's kernel, and makes room on the device for the largest chunk.
    ///
    /// If the estimates are reduced, `summed` is how many numbers the device gives for each block of estimates.
    pub(super) fn new(
        job: &'a Job<'a>,
        outputs: &Outputs,
        summed: Option<usize>,
        simulations: Range<u64>,
        delivery: Delivery,
    ) -> Result<Chunks<'a>> {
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
        let kernel = simulator.kernels.of_model(
            graph,
            grid.purpose(graph, outputs, &simulator.options, job.streams, |items| {
                device.parallelism_for(items)
            }),
            &simulator.lowering(job.streams),
        )?;
        let within = |bytes: usize| bytes / (8 * summed.unwrap_or(numbers) + 8) * grain.min(estimates);
        let for_host = match (summed, delivery) {
            (Some(_), Delivery::Collected) => within(COLLECTED_SUMS_BYTES),
            (None, Delivery::Collected) => MOST_ITEMS,
            // A chunk can come to the host in several pieces, unless it has incidents: they are counted for a whole
            // chunk, and a checkpoint may get only some of its pieces.
            (None, _) if !kernel.has_incidents => MOST_ITEMS,
            _ => within(HOST_BYTES),
        };
        let for_device = device.chunk_bytes() / (item_bytes + 8);
        let tabulated = kernel
            .step_table
            .as_ref()
            .and_then(|table| table.most_points(estimates * job.trials.count as usize));
        let for_table = tabulated.map_or(MOST_ITEMS, |points| {
            (points * estimates).max(device.chunk_bytes() / BYTES_PER_BUSY_ITEM)
        });
        let asked = simulator.options.chunk.unwrap_or(MOST_ITEMS);
        let limit = asked.min(for_host).min(for_device).min(for_table).clamp(1, MOST_ITEMS);
        let total = simulations.end - simulations.start;
        let largest = grid.first_chunk(0..total, limit, grain);

        let values: Vec<f64> = grid.axes.iter().flat_map(|axis| axis.values.iter().copied()).collect();
        let setup = Setup {
            seed: Some(job.seed()),
            step_limit: simulator.options.step_limit_within(kernel.highest_step_limit)?,
            inputs: &job.trials.bytes,
            state: simulator.sweep_start(job.streams, job.seed())?,
            axes: grid.axes.len(),
            items: largest.items(),
            result_bytes: largest.items() * item_bytes,
        };
        let mut launcher = Launcher::new(simulator, kernel, setup)?;
        launcher.buffers.upload_numbers(buffer::GRID, real, &values)?;
        launcher.reserve_stage(largest.points * job.trials.count as usize, largest.estimates)?;

        Ok(Chunks {
            job,
            launcher,
            largest,
            left: simulations,
            next_limit: if delivery == Delivery::Checkpointed { limit.min(FIRST_SMALL_CHUNK) } else { limit },
            limit,
            grain,
            done: 0,
            report: SweepReport { simulations: total, ..SweepReport::new(&job.outline) },
            is_reduced: summed.is_some(),
            flags_handed_on: 0,
        })
    }

    /// The next simulations to launch, if any are left.
    ///
    /// A chunk that completes a span of estimates stops at the end of a span. Otherwise the flags and incidents of the
    /// next span's first estimates would be handed on with the wrong piece.
    pub(super) fn next_chunk(&mut self) -> Option<Chunk> {
        let outline = Some(&self.job.outline).filter(|_| !self.left.is_empty())?;
        let mut chunk = outline.grid.first_chunk(self.left.clone(), self.next_limit, self.grain);
        let end = u64::from(chunk.first_estimate) + chunk.estimates as u64;
        let overhang = (end % outline.span()) as usize;
        if end < outline.estimates().into() && overhang < chunk.estimates {
            chunk.estimates -= overhang;
        }
        self.left.start += chunk.items() as u64;
        Some(chunk)
    }

    /// Runs a chunk's simulations, and leaves their results and statuses on the device.
    pub(super) fn simulate(&mut self, chunk: Chunk) -> Result<()> {
        let began = Instant::now();
        if self.job.trials.count > 0 {
            let (done, total) = (self.done, self.report.simulations);
            let (grid, trials) = (&self.job.outline.grid, chunk.estimates * self.job.trials.count as usize);
            let values = |point| {
                grid.describe(chunk.first_point + point as u64).into_iter().map(|(_, value)| value).collect()
            };
            self.launcher.fill_step_table(chunk.points, trials, values, Meter::steady(done, total))?;
            let phase = if self.launcher.shares_stage() {
                let (launch, estimates) = (self.describe(chunk), chunk.estimates as u64);
                self.launcher.record_stage(launch, chunk.points, estimates, Meter::steady(done, total))?
            } else {
                Phase::Whole
            };
            let launch = Launch { phase, ..self.describe(chunk) };
            self.launcher.launch(launch, chunk.items(), Meter::counting(done, total))?;
            self.launcher.collect_incidents(1)?;
        }
        self.done += chunk.items() as u64;
        if began.elapsed() < DOUBLING_TIME {
            self.next_limit = self.limit.min(2 * self.next_limit);
        }
        Ok(())
    }

    /// The arguments that tell the kernel which chunk to simulate.
    fn describe(&self, chunk: Chunk) -> Launch {
        let (grid, trials) = (&self.job.outline.grid, &self.job.trials);
        let axes = grid.positions(chunk.first_point).into_iter().zip(&grid.axes);
        Launch {
            trials: trials.count,
            rows: trials.rows,
            estimates: chunk.estimates as u32,
            first_estimate: chunk.first_estimate,
            first_point: chunk.first_point as u32,
            fresh_noise: (self.job.noise == NoiseMode::Fresh).into(),
            learning: trials.learning,
            ends_run: true,
            is_reduced: self.is_reduced,
            axes: axes.map(|(position, axis)| (position as u32, axis.values.len() as u32)).collect(),
            ..Launch::default()
        }
    }

    /// Cuts a chunk's items, which have `numbers` results each, into ranges that may come to the host at once.
    pub(super) fn pieces(chunk: Chunk, numbers: usize) -> impl Iterator<Item = Range<usize>> {
        let most = (HOST_BYTES / (8 * numbers + 8)).max(1);
        (0..chunk.items()).step_by(most).map(move |start| start..chunk.items().min(start + most))
    }

    /// Fills in the results of the latest chunk's items from `first` on, and 1 for each item that is flagged.
    /// `flagged` has a 0 for each item.
    pub(super) fn download(
        &mut self,
        chunk: Chunk,
        first: usize,
        values: &mut [f64],
        flagged: &mut [u32],
    ) -> Result<()> {
        let numbers = values.len() / flagged.len();
        self.launcher.results_into(first * numbers, values)?;
        for start in (0..flagged.len()).step_by(STATUSES_AT_ONCE) {
            let statuses =
                self.launcher.statuses(first + start..first + flagged.len().min(start + STATUSES_AT_ONCE))?;
            for (item, _) in (start..).zip(statuses).filter(|(_, status)| status.is_flagged()) {
                self.note_flags(chunk, 1, first + item)?;
                values[item * numbers..][..numbers].fill(f64::NAN);
                flagged[item] = 1;
            }
        }
        Ok(())
    }

    /// Launches a kernel that reduces the latest chunk.
    pub(super) fn reduce(&self, kernel: &CompiledKernel, items: usize) -> Result<()> {
        self.launcher.reduce(kernel, items, Meter::steady(self.done, self.report.simulations))
    }

    /// Adds `count` flagged items of the latest chunk to the report. The report also gets the flag of `first_item`, if it
    /// has room and holds no flag for that item's point yet.
    pub(super) fn note_flags(&mut self, chunk: Chunk, count: u32, first_item: usize) -> Result<()> {
        self.report.flagged += u64::from(count);
        if count == 0 || !self.report.has_room() {
            return Ok(());
        }
        let point = self.job.outline.grid.describe(chunk.first_point + (first_item / chunk.estimates) as u64);
        if self.report.would_note(&point) {
            let flag = self.launcher.flag(self.launcher.status(first_item)?);
            let estimate = chunk.first_estimate + (first_item % chunk.estimates) as u32;
            self.report.flags.extend(flag.map(|flag| flag.in_sweep(point, estimate)));
        }
        Ok(())
    }

    /// A piece without results, which holds the flags and incidents since the last piece.
    pub(super) fn empty_piece(&mut self) -> Piece {
        let first_new = std::mem::replace(&mut self.flags_handed_on, self.report.flags.len());
        Piece {
            flags: self.report.flags[first_new..].to_vec(),
            incidents: self.launcher.take_incidents(),
            usage: self.launcher.usage,
            ..Piece::default()
        }
    }

    pub(super) fn finish(mut self) -> SweepReport {
        self.report.note_incidents(&self.launcher.take_incidents());
        SweepReport { usage: self.launcher.usage, ..self.report }
    }
}
