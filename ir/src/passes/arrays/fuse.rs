//! Joins element-wise operations into loops that pass values on in registers.
//!
//! Each operation is held back until something needs its results, or changes its operands. If that is another operation of the
//! same length, which meets it only at each round's own index, the two become one loop. Arrays that no loop reads any more
//! are then dead.

use std::collections::HashMap;

use super::operations;
use crate::footprint::Footprint;
use crate::passes::Routines;
use crate::passes::edit::{blocks_mut, rename_values, size, walk};
use crate::{BinaryOp, Block, Builder, Each, Expr, Location, Memory, Program, Rounds, Stmt, Temp, Value};

/// Bounds the time that the pass takes.
const MOST_HELD_BACK: usize = 32;
/// A longer loop could not be cut into functions that compile quickly.
const MOST_STATEMENTS: usize = 300;

/// Fuses a simplified program. What remains of its array operations is spread loops, and products within memory.
pub fn fuse(program: &Program, routines: &dyn Routines) -> Program {
    let b = Builder::resume(Program { body: Block::new(), ..program.clone() });
    Fuser { b: &b, source: program, routines, held_back: Vec::new() }.finish(program.body.clone());
    b.finish()
}

struct Fuser<'a> {
    b: &'a Builder,
    source: &'a Program,
    routines: &'a dyn Routines,
    /// Loops that have not been written yet. None conflicts with another.
    held_back: Vec<Loop>,
}

/// Element-wise work with several results.
struct Loop {
    index: Temp,
    len: u32,
    /// Stores nothing.
    body: Block,
    /// Each result, with the memory and the offset that it goes to at the end of a round.
    results: Vec<(Memory, Value, Value)>,
    accesses: Vec<Access>,
}

#[derive(Clone, Copy)]
struct Access {
    location: Location,
    is_write: bool,
    /// The constant offset, if each round touches only the array's element at that offset plus its index.
    offset: Option<u32>,
}

/// How one loop depends on another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    None,
    RoundByRound,
    Whole,
}

impl Fuser<'_> {
    fn finish(mut self, block: Block) {
        block.into_iter().for_each(|stmt| self.statement(stmt));
        self.write_where(|_| true);
    }

    fn statement(&mut self, mut stmt: Stmt) {
        let (b, source, routines) = (self.b, self.source, self.routines);
        match &stmt {
            Stmt::Each(each) => {
                let (before, each) = b.block(|| operations::make_independent(b, source, routines, each));
                before.into_iter().for_each(|stmt| self.keep(stmt));
                each.into_iter().for_each(|each| self.hold_back(self.loop_of(each)));
            }
            Stmt::Array(array) => {
                for part in b.block(|| operations::rewrite(b, routines, array)).0 {
                    if matches!(part, Stmt::Each(_)) { self.statement(part) } else { self.keep(part) }
                }
            }
            _ => {
                for inner in blocks_mut(&mut stmt) {
                    let fuser = Fuser { held_back: Vec::new(), ..*self };
                    *inner = b.block(|| fuser.finish(std::mem::take(inner))).0;
                }
                self.keep(stmt);
            }
        }
    }

    /// Writes a statement as it is, after the loops that it conflicts with.
    fn keep(&mut self, stmt: Stmt) {
        if !self.held_back.is_empty() {
            let Footprint { read, written } = self.source.footprint(std::slice::from_ref(&stmt));
            let conflicts = |access: &Access| {
                written.contains(&access.location) || access.is_write && read.contains(&access.location)
            };
            self.write_where(|held| held.accesses.iter().any(conflicts));
        }
        self.b.emit(stmt);
    }

    fn hold_back(&mut self, mut last: Loop) {
        let mut room = MOST_STATEMENTS.saturating_sub(size(&last.body));
        self.write_where(|held| match held.dependence(&last) {
            Dependence::RoundByRound if size(&held.body) <= room => {
                room -= size(&held.body);
                false
            }
            dependence => dependence != Dependence::None,
        });
        let joined: Vec<Loop> =
            self.held_back.extract_if(.., |held| held.dependence(&last) != Dependence::None).collect();
        for first in joined {
            last = first.followed_by(last);
        }
        self.held_back.push(last);
        if self.held_back.len() > MOST_HELD_BACK {
            self.held_back.remove(0).write(self.b);
        }
    }

    fn write_where(&mut self, mut is_due: impl FnMut(&Loop) -> bool) {
        self.held_back.extract_if(.., |held| is_due(held)).for_each(|held| held.write(self.b));
    }

    fn loop_of(&self, Each { index, len, body, value, memory, offset }: Each) -> Loop {
        let access = |memory: Memory, is_write, offset: Option<u32>| {
            // Past its end an array's last element stands for all others, so rounds would meet there.
            let fits = |offset: &u32| matches!(memory, Memory::Array(array) if offset.saturating_add(len) <= self.b.declaration(array).len);
            Access { location: Location::Memory(memory), is_write, offset: offset.filter(fits) }
        };
        let mut accesses = vec![access(memory, true, offset.as_const().map(|offset| offset.bits() as u32))];
        let offsets = own_offsets(index, &body);
        walk(&body, |stmt| match *stmt {
            Stmt::Let(_, Expr::Load(memory, at)) => {
                accesses.push(access(memory, false, offsets.get(&at).copied()))
            }
            Stmt::Let(_, Expr::Get(var)) => {
                accesses.push(Access { location: Location::Var(var), is_write: false, offset: None })
            }
            _ => {}
        });
        Loop { index, len, body, results: vec![(memory, offset, value)], accesses }
    }
}

