//! Conditions on absolute time, as tests of a count of equal steps.
//!
//! The conditions themselves decide how long a step is and where time starts, as in graph-scheduler.

use super::reduce::open;
use crate::Numbers;
use crate::error::Result;
use crate::graph::{Counter, Rule, Test};
use crate::library::{ConditionKind as Kind, SchedulingMode};
use crate::resolve::composition::Scope;
use crate::schema::{Reader, Stated};

const NANOSECONDS_PER_MILLISECOND: f64 = 1e6;
/// In milliseconds. A double holds every nanosecond up to here.
const LATEST: f64 = 1e9;
const NO_FIRST_BEAT: &str = "has no first beat outside a node's `condition`, unless it has an `owner`";

/// A composition's absolute time. It counts in nanoseconds divided by `sets`, so that a step is a whole number.
#[derive(Clone, Copy)]
pub(super) struct AbsoluteTime {
    origin: i128,
    step: i128,
    sets: i128,
}

/// The times that one condition states, in nanoseconds.
#[derive(Default)]
struct Times {
    is_absolute: bool,
    beats: Vec<i128>,
    /// The limits that themselves count.
    points: Vec<i128>,
}

impl Times {
    fn gather(&mut self, stated: &Stated, depth: usize) -> Result<()> {
        let (kind, reader) = open(stated, depth)?;
        let limits: &[_] = match kind {
            Kind::All | Kind::Any => {
                return reader.items("conditions").iter().try_for_each(|inner| self.gather(inner, depth + 1));
            }
            Kind::TimeInterval => &[("start", "start_inclusive"), ("end", "end_inclusive")],
            Kind::TimeTermination => &[("t", "inclusive")],
            _ => return Ok(()),
        };
        self.is_absolute = true;
        self.beats.extend(reader.get("repeat").map(duration).transpose()?);
        for (limit, inclusive) in limits {
            if let (Some(stated), true) = (reader.get(limit), reader.bool_or(inclusive, true)?) {
                self.points.push(nanoseconds(stated)?);
            }
        }
        Ok(())
    }
}

impl AbsoluteTime {
    /// Nothing, unless some condition of the composition's scheduler asks for it.
    pub(super) fn of(scope: &Scope, composition: &Reader, sets: usize) -> Result<Option<AbsoluteTime>> {
        let is_exact =
            composition.choice_or("scheduling_mode", SchedulingMode::Standard)? == SchedulingMode::ExactTime;
        let of_nodes = scope.readers.iter().map(|node| node.get("condition"));
        let (mut lengths, mut origins) = (Vec::new(), Vec::new());
        for stated in
            of_nodes.chain(["termination", "run_termination"].map(|name| composition.get(name))).flatten()
        {
            let mut times = Times::default();
            times.gather(stated, 0)?;
            origins.extend(times.is_absolute.then(|| times.points.iter().copied().min().unwrap_or(0)));
            lengths.extend(times.beats.into_iter().chain(times.points.into_iter().filter(|_| is_exact)));
        }
        let (unit, sets) = ("default_absolute_time_unit", sets as i128);
        if origins.is_empty() || !lengths.is_empty() {
            composition.refuse(&[unit], "has no effect: no condition needs it")?;
        }
        let Some(origin) = origins.into_iter().min() else { return Ok(None) };
        let step = match lengths.into_iter().reduce(gcd) {
            Some(0) => {
                return Err(composition.error("absolute time would stand still: every stated time is 0"));
            }
            Some(pass) => pass,
            None => duration(&composition.get_or(unit, Numbers::from(1.0)))? * sets,
        };
        Ok(Some(AbsoluteTime { origin: origin * sets, step, sets }))
    }

    /// A stated time, counted from the origin.
    fn elapsed(self, stated: &Stated) -> Result<i128> {
        Ok(nanoseconds(stated)? * self.sets - self.origin)
    }

    /// The first step that is past a time, or at it if that is `inclusive`.
    fn first_step(self, stated: &Stated, inclusive: bool) -> Result<u32> {
        let latest_before = self.elapsed(stated)? - i128::from(inclusive);
        steps(stated, (latest_before.div_euclid(self.step) + 1).max(0))
    }

    pub(super) fn termination(self, reader: &Reader) -> Result<Rule> {
        let first = self.first_step(&reader.part("t"), reader.bool_or("inclusive", true)?)?;
        Ok(Rule::Count(Counter::Ticks, Test::AtLeast, first))
    }

