//! Puts a composition's nodes in order: cuts feedback, finds cycles, and layers what is left.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use crate::graph::{Link, LinkKind};

pub(super) struct Order {
    /// The nodes that each node waits for. The members of a cycle share theirs.
    pub parents: Vec<BTreeSet<usize>>,
    /// Names each node's cycle. A node outside any cycle has a name to itself.
    pub cycle: Vec<usize>,
    /// The consideration sets.
    pub sets: Vec<Vec<usize>>,
}

/// Marks the modulation that has to be feedback, and orders the nodes.
pub(super) fn arrange(names: &[&str], links: &mut [Link]) -> Order {
    let mut edges = DiGraphMap::<usize, ()>::new();
    for node in 0..names.len() {
        edges.add_node(node);
    }
    // A pair of nodes is one edge, so marking one projection between them cuts them all.
    let marked: BTreeSet<_> =
        links.iter().filter(|link| link.feedback).map(|link| (link.from, link.to)).collect();
    for link in links.iter().filter(|link| link.from != link.to && !marked.contains(&(link.from, link.to))) {
        edges.add_edge(link.from, link.to, ());
    }

    let mut flexible: Vec<_> = links
        .iter()
        .filter(|link| link.kind == LinkKind::Modulation)
        .map(|link| (link.from, link.to))
        .collect();
    flexible.sort_by_key(|&(from, to)| (names[from], names[to]));
    let (mut groups, mut cycle) = cycles(&edges);
    for (from, to) in flexible {
        if cycle[from] == cycle[to] && edges.remove_edge(from, to).is_some() {
            (groups, cycle) = cycles(&edges);
        }
    }
    for link in links.iter_mut().filter(|link| link.from != link.to) {
        link.feedback = !edges.contains_edge(link.from, link.to);
    }

    let mut parents = vec![BTreeSet::new(); names.len()];
    let mut depth = vec![0; names.len()];
    let mut sets: Vec<Vec<usize>> = Vec::new();
    for group in groups {
        let senders = group.iter().flat_map(|&node| edges.neighbors_directed(node, petgraph::Incoming));
        let outside: BTreeSet<usize> = senders.filter(|&sender| cycle[sender] != cycle[group[0]]).collect();
        let layer = outside.iter().map(|&parent| depth[parent] + 1).max().unwrap_or(0);
        sets.resize(sets.len().max(layer + 1), Vec::new());
        for node in group {
            (parents[node], depth[node]) = (outside.clone(), layer);
            sets[layer].push(node);
        }
    }
    sets.iter_mut().for_each(|set| set.sort_by_key(|&node| names[node]));
    Order { parents, cycle, sets }
}

/// The strongly connected groups, senders first, and the group of each node.
fn cycles(edges: &DiGraphMap<usize, ()>) -> (Vec<Vec<usize>>, Vec<usize>) {
    let mut groups = kosaraju_scc(edges);
    groups.reverse();
    let mut group_of = vec![0; edges.node_count()];
    for (index, group) in groups.iter().enumerate() {
        group.iter().for_each(|&node| group_of[node] = index);
    }
    (groups, group_of)
}
