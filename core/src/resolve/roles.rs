//! Decides which nodes take a composition's inputs, and which ports give its results.

use std::collections::HashSet;

use super::Resolver;
use super::composition::Scope;
use super::order::Order;
use crate::error::Result;
use crate::graph::{Controller, LinkKind, MechanismId, Node, PortId};
use crate::library::NodeKind;
use crate::schema::{Reader, Stated};

impl Resolver {
    pub(super) fn inputs(
        &self,
        scope: &Scope,
        composition: &Reader,
        order: &Order,
    ) -> Result<Vec<MechanismId>> {
        let of_node = |node: usize| match scope.nodes[node] {
            Node::Mechanism(id) => vec![id],
            Node::Composition(id) => self.graph[id].inputs.clone(),
        };
        if let Some(list) = composition.get("inputs") {
            return distinct(list, |stated| scope.node(stated).map(of_node));
        }
        // A mechanism that waits only for modulation still needs an input, unless it feeds itself.
        let unfed = |node: usize| match scope.nodes[node] {
            Node::Mechanism(id) if self.graph[id].kind.is_recurrent() => false,
            Node::Mechanism(id) => self.graph[id].input_ports.iter().all(|port| port.afferents.is_empty()),
            Node::Composition(_) => {
                !scope.links.iter().any(|link| link.to == node && link.kind == LinkKind::Mapping)
            }
        };
        let nodes = (0..scope.nodes.len()).filter(|&node| order.parents[node].is_empty() || unfed(node));
        Ok(nodes.flat_map(of_node).collect())
    }

    pub(super) fn outputs(
        &self,
        scope: &Scope,
        composition: &Reader,
        order: &Order,
        controller: Option<&Controller>,
    ) -> Result<Vec<PortId>> {
        let of_node = |node: usize| match scope.nodes[node] {
            Node::Mechanism(id) => self.graph[id].output_ports.clone(),
            Node::Composition(id) => self.graph[id].outputs.clone(),
        };
        if let Some(list) = composition.get("outputs") {
            let port = |stated: &Stated| self.sender(&scope.path, stated).map(|port| vec![port]);
            return distinct(list, |stated| {
                scope.named(stated).map(of_node).map_or_else(|| port(stated), Ok)
            });
        }

        let kind = |node: usize| match scope.nodes[node] {
            Node::Mechanism(id) => self.graph[id].kind,
            Node::Composition(_) => NodeKind::Composition,
        };
        let monitors = scope.links.iter().filter(|link| kind(link.to).is_modulatory()).map(|link| link.from);
        let scored = controller.into_iter().flat_map(|controller| {
            let monitored =
                self.graph[controller.mechanism].input_ports.iter().flat_map(|port| &port.afferents);
            controller
                .search
                .iter()
                .flat_map(|search| search.outcome.iter().copied())
                .chain(monitored.map(|afferent| afferent.sender))
        });
        let scorer = scored.filter_map(|port| scope.holders.get(&self.graph[port].owner).copied());
        let objectives: HashSet<usize> =
            monitors.chain(scorer).filter(|&node| kind(node).is_objective()).collect();
        let serves_learning =
            |node: usize| matches!(scope.nodes[node], Node::Mechanism(id) if self.graph[id].serves_learning);
        let is_auxiliary = |node: usize| {
            kind(node).is_modulatory()
                || kind(node) == NodeKind::EMStorageMechanism
                || objectives.contains(&node)
                || serves_learning(node)
        };

        // A cycle gives results as a whole, unless one of its members is read outside it.
        let read = scope.links.iter().filter(|link| !link.feedback && !is_auxiliary(link.to));
        let passed_on: HashSet<usize> = read
            .map(|link| (order.cycle[link.from], order.cycle[link.to]))
            .filter(|(from, to)| from != to)
            .map(|(from, _)| from)
            .collect();
        let nodes = (0..scope.nodes.len())
            .filter(|&node| !is_auxiliary(node) && !passed_on.contains(&order.cycle[node]));
        Ok(nodes.flat_map(of_node).collect())
    }
}

/// Everything that the items of a list stand for, none of it twice.
fn distinct<T: PartialEq>(list: &Stated, meaning: impl Fn(&Stated) -> Result<Vec<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for stated in list.items() {
        let more = meaning(&stated)?;
        if more.iter().any(|item| all.contains(item)) {
            return Err(stated.error(format!("lists `{}` twice", stated.text()?)));
        }
        all.extend(more);
    }
    Ok(all)
}
