//! Distributions.

use psyforge_builtins::Vector;
use psyforge_ir::Value;

use super::Body;
use crate::numeric::{affine, cycled};

/// A draw for each unit of the output, from its share of some parameters.
fn sample<const N: usize>(f: &Body, names: [&str; N], draw: impl Fn([Value; N]) -> Value) -> Vector {
    let (m, len) = (f.site.m, f.function.output.iter().sum());
    let parameters = names.map(|name| f.site.parameter(name));
    Vector::generate(&m, len, |unit| draw(parameters.each_ref().map(|all| cycled(&m, all, unit, len))))
}

pub(super) fn normal(f: &Body) -> Vector {
    let m = f.site.m;
    sample(f, ["mean", "standard_deviation"], |[mean, deviation]| {
        affine(&m, f.site.normal(), deviation, mean)
    })
}

pub(super) fn uniform(f: &Body) -> Vector {
    let m = f.site.m;
    sample(f, ["low", "high"], |[low, high]| affine(&m, f.site.uniform(), m.sub(high, low), low))
}
