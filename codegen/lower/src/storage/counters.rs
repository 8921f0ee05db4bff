//! What a scheduler counts. Only what some rule reads is counted.

use std::collections::{BTreeMap, BTreeSet};

use psyforge_builtins::Place;
use psyforge_core::Choice;
use psyforge_core::graph::{ComponentId, Composition, Counter, Graph, Node, Rule};
use psyforge_core::library::TimeScale;
use psyforge_ir::{Builder, Type, Value};

use super::State;

const RUNS: Counter = Counter::Clock(TimeScale::Run, TimeScale::Life);
const TRIALS_IN_RUN: Counter = Counter::Clock(TimeScale::Trial, TimeScale::Run);

pub(crate) struct Counters {
    places: BTreeMap<Counter, Place>,
    /// For each node, the counters that a call of it changes.
    by_node: Vec<Vec<Counter>>,
}

/// The rules that decide when nodes run and when a trial ends.
pub(crate) fn rules_of_passes(composition: &Composition) -> impl Iterator<Item = &Rule> {
    composition
        .conditions
        .iter()
        .chain(composition.accesses.values())
        .chain([&composition.termination, &composition.run_termination])
}

pub(crate) fn read_in_passes(composition: &Composition) -> impl Iterator<Item = Counter> {
    rules_of_passes(composition).flat_map(Rule::counters)
}

/// The counters that are read after one trial and before the passes of the next.
pub(crate) fn read_between_trials<'a>(
    graph: &'a Graph,
    composition: &'a Composition,
) -> impl Iterator<Item = Counter> {
    let resets = composition.nodes.iter().filter_map(|node| match *node {
        Node::Mechanism(id) => Some(&graph[id].reset_when),
        Node::Composition(_) => None,
    });
    resets
        .chain([&composition.run_termination])
        .flat_map(Rule::counters)
        .chain(read_by_controller(composition))
}

pub(crate) fn read_by_controller(composition: &Composition) -> impl Iterator<Item = Counter> {
    composition.controller.iter().flat_map(|controller| controller.condition.counters())
}

impl Counters {
    /// Declares a composition's counters. The counters that outlast a trial become part of `state`.
    pub(crate) fn declare(
        b: &Builder,
        graph: &Graph,
        composition: &Composition,
        mut state: Option<&mut State>,
    ) -> Counters {
        // Only a trial's passes clear the counts of calls, so until then those of the last trial are seen.
        let lasting: BTreeSet<Counter> =
            read_between_trials(graph, composition).filter(|counter| !is_clock(*counter)).collect();
        let mut wanted: BTreeSet<Counter> =
            read_in_passes(composition).chain(read_between_trials(graph, composition)).collect();
        for counter in wanted.clone() {
            if let Counter::NodesCalled(span) = counter {
                wanted.extend((0..composition.nodes.len()).map(|node| Counter::Calls(node, span)));
            }
        }

        if wanted.contains(&RUNS) {
            wanted.insert(TRIALS_IN_RUN);
        }

        let mut counters =
            Counters { places: BTreeMap::new(), by_node: vec![Vec::new(); composition.nodes.len()] };
        for counter in wanted {
            let (owner, name) = state_field(graph, composition, counter);
            // Several conditions, even of different compositions, can share one count.
            let kept = state.as_deref().and_then(|state| state.slot(owner, &name));
            let place = kept.map_or_else(|| Place::new(b, &name, Type::I32, 1), |slot| slot.now.clone());
            if counter.span() > TimeScale::Trial || lasting.contains(&counter) {
                state.iter_mut().for_each(|state| state.keep(owner, &name, &place));
            }
            let nodes = match counter {
                Counter::Calls(node, _) => BTreeSet::from([node]),
                Counter::CallsSince(node, owner) => BTreeSet::from([node, owner]),
                _ => BTreeSet::new(),
            };
            nodes.into_iter().for_each(|node| counters.by_node[node].push(counter));
            counters.places.insert(counter, place);
        }
        counters
    }

    pub(crate) fn get(&self, b: &Builder, counter: Counter) -> Value {
        self.places[&counter].get(b)
    }

    /// Counts one more, if `happened`.
    pub(crate) fn bump(&self, b: &Builder, counter: Counter, happened: Value) {
        bump(b, &self.places[&counter], happened);
    }

