//! Functions that score their input with one number.

use psyforge_builtins::{Matrix, Vector};
use psyforge_core::library::{Distance, FunctionKind as Kind, Loss, LossFunction, Metric, Stability};
use psyforge_ir::Value;

use super::combination::times_log;
use super::{Body, apply, selection};
use crate::numeric::{length, maximum, mean, nonzero};
use crate::storage::Site;

pub(super) fn distance(f: &Body) -> Vector {
    let items = f.items();
    Vector::scalar(measure(f.site, f.site.choice(Distance::FIELDS.metric), &items[0], &items[1]))
}

pub(super) fn stability(f: &Body) -> Vector {
    let keys = Stability::FIELDS;
    let (m, x, len) = (f.site.m, &f.input, f.input.len());
    let from_others = match f.site.matrix(keys.matrix, len) {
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
    let transferred = f
        .site
        .function(keys.transfer_fct)
        .map(|id| apply(f.site, id, f.site.inner_tag(), Some(&from_others)));
    let metric = match f.function.kind {
        Kind::Energy => Metric::Energy,
        Kind::Entropy => Metric::CrossEntropy,
        _ => f.site.choice(keys.metric),
    };
    Vector::scalar(measure(f.site, metric, x, &transferred.unwrap_or(from_others)))
}

/// A metric of two vectors, with the component's `normalize`.
pub(super) fn measure(site: Site, metric: Metric, a: &Vector, b: &Vector) -> Value {
    let (m, normalize) = (site.m, site.is_on(Distance::FIELDS.normalize));
    let per = |total: Value, count: usize| if normalize { m.div(total, count) } else { total };
    let len = a.len();
    let gaps = || a.zip(&m, b, |x, y| m.abs(m.sub(x, y)));
    let nonzero = |x: Value| nonzero(&m, x, f64::EPSILON);
    // These add as NumPy does, since the last bit decides which of two equally near entries a memory gives.
    let total_gap = || gaps().interleaved_sum(&m);
    let inner = |a: &Vector, b: &Vector| a.zip(&m, b, |x, y| m.mul(x, y)).interleaved_sum(&m);
    let unlikeness =
        |a: &Vector, b: &Vector, lengths| m.sub(1.0, m.abs(m.div(inner(a, b), nonzero(lengths))));
    let centred = |vector: &Vector| {
        let centre = m.div(vector.interleaved_sum(&m), len);
        vector.map(&m, |x| m.sub(x, centre))
    };
    match metric {
        Metric::Difference => per(total_gap(), len),
        Metric::MaxAbsDiff => gaps().fold(&m, m.number(0.0), |largest, gap| maximum(m, largest, gap)),
        Metric::NormedL0Similarity => per(m.sub(1.0, m.div(total_gap(), 4.0)), len),
        Metric::DotProduct => per(a.dot(&m, b), len),
        Metric::Euclidean => per(length(&m, &gaps()), len),
        Metric::Cosine => unlikeness(a, b, m.mul(m.sqrt(inner(a, a)), m.sqrt(inner(b, b)))),
        Metric::Correlation => {
            let (a, b) = (centred(a), centred(b));
            unlikeness(&a, &b, m.sqrt(m.mul(inner(&a, &a), inner(&b, &b))))
        }
        Metric::CrossEntropy => {
            per(m.neg(a.zip(&m, b, |x, y| m.mul(nonzero(x), m.log(nonzero(y)))).sum(&m)), len)
        }
        Metric::Energy => per(m.mul(a.dot(&m, b), -0.5), len * len),
        other => site.unknown(other, m.number(0.0)),
    }
}

pub(super) fn loss(f: &Body) -> Vector {
    let own = LossFunction::FIELDS;
    let (site, m, items) = (f.site, f.site.m, f.items());
    let (sample, target) = (&items[0], &items[1]);
    let errors = || sample.zip(&m, target, |s, t| m.sub(s, t));
    let squares = || errors().map(&m, |error| m.mul(error, error));
    let loss = match site.choice(own.loss) {
        Loss::L0 => errors().sum(&m),
        Loss::L1 => errors().map(&m, |error| m.abs(error)).sum(&m),
        Loss::Sse => squares().sum(&m),
        Loss::Mse => mean(&m, &squares()),
        Loss::PoissonNll => {
            mean(&m, &sample.zip(&m, target, |s, t| m.sub(s, m.mul(t, m.log(m.add(s, 1e-9))))))
        }
        Loss::CrossEntropy => {
            let [sample, target] = [sample, target].map(|logits| selection::shares(m, logits));
            sample.zip(&m, &target, |s, t| times_log(m, s, t)).sum(&m)
        }
        other => site.unknown(other, m.number(0.0)),
    };
    Vector::scalar(if site.is_on(own.normalize) { m.div(loss, sample.len()) } else { loss })
}
