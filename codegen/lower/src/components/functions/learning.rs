//! Learning rules, as functions of activities.

use std::f64::consts::TAU;

use psyforge_builtins::{Maths, Matrix, Vector};
use psyforge_core::library::{Kohonen, Neighbourhood};

use super::Body;
use crate::numeric::cycled;

/// The change to a square matrix, row after row.
pub(crate) fn hebbian(m: Maths, activity: &Vector, rate: &Vector) -> Vector {
    let products = Matrix::outer(&m, activity, activity).elements;
    Vector::generate(&m, products.len(), |index| {
        let change = m.mul(products.element(&m, index), cycled(&m, rate, index, products.len()));
        m.select(m.eq(m.div_rem(index, activity.len() + 1).1, 0), 0.0, change)
    })
}

/// The change to a diagonal, and the same again as the error to pass on.
pub(crate) fn reinforcement(m: Maths, activity: &Vector, error: &Vector, rate: &Vector) -> Vector {
    let step = rate.zip(&m, error, |rate, error| m.mul(rate, error));
    let change = activity.zip(&m, &step, |activity, step| m.select(m.ne(activity, 0.0), step, 0.0));
    Vector::concat(&m, &[change.clone(), change])
}

pub(super) fn kohonen(f: &Body) -> Vector {
    let own = Kohonen::FIELDS;
    let (site, m, items) = (f.site, f.site.m, f.items());
    let (pattern, weights, rate) = (&items[0], &items[2], site.scalar(own.learning_rate));
    let winner = m.convert(items[1].argmax(&m), m.real());
    let nearness = Vector::generate(&m, pattern.len(), |unit| {
        let gap = m.abs(m.sub(m.convert(unit, m.real()), winner));
        let distance = match site.choice(own.distance_function) {
            Neighbourhood::Gaussian => m.div(m.exp(m.mul(m.mul(gap, gap), -0.5)), TAU.sqrt()),
            Neighbourhood::Linear => gap,
            Neighbourhood::Exponential => m.exp(gap),
            other => site.unknown(other, gap),
        };
        m.sub(1.0, distance)
    });
    Vector::generate(&m, weights.len(), |index| {
        let (row, column) = m.div_rem(index, pattern.len());
        let difference = m.sub(weights.element(&m, index), pattern.element(&m, row));
        m.mul(m.mul(nearness.element(&m, column), difference), rate)
    })
}
