//! Resolves a mechanism: its ports, its functions and how it gets to be finished.

use super::function::{self, Opened};
use super::output_ports::OpenSignal;
use super::{Resolver, layer};
use crate::Numbers;
use crate::document::{Setting, TYPE};
use crate::error::Result;
use crate::expression::{Expression, Shape};
use crate::graph::{ComponentId, Entry, Mechanism, MechanismId, PortId, Stepping};
use crate::library::{FunctionKind, NodeKind};
use crate::schema::Reader;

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
        let contrastive =
            (kind == NodeKind::ContrastiveHebbianMechanism).then(|| layer::regions(reader)).transpose()?;
        let defaults = match &contrastive {
            Some((sizes, ..)) => Some(sizes.iter().map(|&size| vec![0.0; size]).collect()),
            None => self.default_input(reader, senders)?,
        };
        let input_ports = self.input_ports(kind, reader, component, defaults)?;
        let mut mechanism = Mechanism::new(component, kind, input_ports, Vec::new());
        let own = layer::units(reader, mechanism.input_widths())?;
        let units = contrastive.as_ref().map_or(own, |(_, units, _)| vec![*units]);
        mechanism.regions = contrastive.map(|(.., regions)| regions);
        match kind {
            NodeKind::LearningMechanism => mechanism.value = self.learning_rule(reader, component, &units)?,
            NodeKind::EMStorageMechanism => {
                mechanism.value = self.storage_fields(reader, component, &units)?
            }
            _ if kind.is_transfer() => self.transfer(&mut mechanism, reader, &units)?,
            _ => self.processing(&mut mechanism, reader, &units)?,
        }

        let id = MechanismId(self.graph.mechanisms.len());
        self.graph.mechanisms.push(mechanism);
        if kind.is_modulatory() {
            return Ok((id, self.signals(id, reader)?));
        }
        self.output_ports(id, reader)?;
        let feeds_back = kind.is_recurrent() && self.graph[id].regions.is_none();
        if feeds_back && self.graph[self.graph[id].output_ports[0]].width != units[0] {
            let message = "the first port feeds the layer's own input, so it must have the layer's size; put RESULT first";
            return Err(reader.part("output_ports").error(message));
        }
        Ok((id, Vec::new()))
    }

    fn transfer(&mut self, mechanism: &mut Mechanism, reader: &mut Reader, units: &[usize]) -> Result<()> {
        let (kind, component) = (mechanism.kind, mechanism.component);
        let opened = own_function(kind, reader)?;
        let layer = self.layer(kind, reader, component, units)?;
        let widens = opened.reader.bool_or("widen", false)?;
        mechanism.value = self.add_function("function", opened, component, &layer.net_input)?;
        let keeps_shape = widens || mechanism.value == layer.net_input;
        if !keeps_shape || (kind.is_recurrent() && mechanism.value[0] != units[0]) {
            return Err(reader.part("function").error("must keep the shape of its input in this mechanism"));
        }
        let can_finish =
            self.termination(kind, reader, component, &mechanism.value)? || mechanism.regions.is_some();
        mechanism.stepping = stepping(kind, reader, can_finish)?;
        self.fields(component, reader, units, &layer.unused)
    }

    fn processing(&mut self, mechanism: &mut Mechanism, reader: &Reader, units: &[usize]) -> Result<()> {
        let (kind, component) = (mechanism.kind, mechanism.component);
        if kind == NodeKind::DDM && units != [1] {
            return Err(reader.error(format!("a DDM takes one number, not input ports of sizes {units:?}")));
        }
        if kind.is_comparator()
            && (units.len() != 2 || reader.get("sample").is_some() != reader.get("target").is_some())
        {
            return Err(reader.error("needs both a sample and a target"));
        }
        let opened = own_function(kind, reader)?;
        let integrates = opened.kind.is_integrator();
        mechanism.value = self.add_function("function", opened, component, units)?;
        match kind {
            NodeKind::DDM if integrates => reader.refuse(
                &["seed", "random_state"],
                "has no effect on an integrating DDM; give it to the function",
            )?,
            NodeKind::DDM => {
                self.generator(component, reader, 1)?;
                mechanism.value = vec![1; 10];
            }
            NodeKind::LCControlMechanism => mechanism.value.insert(0, mechanism.value[1]),
            NodeKind::TimerMechanism => {
                let opened = function::open(&reader.part("trajectory"), Some(FunctionKind::LinearTimer))?;
                let mut opened = opened.require(|kind| kind.name().ends_with("Timer"), "a timer function")?;
                opened.reader.preset("initial", Numbers::from(0.0));
                opened.reader.preset("final", Numbers::from(1.0));
                if self.add_function("trajectory", opened, component, &mechanism.value)? != units {
                    return Err(reader
                        .part("function")
                        .error("must keep the shape of its input in this mechanism"));
                }
                if reader.get("default_variable").is_none() {
                    for port in &mut mechanism.input_ports {
                        port.default.fill(1.0);
                        port.arriving.iter_mut().for_each(|row| row.fill(1.0));
                    }
                }
            }
            _ => {}
        }
        let has_own_test = self.graph.expression_of(component).is_some_and(Expression::can_finish);
        mechanism.stepping = stepping(kind, reader, has_own_test || kind == NodeKind::DDM && integrates)?;
        self.fields(component, reader, units, &[])
    }

    /// Resolves a function of some items as the field `name` of a component, and gives the items that it makes.
    pub(super) fn add_function(
        &mut self,
        name: &str,
        opened: Opened,
        owner: ComponentId,
        items: &[usize],
    ) -> Result<Vec<usize>> {
        let function = self.function(opened, owner, Shape::Rows(items.to_vec()))?;
        self.enter(owner, name, Entry::Function(function));
        Ok(self.output_of(function))
    }
}

