//! Checks chains such as `a + b - c` and `a if c else b if d else e`.
//!
//! A chain is kept as a list, where a tree would be as deep as the chain is long. Everything that walks a term
//! recurses, so only real nesting may add depth.

use super::scope::{Checked, Scope};
use crate::expression::syntax::{Expr, Infix};
use crate::expression::{Case, Form, Link, Operator, Term};

impl<'s> Scope<'s> {
    pub(super) fn check_chain(&mut self, first: &'s Expr, links: &'s [(Infix, Expr)]) -> Checked<Term> {
        let mut left = self.term(first)?;
        for (operator, operand) in links {
            let operand = self.term(operand)?;
            left = self.link(left, operator.meaning(), operand)?;
        }
        Ok(left)
    }

    /// Applies an infix operator to all that stands on its left.
    fn link(&mut self, left: Term, operator: Operator, operand: Term) -> Checked<Term> {
        let shape = self.common_shape([&left.shape, &operand.shape])?;
        if let Some(number) = folded(operator, &[&left.form, &operand.form]) {
            return self.make(shape, Form::Number(number));
        }
        let (first, mut links, depth) = match left.form {
            Form::Chain(first, links) => (first, links, left.depth),
            _ => {
                let depth = left.depth + 1;
                (Box::new(left), Vec::new(), depth)
            }
        };
        let depth = depth.max(operand.depth + 1);
        links.push(Link { operator, operand, shape: shape.clone() });
        self.within_limits(
            Term { shape: shape.clone(), form: Form::Chain(first, links), depth },
            shape.size(),
        )
    }

    /// Chooses the value of the first pair whose condition holds.
    pub(super) fn check_cases(&mut self, pairs: &'s [(Expr, Expr)], otherwise: &'s Expr) -> Checked<Term> {
        let mut checked = Vec::new();
        for (condition, value) in pairs {
            checked.push((self.term(value)?, self.condition(condition)?));
        }
        let otherwise = self.term(otherwise)?;
        let (mut shape, mut cases) = (otherwise.shape.clone(), Vec::new());
        for (value, condition) in checked.into_iter().rev() {
            shape = self.common_shape([&condition.shape, &value.shape, &shape])?;
            cases.push(Case { condition, value, shape: shape.clone() });
        }
        cases.reverse();
        self.make(shape, Form::Cases(cases, Box::new(otherwise)))
    }
}

/// Enough folding that indices and ranges such as `len(x) - 1` are constants.
pub(super) fn folded(operator: Operator, operands: &[&Form]) -> Option<f64> {
    match (operator, operands) {
        (Operator::Negate, [Form::Number(a)]) => Some(-a),
        (_, [Form::Number(a), Form::Number(b)]) if a.fract() == 0.0 && b.fract() == 0.0 => match operator {
            Operator::Add => Some(a + b),
            Operator::Subtract => Some(a - b),
            Operator::Multiply => Some(a * b),
            Operator::FloorDivide => Some((a / b).floor()),
            _ => None,
        },
        _ => None,
    }
}
