//! Output ports.

use psyforge_builtins::Vector;
use psyforge_core::graph::{PortId, Reading, Source};

use super::inputs::{ARRIVED, VARIABLE};
use super::{Lowering, VALUE};
use crate::components::{expression, functions, modulation};
use crate::numeric::{max_vs_avg, max_vs_next};
use crate::storage::Tag;

impl Lowering<'_> {
    /// Whether a port has to be updated in every iteration: the next one reads it, or that has effects.
    pub(super) fn iteration_needs(self, id: PortId) -> bool {
        let (graph, mechanism) = (self.site.cx.graph, self.mechanism);
        let read_back = mechanism
            .input_ports
            .iter()
            .flat_map(|port| &port.afferents)
            .any(|afferent| afferent.sender == id);
        let recurrent = mechanism.kind.is_recurrent() && mechanism.output_ports[0] == id;
        let has_effects = graph[id].function.is_some_and(|function| {
            let keeps_state =
                graph[function].function.as_ref().is_some_and(|function| function.kind.keeps_state());
            keeps_state || graph[function].generator.is_some()
        });
        let precedes_test = graph[id].readings.iter().any(|reading| reading.source == Source::Finished);
        precedes_test || mechanism.loops() && (read_back || recurrent || has_effects)
    }

    /// Updates output ports from the mechanism's value.
    pub(super) fn publish(self, ports: &[PortId]) {
        let (site, cx, m) = (self.site, self.site.cx, self.site.m);
        for &id in ports {
            let port = &cx.graph[id];
            let mut value = Vector::concat(
                &m,
                &port.readings.iter().map(|reading| self.read(reading)).collect::<Vec<_>>(),
            );
            if let Some(summary) = &port.summary {
                value = expression::evaluate(site, summary, &value);
            }
            if let Some(function) = port.function {
                value = functions::apply(site, function, site.inner_tag(), Some(&value));
            }
            if site.tag != Tag::Initialize {
                value = modulation::modulate(cx, value, &port.gates, self.id);
            }
            cx.state.port(id).write(&m, &value);
        }
    }

    /// Takes the value back from a port that each iteration copies it to, so that a step loop need not carry both.
    pub(super) fn recover_value(self) {
        let (cx, m, value) = (self.site.cx, self.site.m, self.site.state(VALUE));
        let is_copy =
            |id: PortId| cx.graph[id].plain_part() == Some(0..value.len()) && self.iteration_needs(id);
        if let Some(&id) = self.mechanism.output_ports.iter().find(|&&id| is_copy(id)) {
            value.write(&m, &cx.state.port(id).view(&m));
        }
    }

    pub(crate) fn read(self, Reading { source, part }: &Reading) -> Vector {
        let (site, m) = (self.site, self.site.m);
        let first_item = || self.value().slice(&m, 0, self.mechanism.value[0]);
        let count = |count| Vector::scalar(m.convert_signed(count, m.real()));
        let whole = match *source {
            Source::Value => self.value(),
            Source::Variable => site.state(VARIABLE).view(&m),
            Source::Arrived => site.state(ARRIVED).view(&m),
            Source::Parameter(id) => site.cx.base_value(id),
            Source::State(component, name) => site.at(component).state(name).view(&m),
            Source::Steps => count(self.iterations().get(&m)),
            Source::Executions(scale) => count(self.executions(scale)),
            Source::Finished => Vector::scalar(m.select(self.was_finished(), m.number(1.0), m.number(0.0))),
            Source::MaxVsNext => Vector::scalar(max_vs_next(m, &first_item())),
            Source::MaxVsAvg => Vector::scalar(max_vs_avg(&m, &first_item())),
        };
        whole.slice(&m, part.start, part.len())
    }
}
