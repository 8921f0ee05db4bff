//! Numerical integration in a kernel: Gauss's rules over a spread of starts, and an adaptive rule over time.

use std::sync::LazyLock;

use nalgebra::DMatrix;
use psyforge_ir::{Buffer, Type, Value};

use super::real::{Real, Variable, count_to};

/// The most nodes of a Gauss-Legendre rule.
const MOST_NODES: usize = 32;

/// The 15-point Kronrod rule on -1 to 1, from the outside in: each node, its weight, and its weight in the 7-point Gauss rule.
const KRONROD: [[f64; 3]; 8] = [
    [0.991_455_371_120_812_6, 0.022_935_322_010_529_225, 0.0],
    [0.949_107_912_342_758_5, 0.063_092_092_629_978_55, 0.129_484_966_168_869_7],
    [0.864_864_423_359_769_1, 0.104_790_010_322_250_18, 0.0],
    [0.741_531_185_599_394_4, 0.140_653_259_715_525_92, 0.279_705_391_489_276_67],
    [0.586_087_235_467_691_1, 0.169_004_726_639_267_9, 0.0],
    [0.405_845_151_377_397_2, 0.190_350_578_064_785_4, 0.381_830_050_505_118_9],
    [0.207_784_955_007_898_47, 0.204_432_940_075_298_9, 0.0],
    [0.0, 0.209_482_141_084_727_83, 0.417_959_183_673_469_4],
];
const KRONROD_NODES: usize = 15;
/// A panel is accepted if its two rules differ by at most this share of the integral so far. The error of the finer
/// rule, which is the one that counts, is then about the square of this.
const TOLERANCE: f64 = 1e-5;
/// After so many tries every panel is accepted, and after twice as many the integral ends.
const PATIENCE: u32 = 300;
/// Beyond so many seconds a density has only its smooth tail left, so a panel may span three powers of ten.
const TAIL: f64 = 1e3;

/// The contents of the buffer of rules, all on 0 to 1: Kronrod's, and then Gauss's of each size as pairs of a node and a weight.
pub(super) static RULES: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let kronrod = (0..KRONROD_NODES).flat_map(|index| {
        let ([node, fine, coarse], side) =
            (KRONROD[index.min(14 - index)], if index < 7 { -1.0 } else { 1.0 });
        [1.0 + side * node, fine, coarse].map(|number| number / 2.0)
    });
    kronrod.chain((1..=MOST_NODES).flat_map(gauss_legendre)).collect()
});

/// By Golub and Welsch's method: the nodes are the eigenvalues of the matrix of Legendre's recurrence.
fn gauss_legendre(nodes: usize) -> Vec<f64> {
    let beside = |k: usize| k as f64 / ((4 * k * k - 1) as f64).sqrt();
    let matrix =
        DMatrix::from_fn(nodes, nodes, |i, j| if i.abs_diff(j) == 1 { beside(i.max(j)) } else { 0.0 });
    let eigen = matrix.symmetric_eigen();
    (0..nodes)
        .flat_map(|k| [eigen.eigenvalues[k].midpoint(1.0), eigen.eigenvectors[(0, k)].powi(2)])
        .collect()
}

/// The buffer that holds [`RULES`].
#[derive(Clone, Copy)]
pub(super) struct Rules(pub Buffer);

/// A stretch of a variable `x` on which the decision time is `origin - scale x`, and so falls as `x` rises.
pub(super) struct Stretch<'a> {
    pub origin: Real<'a>,
    pub scale: Real<'a>,
    pub ends: [Real<'a>; 2],
    /// The values of `x` at which the integrand has a kink or a step.
    pub breaks: Vec<Real<'a>>,
    /// The width in `x` of the widest panel.
    pub widest: f64,
    /// The decision time before which the density has no peak.
    pub earliest: Real<'a>,
}

