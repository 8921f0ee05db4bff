//! The host's side of an exact density: it lays a likelihood's terms out as blocks, launches the kernels, and adds up
//! what the blocks give.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use psyforge_builtins::differentiate;
use psyforge_core::graph::ProcessKind;
use psyforge_ir::Type;
use psyforge_runtime::launch::buffer::NUDGES;
use psyforge_runtime::launch::{CompiledKernel, Meter};
use psyforge_runtime::trials::{Batch, BatchRun, Experiment, IdleBatch, ProcessRecord, Response};
use psyforge_runtime::{Error, Flag, Result};

use super::kernel::{self, Block, Kind, Launch, MOST_TRIALS, NO_LAPSE, NO_UNIT, TROUBLE, Trouble, buffer};
use super::law::FOREVER;
use super::numerical::{self, Demand, MOST_TABLES, Outcome, Solver};
use super::quadrature::RULES;
use super::{Form, Model, bytes_of_numbers, bytes_of_words};
use crate::density::{Choices, Direction, Evaluation, Query, Summation, Summer, Sums, Term};

/// The most numbers that the blocks of one launch give.
const MOST_SUMS: usize = 1 << 22;
/// The seconds to which a numerical density is tabulated if only the chances of the choices are asked for.
const USUAL_HORIZON: f64 = 2.0;
/// A decision that is driven step by step is recorded for a multiple of this many calls, so that groups share a kernel.
const CALLS_TOGETHER: usize = 256;
/// The most numbers that may be recorded of it at one point.
const MOST_RECORDED: usize = 1 << 25;

/// Which of a model's kernels is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Purpose {
    job: Job,
    calls: usize,
    has_slopes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Job {
    Blocks(Kind),
    Solve,
    Combine,
}

/// A list of terms, laid out for the kernels.
pub(super) struct Prepared {
    model: Arc<Model>,
    /// The experiment that records the process without derivatives and with them, and the memory that each has set up.
    experiments: [(Experiment, Mutex<Vec<IdleBatch>>); 2],
    calls: usize,
    terms: usize,
    layout: Layout,
}

#[derive(Default)]
struct Layout {
    /// The blocks of densities and then those of chances, each in the order of their rows, with the term that each adds to.
    blocks: Vec<(Kind, Block, usize)>,
    times: Vec<f64>,
    /// What is asked of each row.
    demands: Vec<Option<Demand>>,
}

impl Layout {
    fn new(model: &Model, rows: usize, choices: &Choices, terms: &[(usize, Term)]) -> Layout {
        let process = &model.description.process;
        let all = 0..if process.kind == ProcessKind::Diffusion { 2 } else { process.units as u32 };
        let is_unit_of =
            |unit: u32, choice: usize| !model.has_choices || choices.codes[choice] == f64::from(unit);
        let units_of = |choice: usize| all.clone().filter(move |&unit| is_unit_of(unit, choice));
        let mut layout = Layout { demands: vec![None; rows], ..Layout::default() };
        for (term, &(row, ref asked)) in terms.iter().enumerate() {
            let mut add =
                |kind, unit, lapse, numbers: &[f64]| layout.add(kind, (row, unit, lapse), numbers, term);
            let deadline = choices.deadline_of_row(row).unwrap_or(FOREVER);
            match *asked {
                Term::Trials { choice, ref times, lapse, of_lapse } => {
                    for some in times.chunks(times.len().div_ceil(times.len().div_ceil(MOST_TRIALS))) {
                        let numbers = [&[of_lapse], some].concat();
                        units_of(choice).for_each(|unit| add(Kind::Density, unit, lapse as u32, &numbers));
                    }
                }
                Term::Answer(Query::Density { choice, time, model_deadline }) => {
                    let units =
                        units_of(choice).filter(|_| model_deadline.is_none_or(|deadline| time <= deadline));
                    units.for_each(|unit| add(Kind::Density, unit, NO_LAPSE, &[0.0, time]));
                }
                Term::Answer(Query::Chosen { choice, segment }) => {
                    let (from, to) = choices.segment(segment);
                    let units = units_of(choice).filter(|_| from < deadline);
                    units.for_each(|unit| add(Kind::Chance, unit, NO_LAPSE, &[from, to.min(deadline)]));
                }
                Term::Answer(Query::Omitted) => {
                    let units = all.clone().filter(|_| deadline < FOREVER).chain([NO_UNIT]);
                    units.for_each(|unit| add(Kind::Chance, unit, NO_LAPSE, &[deadline, FOREVER]));
                }
                Term::Answer(Query::Unlisted) => {
                    let units = all
                        .clone()
                        .filter(|&unit| !(0..choices.codes.len()).any(|choice| is_unit_of(unit, choice)));
                    units.for_each(|unit| add(Kind::Chance, unit, NO_LAPSE, &[0.0, deadline]));
                }
            }
        }
        layout.blocks.sort_by_key(|(kind, block, _)| (*kind == Kind::Chance, block.row));
        for demand in layout.demands.iter_mut().flatten().filter(|demand| demand.latest == 0.0) {
            demand.latest = USUAL_HORIZON;
        }
        layout
    }

