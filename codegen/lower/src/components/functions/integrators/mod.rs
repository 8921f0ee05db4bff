//! Functions that move a value on by a step with each call.

mod clock;
pub(super) mod dual_adaptive;
pub(super) mod fitzhugh_nagumo;
pub(super) mod sphere;

use psyforge_builtins::Vector;
use psyforge_core::graph::Function;
use psyforge_core::library::{
    AccumulatorIntegrator, AdaptiveIntegrator, DriftDiffusionIntegrator, FitzHughNagumoIntegrator,
    FunctionKind as Kind, InteractiveActivationIntegrator, LeakyCompetingIntegrator,
    OrnsteinUhlenbeckIntegrator, SimpleIntegrator,
};
use psyforge_core::{Key, Numbers};
use psyforge_ir::{Accuracy, Diffusion, Value};

use super::{Body, noise};
use crate::numeric::{clip, plus};
use crate::storage::{Declarations, Site, Tag};

const PREVIOUS: &str = "previous_value";

/// The state fields that have a number for each unit, with the parameters that they start from.
fn variables(kind: Kind) -> &'static [(&'static str, Key<Numbers>)] {
    match kind {
        Kind::DualAdaptiveIntegrator => &dual_adaptive::AVERAGES,
        Kind::FitzHughNagumoIntegrator => &fitzhugh_nagumo::VARIABLES,
        _ => &[(PREVIOUS, SimpleIntegrator::FIELDS.initializer)],
    }
}

/// The parameter that the integrator's time starts from, if it keeps one.
fn start_time(kind: Kind) -> Option<Key<Numbers>> {
    match kind {
        Kind::DriftDiffusionIntegrator | Kind::OrnsteinUhlenbeckIntegrator => {
            Some(DriftDiffusionIntegrator::FIELDS.non_decision_time)
        }
        Kind::FitzHughNagumoIntegrator => Some(FitzHughNagumoIntegrator::FIELDS.t_0),
        _ => None,
    }
}

pub(super) fn declare_state(function: &Function, state: &mut Declarations) {
    if function.kind == Kind::DriftOnASphereIntegrator {
        return sphere::declare_state(function, state);
    }
    for (name, _) in variables(function.kind) {
        state.reals(name, function.input.iter().sum());
    }
    start_time(function.kind).into_iter().for_each(|start| clock::declare(state, Some(start)));
}

pub(super) fn reset(f: &Body) -> Vector {
    let (site, m, kind) = (f.site, f.site.m, f.function.kind);
    if kind == Kind::DriftOnASphereIntegrator {
        return sphere::reset(site);
    }
    for &(name, start) in variables(kind) {
        // Only interactive activation may lack its initialiser.
        let start = site
            .optional(start)
            .unwrap_or_else(|| site.parameter(InteractiveActivationIntegrator::FIELDS.rest));
        site.state(name).write(&m, &f.each_with([start], |_, [start]| start));
    }
    start_time(kind).into_iter().for_each(|start| clock::reset(site, &site.parameter(start)));
    match kind {
        Kind::DualAdaptiveIntegrator => dual_adaptive::value(f),
        Kind::DriftDiffusionIntegrator => diffusion_state(site),
        Kind::OrnsteinUhlenbeckIntegrator | Kind::FitzHughNagumoIntegrator => timed_state(f),
        _ => site.state(PREVIOUS).view(&m),
    }
}

/// Each variable, and then the time for each unit.
fn timed_state(f: &Body) -> Vector {
    let m = f.site.m;
    let values = variables(f.function.kind).iter().map(|(name, _)| f.site.state(name).view(&m));
    let time = f.each_with([clock::time(f.site)], |_, [time]| time);
    Vector::concat(&m, &values.chain([time]).collect::<Vec<_>>())
}

/// Makes `value` the previous one, unless this is only to find the first outputs.
fn keep(f: &Body, value: Vector) -> Vector {
    let previous = f.site.state(PREVIOUS);
    if f.site.tag == Tag::Execute {
        previous.write(&f.site.m, &value);
    }
    value
}

/// One step of an integrator, whose new value before noise and `offset` is `update(x, previous, rate)`.
fn step(
    f: &Body,
    noise_scale: Value,
    offset: Key<Numbers>,
    update: impl Fn(Value, Value, Value) -> Value,
) -> Vector {
    let own = SimpleIntegrator::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let drawn = site.function(own.noise).is_some();
    let operands =
        [site.state(PREVIOUS).view(&m), site.parameter(own.rate), noise(site), site.parameter(offset)];
    let value = f.each_with(operands, |x, [previous, rate, noise, offset]| {
        let quiet = update(x, previous, rate);
        let noisy =
            if drawn { m.fma(noise, noise_scale, quiet) } else { plus(&m, quiet, m.mul(noise, noise_scale)) };
        plus(&m, noisy, offset)
    });
    keep(f, value)
}

