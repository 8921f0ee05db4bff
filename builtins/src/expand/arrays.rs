//! The routines for array operations. Short vectors become scalars, and long ones loops, with the same bits.
//!
//! These are the plainest loops. For a device, the IR's own passes fuse and tile the wide operations before they get here.

use psyforge_ir::{Array, ArrayOp, BinaryOp, Builder, Elements, Reduction, Shape, Type, UNROLL_LIMIT, Value};

use crate::vector::{fold_indices, for_indices};
use crate::{Place, Vector};

/// The results of an operation; or none, if they go `into` an array.
pub(super) fn expand(b: &Builder, op: ArrayOp, operands: &[Elements], into: Option<Array>) -> Vec<Value> {
    let [first, second] = [0, operands.len() - 1].map(|position| Vector::from(operands[position].clone()));
    let with_results = |len: usize, compute: &dyn Fn(&Place)| {
        let Some(array) = into else {
            let place = Place::new(b, "results", first.ty(), len);
            compute(&place);
            return place.view(b).values(b);
        };
        compute(&Place::of_array(array, first.ty(), len));
        Vec::new()
    };
    match op {
        ArrayOp::Reduce(reduction) => vec![reduce(b, reduction, &first)],
        ArrayOp::Dot => {
            let (left, right) = (first.indexable(b), second.indexable(b));
            vec![dot(b, left.ty(), left.len(), |index| [left.element(b, index), right.element(b, index)])]
        }
        ArrayOp::MatrixProduct(shape) => {
            let matrix = Weights::new(b, shape, &second);
            match matrix.is_unrolled() {
                true => matrix.unrolled_product(&first),
                false => with_results(shape.columns, &|sums| matrix.product_by_rows(&first, sums)),
            }
        }
        ArrayOp::TransposedProduct(shape) => {
            let (matrix, vector) = (Weights::new(b, shape, &second), first.indexable(b));
            let of_row = |row| {
                dot(b, vector.ty(), shape.columns, |column| {
                    [vector.element(b, column), matrix.at(row, column)]
                })
            };
            match into {
                Some(array) => {
                    b.for_each(shape.rows as u32, |row| b.store(array, row, of_row(row)));
                    Vec::new()
                }
                None => Vector::generate(b, shape.rows, of_row).values(b),
            }
        }
        ArrayOp::OuterProduct | ArrayOp::AddOuterProduct => {
            outer_product(b, &first, &second, into, op == ArrayOp::AddOuterProduct)
        }
    }
}

/// Negative zero: adding it changes no bit, so the builder turns the first FMA of a sum into a product.
fn empty_sum(ty: Type) -> Value {
    Value::number(ty, -0.0)
}

fn dot(b: &Builder, ty: Type, len: usize, factors: impl Fn(Value) -> [Value; 2]) -> Value {
    fold_indices(b, len, empty_sum(ty), |sum, index| {
        let [x, y] = factors(index);
        b.fma(x, y, sum)
    })
}

fn reduce(b: &Builder, reduction: Reduction, vector: &Vector) -> Value {
    let by = |op| {
        vector.slice(b, 1, vector.len() - 1).fold(b, vector.element(b, 0), |total, x| b.binary(op, total, x))
    };
    match reduction {
        Reduction::InterleavedSum if vector.len() >= Reduction::PARTS => interleaved_sum(b, vector),
        Reduction::Sum | Reduction::InterleavedSum => by(BinaryOp::Add),
        Reduction::Product => by(BinaryOp::Mul),
        Reduction::Least => by(BinaryOp::Min),
        Reduction::Greatest => by(BinaryOp::Max),
        Reduction::Any => vector.fold(b, false.into(), |found, x| b.or(found, x)),
        Reduction::All => vector.fold(b, true.into(), |holds, x| b.and(holds, x)),
        Reduction::ArgMin => index_of_best(b, vector, |x, best| b.lt(x, best)),
        Reduction::ArgMax => index_of_best(b, vector, |x, best| b.gt(x, best)),
    }
}

