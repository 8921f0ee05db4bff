//! The interpreter and the builder's folding against plain Rust.

use psyforge_ir::{
    Access, BinaryOp, Builder, CastOp, Const, Expr, Interpreter, Storage, Type, UnaryOp, Value, verify,
};

/// The value of an expression, which must not depend on which operands the builder can see.
fn evaluate(ty: Type, operands: &[Const], expr: impl Fn(&[Value]) -> Expr) -> Const {
    let results = (0..1 << operands.len()).map(|hidden| {
        let b = Builder::new("expression");
        let output = b.buffer("output", Access::Write, 0);
        let show =
            |(i, &x): (usize, &Const)| if hidden >> i & 1 == 1 { b.get(b.local("x", x)) } else { x.into() };
        let result = b.compute(ty, expr(&operands.iter().enumerate().map(show).collect::<Vec<_>>()));
        b.store(output, 0, if ty == Type::Bool { b.convert(result, Type::I32) } else { result });
        canonical(run(b, 1, 8).get(ty, 0))
    });
    results
        .reduce(|first, other| {
            assert_eq!(
                first,
                other,
                "folding changes {:?}",
                expr(&operands.iter().map(|&x| x.into()).collect::<Vec<_>>())
            );
            first
        })
        .unwrap()
}

fn run(b: Builder, items: u32, bytes: usize) -> Storage {
    let (program, output) = (b.finish(), Storage::zeroed(bytes));
    verify(&program).unwrap();
    Interpreter::new(&program).run_items(0..items, &[&output]);
    output
}

/// The IR does not say which NaN an operation gives.
fn canonical(x: Const) -> Const {
    if x.to_f64().is_nan() { Const::from_f64(x.ty(), f64::NAN) } else { x }
}

fn truth(holds: bool) -> Const {
    Const::from_bits(Type::Bool, holds.into())
}

fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y)))
}

fn binary(op: BinaryOp, x: Const, y: Const) -> Const {
    let ty = if op.is_comparison() { Type::Bool } else { x.ty() };
    evaluate(ty, &[x, y], |v| Expr::Binary(op, v[0], v[1]))
}

macro_rules! float_test {
    ($name:ident, $float:ident, $ty:expr) => {
        #[test]
        fn $name() {
            use {BinaryOp::*, UnaryOp::*};
            let constant = |x: $float| canonical(Const::from_bits($ty, x.to_bits().into()));
            let extremes = [$float::from_bits(1), $float::MAX, $float::INFINITY, $float::NAN];
            let values =
                [&[0.0, -0.0, 1.0, -1.0, 0.1, 2.5, -3.5, 1.0 + $float::EPSILON], &extremes[..]].concat();
            for &x in &values {
                for (op, expected) in [
                    (Neg, -x),
                    (Abs, x.abs()),
                    (Sqrt, x.sqrt()),
                    (Floor, x.floor()),
                    (Round, x.round_ties_even()),
                ] {
                    assert_eq!(
                        evaluate($ty, &[constant(x)], |v| Expr::Unary(op, v[0])),
                        constant(expected),
                        "{op} {x}"
                    );
                }
            }
            for (x, y) in pairs(&values) {
                let (min, max) = (if x < y { x } else { y }, if x > y { x } else { y });
                let numbers =
                    [(Add, x + y), (Sub, x - y), (Mul, x * y), (Div, x / y), (Min, min), (Max, max)];
                let truths =
                    [(Eq, x == y), (Ne, x != y), (Lt, x < y), (Le, x <= y)].map(|(op, z)| (op, truth(z)));
                for (op, expected) in numbers.map(|(op, z)| (op, constant(z))).into_iter().chain(truths) {
                    assert_eq!(binary(op, constant(x), constant(y)), expected, "{op} {x}, {y}");
                }
                for z in [0.0, -0.0, -(x * y)] {
                    let fused = evaluate($ty, &[x, y, z].map(constant), |v| Expr::Fma(v[0], v[1], v[2]));
                    assert_eq!(fused, constant(x.mul_add(y, z)), "fma {x}, {y}, {z}");
                }
            }
        }
    };
}
float_test!(singles_follow_ieee, f32, Type::F32);
float_test!(doubles_follow_ieee, f64, Type::F64);

macro_rules! integer_test {
    ($name:ident, $int:ident, $ty:expr) => {
        #[test]
        fn $name() {
            use BinaryOp::*;
            let constant = |x: $int| Const::from_bits($ty, x.into());
            for (x, y) in pairs(&[0, 1, 7, 32, 65, 0x9E37_79B9, 1 << ($int::BITS - 1), $int::MAX]) {
                let distance = y as u32;
                let numbers = [
                    (Add, x.wrapping_add(y)),
                    (Sub, x.wrapping_sub(y)),
                    (Mul, x.wrapping_mul(y)),
                    (Div, x.checked_div(y).unwrap_or(x)),
                    (MulHigh, ((u128::from(x) * u128::from(y)) >> $int::BITS) as $int),
                    (Min, x.min(y)),
                    (Max, x.max(y)),
                    (And, x & y),
                    (Or, x | y),
                    (Xor, x ^ y),
                    (Shl, x.wrapping_shl(distance)),
                    (Shr, x.wrapping_shr(distance)),
                    (ShrSigned, x.cast_signed().wrapping_shr(distance).cast_unsigned()),
                ];
                let signed = x.cast_signed() < y.cast_signed();
                let truths = [(Eq, x == y), (Ne, x != y), (Lt, x < y), (Le, x <= y), (LtSigned, signed)];
                let numbers = numbers.map(|(op, z)| (op, constant(z)));
                for (op, expected) in numbers.into_iter().chain(truths.map(|(op, z)| (op, truth(z)))) {
                    assert_eq!(binary(op, constant(x), constant(y)), expected, "{op} {x}, {y}");
                }
            }
        }
    };
}
integer_test!(words_wrap, u32, Type::I32);
integer_test!(long_words_wrap, u64, Type::I64);

