//! Arithmetic on single numbers, with its derivatives.
//!
//! It runs on the host, once for each distinct value that a tied parameter takes, so it is interpreted and not compiled.

use std::f64::consts::{SQRT_2, TAU};

use super::tokens::{Parsed, Token, Tokens};

/// Gives a function's value at two numbers, and its derivatives with respect to each. Most ignore the second.
type Function = fn(f64, f64) -> [f64; 3];

/// Each function's name, and how many numbers it takes.
const FUNCTIONS: [(&str, usize, Function); 10] = [
    ("exp", 1, |x, _| [libm::exp(x), libm::exp(x), 0.0]),
    ("log", 1, |x, _| [libm::log(x), 1.0 / x, 0.0]),
    ("sqrt", 1, |x, _| [x.sqrt(), 0.5 / x.sqrt(), 0.0]),
    ("abs", 1, |x, _| [x.abs(), x.signum(), 0.0]),
    ("tanh", 1, |x, _| [libm::tanh(x), libm::cosh(x).powi(-2), 0.0]),
    ("logistic", 1, |x, _| [1.0 / (1.0 + libm::exp(-x)), 0.25 * libm::cosh(x / 2.0).powi(-2), 0.0]),
    ("logit", 1, |x, _| [libm::log(x / (1.0 - x)), 1.0 / (x * (1.0 - x)), 0.0]),
    ("normal_cdf", 1, |x, _| [libm::erfc(-x / SQRT_2) / 2.0, libm::exp(-x * x / 2.0) / TAU.sqrt(), 0.0]),
    ("min", 2, |x, y| if y < x { [y, 0.0, 1.0] } else { [x, 1.0, 0.0] }),
    ("max", 2, |x, y| if y > x { [y, 0.0, 1.0] } else { [x, 1.0, 0.0] }),
];

/// The operators that apply from left to right, from the loosest binding to the tightest.
const OPERATORS: [&[(&str, Function)]; 3] = [
    &[
        ("==", |x, y| [f64::from(x == y), 0.0, 0.0]),
        ("!=", |x, y| [f64::from(x != y), 0.0, 0.0]),
        ("<=", |x, y| [f64::from(x <= y), 0.0, 0.0]),
        (">=", |x, y| [f64::from(x >= y), 0.0, 0.0]),
        ("<", |x, y| [f64::from(x < y), 0.0, 0.0]),
        (">", |x, y| [f64::from(x > y), 0.0, 0.0]),
    ],
    &[("+", |x, y| [x + y, 1.0, 1.0]), ("-", |x, y| [x - y, 1.0, -1.0])],
    &[("*", |x, y| [x * y, y, x]), ("/", |x, y| [x / y, 1.0 / y, -x / (y * y)])],
];

fn power(x: f64, y: f64) -> [f64; 3] {
    let value = libm::pow(x, y);
    [value, y * libm::pow(x, y - 1.0), if x > 0.0 { value * libm::log(x) } else { 0.0 }]
}

/// A number that arithmetic reads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operand {
    pub name: String,
    /// If the name is a column that is compared with this label, the operand is 1 where the column holds it, and else 0.
    pub label: Option<String>,
}

/// One operation. Its numbers are the places of earlier steps.
#[derive(Clone, Copy, Debug)]
enum Step {
    Number(f64),
    Operand(usize),
    Apply(Function, [usize; 2]),
    /// A condition, and the values if it holds and if not.
    Choose([usize; 3]),
}

/// An expression, as steps of which the last gives its value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arithmetic {
    pub operands: Vec<Operand>,
    steps: Vec<Step>,
}

/// What the latest computation found at each step: its value, and its derivatives with respect to its arguments.
#[derive(Default)]
pub(crate) struct Tape {
    results: Vec<[f64; 3]>,
    weights: Vec<f64>,
}

impl Arithmetic {
    pub(crate) fn parse(tokens: &mut Tokens) -> Parsed<Arithmetic> {
        let mut arithmetic = Arithmetic::default();
        arithmetic.conditional(tokens)?;
        Ok(arithmetic)
    }

    /// Only a function and its arguments, such as `log(x + 1)`.
    pub(super) fn parse_call(tokens: &mut Tokens) -> Parsed<Arithmetic> {
        let mut arithmetic = Arithmetic::default();
        arithmetic.primary(tokens)?;
        Ok(arithmetic)
    }

    /// The value, given that of each operand by its index.
    pub(crate) fn compute(&self, operand: impl Fn(usize) -> f64, tape: &mut Tape) -> f64 {
        let results = &mut tape.results;
        results.clear();
        for &step in &self.steps {
            results.push(match step {
                Step::Number(number) => [number, 0.0, 0.0],
                Step::Operand(index) => [operand(index), 0.0, 0.0],
                Step::Apply(function, [x, y]) => function(results[x][0], results[y][0]),
                Step::Choose([condition, x, _]) if results[condition][0] != 0.0 => [results[x][0], 1.0, 0.0],
                Step::Choose([.., y]) => [results[y][0], 0.0, 1.0],
            });
        }
        results[self.steps.len() - 1][0]
    }

