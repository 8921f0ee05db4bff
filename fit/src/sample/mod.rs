//! Draws from the posterior of a likelihood's coordinates, and of the covariances of its groupings.
//!
//! | File | Job |
//! | --- | --- |
//! | `options` | What a [`Sampler`] takes |
//! | `distribution`, `priors`, `covariance` | The priors, and the maps from numbers without bounds |
//! | `target` | The likelihood and the priors over those numbers |
//! | `expansion`, `geometry` | The coordinates in which the sampler moves |
//! | `pilot` | Finds the posterior, and those coordinates |
//! | `emulation`, `check` | Train an emulator around the posterior if the likelihood has no gradient, and check it |
//! | `nuts`, `chains`, `meeting`, `store` | Run one segment of a chain, run all chains, share their launches, and keep their work |
//! | `collect` | Makes a [`Posterior`] of the draws |

mod chains;
mod check;
mod collect;
mod covariance;
mod distribution;
mod emulation;
mod expansion;
mod geometry;
mod meeting;
mod nuts;
mod options;
mod pilot;
mod priors;
mod store;
mod target;

use psyforge_formats::{Checkpoint, Header};
use psyforge_runtime::{Error, Result, Shard};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use chains::Chains;
pub use check::EmulatorCheck;
use emulation::Emulation;
use geometry::Geometry;
use nuts::{Segment, Walked};
pub use options::SampleOptions;
use pilot::Pilot;
use priors::Priors;
use store::Store;
use target::Target;

use crate::{Likelihood, Posterior, refuse};

/// Chains that mix slowly run up to this many times as long, and keep only that share of their draws.
const MOST_THINNING: usize = 4;
/// Chains that diverge now and then start again with this rate of acceptance, and so with shorter steps.
const CAREFUL_ACCEPT: f64 = 0.97;

/// How far a sampler has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SampleProgress<'a> {
    /// What it is doing, such as `finding the posterior` or `sampling`.
    pub activity: &'a str,
    /// The draws of all chains so far, tuning included.
    pub done: usize,
    /// The draws that there will be. It grows if the chains mix slowly.
    pub total: usize,
}

/// Gives a job to [`Sampler::serve`] in another process, and waits for the answer.
type Remote<'a> = dyn Fn(String) -> Result<String> + Sync + 'a;
type Watcher<'a> = dyn FnMut(SampleProgress) -> Result<()> + 'a;

/// How a posterior is sampled.
#[derive(Debug, Default)]
pub struct Sampler {
    options: SampleOptions,
    checkpoint: Option<Checkpoint>,
}

/// All that the chains need besides the likelihood.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Plan {
    priors: Priors,
    geometry: Geometry,
    /// The positions of some of the pilot's draws, and its step size.
    starts: Vec<Vec<f64>>,
    step: f64,
    emulator: Option<Emulation>,
}

impl Plan {
    fn new(target: Target, found: pilot::Found, emulator: Option<Emulation>) -> Plan {
        let starts =
            found.draws.iter().rev().step_by(4).map(|draw| found.geometry.position(&target, draw)).collect();
        Plan { priors: target.priors.clone(), geometry: found.geometry, starts, step: found.step, emulator }
    }

    /// Does some work on the target, which is that of the emulator if there is one.
    fn with_target<T>(&self, likelihood: &Likelihood, work: impl FnOnce(Target) -> Result<T>) -> Result<T> {
        let emulated = self.emulator.as_ref().map(|own| likelihood.emulated_by(&own.emulator));
        let correction = self.emulator.as_ref().map_or(&[][..], |own| &own.correction);
        work(Target { likelihood: emulated.as_ref().unwrap_or(likelihood), priors: &self.priors, correction })
    }
}

impl Sampler {
    /// The default sampler: four chains of 1,000 draws, with priors that follow from the ranges of the free parameters.
    pub fn new() -> Sampler {
        Sampler::default()
    }

    /// A sampler with the options that the command or Python has read.
    #[doc(hidden)]
    pub fn from_declared(options: SampleOptions) -> Sampler {
        Sampler { options, checkpoint: None }
    }

    /// The prior of a parameter, a coefficient, a standard deviation or a matrix of correlations, such as `Normal(0, 0.5)`.
    #[must_use]
    pub fn prior(mut self, name: impl Into<String>, prior: impl Into<String>) -> Sampler {
        self.options.priors.push((name.into(), prior.into()));
        self
    }

    /// Keeps the work in a checkpoint, and takes from it what an earlier attempt left. The draws are the same either way.
    #[must_use]
    pub fn checkpoint(self, checkpoint: Checkpoint) -> Sampler {
        Sampler { checkpoint: Some(checkpoint), ..self }
    }

