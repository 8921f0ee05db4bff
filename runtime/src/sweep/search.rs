//! Finds the best point of a grid, in memory that does not grow with the grid.

use psyforge_ir::Type;
use psyforge_lower::abi::buffer;
use psyforge_lower::kernels::{self, BLOCK, Best, Sums};

use super::chunks::{Chunks, Delivery};
use super::grid::Chunk;
use super::sums::Summer;
use super::totals::{Total, have_gaps};
use super::{Job, SweepReport};
use crate::outputs::Outputs;
use crate::{Error, Result};

/// What a search looks for: an extreme of one unit's mean over all estimates and trials.
///
/// An omission's stand-in is no part of that mean, and a point that has only omissions cannot win.
///
/// The output is `node.port`, or `node.port[i]` if the port has several units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goal {
    output: String,
    minimize: bool,
}

impl Goal {
    /// The greatest mean of an output.
    pub fn maximize(output: impl Into<String>) -> Goal {
        Goal { output: output.into(), minimize: false }
    }

    /// The least mean of an output.
    pub fn minimize(output: impl Into<String>) -> Goal {
        Goal { output: output.into(), minimize: true }
    }
}

/// The first best point of a search, among those with no flagged estimate unless the sweep skips flagged ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchResult {
    /// Each swept parameter, as the sweep named it, and its value there.
    pub point: Vec<(String, f64)>,
    /// The point's number, with the last axis fastest.
    pub index: u64,
    /// The output that was scored, as `node.port[i]`.
    pub output: String,
    /// Its mean there.
    pub score: f64,
    /// How the search went.
    pub report: SweepReport,
}

/// The best point so far, and its sum or its mean.
struct Leader {
    minimize: bool,
    best: Option<(u64, f64)>,
}

impl Leader {
    fn consider(&mut self, point: u64, sum: f64) {
        if self.best.is_none_or(|(_, best)| if self.minimize { sum < best } else { sum > best }) {
            self.best = Some((point, sum));
        }
    }
}

impl Job<'_> {
    /// Runs the sweep for the point that best meets a goal.
    pub fn search(&self, goal: &Goal) -> Result<SearchResult> {
        if self.chose_outputs {
            return Err(Error::Argument(
                "a search records only the output of its goal, so its sweep cannot choose others".into(),
            ));
        }
        if self.outline.trials() == 0 {
            return Err(Error::Argument("a search needs at least one trial".into()));
        }
        let (outputs, unit) = self.scored_unit(&goal.output)?;
        let gaps = have_gaps(self.simulator.model.graph(), &outputs.ports);
        let mut chunks = Chunks::new(
            self,
            &outputs,
            Some(if gaps { 3 } else { 1 }),
            0..self.simulations(),
            Delivery::Streamed,
        )?;
        let shape = Sums {
            estimates: 0,
            rows: self.trials.count,
            row_len: outputs.width() as u32,
            first_column: unit as u32,
            columns: 1,
        };
        let mut summer = Summer::new(&mut chunks, shape, u64::MAX, gaps)?;
        let mut leader = Leader { minimize: goal.minimize, best: None };
        let values =
            |flagged: u32| f64::from(self.outline.estimates() - flagged) * f64::from(self.trials.count);
        // If every point's sum has the same number of terms, the sums rank the points as their means would.
        let has_equal_counts = !gaps && !self.outline.skip_flagged;
        while let Some(chunk) = chunks.next_chunk() {
            if has_equal_counts && self.outline.estimates() <= BLOCK {
                summer.sum_blocks(&mut chunks, chunk)?;
                compare_on_device(&mut chunks, chunk, &mut leader)?;
            } else {
                summer.sum_spans(&mut chunks, chunk, |point, sums, flagged| {
                    let total = Total::new(sums, values(flagged));
                    if total.counted > 0.0 && (flagged == 0 || self.outline.skip_flagged) {
                        leader.consider(point, if has_equal_counts { total.sum } else { total.mean() });
                    }
                })?;
            }
        }

        let report = chunks.finish();
        let Some((index, best)) = leader.best else { return Err(Error::NoValidPoint(report.into())) };
        let score = if has_equal_counts { best / values(0) } else { best };
        Ok(SearchResult {
            point: self.outline.grid.describe(index),
            index,
            output: format!("{}[{unit}]", outputs.list[0].name),
            score,
            report,
        })
    }

    fn scored_unit(&self, text: &str) -> Result<(Outputs, usize)> {
        let (name, unit) = psyforge_core::graph::split_index(text);
        let outputs = Outputs::select(&self.simulator.model, Some(&[name.into()]))?;
        let (port, width) = (&outputs.list[0].name, outputs.width());
        match unit.or((width == 1).then_some(0)) {
            Some(unit) if unit < width => Ok((outputs, unit)),
            _ => Err(Error::Argument(format!(
                "`{text}` must name one unit, from `{port}[0]` to `{port}[{}]`",
                width - 1
            ))),
        }
    }
}

/// Saves downloading every point's sum: the device picks the best point of each [`BLOCK`] points, and the host compares
/// those winners. Each point's estimates must fit one block, so that the point's sum is complete on the device.
fn compare_on_device(chunks: &mut Chunks, chunk: Chunk, leader: &mut Leader) -> Result<()> {
    let kernel = chunks.job.simulator.kernels.of_program("best".into(), kernels::best)?;
    let (groups, buffers) = (chunk.points.div_ceil(BLOCK as usize), &mut chunks.launcher.buffers);
    buffers.declare(&kernel);
    let shape = Best { points: chunk.points as u32, minimize: leader.minimize };
    buffers.upload(buffer::BEST_SHAPE, &shape.to_bytes())?;
    buffers.allocate(buffer::BEST_SUMS, 8 * groups)?;
    buffers.allocate(buffer::FINDINGS, 12 * groups)?;
    chunks.reduce(&kernel, groups)?;

    let sums = chunks.launcher.buffers.download(buffer::BEST_SUMS, Type::F64, groups)?;
    let findings = chunks.launcher.buffers.download_records(buffer::FINDINGS, 0..groups)?;
    for (sum, [winner, flagged, first_flagged]) in sums.into_iter().zip(findings) {
        chunks.note_flags(chunk, flagged, first_flagged as usize)?;
        if winner != u32::MAX {
            leader.consider(chunk.first_point + u64::from(winner), sum);
        }
    }
    Ok(())
}
