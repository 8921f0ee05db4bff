//! Turns terms into the columns of a design matrix.
//!
//! A [`Coder`] learns each variable's levels or scale once, from all the trials of a table. So a coefficient means the
//! same in each participant's fit, and in simulated data.

use psyforge_formats::{Column, Factor, Level, Table};
use psyforge_runtime::Result;

use super::arithmetic::{Arithmetic, Operand, Tape};
use super::contrasts::Contrast;
use super::terms::{Kind, Scaling, Term, Terms, Variable, contains};
use crate::problem::Named;
use crate::{moments, refuse};

/// A formula with more columns is surely a mistake, such as a covariate that was read as a factor.
const MOST_COLUMNS: usize = 2000;

/// A level, and how the data spells it.
pub(crate) type Label = (Level, String);

/// How the variables of one formula are read as numbers.
#[derive(Debug)]
pub(crate) struct Coder {
    variables: Vec<(Variable, Coding)>,
}

#[derive(Debug)]
enum Coding {
    /// What is taken away from its numbers, and what they are then divided by.
    Covariate([f64; 2]),
    /// Its number in a trial is the index of the trial's level.
    Factor(Vec<Label>),
}

/// One column of a design matrix.
#[derive(Clone, Debug)]
pub(crate) struct MatrixColumn {
    /// The name of its term. It is empty for the intercept.
    pub term: String,
    /// Which of the term's columns it is, if the term has a factor.
    pub label: Option<Label>,
    /// The variables of which it is the product, each with a weight for each level if it is a factor.
    parts: Vec<(usize, Vec<f64>)>,
}

impl MatrixColumn {
    /// Its value in a trial in which the variables have these numbers.
    pub(crate) fn at(&self, numbers: &[f64]) -> f64 {
        let factor = |(variable, weights): &(usize, Vec<f64>)| match numbers[*variable] {
            number if weights.is_empty() => number,
            level => weights[level as usize],
        };
        self.parts.iter().map(factor).product()
    }

    /// Its product with another.
    fn times(&self, other: &MatrixColumn) -> MatrixColumn {
        let label = match (&self.label, &other.label) {
            (Some((_, first)), Some((_, second))) => Some(text_label(format!("{first}, {second}"))),
            (first, second) => first.clone().or(second.clone()),
        };
        let term =
            if self.term.is_empty() { other.term.clone() } else { format!("{}:{}", self.term, other.term) };
        MatrixColumn { term, label, parts: [&self.parts[..], &other.parts].concat() }
    }
}

fn text_label(text: String) -> Label {
    (Level::Label(text.clone()), text)
}

impl Operand {
    /// Its number in a row, if it is a column.
    pub(crate) fn read(&self, column: Column, row: usize) -> Result<f64> {
        match &self.label {
            Some(_) if column.is_missing(row) => Err(column.error(row, "is missing").into()),
            Some(label) => Ok(column.holds(row, label).into()),
            None => Ok(column.number(row)?),
        }
    }

    /// Refuses a label that no row has, since that is a slip of the pen.
    pub(crate) fn check_label(&self, table: &Table) -> Result<()> {
        let column = table.column(&self.name)?;
        match self.label.as_ref().filter(|label| !(0..table.rows()).any(|row| column.holds(row, label))) {
            Some(label) => refuse(format!("no row has `{label}` in `{}`", self.name)),
            None => Ok(()),
        }
    }
}

impl Coder {
    /// Learns from the rows in which a variable is not missing. `stated` lists the levels of some columns, in order.
    pub(crate) fn learn(
        terms: &Terms,
        table: &Table,
        rows: &[usize],
        stated: &[Named<Vec<String>>],
    ) -> Result<Coder> {
        let mut variables: Vec<(Variable, Coding)> = Vec::new();
        for variable in terms.variables() {
            if variables.iter().all(|(known, _)| known != variable) {
                variables.push((variable.clone(), coding(variable, table, rows, stated)?));
            }
        }
        Ok(Coder { variables })
    }

    /// Each variable's number in each row. It refuses a missing cell, and names its row.
    pub(crate) fn read(&self, table: &Table, rows: &[usize]) -> Result<Vec<Vec<f64>>> {
        let mut read = vec![Vec::with_capacity(self.variables.len()); rows.len()];
        for (variable, coding) in &self.variables {
            let numbers = match coding {
                Coding::Covariate([shift, scale]) => numbers(variable, table, rows)?
                    .into_iter()
                    .map(|number| (number - shift) / scale + 0.0)
                    .collect(),
                Coding::Factor(levels) => indices(table.column(variable.columns()[0])?, rows, levels)?,
            };
            read.iter_mut().zip(numbers).for_each(|(row, number)| row.push(number));
        }
        Ok(read)
    }

