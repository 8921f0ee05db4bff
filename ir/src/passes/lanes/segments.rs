//! Cuts a program into the pieces between which a lane can stop.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::seams::seams;
use crate::passes::edit::{emit_all, free_temps, read_temps, rename_values, size};
use crate::{Access, Block, BufferDecl, Builder, Expr, Memory, Rounds, Stmt, Temp, Value, Var};

/// The label of a lane that has no item.
pub(super) const IDLE: u32 = 0;
/// The label at which an item starts.
pub(super) const START: u32 = 1;
/// Set in a label to hold its lane back until the next slice.
pub(super) const PAUSED: u32 = 1 << 31;

/// About the size of the segments of a divided program.
const PIECE_STATEMENTS: usize = 1000;
/// The least distance between two places at which such a segment may end, in statements.
const SEAM_SPACING: usize = 64;

/// Code that a lane runs when its `pc` holds the label.
pub(super) struct Segment {
    pub label: u32,
    /// Ends by setting `pc`, or in an innermost long loop by setting `running` to whether to repeat.
    pub body: Block,
    /// For an innermost long loop, the label after it.
    pub loop_exit: Option<u32>,
}

/// The variables by which segments say where a lane goes next.
#[derive(Clone, Copy)]
pub(super) struct Steering {
    /// The label of the segment that the lane runs next.
    pub pc: Var,
    /// Whether the lane is in the innermost loop at hand.
    pub running: Var,
}

/// The segments of a block without maps, in program order. No temporary is shared between two of them.
///
/// To `divide` is to cut long stretches of code too, unless they are inside a short loop or a `For` that reads its index.
pub(super) fn split(
    b: &Builder,
    buffers: &[BufferDecl],
    block: Block,
    steering: Steering,
    divide: bool,
) -> Vec<Segment> {
    let mut splitter = Splitter {
        b,
        steering,
        most_statements: if divide { PIECE_STATEMENTS } else { usize::MAX },
        segments: Vec::new(),
        label: START,
        body: Block::new(),
        statements: 0,
        last_label: START,
    };
    splitter.block(block);
    splitter.jump(IDLE, IDLE);
    let mut segments = splitter.segments;
    let recipes = Recipes::of(buffers, &segments, !divide);
    separate(b, &recipes, &mut segments);
    segments
}

/// Whether a lane can stop inside a statement.
fn can_stop(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Loop { long: true, .. } | Stmt::Call(_) => true,
        _ => stmt.blocks().flatten().any(can_stop),
    }
}

/// Whether a statement can be divided among several segments.
fn can_divide(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::If { .. } => true,
        // An index would no longer be uniform, since lanes could be in different rounds.
        Stmt::For { index, count: 1.., rounds: Rounds::InTurn, body } => !read_temps(body).contains(index),
        _ => false,
    }
}

struct Splitter<'a> {
    b: &'a Builder,
    steering: Steering,
    most_statements: usize,
    segments: Vec<Segment>,
    /// The segment being written, and its size.
    label: u32,
    body: Block,
    statements: usize,
    last_label: u32,
}

impl Splitter<'_> {
    fn block(&mut self, block: Block) {
        let is_divided = self.most_statements < usize::MAX;
        let seams = if is_divided { seams(&block, SEAM_SPACING) } else { vec![false; block.len()] };
        for (stmt, is_seam) in block.into_iter().zip(seams) {
            let statements = size(std::slice::from_ref(&stmt));
            let is_too_long = statements > self.most_statements && can_divide(&stmt);
            if !can_stop(&stmt) && !is_too_long {
                // Past the usual size a segment ends at the next seam, and at twice that size it ends anywhere.
                if (self.statements + statements) / if is_seam { 1 } else { 2 } > self.most_statements {
                    self.cut();
                }
                self.statements += statements;
                self.body.push(stmt);
                continue;
            }
            let after = self.new_label();
            match stmt {
                Stmt::If { condition, then, otherwise } => self.branch(condition, then, otherwise, after),
                Stmt::Loop { body, again, .. } => self.long_loop(body, again, after),
                Stmt::For { count, body, .. } => self.counted_loop(count, body, after),
                _ => self.jump(after | PAUSED, after),
            }
        }
    }

    /// Makes sure that the segment being written is empty.
    fn cut(&mut self) {
        if !self.body.is_empty() {
            let next = self.new_label();
            self.jump(next, next);
        }
    }

    fn branch(&mut self, condition: Value, then: Block, otherwise: Block, after: u32) {
        let then_label = self.new_label();
        let otherwise_label = if otherwise.is_empty() { after } else { self.new_label() };
        self.fork(condition, then_label, otherwise_label, then_label);
        self.block(then);
        self.jump(after, otherwise_label);
        if !otherwise.is_empty() {
            self.block(otherwise);
            self.jump(after, after);
        }
    }

    fn counted_loop(&mut self, count: u32, mut body: Block, after: u32) {
        let b = self.b;
        let (start, left) = b.block(|| b.local("rounds_left", count));
        let (step, again) = b.block(|| {
            b.update(left, |left| b.sub(left, 1));
            b.ne(b.get(left), 0)
        });
        self.body.extend(start);
        body.extend(step);
        self.long_loop(body, again, after);
    }

    fn long_loop(&mut self, body: Block, again: Value, after: u32) {
        self.cut();
        let head = self.label;
        if body.iter().any(can_stop) || size(&body) > self.most_statements {
            self.block(body);
            self.fork(again, head, after, after);
        } else {
            self.body = body;
            self.body.push(Stmt::Set(self.steering.running, again));
            self.close(Some(after), after);
        }
    }

    /// Ends the segment by going to `target`, and begins the one labelled `next`.
    fn jump(&mut self, target: u32, next: u32) {
        self.fork(true.into(), target, target, next);
    }

    fn fork(&mut self, condition: Value, if_true: u32, if_false: u32, next: u32) {
        let b = self.b;
        self.body.extend(b.block(|| b.set(self.steering.pc, b.select(condition, if_true, if_false))).0);
        self.close(None, next);
    }

    fn close(&mut self, loop_exit: Option<u32>, next: u32) {
        let label = std::mem::replace(&mut self.label, next);
        self.statements = 0;
        self.segments.push(Segment { label, body: std::mem::take(&mut self.body), loop_exit });
    }

    fn new_label(&mut self) -> u32 {
        self.last_label += 1;
        self.last_label
    }
}

