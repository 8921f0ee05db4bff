//! What a parser knows as it goes through one text, and how it reads tokens.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::checker::{Given, Role};
use super::lexer::{self, Fault, Token};
use super::{Script, Shape, Statement};
use crate::limits;

pub(super) type Parsed<T> = Result<T, Fault>;

pub(super) struct Parser<'s> {
    pub source: &'s str,
    pub tokens: Vec<(usize, Token<'s>)>,
    pub next: usize,
    pub given: &'s Given,
    pub role: Role,
    pub used_parameters: HashSet<&'s str>,
    pub measured: BTreeSet<&'s str>,
    /// How many calls of `len` the token being read is within.
    pub open_lengths: usize,
    pub locals: Vec<Shape>,
    pub names: HashMap<&'s str, usize>,
    /// The locals that have a value whichever branches were taken.
    pub assigned: HashSet<usize>,
    pub open_blocks: usize,
    /// How often the code being read runs.
    pub rounds: u64,
    pub draws: usize,
    work: u64,
    nesting: usize,
}

impl<'s> Parser<'s> {
    pub(super) fn new(source: &'s str, given: &'s Given, role: Role) -> Parsed<Parser<'s>> {
        Ok(Parser {
            source,
            tokens: lexer::tokens(source)?,
            next: 0,
            given,
            role,
            used_parameters: HashSet::new(),
            measured: BTreeSet::new(),
            open_lengths: 0,
            locals: given.state.iter().map(|(_, shape)| shape.clone()).collect(),
            names: given.state.iter().enumerate().map(|(local, (name, _))| (name.as_str(), local)).collect(),
            assigned: (0..given.state.len()).collect(),
            open_blocks: 0,
            rounds: 1,
            draws: 0,
            work: 0,
            nesting: 0,
        })
    }

    pub(super) fn into_script(self, body: Vec<Statement>) -> Script {
        let measured = self.measured.into_iter().map(String::from).collect();
        Script { locals: self.locals, body, work: self.work, draws: self.draws, measured }
    }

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

    pub(super) fn skip_breaks(&mut self) {
        while self.peek() == Token::Break {
            self.advance();
        }
    }

    /// Refuses a call with an effect in a text that may be evaluated any number of times.
    pub(super) fn allow_effect(&self, function: &str) -> Parsed<()> {
        match self.role {
            Role::Function | Role::Change => Ok(()),
            Role::Value | Role::Test => {
                Err(self.fault(format!("`{function}` cannot be called here, but only in a function without state, or in `setup` or `update`")))
            }
        }
    }
}
