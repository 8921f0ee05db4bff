//! Reads each trial's response from a table.

use std::collections::{BTreeSet, HashMap};

use psyforge_core::graph::NO_CHOICE;
use psyforge_formats::{Column, Table, TableError};
use psyforge_runtime::Result;

use super::Observation;
use super::selection::Selection;
use crate::density::ROUNDING;
use crate::readout::Readout;
use crate::{Problem, TimeUnit, quantile, refuse};

/// A median response time beyond this many seconds is unlikely to be in seconds.
const LONGEST_USUAL_TIME: f64 = 30.0;
/// A median below this many milliseconds is unlikely to be in milliseconds.
const SHORTEST_USUAL_TIME: f64 = 10.0;
/// A choice that never has a time is one to withhold the response, if so many rows have it. Fewer are misses.
const LEAST_WITHHELD: usize = 5;
/// How a user explains the rows that had no response.
pub(crate) const NO_RESPONSE: &str = "(`no_response`, `--no-response`)";

pub(crate) struct Reader<'t> {
    pub choice: Option<Column<'t>>,
    pub rt: Option<Column<'t>>,
    /// Each choice's label and code.
    pub choices: Vec<(String, f64)>,
    /// The choice to withhold the response, in a go/no-go task.
    pub no_go: Option<usize>,
    /// The column's units in a second.
    pub per_second: f64,
    is_miss: Vec<bool>,
}

impl<'t> Reader<'t> {
    pub(crate) fn new(
        problem: &Problem,
        readout: &Readout,
        table: &'t Table,
        selection: &Selection,
        warnings: &mut Vec<String>,
    ) -> Result<Reader<'t>> {
        let find = |named: &Option<(String, String)>| {
            named.as_ref().map(|(_, column)| table.column(column)).transpose()
        };
        let (choice, rt) = (find(&problem.choice)?, find(&problem.rt)?);
        let unexplained = selection.rows.iter().copied().filter(|&row| !selection.is_miss[row]);
        let rows: Vec<usize> = unexplained.clone().filter(|&row| !selection.is_masked[row]).collect();
        // Rows that are left out for their response still show what the choices are.
        let cut = selection.cut.iter().copied().filter(|&row| !selection.is_miss[row]);
        let with_cut: Vec<usize> = rows.iter().copied().chain(cut.clone()).collect();

