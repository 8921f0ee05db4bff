//! Lowers the draws that take parameters: `beta`, `gamma` and `truncated_normal`.

use psyforge_builtins::random::{self, Distribution, TruncatedNormal};
use psyforge_builtins::{Maths, Place, Vector};
use psyforge_core::expression::Variate;
use psyforge_ir::Value;

use crate::numeric::cycled;
use crate::storage::{CauseKind, Site, Tag};

/// Draws `len` numbers. Parameters outside the distribution's domain flag the simulation, if the draw is `wanted`.
pub(super) fn draw(site: Site, variate: Variate, parameters: &[Vector], len: usize, wanted: Value) -> Vector {
    let (m, is_first_output) = (site.m, site.tag == Tag::Initialize);
    let (test, stand_ins, complaint) = domain(variate);
    // These are drawn ahead of the loop, where their places in the fast generator's blocks are known.
    let uniforms = (variate == Variate::TruncatedNormal).then(|| site.draws(len, Distribution::Uniform));
    let (results, all_valid) = (Place::new(&m, "drawn", m.real(), len), m.local("all_valid", true));
    // A sampler takes much code, so even a few draws are a loop.
    m.for_each(len as u32, |index| {
        let stated: Vec<Value> = parameters.iter().map(|all| cycled(&m, all, index, len)).collect();
        let is_valid = test(m, &stated);
        m.update(all_valid, |all| m.and(all, is_valid));
        let used = |which: usize| m.select(is_valid, stated[which], stand_ins[which]);
        let drawn = match (variate, &uniforms) {
            (_, Some(uniforms)) => {
                let normal =
                    TruncatedNormal { mean: used(0), deviation: used(1), low: used(2), high: used(3) };
                normal.quantile(m, uniforms.element(&m, index))
            }
            (Variate::Beta, _) if is_first_output => m.div(used(0), m.add(used(0), used(1))),
            (Variate::Beta, _) => random::beta(m, used(0), used(1), &|simpler| site.draw(simpler)),
            _ => m.mul(used(1), site.draw(Distribution::Gamma { shape: used(0) })),
        };
        results.set_element(&m, index, drawn);
    });
    // First outputs come from default inputs, which need not suit the distribution.
    if !is_first_output {
        site.flag_if(m.and(wanted, m.not(m.get(all_valid))), CauseKind::InvalidParameter, complaint);
    }
    results.view(&m)
}

type Test = fn(Maths, &[Value]) -> Value;

/// The test of a distribution's parameters, values that are safe to draw with if it fails, and what to say then.
fn domain(variate: Variate) -> (Test, &'static [f64], &'static str) {
    fn is_positive(m: Maths, x: Value) -> Value {
        m.and(m.gt(x, 0.0), m.is_finite(x))
    }
    fn is_non_negative(m: Maths, x: Value) -> Value {
        m.and(m.ge(x, 0.0), m.is_finite(x))
    }
    match variate {
        Variate::Beta => (
            |m, shapes| m.and(is_positive(m, shapes[0]), is_positive(m, shapes[1])),
            &[1.0, 1.0],
            "drew from a beta distribution whose shapes are not both finite and above 0",
        ),
        Variate::Gamma => (
            |m, given| m.and(is_non_negative(m, given[0]), is_non_negative(m, given[1])),
            &[1.0, 1.0],
            "drew from a gamma distribution whose shape and scale are not both finite and at least 0",
        ),
        Variate::TruncatedNormal => (
            |m, given| {
                m.and(m.and(m.is_finite(given[0]), is_non_negative(m, given[1])), m.lt(given[2], given[3]))
            },
            &[0.0, 1.0, -1.0, 1.0],
            "drew from a truncated normal distribution, which needs a finite mean, a finite standard deviation \
             of at least 0, and a lower limit below its upper one",
        ),
    }
}
