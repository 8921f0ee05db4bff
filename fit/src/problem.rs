//! How a model meets a table of trials.

use std::path::Path;
use std::str::FromStr;

use psyforge_formats::{Checkpoint, Condition, Table};
use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::refuse;

/// The condition of `no_response` which says that no time is a stand-in.
const NONE: &str = "none";

/// The unit of a column of response times. A model's own are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TimeUnit {
    /// `s`
    #[serde(rename = "s")]
    Seconds,
    /// `ms`
    #[serde(rename = "ms")]
    Milliseconds,
}

impl FromStr for TimeUnit {
    type Err = Error;

    fn from_str(text: &str) -> Result<TimeUnit> {
        match text {
            "s" => Ok(TimeUnit::Seconds),
            "ms" => Ok(TimeUnit::Milliseconds),
            _ => refuse(format!("unknown unit of time `{text}`; choose s or ms")),
        }
    }
}

/// Which columns feed a model, which it is to explain, and which of its parameters are free.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Problem {
    pub(crate) inputs: Vec<(String, Vec<String>)>,
    pub(crate) choice: Option<(String, String)>,
    pub(crate) choices: Vec<(String, f64)>,
    pub(crate) rt: Option<(String, String)>,
    pub(crate) rt_unit: Option<TimeUnit>,
    pub(crate) free: Vec<(String, (f64, f64))>,
    pub(crate) depends_on: Vec<(String, String)>,
    pub(crate) fixed: Vec<(String, f64)>,
    pub(crate) columns: Vec<(String, String)>,
    pub(crate) lapse: f64,
    pub(crate) lapse_range: Option<(f64, f64)>,
    pub(crate) deadline: Option<f64>,
    pub(crate) filters: Vec<String>,
    pub(crate) masks: Vec<String>,
    pub(crate) restart: Option<String>,
    pub(crate) independent: bool,
    pub(crate) learn: bool,
    pub(crate) estimates: Option<u32>,
    pub(crate) bandwidth: Option<f64>,
    pub(crate) seed: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) no_response: Vec<String>,
    pub(crate) no_go: Option<String>,
    /// Without an upper end if it has none.
    pub(crate) window: Option<(f64, Option<f64>)>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) ignore_window: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) feedback: Vec<(String, String)>,
}

impl Problem {
    /// Nothing is said yet.
    pub fn new() -> Problem {
        Problem::default()
    }

