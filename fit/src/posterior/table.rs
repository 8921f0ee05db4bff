//! Draws, their summary and their predictions as the rows of tables.

use std::io;
use std::path::Path;

use indexmap::IndexMap;
use psyforge_formats::{Cell, TableWriter, save_rows};
use psyforge_runtime::Result;
use serde_json::{Value, json};

use super::{Posterior, Predictions, Summary, loo};

impl Posterior {
    /// Writes a table with a row for each draw, in the format that the file's name says. Its metadata has the priors, the
    /// warnings and what [comparing models](crate::Loo::read) needs.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut metadata = self.metadata();
        metadata[loo::KEY] = json!(self.loo().ok());
        save_rows(path.as_ref(), self.columns(), &metadata, |table| self.write_rows(table))
    }

    /// What every table of these draws records of them.
    #[doc(hidden)]
    pub fn metadata(&self) -> Value {
        let mut metadata = json!(self.origin);
        let priors: IndexMap<_, _> = self.priors.iter().cloned().collect();
        let own = json!({
            "priors": priors,
            "thinning": self.thinning,
            "prior_only": self.is_prior,
            "density": self.density,
            "emulator": self.emulator,
            "data_digest": self.data_digest,
            "warnings": self.warnings,
        });
        own.as_object().into_iter().flatten().for_each(|(key, value)| metadata[key] = value.clone());
        metadata
    }

    fn columns(&self) -> Vec<String> {
        let entries = self.variables.iter().chain(&self.statistics).flat_map(|variable| variable.entries());
        ["chain", "draw"].map(String::from).into_iter().chain(entries.map(|(_, name)| name)).collect()
    }

    fn write_rows(&self, table: &mut TableWriter) -> io::Result<()> {
        let variables: Vec<_> = self
            .variables
            .iter()
            .chain(&self.statistics)
            .map(|own| (own, own.size(), own.entries()))
            .collect();
        (0..self.chains * self.draws).try_for_each(|draw| {
            let values = variables.iter().flat_map(|(variable, size, entries)| {
                entries.iter().map(move |(index, _)| Cell::Number(variable.values[draw * size + index]))
            });
            table.row(
                [draw / self.draws, draw % self.draws]
                    .map(|count| Cell::Count(count as u64))
                    .into_iter()
                    .chain(values),
            )
        })
    }
}

impl Summary {
    /// The columns of a table of summaries.
    #[doc(hidden)]
    pub fn columns() -> Vec<String> {
        ["name", "mean", "sd", "low", "high", "p_positive", "mcse_mean", "ess_bulk", "ess_tail", "r_hat"]
            .map(String::from)
            .into()
    }

    /// Writes its row.
    #[doc(hidden)]
    pub fn write_row(&self, table: &mut TableWriter) -> io::Result<()> {
        let Summary { mean, sd, low, high, p_positive, mcse_mean, ess_bulk, ess_tail, r_hat, .. } = *self;
        let numbers =
            [mean, sd, low, high, p_positive, mcse_mean, ess_bulk, ess_tail, r_hat].map(Cell::Number);
        table.row([Cell::Text(&self.name)].into_iter().chain(numbers))
    }
}

impl Predictions {
    /// The columns of a table with a row for each trial of each data set.
    #[doc(hidden)]
    pub fn columns() -> Vec<String> {
        ["set", "row", "choice", "rt"].map(String::from).into()
    }

    /// Writes those rows.
    #[doc(hidden)]
    pub fn write_rows(&self, table: &mut TableWriter) -> io::Result<()> {
        let (own, trials) = (&self.simulated, self.simulated.rows.len());
        own.choices.iter().enumerate().try_for_each(|(index, choice)| {
            let label = own.labels.get(*choice as usize).filter(|_| !choice.is_nan());
            let [set, row] =
                [index / trials, own.rows[index % trials]].map(|count| Cell::Count(count as u64));
            table.row([
                set,
                row,
                Cell::Text(label.map_or("", String::as_str)),
                Cell::Number(own.times.get(index).copied().unwrap_or(f64::NAN)),
            ])
        })
    }
}
