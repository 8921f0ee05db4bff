//! The seeds of a controller's estimates.

use psyforge_core::graph::{Estimates, Search};
use psyforge_core::library::OptimizationControlMechanism;
use psyforge_ir::{Type, Value};

use crate::storage::{CauseKind, Context, Declarations, Site, Tag};

/// The counter at the first estimate of the next search, and where PsyNeuLink would go on from.
const COUNTERS: [&str; 2] = ["first_seed", "next_seed"];

pub(super) fn declare_state(search: &Search, state: &mut Declarations) {
    COUNTERS.into_iter().filter(|_| search.estimates.is_some()).for_each(|name| state.count(name));
}

/// Gives a search's counters their first values.
pub(crate) fn initialize(cx: &Context, search: &Search) {
    if let Some(estimates) = &search.estimates {
        let site = cx.site(cx.graph[search.mechanism].component, Tag::Initialize);
        restart(site, estimates, u64::from(estimates.initial_seed).into(), 0);
    }
}

/// A counter, so many steps on.
fn ahead(site: Site, estimates: &Estimates, counter: Value, steps: Value) -> Value {
    site.m.div_rem(site.m.add(site.m.convert(counter, Type::I64), steps), estimates.period()).1
}

fn restart(site: Site, estimates: &Estimates, counter: Value, steps: u64) {
    for (name, steps) in COUNTERS.into_iter().zip([steps, steps + u64::from(estimates.count)]) {
        site.state(name)
            .set(&site.m, site.m.convert(ahead(site, estimates, counter, steps.into()), Type::I32));
    }
}

/// The seed signal of an estimate.
pub(super) fn signal(site: Site, estimates: &Estimates, estimate: Value) -> Value {
    let m = site.m;
    let seed = m.mul(
        ahead(site, estimates, site.state(COUNTERS[0]).get(&m), estimate),
        u64::from(estimates.stride()),
    );
    if m.real() == Type::F32 && !estimates.independent {
        let path = site.cx.graph[site.id].path.join(OptimizationControlMechanism::FIELDS.initial_seed.name());
        let is_rounded = m.gt(seed, u64::from(Estimates::SEED_LIMIT));
        site.cx.flag_if(
            is_rounded,
            CauseKind::InvalidParameter,
            path,
            "led to a shared seed above 2^24, which f32 cannot hold",
        );
    }
    m.convert(seed, m.real())
}

/// PsyNeuLink draws a set of seeds after each simulation, and the next search has the last of them.
pub(super) fn move_on(site: Site, search: &Search) {
    let Some(estimates) = &search.estimates else { return };
    let next = site.state(COUNTERS[1]).get(&site.m);
    if estimates.advances {
        let skipped = u128::from(search.simulations() - 1) * u128::from(estimates.count);
        restart(site, estimates, next, (skipped % u128::from(estimates.period())) as u64);
    }
}
