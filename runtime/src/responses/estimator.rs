//! Estimates the densities and the chances of responses from simulations, which never leave the device.

use std::f64::consts::TAU;
use std::sync::Arc;

use psyforge_ir::Type;
use psyforge_lower::abi;
use psyforge_lower::kernels::density::{
    BINS_PER_BANDWIDTH, HISTOGRAM_BLOCK, Histograms, RESPONSE_WEIGHT, TAPS, WIDENING,
};

use super::{Batch, Experiment, Launcher};
use crate::kernels::{Compiled, download};
use crate::{Error, Flag, Result};

/// Keeps the histograms of one point within 256 MiB.
const MOST_SLOTS: usize = 1 << 26;
/// A position from which the smoothing kernel reaches no bin.
const FAR_AWAY: f64 = 1e6;

/// A time that was computed or recorded in `f32` may miss a deadline or a cut by this share.
pub const ROUNDING: f64 = 1e-6;

/// How many simulated responses the wider kernel's estimate is worth, beside those under the narrower.
const PRIOR_RESPONSES: f64 = 0.5;

/// What a simulated response can be.
#[derive(Clone, Debug)]
pub struct Choices {
    /// The model's code for each choice.
    pub codes: Vec<f64>,
    /// Its code for no response, if it has one.
    pub omission: Option<f64>,
    /// A response at this time or later is an omission.
    pub deadline: Option<f64>,
    /// The times, in order, that part the segments within which responses are counted.
    pub cuts: Vec<Cut>,
}

/// A time at which a filter starts or stops keeping responses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    /// In seconds.
    pub time: f64,
    /// Whether a response at that very time belongs to the segment before it.
    pub closes_segment: bool,
}

impl Cut {
    /// The time after which a response is beyond the cut. One that a model's steps put on it may be off by rounding.
    pub fn threshold(self) -> f64 {
        self.time * if self.closes_segment { 1.0 + ROUNDING } else { 1.0 - ROUNDING }
    }
}

/// Something to estimate of a row. A choice is an index into [`Choices::codes`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Query {
    /// The density of a choice at a time.
    Density {
        /// The choice.
        choice: usize,
        /// A positive time.
        time: f64,
        /// The model's own deadline, at which its responses stop abruptly.
        edge: Option<f64>,
    },
    /// The chance of a choice before the deadline, within one segment of time.
    Chosen {
        /// The choice.
        choice: usize,
        /// The number of cuts before the segment.
        segment: usize,
    },
    /// The chance of no response.
    Omitted,
    /// The chance of a response that is none of the choices.
    Stray,
}

/// The answer to each query at one point, unless a simulation was flagged.
pub type Answers = std::result::Result<Vec<f64>, Flag>;

/// The bins of log time that a row's queries reach.
#[derive(Clone, Copy, Debug, Default)]
struct Window {
    first_slot: usize,
    first_bin: i64,
    bins: usize,
}

/// A Gaussian kernel density estimate in log time, laid out for some queries.
#[derive(Debug)]
pub struct Estimator {
    kernels: [Arc<Compiled>; 3],
    shape: Histograms,
    codes: Vec<u8>,
    windows: Vec<u8>,
    queries: Vec<u8>,
    /// For each query of a density, the narrower kernel's area in seconds.
    areas: Vec<Option<f64>>,
}

