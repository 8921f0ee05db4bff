//! Settles a mechanism's input ports: their names, their sizes and their functions.

use super::{Resolver, function};
use crate::document::Setting;
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, InputPort, InputPortId, MechanismId, PortId};
use crate::library::{self, NodeKind, Operation};
use crate::schema::{Reader, Stated};
use crate::{Path, limits};

/// The fields that name output ports to read, each of which gets an input port.
const MONITORS: [&str; 9] = [
    "monitor",
    "monitor_for_control",
    "monitor_for_gating",
    "sample",
    "target",
    "activation_input",
    "activation_output",
    "error_sources",
    "fields",
];

/// The output ports that a mechanism asks to read, whichever fields it does that with.
pub(super) fn monitored(reader: &Reader) -> Vec<Stated> {
    MONITORS.iter().flat_map(|name| reader.items(name)).collect()
}

impl Resolver {
    pub(super) fn sender(&self, scope: &Path, stated: &Stated) -> Result<PortId> {
        self.graph.port_within(scope, stated.text()?).map_err(|message| stated.error(message))
    }

    pub(super) fn receiver(&self, scope: &Path, stated: &Stated) -> Result<InputPortId> {
        self.input_names
            .find("node or input port", stated.text()?, scope)
            .map_err(|message| stated.error(message))
    }

    /// The default input of each port of a mechanism that monitors `senders`, if anything decides that.
    pub(super) fn default_input(&self, reader: &Reader, senders: &[PortId]) -> Result<Option<Vec<Vec<f64>>>> {
        match stated_defaults(reader)? {
            Some(defaults) if !senders.is_empty() && defaults.len() != senders.len() => {
                Err(reader.error(format!(
                    "monitors {} ports, so it needs as many input ports, not {}",
                    senders.len(),
                    defaults.len()
                )))
            }
            None if !senders.is_empty() => {
                let widths: Vec<usize> = senders.iter().map(|&sender| self.graph[sender].width).collect();
                if widths.iter().sum::<usize>() > limits::UNITS {
                    return Err(reader.error(format!("monitors more than {} units", limits::UNITS)));
                }
                Ok(Some(widths.into_iter().map(|width| vec![0.0; width]).collect()))
            }
            defaults => Ok(defaults),
        }
    }

    /// The input ports of the mechanism that is resolved next.
    pub(super) fn input_ports(
        &mut self,
        kind: NodeKind,
        reader: &Reader,
        component: ComponentId,
        defaults: Option<Vec<Vec<f64>>>,
    ) -> Result<Vec<InputPort>> {
        let usual = if kind.is_comparator() { 2 } else { 1 };
        let count = defaults.as_ref().map_or(reader.items("input_ports").len().max(usual), Vec::len);
        self.tally.mechanism(reader).and_then(|()| self.tally.ports(count, reader))?;
        let names = (0..count).map(|position| Setting::Text(default_name(kind, position)));
        let list = reader.get_or("input_ports", Setting::List(names.collect()));
        if list.items().len() != count {
            return Err(list.error(format!("lists {} ports, but the input has {count}", list.items().len())));
        }
        let id = MechanismId(self.graph.mechanisms.len());
        self.input_names.add(reader.path.clone(), (id, 0));
        let mut ports: Vec<InputPort> = Vec::new();
        for (position, stated) in list.items().into_iter().enumerate() {
            let mut port = stated.named_within(&reader.path)?.open(library::InputPort::DEFINITION)?;
            if kind == NodeKind::ContrastiveHebbianMechanism && position > 0 {
                port.preset("internal_only", true);
            }
            if self.input_names.has(&port.path) {
                return Err(port.error("two input ports have this name"));
            }
            let default = defaults.as_ref().map(|defaults| defaults[position].clone());
            ports.push(self.input_port(&port, component, default)?);
            self.input_names.add(port.path.clone(), (id, position));
            if port.get("variable").or(port.get("shadow_inputs")).is_some() {
                self.open_inputs.push(((id, position), port));
            }
        }
        Ok(ports)
    }

    fn input_port(
        &mut self,
        port: &Reader,
        mechanism: ComponentId,
        default: Option<Vec<f64>>,
    ) -> Result<InputPort> {
        let arriving: Vec<Vec<f64>> = match port.get("variable") {
            Some(stated) => checked_rows(stated, stated.numbers()?.rows().map(<[f64]>::to_vec).collect())?,
            None => vec![default.clone().unwrap_or(vec![0.0])],
        };
        let widths: Vec<usize> = arriving.iter().map(Vec::len).collect();
        if widths.len() > 1 {
            port.refuse(&["combine"], "has no effect when `variable` has a row for each projection")?;
        }
        let function = match port.get("function") {
            Some(stated) => {
                Some(self.function(function::open(stated, None)?, mechanism, Shape::Rows(widths.clone()))?)
            }
            None => port.refuse(&["variable"], "has no effect without a `function`").map(|()| None)?,
        };
        let width = function.map_or(widths[0], |function| self.output_of(function).iter().sum());
        self.tally.units(width, port)?;
        let default = default.unwrap_or(vec![0.0; width]);
        if default.len() != width {
            return Err(port
                .part("function")
                .error(format!("gives {width} numbers, but the port has {}", default.len())));
        }
        Ok(InputPort {
            path: port.path.clone(),
            default,
            arriving,
            function,
            shadows: None,
            combine: port.choice_or("combine", Operation::Sum)?,
            internal_only: port.bool_or("internal_only", false)?,
            afferents: Vec::new(),
            external: None,
            gates: Vec::new(),
        })
    }

