//! `psyforge sample`

use std::num::NonZero;
use std::time::Instant;

use psyforge_fit::{Likelihood, Posterior, PosteriorPicture, Predictions, Problem, Sampler, Summary};
use psyforge_formats::{Checkpoint, ResultFormat};
use psyforge_runtime::Maybe;

use super::fit::{describe, problem, with_suffix};
use crate::arguments::{Destination, DrawsPicture, SampleArguments};
use crate::failure::{Failure, Result};
use crate::messages::{self, counted, following_draws};
use crate::output::{check_files, write_table};
use crate::picture;

const DEFAULT_SETS: usize = 200;

pub(super) fn sample(arguments: &SampleArguments) -> Result {
    let SampleArguments { data, execution, summary, .. } = arguments;
    check(arguments)?;
    let mut simulator = execution.open(&arguments.model)?;
    let checkpoint = arguments.checkpoint.as_ref().map(Checkpoint::open).transpose()?;
    let problem = problem(&arguments.problem, &arguments.model, simulator.model())?;
    let problem =
        problem.maybe(checkpoint.as_ref(), Problem::resuming).maybe(execution.declared.seed, Problem::seed);
    let table = problem.read(data)?;
    messages::allow_interruption(&mut simulator);
    let (began, likelihood) = (Instant::now(), Likelihood::new(simulator, table, &problem)?);
    let sampler = Sampler::from_declared(arguments.sampler.clone()).maybe(checkpoint, Sampler::checkpoint);
    let priors = sampler.priors(&likelihood)?;
    if execution.declared.seed.is_none() {
        messages::picked_seed(likelihood.origin().seed.unwrap_or(0));
    }
    messages::say(describe(&likelihood));
    likelihood.warnings().iter().for_each(messages::warn);
    messages::say("priors:");
    priors.iter().for_each(|(name, prior)| messages::say(format_args!("  {name} ~ {prior}")));

    let posterior = following_draws(|watcher| sampler.sample_with(&likelihood, watcher))?;
    let (chains, draws) =
        (counted(posterior.chains as u64, "chain"), counted(posterior.draws as u64, "draw"));
    messages::say(format_args!("sampled {chains} of {draws}; {:.2} s in all", began.elapsed().as_secs_f64()));
    posterior.emulator.iter().for_each(messages::say);
    posterior
        .warnings
        .iter()
        .filter(|warning| !likelihood.warnings().contains(warning))
        .for_each(messages::warn);
    execution.out.file.iter().try_for_each(|path| posterior.save(path))?;
    let (out, rows) = (Destination { file: summary.clone(), json: execution.out.json }, posterior.summary());
    write_table(&out, Summary::columns(), &posterior.metadata(), |table| {
        Ok(rows.iter().try_for_each(|row| row.write_row(table))?)
    })?;
    // The draws are safe by now, whatever becomes of their predictions and pictures.
    predict_and_draw(arguments, &likelihood, &posterior)
}

fn wants_predictions(arguments: &SampleArguments) -> bool {
    arguments.predict.is_some() || arguments.plot_kind.contains(&DrawsPicture::Predictions)
}

/// Refuses, before the work, files that cannot be written and options that would have no effect.
fn check(arguments: &SampleArguments) -> Result {
    let SampleArguments { model, data, summary, predict, plot, checkpoint, execution, .. } = arguments;
    picture::check_format(plot)?;
    for path in [&execution.out.file, summary, predict].into_iter().flatten() {
        ResultFormat::of_path(path)?;
    }
    check_files([&model.path, data], &[&execution.out.file, summary, predict, plot, checkpoint])?;
    if !wants_predictions(arguments) && (arguments.sets.is_some() || !arguments.problem.feedback.is_empty()) {
        let message = "--sets and --feedback only have an effect with --predict or --plot-kind predictions";
        return Err(Failure::BadInput(message.into()));
    }
    Ok(())
}

fn predict_and_draw(arguments: &SampleArguments, likelihood: &Likelihood, posterior: &Posterior) -> Result {
    let SampleArguments { predict, plot, plot_kind, .. } = arguments;
    let save = |kind: &str, figure| {
        let own = |path| if plot_kind.len() > 1 { with_suffix(path, kind) } else { path.to_owned() };
        plot.as_deref().map(own).iter().try_for_each(|path| picture::save(&figure, path))
    };
    if wants_predictions(arguments) {
        let predictions = posterior.predict(likelihood, arguments.sets.map_or(DEFAULT_SETS, NonZero::get))?;
        predictions.warnings.iter().for_each(messages::warn);
        if predict.is_some() {
            let out = Destination { file: predict.clone(), json: false };
            write_table(&out, Predictions::columns(), &posterior.metadata(), |table| {
                Ok(predictions.write_rows(table)?)
            })?;
        }
        if plot_kind.contains(&DrawsPicture::Predictions) {
            save("predictions", predictions.figure(&posterior.origin.model))?;
        }
    }
    for kind in
        plot_kind.iter().chain((plot.is_some() && plot_kind.is_empty()).then_some(&DrawsPicture::Effects))
    {
        let (name, kind) = match kind {
            DrawsPicture::Effects => ("effects", PosteriorPicture::Effects),
            DrawsPicture::Traces => ("traces", PosteriorPicture::Traces),
            DrawsPicture::Participants => ("participants", PosteriorPicture::Participants),
            DrawsPicture::Predictions => continue,
        };
        save(name, posterior.figure(kind)?)?;
    }
    Ok(())
}