        let numbered = |codes: Vec<f64>| codes.into_iter().map(|code| (code.to_string(), code)).collect();
        let choices = match (readout.choices, choice) {
            _ if !problem.listed_choices().is_empty() => checked(problem.listed_choices(), readout.choices)?,
            (None, Some(column)) => {
                let (own, all) = (codes_in(column, &rows), codes_in(column, &with_cut));
                numbered(if own.iter().all(|code| all.contains(code)) { all } else { own })
            }
            (count, _) => numbered((0..count.unwrap_or(1)).map(|code| code as f64).collect()),
        };
        // Without times, nothing else tells an omission from a choice that is coded -1.
        let may_be_confused =
            readout.omission.is_some() && rt.is_none() && problem.listed_choices().is_empty();
        if let Some(column) = choice.filter(|&column| may_be_confused && codes_in(column, &rows)[0] < 0.0) {
            let ambiguity = format!("-1 in `{}` could be a choice or an omission", column.name());
            let advice =
                format!("list the choices (`choices`, `--choices`), or name the misses {NO_RESPONSE}");
            return Err(table.error(format!("{ambiguity}; {advice}")).into());
        }
        rt.map(|column| check_unit(problem, table, column, &rows)).transpose()?;
        let mut reader = Reader {
            choice,
            rt,
            choices,
            no_go: None,
            per_second: problem.per_second(),
            is_miss: selection.is_miss.clone(),
        };
        reader.no_go = match &problem.no_go {
            Some(label) => reader.position_of(label)?,
            None => {
                let no_go = reader.find_no_go(
                    problem,
                    table,
                    &unexplained.chain(cut).collect::<Vec<_>>(),
                    warnings,
                )?;
                no_go.map_or_else(|| reader.check_for_go_no_go(problem, table, selection), |_| Ok(()))?;
                no_go
            }
        };
        Ok(reader)
    }

    pub(crate) fn read(
        &self,
        row: usize,
        deadline: Option<f64>,
    ) -> std::result::Result<Observation, TableError> {
        let withheld = self.no_go.map(|choice| Observation::Response { choice, time: None });
        let no_response =
            withheld.unwrap_or(if deadline.is_some() { Observation::Omission } else { Observation::Missing });
        let choice = self.choice_in(row);
        if self.is_miss[row] || withheld.is_some() && choice == self.no_go {
            return Ok(no_response);
        }
        let time = self.time_in(row)?;
        let is_over =
            deadline.is_some_and(|deadline| time.is_none_or(|time| time >= deadline * (1.0 - ROUNDING)));
        let has_no_time = time.is_none_or(|time| time <= 0.0);
        if let Some(column) = self.choice.filter(|column| choice.is_none() && !column.is_missing(row)) {
            let is_code =
                deadline.is_some() && (is_over || has_no_time) && column.number(row) == Ok(NO_CHOICE);
            if !is_code && !self.is_at(row, deadline) {
                let labels = self.labels().join(", ");
                let advice = format!(
                    "list them (`choices`, `--choices`), or if it marks a miss, say so {NO_RESPONSE}"
                );
                return Err(column.refuse(
                    row,
                    format_args!("is none of the choices {labels}; if they are others, {advice}"),
                ));
            }
        }
        Ok(match (choice, time, self.rt) {
            (Some(choice), _, None) => Observation::Response { choice, time: None },
            (Some(_), Some(_), Some(column)) if has_no_time => {
                return Err(column.refuse(
                    row,
                    format_args!("is no response time; if it marks a miss, say so {NO_RESPONSE}, and if a no-go, name that choice (`no_go`)"),
                ));
            }
            // A missed trial is often recorded as an error, without a time or with the deadline as its time.
            _ if is_over => no_response,
            (None, ..) if has_no_time => no_response,
            (Some(choice), Some(_), _) => Observation::Response { choice, time },
            _ => Observation::Missing,
        })
    }

    /// Refuses a miss whose empty choice or time the model would be fed.
    pub(crate) fn check_fed_responses(&self, problem: &Problem, table: &Table, rows: &[usize]) -> Result<()> {
        let fed = problem.covariates(table)?;
        for &column in
            self.choice.iter().chain(&self.rt).filter(|own| fed.iter().any(|fed| fed.name() == own.name()))
        {
            if let Some(&row) = rows.iter().find(|&&row| column.is_missing(row)) {
                let advice =
                    "give a miss a number that the model can take, such as -1 as the choice, or drop the row";
                return Err(column
                    .error(row, format!("the model is fed this response, but there is none; {advice}"))
                    .into());
            }
        }
        Ok(())
    }

    /// Whether an observation is that of a trial without a timed response.
    pub(crate) fn is_silent(&self, observation: Observation) -> bool {
        match observation {
            Observation::Response { choice, .. } => Some(choice) == self.no_go,
            other => other == Observation::Omission,
        }
    }

    /// Whether a row has one of the choices or, if only times are fitted, a time.
    pub(crate) fn is_answered(&self, row: usize) -> bool {
        self.choice.map_or_else(
            || self.rt.is_some_and(|column| !column.is_missing(row)),
            |_| self.choice_in(row).is_some(),
        )
    }

    /// Whether the problem, or a time that is just the deadline, says that a row is a trial without a response.
    pub(crate) fn is_known_miss(&self, row: usize, deadline: Option<f64>) -> bool {
        self.is_miss[row] || self.is_at(row, deadline)
    }

    pub(crate) fn labels(&self) -> Vec<String> {
        self.choices.iter().map(|(label, _)| label.clone()).collect()
    }

    /// Whether a row's time is the deadline itself.
    pub(crate) fn is_at(&self, row: usize, deadline: Option<f64>) -> bool {
        let time = self.time_in(row).ok().flatten();
        time.zip(deadline).is_some_and(|(time, deadline)| (time - deadline).abs() <= deadline * ROUNDING)
    }

    /// A row's response time, in seconds.
    fn time_in(&self, row: usize) -> std::result::Result<Option<f64>, TableError> {
        let time = self.rt.map(|column| column.optional_number(row)).transpose()?.flatten();
        Ok(time.map(|time| time / self.per_second))
    }

    /// Where no choice is fitted, every row has the only one.
    pub(crate) fn choice_in(&self, row: usize) -> Option<usize> {
        self.choices.iter().position(|(label, _)| self.choice.is_none_or(|column| column.holds(row, label)))
    }

    /// The index of the choice with this label. The word `none` names no choice, unless it is itself a label.
    fn position_of(&self, label: &str) -> Result<Option<usize>> {
        let [label, words @ ..] = [label, "false", "true"].map(str::to_lowercase);
        let number = |text: &str| {
            text.parse().ok().or(words.iter().position(|word| word == text).map(|code| code as f64))
        };
        let is_named = |(own, _): &(String, f64)| {
            own.to_lowercase() == label
                || number(&own.to_lowercase()).is_some_and(|own| number(&label) == Some(own))
        };
        match self.choices.iter().position(is_named) {
            None if label != "none" => {
                refuse(format!("the no-go choice `{label}` is none of {}", self.labels().join(", ")))
            }
            position => Ok(position),
        }
    }

    /// Refuses data in which every response is the same of two choices, and other trials have none.
    fn check_for_go_no_go(&self, problem: &Problem, table: &Table, selection: &Selection) -> Result<()> {
        let (mut timed, mut silent) = ([0; 2], 0);
        if self.choices.len() != 2 || self.choice.is_none() || self.rt.is_none() {
            return Ok(());
        }
        for &row in selection.rows.iter().chain(&selection.cut) {
            match self.read(row, problem.deadline) {
                Ok(Observation::Response { choice, .. }) => timed[choice] += 1,
                Ok(_) => silent += 1,
                Err(_) => {}
            }
        }
        match timed.iter().position(|count| *count == 0) {
            Some(unmade) if silent >= LEAST_WITHHELD && timed[1 - unmade] >= LEAST_WITHHELD => {
                let label = &self.choices[unmade].0;
                Err(table.error(format!(
                    "no response is the choice {label}, so the {silent} rows without one could be that choice in a go/no-go \
                     task, or misses; set `no_go` (`--no-go`) to {label} or to `none`"
                )).into())
            }
            _ => Ok(()),
        }
    }

    /// The choice that never has a time, if there is one.
    fn find_no_go(
        &self,
        problem: &Problem,
        table: &Table,
        rows: &[usize],
        warnings: &mut Vec<String>,
    ) -> Result<Option<usize>> {
        let (Some(choices), Some(times)) = (self.choice, self.rt) else { return Ok(None) };
        let never_timed = |rows: &[usize]| {
            let mut counts = vec![[0; 2]; self.choices.len()];
            rows.iter()
                .filter_map(|&row| Some((self.choice_in(row)?, times.is_missing(row))))
                .for_each(|(choice, is_untimed)| counts[choice][usize::from(is_untimed)] += 1);
            (0..counts.len())
                .filter(move |&choice| counts[choice][0] == 0 && counts[choice][1] >= LEAST_WITHHELD)
        };
        if rows.iter().filter(|&&row| times.is_missing(row)).count() < LEAST_WITHHELD {
            return Ok(None);
        }
        let (covariates, mut conditions) = (problem.covariates(table)?, HashMap::<_, Vec<_>>::new());
        for &row in rows {
            conditions
                .entry(covariates.iter().map(|column| column.text(row)).collect::<Vec<_>>())
                .or_default()
                .push(row);
        }
        if conditions.values().flat_map(|rows| never_timed(rows)).collect::<BTreeSet<_>>().len() > 1 {
            let fault = format!(
                "more than one choice in `{}` has no times, as when go/no-go trials are coded by accuracy",
                choices.name()
            );
            return Err(table
                .error(format!("{fault}; fit a column that says whether the response was made or withheld"))
                .into());
        }
        let no_go = never_timed(rows).next();
        warnings.extend(no_go.map(|choice| {
            let label = &self.choices[choice].0;
            format!("the choice {label} never has a time, so it is scored as a no-go; if it marks a miss, say so {NO_RESPONSE}")
        }));
        Ok(no_go)
    }
}

