//! How a model meets a table of trials.

#[cfg(feature = "clap")]
pub(crate) mod arguments;
mod builder;
mod values;

use std::path::Path;

use psyforge_formats::{Column, Condition, Table};
use psyforge_runtime::{Result, declare_options};

pub use values::TimeUnit;
use values::{Bounds, Columns, Filter, Label, Labels, Levels, PortAndColumn, RowCondition};
pub(crate) use values::{Named, TimeWindow};

use crate::data::expand;
use crate::formula::Formulas;
use crate::{DensityKind, refuse};

/// The condition of `no_response` which says that no time is a stand-in.
const NONE: &str = "none";

declare_options! {
    /// Which columns feed a model, which it is to explain, and which of its parameters are free.
    #[serde(deny_unknown_fields)]
    pub struct Problem {
        /// For an input node, its column, or a column for each of its units. `cue` also stands for `cue[0]`, `cue[1]` and
        /// so on.
        #[arg(long = "input", value_name = "NODE=COLUMN,...", value_parser = arguments::columns, help_heading = "Data")]
        inputs: Vec<Named<Columns>>,
        /// The port of the model's choice, and the column of the observed ones.
        #[arg(long, value_name = "OUTPUT=COLUMN", value_parser = arguments::column, required_unless_present = "rt", help_heading = "Data")]
        choice: Option<PortAndColumn>,
        /// The data's labels for the model's choices 0, 1 and so on, or each label with its code.
        #[arg(long, value_name = "A,B|A=CODE,B=CODE", value_parser = arguments::labels, allow_hyphen_values = true, help_heading = "Data")]
        #[serde(serialize_with = "values::absent_as_empty")]
        choices: Option<Labels>,
        /// The port of the model's response time, and the column of the observed ones. A fit needs this, the choice or both.
        #[arg(long, value_name = "OUTPUT=COLUMN", value_parser = arguments::column, help_heading = "Data")]
        rt: Option<PortAndColumn>,
        /// The unit of the column of response times. Without it, times that look like milliseconds are refused.
        #[arg(long, value_name = "s|ms", help_heading = "Data")]
        #[setter(TimeUnit)]
        rt_unit: Option<TimeUnit>,
        /// Keeps only the rows in which a condition holds, such as `monkey == 1 and rt > 0.1`. If that cuts responses for
        /// their time or their choice, the likelihood is renormalised to those that are kept.
        #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true, help_heading = "Data")]
        filters as "where": Vec<Filter>,
        /// Leaves the rows in which a condition holds unscored. The model still goes through them.
        #[arg(long = "mask", value_name = "CONDITION", allow_hyphen_values = true, help_heading = "Data")]
        masks as "mask": Vec<RowCondition>,
        /// Says that the rows in which a condition holds had no response, as in `rt == 999`. Times that look like such
        /// codes are refused unless this covers them, or is `none`.
        #[arg(long, value_name = "CONDITION", allow_hyphen_values = true, help_heading = "Data")]
        #[serde(skip_serializing_if = "Vec::is_empty")]
        no_response: Vec<RowCondition>,
        /// The choice to withhold the response, in a go/no-go task, or `none`. By default one that never has a time.
        #[arg(long, value_name = "LABEL", allow_hyphen_values = true, help_heading = "Data")]
        no_go: Option<Label>,
        /// The times, in seconds, to which the data was cut beforehand; or `ignore`, never to renormalise for a cut.
        #[arg(long, value_name = "LOW:HIGH|ignore", value_parser = arguments::window, help_heading = "Data")]
        window: Option<TimeWindow>,
        /// A column at each change of which the model starts afresh, as between blocks or participants.
        #[arg(long, value_name = "COLUMN", help_heading = "Data")]
        restart: Option<String>,
        /// Starts the model afresh for every trial, even if it could carry state over.
        #[arg(long, help_heading = "Data")]
        #[setter(bool)]
        independent: bool,
        /// Frees a parameter between two bounds. `lapse` frees the share of lapses.
        #[arg(long, value_name = "PATH=LOW:HIGH", value_parser = arguments::free, help_heading = "Likelihood")]
        free: Vec<Named<Bounds>>,
        /// Gives a free parameter a value for each level of a column.
        #[arg(long, value_name = "PATH=COLUMN", value_parser = arguments::column, help_heading = "Likelihood")]
        depends_on: Vec<Named<String>>,
        /// How a free parameter follows from columns, in lme4's notation, as in `log(threshold) ~ theta + (1|subject)`. Or
        /// ties a parameter to others, as in `v2 = 1 - v1`.
        #[arg(long = "formula", value_name = "FORMULA", help_heading = "Likelihood")]
        #[serde(skip_serializing_if = "Vec::is_empty")]
        formulas: Vec<String>,
        /// For a column of a formula, its levels in order. The first is the reference, and even numbers are then a factor.
        #[arg(long, value_name = "COLUMN=LEVEL,...", value_parser = arguments::columns, help_heading = "Likelihood")]
        #[serde(skip_serializing_if = "Vec::is_empty")]
        levels: Vec<Named<Levels>>,
        /// Gives a parameter another value than the model's.
        #[arg(skip)]
        fixed: Vec<Named<f64>>,
        /// Reads a parameter from a column, trial by trial.
        #[arg(long = "column", value_name = "PATH=COLUMN", value_parser = arguments::column, help_heading = "Likelihood")]
        columns: Vec<Named<String>>,
        /// The share of trials on which the response is a guess: any choice, at any time within the lapse range.
        #[arg(long, value_name = "SHARE", allow_negative_numbers = true, help_heading = "Likelihood")]
        #[setter(f64)]
        lapse: f64 = 0.0,
        /// The times of guesses, in seconds. By default from 0 to the deadline or, without one, to the slowest response.
        #[arg(long, value_name = "LOW:HIGH", value_parser = arguments::bounds, help_heading = "Likelihood")]
        lapse_range: Option<Bounds>,
        /// The time limit, in seconds. A response that is missing, or not before it, is scored by the chance of none
        /// before then.
        #[arg(long, value_name = "SECONDS", allow_negative_numbers = true, help_heading = "Likelihood")]
        #[setter(f64)]
        deadline: Option<f64>,
        /// How the density of a response is computed: `closed-form`, `numerical` or `simulated`. `auto` takes the first
        /// of those that the model allows.
        #[arg(long, value_name = "KIND", help_heading = "Likelihood")]
        #[serde(skip_serializing_if = "DensityKind::is_auto")]
        #[setter(DensityKind)]
        density: DensityKind = DensityKind::Auto,
        /// Turns learning on.
        #[arg(long, help_heading = "Likelihood")]
        #[setter(bool)]
        learn: bool,
        /// The standard error, in log units, that a simulated log-likelihood is to have. By default 0.5. Halving it takes
        /// four times the simulations.
        #[arg(long, value_name = "ERROR", allow_negative_numbers = true, help_heading = "Likelihood")]
        #[serde(skip_serializing_if = "Option::is_none")]
        #[setter(f64)]
        accuracy: Option<f64>,
        /// The simulations of each condition, or of each sequence of trials. By default they follow from the accuracy.
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Likelihood")]
        #[setter(u32)]
        estimates: Option<u32>,
        /// The standard deviation, in log time, with which simulated times are smoothed. By default they are not smoothed,
        /// unless the estimates are stated.
        #[arg(long, value_name = "SD", allow_negative_numbers = true, help_heading = "Likelihood")]
        #[setter(f64)]
        bandwidth: Option<f64>,
        /// How a column of simulated data follows from the model's own responses. The rule is an expression of columns,
        /// such as `uniform() < (p_right if choice == 1 else p_left)`.
        #[arg(long, value_name = "COLUMN=RULE", value_parser = arguments::rule, help_heading = "Likelihood")]
        #[serde(skip_serializing_if = "Vec::is_empty")]
        feedback: Vec<Named<String>>,
        /// Makes the likelihood and its fits repeatable. Without a seed, one is picked and reported.
        #[arg(skip)]
        #[setter(u64)]
        seed: Option<u64>,
    }
    setters on Problem: |problem| problem;
}

