//! Draws a model in Graphviz's DOT language.

use crate::graph::{Composition, Entry, Graph, LinkKind, MechanismId, Node, PortId};

pub(crate) fn draw(graph: &Graph) -> String {
    let mut lines = vec![
        format!("digraph {} {{", quoted(&graph.top().name)),
        "  rankdir=BT;".into(),
        "  node [shape=box, style=rounded];".into(),
    ];
    nodes(graph, graph.top(), 1, &mut lines);
    for composition in &graph.compositions {
        edges(graph, composition, &mut lines);
    }
    lines.push("}\n".into());
    lines.join("\n")
}

fn nodes(graph: &Graph, composition: &Composition, depth: usize, lines: &mut Vec<String>) {
    let indent = "  ".repeat(depth);
    let controller = composition.controller.as_ref().map(|controller| Node::Mechanism(controller.mechanism));
    for node in composition.nodes.iter().copied().chain(controller) {
        match node {
            Node::Mechanism(id) => lines.push(format!("{indent}n{} [{}];", id.0, attributes(graph, id))),
            Node::Composition(id) => {
                lines.push(format!("{indent}subgraph cluster_{} {{", id.0));
                lines.push(format!("{indent}  label={};", quoted(&graph[id].name)));
                nodes(graph, &graph[id], depth + 1, lines);
                lines.push(format!("{indent}}}"));
            }
        }
    }
}

/// Inputs are green, outputs red, nodes that are both brown, and modulatory mechanisms blue.
fn attributes(graph: &Graph, id: MechanismId) -> String {
    let component = &graph[graph[id].component];
    let function = match component.fields.get("function") {
        Some(&Entry::Function(function)) => graph[function].type_name,
        _ => "",
    };
    let gives_results = graph.top().outputs.iter().any(|&port| graph[port].owner == id);
    let colour = match (graph.top().inputs.contains(&id), gives_results) {
        (true, true) => "brown",
        (true, false) => "darkgreen",
        (false, true) => "red",
        _ if graph[id].kind.is_modulatory() => "blue",
        _ => "black",
    };
    let label = format!("{}\n{}\n{function}", component.path.name(), component.type_name);
    format!("label={}, color={colour}", quoted(&label))
}

fn edges(graph: &Graph, composition: &Composition, lines: &mut Vec<String>) {
    let mut edge = |sender: PortId, receiver: MechanismId, kind: LinkKind, feedback: bool| {
        let owner = graph[sender].owner;
        let named = graph[owner].output_ports.len() > 1 || kind == LinkKind::Modulation;
        let attributes = [
            named.then(|| format!("label={}", quoted(graph[sender].path.name()))),
            (kind == LinkKind::Modulation).then(|| "color=blue, arrowhead=box".into()),
            feedback.then(|| "style=dashed, constraint=false".into()),
        ];
        let attributes: Vec<String> = attributes.into_iter().flatten().collect();
        let list =
            if attributes.is_empty() { String::new() } else { format!(" [{}]", attributes.join(", ")) };
        lines.push(format!("  n{} -> n{}{list};", owner.0, receiver.0));
    };
    for node in &composition.nodes {
        if let Node::Mechanism(id) = *node
            && graph[id].kind.is_recurrent()
        {
            edge(graph[id].output_ports[0], id, LinkKind::Mapping, false);
        }
    }
    for node in &composition.nodes {
        if let Node::Mechanism(id) = *node
            && let Some(learning) = &graph[id].learning
            && let Some(receiver) = graph.mechanism_of(graph[learning.matrix].component)
        {
            edge(learning.signal, receiver, LinkKind::Modulation, true);
        }
    }
    for link in &composition.links {
        edge(link.sender, link.receiver, link.kind, link.feedback);
    }
    if let Some(controller) = &composition.controller {
        let afferents = graph[controller.mechanism].input_ports.iter().flat_map(|port| &port.afferents);
        let objective = controller.search.iter().flat_map(|search| search.outcome.iter().copied());
        for sender in objective.chain(afferents.map(|afferent| afferent.sender)) {
            edge(sender, controller.mechanism, LinkKind::Mapping, false);
        }
        for &(signal, target) in &controller.targets {
            edge(signal, target, LinkKind::Modulation, true);
        }
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