    fn add(&mut self, kind: Kind, (row, unit, lapse): (usize, u32, u32), numbers: &[f64], term: usize) {
        let (first, count) = (self.times.len() as u32, numbers.len() - 1);
        self.blocks.push((kind, Block { row: row as u32, unit, first, count: count as u32, lapse }, term));
        self.times.extend(numbers);
        let (demand, times) =
            (self.demands[row].get_or_insert_default(), &numbers[usize::from(kind == Kind::Density)..]);
        demand.latest = times.iter().copied().filter(|&time| time < FOREVER).fold(demand.latest, f64::max);
        demand.is_endless |= times.contains(&FOREVER);
        demand.trials += count;
    }

    /// The blocks of one kind that belong to some rows.
    fn blocks_of(&self, kind: Kind, rows: &Range<usize>) -> Range<usize> {
        let before = |row: usize| {
            let key = (kind == Kind::Chance, row as u32);
            self.blocks.partition_point(|(kind, block, _)| (*kind == Kind::Chance, block.row) < key)
        };
        before(rows.start)..before(rows.end)
    }
}

/// One summation on its way through the device.
struct Progress<'a> {
    run: BatchRun<'a>,
    has_slopes: bool,
    /// The numbers in one sum.
    width: usize,
    lapses: usize,
    estimates: u32,
    sums: Vec<std::result::Result<Sums, Flag>>,
    doubts: Vec<&'static str>,
}

impl Prepared {
    pub(super) fn new(
        model: Arc<Model>,
        experiment: &Experiment,
        choices: &Choices,
        terms: &[(usize, Term)],
    ) -> Result<Prepared> {
        let layout = Layout::new(&model, experiment.rows(), choices, terms);
        let (mut response, mut calls) = (model.scored, 1);
        if let (Response::Process(record), Some(step)) = (response, model.description.recorded_step) {
            // Passages after the latest time matter only for how they divide between the choices.
            let reach = |demand: &Demand| demand.latest * if demand.is_endless { 3.0 } else { 1.2 };
            let latest = layout.demands.iter().flatten().map(reach).fold(step, f64::max);
            calls = ((latest / step) as usize).clamp(1, MOST_RECORDED).next_multiple_of(CALLS_TOGETHER);
            response = Response::Process(ProcessRecord { calls, ..record });
        }
        let experiments = [Vec::new(), model.description.seeded()]
            .map(|seeded| (experiment.recording(response, seeded), Mutex::default()));
        if calls > 1 && experiment.rows() * experiments[1].0.width() > MOST_RECORDED {
            let path = &model.description.path;
            return Err(Error::Argument(format!(
                "`{path}` takes too many steps in too many conditions for a numerical density"
            )));
        }
        Ok(Prepared { model, experiments, calls, terms: terms.len(), layout })
    }

    /// The value of each term at each point.
    pub(super) fn answer(&self, batch: Batch) -> Result<Evaluation> {
        let (sums, warnings) = self.sum(Summation { batch, lapses: &[], seeds: None })?;
        Ok(Evaluation { answers: sums.into_iter().map(|sums| Ok(sums?.numbers)).collect(), warnings })
    }

