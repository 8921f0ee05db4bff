//! Connects ports: projections, monitors and signals.

use std::collections::HashSet;

use super::Resolver;
use super::composition::Scope;
use super::input_ports::monitored;
use super::output_ports::OpenSignal;
use crate::document::NAME;
use crate::error::Result;
use crate::graph::{Afferent, ComponentId, Entry, InputPortId, Link, LinkKind, Node, PortId, Weights};
use crate::library::{MappingProjection, MaskOperation, MatrixOperation};
use crate::schema::{Reader, Stated};
use crate::{Choice, Path};

impl Resolver {
    pub(super) fn wire(
        &mut self,
        scope: &mut Scope,
        composition: &Reader,
        signals: &[OpenSignal],
    ) -> Result<()> {
        for index in 0..scope.nodes.len() {
            let Node::Mechanism(receiver) = scope.nodes[index] else { continue };
            for (port, stated) in monitored(&scope.readers[index]).iter().enumerate() {
                let sender = self.sender(&scope.path, stated)?;
                self.connect(scope, stated, sender, (receiver, port), None, false)?;
            }
        }
        let mut names: HashSet<Path> = scope.readers.iter().map(|node| node.path.clone()).collect();
        for stated in composition.items("projections") {
            self.projection(scope, stated, &mut names)?;
        }
        for signal in signals {
            signal.refuse_search_fields()?;
            for receiver in self.modulate(&scope.path, signal)? {
                let (from, to) = (scope.holders[&self.graph[signal.port].owner], scope.holders[&receiver]);
                scope.links.push(Link {
                    sender: signal.port,
                    receiver,
                    from,
                    to,
                    kind: LinkKind::Modulation,
                    feedback: false,
                });
            }
        }
        Ok(())
    }

    fn projection(&mut self, scope: &mut Scope, stated: Stated, names: &mut HashSet<Path>) -> Result<()> {
        let mut stated = stated.named_within(&scope.path)?;
        let ends = stated.open(MappingProjection::DEFINITION)?;
        let sender = self.sender(&scope.path, &ends.part("sender"))?;
        let receiver = self.receiver(&scope.path, &ends.part("receiver"))?;

        let (from, to) = (self.graph.path_of(self.graph[sender].owner), self.graph.path_of(receiver.0));
        if ends.get(NAME).is_none() {
            let stem = format!("{}_to_{}", from.name(), to.name());
            let numbered = (1..).map(|copy| format!("{stem}-{copy}"));
            let mut paths = [stem.clone()].into_iter().chain(numbered).map(|name| scope.path.join(&name));
            stated.path = paths.find(|path| !names.contains(path)).unwrap_or_default();
        }
        if !names.insert(stated.path.clone()) {
            return Err(stated.error("a node or another projection has this name"));
        }

        let reader = stated.open(MappingProjection::DEFINITION)?;
        let (rows, columns) = (self.graph[sender].width, self.next_socket_width(receiver));
        Resolver::require_matrix(
            &reader,
            rows,
            columns,
            &format!("to go from `{from}` (size {rows}) to `{to}` (size {columns})"),
        )?;
        let matrix = self.matrix(&reader, self.graph[receiver.0].component, [rows, columns])?;
        self.connect(scope, &stated, sender, receiver, matrix, reader.bool_or("feedback", false)?)
    }

    /// The component of a projection that states its matrix.
    fn matrix(
        &mut self,
        reader: &Reader,
        receiver: ComponentId,
        [rows, columns]: [usize; 2],
    ) -> Result<Option<ComponentId>> {
        if reader.get("matrix").is_none() {
            let unused = ["learnable", "learning_rate", "mask", "mask_operation", "normalize", "operation"];
            return reader.refuse(&unused, "has no effect without a `matrix`").map(|()| None);
        }
        let component = self.declare(reader, Some(receiver));
        self.fields(component, reader, &[], &[])?;
        if !reader.bool_or("learnable", true)? {
            self.unlearnable.insert(component);
        }
        let (operation, normalize) = (
            reader.choice_or("operation", MatrixOperation::DotProduct)?,
            reader.bool_or("normalize", false)?,
        );
        if operation == MatrixOperation::L0 && ![1, columns].contains(&rows) {
            return Err(reader.part("matrix").value_error("must be one row or square for L0"));
        }
        if operation != MatrixOperation::DotProduct || normalize {
            self.enter(component, "operation", Entry::Keyword(operation.keyword()));
            self.enter(component, "normalize", Entry::Bool(normalize));
        }
        match self.graph.parameter_of(component, "mask") {
            Some(mask) if ![1, rows * columns].contains(&self.graph[mask].value.values().len()) => {
                return Err(reader
                    .part("mask")
                    .value_error("must be one number, or have the shape of the `matrix`"));
            }
            Some(_) => {
                let operation = reader.choice_or("mask_operation", MaskOperation::Multiply)?;
                self.enter(component, "mask_operation", Entry::Keyword(operation.keyword()));
                self.graph.plastic.extend(self.graph.parameter_of(component, "matrix"));
            }
            None => reader.refuse(&["mask_operation"], "has no effect without a `mask`")?,
        }
        Ok(Some(component))
    }

    /// The length of what the next projection to a port has to bring.
    fn next_socket_width(&self, receiver: InputPortId) -> usize {
        let port = self.graph.input_port(receiver);
        port.arriving.get(port.afferents.len()).map_or(port.socket_width(), Vec::len)
    }

    /// Adds a projection to its receiver alone.
    pub(super) fn add_afferent(
        &mut self,
        stated: &Stated,
        sender: PortId,
        receiver: InputPortId,
        matrix: Option<ComponentId>,
        from_outside: bool,
    ) -> Result<()> {
        let (port, socket) = (self.graph.input_port(receiver), self.next_socket_width(receiver));
        if port.afferents.iter().any(|afferent| afferent.sender == sender) {
            return Err(
                stated.error(format!("`{}` already projects to `{}`", self.graph[sender].path, port.path))
            );
        }
        let default =
            if self.graph[sender].width == socket { Weights::Identity } else { Weights::Ones(socket) };
        let afferent = Afferent { sender, weights: matrix.map_or(default, Weights::Matrix), from_outside };
        self.graph.mechanisms[receiver.0.0].input_ports[receiver.1].afferents.push(afferent);
        Ok(())
    }

    fn connect(
        &mut self,
        scope: &mut Scope,
        stated: &Stated,
        sender: PortId,
        (receiver, port): InputPortId,
        matrix: Option<ComponentId>,
        feedback: bool,
    ) -> Result<()> {
        let (from, to) = (scope.holders[&self.graph[sender].owner], scope.holders[&receiver]);
        let from_outside = matches!(scope.nodes[to], Node::Composition(_));
        if from == to && from_outside {
            return Err(
                stated.error(format!("has both ends in `{}`, so it belongs there", scope.readers[to].path))
            );
        }
        self.add_afferent(stated, sender, (receiver, port), matrix, from_outside)?;
        scope.links.push(Link { sender, receiver, from, to, kind: LinkKind::Mapping, feedback });
        Ok(())
    }
}