    /// Gives each port its part of a trial's inputs, and checks what depends on that.
    pub(super) fn settle_inputs(&mut self) -> Result<()> {
        let open = std::mem::take(&mut self.open_inputs);
        let mut shadows = Vec::new();
        for (id, stated) in open.iter().filter_map(|(id, port)| Some((*id, port.get("shadow_inputs")?))) {
            let shadowed = self.receiver(&Path::default(), stated)?;
            self.graph.mechanisms[id.0.0].input_ports[id.1].shadows = Some(shadowed);
            shadows.push((id, shadowed, stated));
        }
        let mut offset = 0;
        for mechanism in self.graph.top().inputs.clone() {
            for port in
                self.graph.mechanisms[mechanism.0].input_ports.iter_mut().filter(|port| port.has_own_input())
            {
                port.external = Some(offset);
                offset += port.socket_width();
            }
        }
        for (id, shadowed, stated) in shadows {
            let (own, other) = (self.graph.input_port(id), self.graph.input_port(shadowed));
            let external = other
                .external
                .filter(|_| other.has_own_input() && other.socket_width() == own.socket_width());
            let message =
                format!("`{}` must take {} numbers of the model's inputs", other.path, own.socket_width());
            self.graph.mechanisms[id.0.0].input_ports[id.1].external =
                Some(external.ok_or_else(|| stated.error(message))?);
        }
        for (id, reader) in &open {
            let port = self.graph.input_port(*id);
            let (rows, arrivals) = (port.arriving.len(), port.afferents.len());
            if port.keeps_apart() && (arrivals != rows || port.external.is_some()) {
                let message = format!(
                    "has {rows} rows, so the port needs as many projections and no input from outside"
                );
                return Err(reader.part("variable").error(message));
            }
        }
        Ok(())
    }
}

fn default_name(kind: NodeKind, position: usize) -> String {
    match (kind, position) {
        (_, 0) if kind.is_comparator() => "SAMPLE".into(),
        (_, 1) if kind.is_comparator() => "TARGET".into(),
        (NodeKind::ContrastiveHebbianMechanism, 0) => "INPUT".into(),
        (NodeKind::ContrastiveHebbianMechanism, _) => "TARGET".into(),
        (NodeKind::ExternalMemoryMechanism, 0..3) => {
            ["QUERY", "COMBINED_SCORES", "MIN_NORM_INDEX"][position].into()
        }
        (NodeKind::EpisodicMemoryMechanism, _) => format!("FIELD_{position}_INPUT"),
        _ => format!("InputPort-{position}"),
    }
}

fn checked_rows(stated: &Stated, rows: Vec<Vec<f64>>) -> Result<Vec<Vec<f64>>> {
    check_widths(stated, &rows.iter().map(Vec::len).collect::<Vec<_>>()).map(|()| rows)
}

fn check_widths(stated: &Stated, widths: &[usize]) -> Result<()> {
    match widths.is_empty() || widths.contains(&0) || widths.iter().sum::<usize>() > limits::UNITS {
        true => {
            Err(stated.value_error(format!("must give from 1 to {} units, and no empty port", limits::UNITS)))
        }
        false => Ok(()),
    }
}

/// The default input of each port, if the mechanism states it or its shape.
fn stated_defaults(reader: &Reader) -> Result<Option<Vec<Vec<f64>>>> {
    let size = |stated: &Stated| stated.count(1, limits::UNITS as u64).map(|size| size as usize);
    let sizes = reader.items("input_shapes").iter().map(size).collect::<Result<Vec<_>>>()?;
    let default = reader.get("default_variable").map(Stated::numbers).transpose()?;
    let (field, widths) = match &default {
        Some(default) => ("default_variable", default.widths()),
        None if reader.get("input_shapes").is_some() => ("input_shapes", sizes.clone()),
        None => return Ok(None),
    };
    check_widths(&reader.part(field), &widths)?;
    if !sizes.is_empty() && sizes != widths {
        return Err(reader
            .part(field)
            .value_error(format!("has rows of lengths {widths:?}, but `input_shapes` is {sizes:?}")));
    }
    Ok(Some(match default {
        Some(default) => default.rows().map(<[f64]>::to_vec).collect(),
        None => widths.iter().map(|&width| vec![0.0; width]).collect(),
    }))
}
