//! Conditions that pick rows of a table.

use std::collections::HashMap;
use std::str::FromStr;

use super::{Column, Table, fold, notation};
use crate::TableError;
use crate::error::quote;

/// A test of a row: comparisons joined by `and`, such as `monkey == 1 and 0.1 < rt < 1.65`.
///
/// `==` and `!=` take a number, a label, `NA` for a missing value, or several with commas between them. A column
/// alone holds where it is not 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition(Vec<Clause>);

/// One comparison of a condition. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    column: String,
    test: Test,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Among { values: Vec<Value>, wanted: bool },
    Beyond { limit: f64, above: bool, or_equal: bool },
    NotZero,
}

/// What `==` or `!=` compares with.
#[derive(Clone, Debug, PartialEq)]
struct Value {
    text: String,
    /// Quotes pick one spelling from several that match.
    is_quoted: bool,
}

impl Condition {
    /// The columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Clause::column)
    }

    /// Its comparisons, all of which must hold.
    #[doc(hidden)]
    pub fn clauses(&self) -> &[Clause] {
        &self.0
    }

    /// A column, and a value listed for it that none of its rows has: most likely a slip.
    pub fn absent_value(&self, table: &Table) -> Option<(&str, &str)> {
        self.0.iter().find_map(|Clause { column: name, test }| {
            let (Test::Among { values, .. }, Ok(column)) = (test, table.column(name)) else { return None };
            let absent = values.iter().find(|value| !(0..table.rows()).any(|row| value.matches(column, row)));
            absent.map(|value| (name.as_str(), value.text.as_str()))
        })
    }

    /// Whether it holds in each of some rows, unless a missing value leaves that open.
    pub fn test(&self, table: &Table, rows: &[usize]) -> Result<Vec<Option<bool>>, TableError> {
        let mut verdicts = vec![Some(true); rows.len()];
        for clause in &self.0 {
            let open: Vec<usize> = (0..rows.len()).filter(|&index| verdicts[index] != Some(false)).collect();
            let own = clause.test(table, &open.iter().map(|&index| rows[index]).collect::<Vec<_>>())?;
            for (index, own) in open.into_iter().zip(own) {
                verdicts[index] = own?.and_then(|holds| if holds { verdicts[index] } else { Some(false) });
            }
        }
        Ok(verdicts)
    }
}

/// Whether a clause holds in a row. It is open if the cell is missing, and an error if that cannot be compared.
type Verdict = Result<Option<bool>, TableError>;

impl Clause {
    /// The column that it reads.
    pub fn column(&self) -> &str {
        &self.column
    }

    /// Its verdict on each of some rows.
    pub fn test(&self, table: &Table, rows: &[usize]) -> Result<Vec<Verdict>, TableError> {
        let column = table.column(&self.column)?;
        let Test::Among { values, wanted } = &self.test else {
            let verdict = |&row: &usize| {
                Ok(column.optional_number(row)?.map(|number| self.passes(number, Some(column))))
            };
            return Ok(rows.iter().map(verdict).collect());
        };
        let listed = listed_spellings(column, values, rows)?;
        let verdict = |&row: &usize| {
            let found = listed[column.text(row)];
            Ok((found || !wanted || !column.is_missing(row)).then_some(found == *wanted))
        };
        Ok(rows.iter().map(verdict).collect())
    }

    /// The number at which its verdict turns, if it has one, and whether that itself fares as smaller ones do.
    pub fn limit(&self) -> Option<(f64, bool)> {
        let Test::Beyond { limit, above, or_equal } = self.test else { return None };
        Some((limit, above != or_equal))
    }

    /// Whether it would hold for a cell with this text.
    pub fn holds_for(&self, text: &str) -> bool {
        match &self.test {
            Test::Among { values, wanted } => {
                let number = notation::Notation::Point.number(text).ok();
                values.iter().any(|value| is_alike(text, number, &value.text, |number| number)) == *wanted
            }
            _ => notation::Notation::Point.number(text).is_ok_and(|number| self.passes(number, None)),
        }
    }

    fn passes(&self, number: f64, column: Option<Column>) -> bool {
        let Test::Beyond { limit, above, or_equal } = self.test else { return number != 0.0 };
        let limit = column.map_or(limit, |column| column.cells().rounded(limit));
        if number == limit { or_equal } else { (number > limit) == above }
    }
}

impl Value {
    fn matches(&self, column: Column, row: usize) -> bool {
        let means_missing = !self.is_quoted && ["na", "nan"].contains(&fold(&self.text).as_str());
        column.holds(row, &self.text) || means_missing && column.is_missing(row)
    }
}

/// Whether a cell's text, or its number, is that of a value. `rounded` gives a number the cell's precision.
pub(super) fn is_alike(text: &str, number: Option<f64>, value: &str, rounded: impl Fn(f64) -> f64) -> bool {
    let same_number = || match (notation::long_digits(text), notation::long_digits(value)) {
        (None, None) => {
            notation::Notation::Point.number(value).is_ok_and(|value| Some(rounded(value)) == number)
        }
        // A double cannot tell these apart.
        (own, other) => own == other,
    };
    text == value || same_number() || fold(text) == fold(value)
}

/// For each spelling among some rows, whether it is one of the values. A value may not pool two spellings unawares.
fn listed_spellings<'t>(
    column: Column<'t>,
    values: &[Value],
    rows: &[usize],
) -> Result<HashMap<&'t str, bool>, TableError> {
    let mut listed = HashMap::new();
    let firsts: Vec<usize> =
        rows.iter().copied().filter(|&row| listed.insert(column.text(row), false).is_none()).collect();
    for value in values {
        let mut matching: Vec<usize> =
            firsts.iter().copied().filter(|&row| value.matches(column, row)).collect();
        let is_named = |row: usize| values.iter().any(|value| value.text == column.text(row));
        if value.is_quoted && matching.iter().any(|&row| column.text(row) == value.text) {
            matching.retain(|&row| column.text(row) == value.text);
        } else if let [first, second, ..] = matching[..]
            && !matching.iter().all(|&row| is_named(row) || column.is_missing(row))
        {
            let [one, other] = [first, second].map(|row| quote(column.text(row)));
            let advice = "spell them alike, list each, or put one in quotes to mean it alone";
            return Err(column
                .error(second, format!("{} matches both {one} and {other}; {advice}", quote(&value.text))));
        }
        matching.into_iter().for_each(|row| _ = listed.insert(column.text(row), true));
    }
    Ok(listed)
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

fn clause(text: &str) -> Option<Vec<Clause>> {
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
                true => vec![value(values)],
                false => values.split(',').map(value).collect(),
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
    Some(tests.into_iter().map(|test| Clause { column: column.to_owned(), test }).collect())
}

fn value(term: &str) -> Value {
    Value { text: unquoted(term).into(), is_quoted: unquoted(term) != term.trim() }
}

fn unquoted(term: &str) -> &str {
    let term = term.trim();
    ['"', '\'', '`'].iter().find_map(|&mark| term.strip_prefix(mark)?.strip_suffix(mark)).unwrap_or(term)
}
