//! `psyforge fit`

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use psyforge_core::Model;
use psyforge_fit::{Fit, Fitter, Group, Likelihood, Problem};
use psyforge_runtime::{Maybe, Shard};

use crate::arguments::{Destination, FitArguments, FitterArguments};
use crate::failure::{Failure, Result};
use crate::messages::{self, counted, following};
use crate::output::{check_files, check_format, write_shard, write_table};
use crate::picture;
use crate::setup::require_seed_for_shards;
use crate::values::{Feedback, Labels, Pair, Span, Window};

pub(super) fn fit(arguments: &FitArguments) -> Result {
    let FitArguments { data, plot, plot_by, profile, long, execution, trials, .. } = arguments;
    picture::check_format(plot).and(picture::check_format(profile))?;
    check_files([&arguments.model.path, data], &[&execution.out.file, plot, profile, &long.checkpoint])?;
    match long.shard {
        Some(_) if trials.by.is_none() => {
            return Err(Failure::BadInput("--shard splits the groups of --by".into()));
        }
        Some(_) => require_seed_for_shards(execution.seed.is_some())?,
        None => check_format(&execution.out)?,
    }
    let mut simulator = execution.open(&arguments.model)?;
    let checkpoint = long.open()?;
    let problem = problem(arguments, simulator.model())?.maybe(checkpoint.as_ref(), Problem::resuming);
    let problem = problem.maybe(execution.seed, Problem::seed);
    let table = problem.read(data)?;
    messages::allow_interruption(&mut simulator);
    let likelihoods = match &trials.by {
        Some(column) => Likelihood::by(simulator, table, &problem, column)?,
        None => vec![Likelihood::new(simulator, table, &problem)?],
    };
    let shard = long.shard.unwrap_or(Shard::WHOLE);
    let fitter = match checkpoint {
        Some(checkpoint) => fitter(&arguments.search).checkpoint(checkpoint, &likelihoods, shard)?,
        None => fitter(&arguments.search),
    };
    likelihoods
        .iter()
        .filter(|_| plot.is_some())
        .try_for_each(|likelihood| likelihood.check_figure(plot_by))?;
    if execution.seed.is_none() {
        messages::picked_seed(likelihoods[0].origin().seed.unwrap_or(0));
    }

    let (groups, mut fits, mut said) = (shard.of(likelihoods.len() as u64), Vec::new(), HashSet::new());
    let own = &likelihoods[groups.start as usize..groups.end as usize];
    for likelihood in own {
        let (whose, began) = (prefix(likelihood.group()), Instant::now());
        messages::say(format_args!("{whose}{}", describe(likelihood)));
        likelihood.warnings().iter().filter(|warning| said.insert(*warning)).for_each(messages::warn);
        let fit = following(&whose, |hooks| fitter.fit_with(likelihood, hooks))?;
        let (evaluations, seconds) =
            (counted(fit.evaluations as u64, "likelihood"), began.elapsed().as_secs_f64());
        messages::say(format_args!("{whose}fitted with {evaluations}; {seconds:.2} s in all"));
        warn_of(&fit, likelihood.warnings());
        fits.push(fit);
    }
    match long.shard {
        Some(shard) => {
            write_shard(&execution.out, |file| fitter.write_shard((&likelihoods, shard), &fits, file))?
        }
        None => deliver(&fits, &execution.out)?,
    }

    // The fits are safe by now, whatever becomes of their pictures.
    for (likelihood, fit) in own.iter().zip(&fits).filter(|(_, fit)| fit.failure.is_none()) {
        if let Some(path) = plot {
            picture::save(&likelihood.figure(&fit.point(), plot_by)?, &for_group(path, likelihood.group()))?;
        }
        if let Some(path) = profile {
            let whose = prefix(likelihood.group());
            let profiles = following(&whose, |hooks| fitter.profile(likelihood, fit, hooks))?;
            picture::save(&likelihood.figure_of_profiles(&profiles), &for_group(path, likelihood.group()))?;
        }
    }
    Ok(())
}

