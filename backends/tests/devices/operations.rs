//! Each operation, on each type, on each pair of awkward values.

use psyforge_backends::{DeviceOptions, Parallelism};
use psyforge_ir::{Access, BinaryOp, Builder, CastOp, Const, Expr, Type, UnaryOp, Value};

use crate::harness::{Case, bits_of, carry_on, cpu, each_kind, gpu, host, sycl, words};

/// Values at which operations change their behaviour.
pub fn awkward(ty: Type) -> Vec<Const> {
    let (two_31, two_63) = (2f64.powi(31), 2f64.powi(63));
    let floats = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        0.1,
        3e-39,
        5e-324,
        3e38,
        1e308,
        two_31,
        two_31 - 0.5,
        two_63,
        f64::INFINITY,
    ];
    // The last would be rounded twice on a way to `f32` that led through `f64`.
    let ints =
        [0, 1, 2, 3, 7, 31, 32, 63, 64, (1 << 24) + 1, 1 << 31, 1 << 32, 1 << 63, (1 << 63) + (1 << 39) + 1];
    match ty {
        Type::Bool => [0, 1].map(|bits| Const::from_bits(ty, bits)).into(),
        Type::I32 | Type::I64 => {
            ints.into_iter().flat_map(|n| [n, !n]).map(|n| Const::from_bits(ty, n)).collect()
        }
        Type::F32 | Type::F64 => floats
            .into_iter()
            .flat_map(|x| [x, -x])
            .chain([f64::NAN])
            .map(|x| Const::from_f64(ty, x))
            .collect(),
    }
}

/// Every expression over three values of one type, but for the approximations.
pub fn expressions(x: Value, y: Value, z: Value) -> Vec<(Type, Expr)> {
    let ty = x.ty();
    let unary = UnaryOp::ALL.iter().filter(|op| op.accepts(ty) && !op.is_native());
    let mut all: Vec<_> = unary.map(|&op| (ty, Expr::Unary(op, x))).collect();
    for &op in BinaryOp::ALL.iter().filter(|op| op.accepts(ty)) {
        all.push((if op.is_comparison() { Type::Bool } else { ty }, Expr::Binary(op, x, y)));
    }
    for &op in CastOp::ALL {
        all.extend(Type::ALL.iter().filter(|&&to| op.accepts(ty, to)).map(|&to| (to, Expr::Cast(op, x))));
    }
    all.extend(ty.is_float().then_some((ty, Expr::Fma(x, y, z))));
    all
}

/// An item for each first operand. The second varies, or is uniform, or is a constant.
pub fn table(ty: Type) -> Case {
    let values = awkward(ty);
    let count = values.len() as u32;
    let b = Builder::new(&format!("operations on {ty}"));
    let (input, out) = (b.buffer("values", Access::Shared, 0), b.buffer("out", Access::Write, 0));
    let load = |index: Value| match ty {
        Type::Bool => b.ne(b.load(input, Type::I64, index), 0),
        _ => b.load(input, ty, b.mul(index, 8 / ty.bytes())),
    };
    let x = load(b.item());
    let rows = 3 * expressions(x, x, x).len() as u32 + 2;
    b.for_each(count, |other| {
        let varying = load(b.div_rem(b.add(b.item(), other), count).1);
        let operands = [(varying, load(other)), (load(other), x), (Value::number(ty, 7.0), varying)];
        let all = operands.into_iter().flat_map(|(y, z)| expressions(x, y, z));
        let mut results: Vec<Value> = all.map(|(ty, expr)| b.compute(ty, expr)).collect();
        results.push(b.select(b.lt(other, b.item()), x, varying));
        results.push(if ty.is_float() { b.add(b.mul(x, varying), x) } else { x });
        for (row, result) in results.into_iter().enumerate() {
            let column = b.add(b.mul(b.item(), count), other);
            b.store(out, b.add(column, row as u32 * count * count), bits_of(&b, result));
        }
    });
    let input = values.iter().map(|value| value.bits()).collect();
    Case::new(b.finish(), count, vec![input, vec![0; (rows * count * count) as usize]])
}

#[test]
fn every_operation_gives_the_interpreters_bits() {
    let gpus = [gpu, sycl].map(|open| open(&DeviceOptions::default()));
    for case in Type::ALL.iter().map(|&ty| table(ty)) {
        for device in
            [host(), cpu(1, Some(1)), cpu(1, Some(2)), cpu(1, Some(16))].iter().chain(gpus.iter().flatten())
        {
            case.check(device, Parallelism::Items);
        }
    }
}

#[test]
fn approximations_are_close() {
    let exact = [
        (UnaryOp::NativeExp2, f64::exp2 as fn(f64) -> f64),
        (UnaryOp::NativeLog2, f64::log2),
        (UnaryOp::NativeSin, f64::sin),
        (UnaryOp::NativeCos, f64::cos),
        (UnaryOp::NativeSqrt, f64::sqrt),
        (UnaryOp::NativeRecip, f64::recip),
    ];
    let b = Builder::new("approximations");
    let out = b.buffer("out", Access::Write, 0);
    let x = b.div(b.convert(b.add(b.item(), 1), Type::F32), 4.0);
    for (row, (op, _)) in exact.into_iter().enumerate() {
        b.store(out, b.add(b.item(), 12 * row), b.convert(b.unary(op, x), Type::F64));
    }
    let program = b.finish();
    for device in each_kind() {
        let out = device.allocate(8 * 12 * exact.len()).unwrap();
        device.compile(&program, Parallelism::Items).unwrap().launch(12, &[&out], &mut carry_on).unwrap();
        for (at, found) in words(&out).into_iter().map(f64::from_bits).enumerate() {
            let ((op, function), x) = (exact[at / 12], (at % 12 + 1) as f64 / 4.0);
            assert!((found - function(x)).abs() < 1e-5, "{op}({x}) is {found} on {device:?}");
        }
    }
}
