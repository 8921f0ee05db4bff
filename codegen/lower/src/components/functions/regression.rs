//! Bayesian linear regression, one observation at a time.

use psyforge_builtins::random::Distribution;
use psyforge_builtins::{Maths, Matrix, Place, Vector};
use psyforge_core::graph::Function;
use psyforge_core::library::BayesGLM;
use psyforge_ir::Value;

use super::Body;
use crate::numeric::for_below;
use crate::storage::{Declarations, Site, Tag};

const MEAN: &str = "mu_n";
const PRECISION: &str = "Lambda_n";

pub(super) fn declare_state(function: &Function, state: &mut Declarations) {
    state.reals(MEAN, function.input[0]);
    state.reals(PRECISION, function.input[0].pow(2));
}

pub(super) fn reset(f: &Body) -> Vector {
    let own = BayesGLM::FIELDS;
    let (site, m, size) = (f.site, f.site.m, f.function.input[0]);
    let deviations = site.parameter(own.sigma_0).broadcast(&m, size);
    let precision = Vector::generate(&m, size * size, |index| {
        let (unit, off_diagonal) = m.div_rem(index, size + 1);
        let deviation = deviations.element(&m, unit);
        m.select(m.eq(off_diagonal, 0), m.div(1.0, m.mul(deviation, deviation)), 0.0)
    });
    site.state(PRECISION).write(&m, &precision);
    site.state(MEAN).write(&m, &site.parameter(own.mu_0));
    site.state(MEAN).view(&m)
}

/// As in PsyNeuLink, the scale of the noise has a fresh prior in each call: a gamma of shape and size 1.
pub(super) fn step(f: &Body) -> Vector {
    let (site, m, items) = (f.site, f.site.m, f.items());
    let (predictors, outcome, size) = (&items[0], items[1].element(&m, 0), items[0].len());
    let mean = site.state(MEAN).view(&m);
    let prior = Matrix { rows: size, columns: size, elements: site.state(PRECISION).view(&m) };
    let (pull, precision) = (prior.vxm(&m, &mean), prior.add(&m, &Matrix::outer(&m, predictors, predictors)));

    let factor = Cholesky::of(site, &precision);
    let whitened = factor.solve_lower(&predictors.zip(&m, &pull, |x, pull| m.fma(x, outcome, pull)));
    let unexplained = m.sub(m.fma(outcome, outcome, mean.dot(&m, &pull)), whitened.dot(&m, &whitened));
    let variance = m.mul(site.draw(Distribution::Exponential), m.mul(m.add(unexplained, 1.0), 0.5));
    let deviation = m.sqrt(variance);
    let draw = factor.solve_upper(&whitened.map(&m, |z| m.fma(site.normal(), deviation, z)));
    if site.tag == Tag::Execute {
        site.state(MEAN).write(&m, &factor.solve_upper(&whitened));
        site.state(PRECISION).write(&m, &precision.elements);
    }
    draw
}

/// The lower triangle `L` of a matrix that is `L * transpose(L)`.
struct Cholesky<'a> {
    m: Maths<'a>,
    size: usize,
    lower: Place,
    solution: Place,
}

impl<'a> Cholesky<'a> {
    fn of(site: Site<'a>, matrix: &Matrix) -> Cholesky<'a> {
        let (m, size) = (site.m, matrix.rows);
        let scratch = |name, len| site.cx.scratch(site.id, name, m.real(), len);
        let factor =
            Cholesky { m, size, lower: scratch("factor", size * size), solution: scratch("solution", size) };
        factor.lower.write(&m, &matrix.elements);
        m.for_each(size as u32, |row| {
            for_below(&m, m.add(row, 1), |column| {
                let rest = factor
                    .less(factor.at(row, column), column, |k| [factor.at(row, k), factor.at(column, k)]);
                let value = m.select(m.eq(row, column), m.sqrt(rest), m.div(rest, factor.at(column, column)));
                factor.lower.set_element(&m, m.add(m.mul(row, size), column), value);
            })
        });
        factor
    }

    fn at(&self, row: Value, column: Value) -> Value {
        self.lower.element(&self.m, self.m.add(self.m.mul(row, self.size), column))
    }

    /// A number less so many products.
    fn less(&self, start: Value, count: Value, factors: impl Fn(Value) -> [Value; 2]) -> Value {
        let (m, rest) = (self.m, self.m.local("rest", start));
        for_below(&m, count, |index| {
            let [a, b] = factors(index);
            m.update(rest, |rest| m.fma(m.neg(a), b, rest));
        });
        m.get(rest)
    }

    /// The `x` for which `L x = right`.
    fn solve_lower(&self, right: &Vector) -> Vector {
        self.substitute(right, |step| step, |unit, known| self.at(unit, known))
    }

    /// The `x` for which `transpose(L) x = right`.
    fn solve_upper(&self, right: &Vector) -> Vector {
        self.substitute(right, |step| self.m.sub(self.size - 1, step), |unit, known| self.at(known, unit))
    }

    /// Solves a triangular system, whose units become known in some order.
    fn substitute(
        &self,
        right: &Vector,
        unit: impl Fn(Value) -> Value,
        weight: impl Fn(Value, Value) -> Value,
    ) -> Vector {
        let (m, x) = (self.m, &self.solution);
        x.write(&m, right);
        m.for_each(self.size as u32, |step| {
            let own = unit(step);
            let rest = self.less(x.element(&m, own), step, |known| {
                [weight(own, unit(known)), x.element(&m, unit(known))]
            });
            x.set_element(&m, own, m.div(rest, weight(own, own)));
        });
        x.read(&m)
    }
}
