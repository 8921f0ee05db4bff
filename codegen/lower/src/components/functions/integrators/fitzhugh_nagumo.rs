//! The FitzHugh-Nagumo oscillator.

use psyforge_builtins::Vector;
use psyforge_core::library::{FitzHughNagumoIntegrator, IntegrationMethod};
use psyforge_core::{Key, Numbers};
use psyforge_ir::Value;

use super::{clock, timed_state};
use crate::components::functions::Body;
use crate::storage::{Site, Tag};

pub(super) const VARIABLES: [(&str, Key<Numbers>); 2] = [
    ("previous_v", FitzHughNagumoIntegrator::FIELDS.initial_v),
    ("previous_w", FitzHughNagumoIntegrator::FIELDS.initial_w),
];

pub(in crate::components::functions) fn step(f: &Body) -> Vector {
    let (site, m) = (f.site, f.site.m);
    if site.tag == Tag::Execute {
        let [v, w] = VARIABLES.map(|(name, _)| site.state(name));
        let (old_v, old_w) = (v.view(&m), w.view(&m));
        let (new_v, new_w) = (next_v(f, old_v.clone(), old_w.clone()), next_w(f, old_v, old_w));
        v.write(&m, &new_v);
        w.write(&m, &new_w);
        clock::tick(site);
    }
    timed_state(f)
}

fn next_v(f: &Body, v: Vector, w: Vector) -> Vector {
    let own = FitzHughNagumoIntegrator::FIELDS;
    let m = f.site.m;
    let [a, b, c, d, e, gain, threshold, tau] =
        [own.a_v, own.b_v, own.c_v, own.d_v, own.e_v, own.f_v, own.threshold, own.time_constant_v]
            .map(|key| f.site.parameter(key));
    f.each_with(
        [v, w, a, b, c, d, e, gain, threshold, tau],
        |x, [v, w, a, b, c, d, e, gain, threshold, tau]| {
            let (square, linear) = (m.mul(m.add(1.0, threshold), b), m.mul(m.neg(threshold), c));
            let drive = m.fma(gain, x, m.fma(e, w, d));
            integrate(f.site, v, |v| m.div(m.fma(m.fma(m.fma(a, v, square), v, linear), v, drive), tau))
        },
    )
}

fn next_w(f: &Body, v: Vector, w: Vector) -> Vector {
    let own = FitzHughNagumoIntegrator::FIELDS;
    let m = f.site.m;
    let [a, b, c, mode, activity, tau] =
        [own.a_w, own.b_w, own.c_w, own.mode, own.uncorrelated_activity, own.time_constant_w]
            .map(|key| f.site.parameter(key));
    f.each_with([v, w, a, b, c, mode, activity, tau], |_, [v, w, a, b, c, mode, activity, tau]| {
        let drive = m.fma(m.mul(mode, a), v, m.fma(m.sub(1.0, mode), activity, c));
        integrate(f.site, w, |w| m.div(m.fma(b, w, drive), tau))
    })
}

/// `y` one step later.
fn integrate(site: Site, y: Value, slope: impl Fn(Value) -> Value) -> Value {
    let own = FitzHughNagumoIntegrator::FIELDS;
    let (m, dt) = (site.m, site.scalar(own.time_step_size));
    let first = slope(y);
    if site.choice(own.integration_method) == IntegrationMethod::Euler {
        return m.fma(dt, first, y);
    }
    let half = m.mul(dt, 0.5);
    let second = slope(m.fma(half, first, y));
    let third = slope(m.fma(half, second, y));
    let fourth = slope(m.fma(dt, third, y));
    m.fma(m.div(dt, 6.0), m.add(m.fma(m.add(second, third), 2.0, first), fourth), y)
}
