//! Reads what [probes](crate::storage::probes) observe.

use psyforge_builtins::Vector;

use crate::components::functions;
use crate::storage::probes::{Moment, Observed};
use crate::storage::{Context, Tag};

/// Lets the probes of a moment record. At an arrival, `input` is the mechanism's.
pub(crate) fn probe(cx: &Context, moment: Moment, input: Option<&Vector>) {
    let (m, Some(probes)) = (cx.m, &cx.probes) else { return };
    for (index, probe) in probes.at(moment) {
        let numbers = match (&probe.observed, moment) {
            (Observed::Nothing, _) => None,
            (Observed::Input, _) => input.cloned(),
            (&Observed::Port(port), Moment::Arrival(receiver)) => Some(cx.read_port(port, receiver)),
            (&Observed::Port(port), _) => Some(cx.state.port(port).view(&m)),
            (&Observed::Parameter(id), _) => Some(cx.current_value(id)),
            (Observed::State(id, name), _) => Some(functions::shown_state(cx.site(*id, Tag::Execute), name)),
        };
        let as_reals = |numbers: Vector| match numbers.ty() == m.real() {
            true => numbers,
            false => numbers.map(&m, |x| m.convert(x, m.real())),
        };
        probes.record(m, index, numbers.map(as_reals));
    }
}

/// What the probes of a moment observe.
pub(super) fn observed_at<'a>(cx: &'a Context, moment: Moment) -> impl Iterator<Item = &'a Observed> {
    cx.probes.iter().flat_map(move |probes| probes.at(moment)).map(|(_, probe)| &probe.observed)
}
