//! Resolves what an output port reads of its mechanism.

use std::collections::HashSet;

use super::Resolver;
use crate::Choice;
use crate::expression::Shape;
use crate::graph::{ComponentId, MechanismId, Reading, Source, split_index};
use crate::library::TimeScale;
use crate::path::suggest;

/// The state fields of a contrastive Hebbian mechanism that are as wide as its layer.
const ACTIVITIES: [&str; 3] = ["current_activity", "minus_phase_activity", "plus_phase_activity"];

impl Resolver {
    /// The numbers that `text` names, and their shape.
    pub(super) fn reading(&self, id: MechanismId, text: &str) -> Result<(Reading, Shape), String> {
        let (whole, Some(index)) = split_index(text) else { return self.whole_source(id, text.trim()) };
        let (Reading { source, part }, shape) = self.reading(id, whole)?;
        let lengths = match &shape {
            Shape::Rows(widths) => widths.clone(),
            _ => vec![1; shape.size()],
        };
        let len =
            *lengths.get(index).ok_or_else(|| format!("`{text}` is out of range: `{whole}` is {shape}"))?;
        let start = part.start + lengths[..index].iter().sum::<usize>();
        Ok((Reading { source, part: start..start + len }, Shape::Vector(len)))
    }

    fn whole_source(&self, id: MechanismId, name: &str) -> Result<(Reading, Shape), String> {
        if let Some(regions) = self.graph[id].regions.as_ref().filter(|_| name == "output_activity") {
            let source = Source::State(self.graph[id].component, ACTIVITIES[0]);
            return Ok((
                Reading { source, part: regions.output.clone() },
                Shape::Vector(regions.output.len()),
            ));
        }
        let mut sources = self.sources(id);
        match sources.iter().position(|(known, ..)| known == name).map(|found| sources.swap_remove(found)) {
            Some((_, source, shape)) => Ok((Reading { source, part: 0..shape.size() }, shape)),
            None => {
                let hint = suggest(name, sources.iter().map(|(known, ..)| known));
                Err(format!("the mechanism has no `{name}` to read{hint}"))
            }
        }
    }

    /// Everything that a mechanism's ports can read. Of two with one name, the first is meant.
    fn sources(&self, id: MechanismId) -> Vec<(String, Source, Shape)> {
        let (graph, mechanism) = (&self.graph, &self.graph[id]);
        let arrived = mechanism.input_ports.iter().map(|port| port.arriving.iter().map(Vec::len).sum());
        let one = |name: &str, source| (name.to_owned(), source, Shape::Vector(1));
        let mut sources = vec![
            ("value".into(), Source::Value, Shape::Rows(mechanism.value.clone())),
            ("variable".into(), Source::Variable, Shape::Rows(mechanism.input_widths())),
            ("input_port_variables".into(), Source::Arrived, Shape::Rows(arrived.collect())),
            one("is_finished_flag", Source::Finished),
            one("num_executions_before_finished", Source::Steps),
        ];
        let counts = TimeScale::ALL
            .iter()
            .map(|&scale| one(&format!("num_executions.{}", scale.keyword()), Source::Executions(scale)));
        sources.extend(counts);
        if mechanism.value[0] > 1 {
            sources.extend([one("max_vs_next", Source::MaxVsNext), one("max_vs_avg", Source::MaxVsAvg)]);
        }
        let activities = ACTIVITIES.iter().filter(|_| mechanism.regions.is_some());
        sources.extend(activities.map(|name| {
            (name.to_string(), Source::State(mechanism.component, name), Shape::Vector(mechanism.value[0]))
        }));
        let functions =
            ["function", "integrator_function"].map(|name| graph.function_of(mechanism.component, name));
        for component in [mechanism.component].into_iter().chain(functions.into_iter().flatten()) {
            sources.extend(self.fields_to_read(component));
        }
        let mut seen = HashSet::new();
        sources.retain(|(name, ..)| seen.insert(name.clone()));
        sources
    }

    fn fields_to_read(&self, component: ComponentId) -> impl Iterator<Item = (String, Source, Shape)> {
        let graph = &self.graph;
        let named = graph[component].fields.keys().filter(|name| *name != "seed");
        let parameters = named.filter_map(move |name| Some((name, graph.parameter_of(component, name)?)));
        let parameters = parameters.flat_map(move |(name, id)| {
            let names = [name.as_str()].into_iter().chain(graph[id].aliases.iter().map(|alias| alias.name()));
            names.map(move |name| (name.to_owned(), Source::Parameter(id), Shape::from(&graph[id].value)))
        });
        let integrator = graph[component]
            .function
            .iter()
            .filter(move |_| graph[component].fields.contains_key("initializer"));
        parameters.chain(integrator.filter(|function| function.kind.is_integrator()).map(move |function| {
            (
                "previous_value".into(),
                Source::State(component, "previous_value"),
                Shape::Rows(function.input.clone()),
            )
        }))
    }
}
