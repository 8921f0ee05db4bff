//! Settles how many input ports a mechanism has, and their names and sizes.

use super::Resolver;
use crate::error::Result;
use crate::graph::{InputPort, PortId};
use crate::library::{self, Operation};
use crate::schema::{Reader, Stated};
use crate::{Path, limits};

/// The output ports that a mechanism asks to read, whichever field it does that with.
pub(super) fn monitored(reader: &Reader) -> Vec<Stated> {
    ["monitor", "monitor_for_control", "monitor_for_gating"]
        .iter()
        .flat_map(|name| reader.items(name))
        .collect()
}

impl Resolver {
    pub(super) fn sender(&self, scope: &Path, stated: &Stated) -> Result<PortId> {
        self.graph.port_within(scope, stated.text()?).map_err(|message| stated.error(message))
    }

    /// The input ports of a mechanism that monitors `senders`.
    pub(super) fn input_ports(&self, reader: &Reader, senders: &[PortId]) -> Result<Vec<InputPort>> {
        let named = reader.items("input_ports");
        let defaults = match stated_defaults(reader)? {
            Some(defaults) if !senders.is_empty() && defaults.len() != senders.len() => {
                let message = format!(
                    "monitors {} ports, so it needs as many input ports, not {}",
                    senders.len(),
                    defaults.len()
                );
                return Err(reader.error(message));
            }
            Some(defaults) => defaults,
            None if senders.is_empty() => vec![vec![0.0]; named.len().max(1)],
            None => senders.iter().map(|&sender| vec![0.0; self.graph[sender].width]).collect(),
        };
        if reader.get("input_ports").is_some() && named.len() != defaults.len() {
            let message = format!("lists {} ports, but the input has {}", named.len(), defaults.len());
            return Err(reader.part("input_ports").error(message));
        }

        let mut ports: Vec<InputPort> = Vec::new();
        for (index, default) in defaults.into_iter().enumerate() {
            let (path, combine, internal_only) = match named.get(index) {
                Some(stated) => {
                    let port =
                        stated.clone().named_within(&reader.path)?.open(library::InputPort::DEFINITION)?;
                    if ports.iter().any(|other| other.path == port.path) {
                        return Err(port.error("two input ports have this name"));
                    }
                    (
                        port.path.clone(),
                        port.choice_or("combine", Operation::Sum)?,
                        port.flag_or("internal_only", false)?,
                    )
                }
                None => (reader.path.join(&format!("InputPort-{index}")), Operation::Sum, false),
            };
            ports.push(InputPort {
                path,
                default,
                combine,
                internal_only,
                afferents: Vec::new(),
                external: None,
                gates: Vec::new(),
            });
        }
        Ok(ports)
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
    if widths.is_empty() || widths.contains(&0) || widths.iter().sum::<usize>() > limits::UNITS {
        return Err(reader
            .part(field)
            .error(format!("must give from 1 to {} units, and no empty port", limits::UNITS)));
    }
    if !sizes.is_empty() && sizes != widths {
        return Err(reader
            .part(field)
            .error(format!("has rows of lengths {widths:?}, but `input_shapes` is {sizes:?}")));
    }
    Ok(Some(match default {
        Some(default) => default.rows().map(<[f64]>::to_vec).collect(),
        None => widths.iter().map(|&width| vec![0.0; width]).collect(),
    }))
}
