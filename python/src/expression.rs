//! The builder of syntax trees, for Python code that generates expressions.

use psyforge::ModelErrorKind;
use psyforge_core::expression::syntax::{self, Infix};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::model_error;

/// The tree of an expression. Python's arithmetic operators build the operations of the same meaning.
#[pyclass(frozen, eq, from_py_object, module = "psyforge._native")]
#[derive(Clone, PartialEq)]
pub(crate) struct Expr(syntax::Expr);

/// A tree, or a number that stands for one.
#[derive(FromPyObject)]
enum Operand {
    Tree(Expr),
    Number(f64),
}

impl From<Operand> for syntax::Expr {
    fn from(operand: Operand) -> syntax::Expr {
        match operand {
            Operand::Tree(tree) => tree.0,
            Operand::Number(number) => number.into(),
        }
    }
}

fn trees(operands: Vec<Operand>) -> Vec<syntax::Expr> {
    operands.into_iter().map(Into::into).collect()
}

#[pymethods]
impl Expr {
    #[staticmethod]
    fn number(number: f64) -> Expr {
        Expr(number.into())
    }

    #[staticmethod]
    fn name(name: &str) -> Expr {
        Expr(syntax::Expr::name(name))
    }

    #[staticmethod]
    fn list_of(items: Vec<Operand>) -> Expr {
        Expr(syntax::Expr::list(trees(items)))
    }

    #[staticmethod]
    #[pyo3(signature = (function, *arguments))]
    fn call(function: &str, arguments: Vec<Operand>) -> Expr {
        Expr(syntax::Expr::call(function, trees(arguments)))
    }

    #[staticmethod]
    fn cases(pairs: Vec<(Expr, Expr)>, otherwise: Expr) -> Expr {
        Expr(syntax::Expr::cases(
            pairs.into_iter().map(|(condition, value)| (condition.0, value.0)),
            otherwise.0,
        ))
    }

    fn infix(&self, symbol: &str, right: Operand) -> PyResult<Expr> {
        let unknown = || PyValueError::new_err(format!("there is no operator `{symbol}`"));
        Ok(Expr(self.0.clone().infix(Infix::from_symbol(symbol).ok_or_else(unknown)?, right)))
    }

    fn logical_not(&self) -> Expr {
        Expr(!&self.0)
    }

    fn at(&self, index: Operand) -> Expr {
        Expr(self.0.at(index))
    }

    fn slice(&self, start: Option<Operand>, end: Option<Operand>) -> Expr {
        Expr(self.0.slice(start.map(Into::into), end.map(Into::into)))
    }

    fn as_whole_number(&self) -> Option<f64> {
        self.0.as_whole_number()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn __neg__(&self) -> Expr {
        Expr(-&self.0)
    }

    fn __add__(&self, right: Operand) -> Expr {
        Expr(&self.0 + right)
    }

    fn __sub__(&self, right: Operand) -> Expr {
        Expr(&self.0 - right)
    }

    fn __mul__(&self, right: Operand) -> Expr {
        Expr(&self.0 * right)
    }

    fn __truediv__(&self, right: Operand) -> Expr {
        Expr(&self.0 / right)
    }

    fn __radd__(&self, left: f64) -> Expr {
        Expr(left + &self.0)
    }

    fn __rsub__(&self, left: f64) -> Expr {
        Expr(left - &self.0)
    }

    fn __rmul__(&self, left: f64) -> Expr {
        Expr(left * &self.0)
    }

    fn __rtruediv__(&self, left: f64) -> Expr {
        Expr(left / &self.0)
    }

    fn __repr__(&self) -> String {
        format!("<Expr {}>", self.0)
    }
}

/// The tree of a statement.
#[pyclass(frozen, eq, from_py_object, module = "psyforge._native")]
#[derive(Clone, PartialEq)]
pub(crate) struct Stmt(syntax::Stmt);

fn block(statements: Vec<Stmt>) -> Vec<syntax::Stmt> {
    statements.into_iter().map(|statement| statement.0).collect()
}

#[pymethods]
impl Stmt {
    #[staticmethod]
    fn store(target: Expr, value: Expr) -> Stmt {
        Stmt(syntax::Stmt::store(target.0, value.0))
    }

    #[staticmethod]
    fn branch(arms: Vec<(Expr, Vec<Stmt>)>, otherwise: Vec<Stmt>) -> PyResult<Stmt> {
        let mut arms = arms.into_iter().map(|(condition, body)| (condition.0, block(body)));
        let first = arms.next().ok_or_else(|| PyValueError::new_err("a branch needs a condition"))?;
        Ok(Stmt(syntax::Stmt::branch(first, arms, block(otherwise))))
    }

    #[staticmethod]
    fn repeat(counter: &str, bounds: Vec<Operand>, body: Vec<Stmt>) -> Stmt {
        Stmt(syntax::Stmt::repeat(counter, trees(bounds), block(body)))
    }

    fn as_assignment(&self) -> Option<(&str, Expr)> {
        self.0.as_assignment().map(|(name, value)| (name, Expr(value.clone())))
    }
}

/// The tree of a whole text: statements, and perhaps a result.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Program(syntax::Program);

#[pymethods]
impl Program {
    #[new]
    fn new(body: Vec<Stmt>, result: Option<Expr>) -> Program {
        Program(syntax::Program { body: block(body), result: result.map(|result| result.0) })
    }

    fn to_text(&self) -> PyResult<String> {
        self.0.to_text().map_err(|message| model_error(ModelErrorKind::Expression, "", &message))
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().into_iter().collect()
    }

    fn functions(&self) -> Vec<&str> {
        self.0.functions().into_iter().collect()
    }
}
