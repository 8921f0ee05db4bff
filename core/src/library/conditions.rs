//! Conditions: when a node runs, when an integrator resets and when a trial ends.

use super::{Count, List, TimeScale};
use crate::schema::macros::{component, family};

family! {
    /// Any condition.
    Condition, ConditionKind {
        Always, Never, Not, All, Any, AllHaveRun, WhenFinished, WhenFinishedAny, WhenFinishedAll, EveryNCalls,
        BeforeNCalls, AtNCalls, AfterNCalls, AfterCall,
        BeforeTimeStep, AtTimeStep, AfterNTimeSteps, AfterTimeStep,
        AtTrialStart, BeforePass, AtPass, AfterNPasses, AfterPass, EveryNPasses,
        BeforeTrial, AtTrial, AfterNTrials, AfterTrial,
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
    /// The node's own test says that it is finished. A node without a test always is.
    WhenFinished(node: String),
    /// At least one of the nodes is finished.
    WhenFinishedAny(nodes: List<String>),
    /// All the nodes are finished.
    WhenFinishedAll(nodes: List<String>),
    /// The node has been called `n` times in this trial since the condition's owner last ran.
    EveryNCalls(node: String, n: Count),
    /// This is the first pass of a trial.
    AtTrialStart(),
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
}
