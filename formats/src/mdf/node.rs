//! Turns a node into a mechanism with a user-defined function.
//!
//! A call evaluates the node's functions, then its parameters in the order written, and then its outputs. Whatever
//! reads a parameter before its turn gets the value from the call before, so all but the constants are state.

use std::collections::HashSet;

use indexmap::IndexMap;
use psyforge_core::expression::syntax::{Expr, Infix, Program, Stmt};
use psyforge_core::limits;
use serde_json::{Map, Value, json};

use super::expression::{Names, Script, mentions, tokens};
use super::schema::{Function, InputPort, Named, Node, Parameter, Reduce};
use super::term::{Shape, Term, broadcast, size, zeros};
use super::{Outcome, library, within};

/// The output port that is 1 once a node has run.
pub(super) const HAS_RUN: &str = "has run";

/// An edge, seen from its receiver. It gets an input port with its name.
pub(super) struct Arrival<'a> {
    pub name: &'a str,
    pub port: &'a str,
    pub weight: Option<&'a Value>,
    pub shape: Shape,
    /// Whether its sender may not have run yet. If so, the port [`Arrival::readiness`] tells.
    pub may_wait: bool,
}

impl Arrival<'_> {
    pub(super) fn readiness(&self) -> String {
        format!("{} is ready", self.name)
    }
}

pub(super) struct Mechanism {
    pub table: Value,
    pub outputs: Named<Shape>,
    /// The name in the function of each output port, parameter and input port.
    pub names: Named<String>,
    pub takes_input: bool,
}

pub(super) fn mechanism(
    name: &str,
    node: &Node,
    arrivals: &[Arrival],
    time_step: Option<f64>,
) -> Outcome<Mechanism> {
    // A state variable takes the shape of what is assigned to it, which can change the shapes of others.
    let mut shapes = IndexMap::new();
    loop {
        let mut writer = Writer { shapes: shapes.clone(), ..Writer::default() };
        let mechanism = writer.mechanism(name, node, arrivals, time_step);
        if writer.shapes == shapes {
            return mechanism;
        }
        shapes = writer.shapes;
    }
}

/// What an input port holds if nothing arrives.
pub(super) fn default_of(port: &InputPort) -> Outcome<Value> {
    if let Some(default) = &port.default_value {
        return Ok(default.clone());
    }
    let lengths: Option<Vec<usize>> = match &port.shape {
        None => Some(Vec::new()),
        Some(Value::String(tuple)) => tuple
            .split(['(', ')', '[', ']', ',', ' '])
            .filter(|part| !part.is_empty())
            .map(|part| part.parse().ok())
            .collect(),
        Some(list) => serde_json::from_value(list.clone()).ok(),
    };
    let units = |shape: &Shape| shape.iter().fold(1, |units: usize, &len| units.saturating_mul(len));
    let shape = lengths.filter(|shape| shape.len() <= 2 && (1..=limits::UNITS).contains(&units(shape)));
    Ok(zeros(&shape.ok_or_else(|| {
        format!("`shape` must be up to two lengths, of 1 to {} numbers in all", limits::UNITS)
    })?))
}

#[derive(Default)]
struct Writer {
    script: Script,
    names: Names,
    /// The shape of each state variable.
    shapes: IndexMap<String, Shape>,
    /// The first values that are not zeros.
    starts: Map<String, Value>,
    constants: Map<String, Value>,
    ports: Vec<Value>,
    defaults: Vec<Vec<f64>>,
}

