//! The coordinates of a likelihood's points.
//!
//! The *common* ones come first: the free parameters, and the coefficients that all trials share. The *effects* of each
//! grouping follow, level by level.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use indexmap::IndexMap;
use psyforge_core::Domain;
use psyforge_formats::{Factor, Level, Table};
use psyforge_runtime::Result;

use super::Free;
use super::cells::distinct;
use super::parameters::{Parameter, Parameters, Treatment};
use super::regression::{Regression, Regressor};
use crate::formula::{Coder, Label, in_formula};
use crate::{Problem, refuse};

#[derive(Debug, Default)]
pub(crate) struct Coordinates {
    pub free: Vec<Free>,
    pub common: Vec<Common>,
    /// The grouping with the most effects comes last.
    pub groupings: Vec<Grouping>,
    pub(super) regressions: Vec<Regression>,
}

/// What is known of a common coordinate beforehand.
#[derive(Clone, Debug)]
pub(crate) struct Common {
    /// The parameter whose overall level it sets, unless it is a mere effect. Those of one parameter are likely to be alike.
    pub family: Option<usize>,
    pub domain: Domain,
    /// For a coefficient, the standard deviation of its default prior.
    pub spread: Option<f64>,
}

/// The columns that group trials, such as by participant, and what differs between their levels.
#[derive(Clone, Debug)]
pub(crate) struct Grouping {
    /// The columns, with colons between them.
    pub name: String,
    columns: Vec<String>,
    pub levels: Vec<Label>,
    /// The index of the level that the columns spell in each way.
    indices: HashMap<Vec<String>, usize>,
    pub effects: Vec<Effect>,
    /// The runs of effects that are correlated, each with the name of its matrix.
    pub blocks: Vec<(String, Range<usize>)>,
    /// The coordinate of the first level's first effect.
    pub first: usize,
}

/// One way in which the levels of a grouping differ.
#[derive(Clone, Debug)]
pub(crate) struct Effect {
    /// Such as `threshold_1|subject`.
    pub variable: String,
    /// Which of its term's columns it is, if that has a factor.
    pub label: Option<Label>,
    /// Half the typical range of a common coefficient of the same column.
    pub spread: f64,
}

impl Effect {
    /// The name of one of its numbers, whose variable has a suffix.
    pub(crate) fn name(&self, suffix: &str) -> String {
        let level = self.label.as_ref().map(|(_, level)| format!("[{level}]"));
        format!("{}{suffix}{}", self.variable, level.unwrap_or_default())
    }
}

impl Grouping {
    fn new(
        columns: &[String],
        table: &Table,
        rows: &[usize],
        warnings: &mut Vec<String>,
    ) -> Result<Grouping> {
        let factors =
            columns.iter().map(|name| Ok(table.column(name)?.factor(rows)?)).collect::<Result<Vec<_>>>()?;
        warnings.extend(factors.iter().filter_map(|factor| factor.warning.clone()));
        // Numbers are in order already. Sorting labels too keeps the table's order from mattering.
        let key = |trial: usize| -> Vec<(usize, &str)> {
            let of_factor = |factor| {
                let Factor { levels, indices, .. }: &Factor = factor;
                let (level, spelling) = &levels[indices[trial]];
                (if matches!(level, Level::Number(_)) { indices[trial] } else { 0 }, *spelling)
            };
            factors.iter().map(of_factor).collect()
        };
        let (name, keys) = (columns.join(":"), (0..rows.len()).map(key).collect::<Vec<_>>());
        let (mut levels, mut indices) = (Vec::new(), HashMap::new());
        for trial in distinct(&keys).0 {
            let spellings: Vec<String> =
                keys[trial].iter().map(|(_, spelling)| spelling.to_string()).collect();
            let level = match &factors[..] {
                [only] => only.levels[only.indices[trial]].0.clone(),
                _ => Level::Label(spellings.join(":")),
            };
            levels.push((level, spellings.join(":")));
            indices.insert(spellings, indices.len());
        }
        if levels.len() < 2 {
            return refuse(format!(
                "`{name}` has only one level, so nothing can differ between its levels; leave that group term out"
            ));
        }
        Ok(Grouping {
            name,
            columns: columns.into(),
            levels,
            indices,
            effects: Vec::new(),
            blocks: Vec::new(),
            first: 0,
        })
    }

