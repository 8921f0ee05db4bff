//! Resolves a composition's optimiser, and the route of its gradient.

use std::collections::HashSet;

use petgraph::algo::toposort;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};

use super::Resolver;
use super::composition::Scope;
use crate::error::{ModelError, Result};
use crate::graph::{Afferent, ComponentId, InputPort, MechanismId, Optimizer, ParameterId, PortId, Weights};
use crate::library::{NodeKind, Operation, OptimizerKind};
use crate::schema::Reader;

impl Resolver {
    pub(super) fn optimizer(&mut self, scope: &Scope, composition: &Reader) -> Result<Option<Optimizer>> {
        let Some(stated) = composition.get("optimizer") else { return Ok(None) };
        let (kind, reader) = stated.open_member(OptimizerKind::MEMBERS, Some(OptimizerKind::SGD))?;
        let pairs = self.samples_and_targets(scope, &reader)?;
        let route = self.gradient_route(scope, &reader, &pairs)?;
        let projections: Vec<_> =
            route.iter().flat_map(|&id| self.afferents(id)).filter_map(|each| self.learnable(each)).collect();
        for &id in &route {
            if let Some(obstacle) = self.obstacle(id, &route, &pairs) {
                return Err(reader.error(format!(
                    "cannot follow the gradient through `{}`: {obstacle}",
                    self.graph.path_of(id)
                )));
            }
            self.graph.mechanisms[id.0].is_trained = true;
        }
        for matrix in projections
            .iter()
            .filter_map(|&projection| self.graph.parameter_of(projection, "matrix"))
            .collect::<Vec<_>>()
        {
            if !self.graph[matrix].modulators.is_empty() || !self.graph.plastic.insert(matrix) {
                return Err(reader.error(format!(
                    "cannot train `{}`, which something else changes",
                    self.graph[matrix].path
                )));
            }
        }
        let component = self.declare(&reader, Some(scope.component));
        self.fields(component, &reader, &[], &[])?;
        let size = |name| {
            reader
                .get(name)
                .map(|stated| stated.count(1, i32::MAX as u64).map(|size| size as u32))
                .transpose()
        };
        let (minibatch_size, epoch_size) = (size("minibatch_size")?.unwrap_or(1), size("epoch_size")?);
        Ok(Some(Optimizer { component, kind, pairs, route, projections, minibatch_size, epoch_size }))
    }

    /// Refuses the `learning_rate` of a projection that no optimiser trains.
    pub(super) fn check_learning_rates(&self) -> Result<()> {
        let graph = &self.graph;
        let trained: HashSet<_> = graph
            .compositions
            .iter()
            .flat_map(|each| &each.optimizer)
            .flat_map(|each| &each.projections)
            .collect();
        let afferents = (0..graph.mechanisms.len()).flat_map(|id| self.afferents(MechanismId(id)));
        let mut idle = afferents.filter_map(|afferent| match afferent.weights {
            Weights::Matrix(projection) if !trained.contains(&projection) => {
                graph.parameter_of(projection, "learning_rate")
            }
            _ => None,
        });
        let refuse = |id: ParameterId| {
            ModelError::new("has no effect, since no `optimizer` trains this projection")
                .about(&graph[id].path, &graph[id].location)
        };
        idle.next().map_or(Ok(()), |id| Err(refuse(id)))
    }

    fn samples_and_targets(&self, scope: &Scope, reader: &Reader) -> Result<Vec<(PortId, PortId)>> {
        let (samples, targets) = (reader.items("samples"), reader.items("targets"));
        if samples.is_empty() || samples.len() != targets.len() {
            return Err(reader
                .part("targets")
                .error("needs one port for each of the `samples`, and at least one"));
        }
        let pair = |(sample, stated)| {
            let (sample, target) = (self.sender(&scope.path, sample)?, self.sender(&scope.path, stated)?);
            let [wanted, given] = [sample, target].map(|port| self.graph[port].width);
            match wanted == given {
                true => Ok((sample, target)),
                false => Err(stated.error(format!("has {given} numbers, but its sample has {wanted}"))),
            }
        };
        samples.iter().zip(&targets).map(pair).collect()
    }

