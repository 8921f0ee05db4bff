//! Simulates a batch in launches that fit the device.

use std::ops::Range;

use psyforge_backends::DeviceBuffer;
use psyforge_lower::abi::{self, Buffers, Launch, Phase};
use psyforge_lower::kernels::density::HISTOGRAM_BLOCK;

use super::{Batch, Experiment};
use crate::incidents::Incidents;
use crate::kernels::{self, download_words};
use crate::{Flag, Result};

/// The most that a launch's responses may take, even if that leaves it few estimates.
const MOST_LAUNCH_BYTES: usize = 1 << 30;

pub(super) struct Launcher<'a> {
    experiment: &'a Experiment,
    batch: Batch<'a>,
    /// The most points, and the most estimates, in one launch.
    pub points: usize,
    pub estimates: usize,
    pub buffers: Buffers<DeviceBuffer>,
    sequences: DeviceBuffer,
    flagged: DeviceBuffer,
    /// For each point of a launch, the item from which on none need be run.
    skipped_from: DeviceBuffer,
    shares_stage: bool,
    /// How the estimates of the current points are simulated.
    phase: Phase,
    pub flags: Vec<Option<Flag>>,
    pub incidents: Incidents,
}

impl<'a> Launcher<'a> {
    pub(super) fn new(experiment: &'a Experiment, batch: Batch<'a>) -> Result<Launcher<'a>> {
        let Experiment { simulator, protocol, trials, starts, .. } = experiment;
        let (real, device) = (simulator.options.real(), &simulator.kernels.device);
        let estimate_bytes = experiment.rows() * protocol.response.width() * real.bytes();
        // Long sequences need more room than usual, or too few would be left to fill the lanes.
        let enough = (HISTOGRAM_BLOCK as usize).min(MOST_LAUNCH_BYTES / estimate_bytes);
        let most = simulator.options.chunk.unwrap_or((device.chunk_bytes() / estimate_bytes).max(enough));
        let estimates = most.clamp(1, batch.estimates as usize);
        let points = (most / estimates).min(batch.points).max(1);

        let mut buffers = simulator.upload(
            &experiment.kernel,
            Buffers {
                inputs: trials.bytes.clone(),
                state: experiment.state.clone(),
                ..kernels::constants(simulator.model.graph(), real, Some(batch.seed))
            },
        )?;
        buffers.results = device.allocate(points * estimates * estimate_bytes)?;
        buffers.status = device.allocate(points * estimates * starts.len() * 8)?;
        let stage_bytes = experiment.kernel.stage_room(points * experiment.rows(), estimates);
        buffers.stage = device.allocate(stage_bytes.unwrap_or(0))?;
        let sequences = [starts.len()].into_iter().chain(starts.iter().copied()).chain([experiment.rows()]);
        Ok(Launcher {
            experiment,
            batch,
            points,
            estimates,
            buffers,
            sequences: device.upload(&abi::words(sequences.map(|word| word as u32)))?,
            flagged: device.allocate(4)?,
            skipped_from: device.allocate(4 * points)?,
            incidents: Incidents::default(),
            shares_stage: stage_bytes.is_some(),
            phase: Phase::Whole,
            flags: vec![None; batch.points],
        })
    }

    /// The points of each launch.
    pub(super) fn groups(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        ranges(self.batch.points, self.points)
    }

    /// The estimates of each launch of a group.
    pub(super) fn rounds(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        ranges(self.batch.estimates as usize, self.estimates)
    }

    /// Fills the buffer of results. A group's rounds come in order.
    pub(super) fn simulate(&mut self, points: Range<usize>, estimates: Range<usize>) -> Result<()> {
        let Experiment { simulator, protocol, kernel, starts, step_limit, .. } = self.experiment;
        if estimates.start == 0 {
            let len = self.experiment.rows() * protocol.varied.len();
            let values = abi::encode(
                simulator.options.real(),
                &self.batch.values[points.start * len..points.end * len],
            );
            self.buffers.grid = simulator.kernels.device.upload(&values)?;
            // A flag would leave a gap in the record of the noiseless stage.
            let is_recorded = self.shares_stage && self.launch(points.clone(), 0..1, Phase::Record)? == 0;
            self.phase = if is_recorded { Phase::Replay } else { Phase::Whole };
        }
        if self.launch(points.clone(), estimates.clone(), self.phase)? > 0 {
            let per_point = starts.len() * estimates.len();
            let status = download_words(&self.buffers.status, 0, 2 * points.len() * per_point)?;
            for (flag, status) in self.flags[points].iter_mut().zip(status.chunks(2 * per_point)) {
                *flag =
                    flag.take().or_else(|| status.chunks(2).find_map(|item| kernel.flag(item, *step_limit)));
            }
        }
        Ok(())
    }

    /// It gives the number of flagged items.
    fn launch(&mut self, points: Range<usize>, estimates: Range<usize>, phase: Phase) -> Result<u32> {
        let Experiment { kernel, trials, starts, step_limit, .. } = self.experiment;
        let launch = Launch {
            rows: trials.count,
            step_limit: *step_limit,
            estimates: estimates.len() as u32,
            first_estimate: estimates.start as u32,
            learning: trials.learning,
            phase,
            ..Launch::default()
        };
        self.buffers.launch.write(0, &launch.to_bytes())?;
        self.flagged.write(0, &[0; 4])?;
        let skipped_from =
            self.flags[points.clone()].iter().map(|flag| if flag.is_some() { 0 } else { u32::MAX });
        self.skipped_from.write(0, &abi::words(skipped_from))?;
        let buffers =
            [&self.buffers.in_order()[..], &[&self.sequences, &self.flagged, &self.skipped_from]].concat();
        self.experiment.launch(kernel, points.len() * starts.len() * estimates.len(), &buffers)?;
        let (flagged, incidents) =
            (download_words(&self.flagged, 0, 1)?[0], Incidents::take(kernel, &mut self.buffers.incidents)?);
        // A record serves every estimate, unless a flag spoils it.
        let times = if phase == Phase::Record {
            u64::from(flagged == 0) * u64::from(self.batch.estimates)
        } else {
            1
        };
        self.incidents.add(&incidents, times);
        Ok(flagged)
    }
}

fn ranges(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
