//! Loads and stores, with every index clamped to its memory.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::InstructionOpcode as Op;
use inkwell::{AtomicOrdering, AtomicRMWBinOp};
use psyforge_ir::{Access, Array, Buffer, Memory, Type, Value};

use super::Emitter;
use super::instructions::{Ty, Val, returned};
use crate::error::Result;

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn load(&self, memory: Memory, index: Value, ty: Type) -> Result<Val<'ctx>> {
        if let Some(element) = self.load_in_quad(memory, index, ty)? {
            return Ok(element);
        }
        let (code, element, alignment) = (&self.code, self.stored_type(ty), self.alignment(ty));
        let (base, index) = self.locate(memory, index, ty)?;
        let stored = match memory {
            _ if index.is_vector_value() => self.gather(element, base, index, alignment)?,
            Memory::Array(_) => {
                let row = code.vector_type(element, self.width);
                code.load_aligned(row, self.element_address(element, base, index)?, alignment)?
            }
            Memory::Buffer(buffer) => {
                let value =
                    code.load_aligned(element, self.element_address(element, base, index)?, alignment)?;
                match self.program.buffer(buffer).access {
                    Access::Write => {}
                    // The kernel itself fills the copy in local memory.
                    Access::Shared if self.target.is_gpu() => {}
                    Access::Shared | Access::Read => code.mark_invariant(value)?,
                }
                value
            }
        };
        if ty == Type::Bool { self.truth(self.predicate(stored)?) } else { Ok(stored) }
    }

    pub(super) fn store(&self, memory: Memory, index: Value, value: Value) -> Result<()> {
        let (code, ty) = (&self.code, value.ty());
        let (element, alignment) = (self.stored_type(ty), self.alignment(ty));
        let is_at_item = matches!(index, Value::Temp(index) if self.item_indices.contains(&index));
        let (base, index) = self.locate(memory, index, ty)?;
        let value = match ty {
            Type::Bool => code.convert(Op::SExt, self.predicate(self.value(value)?)?, Type::I32)?,
            _ => self.value(value)?,
        };
        let store_one =
            |index, value| code.store_aligned(self.element_address(element, base, index)?, value, alignment);
        let scatter = || self.for_each_lane([index, value], |_, [index, value]| store_one(index, value));
        match memory {
            _ if self.width == 1 => store_one(index, value),
            Memory::Buffer(_) if is_at_item => self.store_if_consecutive(base, index, value, scatter),
            Memory::Array(_) if !index.is_vector_value() => {
                let (address, mut row) = (self.element_address(element, base, index)?, self.widen(value)?);
                if let Some(mask) = self.mask {
                    row = self.choose(mask, row, code.load_aligned(row.get_type(), address, alignment)?)?;
                }
                code.store_aligned(address, row, alignment)
            }
            _ => scatter(),
        }
    }

    /// Adds 1 for each lane that is on, and gives each a number of its own.
    pub(super) fn increment(&self, buffer: Buffer, index: u32) -> Result<Val<'ctx>> {
        let add = |amount| self.accumulate(buffer, index, amount);
        match self.width {
            1 => add(self.code.int(32, 1)),
            _ => self.code.op(Op::Add, self.widen(add(self.count(self.active()?)?)?)?, self.rank()?),
        }
    }

    /// Atomically adds a scalar, and gives the value before.
    pub(super) fn accumulate(&self, buffer: Buffer, index: u32, amount: Val<'ctx>) -> Result<Val<'ctx>> {
        let (base, index) = self.locate(buffer.into(), index.into(), Type::I32)?;
        let address = self.element_address(self.code.int_type(32), base, index)?.into_pointer_value();
        // On a processor each group has a control buffer of its own, which comes last. A lock would stall the pipeline.
        if !self.target.is_gpu() && buffer.0 as usize + 1 == self.program.buffers.len() {
            let before = self.code.load_aligned(self.code.int_type(32), address.into(), 4)?;
            self.code.store_aligned(address.into(), self.code.op(Op::Add, before, amount)?, 4)?;
            return Ok(before);
        }
        let (add, relaxed) = (AtomicRMWBinOp::Add, AtomicOrdering::Monotonic);
        Ok(self.code.builder.build_atomicrmw(add, address, amount.into_int_value(), relaxed)?.into())
    }

    fn gather(
        &self,
        element: Ty<'ctx>,
        base: Val<'ctx>,
        index: Val<'ctx>,
        alignment: u32,
    ) -> Result<Val<'ctx>> {
        let code = &self.code;
        if !self.target.has_gather() {
            let load = |[index]: [Val<'ctx>; 1]| {
                code.load_aligned(element, self.element_address(element, base, index)?, alignment)
            };
            return self.lane_by_lane(element, [index], load);
        }
        let (ty, addresses) = (code.vector_type(element, self.width), code.address(element, base, index));
        let args = [addresses, self.predicate(self.active()?)?, ty.const_zero()];
        let call = code.call("llvm.masked.gather", &[ty, addresses.get_type()], &args)?;
        let align =
            code.context.create_enum_attribute(Attribute::get_named_enum_kind_id("align"), alignment.into());
        call.add_attribute(AttributeLoc::Param(0), align);
        returned(call)
    }

    /// Where a memory starts, and the index from there, which is below 2^31.
    fn locate(&self, memory: Memory, index: Value, ty: Type) -> Result<(Val<'ctx>, Val<'ctx>)> {
        match memory {
            Memory::Array(array) => self.locate_in_frame(array, index),
            Memory::Buffer(buffer) => {
                let (code, bound) = (&self.code, &self.arguments.buffers[buffer.0 as usize]);
                let known_len = self.program.buffer(buffer).min_bytes.max(8) / ty.bytes();
                let index = self.clamp(index, known_len, || {
                    let len = code.op_with(Op::UDiv, bound.bytes, ty.bytes() as u64)?;
                    code.resize(code.op_with(Op::Sub, len, 1)?, 32)
                })?;
                Ok((bound.address, index))
            }
        }
    }

    /// A scalar index leads to the first lane of a row, or on a GPU to the thread's own.
    fn locate_in_frame(&self, array: Array, index: Value) -> Result<(Val<'ctx>, Val<'ctx>)> {
        let (code, declaration) = (&self.code, self.program.array(array));
        let offset = code.int(64, self.array_offsets[array.0 as usize]);
        let mut base = code.address(code.int_type(8), self.arguments.frame, offset);
        if let Some(lane) = self.arguments.lane {
            base = code.address(self.stored_type(declaration.ty), base, lane);
        }
        let last = || Ok(code.int(32, (declaration.len - 1).into()));
        let row =
            code.op_with(Op::Mul, self.clamp(index, declaration.len as usize, last)?, self.lanes.into())?;
        match row {
            Val::VectorValue(_) => {
                Ok((base, code.op(Op::Add, row, code.int_vector(32, 0..self.width.into()))?))
            }
            _ => Ok((base, row)),
        }
    }

    fn clamp(
        &self,
        index: Value,
        known_len: usize,
        last: impl FnOnce() -> Result<Val<'ctx>>,
    ) -> Result<Val<'ctx>> {
        if (self.bounds.most(index) as usize) < known_len {
            return self.value(index);
        }
        self.code.apply("llvm.umin", &self.agree([self.value(index)?, last()?])?)
    }

    fn element_address(&self, element: Ty<'ctx>, base: Val<'ctx>, index: Val<'ctx>) -> Result<Val<'ctx>> {
        Ok(self.code.address(element, base, self.code.resize(index, 64)?))
    }

    /// A bool is kept as an `i32` of all ones or all zeros.
    fn stored_type(&self, ty: Type) -> Ty<'ctx> {
        self.code.scalar_type(if ty == Type::Bool { Type::I32 } else { ty })
    }

    fn alignment(&self, ty: Type) -> u32 {
        if self.target.is_gpu() { ty.bytes() as u32 } else { 4 }
    }
}
