//! Inputs as a table: a column `node`, or columns `node[0]`, `node[1]` and so on.

use std::collections::BTreeMap;
use std::io::{self, Write};

use indexmap::IndexMap;
use psyforge_core::Model;
use psyforge_core::graph::{Graph, InputPort, MechanismId};
use psyforge_runtime::Inputs;

use crate::error::quote;
use crate::results::CsvWriter;
use crate::table::{fold, is_numeral, parse_with};
use crate::{Cell, Column, Table, TableError};

/// Reads a table whose columns, in any order, are all nodes.
pub fn inputs_from_csv(text: &str) -> Result<Inputs, TableError> {
    let table = parse_with(text, &|name| !name.is_empty() && !is_numeral(name))?;
    if let Some(position) = table.columns().position(|column| split_index(column.name()).0.is_empty()) {
        return Err(table.header_error(format!("column {} names no node", position + 1)));
    }
    gather(&table, table.columns().map(|column| (split_index(column.name()).0.to_owned(), column)))
}

pub(super) fn inputs_for(model: &Model, text: &str) -> Result<(Inputs, Vec<String>), TableError> {
    let graph = model.graph();
    let node_of = |name: &str| find_node(graph, split_index(name).0);
    let table = parse_with(text, &|name| !is_numeral(name) && node_of(name).is_some())?;
    let columns: Vec<_> = table.columns().map(|column| (node_of(column.name()), column)).collect();
    let is_fed = |&node: &MechanismId| {
        let takes_input = graph[node].input_ports.iter().any(InputPort::has_own_input);
        !takes_input || columns.iter().any(|(fed, _)| *fed == Some(node))
    };
    let unknown = columns.iter().filter(|(node, column)| node.is_none() && !column.name().is_empty());
    let unknown: Vec<&str> = unknown.map(|(_, column)| column.name()).collect();
    // While a node lacks its inputs, a column that is no node may be that one, misspelt.
    if !graph.top().inputs.iter().all(is_fed) {
        if let Some(error) = unknown.iter().find_map(|name| graph.find_input(split_index(name).0).err()) {
            return Err(table.header_error(error.to_string()));
        } else if let Some(position) = columns.iter().position(|(node, _)| node.is_none()) {
            return Err(table.header_error(format!("column {} names no node", position + 1)));
        }
    }
    let warnings =
        unknown.iter().map(|name| format!("the column {} is no input node, so it is left out", quote(name)));
    let known = columns.iter().filter_map(|&(node, column)| Some((graph.path_of(node?).to_string(), column)));
    Ok((gather(&table, known)?, warnings.collect()))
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
    let mut csv = CsvWriter::new(writer, b',', &header);
    for trial in 0..trials {
        csv.row(inputs.iter().flat_map(|(_, rows)| &rows[trial]).copied().map(Cell::Number))?;
    }
    csv.flush()
}

/// The input node of this name or, if there is none, the only one of this name in another letter case.
fn find_node(graph: &Graph, name: &str) -> Option<MechanismId> {
    let name = Some(name).filter(|name| !name.is_empty())?;
    graph.find_input(name).ok().or_else(|| {
        let mut alike = graph.top().inputs.iter().copied().filter(|&node| {
            let path = graph.path_of(node);
            [path.name(), &path.to_string()].iter().any(|own| fold(own) == fold(name))
        });
        alike.next().filter(|_| alike.next().is_none())
    })
}

fn split_index(name: &str) -> (&str, Option<usize>) {
    let indexed = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
    match indexed.map(|(node, index)| (node, index.trim().parse())) {
        Some((node, Ok(index))) => (node.trim_end(), Some(index)),
        _ => (name, None),
    }
}

/// Reads each node's columns, in the order of their indices.
fn gather<'t>(
    table: &Table,
    columns: impl Iterator<Item = (String, Column<'t>)>,
) -> Result<Inputs, TableError> {
    let refuse = |column: Column, message: String| Err(table.header_error(message).in_column(column.name()));
    let mut nodes: IndexMap<String, BTreeMap<Option<usize>, Column>> = IndexMap::new();
    for (node, column) in columns {
        let units = nodes.entry(node.clone()).or_default();
        if units.insert(split_index(column.name()).1, column).is_some() {
            return refuse(column, "is given twice".into());
        } else if units.len() > 1 && units.contains_key(&None) {
            return refuse(column, format!("{} has columns both with and without an index", quote(&node)));
        }
    }
    let mut inputs = Inputs::new();
    for (node, units) in nodes {
        let gap = units
            .iter()
            .enumerate()
            .find(|(expected, (index, _))| index.is_some_and(|index| index != *expected));
        if let Some((expected, (_, &column))) = gap {
            let missing = quote(&format!("{node}[{expected}]"));
            return refuse(
                column,
                format!("there is no column {missing}; indices count from 0, without gaps"),
            );
        }
        let row = |row| units.values().map(|column| column.number(row)).collect::<Result<Vec<f64>, _>>();
        inputs = inputs.with(node, (0..table.rows()).map(row).collect::<Result<Vec<_>, _>>()?);
    }
    Ok(inputs)
}
