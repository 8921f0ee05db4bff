//! Connects ports: projections, monitors, and the targets of signals.

use std::collections::HashSet;

use super::Resolver;
use super::composition::Scope;
use super::input_ports::monitored;
use super::output_ports::OpenSignal;
use crate::document::NAME;
use crate::error::Result;
use crate::graph::{
    Afferent, ComponentId, Entry, Link, LinkKind, MechanismId, Modulator, Node, ParameterId, PortId, Weights,
};
use crate::library::{MappingProjection, Modulation};
use crate::path::{self, Path};
use crate::schema::{Reader, Stated};

type InputPortId = (MechanismId, usize);

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Parameter(ParameterId),
    Input(InputPortId),
    Output(PortId),
}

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
            let unused = [
                "allocation_samples",
                "intensity_cost_function",
                "adjustment_cost_function",
                "duration_cost_function",
            ];
            signal.reader.refuse(&unused, "has an effect only in a composition's `controller`")?;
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
        let wanted = ends.part("receiver");
        let receiver = (self.input_names.find("node or input port", wanted.text()?, &scope.path))
            .map_err(|message| wanted.error(message))?;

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
        let (rows, columns) =
            (self.graph[sender].width, self.graph[receiver.0].input_ports[receiver.1].default.len());
        Resolver::require_matrix(
            &reader,
            rows,
            columns,
            &format!("to go from `{from}` (size {rows}) to `{to}` (size {columns})"),
        )?;
        let mut matrix = None;
        if reader.get("matrix").is_some() {
            let component = self.declare(&reader, Some(self.graph[receiver.0].component));
            self.fields(component, &reader, &[], &[])?;
            matrix = Some(component);
        }
        self.connect(scope, &stated, sender, receiver, matrix, reader.flag_or("feedback", false)?)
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
        let (sender_path, width) = (self.graph[sender].path.clone(), self.graph[sender].width);
        let port = &mut self.graph.mechanisms[receiver.0].input_ports[port];
        if port.afferents.iter().any(|afferent| afferent.sender == sender) {
            return Err(stated.error(format!("`{sender_path}` already projects to `{}`", port.path)));
        }
        let default = if width == port.default.len() { Weights::Identity } else { Weights::Ones };
        port.afferents.push(Afferent {
            sender,
            weights: matrix.map_or(default, Weights::Matrix),
            from_outside,
        });
        scope.links.push(Link { sender, receiver, from, to, kind: LinkKind::Mapping, feedback });
        Ok(())
    }

    /// Attaches a signal to its targets, and gives the mechanism of each.
    pub(super) fn modulate(&mut self, scope: &Path, signal: &OpenSignal) -> Result<Vec<MechanismId>> {
        let targets = signal.reader.items("modulates");
        targets.iter().map(|stated| self.attach(scope, signal, stated)).collect()
    }

    fn attach(&mut self, scope: &Path, signal: &OpenSignal, stated: &Stated) -> Result<MechanismId> {
        let text = stated.text()?;
        let gating = signal.gating || self.is_full_path_of_port(scope, text);
        let target = match gating {
            true => self.gated(scope, text, signal.modulation),
            false => self.graph.parameter_within(scope, text).map(Target::Parameter),
        };
        // PsyNeuLink's gate takes the place of the parameter of a port's function, whatever that was.
        let modulation = match target {
            Ok(Target::Parameter(_)) if gating => Modulation::Override,
            _ => signal.modulation,
        };
        let signal_width = self.graph[signal.port].width;
        let (receiver, width, modulators) = match target.map_err(|message| stated.error(message))? {
            Target::Parameter(id) => {
                let receiver = self.graph.mechanism_of(self.graph[id].component);
                let parameter = &mut self.graph.parameters[id.0];
                let refused = || stated.error(format!("`{}` cannot be modulated", parameter.path));
                let receiver = receiver.filter(|_| parameter.modulable).ok_or_else(refused)?;
                (receiver, parameter.value.values().len(), &mut parameter.modulators)
            }
            Target::Input((receiver, port)) => {
                let port = &mut self.graph.mechanisms[receiver.0].input_ports[port];
                (receiver, port.default.len(), &mut port.gates)
            }
            Target::Output(id) => {
                let port = &mut self.graph.ports[id.0];
                (port.owner, port.width, &mut port.gates)
            }
        };
        if signal_width != 1 && signal_width != width {
            return Err(stated.error(format!(
                "the signal has {signal_width} numbers, but `{}` has {width}",
                stated.text()?
            )));
        }
        let modulator = Modulator { sender: signal.port, modulation };
        let both_override = |other: &Modulator| [other.modulation, modulation] == [Modulation::Override; 2];
        if modulators.contains(&modulator) {
            return Err(stated.error(format!("lists `{}` twice", stated.text()?)));
        }
        if modulators.iter().any(both_override) {
            return Err(stated.error(format!("another signal already overrides `{}`", stated.text()?)));
        }
        modulators.push(modulator);
        Ok(receiver)
    }

    fn is_full_path_of_port(&self, scope: &Path, text: &str) -> bool {
        let inputs =
            self.graph.mechanisms.iter().flat_map(|mechanism| &mechanism.input_ports).map(|port| &port.path);
        let mut ports = inputs.chain(self.graph.ports.iter().map(|port| &port.path));
        ports.any(|path| path.within(scope).is_some_and(|path| path.to_string() == text))
    }

    /// What a gating signal acts on: a port's value, or a parameter of the port's own function.
    fn gated(&self, scope: &Path, text: &str, modulation: Modulation) -> std::result::Result<Target, String> {
        let inputs = self.input_names.iter().map(|(path, id)| (path, Target::Input(id)));
        let outputs =
            self.graph.ports.iter().enumerate().map(|(id, port)| (&port.path, Target::Output(PortId(id))));
        let target = path::find("port", text, scope, inputs.chain(outputs))?;
        let Target::Output(port) = target else { return Ok(target) };
        let acts_on_parameter = matches!(modulation, Modulation::Multiplicative | Modulation::Additive);
        let Some(function) = self.graph[port].function.filter(|_| acts_on_parameter) else {
            return Ok(target);
        };
        let gateable = self.graph[function].fields.values().find_map(|entry| match *entry {
            Entry::Parameter(id) if self.graph[id].gated_by == Some(modulation) => {
                Some(Target::Parameter(id))
            }
            _ => None,
        });
        gateable.ok_or_else(|| format!("the function of `{text}` has no parameter for this kind of gating"))
    }
}
