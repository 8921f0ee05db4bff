//! Checks expressions, and gives each its shape.

use super::Role;
use super::chains::folded;
use super::scope::{Checked, Scope};
use crate::expression::syntax::{Excess, Expr, Node, Subscript};
use crate::expression::{Form, Index, Operator, Part, Shape, Term};
use crate::limits;
use crate::path::suggest;

impl<'s> Scope<'s> {
    pub(super) fn term(&mut self, expr: &'s Expr) -> Checked<Term> {
        self.at = expr.end;
        let term = match expr.node() {
            Node::Number(number) => self.number(*number),
            Node::Name(name) => self.name(name),
            Node::List(items) => self.terms(items).and_then(|items| self.list(items)),
            Node::Call(name, arguments) => self.check_call(name, arguments),
            Node::Prefix(operator, operand) => {
                self.term(operand).and_then(|operand| self.each(operator.meaning(), vec![operand]))
            }
            Node::Chain(first, links) => self.check_chain(first, links),
            Node::Cases(pairs, otherwise) => self.check_cases(pairs, otherwise),
            Node::Indexed(whole, subscripts) => self.indexed(whole, subscripts),
            Node::Excess(excess) => Err(self.fault(excess.message())),
        };
        self.at = expr.end;
        term
    }

    pub(super) fn terms(&mut self, exprs: &'s [Expr]) -> Checked<Vec<Term>> {
        exprs.iter().map(|expr| self.term(expr)).collect()
    }

    pub(super) fn condition(&mut self, expr: &'s Expr) -> Checked<Term> {
        let condition = self.term(expr)?;
        self.require_number(&condition, "a condition").map(|()| condition)
    }

    fn check_call(&mut self, name: &str, arguments: &'s [Expr]) -> Checked<Term> {
        // A length is a constant, so the argument of `len` is never evaluated.
        let is_length = usize::from(name == "len");
        self.open_lengths += is_length;
        let arguments = self.terms(arguments)?;
        self.open_lengths -= is_length;
        self.call(name, arguments)
    }

    fn indexed(&mut self, whole: &'s Expr, subscripts: &'s [Subscript]) -> Checked<Term> {
        let whole = self.term(whole)?;
        let mut part = Part { start: 0, indices: Vec::new(), shape: whole.shape.clone() };
        subscripts.iter().try_for_each(|subscript| self.narrow(&mut part, subscript))?;
        self.make(part.shape.clone(), Form::Part(Box::new(whole), Box::new(part)))
    }

    /// Applies one index or slice.
    fn narrow(&mut self, part: &mut Part, subscript: &'s Subscript) -> Checked<()> {
        let (len, widths) = match &part.shape {
            Shape::Scalar => return Err(self.fault("a number cannot be indexed")),
            Shape::Vector(len) => (*len, None),
            Shape::Rows(widths) => (widths.len(), Some(widths.clone())),
        };
        let offset = |index: usize| widths.as_ref().map_or(index, |widths| widths[..index].iter().sum());
        let item =
            |index: usize| widths.as_ref().map_or(Shape::Scalar, |widths| Shape::Vector(widths[index]));
        let from_start = |index: f64| if index < 0.0 { index + len as f64 } else { index };

        let first = match subscript {
            Subscript::Index(first) | Subscript::Slice(Some(first), _) => self.term(first)?,
            Subscript::Slice(None, _) => self.number(0.0)?,
        };
        if let Subscript::Slice(_, last) = subscript {
            let last = if let Some(last) = last { self.term(last)? } else { self.number(len as f64)? };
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

    fn name(&mut self, name: &'s str) -> Checked<Term> {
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
            "inf" => self.number(f64::INFINITY),
            _ => {
                let parameters = self.given.parameters.iter().map(|(name, _)| name.as_str());
                let mut known: Vec<&str> =
                    self.names.keys().copied().chain(parameters).chain(["variable"]).collect();
                known.sort_unstable();
                Err(self.fault(format!("there is no `{name}`{}", suggest(name, known))))
            }
        }
    }

    fn list(&mut self, items: Vec<Term>) -> Checked<Term> {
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
    pub(super) fn each(&mut self, operator: Operator, operands: Vec<Term>) -> Checked<Term> {
        let shape = self.common_shape(operands.iter().map(|operand| &operand.shape))?;
        let forms: Vec<&Form> = operands.iter().map(|operand| &operand.form).collect();
        let number = folded(operator, &forms);
        self.make(shape, number.map_or(Form::Each(operator, operands), Form::Number))
    }

    /// The shape that operands of these shapes broadcast to.
    pub(super) fn common_shape<'t>(&self, shapes: impl IntoIterator<Item = &'t Shape>) -> Checked<Shape> {
        shapes.into_iter().try_fold(Shape::Scalar, |common, shape| {
            broadcast(&common, shape)
                .ok_or_else(|| self.fault(format!("{common} and {shape} do not fit together")))
        })
    }

    pub(super) fn number(&mut self, number: f64) -> Checked<Term> {
        self.make(Shape::Scalar, Form::Number(number))
    }

    pub(super) fn make(&mut self, shape: Shape, form: Form) -> Checked<Term> {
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
    pub(super) fn within_limits(&mut self, term: Term, work: usize) -> Checked<Term> {
        if term.depth > limits::EXPRESSION_DEPTH {
            return Err(self.fault(Excess::Depth.message()));
        }
        if term.shape.size() > limits::UNITS {
            return Err(self.fault(format!("a value holds more than {} numbers", limits::UNITS)));
        }
        self.spend(work).map(|()| term)
    }

    fn require_number(&self, term: &Term, role: &str) -> Checked<()> {
        match term.shape.size() {
            1 => Ok(()),
            _ => Err(self.fault(format!("{role} must be one number, not {}", term.shape))),
        }
    }

    pub(super) fn whole_number(&self, term: &Term) -> Checked<f64> {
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
