//! Single runs, whose state carries from one to the next.

mod apply;
mod journal;
mod pace;
mod state;
mod stream;
mod trace;
mod traced;
mod weights;

use std::sync::Arc;
use std::time::Instant;

use ndarray::{Array2, ArrayView2, s};
use psyforge_core::graph::{Graph, Search};
use psyforge_lower::abi::{Launch, buffer};
use psyforge_lower::kernels::{GOES_ON, Probe, search_columns};

pub use apply::Apply;
pub use journal::{Journal, Probing};
use pace::Pace;
pub use state::{Snapshot, StateValues};
pub(crate) use state::{State, StateImage};
use stream::{Listener, Stream};
pub use trace::Trace;
use trace::Tracer;

use crate::error::room_for;
use crate::launch::{Launcher, Meter, Purpose, Setup};
use crate::outputs::{self, Outputs};
use crate::trials::{InputViews, Trials};
use crate::{Error, Flag, Inputs, Output, Result, Simulator, TraceOptions, TrialOptions, Usage};

/// A run, for when [`Simulator::run`] is not enough.
#[derive(Clone, Debug)]
pub struct Run {
    inputs: Inputs,
    outputs: Option<Vec<String>>,
    pub(crate) options: TrialOptions,
    pub(crate) tracing: TraceOptions,
}

impl Run {
    /// One trial for each row of the inputs, recording the model's results.
    pub fn new(inputs: Inputs) -> Run {
        Run { inputs, outputs: None, options: TrialOptions::default(), tracing: TraceOptions::default() }
    }

    /// Takes the options that the command or Python has read.
    #[doc(hidden)]
    #[must_use]
    pub fn with_declared(self, options: TrialOptions, tracing: TraceOptions) -> Run {
        Run { options, tracing, ..self }
    }

    /// Also records the course of these ports, state fields and parameters, in [`RunResults::traces`].
    #[must_use]
    pub fn trace(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Run {
        self.tracing.trace = paths.into_iter().map(Into::into).collect();
        self
    }

    /// Records these ports, of any nodes, in place of the model's results.
    #[must_use]
    pub fn outputs(self, ports: impl IntoIterator<Item = impl Into<String>>) -> Run {
        Run { outputs: outputs::names(ports), ..self }
    }
}

/// What a run gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunResults {
    /// A row for each trial, holding the units of each output in turn.
    pub values: Array2<f64>,
    /// What each controller found, those of nested compositions first.
    pub controllers: Vec<ControllerRecord>,
    /// The course of each quantity that the run [traces](Run::trace). After a flag, it includes the flagged trial.
    pub traces: Vec<Trace>,
    /// Things that the modeller should know, though they did not stop the run.
    pub warnings: Vec<String>,
    /// How much of the device the run used.
    pub usage: Usage,
    outputs: Outputs,
}

/// The last search of a controller in each trial.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ControllerRecord {
    /// The controller's path.
    pub name: String,
    /// The names of its signals.
    pub signals: Vec<String>,
    /// The chosen allocation, by trial and signal.
    pub allocations: Array2<f64>,
    /// With `save_values`, the net outcome by trial and point. A flagged candidate reads NaN.
    pub grid_values: Option<Array2<f64>>,
}

impl RunResults {
    /// The recorded ports, in order.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs.list
    }

    /// One port's values, by trial and unit.
    pub fn get(&self, port: &str) -> Result<ArrayView2<'_, f64>> {
        Ok(self.values.slice(s![.., self.outputs.columns(port)?]))
    }

    /// These results, or the error that holds them if a flag ended their run.
    fn unless(self, flag: Option<Flag>) -> Result<RunResults> {
        match flag {
            Some(flag) => Err(Error::Flagged { flag: flag.into(), completed: self.into() }),
            None => Ok(self),
        }
    }
}

/// Some trials to run.
struct Request<'a> {
    inputs: &'a InputViews<'a>,
    count: Option<usize>,
    outputs: Option<&'a [String]>,
    learn: bool,
    /// False if the trials go on with the run before them.
    starts_run: bool,
    probes: Arc<[Probe]>,
}

