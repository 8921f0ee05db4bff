//! Operations on whole vectors and matrices.
//!
//! Each fixes the order in which it adds its terms, so however a pass maps it to a device, the bits are the same.

use std::sync::Arc;

use crate::op::named_enum;
use crate::{Array, Block, Builder, Expr, Memory, Operand, Rounds, Stmt, Temp, Type, Value, Var, eval};

/// A result of up to this many elements is separate scalars, which can stay in registers. A longer one is an array.
pub const UNROLL_LIMIT: usize = 16;

/// A vector of values of one type, or a matrix row after row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Elements {
    /// Separate values.
    List(Arc<[Value]>),
    /// One value, so many times.
    Splat(Value, usize),
    /// Consecutive elements of memory, as they are when they are used.
    Slice {
        /// Where they lie.
        memory: Memory,
        /// Their type.
        ty: Type,
        /// The index of the first, an `i32`.
        offset: Value,
        /// How many there are.
        len: usize,
    },
}

impl Elements {
    /// The number of elements.
    pub fn len(&self) -> usize {
        match *self {
            Elements::List(ref values) => values.len(),
            Elements::Splat(_, len) | Elements::Slice { len, .. } => len,
        }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of the elements, of which there must be one.
    pub fn ty(&self) -> Type {
        match self {
            Elements::List(values) => values[0].ty(),
            Elements::Splat(value, _) => value.ty(),
            Elements::Slice { ty, .. } => *ty,
        }
    }

    /// The values that this names: its elements, or a slice's offset.
    pub(crate) fn values(&self) -> &[Value] {
        match self {
            Elements::List(values) => values,
            Elements::Splat(value, _) | Elements::Slice { offset: value, .. } => std::slice::from_ref(value),
        }
    }

    pub(crate) fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Elements::List(values) => Arc::make_mut(values),
            Elements::Splat(value, _) | Elements::Slice { offset: value, .. } => std::slice::from_mut(value),
        }
    }

    /// The memory that a slice reads.
    pub(crate) fn memory(&self) -> Option<Memory> {
        match *self {
            Elements::Slice { memory, .. } => Some(memory),
            _ => None,
        }
    }

    fn constants(&self) -> Option<Vec<crate::Const>> {
        match *self {
            Elements::List(ref values) => values.iter().map(|value| value.as_const()).collect(),
            Elements::Splat(value, len) => Some(vec![value.as_const()?; len]),
            Elements::Slice { .. } => None,
        }
    }
}

named_enum! {
    /// A way to make one value of a vector, taking the elements from first to last.
    Reduction {
        /// The sum.
        Sum = "sum",
        /// The sum in eight interleaved parts, which up to 128 elements has the very bits of NumPy's.
        InterleavedSum = "interleaved_sum",
        /// The product.
        Product = "product",
        /// The least element by [`Min`](crate::BinaryOp::Min): a NaN hides the elements before it, and wins if last.
        Least = "least",
        /// The greatest element by [`Max`](crate::BinaryOp::Max), which treats NaN likewise.
        Greatest = "greatest",
        /// The `i32` index of the first least element. A NaN never displaces an earlier element.
        ArgMin = "argmin",
        /// The `i32` index of the first greatest element. A NaN never displaces an earlier element.
        ArgMax = "argmax",
        /// Whether any of the bools is true.
        Any = "any",
        /// Whether all of the bools are true.
        All = "all",
    }
}

impl Reduction {
    /// The parts of [`Reduction::InterleavedSum`].
    pub const PARTS: usize = 8;
}

/// The size of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
}

/// An operation on [`Elements`]. A sum of products fuses each product with its addition, in index order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayOp {
    /// One value from a vector.
    Reduce(Reduction),
    /// The sum of the products of two vectors' elements.
    Dot,
    /// A row vector times a matrix of this shape: an element for each column.
    MatrixProduct(Shape),
    /// A row vector times the transpose of a matrix of this shape: an element for each row.
    TransposedProduct(Shape),
    /// From two vectors, the matrix whose element at row `i` and column `j` is `left[i] * right[j]`.
    OuterProduct,
    /// Rounds each element of that matrix, and adds it to what the destination array holds.
    AddOuterProduct,
}

