//! Small pieces of arithmetic that many lowerings share.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use psyforge_builtins::{Maths, Vector};
use psyforge_ir::{Builder, Type, Value};

/// `x + offset`, written so that it folds away when the offset is 0.
///
/// `x + 0` cannot fold, as it turns -0 into +0. `x - (0 - offset)` differs from the sum only in that.
pub(crate) fn plus(b: &Builder, x: Value, offset: Value) -> Value {
    b.sub(x, b.sub(0.0, offset))
}

/// `scale * x + offset`
pub(crate) fn affine(b: &Builder, x: Value, scale: Value, offset: Value) -> Value {
    plus(b, b.mul(scale, x), offset)
}

/// Keeps `x` between two bounds. NaN stays NaN.
pub(crate) fn clip(b: &Builder, x: Value, low: Value, high: Value) -> Value {
    b.min(high, b.max(low, x))
}

/// The greater of two numbers, or NaN if either is.
pub(crate) fn maximum(m: Maths, a: Value, b: Value) -> Value {
    m.select(m.is_nan(a), a, m.max(a, b))
}

/// The lesser of two numbers, or NaN if either is.
pub(crate) fn minimum(m: Maths, a: Value, b: Value) -> Value {
    m.select(m.is_nan(a), a, m.min(a, b))
}

pub(crate) fn sigmoid(m: Maths, x: Value) -> Value {
    m.div(1.0, m.add(1.0, m.exp(m.neg(x))))
}

/// The error function. Near 0 the difference of the normal distribution from 1/2 cancels, so a series takes over.
pub(crate) fn erf(m: Maths, x: Value) -> Value {
    const SERIES: [f64; 7] = [1.0, -1.0 / 3.0, 0.1, -1.0 / 42.0, 1.0 / 216.0, -1.0 / 1320.0, 1.0 / 9360.0];
    let is_small = m.lt(m.abs(x), 0.125);
    let small = m.select(is_small, x, 0.0);
    let square = m.mul(small, small);
    let sum = SERIES.iter().rev().fold(m.number(0.0), |sum, &term| m.fma(sum, square, term));
    let large = m.sub(m.mul(2.0, m.normal_below(m.mul(SQRT_2, x))), 1.0);
    m.select(is_small, m.mul(FRAC_2_SQRT_PI, m.mul(small, sum)), large)
}

/// `x`, or `instead` where it is 0.
pub(crate) fn nonzero(b: &Builder, x: Value, instead: f64) -> Value {
    b.select(b.eq(x, 0.0), instead, x)
}

/// The Euclidean length.
pub(crate) fn length(b: &Builder, vector: &Vector) -> Value {
    b.sqrt(vector.dot(b, vector))
}

/// Runs `body` with each `i32` index below `end`, which is small but known only at run time.
pub(crate) fn for_below(b: &Builder, end: Value, body: impl FnOnce(Value)) {
    b.when(b.gt(end, 0), || {
        let next = b.local("index", 0u32);
        b.repeat(|| {
            let index = b.get(next);
            body(index);
            b.set(next, b.add(index, 1));
            b.lt(b.get(next), end)
        });
    });
}

/// How many elements pass a test, as an `i32`.
pub(crate) fn count(b: &Builder, vector: &Vector, mut test: impl FnMut(Value) -> Value) -> Value {
    vector.fold(b, 0u32.into(), |count, x| b.add(count, b.convert(test(x), Type::I32)))
}

pub(crate) fn mean(b: &Builder, vector: &Vector) -> Value {
    b.div(vector.sum(b), vector.len())
}

pub(crate) fn all_finite(m: Maths, vector: &Vector) -> Value {
    vector.map(&m, |x| m.is_finite(x)).all(&m)
}

/// The largest element less the next largest.
pub(crate) fn max_vs_next(m: Maths, vector: &Vector) -> Value {
    let best = m.local("best", m.number(f64::NEG_INFINITY));
    let next = vector.fold(&m, m.number(f64::NEG_INFINITY), |next, x| {
        let beaten = m.min(m.get(best), x);
        m.update(best, |best| m.max(best, x));
        m.max(next, beaten)
    });
    m.sub(m.get(best), next)
}

/// The largest element less the mean of the others.
pub(crate) fn max_vs_avg(b: &Builder, vector: &Vector) -> Value {
    let best = vector.max(b);
    b.sub(best, b.div(b.sub(vector.sum(b), best), vector.len() - 1))
}

/// The element of a vector that repeats as often as needed.
pub(crate) fn cycled(b: &Builder, vector: &Vector, index: Value, total: usize) -> Value {
    let index =
        if vector.len() == total || vector.len() == 1 { index } else { b.div_rem(index, vector.len()).1 };
    vector.element(b, index)
}

/// A flat vector, cut into items of these lengths.
pub(crate) fn split(b: &Builder, flat: &Vector, widths: &[usize]) -> Vec<Vector> {
    let starts = widths.iter().scan(0, |next, width| Some(std::mem::replace(next, *next + width)));
    starts.zip(widths).map(|(start, &width)| flat.slice(b, start, width)).collect()
}

/// Numbers known now, as a vector. A long run of one number takes no code.
pub(crate) fn constants(m: Maths, numbers: &[f64]) -> Vector {
    match numbers.iter().all(|number| number.to_bits() == numbers[0].to_bits()) {
        true => Vector::splat(m.number(numbers[0]), numbers.len()),
        false => Vector::from_values(numbers.iter().map(|&number| m.number(number)).collect()),
    }
}
