//! Reduces one condition to a rule over a scheduler's counters.

use super::absolute::{AbsoluteTime, holds_at_zero};
use crate::error::Result;
use crate::graph::{ComponentId, Counter, Rule, Test};
use crate::library::ConditionKind as Kind;
use crate::library::TimeScale::{self, Life, Pass, Run, TimeStep, Trial};
use crate::resolve::Resolver;
use crate::resolve::composition::Scope;
use crate::resolve::references::{Reference, Watch};
use crate::schema::{Reader, Stated};
use crate::{Choice, Path, limits};

pub(super) const AT_TRIAL_START: Rule = Rule::Count(Counter::Clock(Pass, Trial), Test::Equal, 0);
const AT_RUN_START: Rule = Rule::Count(Counter::Clock(Trial, Run), Test::Equal, 0);

/// What a condition decides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Whether this node runs.
    Node(usize),
    /// Whether a trial or a run ends.
    Ending,
    /// Something that the scheduler does not do itself, but that comes within or after a trial's passes.
    Outside,
    /// Something that comes before them, such as a reset.
    Ahead,
}

/// How a composition's time passes.
#[derive(Clone, Copy)]
pub(super) struct Timing<'a> {
    pub sets: &'a [Vec<usize>],
    pub absolute: Option<AbsoluteTime>,
}

pub(super) struct Reducer<'a> {
    pub resolver: &'a mut Resolver,
    pub scope: &'a Scope,
    pub purpose: Purpose,
    pub timing: Timing<'a>,
}

/// Reads a condition that is within `depth` others.
pub(super) fn open(stated: &Stated, depth: usize) -> Result<(Kind, Reader)> {
    if depth > limits::NESTING {
        return Err(stated.error(format!("conditions are nested more than {} deep", limits::NESTING)));
    }
    stated.open_member(Kind::MEMBERS, None)
}

