//! Applies one of a model's functions on its own, as for a plot of it or of its derivative.

use ndarray::Array2;
use psyforge_lower::Tag;
use psyforge_lower::abi::{self, Launch};

use crate::launch::{Launcher, Meter, Purpose, Setup, Status};
use crate::{Error, Result, Rows, Simulator};

/// All rows are on the device at once, and a Jacobian grows with the square of a layer.
const MOST_NUMBERS: usize = 1 << 28;

/// What to compute of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Apply {
    /// Its value at each input.
    Value,
    /// Its derivative at each input.
    Derivative,
    /// Its derivative where it gives each of these outputs.
    DerivativeOut,
}

impl Simulator {
    /// Applies a function, such as `layer.function`, to each row.
    ///
    /// Every row starts from the simulator's current state, which does not change. A row may hold NaN or an
    /// infinity, and so may a result. Where each unit depends on the others, a derivative is a Jacobian for
    /// each input port, row after row.
    pub fn apply(&self, function: &str, what: Apply, rows: impl Into<Rows>) -> Result<Array2<f64>> {
        let (graph, real, rows) = (self.model.graph(), self.options.real(), rows.into().0);
        let id = graph.find_function(function)?;
        let [takes, gives] = graph[id].function.as_ref().map_or([0, 0], |function| {
            let gives =
                if what == Apply::Value { function.output.iter().sum() } else { function.derivative_len };
            [function.input.iter().sum(), gives]
        });
        if let Some((index, row)) = rows.iter().enumerate().find(|(_, row)| row.len() != takes) {
            let (path, len) = (&graph[id].path, row.len());
            return Err(Error::Inputs(format!(
                "the input to `{path}` in trial {index} has {len} numbers, but needs {takes}"
            )));
        }
        if rows.len().max(1).saturating_mul(takes.max(gives)) > MOST_NUMBERS {
            return Err(Error::Argument(format!(
                "the rows, and their results, can have at most {MOST_NUMBERS} numbers"
            )));
        }
        let tag = match what {
            Apply::Value => Tag::Execute,
            Apply::Derivative => Tag::Derivative,
            Apply::DerivativeOut => Tag::DerivativeOut,
        };

        let kernel = self.kernels.of_model(graph, Purpose::Function(id, tag), &self.run_lowering())?;
        let setup = Setup {
            seed: self.options.execution.seed,
            inputs: &abi::encode(real, &rows.concat()),
            state: self.current_state()?.memory,
            step_limit: 0,
            axes: 0,
            items: rows.len(),
            result_bytes: rows.len() * gives * real.bytes(),
        };
        let mut launcher = Launcher::new(self, kernel, setup)?;
        launcher.launch(Launch::default(), rows.len(), Meter::counting(0, rows.len() as u64))?;

        // A message counts each row as a trial.
        let mut statuses = launcher.statuses(0..rows.len())?.zip(0..);
        if let Some(flag) = statuses.find_map(|(status, trial)| launcher.flag(Status { trial, ..status })) {
            return Err(Error::Inputs(flag.to_string()));
        }
        let values = launcher.results(rows.len() * gives)?;
        Array2::from_shape_vec((rows.len(), gives), values)
            .map_err(|error| Error::Internal(error.to_string()))
    }
}
