//! An expression's tree, with the shape that NumPy would give its value.

use psyforge_core::expression::syntax::{Expr, Infix};
use serde_json::Value;

use super::Outcome;

/// No lengths for a number, one for a list and two for a matrix.
pub(super) type Shape = Vec<usize>;

#[derive(Clone)]
pub(super) struct Term {
    pub expr: Expr,
    pub shape: Shape,
    pub kind: Kind,
}

/// Python gives some operators other meanings on truth values and on its own lists.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Numbers,
    Truth,
    List,
}

impl Term {
    pub(super) fn new(expr: Expr, shape: Shape) -> Term {
        Term { expr, shape, kind: Kind::Numbers }
    }

    pub(super) fn scalar(expr: impl Into<Expr>) -> Term {
        Term::new(expr.into(), Vec::new())
    }

    pub(super) fn of_kind(self, kind: Kind) -> Term {
        Term { kind, ..self }
    }

    /// An operation on each number of its operands, which broadcast.
    pub(super) fn each(operands: Vec<Term>, build: impl FnOnce(Vec<Expr>) -> Expr) -> Outcome<Term> {
        let shape =
            operands.iter().try_fold(Shape::new(), |shape, operand| broadcast(&shape, &operand.shape))?;
        Ok(Term::new(build(operands.into_iter().map(|operand| operand.expr).collect()), shape))
    }

    /// An operation on each number of one operand.
    pub(super) fn map(self, build: impl FnOnce(Expr) -> Expr) -> Term {
        Term::new(build(self.expr), self.shape)
    }

    pub(super) fn infix(self, operator: Infix, right: Term) -> Outcome<Term> {
        let shape = broadcast(&self.shape, &right.shape)?;
        Ok(Term::new(self.expr.infix(operator, right.expr), shape))
    }

    /// NumPy's `where`, with this term as the test.
    pub(super) fn select(self, then: Term, otherwise: Term) -> Outcome<Term> {
        Term::each(vec![self, then, otherwise], |operands| Expr::call("where", operands))
    }

    /// The value of the first pair whose test holds, or else `otherwise`.
    pub(super) fn cases(pairs: Vec<(Term, Term)>, otherwise: Term) -> Outcome<Term> {
        // `where` takes a test for each number, but nests. `if` takes only one number, but chains.
        if pairs.is_empty() || pairs.iter().any(|(test, _)| size(&test.shape) > 1) {
            return pairs.into_iter().try_rfold(otherwise, |rest, (test, value)| test.select(value, rest));
        }
        let mut shape = otherwise.shape;
        for (test, value) in &pairs {
            shape = broadcast(&broadcast(&test.shape, &value.shape)?, &shape)?;
        }
        let pairs = pairs.into_iter().map(|(test, value)| (test.expr, value.expr));
        Ok(Term::new(Expr::cases(pairs, otherwise.expr), shape))
    }

    pub(super) fn list(items: &[Term]) -> Outcome<Term> {
        let inner = &items.first().ok_or("an empty list cannot be imported")?.shape;
        if inner.len() > 1 || items.iter().any(|item| item.shape != *inner) {
            return Err("only numbers, lists and matrices can be imported".into());
        }
        let list = Expr::list(items.iter().map(|item| item.expr.clone()));
        Ok(Term::new(list, [&[items.len()], &inner[..]].concat()))
    }

    /// A number, or nested lists of them.
    pub(super) fn literal(value: &Value) -> Outcome<Term> {
        match value {
            Value::Bool(truth) => Ok(Term::scalar(f64::from(*truth))),
            Value::Array(items) => Term::list(&items.iter().map(Term::literal).collect::<Outcome<Vec<_>>>()?),
            _ => value.as_f64().map(Term::scalar).ok_or_else(|| format!("`{value}` is not a number")),
        }
    }

    /// The same numbers as one list. The expression is repeated, so it should be a name.
    pub(super) fn flattened(&self) -> Expr {
        match self.shape[..] {
            [rows, columns] => {
                Expr::list((0..rows * columns).map(|at| self.expr.at(at / columns).at(at % columns)))
            }
            [_] => self.expr.clone(),
            _ => Expr::list([self.expr.clone()]),
        }
    }

    /// The numbers of one list, in a shape.
    pub(super) fn unflattened(list: &Expr, shape: &Shape) -> Term {
        let expr = match shape[..] {
            [rows, columns] => {
                let start = |row: usize| Some(Expr::from(row * columns));
                Expr::list((0..rows).map(|row| list.slice(start(row), start(row + 1))))
            }
            [_] => list.clone(),
            _ => list.at(0),
        };
        Term::new(expr, shape.clone())
    }
}

/// NumPy's rule, where the expression language has it too: one number goes with anything, and a list with each row.
pub(super) fn broadcast(a: &Shape, b: &Shape) -> Outcome<Shape> {
    let (short, long) = if (a.len(), size(a)) <= (b.len(), size(b)) { (a, b) } else { (b, a) };
    match size(short) == 1 || long.ends_with(short) {
        true => Ok(long.clone()),
        false => Err(format!("arrays of the shapes {a:?} and {b:?} cannot be combined")),
    }
}

pub(super) fn size(shape: &Shape) -> usize {
    shape.iter().product()
}

pub(super) fn zeros(shape: &[usize]) -> Value {
    shape.split_first().map_or(0.into(), |(&len, rest)| vec![zeros(rest); len].into())
}
