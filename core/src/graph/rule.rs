//! What conditions come down to: rules over a scheduler's counters.

use std::ops::Range;

use super::{ComponentId, MechanismId, ParameterId, PortId, Reading};
use crate::library::TimeScale;

/// What every condition comes down to.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// Holds always, or never.
    Fixed(bool),
    /// The rule does not hold.
    Not(Box<Rule>),
    /// Every rule holds. None is tested after one that fails.
    All(Vec<Rule>),
    /// Some rule holds. None is tested after it.
    Any(Vec<Rule>),
    /// A counter passes a test against a number.
    Count(Counter, Test, u32),
    /// The counters add up to at least a number.
    Total(Vec<Counter>, u32),
    /// The rule holds, and the counter of the times that it was found to is below a number.
    Limited(Box<Rule>, Counter, u32),
    /// A number passes the test that the fields of this component describe.
    Compare(Quantity, ComponentId),
    /// The function of this component gives a number other than 0 for these items.
    Passes(Vec<Quantity>, ComponentId),
    /// A node that has a test for being finished passes it.
    Finished(usize, MechanismId),
    /// The rule at this index of [`Graph::distant_rules`](super::Graph::distant_rules) holds.
    Distant(usize),
}

impl Rule {
    /// The rule's value, if that never changes.
    pub fn fixed(&self) -> Option<bool> {
        let decided = |rules: &[Rule], decisive: bool| {
            let values: Vec<_> = rules.iter().map(Rule::fixed).collect();
            match values.contains(&Some(decisive)) {
                true => Some(decisive),
                false => values.iter().all(Option::is_some).then_some(!decisive),
            }
        };
        match self {
            Rule::Fixed(value) => Some(*value),
            Rule::Not(rule) => rule.fixed().map(|value| !value),
            Rule::All(rules) => decided(rules, false),
            Rule::Any(rules) => decided(rules, true),
            Rule::Limited(rule, _, n) => (*n == 0 || rule.fixed() == Some(false)).then_some(false),
            Rule::Count(..)
            | Rule::Total(..)
            | Rule::Compare(..)
            | Rule::Passes(..)
            | Rule::Finished(..)
            | Rule::Distant(_) => None,
        }
    }

    /// Whether the rule itself reads numbers of a mechanism.
    pub fn watches(&self) -> bool {
        matches!(self, Rule::Compare(..) | Rule::Passes(..))
    }

    /// The rule and all those within it.
    pub fn parts(&self) -> Vec<&Rule> {
        let inner = match self {
            Rule::Not(rule) | Rule::Limited(rule, ..) => std::slice::from_ref(&**rule),
            Rule::All(rules) | Rule::Any(rules) => rules,
            _ => &[],
        };
        [self].into_iter().chain(inner.iter().flat_map(Rule::parts)).collect()
    }

    /// The counters that the rule reads.
    pub fn counters(&self) -> Vec<Counter> {
        let own = |rule: &Rule| match *rule {
            Rule::Count(counter, ..) | Rule::Limited(_, counter, _) => vec![counter],
            Rule::Total(ref counters, _) => counters.clone(),
            _ => Vec::new(),
        };
        self.parts().into_iter().flat_map(own).collect()
    }
}

/// Some numbers that a rule can watch. Their positions count row after row.
#[derive(Clone, Debug, PartialEq)]
pub enum Quantity {
    /// In a function's state field of this name.
    State(ComponentId, String, Range<usize>),
    /// In an output port.
    Port(PortId, Range<usize>),
    /// In a parameter's base value.
    Parameter(ParameterId, Range<usize>),
    /// What an output port of this mechanism could read.
    Reading(MechanismId, Reading),
}

impl Quantity {
    /// Keeps only the number at a position.
    pub(crate) fn narrow(&mut self, at: usize) {
        let (Quantity::State(_, _, part)
        | Quantity::Port(_, part)
        | Quantity::Parameter(_, part)
        | Quantity::Reading(_, Reading { part, .. })) = self;
        *part = part.start + at..part.start + at + 1;
    }
}

/// Something that a scheduler counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Counter {
    /// Calls of a node within the current span of a time scale.
    Calls(usize, TimeScale),
    /// Calls of the first node in this trial since the second last ran.
    CallsSince(usize, usize),
    /// Nodes that have been called within the current span of a time scale.
    NodesCalled(TimeScale),
    /// Complete spans of the first time scale within the current span of the second.
    Clock(TimeScale, TimeScale),
    /// 1 if the node ran in the latest time step.
    JustRan(usize),
    /// Times that the condition which is this component has held.
    Satisfactions(ComponentId),
    /// Steps of absolute time. Where they are counted, every set takes one, even if nothing in it runs.
    Ticks,
}

impl Counter {
    /// The time scale at whose start the counter returns to 0.
    pub fn span(self) -> TimeScale {
        match self {
            Counter::Calls(_, span) | Counter::NodesCalled(span) | Counter::Clock(_, span) => span,
            Counter::JustRan(_) | Counter::Satisfactions(_) | Counter::Ticks => TimeScale::Life,
            Counter::CallsSince(..) => TimeScale::Trial,
        }
    }
}

/// How a count must stand to a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Below it.
    Below,
    /// Equal to it.
    Equal,
    /// Equal to it or above.
    AtLeast,
    /// Above it.
    Above,
    /// A multiple of it, plus this remainder.
    Remainder(u32),
}