impl Writer {
    fn mechanism(
        &mut self,
        name: &str,
        node: &Node,
        arrivals: &[Arrival],
        time_step: Option<f64>,
    ) -> Outcome<Mechanism> {
        let mut changing = Vec::new();
        for (id, parameter) in &node.parameters {
            let term = match constant_value(parameter) {
                Some(value) => within(format_args!("parameter `{id}`"), self.constant(id, value))?,
                None => {
                    changing.push((id.as_str(), parameter));
                    self.state(id)
                }
            };
            self.names.insert(id.clone(), term);
        }
        let (has_run, step) =
            (self.state("has_run"), time_step.map(|step| self.constant("time_step", &step.into())));
        let step = step.transpose()?;
        for (id, port) in &node.input_ports {
            let own: Vec<_> = arrivals.iter().filter(|arrival| arrival.port == id).collect();
            let (state, value) =
                (self.state(id), within(format_args!("input port `{id}`"), self.input(id, port, &own))?);
            let state = self.assign(&state, &value)?;
            self.names.insert(id.clone(), state);
        }

        let first_start = self.script.statements.len();
        let early = read_before_their_turn(&changing, &node.functions);
        for &(id, parameter) in
            changing.iter().filter(|(id, own)| early.contains(id) || own.default_initial_value.is_some())
        {
            within(format_args!("parameter `{id}`"), self.start(id, parameter))?;
        }
        let starts = self.script.statements.split_off(first_start);
        self.script.statements.push(Stmt::branch((!&has_run.expr, starts), [], Vec::new()));
        self.functions(&node.functions)?;
        for &(id, parameter) in &changing {
            within(format_args!("parameter `{id}`"), self.update(id, parameter, &has_run, step.as_ref()))?;
        }
        let mut outputs = Named::new();
        for (id, port) in &node.output_ports {
            let value =
                within(format_args!("output port `{id}`"), self.script.translate(&port.value, &self.names))?;
            let state = self.state(id);
            outputs.insert(id.clone(), self.assign(&state, &value)?);
        }
        self.script.statements.push(Stmt::store(&has_run.expr, 1));

        let takes_input = self.ports.iter().any(|port| port["internal_only"] == false);
        let named = outputs
            .iter()
            .chain(node.parameters.keys().chain(node.input_ports.keys()).map(|id| (id, &self.names[id])));
        let names = named.map(|(id, term)| (id.clone(), term.expr.to_string())).collect();
        let table = self.table(name, &outputs, has_run)?;
        Ok(Mechanism {
            table,
            outputs: outputs.into_iter().map(|(id, term)| (id, term.shape)).collect(),
            names,
            takes_input,
        })
    }

    fn table(&mut self, name: &str, outputs: &Named<Term>, has_run: Term) -> Outcome<Value> {
        if self.ports.is_empty() {
            self.port("unused", vec![0.0], true);
        }
        let update = Program::from(std::mem::take(&mut self.script.statements));
        let (text, read) = (update.to_text()?, update.names());
        self.constants.retain(|name, _| read.contains(name.as_str()));
        let start = |(name, shape): (&String, &Shape)| {
            let stated = self
                .starts
                .get(name)
                .filter(|start| Term::literal(start).is_ok_and(|start| start.shape == *shape));
            (name.clone(), stated.cloned().unwrap_or_else(|| zeros(shape)))
        };
        let rows = Expr::list(outputs.values().chain([&has_run]).map(Term::flattened));
        let ports = outputs.keys().map(String::as_str).chain([HAS_RUN]).zip(0..);
        Ok(json!({
            "type": "ProcessingMechanism",
            "name": name,
            "default_variable": self.defaults,
            "input_ports": self.ports,
            "output_ports": ports.map(|(name, item)| json!({"name": name, "item": item})).collect::<Vec<_>>(),
            "function": {
                "type": "UserDefinedFunction",
                "parameters": self.constants,
                "state": self.shapes.iter().map(start).collect::<Map<_, _>>(),
                "update": text,
                "expression": Program::from(rows).to_text()?,
            },
        }))
    }

    fn constant(&mut self, id: &str, value: &Value) -> Outcome<Term> {
        let (name, shape) = (self.script.fresh(id), Term::literal(value)?.shape);
        self.constants
            .insert(name.clone(), value.as_bool().map_or(value.clone(), |truth| u8::from(truth).into()));
        Ok(Term::new(Expr::name(name), shape))
    }

    fn state(&mut self, id: &str) -> Term {
        let name = self.script.fresh(id);
        let shape = self.shapes.entry(name.clone()).or_default().clone();
        Term::new(Expr::name(name), shape)
    }

