//! The trees of statements and of whole texts.

use std::collections::BTreeSet;

use super::{Excess, Expr, Infix, Node, is_name, parser};
use crate::limits;

/// The syntax tree of a statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub(in crate::expression) action: Action,
    /// How many blocks lie one within another in it.
    depth: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::expression) enum Action {
    /// `target = value`, or with an operator, `target += value` and the like.
    Assign {
        target: Expr,
        operator: Option<Infix>,
        value: Expr,
    },
    If(Vec<(Expr, Vec<Stmt>)>, Vec<Stmt>),
    /// `counter` is a name, and `range` holds the arguments of `range`.
    For {
        counter: Expr,
        range: Vec<Expr>,
        body: Vec<Stmt>,
    },
    /// A call of `print`.
    Print(Expr),
}

impl Stmt {
    /// `name = value`
    pub fn assign(name: impl Into<String>, value: impl Into<Expr>) -> Stmt {
        Stmt::store(Expr::name(name), value)
    }

    /// `target = value`, where the target is a name with any indices and slices.
    pub fn store(target: impl Into<Expr>, value: impl Into<Expr>) -> Stmt {
        Stmt::new(Action::Assign { target: target.into(), operator: None, value: value.into() })
    }

    /// `target += value`
    pub fn add_to(target: impl Into<Expr>, value: impl Into<Expr>) -> Stmt {
        Stmt::new(Action::Assign { target: target.into(), operator: Some(Infix::Add), value: value.into() })
    }

    /// `if a { ... } else if b { ... } else { ... }`, from pairs of a condition and a block.
    pub fn branch(
        first: (Expr, Vec<Stmt>),
        others: impl IntoIterator<Item = (Expr, Vec<Stmt>)>,
        otherwise: Vec<Stmt>,
    ) -> Stmt {
        Stmt::new(Action::If([first].into_iter().chain(others).collect(), otherwise))
    }

    /// `for counter in range(...) { ... }`
    pub fn repeat(counter: impl Into<String>, range: Vec<Expr>, body: Vec<Stmt>) -> Stmt {
        Stmt::new(Action::For { counter: Expr::name(counter), range, body })
    }

    /// The name and the value, if the statement is `name = value`.
    pub fn as_assignment(&self) -> Option<(&str, &Expr)> {
        match &self.action {
            Action::Assign { target, operator: None, value } => Some((target.as_name()?, value)),
            _ => None,
        }
    }

    /// Blocks that nest too deep collapse to a marker, as [expressions](Expr) do.
    pub(super) fn new(action: Action) -> Stmt {
        let depth = action.parts().1.iter().map(|inner| inner.depth + 1).max().unwrap_or(0);
        match depth > limits::EXPRESSION_DEPTH {
            true => Stmt::assign("_", Expr::excess(Excess::Depth)),
            false => Stmt { action, depth },
        }
    }

    fn walk<'s>(&'s self, visit: &mut impl FnMut(&'s Stmt)) {
        visit(self);
        self.action.parts().1.into_iter().for_each(|inner| inner.walk(visit));
    }
}

impl Action {
    /// The expressions of the statement itself, and the statements of its blocks.
    fn parts(&self) -> (Vec<&Expr>, Vec<&Stmt>) {
        match self {
            Action::Assign { target, value, .. } => (vec![target, value], Vec::new()),
            Action::If(arms, otherwise) => (
                arms.iter().map(|(condition, _)| condition).collect(),
                arms.iter().flat_map(|(_, body)| body).chain(otherwise).collect(),
            ),
            Action::For { counter, range, body } => {
                (range.iter().chain([counter]).collect(), body.iter().collect())
            }
            Action::Print(call) => (vec![call], Vec::new()),
        }
    }
}

impl Expr {
    /// The variable that an assignment to this expression changes.
    pub(in crate::expression) fn assigned_name(&self) -> Result<&str, String> {
        let whole = if let Node::Indexed(whole, _) = self.node() { whole } else { self };
        whole.as_name().ok_or_else(|| "only a name, or a part of one, can be assigned to".into())
    }
}

/// The syntax tree of a whole text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    /// The statements.
    pub body: Vec<Stmt>,
    /// The last line, which `setup` and `update` do not have.
    pub result: Option<Expr>,
}

impl Program {
    /// Reads a text. The error quotes the line at fault.
    pub fn parse(text: &str) -> Result<Program, String> {
        parser::program(text).map_err(|fault| fault.explain(text))
    }

    /// The text that parses to this tree, or why there is none: a limit is exceeded, or a name is not allowed.
    pub fn to_text(&self) -> Result<String, String> {
        if self.expressions().iter().map(|expr| expr.size()).sum::<usize>() > limits::EXPRESSION_TOKENS {
            return Err(Excess::Size.message());
        }
        for stmt in self.statements() {
            if let Action::Assign { target, .. } = &stmt.action {
                target.assigned_name()?;
            }
        }
        let fault = self.nodes().into_iter().find_map(|node| match node {
            Node::Excess(excess) => Some(excess.message()),
            // A line that starts with `print` is read as that statement.
            Node::Name(name) if name == "print" => Some("`print` cannot be a name".into()),
            Node::Name(name) | Node::Call(name, _) if !is_name(name) => {
                Some(format!("`{name}` cannot be a name"))
            }
            _ => None,
        });
        fault.map_or_else(|| Ok(self.to_string()), Err)
    }

    /// The names that it reads or assigns to.
    pub fn names(&self) -> BTreeSet<&str> {
        let names = self.nodes().into_iter().filter_map(|node| match node {
            Node::Name(name) => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }

    /// The functions that it calls.
    pub fn functions(&self) -> BTreeSet<&str> {
        let names = self.nodes().into_iter().filter_map(|node| match node {
            Node::Call(name, _) => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }

    /// Every statement, those in blocks included.
    fn statements(&self) -> Vec<&Stmt> {
        let mut all = Vec::new();
        self.body.iter().for_each(|stmt| stmt.walk(&mut |inner| all.push(inner)));
        all
    }

    fn expressions(&self) -> Vec<&Expr> {
        self.statements().into_iter().flat_map(|stmt| stmt.action.parts().0).chain(&self.result).collect()
    }

    fn nodes(&self) -> Vec<&Node> {
        let mut all = Vec::new();
        self.expressions().into_iter().for_each(|expr| expr.walk(&mut |part| all.push(part.node())));
        all
    }
}

impl From<Expr> for Program {
    fn from(result: Expr) -> Program {
        Program { body: Vec::new(), result: Some(result) }
    }
}

impl From<Vec<Stmt>> for Program {
    fn from(body: Vec<Stmt>) -> Program {
        Program { body, result: None }
    }
}
