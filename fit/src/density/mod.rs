//! The ways to get the density of a response.

mod query;
mod simulated;

pub(crate) use query::{Answers, Choices, Cut, Query, ROUNDING};
pub(crate) use simulated::Estimator;
