//! The value of a numeric parameter.

use std::fmt;
use std::sync::Arc;

/// A number, a vector or a matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbers {
    rows: Rows,
    values: Arc<[f64]>,
}

#[derive(Clone, Debug, PartialEq)]
enum Rows {
    Scalar,
    Vector,
    /// The length of each row.
    Matrix(Arc<[usize]>),
}

impl Numbers {
    /// A matrix whose elements are a function of their row and column.
    pub fn matrix(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> f64) -> Numbers {
        let values = (0..rows * columns).map(|at| element(at / columns, at % columns)).collect();
        Numbers { rows: Rows::Matrix(vec![columns; rows].into()), values }
    }

    /// Every number, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The number, if there is exactly one.
    pub fn as_scalar(&self) -> Option<f64> {
        (self.values.len() == 1).then(|| self.values[0])
    }

    /// 0 for a number, 1 for a vector, 2 for a matrix.
    pub fn rank(&self) -> usize {
        match self.rows {
            Rows::Scalar => 0,
            Rows::Vector => 1,
            Rows::Matrix(_) => 2,
        }
    }

    /// The length of each row. A number or a vector is one row.
    pub fn widths(&self) -> Vec<usize> {
        match &self.rows {
            Rows::Matrix(widths) => widths.to_vec(),
            _ => vec![self.values.len()],
        }
    }

    /// The rows. A number or a vector is one row.
    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.widths().into_iter().scan(&self.values[..], |rest, width| rest.split_off(..width))
    }

    /// The shape in words: `a number`, `a list of 3`, `a 2x3 matrix`.
    pub fn describe_shape(&self) -> String {
        match &self.rows {
            Rows::Scalar => "a number".into(),
            Rows::Vector => format!("a list of {}", self.values.len()),
            Rows::Matrix(widths) if widths.iter().all(|width| Some(width) == widths.first()) => {
                format!("a {}x{} matrix", widths.len(), widths.first().unwrap_or(&0))
            }
            Rows::Matrix(widths) => format!("rows of lengths {widths:?}"),
        }
    }

    /// The same shape, with the element at `index` replaced.
    pub(crate) fn with_element(&self, index: usize, value: f64) -> Numbers {
        let mut values = self.values.to_vec();
        values[index] = value;
        Numbers { rows: self.rows.clone(), values: values.into() }
    }

    pub(crate) fn from_rows<R: AsRef<[f64]>>(rows: &[R]) -> Numbers {
        Numbers {
            rows: Rows::Matrix(rows.iter().map(|row| row.as_ref().len()).collect()),
            values: rows.iter().flat_map(|row| row.as_ref().iter().copied()).collect(),
        }
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rows {
            Rows::Scalar => write!(f, "{}", self.values[0]),
            Rows::Vector => write!(f, "{:?}", self.values),
            Rows::Matrix(_) => f.debug_list().entries(self.rows()).finish(),
        }
    }
}

impl From<f64> for Numbers {
    fn from(number: f64) -> Numbers {
        Numbers { rows: Rows::Scalar, values: [number].into() }
    }
}

impl From<i32> for Numbers {
    fn from(number: i32) -> Numbers {
        f64::from(number).into()
    }
}

impl From<&[f64]> for Numbers {
    fn from(vector: &[f64]) -> Numbers {
        Numbers { rows: Rows::Vector, values: vector.into() }
    }
}

impl From<Vec<f64>> for Numbers {
    fn from(vector: Vec<f64>) -> Numbers {
        vector.as_slice().into()
    }
}

impl<const N: usize> From<[f64; N]> for Numbers {
    fn from(vector: [f64; N]) -> Numbers {
        vector.as_slice().into()
    }
}

impl From<Vec<Vec<f64>>> for Numbers {
    fn from(rows: Vec<Vec<f64>>) -> Numbers {
        Numbers::from_rows(&rows)
    }
}

impl<const ROWS: usize, const COLUMNS: usize> From<[[f64; COLUMNS]; ROWS]> for Numbers {
    fn from(rows: [[f64; COLUMNS]; ROWS]) -> Numbers {
        Numbers::from_rows(&rows)
    }
}
