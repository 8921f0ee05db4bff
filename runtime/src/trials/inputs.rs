//! What a model is given on each trial.

use indexmap::IndexMap;
use ndarray::Array2;

use super::RowsView;

/// Rows of numbers for some of a model's input nodes, one row for each trial.
///
/// The row of a node with several input ports holds each port's numbers in turn. A node that is left
/// out gets its default input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs(IndexMap<String, Rows>);

impl Inputs {
    /// No inputs yet.
    pub fn new() -> Inputs {
        Inputs::default()
    }

    /// Gives a node its rows, in place of any that it had.
    #[must_use]
    pub fn with(mut self, node: impl Into<String>, rows: impl Into<Rows>) -> Inputs {
        self.0.insert(node.into(), rows.into());
        self
    }

    /// Each node's name and rows.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[Vec<f64>])> {
        self.0.iter().map(|(node, rows)| (node.as_str(), rows.0.as_slice()))
    }

    pub(crate) fn views(&self) -> Vec<(&str, RowsView<'_>)> {
        self.iter().map(|(node, rows)| (node, RowsView::Lists(rows))).collect()
    }
}

/// One row for each trial. A flat list converts to rows of one number.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows(pub(crate) Vec<Vec<f64>>);

impl From<Vec<Vec<f64>>> for Rows {
    fn from(rows: Vec<Vec<f64>>) -> Rows {
        Rows(rows)
    }
}

impl From<Vec<f64>> for Rows {
    fn from(numbers: Vec<f64>) -> Rows {
        Rows(numbers.into_iter().map(|number| vec![number]).collect())
    }
}

impl<const TRIALS: usize> From<[f64; TRIALS]> for Rows {
    fn from(numbers: [f64; TRIALS]) -> Rows {
        Vec::from(numbers).into()
    }
}

impl<const UNITS: usize> From<Vec<[f64; UNITS]>> for Rows {
    fn from(rows: Vec<[f64; UNITS]>) -> Rows {
        Rows(rows.into_iter().map(Vec::from).collect())
    }
}

impl<const TRIALS: usize, const UNITS: usize> From<[[f64; UNITS]; TRIALS]> for Rows {
    fn from(rows: [[f64; UNITS]; TRIALS]) -> Rows {
        Vec::from(rows).into()
    }
}

impl From<Array2<f64>> for Rows {
    fn from(rows: Array2<f64>) -> Rows {
        Rows(rows.outer_iter().map(|row| row.to_vec()).collect())
    }
}