impl Problem {
    /// Reads a file of trials, whose header is the row that names this problem's columns.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        let conditions = [parse(&self.filters)?, parse(&self.masks)?, self.misses()?].concat();
        let responses = self.choice.iter().chain(&self.rt).map(|(_, column)| column.as_str());
        let formulas = Formulas::parse(&self.formulas)?;
        let names = responses
            .chain(self.named_covariates(&formulas))
            .chain(conditions.iter().flat_map(Condition::columns));
        Ok(Table::read(path, &names.collect::<Vec<_>>())?)
    }

    /// The choices that the user has listed, if any.
    pub(crate) fn listed_choices(&self) -> &[Named<f64>] {
        self.choices.as_deref().unwrap_or_default()
    }

    /// The times to which the data is said to have been cut. The second is absent if there was no upper limit.
    pub(crate) fn stated_window(&self) -> Option<(f64, Option<f64>)> {
        match self.window {
            Some(TimeWindow::Between(low, high)) => Some((low, high)),
            Some(TimeWindow::Ignore) | None => None,
        }
    }

    pub(crate) fn ignores_window(&self) -> bool {
        self.window == Some(TimeWindow::Ignore)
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

    fn named_covariates<'a>(&'a self, formulas: &'a Formulas) -> impl Iterator<Item = &'a str> {
        let of_parameters = self.depends_on.iter().chain(&self.columns).map(|(_, column)| column);
        let named = of_parameters.chain(self.inputs.iter().flat_map(|(_, columns)| columns));
        named.map(String::as_str).chain(formulas.covariates())
    }

    /// The columns that set a trial's condition. Those that only group trials are not among them.
    pub(crate) fn covariates<'t>(&self, table: &'t Table) -> Result<Vec<Column<'t>>> {
        let formulas = Formulas::parse(&self.formulas)?;
        let free = self.free.iter().map(|(path, _)| path).chain(self.fixed.iter().map(|(path, _)| path));
        let paths: Vec<&String> = free.chain(formulas.ties.iter().map(|tie| &tie.path)).collect();
        let of_ties = formulas.operands().filter(|name| paths.iter().all(|path| path != name));
        let mut columns = expand(table, &self.named_covariates(&formulas).collect::<Vec<_>>())?;
        columns.extend(of_ties.filter_map(|name| table.column(name).ok()));
        Ok(columns)
    }

    /// Refuses what is wrong whatever the model and the data.
    pub(crate) fn check(&self) -> Result<()> {
        let is_positive = |number: f64| number > 0.0 && number.is_finite();
        let of_times = self.rt_unit.is_some() || self.bandwidth.is_some() || self.stated_window().is_some();
        match *self {
            Problem { choice: None, rt: None, .. } => refuse("a fit needs a choice, a response time or both"),
            Problem { choice: None, .. } if !self.listed_choices().is_empty() => {
                refuse("choices are listed, but no choice is fitted")
            }
            Problem { rt: None, .. } if of_times || self.deadline.is_some() => refuse(
                "a unit of time, a bandwidth, a window or a deadline has no effect unless response times are fitted",
            ),
            Problem { no_go: Some(_), .. } if self.choice.is_none() || self.rt.is_none() => {
                refuse("a no-go choice has no effect unless both choices and response times are fitted")
            }
            Problem { window: Some(TimeWindow::Between(low, high)), .. }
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
            Problem { accuracy: Some(accuracy), .. } if !is_positive(accuracy) => {
                refuse(format!("the accuracy must be more than 0 log units, not {accuracy}"))
            }
            Problem { accuracy: Some(_), estimates: Some(_), .. } => {
                refuse("the accuracy decides the estimates, so state only one of them")
            }
            Problem { estimates: Some(0), .. } => refuse("estimates must be at least 1"),
            _ => Ok(()),
        }
    }
}

pub(crate) fn parse(conditions: &[String]) -> Result<Vec<Condition>> {
    conditions.iter().map(|text| text.parse().or_else(|error| refuse(format!("{error}")))).collect()
}
