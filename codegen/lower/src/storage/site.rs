//! What the lowering of one component can reach. Each field that it reads is noted, so that no field can be ignored.

use psyforge_builtins::random::Distribution;
use psyforge_builtins::{Maths, Matrix, Place, UNROLL_LIMIT, Vector};
use psyforge_core::graph::{ComponentId, Entry, ParameterId};
use psyforge_core::library::{Count, Noise, ProcessingMechanism};
use psyforge_core::{Choice, Key, Numbers};
use psyforge_ir::Value;

use super::fields::{HoldsFunction, HoldsNumbers};
use super::{CauseKind, Context, Fields, Slot, Tag};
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

    /// The component's fields, once one of them has been counted as read.
    fn reading<T>(self, key: Key<T>) -> Fields<'a> {
        self.cx.consume(self.id, key.name());
        Fields::of(self.cx.graph, self.id)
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

    pub(crate) fn parameter_id(self, key: Key<impl HoldsNumbers>) -> Option<ParameterId> {
        self.reading(key).parameter(key)
    }

    /// A parameter's current value, modulation included, if the component has it.
    pub(crate) fn optional(self, key: Key<impl HoldsNumbers>) -> Option<Vector> {
        self.parameter_id(key).map(|id| self.cx.current_value(id))
    }

    pub(crate) fn parameter(self, key: Key<impl HoldsNumbers>) -> Vector {
        self.named_parameter(key.name())
    }

    /// A parameter that the modeller has named, so that there is no key for it.
    pub(crate) fn named_parameter(self, name: &str) -> Vector {
        match self.cx.graph.parameter_of(self.id, name) {
            Some(id) => {
                self.cx.consume_parameter(id);
                self.cx.current_value(id)
            }
            None => self.lacks("parameter", name, Vector::scalar(self.m.number(0.0))),
        }
    }

    pub(crate) fn scalar(self, key: Key<impl HoldsNumbers>) -> Value {
        self.parameter(key).element(&self.m, 0)
    }

    /// A parameter as a matrix of so many rows, if the component has it.
    pub(crate) fn matrix(self, key: Key<Numbers>, rows: usize) -> Option<Matrix> {
        self.optional(key).map(|elements| Matrix { rows, columns: elements.len() / rows, elements })
    }

    pub(crate) fn function(self, key: Key<impl HoldsFunction>) -> Option<ComponentId> {
        self.reading(key).function(key)
    }

    /// The mechanism's or controller's own function.
    pub(crate) fn own_function(self) -> ComponentId {
        let key = ProcessingMechanism::FIELDS.function;
        self.function(key).unwrap_or_else(|| self.lacks("field", key.name(), self.id))
    }

    /// If the noise is a list with an item for each unit: each item, which is a function or a parameter.
    pub(crate) fn noise_of_units(self, key: Key<Noise>) -> Option<impl Iterator<Item = Entry>> {
        let (cx, list) = (self.cx, self.reading(key).list(key)?);
        Some(
            cx.graph[list]
                .fields
                .iter()
                .inspect(move |(name, _)| cx.consume(list, name))
                .map(|(_, entry)| *entry),
        )
    }

    pub(crate) fn count(self, key: Key<Count>) -> Option<usize> {
        self.reading(key).count(key)
    }

    /// Whether an option that is true or false is true.
    pub(crate) fn is_on(self, key: Key<bool>) -> bool {
        self.reading(key).is_on(key).unwrap_or_else(|| self.lacks("option", key.name(), false))
    }

    pub(crate) fn optional_choice<C: Choice>(self, key: Key<C>) -> Option<C> {
        self.reading(key).choice(key)
    }

    pub(crate) fn choice<C: Choice>(self, key: Key<C>) -> C {
        self.optional_choice(key).unwrap_or_else(|| self.lacks("option", key.name(), C::ALL[0]))
    }

    /// Flags the work item for trouble with this component.
    pub(crate) fn flag_if(self, trouble: Value, kind: CauseKind, complaint: impl Into<String>) {
        self.cx.flag_if(trouble, kind, self.cx.label(self.id), complaint);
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
