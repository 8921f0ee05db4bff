//! The variables and memory that statements read and write.

use std::collections::BTreeSet;

use crate::{ArrayOp, Block, Destination, Elements, Expr, Memory, Program, Stmt, Var};

/// Storage that can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    /// A variable.
    Var(Var),
    /// An array or a buffer.
    Memory(Memory),
}

/// What some code reads and writes, inner blocks included.
#[derive(Clone, Debug, Default)]
pub(crate) struct Footprint {
    pub read: BTreeSet<Location>,
    pub written: BTreeSet<Location>,
}

impl Footprint {
    pub(crate) fn touched(&self) -> impl Iterator<Item = Location> {
        self.read.union(&self.written).copied()
    }

    /// Whether it matters which of two pieces of code runs first.
    pub(crate) fn conflicts_with(&self, other: &Footprint) -> bool {
        let follows = |a: &Footprint, b: &Footprint| !a.written.is_disjoint(&b.read);
        follows(self, other) || follows(other, self) || !self.written.is_disjoint(&other.written)
    }

    pub(crate) fn extend(&mut self, other: &Footprint) {
        self.read.extend(&other.read);
        self.written.extend(&other.written);
    }
}

impl Program {
    /// The footprint of statements that call no function.
    pub(crate) fn footprint(&self, block: &[Stmt]) -> Footprint {
        let mut footprint = Footprint::default();
        for outer in block {
            outer.walk(&mut |stmt| {
                self.for_each_read(stmt, |location| _ = footprint.read.insert(location));
                self.for_each_written(stmt, |location| _ = footprint.written.insert(location));
            });
        }
        footprint
    }

    /// Visits what a statement itself reads, leaving out its inner blocks and any function that it calls.
    pub(crate) fn for_each_read(&self, stmt: &Stmt, mut visit: impl FnMut(Location)) {
        match *stmt {
            Stmt::Let(_, Expr::Get(var)) => visit(Location::Var(var)),
            Stmt::Let(_, Expr::Load(memory, _)) => visit(Location::Memory(memory)),
            Stmt::Let(_, Expr::Draw(stream, _)) => self.stream(stream).state.iter().copied().for_each(visit),
            Stmt::Array(ref stmt) => {
                let added_to = match stmt.destination {
                    Destination::Array(array) if stmt.op == ArrayOp::AddOuterProduct => Some(array.into()),
                    _ => None,
                };
                stmt.operands
                    .iter()
                    .filter_map(Elements::memory)
                    .chain(added_to)
                    .map(Location::Memory)
                    .for_each(visit);
            }
            _ => {}
        }
    }

    /// Visits what a statement itself may write.
    pub(crate) fn for_each_written(&self, stmt: &Stmt, mut visit: impl FnMut(Location)) {
        match *stmt {
            Stmt::Set(var, _) => visit(Location::Var(var)),
            Stmt::Store(memory, ..) => visit(Location::Memory(memory)),
            Stmt::Let(_, Expr::Increment(buffer, _)) => visit(Location::Memory(buffer.into())),
            Stmt::Let(_, Expr::Draw(stream, _)) => self.stream(stream).written().for_each(visit),
            Stmt::Each(ref each) => visit(Location::Memory(each.memory)),
            Stmt::Array(ref stmt) => {
                if let Destination::Array(array) = stmt.destination {
                    visit(Location::Memory(array.into()));
                }
            }
            _ => {}
        }
    }

    /// Visits every statement of a block, and once each those of the functions that it reaches.
    pub(crate) fn walk_through_calls<'p>(&'p self, block: &'p Block, mut visit: impl FnMut(&'p Stmt)) {
        let (mut called, mut pending) = (BTreeSet::new(), vec![block]);
        while let Some(block) = pending.pop() {
            for outer in block {
                outer.walk(&mut |stmt| match *stmt {
                    Stmt::Call(function) if called.insert(function) => {
                        pending.push(&self.function(function).body)
                    }
                    _ => visit(stmt),
                });
            }
        }
    }
}
