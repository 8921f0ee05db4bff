//! Makes the likelihoods of a table's groups, and settles their defaults.

use std::sync::{Arc, Mutex};

use psyforge_formats::{Factor, Table};
use psyforge_runtime::trials::{Experiment, Protocol};
use psyforge_runtime::{Correction, Origin, Result, Simulator};

use super::Likelihood;
use super::accuracy::{Effort, Workload};
use super::bindings::{Bindings, borrowing};
use super::cells::Source;
use super::coordinates::{Coordinates, Rows};
use super::design::{Design, Plan};
use super::parameters::Parameters;
use super::restarts::Restarts;
use super::rule::Rule;
use crate::data::{
    GroupTrials, Reader, Selection, TrialData, Window, earlier, expand, implied_cuts, screens, stand_ins,
};
use crate::density::{self, Choices, Density, Estimator, Resolution, Setting};
use crate::formula::{Formulas, in_formula};
use crate::readout::Readout;
use crate::{Group, Observation, Problem, Trials, refuse};

/// What the likelihoods of a table's groups have in common.
pub(super) struct Builder<'a> {
    simulator: Arc<Simulator>,
    problem: Problem,
    formulas: Formulas,
    parameters: Parameters,
    table: &'a Arc<Table>,
    origin: Origin,
    readout: Readout,
    density: Arc<dyn Density>,
    reader: Reader<'a>,
    protocol: Protocol,
    is_sequential: bool,
    is_noisy: bool,
    noisy_memory: Option<String>,
    selection: Selection,
    /// The rows that the filters keep, and any that a sequence must go through all the same.
    pub rows: Vec<usize>,
    /// For each row of the table, whether the row is a *screen*, such as a page of instructions, and not a trial.
    is_screen: Vec<bool>,
    /// The columns that trim the tails of the whole table's times.
    trimmers: Vec<String>,
    warnings: Vec<String>,
}

impl<'a> Builder<'a> {
    /// `misfit` says why the density that was chosen first has turned out not to suit the model.
    pub(super) fn new(
        simulator: Arc<Simulator>,
        table: &'a Arc<Table>,
        problem: &Problem,
        misfit: Option<&str>,
    ) -> Result<Builder<'a>> {
        problem.check()?;
        let (graph, mut warnings) = (simulator.model().graph(), Vec::new());
        let formulas = Formulas::parse(&problem.formulas)?;
        let parameters = Parameters::new(graph, problem, &formulas)?;
        check_columns(problem, &formulas, table)?;
        let varied: Vec<_> = parameters.varied().iter().map(|varied| varied.target).collect();
        let readout = Readout::new(graph, problem, &varied)?;
        let density = density::choose(&Setting {
            simulator: &simulator,
            problem,
            readout: &readout,
            varied: &parameters.varied(),
            has_free_lapse: parameters.has_free_lapse(),
            misfit,
        })?;
        let mut selection = Selection::new(problem, table, &mut warnings)?;
        let reader = Reader::new(problem, &readout, table, &selection, &mut warnings)?;
        let is_screen = screens::find(problem, table, &reader, &selection.rows)?;
        warnings.extend(is_screen.iter().position(|is_screen| *is_screen).map(|first| {
            let (count, row) = (is_screen.iter().filter(|is_screen| **is_screen).count(), table.row_number(first));
            format!("rows with neither a response nor inputs are no trials, and are skipped: {count}, the first in row {row}")
        }));
        problem.feedback.iter().try_for_each(|(column, text)| Rule::new(table, column, text).map(drop))?;

