//! Where each parameter's value comes from in each trial.

use psyforge_core::Domain;
use psyforge_core::graph::{Graph, ParameterId, ParameterTarget};
use psyforge_formats::{Factor, Level, Table};
use psyforge_runtime::Result;
use serde::{Deserialize, Serialize};

use crate::density::{Role, Varied};
use crate::{Problem, refuse};

/// What frees the share of lapses.
const LAPSE: &str = "lapse";

/// One coordinate of a likelihood's points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Free {
    /// Its path, or for one level of a column `path[column=level]`.
    pub name: String,
    /// Its path, as the problem gave it.
    pub path: String,
    /// The level that it is for, if its parameter depends on a column.
    pub level: Option<Level>,
    /// Its lower and upper bounds.
    pub bounds: (f64, f64),
}

/// A parameter's value in one trial.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    /// This coordinate of the point.
    Free(usize),
    Known(f64),
}

impl Source {
    pub(super) fn at(self, point: &[f64]) -> f64 {
        match self {
            Source::Free(index) => point[index],
            Source::Known(value) => value,
        }
    }

    /// The coordinate of the point, if it is one.
    pub(super) fn coordinate(self) -> Option<usize> {
        if let Source::Free(index) = self { Some(index) } else { None }
    }

    /// A key that tells the sources of one parameter apart.
    pub(super) fn bits(self) -> u64 {
        match self {
            Source::Free(index) => index as u64,
            Source::Known(value) => value.to_bits(),
        }
    }
}

/// The parameters that a problem does not leave as the model has them, over some rows of a table.
#[derive(Debug)]
pub(super) struct Bindings {
    pub free: Vec<Free>,
    pub targets: Vec<ParameterTarget>,
    /// Each target's source in each row.
    pub sources: Vec<Vec<Source>>,
    /// The source of the share of lapses in each row.
    pub lapses: Vec<Source>,
    pub warnings: Vec<String>,
}

/// Finds the model's parameters that a problem names, in the order of [`Bindings::targets`].
pub(super) fn targets(graph: &Graph, problem: &Problem) -> Result<Vec<ParameterTarget>> {
    let free = problem.free.iter().map(|(path, _)| path).filter(|path| !is_lapse(graph, path));
    let others =
        problem.fixed.iter().map(|(path, _)| path).chain(problem.columns.iter().map(|(path, _)| path));
    let mut targets: Vec<ParameterTarget> = Vec::new();
    for path in free.chain(others) {
        let target = graph.find_parameter(path)?;
        if targets.iter().any(|other| other.overlaps(target)) {
            return refuse(format!(
                "`{path}` is given twice: a parameter is free, fixed or read from a column"
            ));
        } else if graph[target.parameter].domain == Domain::Seed {
            return refuse(format!("`{path}` is a seed, which a fit replaces"));
        }
        targets.push(target);
    }
    Ok(targets)
}

/// Those parameters, each with where its values come from.
pub(super) fn varied(graph: &Graph, problem: &Problem) -> Result<Vec<Varied>> {
    let free = problem.free.iter().filter(|(path, _)| !is_lapse(graph, path)).map(|_| Role::Free);
    let roles = free
        .chain(problem.fixed.iter().map(|(_, value)| Role::Fixed(*value)))
        .chain(std::iter::repeat(Role::Read));
    Ok(targets(graph, problem)?
        .into_iter()
        .zip(roles)
        .map(|(target, role)| Varied { target, role })
        .collect())
}

pub(super) fn has_free_lapse(graph: &Graph, problem: &Problem) -> bool {
    problem.free.iter().any(|(path, _)| is_lapse(graph, path))
}

fn is_lapse(graph: &Graph, path: &str) -> bool {
    path == LAPSE && !graph.parameters.iter().any(|parameter| parameter.path.name() == LAPSE)
}

impl Bindings {
    /// A trial that is not `wanted` borrows another's values, so that it adds no level and needs no cell.
    pub(super) fn new(
        graph: &Graph,
        problem: &Problem,
        table: &Table,
        rows: &[usize],
        wanted: &[bool],
    ) -> Result<Bindings> {
        let lender = rows[wanted.iter().position(|&wanted| wanted).unwrap_or(0)];
        let rows: &[usize] = &rows
            .iter()
            .zip(wanted)
            .map(|(&row, &wanted)| if wanted { row } else { lender })
            .collect::<Vec<_>>();
        let lapses = vec![Source::Known(problem.lapse); rows.len()];
        let mut bindings = Bindings {
            free: Vec::new(),
            targets: targets(graph, problem)?,
            sources: Vec::new(),
            lapses,
            warnings: Vec::new(),
        };
        let domain = |path: &str| match is_lapse(graph, path) {
            true => Ok(Domain::Fraction),
            false => graph.find_parameter(path).map(|target| graph[target.parameter].domain),
        };
        let mut conditions = dependencies(graph, problem)?.into_iter();
        for (path, bounds) in &problem.free {
            let sources =
                bindings.add_free(path, *bounds, domain(path)?, conditions.next().flatten(), table, rows)?;
            if !is_lapse(graph, path) {
                bindings.sources.push(sources);
            } else if bindings.lapses.iter().any(|lapse| *lapse != Source::Known(0.0)) {
                return refuse("the lapse rate is given twice: it is either free or fixed");
            } else {
                bindings.lapses = sources;
            }
        }
        for (path, value) in &problem.fixed {
            if !domain(path)?.contains(*value) {
                return refuse(format!("`{path}` must be {}, not {value}", domain(path)?));
            }
            bindings.sources.push(vec![Source::Known(*value); rows.len()]);
        }
        for (path, column) in &problem.columns {
            let (column, domain) = (table.column(column)?, domain(path)?);
            let read = |&row: &usize| match column.number(row)? {
                value if domain.contains(value) => Ok(Source::Known(value)),
                _ => Err(column.refuse(row, format_args!("cannot be `{path}`, which must be {domain}"))),
            };
            bindings.sources.push(rows.iter().map(read).collect::<std::result::Result<_, _>>()?);
        }
        Ok(bindings)
    }

