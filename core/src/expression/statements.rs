//! Parses and checks statements, in one pass.

use std::collections::{HashMap, HashSet};

use super::lexer::{self, Fault, Token};
use super::{Expression, Form, Operator, Shape, Statement, Term};
use crate::limits;

pub(super) type Parsed<T> = Result<T, Fault>;

pub(super) struct Parser<'s> {
    source: &'s str,
    tokens: Vec<(usize, Token<'s>)>,
    next: usize,
    pub variable: Shape,
    pub parameters: &'s [(String, Shape)],
    pub used_parameters: HashSet<&'s str>,
    pub locals: Vec<Shape>,
    pub names: HashMap<&'s str, usize>,
    /// The locals that have a value whichever branches were taken.
    pub assigned: HashSet<usize>,
    nesting: usize,
    open_blocks: usize,
    /// How often the code being read runs, and the operations so far.
    rounds: u64,
    work: u64,
}

/// Checks `source` as a function of a variable and parameters of the given shapes.
pub(crate) fn parse(
    source: &str,
    variable: Shape,
    parameters: &[(String, Shape)],
) -> Result<Expression, String> {
    let explain = |Fault { at, message }| {
        let line = source[..at].matches('\n').count();
        let text = source.lines().nth(line).unwrap_or_default().trim();
        format!(
            "{message}, on line {} of the expression: `{}`",
            line + 1,
            text.chars().take(80).collect::<String>()
        )
    };
    if let Some((name, _)) = parameters.iter().find(|(name, _)| !lexer::is_name(name) || name == "variable") {
        return Err(format!("`{name}` cannot be the name of a parameter"));
    }
    let mut parser = Parser {
        source,
        tokens: lexer::tokens(source).map_err(explain)?,
        next: 0,
        variable,
        parameters,
        used_parameters: HashSet::new(),
        locals: Vec::new(),
        names: HashMap::new(),
        assigned: HashSet::new(),
        nesting: 0,
        open_blocks: 0,
        rounds: 1,
        work: 0,
    };
    let (body, result) = parser.whole().map_err(explain)?;
    match parameters.iter().find(|(name, _)| !parser.used_parameters.contains(name.as_str())) {
        Some((name, _)) => Err(format!("never reads its parameter `{name}`")),
        None => Ok(Expression { locals: parser.locals, body, result, work: parser.work }),
    }
}

impl<'s> Parser<'s> {
    pub(super) fn peek(&self) -> Token<'s> {
        self.tokens[self.next].1
    }

    pub(super) fn advance(&mut self) {
        self.next = (self.next + 1).min(self.tokens.len() - 1);
    }

    pub(super) fn eat(&mut self, word: &str) -> bool {
        let found = self.peek() == Token::Word(word);
        self.next += usize::from(found);
        found
    }

    pub(super) fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub(super) fn expected(&self, what: &str) -> Fault {
        let found = match self.peek() {
            Token::Number(number) => format!("`{number}`"),
            Token::Word(word) => format!("`{word}`"),
            Token::Break | Token::End => "the end of the line".into(),
        };
        Fault { at: self.tokens[self.next].0, message: format!("expected {what} but found {found}") }
    }

    /// A fault in what was just read.
    pub(super) fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { at: self.tokens[self.next.saturating_sub(1)].0, message: message.into() }
    }

    pub(super) fn name(&mut self) -> Parsed<&'s str> {
        match self.peek() {
            Token::Word(word) if lexer::is_name(word) => {
                self.advance();
                Ok(word)
            }
            _ => Err(self.expected("a name or a number")),
        }
    }

    pub(super) fn too_deep(&self) -> Fault {
        self.fault(format!("nested more than {} deep", limits::EXPRESSION_DEPTH))
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == limits::EXPRESSION_DEPTH {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// Counts operations towards the limit.
    pub(super) fn spend(&mut self, operations: usize) -> Parsed<()> {
        self.work = self.work.saturating_add(self.rounds.saturating_mul(operations as u64));
        match self.work > limits::EXPRESSION_WORK {
            true => Err(self.fault(format!("needs more than {} operations", limits::EXPRESSION_WORK))),
            false => Ok(()),
        }
    }

    fn skip_breaks(&mut self) {
        while self.peek() == Token::Break {
            self.advance();
        }
    }

    fn whole(&mut self) -> Parsed<(Vec<Statement>, Term)> {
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
        self.expect("if")?;
        let condition = self.term()?;
        self.require_number(&condition, "a condition")?;
        let before = self.assigned.clone();
        let then = self.block()?;
        let after_then = std::mem::replace(&mut self.assigned, before);
        let end = self.next;
        self.skip_breaks();
        let otherwise = match self.eat("else") {
            true if self.peek() == Token::Word("if") => vec![self.nested(Self::branch)?],
            true => self.block()?,
            false => {
                self.next = end;
                Vec::new()
            }
        };
        self.assigned.retain(|local| after_then.contains(local));
        Ok(Statement::If(condition, then, otherwise))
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
        let target = self.indexed()?;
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

    fn is_given(&self, name: &str) -> bool {
        name == "variable" || self.parameters.iter().any(|(parameter, _)| parameter == name)
    }
}