fn problem(
    FitArguments { model: stated, trials, likelihood, search, .. }: &FitArguments,
    model: &Model,
) -> Result<Problem> {
    stated.refuse_seeds(model, "a fit derives every component's seed from --seed")?;
    likelihood.free.iter().try_for_each(|Pair(path, _)| stated.refuse_replaced(model, "--free", path))?;
    likelihood.column.iter().try_for_each(|Pair(path, _)| stated.refuse_replaced(model, "--column", path))?;
    Ok(Problem::new()
        .each(&trials.input, |problem, Pair(node, columns)| {
            problem.input(node, columns.split(',').map(str::trim))
        })
        .maybe(trials.choice.as_ref(), |problem, Pair(output, column)| problem.choice(output, column))
        .maybe(trials.choices.clone(), |problem, Labels(labels)| problem.choices(labels))
        .maybe(trials.rt.as_ref(), |problem, Pair(output, column)| problem.rt(output, column))
        .maybe(trials.rt_unit, Problem::rt_unit)
        .each(&trials.filters, Problem::filter)
        .each(&trials.mask, Problem::mask)
        .each(&trials.no_response, Problem::no_response)
        .maybe(trials.no_go.as_ref(), Problem::no_go)
        .maybe(trials.window, |problem, window| match window {
            Window::Between(low, high) => problem.window(low, high),
            Window::Ignore => problem.ignore_window(),
        })
        .each(&search.feedback, |problem, Feedback(column, rule)| problem.feedback(column, rule))
        .maybe(trials.restart.as_ref(), Problem::restart)
        .independent(trials.independent)
        .each(&likelihood.free, |problem, Pair(path, Span(low, high))| problem.free(path, *low, *high))
        .each(&likelihood.depends_on, |problem, Pair(path, column)| problem.depends_on(path, column))
        .each(&likelihood.column, |problem, Pair(path, column)| problem.column(path, column))
        .lapse(likelihood.lapse)
        .maybe(likelihood.lapse_range, |problem, Span(low, high)| problem.lapse_range(low, high))
        .maybe(likelihood.deadline, Problem::deadline)
        .learn(likelihood.learn)
        .maybe(likelihood.estimates, Problem::estimates)
        .maybe(likelihood.bandwidth, Problem::bandwidth))
}

fn fitter(search: &FitterArguments) -> Fitter {
    Fitter::new()
        .method(search.method)
        .each(&search.start, |fitter, Pair(name, value)| fitter.start(name, value.0))
        .maybe(search.population, Fitter::population)
        .maybe(search.tolerance, Fitter::tolerance)
        .maybe(search.max_evaluations, Fitter::max_evaluations)
        .bootstrap(search.bootstrap)
        .recover(search.recover)
}

/// What is scored, and how.
fn describe(likelihood: &Likelihood) -> String {
    let (trials, rows) = (likelihood.trials(), likelihood.conditions() as u64);
    let mut parts = vec![match likelihood.is_sequential() {
        true => format!("scoring {} of a sequence of {rows}", counted(trials.scored as u64, "trial")),
        false => {
            format!("scoring {} in {}", counted(trials.scored as u64, "trial"), counted(rows, "condition"))
        }
    }];
    parts.extend((trials.omissions > 0).then(|| counted(trials.omissions as u64, "omission")));
    parts.extend((trials.masked > 0).then(|| format!("{} more masked", trials.masked)));
    parts.extend(likelihood.is_renormalised().then(|| "renormalised to the responses that are kept".into()));
    parts.extend(likelihood.is_exact().then(|| "exact density".into()));
    parts.extend((likelihood.estimates() > 1).then(|| counted(likelihood.estimates().into(), "estimate")));
    parts.extend(likelihood.bandwidth().map(|bandwidth| format!("bandwidth {bandwidth:.3}")));
    parts.extend(likelihood.lapse_range().map(|(low, high)| format!("lapses from {low} to {high} s")));
    parts.join(", ")
}

fn prefix(group: Option<&Group>) -> String {
    group.map(|group| format!("{group}: ")).unwrap_or_default()
}

pub(super) fn warn_of(fit: &Fit, already_said: &[String]) {
    let failure =
        fit.failure.iter().map(|failure| format!("there is no fit, so its row reads NaN: {failure}"));
    for warning in
        fit.warnings.iter().filter(|warning| !already_said.contains(warning)).cloned().chain(failure)
    {
        messages::warn(format_args!("{}{warning}", prefix(fit.group.as_ref())));
    }
}

pub(super) fn deliver(fits: &[Fit], out: &Destination) -> Result {
    let Some(first) = fits.iter().find(|fit| fit.failure.is_none()) else {
        return Err(Failure::Failed("no group could be fitted".into()));
    };
    write_table(out, Fit::columns(fits), &first.origin, |table| Ok(Fit::write_rows(fits, table)?))
}

/// `fit.png` becomes `fit-LEVEL.png`, with whatever a file's name may not hold written in hexadecimal.
fn for_group(path: &Path, group: Option<&Group>) -> PathBuf {
    let Some(group) = group else { return path.to_owned() };
    let safe = |c: char| {
        if c.is_alphanumeric() || "-_.".contains(c) {
            c.to_string()
        } else {
            format!("%{:02X}", u32::from(c))
        }
    };
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{}.", group.spelling().chars().map(safe).collect::<String>()));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}
