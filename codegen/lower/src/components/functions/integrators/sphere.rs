//! A drift on the unit sphere.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::graph::Function;
use psyforge_core::library::{DriftOnASphereIntegrator, InputSpace};
use psyforge_ir::Value;

use super::{PREVIOUS, clock};
use crate::components::functions::Body;
use crate::numeric::{length, nonzero};
use crate::storage::{Declarations, Site, Tag};

/// The tangent along which an input of one number drifts.
const HEADING: &str = "drift_dir";
/// Shorter vectors have no direction.
const NEGLIGIBLE: f64 = 1e-14;

pub(super) fn declare_state(function: &Function, state: &mut Declarations) {
    state.reals(PREVIOUS, function.output[0]);
    state.reals(HEADING, function.output[0]);
    clock::declare(state, None);
}

pub(super) fn reset(site: Site) -> Vector {
    let own = DriftOnASphereIntegrator::FIELDS;
    let m = site.m;
    let start = site
        .optional(own.initializer)
        .unwrap_or_else(|| first_axis(m, site.count(own.dimension).unwrap_or(1)));
    let start = unit(m, &start);
    site.state(PREVIOUS).write(&m, &start);
    start
}

pub(in crate::components::functions) fn step(f: &Body) -> Vector {
    let own = DriftOnASphereIntegrator::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let (point, heading) = (site.state(PREVIOUS).read(&m), site.state(HEADING));
    let tangents = site.count(own.dimension).unwrap_or(point.len()) - 1;
    if site.tag == Tag::Initialize {
        heading.write(
            &m,
            &site.optional(own.drift_dir).unwrap_or_else(|| tangent(m, &point, &first_axis(m, tangents))),
        );
        clock::reset(site, &Vector::scalar(m.number(0.0)));
        return point;
    }

    let (dt, deviations) = (site.scalar(own.time_step_size), site.parameter(own.noise));
    let noise = Vector::generate(&m, tangents, |axis| m.mul(deviations.element(&m, axis), site.normal()));
    let scales = [site.scalar(own.rate), m.sqrt(dt)].map(|scale| m.mul(scale, dt));
    let stride = blend(m, scales, [&drift(f, &point), &tangent(m, &point, &noise)]);

    let (arc, direction) = (length(&m, &stride), unit(m, &stride));
    let (sin, cos) = (m.sin(arc), m.cos(arc));
    let moved = unit(m, &blend(m, [cos, sin], [&point, &direction]));
    // Parallel transport turns only the part of the heading that lies along the stride.
    let old = heading.read(&m);
    let turn = blend(m, [m.sub(cos, 1.0), m.neg(sin)], [&direction, &point]);
    heading.write(&m, &unit(m, &blend(m, [m.number(1.0), old.dot(&m, &direction)], [&old, &turn])));
    site.state(PREVIOUS).write(&m, &moved);
    clock::tick(site);
    moved
}

/// The tangent vector that the input stands for.
fn drift(f: &Body, point: &Vector) -> Vector {
    let (site, m, x) = (f.site, f.site.m, &f.input);
    match site.choice(DriftOnASphereIntegrator::FIELDS.input_space) {
        _ if x.len() == 1 => site.state(HEADING).view(&m).zip(&m, x, |heading, speed| m.mul(heading, speed)),
        InputSpace::Tangent => tangent(m, point, x),
        InputSpace::Auto if x.len() < point.len() => tangent(m, point, x),
        _ => towards(m, point, x),
    }
}

/// The tangent vector that leads along a great circle to a target. A target of zeros leads nowhere.
fn towards(m: Maths, point: &Vector, target: &Vector) -> Vector {
    let (one, aim) = (m.number(1.0), unit(m, target));
    let [chord, complement] = [m.neg(one), one].map(|sign| length(&m, &blend(m, [one, sign], [&aim, point])));
    let angle =
        m.select(m.lt(length(&m, target), NEGLIGIBLE), 0.0, m.mul(2.0, arctangent(m, chord, complement)));
    let across = blend(m, [one, m.neg(aim.dot(&m, point))], [&aim, point]);
    // Every way leads to the opposite point, so the first will do.
    let (opposite, first) = (m.lt(length(&m, &across), NEGLIGIBLE), first_axis(m, point.len() - 1));
    unit(m, &across)
        .zip(&m, &tangent(m, point, &first), |way, any| m.mul(angle, m.select(opposite, any, way)))
}

/// A tangent vector from its coordinates, whose axes are reflected as the first axis is onto the point.
fn tangent(m: Maths, point: &Vector, coordinates: &Vector) -> Vector {
    let (point, axis) = (unit(m, point), first_axis(m, point.len()));
    let at_axis = point.zip(&m, &axis, |x, e| m.is_close(x, e, 1e-5, 1e-8)).all(&m);
    let mirror = unit(m, &point.zip(&m, &axis, |x, e| m.select(at_axis, 0.0, m.sub(x, e))));
    let vector = Vector::concat(&m, &[Vector::scalar(m.number(0.0)), coordinates.clone()]);
    blend(m, [m.number(1.0), m.mul(mirror.dot(&m, &vector), -2.0)], [&vector, &mirror])
}

/// `atan2(y, x)` for two numbers that are not negative, and not both 0.
fn arctangent(m: Maths, y: Value, x: Value) -> Value {
    // Three halvings bring the angle below π/16, where twelve terms of the series leave less than 1e-18.
    let x = (0..3).fold(x, |x, _| m.add(x, m.sqrt(m.fma(x, x, m.mul(y, y)))));
    let t = m.div(y, x);
    let step = m.neg(m.mul(t, t));
    let series = (0..12).rev().fold(m.number(0.0), |sum, k| m.fma(sum, step, 1.0 / f64::from(2 * k + 1)));
    m.mul(m.mul(8.0, t), series)
}

fn first_axis(m: Maths, len: usize) -> Vector {
    Vector::generate(&m, len, |axis| m.convert(m.eq(axis, 0), m.real()))
}

/// The vector at length 1, or zeros.
fn unit(m: Maths, vector: &Vector) -> Vector {
    let norm = nonzero(&m, length(&m, vector), 1.0);
    vector.map(&m, |x| m.div(x, norm))
}

/// `a * u + b * v`
fn blend(m: Maths, [a, b]: [Value; 2], [u, v]: [&Vector; 2]) -> Vector {
    u.zip(&m, v, |u, v| m.fma(a, u, m.mul(b, v)))
}
