//! The inverses of the tangent, the sine and the cosine.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use psyforge_ir::{Type, Value};

use super::Elementary;

impl Elementary<'_> {
    /// The angle from -π/2 to π/2 that has this tangent.
    pub(super) fn arctan(&self, x: Value) -> Value {
        // The angle is that of a smaller tangent, turned by 0, π/4 or π/2.
        let size = self.abs(x);
        let (is_low, is_high) = (self.lt(size, 0.5), self.gt(size, 2.0));
        let pick = |low: Value, middle, high| self.select(is_low, low, self.select(is_high, high, middle));
        let number = |number: f64| Value::number(x.ty(), number);
        let rise = pick(size, self.sub(size, 1.0), number(-1.0));
        let rest = self.div(rise, pick(number(1.0), self.add(size, 1.0), size));
        let turn = pick(number(0.0), number(FRAC_PI_4), number(FRAC_PI_2));

        // Gregory's series, to as many terms as matter below 1/2.
        let (square, terms) = (self.mul(rest, rest), if x.ty() == Type::F32 { 11 } else { 25 });
        let coefficient = |term: i32| number(f64::from(1 - 2 * (term % 2)) / f64::from(2 * term + 1));
        let series =
            (1..terms).rev().fold(coefficient(terms), |sum, term| self.fma(sum, square, coefficient(term)));
        self.flip_sign(self.add(turn, self.fma(self.mul(rest, square), series, rest)), self.bits(x))
    }

    /// The angle from -π/2 to π/2 that has this sine.
    pub(super) fn arcsin(&self, x: Value) -> Value {
        self.arctan(self.div(x, self.sqrt(self.fma(self.neg(x), x, 1.0))))
    }

    /// The angle from 0 to π that has this cosine.
    pub(super) fn arccos(&self, x: Value) -> Value {
        self.mul(self.arctan(self.sqrt(self.div(self.sub(1.0, x), self.add(1.0, x)))), 2.0)
    }
}
