//! Simulates a model whose inputs follow from its own responses, as a learner's do.
//!
//! A kernel reads all its inputs in advance. So the trials are simulated with the inputs as they stand, the inputs are
//! worked out anew from the responses, and that is repeated with the same noise until nothing changes. A response
//! depends only on earlier ones, so each round settles at least one more trial of each sequence, and usually many.

use std::collections::HashMap;

use indexmap::IndexSet;
use psyforge_core::graph::NO_CHOICE;
use psyforge_formats::{Column, Table};
use psyforge_runtime::{Error, Result};

use super::design::Order;
use super::rule::Rule;
use super::synthesis::{Simulation, Uniforms, draw_uniforms};
use super::{Likelihood, Observation};
use crate::random::Draws;
use crate::{derive_seed, moments, refuse};

/// Whether a column acts within its own trial is tried on this many trials, each with this many estimates.
const PROBED_TRIALS: usize = 24;
const PROBED_ESTIMATES: usize = 16;
/// A correlation of this many standard errors is no chance.
const TELLING: f64 = 4.0;
/// So many inputs are tried for whether a column tells if the choice went with them. More would find chance patterns.
const MOST_CROSSED_INPUTS: usize = 8;
/// How a user states what follows from the responses.
const FEEDBACK: &str = "(`feedback`, `--feedback`)";

/// The columns that change with the responses.
pub(super) struct Feedback {
    /// The columns of the choice and of the time, if the model or a rule reads them.
    responses: [Option<String>; 2],
    rules: Vec<Rule>,
    /// The columns that the simulation gives numbers for: the responses that the model is fed, and those with rules.
    columns: Vec<String>,
}

impl Likelihood {
    /// What follows from the responses, if anything does. A column that seems to, but has no rule, is refused.
    pub(super) fn feedback(&self, point: &[f64]) -> Result<Option<Feedback>> {
        let rules =
            self.problem.feedback.iter().map(|(column, text)| Rule::new(&self.data.table, column, text));
        let (rules, fed) = (rules.collect::<Result<Vec<_>>>()?, self.problem.covariates(&self.data.table)?);
        let responses = [&self.problem.choice, &self.problem.rt]
            .map(|named| self.data.table.column(&named.as_ref()?.1).ok());
        let is_response = |name: &str| responses.iter().flatten().any(|column| column.name() == name);
        if let Some(rule) = rules.iter().find(|rule| is_response(&rule.column)) {
            return refuse(format!(
                "`{}` is a response, which the model gives, so it takes no feedback",
                rule.column
            ));
        }
        let is_fed = |name: &str| fed.iter().any(|column| column.name() == name);
        let is_learner = responses.iter().flatten().any(|column| is_fed(column.name()));
        let measures = self.measures(&fed);
        for &column in &fed {
            let (name, rule) = (column.name(), rules.iter().find(|rule| rule.column == column.name()));
            let reads_response =
                |rule: &Rule| rule.terms.iter().any(|term| !term.is_previous && is_response(&term.column));
            if (is_response(name) || rule.is_some_and(reads_response)) && self.acts_at_once(column, point)? {
                return refuse(format!(
                    "a trial's response depends on that trial's own `{name}`, so the model cannot be fed its own choices; \
                     feed it the earlier trial's, and state that as `previous(COLUMN)` {FEEDBACK}"
                ));
            } else if !is_response(name)
                && rule.is_none()
                && self.follows_responses(column, &measures, is_learner, point)?
            {
                return refuse(format!(
                    "`{name}` seems to follow from the choices or the times, and the model's own are others; state how \
                     {FEEDBACK}, or give `{name}` as its own rule if it does not"
                ));
            }
        }
        let is_read = |name: &&str| {
            is_fed(name) || rules.iter().flat_map(|rule| &rule.terms).any(|term| term.column == *name)
        };
        let names = responses.iter().flatten().map(|column| column.name()).filter(|name| is_fed(name));
        let columns = names.map(String::from).chain(rules.iter().map(|rule| rule.column.clone())).collect();
        let responses = responses.map(|column| column.map(Column::name).filter(is_read).map(String::from));
        Ok((is_learner || !rules.is_empty()).then_some(Feedback { responses, rules, columns }))
    }

