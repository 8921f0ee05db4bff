//! What the lowering of one component can reach. Every access counts as consuming the field.

use psyforge_builtins::random::Distribution;
use psyforge_builtins::{Maths, Matrix, Place, UNROLL_LIMIT, Vector};
use psyforge_core::Choice;
use psyforge_core::graph::{ComponentId, Entry, ParameterId};
use psyforge_ir::Value;

use super::{CauseKind, Context, Slot, Tag};
use crate::{LowerError, Streams};

/// A component, while one of its functions is being generated.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub cx: &'a Context<'a>,
    pub m: Maths<'a>,
    pub id: ComponentId,
    pub tag: Tag,
}

impl<'a> Site<'a> {
    /// Another component, for the same purpose.
    pub(crate) fn at(self, id: ComponentId) -> Site<'a> {
        Site { id, ..self }
    }

    fn entry(self, name: &str) -> Option<Entry> {
        self.cx.consume(self.id, name);
        self.cx.graph[self.id].fields.get(name).copied()
    }

    /// Reports that the component lacks something, and gives a stand-in so that lowering can go on.
    fn lacks<T>(self, what: &str, name: &str, stand_in: T) -> T {
        self.cx.report(LowerError::Internal(format!("{} has no {what} `{name}`", self.cx.label(self.id))));
        stand_in
    }

    pub(crate) fn unsupported(self, feature: impl Into<String>) {
        self.cx
            .report(LowerError::Unsupported { component: self.cx.label(self.id), feature: feature.into() });
    }

    /// Reports a keyword that has no lowering, and gives a stand-in.
    pub(crate) fn unknown<T>(self, choice: impl Choice, stand_in: T) -> T {
        self.unsupported(format!("the option {}", choice.keyword()));
        stand_in
    }

    pub(crate) fn parameter_id(self, name: &str) -> Option<ParameterId> {
        match self.entry(name)? {
            Entry::Parameter(id) => Some(id),
            _ => None,
        }
    }

    /// A parameter's current value, modulation included, if the component has it.
    pub(crate) fn optional(self, name: &str) -> Option<Vector> {
        self.parameter_id(name).map(|id| self.cx.current_value(id))
    }

    pub(crate) fn parameter(self, name: &str) -> Vector {
        self.optional(name)
            .unwrap_or_else(|| self.lacks("parameter", name, Vector::scalar(self.m.number(0.0))))
    }

    pub(crate) fn scalar(self, name: &str) -> Value {
        self.parameter(name).element(&self.m, 0)
    }

    /// The parameter `matrix`, if the component has it.
    pub(crate) fn matrix(self, rows: usize) -> Option<Matrix> {
        self.optional("matrix").map(|elements| Matrix { rows, columns: elements.len() / rows, elements })
    }

    pub(crate) fn function(self, name: &str) -> Option<ComponentId> {
        match self.entry(name)? {
            Entry::Function(id) => Some(id),
            _ => None,
        }
    }

    /// The mechanism's or controller's own function.
    pub(crate) fn own_function(self) -> ComponentId {
        self.function("function").unwrap_or_else(|| self.lacks("field", "function", self.id))
    }

    /// The part whose fields are the items of a list, if the field is one.
    pub(crate) fn list(self, name: &str) -> Option<Site<'a>> {
        match self.entry(name)? {
            Entry::List(id) => Some(self.at(id)),
            _ => None,
        }
    }

    pub(crate) fn count(self, name: &str) -> Option<usize> {
        match self.entry(name)? {
            Entry::Count(count) => Some(count),
            _ => None,
        }
    }

    /// Flags the work item for trouble with this component.
    pub(crate) fn flag_if(self, trouble: Value, kind: CauseKind, complaint: impl Into<String>) {
        self.cx.flag_if(trouble, kind, self.cx.label(self.id), complaint);
    }

    pub(crate) fn flag(self, name: &str) -> bool {
        match self.entry(name) {
            Some(Entry::Flag(flag)) => flag,
            _ => self.lacks("option", name, false),
        }
    }

    pub(crate) fn choice<C: Choice>(self, name: &str) -> C {
        let choice = match self.entry(name) {
            Some(Entry::Keyword(keyword)) => C::from_keyword(keyword),
            _ => None,
        };
        choice.unwrap_or_else(|| self.lacks("option", name, C::ALL[0]))
    }

    /// A state field with its history, if the component declares it.
    pub(crate) fn slot(self, name: &str) -> Option<&'a Slot> {
        self.cx.consume(self.id, name);
        self.cx.state.slot(self.id, name)
    }

    pub(crate) fn state(self, name: &str) -> Place {
        let stand_in = || self.lacks("state", name, Place::new(&self.m, name, self.m.real(), 1));
        self.slot(name).map_or_else(stand_in, |slot| slot.now.clone())
    }

    /// A draw from the component's stream; while initialising, the distribution's mean, 0 or true.
    pub(crate) fn draw(self, distribution: Distribution) -> Value {
        match distribution {
            _ if self.tag != Tag::Initialize => self.cx.draw(self.id, distribution),
            Distribution::Uniform => self.m.number(0.5),
            Distribution::Normal | Distribution::NormalByInversion => self.m.number(0.0),
            Distribution::Exponential => self.m.number(1.0),
            Distribution::Gamma { shape: mean } | Distribution::Wald { mean, .. } => mean,
            Distribution::Below { .. } => 0u32.into(),
            Distribution::Bernoulli { .. } => true.into(),
        }
    }

    /// Several draws in turn. An exact generator takes so much code that even a few of its draws are a loop.
    pub(crate) fn draws(self, len: usize, distribution: Distribution) -> Vector {
        let m = self.m;
        let is_exact = self.tag != Tag::Initialize && self.cx.options.streams != Streams::Fast;
        if !(is_exact && (2..=UNROLL_LIMIT).contains(&len)) {
            return Vector::generate(&m, len, |_| self.draw(distribution));
        }
        let queue: Vec<_> = (0..len).map(|_| m.local("draw", m.number(0.0))).collect();
        m.for_each(len as u32, |_| {
            queue.windows(2).for_each(|pair| m.set(pair[0], m.get(pair[1])));
            m.set(queue[len - 1], self.draw(distribution));
        });
        Vector::from_values(queue.into_iter().map(|draw| m.get(draw)).collect())
    }

    pub(crate) fn normal(self) -> Value {
        self.draw(Distribution::Normal)
    }

    pub(crate) fn uniform(self) -> Value {
        self.draw(Distribution::Uniform)
    }

    /// The tag with which this function calls those of its parts.
    pub(crate) fn inner_tag(self) -> Tag {
        if self.tag == Tag::Initialize { Tag::Initialize } else { Tag::Execute }
    }
}
