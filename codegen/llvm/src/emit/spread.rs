//! Spread loops on a processor that runs one item at a time: each lane of a vector takes a round.
//!
//! Within such a loop, whatever comes from outside is a scalar, and all lanes share the item's arrays.

use std::collections::HashMap;

use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Op;
use psyforge_ir::passes::written_vars;
use psyforge_ir::{BinaryOp, Block, Expr, Temp, Value, Var};

use super::Emitter;
use super::instructions::{Ty, Val};
use crate::error::Result;

/// A mask must fit in one integer.
const MOST_WIDTH: u32 = 64;

pub(super) struct Spread<'ctx> {
    /// The stack slot and the type of each variable that the loop sets.
    pub vars: HashMap<Var, (Val<'ctx>, Ty<'ctx>)>,
    /// For each index that goes up by 1 from lane to lane, its value in the first.
    starts: HashMap<Value, Val<'ctx>>,
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    pub(super) fn has_free_vectors(&self) -> bool {
        !self.target.is_gpu() && self.width == 1
    }

    /// Whole vectors first, and then a narrower one that ends with the last round.
    ///
    /// Every width is a power of two, since LLVM takes other vectors apart. So the last may overlap the one before.
    pub(super) fn spread(&mut self, index: Temp, count: u32, width: u32, body: &'a Block) -> Result<()> {
        let width = 1 << width.min(count).clamp(1, MOST_WIDTH).ilog2();
        self.count_up(count / width, |this, vector| {
            this.rounds(index, this.code.op_with(Op::Mul, vector, width.into())?, width, 0, body)
        })?;
        let (rest, last_width) = (count % width, (count % width).next_power_of_two());
        match rest {
            0 => Ok(()),
            _ => self.rounds(
                index,
                self.code.int(32, (count - last_width).into()),
                last_width,
                last_width - rest,
                body,
            ),
        }
    }

    /// Runs `width` rounds from `first` on, with the lanes of the first `done` switched off.
    fn rounds(
        &mut self,
        index: Temp,
        first: Val<'ctx>,
        width: u32,
        done: u32,
        body: &'a Block,
    ) -> Result<()> {
        if width == 1 {
            self.temps[index.id as usize] = Some(first);
            return self.block(body);
        }
        self.width = width;
        let own_slot = |var: Var| {
            let ty = self.varying_type(self.program.var(var).ty);
            Ok((var, (self.code.zeroed_slot(ty)?, ty)))
        };
        let vars = written_vars(body).into_iter().map(own_slot).collect::<Result<_>>()?;
        let spill = || self.code.slot(self.code.vector_type(self.code.int_type(64), width));
        let spills = [spill()?, spill()?, spill()?];
        let outer_spills = std::mem::replace(&mut self.locals.spills, spills);
        self.temps[index.id as usize] =
            Some(self.code.op(Op::Add, self.widen(first)?, self.code.int_vector(32, 0..width.into()))?);
        self.spread = Some(Spread { vars, starts: HashMap::from([(index.into(), first)]) });
        let is_on = |lane| if lane < done { 0 } else { u64::MAX };
        self.mask = (done > 0).then(|| self.code.int_vector(self.mask_bits, (0..width).map(is_on)));
        self.block(body)?;
        (self.width, self.spread, self.mask, self.locals.spills) = (1, None, None, outer_spills);
        Ok(())
    }

    /// Notes whether a new temporary goes up by 1 from lane to lane.
    pub(super) fn follow_index(&mut self, temp: Temp, expr: Expr) -> Result<()> {
        let (Some(spread), Expr::Binary(BinaryOp::Add, a, b)) = (&self.spread, expr) else { return Ok(()) };
        let Some((&start, other)) = spread.starts.get(&a).zip(Some(b)).or(spread.starts.get(&b).zip(Some(a)))
        else {
            return Ok(());
        };
        let other = self.value(other)?;
        if !other.is_vector_value() {
            let start = self.code.op(Op::Add, start, other)?;
            self.spread.iter_mut().for_each(|spread| _ = spread.starts.insert(temp.into(), start));
        }
        Ok(())
    }

    /// The first lane's index, if the other lanes' follow it.
    pub(super) fn run_start(&self, index: Value) -> Option<Val<'ctx>> {
        self.spread.as_ref()?.starts.get(&index).copied()
    }

    /// Writes `as_run` for a run of elements that ends by `last`, and `one_by_one` for a run that has to be clamped.
    pub(super) fn if_inside(
        &self,
        start: Val<'ctx>,
        last: Val<'ctx>,
        as_run: impl FnOnce() -> Result<()>,
        one_by_one: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let code = &self.code;
        let end = code.op_with(Op::Add, code.resize(start, 64)?, (self.width - 1).into())?;
        let [inside, outside, join] = ["inside", "outside", "join"].map(|name| code.new_block(name));
        code.fork(code.compare(IntPredicate::ULE, end, code.resize(last, 64)?)?, [inside, outside], inside)?;
        as_run()?;
        code.jump(join, outside)?;
        one_by_one()?;
        code.jump(join, join)
    }
}
