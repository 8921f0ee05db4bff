//! Everything that goes to standard error: notes, warnings and progress.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use psyforge_core::Model;
use psyforge_fit::{FitProgress, Hooks, SampleProgress};
use psyforge_runtime::{Error, Progress, Simulator};

use crate::interrupt;

/// Trials in all, a controller's included, from which a job's size is worth stating.
const BIG_JOB: u64 = 100_000;
/// A job that is over sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// A closed standard error is no reason to stop, so this ignores failure.
pub(crate) fn say(message: impl Display) {
    drop(writeln!(io::stderr(), "{message}"));
}

pub(crate) fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

pub(crate) fn picked_seed(seed: u64) {
    say(format_args!("picked a seed; repeat this with --seed {seed}"));
}

/// `1 trial`, `2,000 trials`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// States the size of a job that is big: the product of some factors, and any searches within each trial.
pub(crate) fn announce(model: &Model, factors: &[(u64, &str)]) {
    let searched = model.graph().searches().map(|search| search.simulations()).fold(0, u64::saturating_add);
    if factors.iter().map(|(count, _)| *count).fold(searched.max(1), u64::saturating_mul) < BIG_JOB {
        return;
    }
    let size = factors.iter().map(|(count, noun)| counted(*count, noun)).collect::<Vec<_>>().join(" x ");
    match searched {
        0 => say(format_args!("simulating {size}")),
        _ => say(format_args!("simulating {size}, each with a search of {}", counted(searched, "point"))),
    }
}

/// A progress bar, which shows only on long work in a terminal and goes when it is dropped.
pub(crate) struct Bar(ProgressBar);

impl Bar {
    /// Follows a simulator's jobs, and stops them on Ctrl-C. `unit` is what they count.
    pub(crate) fn watch(simulator: &mut Simulator, unit: &'static str) -> Bar {
        let style =
            ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} {prefix}{msg}, {eta} left");
        let bar = ProgressBar::hidden().with_prefix(unit);
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let shown = bar.clone();
        simulator.watch(move |progress| {
            show(&shown, progress);
            interrupt::check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        Bar(bar)
    }

    /// Keeps the bar out of the way of what `write` may send to the same terminal.
    pub(crate) fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        self.0.suspend(write)
    }

    pub(crate) fn clear(&self) {
        self.0.finish_and_clear();
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.clear();
    }
}

fn show(bar: &ProgressBar, Progress { done, total, search, .. }: Progress) {
    reveal_if_due(bar);
    bar.update(|state| {
        state.set_len(total);
        state.set_pos(done);
    });
    if let Some((done, total)) = search {
        bar.set_message(format!(", search {}/{}", HumanCount(done), HumanCount(total)));
    }
}

fn reveal_if_due(bar: &ProgressBar) {
    if bar.is_hidden() && bar.elapsed() >= PATIENCE {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
}

/// Lets Ctrl-C stop a simulator's launches, for a job that tells of its progress in another way.
pub(crate) fn allow_interruption(simulator: &mut Simulator) {
    simulator.watch(|_| interrupt::check().map_or(ControlFlow::Break(()), ControlFlow::Continue));
}

/// Does a fit, whose length is not known, with a line that says how far it has come.
pub(crate) fn following<T>(whose: &str, fit: impl FnOnce(Hooks) -> T) -> T {
    let line = Bar(ProgressBar::hidden().with_style(ProgressStyle::default_spinner()));
    fit(Hooks::watch(&mut |FitProgress { activity, evaluations, log_likelihood, .. }| {
        reveal_if_due(&line.0);
        line.0.set_message(format!(
            "{whose}{activity}: {evaluations} likelihoods, the best {log_likelihood:.2}"
        ));
        line.0.tick();
        interrupt::check().map_err(|_| Error::Interrupted)
    }))
}

/// Runs a sampler, with a bar that says how far it has come.
pub(crate) fn following_draws<T>(
    sample: impl FnOnce(&mut dyn FnMut(SampleProgress) -> psyforge_runtime::Result<()>) -> T,
) -> T {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} draws");
    let bar = Bar(ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())));
    sample(&mut |SampleProgress { activity, done, total, .. }| {
        reveal_if_due(&bar.0);
        bar.0.set_length(total as u64);
        bar.0.set_position(done as u64);
        bar.0.set_message(activity.to_owned());
        interrupt::check().map_err(|_| Error::Interrupted)
    })
}