    /// Adds a coordinate, or one for each level of a column, and gives each row's.
    fn add_free(
        &mut self,
        path: &str,
        bounds: (f64, f64),
        domain: Domain,
        column: Option<&str>,
        table: &Table,
        rows: &[usize],
    ) -> Result<Vec<Source>> {
        let ((low, high), (least, most, _), first) = (bounds, domain.bounds(), self.free.len());
        if !(low < high && (high - low).is_finite()) {
            return refuse(format!(
                "the bounds of `{path}` must be finite and rise, not go from {low} to {high}"
            ));
        } else if low < least || high > most {
            return refuse(format!("`{path}` must be {domain}, so its bounds cannot be {low} and {high}"));
        }
        let Some(column) = column else {
            self.free.push(Free { name: path.into(), path: path.into(), level: None, bounds });
            return Ok(vec![Source::Free(first); rows.len()]);
        };
        let Factor { levels, indices, warning } = table.column(column)?.factor(rows)?;
        self.warnings.extend(warning);
        let free = |(level, spelling)| Free {
            name: format!("{path}[{column}={spelling}]"),
            path: path.into(),
            level: Some(level),
            bounds,
        };
        self.free.extend(levels.into_iter().map(free));
        Ok(indices.into_iter().map(|index| Source::Free(first + index)).collect())
    }

    /// Renumbers the coordinates to match those of another likelihood's points.
    pub(super) fn within(mut self, free: &[Free]) -> Result<Bindings> {
        let position = |own: &Free| match free
            .iter()
            .position(|other| (&other.path, &other.level) == (&own.path, &own.level))
        {
            Some(position) => Ok(position),
            None => refuse(format!("the simulated trials need `{}`, a level that the data lacks", own.name)),
        };
        let positions = self.free.iter().map(position).collect::<Result<Vec<_>>>()?;
        for source in self.sources.iter_mut().flatten().chain(&mut self.lapses) {
            if let Source::Free(index) = source {
                *index = positions[*index];
            }
        }
        Ok(Bindings { free: free.to_vec(), ..self })
    }

    /// The greatest value that a parameter of one number can take.
    pub(super) fn greatest(&self, graph: &Graph, id: ParameterId) -> f64 {
        let upper: Vec<f64> = self.free.iter().map(|free| free.bounds.1).collect();
        let position = self.targets.iter().position(|target| target.parameter == id);
        let values = position.into_iter().flat_map(|position| &self.sources[position]);
        values.map(|source| source.at(&upper)).reduce(f64::max).unwrap_or(graph[id].value.values()[0])
    }

    /// Each row's value of a parameter of one number, which may not be free.
    pub(super) fn known_values(&self, graph: &Graph, id: ParameterId) -> Result<Vec<f64>> {
        let Some(position) = self.targets.iter().position(|target| target.parameter == id) else {
            return Ok(vec![graph[id].value.values()[0]; self.lapses.len()]);
        };
        let known = |source: &Source| match *source {
            Source::Known(value) => Ok(value),
            Source::Free(_) => {
                refuse(format!("`{}` belongs to the experiment, so it cannot be free", graph[id].path))
            }
        };
        self.sources[position].iter().map(known).collect()
    }
}

/// The column that each free parameter depends on, if any.
fn dependencies<'p>(graph: &Graph, problem: &'p Problem) -> Result<Vec<Option<&'p str>>> {
    let mut columns = vec![None; problem.free.len()];
    for (path, column) in &problem.depends_on {
        let target = (!is_lapse(graph, path)).then(|| graph.find_parameter(path)).transpose()?;
        let is_same = |(free, _): &(String, _)| {
            free == path || target.is_some() && graph.find_parameter(free).ok() == target
        };
        match problem.free.iter().position(is_same).map(|position| columns[position].replace(column.as_str()))
        {
            Some(None) => {}
            Some(Some(_)) => return refuse(format!("`{path}` can depend on only one column")),
            None => return refuse(format!("`{path}` depends on `{column}`, so it must be free")),
        }
    }
    Ok(columns)
}
