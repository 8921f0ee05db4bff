//! Finds a table in a text: its separator, its header and its rows.

use std::cmp::Reverse;

use csv::{ReaderBuilder, Trim};

use super::notation::is_numeral;
use super::{NOT_UNICODE, Table, without_bom};
use crate::TableError;
use crate::error::quote;
use crate::results::unguarded;

/// In order of preference.
const SEPARATORS: [u8; 4] = *b",\t;|";
/// How far down a header may stand.
const MOST_TITLE_ROWS: usize = 100;
const MOST_CELLS: usize = 50_000_000;

/// A row that is not empty.
struct Record {
    line: usize,
    cells: Vec<String>,
}

/// The header is the first row with the most names that `is_expected` takes, under any separator.
pub(crate) fn parse(text: &str, is_expected: &dyn Fn(&str) -> bool) -> Result<Table, TableError> {
    let text = without_bom(text);
    // Spaces also stand within names, so they separate only if nothing else does.
    let (separator, line) = (find_header(text, &SEPARATORS, is_expected))
        .or_else(|| find_header(text, b" ", is_expected))
        .or_else(|| find_header(text, &SEPARATORS, &|name| !name.is_empty() && !is_numeral(name)))
        .unwrap_or((b',', 0));
    let mut records = records(text, separator).skip_while(|record| record.line < line);
    let header =
        records.next().ok_or_else(|| TableError::new("is empty; its first row must name the columns"))?;
    if header.cells.iter().all(|name| name.is_empty() || name.contains(char::REPLACEMENT_CHARACTER)) {
        return Err(TableError::new(NOT_UNICODE));
    }

    let width = filled(&header.cells);
    let (mut columns, mut lines) = (vec![Vec::new(); width], Vec::new());
    // Files that were joined end to end repeat their header.
    for Record { line, cells } in records.filter(|record| record.cells != header.cells) {
        if let Some(cell) = cells.iter().find(|cell| swallows_rows(cell, width, separator)) {
            let message = format!("the quote before {} is not closed in its row", quote(cell));
            return Err(TableError::new(message).in_row(line));
        } else if (lines.len() + 1) * header.cells.len() > MOST_CELLS {
            return Err(TableError::new(format!("has more than {MOST_CELLS} cells")));
        } else if cells.len() < width || filled(&cells) > header.cells.len() {
            return Err(ragged(&cells, width, separator).in_row(line));
        } else if filled(&cells) > width {
            columns.resize(header.cells.len(), vec![String::new(); lines.len()]);
        }
        let mut cells = cells.into_iter();
        columns.iter_mut().for_each(|column| column.push(cells.next().unwrap_or_default()));
        lines.push(line);
    }
    let names = header.cells[..columns.len()].iter().map(|name| unguarded(name).to_owned()).collect();
    Ok(Table::new(names, columns, Some(header.line), lines, separator == b';'))
}

/// A separator and the line of the header, unless no row has an expected name.
fn find_header(text: &str, separators: &[u8], is_expected: &dyn Fn(&str) -> bool) -> Option<(u8, usize)> {
    let candidates = separators.iter().flat_map(|&separator| {
        records(text, separator).take(MOST_TITLE_ROWS).map(move |record| {
            let names = record.cells.iter().filter(|name| is_expected(unguarded(name))).count();
            (names, record.line, separator)
        })
    });
    let best =
        candidates.filter(|&(names, ..)| names > 0).min_by_key(|&(names, line, _)| (Reverse(names), line));
    best.map(|(_, line, separator)| (separator, line))
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = Record> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::None).delimiter(separator);
    let (mut counted, mut line) = (0, 1);
    // Text in memory cannot fail to be read.
    let records = builder.from_reader(text.as_bytes()).into_records().flatten().map(move |record| {
        // The parser places a record where the last one ended, before any empty lines.
        let after_last = record.position().map_or(counted, |position| position.byte() as usize);
        let start = text.len() - text[after_last..].trim_start_matches(['\r', '\n']).len();
        let passed = &text[std::mem::replace(&mut counted, start)..start];
        line += passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count();
        let cells = record.iter().filter(|raw| separator != b' ' || !raw.is_empty());
        Record { line, cells: cells.map(|raw| tidy(raw).to_owned()).collect() }
    });
    let is_fence = |cells: &[String]| filled(cells) == 1 && cells[0].starts_with("```");
    records.filter(move |record| filled(&record.cells) > 0 && !is_fence(&record.cells))
}

/// Whether a cell has more lines, and the separators that those would have as rows.
fn swallows_rows(cell: &str, width: usize, separator: u8) -> bool {
    let rows = cell.split(['\r', '\n']).skip(1).filter(|line| !line.trim().is_empty()).count();
    rows > 0 && cell.matches(char::from(separator)).count() >= rows * (width - 1)
}

/// The parser takes a quote that follows a space for part of the text.
fn tidy(raw: &str) -> &str {
    let unquoted = raw.trim().strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
    unquoted.filter(|_| raw.starts_with(char::is_whitespace)).unwrap_or(raw).trim()
}

/// The number of cells up to the last that is not empty.
fn filled(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

fn ragged(cells: &[String], width: usize, separator: u8) -> TableError {
    let (row, found) = (quote(&cells.join(&char::from(separator).to_string())), cells.len());
    let advice =
        if separator == b',' && found > width { "; a decimal comma needs quotes around it" } else { "" };
    TableError::new(format!("{row} has {found} cells, but the header has {width}{advice}"))
}
