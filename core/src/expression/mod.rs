//! The expression language of user-defined functions.
//!
//! ```text
//! gap = variable[1] - variable[0]
//! if sum(abs(gap)) > limit { gap = gap / 2 }
//! gap * sqrt(dot(gap, gap))
//! ```
//!
//! Its operators are Python's and it broadcasts as NumPy does, but every value is made of real
//! numbers and has a shape that is known before it runs. `docs/reference/expressions.md` is the reference.
//!
//! Text is parsed, or code builds, a tree of [`syntax`]. Checking that tree settles its names and shapes, and gives the
//! [`Expression`] that the compiler reads.

mod check;
mod comparisons;
pub mod syntax;

use std::fmt;

pub(crate) use check::{Checker, Code, Given, Role, parse};

/// The function that stands for [`Operator::Diffuse`] in a decision model's tree. No text can spell this name.
pub(crate) const DIFFUSE: &str = "diffusion step";

/// A checked expression.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    /// What runs before the result is taken.
    pub script: Script,
    /// The result.
    pub result: Term,
    /// The name of each of the result's items, if they have names.
    pub item_names: Vec<String>,
    /// Present if it is the value of a function with state.
    pub process: Option<Box<Process>>,
}

impl Expression {
    /// The length of each of the result's items. A list of named numbers has an item for each.
    pub fn items(&self) -> Vec<usize> {
        match self.result.shape {
            Shape::Vector(len) if len == self.item_names.len() => vec![1; len],
            ref shape => shape.widths(),
        }
    }

    /// Whether the function has a test for being finished.
    pub fn can_finish(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.finished_when.is_some())
    }

    /// Roughly how many operations on single numbers one call takes.
    pub fn work(&self) -> u64 {
        self.script.work + self.process.as_ref().map_or(0, |process| process.setup.work + process.update.work)
    }
}

/// State that lasts from one call of a function to the next, and what changes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    /// Each variable with its initial value. They are the first locals of each of the function's scripts.
    pub state: Vec<(String, crate::Numbers)>,
    /// Runs at the start of the first call, and of the first after each reset.
    pub setup: Script,
    /// Runs in each iteration.
    pub update: Script,
    /// Gives a number that is not 0 once the function is finished.
    pub finished_when: Option<Expression>,
}

/// Checked statements.
#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    /// The shape of each local variable.
    pub locals: Vec<Shape>,
    /// The statements.
    pub body: Vec<Statement>,
    /// Roughly how many operations on single numbers they take, with any result.
    pub work: u64,
    /// The most random numbers that they draw, with any result.
    pub draws: usize,
    /// The parameters in the argument of a `len`. They count as used, although their numbers may never be read.
    pub measured: Vec<String>,
}

/// The shape of a value, whose numbers lie row after row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One number.
    Scalar,
    /// A list of numbers.
    Vector(usize),
    /// A list of vectors, of these lengths.
    Rows(Vec<usize>),
}

impl Shape {
    /// The length of each row. A number or a vector is one row.
    pub fn widths(&self) -> Vec<usize> {
        match self {
            Shape::Scalar => vec![1],
            Shape::Vector(len) => vec![*len],
            Shape::Rows(widths) => widths.clone(),
        }
    }

    /// How many numbers there are.
    pub fn size(&self) -> usize {
        self.widths().iter().sum()
    }

    /// The rows and columns, if this is a list of vectors of one length.
    pub fn as_matrix(&self) -> Option<(usize, usize)> {
        match self {
            Shape::Rows(widths) if widths.iter().all(|width| *width == widths[0]) => {
                Some((widths.len(), widths[0]))
            }
            _ => None,
        }
    }
}

impl From<&crate::Numbers> for Shape {
    fn from(numbers: &crate::Numbers) -> Shape {
        match numbers.rank() {
            0 => Shape::Scalar,
            1 => Shape::Vector(numbers.values().len()),
            _ => Shape::Rows(numbers.widths()),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Shape::Scalar => f.write_str("a number"),
            Shape::Vector(len) => write!(f, "a list of {len}"),
            Shape::Rows(widths) => write!(f, "rows of lengths {widths:?}"),
        }
    }
}

/// A step that changes local variables.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// Assigns to the local with this index.
    Assign(usize, Term),
    /// Assigns to part of a local.
    AssignPart(usize, Part, Term),
    /// Runs the first arm whose condition holds, or else the last block.
    If(Vec<Arm>, Vec<Statement>),
    /// Runs a block with a local at each of `count` numbers.
    For {
        /// The local that counts.
        local: usize,
        /// Its first value.
        start: f64,
        /// What each round adds to it.
        step: f64,
        /// The number of rounds.
        count: u32,
        /// The block.
        body: Vec<Statement>,
    },
    /// Prints values under a label, for debugging.
    Print(String, Vec<Term>),
}