    /// The coordinates of one level's effects.
    pub(crate) fn coordinates(&self, level: usize) -> Range<usize> {
        self.first + level * self.effects.len()..self.first + (level + 1) * self.effects.len()
    }

    /// The number of its coordinates.
    pub(crate) fn len(&self) -> usize {
        self.levels.len() * self.effects.len()
    }

    /// The index of each row's level.
    pub(crate) fn read(&self, table: &Table, rows: &[usize]) -> Result<Vec<usize>> {
        let columns = self.columns.iter().map(|name| Ok(table.column(name)?)).collect::<Result<Vec<_>>>()?;
        let index = |&row: &usize| {
            let index =
                self.indices.get(&columns.iter().map(|column| column.text(row).into()).collect::<Vec<_>>());
            index.copied().ok_or_else(|| columns[0].refuse(row, "is a level that the data lacks").into())
        };
        rows.iter().map(index).collect()
    }
}

/// The rows of a table that coordinates are made for.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub table: &'a Table,
    /// The likelihood's own trials.
    pub own: &'a [usize],
    /// Those of all groups, from which a factor takes its levels and a covariate its scale.
    pub all: &'a [usize],
}

impl Coordinates {
    pub(super) fn new(
        problem: &Problem,
        parameters: &Parameters,
        rows: Rows,
        warnings: &mut Vec<String>,
    ) -> Result<Coordinates> {
        let mut coordinates = Coordinates::default();
        for (family, Parameter { path, domain, treatment, .. }) in parameters.0.iter().enumerate() {
            match treatment {
                Treatment::Free(bounds, column) => {
                    let mut labels = vec![None];
                    if let Some(column) = column {
                        let Factor { levels, warning, .. } = rows.table.column(column)?.factor(rows.own)?;
                        warnings.extend(warning);
                        labels = levels
                            .into_iter()
                            .map(|(level, spelling)| Some((level, format!("{column}={spelling}"))))
                            .collect();
                    }
                    for label in labels {
                        coordinates.push(path.clone(), label, *bounds, false);
                        coordinates.common.push(Common {
                            family: Some(family),
                            domain: *domain,
                            spread: None,
                        });
                    }
                }
                Treatment::Formula(range, formula) => {
                    let regression = Coder::learn(&formula.terms, rows.table, rows.all, &problem.levels)
                        .and_then(|coder| {
                            let numbers = coder.read(rows.table, rows.own)?;
                            Regression::new(formula, coder, &numbers, *range, warnings)
                        });
                    coordinates.add_regression(
                        regression.map_err(|error| in_formula(&formula.text, error))?,
                        family,
                    );
                }
                Treatment::Fixed(_) | Treatment::Read(_) | Treatment::Tied(_) => {}
            }
        }
        coordinates.add_effects(rows, warnings)?;
        let mut names = HashSet::new();
        match coordinates.free.iter().find(|free| !names.insert(&free.name)) {
            Some(twice) => refuse(format!("the formulas give `{}` twice", twice.name)),
            None => Ok(coordinates),
        }
    }

    fn push(&mut self, path: String, label: Option<Label>, bounds: (f64, f64), is_coefficient: bool) {
        let name = label.as_ref().map_or(path.clone(), |(_, spelling)| format!("{path}[{spelling}]"));
        self.free.push(Free { name, path, level: label.map(|(level, _)| level), bounds, is_coefficient });
    }

    fn add_regression(&mut self, mut regression: Regression, family: usize) {
        regression.first = self.free.len();
        for Regressor { column, range, spread, sets_level } in &regression.fixed {
            let term = if column.term.is_empty() { "Intercept" } else { &column.term };
            self.push(format!("{}_{term}", regression.formula.path), column.label.clone(), *range, true);
            self.common.push(Common {
                family: sets_level.then_some(family),
                domain: Domain::Any,
                spread: Some(*spread),
            });
        }
        self.regressions.push(regression);
    }