    /// Numbers for each trial that a column could have been worked out from: its time, its choice, and whether that
    /// went with an input, as a correct one does. Each comes with the name of any input that it reads.
    fn measures<'t>(&self, fed: &[Column<'t>]) -> Vec<(Option<&'t str>, Vec<f64>)> {
        let times = self.data.observations.iter().map(|observation| observation.time().unwrap_or(f64::NAN));
        let mut measures = vec![(None, times.collect())];
        for wanted in 0..self.data.labels.len() {
            let chosen = self.data.observations.iter().map(|observation| match *observation {
                Observation::Response { choice, .. } => f64::from(choice == wanted),
                _ => f64::NAN,
            });
            let chosen = centred(chosen.collect());
            for &input in fed.iter().take(MOST_CROSSED_INPUTS) {
                let products =
                    chosen.iter().zip(self.centred_codes(input)).map(|(choice, input)| choice * input);
                measures.push((Some(input.name()), products.collect()));
            }
            measures.push((None, chosen));
        }
        measures
    }

    /// Each trial's number in a column, or else the rank of its label's first appearance, less their mean.
    fn centred_codes(&self, column: Column) -> Vec<f64> {
        let mut labels = IndexSet::new();
        let code = |&row: &usize| match column.is_missing(row) {
            true => f64::NAN,
            false => column.number(row).unwrap_or_else(|_| labels.insert_full(column.text(row)).0 as f64),
        };
        centred(self.data.rows.iter().map(code).collect())
    }

    /// Whether a column looks like the outcome of its trial's response, or like a record of the trial before.
    fn follows_responses(
        &self,
        column: Column,
        measures: &[(Option<&str>, Vec<f64>)],
        is_learner: bool,
        point: &[f64],
    ) -> Result<bool> {
        let (codes, mut is_outcome) = (self.centred_codes(column), is_learner);
        for (_, measure) in measures.iter().filter(|(input, _)| *input != Some(column.name())) {
            let [(now, _), (before, error)] = [0, 1].map(|lag| correlation(&codes[lag..], measure));
            // A stimulus goes with its own trial's choice, and in blocks as much with the last one's.
            if before - now > TELLING * error || before > 0.9 && before - now > 0.01 && error < 1.0 / TELLING
            {
                return Ok(true);
            }
            is_outcome |= now > TELLING * error;
        }
        let first = self.simulated_trials().next().map(|trial| column.text(self.data.rows[trial]));
        let varies = self.simulated_trials().any(|trial| Some(column.text(self.data.rows[trial])) != first);
        Ok(is_outcome && varies && !self.acts_at_once(column, point)?)
    }

    fn simulated_trials(&self) -> impl Iterator<Item = usize> {
        (0..self.data.rows.len()).filter(|&trial| self.plan.is_simulated[trial])
    }

    /// Whether a trial's response can depend on that same trial's value in a column.
    pub(super) fn acts_at_once(&self, column: Column, point: &[f64]) -> Result<bool> {
        let numbers = numbers_of(&self.data.table, column);
        let values: Vec<f64> = self.simulated_trials().map(|trial| numbers[self.data.rows[trial]]).collect();
        if !self.plan.is_sequential || values.iter().any(|value| value.is_nan()) {
            return Ok(true);
        }
        let trials: Vec<usize> = self.simulated_trials().take(PROBED_TRIALS).collect();
        let is_probed: Vec<bool> = (0..self.data.rows.len()).map(|trial| trials.contains(&trial)).collect();
        let responses = |numbers: Vec<f64>| {
            let design = self.redesign(
                &self.data.table.with_numbers(column.name(), numbers)?,
                Order::InSequence(&is_probed),
            )?;
            let mut responses = vec![Vec::new(); trials.len()];
            self.respond(&design, point, (PROBED_ESTIMATES, 0), |row, some| {
                responses[row].extend_from_slice(some)
            })?;
            Ok::<_, Error>(responses)
        };
        let (unchanged, extremes) = (
            responses(numbers.clone())?,
            [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick)),
        );
        for (position, &trial) in trials.iter().enumerate() {
            let mut changed = numbers.clone();
            changed[self.data.rows[trial]] =
                extremes[usize::from(extremes[0] == Some(values[position]))].unwrap_or(0.0);
            if responses(changed)?[position] != unchanged[position] {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn close_loop(&self, feedback: &Feedback, point: &[f64], seed: u64) -> Result<Simulation> {
        let trials: Vec<usize> = self.simulated_trials().collect();
        let mut rng = Draws::new(derive_seed(seed, "uniforms", 0));
        let uniforms: Vec<Uniforms> = trials.iter().map(|_| draw_uniforms(&mut rng)).collect();
        let order = if self.plan.is_sequential {
            self.plan.order()
        } else {
            Order::Separately(&self.plan.is_simulated)
        };

        // Each trial's latest response is kept with its outcome, since drawing a time from an exact density is slow.
        let mut outcomes = vec![(Vec::new(), Observation::Missing); trials.len()];
        let (mut table, mut earlier, mut lapses) =
            (Table::clone(&self.data.table), HashMap::new(), vec![0.0; trials.len()]);
        for _ in 0..(trials.len() + 2) * (feedback.rules.len() + 1) {
            let design = self.redesign(&table, order)?;
            let extended = design.cells.extend(point);
            self.respond(&design, point, (1, seed), |row, response| {
                let lapse = design.lapse(trials[row], &extended);
                if (&outcomes[row].0[..], lapses[row]) != (response, lapse) {
                    lapses[row] = lapse;
                    outcomes[row] =
                        (response.to_vec(), self.observe(trials[row], lapse, response, uniforms[row]));
                }
            })?;
            let observations: Vec<Observation> =
                outcomes.iter().map(|(_, observation)| *observation).collect();
            let values = self.follow(feedback, &trials, &observations, &earlier, seed)?;
            if values == earlier {
                let mut all = self.data.observations.clone();
                let scored = trials
                    .iter()
                    .zip(observations)
                    .filter(|(trial, _)| self.data.observations[**trial].is_scored());
                scored.for_each(|(&trial, observation)| all[trial] = observation);
                return Ok(Simulation {
                    observations: all,
                    columns: feedback.columns.clone(),
                    table: Some(table),
                });
            }
            for (&name, values) in &values {
                let mut numbers = numbers_of(&self.data.table, self.data.table.column(name)?);
                trials.iter().zip(values).for_each(|(&trial, &value)| numbers[self.data.rows[trial]] = value);
                table = table.with_numbers(name, numbers)?;
            }
            earlier = values;
        }
        refuse(format!("the rules {FEEDBACK} go round in a circle, or let a response depend on itself"))
    }

    /// The value in each of some trials of each column that follows from their outcomes. A rule reads what those before
    /// it give, and of the others what they gave `earlier`.
    fn follow<'f>(
        &self,
        feedback: &'f Feedback,
        trials: &[usize],
        observations: &[Observation],
        earlier: &HashMap<&'f str, Vec<f64>>,
        seed: u64,
    ) -> Result<HashMap<&'f str, Vec<f64>>> {
        let rows: Vec<usize> = trials.iter().map(|&trial| self.data.rows[trial]).collect();
        let (starts, mut values) = (self.plan.restarts.starts(&self.data.table, &rows)?, earlier.clone());
        let code = |observation: &Observation| match *observation {
            Observation::Response { choice, .. } => {
                self.data.labels[choice].parse().unwrap_or(self.data.choices.codes[choice])
            }
            _ => NO_CHOICE,
        };
        let time = |(observation, &trial): (&Observation, &usize)| {
            observation.time().or(self.data.deadline(trial)).unwrap_or(0.0) * self.problem.per_second()
        };
        let responses =
            [observations.iter().map(code).collect(), observations.iter().zip(trials).map(time).collect()];
        values.extend(
            feedback
                .responses
                .iter()
                .zip(responses)
                .filter_map(|(name, values)| Some((name.as_deref()?, values))),
        );

        for (index, rule) in (0..).zip(&feedback.rules) {
            let mut terms = vec![Vec::new(); trials.len()];
            for term in &rule.terms {
                // Within its own trial, a rule's own column is the observed one.
                let known = values
                    .get(term.column.as_str())
                    .filter(|_| term.is_previous || term.column != rule.column);
                let column = self.data.table.column(&term.column)?;
                for (position, terms) in terms.iter_mut().enumerate() {
                    let is_before_start = term.is_previous && starts.binary_search(&position).is_ok();
                    let read = |position: usize| {
                        known.map_or_else(|| column.number(rows[position]), |known| Ok(known[position]))
                    };
                    terms.push(if is_before_start {
                        0.0
                    } else {
                        read(position - usize::from(term.is_previous))?
                    });
                }
            }
            values.insert(&rule.column, rule.apply(terms, derive_seed(seed, "feedback", index))?);
        }
        Ok(values)
    }
}

/// Each row's number, or NaN.
fn numbers_of(table: &Table, column: Column) -> Vec<f64> {
    (0..table.rows()).map(|row| column.number(row).unwrap_or(f64::NAN)).collect()
}

/// Numbers less the mean of those that are not NaN.
fn centred(numbers: Vec<f64>) -> Vec<f64> {
    let (mean, _) = moments(&numbers.iter().copied().filter(|number| !number.is_nan()).collect::<Vec<_>>());
    numbers.into_iter().map(|number| number - mean).collect()
}

/// The size of the correlation over the pairs without a NaN, and its standard error.
fn correlation(x: &[f64], y: &[f64]) -> (f64, f64) {
    let (x, y): (Vec<f64>, Vec<f64>) = x.iter().zip(y).filter(|(x, y)| !(*x + *y).is_nan()).unzip();
    let ((x_mean, x_spread), (y_mean, y_spread), count) = (moments(&x), moments(&y), x.len() as f64);
    let products: f64 = x.iter().zip(&y).map(|(x, y)| (x - x_mean) * (y - y_mean)).sum();
    let correlation = products / ((count - 1.0) * x_spread * y_spread);
    (if correlation.is_finite() { correlation.abs() } else { 0.0 }, count.sqrt().recip())
}
