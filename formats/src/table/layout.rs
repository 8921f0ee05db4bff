//! Finds a table in a text: its separator, its header and its rows.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::notation::is_numeral;
use super::records::{BLANKS, Record, filled, records};
use super::{NOT_UNICODE, Table, fold, without_bom};
use crate::TableError;
use crate::error::quote;
use crate::results::unguarded;

/// In order of preference.
const SEPARATORS: [u8; 4] = *b",\t;|";
/// How far down a header may stand.
const MOST_TITLE_ROWS: usize = 100;
const MOST_CELLS: usize = 50_000_000;
/// Marks a header in the files of fast-dm and of NumPy, where it also marks comments.
const HEADER_MARK: char = '#';
/// Parts of the names of columns that count the rows.
const COUNTER_NAMES: [&str; 9] = ["trial", "index", "row", "count", "num", "nr", "step", "time", "#"];

type IsExpected<'a> = &'a dyn Fn(&str) -> bool;

/// The header is the first row with the most names that `is_expected` takes, under any separator.
pub(crate) fn parse(text: &str, is_expected: IsExpected) -> Result<Table, TableError> {
    let text = without_bom(text);
    // Spaces also stand within names, so they separate only if nothing else does.
    let (separator, line) = (find_header(text, &SEPARATORS, is_expected))
        .or_else(|| find_header(text, &[BLANKS], is_expected))
        .or_else(|| find_header(text, &SEPARATORS, &|name| !name.is_empty() && !is_numeral(name)))
        .unwrap_or((b',', 0));
    let layout = Layout::new(text, separator, line, false, is_expected)?;
    // Between single spaces, as R writes them, a cell can be empty.
    let single = (separator == BLANKS).then(|| Layout::new(text, separator, line, true, is_expected).ok());
    let single = single.flatten().filter(|single| single.names == layout.names && single.is_even());
    single.unwrap_or(layout).table(is_expected)
}

/// A separator and the line of the header, unless no row has an expected name.
fn find_header(text: &str, separators: &[u8], is_expected: IsExpected) -> Option<(u8, usize)> {
    let candidates = separators.iter().flat_map(|&separator| {
        records(text, separator, false).take(MOST_TITLE_ROWS).map(move |record| {
            let names = names(&record.cells, is_expected).iter().filter(|name| is_expected(name)).count();
            (names, record.line, separator)
        })
    });
    let best =
        candidates.filter(|&(names, ..)| names > 0).min_by_key(|&(names, line, _)| (Reverse(names), line));
    best.map(|(_, line, separator)| (separator, line))
}

/// The names in a header's cells, without a mark in front of the first. A mark that is a cell of its own stays.
fn names(cells: &[String], is_expected: IsExpected) -> Vec<String> {
    let mut names: Vec<String> = cells.iter().map(|name| unguarded(name).to_owned()).collect();
    if let Some(rest) = names[0].strip_prefix(HEADER_MARK)
        && !rest.is_empty()
        && (is_expected(rest.trim()) || rest.starts_with(' ') && !is_expected(&names[0]))
    {
        names[0] = rest.trim().into();
    }
    names
}

/// A text whose separator and header are known.
struct Layout<'a> {
    text: &'a str,
    separator: u8,
    is_single: bool,
    header: Record,
    names: Vec<String>,
}

