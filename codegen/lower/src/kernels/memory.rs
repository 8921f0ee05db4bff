//! Finds the part of a model that noise reaches, and any state there that lasts from one trial to the next.

use std::collections::BTreeSet;

use psyforge_core::graph::{ComponentId, Graph, MechanismId, ParameterTarget, PortId};

use super::respond::{Response, dependence_on};
use crate::{LowerError, Options};

/// A mechanism that noise reaches, and whose state or learning can act on a later trial's response.
///
/// As in [`dependence`](super::dependence), a dependence that the passes cannot rule out counts as one.
pub fn noisy_memory(
    graph: &Graph,
    options: &Options,
    varied: &[ParameterTarget],
    response: Response,
) -> Result<Option<MechanismId>, LowerError> {
    let noisy = reached_by_noise(graph);
    let is_remembered = |mechanisms: &[MechanismId]| {
        let mut owners: Vec<String> =
            mechanisms.iter().map(|&id| format!("{}.", graph.path_of(id))).collect();
        if mechanisms
            .iter()
            .any(|&id| graph[id].learning.is_some() || graph[id].storage.is_some() || graph[id].is_trained)
        {
            owners.extend(graph.plastic.iter().map(|&id| graph[id].path.to_string()));
        }
        let dependence = dependence_on(graph, options, varied, response, |field| {
            owners.iter().any(|owner| field.path.starts_with(owner))
        });
        dependence.map(|dependence| dependence.on_history)
    };
    if noisy.is_empty() || !is_remembered(&noisy)? {
        return Ok(None);
    }
    // Each test lowers the model, so halve the suspects.
    let mut suspects = &noisy[..];
    while suspects.len() > 1 {
        let (first, second) = suspects.split_at(suspects.len() / 2);
        suspects = if is_remembered(first)? { first } else { second };
    }
    Ok(Some(suspects[0]))
}

/// The mechanisms that draw random numbers, and all that those feed or modulate.
pub fn reached_by_noise(graph: &Graph) -> Vec<MechanismId> {
    let mut is_noisy = vec![false; graph.mechanisms.len()];
    let drawing = (0..graph.components.len()).map(ComponentId).filter(|&id| graph[id].generator.is_some());
    drawing.filter_map(|id| graph.mechanism_of(id)).for_each(|id| is_noisy[id.0] = true);
    let links = links(graph);
    while let Some(&(_, receiver)) =
        links.iter().find(|&&(sender, receiver)| is_noisy[graph[sender].owner.0] && !is_noisy[receiver.0])
    {
        is_noisy[receiver.0] = true;
    }
    (0..graph.mechanisms.len()).filter(|&index| is_noisy[index]).map(MechanismId).collect()
}

/// The *frontier*: the ports through which the mechanisms without noise act on those that noise reaches.
pub(super) fn frontier(graph: &Graph) -> Vec<PortId> {
    let noisy = reached_by_noise(graph);
    let is_noisy = |id: MechanismId| noisy.binary_search(&id).is_ok();
    let crossing = links(graph)
        .into_iter()
        .filter(|&(sender, receiver)| is_noisy(receiver) && !is_noisy(graph[sender].owner));
    crossing.map(|(sender, _)| sender).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Each port that feeds, gates or modulates a mechanism, with that mechanism.
fn links(graph: &Graph) -> Vec<(PortId, MechanismId)> {
    let mut links = Vec::new();
    for id in (0..graph.mechanisms.len()).map(MechanismId) {
        for port in &graph[id].input_ports {
            links.extend(port.afferents.iter().map(|afferent| (afferent.sender, id)));
            links.extend(port.gates.iter().map(|gate| (gate.sender, id)));
        }
    }
    links.extend(graph.ports.iter().flat_map(|port| port.gates.iter().map(|gate| (gate.sender, port.owner))));
    for parameter in graph.parameters.iter().filter(|parameter| !parameter.modulators.is_empty()) {
        let owner = graph.mechanism_of(parameter.component);
        links.extend(parameter.modulators.iter().filter_map(|modulator| Some((modulator.sender, owner?))));
    }
    links
}
