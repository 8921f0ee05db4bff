//! Conditions that pick rows of a table.

use std::str::FromStr;

use super::{Column, Table};
use crate::TableError;
use crate::error::quote;

/// A test of a row: comparisons joined by `and`, such as `monkey == 1 and 0.1 < rt < 1.65`.
///
/// `==` and `!=` take a number, a label, or several with commas between them. A column alone holds where it is
/// not 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition(Vec<(String, Test)>);

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Among { values: Vec<String>, wanted: bool },
    Beyond { limit: f64, above: bool, or_equal: bool },
    NotZero,
}

impl Condition {
    /// The columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(column, _)| column.as_str())
    }

    /// A column, and a value listed for it that none of its rows has: most likely a slip.
    pub fn absent_value(&self, table: &Table) -> Option<(&str, &str)> {
        self.0.iter().find_map(|(name, test)| {
            let (Test::Among { values, .. }, Ok(column)) = (test, table.column(name)) else { return None };
            let absent = values.iter().find(|value| !(0..table.rows()).any(|row| column.holds(row, value)));
            absent.map(|value| (name.as_str(), value.as_str()))
        })
    }

    /// Whether it holds in each of some rows, unless a missing value leaves that open.
    pub fn test(&self, table: &Table, rows: &[usize]) -> Result<Vec<Option<bool>>, TableError> {
        let mut verdicts = vec![Some(true); rows.len()];
        for (name, test) in &self.0 {
            let column = table.column(name)?;
            for (verdict, &row) in
                verdicts.iter_mut().zip(rows).filter(|(verdict, _)| **verdict != Some(false))
            {
                *verdict = test.of(column, row)?.and_then(|holds| if holds { *verdict } else { Some(false) });
            }
        }
        Ok(verdicts)
    }
}

impl Test {
    fn of(&self, column: Column, row: usize) -> Result<Option<bool>, TableError> {
        Ok(match *self {
            Test::Among { ref values, wanted } => {
                let found = values.iter().any(|value| column.holds(row, value));
                (found || !wanted || !column.is_missing(row)).then_some(found == wanted)
            }
            Test::Beyond { limit, above, or_equal } => column
                .optional_number(row)?
                .map(|number| if number == limit { or_equal } else { (number > limit) == above }),
            Test::NotZero => column.optional_number(row)?.map(|number| number != 0.0),
        })
    }
}

impl FromStr for Condition {
    type Err = TableError;

    fn from_str(text: &str) -> Result<Condition, TableError> {
        let clauses = text.split(" and ").flat_map(|part| part.split("&&")).flat_map(|part| part.split('&'));
        let tests: Option<Vec<_>> = clauses.map(clause).collect();
        tests.map(|tests| Condition(tests.concat())).ok_or_else(|| {
            let examples = "`monkey == 1`, `block != practice,warmup` or `0.1 < rt < 1.65`";
            TableError::new(format!("{} is not a condition such as {examples}", quote(text)))
        })
    }
}

fn clause(text: &str) -> Option<Vec<(String, Test)>> {
    let is_operator = |c: char| "<>=!".contains(c);
    let operators: Vec<&str> = text.split(|c| !is_operator(c)).filter(|part| !part.is_empty()).collect();
    let terms: Vec<&str> = text.split(is_operator).filter(|part| !part.is_empty()).map(unquoted).collect();
    let order = |operator: &str, limit: &str, limit_first: bool| {
        let limit = limit.parse().ok().filter(|limit: &f64| !limit.is_nan())?;
        let (above, or_equal) = (operator.starts_with('>') != limit_first, operator.ends_with('='));
        ["<", "<=", ">", ">="].contains(&operator).then_some(Test::Beyond { limit, above, or_equal })
    };
    let (column, tests) = match (&terms[..], &operators[..]) {
        _ if terms.contains(&"") || text.contains(" or ") => return None,
        (&[column], []) => (column, vec![Test::NotZero]),
        (&[column, _], &[operator @ ("=" | "==" | "!=")]) => {
            let values = text.rsplit(is_operator).next()?.trim();
            let values = match values.starts_with(['"', '\'']) && !unquoted(values).contains(['"', '\'']) {
                true => vec![unquoted(values).into()],
                false => values.split(',').map(|value| unquoted(value).into()).collect(),
            };
            (column, vec![Test::Among { values, wanted: operator != "!=" }])
        }
        (&[left, right], &[operator]) => match order(operator, right, false) {
            Some(test) => (left, vec![test]),
            None => (right, vec![order(operator, left, true)?]),
        },
        (&[low, column, high], &[first, second]) => {
            (column, vec![order(first, low, true)?, order(second, high, false)?])
        }
        _ => return None,
    };
    Some(tests.into_iter().map(|test| (column.to_owned(), test)).collect())
}

fn unquoted(term: &str) -> &str {
    let term = term.trim();
    ['"', '\'', '`'].iter().find_map(|&mark| term.strip_prefix(mark)?.strip_suffix(mark)).unwrap_or(term)
}
