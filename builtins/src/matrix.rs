//! Matrices.

use psyforge_ir::{Builder, Value};

use crate::vector::{empty_sum, fold_indices, for_indices};
use crate::{Place, UNROLL_LIMIT, Vector};

/// So many rows of a wide matrix share each load and store of a sum. They are added in the same order.
const ROWS_AT_ONCE: usize = 4;

/// An immutable matrix of floats.
///
/// Products fuse each multiplication with its addition and sum in index order, so unrolled and looped
/// code give the same bits. Mismatched shapes are bugs in the caller, and panic.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The elements, row after row.
    pub elements: Vector,
}

impl Matrix {
    /// The matrix whose element at row `i` and column `j` is `left[i] * right[j]`.
    pub fn outer(b: &Builder, left: &Vector, right: &Vector) -> Matrix {
        let (rows, columns) = (left.len(), right.len());
        if rows * columns <= UNROLL_LIMIT {
            let (left, right) = (left.values(b), right.values(b));
            let products = left.iter().flat_map(|&x| right.iter().map(move |&y| b.mul(x, y)));
            return Matrix { rows, columns, elements: Vector::from_values(products.collect()) };
        }
        let products = Place::new(b, "outer", left.ty(), rows * columns);
        let (left, right) = (left.in_memory(b), right.in_memory(b));
        b.for_each(rows as u32, |row| {
            let (x, start) = (left.element(b, row), b.mul(row, columns));
            b.for_each(columns as u32, |column| {
                products.set_element(b, b.add(start, column), b.mul(x, right.element(b, column)));
            });
        });
        Matrix { rows, columns, elements: products.view(b) }
    }

    /// The row vector `v` times the matrix: an element for each column.
    pub fn vxm(&self, b: &Builder, v: &Vector) -> Vector {
        assert_eq!(v.len(), self.rows, "a vector does not fit the rows of a matrix");
        let (matrix, zero) = (self.indexable(b), empty_sum(v.ty()));
        if self.is_unrolled() {
            let v = Vector::from_values(v.values(b));
            return Vector::generate(b, self.columns, |column| {
                fold_indices(b, self.rows, zero, |sum, row| {
                    b.fma(v.element(b, row), matrix.at(b, row, column), sum)
                })
            });
        }
        // Row by row, so that the inner loop is contiguous and its rounds are independent.
        let (sums, v) = (Place::new(b, "vxm", v.ty(), self.columns), v.in_memory(b));
        sums.write(b, &Vector::scalar(zero));
        let add_rows = |first: Value, count: usize| {
            let rows = (0..count).map(|offset| b.add(first, offset));
            let rows: Vec<_> = rows.map(|row| (row, v.element(b, row))).collect();
            for_indices(b, self.columns, |column| {
                let add = |sum, &(row, x): &(Value, Value)| b.fma(x, matrix.at(b, row, column), sum);
                sums.set_element(b, column, rows.iter().fold(sums.element(b, column), add));
            });
        };
        let at_once = if self.columns > UNROLL_LIMIT { ROWS_AT_ONCE } else { 1 };
        let (blocks, rest) = (self.rows / at_once, self.rows % at_once);
        if blocks > 0 {
            b.for_each(blocks as u32, |block| add_rows(b.mul(block, at_once), at_once));
        }
        if rest > 0 {
            add_rows(((blocks * at_once) as u32).into(), rest);
        }
        sums.view(b)
    }

    /// The row vector `v` times the transpose: an element for each row.
    pub fn vxm_transposed(&self, b: &Builder, v: &Vector) -> Vector {
        assert_eq!(v.len(), self.columns, "a vector does not fit the columns of a matrix");
        let (matrix, v) = (self.indexable(b), v.indexable(b));
        Vector::generate(b, self.rows, |row| {
            fold_indices(b, self.columns, empty_sum(v.ty()), |sum, column| {
                b.fma(v.element(b, column), matrix.at(b, row, column), sum)
            })
        })
    }

    /// The sum, element by element.
    pub fn add(&self, b: &Builder, other: &Matrix) -> Matrix {
        self.zip(b, other, |x, y| b.add(x, y))
    }

    /// The difference, element by element.
    pub fn sub(&self, b: &Builder, other: &Matrix) -> Matrix {
        self.zip(b, other, |x, y| b.sub(x, y))
    }

    /// The product, element by element.
    pub fn hadamard(&self, b: &Builder, other: &Matrix) -> Matrix {
        self.zip(b, other, |x, y| b.mul(x, y))
    }

    /// Every element times `factor`.
    pub fn scale(&self, b: &Builder, factor: Value) -> Matrix {
        Matrix { elements: self.elements.map(b, |x| b.mul(x, factor)), ..*self }
    }

    fn zip(&self, b: &Builder, other: &Matrix, f: impl FnMut(Value, Value) -> Value) -> Matrix {
        assert_eq!((self.rows, self.columns), (other.rows, other.columns), "matrices differ in shape");
        Matrix { elements: self.elements.zip(b, &other.elements, f), ..*self }
    }

    fn at(&self, b: &Builder, row: Value, column: Value) -> Value {
        self.elements.element(b, b.add(b.mul(row, self.columns), column))
    }

    /// Whether products index the elements by constants alone, so that constant weights fold.
    fn is_unrolled(&self) -> bool {
        self.rows.max(self.columns) <= UNROLL_LIMIT
    }

    fn indexable(&self, b: &Builder) -> Matrix {
        if self.is_unrolled() {
            self.clone()
        } else {
            Matrix { elements: self.elements.in_memory(b), ..*self }
        }
    }
}
