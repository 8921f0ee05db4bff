//! Stores in which the lanes of a processor usually write neighbouring elements, as they do a search's outcomes.

use std::collections::HashSet;

use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Op;
use psyforge_ir::{BinaryOp, Expr, Program, Stmt, Temp, Type, Value};

use super::Emitter;
use super::instructions::{Val, element_type};
use crate::error::Result;

/// The indices that are a lane's item, or that plus a constant. Lanes that finish together claim consecutive items.
pub(super) fn item_indices(program: &Program) -> HashSet<Temp> {
    let (mut tickets, mut holders, mut indices) = (HashSet::new(), HashSet::new(), HashSet::new());
    for outer in &program.body {
        outer.walk(&mut |stmt| match *stmt {
            Stmt::Let(temp, Expr::Increment(..)) => _ = tickets.insert(temp),
            Stmt::Set(var, Value::Temp(temp)) if tickets.contains(&temp) => _ = holders.insert(var),
            Stmt::Let(temp, Expr::Get(var)) if holders.contains(&var) => _ = indices.insert(temp),
            Stmt::Let(temp, Expr::Binary(BinaryOp::Add, Value::Temp(item), Value::Const(_)))
                if indices.contains(&item) =>
            {
                indices.insert(temp);
            }
            _ => {}
        });
    }
    indices
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// Stores a whole vector if all lanes are on and their clamped indices are consecutive, and else calls `scatter`.
    pub(super) fn store_if_consecutive(
        &self,
        base: Val<'ctx>,
        index: Val<'ctx>,
        value: Val<'ctx>,
        scatter: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (code, value) = (&self.code, self.widen(value)?);
        let first = code.builder.build_extract_element(
            index.into_vector_value(),
            code.int(32, 0).into_int_value(),
            "",
        )?;
        let expected = code.op(Op::Add, self.widen(first)?, code.int_vector(32, 0..self.width.into()))?;
        let fits = self.restrict(self.truth(code.compare(IntPredicate::EQ, index, expected)?)?)?;
        let [apart, together, join] = ["apart", "together", "stored"].map(|name| code.new_block(name));
        code.fork(self.any(code.not(fits)?)?, [apart, together], together)?;
        let address = code.address(element_type(value), base, code.resize(first, 64)?);
        code.store_aligned(address, value, Type::I32.bytes() as u32)?;
        code.jump(join, apart)?;
        scatter()?;
        code.jump(join, join)
    }
}
