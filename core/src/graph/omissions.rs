//! Which ports hold stand-ins when a decision ends without a response.
//!
//! An omission has no choice and no time, but its ports must hold something: an outcome of -1, and a time of 0 or the
//! deadline. Means and searches have to leave those numbers out, and also what other nodes work out from them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Graph, MechanismId, Omission, PortId};

/// A mechanism that can end a trial without a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Omitter {
    /// The mechanism.
    pub mechanism: MechanismId,
    /// Where the number that tells an omission lies in its value.
    pub position: usize,
}

impl Graph {
    /// For each port that can hold a stand-in, the mechanisms whose omissions put one there.
    pub fn stand_ins(&self) -> BTreeMap<PortId, Vec<Omitter>> {
        let mut stand_ins = BTreeMap::<_, Vec<_>>::new();
        for (mechanism, decision) in self.decisions() {
            let Some(omission) = &decision.omission else { continue };
            for port in self.ports_without_meaning(mechanism, omission) {
                stand_ins.entry(port).or_default().push(Omitter { mechanism, position: omission.position });
            }
        }
        stand_ins
    }

    /// The ports whose numbers mean nothing after an omission: the decision's own, but for those that report the
    /// omission, and those of later nodes that use them with no way to tell.
    fn ports_without_meaning(&self, decision: MechanismId, omission: &Omission) -> BTreeSet<PortId> {
        let (signs, own): (BTreeSet<_>, BTreeSet<_>) =
            self[decision].output_ports.iter().partition(|port| omission.ports.contains(port));

        // A node with state, or one that feeds the decision, mixes in other trials, where a deadline is time that passed.
        let earlier = self.upstream_of(decision);
        let is_later = |id: MechanismId| !earlier.contains(&id) && !self.has_memory(id);
        let informed = self.downstream_of(signs, &is_later);
        let is_outcome = |port: PortId| omission.outcome_ports.contains(&port);
        let can_tell = |id: MechanismId| {
            self.senders(id).any(|port| informed.contains(&port)) || self.tests_input(id, &is_outcome)
        };
        self.downstream_of(own, &|id| is_later(id) && !can_tell(id))
    }

    /// Whether a mechanism's expression compares what it receives from one of some ports with anything.
    fn tests_input(&self, id: MechanismId, is_sender: &dyn Fn(PortId) -> bool) -> bool {
        let (Some(expression), mut end) = (self.expression_of(self[id].component), 0) else { return false };
        self[id].input_ports.iter().any(|port| {
            end += port.default.len();
            port.afferents.iter().any(|afferent| is_sender(afferent.sender))
                && expression.compares(&(end - port.default.len()..end))
        })
    }

    fn senders(&self, id: MechanismId) -> impl Iterator<Item = PortId> {
        self[id].input_ports.iter().flat_map(|port| &port.afferents).map(|afferent| afferent.sender)
    }

    fn has_memory(&self, id: MechanismId) -> bool {
        let functions =
            ["function", "integrator_function"].map(|field| self.function_of(self[id].component, field));
        let mut functions = functions.into_iter().flatten().filter_map(|id| self[id].function.as_ref());
        functions.any(|function| function.keeps_state())
            || self.senders(id).any(|port| self[port].owner == id)
    }

    /// A mechanism, and all from which projections lead to it.
    fn upstream_of(&self, id: MechanismId) -> BTreeSet<MechanismId> {
        let (mut found, mut open) = (BTreeSet::from([id]), vec![id]);
        while let Some(id) = open.pop() {
            open.extend(self.senders(id).map(|port| self[port].owner).filter(|&owner| found.insert(owner)));
        }
        found
    }

    /// Some ports, and those of all mechanisms to which projections lead through mechanisms that `passes`.
    fn downstream_of(
        &self,
        mut ports: BTreeSet<PortId>,
        passes: &dyn Fn(MechanismId) -> bool,
    ) -> BTreeSet<PortId> {
        loop {
            let known = ports.len();
            for id in (0..self.mechanisms.len()).map(MechanismId) {
                if self.senders(id).any(|port| ports.contains(&port)) && passes(id) {
                    ports.extend(&self[id].output_ports);
                }
            }
            if ports.len() == known {
                return ports;
            }
        }
    }
}
