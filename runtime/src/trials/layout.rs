//! Checks inputs against a model, and lays them out for a kernel.

use psyforge_core::graph::{Graph, InputPort};
use psyforge_ir::Type;
use psyforge_lower::abi;

use crate::{Error, Inputs, Result};

/// Keeps every index of a kernel within 31 bits.
const MOST: u64 = i32::MAX as u64;

/// The trials of a job.
#[derive(Clone, Debug)]
pub(crate) struct Trials {
    pub count: u32,
    /// Rows of inputs, which repeat or are cut to fit `count`.
    pub rows: u32,
    pub bytes: Vec<u8>,
    pub learning: bool,
    pub warnings: Vec<String>,
}

impl Trials {
    pub(crate) fn new(
        graph: &Graph,
        inputs: &Inputs,
        count: Option<usize>,
        learning: bool,
        real: Type,
    ) -> Result<Trials> {
        if learning && !graph.learns() {
            return Err(Error::Argument(
                "nothing in the model learns: it has no learning mechanism and no optimizer".into(),
            ));
        }
        let nodes = &graph.top().inputs;
        let mut given: Vec<Option<&[Vec<f64>]>> = vec![None; nodes.len()];
        for (name, rows) in inputs.iter() {
            let node = graph.find_input(name).map_err(|error| Error::Inputs(error.to_string()))?;
            let path = graph.path_of(node);
            check_rows(
                &format!("the input to `{path}`"),
                rows,
                graph[node].default_external_input().len(),
                real,
            )?;
            let slot = nodes.iter().position(|&other| other == node).map(|index| &mut given[index]);
            if slot.is_some_and(|slot| slot.replace(rows).is_some()) {
                return Err(Error::Inputs(format!("`{path}` is given inputs twice, once as `{name}`")));
            }
        }

        // A single row goes with any number of them.
        let mut counts = inputs.iter().map(|(name, rows)| (name, rows.len())).filter(|(_, len)| *len != 1);
        let (first, rows) = counts.next().unwrap_or(("", 1));
        if let Some((other, len)) = counts.find(|(_, len)| *len != rows) {
            return Err(Error::Inputs(format!(
                "`{first}` has inputs for {rows} trials, but `{other}` for {len}"
            )));
        }
        let count = count.unwrap_or(rows);
        if rows == 0 && count > 0 {
            return Err(Error::Inputs(format!("`{first}` has no rows of input to fill {count} trials with")));
        }
        if count as u64 > MOST || (rows * graph.input_width()) as u64 > MOST {
            return Err(Error::Argument(format!(
                "a job has at most {MOST} trials, and as many numbers of input"
            )));
        }

        let defaults: Vec<Vec<f64>> =
            nodes.iter().map(|&node| graph[node].default_external_input()).collect();
        let row = |row: usize| {
            given
                .iter()
                .zip(&defaults)
                .map(move |(given, default)| given.map_or(default, |rows| &rows[row % rows.len()]))
        };
        let mut bytes = Vec::with_capacity(rows * graph.input_width() * real.bytes());
        (0..rows).flat_map(row).for_each(|numbers| abi::encode_onto(&mut bytes, real, numbers));
        let left_out = nodes.iter().zip(&given).filter(|&(&node, given)| {
            let is_used = graph[node].input_ports.iter().any(InputPort::has_own_input)
                && (learning || !graph[node].serves_learning);
            given.is_none() && is_used
        });
        let warnings = left_out.map(|(&node, _)| {
            format!("`{}` was given no input, so it gets its default", graph.path_of(node))
        });
        Ok(Trials { count: count as u32, rows: rows as u32, bytes, learning, warnings: warnings.collect() })
    }
}

/// Refuses rows of the wrong length, and numbers that are not finite in the type `real`.
fn check_rows(what: &str, rows: &[Vec<f64>], width: usize, real: Type) -> Result<()> {
    for (trial, row) in rows.iter().enumerate() {
        if row.len() != width {
            return Err(Error::Inputs(format!(
                "{what} in trial {trial} has {} numbers, but needs {width}",
                row.len()
            )));
        }
        let is_finite =
            |number: f64| if real == Type::F32 { (number as f32).is_finite() } else { number.is_finite() };
        if let Some(index) = row.iter().position(|&number| !is_finite(number)) {
            let number = row[index];
            return Err(Error::Inputs(format!(
                "{what} in trial {trial} has {number:?} at index {index}, which is not a finite {real}"
            )));
        }
    }
    Ok(())
}