/// Whether an expression gives the same value whenever, within a launch, it has the same operands.
pub(in crate::passes) fn is_pure(buffers: &[BufferDecl], expr: Expr) -> bool {
    match expr {
        Expr::Load(Memory::Buffer(buffer), _) => {
            buffers.get(buffer.0 as usize).is_some_and(|buffer| buffer.access != Access::Write)
        }
        Expr::Load(..)
        | Expr::Get(_)
        | Expr::Item
        | Expr::Increment(..)
        | Expr::Count(_)
        | Expr::Draw(..) => false,
        Expr::Unary(..)
        | Expr::Binary(..)
        | Expr::Fma(..)
        | Expr::Select(..)
        | Expr::Cast(..)
        | Expr::Maths(..)
        | Expr::Pow(..) => true,
    }
}

/// Gives each segment its own copies of the temporaries that it takes from others.
///
/// One that is the same throughout a launch is computed again, so that it stays uniform. Any other
/// travels in a variable.
fn separate(b: &Builder, recipes: &Recipes, segments: &mut [Segment]) {
    let mut carriers: FxHashMap<Temp, Var> = FxHashMap::default();
    for segment in segments.iter_mut() {
        let mut body = std::mem::take(&mut segment.body);
        let (fixed, carried): (Vec<Temp>, Vec<Temp>) =
            free_temps(&body, &[]).into_iter().partition(|temp| recipes.0.contains_key(temp));
        (segment.body, ()) = b.block(|| {
            let mut copies = recipes.recompute(b, fixed);
            for temp in carried {
                let carrier = *carriers.entry(temp).or_insert_with(|| b.var("carried", temp.ty));
                copies.insert(temp.into(), b.get(carrier));
            }
            rename_values(&mut body, |value| copies.get(&value).copied().unwrap_or(value));
            emit_all(b, body);
        });
    }
    for segment in segments {
        for stmt in std::mem::take(&mut segment.body) {
            let carry = match stmt {
                Stmt::Let(temp, _) => carriers.get(&temp).map(|&carrier| Stmt::Set(carrier, temp.into())),
                _ => None,
            };
            segment.body.push(stmt);
            segment.body.extend(carry);
        }
    }
}

/// The temporaries that depend only on constants and read-only buffers: their order and their expressions.
struct Recipes(FxHashMap<Temp, (usize, Expr)>);

impl Recipes {
    /// Without `chains`, only those of one step: many segments that each repeat a chain grow quadratically.
    fn of(buffers: &[BufferDecl], segments: &[Segment], chains: bool) -> Recipes {
        let mut recipes = FxHashMap::default();
        for stmt in segments.iter().flat_map(|segment| &segment.body) {
            let is_fixed = |value| match value {
                Value::Const(_) => true,
                Value::Temp(temp) => chains && recipes.contains_key(&temp),
            };
            if let Stmt::Let(temp, expr) = *stmt
                && is_pure(buffers, expr)
                && expr.operands().all(is_fixed)
            {
                recipes.insert(temp, (recipes.len(), expr));
            }
        }
        Recipes(recipes)
    }

    /// Writes the `wanted` temporaries again, and gives the copy of each.
    fn recompute(&self, b: &Builder, mut wanted: Vec<Temp>) -> FxHashMap<Value, Value> {
        let mut steps = BTreeMap::new();
        while let Some(temp) = wanted.pop() {
            let (order, expr) = self.0[&temp];
            if steps.insert(order, (temp, expr)).is_none() {
                wanted.extend(expr.operands().filter_map(|value| match value {
                    Value::Const(_) => None,
                    Value::Temp(temp) => Some(temp),
                }));
            }
        }
        let mut copies = FxHashMap::default();
        for (temp, expr) in steps.into_values() {
            let expr = expr.map_operands(|value| copies.get(&value).copied().unwrap_or(value));
            copies.insert(temp.into(), b.compute(temp.ty, expr));
        }
        copies
    }
}
