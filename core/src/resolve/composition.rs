//! Resolves a composition, after those nested in it.

use std::collections::{HashMap, HashSet};

use super::conditions::Rules;
use super::input_ports::monitored;
use super::output_ports::OpenSignal;
use super::{Resolver, order};
use crate::error::Result;
use crate::graph::{ComponentId, Composition, CompositionId, Link, MechanismId, Node};
use crate::library::{NodeKind, SchedulingMode};
use crate::limits;
use crate::path::{Names, Path};
use crate::schema::{Reader, Stated};

/// A composition whose nodes are resolved, and whose projections are being added.
pub(super) struct Scope {
    pub path: Path,
    pub component: ComponentId,
    pub nodes: Vec<Node>,
    /// What each node stated.
    pub readers: Vec<Reader>,
    /// The node that is, or holds, each mechanism below the composition.
    pub holders: HashMap<MechanismId, usize>,
    pub links: Vec<Link>,
    names: Names<usize>,
}

impl Scope {
    /// The composition's own node that `stated` names.
    pub(super) fn node(&self, stated: &Stated) -> Result<usize> {
        self.names.find("node", stated.text()?, &self.path).map_err(|message| stated.error(message))
    }

    /// The same, if it names one.
    pub(super) fn named(&self, stated: &Stated) -> Option<usize> {
        self.names.get(stated.text().ok()?, &self.path)
    }

    /// Consideration sets as stated, which must hold every node once.
    fn stated_sets(&self, queue: &Stated) -> Result<Vec<Vec<usize>>> {
        let members =
            |set: &Stated| set.items().iter().map(|name| self.node(name)).collect::<Result<Vec<_>>>();
        let sets = queue.items().iter().map(members).collect::<Result<Vec<_>>>()?;
        let mut counts = vec![0; self.nodes.len()];
        sets.iter().flatten().for_each(|&node| counts[node] += 1);
        match counts.iter().position(|&count| count != 1) {
            Some(node) => Err(queue
                .error(format!("must list `{}` once, not {} times", self.readers[node].path, counts[node]))),
            None => Ok(sets),
        }
    }
}

impl Resolver {
    pub(super) fn composition(
        &mut self,
        name: String,
        reader: &Reader,
        parent: Option<ComponentId>,
    ) -> Result<CompositionId> {
        if reader.path.segments().len() > limits::NESTING {
            return Err(reader.error(format!("compositions are nested more than {} deep", limits::NESTING)));
        }
        if parent.is_some() {
            reader.refuse(&["state"], "belongs to the outermost composition")?;
        }
        let component = self.declare(reader, parent);
        let (mut scope, signals) = self.nodes(reader, component)?;
        self.wire(&mut scope, reader, &signals)?;
        let mut controller = self.controller(&scope, reader)?;
        self.attach_learning(&scope)?;
        self.attach_storage(&mut scope)?;
        let optimizer = self.optimizer(&scope, reader)?;
        self.mark_learning_nodes(&scope, reader, optimizer.as_ref())?;

        let names: Vec<&str> = scope.readers.iter().map(|node| node.path.name()).collect();
        let mut order = order::arrange(&names, &mut scope.links);
        let is_exact =
            reader.choice_or("scheduling_mode", SchedulingMode::Standard)? == SchedulingMode::ExactTime;
        if let Some(queue) = reader.get("consideration_queue") {
            order.sets = scope.stated_sets(queue)?;
            if is_exact && order.sets.len() > 1 {
                return Err(queue.error("cannot have several sets in exact time, where all nodes are in one"));
            }
        } else if is_exact {
            order.sets = vec![order.sets.concat()];
            order.sets[0].sort_by_key(|&node| names[node]);
        }
        let Rules { conditions, accesses, termination, termination_name, run_termination } =
            self.conditions(&scope, reader, &order, controller.as_mut())?;
        let inputs = self.inputs(&scope, reader, &order)?;
        let outputs = self.outputs(&scope, reader, &order, controller.as_ref())?;

        // In a projection, a nested composition stands for its first input or output port.
        if let Some(&first) = inputs.first() {
            self.input_names.add(reader.path.clone(), (first, 0));
        }
        if let Some(&first) = outputs.first() {
            self.graph.port_names.add(reader.path.clone(), first);
        }
        let (Scope { nodes, links, .. }, sets) = (scope, order.sets);
        self.graph.compositions.push(Composition {
            name,
            component,
            nodes,
            links,
            sets,
            conditions,
            accesses,
            termination,
            termination_name,
            run_termination,
            inputs,
            outputs,
            controller,
            optimizer,
        });
        Ok(self.graph.top_id())
    }

