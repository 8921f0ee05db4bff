//! What each operation computes. The interpreter and constant folding both call this.

use crate::{BinaryOp, CastOp, Const, Type, UnaryOp};

// A double holds more than twice a single's digits, so computing `f32` sums, products, quotients and
// roots in `f64` and rounding again is still correctly rounded. That is not so for `fma`.

pub(crate) fn unary(op: UnaryOp, operand: Const) -> Const {
    let (ty, x) = (operand.ty(), operand.to_f64());
    let sign = 1 << (ty.bits() - 1);
    let number = match op {
        UnaryOp::Not => return Const::from_bits(ty, !operand.bits()),
        UnaryOp::Neg => return Const::from_bits(ty, operand.bits() ^ sign),
        UnaryOp::Abs => return Const::from_bits(ty, operand.bits() & !sign),
        UnaryOp::Sqrt | UnaryOp::NativeSqrt => x.sqrt(),
        UnaryOp::Floor => x.floor(),
        UnaryOp::Round => x.round_ties_even(),
        UnaryOp::NativeExp2 => x.exp2(),
        UnaryOp::NativeLog2 => x.log2(),
        UnaryOp::NativeSin => x.sin(),
        UnaryOp::NativeCos => x.cos(),
        UnaryOp::NativeRecip => x.recip(),
    };
    Const::from_f64(ty, number)
}

pub(crate) fn binary(op: BinaryOp, left: Const, right: Const) -> Const {
    let ty = left.ty();
    let (a, b) = (left.bits(), right.bits());
    let arithmetic = |float: fn(f64, f64) -> f64, int: fn(u64, u64) -> u64| match ty.is_float() {
        true => Const::from_f64(ty, float(left.to_f64(), right.to_f64())),
        false => Const::from_bits(ty, int(a, b)),
    };
    let order = || match ty.is_float() {
        true => left.to_f64().partial_cmp(&right.to_f64()),
        false => Some(a.cmp(&b)),
    };
    let holds = |test: fn(std::cmp::Ordering) -> bool| order().is_some_and(test);
    let truth = |truth: bool| Const::from_bits(Type::Bool, truth.into());
    let int = |bits: u64| Const::from_bits(ty, bits);
    let distance = b & u64::from(ty.bits() - 1);
    match op {
        BinaryOp::Add => arithmetic(|x, y| x + y, u64::wrapping_add),
        BinaryOp::Sub => arithmetic(|x, y| x - y, u64::wrapping_sub),
        BinaryOp::Mul => arithmetic(|x, y| x * y, u64::wrapping_mul),
        BinaryOp::Div => arithmetic(|x, y| x / y, |x, y| x / y.max(1)),
        BinaryOp::MulHigh => int(((u128::from(a) * u128::from(b)) >> ty.bits()) as u64),
        BinaryOp::Min if holds(|order| order.is_lt()) => left,
        BinaryOp::Max if holds(|order| order.is_gt()) => left,
        BinaryOp::Min | BinaryOp::Max => right,
        BinaryOp::And => int(a & b),
        BinaryOp::Or => int(a | b),
        BinaryOp::Xor => int(a ^ b),
        BinaryOp::Shl => int(a << distance),
        BinaryOp::Shr => int(a >> distance),
        BinaryOp::ShrSigned => int((signed(left) >> distance) as u64),
        BinaryOp::Eq => truth(holds(|order| order.is_eq())),
        BinaryOp::Ne => truth(!holds(|order| order.is_eq())),
        BinaryOp::Lt => truth(holds(|order| order.is_lt())),
        BinaryOp::Le => truth(holds(|order| order.is_le())),
        BinaryOp::LtSigned => truth(signed(left) < signed(right)),
    }
}

pub(crate) fn fma(a: Const, b: Const, c: Const) -> Const {
    let (x, y, z) = (a.to_f64(), b.to_f64(), c.to_f64());
    match a.ty() {
        Type::F32 => single((x as f32).mul_add(y as f32, z as f32)),
        ty => Const::from_f64(ty, x.mul_add(y, z)),
    }
}

pub(crate) fn cast(op: CastOp, to: Type, operand: Const) -> Const {
    let bits = operand.bits();
    match (op, to) {
        (CastOp::Bitcast, _) | (CastOp::Convert, Type::I32 | Type::I64) => Const::from_bits(to, bits),
        // A 64-bit integer must not be rounded twice on its way to a single.
        (CastOp::Convert, Type::F32) if operand.ty().is_int() => single(bits as f32),
        (CastOp::Convert, _) => Const::from_f64(to, operand.to_f64()),
        (CastOp::FromSigned, Type::F32) => single(signed(operand) as f32),
        (CastOp::FromSigned, _) => Const::from_f64(to, signed(operand) as f64),
        (CastOp::ToSigned, Type::I32) => Const::from_bits(to, operand.to_f64() as i32 as u64),
        (CastOp::ToSigned, _) => Const::from_bits(to, operand.to_f64() as i64 as u64),
    }
}

fn single(number: f32) -> Const {
    Const::from_bits(Type::F32, number.to_bits().into())
}

fn signed(constant: Const) -> i64 {
    let unused = 64 - constant.ty().bits();
    (constant.bits() << unused) as i64 >> unused
}