    /// Sets a state variable, and gives it with the shape that it has from now on.
    fn assign(&mut self, state: &Term, value: &Term) -> Outcome<Term> {
        let shape = broadcast(&state.shape, &value.shape)?;
        if shape.iter().fold(1, |units: usize, &len| units.saturating_mul(len)) > limits::UNITS {
            return Err(format!("has more than {} numbers", limits::UNITS));
        }
        // Choosing between the value and the state spreads the value over the state's shape.
        let spread = if shape == value.shape {
            value.expr.clone()
        } else {
            Expr::from(1).select(&value.expr, &state.expr)
        };
        self.script.statements.push(Stmt::store(&state.expr, spread));
        self.shapes.insert(state.expr.to_string(), shape.clone());
        Ok(Term::new(state.expr.clone(), shape))
    }

    fn set(&mut self, id: &str, value: &Term) -> Outcome<()> {
        let state = self.assign(&self.names[id].clone(), value)?;
        self.names.insert(id.into(), state);
        Ok(())
    }

    /// Adds an input port, and gives its row.
    fn port(&mut self, name: &str, default: Vec<f64>, is_internal: bool) -> Expr {
        self.ports.push(json!({"name": name, "internal_only": is_internal}));
        self.defaults.push(default);
        Expr::name("variable").at(self.ports.len() - 1)
    }

    /// An edge whose sender has not run yet brings nothing.
    fn input(&mut self, id: &str, port: &InputPort, arrivals: &[&Arrival]) -> Outcome<Term> {
        let stated = default_of(port)?;
        let default = Term::literal(&stated)?;
        let (operator, neutral) = match (port.reduce, arrivals.len()) {
            (_, 0) => return Ok(Term::unflattened(&self.port(id, numbers(&stated), false), &default.shape)),
            (Reduce::Overwrite, 2..) => {
                return Err("several edges overwrite it, in an order that MDF leaves open".into());
            }
            (Reduce::Multiply, _) => (Infix::Multiply, 1),
            _ => (Infix::Add, 0),
        };
        let (mut total, mut have_run) = (Term::scalar(neutral), Vec::new());
        for arrival in arrivals {
            let row = self.port(arrival.name, vec![0.0; size(&arrival.shape)], true);
            let mut value = Term::unflattened(&row, &arrival.shape);
            if let Some(weight) = arrival.weight {
                value = self
                    .constant(&format!("{}_weight", arrival.name), weight)?
                    .infix(Infix::Multiply, value)?;
            }
            if arrival.may_wait {
                let has_run = self.port(&arrival.readiness(), vec![0.0], true).at(0);
                value = value.map(|value| has_run.select(value, neutral));
                have_run.push(has_run);
            }
            total = self.script.hold("arrived", total.infix(operator, value)?);
        }
        let all_may_wait = have_run.len() == arrivals.len();
        match have_run.into_iter().reduce(|any, next| any.infix(Infix::Or, next)) {
            Some(any_has_run) if all_may_wait => Term::scalar(any_has_run).select(total, default),
            _ => Ok(total),
        }
    }

    /// Gives a parameter the value that it has until its turn in the first call.
    fn start(&mut self, id: &str, parameter: &Parameter) -> Outcome<()> {
        if let Some(initial) = &parameter.default_initial_value {
            self.starts.insert(self.names[id].expr.to_string(), initial.clone());
            let value = self.script.translate(initial, &self.names)?;
            return self.set(id, &value);
        }
        // One that needs a function has no value yet, and MDF lets nothing read it.
        let mut attempt = self.script.clone();
        let stated = parameter
            .value
            .as_ref()
            .filter(|value| !mentions(value, id) && parameter.time_derivative.is_none());
        let Some(value) = stated.and_then(|value| attempt.translate(value, &self.names).ok()) else {
            return Ok(());
        };
        self.script = attempt;
        self.set(id, &value)
    }

