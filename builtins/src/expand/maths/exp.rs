//! The exponential and the hyperbolic functions.

use std::f64::consts::{LN_2, LOG2_E};

use psyforge_ir::{Type, UnaryOp, Value};

use super::coefficients::{EXP, LN_2_REST};
use super::{Elementary, Format};

/// Beyond this, `exp(-x)` is lost beside `exp(x)` in either precision.
const ONE_SIDED: f64 = 20.0;

/// An exponential, as `2^power * (1 + excess)` with a whole power.
#[derive(Clone, Copy)]
struct Exponential {
    power: Value,
    excess: Value,
}

/// Beyond this, exponentials have overflowed or vanished, even when halved or doubled.
fn saturation(ty: Type) -> f64 {
    if ty == Type::F32 { 110.0 } else { 750.0 }
}

impl Elementary<'_> {
    /// `e` to the power of `x`.
    pub(super) fn exp(&self, x: Value) -> Value {
        if self.is_native(x.ty()) {
            return self.unary(UnaryOp::NativeExp2, self.mul(x, LOG2_E));
        }
        self.exp_of_sum(x, None)
    }

    /// The hyperbolic tangent.
    pub(super) fn tanh(&self, x: Value) -> Value {
        let magnitude = if self.is_native(x.ty()) {
            let grown = self.unary(UnaryOp::NativeExp2, self.mul(self.abs(x), 2.0 * LOG2_E));
            self.fma(-2.0, self.unary(UnaryOp::NativeRecip, self.add(grown, 1.0)), 1.0)
        } else {
            let (sinh, cosh) = self.tanh_ratio(x);
            self.div(sinh, cosh)
        };
        self.flip_sign(magnitude, self.bits(x))
    }

    /// The hyperbolic cotangent.
    pub(super) fn coth(&self, x: Value) -> Value {
        let (sinh, cosh) = self.tanh_ratio(x);
        self.flip_sign(self.div(cosh, sinh), self.bits(x))
    }

    /// The hyperbolic sine.
    pub(super) fn sinh(&self, x: Value) -> Value {
        let (twice, power) = self.twice_sinh(x);
        self.flip_sign(self.scale(twice, self.sub(power, 1.0)), self.bits(x))
    }

    /// The hyperbolic cosecant.
    pub(super) fn csch(&self, x: Value) -> Value {
        let (twice, power) = self.twice_sinh(x);
        self.flip_sign(self.scale(self.div(2.0, twice), self.neg(power)), self.bits(x))
    }

    /// `exp(x + correction)`, where the correction is at most a few ulp of `x`.
    pub(super) fn exp_of_sum(&self, x: Value, correction: Option<Value>) -> Value {
        let limit = saturation(x.ty());
        // With the constants first, NaN passes through.
        let clamped = self.min(limit, self.max(-limit, x));
        // The correction to a huge `x` may be anything.
        let correction = correction.map(|correction| self.select(self.eq(clamped, x), correction, 0.0));
        let Exponential { power, excess } = self.exponential(clamped, correction);
        self.scale(self.add(excess, 1.0), power)
    }

    /// `sinh(|x|)` and `cosh(x)`, times a common factor.
    fn tanh_ratio(&self, x: Value) -> (Value, Value) {
        let doubled = self.mul(self.min(ONE_SIDED, self.abs(x)), 2.0);
        let grown = self.minus_one(self.exponential(doubled, None));
        (grown, self.add(grown, 2.0))
    }

    /// `2 sinh(|x|)` as a number and a power of two to scale it by, since it overflows too early.
    fn twice_sinh(&self, x: Value) -> (Value, Value) {
        let size = self.min(saturation(x.ty()), self.abs(x));
        let exponential = self.exponential(size, None);
        let grown = self.minus_one(exponential);
        let two_sided = self.add(grown, self.div(grown, self.add(grown, 1.0)));
        let large = self.gt(size, ONE_SIDED);
        (
            self.select(large, self.add(exponential.excess, 1.0), two_sided),
            self.select(large, exponential.power, 0.0),
        )
    }

    fn exponential(&self, x: Value, correction: Option<Value>) -> Exponential {
        let rounder = Format::of(x.ty()).rounder();
        let power = self.sub(self.fma(x, LOG2_E, rounder), rounder);
        let rest = self.fma(power, -LN_2_REST.of(x.ty())[0], self.fma(power, -LN_2, x));
        let rest = correction.map_or(rest, |correction| self.add(rest, correction));
        Exponential { power, excess: self.fma(self.mul(rest, rest), self.polynomial(EXP, rest), rest) }
    }

    /// One less than an exponential whose power of two is normal, without cancellation.
    fn minus_one(&self, Exponential { power, excess }: Exponential) -> Value {
        let format = Format::of(power.ty());
        let biased = self.bits(self.add(power, format.rounder() + f64::from(format.bias)));
        let factor = self.bitcast(self.shl(biased, format.fraction_bits), power.ty());
        self.fma(factor, excess, self.sub(factor, 1.0))
    }

    /// `x * 2^power`, by two factors, so that both are normal even if the result is not.
    fn scale(&self, x: Value, power: Value) -> Value {
        let format = Format::of(x.ty());
        let both = self.bits(self.add(power, format.rounder() + f64::from(2 * format.bias)));
        let first = self.shr(both, 1);
        let factor = |biased| self.bitcast(self.shl(biased, format.fraction_bits), x.ty());
        self.mul(self.mul(x, factor(first)), factor(self.sub(both, first)))
    }
}
