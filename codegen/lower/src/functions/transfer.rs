//! Functions of each unit, their derivatives, and distributions.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::library::FunctionKind as Kind;
use psyforge_ir::Value;

use super::Body;
use crate::context::Tag;
use crate::numeric::{affine, plus, split};

pub(super) fn linear(f: &Body) -> Vector {
    let m = f.site.m;
    f.each(["slope", "intercept", "scale", "offset"], |x, [slope, intercept, scale, offset]| {
        affine(&m, affine(&m, x, slope, intercept), scale, offset)
    })
}

pub(super) fn exponential(f: &Body) -> Vector {
    let m = f.site.m;
    f.each(["rate", "bias", "scale", "offset"], |x, [rate, bias, scale, offset]| {
        affine(&m, m.exp(affine(&m, x, rate, bias)), scale, offset)
    })
}

/// `gain * (x + bias - x_0)`
fn drive(m: Maths, x: Value, [gain, bias, x_0]: [Value; 3]) -> Value {
    m.mul(gain, m.sub(plus(&m, x, bias), x_0))
}

fn sigmoid(m: Maths, x: Value) -> Value {
    m.div(1.0, m.add(1.0, m.exp(m.neg(x))))
}

pub(super) fn logistic(f: &Body) -> Vector {
    let m = f.site.m;
    f.each(["gain", "bias", "x_0", "scale", "offset"], |x, [gain, bias, x_0, scale, offset]| {
        affine(&m, sigmoid(m, drive(m, x, [gain, bias, x_0])), scale, offset)
    })
}

pub(super) fn tanh(f: &Body) -> Vector {
    let m = f.site.m;
    f.each(["gain", "bias", "x_0", "scale", "offset"], |x, [gain, bias, x_0, scale, offset]| {
        m.mul(scale, m.tanh(plus(&m, drive(m, x, [gain, bias, x_0]), offset)))
    })
}

pub(super) fn relu(f: &Body) -> Vector {
    let m = f.site.m;
    f.each(["gain", "bias", "leak", "scale", "offset"], |x, [gain, bias, leak, scale, offset]| {
        let y = m.mul(gain, m.sub(x, bias));
        affine(&m, m.max(m.mul(leak, y), y), scale, offset)
    })
}

pub(super) fn softmax(f: &Body) -> Vector {
    let m = f.site.m;
    let gain = f.site.scalar("gain");
    let share = |item: &Vector| {
        let scaled = item.map(&m, |x| m.mul(gain, x));
        // Taking off the largest keeps `exp` from overflowing, and changes no share.
        let largest = scaled.max(&m);
        let weights = scaled.map(&m, |x| m.exp(m.sub(x, largest)));
        let total = weights.sum(&m);
        weights.map(&m, |weight| m.div(weight, total))
    };
    Vector::concat(&m, &split(&m, &f.input, &f.function.input).iter().map(share).collect::<Vec<_>>())
}

pub(super) fn gaussian_distort(f: &Body) -> Vector {
    let m = f.site.m;
    f.each(["variance", "bias", "scale", "offset"], |x, [deviation, bias, scale, offset]| {
        affine(&m, m.fma(deviation, f.site.normal(), plus(&m, x, bias)), scale, offset)
    })
}

pub(super) fn normal(f: &Body) -> Vector {
    let (m, mean, deviation) = (f.site.m, f.site.scalar("mean"), f.site.scalar("standard_deviation"));
    Vector::generate(&m, f.function.output.iter().sum(), |_| affine(&m, f.site.normal(), deviation, mean))
}

pub(super) fn uniform(f: &Body) -> Vector {
    let (m, low, high) = (f.site.m, f.site.scalar("low"), f.site.scalar("high"));
    Vector::generate(&m, f.function.output.iter().sum(), |_| {
        affine(&m, f.site.uniform(), m.sub(high, low), low)
    })
}

/// The derivative at an input `v`, or with [`Tag::DerivativeOut`] at the input whose output is `v`.
pub(super) fn derivative(f: &Body) -> Option<Vector> {
    let m = f.site.m;
    let from_output = f.site.tag == Tag::DerivativeOut;
    let unscaled = |output: Value, scale: Value, offset: Value| m.div(m.sub(output, offset), scale);
    Some(match f.function.kind {
        Kind::Identity => Vector::splat(m.number(1.0), f.input.len()),
        Kind::Linear => f.each(["slope", "scale"], |_, [slope, scale]| m.mul(slope, scale)),
        Kind::Exponential => f.each(["rate", "bias", "scale", "offset"], |v, [rate, bias, scale, offset]| {
            m.mul(
                rate,
                if from_output { m.sub(v, offset) } else { m.mul(scale, m.exp(affine(&m, v, rate, bias))) },
            )
        }),
        Kind::Logistic => {
            f.each(["gain", "bias", "x_0", "scale", "offset"], |v, [gain, bias, x_0, scale, offset]| {
                let s = if from_output {
                    unscaled(v, scale, offset)
                } else {
                    sigmoid(m, drive(m, v, [gain, bias, x_0]))
                };
                m.mul(m.mul(gain, scale), m.mul(s, m.sub(1.0, s)))
            })
        }
        Kind::Tanh => {
            f.each(["gain", "bias", "x_0", "scale", "offset"], |v, [gain, bias, x_0, scale, offset]| {
                let t = if from_output {
                    m.div(v, scale)
                } else {
                    m.tanh(plus(&m, drive(m, v, [gain, bias, x_0]), offset))
                };
                m.mul(m.mul(gain, scale), m.fma(m.neg(t), t, 1.0))
            })
        }
        Kind::ReLU => {
            f.each(["gain", "bias", "leak", "scale", "offset"], |v, [gain, bias, leak, scale, offset]| {
                let y = if from_output { unscaled(v, scale, offset) } else { m.mul(gain, m.sub(v, bias)) };
                m.mul(m.mul(gain, scale), m.select(m.gt(y, 0.0), 1.0, leak))
            })
        }
        _ => return None,
    })
}
