//! An integrator that weighs a short-term average against a long-term one.

use psyforge_builtins::Vector;
use psyforge_core::library::{DualAdaptiveIntegrator, DualOperation};
use psyforge_core::{Key, Numbers};

use crate::components::functions::Body;
use crate::numeric::{plus, sigmoid};
use crate::storage::Tag;

pub(super) const AVERAGES: [(&str, Key<Numbers>); 2] = [
    ("previous_short_term_avg", DualAdaptiveIntegrator::FIELDS.initial_short_term_avg),
    ("previous_long_term_avg", DualAdaptiveIntegrator::FIELDS.initial_long_term_avg),
];

pub(in crate::components::functions) fn step(f: &Body) -> Vector {
    let own = DualAdaptiveIntegrator::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let advance = |(name, _): (&str, _), rate: Key<Numbers>| {
        let operands = [site.state(name).view(&m), site.parameter(rate)];
        // PsyNeuLink's filter has the rate and the average in each other's places.
        let average =
            f.each_with(operands, |x, [average, rate]| m.fma(m.sub(1.0, average), rate, m.mul(average, x)));
        if site.tag == Tag::Execute {
            site.state(name).write(&m, &average);
        }
        average
    };
    combine(f, [advance(AVERAGES[0], own.short_term_rate), advance(AVERAGES[1], own.long_term_rate)])
}

/// The value for the averages as they stand.
pub(super) fn value(f: &Body) -> Vector {
    combine(f, AVERAGES.map(|(name, _)| f.site.state(name).view(&f.site.m)))
}

fn combine(f: &Body, [short, long]: [Vector; 2]) -> Vector {
    let own = DualAdaptiveIntegrator::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let squash = |average: Vector, gain: Key<Numbers>, bias: Key<Numbers>| {
        f.each_with([average, site.parameter(gain), site.parameter(bias)], |_, [average, gain, bias]| {
            sigmoid(m, m.sub(m.mul(gain, average), bias))
        })
    };
    let short = squash(short, own.short_term_gain, own.short_term_bias);
    let long = squash(long, own.long_term_gain, own.long_term_bias);
    f.each_with([short, long, site.parameter(own.offset)], |_, [short, long, offset]| {
        let short = m.sub(1.0, short);
        let combined = match site.choice(own.operation) {
            DualOperation::Product => m.mul(short, long),
            DualOperation::Sum => m.add(short, long),
            DualOperation::SMinusL => m.sub(short, long),
            DualOperation::LMinusS => m.sub(long, short),
            other => site.unknown(other, short),
        };
        plus(&m, combined, offset)
    })
}
