//! The numerical density of any one-dimensional diffusion, with control of its error.
//!
//! `solve` integrates the Fokker-Planck equation on three grids, each twice as fine as the one before. `combine`
//! extrapolates the finer two to a step of 0, which gives a table of the log density. The same extrapolation from the
//! coarser two shows the error, and a row whose error is too large is solved again, at a *level* that is twice as fine.
//! `table` interpolates. This file launches the first two.
//!
//! Time runs as the cube of a variable `s`, from 0 to the row's *horizon* at `s = 1`. So steps are short at first, where a
//! density rises steeply.

mod combine;
mod solve;
mod table;

use std::sync::Arc;

use psyforge_ir::Type;
use psyforge_runtime::Result;
use psyforge_runtime::launch::{CompiledKernel, Launcher, Meter};

pub(super) use combine::write as combining;
pub(super) use solve::write as solving;
pub(super) use table::Tabulated;

use super::bytes_of_numbers;
use super::kernel::Trouble;

/// The names of these kernels' own buffers.
mod buffer {
    /// For each item of a launch, some `f64` that say what it is to do.
    pub const TASKS: &str = "numerical_tasks";
    /// For each grid: the chance of a passage in each step and then after the last, at the lower bound and at the upper.
    pub const PASSAGES: &str = "passages";
    /// For each tabulated row, a table for the lower bound and one for the upper.
    pub const TABLES: &str = "density_tables";
    /// For each item of `combine`, its error as an `f64`.
    pub const ERRORS: &str = "numerical_errors";
}

/// The intervals between the bounds, and the steps to the horizon, of the coarsest grid.
const LEAST_INTERVALS: usize = 16;
const LEAST_STEPS: usize = 32;
const LEVELS: usize = 4;
/// The intervals of the finest grid of all, and the nodes of the longest table.
const MOST_INTERVALS: usize = (2 * LEAST_INTERVALS) << LEVELS;
const MOST_NODES: usize = LEAST_STEPS << LEVELS;
/// The horizon over the latest time that is asked about. It leaves two nodes beyond that time, to interpolate with.
const HORIZON: f64 = 1.11;

/// The most error that is allowed for a row of few trials, and for one of a single trial if that were not too much.
/// The error is the distance between two distributions, of which the one that is used is about 15 times the better.
const MOST_ERROR: f64 = 6e-3;
const ERROR_OF_TRIAL: f64 = 0.06;

/// The most rows, counting each point's, that are tabulated at once.
pub(super) const MOST_TABLES: usize = 256;

/// What is asked of one row.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    /// The latest time, in seconds.
    pub latest: f64,
    /// Whether the chance of a choice after that matters.
    pub is_endless: bool,
    pub trials: usize,
}

impl Demand {
    /// The errors of trials mostly cancel, so their sum grows as the root of their number.
    fn tolerance(self) -> f64 {
        (ERROR_OF_TRIAL / (self.trials as f64).sqrt()).min(MOST_ERROR)
    }
}

/// How a row's table turned out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Accurate,
    /// Even the finest level was not accurate enough.
    Rough,
    Failed(Trouble),
}

/// The compiled kernels, and the numbers that one value takes with its derivatives.
pub(super) struct Solver {
    pub solve: Arc<CompiledKernel>,
    pub combine: Arc<CompiledKernel>,
    pub width: usize,
}

impl Solver {
    /// Fills a table for each row, which is given by its place in the grid of varied parameters. A row without a demand is skipped.
    pub(super) fn tabulate(
        &self,
        launcher: &mut Launcher,
        rows: &[(usize, Option<Demand>)],
    ) -> Result<Vec<Outcome>> {
        [&self.solve, &self.combine].into_iter().for_each(|kernel| launcher.buffers.declare(kernel));
        launcher.buffers.ensure(buffer::TABLES, 8 * self.width * rows.len() * 2 * table::LEN)?;
        let mut outcomes = vec![Outcome::Accurate; rows.len()];
        let mut open: Vec<(usize, usize, Demand)> = rows
            .iter()
            .enumerate()
            .filter_map(|(table, &(place, demand))| Some((table, place, demand?)))
            .collect();
        // Where the passages of each open row's two finer grids lie. They are the coarser two of the next level.
        let (mut offsets, mut used) = (vec![Vec::new(); rows.len()], 0);
        let room = open.len() * (0..LEVELS + 2).map(|grid| solve::len(LEAST_STEPS << grid)).sum::<usize>();
        launcher.buffers.ensure(buffer::PASSAGES, 8 * self.width * room)?;
        for level in 0..LEVELS {
            let mut tasks = Vec::new();
            // The finest grids come first, so that lanes which run together have equal work.
            for grid in (if level == 0 { 0 } else { level + 2 }..level + 3).rev() {
                for &(table, place, demand) in &open {
                    let (intervals, steps) = (LEAST_INTERVALS << grid, LEAST_STEPS << grid);
                    let all_steps = steps + if demand.is_endless { steps / 2 } else { 0 };
                    tasks.extend([place, intervals, steps, all_steps, used].map(|count| count as f64));
                    tasks.push(HORIZON * demand.latest);
                    offsets[table].push((grid, used));
                    used += solve::len(steps);
                }
            }
            self.launch(launcher, &self.solve, &tasks, solve::TASK)?;

            let mut tasks = Vec::new();
            for &(table, _, demand) in &open {
                offsets[table].sort_unstable();
                tasks.extend(offsets[table][level..].iter().map(|&(_, offset)| offset as f64));
                tasks.extend([table as f64, ((2 * LEAST_STEPS) << level) as f64, HORIZON * demand.latest]);
            }
            launcher.buffers.ensure(buffer::ERRORS, 8 * open.len())?;
            self.launch(launcher, &self.combine, &tasks, combine::TASK)?;
            let mut errors = launcher.buffers.download(buffer::ERRORS, Type::F64, open.len())?.into_iter();
            open.retain(|&(table, _, demand)| {
                outcomes[table] = match errors.next() {
                    Some(error) if error <= demand.tolerance() => Outcome::Accurate,
                    Some(error) if error.is_finite() => Outcome::Rough,
                    _ => Outcome::Failed(Trouble::NotFinite),
                };
                outcomes[table] == Outcome::Rough
            });
            if open.is_empty() {
                break;
            }
        }
        Ok(outcomes)
    }

    fn launch(
        &self,
        launcher: &mut Launcher,
        kernel: &CompiledKernel,
        tasks: &[f64],
        task: usize,
    ) -> Result<()> {
        launcher.buffers.ensure(buffer::TASKS, 8 * tasks.len())?;
        launcher.buffers.write(buffer::TASKS, &bytes_of_numbers(tasks))?;
        launcher.reduce(kernel, tasks.len() / task, Meter::steady(0, 0))
    }
}
