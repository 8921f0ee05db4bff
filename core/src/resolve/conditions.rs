//! Settles when each node of a composition runs and resets, and when its trials and runs end.

mod absolute;
mod reduce;
mod watching;

use std::collections::BTreeMap;

use self::absolute::AbsoluteTime;
use self::reduce::{AT_TRIAL_START, Purpose, Reducer, Timing};
use super::Resolver;
use super::composition::Scope;
use super::order::Order;
use crate::error::Result;
use crate::expression::Expression;
use crate::graph::{Controller, Counter, Entry, Function, MechanismId, Node, Rule, Test};
use crate::library::{ConditionKind as Kind, ControllerMode, NodeKind, TimeScale};
use crate::schema::{Reader, Stated};

/// What a composition's scheduler tests.
pub(super) struct Rules {
    pub conditions: Vec<Rule>,
    pub accesses: BTreeMap<MechanismId, Rule>,
    pub termination: Rule,
    pub termination_name: &'static str,
    pub run_termination: Rule,
}

impl Resolver {
    /// Also settles resets, and the controller's condition.
    pub(super) fn conditions(
        &mut self,
        scope: &Scope,
        composition: &Reader,
        order: &Order,
        controller: Option<&mut Controller>,
    ) -> Result<Rules> {
        let time =
            Timing { sets: &order.sets, absolute: AbsoluteTime::of(scope, composition, order.sets.len())? };
        if let (Some(controller), Some(stated)) = (controller, composition.get("controller_condition")) {
            let is_ahead =
                controller.mode == ControllerMode::Before && controller.time_scale > TimeScale::TimeStep;
            let rule =
                self.rule(scope, stated, if is_ahead { Purpose::Ahead } else { Purpose::Outside }, time)?;
            controller.condition = Rule::All(vec![controller.condition.clone(), rule]);
        }
        let (mut rules, mut accesses) = (Vec::new(), BTreeMap::new());
        for (node, reader) in scope.readers.iter().enumerate() {
            let after = |&parent: &usize| Rule::Count(Counter::CallsSince(parent, node), Test::AtLeast, 1);
            rules.push(match reader.get("condition") {
                Some(stated) => self.rule(scope, stated, Purpose::Node(node), time)?,
                None => Rule::All(order.parents[node].iter().map(after).collect()),
            });
            if let Node::Mechanism(id) = scope.nodes[node] {
                self.graph.mechanisms[id.0].reset_when = self.reset_rule(scope, id, reader, time)?;
                if let Some(stated) = reader.get("access_condition") {
                    accesses.insert(id, self.rule(scope, stated, Purpose::Outside, time)?);
                }
            }
        }

        let stated = composition.get_or("termination", String::from(Kind::AllHaveRun.name()));
        let name = stated.open_member(Kind::MEMBERS, None)?.0.name();
        let termination = self.rule(scope, &stated, Purpose::Ending, time)?;
        let of_run = composition.get_or("run_termination", String::from(Kind::Never.name()));
        let run_termination = self.rule(scope, &of_run, Purpose::Ending, time)?;
        if run_termination.parts().contains(&&Rule::Count(Counter::Ticks, Test::AtLeast, 0)) {
            return Err(of_run.schedule_error(
                "holds from the moment at which absolute time starts, so no node would run",
            ));
        }

        let ending = Rule::Any(vec![termination.clone(), run_termination.clone()]);
        if ending.fixed() == Some(false) {
            return Err(stated.schedule_error(format!("{name} can never hold, so no trial would end")));
        }
        let mut idle = (0..rules.len()).filter(|&node| rules[node].fixed() == Some(false));
        if let Some(node) = idle.find(|&node| assume_idle(&ending, node).fixed() == Some(false)) {
            let message =
                format!("never holds, so no trial would end: the termination {name} waits for this node");
            return Err(scope.readers[node].part("condition").schedule_error(message));
        }
        Ok(Rules { conditions: rules, accesses, termination, termination_name: name, run_termination })
    }

    fn reset_rule(
        &mut self,
        scope: &Scope,
        id: MechanismId,
        reader: &Reader,
        timing: Timing,
    ) -> Result<Rule> {
        let function = |entry: &Entry| match *entry {
            Entry::Function(id) => self.graph[id].function.as_ref(),
            _ => None,
        };
        let stateful = self.graph[self.graph[id].component]
            .fields
            .values()
            .filter_map(function)
            .any(Function::keeps_state)
            || self.graph.parameter_of(self.graph[id].component, "initial_value").is_some();
        let decides = self.graph[id].kind == NodeKind::DDM
            || self.graph.expression_of(self.graph[id].component).is_some_and(Expression::can_finish);
        match reader.get("reset_stateful_function_when") {
            Some(stated) if !stateful => {
                Err(stated.error("has no effect on a mechanism without an integrator"))
            }
            Some(stated) => self.rule(scope, stated, Purpose::Ahead, timing),
            None if stateful && decides => Ok(AT_TRIAL_START),
            None => Ok(Rule::Fixed(false)),
        }
    }

    /// The rule that the node at a position is finished.
    pub(super) fn finished(&self, position: usize, node: Node) -> Rule {
        match node {
            Node::Mechanism(id) if self.graph[id].stepping.is_some() => Rule::Finished(position, id),
            _ => Rule::Fixed(true),
        }
    }

    fn rule(&mut self, scope: &Scope, stated: &Stated, purpose: Purpose, timing: Timing) -> Result<Rule> {
        Reducer { resolver: self, scope, purpose, timing }.rule(stated, stated.path.clone(), 0)
    }
}

/// The rule, given that a node never runs.
fn assume_idle(rule: &Rule, idle: usize) -> Rule {
    let each = |rules: &[Rule]| rules.iter().map(|rule| assume_idle(rule, idle)).collect();
    match *rule {
        Rule::Not(ref rule) => Rule::Not(assume_idle(rule, idle).into()),
        Rule::All(ref rules) => Rule::All(each(rules)),
        Rule::Any(ref rules) => Rule::Any(each(rules)),
        Rule::Count(Counter::Calls(node, _) | Counter::JustRan(node), test, n) if node == idle => {
            Rule::Fixed(match test {
                Test::Below => n > 0,
                Test::Equal | Test::AtLeast => n == 0,
                Test::Above => false,
                Test::Remainder(remainder) => remainder == 0,
            })
        }
        Rule::Count(Counter::NodesCalled(_), ..) => Rule::Fixed(false),
        _ => rule.clone(),
    }
}
