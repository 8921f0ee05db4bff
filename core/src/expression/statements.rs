//! Parses and checks statements, in one pass.

use std::collections::HashSet;

use super::checker::Role;
use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{Arm, Form, Operator, Shape, Statement, Term};
use crate::limits;

impl<'s> Parser<'s> {
    /// All of a text that ends with a result.
    pub(super) fn with_result(&mut self) -> Parsed<(Vec<Statement>, Term)> {
        let body = self.statements()?;
        if self.peek() == Token::End {
            return Err(self.fault("the last line must be the result"));
        }
        let result = self.term()?;
        self.skip_breaks();
        if self.peek() == Token::End {
            Ok((body, result))
        } else {
            Err(self.expected("nothing after the result"))
        }
    }

    /// All of a text that has no result.
    pub(super) fn without_result(&mut self) -> Parsed<Vec<Statement>> {
        let body = self.statements()?;
        if self.peek() == Token::End { Ok(body) } else { Err(self.expected("a statement")) }
    }

    fn statements(&mut self) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            self.skip_breaks();
            statements.push(match self.peek() {
                Token::Word("if") => self.branch()?,
                Token::Word("for") => self.repeat()?,
                Token::Word("print") => self.print()?,
                _ if self.at_assignment() => self.assignment()?,
                _ => return Ok(statements),
            });
            let after_block = self.tokens[self.next - 1].1 == Token::Word("}");
            if !after_block && !matches!(self.peek(), Token::Break | Token::End | Token::Word("}")) {
                return Err(self.expected("the end of the line"));
            }
        }
    }

    fn at_assignment(&self) -> bool {
        let words = self.tokens[self.next..].iter().map(|(_, token)| token);
        let mut line = words.take_while(|token| !matches!(token, Token::Break | Token::Word("}")));
        line.any(|token| matches!(token, Token::Word("=" | "+=" | "-=" | "*=" | "/=")))
    }

    fn block(&mut self) -> Parsed<Vec<Statement>> {
        self.expect("{")?;
        self.open_blocks += 1;
        let statements = self.nested(Self::statements)?;
        self.open_blocks -= 1;
        if self.eat("}") { Ok(statements) } else { Err(self.expected("a statement or `}`")) }
    }

    fn branch(&mut self) -> Parsed<Statement> {
        let (before, mut arms) = (self.assigned.clone(), Vec::new());
        // The locals that every arm so far has set.
        let mut in_all_arms: Option<HashSet<usize>> = None;
        let otherwise = loop {
            self.expect("if")?;
            let condition = self.term()?;
            self.require_number(&condition, "a condition")?;
            arms.push(Arm { condition, body: self.block()? });
            let mut after_arm = std::mem::replace(&mut self.assigned, before.clone());
            after_arm.retain(|local| in_all_arms.as_ref().is_none_or(|all| all.contains(local)));
            in_all_arms = Some(after_arm);
            let end = self.next;
            self.skip_breaks();
            if !self.eat("else") {
                self.next = end;
                break Vec::new();
            }
            if self.peek() != Token::Word("if") {
                break self.block()?;
            }
        };
        self.assigned.retain(|local| in_all_arms.as_ref().is_some_and(|all| all.contains(local)));
        Ok(Statement::If(arms, otherwise))
    }

    fn repeat(&mut self) -> Parsed<Statement> {
        self.expect("for")?;
        let name = self.name()?;
        ["in", "range", "("].into_iter().try_for_each(|word| self.expect(word))?;
        let bounds = self.terms_until(")")?;
        let bounds: Vec<f64> = bounds.iter().map(|term| self.whole_number(term)).collect::<Parsed<_>>()?;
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
        let body = self.block()?;
        self.rounds = rounds;
        if count == 0 {
            self.assigned = before;
        }
        Ok(Statement::For { local, start, step, count, body })
    }

    fn print(&mut self) -> Parsed<Statement> {
        self.expect("print")?;
        self.allow_effect("print")?;
        self.expect("(")?;
        let start = self.tokens[self.next].0;
        let terms = self.terms_until(")")?;
        if terms.iter().map(|term| term.shape.size()).sum::<usize>() > limits::PRINTED {
            return Err(
                self.fault(format!("`print` shows at most {} numbers; give it a slice", limits::PRINTED))
            );
        }
        let label = self.source[start..self.tokens[self.next - 1].0].trim();
        Ok(Statement::Print(label.into(), terms))
    }

    fn assignment(&mut self) -> Parsed<Statement> {
        let start = self.next;
        let name = self.name()?;
        if self.eat("=") {
            let value = self.term()?;
            self.spend(value.shape.size())?;
            return Ok(Statement::Assign(self.bind(name, &value.shape)?, value));
        }
        self.next = start;
        let draws = self.draws;
        let target = self.indexed()?;
        if self.draws != draws {
            return Err(self.fault("an index that is assigned to cannot draw; put it in a local first"));
        }
        let updates = [
            ("+=", Operator::Add),
            ("-=", Operator::Subtract),
            ("*=", Operator::Multiply),
            ("/=", Operator::Divide),
        ];
        let value = match updates.into_iter().find(|(symbol, _)| self.eat(symbol)) {
            Some((_, operator)) => {
                let change = self.term()?;
                self.each(operator, vec![target.clone(), change])?
            }
            None => self.expect("=").and_then(|()| self.term())?,
        };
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
    fn bind(&mut self, name: &'s str, shape: &Shape) -> Parsed<usize> {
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

    fn allow_change(&self, name: &str, local: usize) -> Parsed<()> {
        match local < self.given.state.len() && self.role != Role::Change {
            true => Err(self.fault(format!("only `setup` and `update` can change the state `{name}`"))),
            false => Ok(()),
        }
    }

    fn is_given(&self, name: &str) -> bool {
        name == "variable" || self.given.parameters.iter().any(|(parameter, _)| parameter == name)
    }
}
