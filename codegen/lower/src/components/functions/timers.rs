//! Functions of time that go from an initial value to a final one, and their derivatives.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::library::{
    AcceleratingTimer, AsymptoticTimer, DeceleratingTimer, FunctionKind as Kind, LinearTimer,
};
use psyforge_core::{Key, Numbers};
use psyforge_ir::Value;

use super::Body;

/// One unit of a timer.
#[derive(Clone, Copy)]
struct Timer {
    /// The time, as a fraction of the duration.
    elapsed: Value,
    duration: Value,
    initial: Value,
    end: Value,
    /// `end - initial`
    span: Value,
}

/// Computes each unit from its timer and its share of the parameter that bends the curve.
fn each(f: &Body, bend: Option<Key<Numbers>>, unit: impl Fn(Maths, Timer, Value) -> Value) -> Vector {
    let own = LinearTimer::FIELDS;
    let m = f.site.m;
    let [initial, end, duration] = [own.initial, own.r#final, own.duration].map(|key| f.site.parameter(key));
    let bend = bend.map_or(Vector::scalar(m.number(1.0)), |name| f.site.parameter(name));
    f.each_with([initial, end, duration, bend], |x, [initial, end, duration, bend]| {
        unit(
            m,
            Timer { elapsed: m.div(x, duration), duration, initial, end, span: m.sub(end, initial) },
            bend,
        )
    })
}

impl Timer {
    /// For a decelerating timer: a point 1 beyond the end, the initial gap to it, and how fast that shrinks.
    fn asymptote(self, m: Maths) -> [Value; 3] {
        let beyond = m.add(self.end, m.select(m.gt(self.span, 0.0), m.number(1.0), -1.0));
        let gap = m.sub(self.initial, beyond);
        [beyond, gap, m.neg(m.log(m.abs(gap)))]
    }

    /// The derivative of `elapsed ** rate` with respect to the time.
    fn pace(self, m: Maths, rate: Value) -> Value {
        m.div(m.mul(rate, m.pow(self.elapsed, m.sub(rate, 1.0))), self.duration)
    }
}

pub(super) fn linear(f: &Body) -> Vector {
    each(f, None, |m, timer, _| m.fma(timer.span, timer.elapsed, timer.initial))
}

pub(super) fn accelerating(f: &Body) -> Vector {
    each(f, Some(AcceleratingTimer::FIELDS.rate), |m, timer, rate| {
        let u = m.pow(timer.elapsed, rate);
        m.fma(timer.span, m.mul(u, m.exp(m.sub(u, 1.0))), timer.initial)
    })
}

pub(super) fn decelerating(f: &Body) -> Vector {
    each(f, Some(DeceleratingTimer::FIELDS.rate), |m, timer, rate| {
        let [beyond, gap, decay] = timer.asymptote(m);
        m.fma(gap, m.exp(m.mul(decay, m.pow(timer.elapsed, rate))), beyond)
    })
}

pub(super) fn asymptotic(f: &Body) -> Vector {
    each(f, Some(AsymptoticTimer::FIELDS.tolerance), |m, timer, tolerance| {
        m.fma(m.neg(timer.span), m.pow(tolerance, timer.elapsed), timer.end)
    })
}

/// The derivative, if the function is a timer.
pub(super) fn derivative(f: &Body) -> Option<Vector> {
    Some(match f.function.kind {
        Kind::LinearTimer => each(f, None, |m, timer, _| m.div(timer.span, timer.duration)),
        Kind::AcceleratingTimer => each(f, Some(AcceleratingTimer::FIELDS.rate), |m, timer, rate| {
            let u = m.pow(timer.elapsed, rate);
            m.mul(m.mul(timer.span, timer.pace(m, rate)), m.mul(m.add(u, 1.0), m.exp(m.sub(u, 1.0))))
        }),
        Kind::DeceleratingTimer => each(f, Some(DeceleratingTimer::FIELDS.rate), |m, timer, rate| {
            let [_, gap, decay] = timer.asymptote(m);
            let left = m.mul(gap, m.exp(m.mul(decay, m.pow(timer.elapsed, rate))));
            m.mul(left, m.mul(decay, timer.pace(m, rate)))
        }),
        Kind::AsymptoticTimer => each(f, Some(AsymptoticTimer::FIELDS.tolerance), |m, timer, tolerance| {
            let left = m.mul(m.neg(timer.span), m.pow(tolerance, timer.elapsed));
            m.mul(left, m.div(m.log(tolerance), timer.duration))
        }),
        _ => return None,
    })
}