    fn kernel(&self, job: Job, has_slopes: bool) -> Result<Arc<CompiledKernel>> {
        let (Model { description, kernels, .. }, calls) = (&*self.model, self.calls);
        let (purpose, mut kernels) =
            (Purpose { job, calls, has_slopes }, kernels.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(kernel) = kernels.get(&purpose) {
            return Ok(kernel.clone());
        }
        let (program, mut derivatives) = match job {
            Job::Blocks(kind) => kernel::write(&self.model, kind, calls),
            Job::Solve => numerical::solving(description, calls),
            Job::Combine => numerical::combining(description),
        };
        // With no derivative stored anywhere, differentiating only takes the nudges out.
        derivatives.buffers.retain(|_| has_slopes);
        let kernel = self.experiments[0]
            .0
            .compile(format!("{program}{derivatives:?}"), || differentiate(&program, &derivatives))?;
        kernels.insert(purpose, kernel.clone());
        Ok(kernel)
    }

    /// Gives the device what stays the same from one batch to the next.
    fn upload_layout(&self, run: &mut BatchRun, kernel: &CompiledKernel) -> Result<()> {
        let buffers = &mut run.launcher.buffers;
        if !buffers.is_declared(buffer::BLOCKS) {
            buffers.declare(kernel);
            buffers.allocate(NUDGES, 0)?;
            buffers.allocate(buffer::LAUNCH, 32)?;
            buffers.upload(
                buffer::BLOCKS,
                &bytes_of_words(self.layout.blocks.iter().flat_map(|(_, block, _)| block.words())),
            )?;
            buffers.upload(buffer::TIMES, &bytes_of_numbers(&self.layout.times))?;
            buffers.upload(buffer::RULES, &bytes_of_numbers(&RULES))?;
        }
        Ok(())
    }

    /// Scores some rows at some of the points that have just been simulated. `group` is the first of those points.
    fn score(
        &self,
        progress: &mut Progress,
        group: usize,
        points: Range<usize>,
        rows: Range<usize>,
        estimates: usize,
    ) -> Result<()> {
        let all_rows = self.layout.demands.len();
        if self.model.form == Form::Numerical {
            self.tabulate(progress, group, points.clone(), rows.clone())?;
        }
        for kind in [Kind::Density, Kind::Chance] {
            let blocks = self.layout.blocks_of(kind, &rows);
            if blocks.is_empty() {
                continue;
            }
            let launch = Launch {
                first_block: blocks.start,
                blocks: blocks.len(),
                first_point: points.start - group,
                estimates,
                rows: all_rows,
                lapses: progress.lapses,
                first_tabulated: rows.start,
                tabulated: rows.len(),
            };
            let (items, width) = (points.len() * estimates * blocks.len(), progress.width);
            let launcher = &mut progress.run.launcher;
            launcher.buffers.write(buffer::LAUNCH, &bytes_of_words(launch.words()))?;
            launcher.buffers.ensure(buffer::SUMS, 8 * width * items)?;
            launcher.buffers.ensure(buffer::TALLIES, 4 * items)?;
            launcher.reduce(
                &*self.kernel(Job::Blocks(kind), progress.has_slopes)?,
                items,
                Meter::steady(0, 0),
            )?;
            let numbers = launcher.buffers.download(buffer::SUMS, Type::F64, width * items)?;
            let tallies = launcher.buffers.download_records::<1>(buffer::TALLIES, 0..items)?;
            let simulations = numbers.chunks(width * blocks.len()).zip(tallies.chunks(blocks.len()));
            for (simulation, (numbers, tallies)) in simulations.enumerate() {
                self.collect(
                    progress,
                    points.start + simulation / estimates,
                    blocks.clone(),
                    numbers,
                    tallies.as_flattened(),
                );
            }
        }
        Ok(())
    }

    /// Adds what some blocks gave in one simulation to their terms.
    fn collect(
        &self,
        progress: &mut Progress,
        point: usize,
        blocks: Range<usize>,
        numbers: &[f64],
        tallies: &[u32],
    ) {
        let (width, weight, blocks) =
            (progress.width, f64::from(progress.estimates).recip(), &self.layout.blocks[blocks]);
        let Ok(sums) = &mut progress.sums[point] else { return };
        for ((_, _, term), numbers) in blocks.iter().zip(numbers.chunks_exact(width)) {
            let sums = &mut sums.numbers[term * width..][..width];
            sums.iter_mut().zip(numbers).for_each(|(sum, number)| *sum += weight * number);
        }
        sums.impossible += f64::from(tallies.iter().map(|tally| tally % TROUBLE).sum::<u32>());
        for ((_, block, _), &tally) in blocks.iter().zip(tallies).filter(|(_, tally)| **tally >= TROUBLE) {
            Trouble::of_tally(tally)
                .into_iter()
                .for_each(|trouble| self.note(progress, point, block.row as usize, trouble));
        }
    }

    fn note(&self, progress: &mut Progress, point: usize, row: usize, trouble: Trouble) {
        if trouble == Trouble::CoarseSteps {
            progress.doubt(trouble.complaint());
        } else if progress.sums[point].is_ok() {
            progress.sums[point] =
                Err(Flag::outside_domain(&self.model.description.path, trouble.complaint(), row));
        }
    }

    fn tabulate(
        &self,
        progress: &mut Progress,
        group: usize,
        points: Range<usize>,
        rows: Range<usize>,
    ) -> Result<()> {
        let [solve, combine] = [Job::Solve, Job::Combine].map(|job| self.kernel(job, progress.has_slopes));
        let width = 1 + if progress.has_slopes { self.model.description.of_evidence.len() } else { 0 };
        let places = || points.clone().flat_map(|point| rows.clone().map(move |row| (point, row)));
        let task = |(point, row): (usize, usize)| {
            let is_open = progress.sums[point].is_ok() && !progress.run.is_flagged(point);
            ((point - group) * self.layout.demands.len() + row, self.layout.demands[row].filter(|_| is_open))
        };
        let tasks: Vec<_> = places().map(task).collect();
        let outcomes = Solver { solve: solve?, combine: combine?, width }
            .tabulate(&mut progress.run.launcher, &tasks)?;
        for ((point, row), outcome) in places().zip(outcomes) {
            match outcome {
                Outcome::Accurate => {}
                Outcome::Rough => progress
                    .doubt("changes too abruptly for its numerical density to reach the usual accuracy"),
                Outcome::Failed(trouble) => self.note(progress, point, row, trouble),
            }
        }
        Ok(())
    }
}

impl Progress<'_> {
    fn doubt(&mut self, complaint: &'static str) {
        if !self.doubts.contains(&complaint) {
            self.doubts.push(complaint);
        }
    }
}

