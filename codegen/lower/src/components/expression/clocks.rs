//! Finds the terms that are worth a place in the step table.
//!
//! A *clock* is a state variable whose next value follows from clocks and parameters alone, as a count of steps does.
//! A term that reads only clocks and unmodulated parameters has the same value in the same step of every simulation.

use std::collections::BTreeSet;

use psyforge_core::expression::{Form, Operator, Process, Script, Statement, Term};
use psyforge_core::graph::{ComponentId, Graph, ParameterId, ParameterTarget};
use psyforge_core::library::ProcessingMechanism;

use crate::storage::Fields;
use crate::storage::step_table::{Action, TablePlan, Tabulation};

/// A step loop holds four steps of each column in registers.
const MOST_COLUMNS_OF_FUNCTION: usize = 8;
const MOST_COLUMNS: usize = 32;
/// A power with one of these exponents takes a few multiplications, which cost less than reading the table.
const CHEAP_EXPONENTS: [f64; 6] = [0.0, 1.0, 2.0, 3.0, -1.0, 0.5];

/// What the step table of a kernel holds, if any term is worth tabulating.
pub(crate) fn plan_table<'a>(graph: &'a Graph, swept: &[ParameterTarget]) -> Option<TablePlan<'a>> {
    let (mut plan, mut read) = (TablePlan::default(), BTreeSet::new());
    for mechanism in graph.mechanisms.iter().filter(|mechanism| mechanism.loops()) {
        let function = Fields::of(graph, mechanism.component).function(ProcessingMechanism::FIELDS.function);
        let Some((tabulation, parameters)) = function.and_then(|id| tabulate(graph, swept, id)) else {
            continue;
        };
        let (first_column, columns) = (plan.columns, tabulation.columns());
        if first_column + columns <= MOST_COLUMNS {
            plan.functions.push(Tabulation { first_column, ..tabulation });
            plan.columns += columns;
            read.extend(parameters);
        }
    }
    plan.keys = (0..swept.len()).filter(|&position| read.contains(&swept[position].parameter)).collect();
    (plan.columns > 0).then_some(plan)
}

/// What a value follows from.
#[derive(Clone, Default, PartialEq)]
struct Sources {
    /// Clocks, as they were when the step began.
    clocks: BTreeSet<usize>,
    parameters: BTreeSet<ParameterId>,
}

impl Sources {
    fn with(mut self, other: &Sources) -> Sources {
        self.clocks.extend(&other.clocks);
        self.parameters.extend(&other.parameters);
        self
    }
}

/// What to tabulate of a function, and the parameters that this depends on.
fn tabulate<'a>(
    graph: &'a Graph,
    swept: &[ParameterTarget],
    function: ComponentId,
) -> Option<(Tabulation<'a>, BTreeSet<ParameterId>)> {
    let Process { state, setup, update, finished_when } =
        graph[function].function.as_ref()?.expression.as_ref()?.process.as_deref()?;
    let (set_up, changing) = (assigned(&setup.body), assigned(&update.body));
    let mut clocks: BTreeSet<usize> =
        (0..state.len()).filter(|variable| !set_up.contains(variable)).collect();
    // Each round strikes out the candidates whose next values read something that is no clock.
    let (mut scan, update) = loop {
        let as_clock = |variable| Sources { clocks: [variable].into(), ..Sources::default() };
        let locals = (0..state.len()).map(|variable| clocks.contains(&variable).then(|| as_clock(variable)));
        let (locals, needed) = (locals.collect(), Sources::default());
        let mut scan = Scan { graph, swept, function, changing: &changing, locals, needed, columns: 0 };
        let (actions, count) = (scan.script(update, state.len()), clocks.len());
        clocks.retain(|&variable| scan.locals[variable].is_some());
        if clocks.len() == count {
            break (scan, actions);
        }
    };
    let mut test = Vec::new();
    if let Some(finished_when) = finished_when {
        test = scan.script(&finished_when.script, state.len());
        scan.choose(&finished_when.result, &mut test);
    }

    // The terms also depend on whatever moves their clocks.
    let mut needed = scan.needed.clone();
    loop {
        let moving = needed.clocks.iter().filter_map(|&clock| scan.locals[clock].as_ref());
        let wider = moving.fold(needed.clone(), Sources::with);
        if wider == std::mem::replace(&mut needed, wider.clone()) {
            break;
        }
    }
    let clocks = needed.clocks.into_iter().collect();
    (scan.columns > 0)
        .then_some((Tabulation { function, clocks, update, test, first_column: 0 }, needed.parameters))
}

/// The locals that statements may assign to.
fn assigned(statements: &[Statement]) -> BTreeSet<usize> {
    let of_one = |statement: &Statement| match statement {
        Statement::Assign(local, _) | Statement::AssignPart(local, ..) => BTreeSet::from([*local]),
        Statement::If(arms, otherwise) => {
            arms.iter().map(|arm| &arm.body).chain([otherwise]).flat_map(|body| assigned(body)).collect()
        }
        Statement::For { local, body, .. } => assigned(body).into_iter().chain([*local]).collect(),
        Statement::Print(..) => BTreeSet::new(),
    };
    statements.iter().flat_map(of_one).collect()
}