impl<'a> Layout<'a> {
    fn new(
        text: &'a str,
        separator: u8,
        line: usize,
        is_single: bool,
        is_expected: IsExpected,
    ) -> Result<Layout<'a>, TableError> {
        let header = records(text, separator, is_single).find(|record| record.line >= line);
        let header =
            header.ok_or_else(|| TableError::new("is empty; its first row must name the columns"))?;
        if header.cells.iter().all(|name| name.is_empty() || name.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(TableError::new(NOT_UNICODE));
        }
        let mut layout =
            Layout { text, separator, is_single, names: names(&header.cells, is_expected), header };
        if layout.names[0] == HEADER_MARK.to_string()
            && layout.rows().all(|row| row.cells.len() < layout.names.len())
        {
            layout.names.remove(0);
        }
        Ok(layout)
    }

    fn rows(&self) -> impl Iterator<Item = Record> {
        let is_marked = |record: &Record| record.cells[0].starts_with(HEADER_MARK);
        let is_comment = move |record: &Record| {
            is_marked(&self.header) && is_marked(record) && !is_numeral(&record.cells[0][1..])
        };
        // Files that were joined end to end repeat their header.
        records(self.text, self.separator, self.is_single).filter(move |record| {
            record.line > self.header.line && record.cells != self.header.cells && !is_comment(record)
        })
    }

    /// Whether all rows start with a cell and have as many as the header, or all have one more and a number first.
    fn is_even(&self) -> bool {
        let has = |len: usize| self.rows().all(|row| row.cells.len() == len && !row.cells[0].is_empty());
        has(self.names.len()) || has(self.names.len() + 1) && self.rows().all(|row| is_numeral(&row.cells[0]))
    }

    /// Whether the rows' cells at a position are whole numbers that rise.
    fn counts_up(&self, position: usize) -> bool {
        let mut last = None;
        self.rows().all(|row| {
            let number = row.cells.get(position).and_then(|cell| cell.parse::<u64>().ok());
            std::mem::replace(&mut last, number) < number
        })
    }

    /// Whether each row starts with a cell that the header has no name for: an indent, or R's name for the row.
    fn has_row_names(&self, is_expected: IsExpected) -> Result<bool, TableError> {
        let width = self.names.len();
        if self.rows().next().is_none() || !self.rows().all(|row| row.cells.len() == width + 1) {
            return Ok(false);
        }
        let is_empty = |position: usize| self.rows().all(|row| row.cells[position].is_empty());
        let ends_empty = is_empty(width);
        if is_empty(0) {
            return Ok(!ends_empty && !self.names[0].is_empty());
        } else if ends_empty && is_expected(&self.names[width - 1]) {
            return Ok(false);
        }
        let mut seen = HashSet::new();
        let is_distinct = self.rows().all(|mut row| seen.insert(row.cells.swap_remove(0)));
        let is_quoted = self.rows().all(|row| row.is_quoted_as_by_r);
        let is_distinct = is_distinct || is_quoted && self.is_repeated();
        let names_counter = COUNTER_NAMES.iter().any(|part| fold(&self.names[0]).contains(part));
        let counts_up = self.counts_up(0);
        if ends_empty {
            // The other reading is a separator after each row.
            let is_measure = |cell: &str| is_numeral(cell) && cell.parse::<i64>().is_err();
            let may_be_names = is_distinct && !self.rows().all(|row| is_measure(&row.cells[0]));
            let is_counter = names_counter && counts_up && !self.counts_up(1);
            return match is_quoted && is_distinct && self.rows().all(|row| is_numeral(&row.cells[0])) {
                false if may_be_names && !is_counter => Err(self.ambiguity()),
                has_row_names => Ok(has_row_names),
            };
        }
        // The other readings are decimal commas, and a last column without a name.
        let may_be_split =
            self.separator == b',' && !self.rows().any(|row| row.cells.iter().any(|cell| cell.contains('.')));
        match is_quoted {
            true => Ok(is_distinct),
            false if may_be_split || !is_distinct => Ok(false),
            false if !counts_up || names_counter && !self.counts_up(1) => Err(self.ambiguity()),
            false => Ok(true),
        }
    }

    /// Whether several files were joined, each of which names its rows afresh.
    fn is_repeated(&self) -> bool {
        records(self.text, self.separator, self.is_single)
            .filter(|record| record.cells == self.header.cells)
            .count()
            > 1
    }

    fn ambiguity(&self) -> TableError {
        TableError::new(format!(
            "each row has one cell more than the header, so its first could be {} or, as R writes it, the row's name; \
             give every column a name",
            quote(&self.names[0])
        ))
        .in_row(self.header.line)
    }

    fn table(self, is_expected: IsExpected) -> Result<Table, TableError> {
        let (skipped, separator) = (usize::from(self.has_row_names(is_expected)?), self.separator);
        let (width, most) = (filled(&self.names), self.names.len());
        let (mut columns, mut lines) = (vec![Vec::new(); width], Vec::new());
        for Record { line, mut cells, .. } in self.rows() {
            cells.drain(..skipped);
            if let Some(cell) = cells.iter().find(|cell| swallows_rows(cell, width, separator)) {
                let message = format!("the quote before {} is not closed in its row", quote(cell));
                return Err(TableError::new(message).in_row(line));
            } else if (lines.len() + 1) * most > MOST_CELLS {
                return Err(TableError::new(format!("has more than {MOST_CELLS} cells")));
            } else if cells.len() < width || filled(&cells) > most {
                return Err(ragged(&cells, width, separator).in_row(line));
            } else if filled(&cells) > width {
                columns.resize(most, vec![String::new(); lines.len()]);
            }
            let mut cells = cells.into_iter();
            columns.iter_mut().for_each(|column| column.push(cells.next().unwrap_or_default()));
            lines.push(line);
        }
        let names = self.names[..columns.len()].to_vec();
        Ok(Table::new(names, columns, Some(self.header.line), lines, separator == b';'))
    }
}

/// Whether a cell has more lines, and the separators that those would have as rows.
fn swallows_rows(cell: &str, width: usize, separator: u8) -> bool {
    let rows = cell.split(['\r', '\n']).skip(1).filter(|line| !line.trim().is_empty()).count();
    rows > 0 && cell.matches(char::from(separator)).count() >= rows * width.saturating_sub(1)
}

fn ragged(cells: &[String], width: usize, separator: u8) -> TableError {
    let (row, found) = (quote(&cells.join(&char::from(separator).to_string())), cells.len());
    let advice =
        if separator == b',' && found > width { "; a decimal comma needs quotes around it" } else { "" };
    TableError::new(format!("{row} has {found} cells, but the header has {width}{advice}"))
}
