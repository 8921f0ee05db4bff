//! The distributions that a prior can be, under PyMC's names.

use serde::{Deserialize, Serialize};
use statrs::distribution::{Beta, ContinuousCDF, Gamma, StudentsT};

use crate::formula::{Arithmetic, Parsed, Tape, Token, Tokens};

const INFINITY: f64 = f64::INFINITY;

/// Each name with its arguments in order and their defaults. An argument whose default is NaN must be given.
const SIGNATURES: [(&str, &[(&str, f64)]); 16] = [
    ("Normal", &[("mu", 0.0), ("sigma", 1.0)]),
    ("HalfNormal", &[("sigma", 1.0)]),
    ("TruncatedNormal", &[("mu", 0.0), ("sigma", 1.0), ("lower", -INFINITY), ("upper", INFINITY)]),
    ("LogNormal", &[("mu", 0.0), ("sigma", 1.0)]),
    ("StudentT", &[("nu", f64::NAN), ("mu", 0.0), ("sigma", 1.0)]),
    ("HalfStudentT", &[("nu", f64::NAN), ("sigma", 1.0)]),
    ("Cauchy", &[("alpha", f64::NAN), ("beta", f64::NAN)]),
    ("HalfCauchy", &[("beta", f64::NAN)]),
    ("Laplace", &[("mu", f64::NAN), ("b", f64::NAN)]),
    ("Logistic", &[("mu", 0.0), ("s", 1.0)]),
    ("Uniform", &[("lower", 0.0), ("upper", 1.0)]),
    ("Beta", &[("alpha", f64::NAN), ("beta", f64::NAN)]),
    ("Gamma", &[("alpha", f64::NAN), ("beta", f64::NAN)]),
    ("InverseGamma", &[("alpha", f64::NAN), ("beta", 1.0)]),
    ("Exponential", &[("lam", 1.0)]),
    ("Weibull", &[("alpha", f64::NAN), ("beta", f64::NAN)]),
];

/// A distribution before it is shifted, scaled and cut.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Normal,
    LogNormal(f64),
    StudentT(f64),
    Laplace,
    Logistic,
    Beta(f64, f64),
    Gamma(f64),
    InverseGamma(f64),
    Weibull(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Distribution {
    shape: Shape,
    location: f64,
    scale: f64,
    /// The ends of its values. Each is absent if there is none.
    pub ends: [Option<f64>; 2],
}

/// A number in a call, with its keyword if it has one.
type Argument<'a> = (Option<&'a str>, f64);

/// The name of a call such as `Normal(0, sigma=2)`, and its arguments, each with its keyword if it has one.
pub(super) fn parse_call(text: &str) -> Parsed<(&str, Vec<Argument<'_>>)> {
    let (mut tokens, mut arguments) = (Tokens::new(text)?, Vec::new());
    let Token::Name(name) = tokens.peek(0) else {
        return tokens.expected("a distribution, such as `Normal(0, 1)`");
    };
    tokens.advance();
    tokens.expect("(")?;
    while !tokens.take(")") {
        if !arguments.is_empty() {
            tokens.expect(",")?;
        }
        let keyword = match (tokens.peek(0), tokens.peek(1)) {
            (Token::Name(keyword), Token::Symbol("=")) => {
                tokens.expect(keyword).and(tokens.expect("=")).map(|()| Some(keyword))?
            }
            _ => None,
        };
        let arithmetic = Arithmetic::parse(&mut tokens)?;
        if let Some(operand) = arithmetic.operands.iter().find(|operand| operand.name != "inf") {
            return Err(format!("its arguments are numbers, not `{}`", operand.name));
        }
        arguments.push((keyword, arithmetic.compute(|_| INFINITY, &mut Tape::default())));
    }
    tokens.finish().map(|()| (name.trim_start_matches("pm."), arguments))
}

