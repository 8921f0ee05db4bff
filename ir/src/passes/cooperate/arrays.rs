//! Reads and writes the arrays that members share.

use super::homes::Homes;
use super::phases::Flag;
use crate::passes::copier::Copier;
use crate::{Array, Bounds, Buffer, Builder, Expr, Memory, Program, Stmt, Type, Value};

pub(super) struct SharedArrays<'a> {
    pub b: &'a Builder,
    /// The program that declares the arrays, and its bounds.
    pub source: &'a Program,
    pub bounds: &'a Bounds,
    pub homes: &'a Homes,
    pub lanes: u32,
    pub frame: Buffer,
    pub local: Buffer,
}

/// An element of one lane. The next lane's follows it.
#[derive(Clone, Copy)]
pub(super) struct Element {
    buffer: Buffer,
    ty: Type,
    /// Its index is the sum of these. A constant that is added last becomes part of the instruction.
    base: Value,
    offset: u32,
}

impl SharedArrays<'_> {
    /// Copies a statement if it loads from an array or stores to one, and says whether it did.
    pub(super) fn rewrite(&self, copier: &mut Copier, stmt: &Stmt, lane: Value) -> bool {
        match *stmt {
            Stmt::Let(temp, Expr::Load(Memory::Array(array), index)) => {
                let value = self.load(self.element(copier, array, index, lane), 0);
                copier.stand_for(temp, value);
            }
            Stmt::Store(Memory::Array(array), index, value) => {
                self.store(self.element(copier, array, index, lane), 0, copier.value(value))
            }
            _ => return false,
        }
        true
    }

    /// A flag of the lane that comes so many after `lane`.
    pub(super) fn flag(&self, flag: Flag, lane: Value, after: u32) -> Value {
        self.load(self.element(&Copier::new(self.b), flag.array, 0u32.into(), lane), after)
    }

    /// `index` belongs to the code that `copier` is copying.
    pub(super) fn element(&self, copier: &Copier, array: Array, index: Value, lane: Value) -> Element {
        let (b, own, (is_local, start)) = (self.b, self.source.array(array), self.homes.place(array));
        let (base, offset) = self.bounds.split(index);
        let (base, offset) = match copier.copy_of(base) {
            Some(base) if self.bounds.most(index) < own.len => (base, offset),
            _ => (b.min(copier.value(index), own.len - 1), 0),
        };
        Element {
            buffer: if is_local { self.local } else { self.frame },
            ty: own.ty,
            base: b.add(b.mul(base, self.lanes), lane),
            offset: offset * self.lanes + (start / own.ty.bytes()) as u32,
        }
    }

    /// The element of the lane that comes so many after the element's own.
    pub(super) fn load(&self, element: Element, after: u32) -> Value {
        let (b, index) = (self.b, self.b.add(element.base, element.offset + after));
        match element.ty {
            Type::Bool => b.ne(b.load(element.buffer, Type::I32, index), 0),
            ty => b.load(element.buffer, ty, index),
        }
    }

    pub(super) fn store(&self, element: Element, after: u32, value: Value) {
        let b = self.b;
        let value = if element.ty == Type::Bool { b.convert(value, Type::I32) } else { value };
        b.store(element.buffer, b.add(element.base, element.offset + after), value);
    }
}