    /// Each name that takes a prior, with the prior that it would get. It refuses all that sampling would refuse beforehand.
    pub fn priors(&self, likelihood: &Likelihood) -> Result<Vec<(String, String)>> {
        self.options.check(likelihood)?;
        Ok(Priors::new(&likelihood.coordinates, &self.options.priors)?.listed)
    }

    /// Draws from the posterior. The likelihood's seed fixes the draws, whatever the number of threads.
    pub fn sample(self, likelihood: &Likelihood) -> Result<Posterior> {
        self.sample_with(likelihood, &mut |_| Ok(()))
    }

    /// Like [`sample`](Self::sample). `watcher` is told several times a second, and its error ends the work.
    pub fn sample_with(
        self,
        likelihood: &Likelihood,
        watcher: &mut dyn FnMut(SampleProgress) -> Result<()>,
    ) -> Result<Posterior> {
        self.sample_on(likelihood, watcher, None)
    }

    /// The same, with the chains run elsewhere. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn sample_on(
        self,
        likelihood: &Likelihood,
        watcher: &mut Watcher,
        remote: Option<&Remote>,
    ) -> Result<Posterior> {
        let Sampler { options, checkpoint } = self;
        options.check(likelihood)?;
        let priors = Priors::new(&likelihood.coordinates, &options.priors)?;
        let exact = Target { likelihood, priors: &priors, correction: &[] };
        if options.prior_only && (checkpoint.is_some() || remote.is_some()) {
            return refuse("draws from the priors take no time, so they need no checkpoint and no cluster");
        } else if options.prior_only {
            return Ok(collect::of_priors(&exact, &options));
        }
        let total = |thinning: usize| options.chains * (options.tune + thinning * options.draws);
        let mut tell = |activity: &str, done: usize, thinning| {
            watcher(SampleProgress { activity, done, total: total(thinning) })
        };
        // Further chains and draws can be added to a checkpoint.
        let mut identity = likelihood.identity();
        identity["sampler"] = serde_json::json!({ "priors": priors.listed, "tune": options.tune, "target_accept": options.target_accept });
        let resume = |checkpoint| Store::resume(checkpoint, &Header::new("sample", Shard::WHOLE, &identity)?);
        let store = &checkpoint.map(resume).transpose()?.unwrap_or_default();
        let plan = &store.plan(|| match likelihood.has_gradient() {
            true => {
                let mut pilot = Pilot {
                    target: exact,
                    seed: likelihood.seed(),
                    tick: &mut || tell("finding the posterior", 0, 1),
                };
                Ok(Plan::new(exact, pilot.fly(None, &pilot::ROUNDS)?, None))
            }
            false => emulation::plan(exact, &mut |activity| tell(activity, 0, 1)),
        })?;
        plan.with_target(likelihood, |target| {
            collect::refuse_no_fit(&target, plan)?;
            let (mut options, mut walked, mut thinning) = (options.clone(), Vec::new(), 1);
            loop {
                let chains = Chains { target, plan, options: &options, store, remote };
                walked = chains.run(&walked, thinning, &mut |done| tell("sampling", done, thinning))?;
                let drawn = collect::Drawn::new(&target, plan, &options, &walked, thinning);
                if options.target_accept < CAREFUL_ACCEPT && drawn.posterior.diverges_seldom() {
                    (options.target_accept, walked) = (CAREFUL_ACCEPT, Vec::new());
                } else if thinning < MOST_THINNING && drawn.posterior.is_mixing_slowly() {
                    thinning *= 2;
                } else {
                    return drawn.finish(&target, plan, &options, &mut || {
                        tell("scoring each trial", total(thinning), thinning)
                    });
                }
            }
        })
    }

    /// Does the job that a sampler of the same likelihood has sent. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn serve(likelihood: &Likelihood, job: &str) -> Result<String> {
        let (plan, segment): (Plan, Segment) = from_json(job.as_bytes())?;
        plan.with_target(likelihood, |target| {
            let evaluate = |numbers| Ok(target.heights(&[numbers])?.remove(0));
            to_json(&segment.walk(&target, &plan.geometry, &evaluate, &mut || Ok(()))?)
        })
    }
}

fn ask(remote: &Remote, plan: &Plan, segment: &Segment) -> Result<Walked> {
    from_json(remote(to_json(&(plan, segment))?)?.as_bytes())
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Internal(error.to_string()))
}

fn from_json<T: DeserializeOwned>(text: &[u8]) -> Result<T> {
    serde_json::from_slice(text).map_err(|error| Error::Internal(error.to_string()))
}
