//! A work item's status, and its limits.
//!
//! An item is *flagged* when something makes its results invalid. Its code does not stop there: the item keeps the
//! first cause, and each long loop ends at its next test.

use std::cell::RefCell;

use indexmap::IndexSet;
use psyforge_ir::{Builder, Type, Value, Var};

use super::Context;
use super::abi::Word;

/// Why a simulation was flagged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    /// What kind of trouble it was.
    pub kind: CauseKind,
    /// The path of the node, port or parameter at fault.
    pub subject: String,
    /// What was wrong with it, as the rest of a sentence.
    pub complaint: String,
}

/// What kind of trouble flagged a simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CauseKind {
    /// A mechanism did not finish, or a trial did not end, within the step limit.
    StepLimit,
    /// A swept or modulated parameter took a value that it may not have.
    InvalidParameter,
    /// A result was NaN or infinite.
    NotFinite,
    /// An expression or a matrix memory used an index that is out of range.
    IndexOutOfRange,
    /// A memory ran out of room, or could not tell which entry was meant.
    Memory,
}

pub(crate) struct Status {
    /// 0, or 1 more than the index of the cause.
    pub code: Var,
    /// Iterations of looping mechanisms in this trial.
    pub iterations: Var,
    /// Passes of all schedulers in this trial.
    pub passes: Var,
    causes: RefCell<IndexSet<Cause>>,
}

impl Status {
    pub(super) fn declare(b: &Builder) -> Status {
        let [code, iterations, passes] =
            ["status", "iterations", "passes"].map(|name| b.var(name, Type::I32));
        Status { code, iterations, passes, causes: RefCell::default() }
    }

    pub(super) fn into_causes(self) -> Vec<Cause> {
        self.causes.into_inner().into_iter().collect()
    }
}

impl Context<'_> {
    /// Status the work item if `trouble` holds, unless it is flagged already.
    pub(crate) fn flag_if(
        &self,
        trouble: Value,
        kind: CauseKind,
        subject: impl ToString,
        complaint: impl Into<String>,
    ) {
        if trouble.as_bool() != Some(false) {
            let cause = Cause { kind, subject: subject.to_string(), complaint: complaint.into() };
            let code = self.status.causes.borrow_mut().insert_full(cause).0 + 1;
            let first = self.m.and(trouble, self.is_unflagged());
            self.m.update(self.status.code, |status| self.m.select(first, code, status));
        }
    }

    /// Whether the work item is not flagged.
    pub(crate) fn is_unflagged(&self) -> Value {
        self.m.eq(self.m.get(self.status.code), 0)
    }

    pub(crate) fn step_limit(&self) -> Value {
        Word::StepLimit.load(&self.m, self.buffers.launch)
    }

    /// Gives a trial its full allowance of iterations and passes.
    pub(crate) fn renew_limits(&self) {
        self.m.set(self.status.iterations, 0);
        self.m.set(self.status.passes, 0);
    }

    /// Writes code whose iterations and passes do not count against the trial that is under way.
    pub(crate) fn keeping_limits<T>(&self, write: impl FnOnce() -> T) -> T {
        let counts = [self.status.iterations, self.status.passes];
        let kept = counts.map(|count| self.m.local("kept_count", self.m.get(count)));
        let result = write();
        counts.into_iter().zip(kept).for_each(|(count, kept)| self.m.set(count, self.m.get(kept)));
        result
    }
}
