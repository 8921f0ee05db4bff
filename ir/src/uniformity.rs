//! Which values are the same on every lane.

use crate::{Access, Expr, Memory, Program, Stmt, Temp, Value};

/// Tells uniform values, which all lanes of a group share, from varying ones.
///
/// These are uniform: constants, `For` and `Each` indices, `Count`, `Get` of a uniform variable, loads from a
/// read-only buffer at a uniform index, and scalar arithmetic on uniform values. All else varies.
#[derive(Clone, Debug)]
pub struct Uniformity {
    /// Indexed by a temporary's id.
    uniform: Vec<bool>,
}

impl Uniformity {
    /// Classifies every temporary of a program. In a malformed one, whatever is undefined varies.
    pub fn of(program: &Program) -> Uniformity {
        let mut known = Uniformity { uniform: vec![false; program.temps as usize] };
        let blocks = program.functions.iter().map(|function| &function.body).chain([&program.body]);
        // Definitions come before uses and variables declare their uniformity, so one walk is enough.
        for outer in blocks.flatten() {
            outer.walk(&mut |stmt| match stmt {
                Stmt::Let(temp, expr) if known.is_uniform_expr(program, expr) => known.mark(*temp),
                Stmt::For { index, .. } => known.mark(*index),
                Stmt::Each(each) => known.mark(each.index),
                _ => {}
            });
        }
        known
    }

    /// Whether all lanes hold the same value.
    pub fn is_uniform(&self, value: Value) -> bool {
        match value {
            Value::Const(_) => true,
            Value::Temp(temp) => self.uniform.get(temp.id as usize) == Some(&true),
        }
    }

    fn is_uniform_expr(&self, program: &Program, expr: &Expr) -> bool {
        match *expr {
            Expr::Count(_) => true,
            Expr::Item | Expr::Increment(..) | Expr::Load(Memory::Array(_), _) => false,
            // A routine may keep its intermediate results in varying variables.
            Expr::Maths(..) | Expr::Pow(..) | Expr::Draw(..) => false,
            Expr::Get(var) => program.vars.get(var.0 as usize).is_some_and(|decl| decl.uniform),
            Expr::Load(Memory::Buffer(buffer), index) => {
                let decl = program.buffers.get(buffer.0 as usize);
                decl.is_some_and(|decl| decl.access != Access::Write) && self.is_uniform(index)
            }
            Expr::Unary(..) | Expr::Binary(..) | Expr::Fma(..) | Expr::Select(..) | Expr::Cast(..) => {
                expr.operands().all(|operand| self.is_uniform(operand))
            }
        }
    }

    fn mark(&mut self, temp: Temp) {
        if let Some(uniform) = self.uniform.get_mut(temp.id as usize) {
            *uniform = true;
        }
    }
}
