//! Which trials are simulated, and in what order.

use std::collections::BTreeMap;

use psyforge_core::graph::Graph;
use psyforge_formats::{Column, Table};
use psyforge_runtime::trials::Experiment;
use psyforge_runtime::{Flag, Inputs, Result};

use super::Likelihood;
use super::bindings::{Bindings, borrowing};
use super::cells::{Cells, Extended, Source};
use super::restarts::Restarts;
use crate::data::expand;
use crate::density::Choices;
use crate::{Problem, refuse};

/// The experiment that stands for some rows of a table.
#[derive(Clone, Debug)]
pub(super) struct Design {
    pub experiment: Experiment,
    /// For each of the likelihood's trials, the row of the experiment that simulates it, if the trial is simulated.
    pub conditions: Vec<Option<usize>>,
    /// The varied parameters, by row of the experiment.
    sources: Vec<Source>,
    /// The source of the share of lapses, by trial.
    pub lapses: Vec<Source>,
    pub cells: Cells,
    /// All that was read from the table, as bits to hash.
    pub contents: Vec<u64>,
}

/// Which trials a likelihood's model goes through, and how.
#[derive(Clone)]
pub(super) struct Plan {
    /// For each trial, whether the model goes through it.
    pub is_simulated: Vec<bool>,
    /// Whether the model goes through the trials in order, carrying its state from one to the next.
    pub is_sequential: bool,
    pub restarts: Restarts,
    /// Whether random numbers reach what is recorded of a trial.
    pub is_noisy: bool,
}

impl Plan {
    pub(super) fn order(&self) -> Order<'_> {
        if self.is_sequential {
            Order::InSequence(&self.is_simulated)
        } else {
            Order::ByCondition(&self.is_simulated)
        }
    }
}

