//! Fits psyforge models to choices and response times.
//!
//! A [`Problem`] says how a model meets a table of trials. From the two comes a [`Likelihood`], which is a plain
//! function of the free parameters, a [`Fitter`] finds its maximum, and a [`Sampler`] draws from its posterior.
//! `docs/reference/fitting.md` and `docs/reference/sampling.md` define them.
//!
//! | Module | Job |
//! | --- | --- |
//! | `problem` | The options that tie a model to data |
//! | `formula` | Reads formulas and ties, and makes design matrices |
//! | `readout` | Which ports give the model's choice and time, and how they are coded |
//! | `data` | Reads what happened in each trial, and which responses the data would have kept |
//! | `density` | The ways to get the density of a response: one trait, and a folder for each method |
//! | `likelihood` | Simulates the trials at a point, asks the density about each, and adds up their logs |
//! | `optimise` | Searches for the maximum, and then refits for intervals |
//! | `report` | What a fit found, as fields, tables and pictures; and comparisons of fits |
//! | `sample` | Draws from the posterior, with priors and group terms |
//! | `posterior` | Those draws, with their summaries, predictions, pictures and comparisons |

mod data;
mod density;
mod formula;
mod likelihood;
mod optimise;
mod posterior;
mod problem;
mod random;
mod readout;
mod report;
mod sample;
mod statistics;

pub use data::{Group, Observation, Trials};
pub use density::DensityKind;
pub use likelihood::{Free, Likelihood, Request, Score, Simulation};
pub use optimise::{FitProgress, Fitter, Hooks, Method, Profile, SearchOptions};
pub use posterior::{
    CrossValidation, Dimension, Loo, LooStanding, Posterior, PosteriorPicture, Predictions, Responses,
    Summary, Variable,
};
pub use problem::{Problem, TimeUnit};
pub use report::{
    Candidate, Comparison, Criterion, DataDigest, Fit, FittedParameter, Picture, PictureKind, Standing,
};
pub use sample::{EmulatorCheck, SampleOptions, SampleProgress, Sampler};

use random::derive_seed;
use statistics::{moments, quantile};

fn refuse<T>(message: impl Into<String>) -> psyforge_runtime::Result<T> {
    Err(psyforge_runtime::Error::Argument(message.into()))
}
