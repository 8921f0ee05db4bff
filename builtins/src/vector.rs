//! Vectors whose code does not grow with their length.

use psyforge_ir::{Array, ArrayOp, Builder, Elements, Memory, Operand, Reduction, Type, UNROLL_LIMIT, Value};

/// An immutable sequence of values of one type.
///
/// Up to [`UNROLL_LIMIT`] elements are separate scalars. More are an array, worked on by the IR's array operations.
/// Like a [`Value`], a vector may be used only within the block that made it. Mismatched lengths, and reductions
/// of an empty vector, are bugs in the caller, and panic.
#[derive(Clone, Debug)]
pub struct Vector {
    elements: Elements,
}

impl From<Elements> for Vector {
    fn from(elements: Elements) -> Vector {
        Vector { elements }
    }
}

macro_rules! reductions {
    ($($method:ident => $reduction:ident,)*) => {$(
        #[doc = concat!("See [`Reduction::", stringify!($reduction), "`].")]
        pub fn $method(&self, b: &Builder) -> Value {
            self.reduce(b, Reduction::$reduction)
        }
    )*};
}

/// Runs `body` with each index below `len`: constants if there are few, else a loop's index.
pub(crate) fn for_indices(b: &Builder, len: usize, mut body: impl FnMut(Value)) {
    match len {
        ..=UNROLL_LIMIT => (0..len as u32).for_each(|index| body(index.into())),
        _ => b.for_each(len as u32, body),
    }
}

/// Folds `step` over the indices below `len`.
pub(crate) fn fold_indices(
    b: &Builder,
    len: usize,
    start: Value,
    mut step: impl FnMut(Value, Value) -> Value,
) -> Value {
    if len <= UNROLL_LIMIT {
        return (0..len as u32).fold(start, |total, index| step(total, index.into()));
    }
    let total = b.local("total", start);
    b.for_each(len as u32, |index| b.update(total, |total| step(total, index)));
    b.get(total)
}

/// The element at an index that may be known only at run time. As in memory, past the end is the last.
pub(crate) fn pick(b: &Builder, values: &[Value], index: Value) -> Value {
    let (&last, others) = values.split_last().expect("an empty vector has no element");
    match index.as_const() {
        Some(known) => others.get(known.bits() as usize).copied().unwrap_or(last),
        None => (others.iter().enumerate())
            .rfold(last, |later, (i, &value)| b.select(b.eq(index, i), value, later)),
    }
}

impl Vector {
    /// The vector of these values.
    pub fn from_values(values: Vec<Value>) -> Vector {
        Elements::List(values.into()).into()
    }

    /// A vector of length 1.
    pub fn scalar(value: Value) -> Vector {
        Vector::splat(value, 1)
    }

    /// One value, `len` times.
    pub fn splat(value: Value, len: usize) -> Vector {
        Elements::Splat(value, len).into()
    }

    /// Elements of memory from `offset` on. They are loaded at each use, so they must not change meanwhile.
    pub fn view(memory: impl Into<Memory>, ty: Type, offset: Value, len: usize) -> Vector {
        Elements::Slice { memory: memory.into(), ty, offset, len }.into()
    }

    /// The results of `f` at each `i32` index, computed here and in order, so `f` may have effects.
    pub fn generate(b: &Builder, len: usize, mut f: impl FnMut(Value) -> Value) -> Vector {
        if len <= UNROLL_LIMIT {
            return Vector::from_values((0..len as u32).map(|index| f(index.into())).collect());
        }
        b.each(len as u32, f, |ty| b.array("vector", ty, len as u32).into(), 0).into()
    }

