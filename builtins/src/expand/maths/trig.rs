//! The sine and cosine.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use psyforge_ir::{Type, UnaryOp, Value};

use super::coefficients::{COS, HALF_PI_REST, SIN, TWO_OVER_PI};
use super::{Elementary, Format, power_of_two};

/// An angle, as a number of quarter turns and what remains, which is within about π/4 of zero.
struct Reduced {
    /// An integer as wide as the angle. Only its two low bits count.
    quadrant: Value,
    rest: Value,
}

impl Elementary<'_> {
    /// The sine of an angle in radians.
    pub(super) fn sin(&self, x: Value) -> Value {
        if self.is_native(x.ty()) {
            return self.unary(UnaryOp::NativeSin, x);
        }
        self.flip_sign(self.sine(self.reduce(self.abs(x))), self.bits(x))
    }

    /// The cosine of an angle in radians.
    pub(super) fn cos(&self, x: Value) -> Value {
        if self.is_native(x.ty()) {
            return self.unary(UnaryOp::NativeCos, x);
        }
        let angle = self.reduce(self.abs(x));
        self.sine(Reduced { quadrant: self.add(angle.quadrant, 1), ..angle })
    }

    fn sine(&self, Reduced { quadrant, rest }: Reduced) -> Value {
        let square = self.mul(rest, rest);
        let sin = self.fma(self.mul(rest, square), self.polynomial(SIN, square), rest);
        let cos = self.fma(square, self.polynomial(COS, square), 1.0);
        let unsigned = self.select(self.eq(self.and(quadrant, 1), 0), sin, cos);
        self.flip_sign(unsigned, self.shl(quadrant, rest.ty().bits() - 2))
    }

    /// Reduces an angle that is not negative.
    fn reduce(&self, x: Value) -> Reduced {
        let near = self.reduce_by_parts(x);
        let (quadrant, rest) = (self.local("quadrant", near.quadrant), self.local("angle", near.rest));
        let limit = power_of_two(if x.ty() == Type::F32 { 15 } else { 30 });
        self.when(self.ge(x, limit), || {
            let far = self.reduce_by_bits(x);
            self.set(quadrant, far.quadrant);
            self.set(rest, self.select(self.is_finite(x), far.rest, f64::NAN));
        });
        Reduced { quadrant: self.get(quadrant), rest: self.get(rest) }
    }

    /// Cody and Waite's method: subtracts a multiple of π/2, which is held in three parts.
    fn reduce_by_parts(&self, x: Value) -> Reduced {
        let rounder = Format::of(x.ty()).rounder();
        let rounded = self.fma(x, FRAC_2_PI, rounder);
        let quarters = self.sub(rounded, rounder);
        let parts = [FRAC_PI_2].iter().chain(HALF_PI_REST.of(x.ty()));
        Reduced {
            quadrant: self.bits(rounded),
            rest: parts.fold(x, |rest, &part| self.fma(quarters, -part, rest)),
        }
    }

    /// Payne and Hanek's method: multiplies, in integers, by only those bits of 2/π that matter.
    fn reduce_by_bits(&self, x: Value) -> Reduced {
        let (ty, format) = (x.ty(), Format::of(x.ty()));
        let bits = self.convert(self.bits(x), Type::I64);
        let leading_one = 1u64 << format.fraction_bits;
        let mantissa = self.or(self.and(bits, leading_one - 1), leading_one);
        // With x = mantissa * 2^e, the bits of 2/π before this one add only whole turns.
        let offset = 62 - format.bias - format.fraction_bits;
        let first_bit = self.add(self.shr(bits, format.fraction_bits), offset);
        let [top, middle, bottom] = self.two_over_pi_from(first_bit, (2 * format.bias + offset) as usize);

        // The fraction of a turn, in 128 bits.
        let partial = self.mul(mantissa, middle);
        let low = self.add(partial, self.mul_high(mantissa, bottom));
        let carry = self.convert(self.lt(low, partial), Type::I64);
        let high = self.add(self.add(self.mul(mantissa, top), self.mul_high(mantissa, middle)), carry);
        let quadrant = self.convert(self.shr(self.add(high, 1u64 << 61), 62), format.int);

        // The signed fraction of a quarter turn, times 2^64, as the sum of two floats.
        let whole = self.or(self.shl(high, 2), self.shr(low, 62));
        let head = self.convert_signed(whole, ty);
        let rounded_off = self.convert_signed(self.sub(whole, self.to_signed(head, Type::I64)), ty);
        let tail = self.fma(self.convert(self.shl(low, 2), ty), power_of_two(-64), rounded_off);
        let small = self.fma(head, HALF_PI_REST.of(ty)[0], self.mul(tail, FRAC_PI_2));
        Reduced { quadrant, rest: self.mul(self.fma(head, FRAC_PI_2, small), power_of_two(-64)) }
    }

    /// 192 bits of 2/π from a position that is at most `last`. Selects spare the kernel a table.
    fn two_over_pi_from(&self, position: Value, last: usize) -> [Value; 3] {
        let (index, shift) = (self.shr(position, 6), self.and(position, 63));
        let mut words = [Value::from(0u64); 4];
        for (candidate, window) in TWO_OVER_PI.windows(4).enumerate().take(last / 64 + 1) {
            let chosen = self.eq(index, candidate);
            words = std::array::from_fn(|i| self.select(chosen, window[i], words[i]));
        }
        // The right shift is in two steps, because one of 64 would count as one of 0.
        let back = self.sub(63, shift);
        std::array::from_fn(|i| self.or(self.shl(words[i], shift), self.shr(self.shr(words[i + 1], 1), back)))
    }
}
