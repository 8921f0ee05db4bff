//! Distributions.

use psyforge_builtins::Vector;
use psyforge_builtins::random::Distribution;
use psyforge_ir::Value;

use super::Body;
use crate::numeric::{affine, cycled};

/// A draw for each unit of the output, from its share of some parameters.
fn sample<const N: usize>(f: &Body, names: [&str; N], draw: impl Fn([Value; N]) -> Value) -> Vector {
    let (m, len) = (f.site.m, f.function.output.iter().sum());
    let parameters = names.map(|name| f.site.parameter(name));
    Vector::generate(&m, len, |unit| draw(parameters.each_ref().map(|all| cycled(&m, all, unit, len))))
}

/// A standard draw for each unit, transformed by its share of some parameters.
fn transformed<const N: usize>(
    f: &Body,
    standard: Distribution,
    names: [&str; N],
    transform: impl Fn(Value, [Value; N]) -> Value,
) -> Vector {
    Body { input: f.site.draws(f.function.output.iter().sum(), standard), ..f.clone() }.each(names, transform)
}

/// `standard` is either way of drawing a standard normal.
pub(super) fn normal(f: &Body, standard: Distribution) -> Vector {
    let m = f.site.m;
    transformed(f, standard, ["mean", "standard_deviation"], |x, [mean, deviation]| {
        affine(&m, x, deviation, mean)
    })
}

pub(super) fn uniform(f: &Body) -> Vector {
    let m = f.site.m;
    transformed(f, Distribution::Uniform, ["low", "high"], |x, [low, high]| {
        affine(&m, x, m.sub(high, low), low)
    })
}

pub(super) fn exponential(f: &Body) -> Vector {
    transformed(f, Distribution::Exponential, ["beta"], |x, [mean]| f.site.m.mul(mean, x))
}

pub(super) fn gamma(f: &Body) -> Vector {
    sample(f, ["scale", "dist_shape"], |[scale, shape]| {
        f.site.m.mul(scale, f.site.draw(Distribution::Gamma { shape }))
    })
}

pub(super) fn wald(f: &Body) -> Vector {
    sample(f, ["mean", "scale"], |[mean, scale]| f.site.draw(Distribution::Wald { mean, scale }))
}
