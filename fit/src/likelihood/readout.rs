//! What a model's ports say about its responses.

use std::collections::BTreeSet;

use psyforge_core::graph::{
    ComponentId, Entry, Graph, MechanismId, NO_CHOICE, ParameterId, ParameterTarget, PortId, Weights,
};
use psyforge_core::library::{FunctionKind, NodeKind};
use psyforge_runtime::Result;
use psyforge_runtime::trials::{Coding, Response};

use crate::{Problem, refuse};

/// How responses are read from a model.
#[derive(Debug)]
pub(super) struct Readout {
    pub response: Response,
    /// The number of choices, coded from 0, if the port is of a known kind.
    pub choices: Option<usize>,
    /// The model's code for no response.
    pub omission: Option<f64>,
    /// The model's own deadline.
    pub deadline: Option<ParameterId>,
    /// The step in which its response times advance.
    pub time_step: Option<ParameterId>,
}

impl Readout {
    pub(super) fn new(graph: &Graph, problem: &Problem, varied: &[ParameterTarget]) -> Result<Readout> {
        let find = |named: &Option<(String, String)>| {
            named.as_ref().map(|(port, _)| graph.find_port(port)).transpose()
        };
        let (choice, time) = (find(&problem.choice)?, find(&problem.rt)?);
        if let Some(port) = time.filter(|&port| graph[port].width != 1) {
            return refuse(format!(
                "`{}` has {} units, so it is no response time",
                graph[port].path, graph[port].width
            ));
        } else if choice == time {
            return refuse("the choice and the response time are read from the same port");
        }
        let tracer = Tracer { graph, varied };
        let [source, clock] = [choice, time].map(|port| port.map(|port| tracer.source(port)));
        let timer = clock.and_then(|port| tracer.timer(port));
        let kind = source.map_or(Kind::Codes(1), |port| tracer.kind(port));

        let decider = source.map(|port| graph[port].owner);
        let is_exact = decider.is_some_and(|id| tracer.is_analytic(id))
            && matches!(kind, Kind::Codes(2) | Kind::Signed)
            && clock.is_none_or(|port| {
                Some(graph[port].owner) == decider && tracer.is_named(port, "RESPONSE_TIME")
            });
        if let Some(id) = timer.filter(|&id| tracer.is_analytic(id) && !is_exact) {
            let path = graph.path_of(id);
            return refuse(format!(
                "`{path}` is analytic, so it gives only a mean time; fit its own decision and its `RESPONSE_TIME`"
            ));
        }
        let is_decision = matches!(kind, Kind::Decision(_));
        let deadline = [decider, timer].into_iter().flatten().find_map(|id| tracer.deadline(id));
        if let Some(id) = deadline.filter(|_| !is_decision) {
            return refuse(format!(
                "the model has the deadline `{}`, so the choice must be that node's `DECISION_OUTCOME`, to tell omissions apart",
                graph[id].path
            ));
        }
        let (coding, choices) = match kind {
            Kind::Codes(count) | Kind::Decision(count) => (Coding::Value, Some(count)),
            Kind::Signed => (Coding::Sign, Some(2)),
            Kind::Units(count) => (Coding::Largest, Some(count)),
            Kind::Unknown => (Coding::Value, None),
        };
        let made = Response::Made { choice: choice.map(|port| (port, coding)), time };
        let time_step = timer.and_then(|id| tracer.function_parameter(id, "time_step_size"));
        Ok(Readout {
            response: decider.filter(|_| is_exact).map_or(made, Response::Diffusion),
            choices,
            omission: is_decision.then_some(NO_CHOICE),
            deadline,
            time_step,
        })
    }

    pub(super) fn is_exact(&self) -> bool {
        matches!(self.response, Response::Diffusion(_))
    }
}

/// What a port of choices holds.
#[derive(Clone, Copy)]
enum Kind {
    /// A whole number below this.
    Codes(usize),
    /// The same, or the code of an omission.
    Decision(usize),
    /// The bound that was reached.
    Signed,
    /// An activity for each choice.
    Units(usize),
    Unknown,
}

struct Tracer<'a> {
    graph: &'a Graph,
    varied: &'a [ParameterTarget],
}

