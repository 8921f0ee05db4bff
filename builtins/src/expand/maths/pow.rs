//! Powers.

use psyforge_ir::{Operand, UnaryOp, Value};

use super::Elementary;
use crate::Maths;

type Formula = fn(&Maths, Value) -> Value;

/// Exponents with a cheap formula. It serves at run time too, so that folding an exponent keeps the bits.
const SHORTCUTS: [(f64, Formula); 6] = [
    (0.0, |_, x| 1.0.typed(x.ty())),
    (1.0, |_, x| x),
    (2.0, |m, x| m.mul(x, x)),
    (3.0, |m, x| m.mul(m.mul(x, x), x)),
    (-1.0, |m, x| m.div(1.0, x)),
    // Unlike the square root, this power is positive at -0 and at -∞.
    (0.5, |m, x| m.select(m.eq(x, f64::NEG_INFINITY), f64::INFINITY, m.abs(m.root(x)))),
];

impl Elementary<'_> {
    /// `x` to the power of `y`. A constant exponent of 0, 1, 2, 3, -1 or 0.5 costs a few operations.
    pub(in crate::expand) fn pow(&self, x: Value, y: Value) -> Value {
        let known = y.as_const().map(|constant| constant.to_f64());
        match SHORTCUTS.iter().find(|&&(exponent, _)| known == Some(exponent)) {
            Some((_, formula)) => formula(self, x),
            None => SHORTCUTS.iter().fold(self.general_pow(x, y), |otherwise, &(exponent, formula)| {
                self.select(self.eq(y, exponent), formula(self, x), otherwise)
            }),
        }
    }

    /// Right for any exponent but zero.
    fn general_pow(&self, x: Value, y: Value) -> Value {
        let size = self.abs(x);
        let magnitude = if self.is_native(x.ty()) {
            self.unary(UnaryOp::NativeExp2, self.mul(y, self.unary(UnaryOp::NativeLog2, size)))
        } else {
            let log = self.wide_product(self.wide_log(size), y);
            self.exp_of_sum(log.high, Some(log.low))
        };
        let magnitude = self.select(self.eq(size, 1.0), 1.0, magnitude);

        let is_whole = |number| self.eq(self.floor(number), number);
        let (whole, even) = (is_whole(y), is_whole(self.mul(y, 0.5)));
        let signed =
            self.select(self.and(whole, self.not(even)), self.flip_sign(magnitude, self.bits(x)), magnitude);
        let negative = self.and(self.lt(x, 0.0), self.is_finite(x));
        self.select(self.and(negative, self.not(whole)), f64::NAN, signed)
    }
}