impl Estimator {
    /// Each query comes with its row. `bandwidth` is the kernel's standard deviation.
    pub fn new(
        experiment: &Experiment,
        choices: &Choices,
        bandwidth: f64,
        queries: &[(usize, Query)],
    ) -> Result<Estimator> {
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
        let (mut windows, mut slots, count) = (Vec::new(), 0, choices.codes.len());
        let segments = choices.cuts.len() + 1;
        for reach in reaches {
            let bins = reach.map_or(0, |(low, high)| (high - low) as usize + TAPS as usize);
            windows.push(Window { first_slot: slots, first_bin: reach.map_or(0, |(low, _)| low), bins });
            slots += count * (bins + segments) + 2;
            if slots > MOST_SLOTS {
                return Err(Error::Argument(format!(
                    "a bandwidth of {bandwidth} needs more than {MOST_SLOTS} bins for these trials"
                )));
            }
        }

        let lay_out = |&(row, query): &(usize, Query)| {
            let Window { first_slot, first_bin, bins } = windows[row];
            let slots_of = |choice: usize| first_slot + choice * (bins + segments);
            let tally = |slot: usize| ([slot as f64, 1.0, 0.0, FAR_AWAY], None);
            match query {
                Query::Density { choice, time, edge } => {
                    let tap = first_tap(time);
                    let (slot, centre) =
                        (slots_of(choice) + (tap - first_bin) as usize, position(time) - tap as f64);
                    let mirror = edge.map_or(FAR_AWAY, |edge| 2.0 * (position(edge) - tap as f64) - centre);
                    ([slot as f64, TAPS.into(), centre, mirror], Some(TAU.sqrt() * bandwidth * time))
                }
                Query::Chosen { choice, segment } => tally(slots_of(choice) + bins + segment),
                Query::Omitted => tally(slots_of(count)),
                Query::Stray => tally(slots_of(count) + 1),
            }
        };
        let (layouts, areas): (Vec<[f64; 4]>, _) = queries.iter().map(lay_out).unzip();
        let words = |window: &Window| [window.first_slot as u32, window.first_bin as u32, window.bins as u32];
        let simulator = &experiment.simulator;
        Ok(Estimator {
            kernels: simulator.kernels.density(
                simulator.options.real(),
                count as u32,
                choices.cuts.len() as u32,
            )?,
            shape: Histograms {
                rows: experiment.trials.count,
                estimates: 0,
                slots: slots as u32,
                queries: queries.len() as u32,
                resolution,
                deadline: choices.deadline.map_or(f64::INFINITY, |deadline| deadline * (1.0 - ROUNDING)),
                omission: choices.omission.unwrap_or(f64::NAN),
            },
            codes: abi::encode(
                Type::F64,
                &choices
                    .codes
                    .iter()
                    .copied()
                    .chain(choices.cuts.iter().map(|cut| cut.threshold()))
                    .collect::<Vec<_>>(),
            ),
            windows: abi::words(windows.iter().flat_map(words)),
            queries: abi::encode(Type::F64, layouts.as_flattened()),
            areas,
        })
    }

    /// The answers to the queries at each point, or that point's first flag; and what the modeller should know.
    pub fn estimate(&self, experiment: &Experiment, batch: Batch) -> Result<(Vec<Answers>, Vec<String>)> {
        let (device, [count, gather, smooth]) = (&experiment.simulator.kernels.device, &self.kernels);
        let (slots, asked) = (self.shape.slots as usize, self.areas.len());
        let blocks = |estimates: usize| estimates.div_ceil(HISTOGRAM_BLOCK as usize);
        let mut launcher = Launcher::new(experiment, batch)?;
        launcher.estimates = launcher.estimates.min(MOST_SLOTS / slots * HISTOGRAM_BLOCK as usize);
        let histogram_bytes = slots * (4 * blocks(launcher.estimates) + 8);
        launcher.points = launcher.points.min(device.chunk_bytes() / histogram_bytes).max(1);
        let (codes, windows) = (device.upload(&self.codes)?, device.upload(&self.windows)?);
        let (queries, mut shape) = (device.upload(&self.queries)?, device.upload(&self.shape.to_bytes())?);
        let counts = device.allocate(4 * launcher.points * blocks(launcher.estimates) * slots)?;
        let answers = device.allocate(16 * launcher.points * asked)?;

        let mut weights = Vec::new();
        for points in launcher.groups() {
            let totals = device.allocate(8 * points.len() * slots)?;
            for estimates in launcher.rounds() {
                launcher.simulate(points.clone(), estimates.clone())?;
                shape.write(0, &Histograms { estimates: estimates.len() as u32, ..self.shape }.to_bytes())?;
                let items = points.len() * experiment.rows() * blocks(estimates.len());
                experiment.launch(
                    count,
                    items,
                    &[&shape, &codes, &windows, &launcher.buffers.results, &counts],
                )?;
                experiment.launch(gather, points.len() * slots, &[&shape, &counts, &totals])?;
            }
            experiment.launch(smooth, points.len() * asked, &[&shape, &queries, &totals, &answers])?;
            weights.extend(download(&answers, Type::F64, 0, 2 * points.len() * asked)?);
        }

        let answer = |(sums, area): (&[f64], &Option<f64>)| {
            let [narrow, wide] = [sums[0], sums[1]].map(|sum| sum / f64::from(RESPONSE_WEIGHT));
            area.map_or(narrow, |area| shrink(narrow, wide / f64::from(WIDENING)) / area)
                / f64::from(batch.estimates)
        };
        let answers = |weights: &[f64]| weights.chunks(2).zip(&self.areas).map(answer).collect();
        let warnings = launcher.incidents.warnings_of_limits().collect();
        let outcomes = weights.chunks(2 * asked).zip(launcher.flags);
        Ok((
            outcomes.map(|(weights, flag)| flag.map_or_else(|| Ok(answers(weights)), Err)).collect(),
            warnings,
        ))
    }
}

/// The posterior mean of a Poisson rate, from a count and a gamma prior whose mean is `expected`.
///
/// A wide kernel alone blurs the fastest responses, which biases a fit. A narrow one alone leaves holes in the tail.
fn shrink(counted: f64, expected: f64) -> f64 {
    expected * (counted + PRIOR_RESPONSES) / (expected + PRIOR_RESPONSES)
}
