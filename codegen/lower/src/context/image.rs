//! A state buffer: the top composition's state struct, and then its data struct.

use psyforge_builtins::Place;
use psyforge_core::Path;
use psyforge_core::graph::{ComponentId, PortId};
use psyforge_ir::{Type, Value};

use super::streams::GENERATOR_PREFIX;
use super::structs::Nest;
use super::{Context, Slot};
use crate::layout::{FieldType, Layout};
use crate::mechanism;

/// Numbers in a state buffer.
#[derive(Clone, Debug)]
pub struct StateField {
    /// Their name in a model's `state`.
    pub path: String,
    /// The component whose exact stream they are part of, if any.
    pub generator: Option<ComponentId>,
    /// Where they start, in bytes.
    pub offset: usize,
    /// Their type.
    pub ty: Type,
    /// How many there are.
    pub len: usize,
}

impl StateField {
    /// Where they start, counted in numbers of their type.
    fn position(&self) -> Value {
        ((self.offset / self.ty.bytes()) as u32).into()
    }
}

pub(crate) struct StateImage {
    pub bytes: usize,
    fields: Vec<(StateField, Place)>,
}

impl StateImage {
    pub(super) fn new(
        cx: &Context,
        state: &Nest<(ComponentId, String, Slot)>,
        data: &Nest<PortId>,
    ) -> StateImage {
        let (graph, mut layout) = (cx.graph, Layout::default());
        let [state_base, data_base] =
            [state.top(), data.top()].map(|part| layout.push("", FieldType::Struct(part.clone())));
        let mut image = StateImage { bytes: layout.bytes(), fields: Vec::new() };

        for (offset, (id, name, slot)) in state.leaves() {
            let (owner, offset) = (&graph[*id].path, state_base + offset);
            let of_generator = name.strip_prefix(GENERATOR_PREFIX).filter(|_| graph[*id].generator.is_some());
            for (age, place) in slot.places().enumerate() {
                let path = match of_generator {
                    Some(field) => owner.join(GENERATOR_PREFIX.trim_end_matches('.')).join(field),
                    None if age == 0 => owner.join(name),
                    None => owner.join(&format!("{name}_history_{age}")),
                };
                image.add(
                    &path,
                    of_generator.map(|_| *id),
                    offset + age * place.len() * place.ty().bytes(),
                    place,
                );
            }
        }
        for &(offset, port) in data.leaves() {
            image.add(
                &graph[port].path.join(mechanism::VALUE),
                None,
                data_base + offset,
                cx.state.port(port),
            );
        }
        image
    }

    fn add(&mut self, path: &Path, generator: Option<ComponentId>, offset: usize, place: &Place) {
        let field =
            StateField { path: path.to_string(), generator, offset, ty: place.ty(), len: place.len() };
        self.fields.push((field, place.clone()));
    }

    /// Reads the chosen fields from the `state` buffer.
    pub(crate) fn load(&self, cx: &Context, chosen: impl Fn(&StateField) -> bool) {
        for (field, place) in self.fields.iter().filter(|(field, _)| chosen(field)) {
            place.load_from(&cx.m, cx.buffers.state, field.position());
        }
    }

    /// Writes every field to the `next_state` buffer.
    pub(crate) fn store(&self, cx: &Context) {
        for (field, place) in &self.fields {
            place.store_to(&cx.m, cx.buffers.next_state, field.position());
        }
    }

    pub(crate) fn into_fields(self) -> Vec<StateField> {
        self.fields.into_iter().map(|(field, _)| field).collect()
    }
}
