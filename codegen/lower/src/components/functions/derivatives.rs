//! The derivatives of functions. Where a unit depends on the others, that is a Jacobian for each item.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::library::{
    Concatenate, Exponential, FunctionKind as Kind, Gaussian, Linear, Logistic, Normalize, ReLU, SoftMax,
    SoftMaxOutput, Tanh,
};
use psyforge_ir::Value;

use super::transfer::{bell, drive};
use super::{Body, selection, timers};
use crate::numeric::{affine, length, plus, sigmoid};
use crate::storage::Tag;

/// The derivative at an input `v`, or with [`Tag::DerivativeOut`] at the input whose output is `v`.
pub(super) fn derivative(f: &Body) -> Option<Vector> {
    let m = f.site.m;
    let from_output = f.site.tag == Tag::DerivativeOut;
    let unscaled = |output: Value, scale: Value, offset: Value| m.div(m.sub(output, offset), scale);
    Some(match f.function.kind {
        Kind::Identity | Kind::Dropout => Vector::splat(m.number(1.0), f.input.len()),
        Kind::Linear => {
            let own = Linear::FIELDS;
            f.each([own.slope, own.scale], |_, [slope, scale]| m.mul(slope, scale))
        }
        Kind::Concatenate => f.each([Concatenate::FIELDS.scale], |_, [scale]| scale),
        Kind::Exponential => {
            let own = Exponential::FIELDS;
            f.each([own.rate, own.bias, own.scale, own.offset], |v, [rate, bias, scale, offset]| {
                m.mul(
                    rate,
                    if from_output {
                        m.sub(v, offset)
                    } else {
                        m.mul(scale, m.exp(affine(&m, v, rate, bias)))
                    },
                )
            })
        }
        Kind::Logistic => {
            let own = Logistic::FIELDS;
            f.each(
                [own.gain, own.bias, own.x_0, own.scale, own.offset],
                |v, [gain, bias, x_0, scale, offset]| {
                    let s = if from_output {
                        unscaled(v, scale, offset)
                    } else {
                        sigmoid(m, drive(m, v, [gain, bias, x_0]))
                    };
                    m.mul(m.mul(gain, scale), m.mul(s, m.sub(1.0, s)))
                },
            )
        }
        Kind::Tanh => {
            let own = Tanh::FIELDS;
            f.each(
                [own.gain, own.bias, own.x_0, own.scale, own.offset],
                |v, [gain, bias, x_0, scale, offset]| {
                    let t = if from_output {
                        m.div(v, scale)
                    } else {
                        m.tanh(plus(&m, drive(m, v, [gain, bias, x_0]), offset))
                    };
                    m.mul(m.mul(gain, scale), m.fma(m.neg(t), t, 1.0))
                },
            )
        }
        Kind::ReLU => {
            let own = ReLU::FIELDS;
            f.each(
                [own.gain, own.bias, own.leak, own.scale, own.offset],
                |v, [gain, bias, leak, scale, offset]| {
                    let y =
                        if from_output { unscaled(v, scale, offset) } else { m.mul(gain, m.sub(v, bias)) };
                    m.mul(m.mul(gain, scale), m.select(m.gt(y, 0.0), 1.0, leak))
                },
            )
        }
        Kind::SoftMax => softmax(f)?,
        // For the rest, the output does not tell the slope.
        _ if from_output => return None,
        Kind::Gaussian => {
            let own = Gaussian::FIELDS;
            f.each([own.standard_deviation, own.bias, own.scale], |x, [deviation, bias, scale]| {
                let distance = m.sub(bias, x);
                m.mul(
                    m.mul(scale, bell(m, distance, deviation)),
                    m.div(distance, m.mul(deviation, deviation)),
                )
            })
        }
        Kind::Normalize => normalize(f),
        _ => timers::derivative(f)?,
    })
}

/// A square matrix with a row for each unit. `element` gets both units' values, and 1 on the diagonal or 0.
fn jacobian(m: Maths, units: &Vector, element: impl Fn(Value, Value, Value) -> Value) -> Vector {
    Vector::generate(&m, units.len() * units.len(), |index| {
        let (row, column) = m.div_rem(index, units.len());
        element(units.element(&m, row), units.element(&m, column), m.convert(m.eq(row, column), m.real()))
    })
}

fn normalize(f: &Body) -> Vector {
    let (m, eps) = (f.site.m, f.site.scalar(Normalize::FIELDS.eps));
    f.per_item(|item| {
        let norm = length(&m, item);
        let direction = item.map(&m, |x| m.select(m.le(norm, eps), 0.0, m.div(x, norm)));
        jacobian(m, &direction, |a, b, same| m.div(m.sub(same, m.mul(a, b)), m.max(eps, norm)))
    })
}

/// The derivative of all the shares, or of the greatest if the function picks that. The gain must be fixed.
fn softmax(f: &Body) -> Option<Vector> {
    let keys = SoftMax::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let (gain, output) = (site.optional(keys.gain)?.element(&m, 0), site.choice(keys.output));
    if matches!(output, SoftMaxOutput::Prob | SoftMaxOutput::ProbIndicator) {
        return None;
    }
    let slope = |own: Value, other: Value, same: Value| m.mul(gain, m.mul(own, m.sub(same, other)));
    Some(f.per_item(|item| {
        let shares = if site.tag == Tag::DerivativeOut {
            item.clone()
        } else {
            selection::shares_of(site, item, gain)
        };
        if output == SoftMaxOutput::All {
            return jacobian(m, &shares, slope);
        }
        let (winner, greatest) = (shares.argmax(&m), shares.max(&m));
        Vector::generate(&m, shares.len(), |unit| {
            slope(shares.element(&m, unit), greatest, m.convert(m.eq(unit, winner), m.real()))
        })
    }))
}
