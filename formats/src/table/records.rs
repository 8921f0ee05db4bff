//! Splits a text into rows of cells.

use csv::{ReaderBuilder, Trim};

/// Stands for any mixture of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// A row that is not empty.
#[derive(Clone)]
pub(super) struct Record {
    pub line: usize,
    pub cells: Vec<String>,
    /// Whether its first cell is in quotes and some other is not, as R writes a row's name and then its numbers.
    pub is_quoted_as_by_r: bool,
}

impl Record {
    /// `text` starts where the row does.
    fn new(line: usize, cells: Vec<String>, text: &str) -> Record {
        let quotes =
            || text.split(['\r', '\n']).next().unwrap_or_default().replace("\"\"", "").matches('"').count();
        let is_quoted_as_by_r =
            text.starts_with('"') && quotes() < 2 * cells.iter().filter(|cell| !cell.is_empty()).count();
        Record { line, cells, is_quoted_as_by_r }
    }
}

/// With `BLANKS`, a run of them is one separator unless each `is_single`.
pub(super) fn records(text: &str, separator: u8, is_single: bool) -> Box<dyn Iterator<Item = Record> + '_> {
    let all: Box<dyn Iterator<Item = Record>> = match separator == BLANKS && !is_single {
        true => Box::new(between_blanks(text)),
        false => Box::new(between_separators(text, separator)),
    };
    let is_fence = |cells: &[String]| filled(cells) == 1 && cells[0].starts_with("```");
    Box::new(all.filter(move |record| filled(&record.cells) > 0 && !is_fence(&record.cells)))
}

fn between_separators(text: &str, separator: u8) -> impl Iterator<Item = Record> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::None).delimiter(separator);
    let (mut counted, mut line) = (0, 1);
    // Text in memory cannot fail to be read.
    builder.from_reader(text.as_bytes()).into_records().flatten().map(move |record| {
        // The parser places a record where the last one ended, before any empty lines.
        let after_last = record.position().map_or(counted, |position| position.byte() as usize);
        let start = text.len() - text[after_last..].trim_start_matches(['\r', '\n']).len();
        line += line_breaks(&text[std::mem::replace(&mut counted, start)..start]);
        let cells = record.iter().map(|raw| tidy(raw).to_owned()).collect();
        Record::new(line, cells, &text[start..])
    })
}

/// The CSV parser cannot do this: it has one separator, and does not tell `""` from the gap between two spaces.
fn between_blanks(text: &str) -> impl Iterator<Item = Record> {
    let (mut rest, mut line) = (text, 1);
    std::iter::from_fn(move || {
        let before = Some(rest).filter(|rest| !rest.is_empty())?;
        rest = rest.trim_start_matches([' ', '\t']);
        let (start, mut cells) = (rest, Vec::new());
        while !rest.is_empty() && !rest.starts_with(['\r', '\n']) {
            let (cell, after) = first_word(rest);
            cells.push(cell);
            rest = after.trim_start_matches([' ', '\t']);
        }
        rest = rest.trim_start_matches(['\r', '\n']);
        let record = Record::new(line, cells, start);
        line += line_breaks(&before[..before.len() - rest.len()]);
        Some(record)
    })
}

/// A word or a quoted text, and what follows it. Within quotes, R writes a quote as `\"` and others as `""`.
fn first_word(text: &str) -> (String, &str) {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (word, rest) = text.split_at(text.find([' ', '\t', '\r', '\n']).unwrap_or(text.len()));
        return (word.into(), rest);
    };
    let mut cell = String::new();
    while let Some((part, after)) = rest.split_once('"') {
        let ends_cell = after.is_empty() || after.starts_with([' ', '\t', '\r', '\n']);
        rest = match (part.strip_suffix('\\'), ends_cell) {
            (Some(unescaped), _) => {
                cell.push_str(unescaped);
                after
            }
            (None, true) => return ((cell + part).trim().into(), after),
            (None, false) => {
                cell.push_str(part);
                after.strip_prefix('"').unwrap_or(after)
            }
        };
        cell.push('"');
    }
    (cell + rest, "")
}

fn line_breaks(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

/// The parser takes a quote that follows a space for part of the text.
fn tidy(raw: &str) -> &str {
    let unquoted = raw.trim().strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
    unquoted.filter(|_| raw.starts_with(char::is_whitespace)).unwrap_or(raw).trim()
}

/// The number of cells up to the last that is not empty.
pub(super) fn filled(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}
