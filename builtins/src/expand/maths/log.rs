//! The natural logarithm, in working precision and in nearly twice that.
//!
//! Both write `x` as `2^e * m` with `m` from √½ to √2, and use `log(m) = 2 atanh((m - 1) / (m + 1))`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use psyforge_ir::{Operand, UnaryOp, Value};

use super::coefficients::{ATANH, LN_2_REST, TWO_THIRDS_REST, WIDE_ATANH};
use super::{Elementary, Format, power_of_two};
use crate::Maths;

/// The unevaluated sum of a number and a correction of a few ulp.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub high: Value,
    pub low: Value,
}

impl Maths<'_> {
    /// The portable logarithm as scalar arithmetic, for a number that is known to be positive, finite and normal.
    pub(crate) fn log_of_normal(&self, x: Value) -> Value {
        let elementary = Elementary(*self);
        elementary.log_of_parts(elementary.split_given(x, false.into()))
    }
}

impl Elementary<'_> {
    /// The natural logarithm.
    pub(super) fn log(&self, x: Value) -> Value {
        if self.is_native(x.ty()) {
            return self.mul(self.unary(UnaryOp::NativeLog2, x), LN_2);
        }
        self.with_special_logs(x, self.log_of_parts(self.split(x)))
    }

    fn log_of_parts(&self, (exponent, mantissa): (Value, Value)) -> Value {
        let f = self.sub(mantissa, 1.0);
        let s = self.div(f, self.add(mantissa, 1.0));
        let square = self.mul(s, s);
        // 2s = f - sf, and leading with the exact `f` keeps the division's error out of the first term.
        let near_one = self.fma(s, self.fma(square, self.polynomial(ATANH, square), self.neg(f)), f);
        self.fma(exponent, LN_2, self.fma(exponent, LN_2_REST.of(f.ty())[0], near_one))
    }

    /// The logarithm with about ten more bits, as many as `exp` can magnify.
    pub(super) fn wide_log(&self, x: Value) -> Wide {
        let ty = x.ty();
        let (exponent, mantissa) = self.split(x);
        let (f, divisor) = (self.sub(mantissa, 1.0), self.add(mantissa, 1.0));
        let divisor_low = self.sub(mantissa, self.sub(divisor, 1.0));
        let reciprocal = self.div(1.0, divisor);
        let s = self.mul(f, reciprocal);
        let remainder = self.fma(self.neg(s), divisor_low, self.fma(self.neg(s), divisor, f));

        let square = self.exact_product(s, s);
        let series = self.mul(square.high, self.polynomial(WIDE_ATANH, square.high));
        let mut factor = self.exact_sum(Value::number(ty, 2.0 / 3.0), series);
        factor.low = self.add(factor.low, TWO_THIRDS_REST.of(ty)[0]);
        let cube = self.wide_product(square, s);
        let mut tail = self.wide_product(cube, factor.high);
        tail.low = self.fma(cube.high, factor.low, tail.low);

        // The error in `s` enters through the derivative, 2 / (1 - s²).
        let slope = self.fma(self.fma(square.high, 2.0, 2.0), square.high, 2.0);
        let head = Wide { high: self.add(s, s), low: self.mul(self.mul(remainder, reciprocal), slope) };
        let ln_2 = Wide { high: LN_2.typed(ty), low: LN_2_REST.of(ty)[0].typed(ty) };
        let log = self.wide_sum(self.wide_product(ln_2, exponent), self.wide_sum(head, tail));
        Wide { high: self.with_special_logs(x, log.high), ..log }
    }

    pub(super) fn wide_product(&self, a: Wide, b: Value) -> Wide {
        let product = self.exact_product(a.high, b);
        Wide { low: self.fma(a.low, b, product.low), ..product }
    }

    /// `a` must be the larger, or zero.
    fn wide_sum(&self, a: Wide, b: Wide) -> Wide {
        let sum = self.exact_sum(a.high, b.high);
        Wide { low: self.add(sum.low, self.add(a.low, b.low)), ..sum }
    }

    fn exact_product(&self, a: Value, b: Value) -> Wide {
        let high = self.mul(a, b);
        Wide { high, low: self.fma(a, b, self.neg(high)) }
    }

    /// `a` must be the larger, or zero.
    fn exact_sum(&self, a: Value, b: Value) -> Wide {
        let high = self.add(a, b);
        Wide { high, low: self.sub(b, self.sub(high, a)) }
    }

    /// The exponent and mantissa of a positive, finite number.
    fn split(&self, x: Value) -> (Value, Value) {
        self.split_given(x, self.lt(x, power_of_two(1 - Format::of(x.ty()).bias)))
    }

    /// The same, given whether the number is subnormal.
    fn split_given(&self, x: Value, subnormal: Value) -> (Value, Value) {
        let (ty, format) = (x.ty(), Format::of(x.ty()));
        let bits_of = |number: f64| self.bits(number.typed(ty));
        let normal = self.select(subnormal, self.mul(x, power_of_two(format.fraction_bits)), x);
        // The offset makes the exponent field step up at √2, not at 2.
        let shifted = self.add(self.bits(normal), self.sub(bits_of(1.0), bits_of(FRAC_1_SQRT_2)));
        let fraction = self.and(shifted, (1u64 << format.fraction_bits) - 1);
        let mantissa = self.bitcast(self.add(fraction, bits_of(FRAC_1_SQRT_2)), ty);
        let field = self.or(self.shr(shifted, format.fraction_bits), bits_of(format.rounder()));
        let zero = format.rounder() + f64::from(format.bias);
        let zero = self.select(subnormal, zero + f64::from(format.fraction_bits), zero.typed(ty));
        (self.sub(self.bitcast(field, ty), zero), mantissa)
    }

    /// Puts right a logarithm that assumed `x` to be positive and finite.
    fn with_special_logs(&self, x: Value, log: Value) -> Value {
        let not_positive = self.select(self.eq(x, 0.0), f64::NEG_INFINITY, f64::NAN.typed(x.ty()));
        self.select(self.gt(x, 0.0), self.select(self.lt(x, f64::INFINITY), log, x), not_positive)
    }
}