    fn afferents(&self, id: MechanismId) -> impl Iterator<Item = &Afferent> {
        self.graph[id].input_ports.iter().flat_map(|port| &port.afferents)
    }

    fn learnable(&self, afferent: &Afferent) -> Option<ComponentId> {
        match afferent.weights {
            Weights::Matrix(projection) if !self.unlearnable.contains(&projection) => Some(projection),
            _ => None,
        }
    }

    /// The mechanisms between a learnable matrix and a sample, receivers first.
    fn gradient_route(
        &self,
        scope: &Scope,
        reader: &Reader,
        pairs: &[(PortId, PortId)],
    ) -> Result<Vec<MechanismId>> {
        let mut mechanisms: Vec<MechanismId> = scope.holders.keys().copied().collect();
        mechanisms.sort();
        let mut flow = DiGraphMap::<MechanismId, ()>::new();
        for &id in &mechanisms {
            flow.add_node(id);
            self.afferents(id)
                .for_each(|afferent| _ = flow.add_edge(self.graph[afferent.sender].owner, id, ()));
        }
        let trained =
            mechanisms.iter().filter(|&&id| self.afferents(id).any(|each| self.learnable(each).is_some()));
        let after: HashSet<_> = trained.flat_map(|&id| Dfs::new(&flow, id).iter(&flow)).collect();
        let samples = pairs.iter().map(|&(sample, _)| self.graph[sample].owner);
        let before: HashSet<_> =
            samples.flat_map(|id| Dfs::new(Reversed(&flow), id).iter(Reversed(&flow))).collect();
        mechanisms
            .iter()
            .filter(|id| !after.contains(id) || !before.contains(id))
            .for_each(|&id| _ = flow.remove_node(id));
        let order = toposort(&flow, None).map_err(|cycle| {
            reader.error(format!(
                "cannot follow the gradient round the cycle at `{}`",
                self.graph.path_of(cycle.node_id())
            ))
        })?;
        match order.is_empty() {
            true => Err(reader
                .error("has nothing to train: no learnable projection with a `matrix` leads to a sample")),
            false => Ok(order.into_iter().rev().collect()),
        }
    }

    /// What keeps a gradient from passing back through a mechanism.
    fn obstacle(
        &self,
        id: MechanismId,
        route: &[MechanismId],
        pairs: &[(PortId, PortId)],
    ) -> Option<&'static str> {
        let (graph, mechanism) = (&self.graph, &self.graph[id]);
        let read = route.iter().flat_map(|&other| self.afferents(other)).map(|afferent| afferent.sender);
        let mut own =
            read.chain(pairs.iter().map(|&(sample, _)| sample)).filter(|&port| graph[port].owner == id);
        let is_plain = |port: &InputPort| {
            port.function.is_none() && port.gates.is_empty() && port.combine == Operation::Sum
        };
        let obstacles = [
            (
                !matches!(mechanism.kind, NodeKind::ProcessingMechanism | NodeKind::TransferMechanism),
                "it is not a processing or transfer mechanism",
            ),
            (graph.function_of(mechanism.component, "integrator_function").is_some(), "it integrates"),
            (
                mechanism.value != mechanism.input_widths() && !graph.combines_ports(id),
                "its function changes the shape of its input",
            ),
            (
                self.afferents(id).any(|afferent| graph.compares(afferent)),
                "a projection to it is not a plain product",
            ),
            (!mechanism.input_ports.iter().all(is_plain), "an input port does more than add up"),
            (
                own.any(|port| graph[port].plain_part().is_none()),
                "an output port does more than pass its value on",
            ),
            (mechanism.is_trained, "another optimiser does"),
        ];
        obstacles.into_iter().find_map(|(found, obstacle)| found.then_some(obstacle))
    }
}
