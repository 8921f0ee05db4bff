//! Distributions.

use psyforge_builtins::Vector;
use psyforge_builtins::random::Distribution;
use psyforge_core::library::{ExponentialDist, GammaDist, NormalDist, UniformDist, WaldDist};
use psyforge_core::{Key, Numbers};
use psyforge_ir::Value;

use super::Body;
use crate::numeric::{affine, cycled};

/// A draw for each unit of the output, from its share of some parameters.
fn sample<const N: usize>(f: &Body, keys: [Key<Numbers>; N], draw: impl Fn([Value; N]) -> Value) -> Vector {
    let (m, len) = (f.site.m, f.function.output.iter().sum());
    let parameters = keys.map(|key| f.site.parameter(key));
    Vector::generate(&m, len, |unit| draw(parameters.each_ref().map(|all| cycled(&m, all, unit, len))))
}

/// A standard draw for each unit, transformed by its share of some parameters.
fn transformed<const N: usize>(
    f: &Body,
    standard: Distribution,
    keys: [Key<Numbers>; N],
    transform: impl Fn(Value, [Value; N]) -> Value,
) -> Vector {
    Body { input: f.site.draws(f.function.output.iter().sum(), standard), ..f.clone() }.each(keys, transform)
}

/// `standard` is either way of drawing a standard normal.
pub(super) fn normal(f: &Body, standard: Distribution) -> Vector {
    let own = NormalDist::FIELDS;
    let m = f.site.m;
    transformed(f, standard, [own.mean, own.standard_deviation], |x, [mean, deviation]| {
        affine(&m, x, deviation, mean)
    })
}

pub(super) fn uniform(f: &Body) -> Vector {
    let own = UniformDist::FIELDS;
    let m = f.site.m;
    transformed(f, Distribution::Uniform, [own.low, own.high], |x, [low, high]| {
        affine(&m, x, m.sub(high, low), low)
    })
}

pub(super) fn exponential(f: &Body) -> Vector {
    transformed(f, Distribution::Exponential, [ExponentialDist::FIELDS.beta], |x, [mean]| {
        f.site.m.mul(mean, x)
    })
}

pub(super) fn gamma(f: &Body) -> Vector {
    let own = GammaDist::FIELDS;
    sample(f, [own.scale, own.dist_shape], |[scale, shape]| {
        f.site.m.mul(scale, f.site.draw(Distribution::Gamma { shape }))
    })
}

pub(super) fn wald(f: &Body) -> Vector {
    let own = WaldDist::FIELDS;
    sample(f, [own.mean, own.scale], |[mean, scale]| f.site.draw(Distribution::Wald { mean, scale }))
}