impl ArrayOp {
    /// The type and the number of the results, or why the operation is not defined on these operands.
    pub(crate) fn results(self, operands: &[Elements]) -> Result<(Type, usize), String> {
        let lens: Vec<usize> = operands.iter().map(Elements::len).collect();
        let fits = |shape: Shape, len: usize| shape.rows.checked_mul(shape.columns) == Some(len);
        let len = match (self, &lens[..]) {
            _ if lens.contains(&0) => None,
            (ArrayOp::Reduce(_), [_]) => Some(1),
            (ArrayOp::Dot, [left, right]) if left == right => Some(1),
            (ArrayOp::MatrixProduct(shape), &[vector, matrix])
                if vector == shape.rows && fits(shape, matrix) =>
            {
                Some(shape.columns)
            }
            (ArrayOp::TransposedProduct(shape), &[vector, matrix])
                if vector == shape.columns && fits(shape, matrix) =>
            {
                Some(shape.rows)
            }
            (ArrayOp::OuterProduct | ArrayOp::AddOuterProduct, &[left, right]) => left.checked_mul(right),
            _ => None,
        };
        let len = len.ok_or_else(|| format!("{self} is not defined on operands of the lengths {lens:?}"))?;
        let ty = operands[0].ty();
        if let Some(other) = operands.iter().map(Elements::ty).find(|other| *other != ty) {
            return Err(format!("an operand is {other}, not {ty}"));
        }
        match self {
            ArrayOp::Reduce(Reduction::Any | Reduction::All) => (ty == Type::Bool).then_some(ty),
            ArrayOp::Reduce(Reduction::ArgMin | Reduction::ArgMax) => (ty != Type::Bool).then_some(Type::I32),
            ArrayOp::Reduce(_) => (ty != Type::Bool).then_some(ty),
            _ => ty.is_float().then_some(ty),
        }
        .map(|result| (result, len))
        .ok_or_else(|| format!("{self} is not defined on {ty}"))
    }
}

/// An array operation, with its operands and the place for its results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayStmt {
    /// What it computes.
    pub op: ArrayOp,
    /// One or two, of one type. A product's vector comes before its matrix.
    pub operands: Vec<Elements>,
    /// Where the results go.
    pub destination: Destination,
}

/// Where the results of an array operation go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// A new temporary for each, up to [`UNROLL_LIMIT`].
    Temps(Vec<Temp>),
    /// The whole of an array that no operand reads.
    Array(Array),
}

/// Element-wise work: computes a value at each index, and stores the values side by side.
///
/// Unlike a `for`, no round can see what another has done, except that draws follow each other in index order.
/// So a pass may share the rounds out among lanes or threads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Each {
    /// A uniform `i32` that counts from 0.
    pub index: Temp,
    /// The number of elements, at least 1.
    pub len: u32,
    /// Only defines temporaries, and does not read `memory`.
    pub body: Block,
    /// The element, which may be defined in the body.
    pub value: Value,
    /// Where the elements go.
    pub memory: Memory,
    /// The index there of the first element, an `i32`.
    pub offset: Value,
}

impl Each {
    /// A statement of the body that breaks its rule, if there is one.
    pub(crate) fn misfit(&self) -> Option<&Stmt> {
        self.body.iter().find(|stmt| match stmt {
            Stmt::Let(_, Expr::Load(memory, _)) => *memory == self.memory,
            Stmt::Let(_, expr) => matches!(expr, Expr::Increment(..) | Expr::Count(_)),
            Stmt::Diffuse(..) => false,
            Stmt::Array(inner) => {
                matches!(inner.destination, Destination::Array(_))
                    || inner.operands.iter().any(|operand| operand.memory() == Some(self.memory))
            }
            _ => true,
        })
    }

