//! Resolves output ports, the standard ones and signals included.

use super::standard_ports::{self, Treatment};
use super::{Resolver, function};
use crate::Numbers;
use crate::document::{Setting, TYPE};
use crate::error::Result;
use crate::expression::{self, Shape};
use crate::graph::{InputPort, MechanismId, OutputPort, PortId, Reading, Source};
use crate::library::{self, ControlSignal, FunctionKind, GatingSignal, Modulation, NodeKind};
use crate::path::suggest;
use crate::schema::{Reader, Stated};

/// What a port reads, and the shape of it all.
type Readings = (Vec<Reading>, Shape);

/// A signal whose targets are still to be found.
pub(super) struct OpenSignal {
    pub port: PortId,
    pub modulation: Modulation,
    pub gating: bool,
    pub reader: Reader,
}

impl OpenSignal {
    /// Refuses what only a search would read.
    pub(super) fn refuse_search_fields(&self) -> Result<()> {
        let fields = [
            "allocation_samples",
            "sample_function",
            "num_samples",
            "intensity_cost_function",
            "adjustment_cost_function",
            "duration_cost_function",
            "combine_costs_function",
        ];
        self.reader.refuse(&fields, "has an effect only in a composition's `controller`, if that searches")
    }
}

impl Resolver {
    pub(super) fn output_ports(&mut self, id: MechanismId, mechanism: &Reader) -> Result<()> {
        let (graph, kind) = (&self.graph, self.graph[id].kind);
        // A buffer's items are its room, and only the first has a port by default.
        let own =
            graph.function_of(graph[id].component, "function").and_then(|id| graph[id].function.as_ref());
        let items =
            if own.is_some_and(|own| own.kind == FunctionKind::Buffer) { 1 } else { graph[id].value.len() };
        let defaults = match self.item_names(id) {
            [] => standard_ports::default_names(kind, items),
            names => names.to_vec(),
        };
        let defaults = defaults.into_iter().map(Setting::Text);
        let list = mechanism.get_or("output_ports", Setting::List(defaults.collect()));
        for (position, stated) in list.items().into_iter().enumerate() {
            let mut reader = stated.named_within(&mechanism.path)?.open(library::OutputPort::DEFINITION)?;
            let (readings, summary) = self.meaning(id, &mut reader, position)?;
            self.add_port(id, &reader, readings, summary, reader.get("initial_value").cloned())?;
        }
        if self.graph[id].output_ports.is_empty() {
            Err(list.error("needs at least one port"))
        } else {
            Ok(())
        }
    }

    /// The names that a mechanism's function gives to the items of its value, if any.
    fn item_names(&self, id: MechanismId) -> &[String] {
        let names =
            self.graph.expression_of(self.graph[id].component).map(|expression| &expression.item_names);
        names.filter(|names| names.len() == self.graph[id].value.len()).map_or(&[], Vec::as_slice)
    }

    /// What a port reads, and any expression that its name brings.
    fn meaning(
        &self,
        id: MechanismId,
        port: &mut Reader,
        position: usize,
    ) -> Result<(Readings, Option<&'static str>)> {
        let (mechanism, name) = (&self.graph[id], port.path.name().to_owned());
        let items = mechanism.value.len();
        if let Some(list) = port.get("variable") {
            port.refuse(&["item"], "has no effect when `variable` is given")?;
            let texts = list.items();
            let texts = texts.iter().map(Stated::text).collect::<Result<Vec<_>>>()?;
            return Ok((self.readings(id, &texts).map_err(|message| list.error(message))?, None));
        }
        if let Some(item) = port.get("item") {
            return Ok((self.item(id, item.count(0, items as u64 - 1)? as usize), None));
        }
        if let Some(item) = self.item_names(id).iter().position(|known| *known == name) {
            return Ok((self.item(id, item), None));
        }
        let (reserved, is_bare) = (standard_ports::reserved(mechanism.kind), port.get("function").is_none());
        let has = |name: &str| self.graph.parameter_of(mechanism.component, name).is_some();
        let known = [reserved.clone(), standard_ports::further(mechanism.kind, has)].concat();
        let candidates = if is_bare { &known } else { &reserved };
        if let Some(&(_, reads, treatment)) =
            candidates.iter().find(|(known, ..)| standard_ports::is_named(known, &name))
        {
            let readings = self.readings(id, reads).map_err(|message| port.error(lacking(reads, message)))?;
            return Ok(match treatment {
                Treatment::Unchanged => (readings, None),
                Treatment::Expression(text) => (readings, Some(text)),
                Treatment::Function(kind, options) => {
                    let text = |&(key, value): &(&str, &str)| (key.to_owned(), Setting::Text(value.into()));
                    port.preset(
                        "function",
                        Setting::Table([(TYPE, kind)].iter().chain(options).map(text).collect()),
                    );
                    (readings, None)
                }
            });
        }
        // A misspelt standard name must not quietly become a copy of the value.
        let capitals = name.len() > 3 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let miscased = reserved.iter().any(|(known, ..)| known.eq_ignore_ascii_case(&name));
        if (capitals || miscased) && is_bare {
            let named = self.item_names(id).iter().map(String::as_str);
            let hint = suggest(&name, named.chain(known.iter().map(|&(name, ..)| name)));
            let advice = "a port of your own with such a name needs an `item` or a `function`";
            return Err(
                port.error(format!("is not a standard port of {} ({advice}){hint}", mechanism.kind.name()))
            );
        }
        Ok((self.item(id, if position < items { position } else { 0 }), None))
    }

