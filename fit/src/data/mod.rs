//! Reads a table of trials.
//!
//! `selection` applies the filters and masks, and `reader` turns each row into an [`Observation`]. `screens` and
//! `stand_ins` refuse rows that only look like trials or times. `window` works out which responses the data would have
//! kept, with help from `implied_cuts`. The result for one group of rows is a [`TrialData`].

mod group;
pub(crate) mod implied_cuts;
mod observations;
mod reader;
pub(crate) mod screens;
mod selection;
pub(crate) mod stand_ins;
mod window;

use std::sync::Arc;

use psyforge_formats::{Column, Table};
use psyforge_runtime::Result;

pub use group::Group;
pub use observations::{Observation, Trials};
pub(crate) use reader::Reader;
pub(crate) use selection::Selection;
pub(crate) use window::{GroupTrials, Window};

use crate::density::Choices;

/// The trials of one likelihood, as they were read from a table.
#[derive(Clone, Debug)]
pub(crate) struct TrialData {
    pub table: Arc<Table>,
    /// The table's row of each trial.
    pub rows: Vec<usize>,
    pub group: Option<Group>,
    /// What happened in each trial.
    pub observations: Vec<Observation>,
    /// Each choice as the data spells it.
    pub labels: Vec<String>,
    pub choices: Choices,
    /// The choice to withhold the response, in a go/no-go task.
    pub no_go: Option<usize>,
    pub window: Window,
    /// The model's own deadline in each trial, if it has one.
    pub model_deadlines: Option<Vec<f64>>,
}

impl TrialData {
    /// A trial's deadline: the earlier of the problem's and the model's.
    pub(crate) fn deadline(&self, trial: usize) -> Option<f64> {
        earlier(self.choices.deadline, self.model_deadline(trial))
    }

    pub(crate) fn model_deadline(&self, trial: usize) -> Option<f64> {
        self.model_deadlines.as_ref().map(|deadlines| deadlines[trial])
    }
}

/// The earlier of two times, either of which may be absent.
pub(crate) fn earlier(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::min)
}

/// The columns that `names` stand for, given that one may be short for `name[0]`, `name[1]` and so on.
pub(crate) fn expand<'t>(table: &'t Table, names: &[impl AsRef<str>]) -> Result<Vec<Column<'t>>> {
    let mut columns = Vec::new();
    for name in names.iter().map(AsRef::as_ref) {
        let units: Vec<Column> =
            (0..).map_while(|unit| table.column(&format!("{name}[{unit}]")).ok()).collect();
        match table.column(name) {
            Err(_) if !units.is_empty() => columns.extend(units),
            column => columns.push(column?),
        }
    }
    Ok(columns)
}