impl Tracer<'_> {
    fn function_kind(&self, id: MechanismId) -> Option<FunctionKind> {
        let function = self.graph.function_of(self.graph[id].component, "function")?;
        Some(self.graph[function].function.as_ref()?.kind)
    }

    fn is_analytic(&self, id: MechanismId) -> bool {
        self.graph[id].kind == NodeKind::DDM && self.graph[id].stepping.is_none()
    }

    fn function_parameter(&self, id: MechanismId, name: &str) -> Option<ParameterId> {
        let functions = ["function", "integrator_function"]
            .map(|field| self.graph.function_of(self.graph[id].component, field));
        functions.into_iter().flatten().find_map(|function| self.graph.parameter_of(function, name))
    }

    /// That of one of the library's decision functions.
    fn deadline(&self, id: MechanismId) -> Option<ParameterId> {
        self.function_parameter(id, "deadline")
            .filter(|_| self.function_kind(id) != Some(FunctionKind::UserDefinedFunction))
    }

    /// Whether a port is the standard one of this name, with nothing done to it.
    fn is_named(&self, port: PortId, name: &str) -> bool {
        let port = &self.graph[port];
        port.path.name() == name && port.function.is_none() && port.gates.is_empty()
    }

    fn kind(&self, port: PortId) -> Kind {
        let (id, width) = (self.graph[port].owner, self.graph[port].width);
        let (mechanism, is_outcome) = (&self.graph[id], self.is_named(port, "DECISION_OUTCOME"));
        match (mechanism.kind, self.function_kind(id)) {
            _ if width > 1 => Kind::Units(width),
            (NodeKind::DDM, _) if is_outcome => Kind::Codes(2),
            (NodeKind::DDM, _) if self.is_named(port, "DECISION_VARIABLE") => Kind::Signed,
            (NodeKind::LCAMechanism, _) if self.is_named(port, "DECISION_INDEX") => {
                Kind::Codes(mechanism.value[0])
            }
            (_, Some(FunctionKind::GeneralizedDiffusion)) if is_outcome => Kind::Decision(2),
            (_, Some(FunctionKind::RacingDiffusion | FunctionKind::LinearBallisticAccumulator))
                if is_outcome =>
            {
                Kind::Decision(mechanism.default_input().len())
            }
            _ => Kind::Unknown,
        }
    }

    /// The port that a chain of relays, if there is one, passes on.
    fn source(&self, port: PortId) -> PortId {
        let chain = std::iter::successors(Some(port), |&port| self.relayed(port));
        chain.take(self.graph.ports.len()).last().unwrap_or(port)
    }

    /// The port that this one repeats unchanged.
    fn relayed(&self, port: PortId) -> Option<PortId> {
        let (graph, id) = (self.graph, self.graph[port].owner);
        let ([input], component) = (&graph[id].input_ports[..], graph[id].component) else { return None };
        let [afferent] = input.afferents[..] else { return None };
        let function = graph.function_of(component, "function")?;
        let neutral = [("slope", 1.0), ("scale", 1.0), ("intercept", 0.0), ("offset", 0.0)];
        let is_relay = matches!(graph[id].kind, NodeKind::ProcessingMechanism | NodeKind::TransferMechanism)
            && matches!(self.function_kind(id)?, FunctionKind::Identity | FunctionKind::Linear)
            && neutral.iter().all(|&(name, value)| self.stays_at(function, name, value))
            && self.stays_at(component, "noise", 0.0)
            && ["clip", "integrator_function"]
                .iter()
                .all(|name| !graph[component].fields.contains_key(*name))
            && input.function.is_none()
            && input.gates.is_empty()
            && input.external.is_none()
            && graph[port].plain_part() == Some(0..1)
            && graph[afferent.sender].width == 1
            && match afferent.weights {
                Weights::Matrix(projection) => self.stays_at(projection, "matrix", 1.0),
                Weights::Identity | Weights::Ones(_) => true,
            };
        is_relay.then_some(afferent.sender)
    }

    /// Whether a field is absent, or has this value come what may.
    fn stays_at(&self, component: ComponentId, name: &str, value: f64) -> bool {
        match self.graph[component].fields.get(name) {
            Some(&Entry::Parameter(id)) => {
                let is_varied = self.varied.iter().any(|target| target.parameter == id)
                    || self.graph.plastic.contains(&id);
                !is_varied && self.graph[id].modulators.is_empty() && self.graph[id].value.values() == [value]
            }
            other => other.is_none(),
        }
    }

    /// The nearest mechanism upstream of a port that keeps time.
    fn timer(&self, port: PortId) -> Option<MechanismId> {
        let mut queue = vec![self.graph[port].owner];
        let (mut seen, mut next) = (BTreeSet::from([queue[0]]), 0);
        while let Some(&id) = queue.get(next) {
            if self.is_analytic(id)
                || ["time_step_size", "non_decision_time"]
                    .iter()
                    .any(|name| self.function_parameter(id, name).is_some())
            {
                return Some(id);
            }
            let afferents = self.graph[id].input_ports.iter().flat_map(|port| &port.afferents);
            queue.extend(
                afferents.map(|afferent| self.graph[afferent.sender].owner).filter(|&id| seen.insert(id)),
            );
            next += 1;
        }
        None
    }
}