    /// `set` is that of the condition's owner.
    pub(super) fn interval(self, reader: &Reader, set: Option<usize>) -> Result<Rule> {
        let [repeat, start, end] = ["repeat", "start", "end"].map(|name| reader.get(name));
        if repeat.is_none() {
            reader.refuse(&["owner"], "has no effect without `repeat`")?;
        }
        let mut rules = Vec::from_iter(repeat.map(|repeat| self.beat(repeat, start, set)).transpose()?);
        for (limit, inclusive, test) in
            [(start, "start_inclusive", Test::AtLeast), (end, "end_inclusive", Test::Below)]
        {
            let Some(stated) = limit else {
                reader.refuse(&[inclusive], "has no effect without that limit")?;
                continue;
            };
            let from_limit = reader.bool_or(inclusive, true)? == (test == Test::AtLeast);
            rules.push(Rule::Count(Counter::Ticks, test, self.first_step(stated, from_limit)?));
        }
        match (start, end) {
            _ if rules.is_empty() => Err(reader.error("TimeInterval needs `repeat`, `start` or `end`")),
            (Some(start), Some(end)) if nanoseconds(start)? > nanoseconds(end)? => {
                Err(start.error("is after `end`"))
            }
            _ => Ok(Rule::All(rules)),
        }
    }

    /// With one set, beats count from `start`. Otherwise they count from when the owner's set has its first turn.
    fn beat(self, repeat: &Stated, start: Option<&Stated>, set: Option<usize>) -> Result<Rule> {
        let first = match (start, set) {
            (Some(start), _) if self.sets == 1 => self.elapsed(start)?,
            (_, Some(set)) => set as i128 * self.step - self.origin,
            _ => return Err(repeat.error(NO_FIRST_BEAT)),
        };
        let period = duration(repeat)? * self.sets;
        if period % self.step != 0 {
            return Err(repeat.error("is not a whole number of the steps that the other conditions imply"));
        }
        Ok(match first % self.step {
            0 => {
                let remainder = steps(repeat, first.rem_euclid(period) / self.step)?;
                Rule::Count(Counter::Ticks, Test::Remainder(remainder), steps(repeat, period / self.step)?)
            }
            // No step falls on a beat, but time still passes.
            _ => Rule::Count(Counter::Ticks, Test::Below, 0),
        })
    }
}

/// Whether a condition holds on a clock that has not started. Until then, a set's turn takes a millisecond.
pub(super) fn holds_at_zero(reader: &Reader, set: Option<usize>, sets: usize) -> Result<bool> {
    let mut holds = true;
    for (limit, inclusive) in [("start", "start_inclusive"), ("t", "inclusive"), ("end", "end_inclusive")] {
        let Some(stated) = reader.get(limit) else { continue };
        holds &= match nanoseconds(stated)? {
            0 => reader.bool_or(inclusive, true)?,
            _ => limit == "end",
        };
    }
    let Some(repeat) = reader.get("repeat") else { return Ok(holds) };
    let from_start = (sets == 1 && reader.get("start").is_some()).then_some(0);
    let turns = from_start.or(set).ok_or_else(|| repeat.error(NO_FIRST_BEAT))?;
    Ok(turns as i128 * NANOSECONDS_PER_MILLISECOND as i128 % duration(repeat)? == 0 && holds)
}

fn nanoseconds(stated: &Stated) -> Result<i128> {
    let time = match *stated.numbers()?.values() {
        [time] if (0.0..=LATEST).contains(&time) => Some(time),
        _ => None,
    };
    let is_whole = |time: &f64| (time - time.round()).abs() <= 1e-15 * time.max(1e6);
    let whole = time.map(|time| time * NANOSECONDS_PER_MILLISECOND).filter(is_whole);
    let expected = || stated.error(format!("must be from 0 to {LATEST} milliseconds, in whole nanoseconds"));
    whole.map(|time| time.round() as i128).ok_or_else(expected)
}

fn duration(stated: &Stated) -> Result<i128> {
    match nanoseconds(stated)? {
        0 => Err(stated.error("must be more than 0")),
        duration => Ok(duration),
    }
}

fn steps(stated: &Stated, count: i128) -> Result<u32> {
    u32::try_from(count)
        .map_err(|_| stated.error(format!("is {count} time steps, which is too many to count")))
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}
