//! Lays a likelihood's queries out as bins of log time, and launches the kernels that count and smooth responses.

use std::f64::consts::TAU;
use std::sync::Arc;

use psyforge_ir::Type;
use psyforge_runtime::launch::{CompiledKernel, Meter};
use psyforge_runtime::trials::{Batch, BatchRun, Experiment};
use psyforge_runtime::{Error, Result};

use super::kernels::{
    self, BINS_PER_BANDWIDTH, HISTOGRAM_BLOCK, Histograms, RESPONSE_WEIGHT, TAPS, WIDENING, buffer,
};
use crate::density::{Choices, Evaluation, Query, ROUNDING};

/// Keeps the histograms of one point within 256 MiB.
const MOST_SLOTS: usize = 1 << 26;
/// A position from which the smoothing Gaussian reaches no bin.
const FAR_AWAY: f64 = 1e6;

/// How many simulated responses the wider Gaussian's count is worth, beside those under the narrower.
const PRIOR_RESPONSES: f64 = 0.5;

/// The bins of log time that a row's queries reach.
#[derive(Clone, Copy, Debug, Default)]
struct BinRange {
    first_slot: usize,
    first_bin: i64,
    bins: usize,
}

/// Gaussian smoothing in log time, laid out for some queries.
#[derive(Debug)]
pub struct Smoother {
    kernels: [Arc<CompiledKernel>; 3],
    shape: Histograms,
    /// The contents of the buffers that stay the same for all points.
    constants: [(&'static str, Vec<u8>); 3],
    /// For each query of a density, the narrower Gaussian's area in seconds.
    areas: Vec<Option<f64>>,
}

impl Smoother {
    /// Each query comes with its row. `bandwidth` is the Gaussian's standard deviation.
    pub fn new(
        experiment: &Experiment,
        choices: &Choices,
        bandwidth: f64,
        queries: &[(usize, Query)],
    ) -> Result<Smoother> {
        let resolution = f64::from(BINS_PER_BANDWIDTH) / bandwidth;
        let position = |time: f64| libm::log(time) * resolution;
        let first_tap = |time: f64| (position(time).floor() - f64::from(TAPS / 2 - 1)) as i64;
        let mut reaches: Vec<Option<(i64, i64)>> = vec![None; experiment.rows()];
        for &(row, query) in queries {
            if let Query::Density { time, .. } = query {
                let (tap, reach) = (first_tap(time), &mut reaches[row]);
                *reach = Some(reach.map_or((tap, tap), |(low, high)| (low.min(tap), high.max(tap))));
            }
        }
        let (mut ranges, mut slots, count) = (Vec::new(), 0, choices.codes.len());
        let segments = choices.cuts.len() + 1;
        for reach in reaches {
            let bins = reach.map_or(0, |(low, high)| (high - low) as usize + TAPS as usize);
            ranges.push(BinRange { first_slot: slots, first_bin: reach.map_or(0, |(low, _)| low), bins });
            slots += count * (bins + segments) + 2;
            if slots > MOST_SLOTS {
                return Err(Error::Argument(format!(
                    "a bandwidth of {bandwidth} needs more than {MOST_SLOTS} bins for these trials"
                )));
            }
        }

        let lay_out = |&(row, query): &(usize, Query)| {
            let BinRange { first_slot, first_bin, bins } = ranges[row];
            let slots_of = |choice: usize| first_slot + choice * (bins + segments);
            let tally = |slot: usize| ([slot as f64, 1.0, 0.0, FAR_AWAY], None);
            match query {
                Query::Density { choice, time, model_deadline } => {
                    let tap = first_tap(time);
                    let (slot, centre) =
                        (slots_of(choice) + (tap - first_bin) as usize, position(time) - tap as f64);
                    let mirror = model_deadline.map_or(FAR_AWAY, |model_deadline| {
                        2.0 * (position(model_deadline) - tap as f64) - centre
                    });
                    ([slot as f64, TAPS.into(), centre, mirror], Some(TAU.sqrt() * bandwidth * time))
                }
                Query::Chosen { choice, segment } => tally(slots_of(choice) + bins + segment),
                Query::Omitted => tally(slots_of(count)),
                Query::Unlisted => tally(slots_of(count) + 1),
            }
        };
        let (layouts, areas): (Vec<[f64; 4]>, _) = queries.iter().map(lay_out).unzip();
        let words = |range: &BinRange| [range.first_slot as u32, range.first_bin as u32, range.bins as u32];
        let cuts = choices.cuts.iter().map(|cut| cut.threshold());
        let codes = choices.codes.iter().copied().chain(cuts);
        let (count, cuts) = (count as u32, choices.cuts.len() as u32);
        Ok(Smoother {
            kernels: [
                experiment.compile(format!("count {count} choices with {cuts} cuts"), || {
                    kernels::count(experiment.real(), count, cuts)
                })?,
                experiment.compile("gather".into(), kernels::gather)?,
                experiment.compile("smooth".into(), kernels::smooth)?,
            ],
            shape: Histograms {
                rows: experiment.rows() as u32,
                estimates: 0,
                slots: slots as u32,
                queries: queries.len() as u32,
                resolution,
                deadline: choices.deadline.map_or(f64::INFINITY, |deadline| deadline * (1.0 - ROUNDING)),
                omission: choices.omission.unwrap_or(f64::NAN),
            },
            constants: [
                (buffer::CODES, codes.flat_map(f64::to_le_bytes).collect()),
                (buffer::RANGES, ranges.iter().flat_map(words).flat_map(u32::to_le_bytes).collect()),
                (buffer::QUERIES, layouts.into_iter().flatten().flat_map(f64::to_le_bytes).collect()),
            ],
            areas,
        })
    }

    /// The answers to the queries at each point, or that point's first flag.
    pub fn evaluate(&self, experiment: &Experiment, batch: Batch) -> Result<Evaluation> {
        let [count, gather, smooth] = &self.kernels;
        let (slots, asked) = (self.shape.slots as usize, self.areas.len());
        let blocks = |estimates: usize| estimates.div_ceil(HISTOGRAM_BLOCK as usize);
        let mut run = BatchRun::new(experiment, batch)?;
        let most_blocks = blocks(run.limit_rounds(MOST_SLOTS / slots * HISTOGRAM_BLOCK as usize));
        let most_points = run.limit_groups(slots * (4 * most_blocks + 8));
        let buffers = &mut run.launcher.buffers;
        self.kernels.iter().for_each(|kernel| buffers.declare(kernel));
        self.constants.iter().try_for_each(|(name, bytes)| buffers.upload(name, bytes))?;
        buffers.upload(buffer::SHAPE, &self.shape.to_bytes())?;
        buffers.allocate(buffer::COUNTS, 4 * most_points * most_blocks * slots)?;
        buffers.allocate(buffer::ANSWERS, 16 * most_points * asked)?;

        let reduce = |run: &BatchRun, kernel, items| {
            run.launcher.reduce(kernel, items, Meter::counting(0, items as u64))
        };
        let mut weights = Vec::with_capacity(2 * batch.points * asked);
        for points in run.groups() {
            run.launcher.buffers.allocate(buffer::TOTALS, 8 * points.len() * slots)?;
            for estimates in run.rounds() {
                run.simulate(points.clone(), estimates.clone())?;
                let shape = Histograms { estimates: estimates.len() as u32, ..self.shape };
                run.launcher.buffers.write(buffer::SHAPE, &shape.to_bytes())?;
                reduce(&run, count, points.len() * experiment.rows() * blocks(estimates.len()))?;
                reduce(&run, gather, points.len() * slots)?;
            }
            reduce(&run, smooth, points.len() * asked)?;
            weights.extend(run.launcher.buffers.download(
                buffer::ANSWERS,
                Type::F64,
                2 * points.len() * asked,
            )?);
        }

        let answer = |(sums, area): (&[f64], &Option<f64>)| {
            let [narrow, wide] = [sums[0], sums[1]].map(|sum| sum / f64::from(RESPONSE_WEIGHT));
            area.map_or(narrow, |area| shrink(narrow, wide / f64::from(WIDENING)) / area)
                / f64::from(batch.estimates)
        };
        let answers = |weights: &[f64]| weights.chunks(2).zip(&self.areas).map(answer).collect();
        let report = run.finish();
        let outcomes = weights.chunks(2 * asked).zip(report.flags);
        let answers = outcomes.map(|(weights, flag)| flag.map_or_else(|| Ok(answers(weights)), Err));
        Ok(Evaluation { answers: answers.collect(), warnings: report.warnings })
    }
}

/// The posterior mean of a Poisson rate, from a count and a gamma prior whose mean is `expected`.
///
/// A wide Gaussian alone blurs the fastest responses, which biases a fit. A narrow one alone leaves holes in the tail.
fn shrink(counted: f64, expected: f64) -> f64 {
    expected * (counted + PRIOR_RESPONSES) / (expected + PRIOR_RESPONSES)
}