impl Summer for Prepared {
    fn sum(&self, summation: Summation) -> Result<(Vec<std::result::Result<Sums, Flag>>, Vec<String>)> {
        let (Summation { batch, lapses, seeds }, model) = (summation, &*self.model);
        let has_slopes = seeds.is_some();
        let slopes = Direction::count(&model.description.directions) + usize::from(model.has_free_lapse);
        let (width, rows) = (1 + if has_slopes { slopes } else { 0 }, self.layout.demands.len());
        let sums = vec![Ok(Sums { numbers: vec![0.0; self.terms * width], impossible: 0.0 }); batch.points];
        let Some(&(kind, ..)) = self.layout.blocks.first() else { return Ok((sums, Vec::new())) };

        let (experiment, idle) = &self.experiments[usize::from(has_slopes)];
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let memory = idle().pop();
        let mut run = BatchRun::resume(experiment, batch, memory)?;
        let per_simulation = width * self.layout.blocks.len();
        let per_point = per_simulation * run.limit_rounds((MOST_SUMS / per_simulation).max(1));
        run.limit_groups(8 * per_point);
        self.upload_layout(&mut run, &*self.kernel(Job::Blocks(kind), has_slopes)?)?;
        if let Some(seeds) = seeds.filter(|seeds| !seeds.is_empty()) {
            run.launcher.buffers.upload_numbers(
                psyforge_runtime::launch::buffer::SEEDS,
                experiment.real(),
                seeds,
            )?;
        }
        let (lapse_count, estimates) = (lapses.len() / batch.points, batch.estimates);
        let mut progress =
            Progress { run, has_slopes, width, lapses: lapse_count, estimates, sums, doubts: Vec::new() };
        for group in progress.run.groups() {
            let shares = &lapses[group.start * lapse_count..group.end * lapse_count];
            progress.run.launcher.buffers.upload(buffer::LAPSES, &bytes_of_numbers(shares))?;
            for round in progress.run.rounds() {
                progress.run.simulate(group.clone(), round.clone())?;
                let (most_points, most_rows) = match model.form {
                    Form::Numerical => ((MOST_TABLES / rows).max(1), MOST_TABLES),
                    Form::Diffusion | Form::Race => ((MOST_SUMS / per_point).max(1), rows),
                };
                for points in parts(group.clone(), most_points) {
                    for rows in parts(0..rows, most_rows) {
                        self.score(&mut progress, group.start, points.clone(), rows, round.len())?;
                    }
                }
            }
        }
        let (report, memory) = progress.run.rest();
        idle().push(memory);
        let sums = progress.sums.into_iter().zip(report.flags).map(|(sums, flag)| flag.map_or(sums, Err));
        let doubts =
            progress.doubts.iter().map(|complaint| format!("`{}` {complaint}", model.description.path));
        Ok((sums.collect(), report.warnings.into_iter().chain(doubts).collect()))
    }
}

/// A range in parts of at most this length.
fn parts(whole: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(len).map(move |start| start..whole.end.min(start + len))
}
