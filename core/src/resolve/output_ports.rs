//! Resolves output ports, the standard ones and signals included.

use super::{Resolver, function};
use crate::Numbers;
use crate::document::Setting;
use crate::error::Result;
use crate::expression::{self, Shape};
use crate::graph::{MechanismId, OutputPort, PortId, Source};
use crate::library::{self, ControlSignal, GatingSignal, Modulation, NodeKind};
use crate::path::suggest;
use crate::schema::{Reader, Stated};

/// A standard port's name, what it reads, and an expression of that.
type Standard = (&'static str, Source, Option<&'static str>);

const FIRST: Source = Source::Item(0);

const PROCESSING: &[Standard] = &[
    ("RESULT", FIRST, None),
    ("OUTCOME", FIRST, None),
    ("MEAN", FIRST, Some("mean(variable)")),
    ("VARIANCE", FIRST, Some("mean((variable - mean(variable)) ** 2)")),
    ("STANDARD_DEVIATION", FIRST, Some("sqrt(mean((variable - mean(variable)) ** 2))")),
    ("MAX_VAL", FIRST, Some("max(variable)")),
    ("MAX_ABS_VAL", FIRST, Some("max(abs(variable))")),
];

const LCA: &[Standard] = &[
    ("MAX_VS_NEXT", Source::MaxVsNext, None),
    ("MAX_VS_AVG", Source::MaxVsAvg, None),
    ("DECISION_INDEX", FIRST, Some("argmax(variable)")),
    ("DECISION_STEPS", Source::Steps, None),
    ("DECISION_TIME", Source::Time, None),
];

const DDM: &[Standard] = &[
    ("DECISION_VARIABLE", FIRST, None),
    ("DECISION_OUTCOME", FIRST, Some("variable > 0")),
    ("RESPONSE_TIME", Source::Item(1), None),
    ("PROBABILITY_UPPER_THRESHOLD", Source::Item(2), None),
    ("PROBABILITY_LOWER_THRESHOLD", Source::Item(3), None),
    ("RT_CORRECT_MEAN", Source::Item(4), None),
    ("RT_CORRECT_VARIANCE", Source::Item(5), None),
    ("RT_CORRECT_SKEW", Source::Item(6), None),
    ("RT_INCORRECT_MEAN", Source::Item(7), None),
    ("RT_INCORRECT_VARIANCE", Source::Item(8), None),
    ("RT_INCORRECT_SKEW", Source::Item(9), None),
];

/// PsyNeuLink writes these four in lower case, though its constants for them are in capitals.
fn is_named(standard: &str, name: &str) -> bool {
    let lower_case = ["variance", "standard_deviation", "max_vs_next", "max_vs_avg"];
    standard == name || lower_case.contains(&name) && standard.eq_ignore_ascii_case(name)
}

fn standard_ports(kind: NodeKind) -> Vec<Standard> {
    match kind {
        NodeKind::DDM => DDM.to_vec(),
        NodeKind::LCAMechanism => [PROCESSING, LCA].concat(),
        _ => PROCESSING.to_vec(),
    }
}

fn default_names(kind: NodeKind, items: usize) -> Vec<String> {
    let numbered = |prefix: &str| (0..items).map(|index| format!("{prefix}-{index}")).collect();
    match kind {
        NodeKind::DDM => vec!["DECISION_VARIABLE".into(), "RESPONSE_TIME".into()],
        NodeKind::ObjectiveMechanism => vec!["OUTCOME".into()],
        _ if kind.is_transfer() && items == 1 => vec!["RESULT".into()],
        _ if kind.is_transfer() => numbered("RESULT"),
        _ => numbered("OutputPort"),
    }
}

/// A signal whose targets are still to be found.
pub(super) struct OpenSignal {
    pub port: PortId,
    pub modulation: Modulation,
    pub gating: bool,
    pub reader: Reader,
}

impl Resolver {
    pub(super) fn output_ports(&mut self, id: MechanismId, mechanism: &Reader) -> Result<()> {
        let (kind, items) = (self.graph[id].kind, self.graph[id].value.len());
        let defaults = Setting::List(default_names(kind, items).into_iter().map(Setting::Text).collect());
        let list = mechanism.get_or("output_ports", defaults);
        for (position, stated) in list.items().into_iter().enumerate() {
            let reader = stated.named_within(&mechanism.path)?.open(library::OutputPort::DEFINITION)?;
            let (source, summary) = self.source(id, &reader, position)?;
            self.add_port(id, &reader, source, summary, reader.get("initial_value").cloned())?;
        }
        if self.graph[id].output_ports.is_empty() {
            Err(list.error("needs at least one port"))
        } else {
            Ok(())
        }
    }

