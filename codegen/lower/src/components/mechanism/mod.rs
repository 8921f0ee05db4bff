//! The lowering of mechanisms.
//!
//! One iteration is: input ports, function, output ports, test. Whatever cannot change between the
//! iterations of one call is done before them, and whatever they do not read is done after them.

mod contrastive;
mod inputs;
mod memories;
mod outputs;
mod process;
mod simulated;
mod stepping;
mod timer;
mod value;
mod winners;

use psyforge_builtins::Vector;
use psyforge_core::graph::{Graph, Mechanism, MechanismId, PortId, Source};
use psyforge_core::library::TransferMechanism;
use psyforge_ir::{Function, Type, Value};

use crate::components::probing::{observed_at, probe};
use crate::components::{functions, learning, modulation};
use crate::numeric::constants;
use crate::storage::probes::{Moment, Observed};
use crate::storage::{Context, Declarations, Site, Tag, VALUE};

pub(crate) use memories::access_is_due;
pub use process::Recorded;
pub(crate) use simulated::{observed, set_simulating};
pub(crate) use stepping::{capped, was_cut_short};
pub(crate) use value::cost_functions;

/// A mechanism whose function is being generated.
#[derive(Clone, Copy)]
pub(crate) struct Lowering<'a> {
    site: Site<'a>,
    id: MechanismId,
    mechanism: &'a Mechanism,
}

pub(crate) fn declare_state(mechanism: &Mechanism, mut state: Declarations) {
    let history = usize::from(stepping::compares_with_previous(state.graph, mechanism));
    state.with_history(VALUE, state.m.real(), mechanism.value.iter().sum(), history);
    stepping::declare_state(mechanism, &mut state);
    inputs::declare_state(mechanism, &mut state);
    contrastive::declare_state(mechanism, &mut state);
    timer::declare_state(mechanism, &mut state);
}

/// What output ports and conditions read of a mechanism.
fn sources<'a>(graph: &'a Graph, mechanism: &'a Mechanism) -> impl Iterator<Item = Source> + 'a {
    let readings = mechanism.output_ports.iter().flat_map(|&port| &graph[port].readings);
    readings.map(|reading| reading.source).chain(mechanism.watched.iter().copied())
}

/// A port's first value, if that depends on no parameter. A signal with a function has none, since its first value
/// is that function of its default allocation.
pub(crate) fn stated_start(graph: &Graph, id: PortId) -> Option<&[f64]> {
    let port = &graph[id];
    port.initial.as_deref().filter(|_| port.function.is_none() || !graph[port.owner].kind.is_modulatory())
}

/// The function of a mechanism with a tag.
pub(crate) fn function(cx: &Context, id: MechanismId, tag: Tag) -> Function {
    cx.define(cx.graph[id].component, tag, |site| {
        let lowering = Lowering::new(site, id);
        let record = cx.process_record.filter(|record| record.decision == id);
        match tag {
            Tag::Execute if record.is_some() => {
                record.into_iter().for_each(|record| lowering.record_process(record))
            }
            Tag::Execute if cx.graph[id].serves_learning => {
                site.m.when(cx.is_learning(), || lowering.execute())
            }
            Tag::Execute => lowering.execute(),
            Tag::Initialize => lowering.initialize(),
            Tag::Reset => lowering.reset(),
            Tag::IsFinished => lowering
                .verdict()
                .set(&site.m, record.map_or_else(|| lowering.passes_test(), |record| record.is_finished(cx))),
            _ => site.unsupported(format!("the {} of a mechanism", tag.name())),
        }
    })
}

/// Runs a mechanism's test for being finished.
pub(crate) fn is_finished(cx: &Context, id: MechanismId) -> Value {
    cx.call(function(cx, id, Tag::IsFinished));
    Lowering::new(cx.site(cx.graph[id].component, Tag::IsFinished), id).verdict().get(&cx.m)
}

