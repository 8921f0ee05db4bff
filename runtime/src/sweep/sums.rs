//! Sums over estimates: blocks on the device, and a fixed tree over the blocks.

use std::sync::Arc;

use psyforge_backends::DeviceBuffer;
use psyforge_ir::Type;
use psyforge_lower::kernels::{BLOCK, Sums};

use super::grid::Chunk;
use super::launcher::Launcher;
use crate::Result;
use crate::kernels::{Compiled, download, download_words};

pub(super) struct Summer {
    kernel: Arc<Compiled>,
    shape: Sums,
    /// The estimates whose blocks are added up together.
    span: u64,
    /// For each block of the latest chunk, its sums and its tally of flags.
    pub sums: DeviceBuffer,
    pub tallies: DeviceBuffer,
    /// The span that is being added up, which may take several chunks.
    tree: PairwiseSum,
    flagged: u32,
}

fn blocks_of_point(chunk: Chunk) -> usize {
    chunk.estimates.div_ceil(BLOCK as usize)
}

impl Summer {
    /// `shape` says what to add up. Its `estimates` is filled in for each chunk. With `gaps`, two counts follow each sum.
    pub(super) fn new(launcher: &Launcher, shape: Sums, span: u64, gaps: bool) -> Result<Summer> {
        let simulator = launcher.job.simulator;
        let (device, columns) =
            (&simulator.kernels.device, shape.columns as usize * if gaps { 3 } else { 1 });
        let blocks = launcher.largest.points * blocks_of_point(launcher.largest);
        Ok(Summer {
            kernel: simulator.kernels.sums(simulator.options.real(), gaps)?,
            shape,
            span,
            sums: device.allocate(8 * blocks * columns)?,
            tallies: device.allocate(8 * blocks)?,
            tree: PairwiseSum::new(columns),
            flagged: 0,
        })
    }

    /// Simulates a chunk, and adds up its blocks where they are.
    pub(super) fn sum_blocks(&self, launcher: &mut Launcher, chunk: Chunk) -> Result<()> {
        launcher.simulate(chunk)?;
        let shape = Sums { estimates: chunk.estimates as u32, ..self.shape };
        let launch = launcher.job.simulator.kernels.device.upload(&shape.to_bytes())?;
        let buffers =
            [&launch, &launcher.buffers.results, &launcher.buffers.status, &self.sums, &self.tallies];
        launcher.reduce(
            &self.kernel,
            chunk.points * blocks_of_point(chunk) * shape.columns as usize,
            &buffers,
        )
    }

    /// Does a chunk, and tells `finished` of each span that it completes: its point, its sums and its flagged estimates.
    pub(super) fn sum_spans(
        &mut self,
        launcher: &mut Launcher,
        chunk: Chunk,
        mut finished: impl FnMut(u64, &[f64], u32),
    ) -> Result<()> {
        self.sum_blocks(launcher, chunk)?;
        let (per_point, columns) = (blocks_of_point(chunk), self.tree.columns);
        let sums = download(&self.sums, Type::F64, 0, chunk.points * per_point * columns)?;
        let tallies = download_words(&self.tallies, 0, chunk.points * per_point * 2)?;
        for (block, tally) in tallies.chunks(2).enumerate() {
            launcher.note_flags(chunk, tally[0], tally[1] as usize)?;
            self.flagged += tally[0];
            self.tree.add(&sums[block * columns..][..columns]);
            let end = u64::from(chunk.first_estimate) + (block % per_point + 1) as u64 * u64::from(BLOCK);
            if end.is_multiple_of(self.span) || end >= launcher.job.outline.estimates().into() {
                finished(
                    chunk.first_point + (block / per_point) as u64,
                    self.tree.total(),
                    std::mem::take(&mut self.flagged),
                );
                self.tree.clear();
            }
        }
        Ok(())
    }
}

/// Adds rows in a binary tree whose shape depends only on their number, holding one row for each level.
#[derive(Debug)]
pub(super) struct PairwiseSum {
    pub columns: usize,
    partials: Vec<f64>,
    leaves: u64,
}

impl PairwiseSum {
    pub(super) fn new(columns: usize) -> PairwiseSum {
        PairwiseSum { columns, partials: Vec::new(), leaves: 0 }
    }

    pub(super) fn add(&mut self, row: &[f64]) {
        self.partials.extend(row);
        self.leaves += 1;
        (0..self.leaves.trailing_zeros()).for_each(|_| self.merge());
    }

    fn merge(&mut self) {
        let start = self.partials.len() - self.columns;
        let (earlier, last) = self.partials.split_at_mut(start);
        earlier[start - self.columns..].iter_mut().zip(last).for_each(|(sum, more)| *sum += *more);
        self.partials.truncate(start);
    }

    pub(super) fn total(&mut self) -> &[f64] {
        while self.partials.len() > self.columns {
            self.merge();
        }
        &self.partials
    }

    pub(super) fn clear(&mut self) {
        self.partials.clear();
        self.leaves = 0;
    }
}
