//! Resolves a mechanism: its ports, its functions and how it gets to be finished.

use super::output_ports::OpenSignal;
use super::{Resolver, function};
use crate::document::{Setting, TYPE};
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Entry, Mechanism, MechanismId, PortId, Rule, Source, Stepping};
use crate::library::{Comparison, FunctionKind, NodeKind, TerminationMeasure};
use crate::schema::Reader;
use crate::{Choice, Numbers};

/// A mechanism's fields that belong to its integrator, with their names there.
const FORWARDED: [(&str, &str); 5] = [
    ("integration_rate", "rate"),
    ("leak", "rate"),
    ("time_step_size", "time_step_size"),
    ("initial_value", "initializer"),
    ("noise", "noise"),
];

const RECURRENT_WEIGHTS: [&str; 4] = ["auto", "hetero", "self_excitation", "competition"];

impl Resolver {
    /// Resolves a mechanism that monitors `senders`, and gives any signals that it has.
    pub(super) fn mechanism(
        &mut self,
        kind: NodeKind,
        reader: &mut Reader,
        parent: ComponentId,
        senders: &[PortId],
    ) -> Result<(MechanismId, Vec<OpenSignal>)> {
        let component = self.declare(reader, Some(parent));
        let input_ports = self.input_ports(reader, senders)?;
        let units: Vec<usize> = input_ports.iter().map(|port| port.default.len()).collect();
        let (function, function_kind) = self.own_function(kind, reader, component, &units)?;
        let mut value = self.output_of(function);

        let mut skip = Vec::new();
        let mut can_finish = false;
        if kind.is_transfer() {
            if value != units {
                return Err(reader
                    .part("function")
                    .error("must keep the shape of its input in this mechanism"));
            }
            if self.integrator(kind, reader, component, &units)? {
                skip.push("noise");
            }
            can_finish = self.termination(kind, reader, component, &units)?;
            check_clip(reader)?;
        }
        if kind.is_recurrent() {
            let [width] = units[..] else {
                return Err(reader.error("a recurrent mechanism has just one input port"));
            };
            if reader.get("matrix").is_some() {
                reader.refuse(&RECURRENT_WEIGHTS, "has no effect when `matrix` is given")?;
                Resolver::require_matrix(reader, width, width, "for the layer")?;
                skip.extend(RECURRENT_WEIGHTS);
            }
        }
        if kind == NodeKind::DDM {
            if units != [1] {
                return Err(
                    reader.error(format!("a DDM takes one number, not input ports of sizes {units:?}"))
                );
            }
            can_finish = function_kind.is_integrator();
            if can_finish {
                reader.refuse(
                    &["seed", "random_state"],
                    "has no effect on an integrating DDM; give it to the function",
                )?;
            } else {
                self.generator(component, reader, 1)?;
                value = vec![1; 10];
            }
        }
        self.fields(component, reader, &units, &skip)?;

        let id = MechanismId(self.graph.mechanisms.len());
        self.input_names.add(reader.path.clone(), (id, 0));
        for (index, port) in input_ports.iter().enumerate() {
            self.input_names.add(port.path.clone(), (id, index));
        }
        self.graph.mechanisms.push(Mechanism {
            component,
            kind,
            input_ports,
            value,
            output_ports: Vec::new(),
            stepping: stepping(kind, reader, can_finish)?,
            reset_when: Rule::Fixed(false),
        });
        if kind.is_modulatory() {
            return Ok((id, self.signals(id, reader)?));
        }
        self.output_ports(id, reader)?;
        self.check_ports(id, reader, units[0]).map(|()| (id, Vec::new()))
    }

    fn own_function(
        &mut self,
        kind: NodeKind,
        reader: &Reader,
        component: ComponentId,
        units: &[usize],
    ) -> Result<(ComponentId, FunctionKind)> {
        use FunctionKind as Kind;
        let stated = reader.part("function");
        let open = |default| function::open(&stated, Some(default));
        let diffusion =
            |kind| matches!(kind, Kind::DriftDiffusionAnalytical | Kind::DriftDiffusionIntegrator);
        let stateless =
            |default| open(default)?.require(|kind| !kind.is_integrator(), "a function without state");
        let opened = match kind {
            NodeKind::DDM => {
                open(Kind::DriftDiffusionAnalytical)?.require(diffusion, "a drift diffusion function")?
            }
            NodeKind::IntegratorMechanism => {
                let mut opened =
                    open(Kind::AdaptiveIntegrator)?.require(Kind::is_integrator, "an integrator")?;
                if matches!(&stated.setting, Setting::Table(table) if !table.contains_key(TYPE)) {
                    opened.reader.preset("rate", Numbers::from(0.5));
                }
                opened
            }
            NodeKind::LCAMechanism => stateless(Kind::Logistic)?,
            _ if kind.is_transfer() => stateless(Kind::Linear)?,
            NodeKind::ObjectiveMechanism => open(Kind::LinearCombination)?,
            _ if kind.is_modulatory() => open(Kind::Identity)?,
            _ => open(Kind::Linear)?,
        };
        let function_kind = opened.kind;
        let function = self.function(opened, component, Shape::Rows(units.to_vec()))?;
        self.enter(component, "function", Entry::Function(function));
        Ok((function, function_kind))
    }

