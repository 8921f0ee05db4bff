//! Values across the lanes of a group.
//!
//! On a processor, a value that is the same on all lanes is a scalar and any other is a vector. A scalar
//! bool is an `i1`. A vector of bools is a *mask*, each lane of which is all ones or all zeros. On a GPU
//! each lane is a work item, so every value is a scalar.

use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Op;
use psyforge_ir::Type;

use super::Emitter;
use super::instructions::{Ty, Val, element_bits, element_type, lanes_of};
use crate::error::Result;

impl<'ctx> Emitter<'_, 'ctx> {
    /// The type of a value that may differ between lanes.
    pub(super) fn varying_type(&self, ty: Type) -> Ty<'ctx> {
        let code = &self.code;
        let is_mask = ty == Type::Bool && self.width > 1;
        code.vector_type(
            if is_mask { code.int_type(self.mask_bits) } else { code.scalar_type(ty) },
            self.width,
        )
    }

    /// A value with an element for each lane.
    pub(super) fn widen(&self, value: Val<'ctx>) -> Result<Val<'ctx>> {
        if lanes_of(value) == self.width {
            return Ok(value);
        }
        let is_bool = value.is_int_value() && element_bits(value) == 1;
        let element = match is_bool {
            true => self.code.cast(Op::SExt, value, self.code.int_type(self.mask_bits))?,
            false => value,
        };
        self.code.splat(element, self.width)
    }

    /// The values as they are if all are scalars, and otherwise all as vectors.
    pub(super) fn agree<const N: usize>(&self, mut values: [Val<'ctx>; N]) -> Result<[Val<'ctx>; N]> {
        if values.iter().any(|value| value.is_vector_value()) {
            for value in &mut values {
                *value = self.widen(*value)?;
            }
        }
        Ok(values)
    }

    /// A bool or a mask as the `i1` lanes that LLVM selects by.
    pub(super) fn predicate(&self, truth: Val<'ctx>) -> Result<Val<'ctx>> {
        if element_bits(truth) == 1 { Ok(truth) } else { self.code.compare_with(IntPredicate::SLT, truth, 0) }
    }

    /// The bool or mask for `i1` lanes.
    pub(super) fn truth(&self, predicate: Val<'ctx>) -> Result<Val<'ctx>> {
        match predicate {
            Val::VectorValue(_) => self.code.cast(Op::SExt, predicate, self.varying_type(Type::Bool)),
            _ => Ok(predicate),
        }
    }

    pub(super) fn choose(&self, truth: Val<'ctx>, a: Val<'ctx>, b: Val<'ctx>) -> Result<Val<'ctx>> {
        let [truth, a, b] = self.agree([truth, a, b])?;
        self.code.select(self.predicate(truth)?, a, b)
    }

    /// The lanes that are on.
    pub(super) fn active(&self) -> Result<Val<'ctx>> {
        self.mask.map_or_else(|| self.widen(self.code.int(1, 1)), Ok)
    }

    /// Those lanes of a mask that are on.
    pub(super) fn restrict(&self, mask: Val<'ctx>) -> Result<Val<'ctx>> {
        self.mask.map_or(Ok(mask), |outer| self.code.op(Op::And, outer, mask))
    }

    /// An integer of 32 or 64 bits, with a bit for each lane of a mask.
    pub(super) fn bits(&self, mask: Val<'ctx>) -> Result<Val<'ctx>> {
        let packed = self.code.cast(Op::BitCast, self.predicate(mask)?, self.code.int_type(self.width))?;
        self.code.resize(packed, self.width.max(32))
    }

    pub(super) fn any(&self, mask: Val<'ctx>) -> Result<Val<'ctx>> {
        self.code.compare_with(IntPredicate::NE, self.bits(mask)?, 0)
    }

    /// In how many lanes of the group something holds.
    pub(super) fn count(&self, truth: Val<'ctx>) -> Result<Val<'ctx>> {
        let code = &self.code;
        match self.target.dialect() {
            _ if self.lanes == 1 => code.resize(truth, 32),
            Some(dialect) => dialect.count(code, truth),
            None => code.resize(code.apply("llvm.ctpop", &[self.bits(self.widen(truth)?)?])?, 32),
        }
    }

    /// For each lane, how many lanes before it are on.
    pub(super) fn rank(&self) -> Result<Val<'ctx>> {
        let code = &self.code;
        let bits = self.bits(self.active()?)?;
        let earlier = code.int_vector(element_bits(bits), (0..self.width).map(|lane| (1 << lane) - 1));
        let on_earlier = code.op(Op::And, code.splat(bits, self.width)?, earlier)?;
        code.resize(code.apply("llvm.ctpop", &[on_earlier])?, 32)
    }

    /// Loops over the lanes that are on, for what has no vector instruction. `body` gets the number of a
    /// lane and its elements of `inputs`, none of which is a bool.
    ///
    /// LLVM would write out each lane behind a branch of its own. A loop is shorter to compile, and
    /// faster when few lanes are on.
    pub(super) fn for_each_lane<const N: usize>(
        &self,
        inputs: [Val<'ctx>; N],
        body: impl FnOnce(Val<'ctx>, [Val<'ctx>; N]) -> Result<()>,
    ) -> Result<()> {
        let code = &self.code;
        let spills = || {
            inputs.into_iter().zip(self.locals.spills).enumerate().filter(|(_, (v, _))| v.is_vector_value())
        };
        for (_, (input, slot)) in spills() {
            code.store(slot, input)?;
        }
        let some_left = |bits| code.compare_with(IntPredicate::NE, bits, 0);
        code.iterate(self.bits(self.active()?)?, some_left, |bits| {
            let lane = code.resize(code.apply("llvm.cttz", &[bits, code.int(1, 1)])?, 64)?;
            let mut elements = inputs;
            for (number, (input, slot)) in spills() {
                let ty = element_type(input);
                elements[number] = code.load(ty, code.address(ty, slot, lane))?;
            }
            body(lane, elements)?;
            code.op(Op::And, bits, code.op_with(Op::Sub, bits, 1)?)
        })
    }

    /// Computes a vector of `ty` one lane at a time. The lanes that are off get no particular value.
    pub(super) fn lane_by_lane<const N: usize>(
        &self,
        ty: Ty<'ctx>,
        inputs: [Val<'ctx>; N],
        compute: impl FnOnce([Val<'ctx>; N]) -> Result<Val<'ctx>>,
    ) -> Result<Val<'ctx>> {
        let (code, [.., results]) = (&self.code, self.locals.spills);
        self.for_each_lane(inputs, |lane, inputs| {
            code.store(code.address(ty, results, lane), compute(inputs)?)
        })?;
        code.load(code.vector_type(ty, self.width), results)
    }
}
