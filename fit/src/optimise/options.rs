//! The options of a search.

use psyforge_runtime::{Result, declare_options};

use super::{Fitter, Method};
use crate::density::NO_GRADIENT;
use crate::problem::Named;
use crate::{Likelihood, refuse};

declare_options! {
    /// The options of a [`Fitter`]. It is not part of the stable interface.
    #[doc(hidden)]
    #[serde(deny_unknown_fields)]
    pub struct SearchOptions {
        /// The optimiser: `bfgs`, `cma-es`, `differential-evolution` or `nelder-mead`. By default `bfgs` if the likelihood
        /// has a gradient, and else `cma-es`.
        #[arg(long, help_heading = "Search")]
        #[setter(Method)]
        method: Option<Method>,
        /// Where a free parameter starts. By default at the best point of a survey.
        #[arg(long, value_name = "PATH=VALUE", value_parser = crate::problem::arguments::number, help_heading = "Search")]
        start: Vec<Named<f64>>,
        /// The points in one generation, and so in one launch. A larger population is less easily trapped, and suits a GPU.
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Search")]
        #[setter(usize)]
        population: Option<usize>,
        /// A search has converged when three quarters of its latest log-likelihoods lie this close to their best. By
        /// default 1e-5. A simulated likelihood has converged when a check finds no point better by this much, by default
        /// about its Monte Carlo error.
        #[arg(long, value_name = "DIFFERENCE", allow_negative_numbers = true, help_heading = "Search")]
        #[setter(f64)]
        tolerance: Option<f64>,
        /// Gives up after about this many likelihoods. By default 1,000 for each free parameter.
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Search")]
        #[setter(usize)]
        max_evaluations: Option<usize>,
        /// Refits this many resamplings of the trials, for 95% intervals.
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Search")]
        #[setter(u32)]
        bootstrap: u32 = 0,
        /// Simulates this many data sets at the fitted values and fits each afresh, to show the bias and the error with
        /// which each parameter is recovered.
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Search")]
        #[setter(u32)]
        recover: u32 = 0,
    }
    setters on Fitter: |fitter| &mut fitter.options;
}

impl SearchOptions {
    /// The optimiser for a likelihood. Stating a population asks for one that has a population.
    pub(super) fn method_for(&self, likelihood: &Likelihood) -> Result<Method> {
        match self.method {
            Some(Method::Bfgs) if !likelihood.has_gradient() => {
                refuse(format!("bfgs needs a gradient, but {NO_GRADIENT}"))
            }
            Some(method) => Ok(method),
            None if likelihood.has_gradient() && self.population.is_none() => Ok(Method::Bfgs),
            None => Ok(Method::CmaEs),
        }
    }

    /// Refuses values that make no sense, alone or together.
    pub(super) fn check(&self) -> Result<()> {
        match *self {
            SearchOptions {
                population: Some(_),
                method: Some(method @ (Method::NelderMead | Method::Bfgs)),
                ..
            } => refuse(format!("{method} has no population")),
            SearchOptions { method: Some(Method::DifferentialEvolution), .. } if !self.start.is_empty() => {
                refuse("differential-evolution starts all over the box, so it takes no start")
            }
            SearchOptions { population: Some(population), .. } if !(5..=100_000).contains(&population) => {
                refuse(format!("a population has from 5 to 100000 points, not {population}"))
            }
            SearchOptions { tolerance: Some(tolerance), .. }
                if !(tolerance > 0.0 && tolerance.is_finite()) =>
            {
                refuse(format!("the tolerance must be more than 0, not {tolerance}"))
            }
            SearchOptions { max_evaluations: Some(0), .. } => refuse("a fit needs at least 1 evaluation"),
            SearchOptions { bootstrap: 1, .. } => refuse("a bootstrap needs at least 2 resamplings"),
            _ => Ok(()),
        }
    }
}
