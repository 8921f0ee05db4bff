//! A timer: an integrator that stops at its trajectory's duration.

use psyforge_builtins::{Place, Vector};
use psyforge_core::graph::Mechanism;
use psyforge_core::library::{LinearTimer, NodeKind, TimerMechanism};

use super::{Lowering, VALUE};
use crate::components::functions::apply;
use crate::numeric::cycled;
use crate::storage::{Declarations, Site, Tag};

/// 1 once the count has reached the duration.
const FINISHED: &str = "finished";

pub(super) fn declare_state(mechanism: &Mechanism, state: &mut Declarations) {
    if mechanism.kind == NodeKind::TimerMechanism {
        state.count(FINISHED);
    }
}

impl<'a> Lowering<'a> {
    fn trajectory(self) -> Site<'a> {
        self.site.at(self.site.function(TimerMechanism::FIELDS.trajectory).unwrap_or(self.site.id))
    }

    fn elapsed(self) -> Place {
        self.site.at(self.site.own_function()).state("previous_value")
    }

    pub(super) fn tick(self, variable: &Vector) -> Vector {
        let (site, m, trajectory) = (self.site, self.site.m, self.trajectory());
        if site.tag == Tag::Initialize {
            self.rewind_timer();
            return apply(site, trajectory.id, site.tag, Some(&self.own_function(variable)));
        }
        m.when(m.eq(site.state(FINISHED).get(&m), 0), || {
            let (count, duration) =
                (self.own_function(variable), trajectory.parameter(LinearTimer::FIELDS.duration));
            let there = |unit| {
                m.is_close(count.element(&m, unit), cycled(&m, &duration, unit, count.len()), 1e-5, 1e-8)
            };
            site.state(FINISHED)
                .set(&m, m.convert(Vector::generate(&m, count.len(), there).all(&m), psyforge_ir::Type::I32));
        });
        apply(site, trajectory.id, site.tag, Some(&self.elapsed().view(&m)))
    }

    /// Lets a timer count again.
    pub(super) fn rewind_timer(self) {
        self.site.slot(FINISHED).into_iter().for_each(|finished| finished.now.set(&self.site.m, 0));
    }

    /// What the `reset` parameter does to a timer: PsyNeuLink sets the count itself to the start.
    pub(super) fn restart_timer(self) {
        let (m, elapsed, start) =
            (self.site.m, self.elapsed(), self.trajectory().parameter(LinearTimer::FIELDS.initial));
        let count = Vector::generate(&m, elapsed.len(), |unit| cycled(&m, &start, unit, elapsed.len()));
        elapsed.write(&m, &count);
        self.site.state(VALUE).write(&m, &count);
        self.rewind_timer();
    }
}