/// The values in a loop's body that are its index plus a constant, each with that constant.
pub(super) fn own_offsets(index: Temp, body: &Block) -> HashMap<Value, u32> {
    let mut offsets = HashMap::from([(Value::from(index), 0u32)]);
    walk(body, |stmt| {
        if let Stmt::Let(
            temp,
            Expr::Binary(BinaryOp::Add, own, Value::Const(constant))
            | Expr::Binary(BinaryOp::Add, Value::Const(constant), own),
        ) = *stmt
            && let Some(offset) = offsets.get(&own)
        {
            offsets.insert(temp.into(), offset.wrapping_add(constant.bits() as u32));
        }
    });
    offsets
}

impl Loop {
    fn dependence(&self, other: &Loop) -> Dependence {
        let between = |a: &Access, b: &Access| match (a.offset, b.offset) {
            _ if a.location != b.location || !(a.is_write || b.is_write) => Dependence::None,
            (Some(a), Some(b)) if a + self.len <= b || b + other.len <= a => Dependence::None,
            (Some(a), Some(b)) if a == b && self.len == other.len => Dependence::RoundByRound,
            _ => Dependence::Whole,
        };
        let pairs = self.accesses.iter().flat_map(|a| other.accesses.iter().map(move |b| between(a, b)));
        pairs.max().unwrap_or(Dependence::None)
    }

    /// One loop that does a round of this one, and then the same round of `last`.
    fn followed_by(mut self, mut last: Loop) -> Loop {
        let offsets = own_offsets(last.index, &last.body);
        let mut renamed = HashMap::from([(Value::from(last.index), Value::from(self.index))]);
        walk(&last.body, |stmt| {
            if let Stmt::Let(temp, Expr::Load(memory, at)) = *stmt
                && let Some(&offset) = offsets.get(&at)
                && let Some(&(.., value)) =
                    self.results.iter().find(|result| (result.0, result.1) == (memory, offset.into()))
            {
                renamed.insert(temp.into(), value);
            }
        });
        let rename = |value| renamed.get(&value).copied().unwrap_or(value);
        rename_values(&mut last.body, rename);
        // The loads that are no longer used stay until dead code is removed.
        self.body.append(&mut last.body);
        for (memory, offset, value) in last.results {
            self.results.retain(|earlier| (earlier.0, earlier.1) != (memory, offset));
            self.results.push((memory, offset, rename(value)));
        }
        self.accesses.append(&mut last.accesses);
        self
    }

    fn write(self, b: &Builder) {
        let Loop { index, len, mut body, results, .. } = self;
        let store = |(memory, offset, value): (Memory, Value, Value)| {
            b.store(memory, b.add(Value::from(index), offset), value)
        };
        body.extend(b.block(|| results.into_iter().for_each(store)).0);
        b.emit(Stmt::For { index, count: len, rounds: Rounds::Spread(1), body });
    }
}
