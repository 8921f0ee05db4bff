//! Input ports, and the projections that reach them.

use psyforge_builtins::Vector;
use psyforge_core::graph::{Afferent, InputPort, Mechanism, PortId, Source, Weights};
use psyforge_core::library::{
    LCAMechanism, LearningKind, MappingProjection, NodeKind, Operation, ProcessingMechanism,
    RecurrentTransferMechanism,
};

use super::{Lowering, simulated, sources};
use crate::components::{functions, learning, modulation};
use crate::numeric::constants;
use crate::storage::{Declarations, Fields, NET_INPUT};

/// The values of the input ports, and what arrived at them, where an output port reads those.
pub(super) const VARIABLE: &str = "variable";
pub(super) const ARRIVED: &str = "input_port_variables";

fn default_arrivals(mechanism: &Mechanism) -> Vec<f64> {
    mechanism.input_ports.iter().flat_map(|port| port.arriving.concat()).collect()
}

pub(super) fn declare_state(mechanism: &Mechanism, state: &mut Declarations) {
    let is_read = |wanted| sources(state.graph, mechanism).any(|source| source == wanted);
    let width = mechanism.default_input().len();
    let function =
        Fields::of(state.graph, mechanism.component).function(ProcessingMechanism::FIELDS.function);
    let taken = function
        .and_then(|id| state.graph[id].function.as_ref())
        .map_or(width, |function| function.input.iter().sum());
    let mut taught = state
        .graph
        .mechanisms
        .iter()
        .filter_map(|other| other.learning.as_ref())
        .filter(|learning| learning.kind == LearningKind::BackPropagation)
        .filter_map(|learning| learning.activation_output);
    let is_taught = |port: PortId| {
        let hides_its_slope = || function.is_some_and(|id| learning::hides_its_slope(state.graph, id));
        mechanism.output_ports.contains(&port)
            && (state.graph.combines_ports(state.graph[port].owner) || hides_its_slope())
    };
    let is_needed_by_rule = !state.graph.plastic.is_empty() && taught.any(is_taught);
    let fields = [
        (is_read(Source::Variable), VARIABLE, width),
        (is_read(Source::Arrived), ARRIVED, default_arrivals(mechanism).len()),
        (mechanism.is_trained || is_needed_by_rule, NET_INPUT, taken),
    ];
    fields.into_iter().filter(|(needed, ..)| *needed).for_each(|(_, name, len)| state.reals(name, len));
}

