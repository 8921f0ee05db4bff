//! The ways to get the density of a response.
//!
//! A likelihood asks [`Query`]s about each row of an experiment, and a [`Density`] answers them. There is a folder for
//! each method: `wiener` is the exact density of a plain diffusion, and `simulated` smooths simulated responses, which
//! works for any model. To add a method, implement the trait in a new file and add it to [`choose`].

mod query;
mod resolution;
mod simulated;
mod wiener;

use std::sync::Arc;

use psyforge_core::graph::Graph;
use psyforge_runtime::Result;
use psyforge_runtime::trials::{Batch, Experiment, Response};

pub(crate) use query::{Answers, Choices, Cut, Evaluation, Query, ROUNDING};
pub(crate) use resolution::Resolution;

use crate::Problem;
use crate::readout::Readout;

/// Answers a fixed list of queries at each point of a batch.
pub(crate) type Evaluator = Box<dyn Fn(&Experiment, Batch) -> Result<Evaluation> + Send + Sync>;

/// One way to get from a model's trials to the densities and the chances of its responses.
pub(crate) trait Density: Send + Sync {
    /// What the model's kernel records of each trial: the response itself, or the numbers that its distribution follows from.
    fn recorded(&self) -> Response;

    /// Whether it computes the distribution of responses, and does not sample it. An exact density smooths no times,
    /// and an outcome to which it gives no chance is impossible, not just too rare to have been simulated.
    fn is_exact(&self) -> bool;

    /// A warning about options or models that do not suit this density. `is_noisy` says that random numbers reach what is recorded.
    fn warning(&self, problem: &Problem, is_noisy: bool) -> Option<String>;

    /// The simulations of each row of a noisy experiment, unless the problem says. `most_repeats` is the most trials
    /// that one row stands for.
    fn default_estimates(&self, rows: usize, most_repeats: usize) -> u32;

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

    /// Makes one trial of simulated data from the numbers that the kernel recorded: the model's code for a choice, and a
    /// response time. If those must still be drawn, `uniforms` has a uniform random number for each.
    fn respond(&self, recorded: &[f64], uniforms: [f64; 2]) -> (f64, f64);
}

/// The most exact method that suits a model's responses.
pub(crate) fn choose(graph: &Graph, readout: &Readout) -> Result<Arc<dyn Density>> {
    if let Some(wiener) = wiener::Wiener::of(graph, readout) {
        return Ok(Arc::new(wiener));
    }
    Ok(Arc::new(simulated::Simulated::of(readout)?))
}