    /// The parts, one after another.
    pub fn concat(b: &Builder, parts: &[Vector]) -> Vector {
        let parts: Vec<_> = parts.iter().filter(|part| !part.is_empty()).collect();
        let len = parts.iter().map(|part| part.len()).sum();
        match parts[..] {
            [only] => only.clone(),
            [first, ..] if len > UNROLL_LIMIT => {
                let array = b.array("joined", first.ty(), len as u32);
                let mut offset = 0;
                for part in parts {
                    part.store_to(b, array, offset.into());
                    offset += part.len() as u32;
                }
                Vector::view(array, first.ty(), 0u32.into(), len)
            }
            _ => Vector::from_values(parts.iter().flat_map(|part| part.values(b)).collect()),
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// The type of the elements, of which there must be one.
    pub fn ty(&self) -> Type {
        self.elements.ty()
    }

    /// The element at a constant or run-time index. A vector of length 1 has its element at every index.
    pub fn element(&self, b: &Builder, index: impl Operand) -> Value {
        let index = if self.len() == 1 { 0u32.into() } else { index.typed(Type::I32) };
        match self.elements {
            Elements::List(ref values) => pick(b, values, index),
            Elements::Splat(value, _) => value,
            Elements::Slice { memory, ty, offset, .. } => b.load(memory, ty, b.add(offset, index)),
        }
    }

    /// Every element as a value of its own. The code grows with the length.
    pub fn values(&self, b: &Builder) -> Vec<Value> {
        (0..self.len()).map(|index| self.element(b, index)).collect()
    }

    /// The `len` elements from `start` on.
    pub fn slice(&self, b: &Builder, start: usize, len: usize) -> Vector {
        assert!(start + len <= self.len(), "no {len} elements from {start} in a vector of {}", self.len());
        match self.elements {
            Elements::List(ref values) => Vector::from_values(values[start..start + len].to_vec()),
            Elements::Splat(value, _) => Vector::splat(value, len),
            Elements::Slice { memory, ty, offset, .. } => Vector::view(memory, ty, b.add(offset, start), len),
        }
    }

    /// Writes the elements to memory from `offset` on.
    pub fn store_to(&self, b: &Builder, memory: impl Into<Memory>, offset: Value) {
        let memory = memory.into();
        if self.len() > UNROLL_LIMIT && !matches!(self.elements, Elements::List(_)) {
            b.each(self.len() as u32, |index| self.element(b, index), |_| memory, offset);
        } else {
            (0..self.len()).for_each(|index| b.store(memory, b.add(offset, index), self.element(b, index)));
        }
    }

    /// Applies `f` to each element, here and in order.
    pub fn map(&self, b: &Builder, mut f: impl FnMut(Value) -> Value) -> Vector {
        let source = self.indexable(b);
        Vector::generate(b, self.len(), |index| f(source.element(b, index)))
    }

    /// Applies `f` to each pair of elements, here and in order. A vector of length 1 is broadcast.
    pub fn zip(&self, b: &Builder, other: &Vector, mut f: impl FnMut(Value, Value) -> Value) -> Vector {
        let (left, right) = self.paired(b, other);
        Vector::generate(b, left.len(), |index| f(left.element(b, index), right.element(b, index)))
    }

    /// Folds `f`, which takes the result so far and an element, over the vector.
    pub fn fold(&self, b: &Builder, start: Value, mut f: impl FnMut(Value, Value) -> Value) -> Value {
        let source = self.indexable(b);
        fold_indices(b, self.len(), start, |total, index| f(total, source.element(b, index)))
    }

    reductions! {
        sum => Sum,
        interleaved_sum => InterleavedSum,
        product => Product,
        min => Least,
        max => Greatest,
        argmin => ArgMin,
        argmax => ArgMax,
        any => Any,
        all => All,
    }

    /// The sum of products, each fused with its addition. A vector of length 1 is broadcast.
    pub fn dot(&self, b: &Builder, other: &Vector) -> Value {
        let (left, right) = self.paired(b, other);
        left.combine(b, ArrayOp::Dot, &right).element(b, 0)
    }

    /// This vector if it has `len` elements, or its one element that many times.
    pub fn broadcast(&self, b: &Builder, len: usize) -> Vector {
        if self.len() == 1 {
            return Vector::splat(self.element(b, 0), len);
        }
        assert_eq!(self.len(), len, "a vector has the wrong length");
        self.clone()
    }

    /// The same elements in a form that a loop over them can index cheaply.
    pub(crate) fn indexable(&self, b: &Builder) -> Vector {
        if self.len() > UNROLL_LIMIT { self.in_memory(b) } else { self.clone() }
    }

    /// The same elements in a form that any run-time index can reach cheaply.
    pub(crate) fn in_memory(&self, b: &Builder) -> Vector {
        if self.len() <= 1 || !matches!(self.elements, Elements::List(_)) {
            return self.clone();
        }
        let array = b.array("spilled", self.ty(), self.len() as u32);
        self.store_to(b, array, 0u32.into());
        Vector::view(array, self.ty(), 0u32.into(), self.len())
    }

    fn paired(&self, b: &Builder, other: &Vector) -> (Vector, Vector) {
        let len = if self.len() == 1 { other.len() } else { self.len() };
        (self.broadcast(b, len).indexable(b), other.broadcast(b, len).indexable(b))
    }

    /// An array operation on this vector and another.
    pub(crate) fn combine(&self, b: &Builder, op: ArrayOp, other: &Vector) -> Vector {
        b.array_op(op, vec![self.elements.clone(), other.elements.clone()]).into()
    }

    /// The same, with the results in an array.
    pub(crate) fn combine_into(&self, b: &Builder, op: ArrayOp, other: &Vector, array: Array) {
        b.array_op_into(op, vec![self.elements.clone(), other.elements.clone()], array);
    }

    fn reduce(&self, b: &Builder, reduction: Reduction) -> Value {
        match (self.len(), reduction) {
            (0, Reduction::Any | Reduction::All) => (reduction == Reduction::All).into(),
            (1, Reduction::ArgMin | Reduction::ArgMax) => 0u32.into(),
            (1, _) => self.element(b, 0),
            _ => Vector::from(b.array_op(ArrayOp::Reduce(reduction), vec![self.elements.clone()]))
                .element(b, 0),
        }
    }
}
