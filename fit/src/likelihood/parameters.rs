//! The parameters that a problem does not leave as the model has them, and what it does with each.

use psyforge_core::Domain;
use psyforge_core::graph::{Graph, ParameterTarget};
use psyforge_runtime::Result;

use crate::density::{Role, Varied};
use crate::formula::{Formula, Formulas, Tie, in_formula};
use crate::{Problem, refuse};

/// What frees the share of lapses.
const LAPSE: &str = "lapse";

/// What a name in a problem stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Subject {
    Model(ParameterTarget),
    Lapse,
    /// A number of the user's own, which acts on the model only through ties.
    Helper,
}

#[derive(Clone, Debug)]
pub(super) enum Treatment {
    /// Between two bounds, with a value for each level of a column if one is named.
    Free((f64, f64), Option<String>),
    /// The range is only what is typical.
    Formula((f64, f64), Formula),
    Fixed(f64),
    Read(String),
    Tied(Tie),
}

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    /// As it was typed.
    pub path: String,
    pub subject: Subject,
    pub domain: Domain,
    pub treatment: Treatment,
}

/// The free parameters in the problem's order, then the fixed ones and those that are read, and then the tied ones, each
/// after those that it is tied to.
#[derive(Clone, Debug)]
pub(super) struct Parameters(pub Vec<Parameter>);

impl Parameters {
    pub(super) fn new(graph: &Graph, problem: &Problem, formulas: &Formulas) -> Result<Parameters> {
        let mut all = Parameters(Vec::new());
        let free = problem.free.iter().map(|(path, bounds)| (path, Treatment::Free(*bounds, None)));
        let fixed = problem.fixed.iter().map(|(path, value)| (path, Treatment::Fixed(*value)));
        let read = problem.columns.iter().map(|(path, column)| (path, Treatment::Read(column.clone())));
        for (path, treatment) in free.chain(fixed).chain(read) {
            all.add(graph, formulas, path, treatment)?;
        }
        for tie in &formulas.ties {
            // A tied parameter needs no range, but one does no harm.
            all.find(graph, &tie.path)
                .filter(|&place| matches!(all.0[place].treatment, Treatment::Free(..)))
                .map(|place| all.0.remove(place));
            all.add(graph, formulas, &tie.path, Treatment::Tied(tie.clone()))
                .map_err(|error| in_formula(&tie.text, error))?;
        }
        for (path, column) in &problem.depends_on {
            match all.treatment_of(graph, path)? {
                Some(Treatment::Free(_, own @ None)) => *own = Some(column.clone()),
                Some(Treatment::Free(..)) => {
                    return refuse(format!("`{path}` can depend on only one column"));
                }
                _ => return refuse(format!("`{path}` depends on `{column}`, so it must be free")),
            }
        }
        for formula @ Formula { text, path, .. } in &formulas.formulas {
            let fault = match all.treatment_of(graph, path).map_err(|error| in_formula(text, error))? {
                Some(&mut ref mut own @ Treatment::Free(range, None)) => {
                    *own = Treatment::Formula(range, formula.clone());
                    continue;
                }
                Some(Treatment::Free(..)) => "also depends on a column; make that column a term",
                Some(Treatment::Formula(..)) => "has another formula",
                _ => "must also be free, with a range of typical values (`free`, `--free`)",
            };
            return Err(in_formula(text, format!("`{path}` {fault}")));
        }
        if problem.lapse != 0.0 && all.0.iter().any(|parameter| parameter.subject == Subject::Lapse) {
            return refuse("the lapse rate is given twice: it is either free or fixed");
        }
        all.order_ties(graph)?;
        all.0.iter().try_for_each(Parameter::check).map(|()| all)
    }