/// Follows one step of a function, statement by statement.
struct Scan<'s> {
    graph: &'s Graph,
    swept: &'s [ParameterTarget],
    function: ComponentId,
    /// The locals that `update` assigns to.
    changing: &'s BTreeSet<usize>,
    /// The sources of each local, unless it may differ between the simulations of a point.
    locals: Vec<Option<Sources>>,
    /// The sources of the terms that have been chosen, and how many numbers those have.
    needed: Sources,
    columns: usize,
}

impl Scan<'_> {
    /// Follows a script, whose first locals are the function's `state` variables.
    fn script<'a>(&mut self, script: &'a Script, state: usize) -> Vec<Action<'a>> {
        self.locals.truncate(state);
        self.locals.resize(script.locals.len(), None);
        let mut actions = Vec::new();
        for statement in &script.body {
            if let Statement::Assign(_, term) | Statement::AssignPart(.., term) = statement {
                self.choose(term, &mut actions);
            }
            match statement {
                Statement::Assign(local, term) => {
                    self.locals[*local] = self.sources(term);
                    actions.extend(self.locals[*local].is_some().then_some(Action::Run(statement)));
                }
                _ => assigned(std::slice::from_ref(statement))
                    .into_iter()
                    .for_each(|local| self.locals[local] = None),
            }
        }
        actions
    }

    fn sources(&self, term: &Term) -> Option<Sources> {
        match &term.form {
            Form::Variable | Form::Normal | Form::Uniform | Form::Draw(..) => None,
            // A computed index can flag its simulation.
            Form::Part(_, part) if !part.indices.is_empty() => None,
            Form::Local(local) => self.locals[*local].clone(),
            Form::Parameter(name) => {
                let id = self.graph.parameter_of(self.function, name)?;
                let is_steady = self.graph[id].modulators.is_empty() && !self.graph.plastic.contains(&id);
                is_steady.then(|| Sources { parameters: [id].into(), ..Sources::default() })
            }
            form => form
                .operands()
                .into_iter()
                .try_fold(Sources::default(), |all, operand| Some(all.with(&self.sources(operand)?))),
        }
    }

    /// Tabulates the parts of a term that hold its costly work on clocks.
    fn choose<'a>(&mut self, term: &'a Term, actions: &mut Vec<Action<'a>>) {
        if !self.has_costly_work(term) {
            return;
        }
        let operands = term.form.operands();
        let has_room = self.columns + term.shape.size() <= MOST_COLUMNS_OF_FUNCTION;
        // Cheap arithmetic around the costly part stays out, so that the parameters that it reads need no rows.
        let is_least = self.is_costly(term)
            || operands.iter().filter(|operand| self.has_costly_work(operand)).count() > 1;
        match self.sources(term).filter(|_| has_room && is_least) {
            Some(sources) => {
                self.needed = sources.with(&self.needed);
                self.columns += term.shape.size();
                actions.push(Action::Tabulate(term));
            }
            None => operands.into_iter().for_each(|operand| self.choose(operand, actions)),
        }
    }

    /// Whether a term has a costly part that changes from step to step. The compiler moves any other out of the loop.
    fn has_costly_work(&self, term: &Term) -> bool {
        let changes = || self.sources(term).is_some_and(|own| !own.clocks.is_disjoint(self.changing));
        self.is_costly(term) && changes()
            || term.form.operands().into_iter().any(|operand| self.has_costly_work(operand))
    }

    /// Whether a term's own operation takes longer than reading the table.
    fn is_costly(&self, term: &Term) -> bool {
        use Operator::*;
        match &term.form {
            Form::Each(Power, operands) => !self.is_cheap_exponent(&operands[1]),
            Form::Each(operator, _) => {
                matches!(
                    operator,
                    Exp | Log | Sin | Cos | Arcsin | Arccos | Arctan | Sinh | Tanh | Coth | Csch
                ) || matches!(operator, Erf | Erfc | NormalCdf)
            }
            Form::Chain(_, links) => {
                links.iter().any(|link| link.operator == Power && !self.is_cheap_exponent(&link.operand))
            }
            _ => false,
        }
    }

    fn is_cheap_exponent(&self, exponent: &Term) -> bool {
        let constant = match &exponent.form {
            Form::Number(number) => Some(*number),
            Form::Each(Operator::Negate, operands) => return operands[0].form == Form::Number(1.0),
            Form::Parameter(name) => (self.graph.parameter_of(self.function, name))
                .filter(|&id| self.swept.iter().all(|target| target.parameter != id))
                .and_then(|id| self.graph[id].value.as_scalar()),
            _ => None,
        };
        constant.is_some_and(|constant| CHEAP_EXPONENTS.contains(&constant))
    }
}
