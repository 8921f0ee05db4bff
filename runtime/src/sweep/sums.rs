//! Sums over estimates: blocks on the device, and a fixed tree over the blocks.

use std::sync::Arc;

use psyforge_ir::Type;
use psyforge_lower::abi::buffer;
use psyforge_lower::kernels::{self, BLOCK, Sums};

use super::chunks::Chunks;
use super::grid::Chunk;
use crate::Result;
use crate::launch::CompiledKernel;

/// Adds up the estimates of each span, chunk by chunk.
pub(super) struct Summer {
    kernel: Arc<CompiledKernel>,
    shape: Sums,
    /// The estimates whose blocks are added up together.
    span: u64,
    /// The span that is being added up, which may take several chunks.
    tree: PairwiseSum,
    flagged: u32,
}

fn blocks_of_point(chunk: Chunk) -> usize {
    chunk.estimates.div_ceil(BLOCK as usize)
}

impl Summer {
    /// `shape` says what to add up. Its `estimates` is filled in for each chunk. With `gaps`, two counts follow each sum.
    pub(super) fn new(chunks: &mut Chunks, shape: Sums, span: u64, gaps: bool) -> Result<Summer> {
        let (simulator, columns) = (chunks.job.simulator, shape.columns as usize * if gaps { 3 } else { 1 });
        let write = || kernels::sums(simulator.options.real(), gaps);
        let kernel = simulator.kernels.of_program(format!("sums, gaps: {gaps}"), write)?;
        let (blocks, buffers) =
            (chunks.largest.points * blocks_of_point(chunks.largest), &mut chunks.launcher.buffers);
        buffers.declare(&kernel);
        buffers.upload(buffer::SUMS_SHAPE, &shape.to_bytes())?;
        buffers.allocate(buffer::SUMS, 8 * blocks * columns)?;
        buffers.allocate(buffer::TALLIES, 8 * blocks)?;
        Ok(Summer { kernel, shape, span, tree: PairwiseSum::new(columns), flagged: 0 })
    }

    /// Simulates a chunk, and adds up its blocks on the device.
    pub(super) fn sum_blocks(&self, chunks: &mut Chunks, chunk: Chunk) -> Result<()> {
        chunks.simulate(chunk)?;
        let shape = Sums { estimates: chunk.estimates as u32, ..self.shape };
        chunks.launcher.buffers.write(buffer::SUMS_SHAPE, &shape.to_bytes())?;
        chunks.reduce(&self.kernel, chunk.points * blocks_of_point(chunk) * shape.columns as usize)
    }

    /// Simulates and adds up a chunk. For each span that the chunk completes, `finished` is called with the span's point,
    /// its sums and its number of flagged estimates.
    pub(super) fn sum_spans(
        &mut self,
        chunks: &mut Chunks,
        chunk: Chunk,
        mut finished: impl FnMut(u64, &[f64], u32),
    ) -> Result<()> {
        self.sum_blocks(chunks, chunk)?;
        let (per_point, columns) = (blocks_of_point(chunk), self.tree.columns);
        let (buffers, blocks) = (&chunks.launcher.buffers, chunk.points * per_point);
        let sums = buffers.download(buffer::SUMS, Type::F64, blocks * columns)?;
        let tallies = buffers.download_records(buffer::TALLIES, 0..blocks)?;
        for (block, [flagged, first_flagged]) in tallies.into_iter().enumerate() {
            chunks.note_flags(chunk, flagged, first_flagged as usize)?;
            self.flagged += flagged;
            self.tree.add(&sums[block * columns..][..columns]);
            let end = u64::from(chunk.first_estimate) + (block % per_point + 1) as u64 * u64::from(BLOCK);
            if end.is_multiple_of(self.span) || end >= chunks.job.outline.estimates().into() {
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
