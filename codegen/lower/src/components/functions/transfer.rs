//! Functions that transform each unit, or each input port.

use std::f64::consts::TAU;

use psyforge_builtins::random::Distribution;
use psyforge_builtins::{Maths, Place, Vector};
use psyforge_core::library::{
    BinomialDistort, Dropout, Exponential, Gaussian, GaussianDistort, Linear, Logistic, Normalize, ReLU, Tanh,
};
use psyforge_ir::Value;

use super::Body;
use crate::numeric::{affine, length, plus, sigmoid};

pub(super) fn linear(f: &Body) -> Vector {
    let own = Linear::FIELDS;
    let m = f.site.m;
    f.each([own.slope, own.intercept, own.scale, own.offset], |x, [slope, intercept, scale, offset]| {
        affine(&m, affine(&m, x, slope, intercept), scale, offset)
    })
}

pub(super) fn exponential(f: &Body) -> Vector {
    let own = Exponential::FIELDS;
    let m = f.site.m;
    f.each([own.rate, own.bias, own.scale, own.offset], |x, [rate, bias, scale, offset]| {
        affine(&m, m.exp(affine(&m, x, rate, bias)), scale, offset)
    })
}

/// `gain * (x + bias - x_0)`
pub(super) fn drive(m: Maths, x: Value, [gain, bias, x_0]: [Value; 3]) -> Value {
    m.mul(gain, m.sub(plus(&m, x, bias), x_0))
}

pub(super) fn logistic(f: &Body) -> Vector {
    let own = Logistic::FIELDS;
    let m = f.site.m;
    f.each([own.gain, own.bias, own.x_0, own.scale, own.offset], |x, [gain, bias, x_0, scale, offset]| {
        affine(&m, sigmoid(m, drive(m, x, [gain, bias, x_0])), scale, offset)
    })
}

pub(super) fn tanh(f: &Body) -> Vector {
    let own = Tanh::FIELDS;
    let m = f.site.m;
    f.each([own.gain, own.bias, own.x_0, own.scale, own.offset], |x, [gain, bias, x_0, scale, offset]| {
        m.mul(scale, m.tanh(plus(&m, drive(m, x, [gain, bias, x_0]), offset)))
    })
}

pub(super) fn relu(f: &Body) -> Vector {
    let own = ReLU::FIELDS;
    let m = f.site.m;
    f.each([own.gain, own.bias, own.leak, own.scale, own.offset], |x, [gain, bias, leak, scale, offset]| {
        let y = m.mul(gain, m.sub(x, bias));
        affine(&m, m.max(y, m.mul(leak, y)), scale, offset)
    })
}

/// The bell curve at a distance from its centre. PsyNeuLink's divisor has the deviation, not its square.
pub(super) fn bell(m: Maths, distance: Value, deviation: Value) -> Value {
    let z = m.div(distance, deviation);
    m.div(m.exp(m.mul(m.mul(z, z), -0.5)), m.sqrt(m.mul(TAU, deviation)))
}

pub(super) fn gaussian(f: &Body) -> Vector {
    let own = Gaussian::FIELDS;
    let m = f.site.m;
    f.each(
        [own.standard_deviation, own.bias, own.scale, own.offset],
        |x, [deviation, bias, scale, offset]| affine(&m, bell(m, m.sub(x, bias), deviation), scale, offset),
    )
}

pub(super) fn normalize(f: &Body) -> Vector {
    let (m, eps) = (f.site.m, f.site.scalar(Normalize::FIELDS.eps));
    f.per_item(|item| {
        let divisor = m.max(eps, length(&m, item));
        item.map(&m, |x| m.div(x, divisor))
    })
}

pub(super) fn hyperspherical_to_cartesian(f: &Body) -> Vector {
    let m = f.site.m;
    f.each_item(|angles| {
        let sines = m.local("sines", m.number(1.0));
        let leading = angles.map(&m, |angle| {
            let before = m.get(sines);
            m.set(sines, m.mul(before, m.sin(angle)));
            m.mul(before, m.cos(angle))
        });
        Vector::concat(&m, &[leading, Vector::scalar(m.get(sines))])
    })
}

pub(super) fn gaussian_distort(f: &Body) -> Vector {
    let own = GaussianDistort::FIELDS;
    let m = f.site.m;
    let [deviation, bias, scale, offset] =
        [own.variance, own.bias, own.scale, own.offset].map(|key| f.site.parameter(key));
    let noise = f.site.draws(f.input.len(), Distribution::Normal);
    f.each_with([noise, deviation, bias, scale, offset], |x, [noise, deviation, bias, scale, offset]| {
        affine(&m, m.fma(deviation, noise, plus(&m, x, bias)), scale, offset)
    })
}

pub(super) fn binomial_distort(f: &Body) -> Vector {
    let own = BinomialDistort::FIELDS;
    let (site, m) = (f.site, f.site.m);
    let kept = |p: Value| m.convert(site.draw(Distribution::Bernoulli { chance: m.sub(1.0, p) }), m.real());
    if site.is_on(own.per_unit) {
        return f.each([own.p], |x, [p]| m.mul(x, kept(p)));
    }
    let (ports, p) = (f.function.input.len(), site.scalar(own.p));
    let mask = Vector::generate(&m, ports, |_| kept(p));
    // NumPy lays the draws along the units wherever they fit there.
    if f.function.input.iter().all(|&width| width == ports) {
        return f.each_with([mask], |x, [kept]| m.mul(x, kept));
    }
    let masked = |(port, item): (usize, &Vector)| match f.function.output == f.function.input {
        true => item.map(&m, |x| m.mul(x, mask.element(&m, port))),
        false => mask.map(&m, |kept| m.mul(item.element(&m, 0), kept)),
    };
    Vector::concat(&m, &f.items().iter().enumerate().map(masked).collect::<Vec<_>>())
}

pub(super) fn dropout(f: &Body) -> Vector {
    let (site, m) = (f.site, f.site.m);
    let result = Place::new(&m, "dropped", m.real(), f.input.len());
    result.write(&m, &f.input);
    m.when(site.cx.is_learning(), || {
        let operands = [binomial_distort(f), site.parameter(Dropout::FIELDS.p)];
        result.write(&m, &f.each_with(operands, |_, [kept, p]| m.div(kept, m.sub(1.0, p))));
    });
    result.view(&m)
}