impl Reducer<'_> {
    /// `path` names the condition, in case it has parameters or state.
    pub(super) fn rule(&mut self, stated: &Stated, path: Path, depth: usize) -> Result<Rule> {
        let (kind, reader) = open(stated, depth)?;
        let mut inner = |stated: &Stated, name: &str| self.rule(stated, path.join(name), depth + 1);
        match kind {
            Kind::Not => Ok(Rule::Not(inner(&reader.part("condition"), "condition")?.into())),
            Kind::All | Kind::Any => {
                let listed = reader.items("conditions").into_iter().enumerate();
                let rules = listed.map(|(index, stated)| inner(&stated, &index.to_string()));
                rules.collect::<Result<_>>().map(if kind == Kind::All { Rule::All } else { Rule::Any })
            }
            Kind::NWhen => {
                let rule = inner(&reader.part("condition"), "condition")?;
                let n = if reader.get("n").is_some() { count(&reader, 0)? } else { 1 };
                let id = self.declare(&reader, path);
                let shared = reader.get("count_of").map(|name| Reference::Count(id, name.clone()));
                self.resolver.references.extend(shared);
                Ok(Rule::Limited(rule.into(), Counter::Satisfactions(id), n))
            }
            Kind::Threshold => {
                let id = self.declare(&reader, path);
                self.resolver.threshold(self.scope, id, &reader)
            }
            Kind::While => {
                let id = self.declare(&reader, path);
                self.resolver.predicate(self.scope, id, &reader)
            }
            Kind::WhenFinished => Ok(self.finished(&reader.part("node"))),
            Kind::WhenFinishedAny => Ok(Rule::Any(self.each_finished(&reader))),
            Kind::WhenFinishedAll => Ok(Rule::All(self.each_finished(&reader))),
            Kind::TimeInterval | Kind::TimeTermination => self.timed(kind, &reader),
            _ => self.counting(kind, &reader),
        }
    }

    fn declare(&mut self, reader: &Reader, path: Path) -> ComponentId {
        let id = self.resolver.declare(reader, Some(self.scope.component));
        self.resolver.graph.components[id.0].path = path;
        id
    }

    fn finished(&mut self, name: &Stated) -> Rule {
        match self.scope.node(name) {
            Ok(node) => self.resolver.finished(node, self.scope.nodes[node]),
            Err(missing) => self.resolver.distant_rule(self.scope.component, name, Watch::Finished, missing),
        }
    }

    fn each_finished(&mut self, reader: &Reader) -> Vec<Rule> {
        let own = self.scope.nodes.iter().enumerate();
        match reader.items("nodes") {
            listed if listed.is_empty() => own.map(|(at, &node)| self.resolver.finished(at, node)).collect(),
            listed => listed.iter().map(|name| self.finished(name)).collect(),
        }
    }

    /// The node from whose point of view a condition counts, if any.
    fn owner(&self, reader: &Reader) -> Result<Option<usize>> {
        match (reader.get("owner"), self.purpose) {
            (Some(name), _) => self.scope.node(name).map(Some),
            (None, Purpose::Node(node)) => Ok(Some(node)),
            (None, _) => Ok(None),
        }
    }

    fn timed(&self, kind: Kind, reader: &Reader) -> Result<Rule> {
        let Timing { sets, absolute } = self.timing;
        let set = self.owner(reader)?.and_then(|owner| sets.iter().position(|set| set.contains(&owner)));
        let at_zero = || holds_at_zero(reader, set, sets.len()).map(Rule::Fixed);
        let Some(time) = absolute else {
            return match self.purpose {
                Purpose::Outside | Purpose::Ahead => at_zero(),
                _ => Err(reader.error(
                    "absolute time would stand still: a condition within Not or NWhen does not start it",
                )),
            };
        };
        let rule =
            if kind == Kind::TimeInterval { time.interval(reader, set)? } else { time.termination(reader)? };
        if self.purpose != Purpose::Ahead {
            return Ok(rule);
        }
        // The clock shows 0 until the first pass moves it to its start.
        let when = |test, rule| Rule::All(vec![Rule::Count(Counter::Ticks, test, 0), rule]);
        Ok(Rule::Any(vec![when(Test::Equal, at_zero()?), when(Test::Above, rule)]))
    }

    fn counting(&self, kind: Kind, reader: &Reader) -> Result<Rule> {
        let scope = self.scope;
        let node = || scope.node(&reader.part("node"));
        let nodes = || match reader.items("nodes") {
            listed if listed.is_empty() => Ok((0..scope.nodes.len()).collect()),
            listed => listed.iter().map(|stated| scope.node(stated)).collect::<Result<Vec<_>>>(),
        };
        let span = reader.choice_or("time_scale", Trial)?;
        let calls_of_each = || Ok(nodes()?.into_iter().map(|node| Counter::Calls(node, span)));
        let calls = |test| Ok(Rule::Count(Counter::Calls(node()?, span), test, count(reader, 0)?));
        let clock = |unit, test| clock(reader, unit, test);
        match kind {
            Kind::Always => Ok(Rule::Fixed(true)),
            Kind::Never => Ok(Rule::Fixed(false)),
            // One counter, because a trial's end is tested before every set.
            Kind::AllHaveRun if reader.items("nodes").is_empty() => {
                Ok(Rule::Count(Counter::NodesCalled(span), Test::AtLeast, scope.nodes.len() as u32))
            }
            Kind::AllHaveRun => {
                Ok(Rule::All(calls_of_each()?.map(|calls| Rule::Count(calls, Test::AtLeast, 1)).collect()))
            }
            Kind::EveryNCalls => match self.owner(reader)? {
                Some(owner) => {
                    Ok(Rule::Count(Counter::CallsSince(node()?, owner), Test::AtLeast, count(reader, 0)?))
                }
                None => Err(reader
                    .error("EveryNCalls needs an `owner` outside a node's `condition`; try AfterNCalls")),
            },
            Kind::BeforeNCalls => calls(Test::Below),
            Kind::AtNCalls => calls(Test::Equal),
            Kind::AfterNCalls => calls(Test::AtLeast),
            Kind::AfterCall => calls(Test::Above),
            Kind::AfterNCallsCombined if reader.items("nodes").is_empty() => {
                Err(reader.part("nodes").error("needs at least one node"))
            }
            Kind::AfterNCallsCombined => Ok(Rule::Total(calls_of_each()?.collect(), count(reader, 0)?)),
            Kind::JustRan => Ok(Rule::Count(Counter::JustRan(node()?), Test::Equal, 1)),
            Kind::BeforeTimeStep => clock(TimeStep, Test::Below),
            Kind::AtTimeStep => clock(TimeStep, Test::Equal),
            Kind::AfterNTimeSteps => clock(TimeStep, Test::AtLeast),
            Kind::AfterTimeStep => clock(TimeStep, Test::Above),
            Kind::AtTrialStart => Ok(AT_TRIAL_START),
            Kind::BeforePass => clock(Pass, Test::Below),
            Kind::AtPass => clock(Pass, Test::Equal),
            Kind::AfterNPasses => clock(Pass, Test::AtLeast),
            Kind::AfterPass => clock(Pass, Test::Above),
            Kind::EveryNPasses => clock(Pass, Test::Remainder(0)),
            Kind::BeforeTrial => clock(Trial, Test::Below),
            Kind::AtTrial => clock(Trial, Test::Equal),
            Kind::AfterNTrials => clock(Trial, Test::AtLeast),
            Kind::AfterTrial => clock(Trial, Test::Above),
            Kind::AtTrialNStart => Ok(Rule::All(vec![AT_TRIAL_START, clock(Trial, Test::Equal)?])),
            Kind::AtRunStart => Ok(AT_RUN_START),
            Kind::AtRun => clock(Run, Test::Equal),
            Kind::AfterNRuns => clock(Run, Test::AtLeast),
            Kind::AfterRun => clock(Run, Test::Above),
            Kind::AtRunNStart => Ok(Rule::All(vec![AT_RUN_START, clock(Run, Test::Equal)?])),
            Kind::Not
            | Kind::All
            | Kind::Any
            | Kind::NWhen
            | Kind::Threshold
            | Kind::While
            | Kind::WhenFinished
            | Kind::WhenFinishedAny
            | Kind::WhenFinishedAll
            | Kind::TimeInterval
            | Kind::TimeTermination => unreachable!("`rule` reduces these itself"),
        }
    }
}

fn count(reader: &Reader, least: u64) -> Result<u32> {
    reader.part("n").count(least, i32::MAX as u64).map(|n| n as u32)
}

/// Tests the complete spans of `unit` against the field `n`.
fn clock(reader: &Reader, unit: TimeScale, test: Test) -> Result<Rule> {
    let usual = match unit {
        Run => Life,
        Trial => Run,
        _ => Trial,
    };
    let span = reader.choice_or("time_scale", usual)?;
    if span <= unit {
        return Err(reader.part("time_scale").error(format!("must be longer than {}", unit.keyword())));
    }
    let least = u64::from(matches!(test, Test::Remainder(_)));
    Ok(Rule::Count(Counter::Clock(unit, span), test, count(reader, least)?))
}
