//! `psyforge sweep` and `psyforge search`

use std::path::PathBuf;

use psyforge_core::Model;
use psyforge_formats::figure::SweepFigure;
use psyforge_formats::{Cell, Checkpoint, TableWriter, write_sweep_shard};
use psyforge_runtime::{
    Error, Goal, Job, Maybe, Origin, Outline, Rng, Shard, Sweep, SweepChunk, SweepReport,
};

use crate::arguments::{Destination, JobArguments, SearchArguments, SweepArguments};
use crate::failure::{Failure, Result};
use crate::messages::{self, Bar, counted};
use crate::output::{check_files, check_format, write_shard, write_table};
use crate::setup::require_seed_for_shards;
use crate::{interrupt, picture};

pub(super) fn sweep(
    SweepArguments { job: arguments, grid, reduce, recording, plot, long }: &SweepArguments,
) -> Result {
    let (mut simulator, inputs) = arguments.open()?;
    let out = &arguments.execution.out;
    picture::check_format(plot)?;
    if grid.declared.skip_flagged && reduce.is_none() && plot.is_none() {
        return Err(Failure::BadInput(
            "--skip-flagged is about means, so it needs --reduce or --plot".into(),
        ));
    }
    check_files(arguments.files(), &[&out.file, plot, &long.checkpoint])?;
    let checkpoint = long.open()?;
    let sweep = arguments.sweep(simulator.model(), inputs, grid)?;
    let sweep = sweep.maybe(*reduce, Sweep::reduce).maybe(recording.chosen(), Sweep::outputs);
    let draws = simulator.model().graph().components.iter().any(|component| component.generator.is_some());
    // All shards must agree on a seed, even on one that nothing draws from.
    let seed = long.shard.map_or(checkpoint.as_ref().and_then(Checkpoint::seed), |_| Some(0));
    let bar = Bar::watch(&mut simulator, "simulations");
    let job = simulator.prepare(&sweep.default_seed(seed)).map_err(|error| arguments.explain(error))?;

    if let Some(shard) = long.shard {
        if plot.is_some() {
            return Err(Failure::BadInput("a shard has no picture; give --plot to `merge`".into()));
        }
        require_seed_for_shards(!draws || !picks_seed(arguments))?;
        return run_shard(&job, shard, checkpoint, out);
    }
    check_format(out)?;
    deliver(job.outline(), &job.origin()?, (out, plot), |sink| {
        introduce(&job, simulator.model(), arguments);
        let sink = |chunk| bar.suspend(|| sink(chunk));
        let report = match checkpoint {
            Some(checkpoint) => checkpoint.stream(&job, sink),
            None => job.stream(sink),
        };
        bar.clear();
        report
    })
}

fn run_shard(job: &Job, shard: Shard, checkpoint: Option<Checkpoint>, out: &Destination) -> Result {
    job.outline().warnings().iter().for_each(messages::warn);
    write_shard(out, |file| {
        match write_sweep_shard::<Failure>(job, shard, checkpoint, file)? {
            0 => {}
            flagged => {
                messages::warn(format_args!("{} flagged in this shard", counted(flagged, "simulation")))
            }
        }
        Ok(())
    })
}

/// Writes the table and the picture of the results that `stream` gives, and says how the sweep went.
pub(super) fn deliver(
    outline: &Outline,
    origin: &Origin,
    (out, plot): (&Destination, &Option<PathBuf>),
    stream: impl FnOnce(&mut dyn FnMut(SweepChunk) -> Result) -> Result<SweepReport>,
) -> Result {
    let mut figure = plot.as_ref().map(|_| SweepFigure::new(outline)).transpose()?;
    write_table(out, TableWriter::sweep_columns(outline), origin, |table| {
        let report = stream(&mut |chunk| {
            figure.iter_mut().for_each(|figure| figure.add(&chunk));
            interrupt::check().and_then(|()| Ok(table.sweep_rows(outline, &chunk)?))
        })?;
        let effect = match (outline.is_reduced(), outline.skips_flagged()) {
            (true, true) => "the means leave them out",
            (true, false) => "the means of their points read NaN (--skip-flagged leaves them out)",
            (false, _) => "their rows read NaN",
        };
        conclude(outline, &report, effect);
        match report.flagged == report.simulations {
            true => Err(Failure::Failed("every simulation was flagged".into())),
            false => Ok(()),
        }
    })?;
    figure
        .zip(plot.as_ref())
        .map_or(Ok(()), |(figure, path)| picture::save(&figure.finish(&origin.model)?, path))
}

pub(super) fn search(
    SearchArguments { job: arguments, grid, maximize, minimize }: &SearchArguments,
) -> Result {
    let effect =
        if grid.declared.skip_flagged { "the means leave them out" } else { "their points cannot win" };
    let goal = (maximize.as_ref().map(Goal::maximize).or(minimize.as_ref().map(Goal::minimize)))
        .ok_or_else(|| Failure::BadInput("a search needs --maximize or --minimize".into()))?;
    let (mut simulator, inputs) = arguments.open()?;
    let out = &arguments.execution.out;
    check_format(out).and_then(|()| check_files(arguments.files(), &[&out.file]))?;
    let sweep = arguments.sweep(simulator.model(), inputs, grid)?;
    let bar = Bar::watch(&mut simulator, "simulations");
    let job = simulator.prepare(&sweep).map_err(|error| arguments.explain(error))?;

    introduce(&job, simulator.model(), arguments);
    let outcome = job.search(&goal);
    bar.clear();
    let best = outcome.map_err(|error| match error {
        Error::NoValidPoint(report) if report.flagged > 0 => {
            conclude(job.outline(), &report, effect);
            Failure::Failed("the search found no valid point".into())
        }
        other => other.into(),
    })?;
    conclude(job.outline(), &best.report, effect);
    let (columns, values): (_, Vec<f64>) = best.point.into_iter().chain([(best.output, best.score)]).unzip();
    write_table(out, columns, &job.origin()?, |table| Ok(table.row(values.into_iter().map(Cell::Number))?))
}

fn picks_seed(arguments: &JobArguments) -> bool {
    arguments.execution.declared.seed.is_none() && arguments.execution.compiler.declared.rng != Some(Rng::Own)
}

/// Says what is known before the work starts, since it may be long.
fn introduce(job: &Job, model: &Model, arguments: &JobArguments) {
    let estimates = job.outline().estimates().into();
    messages::announce(
        model,
        &[
            (job.outline().points(), "point"),
            (estimates, "estimate"),
            (job.outline().trials() as u64, "trial"),
        ],
    );
    if picks_seed(arguments) {
        messages::picked_seed(job.seed());
    }
    job.outline().warnings().iter().for_each(messages::warn);
}

/// `effect` is what becomes of flagged simulations.
fn conclude(outline: &Outline, report: &SweepReport, effect: &str) {
    report.warnings.iter().filter(|warning| !outline.warnings().contains(warning)).for_each(messages::warn);
    if report.flagged > 0 {
        let (flagged, all) = (report.flagged, counted(report.simulations, "simulation"));
        messages::warn(format_args!("{flagged} of {all} flagged, so {effect}. Among them:"));
        report.flags.iter().for_each(|flag| messages::say(format_args!("  {flag}")));
    }
}
