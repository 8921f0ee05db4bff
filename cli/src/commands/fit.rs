//! `psyforge fit`

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use psyforge_core::Model;
use psyforge_fit::{Fit, Fitter, Group, Likelihood, Picture, PictureKind, Problem};
use psyforge_runtime::{Maybe, Shard};

use crate::arguments::{Destination, FitArguments, ModelArguments};
use crate::failure::{Failure, Result};
use crate::messages::{self, counted, following};
use crate::output::{check_files, check_format, write_shard, write_table};
use crate::picture;
use crate::setup::require_seed_for_shards;

pub(super) fn fit(arguments: &FitArguments) -> Result {
    let FitArguments { data, plot, profile, long, execution, by, .. } = arguments;
    picture::check_format(plot).and(picture::check_format(profile))?;
    check_files([&arguments.model.path, data], &[&execution.out.file, plot, profile, &long.checkpoint])?;
    if !arguments.problem.feedback.is_empty() && arguments.search.recover == 0 {
        return Err(Failure::BadInput(
            "--feedback only has an effect on the data that --recover simulates".into(),
        ));
    }
    match long.shard {
        Some(_) if by.is_none() => {
            return Err(Failure::BadInput("--shard splits the groups of --by".into()));
        }
        Some(_) => require_seed_for_shards(execution.declared.seed.is_some())?,
        None => check_format(&execution.out)?,
    }
    let mut simulator = execution.open(&arguments.model)?;
    let checkpoint = long.open()?;
    let problem = problem(&arguments.problem, &arguments.model, simulator.model())?
        .maybe(checkpoint.as_ref(), Problem::resuming);
    let problem = problem.maybe(execution.declared.seed, Problem::seed);
    let table = problem.read(data)?;
    messages::allow_interruption(&mut simulator);
    let likelihoods = match by {
        Some(column) => Likelihood::by(simulator, table, &problem, column)?,
        None => vec![Likelihood::new(simulator, table, &problem)?],
    };
    let shard = long.shard.unwrap_or(Shard::WHOLE);
    let mut fitter = Fitter::from_declared(arguments.search.clone());
    if let Some(checkpoint) = checkpoint {
        fitter = fitter.checkpoint(checkpoint, &likelihoods, shard)?;
    }
    let pictures = pictures(arguments);
    for (picture, _) in &pictures {
        picture.check(&likelihoods.iter().collect::<Vec<_>>())?;
    }
    if execution.declared.seed.is_none() {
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
    let fitted = own.iter().zip(&fits).filter(|(_, fit)| fit.failure.is_none());
    let points: Vec<_> = fitted.clone().map(|(likelihood, fit)| (likelihood, fit.point())).collect();
    draw(&pictures, &points, by.is_some() && long.shard.is_none())?;
    for (likelihood, fit) in fitted {
        if let Some(path) = profile {
            let whose = prefix(likelihood.group());
            let profiles = following(&whose, |hooks| fitter.profile(likelihood, fit, hooks))?;
            picture::save(&likelihood.figure_of_profiles(&profiles), &for_group(path, likelihood.group()))?;
        }
    }
    Ok(())
}

/// The pictures of the data against the model, each with its file.
fn pictures(arguments: &FitArguments) -> Vec<(Picture, PathBuf)> {
    let FitArguments { plot: Some(path), plot_by, plot_kind, plot_correct, .. } = arguments else {
        return Vec::new();
    };
    let picture =
        |kind: PictureKind| Picture::new(kind).by(plot_by).maybe(plot_correct.as_ref(), Picture::correct);
    match plot_kind[..] {
        [] => vec![(picture(PictureKind::default()), path.clone())],
        [kind] => vec![(picture(kind), path.clone())],
        _ => plot_kind.iter().map(|&kind| (picture(kind), with_suffix(path, kind.name()))).collect(),
    }
}

/// Draws each fit and, if `with_mean`, the mean of all. One group may lack what a picture needs, such as a condition.
fn draw(pictures: &[(Picture, PathBuf)], fits: &[(&Likelihood, Vec<f64>)], with_mean: bool) -> Result {
    for (picture, path) in pictures {
        for (likelihood, point) in fits {
            match (picture.of(likelihood, point), likelihood.group()) {
                (Err(error), Some(group)) if error.is_bad_input() => {
                    messages::warn(format_args!("{group}: there is no picture: {error}"))
                }
                (figure, group) => picture::save(&figure?, &for_group(path, group))?,
            }
        }
        if with_mean {
            let groups: Vec<_> = fits.iter().map(|(likelihood, point)| (*likelihood, &point[..])).collect();
            picture::save(&picture.of_groups(&groups)?, path)?;
        }
    }
    Ok(())
}

/// The problem, unless it would leave a `--set` without effect.
pub(super) fn problem(problem: &Problem, stated: &ModelArguments, model: &Model) -> Result<Problem> {
    stated.refuse_seeds(model, "a fit derives every component's seed from --seed")?;
    problem.free.iter().try_for_each(|(path, _)| stated.refuse_replaced(model, "--free", path))?;
    problem.columns.iter().try_for_each(|(path, _)| stated.refuse_replaced(model, "--column", path))?;
    Ok(problem.clone())
}

/// What is scored, and how.
pub(super) fn describe(likelihood: &Likelihood) -> String {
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
    parts.push(format!("{} density", likelihood.density()));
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
    if fits.iter().all(|fit| fit.failure.is_some()) {
        return Err(Failure::Failed("no group could be fitted".into()));
    }
    write_table(out, Fit::columns(fits), &Fit::metadata(fits), |table| Ok(Fit::write_rows(fits, table)?))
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
    with_suffix(path, &group.spelling().chars().map(safe).collect::<String>())
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{suffix}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}
