//! The tree of an expression, and its builder.

use std::sync::Arc;

use super::{Excess, Infix, Prefix};
use crate::limits;

/// The syntax tree of something that has a value. Clones share their parts.
///
/// `+`, `-`, `*`, `/` and `!` build the operations of the same meaning, and take numbers and references too.
///
/// Building never fails. A tree that passes a [limit](crate::limits) collapses to a marker, which the checker and
/// [`Program::to_text`](super::Program::to_text) refuse. So no walk of a tree can overflow the stack.
#[derive(Clone, Debug)]
pub struct Expr {
    node: Arc<Node>,
    depth: usize,
    /// The number of leaves and operations, counting a shared part each time that it is used.
    size: usize,
    /// The byte at which its last token starts, if it was parsed from text.
    pub(in crate::expression) end: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::expression) enum Node {
    /// Always finite.
    Number(f64),
    Name(String),
    List(Vec<Expr>),
    Call(String, Vec<Expr>),
    Prefix(Prefix, Expr),
    /// Infix operations, applied from left to right whatever their precedence. A list keeps a long sum shallow.
    Chain(Expr, Vec<(Infix, Expr)>),
    /// Pairs of a condition and a value, and the value if no condition holds.
    Cases(Vec<(Expr, Expr)>, Expr),
    Indexed(Expr, Vec<Subscript>),
    Excess(Excess),
}

/// What stands between square brackets after a value.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::expression) enum Subscript {
    Index(Expr),
    Slice(Option<Expr>, Option<Expr>),
}

impl Subscript {
    fn operands(&self) -> Vec<&Expr> {
        match self {
            Subscript::Index(index) => vec![index],
            Subscript::Slice(start, end) => start.iter().chain(end).collect(),
        }
    }
}

impl Node {
    fn operands(&self) -> Vec<&Expr> {
        match self {
            Node::Number(_) | Node::Name(_) | Node::Excess(_) => Vec::new(),
            Node::List(items) | Node::Call(_, items) => items.iter().collect(),
            Node::Prefix(_, operand) => vec![operand],
            Node::Chain(first, links) => links.iter().map(|(_, operand)| operand).chain([first]).collect(),
            Node::Cases(pairs, otherwise) => {
                pairs.iter().flat_map(|(condition, value)| [condition, value]).chain([otherwise]).collect()
            }
            Node::Indexed(whole, subscripts) => {
                subscripts.iter().flat_map(Subscript::operands).chain([whole]).collect()
            }
        }
    }
}

/// Where a tree was parsed from makes no difference.
impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        self.node == other.node
    }
}

impl Expr {
    /// A number. The language has no literal for an infinity or a NaN, so those become divisions by 0.
    pub fn number(number: f64) -> Expr {
        match number {
            _ if number.is_finite() => Expr::new(Node::Number(number)),
            _ if number.is_nan() => Expr::number(0.0) / 0,
            _ => Expr::number(number.signum()) / 0,
        }
    }

    /// A local, a parameter, a state variable, `variable`, `pi` or `inf`.
    pub fn name(name: impl Into<String>) -> Expr {
        Expr::new(Node::Name(name.into()))
    }

    /// `[a, b, ...]`
    pub fn list(items: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::new(Node::List(items.into_iter().collect()))
    }

    /// `function(a, b, ...)`
    pub fn call(function: impl Into<String>, arguments: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::new(Node::Call(function.into(), arguments.into_iter().collect()))
    }

    /// `a if c else b if d else otherwise`, from pairs of a condition and a value.
    pub fn cases(pairs: impl IntoIterator<Item = (Expr, Expr)>, otherwise: Expr) -> Expr {
        let pairs: Vec<_> = pairs.into_iter().collect();
        if pairs.is_empty() { otherwise } else { Expr::new(Node::Cases(pairs, otherwise)) }
    }

    /// `self operator right`. It takes `self` by value, so that a chain grows in place.
    pub fn infix(mut self, operator: Infix, right: impl Into<Expr>) -> Expr {
        let right = right.into();
        if matches!(*self.node, Node::Chain(..))
            && let Node::Chain(_, links) = Arc::make_mut(&mut self.node)
        {
            self.depth = self.depth.max(right.depth + 1);
            self.size += right.size + 1;
            links.push((operator, right));
            return self.within_limits();
        }
        Expr::new(Node::Chain(self, vec![(operator, right)]))
    }

    pub(super) fn prefix(self, operator: Prefix) -> Expr {
        match (operator, self.node()) {
            (Prefix::Negate, Node::Number(number)) => Expr::number(-number),
            _ => Expr::new(Node::Prefix(operator, self)),
        }
    }

