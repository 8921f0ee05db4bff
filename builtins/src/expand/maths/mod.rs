//! The routines for the elementary functions. `docs/reference/numbers.md` gives the error of each.
//!
//! The portable routines are within 4 ulp, treat special values as C99 does, and give the same bits
//! on every device. The native ones are a device's own `f32` approximations.

pub(crate) mod coefficients;
mod exp;
mod inverse_trig;
mod log;
mod pow;
mod trig;

use std::ops::Deref;

use psyforge_ir::{MathsOp, Type, Value};

use crate::Maths;

/// Writes elementary functions as scalar arithmetic, where [`Maths`] writes them as single operations.
pub(super) struct Elementary<'b>(pub Maths<'b>);

impl<'b> Deref for Elementary<'b> {
    type Target = Maths<'b>;

    fn deref(&self) -> &Maths<'b> {
        &self.0
    }
}

impl Elementary<'_> {
    pub(super) fn apply(&self, op: MathsOp, x: Value) -> Value {
        match op {
            MathsOp::Exp => self.exp(x),
            MathsOp::Log => self.log(x),
            MathsOp::Sin => self.sin(x),
            MathsOp::Cos => self.cos(x),
            MathsOp::Arcsin => self.arcsin(x),
            MathsOp::Arccos => self.arccos(x),
            MathsOp::Arctan => self.arctan(x),
            MathsOp::Sinh => self.sinh(x),
            MathsOp::Tanh => self.tanh(x),
            MathsOp::Coth => self.coth(x),
            MathsOp::Csch => self.csch(x),
        }
    }
}

impl Maths<'_> {
    /// Horner's rule.
    pub(crate) fn polynomial(&self, coefficients: Coefficients, x: Value) -> Value {
        let terms = coefficients.of(x.ty()).iter().rev().map(|&c| Value::number(x.ty(), c));
        terms.reduce(|sum, c| self.fma(sum, x, c)).expect("a polynomial has a term")
    }

    pub(crate) fn bits(&self, x: Value) -> Value {
        self.bitcast(x, Format::of(x.ty()).int)
    }

    /// Negates `x` if the top bit of `word`, an integer of the same width, is set.
    pub(crate) fn flip_sign(&self, x: Value, word: Value) -> Value {
        let sign = self.and(word, 1u64 << (x.ty().bits() - 1));
        self.bitcast(self.xor(self.bits(x), sign), x.ty())
    }
}

/// Numbers that differ with the precision.
#[derive(Clone, Copy)]
pub(crate) struct Coefficients {
    single: &'static [f64],
    double: &'static [f64],
}

impl Coefficients {
    fn of(self, ty: Type) -> &'static [f64] {
        if ty == Type::F32 { self.single } else { self.double }
    }
}

/// The layout of a float.
#[derive(Clone, Copy)]
struct Format {
    /// The integer type of the same width.
    int: Type,
    fraction_bits: i32,
    bias: i32,
}

impl Format {
    fn of(ty: Type) -> Format {
        match ty {
            Type::F32 => Format { int: Type::I32, fraction_bits: 23, bias: 127 },
            _ => Format { int: Type::I64, fraction_bits: 52, bias: 1023 },
        }
    }

    /// Adding this rounds a number to a whole one, and leaves that in the low bits of the sum.
    /// It stands in for conversions, which vector units may lack for 64-bit integers.
    fn rounder(self) -> f64 {
        1.5 * power_of_two(self.fraction_bits)
    }
}

/// Exact for every normal power, which `powi` does not promise.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}