/// A mechanism's `function`, with the defaults that this kind of mechanism gives it.
fn own_function(kind: NodeKind, reader: &Reader) -> Result<Opened> {
    use FunctionKind as Kind;
    let stated = reader.part("function");
    let open = |default| function::open(&stated, Some(default));
    let preset = |mut opened: Opened, name, value: Numbers| {
        if matches!(&stated.setting, Setting::Table(table) if !table.contains_key(TYPE)) {
            opened.reader.preset(name, value);
        }
        Ok(opened)
    };
    let integrator = |default| open(default)?.require(Kind::is_integrator, "an integrator");
    let stateless = |default| open(default)?.require(|kind| !kind.keeps_state(), "a function without state");
    let diffusion = |kind| matches!(kind, Kind::DriftDiffusionAnalytical | Kind::DriftDiffusionIntegrator);
    match kind {
        NodeKind::DDM => {
            open(Kind::DriftDiffusionAnalytical)?.require(diffusion, "a drift diffusion function")
        }
        NodeKind::IntegratorMechanism => preset(
            open(Kind::AdaptiveIntegrator)?.require(Kind::keeps_state, "an integrator")?,
            "rate",
            0.5.into(),
        ),
        NodeKind::TimerMechanism => preset(integrator(Kind::SimpleIntegrator)?, "rate", 0.01.into()),
        NodeKind::LCControlMechanism => open(Kind::FitzHughNagumoIntegrator)?
            .require(|kind| kind == Kind::FitzHughNagumoIntegrator, "a FitzHughNagumoIntegrator"),
        NodeKind::EpisodicMemoryMechanism => open(Kind::ContentAddressableMemory),
        NodeKind::ExternalMemoryMechanism => {
            open(Kind::MatrixMemory)?.require(|kind| kind == Kind::MatrixMemory, "a MatrixMemory")
        }
        NodeKind::ComparatorMechanism => {
            preset(open(Kind::LinearCombination)?, "weights", [-1.0, 1.0].into())
        }
        NodeKind::LossMechanism => open(Kind::LossFunction),
        NodeKind::PredictionErrorMechanism => open(Kind::PredictionErrorDeltaFunction),
        NodeKind::ObjectiveMechanism => open(Kind::LinearCombination),
        NodeKind::LCAMechanism | NodeKind::KWTAMechanism => stateless(Kind::Logistic),
        _ if kind.is_transfer() => stateless(Kind::Linear),
        _ if kind.is_modulatory() => open(Kind::Identity),
        _ => open(Kind::Linear),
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
        None => (!matches!(kind, NodeKind::DDM | NodeKind::LCAMechanism | NodeKind::ProcessingMechanism))
            .then_some(1000),
    };
    Ok(Some(Stepping { until_finished: reader.bool_or("execute_until_finished", true)?, max_executions }))
}
