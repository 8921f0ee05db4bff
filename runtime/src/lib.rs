//! Compiles, runs, sweeps and searches psyforge models.

mod inputs;

pub use inputs::{Inputs, Rows};
