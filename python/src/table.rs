//! Tables of trials, from a file or from the columns of a DataFrame.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::PyReadonlyArray1;
use psyforge::Problem;
use psyforge_formats::Values;
use pyo3::prelude::*;

use crate::error::{Error, InputError, exception};
use crate::records::{Record, from_python};

/// A table of trials.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Table(pub Arc<psyforge::Table>);

#[pymethods]
impl Table {
    /// From what `__getnewargs__` gives, so that it can be pickled.
    #[new]
    fn new(contents: &str) -> PyResult<Table> {
        let table = serde_json::from_str(contents).map_err(|error| InputError::new_err(error.to_string()))?;
        Ok(Table(Arc::new(table)))
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((serde_json::to_string(&*self.0).map_err(|error| Error::new_err(error.to_string()))?,))
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, problem: &Record<'_>) -> PyResult<Table> {
        let problem: Problem = from_python(problem)?;
        py.detach(|| problem.read(path)).map(|table| Table(table.into())).map_err(exception)
    }

    #[staticmethod]
    fn from_columns(columns: Vec<(String, Column<'_>)>, row_numbers: Option<Vec<usize>>) -> PyResult<Table> {
        let columns = columns.into_iter().map(|(name, column)| (name, column.into())).collect();
        psyforge::Table::from_values(columns, row_numbers).map(|table| Table(table.into())).map_err(exception)
    }

    /// Each column's name, and its cells in some rows. `grouping` are the columns whose values are levels.
    fn cells(&self, rows: Vec<usize>, grouping: Vec<String>) -> Vec<(&str, Vec<Cell<'_>>)> {
        let rows: Vec<usize> = rows.into_iter().filter(|&row| row < self.0.rows()).collect();
        let columns = self.0.columns().map(|column| {
            let number =
                |&row: &usize| column.plain_number(row).or(column.is_missing(row).then_some(f64::NAN));
            // As numbers, the levels `1.1` and `1.10` would become one.
            let groups =
                grouping.iter().any(|name| self.0.column(name).is_ok_and(|own| own.name() == column.name()));
            let would_merge = groups && column.factor(&rows).is_ok_and(|factor| factor.warning.is_some());
            let numbers = rows.iter().map(|row| number(row).filter(|_| !would_merge).map(Cell::Number));
            let texts = || rows.iter().map(|&row| Cell::Text(column.text(row))).collect();
            (column.name(), numbers.collect::<Option<_>>().unwrap_or_else(texts))
        });
        columns.collect()
    }
}

/// A column of a DataFrame: its numbers, or its distinct labels and each row's index among them.
#[derive(FromPyObject)]
enum Column<'py> {
    Doubles(PyReadonlyArray1<'py, f64>),
    Singles(PyReadonlyArray1<'py, f32>),
    Labels(Vec<String>, PyReadonlyArray1<'py, i64>),
}

impl From<Column<'_>> for Values {
    fn from(column: Column) -> Values {
        match column {
            Column::Doubles(numbers) => Values::Doubles(numbers.as_array().to_vec()),
            Column::Singles(numbers) => Values::Singles(numbers.as_array().to_vec()),
            Column::Labels(labels, codes) => {
                let label = |&code: &i64| labels.get(usize::try_from(code).ok()?).cloned();
                Values::Labels(codes.as_array().iter().map(|code| label(code).unwrap_or_default()).collect())
            }
        }
    }
}

#[derive(IntoPyObject)]
enum Cell<'a> {
    Number(f64),
    Text(&'a str),
}