/// How trials are laid out as rows. Each list says, for each trial, whether it is simulated.
#[derive(Clone, Copy)]
pub(super) enum Order<'a> {
    /// As they came.
    InSequence(&'a [bool]),
    /// As they came, but each from the model's initial state.
    Separately(&'a [bool]),
    /// Each distinct condition once.
    ByCondition(&'a [bool]),
}

impl Design {
    /// `experiment` is given the inputs, the number of rows, and the first row of each sequence.
    pub(super) fn new(
        graph: &Graph,
        problem: &Problem,
        (table, rows): (&Table, &[usize]),
        bindings: Bindings,
        (order, restarts): (Order, &Restarts),
        experiment: impl FnOnce(&Inputs, usize, Vec<usize>) -> Result<Experiment>,
    ) -> Result<Design> {
        let nodes = input_columns(graph, problem, table)?;
        let read = |trial: usize| {
            let numbers =
                nodes.iter().flat_map(|(_, columns)| columns).map(|column| column.number(rows[trial]));
            let inputs = numbers.map(|number| Ok((number? + 0.0).to_bits()));
            inputs
                .chain(bindings.sources.iter().map(|sources| Ok(sources[trial].bits())))
                .collect::<Result<Vec<u64>>>()
        };
        // `simulated` has a pair for each row of the experiment: the bits of the row's inputs and parameter sources, and
        // one trial that the row stands for.
        let (simulated, conditions, starts): (Vec<_>, Vec<_>, _) = match order {
            Order::InSequence(wanted) | Order::Separately(wanted) => {
                let trials: Vec<usize> = (0..rows.len()).filter(|&trial| wanted[trial]).collect();
                let simulated =
                    trials.iter().map(|&trial| Ok((read(trial)?, trial))).collect::<Result<Vec<_>>>()?;
                let starts = match order {
                    Order::Separately(_) => (0..trials.len()).collect(),
                    _ => restarts
                        .starts(table, &trials.iter().map(|&trial| rows[trial]).collect::<Vec<_>>())?,
                };
                (simulated, (0..rows.len()).map(|trial| trials.binary_search(&trial).ok()).collect(), starts)
            }
            Order::ByCondition(wanted) => {
                let keys = (0..rows.len()).map(|trial| wanted[trial].then(|| read(trial)).transpose());
                let keys: Vec<Option<Vec<u64>>> = keys.collect::<Result<_>>()?;
                // A condition's noise depends on its row. Sorting the conditions keeps the table's order from changing it.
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
            contents: simulated
                .iter()
                .flat_map(|(key, _)| key)
                .copied()
                .chain(layout)
                .chain(bindings.cells.contents())
                .collect(),
            experiment: experiment(&inputs, simulated.len(), starts)?,
            conditions,
            lapses: bindings.lapses,
            cells: bindings.cells,
        })
    }

    /// Where one of the varied parameters comes from in a row.
    pub(super) fn source(&self, row: usize, place: usize) -> Source {
        self.sources[row * (self.sources.len() / self.experiment.rows()) + place]
    }

    pub(super) fn extend(&self, points: &[Vec<f64>]) -> Vec<Extended> {
        points.iter().map(|point| self.cells.extend(point)).collect()
    }

    /// The varied parameters, by point and row.
    pub(super) fn values(&self, points: &[Extended]) -> Vec<f64> {
        let mut values = Vec::with_capacity(points.len() * self.sources.len());
        points.iter().for_each(|point| values.extend(self.sources.iter().map(|source| source.at(point))));
        values
    }

    /// The varied parameters of some rows at one point.
    pub(super) fn values_in(&self, rows: &[usize], point: &Extended) -> Vec<f64> {
        let width = self.sources.len() / self.experiment.rows();
        rows.iter()
            .flat_map(|row| &self.sources[row * width..][..width])
            .map(|source| source.at(point))
            .collect()
    }

    /// The share of lapses in a trial.
    pub(super) fn lapse(&self, trial: usize, point: &Extended) -> f64 {
        self.lapses[trial].at(point).clamp(0.0, 1.0)
    }

    /// A flag, if a point's share of lapses is no share.
    pub(super) fn flag_of_lapses(&self, point: &Extended) -> Option<Flag> {
        let trial = self.lapses.iter().position(|share| !(0.0..=1.0).contains(&share.at(point)))?;
        Some(Flag::outside_domain("lapse", "must be from 0 to 1", self.conditions[trial].unwrap_or(0)))
    }

    /// Roughly the numbers that simulating one point takes in memory.
    pub(super) fn numbers_per_point(&self) -> usize {
        self.cells.len() + 2 * (self.sources.len() + self.experiment.rows() * self.experiment.width())
    }
}

impl Likelihood {
    /// What a response can be in the rows of a design.
    pub(super) fn choices_of(&self, design: &Design) -> Choices {
        let mut model_deadlines = Vec::new();
        for (trial, row) in design.conditions.iter().enumerate() {
            if let Some((row, deadline)) = row.zip(self.data.model_deadline(trial)) {
                model_deadlines.resize(design.experiment.rows(), f64::INFINITY);
                model_deadlines[row] = deadline;
            }
        }
        Choices { model_deadlines, ..self.data.choices.clone() }
    }

    /// The design of the same trials with their inputs read from another table, such as one of simulated data.
    pub(super) fn redesign(&self, table: &Table, order: Order) -> Result<Design> {
        let experiment = &self.design.experiment;
        let graph = experiment.simulator().model().graph();
        let (stated, rows) =
            ((&self.parameters, self.problem.lapse), borrowing(&self.data.rows, &self.plan.is_simulated));
        let bindings = Bindings::new(graph, stated, &self.coordinates, table, &rows)?;
        Design::new(
            graph,
            &self.problem,
            (table, &self.data.rows),
            bindings,
            (order, &self.plan.restarts),
            |inputs, rows, starts| experiment.with_rows(inputs, rows, starts),
        )
    }
}

fn input_columns<'a>(
    graph: &Graph,
    problem: &'a Problem,
    table: &'a Table,
) -> Result<Vec<(&'a str, Vec<Column<'a>>)>> {
    let mut nodes = Vec::<(&str, Vec<Column>)>::new();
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
