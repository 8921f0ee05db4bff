//! Input ports with their projections, and output ports.

use psyforge_builtins::Vector;
use psyforge_core::graph::{Afferent, InputPort, PortId, Source, Weights};
use psyforge_core::library::{NodeKind, Operation};
use psyforge_ir::Value;

use super::{Lowering, port_is_value};
use crate::context::Tag;
use crate::numeric::{constants, max_vs_avg, max_vs_next};
use crate::{expression, functions};

impl Lowering<'_> {
    fn is_own(self, afferent: &Afferent) -> bool {
        self.site.cx.graph[afferent.sender].owner == self.id
    }

    /// For each input port, what reaches it from other nodes and from outside.
    pub(super) fn arrivals(self) -> Vec<Option<Vector>> {
        let (cx, m) = (self.site.cx, self.site.m);
        let arrival = |port: &InputPort| {
            let external = port.external.map(|offset| {
                // A copy, so that a step loop does not load it again and again.
                let start = m.add(m.get(cx.input_offset), offset);
                Vector::view(cx.buffers.inputs, m.real(), start, port.default.len()).map(&m, |x| x)
            });
            let carried = |from_outside: bool| {
                let chosen = port
                    .afferents
                    .iter()
                    .filter(move |afferent| afferent.from_outside == from_outside && !self.is_own(afferent));
                chosen.map(|afferent| self.carry(afferent, port))
            };
            let boundary = self.combine(Operation::Sum, external.into_iter().chain(carried(true)));
            self.combine(port.combine, boundary.into_iter().chain(carried(false)))
        };
        self.mechanism.input_ports.iter().map(arrival).collect()
    }

    /// The mechanism's input in this iteration: the arrivals, with what it sends to itself.
    pub(super) fn variable(self, arrivals: &[Option<Vector>]) -> Vector {
        let m = self.site.m;
        let item = |(port, arrival): (&InputPort, &Option<Vector>)| {
            let own = port
                .afferents
                .iter()
                .filter(|afferent| self.is_own(afferent))
                .map(|afferent| self.carry(afferent, port));
            let recurrent = self.mechanism.kind.is_recurrent().then(|| self.recurrent_input());
            let total = self.combine(port.combine, arrival.clone().into_iter().chain(recurrent).chain(own));
            self.site.cx.modulate(total.unwrap_or_else(|| constants(m, &port.default)), &port.gates, self.id)
        };
        Vector::concat(&m, &self.mechanism.input_ports.iter().zip(arrivals).map(item).collect::<Vec<_>>())
    }

    fn combine(self, operation: Operation, terms: impl Iterator<Item = Vector>) -> Option<Vector> {
        let m = self.site.m;
        terms.reduce(|total, term| {
            total.zip(
                &m,
                &term,
                |a, b| if operation == Operation::Product { m.mul(a, b) } else { m.add(a, b) },
            )
        })
    }

    fn carry(self, afferent: &Afferent, port: &InputPort) -> Vector {
        let m = self.site.m;
        let sent = self.site.cx.read_port(afferent.sender, self.id);
        match afferent.weights {
            Weights::Identity => sent,
            Weights::Ones => Vector::splat(sent.sum(&m), port.default.len()),
            Weights::Matrix(projection) => self
                .site
                .at(projection)
                .matrix(sent.len())
                .map_or(sent.clone(), |matrix| matrix.vxm(&m, &sent)),
        }
    }

    fn recurrent_input(self) -> Vector {
        let (site, m) = (self.site, self.site.m);
        let own = site.cx.state.port(self.mechanism.output_ports[0]).view(&m);
        if let Some(matrix) = site.matrix(own.len()) {
            return matrix.vxm(&m, &own);
        }
        let (auto, hetero) = match self.mechanism.kind {
            NodeKind::LCAMechanism => (site.parameter("self_excitation"), m.neg(site.scalar("competition"))),
            _ => (site.parameter("auto"), site.scalar("hetero")),
        };
        // With one weight between all units, the product takes time in proportion to their number.
        let from_all = m.mul(hetero, own.sum(&m));
        own.zip(&m, &auto, |x, auto| m.fma(m.sub(auto, hetero), x, from_all))
    }

    /// Whether a port has to be updated in every iteration: the next one reads it, or it draws noise.
    pub(super) fn iteration_needs(self, id: PortId) -> bool {
        let (graph, mechanism) = (self.site.cx.graph, self.mechanism);
        let read_back = mechanism
            .input_ports
            .iter()
            .flat_map(|port| &port.afferents)
            .any(|afferent| afferent.sender == id);
        let recurrent = mechanism.kind.is_recurrent() && mechanism.output_ports[0] == id;
        let noisy = graph[id].function.is_some_and(|function| graph[function].generator.is_some());
        mechanism.loops() && (read_back || recurrent || noisy)
    }

    /// Updates output ports from the mechanism's value.
    pub(super) fn publish(self, ports: &[PortId]) {
        let (site, cx, m) = (self.site, self.site.cx, self.site.m);
        for &id in ports.iter().filter(|&&id| !port_is_value(cx.graph, id)) {
            let port = &cx.graph[id];
            let mut value = self.read(port.source);
            if let Some(summary) = &port.summary {
                value = expression::evaluate(site, summary, &value);
            }
            if let Some(function) = port.function {
                value = functions::apply(site, function, site.inner_tag(), Some(&value));
            }
            if site.tag != Tag::Initialize {
                value = cx.modulate(value, &port.gates, self.id);
            }
            cx.state.port(id).write(&m, &value);
        }
    }

    fn read(self, source: Source) -> Vector {
        let (site, m) = (self.site, self.site.m);
        let item = |index: usize| {
            let widths = &self.mechanism.value;
            self.value().slice(&m, widths[..index].iter().sum(), widths[index])
        };
        let steps = || -> Value { m.convert_signed(self.iterations().get(&m), m.real()) };
        Vector::scalar(match source {
            Source::Item(index) => return item(index),
            Source::Steps => steps(),
            Source::Time => {
                let integrator = site.function("integrator_function").map_or(site, |id| site.at(id));
                m.mul(steps(), integrator.scalar("time_step_size"))
            }
            Source::MaxVsNext => max_vs_next(m, &item(0)),
            Source::MaxVsAvg => max_vs_avg(&m, &item(0)),
        })
    }
}
