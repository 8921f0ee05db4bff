//! Inputs that are read where they lie, such as in NumPy's arrays.

use psyforge_ir::Type;

use crate::{Error, Result};

/// Each node's name and rows.
pub type InputViews<'a> = [(&'a str, RowsView<'a>)];

/// One node's rows, one for each trial.
#[derive(Clone, Copy, Debug)]
pub enum RowsView<'a> {
    /// A list for each row.
    Lists(&'a [Vec<f64>]),
    /// The numbers of so many rows of equal length, one row after another.
    Doubles(&'a [f64], usize),
    /// The same, in single precision.
    Singles(&'a [f32], usize),
}

impl RowsView<'_> {
    /// The number of rows.
    pub(super) fn len(self) -> usize {
        match self {
            RowsView::Lists(rows) => rows.len(),
            RowsView::Doubles(_, rows) | RowsView::Singles(_, rows) => rows,
        }
    }

    /// Refuses rows that do not have `width` numbers. `what` names the input.
    pub(super) fn check_width(self, what: &str, width: usize) -> Result<()> {
        let of_equal_rows =
            |numbers: usize| numbers.checked_div(self.len()).filter(|&len| len != width).map(|len| (0, len));
        let misfit = match self {
            RowsView::Lists(rows) => rows.iter().map(Vec::len).enumerate().find(|&(_, len)| len != width),
            RowsView::Doubles(numbers, _) => of_equal_rows(numbers.len()),
            RowsView::Singles(numbers, _) => of_equal_rows(numbers.len()),
        };
        misfit.map_or(Ok(()), |(trial, len)| {
            Err(Error::Inputs(format!("{what} in trial {trial} has {len} numbers, but needs {width}")))
        })
    }

    /// Refuses numbers that are not finite in the type `real`.
    pub(super) fn check_finite(self, what: &str, width: usize, real: Type) -> Result<()> {
        let is_spoilt = |&(_, number): &(usize, f64)| {
            !(if real == Type::F32 { (number as f32).is_finite() } else { number.is_finite() })
        };
        let spoilt = match self {
            RowsView::Lists(rows) => rows.iter().flatten().copied().enumerate().find(is_spoilt),
            RowsView::Doubles(numbers, _) => numbers.iter().copied().enumerate().find(is_spoilt),
            RowsView::Singles(numbers, _) => {
                numbers.iter().copied().map(f64::from).enumerate().find(is_spoilt)
            }
        };
        spoilt.map_or(Ok(()), |(position, number)| {
            let (trial, index) = (position / width, position % width);
            Err(Error::Inputs(format!(
                "{what} in trial {trial} has {number:?} at index {index}, which is not a finite {real}"
            )))
        })
    }

    /// Writes one row of `width` numbers as a buffer holds it, and says whether all are finite in the type `real`.
    pub(super) fn encode_row(self, row: usize, width: usize, real: Type, into: &mut [u8]) -> bool {
        match self {
            RowsView::Lists(rows) => encode(&rows[row], real, into),
            RowsView::Doubles(numbers, _) => encode(&numbers[row * width..][..width], real, into),
            RowsView::Singles(numbers, _) => encode(&numbers[row * width..][..width], real, into),
        }
    }
}

/// The loops have no early exit, so that they compile to vector instructions.
fn encode<T: Copy + Into<f64>>(numbers: &[T], real: Type, into: &mut [u8]) -> bool {
    let mut is_finite = true;
    if real == Type::F32 {
        for (place, &number) in into.as_chunks_mut().0.iter_mut().zip(numbers) {
            let single = number.into() as f32;
            (*place, is_finite) = (single.to_le_bytes(), is_finite & single.is_finite());
        }
    } else {
        for (place, &number) in into.as_chunks_mut().0.iter_mut().zip(numbers) {
            let double: f64 = number.into();
            (*place, is_finite) = (double.to_le_bytes(), is_finite & double.is_finite());
        }
    }
    is_finite
}
