//! What each operation computes. The interpreter and constant folding both call this.

use crate::{ArrayOp, BinaryOp, CastOp, Const, MathsOp, Reduction, Shape, Type, UnaryOp};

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

/// The true function, to within the rounding of a C library. Never folded, since devices compute other last bits.
pub(crate) fn maths(op: MathsOp, operand: Const) -> Const {
    let x = operand.to_f64();
    let number = match op {
        MathsOp::Exp => libm::exp(x),
        MathsOp::Log => libm::log(x),
        MathsOp::Sin => libm::sin(x),
        MathsOp::Cos => libm::cos(x),
        MathsOp::Arcsin => libm::asin(x),
        MathsOp::Arccos => libm::acos(x),
        MathsOp::Arctan => libm::atan(x),
        MathsOp::Sinh => libm::sinh(x),
        MathsOp::Tanh => libm::tanh(x),
        MathsOp::Coth => libm::tanh(x).recip(),
        MathsOp::Csch => libm::sinh(x).recip(),
    };
    Const::from_f64(operand.ty(), number)
}

/// The true power, which is never folded either.
pub(crate) fn pow(base: Const, exponent: Const) -> Const {
    Const::from_f64(base.ty(), libm::pow(base.to_f64(), exponent.to_f64()))
}

/// See [`Diffusion`](crate::Diffusion) for the formulas.
pub(crate) fn diffuse([evidence, drift, noise, step, normal]: [Const; 5], leak: Option<Const>) -> Const {
    let [add, mul] = [BinaryOp::Add, BinaryOp::Mul].map(|op| move |a, b| binary(op, a, b));
    let spread = mul(noise, unary(UnaryOp::Sqrt, step));
    let Some(leak) = leak else { return fma(spread, normal, add(evidence, mul(drift, step))) };
    let decay = maths(MathsOp::Exp, mul(mul(Const::from_f64(leak.ty(), -0.5), leak), step));
    add(mul(evidence, mul(decay, decay)), add(mul(drift, mul(step, decay)), mul(mul(spread, decay), normal)))
}

/// The operands must be ones that the operation is defined on. Adding to a destination is left to the caller.
pub(crate) fn array(op: ArrayOp, operands: &[Vec<Const>]) -> Vec<Const> {
    let (first, second) = (&operands[0], &operands[operands.len() - 1]);
    // The products of the first operand with every `stride`-th element of the second, from `start` on.
    let dot = |start: usize, stride: usize| {
        let pairs = first.iter().zip(second[start..].iter().step_by(stride));
        pairs.fold(Const::from_f64(first[0].ty(), -0.0), |sum, (&x, &y)| fma(x, y, sum))
    };
    match op {
        ArrayOp::Reduce(reduction) => vec![reduce(reduction, first)],
        ArrayOp::Dot => vec![dot(0, 1)],
        ArrayOp::MatrixProduct(Shape { columns, .. }) => {
            (0..columns).map(|column| dot(column, columns)).collect()
        }
        ArrayOp::TransposedProduct(Shape { rows, columns }) => {
            (0..rows).map(|row| dot(row * columns, 1)).collect()
        }
        ArrayOp::OuterProduct | ArrayOp::AddOuterProduct => {
            first.iter().flat_map(|&x| second.iter().map(move |&y| binary(BinaryOp::Mul, x, y))).collect()
        }
    }
}

fn reduce(reduction: Reduction, elements: &[Const]) -> Const {
    let by = |op| elements[1..].iter().fold(elements[0], |total, &x| binary(op, total, x));
    let index_of_best = |beats: &dyn Fn(Const, Const) -> Const| {
        let keep = |best: usize, next: usize| {
            if beats(elements[next], elements[best]).bits() != 0 { next } else { best }
        };
        Const::from_bits(Type::I32, (1..elements.len()).fold(0, keep) as u64)
    };
    match reduction {
        Reduction::InterleavedSum if elements.len() >= Reduction::PARTS => interleaved_sum(elements),
        Reduction::Sum | Reduction::InterleavedSum => by(BinaryOp::Add),
        Reduction::Product => by(BinaryOp::Mul),
        Reduction::Least => by(BinaryOp::Min),
        Reduction::Greatest => by(BinaryOp::Max),
        Reduction::Any => by(BinaryOp::Or),
        Reduction::All => by(BinaryOp::And),
        Reduction::ArgMin => index_of_best(&|x, best| binary(BinaryOp::Lt, x, best)),
        Reduction::ArgMax => index_of_best(&|x, best| binary(BinaryOp::Lt, best, x)),
    }
}

/// Adds whole rounds of the parts side by side, then the parts in pairs, and then the elements left over.
fn interleaved_sum(elements: &[Const]) -> Const {
    let add = |a, b| binary(BinaryOp::Add, a, b);
    let (rounds, rest) = elements.as_chunks::<{ Reduction::PARTS }>();
    let [a, b, c, d, e, f, g, h] = rounds[1..]
        .iter()
        .fold(rounds[0], |parts, round| std::array::from_fn(|part| add(parts[part], round[part])));
    rest.iter().copied().fold(add(add(add(a, b), add(c, d)), add(add(e, f), add(g, h))), add)
}

fn single(number: f32) -> Const {
    Const::from_bits(Type::F32, number.to_bits().into())
}

fn signed(constant: Const) -> i64 {
    let unused = 64 - constant.ty().bits();
    (constant.bits() << unused) as i64 >> unused
}
