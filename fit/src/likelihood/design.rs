//! Which trials are simulated, and in what order.

use std::collections::BTreeMap;
use std::sync::Arc;

use psyforge_formats::{Column, Table};
use psyforge_runtime::responses::{Experiment, Protocol};
use psyforge_runtime::{Inputs, Result, Simulator};

use super::bindings::{Bindings, Source};
use crate::{Problem, refuse};

/// The experiment that stands for some rows of a table.
#[derive(Debug)]
pub(super) struct Design {
    pub experiment: Experiment,
    /// For each row of the table, the row of the experiment that stands for it, if one does.
    pub conditions: Vec<Option<usize>>,
    /// The varied parameters, by row of the experiment.
    sources: Vec<Source>,
    /// All that was read from the table.
    pub contents: Vec<u64>,
}

/// How trials are laid out.
pub(super) enum Order<'a> {
    /// As they came.
    InSequence,
    /// Each distinct condition once, among the rows for which this is true.
    ByCondition(&'a [bool]),
}

impl Design {
    pub(super) fn new(
        simulator: Arc<Simulator>,
        protocol: Protocol,
        problem: &Problem,
        (table, rows): (&Table, &[usize]),
        bindings: &Bindings,
        order: Order,
    ) -> Result<Design> {
        let nodes = input_columns(&simulator, problem, table)?;
        let read = |trial: usize| {
            let numbers =
                nodes.iter().flat_map(|(_, columns)| columns).map(|column| column.number(rows[trial]));
            let inputs = numbers.map(|number| Ok((number? + 0.0).to_bits()));
            inputs
                .chain(bindings.sources.iter().map(|sources| Ok(sources[trial].bits())))
                .collect::<Result<Vec<u64>>>()
        };
        // Each row of the experiment, as all that sets it and a trial that it stands for.
        let (simulated, conditions, starts): (Vec<_>, Vec<_>, _) = match order {
            Order::InSequence => {
                let simulated =
                    (0..rows.len()).map(|trial| Ok((read(trial)?, trial))).collect::<Result<Vec<_>>>()?;
                (simulated, (0..rows.len()).map(Some).collect(), sequence_starts(problem, table, rows)?)
            }
            Order::ByCondition(wanted) => {
                let keys = (0..rows.len()).map(|trial| wanted[trial].then(|| read(trial)).transpose());
                let keys: Vec<Option<Vec<u64>>> = keys.collect::<Result<_>>()?;
                // In an order of their own, so that shuffling the table changes no condition's noise.
                let distinct: BTreeMap<_, _> =
                    keys.iter().zip(0..).filter_map(|(key, trial)| Some((key.clone()?, trial))).collect();
                let simulated: Vec<_> = distinct.into_iter().collect();
                let find = |key: &Option<Vec<u64>>| {
                    simulated.binary_search_by_key(&key.as_ref()?, |(key, _)| key).ok()
                };
                let (conditions, starts) = (keys.iter().map(find).collect(), (0..simulated.len()).collect());
                (simulated, conditions, starts)
            }
        };

        let (mut inputs, mut first) = (Inputs::new(), 0);
        for (node, columns) in &nodes {
            let row = |(key, _): &(Vec<u64>, usize)| {
                key[first..][..columns.len()].iter().copied().map(f64::from_bits).collect()
            };
            inputs = inputs.with(*node, simulated.iter().map(row).collect::<Vec<Vec<f64>>>());
            first += columns.len();
        }
        let sources = simulated
            .iter()
            .flat_map(|&(_, trial)| bindings.sources.iter().map(move |sources| sources[trial]));
        let layout = conditions.iter().flatten().chain(&starts).map(|&row| row as u64);
        Ok(Design {
            sources: sources.collect(),
            contents: simulated.iter().flat_map(|(key, _)| key).copied().chain(layout).collect(),
            experiment: Experiment::new(simulator, protocol, &inputs, simulated.len(), starts)?,
            conditions,
        })
    }

    /// The varied parameters, by point and row.
    pub(super) fn values(&self, points: &[Vec<f64>]) -> Vec<f64> {
        points.iter().flat_map(|point| self.sources.iter().map(|source| source.at(point))).collect()
    }

    /// The number of trials that each condition stands for.
    pub(super) fn repeats(&self) -> Vec<usize> {
        let mut repeats = vec![0; self.experiment.rows()];
        self.conditions.iter().flatten().for_each(|&condition| repeats[condition] += 1);
        repeats
    }

    pub(super) fn most_repeats(&self) -> usize {
        self.repeats().into_iter().fold(1, usize::max)
    }
}

/// The columns that `names` stand for, given that one may be short for `name[0]`, `name[1]` and so on.
pub(crate) fn expand<'t>(table: &'t Table, names: &[impl AsRef<str>]) -> Result<Vec<Column<'t>>> {
    let mut columns = Vec::new();
    for name in names.iter().map(AsRef::as_ref) {
        let units: Vec<Column> =
            (0..).map_while(|unit| table.column(&format!("{name}[{unit}]")).ok()).collect();
        match table.column(name) {
            Err(_) if !units.is_empty() => columns.extend(units),
            column => columns.push(column?),
        }
    }
    Ok(columns)
}

fn input_columns<'a>(
    simulator: &Simulator,
    problem: &'a Problem,
    table: &'a Table,
) -> Result<Vec<(&'a str, Vec<Column<'a>>)>> {
    let (graph, mut nodes) = (simulator.model().graph(), Vec::<(&str, Vec<Column>)>::new());
    for (node, names) in &problem.inputs {
        let (columns, width) =
            (expand(table, names)?, graph[graph.find_input(node)?].default_external_input().len());
        if columns.len() != width {
            return refuse(format!(
                "`{node}` needs a column for each of its {width} units, but is given {}",
                columns.len()
            ));
        } else if nodes.iter().any(|(other, _)| other == node) {
            return refuse(format!("`{node}` is given inputs twice"));
        }
        nodes.push((node, columns));
    }
    Ok(nodes)
}

pub(super) fn sequence_starts(problem: &Problem, table: &Table, rows: &[usize]) -> Result<Vec<usize>> {
    let Some(column) = &problem.restart else { return Ok(vec![0]) };
    let (_, blocks) = table.column(column)?.levels(rows)?;
    Ok((0..rows.len()).filter(|&trial| trial == 0 || blocks[trial] != blocks[trial - 1]).collect())
}
