//! Settles the names that may lead anywhere in a model, once all of it is resolved.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use super::Resolver;
use crate::Path;
use crate::error::{ModelError, Result};
use crate::graph::{ComponentId, CompositionId, MechanismId, Node, Rule};
use crate::path::Names;
use crate::schema::{Reader, Stated};

pub(super) enum Reference {
    /// A node that is not one of the composition `scope`, for the distant rule at `index`.
    Node { index: usize, scope: ComponentId, name: Stated, watch: Watch, missing: ModelError },
    /// The `count_of` of an `NWhen`.
    Count(ComponentId, Stated),
    /// The `stream_of` of a generator.
    Stream(ComponentId, Stated),
}

/// What a condition asks about a node.
pub(super) enum Watch {
    Finished,
    Threshold(ComponentId, Reader),
}

impl Resolver {
    /// A rule about a node of another composition. `missing` is the error if there is none of that name.
    pub(super) fn distant_rule(
        &mut self,
        scope: ComponentId,
        name: &Stated,
        watch: Watch,
        missing: ModelError,
    ) -> Rule {
        let index = self.graph.distant_rules.len();
        self.graph.distant_rules.push(Rule::Fixed(true));
        self.references.push(Reference::Node { index, scope, name: name.clone(), watch, missing });
        Rule::Distant(index)
    }

    pub(super) fn settle_references(&mut self) -> Result<()> {
        let references = std::mem::take(&mut self.references);
        if references.is_empty() {
            return Ok(());
        }
        let (graph, mut counts, mut streams) = (&self.graph, Names::default(), Names::default());
        let mechanisms = (0..graph.mechanisms.len()).map(|id| Node::Mechanism(MechanismId(id)));
        let compositions = (0..graph.compositions.len()).map(|id| Node::Composition(CompositionId(id)));
        let nodes: HashMap<Path, Node> = mechanisms
            .chain(compositions)
            .map(|node| (graph.component_of(node).path.clone(), node))
            .collect();
        let borrower = |reference: &Reference| match *reference {
            Reference::Count(id, _) | Reference::Stream(id, _) => Some(id),
            Reference::Node { .. } => None,
        };
        let borrowers: HashSet<ComponentId> = references.iter().filter_map(borrower).collect();
        for (index, component) in graph.components.iter().enumerate() {
            match ComponentId(index) {
                id if borrowers.contains(&id) => {}
                id if component.generator.is_some() => streams.add(component.path.clone(), id),
                id if component.type_name == "NWhen" => counts.add(component.path.clone(), id),
                _ => {}
            }
        }
        let find = |names: &Names<ComponentId>, what, name: &Stated| {
            names.find(what, name.text()?, &Path::default()).map_err(|message| name.error(message))
        };

        for reference in references {
            match reference {
                Reference::Node { index, scope, name, watch, missing } => {
                    let node = self.nearest(&nodes, scope, name.text()?).ok_or(missing)?;
                    self.graph.distant_rules[index] = match watch {
                        // Only a node of the rule's own composition has a position in it.
                        Watch::Finished => self.finished(usize::MAX, node),
                        Watch::Threshold(id, reader) => self.comparison(node, id, &reader)?,
                    };
                }
                Reference::Count(id, name) => {
                    let owner = find(&counts, "NWhen with a count of its own at", &name)?;
                    self.graph.shared_counts.insert(id, owner);
                }
                Reference::Stream(id, name) => {
                    let owner = find(&streams, "component with a stream of its own at", &name)?;
                    self.share_stream(id, owner, &name)?;
                }
            }
        }
        Ok(())
    }

    /// The node at a path from a composition, or else from the nearest one around it that has such a node.
    fn nearest(&self, nodes: &HashMap<Path, Node>, scope: ComponentId, text: &str) -> Option<Node> {
        let names = Path::parse(text)?;
        let from = |id: ComponentId| {
            names.segments().iter().fold(self.graph[id].path.clone(), |path, name| path.join(name))
        };
        successors(Some(scope), |&id| self.graph[id].parent).find_map(|id| nodes.get(&from(id)).copied())
    }

    fn share_stream(&mut self, id: ComponentId, owner: ComponentId, name: &Stated) -> Result<()> {
        let graph = &self.graph;
        if [id, owner].iter().any(|&each| graph[each].generator.as_ref().is_some_and(|own| own.is_shared)) {
            return Err(name.error("cannot join a stream that has `shared_stream`"));
        }
        // A search puts back only the streams within its composition.
        for composition in &graph.compositions {
            let holds = |id: ComponentId| {
                successors(Some(id), |&id| graph[id].parent).any(|id| id == composition.component)
            };
            let searches = composition.controller.as_ref().is_some_and(|own| own.search.is_some());
            if searches && holds(id) && !holds(owner) {
                let message = format!("must be within `{}`, whose controller simulates it", composition.name);
                return Err(name.error(message));
            }
        }
        self.graph.components[id.0].generator.iter_mut().for_each(|own| own.stream_of = Some(owner));
        Ok(())
    }
}