    fn add(&mut self, graph: &Graph, formulas: &Formulas, path: &str, treatment: Treatment) -> Result<()> {
        let can_be_lapse = matches!(treatment, Treatment::Free(..) | Treatment::Tied(_));
        let (subject, domain) = match graph.find_parameter(path) {
            Ok(target) => (Subject::Model(target), graph[target.parameter].domain),
            Err(_) if can_be_lapse && is_lapse(graph, path) => (Subject::Lapse, Domain::Fraction),
            Err(_) if !is_in_model(graph, path) && formulas.operands().any(|name| name == path) => {
                (Subject::Helper, Domain::Any)
            }
            Err(error) => return Err(error.into()),
        };
        let overlaps = |other: &Parameter| match (other.subject, subject) {
            (Subject::Model(other), Subject::Model(own)) => other.overlaps(own),
            _ => other.path == path,
        };
        if self.0.iter().any(overlaps) {
            return refuse(format!(
                "`{path}` is given twice: a parameter is free, fixed, tied or read from a column"
            ));
        } else if domain == Domain::Seed {
            return refuse(format!("`{path}` is a seed, which a fit replaces"));
        }
        self.0.push(Parameter { path: path.into(), subject, domain, treatment });
        Ok(())
    }

    /// The place of the parameter that a path names, however the problem spells it.
    pub(super) fn find(&self, graph: &Graph, path: &str) -> Option<usize> {
        let subject = graph.find_parameter(path).ok().map(Subject::Model);
        self.0.iter().position(|parameter| parameter.path == path || Some(parameter.subject) == subject)
    }

    fn treatment_of(&mut self, graph: &Graph, path: &str) -> Result<Option<&mut Treatment>> {
        let place = self.find(graph, path);
        if place.is_none() && !is_lapse(graph, path) {
            graph.find_parameter(path)?;
        }
        Ok(place.map(|place| &mut self.0[place].treatment))
    }

    fn order_ties(&mut self, graph: &Graph) -> Result<()> {
        for first in 0..self.0.len() {
            let is_ready = |parameter: &Parameter| match &parameter.treatment {
                Treatment::Tied(tie) => tie
                    .arithmetic
                    .operands
                    .iter()
                    .all(|operand| self.find(graph, &operand.name).is_none_or(|place| place < first)),
                _ => true,
            };
            let Some(ready) = self.0[first..].iter().position(is_ready) else {
                return refuse(format!(
                    "the ties go round in a circle, so `{}` has no value",
                    self.0[first].path
                ));
            };
            self.0.swap(first, first + ready);
        }
        Ok(())
    }

    /// The model's own among them, each with where its values come from.
    pub(super) fn varied(&self) -> Vec<Varied> {
        let varied = |parameter: &Parameter| {
            let Subject::Model(target) = parameter.subject else { return None };
            let role = match parameter.treatment {
                Treatment::Fixed(value) => Role::Fixed(value),
                Treatment::Read(_) => Role::Read,
                Treatment::Free(..) | Treatment::Formula(..) | Treatment::Tied(_) => Role::Free,
            };
            Some(Varied { target, role })
        };
        self.0.iter().filter_map(varied).collect()
    }

    pub(super) fn has_free_lapse(&self) -> bool {
        self.0.iter().any(|parameter| parameter.subject == Subject::Lapse)
    }
}

impl Parameter {
    fn check(&self) -> Result<()> {
        let (Parameter { path, domain, .. }, (least, most, _)) = (self, self.domain.bounds());
        match self.treatment {
            Treatment::Free((low, high), _) | Treatment::Formula((low, high), _)
                if !(low < high && (high - low).is_finite()) =>
            {
                refuse(format!("the bounds of `{path}` must be finite and rise, not go from {low} to {high}"))
            }
            Treatment::Free((low, high), _) | Treatment::Formula((low, high), _)
                if low < least || high > most =>
            {
                refuse(format!("`{path}` must be {domain}, so its bounds cannot be {low} and {high}"))
            }
            Treatment::Fixed(value) if !domain.contains(value) => {
                refuse(format!("`{path}` must be {domain}, not {value}"))
            }
            _ => Ok(()),
        }
    }
}

/// Whether any of the model's parameters has the name that a path ends in, or the path names a node.
pub(super) fn is_in_model(graph: &Graph, path: &str) -> bool {
    let name = psyforge_core::graph::split_index(path).0;
    name.contains('.') || graph.parameters.iter().any(|parameter| parameter.path.name() == name)
}

fn is_lapse(graph: &Graph, path: &str) -> bool {
    path == LAPSE && !is_in_model(graph, path)
}
