//! Makes the likelihoods of a table's groups, and settles their defaults.

use std::sync::{Arc, Mutex};

use psyforge_formats::Table;
use psyforge_runtime::responses::{Choices, Protocol};
use psyforge_runtime::{Origin, Result, Simulator};

use super::bindings::{self, Bindings, Source};
use super::design::{Design, Order, sequence_starts};
use super::observations::{Reader, select};
use super::readout::Readout;
use super::{Group, Likelihood, Observation, Trials, earlier};
use crate::{Problem, moments, quantile};

/// By default a condition is simulated this many times for each of its trials, so that the noise of the
/// simulations moves an estimate by a fraction of its standard error.
const ESTIMATES_PER_TRIAL: usize = 50;
/// And a likelihood simulates at least this many trials, which cost next to nothing.
const LEAST_SIMULATED: usize = 20_000;
/// But at most this many, however many conditions there are, if that leaves each a thousand.
const MOST_SIMULATED: usize = 10_000_000;
/// The standard deviation of log response times that the default bandwidth assumes, unless the data has less.
const USUAL_SPREAD: f64 = 0.3;

/// What the likelihoods of a table's groups have in common.
pub(super) struct Study<'a> {
    simulator: Arc<Simulator>,
    problem: Problem,
    table: &'a Arc<Table>,
    origin: Origin,
    readout: Readout,
    reader: Reader<'a>,
    protocol: Protocol,
    is_sequential: bool,
    is_noisy: bool,
    /// The rows that the filters keep.
    pub rows: Vec<usize>,
    masked: Vec<bool>,
    warnings: Vec<String>,
}

impl<'a> Study<'a> {
    pub(super) fn new(
        simulator: Arc<Simulator>,
        table: &'a Arc<Table>,
        problem: &Problem,
    ) -> Result<Study<'a>> {
        problem.check()?;
        let (graph, mut warnings) = (simulator.model().graph(), Vec::new());
        let varied = bindings::targets(graph, problem)?;
        let readout = Readout::new(graph, problem, &varied)?;
        let (rows, masked) = select(problem, table, &mut warnings)?;
        let unmasked: Vec<usize> = rows.iter().copied().filter(|&row| !masked[row]).collect();
        let reader = Reader::new(problem, &readout, table, &unmasked)?;

