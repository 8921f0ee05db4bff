//! What a scheduler counts, and the rules over it. Only what some rule reads is counted.

use std::collections::{BTreeMap, BTreeSet};

use psyforge_builtins::Place;
use psyforge_core::Choice;
use psyforge_core::graph::{Composition, Counter, Graph, MechanismId, Node, Rule, Test};
use psyforge_core::library::TimeScale;
use psyforge_ir::{Builder, Type, Value};

use crate::context::State;

pub(crate) struct Counters {
    places: BTreeMap<Counter, Place>,
    /// For each node, the counters that a call of it changes.
    by_node: Vec<Vec<Counter>>,
}

/// The counters that decide when nodes run and when a trial ends.
pub(super) fn read_in_passes(composition: &Composition) -> impl Iterator<Item = Counter> {
    composition.conditions.iter().chain([&composition.termination]).flat_map(Rule::counters)
}

/// The counters that decide on resets, before a trial's passes begin.
pub(super) fn read_by_resets<'a>(
    graph: &'a Graph,
    composition: &'a Composition,
) -> impl Iterator<Item = Counter> {
    composition.nodes.iter().flat_map(|node| match *node {
        Node::Mechanism(id) => graph[id].reset_when.counters(),
        Node::Composition(_) => Vec::new(),
    })
}

impl Counters {
    /// Those that outlast a trial become part of `state`.
    pub(crate) fn declare(
        b: &Builder,
        graph: &Graph,
        composition: &Composition,
        mut state: Option<&mut State>,
    ) -> Counters {
        // Resets come before the call counts are cleared, so they see those of the last trial.
        let lasting: BTreeSet<Counter> =
            read_by_resets(graph, composition).filter(|counter| !is_clock(*counter)).collect();
        let mut wanted: BTreeSet<Counter> =
            read_in_passes(composition).chain(read_by_resets(graph, composition)).collect();
        for counter in wanted.clone() {
            if let Counter::NodesCalled(span) = counter {
                wanted.extend((0..composition.nodes.len()).map(|node| Counter::Calls(node, span)));
            }
        }

        let node_name = |node: usize| graph.component_of(composition.nodes[node]).path.name();
        let mut counters =
            Counters { places: BTreeMap::new(), by_node: vec![Vec::new(); composition.nodes.len()] };
        for counter in wanted {
            let span = counter.span().keyword().to_lowercase();
            let (name, nodes) = match counter {
                Counter::Calls(node, _) => (format!("calls of {} in {span}", node_name(node)), vec![node]),
                Counter::CallsSince(node, owner) => {
                    (format!("calls of {} since {}", node_name(node), node_name(owner)), vec![node, owner])
                }
                Counter::NodesCalled(_) => (format!("nodes called in {span}"), Vec::new()),
                Counter::Clock(unit, _) => {
                    (format!("{} in {span}", unit.keyword().to_lowercase()), Vec::new())
                }
            };
            let place = Place::new(b, &name, Type::I32, 1);
            if counter.span() > TimeScale::Trial || lasting.contains(&counter) {
                state.iter_mut().for_each(|state| state.keep(composition.component, &name, &place));
            }
            BTreeSet::from_iter(nodes).into_iter().for_each(|node| counters.by_node[node].push(counter));
            counters.places.insert(counter, place);
        }
        counters
    }

    fn clear(&self, b: &Builder, which: impl Fn(Counter) -> bool) {
        self.places.iter().filter(|(counter, _)| which(**counter)).for_each(|(_, place)| place.set(b, 0));
    }

    /// Clears the clocks that count within this time scale or a shorter one.
    pub(crate) fn restart_clocks(&self, b: &Builder, scale: TimeScale) {
        self.clear(b, |counter| is_clock(counter) && counter.span() <= scale);
    }

    /// Clears the counts of calls within this time scale or a shorter one.
    pub(crate) fn restart_calls(&self, b: &Builder, scale: TimeScale) {
        self.clear(b, |counter| !is_clock(counter) && counter.span() <= scale);
    }

    /// Counts the end of a time step, a pass or a trial, if `happened`.
    pub(crate) fn tick(&self, b: &Builder, unit: TimeScale, happened: Value) {
        let clocks = self
            .places
            .range(Counter::Clock(unit, TimeScale::TimeStep)..=Counter::Clock(unit, TimeScale::Life));
        clocks.for_each(|(_, place)| bump(b, place, happened));
    }

    /// Counts a call of a node.
    pub(super) fn record_call(&self, b: &Builder, node: usize) {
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

    /// Whether a rule holds now.
    pub(crate) fn holds(
        &self,
        b: &Builder,
        rule: &Rule,
        is_finished: &dyn Fn(usize, MechanismId) -> Value,
    ) -> Value {
        let holds = |rule| self.holds(b, rule, is_finished);
        match rule {
            Rule::Fixed(value) => (*value).into(),
            Rule::Not(rule) => b.not(holds(rule)),
            Rule::All(rules) => rules.iter().fold(true.into(), |all, rule| b.and(all, holds(rule))),
            Rule::Any(rules) => rules.iter().fold(false.into(), |any, rule| b.or(any, holds(rule))),
            Rule::Finished(node, mechanism) => is_finished(*node, *mechanism),
            Rule::Count(counter, test, n) => {
                let count = self.places[counter].get(b);
                match test {
                    Test::Below => b.lt(count, *n),
                    Test::Equal => b.eq(count, *n),
                    Test::AtLeast => b.ge(count, *n),
                    Test::Above => b.gt(count, *n),
                    Test::Multiple => b.eq(b.div_rem(count, *n).1, 0),
                }
            }
        }
    }
}

pub(super) fn is_clock(counter: Counter) -> bool {
    matches!(counter, Counter::Clock(..))
}

fn bump(b: &Builder, count: &Place, condition: Value) {
    count.set(b, b.add(count.get(b), b.convert(condition, Type::I32)));
}
