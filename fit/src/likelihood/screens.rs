//! Tells trials without a response from rows that are no trials at all, such as screens of instructions.

use std::collections::{HashMap, HashSet};

use psyforge_formats::{Column, Table};
use psyforge_runtime::Result;

use super::expand;
use super::reader::{NO_RESPONSE, Reader};
use crate::Problem;

/// A column of labels names kinds of rows if each label has this many trials, on average.
const ROWS_PER_KIND: usize = 10;
/// Parts of the labels with which experiment software marks a miss.
const WORDS_FOR_MISSES: [&str; 14] = [
    "miss",
    "time",
    "slow",
    "late",
    "omi",
    "false",
    "incorrect",
    "wrong",
    "error",
    "fail",
    "no_",
    "no ",
    "nores",
    "nogo",
];

/// For each row of the table, whether it is among `rows` and has neither a response nor a condition.
pub(super) fn find(problem: &Problem, table: &Table, reader: &Reader, rows: &[usize]) -> Result<Vec<bool>> {
    let (columns, mut is_screen) =
        (expand(table, &problem.covariates().collect::<Vec<_>>())?, vec![false; table.rows()]);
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

/// Refuses rows that would be scored as trials without a response, if the table's other columns cast doubt on that.
///
/// `answered` are the rows with a response, `explained` the known misses, and `doubtful` the other rows without one.
pub(super) fn check(
    table: &Table,
    reader: &Reader,
    [answered, explained, doubtful]: &[Vec<usize>; 3],
) -> Result<()> {
    if doubtful.is_empty() || answered.is_empty() {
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
        let is_in_a_miss = explained.iter().chain(doubtful).any(|&row| !column.is_missing(row));
        if let Some(row) = other_kind(column, answered, explained, doubtful) {
            return refuse(column, row, &format!("no trial with a response has `{}` here", column.text(row)));
        } else if let Some(&row) = doubtful.iter().find(|&&row| is_in_a_miss && column.is_missing(row))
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
        doubtful.iter().find(|&&row| of_trials.iter().all(|column| column.is_missing(row))),
    ) {
        (Some(&column), Some(&row)) => refuse(column, row, "every trial with a response has a value here"),
        _ => Ok(()),
    }
}

/// A doubtful row with a label that no known trial has, in a column that names kinds of rows.
fn other_kind(column: Column, answered: &[usize], explained: &[usize], doubtful: &[usize]) -> Option<usize> {
    let mut known: HashSet<&str> = answered.iter().map(|&row| column.text(row)).collect();
    if known.len() > (answered.len() / ROWS_PER_KIND).max(1) {
        return None;
    }
    known.extend(explained.iter().map(|&row| column.text(row)));
    let marks_miss =
        |text: &str| ["no", "nr"].contains(&text) || WORDS_FOR_MISSES.iter().any(|word| text.contains(word));
    doubtful.iter().copied().find(|&row| {
        let is_label = !column.is_missing(row) && column.number(row).is_err();
        is_label && !known.contains(column.text(row)) && !marks_miss(&column.text(row).to_lowercase())
    })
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
