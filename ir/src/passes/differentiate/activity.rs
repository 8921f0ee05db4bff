//! Finds the directions in which each variable and each array can have a derivative.

use super::{Derivatives, Directions};
use crate::passes::edit::walk;
use crate::{Expr, Memory, Program, Stmt, UnaryOp, Value};

#[derive(Clone, PartialEq)]
pub(super) struct Activity {
    pub vars: Vec<Directions>,
    pub arrays: Vec<Directions>,
    temps: Vec<Directions>,
}

impl Activity {
    /// A loop can carry a derivative back to an earlier statement, so this goes over the program until nothing changes.
    pub(super) fn of(program: &Program, wanted: &Derivatives) -> Activity {
        let [vars, arrays, temps] = [program.vars.len(), program.arrays.len(), program.temps as usize]
            .map(|len| vec![Directions::default(); len]);
        let mut activity = Activity { vars, arrays, temps };
        loop {
            let before = activity.clone();
            walk(&program.body, |stmt| activity.spread(stmt, wanted));
            if activity == before {
                return activity;
            }
        }
    }

    fn spread(&mut self, stmt: &Stmt, wanted: &Derivatives) {
        let (directions, target) = match *stmt {
            Stmt::Let(temp, expr) if temp.ty.is_float() => {
                (self.of_expression(expr, wanted), &mut self.temps[temp.id as usize])
            }
            Stmt::Set(var, value) => (self.of_value(value), &mut self.vars[var.0 as usize]),
            Stmt::Store(Memory::Array(array), _, value) => {
                (self.of_value(value), &mut self.arrays[array.0 as usize])
            }
            _ => return,
        };
        *target = target.union(directions);
    }

    fn of_expression(&self, expr: Expr, wanted: &Derivatives) -> Directions {
        match expr {
            Expr::Get(var) => self.vars[var.0 as usize],
            Expr::Load(Memory::Array(array), _) => self.arrays[array.0 as usize],
            Expr::Load(Memory::Buffer(buffer), _) => {
                wanted.of_buffer(buffer).unwrap_or_else(|| wanted.of_nudge(expr).into_iter().collect())
            }
            Expr::Unary(UnaryOp::Floor | UnaryOp::Round, _) => Directions::default(),
            _ => expr
                .operands()
                .map(|operand| self.of_value(operand))
                .fold(Directions::default(), Directions::union),
        }
    }

    fn of_value(&self, value: Value) -> Directions {
        match value {
            Value::Temp(temp) => self.temps[temp.id as usize],
            Value::Const(_) => Directions::default(),
        }
    }
}
