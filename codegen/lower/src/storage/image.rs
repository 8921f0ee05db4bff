//! A state buffer: the top composition's state struct, and then its data struct.

use std::collections::HashMap;

use psyforge_builtins::Place;
use psyforge_core::Path;
use psyforge_core::graph::{ComponentId, MechanismId, PortId};
use psyforge_ir::{Type, Value};

use super::layout::{ComponentStructs, FieldType, Layout};
use super::streams::GENERATOR_PREFIX;
use super::structs::Nest;
use super::{Context, Slot, VALUE};

/// Numbers in a state buffer.
#[derive(Clone, Debug)]
pub struct StateField {
    /// Their name in a model's `state`.
    pub path: String,
    /// The component whose exact stream they are part of, if any.
    pub generator: Option<ComponentId>,
    /// The component that has them as a field of its own, unless they are a port, a history or part of a stream.
    pub owner: Option<ComponentId>,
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
    fn new(cx: &Context, state: &Nest<(ComponentId, String, Slot)>, data: &Nest<PortId>) -> StateImage {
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
                    (of_generator.is_none() && age == 0).then_some(*id),
                    offset + age * place.len() * place.ty().bytes(),
                    place,
                );
            }
        }
        for &(offset, port) in data.leaves() {
            image.add(&graph[port].path.join(VALUE), None, None, data_base + offset, cx.state.port(port));
        }
        image
    }

    fn add(
        &mut self,
        path: &Path,
        generator: Option<ComponentId>,
        owner: Option<ComponentId>,
        offset: usize,
        place: &Place,
    ) {
        let field =
            StateField { path: path.to_string(), generator, owner, offset, ty: place.ty(), len: place.len() };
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

impl Context<'_> {
    /// Lays out a state buffer, and derives the structs of every component.
    pub(crate) fn derive_structs(&self) -> (StateImage, Vec<ComponentStructs>) {
        let graph = self.graph;
        let mechanisms: HashMap<ComponentId, MechanismId> =
            (0..graph.mechanisms.len()).map(|id| (graph.mechanisms[id].component, MechanismId(id))).collect();
        let state = Nest::derive(graph, |id| {
            let member = |(name, slot): (&str, &Slot)| {
                let depth = (!slot.history.is_empty()).then_some(slot.history.len() + 1);
                let shape = depth.into_iter().chain([slot.now.len()]).collect();
                (name.to_owned(), slot.now.ty(), shape, (id, name.to_owned(), slot.clone()))
            };
            self.state.slots(id).map(member).collect()
        });
        let data = Nest::derive(graph, |id| {
            let ports = mechanisms.get(&id).into_iter().flat_map(|&mechanism| &graph[mechanism].output_ports);
            ports
                .map(|&port| (graph[port].path.name().into(), self.m.real(), vec![graph[port].width], port))
                .collect()
        });
        let structs = (0..graph.components.len()).map(|index| {
            let [input, output] =
                self.signature(ComponentId(index), mechanisms.get(&ComponentId(index)).copied());
            let [parameters, state, data] = [&self.parameters.nest.layouts, &state.layouts, &data.layouts]
                .map(|layouts| layouts[index].clone());
            ComponentStructs { input, output, parameters, state, data }
        });
        (StateImage::new(self, &state, &data), structs.collect())
    }

    /// A component's input and output structs.
    fn signature(&self, id: ComponentId, mechanism: Option<MechanismId>) -> [Layout; 2] {
        let graph = self.graph;
        let ports = |takers: &[MechanismId], givers: &[PortId]| {
            let inputs = takers
                .iter()
                .flat_map(|&taker| &graph[taker].input_ports)
                .map(|port| (&port.path, port.socket_width()));
            let outputs = givers.iter().map(|&port| (&graph[port].path, graph[port].width));
            let name = |(path, len): (&Path, usize)| {
                (path.within(&graph[id].path).unwrap_or_default().to_string(), len)
            };
            [inputs.map(name).collect(), outputs.map(name).collect()]
        };
        let items = |widths: &Vec<usize>| {
            widths.iter().enumerate().map(|(index, &len)| (format!("item_{index}"), len)).collect()
        };
        let members: [Vec<(String, usize)>; 2] = match (mechanism, &graph[id].function) {
            (Some(mechanism), _) => ports(&[mechanism], &graph[mechanism].output_ports),
            (_, Some(function)) => [&function.input, &function.output].map(items),
            _ => {
                let composition = graph.compositions.iter().find(|composition| composition.component == id);
                composition
                    .map(|composition| ports(&composition.inputs, &composition.outputs))
                    .unwrap_or_default()
            }
        };
        members.map(|members| {
            let mut layout = Layout::default();
            for (name, len) in members {
                layout.push(&name, FieldType::Numbers(self.m.real(), vec![len]));
            }
            layout
        })
    }
}