    fn readings(&self, id: MechanismId, texts: &[&str]) -> std::result::Result<Readings, String> {
        let each = texts.iter().map(|text| self.reading(id, text));
        let (readings, shapes): (Vec<_>, Vec<_>) = each.collect::<std::result::Result<_, _>>()?;
        match &shapes[..] {
            [] => Err("needs something to read".into()),
            [Shape::Scalar] => Ok((readings, Shape::Vector(1))),
            [only] => Ok((readings, only.clone())),
            _ => Ok((readings, Shape::Rows(shapes.iter().map(Shape::size).collect()))),
        }
    }

    /// One item of a mechanism's value.
    pub(super) fn item(&self, id: MechanismId, item: usize) -> Readings {
        let widths = &self.graph[id].value;
        let start = widths[..item].iter().sum();
        (
            vec![Reading { source: Source::Value, part: start..start + widths[item] }],
            Shape::Vector(widths[item]),
        )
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
        let item_each = match self.graph[id].kind {
            NodeKind::OptimizationControlMechanism => true,
            NodeKind::LCControlMechanism => false,
            _ => self.graph[id].value.len() == list.len(),
        };
        let modulation = mechanism.choice_or("modulation", Modulation::Multiplicative)?;
        let mut signals = Vec::new();
        for (position, stated) in list.into_iter().enumerate() {
            let reader = stated.named_within(&mechanism.path)?.open(definition)?;
            let initial = reader.get_or("default_allocation", Numbers::from(resting));
            let item = self.item(id, if item_each { position } else { 0 });
            let port = self.add_port(id, &reader, item, None, Some(initial))?;
            signals.push(OpenSignal {
                port,
                modulation: reader.choice_or("modulation", modulation)?,
                gating,
                reader,
            });
        }
        Ok(signals)
    }

    pub(super) fn add_port(
        &mut self,
        owner: MechanismId,
        reader: &Reader,
        (readings, mut shape): Readings,
        summary: Option<&str>,
        initial: Option<Stated>,
    ) -> Result<PortId> {
        self.tally.ports(1, reader)?;
        if self.graph.port_names.has(&reader.path) {
            return Err(reader.error("two output ports have this name"));
        }
        let summary = summary.map(|text| expression::parse(text, shape.clone(), &[]));
        let summary = summary.transpose().map_err(|message| reader.error(message))?;
        shape = summary.as_ref().map_or(shape, |summary| Shape::Vector(summary.result.shape.size()));

        let width_read = shape.size();
        let function = reader.get("function").map(|stated| {
            let namesake = |port: &InputPort| port.path == reader.path && port.function.is_some();
            if self.graph[owner].input_ports.iter().any(namesake) {
                return Err(
                    stated.error("an input port with this name has a function too; rename one of them")
                );
            }
            self.function(function::open(stated, None)?, self.graph[owner].component, shape)
        });
        let function = function.transpose()?;
        let width = function.map_or(width_read, |function| self.output_of(function).iter().sum());
        self.tally.units(width.max(width_read), reader)?;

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
            readings,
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

/// Why a mechanism cannot have a standard port that reads these things.
fn lacking(reads: &[&str], cause: String) -> String {
    match reads {
        ["max_vs_next" | "max_vs_avg"] => "needs at least two units".into(),
        [_, "time_step_size"] => "needs an integrator with a `time_step_size`".into(),
        [item] if item.starts_with("value[") => "needs the function DriftDiffusionAnalytical".into(),
        _ => cause,
    }
}
