//! Checks the texts of one function against the names that they share.

use std::collections::HashSet;

use super::lexer::{self, Fault};
use super::parser::{Parsed, Parser};
use super::{Expression, Script, Shape, Statement};

/// What a function's texts can read.
pub(crate) struct Given {
    pub variable: Shape,
    pub parameters: Vec<(String, Shape)>,
    pub state: Vec<(String, Shape)>,
}

/// What a text is for, which decides what it may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The whole of a function without state.
    Function,
    /// Statements that change the state.
    Change,
    /// The value of a function with state. It has no effects.
    Value,
    /// The same, but asked for between calls, when there is no `variable`.
    Test,
}

pub(crate) struct Checker {
    given: Given,
    read: HashSet<String>,
}

/// Checks `source` as a function of a variable and parameters of the given shapes.
pub(crate) fn parse(
    source: &str,
    variable: Shape,
    parameters: &[(String, Shape)],
) -> Result<Expression, String> {
    let mut checker = Checker::new(Given { variable, parameters: parameters.to_vec(), state: Vec::new() })?;
    let expression = checker.expression(source, Role::Function)?;
    checker.require_all_read().map(|()| expression)
}

impl Checker {
    pub(crate) fn new(given: Given) -> Result<Checker, String> {
        let mut taken = HashSet::from(["variable"]);
        for (what, names) in [("a parameter", &given.parameters), ("a state variable", &given.state)] {
            if let Some((name, _)) =
                names.iter().find(|(name, _)| !lexer::is_name(name) || !taken.insert(name))
            {
                return Err(format!("`{name}` cannot be the name of {what}"));
            }
        }
        Ok(Checker { given, read: HashSet::new() })
    }

    pub(crate) fn expression(&mut self, source: &str, role: Role) -> Result<Expression, String> {
        let (script, result) = self.check(source, role, |parser| parser.with_result())?;
        Ok(Expression { script, result, item_names: Vec::new(), process: None })
    }

    pub(crate) fn script(&mut self, source: &str) -> Result<Script, String> {
        self.check(source, Role::Change, |parser| Ok((parser.without_result()?, ())))
            .map(|(script, ())| script)
    }

    fn check<T>(
        &mut self,
        source: &str,
        role: Role,
        read: impl FnOnce(&mut Parser) -> Parsed<(Vec<Statement>, T)>,
    ) -> Result<(Script, T), String> {
        let mut parser = Parser::new(source, &self.given, role).map_err(|fault| explain(source, fault))?;
        let (body, rest) = read(&mut parser).map_err(|fault| explain(source, fault))?;
        self.read.extend(parser.used_parameters.iter().map(|&name| name.into()));
        Ok((parser.into_script(body), rest))
    }

    pub(crate) fn has_read(&self, parameter: &str) -> bool {
        self.read.contains(parameter)
    }

    pub(crate) fn require_all_read(&self) -> Result<(), String> {
        let unread = self.given.parameters.iter().find(|(name, _)| !self.has_read(name));
        unread.map_or(Ok(()), |(name, _)| Err(format!("never reads its parameter `{name}`")))
    }
}

fn explain(source: &str, Fault { at, message }: Fault) -> String {
    let line = source[..at].matches('\n').count();
    let text: String = source.lines().nth(line).unwrap_or_default().trim().chars().take(80).collect();
    format!("{message}, on line {} of the expression: `{text}`", line + 1)
}
