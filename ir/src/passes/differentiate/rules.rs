//! The derivative of each operation on floats.

use std::f64::consts::LN_2;

use crate::{Accuracy, BinaryOp, Builder, CastOp, Expr, MathsOp, Type, UnaryOp, Value};

/// How the derivatives of a result follow from those of its operands.
pub(super) enum Rule {
    /// The result has none.
    Constant,
    /// They are the operand's, in another precision.
    Convert,
    /// They are those of the last operand but one if this holds, and else those of the last.
    Either(Value),
    /// They are the sum of each operand's, times the partial derivative with respect to that operand.
    Partials(Vec<Value>),
}

/// The rule for an expression whose value is `result`. Dead-code removal takes out the partials that are not used.
pub(super) fn of(b: &Builder, expr: Expr, result: Value) -> Rule {
    let number = |x: f64| Value::number(result.ty(), x);
    Rule::Partials(match expr {
        Expr::Unary(UnaryOp::Floor | UnaryOp::Round, _) => return Rule::Constant,
        Expr::Unary(op, x) => vec![unary(b, op, x, result)],
        Expr::Binary(BinaryOp::Add, ..) => vec![number(1.0), number(1.0)],
        Expr::Binary(BinaryOp::Sub, ..) => vec![number(1.0), number(-1.0)],
        Expr::Binary(BinaryOp::Mul, x, y) => vec![y, x],
        Expr::Binary(BinaryOp::Div, _, y) => {
            let reciprocal = b.div(1.0, y);
            vec![reciprocal, b.neg(b.mul(result, reciprocal))]
        }
        Expr::Binary(BinaryOp::Min, x, y) => return Rule::Either(b.lt(x, y)),
        Expr::Binary(BinaryOp::Max, x, y) => return Rule::Either(b.gt(x, y)),
        Expr::Fma(x, y, _) => vec![y, x, number(1.0)],
        Expr::Select(condition, ..) => return Rule::Either(condition),
        Expr::Cast(CastOp::Convert, _) => return Rule::Convert,
        Expr::Maths(op, accuracy, x) => vec![maths(b, op, accuracy, x, result)],
        Expr::Pow(accuracy, x, y) => {
            let lowered = b.compute(x.ty(), Expr::Pow(accuracy, x, b.sub(y, 1.0)));
            let log = b.compute(x.ty(), Expr::Maths(MathsOp::Log, accuracy, x));
            vec![b.mul(y, finite(b, lowered)), b.select(b.gt(x, 0.0), b.mul(finite(b, result), log), 0.0)]
        }
        _ => return Rule::Constant,
    })
}

/// Keeps a partial derivative finite, as at the square root of 0, so that it does not turn a derivative of 0 into NaN.
fn finite(b: &Builder, partial: Value) -> Value {
    b.min(if partial.ty() == Type::F32 { 1e28 } else { 1e200 }, partial)
}

fn unary(b: &Builder, op: UnaryOp, x: Value, result: Value) -> Value {
    let number = |x: f64| Value::number(result.ty(), x);
    match op {
        UnaryOp::Neg => number(-1.0),
        UnaryOp::Abs => b.select(b.lt(x, 0.0), number(-1.0), 1.0),
        UnaryOp::Sqrt | UnaryOp::NativeSqrt => finite(b, b.div(0.5, result)),
        UnaryOp::NativeExp2 => finite(b, b.mul(result, LN_2)),
        UnaryOp::NativeLog2 => finite(b, b.div(LN_2.recip(), x)),
        UnaryOp::NativeSin => b.unary(UnaryOp::NativeCos, x),
        UnaryOp::NativeCos => b.neg(b.unary(UnaryOp::NativeSin, x)),
        UnaryOp::NativeRecip => b.neg(b.mul(result, result)),
        UnaryOp::Floor | UnaryOp::Round | UnaryOp::Not => number(0.0),
    }
}

fn maths(b: &Builder, op: MathsOp, accuracy: Accuracy, x: Value, result: Value) -> Value {
    let other = |op| b.compute(x.ty(), Expr::Maths(op, accuracy, x));
    let one_less_square = |x| b.fma(b.neg(x), x, 1.0);
    let of_arcsin = || finite(b, b.div(1.0, b.sqrt(one_less_square(x))));
    match op {
        MathsOp::Exp => finite(b, result),
        // A likelihood takes logs of very small numbers, so this limit is as high as it can be.
        MathsOp::Log => b.min(if x.ty() == Type::F32 { 1e37 } else { 1e300 }, b.div(1.0, x)),
        MathsOp::Sin => other(MathsOp::Cos),
        MathsOp::Cos => b.neg(other(MathsOp::Sin)),
        MathsOp::Arcsin => of_arcsin(),
        MathsOp::Arccos => b.neg(of_arcsin()),
        MathsOp::Arctan => b.div(1.0, b.fma(x, x, 1.0)),
        MathsOp::Sinh => finite(
            b,
            b.add(b.abs(result), b.compute(x.ty(), Expr::Maths(MathsOp::Exp, accuracy, b.neg(b.abs(x))))),
        ),
        MathsOp::Tanh | MathsOp::Coth => one_less_square(result),
        MathsOp::Csch => b.neg(b.mul(result, other(MathsOp::Coth))),
    }
}