    /// The place of a variable's number among those that [`read`](Self::read) gives for a row.
    pub(crate) fn place(&self, variable: &Variable) -> usize {
        self.variables.iter().take_while(|(known, _)| known != variable).count()
    }

    /// The columns of some terms, by R's rule: a factor gets contrasts if the term without it lies within an earlier
    /// one, and else a column for each level.
    pub(crate) fn columns(&self, terms: &Terms) -> Result<Vec<MatrixColumn>> {
        let one = MatrixColumn { term: String::new(), label: None, parts: Vec::new() };
        let (mut columns, mut has_constant) = (Vec::new(), terms.has_intercept());
        columns.extend(has_constant.then(|| one.clone()));
        for (position, term) in terms.terms.iter().enumerate() {
            let has_contrasts = |variable: &Variable| {
                let rest: Term = term.iter().filter(|other| *other != variable).cloned().collect();
                if rest.is_empty() {
                    has_constant
                } else {
                    terms.terms[..position].iter().any(|earlier| contains(earlier, &rest))
                }
            };
            let mut own = vec![one.clone()];
            for variable in term {
                let factors = self.columns_of(variable, has_contrasts(variable))?;
                if columns.len() + own.len() * factors.len() > MOST_COLUMNS {
                    return refuse(format!(
                        "`{}` makes more than {MOST_COLUMNS} coefficients",
                        variable.name
                    ));
                }
                own = own.iter().flat_map(|own| factors.iter().map(|factor| own.times(factor))).collect();
            }
            // The columns of all combinations of levels add up to 1, so beside a constant the first is the reference.
            let is_factor =
                |variable: &Variable| matches!(self.variables[self.place(variable)].1, Coding::Factor(_));
            let adds_up_to_one = term.iter().all(|variable| is_factor(variable) && !has_contrasts(variable));
            columns.extend(own.into_iter().skip(usize::from(adds_up_to_one && has_constant)));
            has_constant |= adds_up_to_one;
        }
        Ok(columns)
    }

    fn columns_of(&self, variable: &Variable, has_contrasts: bool) -> Result<Vec<MatrixColumn>> {
        let place = self.place(variable);
        let column = |label, weights| MatrixColumn {
            term: variable.name.clone(),
            label,
            parts: vec![(place, weights)],
        };
        let Coding::Factor(levels) = &self.variables[place].1 else {
            return Ok(vec![column(None, Vec::new())]);
        };
        let (count, name) = (levels.len(), variable.columns()[0]);
        let contrast = if let Kind::Factor(_, contrast) = &variable.kind {
            contrast
        } else {
            &Contrast::Treatment(None)
        };
        let named = contrast.named_level().map(|wanted| {
            find(levels, wanted).map_or_else(|| refuse(format!("`{name}` has no level `{wanted}`")), Ok)
        });
        let named = named.transpose()?;
        let weights = match count {
            _ if count > MOST_COLUMNS => {
                return refuse(format!("`{name}` is a factor of {count} levels, which is too many"));
            }
            _ if !has_contrasts => (0..count)
                .map(|own| (own, (0..count).map(|level| f64::from(level == own)).collect()))
                .collect(),
            ..2 => return refuse(format!("`{name}` has only one level, so it can have no effect")),
            _ => contrast.columns(count, named),
        };
        let is_polynomial = has_contrasts && *contrast == Contrast::Polynomial;
        let label = |own: usize| {
            if is_polynomial { text_label(format!("degree {own}")) } else { levels[own].clone() }
        };
        Ok(weights.into_iter().map(|(own, weights)| column(Some(label(own)), weights)).collect())
    }
}

/// The level that is spelt so or, failing that, is that number.
fn find(levels: &[Label], wanted: &str) -> Option<usize> {
    let is_number = |(level, _): &Label| wanted.parse().is_ok_and(|number| *level == Level::Number(number));
    levels.iter().position(|(_, spelling)| spelling == wanted).or_else(|| levels.iter().position(is_number))
}

