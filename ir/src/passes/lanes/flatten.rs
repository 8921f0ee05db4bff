//! Turns the program of one item into the program of a group of lanes, which can pause and resume.
//!
//! ```text
//! restore the variables from the frame
//! idle lanes claim items
//! loop {
//!     if pc == 1 { a segment; pc = 2 }
//!     running = pc == 2                         an innermost long loop
//!     loop { if running { its body } } while enough lanes are running
//!     ...
//!     idle lanes claim items
//! } while there is work and budget
//! save the variables to the frame
//! ```

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::control::{Control, Word};
use super::cost::cost;
use super::log::Log;
use super::segments::{IDLE, PAUSED, START, Segment, Steering, is_pure, split};
use crate::passes::Cooperation;
use crate::passes::edit::{emit_all, read_temps, walk, walk_mut, written_vars};
use crate::passes::liveness::{VarSet, exposed_vars};
use crate::passes::optimise::remove_dead_code;
use crate::{
    Access, Array, Block, Buffer, BufferDecl, Builder, CastOp, Expr, Program, Stmt, Type, Value, Var,
};

/// Beyond this many, variables stay in the frame: they would not fit in registers, and the time to
/// allocate registers grows faster than the number of values live at once.
const MOST_VARS_IN_REGISTERS: usize = 128;
/// The same for a leader, since every member has its registers and needs them for its own loads.
const MOST_LEADER_VARS: usize = 24;
/// The time to compile one function grows faster than its size, which tells from about here.
const MOST_UNDIVIDED_STATEMENTS: usize = 8000;
/// A `For` takes about as long to compile as this many other statements.
const FOR_STATEMENTS: usize = 20;
/// The cost of claiming items and of going round the outer loop.
const ROUND_COST: u64 = 32;
/// The rounds that waiting lanes are assumed to spend in each other loop. Were they let go one by one, each
/// would run those loops nearly alone.
const OTHER_LOOP_ROUNDS: u64 = 32;
/// The cost of finding that no lane is at a segment.
const GUARD_COST: u64 = 4;

/// A program that a group of lanes runs once for each slice.
///
/// Its arrays are the lanes' *frame*, which must be kept between slices; in a zeroed frame all lanes are
/// idle. It holds no item, map, call, long loop or print. Its last two buffers are one and the same,
/// and hold the [`Control`] words.
#[derive(Clone, Debug, Hash)]
pub struct LaneProgram {
    /// The code.
    pub program: Program,
    /// The size of its groups. Unless that is 1, any size gives the same results.
    pub lanes: usize,
    /// Whether it is too large to compile as one function. If so, its long stretches of code are cut into
    /// blocks that are [self-contained](crate::passes::Liveness::is_self_contained).
    pub is_divided: bool,
    /// On a GPU, how several work items share each lane's spread loops. Without it, a lane is one work item.
    pub cooperation: Option<Cooperation>,
    /// How to read what it prints.
    pub log: Log,
}

impl LaneProgram {
    /// The buffers that come before the control buffer.
    pub fn arguments(&self) -> &[BufferDecl] {
        &self.program.buffers[..self.program.buffers.len().saturating_sub(2)]
    }

    /// Whether it reads what an increment of an argument gives, so that all its lanes need the same counter.
    pub fn draws_tickets(&self) -> bool {
        let (read, mut found) = (read_temps(&self.program.body), false);
        walk(&self.program.body, |stmt| {
            if let Stmt::Let(temp, Expr::Increment(buffer, _)) = stmt {
                found |= (buffer.0 as usize) < self.arguments().len() && read.contains(temp);
            }
        });
        found
    }

    /// The size of the control buffer.
    pub fn control_bytes(&self) -> usize {
        Control::BYTES + self.log.bytes(u32::MAX)
    }
}

/// The bytes that the arrays of a program take for each lane.
pub fn frame_bytes(program: &Program) -> usize {
    program.arrays.iter().map(|array| array.len as usize * array.ty.bytes()).sum()
}

