//! Functions that favour some units over the others.

use psyforge_builtins::{Maths, Place, Vector};
use psyforge_core::library::{Extreme, OneHot, OneHotMode, SoftMax, SoftMaxOutput, Tie};
use psyforge_ir::{Distribution, Type, Value};

use super::Body;
use crate::numeric::{count, maximum, minimum, nonzero, sigmoid};
use crate::storage::{CauseKind, Site};

pub(super) fn softmax(f: &Body) -> Vector {
    let own = SoftMax::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let gain = site.optional(own.gain).map_or_else(|| adaptive_gain(f), |gain| gain.element(&m, 0));
    f.per_item(|item| {
        let shares = shares_of(site, item, gain);
        let greatest = |tie, indicator| keep_extreme(site, &shares, Extreme::Max, tie, indicator);
        match site.choice(own.output) {
            SoftMaxOutput::All => shares.clone(),
            SoftMaxOutput::ArgMax => greatest(Tie::First, false),
            SoftMaxOutput::ArgMaxIndicator => greatest(Tie::First, true),
            SoftMaxOutput::MaxVal => greatest(Tie::All, false),
            SoftMaxOutput::MaxIndicator => greatest(Tie::All, true),
            SoftMaxOutput::Prob => keep_drawn(site, item, &shares, false),
            SoftMaxOutput::ProbIndicator => keep_drawn(site, item, &shares, true),
            other => site.unknown(other, item.clone()),
        }
    })
}

fn adaptive_gain(f: &Body) -> Value {
    let own = SoftMax::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let entropies = f.input.map(&m, |x| {
        let s = sigmoid(m, x);
        m.mul(s, m.neg(m.log(s)))
    });
    let length = m.number(site.count(own.adapt_length).unwrap_or(1) as f64);
    let weight = m.mul(m.log(length), site.scalar(own.adapt_entropy_weighting));
    m.mul(site.scalar(own.adapt_scale), m.fma(weight, m.log(entropies.sum(&m)), site.scalar(own.adapt_base)))
}

/// The shares of one item under a gain and the component's mask.
pub(crate) fn shares_of(site: Site, item: &Vector, gain: Value) -> Vector {
    let m = site.m;
    let threshold = site.optional(SoftMax::FIELDS.mask_threshold).map(|threshold| threshold.element(&m, 0));
    let logits = item.map(&m, |x| {
        let logit = m.mul(gain, x);
        threshold.map_or(logit, |least| m.select(m.gt(m.abs(logit), least), logit, f64::NEG_INFINITY))
    });
    shares(m, &logits)
}

/// `exp(x) / sum(exp(x))`, or zeros if every `x` is minus infinity.
pub(super) fn shares(m: Maths, logits: &Vector) -> Vector {
    // Taking off the largest keeps `exp` from overflowing, and changes no share.
    let largest = logits.max(&m);
    let largest = m.select(m.eq(largest, f64::NEG_INFINITY), 0.0, largest);
    let weights = logits.map(&m, |x| m.exp(m.sub(x, largest)));
    let total = nonzero(&m, weights.sum(&m), 1.0);
    weights.map(&m, |weight| m.div(weight, total))
}

pub(super) fn one_hot(f: &Body) -> Vector {
    let own = OneHot::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let mode = site.choice(own.mode);
    if let OneHotMode::Prob | OneHotMode::ProbIndicator = mode {
        let items = f.items();
        return keep_drawn(site, &items[0], &items[1], mode == OneHotMode::ProbIndicator);
    }
    let units = if site.is_on(own.abs_val) { f.input.map(&m, |x| m.abs(x)) } else { f.input.clone() };
    keep_extreme(site, &units, site.choice(own.direction), site.choice(own.tie), site.is_on(own.indicator))
}

/// Zeros, but for the extreme units that `tie` keeps.
fn keep_extreme(site: Site, units: &Vector, extreme: Extreme, tie: Tie, indicator: bool) -> Vector {
    let m = site.m;
    let better = if extreme == Extreme::Min { minimum } else { maximum };
    let best = units.slice(&m, 1, units.len() - 1).fold(&m, units.element(&m, 0), |a, b| better(m, a, b));
    let kept = if indicator { m.number(1.0) } else { best };
    let ties = || count(&m, units, |x| m.eq(x, best));
    let wanted = match tie {
        Tie::All => return units.map(&m, |x| m.select(m.eq(x, best), kept, 0.0)),
        Tie::First => 0u32.into(),
        Tie::Last => m.sub(ties(), 1),
        Tie::Random => site.draw(Distribution::Below { bound: ties() }),
        other => site.unknown(other, 0u32.into()),
    };
    site.flag_if(m.is_nan(best), CauseKind::NotFinite, "cannot choose among units of which one is NaN");
    let seen = m.local("ties", 0u32);
    units.map(&m, |x| {
        let (is_best, earlier) = (m.eq(x, best), m.get(seen));
        m.set(seen, m.add(earlier, m.convert(is_best, Type::I32)));
        m.select(m.and(is_best, m.eq(earlier, wanted)), kept, 0.0)
    })
}

/// Zeros, but for one unit drawn by its chance. If no unit has any chance, all stay and nothing is drawn.
fn keep_drawn(site: Site, units: &Vector, chances: &Vector, indicator: bool) -> Vector {
    let m = site.m;
    let result = Place::new(&m, "drawn", m.real(), units.len());
    let draw = || {
        let (level, total) = (site.uniform(), m.local("total", m.number(0.0)));
        let passed = count(&m, chances, |chance| {
            m.update(total, |total| m.add(total, chance));
            m.le(m.get(total), level)
        });
        site.flag_if(m.is_nan(m.get(total)), CauseKind::NotFinite, "cannot draw by chances that are NaN");
        // Chances may add up to a little less than 1.
        let chosen = m.min(passed, units.len() - 1);
        let kept = if indicator { m.number(1.0) } else { units.element(&m, chosen) };
        result.write(&m, &Vector::generate(&m, units.len(), |unit| m.select(m.eq(unit, chosen), kept, 0.0)));
    };
    m.branch(chances.map(&m, |chance| m.ne(chance, 0.0)).any(&m), draw, || result.write(&m, units));
    result.view(&m)
}
