//! Which rows of a table count, and what happened in each.

use psyforge_formats::{Column, Table, TableError};
use psyforge_runtime::Result;
use serde::{Deserialize, Serialize};

use super::readout::Readout;
use crate::problem::parse;
use crate::{Problem, TimeUnit, quantile, refuse};

/// A median response time beyond this is unlikely to be in seconds.
const LONGEST_USUAL_TIME: f64 = 30.0;
/// A time that was recorded in `f32` may miss a deadline by this share.
pub(super) const ROUNDING: f64 = 1e-6;

/// What happened in a trial.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Observation {
    /// A response in time.
    Response {
        /// Its position among the choices.
        choice: usize,
        /// In seconds, if response times are fitted.
        time: Option<f64>,
    },
    /// No response by the deadline.
    Omission,
    /// No response, or half of one, and no deadline to score that by.
    Missing,
    /// Whatever it was, it is not to be scored.
    Masked,
}

impl Observation {
    /// Whether it enters the likelihood.
    pub fn is_scored(self) -> bool {
        matches!(self, Observation::Response { .. } | Observation::Omission)
    }

    pub(crate) fn time(self) -> Option<f64> {
        if let Observation::Response { time, .. } = self { time } else { None }
    }
}

/// What became of the rows that the filters kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trials {
    /// Responses and omissions.
    pub scored: usize,
    /// The omissions among those.
    pub omissions: usize,
    /// Missing responses, which are not scored.
    pub missing: usize,
    /// Masked rows, which are not either.
    pub masked: usize,
}

impl Trials {
    pub(super) fn of(observations: &[Observation]) -> Trials {
        let count = |wanted| observations.iter().filter(|observation| **observation == wanted).count();
        let (missing, masked) = (count(Observation::Missing), count(Observation::Masked));
        Trials {
            scored: observations.len() - missing - masked,
            omissions: count(Observation::Omission),
            missing,
            masked,
        }
    }
}

/// The rows that a problem's filters keep, and whether each row of the table is masked.
pub(super) fn select(
    problem: &Problem,
    table: &Table,
    warnings: &mut Vec<String>,
) -> Result<(Vec<usize>, Vec<bool>)> {
    let mut rows: Vec<usize> = (0..table.rows()).collect();
    if rows.is_empty() {
        return Err(table.error("the table has no rows of trials").into());
    }
    for (filter, text) in parse(&problem.filters)?.iter().zip(&problem.filters) {
        let verdicts = filter.test(table, &rows)?;
        let open = verdicts.iter().filter(|verdict| verdict.is_none()).count();
        warnings.extend(
            (open > 0).then(|| format!("rows that `{text}` drops because a value is missing: {open}")),
        );
        rows = rows
            .into_iter()
            .zip(verdicts)
            .filter(|(_, verdict)| *verdict == Some(true))
            .map(|(row, _)| row)
            .collect();
        if rows.is_empty() {
            return Err(table.error(format!("no row is left in which `{text}`")).into());
        }
    }
    for condition in [parse(&problem.filters)?, parse(&problem.masks)?].concat() {
        let absent = condition.absent_value(table);
        warnings
            .extend(absent.map(|(column, value)| format!("no row has the value `{value}` in `{column}`")));
    }
    let mut masked = vec![false; table.rows()];
    for (mask, text) in parse(&problem.masks)?.iter().zip(&problem.masks) {
        let verdicts = mask.test(table, &rows)?;
        rows.iter().zip(&verdicts).for_each(|(&row, verdict)| masked[row] |= *verdict == Some(true));
        warnings
            .extend((!verdicts.contains(&Some(true))).then(|| format!("the mask `{text}` holds in no row")));
    }
    Ok((rows, masked))
}

/// Reads responses from a table.
pub(super) struct Reader<'t> {
    choice: Option<Column<'t>>,
    rt: Option<Column<'t>>,
    /// Each choice's label and code.
    pub choices: Vec<(String, f64)>,
    omission: Option<f64>,
    per_second: f64,
}

