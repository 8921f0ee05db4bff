//! Which variables hold a value that may yet be read. For programs without calls.
//!
//! Only `get` counts as reading, so the answers do not hold for a stream's state until the draws are expanded.

use std::marker::PhantomData;

use rustc_hash::FxHashSet;

use super::edit::{free_temps, written_vars};
use crate::{Block, Expr, Program, Stmt, Var};

/// A set of variables, a bit each.
#[derive(Clone, Default)]
pub(super) struct VarSet(Vec<u64>);

impl VarSet {
    fn place(var: Var) -> (usize, u64) {
        (var.0 as usize / 64, 1 << (var.0 % 64))
    }

    fn insert(&mut self, var: Var) {
        let (word, bit) = VarSet::place(var);
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= bit;
    }

    fn remove(&mut self, var: Var) {
        let (word, bit) = VarSet::place(var);
        if let Some(word) = self.0.get_mut(word) {
            *word &= !bit;
        }
    }

    pub(super) fn contains(&self, var: Var) -> bool {
        let (word, bit) = VarSet::place(var);
        self.0.get(word).is_some_and(|word| word & bit != 0)
    }

    pub(super) fn extend(&mut self, other: &VarSet) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    fn union(&self, other: &VarSet) -> VarSet {
        let mut union = self.clone();
        union.extend(other);
        union
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Var> {
        let occupied = (0..).zip(&self.0).filter(|&(_, &word)| word != 0);
        occupied.flat_map(|(at, word)| {
            (0..64).filter(move |bit| word >> bit & 1 != 0).map(move |bit| Var(at * 64 + bit))
        })
    }
}

/// The variables that a block may read before it has set them.
pub(super) fn exposed_vars(block: &[Stmt]) -> VarSet {
    let mut live = VarSet::default();
    step_back(block, &mut live);
    live
}

/// Turns the variables live after a block into those live before it.
///
/// Every loop runs at least once, and a later round can expose nothing that the first does not.
fn step_back(block: &[Stmt], live: &mut VarSet) {
    for stmt in block.iter().rev() {
        match stmt {
            Stmt::Let(_, Expr::Get(var)) => live.insert(*var),
            Stmt::Set(var, _) => live.remove(*var),
            Stmt::If { then, otherwise, .. } => {
                let mut other = live.clone();
                step_back(otherwise, &mut other);
                step_back(then, live);
                live.extend(&other);
            }
            Stmt::Loop { body, .. } | Stmt::For { count: 1.., body, .. } => step_back(body, live),
            Stmt::Each(each) => step_back(&each.body, live),
            Stmt::Map(map) => {
                step_back(&map.fold, live);
                live.extend(&exposed_vars(&map.body));
            }
            _ => {}
        }
    }
}

/// What the assignments of a program without calls matter to.
#[derive(Debug, Default)]
pub struct Liveness<'p> {
    unread: FxHashSet<*const Stmt>,
    masked: FxHashSet<*const Stmt>,
    /// The `then` blocks that set no variable which is live after them.
    traceless: FxHashSet<*const Block>,
    program: PhantomData<&'p Program>,
}

impl<'p> Liveness<'p> {
    /// Analyses a program's body.
    pub fn of(program: &'p Program) -> Liveness<'p> {
        let mut liveness = Liveness::default();
        liveness.block(&program.body, &mut VarSet::default(), &VarSet::default());
        liveness
    }

    /// Whether nothing can read the value that `set` assigns.
    pub fn is_unread(&self, set: &'p Stmt) -> bool {
        self.unread.contains(&std::ptr::from_ref(set))
    }

    /// Whether a lane that skips `set` may yet read the variable. If not, vector code can write all lanes.
    pub fn needs_mask(&self, set: &'p Stmt) -> bool {
        self.masked.contains(&std::ptr::from_ref(set))
    }

    /// Whether the `then` block of an `If` deals with the code around it through memory alone.
    pub fn is_self_contained(&self, then: &'p Block) -> bool {
        self.traceless.contains(&std::ptr::from_ref(then))
            && exposed_vars(then).iter().next().is_none()
            && free_temps(then, &[]).is_empty()
    }

    /// `parked` is what is live for the lanes that wait while this block runs.
    fn block(&mut self, block: &[Stmt], live: &mut VarSet, parked: &VarSet) {
        for stmt in block.iter().rev() {
            match stmt {
                Stmt::Let(_, Expr::Get(var)) => live.insert(*var),
                Stmt::Set(var, _) => {
                    if !live.contains(*var) {
                        self.unread.insert(stmt);
                    }
                    if parked.contains(*var) {
                        self.masked.insert(stmt);
                    }
                    live.remove(*var);
                }
                Stmt::If { then, otherwise, .. } => {
                    if !written_vars(then).into_iter().any(|var| live.contains(var)) {
                        self.traceless.insert(then);
                    }
                    let mut other = live.clone();
                    self.block(otherwise, &mut other, &parked.union(live));
                    self.block(then, live, &parked.union(&other));
                    live.extend(&other);
                }
                Stmt::Loop { body, .. } => self.repeated(body, live, &parked.union(live)),
                Stmt::For { count: 1.., body, .. } => self.repeated(body, live, parked),
                Stmt::Each(each) => self.repeated(&each.body, live, parked),
                Stmt::Map(map) => {
                    self.repeated(&map.fold, live, parked);
                    let mut exposed = VarSet::default();
                    self.block(&map.body, &mut exposed, parked);
                    live.extend(&exposed);
                }
                _ => {}
            }
        }
    }

    fn repeated(&mut self, body: &[Stmt], live: &mut VarSet, parked: &VarSet) {
        live.extend(&exposed_vars(body));
        self.block(body, live, parked);
    }
}