    /// Feeds a node from a column for each of its units. One name stands for `name[0]`, `name[1]` and so on too.
    #[must_use]
    pub fn input(
        mut self,
        node: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Problem {
        self.inputs.push((node.into(), columns.into_iter().map(Into::into).collect()));
        self
    }

    /// The port that gives the model's choice, and the column of the observed ones.
    #[must_use]
    pub fn choice(self, output: impl Into<String>, column: impl Into<String>) -> Problem {
        Problem { choice: Some((output.into(), column.into())), ..self }
    }

    /// Every choice as the data spells it, with the number that the model gives for it.
    #[must_use]
    pub fn choices(self, choices: impl IntoIterator<Item = (impl Into<String>, f64)>) -> Problem {
        Problem { choices: choices.into_iter().map(|(label, code)| (label.into(), code)).collect(), ..self }
    }

    /// The port that gives the model's response time, and the column of the observed ones.
    #[must_use]
    pub fn rt(self, output: impl Into<String>, column: impl Into<String>) -> Problem {
        Problem { rt: Some((output.into(), column.into())), ..self }
    }

    /// The unit of that column. Without it, times that look like milliseconds are refused.
    #[must_use]
    pub fn rt_unit(self, unit: TimeUnit) -> Problem {
        Problem { rt_unit: Some(unit), ..self }
    }

    /// Frees a parameter between two bounds. `lapse` is the share of lapses, unless the model has that name.
    #[must_use]
    pub fn free(mut self, path: impl Into<String>, low: f64, high: f64) -> Problem {
        self.free.push((path.into(), (low, high)));
        self
    }

    /// Gives a free parameter a value for each level of a column.
    #[must_use]
    pub fn depends_on(mut self, path: impl Into<String>, column: impl Into<String>) -> Problem {
        self.depends_on.push((path.into(), column.into()));
        self
    }

    /// Gives a parameter another value than the model's.
    #[must_use]
    pub fn fixed(mut self, path: impl Into<String>, value: f64) -> Problem {
        self.fixed.push((path.into(), value));
        self
    }

    /// Reads a parameter from a column, trial by trial.
    #[must_use]
    pub fn column(mut self, path: impl Into<String>, column: impl Into<String>) -> Problem {
        self.columns.push((path.into(), column.into()));
        self
    }

    /// The share of trials on which a response is a guess: any choice, at any time within the lapse range.
    #[must_use]
    pub fn lapse(self, lapse: f64) -> Problem {
        Problem { lapse, ..self }
    }

    /// In seconds. By default from 0 to the deadline or, without one, to the slowest scored response.
    #[must_use]
    pub fn lapse_range(self, low: f64, high: f64) -> Problem {
        Problem { lapse_range: Some((low, high)), ..self }
    }

    /// In seconds. A response at this time or later, or a missing one, is scored by the chance of none before it.
    #[must_use]
    pub fn deadline(self, deadline: f64) -> Problem {
        Problem { deadline: Some(deadline), ..self }
    }

    /// Says that the rows in which a [`Condition`] holds had no response, whatever their cells say, as in `rt == 999`.
    ///
    /// Times that look like such codes are refused unless a condition covers them, or `none` says that they are real.
    #[must_use]
    pub fn no_response(mut self, condition: impl Into<String>) -> Problem {
        self.no_response.push(condition.into());
        self
    }

    /// The choice to withhold the response in a go/no-go task, as the data spells it, or `none`.
    ///
    /// By default it is one that never has a time.
    #[must_use]
    pub fn no_go(self, choice: impl Into<String>) -> Problem {
        Problem { no_go: Some(choice.into()), ..self }
    }

    /// Says that the data was cut to these times beforehand. They are in seconds, and `high` may be infinite.
    #[must_use]
    pub fn window(self, low: f64, high: f64) -> Problem {
        Problem {
            window: Some((low, Some(high).filter(|high| *high != f64::INFINITY))),
            ignore_window: false,
            ..self
        }
    }

    /// Scores the trials that filters and masks keep as if no others had been left out, as some published fits do.
    #[must_use]
    pub fn ignore_window(self) -> Problem {
        Problem { window: None, ignore_window: true, ..self }
    }

    /// Says how a column follows from a trial's response, for when the model gives the responses itself.
    ///
    /// The rule is an expression of columns, such as `uniform() < (p_right if choice == 1 else p_left)`. In it,
    /// `previous(choice)` is that column in the trial before.
    #[must_use]
    pub fn feedback(mut self, column: impl Into<String>, rule: impl Into<String>) -> Problem {
        self.feedback.push((column.into(), rule.into()));
        self
    }

    /// Keeps only the rows in which a [`Condition`] holds. If that reads the response, the likelihood is renormalised.
    #[must_use]
    pub fn filter(mut self, condition: impl Into<String>) -> Problem {
        self.filters.push(condition.into());
        self
    }

    /// Leaves the rows in which a [`Condition`] holds unscored. The model still goes through them.
    #[must_use]
    pub fn mask(mut self, condition: impl Into<String>) -> Problem {
        self.masks.push(condition.into());
        self
    }

    /// Starts the model afresh wherever a column changes, as between blocks or participants.
    #[must_use]
    pub fn restart(self, column: impl Into<String>) -> Problem {
        Problem { restart: Some(column.into()), ..self }
    }

    /// Starts the model afresh for every trial, even if it could carry state over.
    #[must_use]
    pub fn independent(self, independent: bool) -> Problem {
        Problem { independent, ..self }
    }

    /// Whether learning is on.
    #[must_use]
    pub fn learn(self, learn: bool) -> Problem {
        Problem { learn, ..self }
    }

    /// The simulations of each condition, or of each sequence of trials, in one likelihood.
    #[must_use]
    pub fn estimates(self, estimates: u32) -> Problem {
        Problem { estimates: Some(estimates), ..self }
    }

    /// The standard deviation, in log time, of the Gaussian that smooths simulated response times.
    #[must_use]
    pub fn bandwidth(self, bandwidth: f64) -> Problem {
        Problem { bandwidth: Some(bandwidth), ..self }
    }

    /// Makes the likelihood and its fits repeatable. Without a seed, one is picked and reported.
    #[must_use]
    pub fn seed(self, seed: u64) -> Problem {
        Problem { seed: Some(seed), ..self }
    }

    /// Takes the seed of the work in a checkpoint, if it has none of its own.
    #[must_use]
    pub fn resuming(self, checkpoint: &Checkpoint) -> Problem {
        Problem { seed: self.seed.or(checkpoint.seed()), ..self }
    }

    /// Reads a file of trials, whose header is the row that names this problem's columns.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        let conditions = [parse(&self.filters)?, parse(&self.masks)?, self.misses()?].concat();
        let responses = self.choice.iter().chain(&self.rt).map(|(_, column)| column.as_str());
        let names = responses.chain(self.covariates()).chain(conditions.iter().flat_map(Condition::columns));
        Ok(Table::read(path, &names.collect::<Vec<_>>())?)
    }

