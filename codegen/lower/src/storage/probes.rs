//! *Probes*: the points at which a run's kernel records something on its way, for traces.
//!
//! A probe appends a *record* to a stream: its own number, and then the numbers that it observes. One launch stores only
//! the records that start within a window of that stream, so a launch of any length needs bounded memory. The host
//! launches again for the next window.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use psyforge_builtins::{Maths, Vector};
use psyforge_core::graph::{ComponentId, CompositionId, MechanismId, ParameterId, PortId};
use psyforge_ir::{Access, Buffer, Builder, Type, Var};

use super::abi::buffer;

/// The length at which the stream of one launch stops being counted, so that the count cannot overflow.
pub const LONGEST_STREAM: u32 = 1 << 31;

/// When a probe records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    /// In each step of a mechanism, once its input has arrived and before its function runs.
    Arrival(MechanismId),
    /// After each step of a mechanism.
    Step(MechanismId),
    /// After each call of a node or a controller.
    Call(ComponentId),
    /// After each time step of a composition.
    TimeStep(CompositionId),
    /// After each of its passes.
    Pass(CompositionId),
    /// After each of its trials.
    Trial(CompositionId),
}

/// What a probe records.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Observed {
    /// Only that its moment has come.
    Nothing,
    /// An output port. At an arrival, it has the value that the receiving mechanism sees.
    Port(PortId),
    /// A parameter, with any modulation.
    Parameter(ParameterId),
    /// A state field of a component.
    State(ComponentId, String),
    /// At an arrival, the values of all the mechanism's input ports.
    Input,
}

/// Asks a run's kernel to record something. A controller's simulations record nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Probe {
    /// When it records.
    pub moment: Moment,
    /// What it records.
    pub observed: Observed,
    /// Whether it overwrites its place in [`buffer::LATEST`], and adds nothing to the stream.
    pub keeps_latest: bool,
}

/// The probes of a kernel, and their buffers.
pub(crate) struct Probes<'a> {
    list: &'a [Probe],
    stream: Buffer,
    window: Buffer,
    length: Buffer,
    latest: Buffer,
    position: Var,
    /// False while the code of a controller's simulations is being written.
    pub is_live: Cell<bool>,
    places: RefCell<Vec<Range<usize>>>,
    latest_width: Cell<usize>,
}

impl<'a> Probes<'a> {
    pub(crate) fn declare(b: &Builder, list: &'a [Probe]) -> Probes<'a> {
        let probes = Probes {
            list,
            stream: b.buffer(buffer::STREAM, Access::Write, 0),
            window: b.buffer(buffer::WINDOW, Access::Shared, 8),
            length: b.buffer(buffer::STREAM_LENGTH, Access::Write, 0),
            latest: b.buffer(buffer::LATEST, Access::Write, 0),
            position: b.var("stream_position", Type::I32),
            is_live: Cell::new(true),
            places: RefCell::new(vec![0..0; list.len()]),
            latest_width: Cell::new(0),
        };
        b.set(probes.position, 0);
        probes
    }

    /// The probes of a moment, each with its number.
    pub(crate) fn at(&self, moment: Moment) -> impl Iterator<Item = (usize, &'a Probe)> + use<'a> {
        let is_live = self.is_live.get();
        self.list.iter().enumerate().filter(move |(_, probe)| is_live && probe.moment == moment)
    }

    /// Writes the code by which a probe records these reals.
    pub(crate) fn record(&self, m: Maths, index: usize, numbers: Option<Vector>) {
        let width = numbers.as_ref().map_or(0, Vector::len);
        let place = &mut self.places.borrow_mut()[index];
        if self.list[index].keeps_latest {
            if Range::is_empty(place) {
                let start = self.latest_width.replace(self.latest_width.get() + width);
                *place = start..start + width;
            }
            let start = place.start as u32;
            return numbers.into_iter().for_each(|numbers| numbers.store_to(&m, self.latest, start.into()));
        }
        *place = 0..width;
        let [start, room] = [0u32, 1].map(|word| m.load(self.window, Type::I32, word));
        // Before the window this wraps round, and so is beyond it too.
        let at = m.sub(m.get(self.position), start);
        m.when(m.lt(at, room), || {
            m.store(self.stream, at, m.number(index as f64));
            numbers.iter().for_each(|numbers| numbers.store_to(&m, self.stream, m.add(at, 1)));
        });
        let next = m.add(m.get(self.position), width + 1);
        m.set(self.position, m.select(m.lt(next, LONGEST_STREAM), next, LONGEST_STREAM));
    }

    /// Tells the host how long the launch's whole stream is.
    pub(crate) fn finish(&self, m: Maths) {
        m.store(self.length, 0, m.get(self.position));
    }

    /// Where each probe's numbers lie: in [`buffer::LATEST`], or else within its record.
    pub(crate) fn into_places(self) -> Vec<Range<usize>> {
        self.places.into_inner()
    }
}
