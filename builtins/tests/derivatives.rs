//! The derivatives that a program computes, against finite differences and against calculus.

use psyforge_builtins::{Maths, Matrix, Vector, differentiate, expand};
use psyforge_ir::passes::Derivatives;
use psyforge_ir::{Access, Builder, Expr, Interpreter, MathsOp, Storage, Type, Value, verify};

/// The value of a function of two numbers, and its two derivatives.
fn slopes(f: impl Fn(Maths, Value, Value) -> Value, at: [f64; 2]) -> Vec<f64> {
    let b = Builder::new("slopes");
    let [input, nudges] = ["input", "nudges"].map(|name| b.buffer(name, Access::Read, 0));
    let output = b.buffer("output", Access::Write, 0);
    let [x, y] = [0, 1].map(|index| b.add(b.load(input, Type::F64, index), b.load(nudges, Type::F64, index)));
    b.store(output, 0, f(Maths::new(&b, Type::F64, false), x, y));
    let program =
        differentiate(&b.finish(), &Derivatives { nudges, buffers: vec![(output, (0..2).collect())] });
    verify(&program).unwrap();
    let (input, results) = (Storage::from_f64s(Type::F64, &at), Storage::zeroed(24));
    Interpreter::new(&expand(program)).run_items(0..1, &[&input, &Storage::zeroed(8), &results]);
    results.to_f64s(Type::F64)
}

fn check(name: &str, f: impl Fn(Maths, Value, Value) -> Value) {
    for at in [[0.3, 0.8], [0.7, -0.4]] {
        for axis in 0..2 {
            let [below, above] = [-1e-6, 1e-6].map(|step| {
                let mut moved = at;
                moved[axis] += step;
                slopes(&f, moved)[0]
            });
            let (found, expected) = (slopes(&f, at)[1 + axis], (above - below) / 2e-6);
            assert!(
                (found - expected).abs() < 1e-7 * (1.0 + expected.abs()),
                "{name}: {found} for {expected}"
            );
        }
    }
}

#[test]
fn each_operation_has_its_derivative() {
    for &op in MathsOp::ALL {
        check(op.name(), |m, x, y| {
            m.compute(Type::F64, Expr::Maths(op, m.accuracy(Type::F64), m.fma(m.mul(y, y), 0.2, x)))
        });
    }
    check("power", |m, x, y| m.add(m.pow(x, y), m.pow(y, m.number(3.0))));
    check("quotient", |m, x, y| m.div(m.sub(m.sqrt(x), m.abs(y)), m.neg(m.mul(x, y))));
    check("choice", |m, x, y| {
        m.mul(m.min(x, y), m.select(m.lt(y, 0.0), m.max(x, y), m.floor(m.mul(x, 9.0))))
    });
    check("normal", |m, x, y| m.normal_below(m.mul(x, y)));
}

#[test]
fn derivatives_pass_through_loops_arrays_and_maps() {
    check("settling", |m, x, y| {
        let (state, lagged) = (m.local("state", m.number(0.1)), m.local("lagged", m.number(0.0)));
        m.repeat_long(|| {
            let next = m.add(m.get(state), m.exp(m.mul(m.get(lagged), x)));
            m.when(m.gt(next, 2.0), || m.update(lagged, |lagged| m.fma(y, 0.1, lagged)));
            m.set(state, next);
            m.lt(next, 6.5)
        });
        m.get(state)
    });
    check("layer", |m, x, y| {
        let ramp =
            |len, slope| Vector::generate(&m, len, |index| m.sin(m.mul(m.convert(index, Type::F64), slope)));
        let weights = Matrix { rows: 20, columns: 17, elements: ramp(340, m.mul(y, 0.01)) };
        weights.vxm(&m, &ramp(20, x)).map(&m, |unit| m.tanh(m.mul(unit, 0.1))).sum(&m)
    });
    check("search", |m, x, y| {
        let best = m.local("best", m.number(-9.0));
        let value = |index| vec![m.sin(m.fma(m.convert(index, Type::F64), x, y))];
        m.map(5, value, |_, values| m.update(best, |best| m.max(best, values[0])));
        m.get(best)
    });
}

#[test]
fn an_infinite_slope_that_does_not_matter_leaves_no_nan() {
    assert_eq!(slopes(|m, x, y| m.add(m.sqrt(m.mul(x, 0.0)), y), [1.0, 2.0]), [2.0, 0.0, 1.0]);
    assert_eq!(slopes(|m, x, y| m.pow(m.mul(x, 0.0), y), [1.0, 0.5]), [0.0; 3]);
    assert_eq!(slopes(|m, x, y| m.div(y, m.add(m.exp(x), 1.0)), [800.0, 2.0]), [0.0; 3]);
    assert_eq!(slopes(|m, x, y| m.select(m.gt(x, 0.0), m.sqrt(x), y), [-1.0, 2.0]), [2.0, 0.0, 1.0]);
}

#[test]
fn the_normal_distribution_is_right_far_into_its_tail() {
    // From mpmath.
    for (z, expected) in [
        (-30.0, 4.906713927148187e-198),
        (-8.0, 6.220960574271784e-16),
        (-1.5, 0.06680720126885807),
        (0.0, 0.5),
        (0.25, 0.5987063256829237),
        (3.0, 0.9986501019683699),
    ] {
        let found = slopes(|m, z, _| m.normal_below(z), [z, 0.0]);
        let density = (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt();
        assert!((found[0] / expected - 1.0).abs() < 1e-14 && (found[1] / density - 1.0).abs() < 1e-12, "{z}");
    }
}
