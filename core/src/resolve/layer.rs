//! Resolves the parts of a layer: its recurrence, its integrator and its test for being finished.

use super::{Resolver, function};
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Entry, Regions};
use crate::library::{Comparison, FunctionKind, NodeKind, TerminationMeasure};
use crate::schema::Reader;
use crate::{Choice, Numbers, limits};

/// A mechanism's fields that belong to its integrator, with their names there.
const FORWARDED: [(&str, &str); 5] = [
    ("integration_rate", "rate"),
    ("leak", "rate"),
    ("time_step_size", "time_step_size"),
    ("initial_value", "initializer"),
    ("noise", "noise"),
];

const RECURRENT_WEIGHTS: [&str; 4] = ["auto", "hetero", "self_excitation", "competition"];

/// What a layer's parts come to.
pub(super) struct Layer {
    /// The items that its function takes.
    pub net_input: Vec<usize>,
    /// Its fields that have no effect.
    pub unused: Vec<&'static str>,
}

impl Resolver {
    /// Resolves what comes before the function of a layer with these units.
    pub(super) fn layer(
        &mut self,
        kind: NodeKind,
        reader: &mut Reader,
        component: ComponentId,
        units: &[usize],
    ) -> Result<Layer> {
        let mut unused = Vec::new();
        check_clip(reader)?;
        if kind == NodeKind::KWTAMechanism && units.len() > 1 {
            return Err(reader.error("a KWTAMechanism has just one input port"));
        }
        if reader.get("matrix").is_some() {
            reader.refuse(&RECURRENT_WEIGHTS, "has no effect when `matrix` is given")?;
            Resolver::require_matrix(reader, units[0], units[0], "for the layer")?;
            unused.extend(RECURRENT_WEIGHTS);
        }
        if let Some(stated) = reader.get("combination_function") {
            let function =
                self.function(function::open(stated, None)?, component, Shape::Rows(vec![units[0]; 2]))?;
            if self.output_of(function) != units[..1] {
                return Err(stated.error(format!("must give a number for each of the {} units", units[0])));
            }
            self.enter(component, "combination_function", Entry::Function(function));
            let has_port = reader.bool_or("has_recurrent_input_port", false)?;
            self.enter(component, "has_recurrent_input_port", Entry::Bool(has_port));
        }
        let integrator = self.integrator(kind, reader, component, units)?;
        unused.extend(integrator.map(|_| "noise"));
        Ok(Layer { net_input: integrator.map_or(units.to_vec(), |id| self.output_of(id)), unused })
    }

    /// Resolves a transfer mechanism's integrator, if it has one.
    fn integrator(
        &mut self,
        kind: NodeKind,
        reader: &mut Reader,
        component: ComponentId,
        units: &[usize],
    ) -> Result<Option<ComponentId>> {
        if kind == NodeKind::KWTAMechanism {
            return Ok(None);
        }
        let lca = kind == NodeKind::LCAMechanism;
        if !reader.bool_or("integrator_mode", lca)? {
            let unused = [
                "integrator_function",
                "integration_rate",
                "leak",
                "time_step_size",
                "initial_value",
                "termination_threshold",
            ];
            return reader.refuse(&unused, "has no effect unless `integrator_mode` is true").map(|()| None);
        }
        let default =
            if lca { FunctionKind::LeakyCompetingIntegrator } else { FunctionKind::AdaptiveIntegrator };
        let mut opened = function::open(&reader.part("integrator_function"), Some(default))?
            .require(FunctionKind::is_integrator, "an integrator")?;
        for (outer, inner) in FORWARDED {
            match (reader.take(outer), opened.reader.field(inner)) {
                (Some(stated), Some(_)) => opened.reader.state(inner, stated)?,
                (Some(stated), None) => {
                    return Err(stated.error(format!("has no effect on a {}", opened.kind.name())));
                }
                (None, _) => {}
            }
        }
        if opened.reader.field("rate").is_some() {
            opened.reader.preset("rate", Numbers::from(0.5));
        }
        let integrator = self.function(opened, component, Shape::Rows(units.to_vec()))?;
        self.enter(component, "integrator_function", Entry::Function(integrator));

        for (outer, inner) in FORWARDED {
            if let (Some(field), Some(&Entry::Parameter(id))) =
                (reader.field(outer), self.graph[integrator].fields.get(inner))
            {
                let names = [outer].into_iter().chain(field.alias);
                self.graph.parameters[id.0].aliases.extend(names.map(|name| reader.path.join(name)));
            }
        }
        Ok(Some(integrator))
    }

