//! Draws from a posterior, and what is made of them.
//!
//! | File | Job |
//! | --- | --- |
//! | `variables` | Names the numbers of a draw, and groups them into arrays |
//! | `diagnostics` | Summaries, and whether the chains have mixed |
//! | `loo` | Compares models by leave-one-out cross-validation |
//! | `predictions` | Data that the model gives at the draws |
//! | `pictures`, `table` | Pictures and files |

mod diagnostics;
mod loo;
mod pictures;
mod predictions;
mod table;
mod variables;

use psyforge_runtime::{Origin, Result};
use serde::{Deserialize, Serialize};

pub use diagnostics::Summary;
pub use loo::{CrossValidation, Loo, LooStanding};
pub use pictures::PosteriorPicture;
pub use predictions::{Predictions, Responses};
pub use variables::{Dimension, Variable};
pub(crate) use variables::{Pattern, patterns, runs_of_effects};

use crate::{DataDigest, DensityKind, EmulatorCheck, Likelihood};

/// Draws from a posterior, or from the priors alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Posterior {
    /// The number of chains.
    pub chains: usize,
    /// The draws of each.
    pub draws: usize,
    /// Each draw is the last of so many. It is more than 1 if the chains mixed slowly, and so ran longer.
    pub thinning: usize,
    /// Whether the draws are from the priors alone.
    pub is_prior: bool,
    /// The parameters and the common coefficients, then the standard deviations and the correlations of the groupings'
    /// effects, and then those effects.
    pub variables: Vec<Variable>,
    /// What the sampler reports of each draw, such as `diverging` and `energy`.
    pub statistics: Vec<Variable>,
    /// The scored trials.
    pub observed: Responses,
    /// The log-likelihood of each scored trial, by chain, draw and trial. It is empty if it was not wanted.
    pub log_likelihood: Vec<f32>,
    /// Each name that takes a prior, with its prior.
    pub priors: Vec<(String, String)>,
    /// How the density was computed. A simulated one was emulated.
    pub density: DensityKind,
    /// If there was an emulator, how well it stands for the model.
    pub emulator: Option<EmulatorCheck>,
    /// Tells whether other draws are for the same trials.
    pub data_digest: DataDigest,
    /// The model, the options and the seed.
    pub origin: Origin,
    /// What the modeller should know, such as that the chains have not mixed.
    pub warnings: Vec<String>,
}

impl Posterior {
    /// The variable with this name.
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// A summary of each number of each variable. Of a matrix of correlations it takes those above the diagonal.
    pub fn summary(&self) -> Vec<Summary> {
        Summary::of_variables(&self.variables, self.chains)
    }

    /// How well the model predicts each trial from the others. It needs each trial's log-likelihood.
    pub fn loo(&self) -> Result<Loo> {
        Loo::new(&self.log_likelihood, self.observed.rows.len(), self.data_digest)
    }

    /// Simulates so many data sets, each at another of the draws.
    pub fn predict(&self, likelihood: &Likelihood, sets: usize) -> Result<Predictions> {
        likelihood.predictions(&self.variables, sets)
    }

    /// The mean of the draws, as a point of the likelihood. The pictures of a fit can be drawn there.
    pub fn mean_point(&self, likelihood: &Likelihood) -> Result<Vec<f64>> {
        Ok(crate::statistics::mean_point(&likelihood.points_of(&self.variables)?))
    }
}
