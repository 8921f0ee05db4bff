//! Traces: the course of a port, a state field or a parameter within a run.

use ndarray::Array2;
use psyforge_lower::kernels::{Moment, Observed, Probe};

use super::stream::Listener;
use super::traced::Traced;
use crate::{Error, Every, Result, Simulator, TraceOptions};

/// The most memory that the traces of one run may take.
const MOST_BYTES: usize = 1 << 30;

/// The course of one quantity.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// The quantity's path.
    pub path: String,
    /// What each row comes after.
    pub every: Every,
    /// The trial of each row, from 0.
    pub trials: Vec<u32>,
    /// The step or the pass of each row within its trial, from 0.
    pub steps: Vec<u32>,
    /// The quantity, by row and unit.
    pub values: Array2<f64>,
}

/// What a probe's record means for the traces.
#[derive(Clone, Copy)]
enum Role {
    /// It has new numbers for a trace.
    Numbers(usize),
    /// A trace gains a row.
    Row(usize),
    EndOfTrial,
}

/// A trace while it is being recorded.
struct Growing {
    traced: Traced,
    /// The numbers that its probe last observed.
    now: Vec<f64>,
    /// The latest row that the stride has left out, if that is the trial's last so far.
    skipped: Option<Vec<f64>>,
    /// The steps or passes of this trial so far.
    steps: u32,
    rows: Vec<(u32, u32)>,
    values: Vec<f64>,
}

/// Builds the traces of a run from its probes' records.
pub(super) struct Tracer {
    every: Every,
    stride: u64,
    roles: Vec<Role>,
    traces: Vec<Growing>,
    trial: u32,
    bytes: usize,
}

impl Tracer {
    /// The tracer for some options and its probes, of which there are none if nothing is traced.
    pub(super) fn new(simulator: &Simulator, options: &TraceOptions) -> Result<(Tracer, Vec<Probe>)> {
        let (graph, &TraceOptions { every, stride, .. }) = (simulator.model.graph(), options);
        let refuse = |message: String| Err(Error::Argument(message));
        if stride == 0 {
            return refuse("`stride` must be at least 1".into());
        }
        if options.trace.is_empty() && *options != TraceOptions::default() {
            return refuse("`every` and `stride` are about traces, so they need `trace`".into());
        }
        let (mut probes, mut traces) = (Vec::new(), Vec::<Growing>::new());
        let mut add =
            |moment, observed, role| probes.push((Probe { moment, observed, keeps_latest: false }, role));
        for (index, text) in options.trace.iter().enumerate() {
            let traced = Traced::find(simulator, text)?;
            if traces.iter().any(|earlier| earlier.traced.path == traced.path) {
                return refuse(format!("the trace of `{}` is asked for twice", traced.path));
            }
            let owner = graph.mechanism_of(traced.owner);
            let moment = match (every, owner) {
                (Every::Step, Some(owner)) => Moment::Step(owner),
                (Every::Step, None) => {
                    let path = &traced.path;
                    return refuse(format!(
                        "`{path}` is part of no mechanism, so trace it each pass or trial"
                    ));
                }
                (Every::Pass, _) => Moment::Pass(traced.composition(graph)),
                (Every::Trial, _) => Moment::Trial(graph.top_id()),
            };
            // A kernel keeps no input from one call to the next, so the tracer does.
            let arrival = owner.filter(|_| traced.observed == Observed::Input).map(Moment::Arrival);
            add(arrival.unwrap_or(moment), traced.observed.clone(), Role::Numbers(index));
            add(moment, Observed::Nothing, Role::Row(index));
            let now = traced.default.clone();
            traces.push(Growing {
                traced,
                now,
                skipped: None,
                steps: 0,
                rows: Vec::new(),
                values: Vec::new(),
            });
        }
        if !traces.is_empty() {
            add(Moment::Trial(graph.top_id()), Observed::Nothing, Role::EndOfTrial);
        }
        let (probes, roles) = probes.into_iter().unzip();
        Ok((Tracer { every, stride, roles, traces, trial: 0, bytes: 0 }, probes))
    }

    pub(super) fn into_traces(self) -> Result<Vec<Trace>> {
        let finish = |Growing { traced, rows, values, .. }| {
            let values = Array2::from_shape_vec((rows.len(), traced.units.len()), values)
                .map_err(|error| Error::Internal(error.to_string()))?;
            let (trials, steps) = rows.into_iter().unzip();
            Ok(Trace { path: traced.path, every: self.every, trials, steps, values })
        };
        self.traces.into_iter().map(finish).collect()
    }
}

impl Growing {
    /// Adds a row for the latest step, and gives its bytes.
    fn push(&mut self, trial: u32, numbers: Option<Vec<f64>>) -> usize {
        self.rows.push((trial, self.steps - 1));
        self.values.extend(&numbers.as_ref().unwrap_or(&self.now)[self.traced.units.clone()]);
        8 * (1 + self.traced.units.len())
    }
}

impl Listener for Tracer {
    fn record(&mut self, probe: usize, numbers: &[f64]) -> Result<()> {
        match self.roles[probe] {
            Role::Numbers(index) => numbers.clone_into(&mut self.traces[index].now),
            Role::Row(index) => {
                let trace = &mut self.traces[index];
                let position = if self.every == Every::Trial { self.trial } else { trace.steps };
                trace.steps += 1;
                if u64::from(position).is_multiple_of(self.stride) {
                    trace.skipped = None;
                    self.bytes += trace.push(self.trial, None);
                } else if self.every != Every::Trial {
                    trace.skipped.get_or_insert_default().clone_from(&trace.now);
                }
            }
            Role::EndOfTrial => {
                for trace in &mut self.traces {
                    if let Some(last) = trace.skipped.take() {
                        self.bytes += trace.push(self.trial, Some(last));
                    }
                    trace.steps = 0;
                }
                self.trial += 1;
            }
        }
        if self.bytes > MOST_BYTES {
            let (limit, trial) = (MOST_BYTES >> 20, self.trial);
            let advice = "thin them with `stride`, or run fewer trials at a time";
            return Err(Error::Argument(format!("the traces pass {limit} MiB in trial {trial}; {advice}")));
        }
        Ok(())
    }
}