impl Lowering<'_> {
    /// Keeps a vector in a state field, if the mechanism has that.
    pub(super) fn remember(self, name: &str, vector: impl FnOnce() -> Vector) {
        if let Some(slot) = self.site.slot(name) {
            slot.now.write(&self.site.m, &vector());
        }
    }

    pub(super) fn clear_inputs(self) {
        self.remember(VARIABLE, || constants(self.site.m, &self.mechanism.default_input()));
        self.remember(ARRIVED, || constants(self.site.m, &default_arrivals(self.mechanism)));
    }

    /// Whether a port reads this afferent anew in each iteration.
    fn loops_back(self, port: &InputPort, afferent: &Afferent) -> bool {
        self.site.cx.graph[afferent.sender].owner == self.id && !port.keeps_apart()
    }

    /// Whether what reaches the mechanism from other nodes can change between its iterations.
    pub(super) fn has_changing_matrix(self) -> bool {
        let mut afferents = self.mechanism.input_ports.iter().flat_map(|port| &port.afferents);
        afferents.any(|afferent| matches!(afferent.weights, Weights::Matrix(id) if learning::changes_with_use(self.site.cx, id)))
    }

    pub(super) fn arrivals(self) -> Vec<Option<Vector>> {
        (0..self.mechanism.input_ports.len()).map(|position| self.arrival(position)).collect()
    }

    /// What reaches an input port from other nodes and from outside.
    fn arrival(self, position: usize) -> Option<Vector> {
        let (m, port) = (self.site.m, &self.mechanism.input_ports[position]);
        if port.keeps_apart() {
            return Some(Vector::concat(
                &m,
                &port.afferents.iter().map(|afferent| self.carry(afferent)).collect::<Vec<_>>(),
            ));
        }
        let boundary = self.input_from_outside(position);
        self.combine(port.combine, boundary.into_iter().chain(self.carried(port, false)))
    }

    /// What reaches an input port from outside its composition.
    pub(crate) fn input_from_outside(self, position: usize) -> Option<Vector> {
        let (cx, m, port) = (self.site.cx, self.site.m, &self.mechanism.input_ports[position]);
        let external = port.external.map(|offset| {
            // A copy, so that a step loop does not load it again and again.
            let start = m.add(m.get(cx.input_offset), offset);
            Vector::view(cx.buffers.inputs, m.real(), start, port.socket_width()).map(&m, |x| x)
        });
        let total = self.combine(Operation::Sum, external.into_iter().chain(self.carried(port, true)));
        simulated::input(cx, (self.id, position), total)
    }

    fn carried(self, port: &InputPort, from_outside: bool) -> impl Iterator<Item = Vector> {
        let is_chosen = move |afferent: &&Afferent| {
            afferent.from_outside == from_outside && !self.loops_back(port, afferent)
        };
        port.afferents.iter().filter(is_chosen).map(move |afferent| self.carry(afferent))
    }

    /// The mechanism's input in this iteration: the arrivals, with what it sends to itself.
    pub(super) fn variable(self, arrivals: &[Option<Vector>]) -> Vector {
        let (site, m, ports) = (self.site, self.site.m, &self.mechanism.input_ports);
        let recurrent_port = self.recurrent_port();
        let total = |(position, (port, arrival)): (usize, (&InputPort, &Option<Vector>))| {
            let own = port
                .afferents
                .iter()
                .filter(|afferent| self.loops_back(port, afferent))
                .map(|afferent| self.carry(afferent));
            let recurrent =
                (recurrent_port == Some(position)).then(|| self.recurrent_input(&self.primary_output()));
            self.combine(port.combine, arrival.clone().into_iter().chain(recurrent).chain(own))
        };
        let totals: Vec<_> = ports.iter().zip(arrivals).enumerate().map(total).collect();
        self.remember(ARRIVED, || {
            let or_default = |(port, total): (&InputPort, &Option<Vector>)| {
                total.clone().unwrap_or_else(|| constants(m, &port.arriving[0]))
            };
            Vector::concat(&m, &ports.iter().zip(&totals).map(or_default).collect::<Vec<_>>())
        });
        let item = |(port, total): (&InputPort, Option<Vector>)| {
            let value = match (total, port.function) {
                (Some(total), Some(function)) => {
                    functions::apply(site, function, site.inner_tag(), Some(&total))
                }
                (total, _) => total.unwrap_or_else(|| constants(m, &port.default)),
            };
            modulation::modulate(site.cx, value, &port.gates, self.id)
        };
        let mut items: Vec<_> = ports.iter().zip(totals).map(item).collect();
        self.remember(VARIABLE, || Vector::concat(&m, &items));
        if let Some(function) = site.function(RecurrentTransferMechanism::FIELDS.combination_function) {
            let recurrent = recurrent_port
                .map_or_else(|| self.recurrent_input(&self.primary_output()), |port| items.remove(port));
            let both = Vector::concat(&m, &[items[0].clone(), recurrent]);
            items[0] = functions::apply(site, function, site.inner_tag(), Some(&both));
        }
        Vector::concat(&m, &items)
    }

    /// The input port that the recurrent input is added to, unless the mechanism joins it to a port's value.
    pub(super) fn recurrent_port(self) -> Option<usize> {
        let own = RecurrentTransferMechanism::FIELDS;
        match self.site.function(own.combination_function) {
            Some(_) => self.site.is_on(own.has_recurrent_input_port).then_some(1),
            None => (self.mechanism.kind.is_recurrent() && self.mechanism.regions.is_none()).then_some(0),
        }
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

    fn carry(self, afferent: &Afferent) -> Vector {
        let own = MappingProjection::FIELDS;
        let m = self.site.m;
        let sent = self.site.cx.read_port(afferent.sender, self.id);
        match afferent.weights {
            Weights::Identity => sent,
            Weights::Ones(width) => Vector::splat(sent.sum(&m), width),
            Weights::Matrix(projection) => {
                let projection = self.site.at(projection);
                learning::before_use(projection);
                let Some(matrix) = projection.matrix(own.matrix, sent.len()) else { return sent };
                match self.site.cx.graph.compares(afferent) {
                    true => functions::compare(
                        m,
                        &sent,
                        &matrix,
                        projection.choice(own.operation),
                        projection.is_on(own.normalize),
                    ),
                    false => matrix.vxm(&m, &sent),
                }
            }
        }
    }

    fn primary_output(self) -> Vector {
        self.site.cx.state.port(self.mechanism.output_ports[0]).view(&self.site.m)
    }

    /// What the recurrent matrix makes of the layer's own activity.
    pub(super) fn recurrent_input(self, own: &Vector) -> Vector {
        let keys = RecurrentTransferMechanism::FIELDS;
        let (site, m) = (self.site, self.site.m);
        if let Some(matrix) = site.matrix(keys.matrix, own.len()) {
            return matrix.vxm(&m, own);
        }
        let (auto, hetero) = match self.mechanism.kind {
            NodeKind::LCAMechanism => (
                site.parameter(LCAMechanism::FIELDS.self_excitation),
                m.neg(site.scalar(LCAMechanism::FIELDS.competition)),
            ),
            _ => (site.parameter(keys.auto), site.scalar(keys.hetero)),
        };
        // With one weight between all units, the product takes time in proportion to their number.
        let from_all = m.mul(hetero, own.sum(&m));
        own.zip(&m, &auto, |x, auto| m.fma(m.sub(auto, hetero), x, from_all))
    }
}
