//! The IR's operations, bit for bit as the interpreter computes them.

use inkwell::values::{BasicValue, InstructionOpcode as Op};
use inkwell::{FloatPredicate, IntPredicate};
use psyforge_ir::{BinaryOp, CastOp, Const, Type, UnaryOp, Value};

use super::Emitter;
use super::dialect::{Dialect, inline_ptx, opencl};
use super::instructions::{Val, element_bits, lanes_of};
use crate::error::Result;

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn unary(&self, op: UnaryOp, a: Val<'ctx>) -> Result<Val<'ctx>> {
        let code = &self.code;
        let in_double = |name: &str| {
            code.convert(Op::FPTrunc, code.apply(name, &[code.convert(Op::FPExt, a, Type::F64)?])?, Type::F32)
        };
        if let Some(dialect) = self.target.dialect().filter(|_| op.is_native()) {
            return dialect.approximate(code, op, a);
        }
        match op {
            UnaryOp::Neg => code.negate_float(a),
            UnaryOp::Not => code.not(a),
            UnaryOp::Abs => code.apply("llvm.fabs", &[a]),
            UnaryOp::Sqrt | UnaryOp::NativeSqrt => code.apply("llvm.sqrt", &[a]),
            UnaryOp::Floor => code.apply("llvm.floor", &[a]),
            UnaryOp::Round => code.apply("llvm.roundeven", &[a]),
            UnaryOp::NativeExp2 => in_double("llvm.exp2"),
            UnaryOp::NativeLog2 => in_double("llvm.log2"),
            UnaryOp::NativeSin => in_double("llvm.sin"),
            UnaryOp::NativeCos => in_double("llvm.cos"),
            UnaryOp::NativeRecip => code.op(Op::FDiv, self.float_like(a, Type::F32, 1.0)?, a),
        }
    }

    pub(super) fn binary(&self, op: BinaryOp, left: Value, right: Value) -> Result<Val<'ctx>> {
        let [a, b] = self.agree([self.value(left)?, self.value(right)?])?;
        let (code, is_float) = (&self.code, left.ty().is_float());
        let either = |float: Op, int: Op| code.op(if is_float { float } else { int }, a, b);
        let compare = |float: FloatPredicate, int: IntPredicate| match is_float {
            true => code.compare_floats(float, a, b),
            false => code.compare(int, a, b),
        };
        let shift = |op: Op| code.op(op, a, code.op_with(Op::And, b, (left.ty().bits() - 1).into())?);
        match op {
            BinaryOp::Add => either(Op::FAdd, Op::Add),
            BinaryOp::Sub => either(Op::FSub, Op::Sub),
            BinaryOp::Mul => either(Op::FMul, Op::Mul),
            BinaryOp::Div if is_float => code.op(Op::FDiv, a, b),
            BinaryOp::Div => self.divide(a, b, right.as_const()),
            BinaryOp::MulHigh => self.multiply_high(a, b),
            BinaryOp::Min => code.select(compare(FloatPredicate::OLT, IntPredicate::ULT)?, a, b),
            BinaryOp::Max => code.select(compare(FloatPredicate::OGT, IntPredicate::UGT)?, a, b),
            BinaryOp::And => code.op(Op::And, a, b),
            BinaryOp::Or => code.op(Op::Or, a, b),
            BinaryOp::Xor => code.op(Op::Xor, a, b),
            BinaryOp::Shl => shift(Op::Shl),
            BinaryOp::Shr => shift(Op::LShr),
            BinaryOp::ShrSigned => shift(Op::AShr),
            BinaryOp::Eq => self.truth(compare(FloatPredicate::OEQ, IntPredicate::EQ)?),
            BinaryOp::Ne => self.truth(compare(FloatPredicate::UNE, IntPredicate::NE)?),
            BinaryOp::Lt => self.truth(compare(FloatPredicate::OLT, IntPredicate::ULT)?),
            BinaryOp::Le => self.truth(compare(FloatPredicate::OLE, IntPredicate::ULE)?),
            BinaryOp::LtSigned => self.truth(code.compare(IntPredicate::SLT, a, b)?),
        }
    }

    fn divide(&self, a: Val<'ctx>, b: Val<'ctx>, constant: Option<Const>) -> Result<Val<'ctx>> {
        let code = &self.code;
        let constant = constant.map(|divisor| divisor.bits().max(1));
        let quotient = |a: Val<'ctx>, b: Val<'ctx>| match constant {
            Some(divisor) => code.op_with(Op::UDiv, a, divisor),
            None => code.op(Op::UDiv, a, self.at_least_one(b)?),
        };
        match (a.is_vector_value(), element_bits(a), constant) {
            (true, 32, None) => {
                // A double has digits enough that rounding never carries a quotient up to the next integer.
                let [a, b] = [a, self.at_least_one(b)?].map(|x| code.convert(Op::UIToFP, x, Type::F64));
                code.convert(Op::FPToUI, code.op(Op::FDiv, a?, b?)?, Type::I32)
            }
            (true, 64, _) if !constant.is_some_and(u64::is_power_of_two) => {
                self.lane_by_lane(code.int_type(64), [a, b], |[a, b]| quotient(a, b))
            }
            _ => quotient(a, b),
        }
    }

    fn at_least_one(&self, a: Val<'ctx>) -> Result<Val<'ctx>> {
        self.code.apply("llvm.umax", &[a, self.code.int_like(a, 1)?])
    }

    fn multiply_high(&self, a: Val<'ctx>, b: Val<'ctx>) -> Result<Val<'ctx>> {
        let (code, bits, lanes) = (&self.code, element_bits(a), lanes_of(a));
        let low = |x| code.op_with(Op::And, x, u32::MAX.into());
        let high = |x| code.op_with(Op::LShr, x, 32);
        let add = |x, y| code.op(Op::Add, x, y);
        let mul = |x, y| code.op(Op::Mul, x, y);
        match (lanes, bits) {
            // SPIR-V has no integer of 128 bits.
            (1, 64) if self.target.dialect() == Some(Dialect::Spirv) => {
                opencl(code, "mul_hi", a.get_type(), &[a, b])
            }
            (1, _) => {
                let product = mul(code.resize(a, 2 * bits)?, code.resize(b, 2 * bits)?)?;
                let distance = code.resize(code.int(32, bits.into()), 2 * bits)?;
                code.resize(code.op(Op::LShr, product, distance)?, bits)
            }
            // Multiplying the even and the odd lanes where they stand takes no unpacking.
            (_, 32) => {
                let pairs = |x| code.cast(Op::BitCast, x, code.vector_type(code.int_type(64), lanes / 2));
                let halves = |x| code.cast(Op::BitCast, x, a.get_type());
                let (a, b) = (pairs(a)?, pairs(b)?);
                let (even, odd) = (mul(low(a)?, low(b)?)?, mul(high(a)?, high(b)?)?);
                let picks = (0..lanes).map(|lane| if lane % 2 == 0 { lane + 1 } else { lanes + lane });
                code.shuffle(halves(even)?, halves(odd)?, picks.map(u64::from))
            }
            _ => {
                let first = add(mul(high(a)?, low(b)?)?, high(mul(low(a)?, low(b)?)?)?)?;
                let second = add(mul(low(a)?, high(b)?)?, low(first)?)?;
                add(add(mul(high(a)?, high(b)?)?, high(first)?)?, high(second)?)
            }
        }
    }

    pub(super) fn cast(&self, op: CastOp, operand: Value, to: Type) -> Result<Val<'ctx>> {
        let (code, from) = (&self.code, operand.ty());
        let a = if from == Type::Bool { self.predicate(self.value(operand)?)? } else { self.value(operand)? };
        match op {
            CastOp::Bitcast => code.convert(Op::BitCast, self.shield(a, to.bits())?, to),
            CastOp::FromSigned => code.convert(Op::SIToFP, a, to),
            CastOp::ToSigned => self.saturate(a, from, to),
            CastOp::Convert if to.is_int() => code.resize(a, to.bits()),
            CastOp::Convert if !from.is_float() => code.convert(Op::UIToFP, a, to),
            CastOp::Convert => code.convert(if to == Type::F64 { Op::FPExt } else { Op::FPTrunc }, a, to),
        }
    }

    /// Hides from NVIDIA's assembler that a value may be a converted bool. In CUDA 13.0 it folds a `cvt` of
    /// such a value by its number, even when the `cvt` reads the bits as another type.
    fn shield(&self, a: Val<'ctx>, bits: u32) -> Result<Val<'ctx>> {
        use Op::*;
        let origin = a.as_instruction_value().map(|instruction| instruction.get_opcode());
        let is_arithmetic =
            matches!(origin, None | Some(FAdd | FSub | FMul | Call | Add | Sub | And | Or | Xor));
        if is_arithmetic || self.target.dialect() != Some(Dialect::Ptx) {
            return Ok(a);
        }
        let a = self.code.cast(BitCast, a, self.code.int_type(bits))?;
        if bits == 32 {
            return inline_ptx(&self.code, "prmt.b32 $0, $1, 0, 0x3210;", "=r,r", a);
        }
        let text = "{ .reg .b32 low, high; mov.b64 {low, high}, $1; \
            prmt.b32 high, high, 0, 0x3210; mov.b64 $0, {low, high}; }";
        inline_ptx(&self.code, text, "=l,l", a)
    }

    /// LLVM's saturating conversion would take a vector apart.
    fn saturate(&self, a: Val<'ctx>, from: Type, to: Type) -> Result<Val<'ctx>> {
        let (code, sign) = (&self.code, 1 << (to.bits() - 1));
        let beyond = |test, limit: f64| code.compare_floats(test, a, self.float_like(a, from, limit)?);
        let mut result = code.convert(Op::FPToSI, a, to)?;
        for (special, number) in [
            (beyond(FloatPredicate::OGE, sign as f64)?, sign - 1),
            (beyond(FloatPredicate::OLE, -(sign as f64))?, sign),
            (code.compare_floats(FloatPredicate::UNO, a, a)?, 0),
        ] {
            result = code.select(special, code.int_like(result, number)?, result)?;
        }
        Ok(result)
    }

    fn float_like(&self, a: Val<'ctx>, ty: Type, number: f64) -> Result<Val<'ctx>> {
        self.code.splat(self.code.constant(Const::from_f64(ty, number))?, lanes_of(a))
    }
}
