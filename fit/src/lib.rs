//! Fits psyforge models to choices and response times.
//!
//! A [`Problem`] says how a model meets a table of trials. From the two comes a [`Likelihood`], which is a plain
//! function of the free parameters, and a [`Fitter`] finds its maximum. `docs/fitting.md` defines them.

mod density;
mod fitter;
mod likelihood;
mod pictures;
mod problem;
mod report;

pub use fitter::{FitProgress, Fitter, Hooks, Method, Profile};
pub use likelihood::{Free, Group, Likelihood, Observation, Request, Score, Simulation, Trials};
pub use problem::{Problem, TimeUnit};
pub use report::{Estimate, Fit};

/// A seed for one of the things that a fit draws, so that none shares its numbers with another.
fn derive_seed(seed: u64, purpose: &str, index: u32) -> u64 {
    let digest = psyforge_runtime::digest(format!("{seed} {purpose} {index}").as_bytes());
    u64::from_str_radix(&digest[..16], 16).unwrap_or(seed)
}

fn refuse<T>(message: impl Into<String>) -> psyforge_runtime::Result<T> {
    Err(psyforge_runtime::Error::Argument(message.into()))
}

/// The mean, and the standard deviation of a sample.
fn moments(values: &[f64]) -> (f64, f64) {
    let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt())
}

/// The value below which some share of the values lie, by linear interpolation. It is NaN if there are none.
fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = share * (sorted.len() as f64 - 1.0);
    let neighbours = sorted.get(position.floor() as usize).zip(sorted.get(position.ceil() as usize));
    neighbours.map_or(f64::NAN, |(low, high)| low + (high - low) * position.fract())
}
