//! `psyforge sweep` and `psyforge search`

use psyforge_core::Model;
use psyforge_formats::Cell;
use psyforge_runtime::{Error, Goal, Job, Rng, Sweep, SweepChunk, SweepReport};

use crate::arguments::{JobArguments, SearchArguments, SweepArguments};
use crate::failure::{Failure, Result};
use crate::messages::{self, Bar, counted};
use crate::output::{Table, deliver, unit_columns};
use crate::setup::Maybe;

pub(super) fn sweep(SweepArguments { job: arguments, grid, reduce, recording }: &SweepArguments) -> Result {
    let (mut simulator, inputs) = arguments.open()?;
    let sweep = arguments.sweep(simulator.model(), inputs, grid)?;
    let sweep = sweep.maybe(*reduce, Sweep::reduce).maybe(recording.chosen(), Sweep::outputs);
    let bar = Bar::watch(&mut simulator, "simulations");
    let job = simulator.prepare(&sweep).map_err(|error| arguments.explain(error))?;

    let by_estimate = reduce.is_none();
    let counters = by_estimate.then_some("estimate").into_iter().chain(["trial"]).map(String::from);
    let columns = axis_columns(&job).chain(counters).chain(unit_columns(job.outputs()));
    deliver(arguments, |destination| {
        introduce(&job, simulator.model(), arguments);
        let mut table = Table::new(destination, columns);
        let report = job.stream(|chunk| bar.suspend(|| write(&mut table, &job, &chunk, by_estimate)))?;
        bar.clear();
        table.flush()?;
        conclude(&job, &report, if by_estimate { "their rows read NaN" } else { "the means leave them out" });
        match report.flagged == report.simulations {
            true => Err(Failure::Failed("every simulation was flagged".into())),
            false => Ok(()),
        }
    })
}

pub(super) fn search(
    SearchArguments { job: arguments, grid, maximize, minimize }: &SearchArguments,
) -> Result {
    const EFFECT: &str = "their points cannot win";
    let goal = (maximize.as_ref().map(Goal::maximize).or(minimize.as_ref().map(Goal::minimize)))
        .ok_or_else(|| Failure::BadInput("a search needs --maximize or --minimize".into()))?;
    let (mut simulator, inputs) = arguments.open()?;
    let sweep = arguments.sweep(simulator.model(), inputs, grid)?;
    let bar = Bar::watch(&mut simulator, "simulations");
    let job = simulator.prepare(&sweep).map_err(|error| arguments.explain(error))?;
    deliver(arguments, |destination| {
        introduce(&job, simulator.model(), arguments);
        let outcome = job.search(&goal);
        bar.clear();
        let best = outcome.map_err(|error| match error {
            Error::NoValidPoint(report) => {
                conclude(&job, &report, EFFECT);
                Failure::Failed("the search found no valid point".into())
            }
            other => other.into(),
        })?;
        conclude(&job, &best.report, EFFECT);
        let mut table = Table::new(destination, axis_columns(&job).chain([best.output]));
        table.row(best.point.iter().map(|(_, value)| *value).chain([best.score]).map(Cell::Number))?;
        table.flush()
    })
}

fn axis_columns(job: &Job) -> impl Iterator<Item = String> {
    job.axes().iter().map(|axis| axis.path.clone())
}

fn write(table: &mut Table, job: &Job, chunk: &SweepChunk, by_estimate: bool) -> Result {
    for (index, estimates) in (chunk.first_point..).zip(chunk.values.outer_iter()) {
        let point = job.point(index);
        for (estimate, trials) in (u64::from(chunk.first_estimate)..).zip(estimates.outer_iter()) {
            for (trial, values) in (0..).zip(trials.outer_iter()) {
                let counters = by_estimate.then_some(estimate).into_iter().chain([trial]).map(Cell::Count);
                let place = point.iter().copied().map(Cell::Number).chain(counters);
                table.row(place.chain(values.iter().copied().map(Cell::Number)))?;
            }
        }
    }
    table.flush()
}

/// Says what is known before the work starts, since it may be long.
fn introduce(job: &Job, model: &Model, arguments: &JobArguments) {
    let estimates = job.simulations() / job.points();
    messages::announce(
        model,
        &[(job.points(), "point"), (estimates, "estimate"), (job.trials() as u64, "trial")],
    );
    if arguments.seed.is_none() && arguments.compiler.rng != Some(Rng::Own) {
        messages::say(format_args!("picked a seed; repeat this with --seed {}", job.seed()));
    }
    job.warnings().iter().for_each(messages::warn);
}

/// `effect` is what becomes of flagged simulations.
fn conclude(job: &Job, report: &SweepReport, effect: &str) {
    report.warnings.iter().filter(|warning| !job.warnings().contains(warning)).for_each(messages::warn);
    if report.flagged > 0 {
        let (flagged, all) = (report.flagged, counted(report.simulations, "simulation"));
        messages::warn(format_args!("{flagged} of {all} flagged, so {effect}. Among them:"));
        report.flags.iter().for_each(|flag| messages::say(format_args!("  {flag}")));
    }
}