    fn source(
        &self,
        id: MechanismId,
        port: &Reader,
        position: usize,
    ) -> Result<(Source, Option<&'static str>)> {
        let (mechanism, name) = (&self.graph[id], port.path.name());
        let items = mechanism.value.len();
        if let Some(item) = port.get("item") {
            return Ok((Source::Item(item.count(0, items as u64 - 1)? as usize), None));
        }
        let standards = standard_ports(mechanism.kind);
        if let Some(&(_, source, summary)) = standards.iter().find(|(known, ..)| is_named(known, name)) {
            return match source {
                Source::Item(item) if item >= items => {
                    Err(port.error("needs the function DriftDiffusionAnalytical"))
                }
                Source::MaxVsNext | Source::MaxVsAvg if mechanism.value[0] < 2 => {
                    Err(port.error("needs at least two units"))
                }
                _ => Ok((source, summary)),
            };
        }
        // A misspelt standard name must not quietly become a copy of the value.
        let capitals = name.len() > 3 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let miscased = standards.iter().any(|(known, ..)| known.eq_ignore_ascii_case(name));
        if (capitals || miscased) && port.get("function").is_none() {
            let hint = suggest(name, standards.iter().map(|(name, ..)| name));
            let advice = "a port of your own with such a name needs an `item` or a `function`";
            return Err(
                port.error(format!("is not a standard port of {} ({advice}){hint}", mechanism.kind.name()))
            );
        }
        Ok((Source::Item(if position < items { position } else { 0 }), None))
    }

    /// Adds the signals of a modulatory mechanism as its output ports.
    pub(super) fn signals(&mut self, id: MechanismId, mechanism: &Reader) -> Result<Vec<OpenSignal>> {
        let gating = self.graph[id].kind == NodeKind::GatingMechanism;
        let (field, definition, resting) = match gating {
            true => ("gating_signals", GatingSignal::DEFINITION, 0.5),
            false => ("control_signals", ControlSignal::DEFINITION, 1.0),
        };
        let list = mechanism.items(field);
        if list.is_empty() {
            return Err(mechanism.part(field).error("needs at least one signal"));
        }
        let item_each = self.graph[id].value.len() == list.len();
        let modulation = mechanism.choice_or("modulation", Modulation::Multiplicative)?;
        let mut signals = Vec::new();
        for (position, stated) in list.into_iter().enumerate() {
            let reader = stated.named_within(&mechanism.path)?.open(definition)?;
            let initial = reader.get_or("default_allocation", Numbers::from(resting));
            let port = self.add_port(
                id,
                &reader,
                Source::Item(if item_each { position } else { 0 }),
                None,
                Some(initial),
            )?;
            signals.push(OpenSignal {
                port,
                modulation: reader.choice_or("modulation", modulation)?,
                gating,
                reader,
            });
        }
        Ok(signals)
    }

    fn add_port(
        &mut self,
        owner: MechanismId,
        reader: &Reader,
        source: Source,
        summary: Option<&str>,
        initial: Option<Stated>,
    ) -> Result<PortId> {
        let siblings = &self.graph[owner].output_ports;
        if siblings.iter().any(|&other| self.graph[other].path == reader.path) {
            return Err(reader.error("two output ports have this name"));
        }
        let mut width = if let Source::Item(item) = source { self.graph[owner].value[item] } else { 1 };
        let summary = summary.map(|text| expression::parse(text, Shape::Vector(width), &[]));
        let summary = summary.transpose().map_err(|message| reader.error(message))?;
        width = summary.as_ref().map_or(width, |summary| summary.result.shape.size());

        let width_read = width;
        let function = reader.get("function").map(|stated| {
            let opened = function::open(stated, None)?
                .require(|kind| !kind.is_integrator(), "a function without state")?;
            self.function(opened, self.graph[owner].component, Shape::Vector(width))
        });
        let function = function.transpose()?;
        width = function.map_or(width, |function| self.output_of(function).iter().sum());

        // A signal's default allocation still has to pass through its function.
        let len = if self.graph[owner].kind.is_modulatory() { width_read } else { width };
        let fill = |stated: Stated| match stated.numbers()?.values() {
            [number] => Ok(vec![*number; len]),
            numbers if numbers.len() == len => Ok(numbers.to_vec()),
            numbers => Err(stated.error(format!("has {} numbers, but the port has {len}", numbers.len()))),
        };
        let (path, initial) = (reader.path.clone(), initial.map(fill).transpose()?);
        let id = PortId(self.graph.ports.len());
        if self.graph[owner].output_ports.is_empty() {
            self.graph.port_names.add(self.graph.path_of(owner).clone(), id);
        }
        self.graph.port_names.add(path.clone(), id);
        self.graph.ports.push(OutputPort {
            path,
            owner,
            width,
            source,
            summary,
            function,
            gates: Vec::new(),
            initial,
            signal: None,
        });
        self.graph.mechanisms[owner.0].output_ports.push(id);
        Ok(id)
    }
}
