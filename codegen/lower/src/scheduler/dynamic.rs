//! The scheduler's algorithm, which is that of PsyNeuLink's graph-scheduler.

use psyforge_core::graph::{Composition, Counter, MechanismId, Rule};
use psyforge_core::library::TimeScale;
use psyforge_ir::{Builder, Value};

use super::Counters;

/// What a scheduler asks of the world.
pub(super) trait Driver {
    /// Whether a node, which is this mechanism, passes its test for being finished.
    fn is_finished(&self, node: usize, mechanism: MechanismId) -> Value;
    /// Runs those members of a set that were chosen.
    fn time_step(&self, set: usize, nodes: &[(usize, Value)]);
    /// Whether another pass may be made.
    fn begin_pass(&self) -> Value;
}

/// Makes passes until the trial ends.
pub(super) fn passes(b: &Builder, composition: &Composition, counters: &Counters, driver: &dyn Driver) {
    let holds = |rule: &Rule| counters.holds(b, rule, &|node, mechanism| driver.is_finished(node, mechanism));
    let goes_on = || b.not(holds(&composition.termination));
    counters.restart_calls(b, TimeScale::Trial);
    b.when(goes_on(), || {
        b.repeat_long(|| {
            let allowed = driver.begin_pass();
            counters.restart_calls(b, TimeScale::Pass);
            let (running, idle) = (b.local("pass_goes_on", allowed), b.local("pass_is_idle", true));
            for (index, set) in composition.sets.iter().enumerate() {
                b.update(running, |running| b.and(running, goes_on()));
                let chosen = choose(b, composition, counters, set, b.get(running), &holds);
                driver.time_step(index, &chosen);
                let any = chosen.iter().fold(false.into(), |any, &(_, chosen)| b.or(any, chosen));
                counters.tick(b, TimeScale::TimeStep, any);
                b.update(idle, |idle| b.and(idle, b.not(any)));
            }
            counters.tick(b, TimeScale::TimeStep, b.get(idle));
            counters.tick(b, TimeScale::Pass, true.into());
            counters.restart_clocks(b, TimeScale::Pass);
            b.and(allowed, goes_on())
        });
    });
}

/// Decides which members of a set run, and counts their calls.
fn choose(
    b: &Builder,
    composition: &Composition,
    counters: &Counters,
    set: &[usize],
    enabled: Value,
    holds: &dyn Fn(&Rule) -> Value,
) -> Vec<(usize, Value)> {
    let chosen: Vec<_> = set.iter().map(|_| b.local("chosen", false)).collect();
    let scan = || {
        set.iter().zip(&chosen).fold(false.into(), |changed, (&node, &chosen)| {
            let joins = b.and(b.and(enabled, b.not(b.get(chosen))), holds(&composition.conditions[node]));
            b.when(joins, || {
                b.set(chosen, true);
                counters.record_call(b, node);
            });
            b.or(changed, joins)
        })
    };
    // A call counts as soon as it is chosen, so it can let another member of the set join.
    let watches_a_peer = |&node: &usize| {
        composition.conditions[node].counters().into_iter().any(|counter| match counter {
            Counter::Calls(other, _) | Counter::CallsSince(other, _) => other != node && set.contains(&other),
            Counter::NodesCalled(_) => set.len() > 1,
            Counter::Clock(..) => false,
        })
    };
    if set.iter().any(watches_a_peer) {
        b.repeat(scan);
    } else {
        scan();
    }
    set.iter().zip(chosen).map(|(&node, chosen)| (node, b.get(chosen))).collect()
}
