//! Two normal variates from two random words, by the Box-Muller transform.
//!
//! This is the hottest code in a noisy sweep. The arguments' ranges are known, so it needs no range
//! reduction, no special cases and no division. `docs/reference/randomness.md` defines the result.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use psyforge_ir::{Type, UnaryOp, Value};

use crate::Maths;
use crate::expand::maths::coefficients::{HALF_TURN_COS, HALF_TURN_SIN, RADIUS};
use crate::expand::maths::power_of_two;

pub(super) fn normal_pair(m: Maths, radius_word: Value, angle_word: Value) -> [Value; 2] {
    // The angle covers half a turn, and the word's top bit gives the other half.
    let angle = m.mul(m.convert_signed(m.shl(angle_word, 1), m.real()), FRAC_PI_2 * power_of_two(-31));
    let top_bit_first = match m.real() {
        Type::F32 => angle_word,
        _ => m.shl(m.convert(angle_word, Type::I64), 32),
    };
    let radius = m.flip_sign(m.root(squared_radius(m, radius_word)), top_bit_first);
    cos_and_sin(m, angle).map(|component| m.mul(radius, component))
}

/// `-2 log(u)`, for a uniform `u` from 2^-32 to 1.
fn squared_radius(m: Maths, word: Value) -> Value {
    // Both precisions take `u` as a single. Near 1 the radius magnifies its rounding, and they would part.
    let u = m.fma(m.convert_signed(m.shr(word, 1), Type::F32), power_of_two(-31), power_of_two(-32));
    if m.is_native(m.real()) {
        // An approximate logarithm may have the wrong sign near 1.
        return m.mul(m.abs(m.unary(UnaryOp::NativeLog2, u)), 2.0 * LN_2);
    }
    // u = 2^exponent * (1 + f), with 1 + f from √½ to √2.
    let lowest = (FRAC_1_SQRT_2 as f32).to_bits();
    let shifted = m.sub(m.bits(u), lowest);
    let exponent = m.convert_signed(m.shr_signed(shifted, 23), m.real());
    let mantissa = m.bitcast(m.add(m.and(shifted, (1 << 23) - 1), lowest), Type::F32);
    let f = m.convert(m.sub(mantissa, 1.0), m.real());
    m.fma(f, m.fma(f, m.polynomial(RADIUS, f), -2.0), m.mul(exponent, -2.0 * LN_2))
}

/// For an angle within π/2 of zero.
fn cos_and_sin(m: Maths, angle: Value) -> [Value; 2] {
    if m.is_native(m.real()) {
        return [UnaryOp::NativeCos, UnaryOp::NativeSin].map(|op| m.unary(op, angle));
    }
    let square = m.mul(angle, angle);
    [
        m.fma(square, m.polynomial(HALF_TURN_COS, square), 1.0),
        m.fma(m.mul(angle, square), m.polynomial(HALF_TURN_SIN, square), angle),
    ]
}