    fn add_effects(&mut self, rows: Rows, warnings: &mut Vec<String>) -> Result<()> {
        // For each grouping and each name of a matrix of correlations, its terms by their regression and their place in it.
        type ByLabel = IndexMap<Option<String>, Vec<[usize; 2]>>;
        let mut terms: IndexMap<Vec<String>, ByLabel> = IndexMap::new();
        for (index, Regression { formula, grouped, places, .. }) in self.regressions.iter_mut().enumerate() {
            places.resize(grouped.len(), Default::default());
            for (position, group) in formula.terms.groups.iter().enumerate() {
                let own = (group.is_correlated && grouped[position].len() > 1).then(|| formula.path.clone());
                let blocks = terms.entry(group.columns.clone()).or_default();
                if group.label.is_none() && own.is_some() && blocks.contains_key(&own) {
                    return Err(in_formula(
                        &formula.text,
                        "two terms of one grouping are each correlated; give them labels, as in `(1 + x|p|subject)`",
                    ));
                }
                blocks.entry(group.label.clone().or(own)).or_default().push([index, position]);
            }
        }
        let mut groupings = Vec::new();
        for (columns, blocks) in terms {
            let [first, _] = blocks[0][0];
            let grouping = Grouping::new(&columns, rows.table, rows.own, warnings);
            let grouping =
                grouping.map_err(|error| in_formula(&self.regressions[first].formula.text, error))?;
            let effects = blocks
                .values()
                .flatten()
                .map(|&[index, position]| self.regressions[index].grouped[position].len());
            groupings.push((grouping.levels.len() * effects.sum::<usize>(), grouping, blocks));
        }
        groupings.sort_by_key(|(len, ..)| *len);
        for (_, mut grouping, blocks) in groupings {
            for (name, terms) in blocks {
                let first = grouping.effects.len();
                terms.into_iter().for_each(|[index, position]| self.add_term(&mut grouping, index, position));
                let name = name.filter(|_| grouping.effects.len() > first + 1);
                grouping.blocks.extend(
                    name.map(|name| {
                        (format!("{name}|{}_corr", grouping.name), first..grouping.effects.len())
                    }),
                );
            }
            grouping.first = self.free.len();
            for ((level, spelling), effect) in grouping
                .levels
                .iter()
                .flat_map(|level| grouping.effects.iter().map(move |effect| (level, effect)))
            {
                let both = effect.label.as_ref().map(|(_, own)| format!("{spelling}, {own}"));
                let label =
                    both.map_or((level.clone(), spelling.clone()), |both| (Level::Label(both.clone()), both));
                self.push(effect.variable.clone(), Some(label), (-effect.spread, effect.spread), true);
            }
            self.groupings.push(grouping);
        }
        Ok(())
    }

    /// Adds the columns of one group term to the effects of the grouping that is to come next.
    fn add_term(&mut self, grouping: &mut Grouping, regression: usize, position: usize) {
        let Regression { formula, grouped, places, .. } = &mut self.regressions[regression];
        places[position] =
            (self.groupings.len(), (grouping.effects.len()..).take(grouped[position].len()).collect());
        grouping.effects.extend(grouped[position].iter().map(|Regressor { column, spread, .. }| {
            let term = if column.term.is_empty() { "1" } else { &column.term };
            Effect {
                variable: format!("{}_{term}|{}", formula.path, grouping.name),
                label: column.label.clone(),
                spread: *spread,
            }
        }));
    }

    /// The point that lies some share of the way through each family's range. Mere effects are 0.
    pub(crate) fn point_at(&self, share: impl Fn(usize) -> f64) -> Vec<f64> {
        let value = |(index, Free { bounds: (low, high), .. }): (usize, &Free)| {
            self.family(index).map_or(0.0, |family| low + share(family) * (high - low))
        };
        self.free.iter().enumerate().map(value).collect()
    }

    pub(crate) fn family(&self, coordinate: usize) -> Option<usize> {
        self.common.get(coordinate)?.family
    }

    /// The families, each once.
    pub(crate) fn families(&self) -> Vec<usize> {
        let mut families: Vec<usize> = self.common.iter().filter_map(|common| common.family).collect();
        families.dedup();
        families
    }
}