impl Simulator {
    /// Runs one trial for each row of the inputs, from where the last run ended.
    pub fn run(&mut self, inputs: &Inputs) -> Result<RunResults> {
        self.run_on(&Run::new(Inputs::new()), &inputs.views())
    }

    /// Like [`run`](Self::run), with learning on. [`learnt_model`](Self::learnt_model) then has the new weights.
    pub fn learn(&mut self, inputs: &Inputs) -> Result<RunResults> {
        self.run_on(&Run::new(Inputs::new()).learn(true), &inputs.views())
    }

    /// A run with a choice of trials, outputs, traces and learning.
    pub fn run_with(&mut self, run: &Run) -> Result<RunResults> {
        self.run_on(run, &run.inputs.views())
    }

    /// A run with borrowed inputs in place of its own, for language bindings. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn run_on(&mut self, run: &Run, inputs: &InputViews) -> Result<RunResults> {
        let (mut tracer, probes) = Tracer::new(self, &run.tracing)?;
        let (TrialOptions { trials: count, learn, .. }, outputs) =
            (run.options.clone(), run.outputs.as_deref());
        let request = Request { inputs, count, outputs, learn, starts_run: true, probes: probes.into() };
        let (results, flag) = self.run_trials(request, &mut tracer)?;
        RunResults { traces: tracer.into_traces()?, ..results }.unless(flag)
    }

    /// The results up to the first flag, if there is one. A flag leaves the state as it was.
    fn run_trials(
        &mut self,
        request: Request,
        listener: &mut dyn Listener,
    ) -> Result<(RunResults, Option<Flag>)> {
        let graph = self.model.graph();
        let trials = Trials::new(self, request.inputs, request.count, request.learn)?;
        let outputs = Outputs::select(&self.model, request.outputs)?;
        let width = outputs.width()
            + search_columns(graph).iter().map(|(_, signals, values)| signals + values).sum::<usize>();
        let mut record = Record {
            trials: 0,
            rows: room_for(u128::from(trials.count) * width as u128, "run fewer trials at a time")?,
            width,
            warnings: trials.warnings.clone(),
            usage: Usage::default(),
        };
        let ending = self.launch_trials(&request, trials, &outputs, &mut record, listener)?;
        let results = record.into_results(graph, outputs)?;
        Ok((results, ending.map(|state| self.replace_state(Some(state))).err()))
    }

    /// Fills the record, and gives the state at the end or the flag that came first.
    fn launch_trials(
        &self,
        request: &Request,
        trials: Trials,
        outputs: &Outputs,
        record: &mut Record,
        listener: &mut dyn Listener,
    ) -> Result<std::result::Result<State, Flag>> {
        let (graph, real) = (self.model.graph(), self.options.real());
        let state = self.current_state()?;
        let kernel = self.kernels.of_model(
            graph,
            Purpose::Run { outputs: outputs.ports.clone(), probes: request.probes.clone() },
            &self.run_lowering(),
        )?;
        let step_limit = self.options.step_limit_within(kernel.highest_step_limit)?;
        let (total, row_bytes) = (trials.count as usize, record.width * real.bytes());
        let state_bytes = state.memory.bytes();
        let pace = Pace::new(self, trials.learning, row_bytes, state_bytes);
        let setup = Setup {
            seed: self.options.execution.seed,
            step_limit,
            inputs: &trials.bytes,
            state: state.memory.clone(),
            axes: 0,
            items: 1,
            result_bytes: pace.most.min(total.max(1)) * row_bytes,
        };
        let places = kernel.probe_places.clone();
        let mut launcher = Launcher::new(self, kernel, setup)?;
        let mut stream = match request.probes.is_empty() {
            true => None,
            false => Some(Stream::open(&mut launcher, &request.probes, places, real, listener)?),
        };
        launcher.fill_step_table(1, total, |_| Vec::new(), Meter::steady(0, total as u64))?;

        let mut done = 0;
        while done < total {
            // After the first launch this is the simulator's own state, which is left as it is, and replaced here.
            launcher.buffers.reserve(buffer::NEXT_STATE, state_bytes)?;
            let (count, began) = (pace.next(total - done), Instant::now());
            let count = stream.as_mut().map_or(count, |stream| stream.make_room(count));
            let launch = Launch {
                trials: count as u32,
                first_trial: done as u32,
                rows: trials.rows,
                learning: trials.learning,
                starts_run: request.starts_run && done == 0,
                ends_run: done + count == total,
                ..Launch::default()
            };
            let go = |launcher: &mut Launcher| {
                launcher.launch(launch.clone(), 1, Meter::steady(done as u64, total as u64))
            };
            match &mut stream {
                Some(stream) => stream.read(&mut launcher, count, go)?,
                None => go(&mut launcher)?,
            }
            record.usage = launcher.usage;

            let status = launcher.status(0)?;
            let (flag, ending) = (launcher.flag(status), status.trial);
            let sound = flag.as_ref().map_or(count.min(ending as usize), |flag| flag.trial as usize - done);
            launcher.results_into(0, &mut record.rows[done * record.width..][..sound * record.width])?;
            record.trials = done + sound;
            if let Some(flag) = flag {
                return Ok(Err(flag));
            }
            launcher.buffers.swap(buffer::STATE, buffer::NEXT_STATE)?;
            if ending != GOES_ON {
                break;
            }
            done += count;
            pace.note(count, began.elapsed());
        }
        stream.map(|stream| stream.close(&launcher)).transpose()?;
        launcher.collect_incidents(1)?;
        let incidents = launcher.take_incidents();
        record.warnings.extend(incidents.warnings_of_limits());
        if incidents.passed_over > 0 {
            record
                .warnings
                .push("a controller passed over allocations whose simulations were flagged".into());
        }
        Ok(Ok(state.followed_by(launcher.buffers.get(buffer::STATE)?.clone())))
    }
}