/// Whether a port holds a stand-in, because a decision that it follows from gave no response.
pub(crate) fn holds_stand_in(cx: &Context, port: PortId) -> Value {
    let m = cx.m;
    cx.stand_ins.get(&port).into_iter().flatten().fold(false.into(), |any, omitter| {
        let site = cx.site(cx.graph[omitter.mechanism].component, Tag::Execute);
        m.or(any, m.ne(site.state(VALUE).element(&m, omitter.position), 0.0))
    })
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(site: Site<'a>, id: MechanismId) -> Lowering<'a> {
        let mechanism = &site.cx.graph[id];
        Lowering { site: site.at(mechanism.component), id, mechanism }
    }

    fn verdict(self) -> psyforge_builtins::Place {
        self.site.cx.scratch(self.site.id, "finished", Type::Bool, 1)
    }

    fn execute(self) {
        let (cx, step) = (self.site.cx, Moment::Step(self.id));
        modulation::update_parameters(cx, self.id);
        let steady = (!self.has_changing_matrix()).then(|| self.arrivals());
        let arrivals = || steady.clone().unwrap_or_else(|| self.arrivals());
        let is_probed = |port| observed_at(cx, step).any(|observed| *observed == Observed::Port(port));
        let (each_time, at_end): (Vec<PortId>, _) = self
            .mechanism
            .output_ports
            .iter()
            .partition(|&&port| self.iteration_needs(port) || is_probed(port));
        let value = Observed::State(self.site.id, VALUE.into());
        let shows_value = [Moment::Arrival(self.id), step]
            .into_iter()
            .any(|at| observed_at(cx, at).any(|own| *own == value));
        if let Some(function) = self.stepping_function().filter(|_| self.sets_up_ahead()) {
            function.set_up(&self.variable(&arrivals()));
        }
        self.iterate_until_done(&|| {
            let variable = self.variable(&arrivals());
            probe(cx, Moment::Arrival(self.id), Some(&variable));
            self.advance(&variable);
            self.count_iterations(1u32.into());
            if !each_time.is_empty() || shows_value {
                self.settle();
                self.publish(&each_time);
            }
            probe(cx, step, None);
        });
        self.settle();
        self.publish(&at_end);
        learning::after_signal(cx, self.mechanism);
    }

    fn initialize(self) {
        let (cx, m) = (self.site.cx, self.site.m);
        modulation::clear_modulation(cx, self.id);
        self.clear_counts();
        learning::restart_matrices(cx, self.id);
        self.reset_every_function();
        if self.site.optional(TransferMechanism::FIELDS.initial_value).is_some() {
            // Written even if no reset is ever due, so that the field is accounted for.
            m.block(|| self.restart_value());
        }
        self.clear_inputs();
        self.compute_first_value();
        self.forget_history();
        self.publish(&self.mechanism.output_ports);
        for &id in self.mechanism.output_ports.iter().filter(|&&id| stated_start(cx.graph, id).is_none()) {
            if let (Some(allocation), Some(function)) = (&cx.graph[id].initial, cx.graph[id].function) {
                let value =
                    functions::apply(self.site, function, Tag::Initialize, Some(&constants(m, allocation)));
                cx.state.port(id).write(&m, &value);
            }
        }
    }

    fn reset(self) {
        self.rewind_timer();
        self.restart_value();
        self.forget_history();
        modulation::update_gates(self.site.cx, self.id);
        self.publish(&self.mechanism.output_ports);
    }

    /// Leaves no earlier value to converge to.
    fn forget_history(self) {
        let m = self.site.m;
        let history = self.site.slot(VALUE).into_iter().flat_map(|slot| &slot.history);
        history.for_each(|place| place.write(&m, &Vector::scalar(m.number(f64::INFINITY))));
    }

    pub(crate) fn value(self) -> Vector {
        self.site.state(VALUE).view(&self.site.m)
    }

    /// Makes an allocation a controller's value, and updates its signals.
    pub(crate) fn allocate(self, allocation: &Vector) {
        self.site.state(VALUE).write(&self.site.m, allocation);
        self.publish(&self.mechanism.output_ports);
    }
}
