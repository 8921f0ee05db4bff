//! An integrator's time.

use psyforge_builtins::Vector;
use psyforge_core::graph::Entry;
use psyforge_ir::Type;

use crate::context::{Declarations, Site};

const TIME: &str = "previous_time";
/// Steps that are not yet in `previous_time`.
const STEPS: &str = "steps";

/// Declares a time with as many numbers as the parameter `start`, or one.
pub(super) fn declare(state: &mut Declarations, start: Option<&str>) {
    let (graph, id) = (state.graph, state.id);
    let parameter = |name: &str| match graph[id].fields.get(name) {
        Some(&Entry::Parameter(parameter)) => Some(&graph[parameter]),
        _ => None,
    };
    state.reals(TIME, start.and_then(parameter).map_or(1, |start| start.value.values().len()));
    // A running sum of thousands of steps drifts in f32, so they are counted, if all are alike.
    if state.m.real() == Type::F32 && parameter("time_step_size").is_some_and(|dt| dt.modulators.is_empty()) {
        state.count(STEPS);
    }
}

pub(super) fn reset(site: Site, start: &Vector) {
    site.state(TIME).write(&site.m, start);
    site.slot(STEPS).into_iter().for_each(|steps| steps.now.set(&site.m, 0));
}

pub(super) fn tick(site: Site) {
    let (m, time, dt) = (site.m, site.state(TIME), site.scalar("time_step_size"));
    match site.slot(STEPS) {
        Some(steps) => steps.now.set(&m, m.add(steps.now.get(&m), 1)),
        None => time.write(&m, &time.view(&m).map(&m, |time| m.add(time, dt))),
    }
}

pub(super) fn time(site: Site) -> Vector {
    let (m, start) = (site.m, site.state(TIME).view(&site.m));
    let Some(steps) = site.slot(STEPS) else { return start };
    let (steps, dt) = (m.convert_signed(steps.now.get(&m), m.real()), site.scalar("time_step_size"));
    start.map(&m, |start| m.fma(steps, dt, start))
}
