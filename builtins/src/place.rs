//! Mutable storage for a vector.

use std::rc::Rc;

use psyforge_ir::{Array, ArrayOp, Buffer, Builder, Location, Operand, Type, UNROLL_LIMIT, Value, Var};

use crate::Vector;

/// Holds a vector: in variables up to [`UNROLL_LIMIT`] elements, else in an array.
///
/// A clone names the same storage. It holds no particular values until it is written.
#[derive(Clone, Debug)]
pub struct Place {
    slots: Slots,
    ty: Type,
    len: usize,
}

#[derive(Clone, Debug)]
enum Slots {
    Vars(Rc<[Var]>),
    Array(Array),
}

impl Place {
    /// Declares room for `len` elements.
    pub fn new(b: &Builder, name: &str, ty: Type, len: usize) -> Place {
        let slots = match len {
            1 => Slots::Vars([b.var(name, ty)].into()),
            ..=UNROLL_LIMIT => {
                Slots::Vars((0..len).map(|index| b.var(&format!("{name}[{index}]"), ty)).collect())
            }
            _ => Slots::Array(b.array(name, ty, len as u32)),
        };
        Place { slots, ty, len }
    }

    /// The place that is the whole of an array.
    pub(crate) fn of_array(array: Array, ty: Type, len: usize) -> Place {
        Place { slots: Slots::Array(array), ty, len }
    }

    /// The place that has a variable for each element.
    pub(crate) fn of_vars(vars: Vec<Var>, ty: Type) -> Place {
        Place { len: vars.len(), slots: Slots::Vars(vars.into()), ty }
    }

    /// The variables, or the array, that hold the elements.
    pub(crate) fn locations(&self) -> Vec<Location> {
        match &self.slots {
            Slots::Vars(vars) => vars.iter().copied().map(Location::Var).collect(),
            Slots::Array(array) => vec![Location::Memory((*array).into())],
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

    /// The type of the elements.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// A snapshot of the contents, which later writes do not change.
    pub fn read(&self, b: &Builder) -> Vector {
        self.view(b).map(b, |element| element)
    }

    /// The contents without a copy, valid until the next write.
    pub fn view(&self, b: &Builder) -> Vector {
        match &self.slots {
            Slots::Vars(vars) => Vector::from_values(vars.iter().map(|&var| b.get(var)).collect()),
            Slots::Array(array) => Vector::view(*array, self.ty, 0u32.into(), self.len),
        }
    }

    /// Replaces the contents. A vector of length 1 is broadcast.
    pub fn write(&self, b: &Builder, vector: &Vector) {
        let vector = vector.broadcast(b, self.len);
        match &self.slots {
            Slots::Vars(vars) => {
                vars.iter().zip(vector.values(b)).for_each(|(&var, value)| b.set(var, value))
            }
            Slots::Array(array) => vector.store_to(b, *array, 0u32.into()),
        }
    }

    /// Adds `left[i] * right[j]` to the element at row `i` and column `j` of the matrix that the place holds.
    pub fn add_outer_product(&self, b: &Builder, left: &Vector, right: &Vector) {
        match self.slots {
            Slots::Array(array) => left.combine_into(b, ArrayOp::AddOuterProduct, right, array),
            Slots::Vars(_) => {
                let products = left.combine(b, ArrayOp::OuterProduct, right);
                self.write(b, &self.view(b).zip(b, &products, |sum, product| b.add(sum, product)));
            }
        }
    }

    /// The only element.
    pub fn get(&self, b: &Builder) -> Value {
        assert_eq!(self.len, 1, "only a place of one element holds a scalar");
        self.element(b, 0)
    }

    /// Replaces the only element.
    pub fn set(&self, b: &Builder, value: impl Operand) {
        assert_eq!(self.len, 1, "only a place of one element holds a scalar");
        self.set_element(b, 0, value.typed(self.ty));
    }

    /// The element at a constant or run-time index. Past the end means the last.
    pub fn element(&self, b: &Builder, index: impl Operand) -> Value {
        match (&self.slots, index.typed(Type::I32)) {
            (Slots::Vars(vars), Value::Const(known)) => {
                b.get(vars[(known.bits() as usize).min(self.len - 1)])
            }
            (_, index) => self.view(b).element(b, index),
        }
    }

    /// Replaces the element at a constant or run-time index. Past the end means the last.
    pub fn set_element(&self, b: &Builder, index: impl Operand, value: Value) {
        let index = if self.len == 1 { 0u32.into() } else { index.typed(Type::I32) };
        match &self.slots {
            Slots::Array(array) => b.store(*array, index, value),
            Slots::Vars(vars) => {
                let index = b.min(index, self.len - 1);
                for (position, &var) in vars.iter().enumerate() {
                    let chosen = b.eq(index, position);
                    match chosen.as_bool() {
                        Some(true) => b.set(var, value),
                        Some(false) => {}
                        None => b.update(var, |old| b.select(chosen, value, old)),
                    }
                }
            }
        }
    }

    /// The `len` elements from a run-time index on, valid until the next write.
    pub fn view_at(&self, b: &Builder, start: Value, len: usize) -> Vector {
        match &self.slots {
            Slots::Vars(_) => Vector::generate(b, len, |index| self.element(b, b.add(start, index))),
            Slots::Array(array) => Vector::view(*array, self.ty, start, len),
        }
    }

    /// Replaces the elements from a run-time index on.
    pub fn write_at(&self, b: &Builder, start: Value, vector: &Vector) {
        match &self.slots {
            Slots::Vars(_) => (vector.values(b).into_iter().enumerate())
                .for_each(|(index, value)| self.set_element(b, b.add(start, index), value)),
            Slots::Array(array) => vector.store_to(b, *array, start),
        }
    }

    /// Fills the place from a buffer. The offset counts elements of the place's type.
    pub fn load_from(&self, b: &Builder, buffer: Buffer, offset: Value) {
        self.write(b, &Vector::view(buffer, self.ty, offset, self.len));
    }

    /// Copies the contents to a buffer. The offset counts elements of the place's type.
    pub fn store_to(&self, b: &Builder, buffer: Buffer, offset: Value) {
        self.view(b).store_to(b, buffer, offset);
    }
}
