//! Inputs as CSV: a column `node`, or columns `node[0]`, `node[1]` and so on.

use std::collections::BTreeMap;
use std::io::{self, Write};

use csv::{ReaderBuilder, StringRecord};
use indexmap::IndexMap;
use psyforge_runtime::Inputs;

use super::without_bom;
use crate::error::quote;
use crate::{Cell, CsvWriter, TableError};

/// Reads a table whose first row names the columns, in any order. Empty rows are skipped.
pub fn inputs_from_csv(text: &str) -> Result<Inputs, TableError> {
    let text = without_bom(text);
    let mut records = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
        .filter(|record| !record.as_ref().is_ok_and(|record| cells(record).all(str::is_empty)))
        .map(|record| record.map_err(|error| TableError::new(error.to_string())));

    let header =
        records.next().ok_or_else(|| TableError::new("is empty; its first row must name nodes"))??;
    let names: Vec<&str> = cells(&header).collect();
    let nodes = columns_by_node(&names).map_err(|error| error.in_row(line_of(&header, text)))?;

    let mut tables = vec![Vec::new(); nodes.len()];
    for record in records {
        let record = record?;
        let numbers = numbers(&record, &names).map_err(|error| error.in_row(line_of(&record, text)))?;
        for (table, columns) in tables.iter_mut().zip(nodes.values()) {
            table.push(columns.iter().map(|&column| numbers[column]).collect::<Vec<_>>());
        }
    }
    Ok(nodes.keys().zip(tables).fold(Inputs::new(), |inputs, (&node, rows)| inputs.with(node, rows)))
}

/// Writes inputs as CSV. Every node needs as many rows as the others, all of one length.
pub fn write_inputs(inputs: &Inputs, writer: impl Write) -> io::Result<()> {
    let trials = inputs.iter().map(|(_, rows)| rows.len()).max().unwrap_or(0);
    let mut header = Vec::new();
    for (node, rows) in inputs.iter() {
        let width = rows.first().map_or(1, Vec::len);
        if width == 0 || rows.len() != trials || rows.iter().any(|row| row.len() != width) {
            let message = format!("the inputs of {} are not {trials} rows of one length", quote(node));
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        match (width, split_index(node)) {
            (1, (_, None)) => header.push(node.to_owned()),
            _ => header.extend((0..width).map(|index| format!("{node}[{index}]"))),
        }
    }
    let mut csv = CsvWriter::new(writer, header)?;
    for trial in 0..trials {
        csv.row(inputs.iter().flat_map(|(_, rows)| &rows[trial]).copied().map(Cell::Number))?;
    }
    csv.flush()
}

/// The cells without the spaces around them.
fn cells(record: &StringRecord) -> impl Iterator<Item = &str> {
    record.iter().map(|raw| {
        // The parser takes a quote that follows a space for part of the text.
        let unquoted = raw.trim().strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
        unquoted.filter(|_| raw.starts_with(char::is_whitespace)).unwrap_or(raw).trim()
    })
}

/// The parser places a record where the last one ended, before any empty lines.
fn line_of(record: &StringRecord, text: &str) -> usize {
    let start = record.position().map_or(0, |position| position.byte() as usize);
    let before = &text[..text.len() - text[start..].trim_start_matches(['\r', '\n']).len()];
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}

fn split_index(name: &str) -> (&str, Option<usize>) {
    let indexed = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
    match indexed.map(|(node, index)| (node, index.trim().parse())) {
        Some((node, Ok(index))) => (node.trim_end(), Some(index)),
        _ => (name, None),
    }
}

/// The positions of each node's columns, in the order of their indices.
fn columns_by_node<'h>(names: &[&'h str]) -> Result<IndexMap<&'h str, Vec<usize>>, TableError> {
    let mut nodes: IndexMap<&str, BTreeMap<Option<usize>, usize>> = IndexMap::new();
    for (column, &name) in names.iter().enumerate() {
        let (node, index) = split_index(name);
        if node.is_empty() {
            return Err(TableError::new(format!("column {} names no node", column + 1)));
        }
        let columns = nodes.entry(node).or_default();
        if columns.insert(index, column).is_some() {
            return Err(TableError::new("is given twice").in_column(name));
        }
        if columns.len() > 1 && columns.contains_key(&None) {
            let message = format!("{} has columns both with and without an index", quote(node));
            return Err(TableError::new(message).in_column(name));
        }
    }
    for (node, columns) in &nodes {
        for (expected, (index, &column)) in columns.iter().enumerate() {
            if index.is_some_and(|index| index != expected) {
                let missing = quote(&format!("{node}[{expected}]"));
                let message = format!("there is no column {missing}; indices count from 0, without gaps");
                return Err(TableError::new(message).in_column(names[column]));
            }
        }
    }
    Ok(nodes.into_iter().map(|(node, columns)| (node, columns.into_values().collect())).collect())
}

fn numbers(record: &StringRecord, names: &[&str]) -> Result<Vec<f64>, TableError> {
    if record.len() != names.len() {
        let row = quote(&cells(record).collect::<Vec<_>>().join(","));
        let (found, expected) = (record.len(), names.len());
        return Err(TableError::new(format!("{row} has {found} cells, but the header has {expected}")));
    }
    let number = |cell: &str| match cell.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        Ok(_) => Err(format!("{} is not a finite number", quote(cell))),
        Err(_) if cell.is_empty() => Err("the cell is empty".into()),
        Err(_) => Err(format!("{} is not a number", quote(cell))),
    };
    cells(record)
        .zip(names)
        .map(|(cell, name)| number(cell).map_err(|message| TableError::new(message).in_column(name)))
        .collect()
}
