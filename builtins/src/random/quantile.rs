//! The quantiles of the standard normal distribution, by Wichura's algorithm AS 241 (1988).

use psyforge_ir::Value;

use crate::Maths;

/// The coefficients of a numerator and a denominator, the constant ones first.
type Rational = [[f64; 8]; 2];

#[rustfmt::skip]
const CENTRE: Rational = [
    [
        3.3871328727963665, 133.14166789178438, 1971.5909503065513, 13731.69376550946,
        45921.95393154987, 67265.7709270087, 33430.57558358813, 2509.0809287301227,
    ],
    [
        1.0, 42.31333070160091, 687.1870074920579, 5394.196021424751,
        21213.794301586597, 39307.89580009271, 28729.085735721943, 5226.495278852854,
    ],
];
#[rustfmt::skip]
const NEAR_TAIL: Rational = [
    [
        1.4234371107496835, 4.630337846156546, 5.769497221460691, 3.6478483247632045,
        1.2704582524523684, 0.2417807251774506, 0.022723844989269184, 0.0007745450142783414,
    ],
    [
        1.0, 2.053191626637759, 1.6763848301838038, 0.6897673349851,
        0.14810397642748008, 0.015198666563616457, 0.0005475938084995345, 1.0507500716444169e-09,
    ],
];
#[rustfmt::skip]
const FAR_TAIL: Rational = [
    [
        6.657904643501103, 5.463784911164114, 1.7848265399172913, 0.29656057182850487,
        0.026532189526576124, 0.0012426609473880784, 2.7115555687434876e-05, 2.0103343992922881e-07,
    ],
    [
        1.0, 0.599832206555888, 0.1369298809227358, 0.014875361290850615,
        0.0007868691311456133, 1.8463183175100548e-05, 1.421511758316446e-07, 2.0442631033899397e-15,
    ],
];

/// The number that a normal variate is below with probability `p`, which must be above 0 and below 1.
pub(super) fn normal_quantile(m: Maths, p: Value) -> Value {
    let rational = |polynomials: &Rational, x: Value| {
        let [above, below] =
            polynomials.map(|terms| terms.iter().rev().fold(m.number(0.0), |sum, &term| m.fma(sum, x, term)));
        m.div(above, below)
    };
    let q = m.sub(p, 0.5);
    let central = m.mul(q, rational(&CENTRE, m.sub(0.180625, m.mul(q, q))));
    let depth = m.sqrt(m.neg(m.log(m.min(p, m.sub(1.0, p)))));
    let (near, far) = (rational(&NEAR_TAIL, m.sub(depth, 1.6)), rational(&FAR_TAIL, m.sub(depth, 5.0)));
    let tail = m.select(m.le(depth, 5.0), near, far);
    m.select(m.le(m.abs(q), 0.425), central, m.select(m.lt(q, 0.0), m.neg(tail), tail))
}
