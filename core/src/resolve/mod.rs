//! Checks a document, and resolves it into a [`Graph`].

mod candidates;
mod composition;
mod conditions;
mod controller;
mod decisions;
mod fields;
mod function;
mod input_ports;
mod layer;
mod learning;
mod mechanism;
mod modulation;
mod optimizer;
mod order;
mod output_ports;
mod readings;
mod references;
mod roles;
mod search;
mod standard_ports;
mod storage;
mod tally;
mod user_defined;
mod wiring;

use std::collections::{HashMap, HashSet};

use crate::Path;
use crate::document::{Location, NAME, Setting};
use crate::error::Result;
use crate::graph::{ComponentId, DecisionProcess, Graph, InputPortId};
use crate::library::NodeKind;
use crate::path::Names;
use crate::schema::{Reader, Stated};

#[derive(Default)]
struct Resolver {
    graph: Graph,
    /// The names of input ports. A node's name stands for its first.
    input_names: Names<InputPortId>,
    /// What each input port stated, where that can be settled only once the whole model is wired.
    open_inputs: Vec<(InputPortId, Reader)>,
    /// The projections that no optimiser may train.
    unlearnable: HashSet<ComponentId>,
    /// What names a part of the model that may not be resolved yet.
    references: Vec<references::Reference>,
    /// The process of each function that is one of the library's decision models.
    processes: HashMap<ComponentId, DecisionProcess>,
    tally: tally::Tally,
}

pub(crate) fn model(document: &Setting) -> Result<Graph> {
    let top = Stated { setting: document.clone(), location: Location::default(), path: Path::default() };
    let (kind, reader) = top.open_member(NodeKind::MEMBERS, Some(NodeKind::Composition))?;
    if kind != NodeKind::Composition {
        return Err(top.error("a model must be a Composition; put the mechanism in its `nodes`"));
    }
    reader.refuse(&["condition"], "has no effect on the outermost composition")?;
    let mut resolver = Resolver::default();
    let name = reader.part(NAME).text()?.to_owned();
    resolver.composition(name, &reader, None)?;
    resolver.settle_references()?;
    resolver.settle_inputs()?;
    resolver.check_learning_rates()?;
    resolver.declare_decisions();

    let mut graph = resolver.graph;
    if graph.top().outputs.is_empty() {
        return Err(reader.part("outputs").error("no node gives results; list those that should"));
    }
    for stated in reader.part("state").entries(&Path::default().join("state"))? {
        graph.state.insert(stated.path.name().into(), stated.numbers()?);
    }
    Ok(graph)
}
