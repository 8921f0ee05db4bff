//! Functions of a vector and a matrix.

use psyforge_builtins::{Maths, Matrix, Vector};
use psyforge_core::library::{MatrixOperation, MatrixTransform};

use super::Body;
use crate::numeric::{cycled, length, nonzero, split};

pub(super) fn transform(f: &Body) -> Vector {
    let own = MatrixTransform::FIELDS;
    let (site, m, rows) = (f.site, f.site.m, f.function.input[0]);
    let matrix = site.matrix(own.matrix, rows).unwrap_or_else(|| identity(m, rows));
    compare(m, &f.input, &matrix, site.choice(own.operation), site.is_on(own.normalize))
}

/// How `x` meets each column. For a dot product, `x` may be several vectors, one after another.
pub(crate) fn compare(
    m: Maths,
    x: &Vector,
    matrix: &Matrix,
    operation: MatrixOperation,
    normalize: bool,
) -> Vector {
    if operation == MatrixOperation::L0 {
        return gaps(m, x, matrix, normalize);
    }
    let (x, matrix) = match normalize {
        true => {
            let norm = nonzero(&m, length(&m, x), 1.0);
            (x.map(&m, |x| m.div(x, norm)), with_unit_columns(m, matrix))
        }
        false => (x.clone(), matrix.clone()),
    };
    let items = split(&m, &x, &vec![matrix.rows; x.len() / matrix.rows]);
    Vector::concat(&m, &items.iter().map(|item| matrix.vxm(&m, item)).collect::<Vec<_>>())
}

fn identity(m: Maths, size: usize) -> Matrix {
    let on_diagonal = |index| m.convert(m.eq(m.div_rem(index, size + 1).1, 0), m.real());
    Matrix { rows: size, columns: size, elements: Vector::generate(&m, size * size, on_diagonal) }
}

fn column_sums(m: Maths, matrix: &Matrix) -> Vector {
    matrix.vxm(&m, &Vector::splat(m.number(1.0), matrix.rows))
}

/// Scales each column to length 1. A matrix of zeros stays, but in any other a column of zeros is NaN.
fn with_unit_columns(m: Maths, matrix: &Matrix) -> Matrix {
    let (squares, len) = (column_sums(m, &matrix.hadamard(&m, matrix)), matrix.elements.len());
    let all_zero = m.eq(squares.sum(&m), 0.0);
    let norms = squares.map(&m, |square| m.select(all_zero, 1.0, m.sqrt(square)));
    let element = |index| m.div(matrix.elements.element(&m, index), cycled(&m, &norms, index, len));
    Matrix { elements: Vector::generate(&m, len, element), ..*matrix }
}

/// The sums down the columns of `abs(x - row)`, where one unit or one column stands for all.
fn gaps(m: Maths, x: &Vector, matrix: &Matrix, normalize: bool) -> Vector {
    let (rows, columns) = (matrix.rows, matrix.columns.max(x.len()));
    let mut elements = Vector::generate(&m, rows * columns, |index| {
        let (row, column) = m.div_rem(index, columns);
        let weight = matrix.elements.element(&m, if matrix.columns == 1 { row } else { index });
        m.abs(m.sub(x.element(&m, column), weight))
    });
    if normalize {
        let total = nonzero(&m, elements.sum(&m), 1.0);
        elements = elements.map(&m, |gap| m.sub(1.0, m.div(gap, total)));
    }
    column_sums(m, &Matrix { rows, columns, elements })
}