/// One or several integrals over the same panels.
pub(super) trait Integrand<'a> {
    /// Starts the sums of a panel at 0.
    fn open(&self);

    /// Adds the values at a node and its decision time, with their weights in the finer and in the coarser rule.
    fn add(&self, x: Real<'a>, time: Real<'a>, weights: [Real<'a>; 2]);

    /// Whether the two rules differ by too much in the panel of this width that ends at `end`.
    fn is_rough(&self, width: Real<'a>, end: Real<'a>) -> Value;

    /// Adds the panel to the integrals, if the condition holds.
    fn accept_if(&self, condition: Value, width: Real<'a>);
}

/// Whether a panel's two sums differ by too much, given the integral before it.
pub(super) fn is_rough<'a>(
    [fine, coarse]: [Real<'a>; 2],
    width: Real<'a>,
    before: Real<'a>,
    negligible: f64,
) -> Value {
    ((fine - coarse).abs() * width).gt(fine.fma(width, before).fma(TOLERANCE, negligible))
}

/// One integral of a function of `x` and the decision time.
struct Single<'a, F> {
    function: F,
    sums: [Variable<'a>; 2],
    total: Variable<'a>,
    negligible: f64,
}

impl<'a, F: Fn(Real<'a>, Real<'a>) -> Real<'a>> Integrand<'a> for Single<'a, F> {
    fn open(&self) {
        self.sums.iter().for_each(|sum| sum.set(0.0));
    }

    fn add(&self, x: Real<'a>, time: Real<'a>, weights: [Real<'a>; 2]) {
        let y = (self.function)(x, time);
        self.sums.iter().zip(weights).for_each(|(sum, weight)| sum.add(y * weight));
    }

    fn is_rough(&self, width: Real<'a>, _: Real<'a>) -> Value {
        is_rough(self.sums.map(Variable::get), width, self.total.get(), self.negligible)
    }

    fn accept_if(&self, condition: Value, width: Real<'a>) {
        self.total.set(self.sums[0].get().fma(width, self.total.get()).if_else(condition, self.total.get()));
    }
}

impl Rules {
    /// The mean of `f` on 0 to 1, to about eight digits. `f` is like a normal density over so many standard deviations,
    /// times an exponential whose exponent changes by `rise`.
    pub(super) fn mean<'a>(
        self,
        deviations: Real<'a>,
        rise: Real<'a>,
        f: impl FnOnce(Real<'a>) -> Real<'a>,
    ) -> Real<'a> {
        let (m, total) = (rise.m, rise.with(0.0).variable());
        let nodes = (3.9 + 1.3 * deviations + 1.7 * rise.sqrt()).min(MOST_NODES as f64).max(1.0).to_count();
        let first = m.add(m.mul(nodes, m.sub(nodes, 1)), 3 * KRONROD_NODES);
        count_to(m, nodes, false, |node| {
            let at = m.add(first, m.mul(node, 2));
            let [x, weight] = [0, 1].map(|ahead| rise.with(m.load(self.0, Type::F64, m.add(at, ahead))));
            total.add(weight * f(x));
        });
        total.get()
    }

    /// The integral over `x` of `function(x, decision time)`. An error below `negligible` never matters.
    pub(super) fn integral<'a>(
        self,
        stretch: Stretch<'a>,
        negligible: f64,
        function: impl Fn(Real<'a>, Real<'a>) -> Real<'a>,
    ) -> Real<'a> {
        let [fine, coarse, total] = [stretch.origin.with(0.0); 3].map(Real::variable);
        self.integrate(stretch, &Single { function, sums: [fine, coarse], total, negligible });
        total.get()
    }

    /// Integrates in panels that are halved until they are accurate.
    ///
    /// It starts at the latest time, since a density's rising flank is hard to get right and adds little. No panel spans
    /// more than a factor of four in time, so that a narrow peak cannot fall between its nodes.
    pub(super) fn integrate<'a>(self, stretch: Stretch<'a>, integrand: &dyn Integrand<'a>) {
        let Stretch { origin, scale, ends: [first, last], breaks, widest, earliest } = stretch;
        let (m, zero) = (origin.m, origin.with(0.0));
        let [at, width] = [first, zero.with(widest)].map(Real::variable);
        let tries = m.local("tries", 0u32);
        let panel = || {
            let (start, time) = (at.get(), origin - scale * at.get());
            let in_time = zero.with(0.999).if_else(time.gt(TAIL), 0.75) * time / scale;
            let end = (start + width.get().min(in_time.if_else(time.gt(earliest), f64::INFINITY))).min(last);
            let end = breaks.iter().fold(end, |end, &at| at.min(end).if_else(at.gt(start), end));
            let span = end - start;
            integrand.open();
            m.for_each(KRONROD_NODES as u32, |index| {
                let [node, of_fine, of_coarse] = [0, 1, 2]
                    .map(|ahead| zero.with(m.load(self.0, Type::F64, m.add(m.mul(index, 3), ahead))));
                let x = node.fma(span, start);
                integrand.add(x, origin - scale * x, [of_fine, of_coarse]);
            });
            m.update(tries, |tries| m.add(tries, 1));
            let is_rough = m.and(integrand.is_rough(span, end), m.lt(m.get(tries), PATIENCE));
            integrand.accept_if(m.not(is_rough), span);
            at.set(start.if_else(is_rough, end));
            width.set((span / 2.0).if_else(is_rough, width.get().max(span * 2.0).min(widest)));
            m.and(at.get().lt(last), m.lt(m.get(tries), 2 * PATIENCE))
        };
        m.when(first.lt(last), || m.repeat(panel));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_integrates_the_polynomials_that_it_should() {
        let is_exact = |rule: &[f64], stride: usize, weight: usize, degree: i32| {
            let integral: f64 = rule.chunks(stride).map(|row| row[weight] * row[0].powi(degree)).sum();
            (integral * f64::from(degree + 1) - 1.0).abs() < 1e-12
        };
        let (kronrod, gauss) = RULES.split_at(3 * KRONROD_NODES);
        assert!(is_exact(kronrod, 3, 1, 22) && is_exact(kronrod, 3, 2, 13));
        for nodes in 1..=MOST_NODES {
            assert!(
                is_exact(&gauss[nodes * (nodes - 1)..][..2 * nodes], 2, 1, 2 * nodes as i32 - 1),
                "{nodes}"
            );
        }
    }
}
