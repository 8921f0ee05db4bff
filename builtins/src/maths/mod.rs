//! Elementary functions. `docs/numbers.md` gives the error of each.

pub(crate) mod coefficients;
mod exp;
mod inverse_trig;
mod log;
mod pow;
mod trig;

use std::ops::Deref;

use psyforge_ir::{Builder, Stmt, Type, UnaryOp, Value};

/// A [`Builder`] that also knows elementary functions. Each works in the type of its operand.
///
/// The portable routines are within 4 ulp, treat special values as C99 does, and give the same bits
/// on every device. The native ones are a device's own `f32` approximations.
#[derive(Clone, Copy)]
pub struct Maths<'b> {
    builder: &'b Builder,
    real: Type,
    native: bool,
}

impl Deref for Maths<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.builder
    }
}

impl<'b> Maths<'b> {
    /// Maths for a model whose numbers have type `real`. `native` allows approximations in `f32`.
    pub fn new(builder: &'b Builder, real: Type, native: bool) -> Maths<'b> {
        Maths { builder, real, native }
    }

    /// The builder that receives the code.
    pub fn builder(&self) -> &'b Builder {
        self.builder
    }

    /// The type of the model's numbers.
    pub fn real(&self) -> Type {
        self.real
    }

    /// The nearest constant of the model's type.
    pub fn number(&self, x: f64) -> Value {
        Value::number(self.real, x)
    }

    /// The square root: correctly rounded, unless native maths is allowed.
    pub fn root(&self, x: Value) -> Value {
        self.unary(if self.is_native(x.ty()) { UnaryOp::NativeSqrt } else { UnaryOp::Sqrt }, x)
    }

    /// NumPy's `isclose`: `a` equals `b`, or `b` is finite and `|a - b| <= atol + rtol * |b|`.
    pub fn is_close(&self, a: Value, b: Value, rtol: f64, atol: f64) -> Value {
        let near = self.le(self.abs(self.sub(a, b)), self.add(atol, self.mul(rtol, self.abs(b))));
        self.or(self.and(near, self.is_finite(b)), self.eq(a, b))
    }

    /// Whether `x` is not a number.
    pub fn is_nan(&self, x: Value) -> Value {
        self.ne(x, x)
    }

    /// Whether `x` is neither infinite nor NaN.
    pub fn is_finite(&self, x: Value) -> Value {
        self.lt(self.abs(x), f64::INFINITY)
    }

    /// Writes a line with a label and values when the kernel gets here, for debugging.
    pub fn print(&self, label: &str, values: &[Value]) {
        self.emit(Stmt::Print(label.into(), values.to_vec()));
    }

    pub(crate) fn is_native(&self, ty: Type) -> bool {
        self.native && ty == Type::F32
    }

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
