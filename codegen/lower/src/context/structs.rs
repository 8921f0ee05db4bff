//! Derives each component's struct types.

use std::collections::HashMap;
use std::sync::Arc;

use psyforge_core::Domain;
use psyforge_core::graph::{ComponentId, Entry, Graph, MechanismId, Parameter, ParameterId};
use psyforge_ir::Type;

use super::{Context, Slot, StateImage};
use crate::layout::{ComponentStructs, FieldType, Layout};

/// One struct for each component, holding its own members and then the structs of its parts.
pub(crate) struct Nest<T> {
    layouts: Vec<Arc<Layout>>,
    leaves: Vec<(usize, T)>,
}

/// A member's name, type and shape, and what it stands for.
type Member<T> = (String, Type, Vec<usize>, T);

impl<T> Nest<T> {
    fn derive(graph: &Graph, members: impl Fn(ComponentId) -> Vec<Member<T>>) -> Nest<T> {
        let count = graph.components.len();
        let mut parts = vec![Vec::new(); count];
        for (index, component) in graph.components.iter().enumerate() {
            component.parent.into_iter().for_each(|parent| parts[parent.0].push(index));
        }
        let mut layouts = vec![Arc::<Layout>::default(); count];
        let mut leaves: Vec<Vec<(usize, T)>> = (0..count).map(|_| Vec::new()).collect();
        // A part is always declared after its whole.
        for index in (0..count).rev() {
            let (mut layout, whole) = (Layout::default(), &graph.components[index].path);
            for (name, ty, shape, leaf) in members(ComponentId(index)) {
                leaves[index].push((layout.push(&name, FieldType::Numbers(ty, shape)), leaf));
            }
            for &part in parts[index].iter().filter(|&&part| layouts[part].bytes() > 0) {
                let path = &graph.components[part].path;
                let name = path.within(whole).unwrap_or_else(|| path.clone()).to_string();
                let base = layout.push(&name, FieldType::Struct(layouts[part].clone()));
                let inner = std::mem::take(&mut leaves[part]);
                leaves[index].extend(inner.into_iter().map(|(offset, leaf)| (base + offset, leaf)));
            }
            layouts[index] = Arc::new(layout);
        }
        Nest { layouts, leaves: leaves.swap_remove(0) }
    }

    /// The struct of the top composition.
    pub(crate) fn top(&self) -> &Arc<Layout> {
        &self.layouts[0]
    }

    /// Every member at any depth, with its offset in the top composition's struct.
    pub(crate) fn leaves(&self) -> &[(usize, T)] {
        &self.leaves
    }
}

pub(crate) fn parameter_type(parameter: &Parameter, real: Type) -> Type {
    if parameter.domain == Domain::Seed { Type::I32 } else { real }
}

pub(crate) fn parameters(graph: &Graph, real: Type) -> Nest<ParameterId> {
    let member = |(name, entry): (&String, &Entry)| {
        let Entry::Parameter(id) = *entry else { return None };
        let (len, widths) = (graph[id].value.values().len(), graph[id].value.widths());
        let shape = match graph[id].value.rank() {
            0 => Vec::new(),
            2 if widths.iter().all(|width| *width == widths[0]) => vec![widths.len(), widths[0]],
            _ => vec![len],
        };
        Some((name.clone(), parameter_type(&graph[id], real), shape, id))
    };
    Nest::derive(graph, |id| graph[id].fields.iter().filter_map(member).collect())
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
        let ports = |takers: &[MechanismId], givers: &[psyforge_core::graph::PortId]| {
            let inputs = takers
                .iter()
                .flat_map(|&taker| &graph[taker].input_ports)
                .map(|port| (&port.path, port.socket_width()));
            let outputs = givers.iter().map(|&port| (&graph[port].path, graph[port].width));
            let name = |(path, len): (&psyforge_core::Path, usize)| {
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