    fn nodes(&mut self, composition: &Reader, component: ComponentId) -> Result<(Scope, Vec<OpenSignal>)> {
        let (kinds, mut readers) = open_nodes(composition)?;
        let mut nodes = vec![None; readers.len()];
        let (mut holders, mut signals) = (HashMap::new(), Vec::new());

        let (path, mut names) = (composition.path.clone(), Names::default());
        readers.iter().enumerate().for_each(|(index, reader)| names.add(reader.path.clone(), index));

        // A mechanism that monitors ports takes their sizes, so it waits until they are resolved.
        let monitors: Vec<Vec<Stated>> = readers.iter().map(monitored).collect();
        let owners =
            |monitors: &Vec<Stated>| monitors.iter().filter_map(|port| owner(port, &path, &names)).collect();
        let awaited: Vec<Vec<usize>> = monitors.iter().map(owners).collect();
        let mut waiting: Vec<usize> = (0..readers.len()).collect();
        waiting.sort_by_key(|&index| !monitors[index].is_empty());
        let mut is_stuck = false;
        while !waiting.is_empty() {
            let mut blocked = Vec::new();
            for &index in &waiting {
                // Seeking a port that is not there yet is slow, so that comes last.
                let may_be_ready = is_stuck || awaited[index].iter().all(|&owner| nodes[owner].is_some());
                let port = |name: &Stated| self.graph.port_names.get(name.text().ok()?, &path);
                let senders =
                    may_be_ready.then(|| monitors[index].iter().map(port).collect::<Option<Vec<_>>>());
                let Some(senders) = senders.flatten() else {
                    blocked.push(index);
                    continue;
                };
                let (reader, first) = (&mut readers[index], self.graph.mechanisms.len());
                nodes[index] = Some(match kinds[index] {
                    NodeKind::Composition => Node::Composition(self.composition(
                        reader.path.name().into(),
                        reader,
                        Some(component),
                    )?),
                    kind => {
                        let (id, own_signals) = self.mechanism(kind, reader, component, &senders)?;
                        signals.extend(own_signals);
                        Node::Mechanism(id)
                    }
                });
                holders.extend((first..self.graph.mechanisms.len()).map(|id| (MechanismId(id), index)));
            }
            if is_stuck && blocked.len() == waiting.len() {
                // One that waits for no other is the cause, unless they wait in a ring.
                let cause =
                    blocked.iter().find(|&&index| awaited[index].iter().all(|&owner| nodes[owner].is_some()));
                monitors[*cause.unwrap_or(&blocked[0])]
                    .iter()
                    .try_for_each(|name| self.sender(&path, name).map(drop))?;
            }
            (is_stuck, waiting) = (blocked.len() == waiting.len(), blocked);
        }
        let nodes = nodes.into_iter().flatten().collect();
        Ok((Scope { path, component, nodes, readers, holders, links: Vec::new(), names }, signals))
    }
}

/// The node of a composition with whose name that of a port starts.
fn owner(port: &Stated, scope: &Path, nodes: &Names<usize>) -> Option<usize> {
    nodes.at(&scope.join(Path::parse(port.text().ok()?)?.segments().first()?))
}

fn open_nodes(composition: &Reader) -> Result<(Vec<NodeKind>, Vec<Reader>)> {
    let list = composition.items("nodes");
    if list.is_empty() {
        return Err(composition.part("nodes").error("a composition needs at least one node"));
    }
    let mut names = HashSet::new();
    let open = |stated: Stated| {
        let (kind, reader) = stated.named_within(&composition.path)?.open_member(NodeKind::MEMBERS, None)?;
        if kind == NodeKind::OptimizationControlMechanism {
            return Err(
                reader.error("runs outside the scheduler, so it goes in `controller` and not in `nodes`")
            );
        }
        if !names.insert(reader.path.clone()) {
            return Err(reader.error("two nodes have this name"));
        }
        Ok((kind, reader))
    };
    list.into_iter().map(open).collect()
}