pub(super) fn simple(f: &Body) -> Vector {
    let m = f.site.m;
    step(f, m.number(1.0), SimpleIntegrator::FIELDS.offset, |x, previous, rate| m.fma(x, rate, previous))
}

pub(super) fn adaptive(f: &Body) -> Vector {
    let m = f.site.m;
    step(f, m.number(1.0), AdaptiveIntegrator::FIELDS.offset, |x, previous, rate| {
        m.fma(m.sub(1.0, rate), previous, m.mul(rate, x))
    })
}

pub(super) fn accumulator(f: &Body) -> Vector {
    let m = f.site.m;
    step(f, m.number(1.0), AccumulatorIntegrator::FIELDS.increment, |_, previous, rate| m.mul(previous, rate))
}

pub(super) fn leaky_competing(f: &Body) -> Vector {
    let own = LeakyCompetingIntegrator::FIELDS;
    let (m, dt) = (f.site.m, f.site.scalar(own.time_step_size));
    step(f, m.sqrt(dt), own.offset, |x, previous, leak| m.fma(m.fma(m.neg(leak), previous, x), dt, previous))
}

pub(super) fn interactive_activation(f: &Body) -> Vector {
    let own = InteractiveActivationIntegrator::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let [rate, decay, rest, high, low] =
        [own.rate, own.decay, own.rest, own.max_val, own.min_val].map(|key| site.parameter(key));
    let operands = [site.state(PREVIOUS).view(&m), noise(site), rate, decay, rest, high, low];
    let value = f.each_with(operands, |x, [previous, noise, rate, decay, rest, high, low]| {
        let below = m.select(m.lt(x, 0.0), m.sub(previous, low), 0.0);
        let room = m.select(m.gt(x, 0.0), m.sub(high, previous), below);
        let driven = m.fma(m.mul(rate, plus(&m, x, noise)), room, previous);
        m.fma(decay, m.sub(rest, previous), driven)
    });
    keep(f, value)
}

pub(super) fn ornstein_uhlenbeck(f: &Body) -> Vector {
    let own = OrnsteinUhlenbeckIntegrator::FIELDS;
    let (site, m) = (f.site, f.site.m);
    if site.tag == Tag::Execute {
        let dt = site.scalar(own.time_step_size);
        let kick = m.mul(m.sqrt(m.mul(dt, site.scalar(own.noise))), site.normal());
        let [rate, decay, offset] = [own.rate, own.decay, own.offset].map(|key| site.parameter(key));
        let operands = [site.state(PREVIOUS).view(&m), rate, decay, offset];
        let value = f.each_with(operands, |x, [previous, rate, decay, offset]| {
            let slope = m.sub(m.mul(decay, previous), m.mul(rate, x));
            plus(&m, m.add(m.fma(slope, dt, previous), kick), offset)
        });
        keep(f, value);
        clock::tick(site);
    }
    timed_state(f)
}

pub(super) fn drift_diffusion(f: &Body) -> Vector {
    let own = DriftDiffusionIntegrator::FIELDS;
    let (site, m) = (f.site, f.site.m);
    if site.tag == Tag::Execute {
        let (previous, dt) = (site.state(PREVIOUS), site.scalar(own.time_step_size));
        let [rate, noise, offset, threshold] =
            [own.rate, own.noise, own.offset, own.threshold].map(|key| site.parameter(key));
        let value = f.each_with(
            [previous.view(&m), rate, noise, offset, threshold],
            |x, [previous, rate, noise, offset, bound]| {
                let moved = m.diffuse(Diffusion {
                    evidence: previous,
                    drift: m.mul(rate, x),
                    noise,
                    step: dt,
                    normal: site.normal(),
                    leak: None,
                    accuracy: Accuracy::Portable,
                });
                clip(&m, plus(&m, moved, offset), m.neg(bound), bound)
            },
        );
        previous.write(&m, &value);
        clock::tick(site);
    }
    diffusion_state(site)
}

/// A diffusion's position, and then its time.
pub(crate) fn diffusion_state(site: Site) -> Vector {
    Vector::concat(&site.m, &[site.state(PREVIOUS).view(&site.m), clock::time(site)])
}

/// Puts a diffusion at a position and a time.
pub(crate) fn set_diffusion_state(site: Site, position: Value, time: Value) {
    site.state(PREVIOUS).write(&site.m, &Vector::scalar(position));
    clock::reset(site, &Vector::scalar(time));
}

/// A state field of any component, as a modeller means it: an integrator's time includes its counted steps.
pub(crate) fn shown_state(site: Site, name: &str) -> Vector {
    if name == clock::TIME { clock::time(site) } else { site.state(name).view(&site.m) }
}
