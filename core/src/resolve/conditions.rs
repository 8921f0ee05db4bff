//! Reduces conditions to rules over a scheduler's counters.

use super::Resolver;
use super::composition::Scope;
use super::order::Order;
use crate::error::Result;
use crate::graph::{Counter, Entry, MechanismId, Node, Rule, Test};
use crate::library::{ConditionKind as Kind, NodeKind, TimeScale};
use crate::schema::{Reader, Stated};
use crate::{Choice, limits};

const AT_TRIAL_START: Rule = Rule::Count(Counter::Clock(TimeScale::Pass, TimeScale::Trial), Test::Equal, 0);

impl Resolver {
    /// The rule of each node, and the rule that ends a trial with its name. Also settles resets.
    pub(super) fn conditions(
        &mut self,
        scope: &Scope,
        composition: &Reader,
        order: &Order,
    ) -> Result<(Vec<Rule>, Rule, &'static str)> {
        let mut rules = Vec::new();
        for (node, reader) in scope.readers.iter().enumerate() {
            let after = |&parent: &usize| Rule::Count(Counter::CallsSince(parent, node), Test::AtLeast, 1);
            rules.push(match reader.get("condition") {
                Some(stated) => self.rule(scope, stated, Some(node), 0)?,
                None => Rule::All(order.parents[node].iter().map(after).collect()),
            });
            if let Node::Mechanism(id) = scope.nodes[node] {
                self.graph.mechanisms[id.0].reset_when = self.reset_rule(scope, id, reader)?;
            }
        }

        let stated = composition.get_or("termination", String::from(Kind::AllHaveRun.name()));
        let name = stated.open_member(Kind::MEMBERS, None)?.0.name();
        let termination = self.rule(scope, &stated, None, 0)?;
        if termination.fixed() == Some(false) {
            return Err(stated.error(format!("{name} can never hold, so no trial would end")));
        }
        let idle = (0..rules.len()).filter(|&node| rules[node].fixed() == Some(false));
        if let Some(node) =
            idle.into_iter().find(|&node| assume_idle(&termination, node).fixed() == Some(false))
        {
            let message =
                format!("never holds, so no trial would end: the termination {name} waits for this node");
            return Err(scope.readers[node].part("condition").error(message));
        }
        Ok((rules, termination, name))
    }

    fn reset_rule(&mut self, scope: &Scope, id: MechanismId, reader: &Reader) -> Result<Rule> {
        let integrates = |entry: &Entry| match *entry {
            Entry::Function(id) => {
                self.graph[id].function.as_ref().is_some_and(|function| function.kind.is_integrator())
            }
            _ => false,
        };
        let stateful = self.graph[self.graph[id].component].fields.values().any(integrates);
        match reader.get("reset_stateful_function_when") {
            Some(stated) if !stateful => {
                Err(stated.error("has no effect on a mechanism without an integrator"))
            }
            Some(stated) => self.outside_rule(scope, stated),
            None if stateful && self.graph[id].kind == NodeKind::DDM => Ok(AT_TRIAL_START),
            None => Ok(Rule::Fixed(false)),
        }
    }

    /// The rule of a condition that is tested outside the scheduler's own loop.
    pub(super) fn outside_rule(&mut self, scope: &Scope, stated: &Stated) -> Result<Rule> {
        self.rule(scope, stated, None, 0)
    }