/// An `if` or an `else if`.
#[derive(Clone, Debug, PartialEq)]
pub struct Arm {
    /// A number, which holds unless it is 0.
    pub condition: Term,
    /// What runs if it holds.
    pub body: Vec<Statement>,
}

/// Consecutive numbers within a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// Where they start, if every index is 0.
    pub start: usize,
    /// Indices that are computed as the expression runs.
    pub indices: Vec<Index>,
    /// Their shape.
    pub shape: Shape,
}

/// A computed index. A negative one counts from the end, and one out of range flags the simulation.
#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    /// The index.
    pub term: Term,
    /// How many things it chooses among.
    pub len: usize,
    /// The size of each.
    pub stride: usize,
}

/// Something that has a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// The shape of the value.
    pub shape: Shape,
    /// How it is computed.
    pub form: Form,
    depth: usize,
}

/// How a [`Term`] is computed.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// The same number throughout.
    Number(f64),
    /// The function's input.
    Variable,
    /// One of the function's parameters.
    Parameter(String),
    /// The local with this index.
    Local(usize),
    /// A standard normal draw for each number.
    Normal,
    /// A draw from 0 up to 1 for each number.
    Uniform,
    /// A draw for each number, from a distribution with these parameters. They repeat as the operands of
    /// [`Form::Each`] do.
    Draw(Variate, Vec<Term>),
    /// Values one after another.
    List(Vec<Term>),
    /// Part of a value.
    Part(Box<Term>, Box<Part>),
    /// An operation on each number. An operand smaller than the result repeats to fill it.
    Each(Operator, Vec<Term>),
    /// Infix operations from left to right, as in `a + b - c`. Each broadcasts as [`Form::Each`] does.
    Chain(Box<Term>, Vec<Link>),
    /// The value of the first case whose condition holds, or else the last term.
    Cases(Vec<Case>, Box<Term>),
    /// One number from all those of a value.
    Reduce(Reduction, Box<Term>),
    /// The product of two vectors, or of a vector and a matrix in either order.
    Dot(Box<Term>, Box<Term>),
}

impl Form {
    /// The terms that it is computed from.
    pub fn operands(&self) -> Vec<&Term> {
        match self {
            Form::List(terms) | Form::Each(_, terms) | Form::Draw(_, terms) => terms.iter().collect(),
            Form::Part(whole, part) => {
                part.indices.iter().map(|index| &index.term).chain([&**whole]).collect()
            }
            Form::Chain(first, links) => links.iter().map(|link| &link.operand).chain([&**first]).collect(),
            Form::Cases(cases, otherwise) => {
                cases.iter().flat_map(|case| [&case.condition, &case.value]).chain([&**otherwise]).collect()
            }
            Form::Reduce(_, term) => vec![term],
            Form::Dot(left, right) => vec![left, right],
            Form::Number(_)
            | Form::Variable
            | Form::Parameter(_)
            | Form::Local(_)
            | Form::Normal
            | Form::Uniform => Vec::new(),
        }
    }
}

/// A distribution that takes parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variate {
    /// The beta distribution, from its two shapes.
    Beta,
    /// The gamma distribution, from its shape and its scale.
    Gamma,
    /// A normal distribution, from its mean and standard deviation, cut to lie between a least and a greatest value.
    TruncatedNormal,
}

/// One operation of a [`Form::Chain`].
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// The operation, whose left operand is the result so far.
    pub operator: Operator,
    /// Its right operand.
    pub operand: Term,
    /// The shape of its result.
    pub shape: Shape,
}

/// One `value if condition else` of a [`Form::Cases`].
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// A number, which holds unless it is 0.
    pub condition: Term,
    /// The value if it holds.
    pub value: Term,
    /// The shape of the choice between this value and all that follows it.
    pub shape: Shape,
}

/// An operation on single numbers, with the meaning that NumPy gives it. True is 1 and false is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Operator {
    Negate,
    Not,
    Abs,
    Floor,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Arcsin,
    Arccos,
    Arctan,
    Sinh,
    Tanh,
    Coth,
    Csch,
    Erf,
    Erfc,
    NormalCdf,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Minimum,
    Maximum,
    And,
    Or,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    IsClose,
    Where,
    Clip,
    /// One step of a diffusion, from the evidence, drift, noise, time step, a standard normal draw and the leak.
    Diffuse,
}

/// A summary of many numbers, with the meaning that NumPy gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Reduction {
    Sum,
    Product,
    Mean,
    Min,
    Max,
    ArgMin,
    ArgMax,
}