        let protocol = Protocol { varied, response: readout.response, learn: problem.learn };
        let dependence = protocol.dependence(&simulator)?;
        let is_sequential = dependence.on_history && !problem.independent;
        if !dependence.on_chance && !readout.is_exact() {
            warnings.push(
                "no random number reaches the model's responses, so only smoothing spreads them".into(),
            );
        } else if readout.is_exact()
            && problem
                .bandwidth
                .or(problem.estimates.filter(|_| !dependence.on_chance).map(f64::from))
                .is_some()
        {
            warnings.push(
                "the diffusion's exact density needs no bandwidth, and no estimates unless noise reaches it"
                    .into(),
            );
        }
        let responses = problem.choice.iter().chain(&problem.rt).count();
        warnings.extend(table.first_gap().filter(|_| table.columns().count() == responses).map(|row| {
            format!("row {row} is empty, so it is skipped; to count a trial without a response, add a column")
        }));
        if let Some(column) = problem.restart.as_ref().filter(|_| !is_sequential) {
            table.column(column)?;
        }
        let origin = simulator.origin_with(None, problem.seed)?;
        let problem = Problem { seed: None, ..problem.clone() };
        let is_noisy = dependence.on_chance;
        Ok(Study {
            simulator,
            problem,
            table,
            origin,
            readout,
            reader,
            protocol,
            is_sequential,
            is_noisy,
            rows,
            masked,
            warnings,
        })
    }

    /// None if no trial is left to score.
    pub(super) fn likelihood(&self, rows: Vec<usize>, group: Option<Group>) -> Result<Option<Likelihood>> {
        let Study { problem, table, readout, reader, .. } = self;
        let graph = self.simulator.model().graph();
        let unmasked: Vec<bool> = rows.iter().map(|&row| !self.masked[row]).collect();
        if !unmasked.contains(&true) {
            return Ok(None);
        }
        let bindings = self.bindings(&rows, &unmasked)?;
        let edges = readout.deadline.map(|id| bindings.known_values(graph, id)).transpose()?;
        let deadlines: Vec<_> = (0..rows.len())
            .map(|trial| earlier(problem.deadline, edges.as_ref().map(|edges| edges[trial])))
            .collect();
        let observe = |(&row, &deadline)| {
            if self.masked[row] { Ok(Observation::Masked) } else { reader.read(row, deadline) }
        };
        let observations =
            rows.iter().zip(&deadlines).map(observe).collect::<std::result::Result<Vec<_>, _>>()?;
        let scored: Vec<bool> = observations.iter().map(|observation| observation.is_scored()).collect();
        if !scored.contains(&true) {
            return Ok(None);
        }
        let bindings = self.bindings(&rows, &scored)?;

        let order = if self.is_sequential { Order::InSequence } else { Order::ByCondition(&scored) };
        let design = Design::new(
            self.simulator.clone(),
            self.protocol.clone(),
            problem,
            (table, &rows),
            &bindings,
            order,
        )?;
        let estimates = match problem.estimates {
            _ if !self.is_noisy => 1,
            Some(estimates) => estimates,
            None if readout.is_exact() => 200,
            None => default_estimates(&design),
        };
        let times: Vec<f64> = observations.iter().filter_map(|observation| observation.time()).collect();
        let latest = deadlines.iter().flatten().chain(&times).copied().reduce(f64::max).unwrap_or(1.0);
        let mut warnings = [&self.warnings, design.experiment.warnings()].concat();
        warnings.extend(self.warning_of_gaps(&rows)?);
        warnings.extend(self.warning_of_missing(&rows, &observations));
        if problem.lapse_range.is_some() && bindings.lapses.iter().all(|lapse| *lapse == Source::Known(0.0)) {
            warnings.push("the lapse range has no effect, since there are no lapses".into());
        }
        let time_step = readout.time_step.map_or(0.0, |id| bindings.greatest(graph, id));
        Ok(Some(Likelihood {
            problem: problem.clone(),
            table: Arc::clone(table),
            rows,
            group,
            origin: self.origin.clone(),
            free: bindings.free,
            observations,
            labels: reader.choices.iter().map(|(label, _)| label.clone()).collect(),
            choices: Choices {
                codes: reader.choices.iter().map(|(_, code)| *code).collect(),
                omission: readout.omission,
                deadline: problem.deadline,
            },
            edges,
            lapses: bindings.lapses,
            lapse_range: problem.lapse_range.unwrap_or((0.0, latest)),
            design,
            is_exact: readout.is_exact(),
            is_sequential: self.is_sequential,
            estimates,
            is_noisy: self.is_noisy,
            bandwidth: problem.bandwidth.unwrap_or_else(|| default_bandwidth(&times, estimates, time_step)),
            warnings,
            scorer: Mutex::default(),
        }))
    }

    /// A trial that need not be simulated borrows another's values, so that it adds no level and needs no cell.
    fn bindings(&self, rows: &[usize], wanted: &[bool]) -> Result<Bindings> {
        let stand_in = rows[wanted.iter().position(|&wanted| wanted).unwrap_or(0)];
        let read = |(&row, &wanted)| if wanted || self.is_sequential { row } else { stand_in };
        let rows: Vec<usize> = rows.iter().zip(wanted).map(read).collect();
        Bindings::new(self.simulator.model().graph(), &self.problem, self.table, &rows)
    }

    /// A model with state would go through a sequence that never was.
    fn warning_of_gaps(&self, rows: &[usize]) -> Result<Option<String>> {
        if !self.is_sequential {
            return Ok(None);
        }
        let starts = sequence_starts(&self.problem, self.table, rows)?;
        let is_cut = |&trial: &usize| {
            rows[trial] > rows[trial - 1] + 1 && self.rows.binary_search(&(rows[trial] - 1)).is_err()
        };
        let cut = (1..rows.len()).filter(is_cut).find(|trial| starts.binary_search(trial).is_err());
        Ok(cut.map(|trial| {
            let row = self.table.row_number(rows[trial] - 1);
            format!("the model carries state over, but a filter cuts row {row} from the sequence; a mask would keep it in")
        }))
    }

    fn warning_of_missing(&self, rows: &[usize], observations: &[Observation]) -> Option<String> {
        let first = observations.iter().position(|observation| *observation == Observation::Missing)?;
        let (count, row) = (Trials::of(observations).missing, self.table.row_number(rows[first]));
        Some(format!(
            "{count} of {} responses missing, the first in row {row}; they are not scored",
            rows.len()
        ))
    }
}

fn default_estimates(design: &Design) -> u32 {
    let [least, most] =
        [LEAST_SIMULATED, MOST_SIMULATED].map(|trials| trials.div_ceil(design.experiment.rows()));
    (ESTIMATES_PER_TRIAL * design.most_repeats()).clamp(least, most).next_multiple_of(1000).min(200_000)
        as u32
}

/// A likelihood averages the noise of a density away, but not its bias, so this is narrower than a picture's would be.
///
/// It is wide enough to hide the steps in which the model's time advances.
fn default_bandwidth(times: &[f64], estimates: u32, time_step: f64) -> f64 {
    let logs: Vec<f64> = times.iter().copied().map(libm::log).collect();
    let spread =
        Some(moments(&logs).1).filter(|spread| times.len() >= 20 && *spread > 0.01).unwrap_or(USUAL_SPREAD);
    (1.2 * spread.min(USUAL_SPREAD) / libm::cbrt(estimates.into()))
        .max(0.6 * time_step / quantile(times, 0.1))
        .min(1.0)
}
