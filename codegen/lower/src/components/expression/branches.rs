//! Lowers `if`, with any `else if` and `else`.

use psyforge_core::expression::{Arm, Statement};
use psyforge_ir::Value;

use super::{Evaluator, truth};

/// Each `else if` could go inside the `else` before it, which optimises best. But the passes over the IR recurse
/// into blocks, so a chain that would nest deeper than this is written as one block after another.
const MOST_NESTED_ARMS: usize = 16;

impl Evaluator<'_> {
    /// `depth` counts the blocks of the IR that are open within this script.
    pub(super) fn branches(&self, arms: &[Arm], otherwise: &[Statement], depth: usize) {
        match arms {
            [] => self.block(otherwise, depth),
            [arm, later @ ..] if later.is_empty() || depth + arms.len() <= MOST_NESTED_ARMS => self.m.branch(
                self.holds(arm),
                || self.block(&arm.body, depth + 1),
                || self.branches(later, otherwise, depth + 1),
            ),
            _ => self.flat_branches(arms, otherwise, depth),
        }
    }

    /// A condition may draw or flag, so it is still evaluated only if no arm before it was taken.
    fn flat_branches(&self, arms: &[Arm], otherwise: &[Statement], depth: usize) {
        let m = self.m;
        let (is_open, is_taken) = (m.local("is_open", true), m.local("is_taken", false));
        for arm in arms {
            m.set(is_taken, false);
            m.when(m.get(is_open), || m.set(is_taken, self.holds(arm)));
            m.when(m.get(is_taken), || {
                m.set(is_open, false);
                self.block(&arm.body, depth + 1);
            });
        }
        m.when(m.get(is_open), || self.block(otherwise, depth + 1));
    }

    fn holds(&self, arm: &Arm) -> Value {
        let m = self.m;
        truth(m, self.term(&arm.condition, true.into()).element(&m, 0))
    }
}