    /// The conditions of the rows that had no response.
    pub(crate) fn misses(&self) -> Result<Vec<Condition>> {
        parse(
            &self
                .no_response
                .iter()
                .filter(|text| !text.eq_ignore_ascii_case(NONE))
                .cloned()
                .collect::<Vec<_>>(),
        )
    }

    /// Whether it says that every time which no condition covers is that of a response.
    pub(crate) fn has_only_responses(&self) -> bool {
        self.no_response.iter().any(|text| text.eq_ignore_ascii_case(NONE))
    }

    /// The units of the column of times in a second.
    pub(crate) fn per_second(&self) -> f64 {
        if self.rt_unit == Some(TimeUnit::Milliseconds) { 1000.0 } else { 1.0 }
    }

    /// The columns that set a trial's condition.
    pub(crate) fn covariates(&self) -> impl Iterator<Item = &str> {
        let of_parameters = self.depends_on.iter().chain(&self.columns).map(|(_, column)| column);
        of_parameters.chain(self.inputs.iter().flat_map(|(_, columns)| columns)).map(String::as_str)
    }

    /// Refuses what is wrong whatever the model and the data.
    pub(crate) fn check(&self) -> Result<()> {
        let is_positive = |number: f64| number > 0.0 && number.is_finite();
        let of_times = self.rt_unit.is_some() || self.bandwidth.is_some() || self.window.is_some();
        match *self {
            Problem { choice: None, rt: None, .. } => refuse("a fit needs a choice, a response time or both"),
            Problem { choice: None, .. } if !self.choices.is_empty() => {
                refuse("choices are listed, but no choice is fitted")
            }
            Problem { rt: None, .. } if of_times || self.deadline.is_some() => refuse(
                "a unit of time, a bandwidth, a window or a deadline has no effect unless response times are fitted",
            ),
            Problem { no_go: Some(_), .. } if self.choice.is_none() || self.rt.is_none() => {
                refuse("a no-go choice has no effect unless both choices and response times are fitted")
            }
            Problem { window: Some((low, high)), .. }
                if !(low >= 0.0 && low < high.unwrap_or(f64::INFINITY)) =>
            {
                refuse(format!(
                    "the window must rise from 0 or more, not from {low} to {}",
                    high.unwrap_or(f64::INFINITY)
                ))
            }
            Problem { restart: Some(_), independent: true, .. } => {
                refuse("independent trials leave nothing to restart")
            }
            Problem { lapse, .. } if !(0.0..1.0).contains(&lapse) => {
                refuse(format!("the lapse rate is a share from 0 to below 1, not {lapse}"))
            }
            Problem { lapse_range: Some((low, high)), .. } if !(low >= 0.0 && is_positive(high - low)) => {
                refuse(format!("the lapse range must rise from 0 or more, not from {low} to {high}"))
            }
            Problem { deadline: Some(deadline), .. } if !is_positive(deadline) => {
                refuse(format!("the deadline must be more than 0, not {deadline}"))
            }
            Problem { bandwidth: Some(bandwidth), .. } if !(1e-4..=10.0).contains(&bandwidth) => {
                refuse(format!("the bandwidth must be from 0.0001 to 10, not {bandwidth}"))
            }
            Problem { estimates: Some(0), .. } => refuse("estimates must be at least 1"),
            _ => Ok(()),
        }
    }
}

pub(crate) fn parse(conditions: &[String]) -> Result<Vec<Condition>> {
    conditions.iter().map(|text| text.parse().or_else(|error| refuse(format!("{error}")))).collect()
}
