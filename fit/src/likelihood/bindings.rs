//! Where each parameter's value comes from in each trial.

use psyforge_core::graph::{Graph, ParameterId};
use psyforge_formats::{Factor, Table};
use psyforge_runtime::Result;

use super::cells::{Cells, Derived, Source, distinct};
use super::coordinates::Coordinates;
use super::parameters::{Parameter, Parameters, Subject, Treatment, is_in_model};
use crate::formula::{Operand, Tie, in_formula};
use crate::refuse;

/// The sources of a problem's parameters over some rows of a table.
#[derive(Debug)]
pub(super) struct Bindings {
    /// For each of the model's varied parameters, its source in each row.
    pub sources: Vec<Vec<Source>>,
    /// The source of the share of lapses in each row.
    pub lapses: Vec<Source>,
    pub cells: Cells,
}

/// The rows with each that is not `wanted` replaced by one that is, so that it adds no level and needs no cell.
pub(super) fn borrowing(rows: &[usize], wanted: &[bool]) -> Vec<usize> {
    let lender = rows[wanted.iter().position(|&wanted| wanted).unwrap_or(0)];
    rows.iter().zip(wanted).map(|(&row, &wanted)| if wanted { row } else { lender }).collect()
}

impl Bindings {
    /// `lapse` is the share of lapses, unless that is among the parameters.
    pub(super) fn new(
        graph: &Graph,
        (parameters, lapse): (&Parameters, f64),
        coordinates: &Coordinates,
        table: &Table,
        rows: &[usize],
    ) -> Result<Bindings> {
        let (mut cells, mut all) = (Cells::new(coordinates.free.len()), Vec::new());
        let mut regressions = coordinates.regressions.iter();
        for (family, parameter) in parameters.0.iter().enumerate() {
            all.push(match &parameter.treatment {
                Treatment::Free(_, column) => {
                    coordinates_of(coordinates, family, column.as_deref(), table, rows)?
                }
                Treatment::Formula(_, formula) => {
                    let own = regressions
                        .next()
                        .map(|regression| regression.cells(table, rows, &coordinates.groupings));
                    let own = own.transpose().map_err(|error| in_formula(&formula.text, error))?;
                    own.map_or(Vec::new(), |(derived, of_trials)| cells.add(derived, of_trials))
                }
                Treatment::Tied(Tie { text, arithmetic, .. }) => {
                    let read = |operand| operand_sources(graph, parameters, &all, operand, table, rows);
                    let operands = arithmetic.operands.iter().map(read).collect::<Result<Vec<_>>>();
                    let operands = operands.map_err(|error| in_formula(text, error))?;
                    let of_trial = |trial: usize| operands.iter().map(move |sources| sources[trial]);
                    let keys: Vec<Vec<u64>> =
                        (0..rows.len()).map(|trial| of_trial(trial).map(Source::bits).collect()).collect();
                    let (firsts, of_trials) = distinct(&keys);
                    let own = firsts.into_iter().map(|trial| of_trial(trial).collect()).collect();
                    cells.add(Derived::Tied { arithmetic: arithmetic.clone(), cells: own }, of_trials)
                }
                Treatment::Fixed(_) | Treatment::Read(_) => {
                    parameter.known_values(table, rows)?.into_iter().map(Source::Known).collect()
                }
            });
        }
        let mut bindings =
            Bindings { sources: Vec::new(), lapses: vec![Source::Known(lapse); rows.len()], cells };
        for (parameter, sources) in parameters.0.iter().zip(all) {
            match parameter.subject {
                Subject::Model(_) => bindings.sources.push(sources),
                Subject::Lapse => bindings.lapses = sources,
                Subject::Helper => {}
            }
        }
        Ok(bindings)
    }
}

/// The coordinate of a free parameter in each row.
fn coordinates_of(
    coordinates: &Coordinates,
    family: usize,
    column: Option<&str>,
    table: &Table,
    rows: &[usize],
) -> Result<Vec<Source>> {
    let own: Vec<usize> =
        (0..coordinates.common.len()).filter(|&index| coordinates.family(index) == Some(family)).collect();
    let Some(column) = column else { return Ok(vec![Source::Free(own[0]); rows.len()]) };
    let Factor { levels, indices, .. } = table.column(column)?.factor(rows)?;
    let find = |(level, spelling): (_, &str)| match own
        .iter()
        .find(|&&index| coordinates.free[index].level.as_ref() == Some(&level))
    {
        Some(&index) => Ok(Source::Free(index)),
        None => refuse(format!(
            "the simulated trials need `{}[{column}={spelling}]`, a level that the data lacks",
            coordinates.free[own[0]].path
        )),
    };
    let sources = levels.into_iter().map(find).collect::<Result<Vec<_>>>()?;
    Ok(indices.into_iter().map(|index| sources[index]).collect())
}

