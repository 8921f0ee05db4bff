//! Checks the programs of one function against the names that they share.

mod chains;
mod functions;
mod scope;
mod statements;
mod terms;

use std::collections::HashSet;

use scope::{Checked, Scope};

use super::syntax::{Fault, Program, is_name};
use super::{Expression, Script, Shape};

/// A program to check, with the text that it was parsed from, if any, for errors to quote.
pub(crate) struct Code<'s> {
    pub program: Program,
    text: Option<&'s str>,
}

impl<'s> Code<'s> {
    pub(crate) fn parse(text: &'s str) -> Result<Code<'s>, String> {
        Ok(Code { program: Program::parse(text)?, text: Some(text) })
    }

    pub(crate) fn built(program: impl Into<Program>) -> Code<'s> {
        Code { program: program.into(), text: None }
    }

    fn explain(&self, fault: Fault) -> String {
        match self.text {
            Some(text) => fault.explain(text),
            None => fault.message,
        }
    }
}

/// What a function's programs can read.
pub(crate) struct Given {
    pub variable: Shape,
    pub parameters: Vec<(String, Shape)>,
    pub state: Vec<(String, Shape)>,
}

/// What a program is for, which decides what it may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The whole of a function without state.
    Function,
    /// Statements that change the state.
    Change,
    /// The value of a function with state. It has no effects.
    Value,
    /// A test of the state. It has no effects, and runs between calls, when there is no `variable`.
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
    let expression = checker.expression(&Code::parse(source)?, Role::Function)?;
    checker.require_all_read().map(|()| expression)
}

impl Checker {
    pub(crate) fn new(given: Given) -> Result<Checker, String> {
        let mut taken = HashSet::from(["variable"]);
        for (what, names) in [("a parameter", &given.parameters), ("a state variable", &given.state)] {
            if let Some((name, _)) = names.iter().find(|(name, _)| !is_name(name) || !taken.insert(name)) {
                return Err(format!("`{name}` cannot be the name of {what}"));
            }
        }
        Ok(Checker { given, read: HashSet::new() })
    }

    /// Checks a program that ends with a result.
    pub(crate) fn expression(&mut self, code: &Code, role: Role) -> Result<Expression, String> {
        let (script, result) = self.check(code, role, |scope, program| match &program.result {
            Some(result) => scope.term(result),
            None => {
                scope.at = code.text.map_or(0, |text| text.trim_end().len());
                Err(scope.fault("the last line must be the result"))
            }
        })?;
        Ok(Expression { script, result, item_names: Vec::new(), process: None })
    }

    /// Checks a program that has only statements.
    pub(crate) fn script(&mut self, code: &Code) -> Result<Script, String> {
        let checked = self.check(code, Role::Change, |_, program| match &program.result {
            Some(result) => {
                Err(Fault { at: result.end, message: "expected a statement but found a value".into() })
            }
            None => Ok(()),
        });
        checked.map(|(script, ())| script)
    }

    fn check<T>(
        &mut self,
        code: &Code,
        role: Role,
        check_result: impl for<'s> FnOnce(&mut Scope<'s>, &'s Program) -> Checked<T>,
    ) -> Result<(Script, T), String> {
        let mut scope = Scope::new(&self.given, role);
        let body = scope.statements(&code.program.body).map_err(|fault| code.explain(fault))?;
        let result = check_result(&mut scope, &code.program).map_err(|fault| code.explain(fault))?;
        self.read.extend(scope.used_parameters.iter().map(|&name| name.into()));
        Ok((scope.into_script(body), result))
    }

    pub(crate) fn require_all_read(&self) -> Result<(), String> {
        let unread = self.given.parameters.iter().find(|(name, _)| !self.read.contains(name));
        unread.map_or(Ok(()), |(name, _)| Err(format!("never reads its parameter `{name}`")))
    }
}
