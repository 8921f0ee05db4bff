//! Loads and stores, with every index clamped to its memory.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::InstructionOpcode as Op;
use inkwell::{AtomicOrdering, AtomicRMWBinOp};
use psyforge_ir::{Access, Buffer, Memory, Type, Value};

use super::Emitter;
use super::instructions::{Ty, Val, returned};
use crate::error::Result;

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn load(&self, memory: Memory, index: Value, ty: Type) -> Result<Val<'ctx>> {
        if let Some(element) = self.load_in_quad(memory, index, ty)? {
            return Ok(element);
        }
        let (code, element) = (&self.code, self.stored_type(ty));
        let stored = match self.run_start(index) {
            None => self.load_anywhere(memory, index, ty)?,
            Some(start) => {
                let row = code.vector_type(element, self.width);
                let as_run = || {
                    self.load_at(memory, row, self.element_address(element, self.base(memory)?, start)?, 4)
                };
                if self.is_in_range(memory, index, ty) {
                    as_run()?
                } else {
                    let slot = code.slot(row)?;
                    let one_by_one = || code.store(slot, self.load_anywhere(memory, index, ty)?);
                    self.if_inside(
                        start,
                        self.last(memory, ty)?,
                        || code.store(slot, as_run()?),
                        one_by_one,
                    )?;
                    code.load(row, slot)?
                }
            }
        };
        if ty == Type::Bool { self.truth(self.predicate(stored)?) } else { Ok(stored) }
    }

    fn load_anywhere(&self, memory: Memory, index: Value, ty: Type) -> Result<Val<'ctx>> {
        let (element, alignment) = (self.stored_type(ty), self.alignment(memory, index, ty));
        let (base, index) = self.locate(memory, index, ty)?;
        if index.is_vector_value() {
            return self.gather(element, base, index, alignment);
        }
        let is_row = matches!(memory, Memory::Array(_)) && self.spread.is_none();
        let loaded = self.code.vector_type(element, if is_row { self.width } else { 1 });
        self.load_at(memory, loaded, self.element_address(element, base, index)?, alignment)
    }

    fn load_at(&self, memory: Memory, ty: Ty<'ctx>, address: Val<'ctx>, alignment: u32) -> Result<Val<'ctx>> {
        let value = self.code.load_aligned(ty, address, alignment)?;
        if let Memory::Buffer(buffer) = memory {
            match self.program.buffer(buffer).access {
                Access::Write => {}
                // The kernel itself fills the copy in local memory.
                Access::Shared if self.target.is_gpu() => {}
                Access::Shared | Access::Read => self.code.mark_invariant(value)?,
            }
        }
        Ok(value)
    }

    pub(super) fn store(&self, memory: Memory, index: Value, value: Value) -> Result<()> {
        let (code, ty) = (&self.code, value.ty());
        let (element, alignment) = (self.stored_type(ty), self.alignment(memory, index, ty));
        let value = match ty {
            Type::Bool => code.convert(Op::SExt, self.predicate(self.value(value)?)?, Type::I32)?,
            _ => self.value(value)?,
        };
        let store_row = |base, index| {
            let (address, mut row) = (self.element_address(element, base, index)?, self.widen(value)?);
            if let Some(mask) = self.mask {
                let old = code.load_aligned(row.get_type(), address, alignment)?;
                // Without mask registers, the masked store that LLVM would make of this is many times slower on AMD's processors.
                if self.mask_bits > 1 {
                    code.mark_volatile(old)?;
                }
                row = self.choose(mask, row, old)?;
            }
            code.store_aligned(address, row, alignment)
        };
        let is_own = matches!(memory, Memory::Array(_));
        let is_at_item = matches!(index, Value::Temp(index) if self.item_indices.contains(&index));
        let anywhere = || {
            let (base, index) = self.locate(memory, index, ty)?;
            let store_one = |index, value| {
                code.store_aligned(self.element_address(element, base, index)?, value, alignment)
            };
            let scatter = || self.for_each_lane([index, value], |_, [index, value]| store_one(index, value));
            match () {
                () if self.width == 1 => store_one(index, value),
                () if is_own && self.spread.is_none() && !index.is_vector_value() => store_row(base, index),
                () if !is_own && is_at_item && index.is_vector_value() => {
                    self.store_if_consecutive(base, index, value, scatter)
                }
                () => scatter(),
            }
        };
        // A masked row would store old values again, in elements of a buffer that may be another item's.
        match self.run_start(index).filter(|_| is_own || self.mask.is_none()) {
            None => anywhere(),
            Some(start) if self.is_in_range(memory, index, ty) => store_row(self.base(memory)?, start),
            Some(start) => self.if_inside(
                start,
                self.last(memory, ty)?,
                || store_row(self.base(memory)?, start),
                anywhere,
            ),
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

    /// An address, and the index from there, which is below 2^31.
    ///
    /// In an array, a scalar index leads to the first lane of a row, or on a GPU to the thread's own.
    fn locate(&self, memory: Memory, index: Value, ty: Type) -> Result<(Val<'ctx>, Val<'ctx>)> {
        let code = &self.code;
        let stride = match memory {
            Memory::Array(array) if !(self.target.is_gpu() && self.program.array(array).contiguous) => {
                self.lanes
            }
            _ => 1,
        };
        let (index, offset) = match self.is_in_range(memory, index, ty) {
            // LLVM would not move the constant into the instruction, since it cannot tell that the sum does not wrap.
            true => {
                let (index, offset) = self.bounds.split(index);
                (self.value(index)?, offset)
            }
            false => {
                (code.apply("llvm.umin", &self.agree([self.value(index)?, self.last(memory, ty)?])?)?, 0)
            }
        };
        let (element, row) = (self.stored_type(ty), code.op_with(Op::Mul, index, stride.into())?);
        let offset = code.int(64, u64::from(offset) * u64::from(stride));
        match row {
            Val::VectorValue(_) if stride == 1 => {
                Ok((code.address(element, self.base(memory)?, offset), row))
            }
            Val::VectorValue(_) => Ok((
                code.address(element, self.base(memory)?, offset),
                code.op(Op::Add, row, code.int_vector(32, 0..self.width.into()))?,
            )),
            _ => Ok((self.element_address(element, self.base(memory)?, row)?, offset)),
        }
    }

    /// Where a memory starts.
    fn base(&self, memory: Memory) -> Result<Val<'ctx>> {
        let code = &self.code;
        Ok(match memory {
            Memory::Buffer(buffer) => self.arguments.buffers[buffer.0 as usize].address,
            Memory::Array(array) => {
                let start = code.address(code.int_type(8), self.arguments.frame, self.array_offset(array)?);
                let declaration = self.program.array(array);
                let stride = if declaration.contiguous { declaration.len } else { 1 };
                match self.arguments.lane {
                    Some(lane) => code.address(
                        self.stored_type(declaration.ty),
                        start,
                        code.op_with(Op::Mul, lane, stride.into())?,
                    ),
                    None => start,
                }
            }
        })
    }

    fn is_in_range(&self, memory: Memory, index: Value, ty: Type) -> bool {
        let known_len = match memory {
            Memory::Array(array) => self.program.array(array).len as usize,
            Memory::Buffer(buffer) => self.program.buffer(buffer).min_bytes.max(8) / ty.bytes(),
        };
        (self.bounds.most(index) as usize) < known_len
    }

    /// The index of a memory's last element.
    fn last(&self, memory: Memory, ty: Type) -> Result<Val<'ctx>> {
        let code = &self.code;
        match memory {
            Memory::Array(array) => Ok(code.int(32, (self.program.array(array).len - 1).into())),
            Memory::Buffer(buffer) => {
                let len = code.op_with(
                    Op::UDiv,
                    self.arguments.buffers[buffer.0 as usize].bytes,
                    ty.bytes() as u64,
                )?;
                code.resize(code.op_with(Op::Sub, len, 1)?, 32)
            }
        }
    }

    fn element_address(&self, element: Ty<'ctx>, base: Val<'ctx>, index: Val<'ctx>) -> Result<Val<'ctx>> {
        Ok(self.code.address(element, base, self.code.resize(index, 64)?))
    }

    /// A bool is kept as an `i32` of all ones or all zeros.
    fn stored_type(&self, ty: Type) -> Ty<'ctx> {
        self.code.scalar_type(if ty == Type::Bool { Type::I32 } else { ty })
    }

    /// A GPU joins neighbouring loads or stores if it knows the first to be aligned.
    fn alignment(&self, memory: Memory, index: Value, ty: Type) -> u32 {
        let bytes = ty.bytes() as u32;
        match memory {
            _ if !self.target.is_gpu() => 4,
            Memory::Buffer(buffer) if self.is_in_range(memory, index, ty) => {
                let of_start = self.arguments.buffers[buffer.0 as usize].alignment.max(bytes);
                (bytes << self.bounds.zero_bits(index).min(of_start.ilog2())).min(of_start)
            }
            _ => bytes,
        }
    }
}
