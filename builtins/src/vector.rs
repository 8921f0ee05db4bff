//! Vectors whose code does not grow with their length.

use std::rc::Rc;

use psyforge_ir::{Builder, Memory, Operand, Type, Value};

/// Vectors up to this length are separate scalars. Longer ones are arrays, worked on by loops.
pub const UNROLL_LIMIT: usize = 16;

/// An immutable sequence of values of one type.
///
/// Like a [`Value`], it may be used only within the block that made it. Reductions take the elements
/// in a fixed order, so unrolled and looped code give the same bits. Mismatched lengths, and reductions
/// of an empty vector, are bugs in the caller, and panic.
#[derive(Clone, Debug)]
pub struct Vector {
    elements: Elements,
    len: usize,
}

#[derive(Clone, Debug)]
enum Elements {
    Scalars(Rc<[Value]>),
    Splat(Value),
    View { memory: Memory, ty: Type, offset: Value },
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
        Vector { len: values.len(), elements: Elements::Scalars(values.into()) }
    }

    /// A vector of length 1.
    pub fn scalar(value: Value) -> Vector {
        Vector::splat(value, 1)
    }

    /// One value, `len` times.
    pub fn splat(value: Value, len: usize) -> Vector {
        Vector { elements: Elements::Splat(value), len }
    }

    /// Elements of memory from `offset` on. They are loaded at each use, so they must not change meanwhile.
    pub fn view(memory: impl Into<Memory>, ty: Type, offset: Value, len: usize) -> Vector {
        Vector { elements: Elements::View { memory: memory.into(), ty, offset }, len }
    }

    /// The results of `f` at each `i32` index, computed here and in order, so `f` may have effects.
    pub fn generate(b: &Builder, len: usize, mut f: impl FnMut(Value) -> Value) -> Vector {
        if len <= UNROLL_LIMIT {
            return Vector::from_values((0..len as u32).map(|index| f(index.into())).collect());
        }
        let mut result = None;
        b.for_each(len as u32, |index| {
            let value = f(index);
            let array = b.array("vector", value.ty(), len as u32);
            b.store(array, index, value);
            result = Some(Vector::view(array, value.ty(), 0u32.into(), len));
        });
        result.expect("a loop's body is written once")
    }

    /// The parts, one after another.
    pub fn concat(b: &Builder, parts: &[Vector]) -> Vector {
        let parts: Vec<_> = parts.iter().filter(|part| !part.is_empty()).collect();
        let len = parts.iter().map(|part| part.len).sum();
        match parts[..] {
            [only] => only.clone(),
            [first, ..] if len > UNROLL_LIMIT => {
                let array = b.array("joined", first.ty(), len as u32);
                let mut offset = 0;
                for part in parts {
                    part.store_to(b, array, offset.into());
                    offset += part.len as u32;
                }
                Vector::view(array, first.ty(), 0u32.into(), len)
            }
            _ => Vector::from_values(parts.iter().flat_map(|part| part.values(b)).collect()),
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The type of the elements, of which there must be one.
    pub fn ty(&self) -> Type {
        match &self.elements {
            Elements::Scalars(values) => values[0].ty(),
            Elements::Splat(value) => value.ty(),
            Elements::View { ty, .. } => *ty,
        }
    }

    /// The element at a constant or run-time index. A vector of length 1 has its element at every index.
    pub fn element(&self, b: &Builder, index: impl Operand) -> Value {
        let index = if self.len == 1 { 0u32.into() } else { index.typed(Type::I32) };
        match self.elements {
            Elements::Scalars(ref values) => pick(b, values, index),
            Elements::Splat(value) => value,
            Elements::View { memory, ty, offset } => b.load(memory, ty, b.add(offset, index)),
        }
    }

    /// Every element as a value of its own. The code grows with the length.
    pub fn values(&self, b: &Builder) -> Vec<Value> {
        (0..self.len).map(|index| self.element(b, index)).collect()
    }

    /// The `len` elements from `start` on.
    pub fn slice(&self, b: &Builder, start: usize, len: usize) -> Vector {
        assert!(start + len <= self.len, "no {len} elements from {start} in a vector of {}", self.len);
        match self.elements {
            Elements::Scalars(ref values) => Vector::from_values(values[start..start + len].to_vec()),
            Elements::Splat(value) => Vector::splat(value, len),
            Elements::View { memory, ty, offset } => Vector::view(memory, ty, b.add(offset, start), len),
        }
    }

    /// Writes the elements to memory from `offset` on.
    pub fn store_to(&self, b: &Builder, memory: impl Into<Memory>, offset: Value) {
        let memory = memory.into();
        let store = |index: Value| b.store(memory, b.add(offset, index), self.element(b, index));
        match self.elements {
            Elements::Scalars(_) => (0..self.len as u32).map(Value::from).for_each(store),
            _ => for_indices(b, self.len, store),
        }
    }

    /// Applies `f` to each element, here and in order.
    pub fn map(&self, b: &Builder, mut f: impl FnMut(Value) -> Value) -> Vector {
        let source = self.indexable(b);
        Vector::generate(b, self.len, |index| f(source.element(b, index)))
    }

    /// Applies `f` to each pair of elements, here and in order. A vector of length 1 is broadcast.
    pub fn zip(&self, b: &Builder, other: &Vector, mut f: impl FnMut(Value, Value) -> Value) -> Vector {
        let (left, right) = self.paired(b, other);
        Vector::generate(b, left.len, |index| f(left.element(b, index), right.element(b, index)))
    }

    /// Folds `f`, which takes the result so far and an element, over the vector.
    pub fn fold(&self, b: &Builder, start: Value, mut f: impl FnMut(Value, Value) -> Value) -> Value {
        let source = self.indexable(b);
        fold_indices(b, self.len, start, |total, index| f(total, source.element(b, index)))
    }

    /// The sum of the elements.
    pub fn sum(&self, b: &Builder) -> Value {
        self.reduce(b, |total, x| b.add(total, x))
    }

    /// The sum in eight interleaved parts, which up to 128 elements has the very bits of NumPy's.
    pub fn interleaved_sum(&self, b: &Builder) -> Value {
        const PARTS: usize = 8;
        if self.len < PARTS {
            return self.sum(b);
        }
        let (source, rounds) = (self.indexable(b), self.len / PARTS);
        let [p0, p1, p2, p3, p4, p5, p6, p7] = std::array::from_fn(|part| {
            let add =
                |total, round| b.add(total, source.element(b, b.add(b.mul(round, PARTS), PARTS + part)));
            fold_indices(b, rounds - 1, source.element(b, part), add)
        });
        let whole = b.add(b.add(b.add(p0, p1), b.add(p2, p3)), b.add(b.add(p4, p5), b.add(p6, p7)));
        source.slice(b, rounds * PARTS, self.len % PARTS).fold(b, whole, |total, x| b.add(total, x))
    }

    /// The product of the elements.
    pub fn product(&self, b: &Builder) -> Value {
        self.reduce(b, |total, x| b.mul(total, x))
    }

    /// The greatest element, by the IR's `Max`: a NaN hides the elements before it, and wins if last.
    pub fn max(&self, b: &Builder) -> Value {
        self.reduce(b, |best, x| b.max(best, x))
    }

    /// The least element, by the IR's `Min`: a NaN hides the elements before it, and wins if last.
    pub fn min(&self, b: &Builder) -> Value {
        self.reduce(b, |best, x| b.min(best, x))
    }

    /// Whether any of these bools is true.
    pub fn any(&self, b: &Builder) -> Value {
        self.fold(b, false.into(), |found, x| b.or(found, x))
    }

    /// Whether all of these bools are true.
    pub fn all(&self, b: &Builder) -> Value {
        self.fold(b, true.into(), |holds, x| b.and(holds, x))
    }

    /// The `i32` index of the first greatest element. A NaN never displaces an earlier element.
    pub fn argmax(&self, b: &Builder) -> Value {
        self.index_of_best(b, |x, best| b.gt(x, best))
    }

    /// The `i32` index of the first least element. A NaN never displaces an earlier element.
    pub fn argmin(&self, b: &Builder) -> Value {
        self.index_of_best(b, |x, best| b.lt(x, best))
    }

    /// The sum of products, each fused with its addition. A vector of length 1 is broadcast.
    pub fn dot(&self, b: &Builder, other: &Vector) -> Value {
        let (left, right) = self.paired(b, other);
        fold_indices(b, left.len, empty_sum(self.ty()), |total, index| {
            b.fma(left.element(b, index), right.element(b, index), total)
        })
    }

    /// This vector if it has `len` elements, or its one element that many times.
    pub fn broadcast(&self, b: &Builder, len: usize) -> Vector {
        if self.len == 1 {
            return Vector::splat(self.element(b, 0), len);
        }
        assert_eq!(self.len, len, "a vector has the wrong length");
        self.clone()
    }

    /// The same elements in a form that a loop over them can index cheaply.
    pub(crate) fn indexable(&self, b: &Builder) -> Vector {
        if self.len > UNROLL_LIMIT { self.in_memory(b) } else { self.clone() }
    }

    /// The same elements in a form that any run-time index can reach cheaply.
    pub(crate) fn in_memory(&self, b: &Builder) -> Vector {
        if self.len <= 1 || !matches!(self.elements, Elements::Scalars(_)) {
            return self.clone();
        }
        let array = b.array("spilled", self.ty(), self.len as u32);
        self.store_to(b, array, 0u32.into());
        Vector::view(array, self.ty(), 0u32.into(), self.len)
    }

    fn paired(&self, b: &Builder, other: &Vector) -> (Vector, Vector) {
        let len = if self.len == 1 { other.len } else { self.len };
        (self.broadcast(b, len).indexable(b), other.broadcast(b, len).indexable(b))
    }

    fn reduce(&self, b: &Builder, f: impl FnMut(Value, Value) -> Value) -> Value {
        assert!(!self.is_empty(), "an empty vector cannot be reduced");
        self.slice(b, 1, self.len - 1).fold(b, self.element(b, 0), f)
    }

    fn index_of_best(&self, b: &Builder, beats: impl Fn(Value, Value) -> Value) -> Value {
        let source = self.indexable(b);
        let best = b.local("best", source.element(b, 0));
        fold_indices(b, self.len - 1, 0u32.into(), |winner, previous| {
            let index = b.add(previous, 1);
            let (x, so_far) = (source.element(b, index), b.get(best));
            let better = beats(x, so_far);
            b.set(best, b.select(better, x, so_far));
            b.select(better, index, winner)
        })
    }
}

/// Negative zero: adding it changes no bit, so the builder turns the first FMA of a sum into a product.
pub(crate) fn empty_sum(ty: Type) -> Value {
    Value::number(ty, -0.0)
}