    /// Resolves a transfer mechanism's integrator, and says whether it has one.
    fn integrator(
        &mut self,
        kind: NodeKind,
        reader: &mut Reader,
        component: ComponentId,
        units: &[usize],
    ) -> Result<bool> {
        let lca = kind == NodeKind::LCAMechanism;
        if !reader.flag_or("integrator_mode", lca)? {
            let unused = [
                "integrator_function",
                "integration_rate",
                "leak",
                "time_step_size",
                "initial_value",
                "termination_threshold",
            ];
            return reader.refuse(&unused, "has no effect unless `integrator_mode` is true").map(|()| false);
        }
        let default =
            if lca { FunctionKind::LeakyCompetingIntegrator } else { FunctionKind::AdaptiveIntegrator };
        let allowed =
            |kind: FunctionKind| kind.is_integrator() && kind != FunctionKind::DriftDiffusionIntegrator;
        let mut opened = function::open(&reader.part("integrator_function"), Some(default))?
            .require(allowed, "a simple, adaptive or leaky competing integrator")?;
        for (outer, inner) in FORWARDED {
            match (reader.take(outer), opened.reader.field(inner)) {
                (Some(stated), Some(_)) => opened.reader.state(inner, stated)?,
                (Some(stated), None) => {
                    return Err(stated.error(format!("has no effect on a {}", opened.kind.name())));
                }
                (None, _) => {}
            }
        }
        opened.reader.preset("rate", Numbers::from(0.5));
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
        Ok(true)
    }

    /// Resolves a transfer mechanism's test for being finished, and says whether it has one.
    fn termination(
        &mut self,
        kind: NodeKind,
        reader: &Reader,
        component: ComponentId,
        units: &[usize],
    ) -> Result<bool> {
        if reader.get("termination_threshold").is_none() {
            let unused = ["termination_measure", "termination_comparison_op"];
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
        self.enter(component, "termination_measure", Entry::Keyword(measure.keyword()));
        self.enter(component, "termination_comparison_op", Entry::Keyword(comparison.keyword()));
        Ok(true)
    }

    fn check_ports(&self, id: MechanismId, reader: &Reader, width: usize) -> Result<()> {
        let mechanism = &self.graph[id];
        let refuse = |message: &str| Err(reader.part("output_ports").error(message));
        if mechanism.kind.is_recurrent() && self.graph[mechanism.output_ports[0]].width != width {
            return refuse(
                "the first port feeds the layer's own input, so it must have the layer's size; put RESULT first",
            );
        }
        let has_time_step = match self.graph[mechanism.component].fields.get("integrator_function") {
            Some(&Entry::Function(integrator)) => {
                self.graph[integrator].fields.contains_key("time_step_size")
            }
            _ => false,
        };
        if !has_time_step
            && mechanism.output_ports.iter().any(|&port| self.graph[port].source == Source::Time)
        {
            return refuse("DECISION_TIME needs an integrator with a `time_step_size`");
        }
        Ok(())
    }
}

fn stepping(kind: NodeKind, reader: &Reader, can_finish: bool) -> Result<Option<Stepping>> {
    if !can_finish {
        let unused = ["execute_until_finished", "max_executions_before_finished"];
        return reader
            .refuse(&unused, "has no effect on a mechanism that has no test for being finished")
            .map(|()| None);
    }
    let max_executions = match reader.get("max_executions_before_finished") {
        Some(stated) => Some(stated.count(1, i32::MAX as u64)? as u32),
        None => (!matches!(kind, NodeKind::DDM | NodeKind::LCAMechanism)).then_some(1000),
    };
    Ok(Some(Stepping { until_finished: reader.flag_or("execute_until_finished", true)?, max_executions }))
}

fn check_clip(reader: &Reader) -> Result<()> {
    let Some(stated) = reader.get("clip") else { return Ok(()) };
    match stated.numbers()?.values() {
        [low, high] if low < high => Ok(()),
        _ => Err(stated.error("must be two numbers, the lower first")),
    }
}
