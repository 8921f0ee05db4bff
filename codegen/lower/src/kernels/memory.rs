//! Finds noisy state that lasts from one trial to the next, which the data does not show.

use psyforge_core::graph::{ComponentId, Graph, MechanismId, ParameterTarget};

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
fn reached_by_noise(graph: &Graph) -> Vec<MechanismId> {
    let mechanisms = || (0..graph.mechanisms.len()).map(MechanismId);
    let mut is_noisy = vec![false; graph.mechanisms.len()];
    let drawing = (0..graph.components.len()).map(ComponentId).filter(|&id| graph[id].generator.is_some());
    drawing.filter_map(|id| graph.mechanism_of(id)).for_each(|id| is_noisy[id.0] = true);

    let fed = mechanisms().flat_map(|id| {
        graph[id]
            .input_ports
            .iter()
            .flat_map(|port| &port.afferents)
            .map(move |afferent| (afferent.sender, id))
    });
    let modulated =
        graph.parameters.iter().filter(|parameter| !parameter.modulators.is_empty()).flat_map(|parameter| {
            let owner = graph.mechanism_of(parameter.component);
            parameter.modulators.iter().filter_map(move |modulator| Some((modulator.sender, owner?)))
        });
    let links: Vec<_> =
        fed.chain(modulated).map(|(sender, receiver)| (graph[sender].owner.0, receiver.0)).collect();
    while let Some(&(_, receiver)) =
        links.iter().find(|&&(sender, receiver)| is_noisy[sender] && !is_noisy[receiver])
    {
        is_noisy[receiver] = true;
    }
    mechanisms().filter(|id| is_noisy[id.0]).collect()
}