    /// `self[index]`
    pub fn at(&self, index: impl Into<Expr>) -> Expr {
        self.clone().subscript(Subscript::Index(index.into()))
    }

    /// `self[start:end]`, where either bound may be left out.
    pub fn slice(&self, start: Option<Expr>, end: Option<Expr>) -> Expr {
        self.clone().subscript(Subscript::Slice(start, end))
    }

    pub(super) fn subscript(mut self, subscript: Subscript) -> Expr {
        if matches!(*self.node, Node::Indexed(..))
            && let Node::Indexed(_, subscripts) = Arc::make_mut(&mut self.node)
        {
            for operand in subscript.operands() {
                self.depth = self.depth.max(operand.depth + 1);
                self.size += operand.size;
            }
            subscripts.push(subscript);
            return self.within_limits();
        }
        Expr::new(Node::Indexed(self, vec![subscript]))
    }

    /// The name, if the expression is nothing else.
    pub fn as_name(&self) -> Option<&str> {
        match self.node() {
            Node::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The value, if the expression only adds, subtracts, multiplies and negates whole numbers.
    pub fn as_whole_number(&self) -> Option<f64> {
        match self.node() {
            Node::Number(number) => (number.fract() == 0.0).then_some(*number),
            Node::Prefix(Prefix::Negate, operand) => Some(-operand.as_whole_number()?),
            Node::Chain(first, links) => {
                links.iter().try_fold(first.as_whole_number()?, |left, (operator, right)| match operator {
                    Infix::Add => Some(left + right.as_whole_number()?),
                    Infix::Subtract => Some(left - right.as_whole_number()?),
                    Infix::Multiply => Some(left * right.as_whole_number()?),
                    _ => None,
                })
            }
            _ => None,
        }
    }

    /// Whether the name occurs in the expression, other than as that of a function.
    pub fn reads(&self, name: &str) -> bool {
        let mut is_read = false;
        self.walk(&mut |part| is_read |= part.as_name() == Some(name));
        is_read
    }

    /// The expression with `value` wherever it [reads](Self::reads) the name.
    pub fn replacing(&self, name: &str, value: &Expr) -> Expr {
        let one = |expr: &Expr| expr.replacing(name, value);
        let all = |exprs: &[Expr]| exprs.iter().map(one).collect();
        let subscript = |subscript: &Subscript| match subscript {
            Subscript::Index(index) => Subscript::Index(one(index)),
            Subscript::Slice(start, end) => Subscript::Slice(start.as_ref().map(one), end.as_ref().map(one)),
        };
        Expr::new(match self.node() {
            Node::Name(own) if own == name => return value.clone(),
            Node::Number(_) | Node::Name(_) | Node::Excess(_) => return self.clone(),
            Node::List(items) => Node::List(all(items)),
            Node::Call(function, arguments) => Node::Call(function.clone(), all(arguments)),
            Node::Prefix(operator, operand) => Node::Prefix(*operator, one(operand)),
            Node::Chain(first, links) => Node::Chain(
                one(first),
                links.iter().map(|(operator, operand)| (*operator, one(operand))).collect(),
            ),
            Node::Cases(pairs, otherwise) => Node::Cases(
                pairs.iter().map(|(condition, value)| (one(condition), one(value))).collect(),
                one(otherwise),
            ),
            Node::Indexed(whole, subscripts) => {
                Node::Indexed(one(whole), subscripts.iter().map(subscript).collect())
            }
        })
    }

    /// The number of leaves and operations that its text would have.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Visits the expression and all its parts.
    pub(super) fn walk<'e>(&'e self, visit: &mut impl FnMut(&'e Expr)) {
        visit(self);
        self.node.operands().into_iter().for_each(|operand| operand.walk(visit));
    }

    pub(in crate::expression) fn node(&self) -> &Node {
        &self.node
    }

    fn new(node: Node) -> Expr {
        let operands = node.operands();
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        let size = 1 + operands.iter().map(|operand| operand.size).sum::<usize>();
        Expr { node: Arc::new(node), depth, size, end: 0 }.within_limits()
    }

    fn within_limits(self) -> Expr {
        if self.depth > limits::EXPRESSION_DEPTH {
            Expr::excess(Excess::Depth)
        } else if self.size > limits::EXPRESSION_TOKENS {
            Expr::excess(Excess::Size)
        } else {
            self
        }
    }

    /// The marker counts as being at its limit, so that whatever is built from it collapses too.
    pub(super) fn excess(excess: Excess) -> Expr {
        let (depth, size) = match excess {
            Excess::Depth => (limits::EXPRESSION_DEPTH, 1),
            Excess::Size => (1, limits::EXPRESSION_TOKENS),
        };
        Expr { node: Arc::new(Node::Excess(excess)), depth, size, end: 0 }
    }
}
