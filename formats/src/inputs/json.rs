//! Inputs as JSON: `{"node": [row, ...]}`.

use std::fmt;

use indexmap::IndexMap;
use psyforge_runtime::Inputs;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::Value;

use crate::TableError;
use crate::error::quote;
use crate::table::without_bom;

/// Reads an object with a list of rows for each node.
///
/// A row is a number, a list of numbers, or a list with one of those for each input port.
pub fn inputs_from_json(text: &str) -> Result<Inputs, TableError> {
    let text = without_bom(text);
    let Nodes(nodes) = serde_json::from_str(text).map_err(|error| syntax_error(&error, text))?;
    nodes.iter().try_fold(Inputs::new(), |inputs, (node, value)| {
        Ok(inputs.with(node, rows(value).map_err(|error| error.in_column(node))?))
    })
}

fn syntax_error(error: &serde_json::Error, text: &str) -> TableError {
    const LEAD: usize = 20;
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let start = (0..=error.column().saturating_sub(LEAD)).rev().find(|&at| line.is_char_boundary(at));
    match line[start.unwrap_or(0)..].trim() {
        "" => TableError::new(error.to_string()),
        near => TableError::new(format!("{error}, near {}", quote(near))),
    }
}

fn rows(value: &Value) -> Result<Vec<Vec<f64>>, TableError> {
    const PORTS_AND_UNITS: usize = 2;
    let rows = value.as_array().ok_or_else(|| unexpected(value, "a list with a row for each trial"))?;
    let row = |(index, value)| {
        let mut numbers = Vec::new();
        flatten(value, PORTS_AND_UNITS, &mut numbers).map_err(|error| error.in_row(index + 1))?;
        Ok(numbers)
    };
    rows.iter().enumerate().map(row).collect()
}

/// Appends the numbers in lists that nest at most `depth` deep.
fn flatten(value: &Value, depth: usize, numbers: &mut Vec<f64>) -> Result<(), TableError> {
    match value {
        Value::Array(items) if depth > 0 && !items.is_empty() => {
            items.iter().try_for_each(|item| flatten(item, depth - 1, numbers))
        }
        _ => value.as_f64().map(|number| numbers.push(number)).ok_or_else(|| unexpected(value, "a number")),
    }
}

fn unexpected(value: &Value, expected: &str) -> TableError {
    TableError::new(format!("{} is not {expected}", quote(&value.to_string())))
}

/// An object that refuses a repeated key, where a plain map would keep the last.
struct Nodes(IndexMap<String, Value>);

impl<'de> Deserialize<'de> for Nodes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Nodes, D::Error> {
        deserializer.deserialize_map(Nodes(IndexMap::new()))
    }
}

impl<'de> Visitor<'de> for Nodes {
    type Value = Nodes;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a list of rows for each node")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Nodes, A::Error> {
        while let Some(node) = map.next_key::<String>()? {
            if self.0.contains_key(&node) {
                return Err(A::Error::custom(format!("the key {} is given twice", quote(&node))));
            }
            self.0.insert(node, map.next_value()?);
        }
        Ok(self)
    }
}
