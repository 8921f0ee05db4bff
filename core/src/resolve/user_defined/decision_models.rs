//! Resolves the library's decision models, whose functions are built from their processes.

use super::simulate::{self, Simulation, Steps};
use super::{checked, shapes_of};
use crate::error::Result;
use crate::expression::syntax::Expr;
use crate::expression::{Checker, Code, Expression, Given, Process, Role, Shape};
use crate::graph::{ComponentId, DecisionProcess, Spread, Varying};
use crate::library::FunctionKind as Kind;
use crate::resolve::{Resolver, decisions};
use crate::schema::{Reader, Stated};

/// Fields that take the place of others, which then have no path and cannot be stated.
const REPLACEMENTS: [(&str, &[&str]); 2] =
    [("start_shape", &["starting_value", "start_range"]), ("non_decision_sd", &["non_decision_range"])];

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
            (Kind::GeneralizedDiffusion, _) if reader.get("drift").is_some() => 1,
            (Kind::GeneralizedDiffusion, Some((1, 1))) => 1,
            (Kind::GeneralizedDiffusion, _) => {
                return Err(reader.error("needs one input port of one unit, unless it states a `drift`"));
            }
            (_, Some((1, units))) => units,
            _ => return Err(reader.error("needs one input port, with a unit for each choice")),
        };
        let (bound, drift) = self.bound_and_drift(id, reader, &variable, units)?;
        // `positive_drifts` shapes the simulation here, so the lowering has no field to read.
        let mut unused = vec!["positive_drifts"];
        for (name, field, tree) in [("threshold", "bound", Some(&bound)), ("rate", "drift", drift.as_ref())] {
            if tree.is_some_and(|tree| !tree.reads(name)) {
                reader.refuse(&[name], &format!("has no effect unless `{field}` reads it"))?;
                unused.push(name);
            }
        }
        for (field, replaced) in REPLACEMENTS.into_iter().filter(|(field, _)| reader.get(field).is_some()) {
            reader.refuse(replaced, &format!("cannot be stated together with `{field}`"))?;
            unused.extend(replaced);
        }
        self.fields(id, reader, &[units], &unused)?;

        let mut process = match kind {
            Kind::GeneralizedDiffusion => decisions::generalized_diffusion(id, bound),
            Kind::RacingDiffusion => decisions::racing_diffusion(id, units, bound),
            _ => decisions::ballistic_accumulator(id, units, bound),
        };
        process.has_positive_drifts = reader.bool_or("positive_drifts", false)?;
        if let Some(drift) = drift {
            process.drift.base = drift;
        }
        if reader.get("start_shape").is_some() {
            process.start = Varying { base: 0.into(), spread: Some(Spread::Beta(Expr::name("start_shape"))) };
        }
        if reader.get("non_decision_sd").is_some() {
            process.non_decision_time.spread = Some(Spread::Normal(Expr::name("non_decision_sd")));
        }
        let simulation =
            simulate::simulation(&process, reader.get("deadline").map(|_| Expr::name("deadline")));
        if simulation.steps.is_some() {
            self.allow_state(id, reader)?;
        }
        self.processes.insert(id, process);
        check(simulation, variable, self.parameter_shapes(id)).map_err(|message| reader.error(message))
    }

    /// The trees of the bound and of any stated drift. Each is checked alone first, so that errors quote the
    /// modeller's own text.
    fn bound_and_drift(
        &self,
        id: ComponentId,
        reader: &Reader,
        variable: &Shape,
        units: usize,
    ) -> Result<(Expr, Option<Expr>)> {
        let own = self.parameter_shapes(id);
        // The field `drift` has no path, so its name is free for a parameter.
        let is_taken = |name: &str| {
            [DecisionProcess::TIME, DecisionProcess::POSITION].contains(&name)
                || name != "drift" && reader.field(name).is_some()
        };
        if let Some((name, _)) = own.iter().find(|(name, _)| is_taken(name)) {
            return Err(reader.part("parameters").error(format!("cannot hold `{name}`, which is taken")));
        }
        let given = |standard: &[&str]| {
            let standard = standard.iter().map(|&name| (name.to_owned(), Shape::Scalar));
            let parameters = own.iter().cloned().chain(standard).collect();
            Given { variable: variable.clone(), parameters, state: Vec::new() }
        };
        let source = reader.get_or("bound", String::from("threshold"));
        let bound = formula(&source, given(&[DecisionProcess::TIME, "threshold"]), Role::Test, units)?;
        let in_drift = [DecisionProcess::TIME, DecisionProcess::POSITION, "rate"];
        let drift = reader.get("drift").map(|source| formula(source, given(&in_drift), Role::Value, 1));
        let drift = drift.transpose()?;

        let is_read = |name: &str| bound.reads(name) || drift.as_ref().is_some_and(|drift| drift.reads(name));
        if let Some((name, _)) = own.iter().find(|(name, _)| !is_read(name)) {
            let source = reader.get("drift").unwrap_or(&source);
            return Err(source.expression_error(format!("never reads its parameter `{name}`")));
        }
        Ok((bound, drift))
    }
}

/// The tree of a field that must be one expression, and give one number or one for each of `units`.
fn formula(source: &Stated, given: Given, role: Role, units: usize) -> Result<Expr> {
    let mut checker = Checker::new(given).map_err(|message| source.expression_error(message))?;
    let (formula, program) =
        checked(source, |code| Ok((checker.expression(code, role)?, code.program.clone())))?;
    let Some(tree) = program.result.filter(|_| program.body.is_empty()) else {
        return Err(source.expression_error("must be one expression, without statements"));
    };
    if ![1, units].contains(&formula.result.shape.size()) || formula.items().len() > 1 {
        let (shape, or_each) = (&formula.result.shape, if units > 1 { ", or one for each unit" } else { "" });
        return Err(source.expression_error(format!("must give one number{or_each}, not {shape}")));
    }
    Ok(tree)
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
