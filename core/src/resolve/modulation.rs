//! Attaches signals to the parameters and ports that they modulate.

use super::output_ports::OpenSignal;
use super::{Resolver, function};
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{
    Component, ComponentId, Entry, Function, InputPortId, MechanismId, Modulator, ParameterId, PortId,
};
use crate::library::{ControlProjection, GatingProjection, Modulation};
use crate::path::{self, Path};
use crate::schema::{Reader, Stated};

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Parameter(ParameterId),
    Input(InputPortId),
    Output(PortId),
}

impl Resolver {
    /// Attaches a signal to its targets, and gives the mechanism of each.
    pub(super) fn modulate(&mut self, scope: &Path, signal: &OpenSignal) -> Result<Vec<MechanismId>> {
        let mut targets: Vec<_> =
            signal.reader.items("modulates").into_iter().map(|stated| (stated, None)).collect();
        for stated in signal.reader.items("projections") {
            let definition =
                if signal.gating { GatingProjection::DEFINITION } else { ControlProjection::DEFINITION };
            let projection = stated.named_within(&signal.reader.path)?.open(definition)?;
            targets.push((projection.part("receiver"), Some(self.projection_function(signal, &projection)?)));
        }
        let attach = |(stated, function): (Stated, _)| {
            let text = stated.text()?;
            let target = match signal.gating || self.is_full_path_of_port(scope, text) {
                true => self.gated(scope, text, signal.modulation),
                false => self.graph.parameter_within(scope, text).map(Target::Parameter),
            };
            let modulator = Modulator { sender: signal.port, modulation: signal.modulation, function };
            target
                .and_then(|target| self.attach(modulator, target, text))
                .map_err(|message| stated.error(message))
        };
        targets.into_iter().map(attach).collect()
    }

    /// The function of a signal's projection. It runs with the receiver, so no signal can reach its parameters.
    fn projection_function(&mut self, signal: &OpenSignal, projection: &Reader) -> Result<ComponentId> {
        let (stated, port) = (projection.part("function"), &self.graph[signal.port]);
        let (owner, input) = (self.graph[port.owner].component, Shape::Vector(port.width));
        if self.graph.components.iter().any(|other| other.path == stated.path) {
            return Err(projection.error("two projections have this name"));
        }
        let first_parameter = self.graph.parameters.len();
        let id = self.function(function::open(&stated, None)?, owner, input)?;
        let is_impure = |part: &Component| {
            part.generator.is_some() || part.function.as_ref().is_some_and(Function::keeps_state)
        };
        if self.graph.components[id.0..].iter().any(is_impure) {
            return Err(stated.error("must keep no state and draw nothing; give that to the signal"));
        }
        self.graph.parameters[first_parameter..].iter_mut().for_each(|parameter| parameter.modulable = false);
        Ok(id)
    }

    /// Makes a signal override a parameter, and gives the parameter's mechanism.
    pub(super) fn override_parameter(
        &mut self,
        sender: PortId,
        id: ParameterId,
    ) -> std::result::Result<MechanismId, String> {
        let name = self.graph[id].path.to_string();
        self.attach(
            Modulator { sender, modulation: Modulation::Override, function: None },
            Target::Parameter(id),
            &name,
        )
    }

    fn attach(
        &mut self,
        modulator: Modulator,
        target: Target,
        name: &str,
    ) -> std::result::Result<MechanismId, String> {
        let signal_width = modulator
            .function
            .map_or(self.graph[modulator.sender].width, |function| self.output_of(function).iter().sum());
        let (receiver, width, modulators) = match target {
            Target::Parameter(id) => {
                let receiver = self.graph.mechanism_of(self.graph[id].component);
                let parameter = &mut self.graph.parameters[id.0];
                let refused = || format!("`{}` cannot be modulated", parameter.path);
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
            return Err(format!("the signal has {signal_width} numbers, but `{name}` has {width}"));
        }
        if modulators.iter().any(|other| other.sender == modulator.sender) {
            return Err(format!("lists `{name}` twice"));
        }
        if modulators
            .iter()
            .any(|other| [other.modulation, modulator.modulation] == [Modulation::Override; 2])
        {
            return Err(format!("another signal already overrides `{name}`"));
        }
        modulators.push(modulator);
        Ok(receiver)
    }

    /// Each port by its path, and as `node.input_ports.name` or `node.output_ports.name`, should two share that.
    fn port_paths(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<(Path, Target)> {
        let mut paths = Vec::new();
        for (index, mechanism) in self.graph.mechanisms.iter().enumerate() {
            let owner = &self.graph[mechanism.component].path;
            if !is_wanted(owner) {
                continue;
            }
            let inputs = mechanism.input_ports.iter().enumerate().map(|(position, port)| {
                (&port.path, "input_ports", Target::Input((MechanismId(index), position)))
            });
            let outputs = mechanism
                .output_ports
                .iter()
                .map(|&id| (&self.graph[id].path, "output_ports", Target::Output(id)));
            for (path, list, target) in inputs.chain(outputs) {
                paths.extend([(path.clone(), target), (owner.join(list).join(path.name()), target)]);
            }
        }
        paths
    }

    fn is_full_path_of_port(&self, scope: &Path, text: &str) -> bool {
        let Some(wanted) = Path::parse(text) else { return false };
        let wanted = wanted.segments().iter().fold(scope.clone(), |path, name| path.join(name));
        let ports = self.port_paths(|owner| wanted.segments().starts_with(owner.segments()));
        ports.iter().any(|(path, _)| *path == wanted)
    }

    /// What a gating signal acts on: a port's value, or a parameter of the port's own function.
    fn gated(
        &mut self,
        scope: &Path,
        text: &str,
        modulation: Modulation,
    ) -> std::result::Result<Target, String> {
        let ports = self.port_paths(|_| true);
        let mut names: Vec<_> = self.input_names.iter().map(|(path, id)| (path, Target::Input(id))).collect();
        names.extend(ports.iter().map(|(path, target)| (path, *target)));
        // `find` takes neighbours that name one thing for one.
        names.sort_by_key(|(_, target)| match *target {
            Target::Input((mechanism, position)) => (Some(mechanism), position),
            Target::Output(PortId(position)) | Target::Parameter(ParameterId(position)) => (None, position),
        });
        let target = path::find("port", text, scope, names.into_iter())?;
        let function = match target {
            Target::Input(port) => self.graph.input_port(port).function,
            Target::Output(port) => self.graph[port].function,
            Target::Parameter(_) => None,
        };
        let modulation =
            if modulation == Modulation::AdditiveProduct { Modulation::Additive } else { modulation };
        let acts_on_parameter = matches!(modulation, Modulation::Multiplicative | Modulation::Additive);
        let Some(function) = function.filter(|_| acts_on_parameter) else { return Ok(target) };
        let gateable = self.graph[function].fields.values().find_map(|entry| match *entry {
            Entry::Parameter(id) if self.graph[id].gated_by == Some(modulation) => Some(id),
            _ => None,
        });
        let id = gateable
            .ok_or_else(|| format!("the function of `{text}` has no parameter for this kind of gating"))?;
        self.graph.gated.insert(id);
        Ok(Target::Parameter(id))
    }
}