/// Where each array starts in the frame of a group. Element `i` of lane `l` is at index `i * lanes + l` from there,
/// unless the array is [contiguous](crate::ArrayDecl::contiguous) on a GPU.
///
/// Wider elements come first, so that all are aligned.
pub fn frame_offsets(program: &Program, lanes: usize) -> Vec<u64> {
    let arrays = &program.arrays;
    let mut order: Vec<usize> = (0..arrays.len()).collect();
    order.sort_by_key(|&array| Reverse(arrays[array].ty.bytes()));
    let (mut offsets, mut end) = (vec![0; arrays.len()], 0);
    for array in order {
        offsets[array] = end;
        end += u64::from(arrays[array].len) * (arrays[array].ty.bytes() * lanes) as u64;
    }
    offsets
}

/// Flattens a program that has no maps, and no calls but the pauses of an outlined parent.
pub fn flatten(program: Program, lanes: usize) -> LaneProgram {
    flatten_with(program, lanes, MOST_VARS_IN_REGISTERS)
}

/// The same for lanes that each have several members.
pub fn flatten_for(program: Program, cooperation: Cooperation) -> LaneProgram {
    LaneProgram {
        cooperation: Some(cooperation),
        ..flatten_with(program, cooperation.lanes as usize, MOST_LEADER_VARS)
    }
}

fn flatten_with(mut program: Program, lanes: usize, registers: usize) -> LaneProgram {
    let mut body = std::mem::take(&mut program.body);
    program.functions.clear();
    // Lanes are at different items from here on, so they share nothing.
    program.vars.iter_mut().for_each(|var| var.uniform = false);
    let (buffers, log) = (program.buffers.clone(), Log::of(&body));

    let b = Builder::resume(program);
    let group = Group {
        b: &b,
        lanes: lanes as u64,
        buffers: &buffers,
        orders: b.buffer("orders", Access::Read, Control::BYTES),
        control: b.buffer("control", Access::Write, Control::BYTES + log.bytes(u32::MAX)),
        pc: b.var("pc", Type::I32),
        item: b.var("item", Type::I32),
        running: b.var("running", Type::Bool),
        log_filling: (!log.is_silent()).then(|| b.local("log_filling", false)),
        budget: b.uniform_var("budget", Type::I32),
        starved: b.uniform_var("starved", Type::Bool),
        last_loop: b.uniform_var("last_loop", Type::I32),
    };
    walk_mut(&mut body, &mut |stmt| match stmt {
        Stmt::Let(_, expr @ Expr::Item) => *expr = Expr::Get(group.item),
        Stmt::Let(temp, Expr::Count(own)) => *stmt = Stmt::Let(*temp, Expr::Cast(CastOp::Convert, *own)),
        _ => {}
    });
    if let Some(filling) = group.log_filling {
        log.lower(&b, &mut body, group.control, filling);
    }
    let mut statements = 0;
    walk(&body, |stmt| statements += if matches!(stmt, Stmt::For { .. }) { FOR_STATEMENTS } else { 1 });
    let is_divided = statements > MOST_UNDIVIDED_STATEMENTS;
    let segments = split(&b, &buffers, body, Steering { pc: group.pc, running: group.running }, is_divided);
    group.write(segments, if is_divided { 0 } else { registers });

    let mut program = b.finish();
    remove_dead_code(&mut program);
    LaneProgram { program, lanes, is_divided, cooperation: None, log }
}

/// The state by which a group of lanes shares out its time.
struct Group<'a> {
    b: &'a Builder,
    lanes: u64,
    buffers: &'a [BufferDecl],
    /// The control buffer, for reading and for writing.
    orders: Buffer,
    control: Buffer,
    pc: Var,
    item: Var,
    running: Var,
    log_filling: Option<Var>,
    budget: Var,
    /// Whether the range of items has run out.
    starved: Var,
    /// The label of the innermost loop that the group was last in.
    last_loop: Var,
}

