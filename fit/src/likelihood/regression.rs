//! One formula over one likelihood's trials: its coefficients, their typical ranges, and its cells.

use std::collections::HashSet;

use nalgebra::{DMatrix, DVector};
use psyforge_formats::Table;
use psyforge_runtime::Result;

use super::cells::{Derived, distinct};
use super::coordinates::Grouping;
use crate::formula::{Coder, Formula, MatrixColumn};
use crate::{moments, refuse};

/// A column is collinear with the earlier ones if they leave less than this share of its length.
const COLLINEAR: f64 = 1e-7;
/// The fixed columns can raise the parameter in all trials if they explain this share of a constant's sum of squares.
const LEAST_OF_CONSTANT: f64 = 0.3;

/// A column of the design matrix, with what is typical of its coefficient.
#[derive(Clone, Debug)]
pub(super) struct Regressor {
    pub column: MatrixColumn,
    pub range: (f64, f64),
    /// The standard deviation of its default prior.
    pub spread: f64,
    /// Whether it sets the parameter's overall level, as an intercept does, and is no mere effect.
    pub sets_level: bool,
}

#[derive(Debug)]
pub(super) struct Regression {
    pub formula: Formula,
    coder: Coder,
    pub fixed: Vec<Regressor>,
    /// For each group term, its columns.
    pub grouped: Vec<Vec<Regressor>>,
    /// The coordinate of the first fixed coefficient.
    pub first: usize,
    /// For each group term, the index of its grouping, and the place of each of its columns among that grouping's effects.
    pub places: Vec<(usize, Vec<usize>)>,
}

impl MatrixColumn {
    /// The name of its coefficient, after the parameter's.
    pub(super) fn name(&self) -> String {
        let term = if self.term.is_empty() { "Intercept" } else { &self.term };
        self.label.as_ref().map_or(term.into(), |(_, level)| format!("{term}[{level}]"))
    }
}

impl Regression {
    /// `numbers` has the variables of each trial, and `range` is typical of the parameter.
    pub(super) fn new(
        formula: &Formula,
        coder: Coder,
        numbers: &[Vec<f64>],
        range: (f64, f64),
        warnings: &mut Vec<String>,
    ) -> Result<Regression> {
        let Some((low, high)) = formula.link.range(range) else {
            return refuse(format!("its link cannot give the range {} to {}", range.0, range.1));
        };
        let offsets = numbers.iter().map(|numbers| offset(formula, &coder, numbers));
        let offset = offsets.sum::<f64>() / numbers.len() as f64;
        let mut with_values = |terms| -> Result<Vec<(MatrixColumn, Vec<f64>)>> {
            let mut columns = Vec::new();
            for column in coder.columns(terms)? {
                let values: Vec<f64> = numbers.iter().map(|numbers| column.at(numbers)).collect();
                match (values.iter().all(|value| *value == 0.0), &column.label) {
                    (true, Some(_)) => warnings.push(format!(
                        "`{}_{}` is left out, since no trial has it",
                        formula.path,
                        column.name()
                    )),
                    (true, None) => return refuse(format!("`{}` is 0 in every trial", column.term)),
                    (false, _) => columns.push((column, values)),
                }
            }
            Ok(columns)
        };
        let fixed = with_values(&formula.terms)?;
        let weights = weights_of_constant(&fixed)?;
        let half = (high - low) / 2.0;
        let effect = |(column, values): (MatrixColumn, Vec<f64>)| {
            let spread = half / size(&values);
            Regressor { column, range: (-spread, spread), spread, sets_level: false }
        };
        // An effect whose column is not centred shifts the parameter's level, and the intercept must be able to undo that.
        let effects = fixed.iter().zip(&weights).filter(|(_, weight)| **weight == 0.0);
        let shifts: f64 = effects.map(|((_, values), _)| (moments(values).0 / size(values)).powi(2)).sum();
        let regressor = |(own, weight): ((MatrixColumn, Vec<f64>), f64)| {
            let (ends, spread) =
                ([low, high].map(|end| weight * (end - offset)), weight.abs() * half * (1.0 + shifts).sqrt());
            let range = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            if weight == 0.0 {
                effect(own)
            } else {
                Regressor { column: own.0, range, spread, sets_level: true }
            }
        };
        let grouped = formula.terms.groups.iter().map(|group| {
            let columns = with_values(&group.terms)?;
            weights_of_constant(&columns).map(|_| columns.into_iter().map(effect).collect())
        });
        let (grouped, fixed) =
            (grouped.collect::<Result<_>>()?, fixed.into_iter().zip(weights).map(regressor).collect());
        Ok(Regression { formula: formula.clone(), coder, fixed, grouped, first: 0, places: Vec::new() })
    }

