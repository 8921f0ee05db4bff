//! Declares each component that decides: its process, and which of its ports hold the response.

use std::ops::Range;

use super::Resolver;
use super::standard_ports::{DECISION_INDEX, DECISION_TIME};
use crate::Choice;
use crate::expression::syntax::Expr;
use crate::graph::{
    ChoiceCoding, ComponentId, DECISION_OUTCOME, Decision, DecisionProcess, Entry, MechanismId, Method,
    NO_CHOICE, OMISSION, Omission, OutputPort, PortId, ProcessKind, RESPONSE_TIME, Source, Spread, Varying,
};
use crate::library::{DiffusionConvention, FunctionKind, NodeKind};

fn fixed(base: Expr) -> Varying {
    Varying { base, spread: None }
}

fn varying(base: Expr, spread: fn(Expr) -> Spread, parameter: &str) -> Varying {
    Varying { base, spread: Some(spread(Expr::name(parameter))) }
}

/// The input times a parameter.
fn scaled_input(parameter: &str) -> Expr {
    Expr::name(parameter) * Expr::name("variable").at(0)
}

/// The process of a `GeneralizedDiffusion`.
pub(super) fn generalized_diffusion(function: ComponentId, bound: Expr) -> DecisionProcess {
    DecisionProcess {
        function,
        kind: ProcessKind::Diffusion,
        method: Method::CorrectedSteps,
        units: 1,
        drift: varying(scaled_input("rate"), Spread::Normal, "drift_sd"),
        has_positive_drifts: false,
        noise: Expr::name("noise"),
        leak: Expr::name("leak"),
        bound,
        start: varying(Expr::name("starting_value"), Spread::UniformAbout, "start_range"),
        non_decision_time: varying(
            Expr::name("non_decision_time"),
            Spread::UniformAbout,
            "non_decision_range",
        ),
    }
}

/// The process of a `RacingDiffusion`.
pub(super) fn racing_diffusion(function: ComponentId, units: usize, bound: Expr) -> DecisionProcess {
    DecisionProcess {
        kind: ProcessKind::Race,
        units,
        start: varying(Expr::name("starting_value"), Spread::UniformAbove, "start_range"),
        ..generalized_diffusion(function, bound)
    }
}

/// The process of a `LinearBallisticAccumulator`.
pub(super) fn ballistic_accumulator(function: ComponentId, units: usize, bound: Expr) -> DecisionProcess {
    DecisionProcess {
        kind: ProcessKind::Ballistic,
        method: Method::Exact,
        noise: 0.into(),
        leak: 0.into(),
        start: varying(0.into(), Spread::UniformAbove, "start_range"),
        ..racing_diffusion(function, units, bound)
    }
}

/// The process of a `DriftDiffusionIntegrator`, whose `offset` is added in each step.
fn integrating_ddm(function: ComponentId) -> DecisionProcess {
    DecisionProcess {
        function,
        kind: ProcessKind::Diffusion,
        method: Method::EulerSteps,
        units: 1,
        drift: fixed(scaled_input("rate") + Expr::name("offset") / Expr::name("time_step_size")),
        has_positive_drifts: false,
        noise: Expr::name("noise"),
        leak: 0.into(),
        bound: Expr::name("threshold"),
        start: fixed(Expr::name("initializer")),
        non_decision_time: fixed(Expr::name("non_decision_time")),
    }
}

/// The process of a `DriftDiffusionAnalytical`.
fn analytic_ddm(function: ComponentId, start_is_prior: bool) -> DecisionProcess {
    DecisionProcess {
        method: Method::ClosedForm { start_is_prior },
        drift: fixed(scaled_input("drift_rate")),
        start: fixed(Expr::name("starting_value")),
        ..integrating_ddm(function)
    }
}

impl Resolver {
    /// Gives each mechanism that decides its [`Decision`]. It comes last, since a gate changes what a port holds.
    pub(super) fn declare_decisions(&mut self) {
        for id in (0..self.graph.mechanisms.len()).map(MechanismId) {
            let Some(function) = self.graph.function_of(self.graph[id].component, "function") else {
                continue;
            };
            self.graph.mechanisms[id.0].decision = match self.graph[id].kind {
                NodeKind::DDM => Some(self.ddm_decision(id, function)),
                kind => self
                    .named_decision(id, function)
                    .or_else(|| self.competition_decision(id).filter(|_| kind == NodeKind::LCAMechanism)),
            };
        }
    }

