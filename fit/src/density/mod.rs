//! The ways to get the density of a response.
//!
//! A likelihood asks [`Query`]s about each row of an experiment, and a [`Density`] answers them. There is a folder for
//! each method: `exact` has the closed forms and the numerical density, and `simulated` works for any model.
//! A sampler replaces the last by `emulated`. A density
//! with derivatives also adds up [`Term`]s. To add a method, implement the trait in a new file and add it to [`choose`].

pub(crate) mod emulated;
mod exact;
mod kind;
mod query;
mod resolution;
mod simulated;
mod terms;

use std::sync::Arc;

use psyforge_runtime::Result;
use psyforge_runtime::trials::{Batch, Dependence, Experiment, Response};

pub(crate) use exact::Setting;
pub use kind::DensityKind;
pub(crate) use query::{Answers, Choices, Cut, Evaluation, Query, ROUNDING};
pub(crate) use resolution::{Estimator, Resolution};
pub(crate) use simulated::{Features, NOMINAL_ROWS, step_of_times};
pub(crate) use terms::{Direction, Role, Summation, Summer, Sums, Term, Varied};

use crate::{Problem, refuse};

pub(crate) const NO_GRADIENT: &str = "this likelihood rests on simulations, so it has no gradient";

/// Answers a fixed list of queries at each point of a batch.
pub(crate) type Evaluator = Box<dyn Fn(&Experiment, Batch) -> Result<Evaluation> + Send + Sync>;

/// One way to get from a model's trials to the densities and the chances of its responses.
pub(crate) trait Density: Send + Sync {
    /// Which of the three kinds it is.
    fn kind(&self) -> DensityKind {
        DensityKind::Simulated
    }

    /// What its answers can depend on, if that differs from what the recorded responses can.
    fn dependence(&self) -> Option<Dependence> {
        None
    }

    /// What the model's kernel records of each simulated trial: the response itself, or the numbers that its distribution follows from.
    fn recorded(&self) -> Response;

    /// Whether it computes the distribution of responses, and does not sample it. An exact density smooths no times,
    /// and an outcome to which it gives no chance is impossible, not just too rare to have been simulated.
    fn is_exact(&self) -> bool;

    /// A warning about options or models that do not suit this density. `is_noisy` says that random numbers reach what is recorded.
    fn warning(&self, problem: &Problem, is_noisy: bool) -> Option<String>;

    /// The least chance that this density can tell from 0. A trial's likelihood is never divided by less.
    fn least_chance(&self, estimates: u32) -> f64;

    /// Does the work that is the same at every point. Each query comes with its row of the experiment.
    fn prepare(
        &self,
        experiment: &Experiment,
        choices: &Choices,
        resolution: Resolution,
        queries: &[(usize, Query)],
    ) -> Result<Evaluator>;

    /// If it has derivatives, where it puts those with respect to each varied parameter that is free.
    fn directions(&self) -> Option<&[Option<Direction>]> {
        None
    }

    /// Like [`prepare`](Self::prepare), for a density that has [`directions`](Self::directions).
    fn prepare_sums(&self, _: &Experiment, _: &Choices, _terms: &[(usize, Term)]) -> Result<Box<dyn Summer>> {
        refuse(NO_GRADIENT)
    }

    /// Why it does not suit the model after all, if its answers at some trial points show that.
    fn misfit(&self, _: &Evaluation, _wanted: DensityKind) -> Option<String> {
        None
    }

    /// Makes one trial of simulated data from the numbers that the kernel recorded: the model's code for a choice, and a
    /// response time. If those must still be drawn, `uniforms` has a uniform random number for each.
    fn respond(&self, recorded: &[f64], uniforms: [f64; 2]) -> (f64, f64);
}

/// The density that a problem asks for or, by default, the most exact one that suits the model's responses.
pub(crate) fn choose(setting: &Setting) -> Result<Arc<dyn Density>> {
    let Setting { problem, readout, .. } = *setting;
    let has_resolution = problem.estimates.is_some() || problem.bandwidth.is_some();
    // An analytic diffusion cannot be simulated, so for it those options say only how to average over noise.
    let is_simulated = match problem.density {
        DensityKind::Auto => has_resolution && !readout.is_analytic,
        wanted => wanted == DensityKind::Simulated,
    };
    if !is_simulated {
        match exact::Exact::of(setting, problem.density)? {
            Ok(exact) => return Ok(Arc::new(exact)),
            Err(reason) if problem.density != DensityKind::Auto => {
                return refuse(format!("the model has no {} density: {reason}", problem.density));
            }
            Err(_) => {}
        }
    }
    Ok(Arc::new(simulated::Simulated::of(readout)?))
}