    /// The cells of some rows, and the index of each row's.
    pub(super) fn cells(
        &self,
        table: &Table,
        rows: &[usize],
        groupings: &[Grouping],
    ) -> Result<(Derived, Vec<usize>)> {
        let numbers = self.coder.read(table, rows)?;
        let levels = self
            .places
            .iter()
            .map(|(grouping, _)| groupings[*grouping].read(table, rows))
            .collect::<Result<Vec<_>>>()?;
        let key = |trial: usize| -> Vec<u64> {
            let levels = levels.iter().map(|levels| levels[trial] as u64);
            levels.chain(numbers[trial].iter().map(|number| number.to_bits())).collect()
        };
        let (firsts, of_trials) = distinct(&(0..rows.len()).map(key).collect::<Vec<_>>());
        let (mut cells, mut products) = (Vec::new(), Vec::new());
        for trial in firsts {
            let mut add = |coordinate: usize, regressor: &Regressor| {
                products.extend(
                    Some((coordinate, regressor.column.at(&numbers[trial])))
                        .filter(|(_, factor)| *factor != 0.0),
                )
            };
            (self.first..).zip(&self.fixed).for_each(|(coordinate, regressor)| add(coordinate, regressor));
            for (((grouping, places), regressors), levels) in
                self.places.iter().zip(&self.grouped).zip(&levels)
            {
                let first = groupings[*grouping].coordinates(levels[trial]).start;
                places.iter().zip(regressors).for_each(|(place, regressor)| add(first + place, regressor));
            }
            cells.push((offset(&self.formula, &self.coder, &numbers[trial]), products.len()));
        }
        Ok((Derived::Linear { link: self.formula.link, cells, products }, of_trials))
    }
}

fn offset(formula: &Formula, coder: &Coder, numbers: &[f64]) -> f64 {
    formula.terms.offsets.iter().fold(0.0, |sum, variable| sum + numbers[coder.place(variable)])
}

/// How much a column typically differs between trials: two standard deviations or, with few values, its whole range.
fn size(values: &[f64]) -> f64 {
    let kinds: HashSet<u64> = values.iter().map(|value| (value + 0.0).to_bits()).collect();
    let [least, most] = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(1.0));
    match kinds.len() {
        1 => most.abs(),
        2 | 3 => most - least,
        _ => 2.0 * moments(values).1,
    }
}

/// The coefficients with which some columns come nearest to 1 in every trial, or 0s if they cannot come near. It refuses
/// columns that are collinear.
fn weights_of_constant(columns: &[(MatrixColumn, Vec<f64>)]) -> Result<Vec<f64>> {
    let (count, trials) = (columns.len(), columns.first().map_or(0, |(_, values)| values.len()));
    if count > trials {
        return refuse(format!("it has {count} coefficients, but there are only {trials} trials"));
    }
    let lengths: Vec<f64> =
        columns.iter().map(|(_, values)| DVector::from_column_slice(values).norm()).collect();
    let scaled = |trial: usize, index: usize| match columns.get(index) {
        _ if trial == trials => 0.0,
        Some((_, values)) => values[trial] / lengths[index],
        None => (trials as f64).sqrt().recip(),
    };
    let triangle = DMatrix::from_fn(trials + 1, count + 1, scaled).qr().r();
    let in_earlier = |index: usize| {
        let solved = triangle
            .view((0, 0), (index, index))
            .solve_upper_triangular(&triangle.view((0, index), (index, 1)));
        solved.map_or(Vec::new(), |solved| solved.as_slice().to_vec())
    };
    if let Some(index) = (0..count).find(|&index| triangle[(index, index)].abs() < COLLINEAR) {
        let others = in_earlier(index).into_iter().zip(columns).filter(|(weight, _)| weight.abs() > 1e-5);
        let others: Vec<String> = others.map(|(_, (column, _))| format!("`{}`", column.name())).collect();
        let (name, others) = (columns[index].0.name(), others.join(", "));
        return refuse(format!(
            "`{name}` is collinear with {others}, so the data cannot tell their effects apart; leave one out"
        ));
    }
    let is_near = 1.0 - triangle[(count, count)].powi(2) > LEAST_OF_CONSTANT;
    let weight = |(weight, length): (f64, &f64)| {
        if is_near && weight.abs() > 1e-6 { weight * (trials as f64).sqrt() / length } else { 0.0 }
    };
    Ok(in_earlier(count).into_iter().zip(&lengths).map(weight).collect())
}