        let protocol = Protocol { varied, response: density.recorded(), learn: problem.learn };
        let mut dependence = density.dependence().map_or_else(|| protocol.dependence(&simulator), Ok)?;
        dependence.on_chance |= dependence.on_chance_in_sequence && !problem.independent;
        let is_sequential = dependence.on_history && !problem.independent;
        warnings.extend(density.warning(problem, dependence.on_chance));
        warnings
            .extend((problem.accuracy.is_some() && !dependence.on_chance).then(|| {
                "the accuracy has no effect, since this likelihood has no Monte Carlo error".into()
            }));
        let noisy_memory =
            if is_sequential && dependence.on_chance { protocol.noisy_memory(&simulator)? } else { None };
        warnings.extend(noisy_memory.iter().map(|node| {
            format!("`{node}` carries noisy state from trial to trial, but each trial is scored on its own: what earlier responses reveal of that state is not used")
        }));
        let responses = problem.choice.iter().chain(&problem.rt).count();
        warnings.extend(table.first_gap().filter(|_| table.columns().count() == responses).map(|row| {
            format!("row {row} is empty, so it is skipped; to count a trial without a response, add a column")
        }));
        if let Some(column) = problem.restart.as_ref().filter(|_| !is_sequential) {
            table.column(column)?;
        }
        let trimmers = implied_cuts::trimmers(problem, &problem.covariates(table)?, &reader, &selection);
        let mut rows = selection.rows.clone();
        if is_sequential && !problem.ignores_window() {
            // A trial that is dropped for its response still happened, and left its mark on the next.
            let groupings = formulas.group_terms().flat_map(|group| &group.columns);
            let mut needed = problem.covariates(table)?;
            needed.extend(expand(table, &groupings.chain(&problem.restart).collect::<Vec<_>>())?);
            for &row in
                selection.cut.iter().filter(|&&row| needed.iter().all(|column| !column.is_missing(row)))
            {
                selection.is_masked[row] = true;
                rows.push(row);
            }
            rows.sort_unstable();
        }
        if is_sequential {
            reader.check_fed_responses(problem, table, &rows)?;
        }
        let origin = simulator.origin_with(None, problem.seed)?;
        let problem = Problem { seed: None, ..problem.clone() };
        let is_noisy = dependence.on_chance;
        Ok(Builder {
            simulator,
            problem,
            formulas,
            parameters,
            table,
            origin,
            readout,
            density,
            reader,
            protocol,
            is_sequential,
            is_noisy,
            noisy_memory,
            selection,
            rows,
            is_screen,
            trimmers,
            warnings,
        })
    }

    /// Each level of a column, with its rows.
    pub(super) fn groups(&self, name: &str, warnings: &mut Vec<String>) -> Result<Vec<(Vec<usize>, Group)>> {
        let column = self.table.column(name)?;
        let belongs = |&row: &usize| !(self.is_screen[row] && column.is_missing(row));
        let rows: Vec<usize> = self.rows.iter().copied().filter(belongs).collect();
        let Factor { levels, indices, warning } = column.factor(&rows)?;
        let group = |(level, spelling)| Group::new(name, level, spelling);
        let mut groups: Vec<_> = levels.into_iter().map(|level| (Vec::new(), group(level))).collect();
        indices.into_iter().zip(rows).for_each(|(index, row)| groups[index].0.push(row));
        warnings.extend(warning);
        Ok(groups)
    }

    /// Refuses response times that look like a code for a miss, such as 999, in the pooled trials of some likelihoods.
    /// `tests` is how many such checks are made of the table, so that many groups do not bring false alarms.
    pub(super) fn check_times(&self, likelihoods: &[&Likelihood], tests: usize) -> Result<()> {
        let Some(column) = self.reader.rt.filter(|_| !self.problem.has_only_responses()) else {
            return Ok(());
        };
        let trials =
            likelihoods.iter().flat_map(|likelihood| likelihood.observations().iter().zip(likelihood.rows()));
        stand_ins::check(
            column,
            trials.filter_map(|(observation, &row)| Some((observation.time()?, row))).collect(),
            tests,
        )
    }

    /// What happened in each of some rows, given their deadlines.
    fn observe(&self, rows: &[usize], deadlines: &[Option<f64>]) -> Result<Vec<Observation>> {
        let (reader, mut kinds, mut observations) = (&self.reader, screens::RowKinds::default(), Vec::new());
        for (&row, &deadline) in rows.iter().zip(deadlines) {
            let observation = match (self.selection.is_masked[row], self.is_screen[row]) {
                (false, false) => reader.read(row, deadline)?,
                (true, false) => Observation::Masked,
                (_, true) => Observation::NoTrial,
            };
            let is_miss =
                reader.is_silent(observation) && (reader.choice.is_none() || !reader.is_answered(row));
            match (is_miss, reader.is_known_miss(row, deadline)) {
                _ if !observation.is_scored() => {}
                (_, true) => kinds.explained.push(row),
                (true, false) => kinds.unexplained.push(row),
                _ if observation == Observation::Omission => kinds.late.push(row),
                _ if reader.is_silent(observation) => kinds.explained.push(row),
                _ => kinds.answered.push(row),
            }
            observations.push(observation);
        }
        screens::check(self.table, reader, &kinds).map(|()| observations)
    }

    /// The likelihood of some rows, or none if no trial is left to score.
    pub(super) fn likelihood(&self, rows: Vec<usize>, group: Option<Group>) -> Result<Option<Likelihood>> {
        let Builder { problem, parameters, table, readout, reader, selection, trimmers, .. } = self;
        let graph = self.simulator.model().graph();
        let simulated = |is_scored: &dyn Fn(usize) -> bool| -> Vec<bool> {
            (0..rows.len())
                .map(|trial| !self.is_screen[rows[trial]] && (self.is_sequential || is_scored(trial)))
                .collect()
        };
        if rows.iter().all(|&row| selection.is_masked[row] || self.is_screen[row]) {
            return Ok(None);
        }
        // Reading a trial needs its deadline, which may come from a column.
        let unmasked = borrowing(&rows, &simulated(&|trial| !selection.is_masked[rows[trial]]));
        let model_deadlines =
            readout.deadline.map(|id| parameters.known_values(graph, id, table, &unmasked)).transpose()?;
        let deadlines: Vec<_> = (0..rows.len())
            .map(|trial| {
                earlier(
                    problem.deadline,
                    model_deadlines.as_ref().map(|model_deadlines| model_deadlines[trial]),
                )
            })
            .collect();
        let (mut observations, mut warnings) = (self.observe(&rows, &deadlines)?, self.warnings.clone());
        let member = group
            .as_ref()
            .map(|group| table.column(&group.column).map(|column| (column, group.spelling())))
            .transpose()?;
        let is_member = &|row| member.as_ref().is_none_or(|(column, spelling)| column.text(row) == spelling);
        let deadline = deadlines.iter().flatten().copied().reduce(f64::max);
        let trials =
            GroupTrials { problem, table, reader, selection, rows: &rows, is_member, trimmers, deadline };
        let window = Window::new(&trials, &mut observations, &mut warnings)?;
        if !observations.iter().any(|observation| observation.is_scored()) {
            return Ok(None);
        }

        let is_simulated = simulated(&|trial| observations[trial].is_scored());
        let own: Vec<usize> =
            (0..rows.len()).filter(|&trial| is_simulated[trial]).map(|trial| rows[trial]).collect();
        let coordinates = self.coordinates(&own, &group, &mut warnings)?;
        let borrowed = borrowing(&rows, &is_simulated);
        let bindings = Bindings::new(graph, (parameters, problem.lapse), &coordinates, table, &borrowed)?;
        let restarts = Restarts::new(problem, &self.formulas, (table, &own), self.is_sequential)?;
        let plan =
            Plan { is_simulated, is_sequential: self.is_sequential, restarts, is_noisy: self.is_noisy };
        let order = (plan.order(), &plan.restarts);
        let design = Design::new(graph, problem, (table, &rows), bindings, order, |inputs, rows, starts| {
            Experiment::new(self.simulator.clone(), self.protocol.clone(), inputs, rows, starts)
        })?;
        let (trials, is_exact) = (Trials::of(&observations).scored, self.density.is_exact());
        let workload = Workload { free: &coordinates.free, trials, choices: reader.choices.len(), is_exact };
        let effort = Effort::new(problem, &design, workload);
        let pools = self.is_noisy && problem.estimates.is_none() && problem.bandwidth.is_none();
        let estimator = if pools { Estimator::Pooling } else { Estimator::Smoothing };
        let estimates = match problem.estimates {
            _ if !self.is_noisy => 1,
            Some(estimates) => estimates,
            None => effort.default_estimates(estimator, design.experiment.rows()),
        };
        let times: Vec<f64> = observations.iter().filter_map(|observation| observation.time()).collect();
        let latest_time = deadlines.iter().flatten().chain(&times).copied().reduce(f64::max).unwrap_or(1.0);
        warnings.extend(design.experiment.warnings().iter().cloned());
        warnings.extend(self.warnings_of_sequences(&rows, &plan.restarts)?);
        warnings.extend(self.warning_of_missing(&rows, &observations));
        if problem.lapse_range.is_some() && design.lapses.iter().all(|lapse| *lapse == Source::Known(0.0)) {
            warnings.push("the lapse range has no effect, since there are no lapses".into());
        }
        let time_step = readout.time_step.map_or(0.0, |id| parameters.greatest(graph, id, table, &borrowed));
        // Corrections mark the likelihoods whose scores differ from those that psyforge 0.1.0 stored.
        let is_misread =
            |(&row, &deadline)| self.is_screen[row] || reader.is_answered(row) && reader.is_at(row, deadline);
        let has_new_misses = reader.no_go.is_some()
            || deadline.is_some() && rows.iter().zip(&deadlines).any(is_misread)
            || problem.deadline.is_some() && !self.density.is_exact();
        let mut corrections = design.experiment.corrections();
        corrections.extend((self.density.is_exact() && !readout.is_analytic).then_some(Correction::Density));
        corrections.extend(has_new_misses.then_some(Correction::Misses));
        corrections.extend((!window.is_whole()).then_some(Correction::Window));
        corrections.extend(self.is_noisy.then_some(Correction::Accuracy));
        let choices = Choices {
            codes: reader.choices.iter().map(|(_, code)| *code).collect(),
            omission: readout.omission,
            deadline: problem.deadline,
            model_deadlines: Vec::new(),
            cuts: window.cuts.clone(),
        };
        let bandwidth =
            problem.bandwidth.unwrap_or_else(|| Resolution::default_bandwidth(&times, estimates, time_step));
        let (table, labels, no_go) = (Arc::clone(table), reader.labels(), reader.no_go);
        Ok(Some(Likelihood {
            problem: problem.clone(),
            data: TrialData {
                table,
                rows,
                group,
                observations,
                labels,
                choices,
                no_go,
                window,
                model_deadlines,
            },
            origin: self.origin.clone(),
            parameters: parameters.clone(),
            coordinates: coordinates.into(),
            lapse_times: problem.lapse_range.unwrap_or((0.0, latest_time)),
            plan,
            design,
            density: self.density.clone(),
            resolution: Resolution { estimates, estimator, bandwidth },
            effort,
            noisy_memory: self.noisy_memory.clone(),
            warnings,
            corrections,
            latest: Mutex::default(),
        }))
    }

    /// The coordinates for the rows that one group's model goes through.
    fn coordinates(
        &self,
        own: &[usize],
        group: &Option<Group>,
        warnings: &mut Vec<String>,
    ) -> Result<Coordinates> {
        let is_trial =
            |&row: &usize| !self.is_screen[row] && (self.is_sequential || !self.selection.is_masked[row]);
        let is_part = group.is_some() && !self.formulas.formulas.is_empty();
        let all: Vec<usize> = self.rows.iter().copied().take_while(|_| is_part).filter(is_trial).collect();
        let rows = Rows { table: self.table, own, all: if is_part { &all } else { own } };
        match (Coordinates::new(&self.problem, &self.parameters, rows, warnings), group) {
            (Err(error), Some(group)) if is_part => refuse(format!("for {group}, {error}")),
            (coordinates, _) => coordinates,
        }
    }

    /// Warns if a model that carries state would go through other sequences than the participant did, as when a filter
    /// drops a row from the middle of one.
    fn warnings_of_sequences(&self, rows: &[usize], restarts: &Restarts) -> Result<Vec<String>> {
        if !self.is_sequential {
            return Ok(Vec::new());
        }
        let rows: Vec<usize> = rows.iter().copied().filter(|&row| !self.is_screen[row]).collect();
        let starts = restarts.starts(self.table, &rows)?;
        let blocks =
            self.problem.restart.as_ref().map(|name| self.table.column(name)?.factor(&rows)).transpose()?;
        let is_cut = |&trial: &usize| {
            rows[trial] > rows[trial - 1] + 1 && self.rows.binary_search(&(rows[trial] - 1)).is_err()
        };
        let cut = (1..rows.len()).filter(is_cut).find(|trial| starts.binary_search(trial).is_err());
        let cut = cut.map(|trial| {
            let row = self.table.row_number(rows[trial] - 1);
            format!("the model carries state over, but a filter cuts row {row} from the sequence; a mask would keep it in")
        });
        Ok(cut.into_iter().chain(blocks.and_then(|blocks| blocks.warning)).collect())
    }

    fn warning_of_missing(&self, rows: &[usize], observations: &[Observation]) -> Option<String> {
        let first = observations.iter().position(|observation| *observation == Observation::Missing)?;
        let (count, row) = (Trials::of(observations).missing, self.table.row_number(rows[first]));
        Some(format!(
            "{count} of {} responses missing, the first in row {row}; they are not scored, so if they were too slow, the fit is biased until a `deadline` makes them omissions",
            rows.len()
        ))
    }
}

/// Refuses a formula with a column that the table lacks, and levels for a column that no formula has.
fn check_columns(problem: &Problem, formulas: &Formulas, table: &Table) -> Result<()> {
    for formula in &formulas.formulas {
        let groupings = formula.terms.groups.iter().flat_map(|group| &group.columns).map(String::as_str);
        for name in formula.terms.variables().flat_map(|variable| variable.columns()).chain(groupings) {
            table.column(name).map_err(|error| in_formula(&formula.text, error))?;
        }
    }
    for (name, _) in &problem.levels {
        let own = table.column(name)?.name();
        if !formulas.covariates().any(|other| table.column(other).is_ok_and(|other| other.name() == own)) {
            return refuse(format!(
                "the levels of `{name}` have no effect, since it is no term of a formula"
            ));
        }
    }
    Ok(())
}
