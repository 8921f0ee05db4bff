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

/// `standard` is either way of drawing a standard normal.
pub(super) fn normal(f: &Body, standard: Distribution) -> Vector {
    let m = f.site.m;
    sample(f, ["mean", "standard_deviation"], |[mean, deviation]| {
        affine(&m, f.site.draw(standard), deviation, mean)
    })
}

pub(super) fn uniform(f: &Body) -> Vector {
    let m = f.site.m;
    sample(f, ["low", "high"], |[low, high]| affine(&m, f.site.uniform(), m.sub(high, low), low))
}

pub(super) fn exponential(f: &Body) -> Vector {
    sample(f, ["beta"], |[mean]| f.site.m.mul(mean, f.site.draw(Distribution::Exponential)))
}

pub(super) fn gamma(f: &Body) -> Vector {
    sample(f, ["scale", "dist_shape"], |[scale, shape]| {
        f.site.m.mul(scale, f.site.draw(Distribution::Gamma { shape }))
    })
}

pub(super) fn wald(f: &Body) -> Vector {
    sample(f, ["mean", "scale"], |[mean, scale]| f.site.draw(Distribution::Wald { mean, scale }))
}