#[test]
fn bools_follow_logic() {
    for (x, y) in pairs(&[false, true]) {
        for (op, expected) in [(BinaryOp::And, x & y), (BinaryOp::Or, x | y), (BinaryOp::Xor, x ^ y)] {
            assert_eq!(binary(op, truth(x), truth(y)), truth(expected));
        }
        let chosen = evaluate(Type::Bool, &[x, y, true].map(truth), |v| Expr::Select(v[0], v[1], v[2]));
        assert_eq!(chosen, truth(!x | y));
    }
}

#[test]
fn casts_round_once_and_saturate() {
    use {CastOp::*, Type::*};
    let (bits, number) = (Const::from_bits, Const::from_f64);
    // Through a double, this would become a tie and round down.
    let above_a_tie = (1u64 << 60) + (1 << 36) + 1;
    let cases = [
        (Convert, bits(I64, above_a_tie), number(F32, f64::from(above_a_tie as f32))),
        (Convert, bits(I32, 0xFFFF_FFFF), number(F64, 4_294_967_295.0)),
        (Convert, bits(I32, 0xFFFF_FFFF), bits(I64, 0xFFFF_FFFF)),
        (Convert, bits(I64, 0x1_0000_0002), bits(I32, 2)),
        (Convert, truth(true), number(F32, 1.0)),
        (FromSigned, bits(I32, 0xFFFF_FFFF), number(F64, -1.0)),
        (ToSigned, number(F64, -2.9), bits(I32, 0xFFFF_FFFE)),
        (ToSigned, number(F32, 1e20), bits(I64, u64::MAX >> 1)),
        (ToSigned, number(F64, f64::NAN), bits(I32, 0)),
        (Bitcast, number(F32, 1.0), bits(I32, 0x3F80_0000)),
    ];
    for (op, from, to) in cases {
        assert_eq!(evaluate(to.ty(), &[from], |v| Expr::Cast(op, v[0])), to, "{op} {from}");
    }
}

#[test]
fn loops_branches_and_calls_count_collatz_steps() {
    let b = Builder::new("collatz");
    let output = b.buffer("output", Access::Write, 0);
    let (n, steps) = (b.local("n", b.add(b.item(), 1)), b.local("steps", 0u32));
    let step = b.function("step", || {
        let (half, odd) = b.div_rem(b.get(n), 2);
        b.branch(b.eq(odd, 0), || b.set(n, half), || b.update(n, |n| b.add(b.mul(n, 3), 1)));
    });
    b.repeat_long(|| {
        b.call(step);
        b.update(steps, |steps| b.add(steps, 1));
        b.ne(b.get(n), 1)
    });
    b.store(output, b.item(), b.get(steps));
    // A loop runs at least once, so 1 goes round by 4 and 2.
    assert_eq!(run(b, 8, 32).to_f64s(Type::I32), [3.0, 1.0, 7.0, 2.0, 5.0, 8.0, 16.0, 3.0]);
}

#[test]
fn an_index_past_the_end_means_the_last_element() {
    let b = Builder::new("clamp");
    let (output, array) = (b.buffer("output", Access::Write, 0), b.array("array", Type::I32, 3));
    b.for_each(5, |index| b.store(array, index, b.add(index, 10)));
    b.for_each(3, |index| b.store(output, index, b.load(array, Type::I32, index)));
    b.store(output, 99, b.add(b.load(array, Type::I32, -1), 100));
    assert_eq!(run(b, 1, 16).to_f64s(Type::I32), [10.0, 11.0, 14.0, 114.0]);
}

#[test]
fn a_map_discards_its_bodys_changes_and_folds_in_order() {
    let b = Builder::new("map");
    let output = b.buffer("output", Access::Write, 0);
    let (state, digits) = (b.local("state", 1u64), b.local("digits", 0u64));
    let evaluate = |index| {
        b.update(state, |state| b.add(state, index));
        vec![b.get(state)]
    };
    b.map(4, evaluate, |_, yields| b.update(digits, |digits| b.add(b.mul(digits, 10), yields[0])));
    b.store(output, 0, b.get(state));
    b.store(output, 1, b.get(digits));
    assert_eq!(run(b, 1, 16).to_f64s(Type::I64), [1.0, 1234.0]);
}

#[test]
fn increments_hand_out_tickets() {
    let b = Builder::new("tickets");
    let output = b.buffer("output", Access::Write, 0);
    let ticket = b.compute(Type::I32, Expr::Increment(output, 3));
    b.store(output, ticket, b.compute(Type::I32, Expr::Count(b.ne(b.item(), 1))));
    assert_eq!(run(b, 3, 16).to_f64s(Type::I32), [1.0, 0.0, 1.0, 3.0]);
}
