//! Records what a decision would start from, in place of making it, for a likelihood that computes the density itself.
//!
//! That is sound only if nothing that is recorded depends on the outcome of an earlier decision. So whatever the real
//! decision would leave behind is replaced by a number that reads the random streams' keys, and the test for noise in a
//! response then finds any such dependence. A decision that takes one step in each call also decides how long every other
//! node runs, so its record must not depend on earlier trials at all.

use psyforge_builtins::{Place, Vector};
use psyforge_core::graph::{DecisionProcess, Graph, Method};
use psyforge_ir::{Type, Value};

use super::Lowering;
use crate::components::{functions, modulation};
use crate::storage::{CauseKind, Context, NET_INPUT, ProcessRecord, Site, Tag, VALUE};

/// A part of what is recorded in each call of a decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recorded {
    /// The function's input.
    Input,
    /// The value of the parameter with this name, which something in the model changes.
    Parameter(String),
    /// A walk's position or time, which stands for the parameter with this name that it is reset to.
    State(String),
}

impl ProcessRecord {
    /// The parts of one call's record, in order, each with its number of numbers.
    pub fn parts(self, graph: &Graph) -> Vec<(Recorded, usize)> {
        let process = self.process(graph);
        let input = graph[process.function].function.iter().flat_map(|function| &function.input).sum();
        let of_state =
            [&process.start.base, &process.non_decision_time.base].map(|quantity| quantity.as_name());
        let of_state: Vec<&str> =
            of_state.into_iter().flatten().filter(|_| process.method == Method::EulerSteps).collect();
        let changed = process.parameters_of(graph, &process.quantities()).into_iter().filter(|&id| {
            let is_changed = !graph[id].modulators.is_empty() || graph.plastic.contains(&id);
            is_changed && !of_state.contains(&graph[id].path.name())
        });
        let changed = changed
            .map(|id| (Recorded::Parameter(graph[id].path.name().into()), graph[id].value.values().len()));
        let of_state = of_state.iter().map(|&name| (Recorded::State(name.into()), 1));
        [(Recorded::Input, input)].into_iter().chain(changed).chain(of_state).collect()
    }

    /// The numbers in one call's record.
    pub fn call_width(self, graph: &Graph) -> usize {
        self.parts(graph).iter().map(|(_, len)| len).sum()
    }

    fn process(self, graph: &Graph) -> &DecisionProcess {
        let process = graph[self.decision].decision.as_ref().and_then(|decision| decision.process.as_ref());
        process.expect("only a decision with a process is recorded")
    }

    fn site<'a>(self, cx: &'a Context) -> Site<'a> {
        cx.site(cx.graph[self.decision].component, Tag::Execute)
    }

    fn numbers(self, cx: &Context) -> Place {
        cx.scratch(self.site(cx).id, "record", cx.m.real(), self.calls * self.call_width(cx.graph))
    }

    /// The calls so far in this trial. It starts too high if the decision was not reset.
    fn calls_made(self, cx: &Context) -> Place {
        cx.scratch(self.site(cx).id, "calls", Type::I32, 1)
    }

    pub(crate) fn start_trial(self, cx: &Context) {
        self.calls_made(cx).set(&cx.m, 0);
        self.numbers(cx).write(&cx.m, &Vector::scalar(cx.m.number(0.0)));
    }

    pub(super) fn is_finished(self, cx: &Context) -> Value {
        cx.m.ge(self.calls_made(cx).get(&cx.m), self.calls)
    }

    /// The trial's record. A trial that did not make exactly one decision is flagged, and its record starts with NaN.
    pub(crate) fn read(self, cx: &Context) -> Vector {
        let (m, numbers) = (cx.m, self.numbers(cx));
        let is_irregular = m.ne(self.calls_made(cx).get(&m), self.calls);
        self.site(cx).flag_if(is_irregular, CauseKind::InvalidParameter, ProcessRecord::IRREGULAR);
        numbers.set_element(&m, 0, m.select(is_irregular, f64::NAN, numbers.element(&m, 0)));
        numbers.view(&m)
    }
}

impl Lowering<'_> {
    /// One call of the mechanism, which records and does not decide.
    pub(super) fn record_process(self, record: ProcessRecord) {
        let (site, cx, m) = (self.site, self.site.cx, self.site.m);
        modulation::update_parameters(cx, self.id);
        let (variable, function) = (self.variable(&self.arrivals()), site.at(site.own_function()));
        self.remember(NET_INPUT, || variable.clone());
        let mut states = 0..;
        let read = |(part, _): (Recorded, usize)| match part {
            Recorded::Input => variable.clone(),
            Recorded::Parameter(name) => function.named_parameter(&name),
            Recorded::State(_) => {
                functions::diffusion_state(function).slice(&m, states.next().unwrap_or(0), 1)
            }
        };
        let numbers = Vector::concat(&m, &record.parts(cx.graph).into_iter().map(read).collect::<Vec<_>>());
        self.require_finite(&numbers);
        let made = record.calls_made(cx).get(&m);
        let start = if record.calls == 1 { 0u32.into() } else { m.mul(made, numbers.len()) };
        record.numbers(cx).write_at(&m, start, &numbers);

        let key = m.load(cx.buffers.keys, Type::I32, 0);
        let unknown = m.fma(m.convert(key, m.real()), 0.0, 1.0);
        let count = if record.calls == 1 { m.min(m.or(key, 1), 1) } else { 1u32.into() };
        let was_reset = self.stepping_function().map_or(true.into(), |function| function.pass_over(count));
        let is_stale = m.and(m.eq(made, 0), m.not(was_reset));
        record.calls_made(cx).set(&m, m.add(made, m.select(is_stale, record.calls + 1, 1)));
        let is_finished = record.is_finished(cx);
        if record.calls == 1 && record.process(cx.graph).method == Method::EulerSteps {
            functions::set_diffusion_state(function, unknown, unknown);
        }
        site.state(VALUE).write(&m, &Vector::scalar(unknown));
        self.count_call(count, is_finished);
        self.publish(&self.mechanism.output_ports);
    }
}
