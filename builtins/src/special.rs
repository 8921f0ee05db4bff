//! The standard normal distribution.
//!
//! These functions are plain arithmetic and `exp`, so they can be differentiated like any other code.

use std::f64::consts::TAU;

use psyforge_ir::{Operand, Value};

use crate::Maths;
use crate::expand::maths::coefficients::MILLS;

impl Maths<'_> {
    /// The standard normal density.
    pub fn normal_density(&self, z: Value) -> Value {
        self.mul(self.exp(self.mul(self.mul(z, z), -0.5)), TAU.sqrt().recip())
    }

    /// The chance that a standard normal number exceeds `z`, over the density at `z`. `z` must not be negative.
    ///
    /// It neither underflows nor loses digits far out in the tail.
    pub fn mills_ratio(&self, z: Value) -> Value {
        let y = self.div(4.0.typed(z.ty()), self.add(z, 4.0));
        self.mul(y, self.polynomial(MILLS, self.fma(y, -2.0, 1.0)))
    }

    /// The chance that a standard normal number is below `z`.
    pub fn normal_below(&self, z: Value) -> Value {
        let tail = self.mul(self.normal_density(z), self.mills_ratio(self.abs(z)));
        self.select(self.lt(z, 0.0), tail, self.sub(1.0, tail))
    }
}
