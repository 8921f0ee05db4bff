//! An integrator's time.

use psyforge_builtins::Vector;
use psyforge_core::library::DriftDiffusionIntegrator;
use psyforge_core::{Key, Numbers};
use psyforge_ir::Type;

use crate::storage::{Declarations, Site};

const STEP_SIZE: Key<Numbers> = DriftDiffusionIntegrator::FIELDS.time_step_size;
pub(super) const TIME: &str = "previous_time";
/// Steps that are not yet in `previous_time`.
const STEPS: &str = "steps";

/// Declares a time with as many numbers as the parameter `start`, or one.
pub(super) fn declare(state: &mut Declarations, start: Option<Key<Numbers>>) {
    let (graph, fields) = (state.graph, state.fields());
    let parameter = |key| fields.parameter(key).map(|id| &graph[id]);
    state.reals(TIME, start.and_then(parameter).map_or(1, |start| start.value.values().len()));
    // A running sum of thousands of steps drifts in f32, so steps are counted instead if all have one size.
    if state.m.real() == Type::F32 && parameter(STEP_SIZE).is_some_and(|dt| dt.modulators.is_empty()) {
        state.count(STEPS);
    }
}

pub(super) fn reset(site: Site, start: &Vector) {
    site.state(TIME).write(&site.m, start);
    site.slot(STEPS).into_iter().for_each(|steps| steps.now.set(&site.m, 0));
}

pub(super) fn tick(site: Site) {
    let (m, time, dt) = (site.m, site.state(TIME), site.scalar(STEP_SIZE));
    match site.slot(STEPS) {
        Some(steps) => steps.now.set(&m, m.add(steps.now.get(&m), 1)),
        None => time.write(&m, &time.view(&m).map(&m, |time| m.add(time, dt))),
    }
}

pub(super) fn time(site: Site) -> Vector {
    let (m, start) = (site.m, site.state(TIME).view(&site.m));
    let Some(steps) = site.slot(STEPS) else { return start };
    let (steps, dt) = (m.convert_signed(steps.now.get(&m), m.real()), site.scalar(STEP_SIZE));
    start.map(&m, |start| m.fma(steps, dt, start))
}
