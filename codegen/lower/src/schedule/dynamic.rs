//! The scheduler's algorithm, which is that of PsyNeuLink's graph-scheduler.

use psyforge_core::graph::{Composition, Counter};
use psyforge_core::library::{ControllerMode, TimeScale};
use psyforge_ir::Value;

use super::rules::Tester;

/// Carries out a scheduler's decisions.
pub(super) trait Runner {
    /// Runs those members of a set that were chosen.
    fn time_step(&self, set: usize, nodes: &[(usize, Value)]);
    /// Whether another pass may be made.
    fn begin_pass(&self) -> Value;
    /// Comes once a pass has chosen its first time step, which is when PsyNeuLink's mechanisms hear of it.
    fn announce_pass(&self) {}
    /// Comes before and after each pass and each time step.
    fn boundary(&self, _: TimeScale, _: ControllerMode) {}
}

/// Makes passes until the trial ends.
pub(super) fn passes(composition: &Composition, tester: Tester, runner: &dyn Runner) {
    let Tester { b, counters, .. } = tester;
    let unless = |asked, ending| b.and(asked, b.not(tester.holds(ending, asked)));
    let goes_on = |asked| unless(unless(asked, &composition.termination), &composition.run_termination);
    counters.restart_calls(b, TimeScale::Trial);
    b.when(goes_on(true.into()), || {
        b.repeat_long(|| {
            let allowed = runner.begin_pass();
            counters.restart_calls(b, TimeScale::Pass);
            runner.boundary(TimeScale::Pass, ControllerMode::Before);
            let (running, idle) = (b.local("pass_goes_on", allowed), b.local("pass_is_idle", true));
            let time_step = |happens, chosen: &[(usize, Value)], run: &dyn Fn()| {
                b.when(b.and(happens, b.get(idle)), || runner.announce_pass());
                b.when(happens, || runner.boundary(TimeScale::TimeStep, ControllerMode::Before));
                run();
                b.when(happens, || runner.boundary(TimeScale::TimeStep, ControllerMode::After));
                counters.end_time_step(b, chosen, happens);
                b.update(idle, |idle| b.and(idle, b.not(happens)));
            };
            for (index, set) in composition.sets.iter().enumerate() {
                b.update(running, goes_on);
                let chosen = choose(composition, tester, set, b.get(running));
                let happens = match counters.keeps_absolute_time() {
                    true => b.get(running),
                    false => chosen.iter().fold(false.into(), |any, &(_, chosen)| b.or(any, chosen)),
                };
                time_step(happens, &chosen, &|| runner.time_step(index, &chosen));
            }
            if !counters.keeps_absolute_time() {
                time_step(b.get(idle), &[], &|| ());
            }
            runner.boundary(TimeScale::Pass, ControllerMode::After);
            counters.tick(b, TimeScale::Pass, true.into());
            counters.restart_clocks(b, TimeScale::Pass);
            goes_on(allowed)
        });
    });
}

/// Decides which members of a set run, and counts their calls.
fn choose(composition: &Composition, tester: Tester, set: &[usize], enabled: Value) -> Vec<(usize, Value)> {
    let Tester { b, counters, .. } = tester;
    let chosen: Vec<_> = set.iter().map(|_| b.local("chosen", false)).collect();
    let scan = || {
        set.iter().zip(&chosen).fold(false.into(), |changed, (&node, &chosen)| {
            let joins = tester.holds(&composition.conditions[node], b.and(enabled, b.not(b.get(chosen))));
            b.when(joins, || {
                b.set(chosen, true);
                counters.record_call(b, node);
            });
            b.or(changed, joins)
        })
    };
    // A call counts as soon as it is chosen, so it can let another member of the set join.
    let needs_rescan = |&node: &usize| {
        let is_fellow = |other: usize| other != node && set.contains(&other);
        composition.conditions[node].counters().into_iter().any(|counter| match counter {
            Counter::Calls(other, _) => is_fellow(other),
            Counter::CallsSince(other, owner) => is_fellow(other) || is_fellow(owner),
            Counter::NodesCalled(_) | Counter::Satisfactions(_) => set.len() > 1,
            Counter::Clock(..) | Counter::JustRan(_) | Counter::Ticks => false,
        })
    };
    if set.iter().any(needs_rescan) {
        b.repeat(scan);
    } else {
        scan();
    }
    set.iter().zip(chosen).map(|(&node, chosen)| (node, b.get(chosen))).collect()
}
