//! Decides how much of a kernel's step table is worth filling. No result depends on that.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use psyforge_backends::{Device, Parallelism};
use psyforge_lower::kernels::StepTableKernel;

use super::CompiledKernel;
use crate::Result;
use crate::derived::get_or_make;

/// Each call of a step loop that reads a row pays for so many of its steps. A typical call takes hundreds.
const STEPS_PER_CALL: usize = 8;
/// A shorter table would not last for the typical call.
const FEWEST_STEPS: usize = 1024;
/// Launches are cut so that each row has room for this many steps, where that leaves the device enough work.
const WANTED_STEPS: usize = 4096;

/// The kernel that fills a step table. It is compiled when a job is first large enough to need it.
#[derive(Debug)]
pub(crate) struct TableFiller {
    pub(super) lowered: StepTableKernel,
    compiled: OnceLock<Arc<CompiledKernel>>,
}

/// What a launch's step table holds.
#[derive(Debug, Default, PartialEq)]
pub(super) struct TableRows {
    /// The length of each column, or 0 for no table.
    pub steps: usize,
    /// The row of each point. It is empty if the table depends on no swept value, and so has one row.
    pub of_points: Vec<u32>,
    pub count: usize,
    /// The swept values of a point of each row.
    pub values: Vec<f64>,
}

impl TableFiller {
    pub(super) fn new(lowered: StepTableKernel) -> TableFiller {
        TableFiller { lowered, compiled: OnceLock::new() }
    }

    pub(super) fn kernel(&self, device: &Device) -> Result<Arc<CompiledKernel>> {
        let compile =
            || Ok(CompiledKernel::plain(device.compile(&self.lowered.program, Parallelism::Items)?).into());
        get_or_make(&self.compiled, compile)
    }

    /// The most points that one launch should have, if each makes so many calls.
    pub(crate) fn most_points(&self, calls: usize) -> Option<usize> {
        let has_rows = !self.lowered.keys.is_empty() && calls.saturating_mul(STEPS_PER_CALL) >= FEWEST_STEPS;
        has_rows.then(|| self.lowered.entries / (self.lowered.columns * WANTED_STEPS))
    }

    /// The table for so many points, each of which calls a step loop about `calls` times. `values` gives a point's swept values.
    pub(super) fn rows(&self, points: usize, calls: usize, values: impl Fn(usize) -> Vec<f64>) -> TableRows {
        let StepTableKernel { keys, entries, columns, .. } = &self.lowered;
        let mut rows = TableRows { count: 1, ..TableRows::default() };
        if !keys.is_empty() {
            // With few calls at each point, even finding the rows could take longer than the table saves.
            if self.most_points(calls).is_none() {
                return TableRows::default();
            }
            let mut known = HashMap::<Vec<u64>, u32>::new();
            for values in (0..points).map(values) {
                let (key, next) =
                    (keys.iter().map(|&key| values[key].to_bits()).collect(), known.len() as u32);
                rows.of_points.push(*known.entry(key).or_insert_with(|| {
                    rows.values.extend(values);
                    next
                }));
            }
            rows.count = known.len().max(1);
        }
        let paid_for = points.saturating_mul(calls).saturating_mul(STEPS_PER_CALL) / rows.count;
        let steps = paid_for.min(entries / (rows.count * columns)).min(StepTableKernel::MOST_STEPS);
        rows.steps = steps - steps % StepTableKernel::BLOCK;
        if rows.steps < FEWEST_STEPS { TableRows::default() } else { rows }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filler(keys: Vec<usize>) -> TableFiller {
        TableFiller::new(StepTableKernel { program: Default::default(), columns: 2, entries: 1 << 16, keys })
    }

    #[test]
    fn points_that_agree_in_the_keys_share_a_row() {
        let rows = filler(vec![1]).rows(4, 1000, |point| vec![point as f64, (point % 2) as f64 + 0.5]);
        let values = vec![0.0, 0.5, 1.0, 1.5];
        assert_eq!(rows, TableRows { steps: 62 * 256, of_points: vec![0, 1, 0, 1], count: 2, values });
    }

    #[test]
    fn a_table_fits_its_buffer_and_is_left_empty_if_it_would_not_pay() {
        let steps = |keys, points, calls| filler(keys).rows(points, calls, |point| vec![point as f64]).steps;
        assert_eq!(
            [steps(vec![0], 9, 1 << 20), steps(vec![0], 33, 1 << 20), steps(vec![0], 9, 100)],
            [14 * 256, 0, 0]
        );
        assert_eq!([steps(vec![], 1 << 20, 1), steps(vec![], 100, 1)], [1 << 15, 0]);
    }
}
