//! Functions that keep a value from one call to the next.

use psyforge_builtins::Vector;
use psyforge_core::graph::Entry;
use psyforge_core::library::FunctionKind as Kind;
use psyforge_ir::{Type, Value};

use super::{Body, noise};
use crate::context::{Declarations, Site, Tag};
use crate::numeric::{clip, plus};

const PREVIOUS: &str = "previous_value";
const TIME: &str = "previous_time";
/// Steps that are not yet in `previous_time`.
const STEPS: &str = "steps";

pub(crate) fn declare_state(mut state: Declarations) {
    let component = &state.graph[state.id];
    let Some(function) = component.function.as_ref().filter(|function| function.kind.is_integrator()) else {
        return;
    };
    state.reals(PREVIOUS, function.input.iter().sum());
    if function.kind == Kind::DriftDiffusionIntegrator {
        state.reals(TIME, 1);
        // A running sum of thousands of steps drifts in f32, so they are counted, if all are alike.
        let steady =
            |entry: &Entry| matches!(*entry, Entry::Parameter(id) if state.graph[id].modulators.is_empty());
        if state.m.real() == Type::F32 && component.fields.get("time_step_size").is_some_and(steady) {
            state.count(STEPS);
        }
    }
}

pub(super) fn reset(f: &Body) -> Vector {
    let (site, m) = (f.site, f.site.m);
    let start = f.each(["initializer"], |_, [start]| start);
    site.state(PREVIOUS).write(&m, &start);
    if f.function.kind != Kind::DriftDiffusionIntegrator {
        return start;
    }
    site.state(TIME).set(&m, site.scalar("non_decision_time"));
    site.slot(STEPS).into_iter().for_each(|steps| steps.now.set(&m, 0));
    diffusion_state(site)
}

/// One step of an integrator, whose new value before noise and offset is `update(x, previous, rate)`.
fn step(f: &Body, noise_scale: Value, update: impl Fn(Value, Value, Value) -> Value) -> Vector {
    let (site, m) = (f.site, f.site.m);
    let previous = site.state(PREVIOUS);
    let drawn = site.function("noise").is_some();
    let operands = [previous.view(&m), site.parameter("rate"), noise(site), site.parameter("offset")];
    let value = f.each_with(operands, |x, [previous, rate, noise, offset]| {
        let quiet = update(x, previous, rate);
        let noisy =
            if drawn { m.fma(noise, noise_scale, quiet) } else { plus(&m, quiet, m.mul(noise, noise_scale)) };
        plus(&m, noisy, offset)
    });
    if site.tag == Tag::Execute {
        previous.write(&m, &value);
    }
    value
}

pub(super) fn simple(f: &Body) -> Vector {
    let m = f.site.m;
    step(f, m.number(1.0), |x, previous, rate| m.fma(x, rate, previous))
}

pub(super) fn adaptive(f: &Body) -> Vector {
    let m = f.site.m;
    step(f, m.number(1.0), |x, previous, rate| m.fma(m.sub(1.0, rate), previous, m.mul(rate, x)))
}

pub(super) fn leaky_competing(f: &Body) -> Vector {
    let (m, dt) = (f.site.m, f.site.scalar("time_step_size"));
    step(f, m.sqrt(dt), |x, previous, leak| m.fma(m.fma(m.neg(leak), previous, x), dt, previous))
}

pub(super) fn drift_diffusion(f: &Body) -> Vector {
    let (site, m) = (f.site, f.site.m);
    if site.tag == Tag::Execute {
        let (previous, dt) = (site.state(PREVIOUS), site.scalar("time_step_size"));
        let [rate, noise, offset, threshold] =
            ["rate", "noise", "offset", "threshold"].map(|name| site.parameter(name));
        let value = f.each_with(
            [previous.view(&m), rate, noise, offset, threshold],
            |x, [previous, rate, noise, offset, bound]| {
                let drifted = m.add(previous, m.mul(m.mul(rate, x), dt));
                let moved = m.fma(m.mul(noise, m.sqrt(dt)), site.normal(), drifted);
                clip(&m, plus(&m, moved, offset), m.neg(bound), bound)
            },
        );
        previous.write(&m, &value);
        match site.slot(STEPS) {
            Some(steps) => steps.now.set(&m, m.add(steps.now.get(&m), 1)),
            None => site.state(TIME).set(&m, m.add(site.state(TIME).get(&m), dt)),
        }
    }
    diffusion_state(site)
}

/// A diffusion's position, and then its time.
pub(crate) fn diffusion_state(site: Site) -> Vector {
    let m = site.m;
    let start = site.state(TIME).get(&m);
    let time = site.slot(STEPS).map_or(start, |steps| {
        m.fma(m.convert_signed(steps.now.get(&m), m.real()), site.scalar("time_step_size"), start)
    });
    Vector::concat(&m, &[site.state(PREVIOUS).view(&m), Vector::scalar(time)])
}