/// A row for each trial of a run: outputs, then what each controller found.
struct Record {
    /// How many of the rows have been filled.
    trials: usize,
    rows: Vec<f64>,
    width: usize,
    warnings: Vec<String>,
    usage: Usage,
}

impl Record {
    fn into_results(self, graph: &Graph, outputs: Outputs) -> Result<RunResults> {
        let Record { trials, mut rows, width, warnings, usage } = self;
        rows.truncate(trials * width);
        let table = Array2::from_shape_vec((trials, width), rows)
            .map_err(|error| Error::Internal(error.to_string()))?;
        let searches = search_columns(graph);
        let widths = searches.iter().flat_map(|&(_, signals, values)| [signals, values]);
        let mut parts =
            split_columns(table, [outputs.width()].into_iter().chain(widths).collect()).into_iter();
        let mut next = || parts.next().unwrap_or_default();
        let values = next();
        let record = |(controller, _, saved): (&Search, _, usize)| ControllerRecord {
            name: graph.path_of(controller.mechanism).to_string(),
            signals: graph[controller.mechanism]
                .output_ports
                .iter()
                .map(|&port| graph[port].path.name().into())
                .collect(),
            allocations: next(),
            grid_values: Some(next()).filter(|_| saved > 0),
        };
        let controllers = searches.into_iter().map(record).collect();
        Ok(RunResults { values, controllers, traces: Vec::new(), warnings, usage, outputs })
    }
}

/// Consecutive columns of these widths. The last is not copied if it is contiguous, since it may be a whole grid.
fn split_columns(table: Array2<f64>, widths: Vec<usize>) -> Vec<Array2<f64>> {
    let ends = widths.iter().scan(0, |end, width| Some(std::mem::replace(end, *end + width)..*end));
    let mut columns: Vec<_> = ends.collect();
    let last = columns.pop_if(|last| table.nrows() == 1 || last.start == 0);
    let copies: Vec<_> = columns.into_iter().map(|columns| table.slice(s![.., columns]).to_owned()).collect();
    copies.into_iter().chain(last.map(|columns| table.slice_move(s![.., columns]))).collect()
}
