//! How the ports that a problem names give the model's choice and time.
//!
//! A mechanism that decides declares its ports, its codes and its deadline as a [`Decision`]. A problem may also name
//! a port further on, so this module follows that port back to the decision.

use std::collections::BTreeSet;

use psyforge_core::graph::{
    ChoiceCoding, ComponentId, Decision, Entry, Graph, MechanismId, ParameterId, ParameterTarget, PortId,
    Weights,
};
use psyforge_core::library::{FunctionKind, NodeKind};
use psyforge_runtime::Result;
use psyforge_runtime::trials::{Coding, Response};

use crate::{Problem, refuse};

/// How responses are read from a model.
#[derive(Debug)]
pub(crate) struct Readout {
    /// The ports of the choice and the time.
    pub response: Response,
    /// The mechanism whose [`Decision`] gives the fitted choice and time unchanged, if one does.
    pub decision: Option<MechanismId>,
    /// Whether that decision is an analytic diffusion.
    pub is_analytic: bool,
    /// The path of the node that the time comes from, if that is only a mean.
    pub mean_time: Option<String>,
    /// The number of choices, coded from 0, if the model declares it.
    pub choices: Option<usize>,
    /// The model's code for no response.
    pub omission: Option<f64>,
    /// The model's own deadline.
    pub deadline: Option<ParameterId>,
    /// The step in which its response times advance.
    pub time_step: Option<ParameterId>,
}

impl Readout {
    pub(crate) fn new(graph: &Graph, problem: &Problem, varied: &[ParameterTarget]) -> Result<Readout> {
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
        let decision_of = |id: MechanismId| graph[id].decision.as_ref();

        // The decision that declares the port of choices as one of its own.
        let declared = source.and_then(|port| {
            let decision = decision_of(graph[port].owner)?;
            Some((decision, decision.coding_of(port)?))
        });
        let (coding, choices) = match (source.map(|port| graph[port].width), declared) {
            (None, _) => (Coding::Value, Some(1)),
            (Some(units @ 2..), _) => (Coding::Largest, Some(units)),
            (_, Some((decision, ChoiceCoding::Code))) => (Coding::Value, decision.choices),
            (_, Some((decision, ChoiceCoding::Sign))) => (Coding::Sign, decision.choices),
            (_, None) => (Coding::Value, None),
        };
        let (decider, omission) =
            (source.map(|port| graph[port].owner), declared.and_then(|(decision, _)| decision.no_choice));
        let deadline = [decider, timer].into_iter().flatten().find_map(|id| decision_of(id)?.deadline);
        if let Some(id) = deadline.filter(|_| omission.is_none()) {
            return refuse(format!(
                "the model has the deadline `{}`, so the choice must be that node's `DECISION_OUTCOME`, to tell omissions apart",
                graph[id].path
            ));
        }
        let is_whole_decision = declared
            .is_some_and(|(decision, _)| clock.is_none_or(|port| decision.time_ports.contains(&port)));
        let times_only = clock.filter(|&port| {
            source.is_none()
                && decision_of(graph[port].owner).is_some_and(|decision| decision.time_ports.contains(&port))
        });
        let decision = decider.filter(|_| is_whole_decision).or(times_only.map(|port| graph[port].owner));
        let mean_time = timer.filter(|&id| decision_of(id).is_some_and(Decision::is_closed_form));
        Ok(Readout {
            response: Response::Made { choice: choice.map(|port| (port, coding)), time },
            decision,
            is_analytic: decision.and_then(decision_of).is_some_and(Decision::is_closed_form),
            mean_time: mean_time.map(|id| graph.path_of(id).to_string()),
            choices,
            omission,
            deadline,
            time_step: timer.and_then(|id| tracer.function_parameter(id, "time_step_size")),
        })
    }
}

/// Follows ports back through the nodes that feed them.
struct Tracer<'a> {
    graph: &'a Graph,
    /// The parameters that the fit changes.
    varied: &'a [ParameterTarget],
}

impl Tracer<'_> {
    fn function_parameter(&self, id: MechanismId, name: &str) -> Option<ParameterId> {
        let functions = ["function", "integrator_function"]
            .map(|field| self.graph.function_of(self.graph[id].component, field));
        functions.into_iter().flatten().find_map(|function| self.graph.parameter_of(function, name))
    }

    /// Whether a mechanism has a known decision process, or else a function that counts in seconds, as an integrator does.
    fn keeps_time(&self, id: MechanismId) -> bool {
        self.graph[id].decision.as_ref().is_some_and(|decision| decision.process.is_some())
            || ["time_step_size", "non_decision_time"]
                .iter()
                .any(|name| self.function_parameter(id, name).is_some())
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
            && matches!(
                graph[function].function.as_ref()?.kind,
                FunctionKind::Identity | FunctionKind::Linear
            )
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
            if self.keeps_time(id) {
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
