//! Has one member do a round of a spread loop for several lanes, so that it loads what they share only once.
//!
//! In a product with shared weights, that turns one multiplication for each load into several.

use std::collections::HashMap;

use super::members::Member;
use crate::passes::Cooperation;
use crate::passes::copier::Copier;
use crate::passes::edit::{walk, written_vars};
use crate::{Block, Expr, Memory, Rounds, Stmt, Uniformity, Value, Var};

/// More would not leave the sums in registers.
const MOST_LANES: u32 = 8;

/// For how many lanes a member should do each round: enough that the members share out all rounds at once.
pub(super) fn how_many(uniformity: &Uniformity, cooperation: Cooperation, count: u32, body: &Block) -> u32 {
    let (mut is_possible, mut shares_loads) = (true, false);
    walk(body, |stmt| match *stmt {
        Stmt::If { condition, .. } => is_possible &= uniformity.is_uniform(condition),
        Stmt::Let(_, Expr::Load(Memory::Array(_), index)) | Stmt::Store(Memory::Array(_), index, _) => {
            is_possible &= uniformity.is_uniform(index)
        }
        Stmt::Let(temp, Expr::Load(..)) => shares_loads |= uniformity.is_uniform(temp.into()),
        Stmt::Loop { .. } | Stmt::Store(..) => is_possible = false,
        _ => {}
    });
    // A uniform value from outside the loop arrives as a load from an array, and only in the lanes that take part.
    let has_arrivals = body.iter().any(|stmt| matches!(*stmt, Stmt::Let(temp, Expr::Load(Memory::Array(_), _)) if uniformity.is_uniform(temp.into())));
    let has_sums = !written_vars(body).is_empty();
    let wanted = count.div_ceil(cooperation.members).next_power_of_two();
    if is_possible && shares_loads && has_sums && !has_arrivals {
        wanted.min(MOST_LANES).min(cooperation.lanes)
    } else {
        1
    }
}

/// Writes a round for `count` lanes, from `first` on.
pub(super) fn write<'a>(member: &Member<'a>, copier: Copier<'a>, first: Value, count: u32, body: &Block) {
    let k = member.k;
    let own_vars = |var| (var, (0..count).map(|_| k.var("sum", k.type_of(var))).collect());
    let vars = written_vars(body).into_iter().map(own_vars).collect();
    Lanes { member, first, copiers: vec![copier; count as usize], vars }.block(body);
}

struct Lanes<'m, 'a> {
    member: &'m Member<'a>,
    first: Value,
    copiers: Vec<Copier<'a>>,
    /// Each lane's own copy of each variable.
    vars: HashMap<Var, Vec<Var>>,
}

impl Lanes<'_, '_> {
    fn block(&mut self, block: &Block) {
        block.iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, stmt: &Stmt) {
        let Member { k, arrays, uniformity, ref masks, .. } = *self.member;
        match *stmt {
            Stmt::Let(temp, Expr::Load(Memory::Array(array), index)) => {
                let element = arrays.element(&self.copiers[0], array, index, self.first);
                (0..)
                    .zip(&mut self.copiers)
                    .for_each(|(lane, copier)| copier.stand_for(temp, arrays.load(element, lane)));
            }
            Stmt::Store(Memory::Array(array), index, value) => {
                // Storing the old value for a lane that takes no part, unlike a branch, lets the stores be joined.
                let element = arrays.element(&self.copiers[0], array, index, self.first);
                let masked = |(lane, copier): (u32, &Copier)| {
                    let keep_old = |value, &mask| {
                        k.select(arrays.flag(mask, self.first, lane), value, arrays.load(element, lane))
                    };
                    masks.iter().fold(copier.value(value), keep_old)
                };
                let values: Vec<Value> = (0..).zip(&self.copiers).map(masked).collect();
                (0..).zip(values).for_each(|(lane, value)| arrays.store(element, lane, value));
            }
            Stmt::Let(temp, Expr::Get(var)) => self
                .copiers
                .iter_mut()
                .zip(&self.vars[&var])
                .for_each(|(copier, &own)| copier.stand_for(temp, k.get(own))),
            Stmt::Set(var, value) => self
                .copiers
                .iter()
                .zip(&self.vars[&var])
                .for_each(|(copier, &own)| k.set(own, copier.value(value))),
            Stmt::Let(temp, _) if uniformity.is_uniform(temp.into()) => {
                self.copiers[0].statement(stmt, &mut |_, _| false);
                let value = self.copiers[0].value(temp.into());
                self.copiers.iter_mut().for_each(|copier| copier.stand_for(temp, value));
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|arm| k.block(|| self.block(arm)).0);
                k.emit(Stmt::If { condition: self.copiers[0].value(condition), then, otherwise });
            }
            Stmt::For { index, count, ref body, .. } => k.for_rounds(count, Rounds::InTurn, |round| {
                self.copiers.iter_mut().for_each(|copier| copier.stand_for(index, round));
                self.block(body);
            }),
            _ => self.copiers.iter_mut().for_each(|copier| copier.statement(stmt, &mut |_, _| false)),
        }
    }
}
