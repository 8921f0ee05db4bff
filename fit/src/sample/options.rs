//! The options of a sampler.

use psyforge_runtime::{Result, declare_options};

use super::Sampler;
use crate::problem::Named;
use crate::{Likelihood, refuse};

/// Each chain may take a thread.
const MOST_CHAINS: usize = 256;
/// The most numbers that the draws of all chains may hold.
const MOST_NUMBERS: usize = 1 << 30;

declare_options! {
    /// The options of a [`Sampler`]. It is not part of the stable interface.
    #[doc(hidden)]
    #[serde(deny_unknown_fields)]
    pub struct SampleOptions {
        /// The prior of a parameter, a coefficient, a standard deviation or a matrix of correlations, as PyMC names it:
        /// `Normal(0, 0.5)`, for instance. The others get defaults from the ranges of the free parameters.
        #[arg(long = "prior", value_name = "NAME=PRIOR", value_parser = crate::problem::arguments::prior, help_heading = "Sampler")]
        priors: Vec<Named<String>>,
        /// The number of chains. It takes several to tell whether they have mixed.
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Sampler")]
        #[setter(usize)]
        chains: usize = 4,
        /// The draws that each chain keeps.
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Sampler")]
        #[setter(usize)]
        draws: usize = 1000,
        /// The draws before those, in which each chain tunes its steps.
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Sampler")]
        #[setter(usize)]
        tune: usize = 300,
        /// The rate of acceptance that tuning aims for. A higher one takes shorter steps, which diverge less often.
        #[arg(long, value_name = "SHARE", allow_negative_numbers = true, help_heading = "Sampler")]
        #[setter(f64)]
        target_accept: f64 = 0.85,
        /// Draws from the priors alone, to see what they imply.
        #[arg(long, help_heading = "Sampler")]
        #[setter(bool)]
        prior_only: bool,
        /// Keeps each trial's log-likelihood at each draw, which comparing models needs. It takes 4 bytes for each.
        #[arg(long = "no-log-likelihood", action = clap::ArgAction::SetFalse, help = "Do not compute each trial's log-likelihood at each draw, which `compare` needs", help_heading = "Sampler")]
        #[setter(bool)]
        log_likelihood: bool = true,
    }
    setters on Sampler: |sampler| &mut sampler.options;
}

impl SampleOptions {
    /// Refuses values that make no sense, and a likelihood that cannot be sampled.
    pub(super) fn check(&self, likelihood: &Likelihood) -> Result<()> {
        let SampleOptions { chains, draws, target_accept, .. } = *self;
        let problem = &likelihood.problem;
        let draws_in_all = chains.saturating_mul(draws);
        let of_trials = if self.log_likelihood && !self.prior_only { likelihood.trials().scored } else { 0 };
        if !(1..=MOST_CHAINS).contains(&chains) {
            refuse(format!("there are from 1 to {MOST_CHAINS} chains, not {chains}"))
        } else if draws == 0 {
            refuse("a chain needs at least 1 draw")
        } else if draws_in_all.saturating_mul(likelihood.free().len() + 10) > MOST_NUMBERS {
            refuse(format!("{chains} chains of {draws} draws would take too much memory"))
        } else if draws_in_all.saturating_mul(of_trials) > 4 * MOST_NUMBERS {
            refuse(format!(
                "the log-likelihoods of {of_trials} trials at {draws_in_all} draws would take too much memory; take fewer draws, \
                 or leave them out (`log_likelihood=False`, `--no-log-likelihood`)"
            ))
        } else if !(target_accept > 0.0 && target_accept < 1.0) {
            refuse(format!("the target rate of acceptance is between 0 and 1, not {target_accept}"))
        } else if likelihood.free().is_empty() {
            refuse("there is nothing to sample; free a parameter (`free`, `--free`)")
        } else if problem.estimates.is_some() || problem.bandwidth.is_some() || problem.accuracy.is_some() {
            refuse(
                "estimates, a bandwidth and an accuracy have no effect on a sampler; to emulate a model that has an exact density, ask for the density `simulated`",
            )
        } else if let Some(node) = likelihood.noisy_memory.as_ref().filter(|_| !self.prior_only) {
            refuse(format!(
                "`{node}` carries noisy state from trial to trial, which the data does not show, so the model cannot be sampled; \
                 reset that node in each trial, or start the whole model afresh for each (`independent`, `--independent`)"
            ))
        } else {
            Ok(())
        }
    }
}
