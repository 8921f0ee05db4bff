//! Matrices.

use psyforge_ir::{ArrayOp, Builder, Shape, Value};

use crate::Vector;

/// An immutable matrix of floats.
///
/// Mismatched shapes are bugs in the caller, and panic.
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
        Matrix {
            rows: left.len(),
            columns: right.len(),
            elements: left.combine(b, ArrayOp::OuterProduct, right),
        }
    }

    /// The row vector `v` times the matrix: an element for each column.
    pub fn vxm(&self, b: &Builder, v: &Vector) -> Vector {
        v.combine(b, ArrayOp::MatrixProduct(self.shape()), &self.elements)
    }

    /// The row vector `v` times the transpose: an element for each row.
    pub fn vxm_transposed(&self, b: &Builder, v: &Vector) -> Vector {
        v.combine(b, ArrayOp::TransposedProduct(self.shape()), &self.elements)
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
        assert_eq!(self.shape(), other.shape(), "matrices differ in shape");
        Matrix { elements: self.elements.zip(b, &other.elements, f), ..*self }
    }

    fn shape(&self) -> Shape {
        Shape { rows: self.rows, columns: self.columns }
    }
}
