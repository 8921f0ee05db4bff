//! Writes a tree as text, with only the brackets that precedence needs.

use std::fmt::{self, Display, Formatter};

use super::operators::Precedence;
use super::{Action, Expr, Infix, Node, Prefix, Program, Stmt, Subscript};

/// Numbers of these sizes are written without an exponent.
const PLAIN_SIZES: std::ops::Range<f64> = 1e-5..1e16;

pub(in crate::expression) fn with_commas(items: &[Expr]) -> String {
    items.iter().map(Expr::to_string).collect::<Vec<_>>().join(", ")
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.node() {
            Node::Number(number) if *number == 0.0 || PLAIN_SIZES.contains(&number.abs()) => {
                write!(f, "{number}")
            }
            Node::Number(number) => write!(f, "{number:e}"),
            Node::Name(name) => f.write_str(name),
            Node::List(items) => write!(f, "[{}]", with_commas(items)),
            Node::Call(function, arguments) => write!(f, "{function}({})", with_commas(arguments)),
            Node::Prefix(operator, operand) => {
                f.write_str(if *operator == Prefix::Negate { "-" } else { "not " })?;
                bracketed(f, operand, precedence(operand) < operator.precedence())
            }
            Node::Chain(first, links) => chain(f, first, links),
            Node::Cases(pairs, otherwise) => {
                for (condition, value) in pairs {
                    for (part, word) in [(value, " if "), (condition, " else ")] {
                        bracketed(f, part, precedence(part) == Precedence::Cases)?;
                        f.write_str(word)?;
                    }
                }
                bracketed(f, otherwise, precedence(otherwise) == Precedence::Cases)
            }
            Node::Indexed(whole, subscripts) => {
                bracketed(f, whole, precedence(whole) < Precedence::Atom)?;
                let bound = |bound: &Option<Expr>| bound.as_ref().map(Expr::to_string).unwrap_or_default();
                subscripts.iter().try_for_each(|subscript| match subscript {
                    Subscript::Index(index) => write!(f, "[{index}]"),
                    Subscript::Slice(start, end) => write!(f, "[{}:{}]", bound(start), bound(end)),
                })
            }
            Node::Excess(excess) => write!(f, "<{}>", excess.message()),
        }
    }
}

/// The precedence of the operator that an expression applies last.
fn precedence(expr: &Expr) -> Precedence {
    match expr.node() {
        Node::Number(number) if number.is_sign_negative() => Precedence::Sign,
        Node::Prefix(operator, _) => operator.precedence(),
        Node::Chain(_, links) => links.last().map_or(Precedence::Atom, |(operator, _)| operator.precedence()),
        Node::Cases(..) => Precedence::Cases,
        _ => Precedence::Atom,
    }
}

fn bracketed(f: &mut Formatter<'_>, expr: &Expr, needs_brackets: bool) -> fmt::Result {
    if needs_brackets { write!(f, "({expr})") } else { expr.fmt(f) }
}

/// The left operand of each link is all that comes before it, so its brackets open at the start of the chain.
fn chain(f: &mut Formatter<'_>, first: &Expr, links: &[(Infix, Expr)]) -> fmt::Result {
    let levels = || links.iter().map(|(operator, _)| operator.precedence());
    let needs_brackets = |(left, own): (Precedence, Precedence)| {
        left < own || left == own && matches!(own, Precedence::Comparison | Precedence::Power)
    };
    let closes: Vec<bool> =
        [precedence(first)].into_iter().chain(levels()).zip(levels()).map(needs_brackets).collect();
    write!(f, "{}{first}", "(".repeat(closes.iter().filter(|&&closes| closes).count()))?;
    for ((operator, right), closes) in links.iter().zip(closes) {
        write!(f, "{} {} ", if closes { ")" } else { "" }, operator.symbol())?;
        let loosest_bracketed =
            if *operator == Infix::Power { Precedence::Sign } else { operator.precedence() };
        bracketed(f, right, precedence(right) <= loosest_bracketed)?;
    }
    Ok(())
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        add_lines(&mut lines, &self.body, 0);
        lines.extend(self.result.as_ref().map(Expr::to_string));
        f.write_str(&lines.join("\n"))
    }
}

fn add_lines(lines: &mut Vec<String>, block: &[Stmt], depth: usize) {
    let indent = "    ".repeat(depth);
    for stmt in block {
        match &stmt.action {
            Action::Assign { target, operator, value } => {
                lines.push(format!("{indent}{target} {}= {value}", operator.map_or("", Infix::symbol)));
            }
            Action::If(arms, otherwise) => {
                for (index, (condition, body)) in arms.iter().enumerate() {
                    lines.push(format!(
                        "{indent}{}if {condition} {{",
                        if index == 0 { "" } else { "} else " }
                    ));
                    add_lines(lines, body, depth + 1);
                }
                if !otherwise.is_empty() {
                    lines.push(format!("{indent}}} else {{"));
                    add_lines(lines, otherwise, depth + 1);
                }
                lines.push(format!("{indent}}}"));
            }
            Action::For { counter, range, body } => {
                lines.push(format!("{indent}for {counter} in range({}) {{", with_commas(range)));
                add_lines(lines, body, depth + 1);
                lines.push(format!("{indent}}}"));
            }
            Action::Print(call) => lines.push(format!("{indent}{call}")),
        }
    }
}
