//! The forward half of simplification: inlining, value forwarding, folding and shared subexpressions.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::passes::edit::{emit_all, for_each_value_mut};
use crate::{
    Access, BinaryOp, Block, Builder, CastOp, Destination, Each, Expr, Location, Map, Memory, Program, Stmt,
    Temp, Type, Value, Var,
};

/// Copies a program through a [`Builder`], using what is known at each statement.
pub(super) fn forward(program: &Program) -> Program {
    let declarations = Program {
        name: program.name.clone(),
        buffers: program.buffers.clone(),
        vars: program.vars.clone(),
        arrays: program.arrays.clone(),
        streams: program.streams.clone(),
        ..Program::default()
    };
    let b = Builder::resume(declarations);
    let mut forward = Forward {
        program,
        b: &b,
        values: vec![false.into(); program.temps as usize],
        held: vec![None; program.vars.len()],
        held_before: Vec::new(),
        available: FxHashMap::default(),
        available_order: Vec::new(),
        assumed: FxHashMap::default(),
        truths: FxHashMap::default(),
    };
    forward.block(&program.body);
    b.finish()
}

/// What a block left in each variable that it touched, where that is known outside the block.
type Outcome = BTreeMap<Var, Option<Value>>;

struct Forward<'a> {
    program: &'a Program,
    b: &'a Builder,
    /// The new value of each old temporary.
    values: Vec<Value>,
    /// What each variable is known to hold, and a log by which to undo that.
    held: Vec<Option<Value>>,
    held_before: Vec<(Var, Option<Value>)>,
    /// The pure expressions that are in scope, and the order in which they came.
    available: FxHashMap<(Type, Expr), Value>,
    available_order: Vec<(Type, Expr)>,
    /// The conditions of the enclosing branches.
    assumed: FxHashMap<Value, bool>,
    /// The bool behind each number that was converted from one.
    truths: FxHashMap<Value, Value>,
}

