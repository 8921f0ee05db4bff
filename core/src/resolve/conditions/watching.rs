//! Finds the numbers that a `Threshold` or a `While` watches.

use crate::Choice;
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Entry, Function, Mechanism, MechanismId, Node, Quantity, Rule};
use crate::library::{Comparison, FunctionKind, TimeScale, Watched};
use crate::resolve::Resolver;
use crate::resolve::composition::Scope;
use crate::resolve::references::Watch;
use crate::schema::{Reader, optional_parameter};

impl Resolver {
    pub(super) fn threshold(&mut self, scope: &Scope, id: ComponentId, reader: &Reader) -> Result<Rule> {
        let name = reader.part("node");
        let rule = match scope.node(&name) {
            Ok(node) => self.comparison(scope.nodes[node], id, reader)?,
            Err(missing) => {
                self.distant_rule(scope.component, &name, Watch::Threshold(id, reader.clone()), missing)
            }
        };

        let comparator: Comparison = reader.part("comparator").choice()?;
        self.enter(id, "comparator", Entry::Keyword(comparator.keyword()));
        self.parameter(id, "threshold", &optional_parameter().scalar(), &reader.part("threshold"), &[])?;
        if matches!(comparator, Comparison::Equal | Comparison::NotEqual) {
            self.fields(id, reader, &[], &[])?;
        } else {
            reader.refuse(&["atol", "rtol"], "has an effect only on `==` and `!=`")?;
        }
        Ok(rule)
    }

    /// The rule of the `Threshold` that is the component `id`, once its node is known.
    pub(in crate::resolve) fn comparison(
        &mut self,
        node: Node,
        id: ComponentId,
        reader: &Reader,
    ) -> Result<Rule> {
        let (mut quantity, shape) = self.watch(node, reader)?;
        quantity.narrow(position(reader, shape)?);
        Ok(Rule::Compare(quantity, id))
    }

    /// The rule of the `While` that is the component `id`.
    pub(super) fn predicate(&mut self, scope: &Scope, id: ComponentId, reader: &Reader) -> Result<Rule> {
        let (mut quantities, mut widths) = (Vec::new(), Vec::new());
        for stated in reader.items("watch") {
            let watched = stated.open(Watched::DEFINITION)?;
            let (quantity, shape) = self.watch(scope.nodes[scope.node(&watched.part("node"))?], &watched)?;
            quantities.push(quantity);
            widths.push(shape.size());
        }
        if quantities.is_empty() {
            return Err(reader.part("watch").error("needs at least one entry"));
        }
        self.measure(reader, "function", id, &widths)?;
        // How often a condition is tested is the scheduler's affair, so a test must leave no trace.
        let function = self.graph.function_of(id, "function").map(|function| &self.graph[function]);
        if function
            .is_some_and(|own| own.generator.is_some() || own.function.iter().any(Function::keeps_state))
        {
            return Err(reader.part("function").error("must keep no state and draw no random numbers"));
        }
        Ok(Rule::Passes(quantities, id))
    }

    /// All the numbers that the field `parameter` names in a node, which must then keep them.
    fn watch(&mut self, node: Node, reader: &Reader) -> Result<(Quantity, Shape)> {
        let Node::Mechanism(mechanism) = node else {
            return Err(reader.part("node").error("must be a mechanism, not a composition"));
        };
        let (quantity, shape) = self.quantity(mechanism, reader)?;
        if let Quantity::Reading(_, reading) = &quantity {
            self.graph.mechanisms[mechanism.0].watched.push(reading.source);
        }
        Ok((quantity, shape))
    }

    fn quantity(&self, node: MechanismId, reader: &Reader) -> Result<(Quantity, Shape)> {
        let (graph, mechanism, stated) = (&self.graph, &self.graph[node], reader.part("parameter"));
        let name = stated.text()?;
        if name != "num_executions" {
            reader.refuse(&["time_scale"], "has an effect only on `num_executions`")?;
        }
        let of_mechanism = match name {
            "num_executions" => {
                Some(format!("{name}.{}", reader.choice_or("time_scale", TimeScale::Trial)?.keyword()))
            }
            "execution_count" => Some(format!("num_executions.{}", TimeScale::Life.keyword())),
            "value" | "variable" | "is_finished_flag" | "num_executions_before_finished" => Some(name.into()),
            _ => None,
        };
        if let Some(text) = of_mechanism {
            let (whole, shape) = self.reading(node, &text).map_err(|message| stated.error(message))?;
            return Ok((Quantity::Reading(node, whole), shape));
        }
        if let Some(&port) = mechanism.output_ports.iter().find(|&&port| graph[port].path.name() == name) {
            return Ok((Quantity::Port(port, 0..graph[port].width), Shape::Vector(graph[port].width)));
        }
        if let Some((function, field, len)) = self.function_state(mechanism, name) {
            return Ok((Quantity::State(function, field.into(), 0..len), Shape::Vector(len)));
        }
        let found = graph.parameter_within(&graph[mechanism.component].path, name);
        let id = found.map_err(|message| stated.error(message))?;
        let len = graph[id].value.values().len();
        Ok((Quantity::Parameter(id, 0..len), Shape::Vector(len)))
    }

    /// The function, the field and the length of state such as `function.previous_value`.
    fn function_state<'a>(
        &self,
        mechanism: &Mechanism,
        path: &'a str,
    ) -> Option<(ComponentId, &'a str, usize)> {
        let (part, field) = path.split_once('.')?;
        let &Entry::Function(id) = self.graph[mechanism.component].fields.get(part)? else { return None };
        let function = self.graph[id].function.as_ref()?;
        let len = match function.expression.as_ref().and_then(|expression| expression.process.as_ref()) {
            Some(process) => process.state.iter().find(|(name, _)| name == field)?.1.values().len(),
            None if integrated(function.kind).contains(&field) => function.input.iter().sum(),
            None => return None,
        };
        Some((id, field, len))
    }
}

/// The state that a function keeps for each unit of its input.
fn integrated(kind: FunctionKind) -> &'static [&'static str] {
    match kind {
        FunctionKind::DualAdaptiveIntegrator => &["previous_short_term_avg", "previous_long_term_avg"],
        FunctionKind::FitzHughNagumoIntegrator => &["previous_v", "previous_w"],
        _ if kind.is_integrator() => &["previous_value"],
        _ => &[],
    }
}

/// Where the field `indices` leads within a value. A negative index counts from the end.
fn position(reader: &Reader, mut shape: Shape) -> Result<usize> {
    let mut position = 0;
    for stated in reader.items("indices") {
        let sizes = match &shape {
            Shape::Scalar => return Err(stated.error("has more indices than the value has dimensions")),
            Shape::Vector(len) => vec![1; *len],
            Shape::Rows(widths) => widths.clone(),
        };
        let len = sizes.len() as f64;
        let written =
            stated.numbers()?.as_scalar().filter(|at| at.fract() == 0.0 && (-len..len).contains(at));
        let written = written.ok_or_else(|| stated.error(format!("must be an index into {shape}")))?;
        let index = written.rem_euclid(len) as usize;
        position += sizes[..index].iter().sum::<usize>();
        shape = if matches!(shape, Shape::Rows(_)) { Shape::Vector(sizes[index]) } else { Shape::Scalar };
    }
    match shape.size() {
        1 => Ok(position),
        _ => Err(reader.part("indices").error(format!("must lead to one number, not to {shape}"))),
    }
}
