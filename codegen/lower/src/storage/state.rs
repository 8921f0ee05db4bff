//! Everything that survives from one trial to the next.

use std::collections::HashMap;

use indexmap::IndexMap;
use psyforge_builtins::{Maths, Place, Vector};
use psyforge_core::graph::{ComponentId, Graph, LEARNT_MATRIX, ParameterId, PortId};
use psyforge_ir::{Builder, Type};

use super::{Fields, structs};

/// The state field that holds what a mechanism last computed, with its items one after another.
pub(crate) const VALUE: &str = "value";
/// The state field that holds the latest input of a mechanism's function, if a gradient needs it.
pub(crate) const NET_INPUT: &str = "net_input";

/// A state field.
#[derive(Clone)]
pub(crate) struct Slot {
    pub now: Place,
    /// Earlier values, the latest first.
    pub history: Vec<Place>,
    /// Whether a component's lowering declared it, and so has to use it.
    declared: bool,
}

impl Slot {
    /// Takes a new value, and moves the old one into the history.
    pub(crate) fn advance(&self, b: &Builder, value: &Vector) {
        let places: Vec<&Place> = self.places().collect();
        for pair in places.windows(2).rev() {
            pair[1].write(b, &pair[0].view(b));
        }
        self.now.write(b, value);
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = &Place> {
        [&self.now].into_iter().chain(&self.history)
    }
}

#[derive(Default)]
pub(crate) struct State {
    /// The fields of each component.
    fields: Vec<IndexMap<String, Slot>>,
    ports: Vec<Place>,
    modulated: HashMap<ParameterId, Place>,
    plastic: HashMap<ParameterId, Place>,
}

/// Declares the state fields of one component.
pub(crate) struct Declarations<'a> {
    pub m: Maths<'a>,
    pub graph: &'a Graph,
    pub id: ComponentId,
    fields: &'a mut IndexMap<String, Slot>,
}

impl<'a> Declarations<'a> {
    pub(crate) fn fields(&self) -> Fields<'a> {
        Fields::of(self.graph, self.id)
    }

    pub(crate) fn reals(&mut self, name: &str, len: usize) {
        self.with_history(name, self.m.real(), len, 0);
    }

    pub(crate) fn count(&mut self, name: &str) {
        self.with_history(name, Type::I32, 1, 0);
    }

    pub(crate) fn with_history(&mut self, name: &str, ty: Type, len: usize, history: usize) {
        let place = || Place::new(&self.m, &self.graph[self.id].path.join(name).to_string(), ty, len);
        let slot = Slot { now: place(), history: (0..history).map(|_| place()).collect(), declared: true };
        self.fields.insert(name.into(), slot);
    }
}

impl State {
    pub(super) fn declare(m: Maths, graph: &Graph, declare_own: fn(Maths, &Graph, &mut State)) -> State {
        let mut state = State { fields: vec![IndexMap::new(); graph.components.len()], ..State::default() };
        declare_own(m, graph, &mut state);
        let ports =
            graph.ports.iter().map(|port| Place::new(&m, &port.path.to_string(), m.real(), port.width));
        state.ports = ports.collect();

        for (index, parameter) in
            graph.parameters.iter().enumerate().filter(|(_, parameter)| !parameter.modulators.is_empty())
        {
            let ty = structs::parameter_type(parameter, m.real());
            let place = Place::new(
                &m,
                &format!("{} (modulated)", parameter.path),
                ty,
                parameter.value.values().len(),
            );
            state.keep(parameter.component, &format!("modulated_{}", parameter.path.name()), &place);
            state.modulated.insert(ParameterId(index), place);
        }
        for &id in &graph.plastic {
            let place = Place::new(
                &m,
                &format!("{} (learnt)", graph[id].path),
                m.real(),
                graph[id].value.values().len(),
            );
            state.keep(graph[id].component, LEARNT_MATRIX, &place);
            state.plastic.insert(id, place);
        }
        state
    }

    /// Lets a component declare its state fields.
    pub(crate) fn declarations<'a>(
        &'a mut self,
        m: Maths<'a>,
        graph: &'a Graph,
        id: ComponentId,
    ) -> Declarations<'a> {
        Declarations { m, graph, id, fields: &mut self.fields[id.0] }
    }

    /// Adds storage that the context itself looks after to a component's state.
    pub(crate) fn keep(&mut self, component: ComponentId, name: &str, place: &Place) {
        self.fields[component.0]
            .insert(name.into(), Slot { now: place.clone(), history: Vec::new(), declared: false });
    }

    pub(crate) fn slots(&self, component: ComponentId) -> impl Iterator<Item = (&str, &Slot)> {
        self.fields[component.0].iter().map(|(name, slot)| (name.as_str(), slot))
    }

    pub(crate) fn slot(&self, component: ComponentId, name: &str) -> Option<&Slot> {
        self.fields[component.0].get(name)
    }

    pub(super) fn declared_names(&self, component: ComponentId) -> impl Iterator<Item = &str> {
        self.slots(component).filter(|(_, slot)| slot.declared).map(|(name, _)| name)
    }

    pub(crate) fn port(&self, port: PortId) -> &Place {
        &self.ports[port.0]
    }

    /// Where a matrix stands now, if it changes as the model runs.
    pub(crate) fn plastic(&self, matrix: ParameterId) -> Option<&Place> {
        self.plastic.get(&matrix)
    }

    pub(super) fn modulated(&self, parameter: ParameterId) -> Option<&Place> {
        self.modulated.get(&parameter)
    }
}
