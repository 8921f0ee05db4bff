//! LLVM instructions that take scalars and vectors alike, which inkwell's typed builder keeps apart.

use std::num::NonZeroU32;

use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::core::LLVMBuildInBoundsGEP2;
use inkwell::module::Module;
use inkwell::types::{AsTypeRef, BasicType, BasicTypeEnum, VectorType};
use inkwell::values::{
    AsValueRef, BasicMetadataValueEnum, BasicValue, BasicValueEnum, CallSiteValue, FunctionValue,
    InstructionOpcode as Op,
};
use inkwell::{FloatPredicate, IntPredicate};
use psyforge_ir::{Const, Type};

use crate::error::{Error, Result};

/// A scalar or a vector.
pub(super) type Val<'ctx> = BasicValueEnum<'ctx>;
pub(super) type Ty<'ctx> = BasicTypeEnum<'ctx>;

/// Appends instructions to a function.
pub(super) struct Code<'a, 'ctx> {
    pub context: &'ctx Context,
    pub module: &'a Module<'ctx>,
    pub builder: Builder<'ctx>,
    pub function: FunctionValue<'ctx>,
    /// Stands in the entry block, where stack slots belong.
    slots: Builder<'ctx>,
}

impl<'a, 'ctx> Code<'a, 'ctx> {
    pub(super) fn new(
        context: &'ctx Context,
        module: &'a Module<'ctx>,
        function: FunctionValue<'ctx>,
    ) -> Result<Self> {
        let (builder, slots) = (context.create_builder(), context.create_builder());
        let [entry, start] = ["entry", "start"].map(|name| context.append_basic_block(function, name));
        slots.position_at_end(entry);
        slots.position_before(&slots.build_unconditional_branch(start)?);
        builder.position_at_end(start);
        Ok(Code { context, module, builder, function, slots })
    }

