//! Finds the maximum of a likelihood, and says how sure it is.
//!
//! A [`Fitter`] starts a `session` for each likelihood, which drives one of the `methods` and stores every score in the
//! `checkpoint`. `gradient` is the search of a likelihood with a gradient, by `bfgs`, and `curvature` gives its standard
//! errors. `identifiability` and `profile` then explore the likelihood around its maximum.

mod bfgs;
mod checkpoint;
mod curvature;
mod gradient;
mod identifiability;
mod methods;
mod noisy;
mod options;
mod profile;
mod session;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use psyforge_formats::{Checkpoint, Header, ShardWriter, Shards};
use psyforge_runtime::{Correction, Error, Origin, Result, Shard, digest};
use serde::Serialize;

use checkpoint::StoredScores;
pub use methods::Method;
pub use options::SearchOptions;
pub(crate) use profile::FALL_AT_95;
pub use profile::Profile;
use session::Session;

use crate::{Fit, Likelihood, Problem, Request, Score, refuse};

const JOB: &str = "fit";
/// Numbers the definition of the likelihood, so that stored scores of another are never mixed with new ones.
const LIKELIHOOD: u32 = 1;

/// How far a fit has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FitProgress<'a> {
    /// What it is doing, such as `refining` or `bootstrap 3/100`.
    pub activity: &'a str,
    /// The likelihoods so far.
    pub evaluations: usize,
    /// The best of the latest search.
    pub log_likelihood: f64,
}

/// What a caller does while a fit runs.
#[derive(Default)]
pub struct Hooks<'a> {
    watcher: Option<&'a mut Watcher<'a>>,
    scorer: Option<&'a mut Scorer<'a>>,
}

type Watcher<'a> = dyn FnMut(FitProgress) -> Result<()> + 'a;
type Scorer<'a> = dyn FnMut(&Request) -> Result<Vec<Score>> + 'a;

impl<'a> Hooks<'a> {
    /// Has `watcher` told after each launch. Its error ends the fit.
    pub fn watch(watcher: &'a mut dyn FnMut(FitProgress) -> Result<()>) -> Hooks<'a> {
        Hooks { watcher: Some(watcher), scorer: None }
    }

    /// Has requests scored elsewhere. It is not part of the stable interface.
    #[doc(hidden)]
    #[must_use]
    pub fn scored_by(self, scorer: &'a mut Scorer<'a>) -> Hooks<'a> {
        Hooks { scorer: Some(scorer), ..self }
    }
}

/// How likelihoods are maximised. Threads can share one.
#[derive(Clone, Debug, Default)]
pub struct Fitter {
    options: SearchOptions,
    stored: Option<Arc<Mutex<StoredScores>>>,
}

/// All that decides some fits.
#[derive(Serialize)]
struct Identity<'a> {
    origin: &'a Origin,
    likelihood: u32,
    problem: &'a Problem,
    data: String,
    fitter: Option<&'a SearchOptions>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    corrections: BTreeSet<Correction>,
}

impl Fitter {
    /// The default search, which starts from the best points of a survey of the whole box.
    pub fn new() -> Fitter {
        Fitter::default()
    }

    /// A fitter with the options that the command or Python has read.
    #[doc(hidden)]
    pub fn from_declared(options: SearchOptions) -> Fitter {
        Fitter { options, stored: None }
    }

    /// Where a free parameter starts, by its name or its path.
    #[must_use]
    pub fn start(mut self, name: impl Into<String>, value: f64) -> Fitter {
        self.options.start.push((name.into(), value));
        self
    }

    /// Keeps every likelihood in a checkpoint, and takes from it those that an earlier attempt at these fits left.
    ///
    /// The search is then replayed, so it ends as it would have. Other options, such as a bootstrap, may be added.
    pub fn checkpoint(
        self,
        checkpoint: Checkpoint,
        likelihoods: &[Likelihood],
        shard: Shard,
    ) -> Result<Fitter> {
        let stored = StoredScores::resume(checkpoint, &header(likelihoods, shard, None)?)?;
        Ok(Fitter { stored: Some(Arc::new(Mutex::new(stored))), ..self })
    }

    /// The maximum of a likelihood.
    ///
    /// It is an error if the likelihood is 0 even there, if lapses explain most trials there, or if a free parameter has
    /// no effect. For one of several groups, [`Fit::failure`] says so instead.
    pub fn fit(&self, likelihood: &Likelihood) -> Result<Fit> {
        self.fit_with(likelihood, Hooks::default())
    }

    /// Like [`fit`](Self::fit), with hooks.
    pub fn fit_with(&self, likelihood: &Likelihood, hooks: Hooks) -> Result<Fit> {
        match Session::new(self, likelihood, hooks)?.fit()? {
            Fit { failure: Some(failure), group: None, .. } => Err(Error::NoFit(failure)),
            fit => fit.with_pointwise(likelihood),
        }
    }

    /// For each free parameter, the best log-likelihood at values around its fitted value.
    pub fn profile(&self, likelihood: &Likelihood, fit: &Fit, hooks: Hooks) -> Result<Vec<Profile>> {
        Session::new(self, likelihood, hooks)?.profiles(fit)
    }

    /// Writes the fits of one shard of these likelihoods, for [`Fit::merge`].
    pub fn write_shard<E: From<Error> + From<io::Error>>(
        &self,
        (likelihoods, shard): (&[Likelihood], Shard),
        fits: &[Fit],
        destination: &mut dyn Write,
    ) -> std::result::Result<(), E> {
        let mut writer = ShardWriter::new(destination, &header(likelihoods, shard, Some(&self.options))?)?;
        fits.iter().try_for_each(|fit| writer.append(fit, &[], 1))?;
        Ok(writer.finish()?)
    }
}

fn header(likelihoods: &[Likelihood], shard: Shard, fitter: Option<&SearchOptions>) -> Result<Header> {
    let Some(first) = likelihoods.first() else { return refuse("there is nothing to fit") };
    let data = digest(likelihoods.iter().map(Likelihood::digest_of_data).collect::<String>().as_bytes());
    let mut corrections: BTreeSet<Correction> =
        likelihoods.iter().flat_map(|each| &each.corrections).copied().collect();
    corrections
        .extend(fitter.filter(|fitter| fitter.bootstrap + fitter.recover > 0).map(|_| Correction::Refits));
    // A shard holds the ends of searches. A checkpoint holds only scores, which do not depend on how points were drawn.
    corrections.extend(fitter.map(|_| Correction::Search));
    // Whether the window is ignored shows in the data's digest, where it matters.
    let window = first.problem.window.filter(|_| !first.problem.ignores_window());
    let problem = &Problem { window, ..first.problem.clone() };
    Header::new(
        JOB,
        shard,
        &Identity { origin: first.origin(), likelihood: LIKELIHOOD, problem, data, fitter, corrections },
    )
}

impl Fit {
    /// The fits of all shards, in the order of their groups.
    pub fn merge(shards: &Shards) -> Result<Vec<Fit>> {
        shards.identity::<serde::de::IgnoredAny>(JOB)?;
        let mut fits = Vec::new();
        shards.replay(|fit, _| {
            fits.push(fit);
            Result::Ok(())
        })?;
        Ok(fits)
    }
}
