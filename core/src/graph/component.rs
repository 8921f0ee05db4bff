//! Components and their parameters.

use indexmap::IndexMap;

use super::{ComponentId, ParameterId, PortId};
use crate::document::Location;
use crate::expression::Expression;
use crate::library::{Algorithm, FunctionKind, Modulation};
use crate::{Domain, Numbers, Path};

/// Something with a path and fields.
#[derive(Clone, Debug)]
pub struct Component {
    /// Empty for the top composition.
    pub path: Path,
    /// Its type's name in a model file.
    pub type_name: &'static str,
    /// What it is part of: a composition for a node, the receiver for a projection, and so on.
    pub parent: Option<ComponentId>,
    /// Every field that its lowering must take into account.
    pub fields: IndexMap<String, Entry>,
    /// Present if it is a function.
    pub function: Option<Function>,
    /// Present if it draws random numbers.
    pub generator: Option<Generator>,
}

/// The settled value of a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    /// Numbers that can be set and swept.
    Parameter(ParameterId),
    /// A function within the component.
    Function(ComponentId),
    /// A list of parameters and functions, which are the fields of this part.
    List(ComponentId),
    /// A size.
    Count(usize),
    /// True or false.
    Bool(bool),
    /// The keyword of a [`Choice`](crate::Choice).
    Keyword(&'static str),
}

/// What a function takes and gives: *items*, which are vectors of these lengths.
#[derive(Clone, Debug)]
pub struct Function {
    /// Which function it is.
    pub kind: FunctionKind,
    /// The items that it takes.
    pub input: Vec<usize>,
    /// The items that it gives.
    pub output: Vec<usize>,
    /// How many numbers its derivative has: one for each unit, or a Jacobian's.
    pub derivative_len: usize,
    /// The input items in the order that a rearrangement gives them.
    pub arrangement: Vec<usize>,
    /// The body of a user-defined function.
    pub expression: Option<Expression>,
}

impl Function {
    /// Whether it keeps something from one call to the next, which a reset restores.
    pub fn keeps_state(&self) -> bool {
        self.kind.keeps_state()
            || self.expression.as_ref().is_some_and(|expression| expression.process.is_some())
    }
}

/// A component's own random stream.
#[derive(Clone, Debug)]
pub struct Generator {
    /// The generator of the exact stream.
    pub algorithm: Algorithm,
    /// Its seed.
    pub seed: ParameterId,
    /// Raw words to skip after seeding.
    pub position: u64,
    /// A normal variate to hand out first.
    pub kept_normal: Option<f64>,
    /// Numbers drawn in one call.
    pub draws: usize,
    /// Whether the draws of a controller's simulations move the exact stream on. They are all uniform.
    pub is_shared: bool,
    /// The component whose exact stream it draws from instead.
    pub stream_of: Option<ComponentId>,
}

/// Numbers with a path.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The full path.
    pub path: Path,
    /// The base value, which modulation never changes.
    pub value: Numbers,
    /// The values allowed.
    pub domain: Domain,
    /// The component that has it as a field.
    pub component: ComponentId,
    /// The signals that act on it.
    pub modulators: Vec<Modulator>,
    pub(crate) aliases: Vec<Path>,
    pub(crate) modulable: bool,
    pub(crate) gated_by: Option<Modulation>,
    /// Where the value stands in the document, or would.
    pub(crate) location: Location,
}

/// A whole parameter, or one of its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParameterTarget {
    /// The parameter.
    pub parameter: ParameterId,
    /// The number's position, row after row.
    pub element: Option<usize>,
}

impl ParameterTarget {
    /// Whether the two have a number in common.
    pub fn overlaps(self, other: ParameterTarget) -> bool {
        self.parameter == other.parameter && self.element.zip(other.element).is_none_or(|(a, b)| a == b)
    }
}

/// A signal that acts on a parameter or a port.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Modulator {
    /// The signal.
    pub sender: PortId,
    /// How it acts.
    pub modulation: Modulation,
    /// What its projection makes of it on the way.
    pub function: Option<ComponentId>,
}