fn coding(
    variable: &Variable,
    table: &Table,
    rows: &[usize],
    stated: &[Named<Vec<String>>],
) -> Result<Coding> {
    let columns =
        variable.columns().into_iter().map(|name| Ok(table.column(name)?)).collect::<Result<Vec<_>>>()?;
    // Among labels, `none` is a level and no gap.
    let is_known = |column: &Column, row| {
        !column.is_missing(row) || column.number(row).is_err() && column.factor(&[row]).is_ok()
    };
    let rows: Vec<usize> =
        rows.iter().copied().filter(|&row| columns.iter().all(|column| is_known(column, row))).collect();
    if let Kind::Computed(arithmetic, scaling) = &variable.kind {
        arithmetic.operands.iter().try_for_each(|operand| operand.check_label(table))?;
        if *scaling == Scaling::None {
            return Ok(Coding::Covariate([0.0, 1.0]));
        }
        return match (moments(&numbers(variable, table, &rows)?), scaling) {
            ((mean, _), Scaling::Centre) => Ok(Coding::Covariate([mean, 1.0])),
            ((mean, spread), _) if spread > 0.0 => Ok(Coding::Covariate([mean, spread])),
            _ => refuse(format!("`{}` has the same value in every trial", variable.name)),
        };
    }
    let column = columns[0];
    let order =
        stated.iter().find(|(name, _)| table.column(name).is_ok_and(|own| own.name() == column.name()));
    let words: Vec<usize> = rows.iter().copied().filter(|&row| column.number(row).is_err()).collect();
    match (&variable.kind, order, words.first()) {
        (Kind::Column, None, None) => Ok(Coding::Covariate([0.0, 1.0])),
        (Kind::Column, None, Some(&row)) if 2 * words.len() <= rows.len() => {
            let complaint = format!(
                "is no number, as most of this column are; for a factor, write `C({})`",
                variable.name
            );
            Err(column.refuse(row, complaint).into())
        }
        _ => levels(column, &rows, order.map(|(_, order)| &order[..])).map(Coding::Factor),
    }
}

/// A column's levels in the stated order, or else by their numbers or by the alphabet.
fn levels(column: Column, rows: &[usize], order: Option<&[String]>) -> Result<Vec<Label>> {
    let Factor { levels, warning, .. } = column.factor(rows)?;
    let mut levels: Vec<Label> =
        levels.into_iter().map(|(level, spelling)| (level, spelling.into())).collect();
    let Some(order) = order else {
        if matches!(levels.first(), Some((Level::Label(_), _))) {
            levels.sort_by(|a, b| a.1.cmp(&b.1));
        }
        return warning.map_or(Ok(levels), |warning| {
            refuse(format!("{warning}, and if not, list them (`levels`, `--levels`)"))
        });
    };
    let listed = order.iter().filter_map(|wanted| Some(levels.remove(find(&levels, wanted)?))).collect();
    match levels.first() {
        Some((_, spelling)) => {
            refuse(format!("`{}` has the level `{spelling}`, which is not among those listed", column.name()))
        }
        None => Ok(listed),
    }
}

fn indices(column: Column, rows: &[usize], levels: &[Label]) -> Result<Vec<f64>> {
    let Factor { levels: own, indices, .. } = column.factor(rows)?;
    let places: Vec<Option<usize>> = own.iter().map(|(_, spelling)| find(levels, spelling)).collect();
    let place = |(index, &row): (usize, &usize)| match places[index] {
        Some(place) => Ok(place as f64),
        None => Err(column.refuse(row, "is a level that the data lacks").into()),
    };
    indices.into_iter().zip(rows).map(place).collect()
}

fn numbers(variable: &Variable, table: &Table, rows: &[usize]) -> Result<Vec<f64>> {
    let columns =
        variable.columns().into_iter().map(|name| Ok(table.column(name)?)).collect::<Result<Vec<_>>>()?;
    let Kind::Computed(arithmetic @ Arithmetic { operands, .. }, _) = &variable.kind else {
        return rows.iter().map(|&row| Ok(columns[0].number(row)?)).collect();
    };
    let mut tape = Tape::default();
    let compute = |&row: &usize| {
        let read = operands.iter().zip(&columns).map(|(operand, &column)| operand.read(column, row));
        let read = read.collect::<Result<Vec<f64>>>()?;
        match arithmetic.compute(|index| read[index], &mut tape) {
            number if number.is_finite() => Ok(number),
            number => Err(table.row_error(row, format!("`{}` is {number}", variable.name)).into()),
        }
    };
    rows.iter().map(compute).collect()
}
