//! Resolves functions that are written in the expression language.

mod decision_models;
mod simulate;

use std::collections::HashSet;

use super::Resolver;
use crate::Numbers;
use crate::error::Result;
use crate::expression::{Checker, Code, Expression, Given, Process, Role, Shape};
use crate::graph::{ComponentId, Entry};
use crate::library::{FunctionKind, NodeKind};
use crate::schema::{Extent, Reader, Stated, optional_parameter};

impl Resolver {
    /// Resolves the fields of a modeller's own function or a decision model, and checks its text.
    pub(super) fn written_function(
        &mut self,
        kind: FunctionKind,
        id: ComponentId,
        reader: &Reader,
        variable: Shape,
    ) -> Result<Expression> {
        for stated in reader.part("parameters").entries(&reader.path)? {
            let field = optional_parameter().extent(Extent::Free);
            self.parameter(id, stated.path.name(), &field, &stated, &[])?;
        }
        let expression = match kind {
            FunctionKind::UserDefinedFunction => self.expression(id, reader, variable)?,
            _ => self.decision_model(kind, id, reader, variable)?,
        };
        self.stream(id, reader, &expression).map(|()| expression)
    }

    /// The parameters that a component has so far.
    fn parameter_shapes(&self, id: ComponentId) -> Vec<(String, Shape)> {
        let shape = |(name, entry): (&String, &Entry)| match *entry {
            Entry::Parameter(parameter) => Some((name.clone(), Shape::from(&self.graph[parameter].value))),
            _ => None,
        };
        self.graph[id].fields.iter().filter_map(shape).collect()
    }

    fn expression(&self, id: ComponentId, reader: &Reader, variable: Shape) -> Result<Expression> {
        let state = reader.part("state").entries(&reader.path)?;
        let state = state.iter().map(state_variable).collect::<Result<Vec<_>>>()?;
        let source = reader.part("expression");
        let given = Given { variable, parameters: self.parameter_shapes(id), state: shapes_of(&state) };
        let mut checker = Checker::new(given).map_err(|message| source.expression_error(message))?;

        let process = if state.is_empty() {
            reader.refuse(&["setup", "update", "finished_when"], "needs some `state`")?;
            None
        } else {
            self.allow_state(id, reader)?;
            Some(Box::new(process(&mut checker, reader, state)?))
        };
        let role = if process.is_some() { Role::Value } else { Role::Function };
        let value = checked(&source, |code| checker.expression(code, role))?;
        checker.require_all_read().map_err(|message| source.expression_error(message))?;
        with_item_names(Expression { process, ..value }, reader)
    }

    fn allow_state(&self, id: ComponentId, reader: &Reader) -> Result<()> {
        match self.is_function_of(id, NodeKind::ProcessingMechanism) {
            true => Ok(()),
            false => Err(reader.error("keeps state, so it must be the `function` of a ProcessingMechanism")),
        }
    }

    /// Gives the function a generator, if it draws.
    fn stream(&mut self, id: ComponentId, reader: &Reader, expression: &Expression) -> Result<()> {
        let (at_first, each_time) = match &expression.process {
            Some(process) => (process.setup.draws, process.update.draws),
            None => (0, expression.script.draws),
        };
        if at_first + each_time == 0 {
            return reader.refuse(&["seed", "random_state"], "has no effect: the function draws nothing");
        }
        if self.graph[id].fields.contains_key("seed") {
            return Err(reader.part("parameters").error("cannot hold `seed` in a function that draws"));
        }
        self.generator(id, reader, each_time)
    }
}

/// Parses a field's text and checks it. An error is the field's.
fn checked<T>(source: &Stated, check: impl FnOnce(&Code) -> std::result::Result<T, String>) -> Result<T> {
    Code::parse(source.text()?)
        .and_then(|code| check(&code))
        .map_err(|message| source.expression_error(message))
}

fn shapes_of(state: &[(String, Numbers)]) -> Vec<(String, Shape)> {
    state.iter().map(|(name, initial)| (name.clone(), Shape::from(initial))).collect()
}

fn state_variable(stated: &Stated) -> Result<(String, Numbers)> {
    let initial = stated.numbers()?;
    match initial.values().is_empty() || initial.widths().contains(&0) {
        true => Err(stated.error("must be at least one number")),
        false => Ok((stated.path.name().into(), initial)),
    }
}

fn process(checker: &mut Checker, reader: &Reader, state: Vec<(String, Numbers)>) -> Result<Process> {
    let mut script = |name| checked(&reader.get_or(name, String::new()), |code| checker.script(code));
    let (setup, update) = (script("setup")?, script("update")?);
    let test = |source: &Stated| match checked(source, |code| checker.expression(code, Role::Test))? {
        test if test.result.shape.size() == 1 => Ok(test),
        test => Err(source.expression_error(format!("must give one number, not {}", test.result.shape))),
    };
    Ok(Process { state, setup, update, finished_when: reader.get("finished_when").map(test).transpose()? })
}

fn with_item_names(mut expression: Expression, reader: &Reader) -> Result<Expression> {
    let Some(outputs) = reader.get("outputs") else { return Ok(expression) };
    let mut taken = HashSet::new();
    for stated in outputs.items() {
        if !taken.insert(stated.text()?.to_owned()) {
            return Err(stated.error(format!("lists `{}` twice", stated.text()?)));
        }
        expression.item_names.push(stated.text()?.into());
    }
    match expression.items().len() == taken.len() {
        true => Ok(expression),
        false => Err(outputs.error(format!(
            "has {} names, but the result is {}",
            taken.len(),
            expression.result.shape
        ))),
    }
}
