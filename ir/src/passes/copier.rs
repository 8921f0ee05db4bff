//! Copies code with new temporaries, so that a pass can repeat it or change it on the way.

use std::collections::HashMap;

use super::edit::for_each_value_mut;
use crate::{Block, Builder, Destination, Stmt, Temp, Value};

/// Gets each original statement first, and says whether it has written that statement's copy itself.
pub(super) type Rewrite<'r, 'b> = dyn FnMut(&mut Copier<'b>, &Stmt) -> bool + 'r;

/// Appends copies of statements that hold no map and no `each`. Constants are folded.
#[derive(Clone)]
pub(super) struct Copier<'b> {
    b: &'b Builder,
    values: HashMap<Temp, Value>,
}

impl<'b> Copier<'b> {
    pub(super) fn new(b: &'b Builder) -> Copier<'b> {
        Copier { b, values: HashMap::new() }
    }

    /// What stands for an original value in the copy. A temporary from outside the copied code stands for itself.
    pub(super) fn value(&self, original: Value) -> Value {
        self.copy_of(original).unwrap_or(original)
    }

    /// Like [`value`](Self::value), but nothing for a temporary from outside.
    pub(super) fn copy_of(&self, original: Value) -> Option<Value> {
        match original {
            Value::Temp(temp) => self.values.get(&temp).copied(),
            Value::Const(_) => Some(original),
        }
    }

    pub(super) fn stand_for(&mut self, original: Temp, value: Value) {
        self.values.insert(original, value);
    }

    pub(super) fn block(&mut self, block: &[Stmt], rewrite: &mut Rewrite<'_, 'b>) {
        block.iter().for_each(|stmt| self.statement(stmt, rewrite));
    }

    pub(super) fn statement(&mut self, stmt: &Stmt, rewrite: &mut Rewrite<'_, 'b>) {
        let b = self.b;
        if rewrite(self, stmt) {
            return;
        }
        match stmt {
            Stmt::Let(temp, expr) => {
                let value = b.compute(temp.ty, expr.map_operands(|value| self.value(value)));
                self.stand_for(*temp, value);
            }
            Stmt::If { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.inner_block(arm, rewrite));
                b.emit(Stmt::If { condition: self.value(*condition), then, otherwise });
            }
            Stmt::Loop { long, body, again } => {
                let body = self.inner_block(body, rewrite);
                b.emit(Stmt::Loop { long: *long, body, again: self.value(*again) });
            }
            Stmt::For { index, count, rounds, body } => {
                let index = self.fresh(*index);
                b.emit(Stmt::For {
                    index,
                    count: *count,
                    rounds: *rounds,
                    body: self.inner_block(body, rewrite),
                });
            }
            _ => self.plain(stmt.clone()),
        }
    }

    /// Copies a statement that has no inner blocks.
    fn plain(&mut self, mut stmt: Stmt) {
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

    fn inner_block(&mut self, block: &Block, rewrite: &mut Rewrite<'_, 'b>) -> Block {
        let b = self.b;
        b.block(|| self.block(block, rewrite)).0
    }

    fn fresh(&mut self, original: Temp) -> Temp {
        let temp = self.b.temp(original.ty);
        self.stand_for(original, temp.into());
        temp
    }
}