    /// Resolves a transfer mechanism's test for being finished, and says whether it has one.
    pub(super) fn termination(
        &mut self,
        kind: NodeKind,
        reader: &Reader,
        component: ComponentId,
        units: &[usize],
    ) -> Result<bool> {
        if reader.get("termination_threshold").is_none() {
            let unused = [
                "termination_measure",
                "termination_comparison_op",
                "termination_function",
                "termination_uses_previous",
            ];
            return reader.refuse(&unused, "has no effect without a `termination_threshold`").map(|()| false);
        }
        let lca = kind == NodeKind::LCAMechanism;
        let default = if lca { TerminationMeasure::Max } else { TerminationMeasure::MaxAbsDiff };
        let measure = reader.choice_or("termination_measure", default)?;
        if matches!(measure, TerminationMeasure::MaxVsNext | TerminationMeasure::MaxVsAvg)
            && units.iter().sum::<usize>() < 2
        {
            return Err(reader.part("termination_measure").error("needs at least two units"));
        }
        let rising = measure.time_scale().is_some() || lca && measure != TerminationMeasure::MaxAbsDiff;
        let default = if rising { Comparison::GreaterOrEqual } else { Comparison::LessOrEqual };
        let comparison = reader.choice_or("termination_comparison_op", default)?;
        match reader.get("termination_function") {
            Some(stated) => {
                reader
                    .refuse(&["termination_measure"], "has no effect when `termination_function` is given")?;
                let width = units.iter().sum();
                let both = reader.bool_or("termination_uses_previous", false)?;
                let shape = if both { Shape::Rows(vec![width; 2]) } else { Shape::Vector(width) };
                let opened = function::open(stated, None)?
                    .require(|kind| !kind.keeps_state(), "a function without state")?;
                let function = self.function(opened, component, shape)?;
                self.enter(component, "termination_function", Entry::Function(function));
            }
            None => {
                reader.refuse(
                    &["termination_uses_previous"],
                    "has no effect without a `termination_function`",
                )?;
                self.enter(component, "termination_measure", Entry::Keyword(measure.keyword()));
            }
        }
        self.enter(component, "termination_comparison_op", Entry::Keyword(comparison.keyword()));
        Ok(true)
    }
}

/// The items of a mechanism's input that are its units: all but that of a recurrent input port.
pub(super) fn units(reader: &Reader, ports: Vec<usize>) -> Result<Vec<usize>> {
    const FIELD: &str = "has_recurrent_input_port";
    match ports[..] {
        _ if !reader.bool_or(FIELD, false)? => Ok(ports),
        [units, other] if units == other && reader.get("combination_function").is_some() => Ok(vec![units]),
        _ => Err(reader.part(FIELD).error("needs two input ports of one size, and a `combination_function`")),
    }
}

/// The sizes of a contrastive Hebbian mechanism's input ports, its number of units, and its parts.
pub(super) fn regions(reader: &Reader) -> Result<(Vec<usize>, usize, Regions)> {
    let size =
        |name, least| reader.get(name).map_or(Ok(0), |stated| stated.count(least, limits::UNITS as u64 / 3));
    let [input, hidden, target] =
        [size("input_size", 1)?, size("hidden_size", 0)?, size("target_size", 0)?].map(|n| n as usize);
    if target > 0 && reader.bool_or("separated", true)? {
        let units = input + hidden..input + hidden + target;
        return Ok((vec![input, target], units.end, Regions { target: units.clone(), output: units }));
    }
    if target > input + hidden {
        return Err(reader
            .part("target_size")
            .error("cannot be more than the layer's other units, unless `separated`"));
    }
    Ok((
        vec![input],
        input + hidden,
        Regions { target: 0..0, output: 0..if target > 0 { target } else { input } },
    ))
}

fn check_clip(reader: &Reader) -> Result<()> {
    let Some(stated) = reader.get("clip") else { return Ok(()) };
    match stated.numbers()?.values() {
        [low, high] if low < high => Ok(()),
        _ => Err(stated.value_error("must be two numbers, the lower first")),
    }
}
