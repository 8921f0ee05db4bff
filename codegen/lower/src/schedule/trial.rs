//! One trial of a composition, live or simulated by its controller.

use psyforge_core::graph::{CompositionId, Node, Search};
use psyforge_core::library::{ControllerMode, TimeScale};
use psyforge_ir::{Function, Value};

use super::Schedule;
use super::passes::{announce, run_passes};
use super::rules::{Running, holds};
use crate::components::probing::probe;
use crate::components::{controller, learning, mechanism};
use crate::storage::Tag;
use crate::storage::probes::Moment;

impl Schedule<'_> {
    /// Begins a span of time that is longer than a trial.
    pub(crate) fn start(&self, id: CompositionId, scale: TimeScale) {
        self.restart_counters(id, scale);
        announce(self.cx, id, scale);
    }

    fn restart_counters(&self, id: CompositionId, scale: TimeScale) {
        self.cx.counters[id.0].restart_clocks(&self.cx.m, scale);
        self.cx.counters[id.0].restart_calls(&self.cx.m, scale);
    }

    /// Whether a run ends before its next trial, if that is `asked`.
    pub(crate) fn run_is_over(&self, id: CompositionId, asked: Value) -> Value {
        let cx = self.cx;
        cx.counters[id.0].restart_clocks(&cx.m, TimeScale::Trial);
        Running { cx, id }.tester().holds(&cx.graph[id].run_termination, asked)
    }

    /// One trial.
    ///
    /// `take_results` comes before the turn of a controller that runs after the nodes. If that controller searches
    /// on the live state, and not on a copy, the results come after its turn, as they do in PsyNeuLink.
    pub(crate) fn trial(&self, id: CompositionId, take_results: impl FnOnce()) {
        let cx = self.cx;
        cx.counters[id.0].restart_clocks(&cx.m, TimeScale::Trial);
        self.start_trial(id);
        self.take_turn(id, TimeScale::Trial, ControllerMode::Before);
        self.passes(id, &|scale, mode| self.take_turn(id, scale, mode));
        learning::after_trial(cx, &cx.graph[id]);
        let turn = || self.take_turn(id, TimeScale::Trial, ControllerMode::After);
        if let Some(search) =
            cx.graph.searches().find(|search| search.simulated == id && !search.copies_state)
        {
            turn();
            // Until now the last simulation's inputs stood in for the trial's.
            mechanism::set_simulating(cx, search, false);
            take_results();
        } else {
            take_results();
            turn();
        }
        probe(cx, Moment::Trial(id), None);
        cx.counters[id.0].tick(&cx.m, TimeScale::Trial, true.into());
    }

    /// The function for one call of a composition that is a node of another.
    pub(crate) fn nested_trial(&self, id: CompositionId) -> Function {
        self.cx.define(self.cx.graph[id].component, Tag::Execute, |_| self.trial(id, || ()))
    }

    /// Resets the mechanisms whose condition for that holds.
    fn start_trial(&self, id: CompositionId) {
        let cx = self.cx;
        announce(cx, id, TimeScale::Trial);
        for (position, node) in cx.graph[id].nodes.iter().enumerate() {
            let Node::Mechanism(mechanism) = *node else { continue };
            let due = holds(cx, id, &cx.graph[mechanism].reset_when);
            cx.m.when(cx.m.and(due, self.runs(id, position)), || {
                cx.call(mechanism::function(cx, mechanism, Tag::Reset))
            });
        }
    }

    fn passes(&self, id: CompositionId, boundary: &dyn Fn(TimeScale, ControllerMode)) {
        let cx = self.cx;
        let run_node = |position: usize, chosen: Value| {
            let (component, function) = match cx.graph[id].nodes[position] {
                Node::Mechanism(id) => (cx.graph[id].component, mechanism::function(cx, id, Tag::Execute)),
                Node::Composition(id) => (cx.graph[id].component, self.nested_trial(id)),
            };
            cx.m.when(cx.m.and(chosen, self.runs(id, position)), || {
                cx.call(function);
                probe(cx, Moment::Call(component), None);
            });
        };
        run_passes(cx, id, &self.plans[id.0], &run_node, boundary);
    }

    /// Whether a node runs in this launch. Only a noiseless stage leaves any out.
    fn runs(&self, id: CompositionId, node: usize) -> Value {
        let stage = self.stage.as_ref().filter(|_| id == self.cx.graph.top_id());
        stage.map_or(true.into(), |stage| stage.runs(self.cx, node))
    }

    /// Gives a composition's controller its turn, if this is the moment for that.
    pub(crate) fn take_turn(&self, id: CompositionId, scale: TimeScale, mode: ControllerMode) {
        let cx = self.cx;
        let due = cx.graph[id].controller.as_ref().filter(|own| (own.time_scale, own.mode) == (scale, mode));
        let Some(controller) = due else { return };
        let function = match &controller.search {
            Some(search) => self.search(search),
            None => mechanism::function(cx, controller.mechanism, Tag::Execute),
        };
        cx.m.when(holds(cx, id, &controller.condition), || {
            cx.call(function);
            // A search is its controller's one step.
            controller.search.iter().for_each(|search| probe(cx, Moment::Step(search.mechanism), None));
            probe(cx, Moment::Call(cx.graph[controller.mechanism].component), None);
        });
    }

    /// The function for a controller's search.
    pub(crate) fn search(&self, search: &Search) -> Function {
        let cx = self.cx;
        cx.unprobed(|| {
            controller::search(cx, search, &|trials, prepare| self.simulate(search, trials, prepare))
        })
    }

    /// Some trials as a controller simulates them: a run of their own, with the composition's controller off.
    /// `prepare` comes before each trial, and gets its number.
    fn simulate(&self, search: &Search, trials: Value, prepare: &dyn Fn(Value)) {
        let (cx, id) = (self.cx, search.simulated);
        if search.copies_state {
            self.restart_all_counters(id);
            announce(cx, id, TimeScale::Run);
            return self.simulated_trials(id, trials, prepare);
        }
        // The live scheduler counts the simulation as a run, after which another begins.
        cx.counters[id.0].restart_calls(&cx.m, TimeScale::Run);
        announce(cx, id, TimeScale::Run);
        self.simulated_trials(id, trials, prepare);
        cx.counters[id.0].restart_clocks(&cx.m, TimeScale::Run);
    }

    /// PsyNeuLink copies the state of mechanisms into a simulation, but of no scheduler at any depth.
    fn restart_all_counters(&self, id: CompositionId) {
        self.restart_counters(id, TimeScale::Life);
        for node in &self.cx.graph[id].nodes {
            if let Node::Composition(inner) = *node {
                self.restart_all_counters(inner);
            }
        }
    }

    fn simulated_trials(&self, id: CompositionId, trials: Value, prepare: &dyn Fn(Value)) {
        let (cx, m) = (self.cx, self.cx.m);
        let trial = cx.define(cx.graph[id].component, Tag::Evaluate, |_| {
            cx.renew_limits();
            self.start_trial(id);
            self.passes(id, &|_, _| ());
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
            let has_more = m.and(m.ne(m.get(done), trials), cx.is_unflagged());
            m.and(has_more, m.not(self.run_is_over(id, has_more)))
        });
    }
}
