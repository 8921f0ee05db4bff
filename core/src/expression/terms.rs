//! Parses terms, and gives each its shape.

use super::chains::folded;
use super::checker::Role;
use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{Form, Index, Operator, Part, Shape, Term};
use crate::limits;
use crate::path::suggest;

const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const SIGN: u8 = 7;

/// An infix operator with its precedence, which is Python's.
fn infix(token: Token<'_>) -> Option<(Operator, u8)> {
    let Token::Word(word) = token else { return None };
    Some(match word {
        "or" => (Operator::Or, 1),
        "and" => (Operator::And, 2),
        "<" => (Operator::Less, COMPARISON),
        "<=" => (Operator::LessOrEqual, COMPARISON),
        ">" => (Operator::Greater, COMPARISON),
        ">=" => (Operator::GreaterOrEqual, COMPARISON),
        "==" => (Operator::Equal, COMPARISON),
        "!=" => (Operator::NotEqual, COMPARISON),
        "+" => (Operator::Add, 5),
        "-" => (Operator::Subtract, 5),
        "*" => (Operator::Multiply, 6),
        "/" => (Operator::Divide, 6),
        "//" => (Operator::FloorDivide, 6),
        "%" => (Operator::Remainder, 6),
        "**" => (Operator::Power, SIGN + 1),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn term(&mut self) -> Parsed<Term> {
        let (mut value, mut pairs) = (self.operators(0)?, Vec::new());
        while self.eat("if") {
            let condition = self.operators(0)?;
            self.require_number(&condition, "a condition")?;
            self.expect("else")?;
            pairs.push((condition, std::mem::replace(&mut value, self.operators(0)?)));
        }
        if pairs.is_empty() { Ok(value) } else { self.cases(pairs, value) }
    }

    /// Terms with commas between them, and the closing bracket.
    pub(super) fn terms_until(&mut self, close: &str) -> Parsed<Vec<Term>> {
        let mut terms = Vec::new();
        while !self.eat(close) {
            terms.push(self.term()?);
            if !self.eat(",") && self.peek() != Token::Word(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(terms)
    }

    /// A term whose operators bind tighter than `floor`.
    fn operators(&mut self, floor: u8) -> Parsed<Term> {
        let mut left = self.nested(Self::prefixed)?;
        let mut compared = false;
        while let Some((operator, precedence)) =
            infix(self.peek()).filter(|(_, precedence)| *precedence > floor)
        {
            self.advance();
            if std::mem::replace(&mut compared, precedence == COMPARISON) && compared {
                return Err(self.fault("comparisons cannot be chained; join them with `and`"));
            }
            let right_floor = if operator == Operator::Power { SIGN } else { precedence };
            let right = self.nested(|parser| parser.operators(right_floor))?;
            left = self.chain(left, operator, right)?;
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Parsed<Term> {
        for (word, operator, precedence) in [("-", Operator::Negate, SIGN), ("not", Operator::Not, NOT)] {
            if self.eat(word) {
                let operand = self.operators(precedence)?;
                return self.each(operator, vec![operand]);
            }
        }
        if self.eat("+") { self.operators(SIGN) } else { self.indexed() }
    }

    /// An atom and any indices after it.
    pub(super) fn indexed(&mut self) -> Parsed<Term> {
        let whole = self.atom()?;
        if self.peek() != Token::Word("[") {
            return Ok(whole);
        }
        let mut part = Part { start: 0, indices: Vec::new(), shape: whole.shape.clone() };
        while self.eat("[") {
            self.narrow(&mut part)?;
            self.expect("]")?;
        }
        self.make(part.shape.clone(), Form::Part(Box::new(whole), Box::new(part)))
    }

    /// Applies one index or slice.
    fn narrow(&mut self, part: &mut Part) -> Parsed<()> {
        let (len, widths) = match &part.shape {
            Shape::Scalar => return Err(self.fault("a number cannot be indexed")),
            Shape::Vector(len) => (*len, None),
            Shape::Rows(widths) => (widths.len(), Some(widths.clone())),
        };
        let offset = |index: usize| widths.as_ref().map_or(index, |widths| widths[..index].iter().sum());
        let item =
            |index: usize| widths.as_ref().map_or(Shape::Scalar, |widths| Shape::Vector(widths[index]));
        let from_start = |index: f64| if index < 0.0 { index + len as f64 } else { index };

        let first = if self.peek() == Token::Word(":") { self.number(0.0)? } else { self.term()? };
        if self.eat(":") {
            let last = if self.peek() == Token::Word("]") { self.number(len as f64)? } else { self.term()? };
            let bound = |term: &Term| Ok((from_start(self.whole_number(term)?) as usize).min(len));
            let (start, end) = (bound(&first)?, bound(&last)?);
            if start >= end {
                return Err(self.fault("the slice is empty"));
            }
            part.start += offset(start);
            part.shape =
                widths.map_or(Shape::Vector(end - start), |widths| Shape::Rows(widths[start..end].to_vec()));
        } else if matches!(first.form, Form::Number(_)) {
            let written = self.whole_number(&first)?;
            let index = from_start(written);
            if !(0.0..len as f64).contains(&index) {
                return Err(self.fault(format!("index {written} is outside {}", part.shape)));
            }
            part.start += offset(index as usize);
            part.shape = item(index as usize);
        } else {
            self.require_number(&first, "an index")?;
            if widths.is_some() && part.shape.as_matrix().is_none() {
                return Err(self.fault(format!("{} need a constant index", part.shape)));
            }
            part.indices.push(Index { term: first, len, stride: offset(1) });
            part.shape = item(0);
        }
        Ok(())
    }

    fn atom(&mut self) -> Parsed<Term> {
        if let Token::Number(number) = self.peek() {
            self.advance();
            return self.number(number);
        }
        if self.eat("(") {
            let inner = self.term()?;
            return self.expect(")").map(|()| inner);
        }
        if self.eat("[") {
            let items = self.terms_until("]")?;
            return self.list(items);
        }
        let name = self.name()?;
        if self.eat("(") {
            // A length is a constant, so the argument of `len` is never evaluated.
            let is_length = usize::from(name == "len");
            self.open_lengths += is_length;
            let arguments = self.terms_until(")")?;
            self.open_lengths -= is_length;
            return self.call(name, arguments);
        }
        if let Some(&local) = self.names.get(name) {
            return match self.assigned.contains(&local) {
                true => self.make(self.locals[local].clone(), Form::Local(local)),
                false => {
                    Err(self.fault(format!("`{name}` has no value if the block that sets it is skipped")))
                }
            };
        }
        if let Some((_, shape)) = self.given.parameters.iter().find(|(parameter, _)| parameter == name) {
            self.used_parameters.insert(name);
            self.measured.extend((self.open_lengths > 0).then_some(name));
            return self.make(shape.clone(), Form::Parameter(name.into()));
        }
        match name {
            "variable" if self.role == Role::Test => Err(self.fault("`variable` cannot be read here")),
            "variable" => self.make(self.given.variable.clone(), Form::Variable),
            "pi" => self.number(std::f64::consts::PI),
            _ => {
                let parameters = self.given.parameters.iter().map(|(name, _)| name.as_str());
                let mut known: Vec<&str> =
                    self.names.keys().copied().chain(parameters).chain(["variable"]).collect();
                known.sort_unstable();
                Err(self.fault(format!("there is no `{name}`{}", suggest(name, known))))
            }
        }
    }

    fn list(&mut self, items: Vec<Term>) -> Parsed<Term> {
        let shape = match items.first().map(|item| &item.shape) {
            None => return Err(self.fault("a list cannot be empty")),
            _ if items.iter().any(|item| matches!(item.shape, Shape::Rows(_))) => {
                return Err(self.fault("lists nest only two deep"));
            }
            _ if items.iter().all(|item| item.shape == Shape::Scalar) => Shape::Vector(items.len()),
            _ => Shape::Rows(items.iter().map(|item| item.shape.size()).collect()),
        };
        self.make(shape, Form::List(items))
    }

    /// An operation on each number of its operands, which broadcast.
    pub(super) fn each(&mut self, operator: Operator, operands: Vec<Term>) -> Parsed<Term> {
        let shape = self.common_shape(operands.iter().map(|operand| &operand.shape))?;
        let forms: Vec<&Form> = operands.iter().map(|operand| &operand.form).collect();
        let number = folded(operator, &forms);
        self.make(shape, number.map_or(Form::Each(operator, operands), Form::Number))
    }

    /// The shape that operands of these shapes broadcast to.
    pub(super) fn common_shape<'t>(&self, shapes: impl IntoIterator<Item = &'t Shape>) -> Parsed<Shape> {
        shapes.into_iter().try_fold(Shape::Scalar, |common, shape| {
            broadcast(&common, shape)
                .ok_or_else(|| self.fault(format!("{common} and {shape} do not fit together")))
        })
    }

    pub(super) fn number(&mut self, number: f64) -> Parsed<Term> {
        self.make(Shape::Scalar, Form::Number(number))
    }

    pub(super) fn make(&mut self, shape: Shape, form: Form) -> Parsed<Term> {
        let operands = form.operands();
        let depth = 1 + operands.iter().map(|term| term.depth).max().unwrap_or(0);
        let work = match &form {
            Form::Reduce(..) | Form::Dot(..) => operands.iter().map(|term| term.shape.size()).sum(),
            Form::Cases(cases, _) => cases.iter().map(|case| case.shape.size()).sum(),
            Form::Variable | Form::Parameter(_) | Form::Local(_) => 1,
            _ => shape.size(),
        };
        self.within_limits(Term { shape, form, depth }, work)
    }

    /// Checks a new term, which takes `work` operations beyond those of its operands.
    pub(super) fn within_limits(&mut self, term: Term, work: usize) -> Parsed<Term> {
        if term.depth > limits::EXPRESSION_DEPTH {
            return Err(self.too_deep());
        }
        if term.shape.size() > limits::UNITS {
            return Err(self.fault(format!("a value holds more than {} numbers", limits::UNITS)));
        }
        self.spend(work).map(|()| term)
    }

    pub(super) fn require_number(&self, term: &Term, role: &str) -> Parsed<()> {
        match term.shape.size() {
            1 => Ok(()),
            _ => Err(self.fault(format!("{role} must be one number, not {}", term.shape))),
        }
    }

    pub(super) fn whole_number(&self, term: &Term) -> Parsed<f64> {
        match term.form {
            Form::Number(number) if number.fract() == 0.0 && term.shape.size() == 1 => Ok(number),
            _ => Err(self.fault("this must be a whole number that is known before the model runs")),
        }
    }
}

fn broadcast(a: &Shape, b: &Shape) -> Option<Shape> {
    use Shape::{Rows, Scalar, Vector};
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Scalar, other) | (other, Scalar) | (Vector(1), other) | (other, Vector(1)) => Some(other.clone()),
        (Rows(one), other) | (other, Rows(one)) if *one == [1] => Some(Rows(other.widths())),
        (Rows(widths), row) | (row, Rows(widths)) if widths.iter().all(|width| row.widths() == [*width]) => {
            Some(Rows(widths.clone()))
        }
        _ => None,
    }
}
