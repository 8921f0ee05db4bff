//! Derives each component's struct types.

use std::sync::Arc;

use psyforge_core::Domain;
use psyforge_core::graph::{ComponentId, Entry, Graph, Parameter, ParameterId};
use psyforge_ir::{Type, UNROLL_LIMIT};

use super::layout::{FieldType, Layout};

/// Arrays start at a multiple of this many bytes, so that kernels can read them in aligned vectors.
const ARRAY_ALIGN: usize = 64;

/// One struct for each component, holding its own members and then the structs of its parts.
pub(crate) struct Nest<T> {
    pub layouts: Vec<Arc<Layout>>,
    leaves: Vec<(usize, T)>,
}

/// A member's name, type and shape, and what it stands for.
type Member<T> = (String, Type, Vec<usize>, T);

impl<T> Nest<T> {
    pub(super) fn derive(graph: &Graph, members: impl Fn(ComponentId) -> Vec<Member<T>>) -> Nest<T> {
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
                let align = if shape.iter().product::<usize>() > UNROLL_LIMIT { ARRAY_ALIGN } else { 1 };
                leaves[index].push((layout.push_aligned(&name, FieldType::Numbers(ty, shape), align), leaf));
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
