//! The meaning of a draw, in plain Rust and in `f64`. The routines that devices run agree with it up to rounding.

use std::f64::consts::SQRT_2;

use crate::{Const, Distribution, Type, Value};

/// A sound generator is never rejected this often. The limit keeps a damaged state from hanging a draw.
const MOST_ATTEMPTS: usize = 256;

/// The draws that each generator makes in its own way.
pub(super) trait Source {
    fn uniform(&mut self) -> f64;
    fn normal(&mut self) -> f64;
    fn below(&mut self, bound: u32) -> u32;

    fn exponential(&mut self) -> f64 {
        -(1.0 - self.uniform()).ln()
    }

    fn normal_by_inversion(&mut self) -> f64 {
        // Half of a uniform's last bit stands in for 0, whose quantile is infinite.
        normal_quantile(self.uniform().max(f64::EPSILON / 4.0))
    }

    /// NumPy samples the rarer of the two outcomes.
    fn bernoulli(&mut self, chance: Const) -> bool {
        let chance = if chance.to_f64() > 0.0 { chance.to_f64().min(1.0) } else { 0.0 };
        if chance == 0.0 && !self.draws_for_no_chance() {
            return false;
        }
        (self.uniform() > 1.0 - chance.min(1.0 - chance)) != (chance > 0.5)
    }

    fn draws_for_no_chance(&self) -> bool {
        true
    }
}

/// The next draw of a source, as a constant of type `ty`. `value` looks up the distribution's parameters.
pub(super) fn draw(
    source: &mut dyn Source,
    distribution: Distribution,
    ty: Type,
    value: impl Fn(Value) -> Const,
) -> Const {
    let number = |parameter| value(parameter).to_f64();
    let drawn = match distribution {
        Distribution::Uniform => source.uniform(),
        Distribution::Normal => source.normal(),
        Distribution::NormalByInversion => source.normal_by_inversion(),
        Distribution::Exponential => source.exponential(),
        Distribution::Gamma { shape } => gamma(source, number(shape)),
        Distribution::Wald { mean, scale } => wald(source, number(mean), number(scale)),
        Distribution::Below { bound } => source.below(value(bound).bits() as u32).into(),
        Distribution::Bernoulli { chance } => source.bernoulli(value(chance)).into(),
    };
    Const::from_f64(ty, drawn)
}

/// The first attempt of a rejection sampler that is accepted.
pub(super) fn first_accepted<T: Default>(mut attempt: impl FnMut() -> Option<T>) -> T {
    (0..MOST_ATTEMPTS).find_map(|_| attempt()).unwrap_or_default()
}

fn gamma(source: &mut dyn Source, shape: f64) -> f64 {
    if shape == 1.0 {
        source.exponential()
    } else if shape > 1.0 {
        // Marsaglia and Tsang (2000).
        first_accepted(|| {
            let (base, x) = (shape - 1.0 / 3.0, source.normal());
            let cube = Some((1.0 + x / (9.0 * base).sqrt()).powi(3)).filter(|cube| *cube > 0.0)?;
            (source.uniform().ln() < 0.5 * x * x + base * (1.0 - cube + cube.ln())).then_some(base * cube)
        })
    } else if shape > 0.0 {
        first_accepted(|| {
            let (u, allowance) = (source.uniform(), source.exponential());
            let excess = if u <= 1.0 - shape { 0.0 } else { -((1.0 - u) / shape).ln() };
            let x = (u.min(1.0 - shape) + shape * excess).powf(1.0 / shape);
            (x <= allowance + excess).then_some(x)
        })
    } else {
        0.0
    }
}

/// Michael, Schucany and Haas (1976).
fn wald(source: &mut dyn Source, mean: f64, scale: f64) -> f64 {
    let y = mean * source.normal().powi(2);
    let ratio = 4.0 * scale / (y.sqrt() + (y + 4.0 * scale).sqrt()).powi(2);
    if source.uniform() <= 1.0 / (1.0 + ratio) { mean * ratio } else { mean / ratio }
}

/// By bisection on the nearer tail.
fn normal_quantile(p: f64) -> f64 {
    let (tail, mut near, mut far) = (p.min(1.0 - p), 0.0, 40.0);
    for _ in 0..100 {
        let middle = (near + far) / 2.0;
        *if libm::erfc(middle / SQRT_2) / 2.0 > tail { &mut near } else { &mut far } = middle;
    }
    near.copysign(p - 0.5)
}
