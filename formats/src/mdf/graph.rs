//! Turns a graph into a composition.

use std::collections::HashMap;

use psyforge_core::{FORMAT, Path};
use serde_json::{Value, json};

use super::node::{self, Arrival, HAS_RUN, Mechanism};
use super::schema::{Edge, Graph, InputPort};
use super::term::Term;
use super::{Outcome, conditions, within};

/// The rounds in which the shapes on a cycle have to settle.
const MOST_ROUNDS: usize = 4;

pub(super) type Mechanisms<'a> = HashMap<&'a str, Mechanism>;

/// A path as a model spells it.
pub(super) fn spell(names: &[&str]) -> String {
    names.iter().fold(Path::default(), |path, name| path.join(name)).to_string()
}

pub(super) fn composition(name: &str, graph: &Graph, time_step: Option<f64>) -> Outcome<Value> {
    let integrates = graph
        .nodes
        .values()
        .flat_map(|node| node.parameters.values())
        .any(|each| each.time_derivative.is_some());
    if time_step.is_some() && !integrates {
        return Err("has no time derivative, so a time step has no effect".into());
    }
    let mut incoming: HashMap<&str, Vec<Link>> = HashMap::new();
    for (name, edge) in &graph.edges {
        let port = within(format_args!("edge `{name}`"), receiving_port(graph, edge))?;
        incoming.entry(&edge.receiver).or_default().push(Link { name, edge, port });
    }
    let network = Network { graph, incoming };
    let mechanisms = network.mechanisms(time_step)?;

    let names = || graph.nodes.keys().map(String::as_str);
    let mut projections = Vec::new();
    for link in names().flat_map(|name| network.links(name)) {
        let (Edge { sender, receiver, .. }, arrival) = (link.edge, network.arrival(link, &mechanisms)?);
        let readiness = arrival.may_wait.then(|| (HAS_RUN, arrival.readiness()));
        for (from, to) in [(link.edge.sender_port.as_str(), link.name.into())].into_iter().chain(readiness) {
            let (from, to) = (spell(&[sender, from]), spell(&[receiver, &to]));
            projections.push(json!({"sender": from, "receiver": to, "feedback": link.is_feedback()}));
        }
    }
    let ports = |name: &str| {
        graph.nodes[name].output_ports.keys().map(|port| spell(&[name, port])).collect::<Vec<_>>()
    };
    let mut outputs: Vec<_> = names()
        .filter(|name| graph.edges.values().all(|edge| edge.sender != *name))
        .flat_map(ports)
        .collect();
    if outputs.is_empty() {
        outputs.extend(names().flat_map(ports));
    }
    let mut document = json!({
        "format": FORMAT,
        "name": name,
        "inputs": names().filter(|name| mechanisms[name].takes_input).map(|name| spell(&[name])).collect::<Vec<_>>(),
        "outputs": outputs,
        "nodes": names().map(|name| &mechanisms[name].table).collect::<Vec<_>>(),
        "projections": projections,
    });
    conditions::add(&mut document, graph, &mechanisms)?;
    Ok(document)
}

fn receiving_port<'a>(graph: &'a Graph, edge: &Edge) -> Outcome<&'a InputPort> {
    let node = |name: &String| graph.nodes.get(name).ok_or_else(|| format!("there is no node `{name}`"));
    if !node(&edge.sender)?.output_ports.contains_key(&edge.sender_port) {
        return Err(format!("`{}` has no output port `{}`", edge.sender, edge.sender_port));
    }
    let port = node(&edge.receiver)?.input_ports.get(&edge.receiver_port);
    port.ok_or_else(|| format!("`{}` has no input port `{}`", edge.receiver, edge.receiver_port))
}

struct Link<'a> {
    name: &'a str,
    edge: &'a Edge,
    port: &'a InputPort,
}

impl Link<'_> {
    /// A node does not wait for what reaches a port that has a default.
    fn is_feedback(&self) -> bool {
        self.port.default_value.is_some()
    }
}

struct Network<'a> {
    graph: &'a Graph,
    incoming: HashMap<&'a str, Vec<Link<'a>>>,
}

impl<'a> Network<'a> {
    fn links(&self, receiver: &str) -> &[Link<'a>] {
        self.incoming.get(receiver).map_or(&[], Vec::as_slice)
    }

    /// Until its sender has been converted, an edge is taken to fit its port.
    fn arrival(&self, link: &Link<'a>, known: &Mechanisms) -> Outcome<Arrival<'a>> {
        let Link { name, edge, port } = *link;
        let shape = match known.get(edge.sender.as_str()) {
            Some(sender) => sender.outputs[&edge.sender_port].clone(),
            None => Term::literal(&node::default_of(port)?)?.shape,
        };
        let own_conditions = self.graph.conditions.as_ref().and_then(|all| all.node_specific.as_ref());
        let may_wait =
            link.is_feedback() || own_conditions.is_some_and(|own| own.contains_key(&edge.receiver));
        let weight = edge.parameters.as_ref().and_then(|parameters| parameters.weight.as_ref());
        Ok(Arrival { name, port: &edge.receiver_port, weight, shape, may_wait })
    }

    /// The nodes, each after those that it waits for.
    fn order(&self) -> Outcome<Vec<&'a str>> {
        let mut done = indexmap::IndexSet::new();
        while let Some(stuck) = self.graph.nodes.keys().find(|name| !done.contains(name.as_str())) {
            let before = done.len();
            for name in self.graph.nodes.keys() {
                if self
                    .links(name)
                    .iter()
                    .all(|link| link.is_feedback() || done.contains(link.edge.sender.as_str()))
                {
                    done.insert(name.as_str());
                }
            }
            if done.len() == before {
                return Err(format!(
                    "node `{stuck}` waits for a cycle in which no input port has a `default_value`"
                ));
            }
        }
        Ok(done.into_iter().collect())
    }

    fn mechanisms(&self, time_step: Option<f64>) -> Outcome<Mechanisms<'a>> {
        let (order, mut known) = (self.order()?, Mechanisms::new());
        for _ in 0..MOST_ROUNDS {
            let mut is_settled = true;
            for &name in &order {
                let arrivals: Outcome<Vec<_>> =
                    self.links(name).iter().map(|link| self.arrival(link, &known)).collect();
                let converted = arrivals.and_then(|arrivals| {
                    node::mechanism(name, &self.graph.nodes[name], &arrivals, time_step)
                });
                let converted = within(format_args!("node `{name}`"), converted)?;
                is_settled &= known.get(name).is_some_and(|before| before.outputs == converted.outputs);
                known.insert(name, converted);
            }
            if is_settled {
                return Ok(known);
            }
        }
        Err("the shapes of what goes round a cycle keep changing".into())
    }
}