    /// Whether the rounds are independent, though the body may have branches, loops and variables from `first_own` on.
    fn keeps_to_itself(&self, first_own: Var) -> bool {
        let mut keeps = true;
        for outer in &self.body {
            outer.walk(&mut |stmt| {
                keeps &= match *stmt {
                    Stmt::Let(_, Expr::Load(memory, _)) => memory != self.memory,
                    Stmt::Let(_, expr) => {
                        !matches!(expr, Expr::Draw(..) | Expr::Increment(..) | Expr::Count(_))
                    }
                    Stmt::Set(var, _) => var >= first_own,
                    Stmt::If { .. }
                    | Stmt::Loop { long: false, .. }
                    | Stmt::For { rounds: Rounds::InTurn, .. } => true,
                    _ => false,
                }
            });
        }
        keeps
    }

    /// The `for` loop that does the same.
    pub(crate) fn into_loop(self, b: &Builder, rounds: Rounds) -> Stmt {
        let Each { index, len, mut body, value, memory, offset } = self;
        body.extend(b.block(|| b.store(memory, b.add(offset, Value::from(index)), value)).0);
        Stmt::For { index, count: len, rounds, body }
    }
}

impl Builder {
    /// The results of an array operation.
    ///
    /// # Panics
    ///
    /// If the operation is not defined on the operands, which is a bug in the caller.
    pub fn array_op(&self, op: ArrayOp, operands: Vec<Elements>) -> Elements {
        let (ty, len) = op.results(&operands).unwrap_or_else(|message| panic!("{message}"));
        if len > UNROLL_LIMIT {
            let array = self.array(op.name(), ty, len as u32);
            self.array_op_into(op, operands, array);
            return Elements::Slice { memory: array.into(), ty, offset: 0u32.into(), len };
        }
        if let Some(constants) = operands.iter().map(Elements::constants).collect::<Option<Vec<_>>>() {
            return Elements::List(eval::array(op, &constants).into_iter().map(Value::from).collect());
        }
        let temps: Vec<Temp> = (0..len).map(|_| self.temp(ty)).collect();
        let results = Elements::List(temps.iter().map(|&temp| temp.into()).collect());
        self.emit(Stmt::Array(ArrayStmt { op, operands, destination: Destination::Temps(temps) }.into()));
        results
    }

    /// Appends an array operation whose results go to an array.
    pub fn array_op_into(&self, op: ArrayOp, operands: Vec<Elements>, array: Array) {
        self.emit(Stmt::Array(ArrayStmt { op, operands, destination: Destination::Array(array) }.into()));
    }

    /// Computes `element` at each index below `len`, which is at least 1, and stores the results from `offset` on.
    /// `memory` says where, given their type.
    ///
    /// This writes an [`Each`] if the code that `element` writes keeps to its rule, and a `for` loop otherwise. That loop
    /// is spread if the code sets only variables that it has declared itself, and has no other effect.
    pub fn each(
        &self,
        len: u32,
        element: impl FnOnce(Value) -> Value,
        memory: impl FnOnce(Type) -> Memory,
        offset: impl Operand,
    ) -> Elements {
        let (index, offset) = (self.temp(Type::I32), offset.typed(Type::I32));
        let first_own = self.next_var();
        let (body, value) = self.block(|| element(index.into()));
        let (ty, memory) = (value.ty(), memory(value.ty()));
        let each = Each { index, len, body, value, memory, offset };
        let rounds = if each.keeps_to_itself(first_own) { Rounds::Spread(1) } else { Rounds::InTurn };
        self.emit(if each.misfit().is_none() {
            Stmt::Each(each.into())
        } else {
            each.into_loop(self, rounds)
        });
        Elements::Slice { memory, ty, offset, len: len as usize }
    }
}
