//! The tail of the normal distribution, by a series and a continued fraction.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use psyforge_ir::Value;

use crate::Maths;

/// The chances of the standard normal distribution.
pub trait NormalTail {
    /// `exp(x²) erfc(x)`, for `x` of at least 0.
    fn erfcx(&self, x: Value) -> Value;
    /// The chance of a standard normal below `z`.
    fn normal_below(&self, z: Value) -> Value;
}

impl NormalTail for Maths<'_> {
    fn erfcx(&self, x: Value) -> Value {
        const TERMS: u32 = 80;
        let (m, small) = (self, self.min(x, 1.5));
        let (square, series, fraction) =
            (m.mul(small, small), m.local("series", m.number(1.0)), m.local("fraction", x));
        m.for_each(TERMS, |round| {
            let n = m.sub(f64::from(TERMS), m.convert_signed(round, x.ty()));
            m.update(series, |series| m.fma(series, m.div(square, m.add(n, 0.5)), 1.0));
            m.update(fraction, |fraction| m.add(x, m.div(m.mul(0.5, n), fraction)));
        });
        let near = m.sub(m.exp(square), m.mul(m.mul(FRAC_2_SQRT_PI, small), m.get(series)));
        m.select(m.lt(x, 1.5), near, m.div(0.5 * FRAC_2_SQRT_PI, m.get(fraction)))
    }

    fn normal_below(&self, z: Value) -> Value {
        let (m, x) = (self, self.mul(self.abs(z), FRAC_1_SQRT_2));
        let tail = m.mul(m.mul(0.5, m.exp(m.neg(m.mul(x, x)))), NormalTail::erfcx(m, x));
        m.select(m.lt(z, 0.0), tail, m.sub(1.0, tail))
    }
}
