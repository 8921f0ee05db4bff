//! Functions that make one vector or one number of several.

use psyforge_builtins::{Matrix, Vector};
use psyforge_core::Choice;
use psyforge_core::library::{Metric, Operation};
use psyforge_ir::Value;

use super::Body;
use crate::context::Site;
use crate::numeric::{affine, cycled, mean, split};

pub(super) fn linear_combination(f: &Body) -> Vector {
    let (site, m) = (f.site, f.site.m);
    let items = split(&m, &f.input, &f.function.input);
    let (count, width) = (items.len(), items[0].len());
    let share = |numbers: &Vector, item: usize| {
        numbers.slice(&m, item * (numbers.len() / count), numbers.len() / count)
    };
    let (weights, exponents) = (site.optional("weights"), site.optional("exponents"));
    let terms = items.into_iter().enumerate().map(|(index, item)| {
        let raised = exponents
            .iter()
            .fold(item, |item, all| item.zip(&m, &share(all, index), |x, power| m.pow(x, power)));
        weights
            .iter()
            .fold(raised, |item, all| item.zip(&m, &share(all, index), |x, weight| m.mul(x, weight)))
    });
    let product = site.choice::<Operation>("operation") == Operation::Product;
    let combine = |total: Vector, term: Vector| {
        total.zip(&m, &term, |a, b| if product { m.mul(a, b) } else { m.add(a, b) })
    };
    let total = terms.reduce(combine).unwrap_or_else(|| f.input.clone());
    let (scale, offset) = (site.parameter("scale"), site.parameter("offset"));
    Vector::generate(&m, width, |unit| {
        affine(&m, total.element(&m, unit), cycled(&m, &scale, unit, width), cycled(&m, &offset, unit, width))
    })
}

pub(super) fn distance(f: &Body) -> Vector {
    let items = split(&f.site.m, &f.input, &f.function.input);
    Vector::scalar(measure(f.site, &items[0], &items[1]))
}

pub(super) fn stability(f: &Body) -> Vector {
    let (m, x, len) = (f.site.m, &f.input, f.input.len());
    let from_others = match f.site.matrix(len) {
        Some(matrix) => {
            let off_diagonal = |index: Value| {
                let on_diagonal = m.eq(m.div_rem(index, len + 1).1, 0);
                m.select(on_diagonal, 0.0, matrix.elements.element(&m, index))
            };
            let elements = Vector::generate(&m, len * len, off_diagonal);
            Matrix { elements, rows: len, columns: len }.vxm_transposed(&m, x)
        }
        None => {
            let total = x.sum(&m);
            x.map(&m, |own| m.sub(total, own))
        }
    };
    Vector::scalar(measure(f.site, x, &from_others))
}

/// The component's `metric` of two vectors, with its `normalize`.
fn measure(site: Site, a: &Vector, b: &Vector) -> Value {
    let m = site.m;
    let (metric, normalize) = (site.choice::<Metric>("metric"), site.flag("normalize"));
    let per = |total: Value, count: usize| if normalize { m.div(total, count) } else { total };
    let len = a.len();
    let gaps = || a.zip(&m, b, |x, y| m.abs(m.sub(x, y)));
    let nonzero = |x: Value| m.select(m.eq(x, 0.0), f64::EPSILON, x);
    let unlikeness = |a: &Vector, b: &Vector| {
        let lengths = m.mul(m.sqrt(a.dot(&m, a)), m.sqrt(b.dot(&m, b)));
        m.sub(1.0, m.abs(m.div(a.dot(&m, b), nonzero(lengths))))
    };
    let centred = |vector: &Vector| {
        let centre = mean(&m, vector);
        vector.map(&m, |x| m.sub(x, centre))
    };
    match metric {
        Metric::Difference => per(gaps().sum(&m), len),
        Metric::MaxAbsDiff => {
            gaps().fold(&m, m.number(0.0), |largest, gap| crate::numeric::maximum(m, largest, gap))
        }
        Metric::NormedL0Similarity => per(m.sub(1.0, m.div(gaps().sum(&m), 4.0)), len),
        Metric::DotProduct => per(a.dot(&m, b), len),
        Metric::Euclidean => {
            let gaps = gaps();
            per(m.sqrt(gaps.dot(&m, &gaps)), len)
        }
        Metric::Cosine => unlikeness(a, b),
        Metric::Correlation => unlikeness(&centred(a), &centred(b)),
        Metric::CrossEntropy => {
            per(m.neg(a.zip(&m, b, |x, y| m.mul(nonzero(x), m.log(nonzero(y)))).sum(&m)), len)
        }
        Metric::Energy => per(m.mul(a.dot(&m, b), -0.5), len * len),
        other => {
            site.unsupported(format!("the metric {}", other.keyword()));
            m.number(0.0)
        }
    }
}
