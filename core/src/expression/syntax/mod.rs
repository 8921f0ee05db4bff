//! Syntax trees of the expression language, and the one way to build, parse and print them.
//!
//! Code that generates an expression builds a tree. The checker takes a tree directly, and a model document stores
//! the printed text, which parses back to the same tree.
//!
//! ```
//! use psyforge_core::expression::syntax::{Expr, Program, Stmt};
//!
//! let (gap, input) = (Expr::name("gap"), Expr::name("variable"));
//! let program = Program {
//!     body: vec![Stmt::assign("gap", input.at(1) - input.at(0))],
//!     result: Some((&gap + 1) * gap.exp()),
//! };
//! let text = program.to_text().unwrap();
//! assert_eq!(text, "gap = variable[1] - variable[0]\n(gap + 1) * exp(gap)");
//! assert_eq!(Program::parse(&text), Ok(program));
//! ```

mod expr;
mod lexer;
mod operators;
mod parser;
mod printer;
mod stmt;

pub use expr::Expr;
pub(super) use expr::{Node, Subscript};
pub(super) use lexer::is_name;
pub use operators::Infix;
pub(super) use operators::Prefix;
pub(super) use printer::with_commas;
pub(super) use stmt::Action;
pub use stmt::{Program, Stmt};

use crate::limits;

/// What is wrong with an expression, and at which byte of its text.
#[derive(Debug)]
pub(super) struct Fault {
    pub at: usize,
    pub message: String,
}

impl Fault {
    /// The message, with the line of `source` at fault.
    pub(super) fn explain(self, source: &str) -> String {
        let line = source[..self.at].matches('\n').count();
        let text: String = source.lines().nth(line).unwrap_or_default().trim().chars().take(80).collect();
        format!("{}, on line {} of the expression: `{text}`", self.message, line + 1)
    }
}

/// A limit that an expression exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Excess {
    Depth,
    Size,
}

impl Excess {
    pub(super) fn message(self) -> String {
        match self {
            Excess::Depth => format!("nested more than {} deep", limits::EXPRESSION_DEPTH),
            Excess::Size => {
                format!("has more than {} numbers, names and operators", limits::EXPRESSION_TOKENS)
            }
        }
    }
}
