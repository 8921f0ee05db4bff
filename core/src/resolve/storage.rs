//! Resolves mechanisms that store entries in the matrices of projections.

use super::Resolver;
use super::composition::Scope;
use crate::error::Result;
use crate::graph::{ComponentId, Link, LinkKind, MechanismId, Node, ParameterId, PortId, Storage, Weights};
use crate::library::NodeKind;
use crate::schema::{Reader, Stated};

impl Resolver {
    /// Resolves a storage mechanism's own fields, and gives the items of its value.
    pub(super) fn storage_fields(
        &mut self,
        reader: &Reader,
        id: ComponentId,
        units: &[usize],
    ) -> Result<Vec<usize>> {
        let [fields, projections] = ["fields", "retrieval_projections"].map(|name| reader.items(name).len());
        if fields == 0 || projections != fields {
            let message = "needs one projection for each of the `fields`, and at least one";
            return Err(reader.part("retrieval_projections").error(message));
        }
        self.fields(id, reader, units, &[])?;
        if self
            .graph
            .parameter_of(id, "field_weights")
            .is_some_and(|id| self.graph[id].value.values().len() != fields)
        {
            return Err(reader
                .part("field_weights")
                .error(format!("needs one number for each of {fields} fields")));
        }
        self.generator(id, reader, fields + reader.items("match_projections").len())?;
        Ok(vec![1])
    }

    /// Ties each storage mechanism to its matrices, now that the projections are known.
    pub(super) fn attach_storage(&mut self, scope: &mut Scope) -> Result<()> {
        for node in 0..scope.nodes.len() {
            let Node::Mechanism(id) = scope.nodes[node] else { continue };
            if self.graph[id].kind == NodeKind::EMStorageMechanism {
                self.graph.mechanisms[id.0].storage = Some(self.storage(scope, node, id)?);
            }
        }
        Ok(())
    }

    fn storage(&mut self, scope: &mut Scope, node: usize, id: MechanismId) -> Result<Storage> {
        let [rows, columns] =
            ["retrieval_projections", "match_projections"].map(|name| scope.readers[node].items(name));
        let mut storage = Storage { capacity: 0, by_column: Vec::new(), by_row: Vec::new() };
        for (stated, width) in rows.iter().zip(self.graph[id].input_widths()) {
            let (matrix, sender) = self.stored_matrix(scope, node, id, stated)?;
            if storage.by_row.is_empty() {
                storage.capacity = self.graph[sender].width;
            }
            self.require_shape(stated, matrix, storage.capacity, width)?;
            storage.by_row.push(matrix);
        }
        for stated in &columns {
            let (matrix, sender) = self.stored_matrix(scope, node, id, stated)?;
            self.require_shape(stated, matrix, self.graph[sender].width, storage.capacity)?;
            storage.by_column.push((matrix, sender));
        }
        Ok(storage)
    }

    /// The matrix and the sender of a projection, whose receiver is to run before the storage mechanism.
    fn stored_matrix(
        &mut self,
        scope: &mut Scope,
        node: usize,
        id: MechanismId,
        stated: &Stated,
    ) -> Result<(ParameterId, PortId)> {
        let graph = &self.graph;
        let projection = |matrix: ParameterId| {
            let receiver = graph.mechanism_of(graph[matrix].component)?;
            let mut afferents = graph[receiver].input_ports.iter().flat_map(|port| &port.afferents);
            let own = afferents
                .find(|each| matches!(each.weights, Weights::Matrix(id) if id == graph[matrix].component))?;
            Some((matrix, own.sender, receiver))
        };
        let found = graph
            .parameter_within(&scope.path, &format!("{}.matrix", stated.text()?))
            .ok()
            .and_then(projection);
        let (matrix, sender, receiver) =
            found.ok_or_else(|| stated.error("must name a projection with a `matrix`"))?;
        let (after, from) = (graph[receiver].output_ports[0], scope.holders[&receiver]);
        if !graph[matrix].modulators.is_empty() || !self.graph.plastic.insert(matrix) {
            return Err(stated.error("has a matrix that something else changes"));
        }
        scope.links.push(Link {
            sender: after,
            receiver: id,
            from,
            to: node,
            kind: LinkKind::Mapping,
            feedback: false,
        });
        Ok((matrix, sender))
    }

    fn require_shape(&self, stated: &Stated, matrix: ParameterId, rows: usize, columns: usize) -> Result<()> {
        match &self.graph[matrix].value {
            value if value.widths() == vec![columns; rows] => Ok(()),
            value => {
                Err(stated
                    .error(format!("must have a {rows}x{columns} matrix, not {}", value.describe_shape())))
            }
        }
    }
}