fn interleaved_sum(b: &Builder, vector: &Vector) -> Value {
    const PARTS: usize = Reduction::PARTS;
    let (source, rounds) = (vector.indexable(b), vector.len() / PARTS);
    let [p0, p1, p2, p3, p4, p5, p6, p7] = std::array::from_fn(|part| {
        let add = |total, round| b.add(total, source.element(b, b.add(b.mul(round, PARTS), PARTS + part)));
        fold_indices(b, rounds - 1, source.element(b, part), add)
    });
    let whole = b.add(b.add(b.add(p0, p1), b.add(p2, p3)), b.add(b.add(p4, p5), b.add(p6, p7)));
    source.slice(b, rounds * PARTS, vector.len() % PARTS).fold(b, whole, |total, x| b.add(total, x))
}

fn index_of_best(b: &Builder, vector: &Vector, beats: impl Fn(Value, Value) -> Value) -> Value {
    let source = vector.indexable(b);
    let best = b.local("best", source.element(b, 0));
    fold_indices(b, vector.len() - 1, 0u32.into(), |winner, previous| {
        let index = b.add(previous, 1);
        let (x, so_far) = (source.element(b, index), b.get(best));
        let better = beats(x, so_far);
        b.set(best, b.select(better, x, so_far));
        b.select(better, index, winner)
    })
}

fn outer_product(b: &Builder, left: &Vector, right: &Vector, into: Option<Array>, adds: bool) -> Vec<Value> {
    let Some(products) = into else {
        let (left, right) = (left.values(b), right.values(b));
        return left.iter().flat_map(|&x| right.iter().map(move |&y| b.mul(x, y))).collect();
    };
    let (left, right) = (left.in_memory(b), right.in_memory(b));
    b.for_each(left.len() as u32, |row| {
        let (x, start) = (left.element(b, row), b.mul(row, right.len()));
        b.for_each(right.len() as u32, |column| {
            let (place, product) = (b.add(start, column), b.mul(x, right.element(b, column)));
            b.store(
                products,
                place,
                if adds { b.add(b.load(products, x.ty(), place), product) } else { product },
            );
        });
    });
    Vec::new()
}

/// The matrix of a product, in a form that the product can index.
struct Weights<'b> {
    b: &'b Builder,
    shape: Shape,
    elements: Vector,
}

impl<'b> Weights<'b> {
    fn new(b: &'b Builder, shape: Shape, elements: &Vector) -> Weights<'b> {
        let stated = Weights { b, shape, elements: elements.clone() };
        if stated.is_unrolled() { stated } else { Weights { elements: elements.in_memory(b), ..stated } }
    }

    /// Whether products index the elements by constants alone, so that constant weights fold.
    fn is_unrolled(&self) -> bool {
        self.shape.rows.max(self.shape.columns) <= UNROLL_LIMIT
    }

    fn at(&self, row: Value, column: Value) -> Value {
        self.elements.element(self.b, self.b.add(self.b.mul(row, self.shape.columns), column))
    }

    fn unrolled_product(&self, vector: &Vector) -> Vec<Value> {
        let (b, vector) = (self.b, Vector::from_values(vector.values(self.b)));
        let of_column = |column| {
            dot(b, vector.ty(), self.shape.rows, |row| [vector.element(b, row), self.at(row, column)])
        };
        (0..self.shape.columns as u32).map(Value::from).map(of_column).collect()
    }

    /// Adds row after row to the `sums`, so that the inner loop is contiguous and its rounds are independent.
    fn product_by_rows(&self, vector: &Vector, sums: &Place) {
        let (b, Shape { rows, columns }, vector) = (self.b, self.shape, vector.in_memory(self.b));
        sums.write(b, &Vector::scalar(empty_sum(vector.ty())));
        b.for_each(rows as u32, |row| {
            let x = vector.element(b, row);
            for_indices(b, columns, |column| {
                sums.set_element(b, column, b.fma(x, self.at(row, column), sums.element(b, column)))
            });
        });
    }
}
