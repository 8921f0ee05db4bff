//! What conditions come down to: rules over a scheduler's counters.

use super::MechanismId;
use crate::library::TimeScale;

/// What every condition comes down to.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// Holds always, or never.
    Fixed(bool),
    /// The rule does not hold.
    Not(Box<Rule>),
    /// Every rule holds.
    All(Vec<Rule>),
    /// Some rule holds.
    Any(Vec<Rule>),
    /// A counter passes a test against a number.
    Count(Counter, Test, u32),
    /// A node that has a test for being finished passes it.
    Finished(usize, MechanismId),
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
            Rule::Count(..) | Rule::Finished(..) => None,
        }
    }

    /// The counters that the rule reads.
    pub fn counters(&self) -> Vec<Counter> {
        match self {
            Rule::Fixed(_) | Rule::Finished(..) => Vec::new(),
            Rule::Not(rule) => rule.counters(),
            Rule::All(rules) | Rule::Any(rules) => rules.iter().flat_map(Rule::counters).collect(),
            Rule::Count(counter, ..) => vec![*counter],
        }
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
}

impl Counter {
    /// The time scale at whose start the counter returns to 0.
    pub fn span(self) -> TimeScale {
        match self {
            Counter::Calls(_, span) | Counter::NodesCalled(span) | Counter::Clock(_, span) => span,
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
    /// A multiple of it.
    Multiple,
}
