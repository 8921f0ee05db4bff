//! Checks statements, and gives each name that is assigned to a local.

use std::collections::HashSet;

use super::Role;
use super::scope::{Checked, Scope};
use crate::expression::syntax::{Action, Expr, Infix, Node, Stmt, with_commas};
use crate::expression::{Arm, Form, Shape, Statement};
use crate::limits;

impl<'s> Scope<'s> {
    pub(super) fn statements(&mut self, statements: &'s [Stmt]) -> Checked<Vec<Statement>> {
        let check = |statement: &'s Stmt| match &statement.action {
            Action::Assign { target, operator, value } => self.assignment(target, *operator, value),
            Action::If(arms, otherwise) => self.branch(arms, otherwise),
            Action::For { counter, range, body } => self.repeat(counter, range, body),
            Action::Print(call) => self.print(call),
        };
        statements.iter().map(check).collect()
    }

    fn block(&mut self, statements: &'s [Stmt]) -> Checked<Vec<Statement>> {
        self.open_blocks += 1;
        let statements = self.statements(statements);
        self.open_blocks -= 1;
        statements
    }

    fn branch(&mut self, written: &'s [(Expr, Vec<Stmt>)], otherwise: &'s [Stmt]) -> Checked<Statement> {
        let (before, mut arms) = (self.assigned.clone(), Vec::new());
        // The locals that every arm so far has set.
        let mut in_all_arms: Option<HashSet<usize>> = None;
        for (condition, body) in written {
            arms.push(Arm { condition: self.condition(condition)?, body: self.block(body)? });
            let mut after_arm = std::mem::replace(&mut self.assigned, before.clone());
            after_arm.retain(|local| in_all_arms.as_ref().is_none_or(|all| all.contains(local)));
            in_all_arms = Some(after_arm);
        }
        let otherwise = self.block(otherwise)?;
        self.assigned.retain(|local| in_all_arms.as_ref().is_some_and(|all| all.contains(local)));
        Ok(Statement::If(arms, otherwise))
    }

    fn repeat(&mut self, counter: &'s Expr, range: &'s [Expr], body: &'s [Stmt]) -> Checked<Statement> {
        let name = self.assigned_name(counter)?;
        let bounds = self.terms(range)?;
        let bounds: Vec<f64> = bounds.iter().map(|term| self.whole_number(term)).collect::<Checked<_>>()?;
        let (start, stop, step) = match bounds[..] {
            [stop] => (0.0, stop, 1.0),
            [start, stop] => (start, stop, 1.0),
            [start, stop, step] if step != 0.0 => (start, stop, step),
            _ => {
                return Err(
                    self.fault("`range` takes a stop, a start and a stop, or those and a step that is not 0")
                );
            }
        };
        let count = ((stop - start) / step).ceil() as u32;
        let (before, rounds) = (self.assigned.clone(), self.rounds);
        let local = self.bind(name, &Shape::Scalar)?;
        self.rounds = rounds.saturating_mul(count.max(1).into());
        self.spend(1)?;
        let body = self.block(body)?;
        self.rounds = rounds;
        if count == 0 {
            self.assigned = before;
        }
        Ok(Statement::For { local, start, step, count, body })
    }

    fn print(&mut self, call: &'s Expr) -> Checked<Statement> {
        let arguments = if let Node::Call(_, arguments) = call.node() { &arguments[..] } else { &[] };
        self.at = call.end;
        self.allow_effect("print")?;
        let terms = self.terms(arguments)?;
        if terms.iter().map(|term| term.shape.size()).sum::<usize>() > limits::PRINTED {
            return Err(
                self.fault(format!("`print` shows at most {} numbers; give it a slice", limits::PRINTED))
            );
        }
        Ok(Statement::Print(with_commas(arguments), terms))
    }

    fn assigned_name(&mut self, target: &'s Expr) -> Checked<&'s str> {
        self.at = target.end;
        target.assigned_name().map_err(|message| self.fault(message))
    }

    fn assignment(
        &mut self,
        target: &'s Expr,
        operator: Option<Infix>,
        value: &'s Expr,
    ) -> Checked<Statement> {
        let name = self.assigned_name(target)?;
        if operator.is_none() && target.as_name().is_some() {
            let value = self.term(value)?;
            self.spend(value.shape.size())?;
            return Ok(Statement::Assign(self.bind(name, &value.shape)?, value));
        }
        let draws = self.draws;
        let target = self.term(target)?;
        if self.draws != draws {
            return Err(self.fault("an index that is assigned to cannot draw; put it in a local first"));
        }
        let mut value = self.term(value)?;
        if let Some(operator) = operator {
            value = self.each(operator.meaning(), vec![target.clone(), value])?;
        }
        match target.form {
            Form::Part(whole, part) => {
                match whole.form {
                    Form::Local(local) if [1, part.shape.size()].contains(&value.shape.size()) => {
                        self.allow_change(name, local)?;
                        Ok(Statement::AssignPart(local, *part, value))
                    }
                    Form::Local(_) => {
                        Err(self.fault(format!("cannot put {} in the place of {}", value.shape, part.shape)))
                    }
                    _ => Err(self
                        .fault(format!("only a local can be changed in part; copy `{name}` to one first"))),
                }
            }
            _ => Ok(Statement::Assign(self.bind(name, &value.shape)?, value)),
        }
    }

    /// The local that an assignment to `name` writes.
    fn bind(&mut self, name: &'s str, shape: &Shape) -> Checked<usize> {
        let local = match self.names.get(name) {
            Some(&local) if local < self.given.state.len() => {
                self.allow_change(name, local)?;
                let held = &self.locals[local];
                if ![1, held.size()].contains(&shape.size()) {
                    return Err(
                        self.fault(format!("the state `{name}` is {held}, so it cannot take {shape}"))
                    );
                }
                local
            }
            Some(&local) if self.locals[local] == *shape => local,
            // Code before or after the block may read it, so it cannot become a new variable.
            Some(&local) if self.open_blocks > 0 => match self.locals[local].size() == shape.size() {
                true => local,
                false => {
                    let held = &self.locals[local];
                    return Err(
                        self.fault(format!("`{name}` holds {held}, so a block cannot make it {shape}"))
                    );
                }
            },
            None if self.open_blocks > 0 && self.is_given(name) => {
                return Err(self.fault(format!("a block cannot change `{name}`; copy it to a local first")));
            }
            _ => {
                self.locals.push(shape.clone());
                self.locals.len() - 1
            }
        };
        self.names.insert(name, local);
        self.assigned.insert(local);
        Ok(local)
    }

    fn allow_change(&self, name: &str, local: usize) -> Checked<()> {
        match local < self.given.state.len() && self.role != Role::Change {
            true => Err(self.fault(format!("only `setup` and `update` can change the state `{name}`"))),
            false => Ok(()),
        }
    }

    fn is_given(&self, name: &str) -> bool {
        name == "variable" || self.given.parameters.iter().any(|(parameter, _)| parameter == name)
    }
}