impl<'t> Reader<'t> {
    /// `rows` are all that will be scored, in any group.
    pub(super) fn new(
        problem: &Problem,
        readout: &Readout,
        table: &'t Table,
        rows: &[usize],
    ) -> Result<Reader<'t>> {
        let find = |named: &Option<(String, String)>| {
            named.as_ref().map(|(_, column)| table.column(column)).transpose()
        };
        let (choice, rt) = (find(&problem.choice)?, find(&problem.rt)?);
        let numbered = |codes: Vec<f64>| codes.into_iter().map(|code| (code.to_string(), code)).collect();
        let choices = match (readout.choices, choice) {
            _ if !problem.choices.is_empty() => checked(&problem.choices, readout.choices)?,
            (None, Some(column)) => numbered(codes_in(column, rows)),
            (count, _) => numbered((0..count.unwrap_or(1)).map(|code| code as f64).collect()),
        };
        // Without times, nothing else tells an omission from a choice that is coded -1.
        let may_be_confused = readout.omission.is_some() && rt.is_none() && problem.choices.is_empty();
        if let Some(column) = choice.filter(|&column| may_be_confused && codes_in(column, rows)[0] < 0.0) {
            let doubt = format!("-1 in `{}` could be a choice or an omission", column.name());
            return Err(table.error(format!("{doubt}; list the choices (`choices`, `--choices`)")).into());
        }
        if let Some(column) = rt.filter(|_| problem.rt_unit.is_none()) {
            let times: Vec<f64> =
                rows.iter().filter_map(|&row| column.number(row).ok()).filter(|time| *time > 0.0).collect();
            let median = quantile(&times, 0.5);
            if median > LONGEST_USUAL_TIME {
                let doubt = format!(
                    "the times in `{}` look like milliseconds, with a median of {median}",
                    column.name()
                );
                return Err(table
                    .error(format!("{doubt}; state their unit (`rt_unit`, `--rt-unit`) as ms or s"))
                    .into());
            }
        }
        let per_second = if problem.rt_unit == Some(TimeUnit::Milliseconds) { 1000.0 } else { 1.0 };
        Ok(Reader { choice, rt, choices, omission: readout.omission, per_second })
    }

    pub(super) fn read(
        &self,
        row: usize,
        deadline: Option<f64>,
    ) -> std::result::Result<Observation, TableError> {
        let time = self.rt.map(|column| column.optional_number(row)).transpose()?.flatten();
        let time = time.map(|time| time / self.per_second);
        let is_over =
            deadline.is_some_and(|deadline| time.is_none_or(|time| time >= deadline * (1.0 - ROUNDING)));
        let choice = match self.choice {
            Some(column) => self.choice_in(column, row, is_over)?,
            None => Some(0),
        };
        Ok(match (choice, time, self.rt) {
            (Some(_), Some(time), Some(column)) if time <= 0.0 => {
                return Err(
                    column.refuse(row, "is no response time; if there was no response, leave the cell empty")
                );
            }
            (Some(_), Some(time), _)
                if deadline.is_some_and(|deadline| time > deadline * (1.0 + ROUNDING)) =>
            {
                Observation::Omission
            }
            (Some(choice), Some(_), _) | (Some(choice), None, None) => Observation::Response { choice, time },
            (None, Some(time), _) if time <= 0.0 && deadline.is_some() => Observation::Omission,
            (None, ..) if is_over => Observation::Omission,
            // A missed trial is often recorded as an error without a time.
            (Some(_), None, Some(_)) if is_over => Observation::Omission,
            _ => Observation::Missing,
        })
    }

    /// `may_be_omitted` lets the model's code for an omission stand for no choice.
    fn choice_in(
        &self,
        column: Column,
        row: usize,
        may_be_omitted: bool,
    ) -> std::result::Result<Option<usize>, TableError> {
        match self.choices.iter().position(|(label, _)| column.holds(row, label)) {
            None if column.is_missing(row) => Ok(None),
            None if may_be_omitted && self.omission.is_some_and(|code| column.number(row) == Ok(code)) => {
                Ok(None)
            }
            None => {
                let labels: Vec<&str> = self.choices.iter().map(|(label, _)| label.as_str()).collect();
                let advice = "if they are others, list them (`choices`, `--choices`)";
                Err(column
                    .refuse(row, format_args!("is none of the choices {}; {advice}", labels.join(", "))))
            }
            found => Ok(found),
        }
    }
}

/// Listed choices, if they are distinct and are all that the model is known to have.
fn checked(choices: &[(String, f64)], known: Option<usize>) -> Result<Vec<(String, f64)>> {
    for (position, (label, code)) in choices.iter().enumerate() {
        if choices[..position]
            .iter()
            .any(|(other, same)| other.to_lowercase() == label.to_lowercase() || same == code)
        {
            return refuse(format!("the choice `{label}`, or its code {code}, is listed twice"));
        }
    }
    let has = |code: usize| choices.iter().any(|(_, own)| *own == code as f64);
    match known {
        Some(count) if choices.len() != count || !(0..count).all(has) => refuse(format!(
            "the model has {count} choices, coded from 0 to {}; list a label for each, even if the data lacks it",
            count - 1
        )),
        _ => Ok(choices.to_vec()),
    }
}

/// The codes of a model of unknown kind: -1 and 1, or else those that count up from 0 or 1 without a gap.
fn codes_in(column: Column, rows: &[usize]) -> Vec<f64> {
    let found: Vec<f64> = rows.iter().filter_map(|&row| column.number(row).ok()).collect();
    if found.contains(&-1.0) && !found.contains(&0.0) {
        return vec![-1.0, 1.0];
    }
    let first = u32::from(found.contains(&2.0) && !found.contains(&0.0));
    (first..).take_while(|&code| code < 2 || found.contains(&code.into())).map(f64::from).collect()
}
