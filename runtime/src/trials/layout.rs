//! Checks inputs against a model, and lays them out for a kernel.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use psyforge_backends::zeros;
use psyforge_core::graph::InputPort;

use super::{InputViews, RowsView};
use crate::{Error, Result, Simulator};

/// Keeps every index of a kernel within 31 bits.
const MOST: u64 = i32::MAX as u64;
/// About how much of the encoded inputs one thread writes at a time.
const PART_BYTES: usize = 1 << 20;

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
        simulator: &Simulator,
        inputs: &InputViews,
        count: Option<usize>,
        learning: bool,
    ) -> Result<Trials> {
        let graph = simulator.model.graph();
        if learning && !graph.learns() {
            return Err(Error::Argument(
                "nothing in the model learns: it has no learning mechanism and no optimizer".into(),
            ));
        }
        let nodes = &graph.top().inputs;
        let defaults: Vec<Vec<f64>> =
            nodes.iter().map(|&node| graph[node].default_external_input()).collect();
        let describe = |node| format!("the input to `{}`", graph.path_of(node));
        let mut given: Vec<Option<RowsView>> = vec![None; nodes.len()];
        for &(name, rows) in inputs {
            let node = graph.find_input(name).map_err(|error| Error::Inputs(error.to_string()))?;
            let path = graph.path_of(node);
            rows.check_width(&describe(node), graph[node].default_external_input().len())?;
            let slot = nodes.iter().position(|&other| other == node).map(|index| &mut given[index]);
            if slot.is_some_and(|slot| slot.replace(rows).is_some()) {
                return Err(Error::Inputs(format!("`{path}` is given inputs twice, once as `{name}`")));
            }
        }

        // A single row goes with any number of them.
        let mut counts = inputs.iter().map(|&(name, rows)| (name, rows.len())).filter(|(_, len)| *len != 1);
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

        let columns = given.iter().zip(&defaults);
        let columns =
            columns.map(|(given, default)| (given.unwrap_or(RowsView::Doubles(default, 1)), default.len()));
        let (bytes, is_finite) = interleave(simulator, &columns.collect::<Vec<_>>(), rows)?;
        // If one node has no rows, then no row of the others has been looked at.
        if !is_finite || rows == 0 {
            for ((&node, given), default) in nodes.iter().zip(&given).zip(&defaults) {
                given.map_or(Ok(()), |rows| {
                    rows.check_finite(&describe(node), default.len(), simulator.options.real())
                })?;
            }
        }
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

/// Encodes so many rows, each with the numbers of every node in turn, and says whether all the numbers are finite.
///
/// `columns` has the rows and the width of each node. A node with one row has that in every row.
fn interleave(simulator: &Simulator, columns: &[(RowsView, usize)], rows: usize) -> Result<(Vec<u8>, bool)> {
    let real = simulator.options.real();
    let row_bytes = columns.iter().map(|(_, width)| width * real.bytes()).sum::<usize>();
    let (mut bytes, is_finite) = (zeros(rows * row_bytes, "the inputs")?, AtomicBool::new(true));
    if row_bytes > 0 {
        let part_rows = PART_BYTES.div_ceil(row_bytes);
        let parts = (0..).step_by(part_rows).zip(bytes.chunks_mut(part_rows * row_bytes));
        simulator.kernels.device.for_each_part(parts.collect(), |(first, part): (usize, &mut [u8])| {
            for (row, into) in (first..).zip(part.chunks_exact_mut(row_bytes)) {
                let mut start = 0;
                for &(view, width) in columns {
                    if !view.encode_row(row.min(view.len() - 1), width, real, &mut into[start..]) {
                        is_finite.store(false, Relaxed);
                    }
                    start += width * real.bytes();
                }
            }
            Ok(())
        })?;
    }
    Ok((bytes, is_finite.into_inner()))
}
