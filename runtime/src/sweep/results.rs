//! What a sweep gives.

use std::collections::BTreeMap;

use ndarray::{Array2, Array4, ArrayD, ArrayViewD, Slice};

use super::{Axis, Outline};
use crate::launch::Incidents;
use crate::outputs::Outputs;
use crate::{Flag, Output, Result, Usage};

/// Flags that a report describes. The rest are only counted.
const MOST_FLAGS: usize = 10;

/// How a sweep or a search went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepReport {
    /// The seed that repeats it.
    pub seed: u64,
    /// Points times estimates.
    pub simulations: u64,
    /// How many of them were flagged.
    pub flagged: u64,
    /// The first flag at each of the first few points that have one.
    pub flags: Vec<Flag>,
    /// Other things that the modeller should know.
    pub warnings: Vec<String>,
    /// How much of the device it used.
    pub usage: Usage,
}

impl SweepReport {
    pub(super) fn new(outline: &Outline) -> SweepReport {
        SweepReport {
            seed: outline.seed,
            simulations: outline.grid.simulations(),
            flagged: 0,
            flags: Vec::new(),
            warnings: outline.warnings.clone(),
            usage: Usage::default(),
        }
    }

    pub(super) fn has_room(&self) -> bool {
        self.flags.len() < MOST_FLAGS
    }

    /// Whether a flag at this point would be described. Points come in order.
    pub(super) fn would_note(&self, point: &[(String, f64)]) -> bool {
        let bits =
            |point: &[(String, f64)]| point.iter().map(|(_, value)| value.to_bits()).collect::<Vec<_>>();
        self.has_room() && self.flags.last().is_none_or(|last| bits(&last.point) != bits(point))
    }

    pub(super) fn note(&mut self, flag: Flag) {
        if self.would_note(&flag.point) {
            self.flags.push(flag);
        }
    }

    pub(super) fn note_incidents(&mut self, incidents: &Incidents) {
        self.warnings.extend(incidents.warnings_of_limits());
        let count = incidents.passed_over;
        if count > 0 {
            self.warnings.push(format!(
                "in {count} simulations, a controller passed over allocations whose own simulations were flagged"
            ));
        }
    }
}

/// All the results of a sweep.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepResults {
    /// By each axis, estimate (unless reduced), trial and column. A flagged simulation reads NaN, and so does
    /// a trial after the end of its run.
    pub values: ArrayD<f64>,
    /// By each axis and trial, the simulations that reached it. Only the means of a model with a `run_termination` have them.
    pub counts: Option<ArrayD<u32>>,
    /// By each axis and estimate (unless reduced), how many simulations were flagged.
    pub flagged: ArrayD<u32>,
    /// The axes of the grid.
    pub axes: Vec<Axis>,
    /// How it went.
    pub report: SweepReport,
    pub(super) outputs: Outputs,
}

impl SweepResults {
    /// The recorded ports, in order.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs.list
    }

    /// What [`Outline::stand_ins`] gives.
    #[doc(hidden)]
    pub fn stand_ins(&self) -> BTreeMap<String, Vec<String>> {
        self.outputs.stand_ins()
    }

    /// One port's values, by each axis, estimate (unless reduced), trial and unit.
    pub fn get(&self, port: &str) -> Result<ArrayViewD<'_, f64>> {
        Ok(self
            .values
            .slice_axis(ndarray::Axis(self.values.ndim() - 1), Slice::from(self.outputs.columns(port)?)))
    }
}

/// The results of the same estimates at consecutive points. A reduced sweep has one estimate: the mean.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepChunk {
    /// The index of the first point.
    pub first_point: u64,
    /// The index of the first estimate.
    pub first_estimate: u32,
    /// By point, estimate, trial and column. A flagged simulation reads NaN.
    pub values: Array4<f64>,
    /// By point and trial, what [`SweepResults::counts`] has.
    pub counts: Option<Array2<u32>>,
    /// By point and estimate, how many simulations were flagged.
    pub flagged: Array2<u32>,
}
