//! What the checker knows as it goes through one program.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Given, Role};
use crate::expression::syntax::Fault;
use crate::expression::{Script, Shape, Statement};
use crate::limits;

pub(super) type Checked<T> = Result<T, Fault>;

pub(super) struct Scope<'s> {
    pub given: &'s Given,
    pub role: Role,
    /// The byte of the text that a fault is reported at: the end of the expression that was checked last.
    pub at: usize,
    pub used_parameters: HashSet<&'s str>,
    pub measured: BTreeSet<&'s str>,
    /// How many calls of `len` enclose the expression being checked.
    pub open_lengths: usize,
    pub locals: Vec<Shape>,
    pub names: HashMap<&'s str, usize>,
    /// The locals that have a value whichever branches were taken.
    pub assigned: HashSet<usize>,
    pub open_blocks: usize,
    /// How often the code being checked runs.
    pub rounds: u64,
    pub draws: usize,
    work: u64,
}

impl<'s> Scope<'s> {
    pub(super) fn new(given: &'s Given, role: Role) -> Scope<'s> {
        Scope {
            given,
            role,
            at: 0,
            used_parameters: HashSet::new(),
            measured: BTreeSet::new(),
            open_lengths: 0,
            locals: given.state.iter().map(|(_, shape)| shape.clone()).collect(),
            names: given.state.iter().enumerate().map(|(local, (name, _))| (name.as_str(), local)).collect(),
            assigned: (0..given.state.len()).collect(),
            open_blocks: 0,
            rounds: 1,
            draws: 0,
            work: 0,
        }
    }

    pub(super) fn into_script(self, body: Vec<Statement>) -> Script {
        let measured = self.measured.into_iter().map(String::from).collect();
        Script { locals: self.locals, body, work: self.work, draws: self.draws, measured }
    }

    pub(super) fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { at: self.at, message: message.into() }
    }

    /// Counts operations towards the limit.
    pub(super) fn spend(&mut self, operations: usize) -> Checked<()> {
        self.work = self.work.saturating_add(self.rounds.saturating_mul(operations as u64));
        match self.work > limits::EXPRESSION_WORK {
            true => Err(self.fault(format!("needs more than {} operations", limits::EXPRESSION_WORK))),
            false => Ok(()),
        }
    }

    /// Refuses a call with an effect in a program that may be evaluated any number of times.
    pub(super) fn allow_effect(&self, function: &str) -> Checked<()> {
        match self.role {
            Role::Function | Role::Change => Ok(()),
            Role::Value | Role::Test => {
                Err(self.fault(format!("`{function}` cannot be called here, but only in a function without state, or in `setup` or `update`")))
            }
        }
    }
}
