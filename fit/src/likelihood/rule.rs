//! A rule that says how a column follows from a trial's response, such as a reward from a choice.
//!
//! It is an expression of the model language over the table's columns, so it is compiled as a model of one node.

use psyforge_core::library::{Composition, ProcessingMechanism, UserDefinedFunction};
use psyforge_formats::Table;
use psyforge_runtime::{Compile, Inputs, Options, Result, Simulator, Sweep};

use crate::refuse;

const PREVIOUS: &str = "previous(";

/// A column as a rule reads it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    /// As the table spells it.
    pub column: String,
    /// Whether it is read in the trial before, which gives 0 at the start of a sequence.
    pub is_previous: bool,
}

pub(super) struct Rule {
    /// The column that it gives, as the table spells it.
    pub column: String,
    pub terms: Vec<Term>,
    simulator: Simulator,
}

impl Rule {
    pub(super) fn new(table: &Table, column: &str, text: &str) -> Result<Rule> {
        let (column, mut terms) = (table.column(column)?.name().to_owned(), Vec::new());
        let (mut expression, mut rest) = (String::new(), text);
        while let Some(first) = rest.chars().next() {
            let inner = rest.strip_prefix(PREVIOUS).and_then(|inner| inner.split_once(')'));
            let (name, after) = inner.unwrap_or_else(|| first_name(rest));
            let is_call = inner.is_none() && after.trim_start().starts_with('(');
            let is_marked = inner.is_some() || first == '`';
            match table.column(name.trim().trim_matches('`')) {
                Ok(found) if is_marked || !is_call && !first.is_ascii_digit() && found.name() == name => {
                    terms.push(Term { column: found.name().into(), is_previous: inner.is_some() });
                    expression += &format!("variable[0][{}]", terms.len() - 1);
                }
                Err(error) if is_marked => return Err(error.into()),
                _ => expression += name,
            }
            rest = after;
        }
        let node = ProcessingMechanism::new("rule")
            .input_shapes(terms.len().max(1))
            .function(UserDefinedFunction::new(expression));
        let model = match Composition::new("feedback").node(node).build() {
            Ok(model) if model.graph().ports.iter().map(|port| port.width).sum::<usize>() == 1 => model,
            Ok(_) => return refuse(format!("the feedback for `{column}` must give one number")),
            Err(error) => {
                return refuse(format!(
                    "the feedback `{text}` for `{column}` is no expression of the columns: {error}"
                ));
            }
        };
        Ok(Rule { column, terms, simulator: model.compile(Options::new().threads(1))? })
    }

    /// The column's value in each of some trials, from the terms' values in each. A seed fixes each trial's draws.
    pub(super) fn apply(&self, mut terms: Vec<Vec<f64>>, seed: u64) -> Result<Vec<f64>> {
        terms.iter_mut().for_each(|terms| terms.resize(self.terms.len().max(1), 0.0));
        let results = self.simulator.sweep(&Sweep::new(Inputs::new().with("rule", terms)).seed(seed))?;
        match results.report.flags.first() {
            Some(flag) => refuse(format!("the feedback for `{}` {}", self.column, flag.complaint())),
            None => Ok(results.values.into_iter().collect()),
        }
    }
}

/// The word, the name between backticks, or else the character that a text starts with; and the rest.
fn first_name(text: &str) -> (&str, &str) {
    let end = match text.strip_prefix('`') {
        Some(inner) => inner.find('`').map_or(text.len(), |end| end + 2),
        None => text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()),
    };
    text.split_at(end.max(text.chars().next().map_or(0, char::len_utf8)))
}
