//! Resolves learning mechanisms, and decides which nodes serve only learning.

use super::Resolver;
use super::composition::Scope;
use crate::error::Result;
use crate::graph::{ComponentId, Entry, Learning, MechanismId, Node, Optimizer, ParameterId};
use crate::library::{LearningKind, LearningTime, NodeKind, TrainingLoss};
use crate::schema::{Reader, Stated};
use crate::{Choice, Path};

fn open_rule(mechanism: &Reader) -> Result<(LearningKind, Reader)> {
    mechanism.part("function").open_member(LearningKind::MEMBERS, Some(LearningKind::BackPropagation))
}

fn is_hebbian(kind: LearningKind) -> bool {
    matches!(kind, LearningKind::Hebbian | LearningKind::ContrastiveHebbian)
}

impl Resolver {
    /// Resolves a learning mechanism's rule, and gives the items of its value: the change, and any error.
    pub(super) fn learning_rule(
        &mut self,
        mechanism: &Reader,
        owner: ComponentId,
        units: &[usize],
    ) -> Result<Vec<usize>> {
        let (kind, reader) = open_rule(mechanism)?;
        let rule = self.declare(&reader, Some(owner));
        self.fields(rule, &reader, &[], &[])?;
        self.enter(owner, "function", Entry::Function(rule));
        if let Some(stated) = reader.get("loss_spec") {
            let keyword = stated.keyword(&TrainingLoss::KEYWORDS[..2])?;
            self.enter(rule, "loss_spec", Entry::Keyword(keyword));
        }
        let (value, rates) = match (kind, units) {
            (_, &[input, ..]) if is_hebbian(kind) => {
                mechanism
                    .refuse(&["activation_output", "error_sources"], "has no effect on a Hebbian rule")?;
                (vec![input * input], [1, input, input * input])
            }
            _ if mechanism.get("activation_output").is_none() || units.len() < 3 => {
                return Err(
                    mechanism.error(format!("{} needs `activation_output` and `error_sources`", kind.name()))
                );
            }
            (LearningKind::BackPropagation, _) => (vec![units[0] * units[1], units[1]], [1; 3]),
            _ if units[2..].iter().any(|&error| error != 1 && error != units[1]) => {
                return Err(mechanism
                    .part("error_sources")
                    .error("must give one number, or one for each unit"));
            }
            _ => (vec![units[1]; 2], [1, units[1], units[1]]),
        };
        match reader.get("learning_rate").map(Stated::numbers).transpose()? {
            Some(rate) if !rates.contains(&rate.values().len()) => {
                Err(reader.part("learning_rate").error(format!("cannot be {} here", rate.describe_shape())))
            }
            _ => Ok(value),
        }
    }

    /// Ties each learning mechanism to its matrix, now that the projections are known.
    pub(super) fn attach_learning(&mut self, scope: &Scope) -> Result<()> {
        let learners = scope.nodes.iter().zip(&scope.readers).filter_map(|(node, reader)| match *node {
            Node::Mechanism(id) if self.graph[id].kind == NodeKind::LearningMechanism => Some((id, reader)),
            _ => None,
        });
        // One that passes an error on was resolved before those that read it.
        let mut learners: Vec<_> = learners.collect();
        learners.sort_by_key(|(id, _)| *id);
        for (id, reader) in learners {
            let learning = self.learning(&scope.path, id, reader)?;
            self.graph.plastic.insert(learning.matrix);
            self.graph.mechanisms[id.0].learning = Some(learning);
        }
        Ok(())
    }