    /// Evaluates each function once those that it reads have been.
    fn functions(&mut self, functions: &Named<Function>) -> Outcome<()> {
        let reads = |function: &Function, id: &str| {
            !function.arguments().contains_key(id)
                && function.arguments().values().chain(&function.value).any(|stated| mentions(stated, id))
        };
        let read_by = |function| functions.keys().filter(|id| reads(function, id)).collect();
        let mut waiting: Vec<(_, _, Vec<_>)> =
            functions.iter().map(|(id, function)| (id, function, read_by(function))).collect();
        while !waiting.is_empty() {
            let ready = waiting.iter().position(|(.., awaited)| awaited.is_empty());
            let (id, function, _) = waiting.remove(ready.unwrap_or(0));
            waiting.iter_mut().for_each(|(.., awaited)| awaited.retain(|other| *other != id));
            let body = match (function.name(), &function.value) {
                (Some(name), value) => {
                    library::standard(name).map(Value::from).or_else(|error| value.clone().ok_or(error))
                }
                (None, value) => value.clone().ok_or("needs a `function` or a `value`".into()),
            };
            let value = within(
                format_args!("function `{id}`"),
                body.and_then(|body| self.apply(&body, function.arguments())),
            )?;
            self.names.insert(id.clone(), self.script.hold(id, value));
        }
        Ok(())
    }

    fn apply(&mut self, body: &Value, arguments: &Named<Value>) -> Outcome<Term> {
        let mut names = self.names.clone();
        for (name, stated) in arguments {
            let value = within(format_args!("argument `{name}`"), self.script.translate(stated, &names))?;
            names.insert(name.clone(), self.script.hold(name, value));
        }
        self.script.translate(body, &names)
    }

    fn update(
        &mut self,
        id: &str,
        parameter: &Parameter,
        has_run: &Term,
        step: Option<&Term>,
    ) -> Outcome<()> {
        let old = self.names[id].clone();
        let mut value = match (&parameter.value, &parameter.function, &parameter.time_derivative) {
            (Some(value), ..) => self.script.translate(value, &self.names)?,
            (_, Some(function), _) => self.apply(&library::standard(function)?.into(), &parameter.args)?,
            (.., Some(derivative)) => {
                let step = step.ok_or("has a time derivative, so the import needs a time step")?;
                let slope = self.script.translate(derivative, &self.names)?;
                let stepped = old.clone().infix(Infix::Add, slope.infix(Infix::Multiply, step.clone())?)?;
                has_run.clone().select(stepped, old)?
            }
            // MDF starts these from 0, whatever their initial value.
            _ if !parameter.conditions.is_empty() => old.map(|old| has_run.expr.select(old, 0)),
            _ => return Err("needs a `value`, a `function`, a `time_derivative` or `conditions`".into()),
        };
        for condition in &parameter.conditions {
            let test = self.script.translate(&condition.test, &self.names)?;
            let instead = self.script.translate(&condition.value, &self.names)?;
            value = self.script.hold("tested", test.select(instead, value)?);
        }
        self.set(id, &value)
    }
}

/// The parameters that something may read in the first call before their turn has come.
///
/// Only these need a value at the start. Giving one to the others would just write their expressions twice.
fn read_before_their_turn<'a>(
    changing: &[(&'a str, &'a Parameter)],
    functions: &'a Named<Function>,
) -> HashSet<&'a str> {
    let words = |stated: &'a Value| tokens(stated.as_str().unwrap_or_default());
    let in_functions =
        functions.values().flat_map(|function| function.arguments().values().chain(&function.value));
    let in_starts = changing.iter().flat_map(|(_, parameter)| &parameter.default_initial_value);
    let mut read: HashSet<&str> = in_functions.chain(in_starts).flat_map(words).collect();
    let mut early = read.clone();
    for &(id, parameter) in changing {
        let Parameter { value, time_derivative, args, conditions, .. } = parameter;
        let in_conditions = conditions.iter().flat_map(|condition| [&condition.test, &condition.value]);
        read.extend(
            value.iter().chain(time_derivative).chain(args.values()).chain(in_conditions).flat_map(words),
        );
        early.extend(read.contains(id).then_some(id));
    }
    // A value at the start needs those of the parameters before it that it reads.
    for (id, parameter) in changing.iter().rev() {
        if early.contains(id) {
            early.extend(parameter.value.iter().flat_map(words));
        }
    }
    early
}

fn constant_value(parameter: &Parameter) -> Option<&Value> {
    let is_fixed = parameter.conditions.is_empty() && parameter.default_initial_value.is_none();
    parameter.value.as_ref().filter(|value| is_fixed && !value.is_string())
}

fn numbers(nest: &Value) -> Vec<f64> {
    match nest {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        _ => vec![nest.as_f64().unwrap_or(f64::from(nest == true))],
    }
}
