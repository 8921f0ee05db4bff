//! Continuous distributions, by the methods that NumPy uses and with its order of draws.

use psyforge_ir::{Distribution, Value, Var};

use super::retry;
use crate::Maths;

/// Builds variates from simpler ones, which `draw` gives in the precision of `m`.
pub(super) struct Derived<'a> {
    pub m: Maths<'a>,
    pub draw: &'a dyn Fn(Distribution) -> Value,
}

impl Derived<'_> {
    fn uniform(&self) -> Value {
        (self.draw)(Distribution::Uniform)
    }

    /// By inversion.
    pub(super) fn exponential(&self) -> Value {
        self.m.neg(self.m.log(self.m.sub(1.0, self.uniform())))
    }

    pub(super) fn gamma(&self, shape: Value) -> Value {
        let m = self.m;
        let (shape, result) = (m.convert(shape, m.real()), m.local("gamma", m.number(0.0)));
        m.when(m.eq(shape, 1.0), || m.set(result, (self.draw)(Distribution::Exponential)));
        m.when(m.and(m.gt(shape, 0.0), m.lt(shape, 1.0)), || retry(&m, || self.small_gamma(shape, result)));
        m.when(m.gt(shape, 1.0), || retry(&m, || self.large_gamma(shape, result)));
        m.get(result)
    }

    /// One attempt for a shape below 1, which says whether it was rejected.
    fn small_gamma(&self, shape: Value, result: Var) -> Value {
        let m = self.m;
        let (u, allowance) = (self.uniform(), (self.draw)(Distribution::Exponential));
        let rest = m.sub(1.0, shape);
        let in_body = m.le(u, rest);
        let excess = m.select(in_body, 0.0, m.neg(m.log(m.div(m.sub(1.0, u), shape))));
        let x = m.pow(m.select(in_body, u, m.add(rest, m.mul(shape, excess))), m.div(1.0, shape));
        m.set(result, x);
        m.gt(x, m.add(allowance, excess))
    }

    /// One attempt by the method of Marsaglia and Tsang (2000), which says whether it was rejected.
    fn large_gamma(&self, shape: Value, result: Var) -> Value {
        let m = self.m;
        let (base, x) = (m.sub(shape, 1.0 / 3.0), (self.draw)(Distribution::Normal));
        let root = m.add(1.0, m.mul(m.div(1.0, m.sqrt(m.mul(9.0, base))), x));
        let rejected = m.local("rejected", true);
        m.when(m.gt(root, 0.0), || {
            let (cube, square, u) = (m.mul(m.mul(root, root), root), m.mul(x, x), self.uniform());
            let squeezed = m.lt(u, m.sub(1.0, m.mul(m.mul(0.0331, square), square)));
            let bound = m.add(m.mul(0.5, square), m.mul(base, m.add(m.sub(1.0, cube), m.log(cube))));
            m.set(result, m.mul(base, cube));
            m.set(rejected, m.not(m.or(squeezed, m.lt(m.log(u), bound))));
        });
        m.get(rejected)
    }

    /// By the method of Michael, Schucany and Haas (1976), with its root in a form that does not cancel.
    pub(super) fn wald(&self, mean: Value, scale: Value) -> Value {
        let m = self.m;
        let (mean, spread) = (m.convert(mean, m.real()), m.mul(4.0, m.convert(scale, m.real())));
        let normal = (self.draw)(Distribution::Normal);
        let y = m.mul(m.mul(mean, normal), normal);
        let roots = m.add(m.sqrt(y), m.sqrt(m.add(y, spread)));
        let ratio = m.div(spread, m.mul(roots, roots));
        let smaller = m.le(self.uniform(), m.div(1.0, m.add(1.0, ratio)));
        m.select(smaller, m.mul(mean, ratio), m.div(mean, ratio))
    }
}

/// A beta variate with the shapes `a` and `b`, which must be above 0. `draw` gives simpler variates in the precision of `m`.
///
/// If neither shape is above 1, both gammas of the usual ratio can underflow, so the method is that of Jöhnk (1964).
pub fn beta(m: Maths, a: Value, b: Value, draw: &dyn Fn(Distribution) -> Value) -> Value {
    let result = m.local("beta", m.number(0.0));
    let attempt = || {
        let [log_u, log_v] = [(); 2].map(|()| m.log(draw(Distribution::Uniform)));
        // The log of v^(1/b) / u^(1/a), in a form that survives when both powers underflow.
        let least = m.min(a, b);
        let log_ratio = m.div(m.sub(m.mul(log_v, m.div(least, b)), m.mul(log_u, m.div(least, a))), least);
        m.set(result, m.div(1.0, m.add(1.0, m.exp(log_ratio))));
        let sum = m.add(m.exp(m.div(log_u, a)), m.exp(m.div(log_v, b)));
        m.or(m.gt(sum, 1.0), m.is_nan(log_ratio))
    };
    let ratio_of_gammas = || {
        // A loop of two rounds holds the code for one gamma.
        let [first, second] = [(); 2].map(|()| m.local("gamma", m.number(0.0)));
        m.for_each(2, |round| {
            m.set(first, m.get(second));
            m.set(second, draw(Distribution::Gamma { shape: m.select(m.eq(round, 0), a, b) }));
        });
        m.set(result, m.div(m.get(first), m.add(m.get(first), m.get(second))));
    };
    m.branch(m.and(m.le(a, 1.0), m.le(b, 1.0)), || retry(&m, attempt), ratio_of_gammas);
    m.get(result)
}
