//! The lowering of a composition's trial.

use psyforge_core::graph::{Composition, CompositionId, MechanismId, Node, Search};
use psyforge_core::library::{ControllerMode, TimeScale};
use psyforge_ir::{Function, Value};

use crate::context::{Context, Tag};
use crate::mechanism::{self, Lowering};
use crate::{controller, learning, scheduler, stage};

fn own_mechanisms(composition: &Composition) -> impl Iterator<Item = MechanismId> {
    composition.nodes.iter().filter_map(|node| match *node {
        Node::Mechanism(id) => Some(id),
        Node::Composition(_) => None,
    })
}

/// Tells a composition's mechanisms that a new span of time has begun.
pub(crate) fn announce(cx: &Context, id: CompositionId, scale: TimeScale) {
    let site = cx.site(cx.graph[id].component, Tag::Execute);
    own_mechanisms(&cx.graph[id]).for_each(|mechanism| Lowering::new(site, mechanism).start(scale));
}

fn restart_scheduler(cx: &Context, id: CompositionId, scale: TimeScale) {
    cx.counters[id.0].restart_clocks(&cx.m, scale);
    cx.counters[id.0].restart_calls(&cx.m, scale);
}

/// Begins a span longer than a trial.
pub(crate) fn start(cx: &Context, id: CompositionId, scale: TimeScale) {
    restart_scheduler(cx, id, scale);
    announce(cx, id, scale);
}

/// PsyNeuLink copies the state of mechanisms into a simulation, but of no scheduler at any depth.
fn renew_schedulers(cx: &Context, id: CompositionId) {
    restart_scheduler(cx, id, TimeScale::Life);
    for node in &cx.graph[id].nodes {
        if let Node::Composition(inner) = *node {
            renew_schedulers(cx, inner);
        }
    }
}

fn start_trial(cx: &Context, id: CompositionId) {
    announce(cx, id, TimeScale::Trial);
    for (position, node) in cx.graph[id].nodes.iter().enumerate() {
        let Node::Mechanism(mechanism) = *node else { continue };
        let due = scheduler::holds(cx, id, &cx.graph[mechanism].reset_when);
        let due = cx.m.and(due, stage::runs(cx, id, position));
        cx.m.when(due, || cx.call(mechanism::function(cx, mechanism, Tag::Reset)));
    }
}

/// One trial. `take_results` comes before a controller that runs after the nodes, unless that searches on the live state.
pub(crate) fn trial(cx: &Context, id: CompositionId, take_results: impl FnOnce()) {
    cx.counters[id.0].restart_clocks(&cx.m, TimeScale::Trial);
    start_trial(cx, id);
    controller::take_turn(cx, id, TimeScale::Trial, ControllerMode::Before);
    scheduler::run_passes(cx, id, &|scale, mode| controller::take_turn(cx, id, scale, mode));
    learning::after_trial(cx, &cx.graph[id]);
    let turn = || controller::take_turn(cx, id, TimeScale::Trial, ControllerMode::After);
    if let Some(search) = cx.graph.searches().find(|search| search.simulated == id && !search.copies_state) {
        turn();
        // Until now the last simulation's inputs stood in for the trial's.
        controller::set_simulating(cx, search, false);
        take_results();
    } else {
        take_results();
        turn();
    }
    cx.counters[id.0].tick(&cx.m, TimeScale::Trial, true.into());
}

/// One call of a composition that is a node of another.
pub(crate) fn nested_trial(cx: &Context, id: CompositionId) -> Function {
    cx.define(cx.graph[id].component, Tag::Execute, |_| trial(cx, id, || ()))
}

/// Some trials as a controller simulates them: a run of their own, with the composition's controller off.
/// `prepare` comes before each, with its number.
pub(crate) fn simulate(cx: &Context, search: &Search, trials: Value, prepare: impl Fn(Value)) {
    let id = search.simulated;
    if search.copies_state {
        renew_schedulers(cx, id);
        announce(cx, id, TimeScale::Run);
        return simulated_trials(cx, id, trials, prepare);
    }
    // The live scheduler counts the simulation as a run, after which another begins.
    cx.counters[id.0].restart_calls(&cx.m, TimeScale::Run);
    announce(cx, id, TimeScale::Run);
    simulated_trials(cx, id, trials, prepare);
    cx.counters[id.0].restart_clocks(&cx.m, TimeScale::Run);
}

fn simulated_trials(cx: &Context, id: CompositionId, trials: Value, prepare: impl Fn(Value)) {
    let m = cx.m;
    let trial = cx.define(cx.graph[id].component, Tag::Evaluate, |_| {
        cx.renew_limits();
        start_trial(cx, id);
        scheduler::run_passes(cx, id, &|_, _| ());
        cx.counters[id.0].tick(&m, TimeScale::Trial, true.into());
        // Only now, since the first simulation on the live state goes on with the live trial's clock.
        cx.counters[id.0].restart_clocks(&m, TimeScale::Trial);
    });
    if trials == 1u32.into() {
        prepare(0u32.into());
        return cx.call(trial);
    }
    let done = m.local("trials_simulated", 0u32);
    m.repeat_long(|| {
        prepare(m.get(done));
        cx.call(trial);
        m.update(done, |done| m.add(done, 1));
        let has_more = m.and(m.ne(m.get(done), trials), cx.is_sound());
        m.and(has_more, m.not(scheduler::run_is_over(cx, id, has_more)))
    });
}