    /// Gives `add` the derivative of the latest computation with respect to each use of an operand.
    pub(crate) fn differentiate(
        &self,
        Tape { results, weights }: &mut Tape,
        mut add: impl FnMut(usize, f64),
    ) {
        weights.clear();
        weights.extend((1..=self.steps.len()).map(|step| f64::from(step == self.steps.len())));
        for (place, &step) in self.steps.iter().enumerate().rev() {
            match (step, weights[place]) {
                // A branch that was not taken may have no derivative.
                (Step::Number(_), _) | (_, 0.0) => {}
                (Step::Operand(index), weight) => add(index, weight),
                (Step::Apply(_, [x, y]) | Step::Choose([_, x, y]), weight) => {
                    weights[x] += weight * results[place][1];
                    weights[y] += weight * results[place][2];
                }
            }
        }
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// `a if condition else b`
    fn conditional(&mut self, tokens: &mut Tokens) -> Parsed<usize> {
        let read = |tokens: &mut Tokens| {
            let value = self.chain(tokens, 0)?;
            if !tokens.take("if") {
                return Ok(value);
            }
            let condition = self.chain(tokens, 0)?;
            tokens.expect("else")?;
            let other = self.conditional(tokens)?;
            Ok(self.push(Step::Choose([condition, value, other])))
        };
        Ok(tokens.nested(read)?.0)
    }

    fn chain(&mut self, tokens: &mut Tokens, level: usize) -> Parsed<usize> {
        let Some(operators) = OPERATORS.get(level) else { return self.signed(tokens) };
        let mut left = self.chain(tokens, level + 1)?;
        while let Some(&(_, function)) = operators.iter().find(|(symbol, _)| tokens.take(symbol)) {
            let right = self.chain(tokens, level + 1)?;
            left = self.push(Step::Apply(function, [left, right]));
            // `a < b < c` would not mean what it says.
            if level == 0 {
                break;
            }
        }
        Ok(left)
    }

    fn signed(&mut self, tokens: &mut Tokens) -> Parsed<usize> {
        let read = |tokens: &mut Tokens| {
            if tokens.take("-") {
                let value = self.signed(tokens)?;
                return Ok(self.push(Step::Apply(|x, _| [-x, -1.0, 0.0], [value; 2])));
            }
            let base = self.primary(tokens)?;
            if !(tokens.take("**") || tokens.take("^")) {
                return Ok(base);
            }
            let exponent = self.signed(tokens)?;
            Ok(self.push(Step::Apply(power, [base, exponent])))
        };
        Ok(tokens.nested(read)?.0)
    }

    fn primary(&mut self, tokens: &mut Tokens) -> Parsed<usize> {
        let (step, len) = match [0, 1, 2].map(|ahead| tokens.peek(ahead)) {
            [Token::Number(number), ..] => (Step::Number(number), 1),
            [Token::Symbol("("), ..] => {
                tokens.advance();
                return self.conditional(tokens).and_then(|value| tokens.expect(")").map(|()| value));
            }
            [Token::Name(name), Token::Symbol("("), _] => return self.call(name, tokens),
            [Token::Name(name), Token::Symbol("=="), Token::Text(label)] => {
                (self.operand(name, Some(label)), 3)
            }
            [Token::Name(name), Token::Symbol("!="), Token::Text(label)] => {
                let holds = self.operand(name, Some(label));
                (Step::Apply(|x, _| [1.0 - x, 0.0, 0.0], [self.push(holds); 2]), 3)
            }
            [Token::Name(name), ..] => (self.operand(name, None), 1),
            _ => return tokens.expected("a number or a name"),
        };
        (0..len).for_each(|_| _ = tokens.advance());
        Ok(self.push(step))
    }

    fn operand(&mut self, name: &str, label: Option<&str>) -> Step {
        let operand = Operand { name: name.into(), label: label.map(Into::into) };
        let known = self.operands.iter().position(|other| *other == operand);
        self.operands.extend(known.is_none().then_some(operand));
        Step::Operand(known.unwrap_or(self.operands.len() - 1))
    }

    fn call(&mut self, name: &str, tokens: &mut Tokens) -> Parsed<usize> {
        let Some(&(_, count, function)) = FUNCTIONS.iter().find(|(known, ..)| *known == name) else {
            let known = FUNCTIONS.map(|(known, ..)| known).join(", ");
            return Err(format!("there is no function `{name}`; those of numbers are {known}"));
        };
        tokens.advance();
        let mut arguments = Vec::new();
        for opening in &["(", ","][..count] {
            tokens.expect(opening)?;
            arguments.push(self.conditional(tokens)?);
        }
        tokens.expect(")")?;
        Ok(self.push(Step::Apply(function, [arguments[0], arguments[count - 1]])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str, point: [f64; 2]) -> (f64, [f64; 2]) {
        let (arithmetic, mut tape, mut slopes) =
            (Arithmetic::parse(&mut Tokens::new(text).unwrap()).unwrap(), Tape::default(), [0.0; 2]);
        let value = arithmetic.compute(|index| point[index], &mut tape);
        arithmetic.differentiate(&mut tape, |index, slope| slopes[index] += slope);
        (value, slopes)
    }

    #[test]
    fn operators_bind_as_in_python() {
        assert_eq!(at("-a ** 2 + 12 / b / 2 - 2 ^ -1", [3.0, 2.0]).0, -6.5);
        assert_eq!(at("a + 1 if b > a + 1 else log(-b) if a < 0 else 7", [3.0, 2.0]), (7.0, [0.0; 2]));
    }

    #[test]
    fn derivatives_match_differences() {
        let calls = FUNCTIONS.map(|(name, count, _)| format!("{name}({})", ["a * b", "a, b"][count - 1]));
        for text in calls.iter().map(String::as_str).chain(["a ** b / (a - b)", "-a if a > b else b"]) {
            let (point, step) = ([0.7, 0.4], 1e-6);
            for axis in 0..2 {
                let [below, above] = [-step, step]
                    .map(|step| at(text, [0, 1].map(|i| point[i] + step * f64::from(i == axis))).0);
                assert!(((above - below) / (2.0 * step) - at(text, point).1[axis]).abs() < 1e-7, "{text}");
            }
        }
    }
}