impl Forward<'_> {
    fn block(&mut self, block: &Block) {
        for stmt in block {
            self.statement(stmt);
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        let b = self.b;
        match stmt {
            Stmt::Let(temp, draw @ Expr::Draw(..)) => {
                self.values[temp.id as usize] =
                    b.compute(temp.ty, draw.map_operands(|value| self.value(value)));
                self.forget_write(stmt);
            }
            Stmt::Let(temp, expr) => self.values[temp.id as usize] = self.expr(temp.ty, *expr),
            Stmt::Set(var, value) => {
                let value = self.value(*value);
                if self.held[var.0 as usize] != Some(value) {
                    b.set(*var, value);
                    self.hold(*var, Some(value));
                }
            }
            Stmt::Store(memory, index, value) => b.store(*memory, self.value(*index), self.value(*value)),
            Stmt::If { condition, then, otherwise } => self.branch(self.value(*condition), then, otherwise),
            Stmt::Loop { long, body, again } => {
                let (body, (), again) = self.repeated(body, |_| (), |this| this.value(*again));
                match again.as_bool() {
                    Some(false) => emit_all(b, body),
                    _ => b.emit(Stmt::Loop { long: *long, body, again }),
                }
            }
            Stmt::For { count: 0, .. } => {}
            Stmt::For { index, count: 1, body, .. } => {
                self.values[index.id as usize] = 0u32.into();
                self.block(body);
            }
            Stmt::For { index, count, rounds, body } => {
                let (body, index, ()) = self.repeated(body, |this| this.fresh(*index), |_| ());
                b.emit(Stmt::For { index, count: *count, rounds: *rounds, body });
            }
            Stmt::Map(map) => self.map(map),
            Stmt::Call(function) => self.block(&self.program.function(*function).body),
            Stmt::Print(label, values) => {
                b.emit(Stmt::Print(label.clone(), values.iter().map(|&value| self.value(value)).collect()));
            }
            Stmt::Accumulate(buffer, index, amount) => {
                b.emit(Stmt::Accumulate(*buffer, *index, self.value(*amount)))
            }
            Stmt::Origin(_) | Stmt::Barrier => b.emit(stmt.clone()),
            Stmt::Diffuse(..) | Stmt::Array(_) => self.copy(stmt.clone()),
            Stmt::Each(each) => {
                let (body, index, value) =
                    self.repeated(&each.body, |this| this.fresh(each.index), |this| this.value(each.value));
                b.emit(Stmt::Each(
                    Each { index, body, value, offset: self.value(each.offset), ..**each }.into(),
                ));
            }
        }
    }

    /// Appends a diffusion step or an array operation with its operands forwarded.
    fn copy(&mut self, mut stmt: Stmt) {
        for_each_value_mut(&mut stmt, |value| *value = self.value(*value));
        match &mut stmt {
            Stmt::Diffuse(temp, _) => *temp = self.fresh(*temp),
            Stmt::Array(stmt) => {
                if let Destination::Temps(temps) = &mut stmt.destination {
                    temps.iter_mut().for_each(|temp| *temp = self.fresh(*temp));
                }
            }
            _ => {}
        }
        self.b.emit(stmt);
    }

    fn expr(&mut self, ty: Type, expr: Expr) -> Value {
        let expr = expr.map_operands(|value| self.value(value));
        let is_pure = match expr {
            Expr::Get(var) => return self.get(var),
            Expr::Binary(BinaryOp::Ne, number, zero)
                if zero == Value::number(zero.ty(), 0.0) && self.truths.contains_key(&number) =>
            {
                return self.truths[&number];
            }
            Expr::Load(Memory::Buffer(buffer), _) => self.program.buffer(buffer).access != Access::Write,
            Expr::Load(Memory::Array(_), _) | Expr::Increment(..) | Expr::Count(_) => false,
            _ => true,
        };
        if let Some(&value) = self.available.get(&(ty, expr)) {
            return value;
        }
        let value = self.b.compute(ty, expr);
        if let Expr::Cast(CastOp::Convert, truth) = expr
            && truth.ty() == Type::Bool
        {
            self.truths.insert(value, truth);
        }
        if is_pure {
            self.available.insert((ty, expr), value);
            self.available_order.push((ty, expr));
        }
        value
    }

    fn get(&mut self, var: Var) -> Value {
        self.held[var.0 as usize].unwrap_or_else(|| {
            let value = self.b.get(var);
            self.hold(var, Some(value));
            value
        })
    }

    fn branch(&mut self, condition: Value, then: &Block, otherwise: &Block) {
        if let Some(truth) = condition.as_bool() {
            return self.block(if truth { then } else { otherwise });
        }
        let [(then, first), (otherwise, second)] = [(true, then), (false, otherwise)].map(|(truth, arm)| {
            self.assumed.insert(condition, truth);
            let (arm, (), outcome) = self.scoped(|this| this.block(arm));
            self.assumed.remove(&condition);
            (arm, outcome)
        });
        let merged: Outcome = (first.keys().chain(second.keys()))
            .map(|var| {
                let before = self.held[var.0 as usize];
                let [a, b] = [&first, &second].map(|outcome| outcome.get(var).copied().unwrap_or(before));
                (*var, a.filter(|_| a == b))
            })
            .collect();
        self.hold_all(merged);
        self.b.emit(Stmt::If { condition, then, otherwise });
    }

    fn map(&mut self, map: &Map) {
        self.forget_writes(&map.fold);
        let index = self.fresh(map.index);
        let (body, results, _) = self.scoped(|this| {
            this.block(&map.body);
            map.yields.iter().map(|&(value, _)| this.value(value)).collect::<Vec<_>>()
        });
        let seen: Vec<Temp> = map.yields.iter().map(|&(_, temp)| self.fresh(temp)).collect();
        let yields = results.into_iter().zip(seen).collect();
        let (fold, (), _) = self.scoped(|this| this.block(&map.fold));
        self.b.emit(Stmt::Map(Box::new(Map { index, count: map.count, body, yields, fold })));
    }

    /// Copies a block that runs once or more. `first` runs in its scope before it, and `last` after.
    fn repeated<A, B>(
        &mut self,
        body: &Block,
        first: impl FnOnce(&mut Self) -> A,
        last: impl FnOnce(&mut Self) -> B,
    ) -> (Block, A, B) {
        self.forget_writes(body);
        let (body, (a, b), outcome) = self.scoped(|this| {
            let a = first(this);
            this.block(body);
            (a, last(this))
        });
        self.hold_all(outcome);
        (body, a, b)
    }

    /// Collects what `write` copies, then takes back all that was learnt meanwhile.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (Block, T, Outcome) {
        let (held_mark, available_mark) = (self.held_before.len(), self.available_order.len());
        // Temporaries are numbered in order, so those of the block are the ones after this.
        let last_outer = self.b.temp(Type::Bool).id;
        let outlives = |value: &Value| !matches!(value, Value::Temp(temp) if temp.id > last_outer);
        let (block, result) = self.b.block(|| write(self));

        for key in self.available_order.drain(available_mark..) {
            self.available.remove(&key);
        }
        let mut outcome = Outcome::new();
        for (var, before) in self.held_before.drain(held_mark..).rev() {
            let after = std::mem::replace(&mut self.held[var.0 as usize], before);
            outcome.entry(var).or_insert(after.filter(outlives));
        }
        (block, result, outcome)
    }

    /// Forgets each variable to which `block` may give another value.
    fn forget_writes(&mut self, block: &Block) {
        let program = self.program;
        program.walk_through_calls(block, |stmt| self.forget_write(stmt));
    }

    fn forget_write(&mut self, stmt: &Stmt) {
        let constant = if let Stmt::Set(_, value @ Value::Const(_)) = *stmt { Some(value) } else { None };
        self.program.for_each_written(stmt, |location| {
            if let Location::Var(var) = location
                && self.held[var.0 as usize].is_some_and(|held| Some(held) != constant)
            {
                self.hold(var, None);
            }
        });
    }

    fn hold(&mut self, var: Var, value: Option<Value>) {
        self.held_before.push((var, std::mem::replace(&mut self.held[var.0 as usize], value)));
    }

    fn hold_all(&mut self, outcome: Outcome) {
        for (var, value) in outcome {
            if self.held[var.0 as usize] != value {
                self.hold(var, value);
            }
        }
    }

    fn fresh(&mut self, old: Temp) -> Temp {
        let new = self.b.temp(old.ty);
        self.values[old.id as usize] = new.into();
        new
    }

    fn value(&self, old: Value) -> Value {
        let Value::Temp(temp) = old else { return old };
        let new = self.values[temp.id as usize];
        match temp.ty {
            Type::Bool => self.assumed.get(&new).map_or(new, |&truth| truth.into()),
            _ => new,
        }
    }
}
