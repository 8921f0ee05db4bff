//! `psyforge._native`: the engine, as the Python package calls it.
//!
//! It moves values across, releases the GIL and turns errors into exceptions. The public interface, with
//! its checks and its result types, is written in Python. `_native.pyi` gives the types of what is here.

mod document;
mod error;
mod export;
mod expression;
mod fit;
mod job;
mod library;
mod model;
mod records;
mod results;
mod sample;
mod simulator;
mod sweep;
mod table;
mod traces;
mod watch;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        export::{compare_fits, figure, origin, save_columns, save_fits, tabulate_fits},
        expression::{Expr, Program, Stmt},
        fit::{Fitter, Likelihoods, checkpoint_seed},
        library::describe_library,
        model::Model,
        records::describe_options,
        sample::{
            compare_draws, figure_of_draws, figure_of_predictions, loo, predict, priors, read_loo, sample,
            serve, summarise,
        },
        simulator::{Simulator, Snapshot},
        table::Table,
        traces::{Probing, Traces},
    };

    #[pymodule_export]
    const FORMAT: u32 = psyforge::FORMAT;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `psyforge` command, and gives its exit status. It takes over Ctrl-C for good.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| psyforge_cli::main(arguments))
    }

    /// The path of these names, each quoted if it needs to be.
    #[pyfunction]
    fn join_path(names: Vec<String>) -> String {
        names.iter().fold(psyforge::Path::default(), |path, name| path.join(name)).to_string()
    }

    /// Each device's name, its description, and what is missing if it cannot be opened.
    #[pyfunction]
    fn devices(py: Python<'_>) -> Vec<(String, String, Option<String>)> {
        let devices = py.detach(psyforge::devices).into_iter();
        devices.map(|device| (device.spec.to_string(), device.description, device.unavailable)).collect()
    }
}