    pub(crate) fn keeps_absolute_time(&self) -> bool {
        self.places.contains_key(&Counter::Ticks)
    }

    fn clear(&self, b: &Builder, which: impl Fn(Counter) -> bool) {
        self.places.iter().filter(|(counter, _)| which(**counter)).for_each(|(_, place)| place.set(b, 0));
    }

    /// Clears the clocks that count within this time scale or a shorter one.
    pub(crate) fn restart_clocks(&self, b: &Builder, scale: TimeScale) {
        // A run is counted when the next begins, so that a state says the same whichever launch left it.
        if scale == TimeScale::Run && self.places.contains_key(&RUNS) {
            self.bump(b, RUNS, b.ne(self.get(b, TRIALS_IN_RUN), 0));
        }
        self.clear(b, |counter| is_clock(counter) && counter.span() <= scale);
    }

    /// Clears the scheduler's other counts within this time scale or a shorter one.
    pub(crate) fn restart_calls(&self, b: &Builder, scale: TimeScale) {
        // As in PsyNeuLink, the first reset of a run still sees the last run's unused calls.
        let stays = |counter| scale == TimeScale::Run && matches!(counter, Counter::CallsSince(..));
        self.clear(b, |counter| !is_clock(counter) && counter.span() <= scale && !stays(counter));
    }

    /// Counts the end of a time step, a pass or a trial, if `happened`.
    pub(crate) fn tick(&self, b: &Builder, unit: TimeScale, happened: Value) {
        let clocks = self
            .places
            .range(Counter::Clock(unit, TimeScale::TimeStep)..=Counter::Clock(unit, TimeScale::Life));
        clocks.for_each(|(_, place)| bump(b, place, happened));
    }

    /// Counts a time step in which these nodes may have run, if it `happened`.
    pub(crate) fn end_time_step(&self, b: &Builder, chosen: &[(usize, Value)], happened: Value) {
        self.tick(b, TimeScale::TimeStep, happened);
        self.places.get(&Counter::Ticks).into_iter().for_each(|ticks| bump(b, ticks, happened));
        for (counter, place) in self.places.range(Counter::JustRan(0)..=Counter::JustRan(usize::MAX)) {
            let own = chosen.iter().find(|&&(node, _)| Counter::JustRan(node) == *counter);
            let ran = b.convert(own.map_or(false.into(), |&(_, chosen)| chosen), Type::I32);
            place.set(b, b.select(happened, ran, place.get(b)));
        }
    }

    /// Counts a call of a node.
    pub(crate) fn record_call(&self, b: &Builder, node: usize) {
        for counter in &self.by_node[node] {
            let place = &self.places[counter];
            match *counter {
                Counter::CallsSince(called, owner) if owner == node => {
                    place.set(b, u32::from(called == node))
                }
                Counter::Calls(_, span) => {
                    let distinct = self.places.get(&Counter::NodesCalled(span));
                    distinct.into_iter().for_each(|distinct| bump(b, distinct, b.eq(place.get(b), 0)));
                    bump(b, place, true.into());
                }
                _ => bump(b, place, true.into()),
            }
        }
    }
}

/// The component that has a counter in its state, and the counter's name there.
fn state_field(graph: &Graph, composition: &Composition, counter: Counter) -> (ComponentId, String) {
    let name = |node: usize| graph.component_of(composition.nodes[node]).path.name();
    let span = counter.span().keyword().to_lowercase();
    let field = match counter {
        Counter::Calls(node, _) => format!("calls of {} in {span}", name(node)),
        Counter::CallsSince(node, owner) => format!("calls of {} since {}", name(node), name(owner)),
        Counter::NodesCalled(_) => format!("nodes called in {span}"),
        Counter::Clock(unit, _) => format!("{} in {span}", unit.keyword().to_lowercase()),
        Counter::JustRan(node) => format!("{} just ran", name(node)),
        Counter::Ticks => "steps of absolute time".into(),
        Counter::Satisfactions(condition) => {
            return (*graph.shared_counts.get(&condition).unwrap_or(&condition), "satisfactions".into());
        }
    };
    (composition.component, field)
}

pub(crate) fn is_clock(counter: Counter) -> bool {
    matches!(counter, Counter::Clock(..))
}

fn bump(b: &Builder, count: &Place, condition: Value) {
    count.set(b, b.add(count.get(b), b.convert(condition, Type::I32)));
}