    fn ddm_decision(&self, id: MechanismId, function: ComponentId) -> Decision {
        let component = &self.graph[function];
        let process = match component.function.as_ref().map(|function| function.kind) {
            Some(FunctionKind::DriftDiffusionIntegrator) => integrating_ddm(function),
            _ => {
                let of_psyneulink = Entry::Keyword(DiffusionConvention::PsyNeuLink.keyword());
                analytic_ddm(function, component.fields.get("convention") == Some(&of_psyneulink))
            }
        };
        let codes =
            self.standard_ports(id, DECISION_OUTCOME).into_iter().map(|port| (port, ChoiceCoding::Code));
        let signs = self.plain_ports(id, Some(0..1)).into_iter().map(|port| (port, ChoiceCoding::Sign));
        Decision {
            choices: Some(2),
            choice_ports: codes.chain(signs).collect(),
            time_ports: self.plain_ports(id, Some(1..2)),
            time_step: self.graph.parameter_of(function, "time_step_size"),
            process: Some(process),
            ..Decision::default()
        }
    }

    /// The decision of a leaky competing accumulator, whose most active unit is its choice.
    fn competition_decision(&self, id: MechanismId) -> Option<Decision> {
        let [choice, time] = [DECISION_INDEX, DECISION_TIME].map(|name| self.standard_ports(id, name));
        let integrator = self.graph.function_of(self.graph[id].component, "integrator_function");
        (!choice.is_empty() || !time.is_empty()).then(|| Decision {
            choices: Some(self.graph[id].value[0]),
            choice_ports: choice.into_iter().map(|port| (port, ChoiceCoding::Code)).collect(),
            time_ports: time,
            time_step: integrator
                .and_then(|integrator| self.graph.parameter_of(integrator, "time_step_size")),
            ..Decision::default()
        })
    }

    /// The decision of a function that names its outputs: one of the library's decision models, or the modeller's own.
    fn named_decision(&self, id: MechanismId, function: ComponentId) -> Option<Decision> {
        let items = self.graph[function].function.as_ref()?;
        let names = &items.expression.as_ref()?.item_names;
        let [choice, time, omitted] = [DECISION_OUTCOME, RESPONSE_TIME, OMISSION].map(|name| {
            let item = names.iter().position(|own| own == name).filter(|&item| items.output[item] == 1)?;
            let position = items.output[..item].iter().sum();
            Some(position..position + 1)
        });
        choice.as_ref().or(time.as_ref()).or(omitted.as_ref())?;

        let process = self.processes.get(&function).cloned();
        // A parameter of the modeller's own may have this name and another meaning.
        let deadline = self.graph.parameter_of(function, "deadline").filter(|_| process.is_some());
        let waits_for_response = deadline.is_none()
            && process.as_ref().is_some_and(|process| process.kind != ProcessKind::Ballistic);
        let omission = omitted.filter(|_| !waits_for_response).map(|part| Omission {
            position: part.start,
            ports: self.readers(id, Some(part)),
            outcome_ports: self.readers(id, choice.clone()),
        });
        Some(Decision {
            choices: process.as_ref().map(|process| match process.kind {
                ProcessKind::Diffusion => 2,
                ProcessKind::Race | ProcessKind::Ballistic => process.units,
            }),
            choice_ports: self
                .plain_ports(id, choice)
                .into_iter()
                .map(|port| (port, ChoiceCoding::Code))
                .collect(),
            time_ports: self.plain_ports(id, time),
            no_choice: process.as_ref().map(|_| NO_CHOICE),
            omission,
            deadline,
            time_step: self.graph.parameter_of(function, "time_step_size"),
            process,
        })
    }

    /// The ports that hold what a standard name stands for, with nothing more done to it.
    fn standard_ports(&self, id: MechanismId, name: &str) -> Vec<PortId> {
        self.ports_where(id, |port| {
            port.path.name() == name
                && port.summary.is_some()
                && port.function.is_none()
                && port.gates.is_empty()
        })
    }

    /// The ports that pass on this part of the mechanism's value unchanged.
    fn plain_ports(&self, id: MechanismId, part: Option<Range<usize>>) -> Vec<PortId> {
        self.ports_where(id, |port| part.is_some() && port.plain_part() == part)
    }

    /// The ports that read only this part of the mechanism's value.
    fn readers(&self, id: MechanismId, part: Option<Range<usize>>) -> Vec<PortId> {
        self.ports_where(id, |port| {
            port.readings
                .iter()
                .all(|reading| reading.source == Source::Value && Some(&reading.part) == part.as_ref())
        })
    }

    fn ports_where(&self, id: MechanismId, holds: impl Fn(&OutputPort) -> bool) -> Vec<PortId> {
        self.graph[id].output_ports.iter().copied().filter(|&port| holds(&self.graph[port])).collect()
    }
}