/// The value of each argument of a signature.
pub(super) fn bind(signature: &[(&str, f64)], given: &[(Option<&str>, f64)]) -> Parsed<Vec<f64>> {
    let names = || signature.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let mut values = vec![None; signature.len()];
    for (position, &(keyword, value)) in given.iter().enumerate() {
        let place =
            keyword.map_or(Some(position), |keyword| signature.iter().position(|(name, _)| *name == keyword));
        if place.and_then(|place| values.get_mut(place)).is_none_or(|slot| slot.replace(value).is_some()) {
            return Err(format!("its arguments are {}, each once", names()));
        }
    }
    let value = |(value, &(name, default)): (Option<f64>, &(&str, f64))| {
        Some(value.unwrap_or(default))
            .filter(|value| !value.is_nan())
            .ok_or_else(|| format!("it needs a number for `{name}`"))
    };
    values.into_iter().zip(signature).map(value).collect()
}

impl Distribution {
    pub(super) fn parse(text: &str) -> Parsed<Distribution> {
        let (name, given) = parse_call(text)?;
        let Some(&(name, signature)) = SIGNATURES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
        else {
            return Err(format!(
                "there is no distribution `{name}`; choose {}",
                SIGNATURES.map(|(name, _)| name).join(", ")
            ));
        };
        let has_moments =
            ["Beta", "Gamma"].contains(&name) && given.iter().any(|(keyword, _)| *keyword == Some("mu"));
        let arguments = match (
            name,
            &bind(if has_moments { &[("mu", f64::NAN), ("sigma", f64::NAN)] } else { signature }, &given)?[..],
        ) {
            ("Beta", &[mu, sigma]) if has_moments => {
                [mu, 1.0 - mu].map(|share| share * (mu * (1.0 - mu) / sigma.powi(2) - 1.0)).into()
            }
            ("Gamma", &[mu, sigma]) if has_moments => vec![(mu / sigma).powi(2), mu / sigma.powi(2)],
            (_, arguments) => arguments.to_vec(),
        };
        let ([a, b, c, d], all, positive) = (
            std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(1.0)),
            [-INFINITY, INFINITY],
            [0.0, INFINITY],
        );
        let (shape, location, scale, [lower, upper]) = match name {
            "Normal" => (Shape::Normal, a, b, all),
            "HalfNormal" => (Shape::Normal, 0.0, a, positive),
            "TruncatedNormal" => (Shape::Normal, a, b, [c, d]),
            "LogNormal" => (Shape::LogNormal(b), 0.0, libm::exp(a), positive),
            "StudentT" => (Shape::StudentT(a), b, c, all),
            "HalfStudentT" => (Shape::StudentT(a), 0.0, b, positive),
            "Cauchy" => (Shape::StudentT(1.0), a, b, all),
            "HalfCauchy" => (Shape::StudentT(1.0), 0.0, a, positive),
            "Laplace" => (Shape::Laplace, a, b, all),
            "Logistic" => (Shape::Logistic, a, b, all),
            "Uniform" => (Shape::Beta(1.0, 1.0), a, b - a, [a, b]),
            "Beta" => (Shape::Beta(a, b), 0.0, 1.0, [0.0, 1.0]),
            "Gamma" => (Shape::Gamma(a), 0.0, 1.0 / b, positive),
            "InverseGamma" => (Shape::InverseGamma(a), 0.0, b, positive),
            "Exponential" => (Shape::Gamma(1.0), 0.0, 1.0 / a, positive),
            _ => (Shape::Weibull(a), 0.0, b, positive),
        };
        let shapes = match shape {
            Shape::Normal | Shape::Laplace | Shape::Logistic => [1.0; 2],
            Shape::Beta(first, second) => [first, second],
            Shape::LogNormal(own)
            | Shape::StudentT(own)
            | Shape::Gamma(own)
            | Shape::InverseGamma(own)
            | Shape::Weibull(own) => [own; 2],
        };
        let ends = [lower, upper].map(|end| Some(end).filter(|end| end.is_finite()));
        let distribution = Distribution { shape, location, scale, ends };
        let is_sound = shapes.into_iter().chain([scale]).all(|number| number > 0.0 && number.is_finite())
            && location.is_finite();
        match is_sound && lower < upper && distribution.mass() > 1e-12 {
            true => Ok(distribution),
            false => Err("its scale and its shape must be finite and above 0, and its ends must rise and hold some of it".into()),
        }
    }

    /// The log of the density, but for a constant, and its derivative.
    pub(super) fn log_density(&self, value: f64) -> [f64; 2] {
        let (x, log) = ((value - self.location) / self.scale, libm::log);
        // An exponent of 0 must give 0 even at an end.
        let power = |exponent: f64, x: f64| {
            if exponent == 0.0 { [0.0; 2] } else { [exponent * log(x), exponent / x] }
        };
        let [density, slope] = match self.shape {
            Shape::Normal => [-x * x / 2.0, -x],
            Shape::LogNormal(sigma) => {
                [-log(x) - (log(x) / sigma).powi(2) / 2.0, -(1.0 + log(x) / sigma.powi(2)) / x]
            }
            Shape::StudentT(nu) => {
                [-(nu + 1.0) / 2.0 * libm::log1p(x * x / nu), -(nu + 1.0) * x / (nu + x * x)]
            }
            Shape::Laplace => [-x.abs(), -x.signum()],
            Shape::Logistic => [-x.abs() - 2.0 * libm::log1p(libm::exp(-x.abs())), -libm::tanh(x / 2.0)],
            Shape::Beta(alpha, beta) => {
                let [low, high] = [power(alpha - 1.0, x), power(beta - 1.0, 1.0 - x)];
                [low[0] + high[0], low[1] - high[1]]
            }
            Shape::Gamma(alpha) => [power(alpha - 1.0, x)[0] - x, power(alpha - 1.0, x)[1] - 1.0],
            Shape::InverseGamma(alpha) => [-(alpha + 1.0) * log(x) - 1.0 / x, (1.0 / x - alpha - 1.0) / x],
            Shape::Weibull(alpha) => [
                (alpha - 1.0) * log(x) - libm::pow(x, alpha),
                (alpha - 1.0 - alpha * libm::pow(x, alpha)) / x,
            ],
        };
        [density, slope / self.scale]
    }

    /// The chance of a lower value, before the distribution is cut at its ends.
    fn below(&self, value: f64) -> f64 {
        let (x, normal) =
            ((value - self.location) / self.scale, |z: f64| libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0);
        match self.shape {
            Shape::Normal => normal(x),
            Shape::StudentT(nu) => StudentsT::new(0.0, 1.0, nu).map_or(f64::NAN, |own| own.cdf(x)),
            Shape::Laplace => 0.5 - x.signum() * libm::expm1(-x.abs()) / 2.0,
            Shape::Logistic => 0.5 + libm::tanh(x / 2.0) / 2.0,
            _ if x <= 0.0 => 0.0,
            Shape::LogNormal(sigma) => normal(libm::log(x) / sigma),
            Shape::Beta(alpha, beta) => Beta::new(alpha, beta).map_or(f64::NAN, |own| own.cdf(x)),
            Shape::Gamma(alpha) => Gamma::new(alpha, 1.0).map_or(f64::NAN, |own| own.cdf(x)),
            Shape::InverseGamma(alpha) => Gamma::new(alpha, 1.0).map_or(f64::NAN, |own| own.sf(1.0 / x)),
            Shape::Weibull(alpha) => -libm::expm1(-libm::pow(x, alpha)),
        }
    }

    fn below_ends(&self) -> [f64; 2] {
        [
            self.ends[0].map_or(0.0, |lower| self.below(lower)),
            self.ends[1].map_or(1.0, |upper| self.below(upper)),
        ]
    }

    /// The share of the uncut distribution that lies between its ends.
    pub(super) fn mass(&self) -> f64 {
        self.below_ends()[1] - self.below_ends()[0]
    }

    /// The value that stands for a number without bounds, and the first two derivatives of that map: the second over the first.
    pub(super) fn constrain(&self, number: f64) -> [f64; 3] {
        match self.ends {
            [None, None] => [number, 1.0, 0.0],
            [Some(lower), None] => [lower + libm::exp(number), libm::exp(number), 1.0],
            [None, Some(upper)] => [upper - libm::exp(-number), libm::exp(-number), -1.0],
            [Some(lower), Some(upper)] => {
                let [share, rest] = [-number, number].map(|exponent| 1.0 / (1.0 + libm::exp(exponent)));
                [lower + (upper - lower) * share, (upper - lower) * share * rest, rest - share]
            }
        }
    }

    /// The inverse of that. It is NaN or infinite unless the value lies between the ends.
    pub(super) fn unconstrain(&self, value: f64) -> f64 {
        match self.ends {
            [None, None] => value,
            [lower, upper] => {
                lower.map_or(0.0, |lower| libm::log(value - lower))
                    - upper.map_or(0.0, |upper| libm::log(upper - value))
            }
        }
    }

    /// The value of a number without bounds and its derivative; and the log density of that number, with its derivative.
    pub(super) fn at(&self, number: f64) -> ([f64; 2], [f64; 2]) {
        let [value, stretch, bend] = self.constrain(number);
        let [density, slope] = self.log_density(value);
        ([value, stretch], [density + libm::log(stretch), slope * stretch + bend])
    }

    /// The number without bounds below which this share of the distribution lies.
    pub(super) fn quantile(&self, share: f64) -> f64 {
        let [low, high] = self.below_ends();
        let is_below = |number: f64| self.below(self.constrain(number)[0]) < low + share * (high - low);
        // Bisecting the inverse hyperbolic sine finds a number of any size to ten digits.
        let reach = if self.ends == [None; 2] { 100.0 } else { 6.0 };
        let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
            middle if is_below(libm::sinh(middle)) => (middle, high),
            middle => (low, middle),
        };
        libm::sinh((0..48).fold((-reach, reach), halve).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each distribution's upper quartile, by arithmetic or from SciPy.
    const QUARTILES: [(&str, f64); 17] = [
        ("Normal(mu=1, sigma=2)", 2.348_979_5),
        ("HalfNormal(0.5)", 0.575_174_7),
        ("TruncatedNormal(0, 2, upper=0)", -0.637_278_7),
        ("LogNormal(log(3), 0.5)", 4.203_246_3),
        ("StudentT(2, sigma=2)", 1.632_993_2),
        ("HalfStudentT(2, 1)", 1.603_567_5),
        ("Cauchy(1, 2)", 3.0),
        ("HalfCauchy(1)", 2.414_213_6),
        ("Laplace(1, 2)", 2.386_294_4),
        ("Logistic(0, 2)", 2.197_224_6),
        ("Uniform(-1, 3)", 2.0),
        ("Beta(2, 1)", 0.866_025_4),
        ("Gamma(2, 2)", 1.346_317_3),
        ("Gamma(mu=1, sigma=sqrt(0.5))", 1.346_317_3),
        ("InverseGamma(1, 2)", 6.952_119_0),
        ("Exponential(2)", std::f64::consts::LN_2),
        ("Weibull(2, 3)", 3.532_230_1),
    ];

    #[test]
    fn each_has_its_quartile_and_a_density_that_agrees_with_its_distribution() {
        for (text, quartile) in QUARTILES {
            let own = Distribution::parse(text).unwrap();
            let numbers = [0.2, 0.75].map(|share| own.quantile(share));
            assert!((own.constrain(numbers[1])[0] - quartile).abs() < 1e-6, "{text}");
            assert!((own.unconstrain(own.constrain(numbers[0])[0]) - numbers[0]).abs() < 1e-9, "{text}");
            let slope_of = |of: &dyn Fn(f64) -> f64, at: f64| (of(at + 1e-5) - of(at - 1e-5)) / 2e-5;
            let [first, second] = numbers.map(|number| {
                assert!(
                    (slope_of(&|near| own.at(near).1[0], number) - own.at(number).1[1]).abs() < 1e-6,
                    "{text}"
                );
                slope_of(&|near| own.below(own.constrain(near)[0]), number).ln() - own.at(number).1[0]
            });
            assert!((first - second).abs() < 1e-6, "{text}");
        }
    }
}
