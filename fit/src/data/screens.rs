//! Tells trials without a response from rows that are no trials at all, such as screens of instructions.

use std::collections::{HashMap, HashSet};

use psyforge_formats::{Column, Table};
use psyforge_runtime::Result;

use super::reader::{NO_RESPONSE, Reader};
use crate::Problem;

/// A column of labels names kinds of rows if each label has this many trials, on average.
const ROWS_PER_KIND: usize = 10;
/// A column whose labels are mostly distinct names a kind of row with any that so many unexplained rows share.
const LEAST_OF_A_KIND: usize = 5;
/// The words with which experiment software marks a miss.
const WORDS_FOR_MISSES: &str = "miss missed missing timeout timedout out slow tooslow slower faster late toolate omit \
    omitted omission false incorrect wrong error fail failed no not nr noresp noresponse nogo";
/// Parts of the names of columns whose numbers may tell a miss from a response.
const NAMES_OF_OUTCOMES: &str = "resp answer valid miss time late slow omi acc corr err hit ok key press reward score \
    point outcome status made";

/// The scored rows, by what is known of them.
#[derive(Default)]
pub(crate) struct RowKinds {
    /// The rows with a response.
    pub answered: Vec<usize>,
    /// The known misses.
    pub explained: Vec<usize>,
    /// The rows with a choice, but none in time.
    pub late: Vec<usize>,
    /// The other rows without a response.
    pub unexplained: Vec<usize>,
}

/// For each row of the table, whether it is among `rows` and has neither a response nor a condition.
pub(crate) fn find(problem: &Problem, table: &Table, reader: &Reader, rows: &[usize]) -> Result<Vec<bool>> {
    let (columns, mut is_screen) = (problem.covariates(table)?, vec![false; table.rows()]);
    // A learner that is fed the responses has no inputs in a missed trial either.
    if columns.is_empty() || columns.iter().any(|&column| is_response(reader, column)) {
        return Ok(is_screen);
    }
    // A column of ones may have been added to every row alike.
    let varying: Vec<Column> = columns.iter().copied().filter(|&column| varies(column, rows)).collect();
    let columns = if varying.is_empty() { columns } else { varying };
    for &row in rows {
        let has_choice = || reader.choice.is_some() && reader.is_answered(row);
        is_screen[row] = columns.iter().all(|column| column.is_missing(row)) && !has_choice();
    }
    Ok(is_screen)
}

/// Refuses rows that would be scored as trials without a response, if the table's other columns suggest that they are no trials.
pub(crate) fn check(table: &Table, reader: &Reader, kinds: &RowKinds) -> Result<()> {
    let RowKinds { answered, explained, late, unexplained } = kinds;
    if unexplained.is_empty() && late.is_empty() || answered.is_empty() {
        return Ok(());
    }
    let refuse = |column: Column, row: usize, sign: &str| {
        let advice = format!("drop such rows (`where`, `--where`), or name the misses {NO_RESPONSE}");
        let message = format!("{sign}, so this row without a response may be no trial; {advice}");
        Err(column.error(row, message).into())
    };
    let others = table.columns().filter(|&column| !is_response(reader, column));
    let filled: Vec<Column> =
        others.filter(|column| answered.iter().all(|&row| !column.is_missing(row))).collect();
    for &column in &filled {
        let is_in_a_miss =
            explained.iter().chain(late).chain(unexplained).any(|&row| !column.is_missing(row));
        if let Some(row) = other_kind(column, kinds) {
            return refuse(column, row, &format!("no trial with a response has `{}` here", column.text(row)));
        } else if let Some(&row) = unexplained.iter().find(|&&row| is_in_a_miss && column.is_missing(row))
            && !follows_response(reader, column, answered)
        {
            return refuse(column, row, "trials with and without a response have a value here");
        }
    }
    let of_trials = filled
        .into_iter()
        .filter(|&column| varies(column, answered) && !follows_response(reader, column, answered));
    let of_trials: Vec<Column> = of_trials.collect();
    match (
        of_trials.first(),
        unexplained.iter().find(|&&row| of_trials.iter().all(|column| column.is_missing(row))),
    ) {
        (Some(&column), Some(&row)) => refuse(column, row, "every trial with a response has a value here"),
        _ => Ok(()),
    }
}

/// A row without a response that has a label which no known trial has, in a column that names kinds of rows.
fn other_kind(
    column: Column,
    RowKinds { answered, explained, late, unexplained }: &RowKinds,
) -> Option<usize> {
    let of_answered: HashSet<&str> = answered.iter().map(|&row| column.text(row)).collect();
    let has_kinds = of_answered.len() <= (answered.len() / ROWS_PER_KIND).max(1);
    let of_explained: HashSet<&str> = explained.iter().map(|&row| column.text(row)).collect();
    let is_known =
        |row: &usize| [&of_answered, &of_explained].iter().any(|known| known.contains(column.text(*row)));
    let mut counts = HashMap::new();
    unexplained.iter().for_each(|&row| *counts.entry(column.text(row)).or_insert(0) += 1);

    let marks_miss = |row: usize| {
        let label = column.text(row).to_lowercase();
        let mut words = label.split(|letter: char| !letter.is_alphabetic());
        words.any(|word| WORDS_FOR_MISSES.split_whitespace().any(|own| own == word))
    };
    let is_label = |&row: &usize| {
        let is_repeated = counts.get(column.text(row)).is_some_and(|count| *count >= LEAST_OF_A_KIND);
        column.number(row).is_err() && (has_kinds || is_repeated) && !marks_miss(row)
    };
    // A number that all misses have and no response has is often a score, or a marker of the miss itself.
    let name = column.name().to_lowercase();
    let is_outcome = NAMES_OF_OUTCOMES.split_whitespace().any(|part| name.contains(part));
    let numbers_kinds =
        has_kinds && !is_outcome && (of_answered.len() == 1 || unexplained.iter().any(is_known));
    let is_new = |row: &usize| !column.is_missing(*row) && !is_known(row);
    let numbered =
        unexplained.iter().copied().filter(is_new).find(|&row| numbers_kinds && column.number(row).is_ok());
    unexplained.iter().chain(late).copied().filter(is_new).find(is_label).or(numbered)
}

fn is_response(reader: &Reader, column: Column) -> bool {
    reader.choice.iter().chain(&reader.rt).any(|response| response.name() == column.name())
}

fn varies(column: Column, rows: &[usize]) -> bool {
    let mut values = rows.iter().filter(|&&row| !column.is_missing(row)).map(|&row| column.text(row));
    values.next().is_some_and(|first| values.any(|value| value != first))
}

/// Whether a column only restates the choice or the time, so that a real miss lacks it too.
fn follows_response(reader: &Reader, column: Column, answered: &[usize]) -> bool {
    let mut by_choice = HashMap::new();
    let follows_choice = answered
        .iter()
        .all(|&row| *by_choice.entry(reader.choice_in(row)).or_insert(column.text(row)) == column.text(row));
    let follows_time = |times: Column| {
        let pairs = answered.iter().map(|&row| Some((times.number(row).ok()?, column.number(row).ok()?)));
        let Some(mut pairs) = pairs.collect::<Option<Vec<_>>>() else { return false };
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        pairs.is_sorted_by(|a, b| a.1 <= b.1)
    };
    varies(column, answered) && (follows_choice || reader.rt.is_some_and(follows_time))
}