/// An operand of a tie is one of the problem's parameters, whose sources are among `earlier`; or else one of the model's
/// other parameters, or a column.
fn operand_sources(
    graph: &Graph,
    parameters: &Parameters,
    earlier: &[Vec<Source>],
    operand @ Operand { name, label }: &Operand,
    table: &Table,
    rows: &[usize],
) -> Result<Vec<Source>> {
    if let Some(place) = parameters.find(graph, name).filter(|_| label.is_none()) {
        return Ok(earlier[place].clone());
    }
    match (table.column(name), graph.find_parameter(name)) {
        (Ok(_), Ok(_)) if label.is_none() => refuse(format!(
            "`{name}` is both a column and a parameter; give the parameter's whole path, or rename the column"
        )),
        (Ok(column), _) => {
            operand.check_label(table)?;
            rows.iter().map(|&row| Ok(Source::Known(operand.read(column, row)? + 0.0))).collect()
        }
        (Err(error), _) if label.is_some() => Err(error.into()),
        (_, Ok(target)) => {
            let is_varied = parameters.varied().iter().any(|other| other.target.overlaps(target));
            match (graph[target.parameter].value.values(), target.element) {
                _ if is_varied => {
                    refuse(format!("`{name}` is only part of what the problem varies; name that as it does"))
                }
                (&[value], _) => Ok(vec![Source::Known(value); rows.len()]),
                (values, Some(element)) => Ok(vec![Source::Known(values[element]); rows.len()]),
                _ => refuse(format!("`{name}` has several numbers; name one, as in `{name}[0]`")),
            }
        }
        (_, Err(error)) if is_in_model(graph, name) => Err(error.into()),
        _ => refuse(format!("`{name}` is no column, no parameter of the model, and not free")),
    }
}

impl Parameter {
    /// Its value in each row, if that does not follow from the point.
    fn known_values(&self, table: &Table, rows: &[usize]) -> Result<Vec<f64>> {
        let Parameter { path, domain, .. } = self;
        match &self.treatment {
            Treatment::Fixed(value) => Ok(vec![*value; rows.len()]),
            Treatment::Read(column) => {
                let column = table.column(column)?;
                let read = |&row: &usize| match column.number(row)? {
                    value if domain.contains(value) => Ok(value),
                    _ => Err(column
                        .refuse(row, format_args!("cannot be `{path}`, which must be {domain}"))
                        .into()),
                };
                rows.iter().map(read).collect()
            }
            _ => refuse(format!("`{path}` belongs to the experiment, so it cannot be free")),
        }
    }
}

impl Parameters {
    fn of(&self, id: ParameterId) -> Option<&Parameter> {
        self.0
            .iter()
            .find(|parameter| matches!(parameter.subject, Subject::Model(target) if target.parameter == id))
    }

    /// Each row's value of one of the model's parameters of one number, which may not be free.
    pub(super) fn known_values(
        &self,
        graph: &Graph,
        id: ParameterId,
        table: &Table,
        rows: &[usize],
    ) -> Result<Vec<f64>> {
        let stated = || Ok(vec![graph[id].value.values()[0]; rows.len()]);
        self.of(id).map_or_else(stated, |parameter| parameter.known_values(table, rows))
    }

    /// The greatest value that such a parameter is likely to take, whether or not it is free.
    pub(super) fn greatest(&self, graph: &Graph, id: ParameterId, table: &Table, rows: &[usize]) -> f64 {
        match self.of(id).map(|parameter| &parameter.treatment) {
            Some(Treatment::Free((_, high), _) | Treatment::Formula((_, high), _)) => *high,
            _ => self
                .known_values(graph, id, table, rows)
                .into_iter()
                .flatten()
                .reduce(f64::max)
                .unwrap_or(graph[id].value.values()[0]),
        }
    }
}
