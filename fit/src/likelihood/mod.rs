//! The likelihood of a table of trials under a model.

mod bindings;
mod design;
mod observations;
mod readout;
mod scoring;
mod synthesis;
mod wiener;

use std::sync::{Arc, Mutex};

use psyforge_formats::{Level, Table};
use psyforge_runtime::responses::{Choices, Protocol};
use psyforge_runtime::{Origin, Result, Simulator, digest};
use serde::{Deserialize, Serialize};

pub use bindings::Free;
use bindings::{Bindings, Source};
pub(crate) use design::expand;
use design::{Design, Order, sequence_starts};
pub use observations::{Observation, Trials};
use observations::{Reader, select};
use readout::Readout;
pub(crate) use scoring::Sample;
use scoring::Scorer;
pub use scoring::{Request, Score};

use crate::{Problem, moments, quantile, refuse};

/// By default a condition is simulated this many times for each of its trials, so that the noise of the
/// simulations moves an estimate by a fraction of its standard error.
const ESTIMATES_PER_TRIAL: usize = 50;
/// And a likelihood simulates at least this many trials, which cost next to nothing.
const LEAST_SIMULATED: usize = 20_000;
/// The standard deviation of log response times that the default bandwidth assumes, unless the data has less.
const USUAL_SPREAD: f64 = 0.3;

/// The trials that share a value in a column, such as one participant's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The column.
    pub column: String,
    /// The value.
    pub level: Level,
}

/// The log-likelihood of some trials, as a function of a model's free parameters.
///
/// A point gives a value to each of [`free`](Self::free). All points share their noise, so the same point always
/// has the same likelihood, on any device. Threads can share one.
#[derive(Debug)]
pub struct Likelihood {
    pub(crate) problem: Problem,
    pub(crate) table: Arc<Table>,
    /// The table's row of each trial.
    pub(crate) rows: Vec<usize>,
    group: Option<Group>,
    origin: Origin,
    free: Vec<Free>,
    observations: Vec<Observation>,
    labels: Vec<String>,
    choices: Choices,
    /// For each trial, the model's own deadline.
    edges: Option<Vec<f64>>,
    lapses: Vec<Source>,
    lapse_range: (f64, f64),
    design: Design,
    is_exact: bool,
    is_sequential: bool,
    estimates: u32,
    is_noisy: bool,
    bandwidth: f64,
    warnings: Vec<String>,
    /// The one that was used last.
    scorer: Mutex<Option<Arc<Scorer>>>,
}

/// What the likelihoods of a table's groups have in common.
struct Study<'a> {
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
    rows: Vec<usize>,
    masked: Vec<bool>,
    warnings: Vec<String>,
}

impl Likelihood {
    /// Reads the trials, and compiles the model for them.
    pub fn new(
        simulator: impl Into<Arc<Simulator>>,
        data: impl Into<Arc<Table>>,
        problem: &Problem,
    ) -> Result<Likelihood> {
        let table = data.into();
        let study = Study::new(simulator.into(), &table, problem)?;
        study.likelihood(study.rows.clone(), None)
    }

    /// One for each level of a column. They share their code and their seed.
    pub fn by(
        simulator: impl Into<Arc<Simulator>>,
        data: impl Into<Arc<Table>>,
        problem: &Problem,
        column: &str,
    ) -> Result<Vec<Likelihood>> {
        let table = data.into();
        let study = Study::new(simulator.into(), &table, problem)?;
        let (levels, indices) = table.column(column)?.levels(&study.rows)?;
        let mut groups = vec![Vec::new(); levels.len()];
        indices.into_iter().zip(&study.rows).for_each(|(index, &row)| groups[index].push(row));
        let likelihood = |(rows, level)| study.likelihood(rows, Some(Group { column: column.into(), level }));
        groups.into_iter().zip(levels).map(likelihood).collect()
    }

    /// The coordinates of a point.
    pub fn free(&self) -> &[Free] {
        &self.free
    }

    /// Whose trials these are, if it is one of several.
    pub fn group(&self) -> Option<&Group> {
        self.group.as_ref()
    }

    /// The model, the options and the seed, whether that was given or picked.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// For each trial, its position among the table's rows.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// What happened in each trial.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    /// How many trials are scored, and why the others are not.
    pub fn trials(&self) -> Trials {
        Trials::of(&self.observations)
    }

    /// The choices, as the data spells them.
    pub fn choices(&self) -> &[String] {
        &self.labels
    }

    /// Whether it uses the exact density of an analytic diffusion.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// Whether the model goes through the trials in order, and not through each condition once.
    pub fn is_sequential(&self) -> bool {
        self.is_sequential
    }

    /// The number of conditions, or of trials if it is sequential.
    pub fn conditions(&self) -> usize {
        self.design.experiment.rows()
    }

    /// The simulations of each of those.
    pub fn estimates(&self) -> u32 {
        self.estimates
    }

    /// The standard deviation in log time of the kernel that smooths simulated times, if any are.
    pub fn bandwidth(&self) -> Option<f64> {
        (!self.is_exact && self.problem.rt.is_some()).then_some(self.bandwidth)
    }

    /// The times of lapses, in seconds, if there can be any.
    pub fn lapse_range(&self) -> Option<(f64, f64)> {
        let has_lapses = self.lapses.iter().any(|lapse| *lapse != Source::Known(0.0));
        (has_lapses && self.problem.rt.is_some()).then_some(self.lapse_range)
    }

    /// What the modeller should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn seed(&self) -> u64 {
        self.origin.seed.unwrap_or(0)
    }

    /// Whether other noise would give another likelihood.
    pub(crate) fn is_noisy(&self) -> bool {
        self.is_noisy
    }

    /// The same for two likelihoods of one model and problem just if they read the same from their tables.
    pub(crate) fn digest_of_data(&self) -> String {
        let lapses: Vec<u64> = self.lapses.iter().map(|lapse| lapse.bits()).collect();
        let read = (&self.group, &self.observations, &self.design.contents, &self.choices.codes, lapses);
        digest(&serde_json::to_vec(&read).unwrap_or_default())
    }

    /// The earlier of the problem's and the model's.
    fn deadline(&self, trial: usize) -> Option<f64> {
        earlier(self.choices.deadline, self.edges.as_ref().map(|edges| edges[trial]))
    }
}

fn earlier(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::min)
}

impl<'a> Study<'a> {
    fn new(simulator: Arc<Simulator>, table: &'a Arc<Table>, problem: &Problem) -> Result<Study<'a>> {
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

    fn likelihood(&self, rows: Vec<usize>, group: Option<Group>) -> Result<Likelihood> {
        let Study { problem, table, readout, reader, .. } = self;
        let graph = self.simulator.model().graph();
        let bindings = Bindings::new(graph, problem, table, &rows)?;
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
            let whose =
                group.map(|Group { column, level }| format!(" of {column} {level}")).unwrap_or_default();
            return refuse(format!("no trial{whose} is left to score: all are masked, or have no response"));
        }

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
        Ok(Likelihood {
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
            bandwidth: problem
                .bandwidth
                .unwrap_or_else(|| default_bandwidth(&times, estimates, readout.time_step)),
            warnings,
            scorer: Mutex::default(),
        })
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
    let wanted =
        (ESTIMATES_PER_TRIAL * design.most_repeats()).max(LEAST_SIMULATED / design.experiment.rows());
    wanted.next_multiple_of(1000).min(200_000) as u32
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