    /// `owner` is the node that the condition lets run, if that is what it is for.
    fn rule(&self, scope: &Scope, stated: &Stated, owner: Option<usize>, depth: usize) -> Result<Rule> {
        if depth > limits::NESTING {
            return Err(stated.error(format!("conditions are nested more than {} deep", limits::NESTING)));
        }
        let (kind, reader) = stated.open_member(Kind::MEMBERS, None)?;
        let inner = |stated: &Stated| self.rule(scope, stated, owner, depth + 1);
        let inners = || reader.items("conditions").iter().map(inner).collect::<Result<Vec<_>>>();
        let node = || scope.node(&reader.part("node"));
        let nodes = || match reader.items("nodes") {
            listed if listed.is_empty() => Ok((0..scope.nodes.len()).collect()),
            listed => listed.iter().map(|stated| scope.node(stated)).collect::<Result<Vec<_>>>(),
        };
        let finished = |node: usize| match scope.nodes[node] {
            Node::Mechanism(id) if self.graph[id].stepping.is_some() => Rule::Finished(node, id),
            _ => Rule::Fixed(true),
        };
        let n = |least| reader.part("n").count(least, i32::MAX as u64).map(|n| n as u32);
        let span = || reader.choice_or("time_scale", TimeScale::Trial);
        let calls = |test| Ok(Rule::Count(Counter::Calls(node()?, span()?), test, n(0)?));
        let clock = |unit: TimeScale, test| {
            let span = reader.choice_or(
                "time_scale",
                if unit == TimeScale::Trial { TimeScale::Run } else { TimeScale::Trial },
            )?;
            if span <= unit {
                return Err(reader
                    .part("time_scale")
                    .error(format!("must be longer than {}", unit.keyword())));
            }
            Ok(Rule::Count(Counter::Clock(unit, span), test, n(u64::from(test == Test::Multiple))?))
        };
        match kind {
            Kind::Always => Ok(Rule::Fixed(true)),
            Kind::Never => Ok(Rule::Fixed(false)),
            Kind::Not => Ok(Rule::Not(inner(&reader.part("condition"))?.into())),
            Kind::All => inners().map(Rule::All),
            Kind::Any => inners().map(Rule::Any),
            // One counter, because a trial's end is tested before every set.
            Kind::AllHaveRun if reader.items("nodes").is_empty() => {
                Ok(Rule::Count(Counter::NodesCalled(span()?), Test::AtLeast, scope.nodes.len() as u32))
            }
            Kind::AllHaveRun => {
                let span = span()?;
                Ok(Rule::All(
                    nodes()?
                        .into_iter()
                        .map(|node| Rule::Count(Counter::Calls(node, span), Test::AtLeast, 1))
                        .collect(),
                ))
            }
            Kind::WhenFinished => node().map(finished),
            Kind::WhenFinishedAny => Ok(Rule::Any(nodes()?.into_iter().map(finished).collect())),
            Kind::WhenFinishedAll => Ok(Rule::All(nodes()?.into_iter().map(finished).collect())),
            Kind::EveryNCalls => {
                let owner = owner.ok_or_else(|| {
                    stated.error("EveryNCalls can only be a node's `condition`; try AfterNCalls")
                })?;
                Ok(Rule::Count(Counter::CallsSince(node()?, owner), Test::AtLeast, n(0)?))
            }
            Kind::BeforeNCalls => calls(Test::Below),
            Kind::AtNCalls => calls(Test::Equal),
            Kind::AfterNCalls => calls(Test::AtLeast),
            Kind::AfterCall => calls(Test::Above),
            Kind::BeforeTimeStep => clock(TimeScale::TimeStep, Test::Below),
            Kind::AtTimeStep => clock(TimeScale::TimeStep, Test::Equal),
            Kind::AfterNTimeSteps => clock(TimeScale::TimeStep, Test::AtLeast),
            Kind::AfterTimeStep => clock(TimeScale::TimeStep, Test::Above),
            Kind::AtTrialStart => Ok(AT_TRIAL_START),
            Kind::BeforePass => clock(TimeScale::Pass, Test::Below),
            Kind::AtPass => clock(TimeScale::Pass, Test::Equal),
            Kind::AfterNPasses => clock(TimeScale::Pass, Test::AtLeast),
            Kind::AfterPass => clock(TimeScale::Pass, Test::Above),
            Kind::EveryNPasses => clock(TimeScale::Pass, Test::Multiple),
            Kind::BeforeTrial => clock(TimeScale::Trial, Test::Below),
            Kind::AtTrial => clock(TimeScale::Trial, Test::Equal),
            Kind::AfterNTrials => clock(TimeScale::Trial, Test::AtLeast),
            Kind::AfterTrial => clock(TimeScale::Trial, Test::Above),
        }
    }
}

/// The rule, given that a node never runs.
fn assume_idle(rule: &Rule, idle: usize) -> Rule {
    let each = |rules: &[Rule]| rules.iter().map(|rule| assume_idle(rule, idle)).collect();
    match *rule {
        Rule::Not(ref rule) => Rule::Not(assume_idle(rule, idle).into()),
        Rule::All(ref rules) => Rule::All(each(rules)),
        Rule::Any(ref rules) => Rule::Any(each(rules)),
        Rule::Count(Counter::Calls(node, _), test, n) if node == idle => Rule::Fixed(match test {
            Test::Below => n > 0,
            Test::Equal | Test::AtLeast => n == 0,
            Test::Above => false,
            Test::Multiple => true,
        }),
        Rule::Count(Counter::NodesCalled(_), ..) => Rule::Fixed(false),
        _ => rule.clone(),
    }
}
