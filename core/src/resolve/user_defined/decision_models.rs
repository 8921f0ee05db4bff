//! Resolves the library's decision models, whose functions are built from their processes.

use super::simulate::{self, Simulation, Steps};
use super::{checked, shapes_of};
use crate::error::Result;
use crate::expression::syntax::Expr;
use crate::expression::{Checker, Code, Expression, Given, Process, Role, Shape};
use crate::graph::{ComponentId, DecisionProcess};
use crate::library::FunctionKind as Kind;
use crate::resolve::{Resolver, decisions};
use crate::schema::Reader;

impl Resolver {
    /// Resolves a decision model's own fields, declares its process, and gives the function that simulates it.
    pub(super) fn decision_model(
        &mut self,
        kind: Kind,
        id: ComponentId,
        reader: &Reader,
        variable: Shape,
    ) -> Result<Expression> {
        let units = match (kind, variable.as_matrix()) {
            (Kind::GeneralizedDiffusion, Some((1, 1))) => 1,
            (Kind::GeneralizedDiffusion, _) => return Err(reader.error("needs one input port of one unit")),
            (_, Some((1, units))) => units,
            _ => return Err(reader.error("needs one input port, with a unit for each choice")),
        };
        let bound = self.bound(id, reader, units)?;
        self.fields(id, reader, &[units], if bound.reads("threshold") { &[] } else { &["threshold"] })?;

        let process = match kind {
            Kind::GeneralizedDiffusion => decisions::generalized_diffusion(id, bound),
            Kind::RacingDiffusion => decisions::racing_diffusion(id, units, bound),
            _ => decisions::ballistic_accumulator(id, units, bound),
        };
        let simulation =
            simulate::simulation(&process, reader.get("deadline").map(|_| Expr::name("deadline")));
        if simulation.steps.is_some() {
            self.allow_state(id, reader)?;
        }
        self.processes.insert(id, process);
        check(simulation, variable, self.parameter_shapes(id)).map_err(|message| reader.error(message))
    }

    /// The tree of the bound. It is checked alone first, so that errors quote the modeller's own text.
    fn bound(&self, id: ComponentId, reader: &Reader, units: usize) -> Result<Expr> {
        let own = self.parameter_shapes(id);
        let is_taken = |name: &str| name == DecisionProcess::TIME || reader.field(name).is_some();
        if let Some((name, _)) = own.iter().find(|(name, _)| is_taken(name)) {
            return Err(reader.part("parameters").error(format!("cannot hold `{name}`, which is taken")));
        }
        let source = reader.get_or("bound", String::from("threshold"));
        let standard = [DecisionProcess::TIME, "threshold"].map(|name| (name.to_owned(), Shape::Scalar));
        let parameters = own.iter().cloned().chain(standard).collect();
        let given = Given { variable: Shape::Vector(units), parameters, state: Vec::new() };
        let mut checker = Checker::new(given).map_err(|message| source.expression_error(message))?;
        let (bound, program) =
            checked(&source, |code| Ok((checker.expression(code, Role::Test)?, code.program.clone())))?;

        let Some(tree) = program.result.filter(|_| program.body.is_empty()) else {
            return Err(source.expression_error("must be one expression, without statements"));
        };
        if ![1, units].contains(&bound.result.shape.size()) || bound.items().len() > 1 {
            let shape = &bound.result.shape;
            return Err(
                source.expression_error(format!("must give one number, or one for each unit, not {shape}"))
            );
        }
        if let Some((name, _)) = own.iter().find(|(name, _)| !checker.has_read(name)) {
            return Err(source.expression_error(format!("never reads its parameter `{name}`")));
        }
        if !checker.has_read("threshold") {
            reader.refuse(&["threshold"], "has no effect unless `bound` reads it")?;
        }
        Ok(tree)
    }
}

fn check(
    Simulation { value, outputs, steps }: Simulation,
    variable: Shape,
    parameters: Vec<(String, Shape)>,
) -> std::result::Result<Expression, String> {
    let state = steps.as_ref().map_or(Vec::new(), |steps| shapes_of(&steps.state));
    let mut checker = Checker::new(Given { variable, parameters, state })?;
    let process = match steps {
        Some(Steps { state, setup, update, finished_when }) => Some(Box::new(Process {
            state,
            setup: checker.script(&Code::built(setup))?,
            update: checker.script(&Code::built(update))?,
            finished_when: Some(checker.expression(&Code::built(finished_when), Role::Test)?),
        })),
        None => None,
    };
    let role = if process.is_some() { Role::Value } else { Role::Function };
    let value = checker.expression(&Code::built(value), role)?;
    let item_names = outputs.iter().map(|&name| name.into()).collect();
    Ok(Expression { process, item_names, ..value })
}
