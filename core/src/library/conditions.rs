//! Conditions: when a node runs, when an integrator resets and when a trial ends.

use super::{Comparison, Count, Function, List, TimeScale};
use crate::Domain::NonNegative;
use crate::Numbers;
use crate::schema::macros::{component, family, keywords};
use crate::schema::parameter;

family! {
    /// Any condition.
    Condition, ConditionKind {
        Always, Never, Not, All, Any, AllHaveRun, WhenFinished, WhenFinishedAny, WhenFinishedAll, EveryNCalls,
        BeforeNCalls, AtNCalls, AfterNCalls, AfterCall, AfterNCallsCombined, JustRan,
        BeforeTimeStep, AtTimeStep, AfterNTimeSteps, AfterTimeStep,
        AtTrialStart, BeforePass, AtPass, AfterNPasses, AfterPass, EveryNPasses,
        BeforeTrial, AtTrial, AfterNTrials, AfterTrial, AtTrialNStart,
        AtRunStart, AtRun, AfterNRuns, AfterRun, AtRunNStart,
        NWhen, Threshold, While, TimeInterval, TimeTermination,
    }
}

macro_rules! plain {
    ($($(#[doc = $doc:literal])* $name:ident $arguments:tt,)*) => {$(
        component! { $(#[doc = $doc])* $name $arguments {} }
    )*};
}

macro_rules! counting {
    ($($(#[doc = $doc:literal])* $name:ident $arguments:tt,)*) => {$(
        component! {
            $(#[doc = $doc])*
            $name $arguments {
                /// The span within which to count. By default the trial; for trials, the run.
                time_scale: TimeScale,
            }
        }
    )*};
}

plain! {
    /// Always holds.
    Always(),
    /// Never holds.
    Never(),
    /// The condition does not hold.
    Not(condition: Condition),
    /// Every one of the conditions holds.
    All(conditions: List<Condition>),
    /// At least one of the conditions holds.
    Any(conditions: List<Condition>),
    /// The node's own test says that it is finished. A node without a test always is. It may be in another
    /// composition of the model.
    WhenFinished(node: String),
    /// At least one of the nodes is finished. An empty list means all of the composition's.
    WhenFinishedAny(nodes: List<String>),
    /// All the nodes are finished. An empty list means all of the composition's.
    WhenFinishedAll(nodes: List<String>),
    /// This is the first pass of a trial.
    AtTrialStart(),
    /// The node ran in the latest time step, even if that was in an earlier trial.
    JustRan(node: String),
    /// This is the first trial of a run.
    AtRunStart(),
    /// Exactly `n` runs are complete.
    AtRun(n: Count),
    /// At least `n` runs are complete.
    AfterNRuns(n: Count),
    /// More than `n` runs are complete.
    AfterRun(n: Count),
    /// This is the first trial after exactly `n` runs.
    AtRunNStart(n: Count),
}

component! {
    /// The node has been called `n` times in this trial since the condition's owner last ran.
    EveryNCalls(node: String, n: Count) {
        /// By default the node whose `condition` this is.
        owner: String,
    }
}

component! {
    /// Each of some nodes has been called.
    AllHaveRun() {
        /// By default all of the composition's.
        nodes: List<String>,
        /// The span within which to count. By default the trial.
        time_scale: TimeScale,
    }
}

counting! {
    /// The node has been called fewer than `n` times.
    BeforeNCalls(node: String, n: Count),
    /// The node has been called exactly `n` times.
    AtNCalls(node: String, n: Count),
    /// The node has been called at least `n` times.
    AfterNCalls(node: String, n: Count),
    /// The node has been called more than `n` times.
    AfterCall(node: String, n: Count),
    /// The nodes have been called at least `n` times between them.
    AfterNCallsCombined(nodes: List<String>, n: Count),
    /// Fewer than `n` time steps have passed.
    BeforeTimeStep(n: Count),
    /// Exactly `n` time steps have passed.
    AtTimeStep(n: Count),
    /// At least `n` time steps have passed.
    AfterNTimeSteps(n: Count),
    /// More than `n` time steps have passed.
    AfterTimeStep(n: Count),
    /// Fewer than `n` passes are complete.
    BeforePass(n: Count),
    /// Exactly `n` passes are complete.
    AtPass(n: Count),
    /// At least `n` passes are complete.
    AfterNPasses(n: Count),
    /// More than `n` passes are complete.
    AfterPass(n: Count),
    /// The number of complete passes is a multiple of `n`.
    EveryNPasses(n: Count),
    /// Fewer than `n` trials are complete.
    BeforeTrial(n: Count),
    /// Exactly `n` trials are complete.
    AtTrial(n: Count),
    /// At least `n` trials are complete.
    AfterNTrials(n: Count),
    /// More than `n` trials are complete.
    AfterTrial(n: Count),
    /// This is the first pass after exactly `n` trials.
    AtTrialNStart(n: Count),
}

component! {
    /// The condition holds, and has been found to hold fewer than `n` times in the model's life.
    NWhen(condition: Condition) {
        /// Default 1.
        n: Count,
        /// The full path of another `NWhen`, such as `b.condition`, whose count this one reads and adds to.
        count_of: String,
    }
}

component! {
    /// One number of a mechanism stands in some relation to a threshold, which is a parameter like any other.
    ///
    /// `parameter` is `value`, `variable`, `is_finished_flag`, the name of an output port, a parameter's path
    /// within the mechanism, state such as `function.previous_value`, or one of the counts of iterations
    /// `num_executions`, `execution_count` and `num_executions_before_finished`. The mechanism may be in
    /// another composition of the model.
    Threshold(node: String, parameter: String, threshold: Numbers, comparator: Comparison) {
        /// Which number, if there are several: an item and a unit of `value` or `variable`, and otherwise one index.
        indices: List<Count>,
        /// The span within which `num_executions` counts. By default the trial.
        time_scale: TimeScale,
        /// The absolute tolerance of `==` and `!=`. Default 0.
        atol: Numbers = parameter(0.0).scalar().within(NonNegative),
        /// Their tolerance relative to the threshold. Default 0.
        rtol: Numbers = parameter(0.0).scalar().within(NonNegative),
    }
}

component! {
    /// Some numbers of a mechanism, for a `While` to read. `parameter` is as in a `Threshold`.
    Watched(node: String, parameter: String) {
        /// The span within which `num_executions` counts. By default the trial.
        time_scale: TimeScale,
    }
}

plain! {
    /// A function gives a number other than 0. Its input has an item for each entry of `watch`, with all of that
    /// entry's numbers, row after row. The watched mechanisms are nodes of the condition's own composition.
    While(function: Function, watch: List<Watched>),
}

component! {
    /// Absolute time is within some limits, and on a beat. All times are in milliseconds.
    TimeInterval() {
        /// The time from one beat to the next.
        repeat: Numbers,
        /// The earliest time.
        start: Numbers,
        /// The latest time.
        end: Numbers,
        /// Whether `start` itself counts, as by default.
        start_inclusive: bool,
        /// Whether `end` itself counts, as by default.
        end_inclusive: bool,
        /// The node from whose set's first turn the beats count. By default the one whose `condition` this is.
        owner: String,
    }
}

component! {
    /// Absolute time has reached `t` milliseconds.
    TimeTermination(t: Numbers) {
        /// Whether `t` itself counts, as by default.
        inclusive: bool,
    }
}

keywords! {
    /// How a scheduler goes through the nodes.
    SchedulingMode {
        /// Set after set. In absolute time, a pass takes the greatest common divisor of the beats.
        Standard = "STANDARD",
        /// All nodes are in one set. A time step takes the greatest common divisor of all stated times.
        ExactTime = "EXACT_TIME",
    }
}