    fn learning(&self, scope: &Path, id: MechanismId, reader: &Reader) -> Result<Learning> {
        let (graph, mechanism, (kind, _)) = (&self.graph, &self.graph[id], open_rule(reader)?);
        let stated = reader.part("learned_projection");
        let matrix =
            (graph.parameter_within(scope, &format!("{}.matrix", stated.text()?))).map_err(|cause| {
                stated.error(format!(
                    "must name a projection or a recurrent mechanism with a `matrix`: {cause}"
                ))
            })?;
        let owner = graph.mechanism_of(graph[matrix].component);
        let is_recurrent = owner.is_some_and(|owner| graph[owner].component == graph[matrix].component);
        if graph[graph[matrix].component].function.is_some() || !graph[matrix].modulators.is_empty() {
            return Err(stated.error(format!(
                "`{}` is a function's or is modulated, so it cannot be learnt",
                graph[matrix].path
            )));
        }

        let (units, shape) = (mechanism.input_widths(), |id: ParameterId| graph[id].value.widths());
        let fitting = match kind {
            LearningKind::BackPropagation => vec![vec![units[1]; units[0]]],
            _ if is_hebbian(kind) => vec![vec![units[0]; units[0]]],
            _ => vec![vec![units[1]; units[1]], vec![1; units[1]]],
        };
        if !fitting.contains(&shape(matrix)) {
            let found = graph[matrix].value.describe_shape();
            return Err(
                stated.error(format!("has {found}, which does not fit activations of sizes {units:?}"))
            );
        }
        let senders: Vec<_> = mechanism.input_ports.iter().map(|port| port.afferents[0].sender).collect();
        let mut error_matrices = Vec::new();
        for &sender in senders.iter().skip(2).filter(|_| kind == LearningKind::BackPropagation) {
            let through = graph[graph[sender].owner].learning.as_ref().map(|learning| learning.matrix);
            let width = graph[sender].width;
            if through.map_or(width != units[1], |matrix| shape(matrix) != vec![width; units[1]]) {
                let message = format!(
                    "`{}` does not fit the {} units of `activation_output`",
                    graph[sender].path, units[1]
                );
                return Err(reader.part("error_sources").error(message));
            }
            error_matrices.push(through);
        }
        let usual = if is_recurrent { LearningTime::Online } else { LearningTime::After };
        Ok(Learning {
            kind,
            matrix,
            time: reader.choice_or("learning_enabled", usual)?,
            signal: mechanism.output_ports[mechanism.value.len() - 1],
            activation_output: senders.get(1).copied(),
            error_matrices,
        })
    }

    /// Marks the nodes that run only while learning is on.
    pub(super) fn mark_learning_nodes(
        &mut self,
        scope: &Scope,
        composition: &Reader,
        optimizer: Option<&Optimizer>,
    ) -> Result<()> {
        let nodes = match composition.get("learning_nodes") {
            Some(list) => list.items().iter().map(|stated| scope.node(stated)).collect::<Result<Vec<_>>>()?,
            None => self.default_learning_nodes(scope, optimizer),
        };
        for node in nodes {
            match scope.nodes[node] {
                Node::Mechanism(id) => self.graph.mechanisms[id.0].serves_learning = true,
                Node::Composition(_) => {
                    return Err(composition.part("learning_nodes").error("can list only mechanisms"));
                }
            }
        }
        Ok(())
    }

    fn default_learning_nodes(&self, scope: &Scope, optimizer: Option<&Optimizer>) -> Vec<usize> {
        let graph = &self.graph;
        let mechanisms = scope.nodes.iter().enumerate().filter_map(|(node, own)| match *own {
            Node::Mechanism(id) => Some((node, id)),
            Node::Composition(_) => None,
        });
        let readers =
            |node: usize| scope.links.iter().filter(move |link| link.from == node).map(|link| link.receiver);
        let teaches = |node: usize, id: MechanismId| {
            let is_error_source =
                graph[id].kind.is_objective() && readers(node).any(|reader| graph[reader].learning.is_some());
            graph[id].learning.is_some() || is_error_source
        };
        let teachers: Vec<_> = mechanisms.clone().filter(|&(node, id)| teaches(node, id)).collect();
        let comparators =
            teachers.iter().map(|&(_, id)| &graph[id]).filter(|teacher| teacher.kind.is_comparator());
        let compared = comparators
            .flat_map(|comparator| &comparator.input_ports[1].afferents)
            .map(|afferent| afferent.sender);
        let trained_on =
            optimizer.into_iter().flat_map(|optimizer| &optimizer.pairs).map(|&(_, target)| target);
        let targets: Vec<MechanismId> = compared.chain(trained_on).map(|port| graph[port].owner).collect();
        let gives_only_targets = |&(node, id): &(usize, MechanismId)| {
            let unfed = scope.links.iter().all(|link| link.to != node);
            targets.contains(&id)
                && unfed
                && readers(node).all(|reader| teachers.iter().any(|&(_, id)| id == reader))
        };
        mechanisms.filter(gives_only_targets).chain(teachers.iter().copied()).map(|(node, _)| node).collect()
    }
}