impl Group<'_> {
    fn write(&self, segments: Vec<Segment>, registers: usize) {
        let b = self.b;
        let slot = |var: Var| (var, b.array("saved", b.type_of(var), 1));
        let mut saved: Vec<(Var, Array)> = self.lasting_vars(&segments).into_iter().map(slot).collect();
        let resident: FxHashMap<Var, Array> = saved.drain(saved.len().min(registers)..).collect();

        for &(var, slot) in &saved {
            b.set(var, b.load(slot, b.type_of(var), 0));
        }
        let (mut rounds, ()) = b.block(|| {
            self.write_rounds(segments);
            b.update(self.pc, |pc| b.and(pc, !PAUSED));
            b.when(b.ne(b.get(self.pc), IDLE), || _ = Word::Busy.increment(b, self.control));
        });
        walk_mut(&mut rounds, &mut |stmt| match *stmt {
            Stmt::Let(temp, Expr::Get(var)) if resident.contains_key(&var) => {
                *stmt = Stmt::Let(temp, Expr::Load(resident[&var].into(), 0u32.into()));
            }
            Stmt::Set(var, value) if resident.contains_key(&var) => {
                *stmt = Stmt::Store(resident[&var].into(), 0u32.into(), value);
            }
            _ => {}
        });
        emit_all(b, rounds);
        for &(var, slot) in &saved {
            b.store(slot, 0, b.get(var));
        }
    }

    /// The variables that carry a value into a segment, those that deserve a register first.
    fn lasting_vars(&self, segments: &[Segment]) -> Vec<Var> {
        let mut lasting = VarSet::default();
        let mut uses: FxHashMap<Var, u64> = FxHashMap::default();
        for segment in segments {
            lasting.extend(&exposed_vars(&segment.body));
            let weight = if segment.loop_exit.is_some() { 100 } else { 1 };
            walk(&segment.body, |stmt| {
                if let Stmt::Let(_, Expr::Get(var)) | Stmt::Set(var, _) = stmt {
                    *uses.entry(*var).or_default() += weight;
                }
            });
        }
        let mut vars: Vec<Var> = lasting.iter().collect();
        vars.sort_by_key(|var| Reverse(uses[var]));
        vars.insert(0, self.pc);
        vars
    }

    fn write_rounds(&self, segments: Vec<Segment>) {
        let b = self.b;
        let end = Word::End.load(b, self.orders);
        let drain = b.ne(Word::Drain.load(b, self.orders), 0);
        b.set(self.budget, Word::Budget.load(b, self.orders));
        b.set(self.starved, false);
        b.set(self.last_loop, IDLE);
        let costs = segments.iter().map(|segment| cost(&segment.body).saturating_add(GUARD_COST));
        let round_cost = costs.fold(ROUND_COST, u64::saturating_add);
        let loops = segments.iter().filter(|segment| segment.loop_exit.is_some());
        let loops_cost = loops.map(|segment| cost(&segment.body)).fold(0, u64::saturating_add);

        self.claim(end);
        b.repeat(|| {
            for Segment { label, body, loop_exit } in segments {
                let here = b.eq(b.get(self.pc), label);
                match loop_exit {
                    None => b.when(here, || emit_all(b, body)),
                    Some(exit) => {
                        let other_loops = loops_cost.saturating_sub(cost(&body));
                        let service =
                            round_cost.saturating_add(other_loops.saturating_mul(OTHER_LOOP_ROUNDS));
                        b.when(self.any(here), || {
                            let body = self.hoist_invariants(body);
                            // Loops that no lane has entered since this one was left cost nothing.
                            let patience = [round_cost, service].map(|service| self.patience(&body, service));
                            let is_alone = b.eq(b.get(self.last_loop), label);
                            b.set(self.last_loop, label);
                            self.write_loop(here, body, exit, b.select(is_alone, patience[0], patience[1]));
                        });
                    }
                }
            }
            b.when(b.not(b.get(self.starved)), || self.claim(end));
            let has_work = self.any(b.lt_signed(IDLE, b.get(self.pc)));
            let may_stay = b.or(drain, b.not(b.get(self.starved)));
            b.and(b.and(has_work, may_stay), self.spend(round_cost))
        });
    }

    fn claim(&self, end: Value) {
        let b = self.b;
        b.when(b.eq(b.get(self.pc), IDLE), || {
            let item = Word::Next.increment(b, self.control);
            b.set(self.item, item);
            b.set(self.pc, b.select(b.lt(item, end), START, IDLE));
        });
        b.set(self.starved, self.any(b.eq(b.get(self.pc), IDLE)));
    }

    /// For how many rounds of a loop, summed over lanes, others may wait: as long as it takes to serve them.
    ///
    /// That is never more than twice as slow as leaving at the best moment.
    fn patience(&self, body: &Block, service_cost: u64) -> Value {
        let body_cost = cost(body).max(1);
        let rounds = self.lanes.saturating_mul(service_cost.saturating_sub(body_cost)) / body_cost;
        (rounds.min(Control::MOST_BUDGET.into()) as u32).into()
    }

    /// Writes an innermost long loop for the lanes that are `here`.
    fn write_loop(&self, here: Value, body: Block, exit: u32, patience: Value) {
        let b = self.b;
        let body_cost = cost(&body).max(1);
        let busy = self.count(b.ne(b.get(self.pc), IDLE));
        let patience_left = b.uniform_var("patience", Type::I32);
        b.set(patience_left, patience);
        b.set(self.running, here);
        b.repeat(|| {
            if self.lanes == 1 {
                // The lane is here, and keeps no other waiting.
                emit_all(b, body);
                return b.and(self.any(b.get(self.running)), self.spend(body_cost));
            }
            b.when(b.get(self.running), || emit_all(b, body));
            let running = self.count(b.get(self.running));
            b.update(patience_left, |left| b.add(b.sub(left, busy), running));
            let worthwhile = b.and(b.ne(running, 0), b.lt_signed(-1, b.get(patience_left)));
            b.and(worthwhile, self.spend(body_cost))
        });
        // Otherwise the many loops of one round could overdraw the budget until it wraps around.
        b.update(self.budget, |budget| b.select(b.lt_signed(budget, 0), 0, budget));
        b.when(b.and(here, b.not(b.get(self.running))), || b.set(self.pc, exit));
    }

    /// Writes the statements that give the same value in every round of a loop, and returns the rest.
    fn hoist_invariants(&self, mut body: Block) -> Block {
        let written = written_vars(&body);
        let mut hoisted: FxHashSet<Value> = FxHashSet::default();
        body.retain(|stmt| {
            let Stmt::Let(temp, expr) = *stmt else { return true };
            let is_invariant = match expr {
                Expr::Get(var) => !written.contains(&var),
                _ => {
                    is_pure(self.buffers, expr)
                        && expr.operands().all(|value| value.as_const().is_some() || hoisted.contains(&value))
                }
            };
            if is_invariant {
                hoisted.insert(temp.into());
                self.b.emit(stmt.clone());
            }
            !is_invariant
        });
        body
    }

    /// Takes from the budget, and says whether the slice may go on.
    fn spend(&self, cost: u64) -> Value {
        let b = self.b;
        b.update(self.budget, |budget| b.sub(budget, cost.min(Control::MOST_BUDGET.into())));
        let has_budget = b.lt_signed(0, b.get(self.budget));
        self.log_filling.map_or(has_budget, |filling| b.and(has_budget, b.not(self.any(b.get(filling)))))
    }

    fn count(&self, condition: Value) -> Value {
        self.b.compute(Type::I32, Expr::Count(condition))
    }

    fn any(&self, condition: Value) -> Value {
        self.b.ne(self.count(condition), 0)
    }
}
