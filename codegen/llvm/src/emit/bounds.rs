//! Upper bounds on indices. One that is known to be in range needs no clamp, so its loop can be vectorised.

use psyforge_ir::{BinaryOp, Expr, Program, Stmt, Type, Value};

/// The largest value of each `i32` temporary.
pub(super) struct Bounds(Vec<u32>);

impl Bounds {
    pub(super) fn of(program: &Program) -> Bounds {
        let mut bounds = Bounds(vec![u32::MAX; program.temps as usize]);
        for outer in &program.body {
            outer.walk(&mut |stmt| match *stmt {
                Stmt::For { index, count, .. } => bounds.0[index.id as usize] = count.saturating_sub(1),
                Stmt::Let(temp, expr) if temp.ty == Type::I32 => {
                    bounds.0[temp.id as usize] = bounds.expr(expr)
                }
                _ => {}
            });
        }
        bounds
    }

    pub(super) fn most(&self, index: Value) -> u32 {
        match index {
            Value::Const(constant) => constant.bits() as u32,
            Value::Temp(temp) => self.0[temp.id as usize],
        }
    }

    fn expr(&self, expr: Expr) -> u32 {
        match expr {
            Expr::Select(_, a, b) => self.most(a).max(self.most(b)),
            Expr::Binary(op, left, right) => {
                let (a, b, is_exact) = (self.most(left), self.most(right), right.as_const().is_some());
                match op {
                    BinaryOp::Add => a.saturating_add(b),
                    BinaryOp::Mul => a.saturating_mul(b),
                    BinaryOp::And | BinaryOp::Min => a.min(b),
                    BinaryOp::Max => a.max(b),
                    BinaryOp::Div if is_exact => a / b.max(1),
                    BinaryOp::Shr if is_exact => a >> (b % 32),
                    _ => u32::MAX,
                }
            }
            _ => u32::MAX,
        }
    }
}
