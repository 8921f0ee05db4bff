//! Functions that combine or join their input ports.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::library::{
    Combination, FunctionKind as Kind, LinearCombination, Operation, PredictionErrorDeltaFunction, Reduce,
};
use psyforge_core::{Key, Numbers};
use psyforge_ir::Value;

use super::Body;
use crate::numeric::{affine, mean, split};
use crate::storage::Tag;

pub(super) fn linear_combination(f: &Body) -> Vector {
    let (m, operation) = (f.site.m, f.site.choice(LinearCombination::FIELDS.operation));
    let combine = |a, b| match operation {
        Combination::Sum => m.add(a, b),
        Combination::Product => m.mul(a, b),
        Combination::CrossEntropy => times_log(m, a, b),
        other => f.site.unknown(other, a),
    };
    let terms = weighted(f, f.items(), |key| share_out(f, key));
    let total = terms.into_iter().reduce(|total, term| total.zip(&m, &term, combine));
    scaled(f, &total.unwrap_or_else(|| f.input.clone()))
}

pub(super) fn reduce(f: &Body) -> Vector {
    let terms = weighted(f, f.items(), |key| share_out(f, key));
    scaled(f, &Vector::from_values(terms.iter().map(|term| total(f, term)).collect()))
}

pub(super) fn combine_means(f: &Body) -> Vector {
    let (site, m) = (f.site, f.site.m);
    let means = Vector::from_values(f.items().iter().map(|item| mean(&m, item)).collect());
    // A column of weights or exponents meets each mean in turn, and a list meets them all at once.
    let groups =
        if f.function.output == [1] { vec![means] } else { split(&m, &means, &vec![1; means.len()]) };
    let count = groups.len();
    let terms = weighted(f, groups, |key| {
        let (rows, all) = (site.cx.graph[site.parameter_id(key)?].value.widths().len(), site.parameter(key));
        Some(if rows == 1 && all.len() == count {
            split(&m, &all, &vec![1; count])
        } else {
            vec![all; count]
        })
    });
    scaled(f, &Vector::from_values(terms.iter().map(|term| total(f, term)).collect()))
}

pub(super) fn concatenate(f: &Body) -> Vector {
    scaled(f, &f.input)
}

pub(super) fn rearrange(f: &Body) -> Vector {
    let items = f.items();
    let ordered: Vec<Vector> = f.function.arrangement.iter().map(|&port| items[port].clone()).collect();
    scaled(f, &Vector::concat(&f.site.m, &ordered))
}

pub(super) fn prediction_error(f: &Body) -> Vector {
    let (m, gamma, items) = (f.site.m, f.site.scalar(PredictionErrorDeltaFunction::FIELDS.gamma), f.items());
    let (sample, reward) = (&items[0], &items[1]);
    let errors = Vector::generate(&m, sample.len() - 1, |before| {
        let now = m.add(before, 1);
        m.sub(m.fma(gamma, sample.element(&m, now), reward.element(&m, now)), sample.element(&m, before))
    });
    Vector::concat(&m, &[Vector::scalar(m.number(0.0)), errors])
}

/// `a * log(b)`, and 0 if both are 0.
pub(super) fn times_log(m: Maths, a: Value, b: Value) -> Value {
    m.select(m.and(m.eq(a, 0.0), m.eq(b, 0.0)), 0.0, m.mul(a, m.log(b)))
}

/// `scale * x + offset`
fn scaled(f: &Body, x: &Vector) -> Vector {
    let own = LinearCombination::FIELDS;
    let result = Body { input: x.clone(), ..*f };
    result.each([own.scale, own.offset], |x, [scale, offset]| affine(&f.site.m, x, scale, offset))
}

/// The sum or the product of the units, as `operation` says.
fn total(f: &Body, units: &Vector) -> Value {
    let product = f.site.choice(Reduce::FIELDS.operation) == Operation::Product;
    if product { units.product(&f.site.m) } else { units.sum(&f.site.m) }
}

/// `weights * x ** exponents` for each item. `shares` gives each item's part of a parameter.
fn weighted(
    f: &Body,
    mut items: Vec<Vector>,
    shares: impl Fn(Key<Numbers>) -> Option<Vec<Vector>>,
) -> Vec<Vector> {
    let own = LinearCombination::FIELDS;
    let m = f.site.m;
    let zip = |items: &[Vector], others: &[Vector], unit: &dyn Fn(Value, Value) -> Value| -> Vec<Vector> {
        items.iter().zip(others).map(|(item, other)| item.zip(&m, other, unit)).collect()
    };
    if let Some(exponents) = shares(own.exponents) {
        // So that a default input of zeros gives finite first outputs, PsyNeuLink then takes it as all ones.
        let mut divides_by_zero = false.into();
        if f.site.tag == Tag::Initialize {
            let poles = zip(&items, &exponents, &|x, power| m.and(m.eq(x, 0.0), m.lt(power, 0.0)));
            divides_by_zero = poles.iter().fold(divides_by_zero, |found, poles| m.or(found, poles.any(&m)));
        }
        items = zip(&items, &exponents, &|x, power| m.select(divides_by_zero, 1.0, m.pow(x, power)));
    }
    match shares(own.weights) {
        Some(weights) => zip(&items, &weights, &|x, weight| m.mul(x, weight)),
        None => items,
    }
}

/// Each input port's part of a parameter.
fn share_out(f: &Body, key: Key<Numbers>) -> Option<Vec<Vector>> {
    let (site, m, ports) = (f.site, f.site.m, &f.function.input);
    let (rows, all) = (site.cx.graph[site.parameter_id(key)?].value.widths(), site.parameter(key));
    // A plain list goes along what the function combines: the ports, or for `Reduce` their units.
    let one_each = all.len() == ports.len() && (rows.len() > 1 || f.function.kind != Kind::Reduce);
    Some(if rows == *ports {
        split(&m, &all, ports)
    } else if one_each {
        split(&m, &all, &vec![1; ports.len()])
    } else {
        vec![all; ports.len()]
    })
}
