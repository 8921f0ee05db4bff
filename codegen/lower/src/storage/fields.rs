//! Reads a component's fields by the typed keys that `component!` generates, such as `Logistic::FIELDS.gain`.
//!
//! A key stands for a name and a type. So a lowering that serves several components reads a field that they share
//! by the key of any one of them.

use psyforge_core::graph::{ComponentId, Entry, Graph, ParameterId};
use psyforge_core::library::{Count, Function, Gain, Noise};
use psyforge_core::{Choice, Key, Numbers};

/// The type of a field that can hold a parameter.
pub(crate) trait HoldsNumbers {}
impl HoldsNumbers for Numbers {}
impl HoldsNumbers for Noise {}
impl HoldsNumbers for Gain {}

/// The type of a field that can hold a function.
pub(crate) trait HoldsFunction {}
impl HoldsFunction for Function {}
impl HoldsFunction for Noise {}

/// The settled fields of one component. Each method gives nothing if the component does not have that field.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    graph: &'a Graph,
    id: ComponentId,
}

impl<'a> Fields<'a> {
    pub(crate) fn of(graph: &'a Graph, id: ComponentId) -> Fields<'a> {
        Fields { graph, id }
    }

    fn entry<T>(self, key: Key<T>) -> Option<Entry> {
        self.graph[self.id].fields.get(key.name()).copied()
    }

    pub(crate) fn parameter(self, key: Key<impl HoldsNumbers>) -> Option<ParameterId> {
        if let Entry::Parameter(id) = self.entry(key)? { Some(id) } else { None }
    }

    pub(crate) fn function(self, key: Key<impl HoldsFunction>) -> Option<ComponentId> {
        if let Entry::Function(id) = self.entry(key)? { Some(id) } else { None }
    }

    /// The part whose fields are the noise of each unit, if the noise is such a list.
    pub(crate) fn list(self, key: Key<Noise>) -> Option<ComponentId> {
        if let Entry::List(id) = self.entry(key)? { Some(id) } else { None }
    }

    pub(crate) fn count(self, key: Key<Count>) -> Option<usize> {
        if let Entry::Count(count) = self.entry(key)? { Some(count) } else { None }
    }

    pub(crate) fn is_on(self, key: Key<bool>) -> Option<bool> {
        if let Entry::Bool(is_on) = self.entry(key)? { Some(is_on) } else { None }
    }

    pub(crate) fn choice<C: Choice>(self, key: Key<C>) -> Option<C> {
        if let Entry::Keyword(keyword) = self.entry(key)? { C::from_keyword(keyword) } else { None }
    }
}