/// Refuses times, and options, that look like those of another unit.
fn check_unit(problem: &Problem, table: &Table, column: Column, rows: &[usize]) -> Result<()> {
    let times: Vec<f64> =
        rows.iter().filter_map(|&row| column.number(row).ok()).filter(|time| *time > 0.0).collect();
    let (median, name) = (quantile(&times, 0.5), column.name());
    let other_unit = match problem.rt_unit {
        None if median > LONGEST_USUAL_TIME => {
            Some(("milliseconds", "state their unit (`rt_unit`, `--rt-unit`) as ms or s"))
        }
        Some(TimeUnit::Milliseconds) if median < SHORTEST_USUAL_TIME => {
            Some(("seconds", "their unit is stated as ms"))
        }
        _ => None,
    };
    if let Some((unit, advice)) = other_unit {
        return Err(table
            .error(format!("the times in `{name}` look like {unit}, with a median of {median}; {advice}"))
            .into());
    }
    let options = [
        ("deadline", problem.deadline),
        ("lapse range", problem.lapse_range.map(|(_, high)| high)),
        ("window", problem.stated_window().map(|(low, high)| high.unwrap_or(low))),
    ];
    let is_milliseconds = |limit: f64| limit >= 200.0_f64.max(300.0 * median / problem.per_second());
    match options
        .into_iter()
        .find_map(|(option, limit)| Some((option, limit.filter(|limit| is_milliseconds(*limit))?)))
    {
        Some((option, limit)) => refuse(format!(
            "the {option} is in seconds, but {limit} looks like milliseconds beside the times in `{name}`"
        )),
        None => Ok(()),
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
