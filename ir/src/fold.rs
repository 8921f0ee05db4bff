//! Constant folding, and the identities that hold for every bit pattern of a number.
//!
//! `x + 0.0` and `x * 0.0` are not among them: they change a negative zero or an infinity.

use crate::{BinaryOp, Expr, Type, Value, eval};

pub(crate) enum Folded {
    Value(Value),
    Expr(Expr),
}

pub(crate) fn simplify(ty: Type, expr: Expr) -> Folded {
    use Value::Const as Known;
    let value = match expr {
        Expr::Unary(op, Known(a)) if !op.is_native() => Some(eval::unary(op, a).into()),
        Expr::Binary(op, Known(a), Known(b)) => Some(eval::binary(op, a, b).into()),
        Expr::Binary(op, a, b) => identity(op, a, b),
        Expr::Fma(Known(a), Known(b), Known(c)) => Some(eval::fma(a, b, c).into()),
        Expr::Fma(one, a, c) | Expr::Fma(a, one, c) if is(one, 1.0) => {
            return simplify(ty, Expr::Binary(BinaryOp::Add, a, c));
        }
        Expr::Fma(a, b, c) if is(c, -0.0) => return simplify(ty, Expr::Binary(BinaryOp::Mul, a, b)),
        Expr::Cast(_, a) if a.ty() == ty => Some(a),
        Expr::Cast(op, Known(a)) => Some(eval::cast(op, ty, a).into()),
        Expr::Select(Known(condition), a, b) => Some(if condition.bits() != 0 { a } else { b }),
        Expr::Select(_, a, b) if a == b => Some(a),
        _ => None,
    };
    value.map_or(Folded::Expr(expr), Folded::Value)
}

fn is(value: Value, number: f64) -> bool {
    value == Value::number(value.ty(), number)
}

fn identity(op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    use BinaryOp::*;
    let ty = a.ty();
    let all_ones = Value::from_bits(ty, u64::MAX);
    let commuted = |x: Value, constant: Value| match op {
        // For an integer, -0.0 is 0.
        Add | Or | Xor if is(constant, -0.0) => Some(x),
        Mul if is(constant, 1.0) => Some(x),
        Mul | And if !ty.is_float() && is(constant, 0.0) => Some(constant),
        And if constant == all_ones => Some(x),
        Or if constant == all_ones => Some(constant),
        _ => None,
    };
    match op {
        Sub | Shl | Shr | ShrSigned if is(b, 0.0) => Some(a),
        Div if is(b, 1.0) => Some(a),
        And | Or | Min | Max if a == b => Some(a),
        _ => commuted(a, b).or_else(|| commuted(b, a)),
    }
}