    pub(super) fn scalar_type(&self, ty: Type) -> Ty<'ctx> {
        scalar_type(self.context, ty)
    }

    pub(super) fn int_type(&self, bits: u32) -> Ty<'ctx> {
        let ty = NonZeroU32::new(bits).and_then(|bits| self.context.custom_width_int_type(bits).ok());
        ty.unwrap_or(self.context.bool_type()).into()
    }

    /// A vector of `element`, or `element` itself for one lane.
    pub(super) fn vector_type(&self, element: Ty<'ctx>, lanes: u32) -> Ty<'ctx> {
        match element {
            Ty::IntType(ty) if lanes > 1 => ty.vec_type(lanes).into(),
            Ty::FloatType(ty) if lanes > 1 => ty.vec_type(lanes).into(),
            _ => element,
        }
    }

    /// The type with as many lanes as `value`, each an `element`.
    pub(super) fn shaped_like(&self, value: Val<'ctx>, element: Ty<'ctx>) -> Ty<'ctx> {
        self.vector_type(element, lanes_of(value))
    }

    pub(super) fn int(&self, bits: u32, number: u64) -> Val<'ctx> {
        self.int_type(bits).into_int_type().const_int(number & (u64::MAX >> (64 - bits)), false).into()
    }

    pub(super) fn constant(&self, constant: Const) -> Result<Val<'ctx>> {
        self.cast(
            Op::BitCast,
            self.int(constant.ty().bits(), constant.bits()),
            self.scalar_type(constant.ty()),
        )
    }

    /// An integer constant of the type of `value`.
    pub(super) fn int_like(&self, value: Val<'ctx>, number: u64) -> Result<Val<'ctx>> {
        self.splat(self.int(element_bits(value), number), lanes_of(value))
    }

    pub(super) fn int_vector(&self, bits: u32, numbers: impl Iterator<Item = u64>) -> Val<'ctx> {
        VectorType::const_vector(&numbers.map(|number| self.int(bits, number)).collect::<Vec<_>>()).into()
    }

    pub(super) fn splat(&self, scalar: Val<'ctx>, lanes: u32) -> Result<Val<'ctx>> {
        if lanes == 1 {
            return Ok(scalar);
        }
        let empty = self.vector_type(scalar.get_type(), lanes).into_vector_type().get_poison();
        let first = self.builder.build_insert_element(empty, scalar, self.int(32, 0).into_int_value(), "")?;
        self.shuffle(first.into(), empty.into(), (0..lanes).map(|_| 0))
    }

    pub(super) fn shuffle(
        &self,
        a: Val<'ctx>,
        b: Val<'ctx>,
        picks: impl Iterator<Item = u64>,
    ) -> Result<Val<'ctx>> {
        let [a, b, picks] = [a, b, self.int_vector(32, picks)].map(Val::into_vector_value);
        Ok(self.builder.build_shuffle_vector(a, b, picks, "")?.into())
    }

    pub(super) fn op(&self, op: Op, a: Val<'ctx>, b: Val<'ctx>) -> Result<Val<'ctx>> {
        Ok(self.builder.build_binop(op, a, b, "")?)
    }

    /// An integer operation whose second operand is a constant.
    pub(super) fn op_with(&self, op: Op, a: Val<'ctx>, number: u64) -> Result<Val<'ctx>> {
        self.op(op, a, self.int_like(a, number)?)
    }

    pub(super) fn not(&self, a: Val<'ctx>) -> Result<Val<'ctx>> {
        self.op_with(Op::Xor, a, u64::MAX)
    }

    pub(super) fn negate_float(&self, a: Val<'ctx>) -> Result<Val<'ctx>> {
        Ok(match a {
            Val::VectorValue(a) => self.builder.build_float_neg(a, "")?.into(),
            _ => self.builder.build_float_neg(a.into_float_value(), "")?.into(),
        })
    }

    pub(super) fn cast(&self, op: Op, a: Val<'ctx>, to: Ty<'ctx>) -> Result<Val<'ctx>> {
        if a.get_type() == to { Ok(a) } else { Ok(self.builder.build_cast(op, a, to, "")?) }
    }

    /// Changes the type of each lane.
    pub(super) fn convert(&self, op: Op, a: Val<'ctx>, to: Type) -> Result<Val<'ctx>> {
        self.cast(op, a, self.shaped_like(a, self.scalar_type(to)))
    }

    /// Zero-extends or truncates each lane.
    pub(super) fn resize(&self, a: Val<'ctx>, bits: u32) -> Result<Val<'ctx>> {
        let op = if element_bits(a) < bits { Op::ZExt } else { Op::Trunc };
        self.cast(op, a, self.shaped_like(a, self.int_type(bits)))
    }

    pub(super) fn compare(&self, test: IntPredicate, a: Val<'ctx>, b: Val<'ctx>) -> Result<Val<'ctx>> {
        Ok(match a {
            Val::VectorValue(a) => self.builder.build_int_compare(test, a, b.into_vector_value(), "")?.into(),
            _ => self.builder.build_int_compare(test, a.into_int_value(), b.into_int_value(), "")?.into(),
        })
    }

    pub(super) fn compare_with(&self, test: IntPredicate, a: Val<'ctx>, number: u64) -> Result<Val<'ctx>> {
        self.compare(test, a, self.int_like(a, number)?)
    }

    pub(super) fn compare_floats(
        &self,
        test: FloatPredicate,
        a: Val<'ctx>,
        b: Val<'ctx>,
    ) -> Result<Val<'ctx>> {
        Ok(match a {
            Val::VectorValue(a) => {
                self.builder.build_float_compare(test, a, b.into_vector_value(), "")?.into()
            }
            _ => {
                self.builder.build_float_compare(test, a.into_float_value(), b.into_float_value(), "")?.into()
            }
        })
    }

    pub(super) fn select(&self, predicate: Val<'ctx>, a: Val<'ctx>, b: Val<'ctx>) -> Result<Val<'ctx>> {
        Ok(match predicate {
            Val::VectorValue(predicate) => self.builder.build_select(predicate, a, b, "")?,
            _ => self.builder.build_select(predicate.into_int_value(), a, b, "")?,
        })
    }

    /// Calls an intrinsic that is overloaded on `types`.
    pub(super) fn call(
        &self,
        name: &str,
        types: &[Ty<'ctx>],
        args: &[Val<'ctx>],
    ) -> Result<CallSiteValue<'ctx>> {
        let function = Intrinsic::find(name).and_then(|found| found.get_declaration(self.module, types));
        let function = function.ok_or_else(|| Error::Llvm(format!("there is no intrinsic {name}")))?;
        let args: Vec<BasicMetadataValueEnum> = args.iter().map(|&arg| arg.into()).collect();
        Ok(self.builder.build_call(function, &args, "")?)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument.
    pub(super) fn apply(&self, name: &str, args: &[Val<'ctx>]) -> Result<Val<'ctx>> {
        returned(self.call(name, &[args[0].get_type()], args)?)
    }

    /// The address of an element, or a vector of them. An index narrower than an address is signed.
    #[allow(unsafe_code)]
    pub(super) fn address(&self, element: Ty<'ctx>, base: Val<'ctx>, index: Val<'ctx>) -> Val<'ctx> {
        let (builder, mut index) = (self.builder.as_mut_ptr(), index.as_value_ref());
        // SAFETY: the handles are live and of one context, and one index suits any element type.
        unsafe {
            Val::new(LLVMBuildInBoundsGEP2(
                builder,
                element.as_type_ref(),
                base.as_value_ref(),
                &mut index,
                1,
                c"".as_ptr(),
            ))
        }
    }

    pub(super) fn slot(&self, ty: Ty<'ctx>) -> Result<Val<'ctx>> {
        Ok(self.slots.build_alloca(ty, "")?.into())
    }

    /// A stack slot that holds zero when the function starts.
    pub(super) fn zeroed_slot(&self, ty: Ty<'ctx>) -> Result<Val<'ctx>> {
        let slot = self.slot(ty)?;
        self.slots.build_store(slot.into_pointer_value(), ty.const_zero())?;
        Ok(slot)
    }

    /// Loads with the type's natural alignment.
    pub(super) fn load(&self, ty: Ty<'ctx>, address: Val<'ctx>) -> Result<Val<'ctx>> {
        Ok(self.builder.build_load(ty, address.into_pointer_value(), "")?)
    }

    pub(super) fn load_aligned(&self, ty: Ty<'ctx>, address: Val<'ctx>, alignment: u32) -> Result<Val<'ctx>> {
        let value = self.load(ty, address)?;
        value
            .as_instruction_value()
            .map(|load| load.set_alignment(alignment))
            .transpose()
            .map_err(Error::llvm)?;
        Ok(value)
    }

    /// Tells LLVM that nothing changes the memory that a load reads.
    pub(super) fn mark_invariant(&self, load: Val<'ctx>) -> Result<()> {
        let (node, kind) = (self.context.metadata_node(&[]), self.context.get_kind_id("invariant.load"));
        load.as_instruction_value().map_or(Ok(()), |load| load.set_metadata(node, kind).map_err(Error::llvm))
    }

    /// Makes LLVM keep a load as it is.
    pub(super) fn mark_volatile(&self, load: Val<'ctx>) -> Result<()> {
        load.as_instruction_value().map_or(Ok(()), |load| load.set_volatile(true).map_err(Error::llvm))
    }

    pub(super) fn store(&self, address: Val<'ctx>, value: Val<'ctx>) -> Result<()> {
        self.builder.build_store(address.into_pointer_value(), value)?;
        Ok(())
    }

    pub(super) fn store_aligned(&self, address: Val<'ctx>, value: Val<'ctx>, alignment: u32) -> Result<()> {
        let store = self.builder.build_store(address.into_pointer_value(), value)?;
        store.set_alignment(alignment).map_err(Error::llvm)
    }

    pub(super) fn new_block(&self, name: &str) -> BasicBlock<'ctx> {
        self.context.append_basic_block(self.function, name)
    }

    /// Ends the open block by going to `target`, and opens `next`.
    pub(super) fn jump(&self, target: BasicBlock<'ctx>, next: BasicBlock<'ctx>) -> Result<()> {
        self.builder.build_unconditional_branch(target)?;
        self.open(next);
        Ok(())
    }

    /// Ends the open block by going to the first of `targets` if the condition holds, and opens `next`.
    pub(super) fn fork(
        &self,
        condition: Val<'ctx>,
        targets: [BasicBlock<'ctx>; 2],
        next: BasicBlock<'ctx>,
    ) -> Result<()> {
        self.builder.build_conditional_branch(condition.into_int_value(), targets[0], targets[1])?;
        self.open(next);
        Ok(())
    }

    fn open(&self, block: BasicBlock<'ctx>) {
        if let Some(previous) = self.builder.get_insert_block() {
            // Keeps listings in program order. It fails only for a block outside any function.
            _ = block.move_after(previous);
        }
        self.builder.position_at_end(block);
    }

    /// Writes `while go_on(state) { state = step(state) }`.
    pub(super) fn iterate(
        &self,
        initial: Val<'ctx>,
        go_on: impl FnOnce(Val<'ctx>) -> Result<Val<'ctx>>,
        step: impl FnOnce(Val<'ctx>) -> Result<Val<'ctx>>,
    ) -> Result<()> {
        let [test, body, done] = ["test", "step", "done"].map(|name| self.new_block(name));
        let slot = self.slot(initial.get_type())?;
        self.store(slot, initial)?;
        self.jump(test, test)?;
        let state = self.load(initial.get_type(), slot)?;
        self.fork(go_on(state)?, [body, done], body)?;
        self.store(slot, step(state)?)?;
        self.jump(test, done)
    }
}

pub(super) fn scalar_type(context: &Context, ty: Type) -> Ty<'_> {
    match ty {
        Type::Bool => context.bool_type().into(),
        Type::I32 => context.i32_type().into(),
        Type::I64 => context.i64_type().into(),
        Type::F32 => context.f32_type().into(),
        Type::F64 => context.f64_type().into(),
    }
}

pub(super) fn returned(call: CallSiteValue<'_>) -> Result<Val<'_>> {
    call.try_as_basic_value().basic().ok_or_else(|| Error::llvm("a call gives no value"))
}

pub(super) fn lanes_of(value: Val) -> u32 {
    match value {
        Val::VectorValue(vector) => vector.get_type().get_size(),
        _ => 1,
    }
}

pub(super) fn element_type(value: Val<'_>) -> Ty<'_> {
    match value {
        Val::VectorValue(vector) => vector.get_type().get_element_type(),
        _ => value.get_type().as_basic_type_enum(),
    }
}

/// The width of each lane of an integer value.
pub(super) fn element_bits(value: Val) -> u32 {
    element_type(value).into_int_type().get_bit_width()
}
