//! Finds the quantity that a path names, for a probe to observe.

use std::ops::Range;

use psyforge_core::Path;
use psyforge_core::graph::{ComponentId, CompositionId, Graph, MechanismId, split_index};
use psyforge_lower::kernels::Observed;

use crate::{Error, Result, Simulator};

/// A port, a state field or a parameter.
#[derive(Clone, Debug)]
pub(super) struct Traced {
    pub path: String,
    pub observed: Observed,
    /// The component that it is part of.
    pub owner: ComponentId,
    /// Its units among the numbers that are observed.
    pub units: Range<usize>,
    /// For an input port, its value until its mechanism first runs.
    pub default: Vec<f64>,
}

impl Traced {
    /// An output port if `text` can name one, else a state field or an input port, and else a parameter. With `[i]` after
    /// it, one of its units.
    pub(super) fn find(simulator: &Simulator, text: &str) -> Result<Traced> {
        let (graph, (name, unit)) = (simulator.model.graph(), split_index(text));
        let whole = |path: &Path, observed, owner, width| Traced {
            path: path.to_string(),
            observed,
            owner,
            units: 0..width,
            default: Vec::new(),
        };
        let found = if let Ok(id) = graph.find_port(name) {
            whole(&graph[id].path, Observed::Port(id), graph[graph[id].owner].component, graph[id].width)
        } else {
            let mut all: Vec<(Path, Traced)> = input_ports(graph).collect();
            for (owner, path, width) in simulator.state_fields()? {
                let field = whole(&path, Observed::State(owner, path.name().into()), owner, width);
                all.push((path, field));
            }
            let ports = graph.ports.iter().map(|port| (port.path.clone(), None));
            let parameters = graph.parameters.iter().map(|parameter| (parameter.path.clone(), None));
            let listed = all.iter().enumerate().map(|(index, (path, _))| (path.clone(), Some(index)));
            let names: Vec<_> = listed.chain(ports).chain(parameters).collect();
            match (Graph::find_among("port, state or parameter", name, &names), graph.find_parameter(name)) {
                (Ok(Some(index)), _) => all.swap_remove(index).1,
                (_, Ok(target)) => {
                    let own = &graph[target.parameter];
                    whole(
                        &own.path,
                        Observed::Parameter(target.parameter),
                        own.component,
                        own.value.values().len(),
                    )
                }
                (Err(error), _) | (_, Err(error)) => return Err(error.into()),
            }
        };
        let (Some(unit), Range { start, end }) = (unit, found.units.clone()) else { return Ok(found) };
        if unit >= end - start {
            let (path, width) = (found.path, end - start);
            return Err(Error::Argument(format!(
                "`{text}` is out of range: `{path}` has {width} numbers, counted from 0"
            )));
        }
        Ok(Traced { path: format!("{}[{unit}]", found.path), units: start + unit..start + unit + 1, ..found })
    }

    /// The innermost composition that it is in.
    pub(super) fn composition(&self, graph: &Graph) -> CompositionId {
        let position = |id| graph.compositions.iter().position(|composition| composition.component == id);
        let found = std::iter::successors(Some(self.owner), |&id| graph[id].parent).find_map(position);
        found.map_or(graph.top_id(), CompositionId)
    }
}

fn input_ports(graph: &Graph) -> impl Iterator<Item = (Path, Traced)> {
    (0..graph.mechanisms.len()).map(MechanismId).flat_map(move |id| {
        let owner = graph[id].component;
        graph[id].input_ports.iter().scan(0, move |end, port| {
            let start = std::mem::replace(end, *end + port.default.len());
            let (path, default) = (port.path.to_string(), graph.mechanisms[id.0].default_input());
            Some((
                port.path.clone(),
                Traced { path, observed: Observed::Input, owner, units: start..*end, default },
            ))
        })
    })
}
