//! A model compiled for the trials of an experiment.

use std::sync::{Arc, OnceLock};

use psyforge_backends::{DeviceBuffer, DeviceSpec};
use psyforge_core::graph::ParameterTarget;
use psyforge_ir::{Program, Type};
use psyforge_lower::Streams;

use super::{Batch, BatchReport, BatchRun, Dependence, MOST_DIRECTIONS, Response, Trials};
use crate::launch::{CompiledKernel, Purpose};
use crate::run::StateImage;
use crate::{Correction, Error, Inputs, Result, Rng, Simulator};

/// What is done to a model, and what is recorded of it.
#[derive(Clone, Debug)]
pub struct Protocol {
    /// The parameters that get a value in each row.
    pub varied: Vec<ParameterTarget>,
    /// What is recorded of each trial.
    pub response: Response,
    /// Whether learning is on.
    pub learn: bool,
}

impl Protocol {
    fn trials(&self, simulator: &Simulator, inputs: &Inputs, rows: usize) -> Result<Trials> {
        let mut trials = Trials::new(simulator, &inputs.views(), Some(rows), self.learn)?;
        // The kernel reads a row of inputs for every row, even if all are the default.
        trials.bytes = trials.bytes.repeat(rows / trials.rows as usize);
        Ok(trials)
    }

    /// What a response may depend on.
    pub fn dependence(&self, simulator: &Simulator) -> Result<Dependence> {
        let (graph, options) =
            (self.response.adapt(simulator.model.graph()), simulator.lowering(Streams::Fast));
        Ok(psyforge_lower::kernels::dependence(&graph, &options, &self.varied, self.response)?)
    }

    /// The path of a node that noise reaches, and whose state can act on a later trial's response, if there is one.
    pub fn noisy_memory(&self, simulator: &Simulator) -> Result<Option<String>> {
        let (graph, options) =
            (self.response.adapt(simulator.model.graph()), simulator.lowering(Streams::Fast));
        let node = psyforge_lower::kernels::noisy_memory(&graph, &options, &self.varied, self.response)?;
        Ok(node.map(|id| graph.path_of(id).to_string()))
    }
}

/// Rows of trials in sequences, each of which starts from the model's initial state.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub(super) simulator: Arc<Simulator>,
    pub(super) protocol: Protocol,
    /// The places, among the varied parameters, of those by which the responses are differentiated.
    differentiated: Vec<usize>,
    pub(super) trials: Arc<Trials>,
    /// The first row of each sequence.
    pub(super) starts: Arc<[usize]>,
    /// Whether each point of a batch has noise of its own.
    pub(super) has_fresh_noise: bool,
    /// Lowers the simulator's step limit.
    pub(super) step_limit: u32,
    compiled: Arc<OnceLock<Compiled>>,
}

/// What experiments with the same model and protocol share.
#[derive(Debug)]
pub(super) struct Compiled {
    pub kernel: Arc<CompiledKernel>,
    pub state: Arc<DeviceBuffer>,
    pub step_limit: u32,
}

impl Experiment {
    /// `starts` holds the first row of each sequence. The kernel is compiled when it is first needed.
    pub fn new(
        simulator: Arc<Simulator>,
        protocol: Protocol,
        inputs: &Inputs,
        rows: usize,
        starts: Vec<usize>,
    ) -> Result<Experiment> {
        if simulator.options.compiler.rng == Some(Rng::Own) {
            return Err(Error::Argument("a fit needs rng `fast` or `exact`".into()));
        }
        let trials = protocol.trials(&simulator, inputs, rows)?.into();
        let (differentiated, compiled) = Default::default();
        let (starts, has_fresh_noise, step_limit) = (starts.into(), false, u32::MAX);
        Ok(Experiment {
            simulator,
            protocol,
            differentiated,
            trials,
            starts,
            has_fresh_noise,
            step_limit,
            compiled,
        })
    }

    /// An experiment with the same model and protocol, but with other rows.
    pub fn with_rows(&self, inputs: &Inputs, rows: usize, starts: Vec<usize>) -> Result<Experiment> {
        let trials = self.protocol.trials(&self.simulator, inputs, rows)?.into();
        Ok(Experiment { trials, starts: starts.into(), ..self.clone() })
    }

    /// The same trials with something else recorded of them, and differentiated by these of the varied parameters.
    pub fn recording(&self, response: Response, differentiated: Vec<usize>) -> Experiment {
        let protocol = Protocol { response, ..self.protocol.clone() };
        Experiment { protocol, differentiated, compiled: Arc::default(), ..self.clone() }
    }

    /// The same trials with other noise at each point, and flagged beyond `step_limit` if the simulator allows more.
    pub fn independent(&self, step_limit: u32) -> Experiment {
        Experiment { has_fresh_noise: true, step_limit, ..self.clone() }
    }

    /// The threads that the host may use, and whether the kernels run on those too.
    pub fn host_threads(&self) -> (usize, bool) {
        let device = &self.simulator.kernels.device;
        (device.host_threads(), device.spec() == DeviceSpec::Cpu)
    }

    /// Compiles the kernel now, so that a model which cannot be compiled is refused early.
    pub fn check(&self) -> Result<()> {
        self.compiled().map(drop)
    }

    pub(super) fn compiled(&self) -> Result<&Compiled> {
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled);
        }
        let (simulator, Protocol { varied, response, .. }) = (&self.simulator, self.protocol.clone());
        let Simulator { model, options, kernels, .. } = &**simulator;
        let lowering = simulator.lowering(options.compiler.rng.unwrap_or(Rng::Fast).streams());
        let graph = response.adapt(model.graph());
        let purpose = Purpose::Responses { varied, response, differentiated: self.differentiated.clone() };
        let kernel = kernels.of_model(&graph, purpose, &lowering)?;
        let step_limit = options.step_limit_within(kernel.highest_step_limit)?;
        let state = StateImage::initial(&graph, &lowering, Some(0))?.upload(&kernels.device)?.memory;
        Ok(self.compiled.get_or_init(|| Compiled { kernel, state, step_limit }))
    }

    /// The first row of each sequence.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// An experiment of some of these rows, each of which starts from the model's initial state.
    pub fn select(&self, rows: &[usize]) -> Experiment {
        let (len, count) = (self.trials.bytes.len() / self.rows(), rows.len() as u32);
        let bytes = rows.iter().flat_map(|row| &self.trials.bytes[row * len..][..len]).copied().collect();
        let trials =
            Trials { count, rows: count, bytes, learning: self.trials.learning, warnings: Vec::new() };
        Experiment { trials: trials.into(), starts: (0..rows.len()).collect(), ..self.clone() }
    }

    /// The numbers that the model's input nodes are given, by row.
    pub fn inputs(&self) -> Vec<f64> {
        let bytes = &self.trials.bytes;
        match self.real() {
            Type::F32 => bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect(),
        }
    }

    /// Whether any row starts from the state that the row before it left.
    pub fn is_sequential(&self) -> bool {
        self.starts.len() < self.rows()
    }

    /// Does `work` on each part, on the host's threads that the device may use, and gives the results in order.
    pub fn map_on_host<P: Send, T: Send>(
        &self,
        parts: Vec<P>,
        work: impl Fn(P) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut results: Vec<Option<T>> = parts.iter().map(|_| None).collect();
        self.simulator.kernels.device.for_each_part(
            parts.into_iter().zip(&mut results).collect(),
            |(part, result)| {
                *result = Some(work(part));
                Ok(())
            },
        )?;
        Ok(results.into_iter().flatten().collect())
    }

    /// What is simulated.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// How its responses differ from those of psyforge 0.1.0.
    pub fn corrections(&self) -> Vec<Correction> {
        let is_exact = matches!(self.protocol.response, Response::Diffusion(_));
        Correction::of_model(self.simulator.model.graph(), &self.protocol.varied, is_exact)
    }

    /// Lets the simulator's watcher stop work that goes on between launches.
    pub fn check_for_interruption(&self) -> Result<()> {
        self.simulator.check_for_interruption()
    }

    /// What the modeller should know about the inputs.
    pub fn warnings(&self) -> &[String] {
        &self.trials.warnings
    }

    /// The numbers in one response, with their derivatives.
    pub fn width(&self) -> usize {
        self.protocol.response.width(self.simulator.model.graph())
            * (1 + self.differentiated.len().min(MOST_DIRECTIONS))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.trials.count as usize
    }

    /// The type of the numbers in its responses on the device.
    pub fn real(&self) -> Type {
        self.simulator.options.real()
    }

    /// Compiles a program that reduces responses on the device. The simulator keeps it under `key`, which must tell it
    /// from every other such program.
    pub fn compile(&self, key: String, write: impl FnOnce() -> Program) -> Result<Arc<CompiledKernel>> {
        self.simulator.kernels.of_program(key, write)
    }

    /// Simulates a batch, and brings all its responses to the host.
    ///
    /// `sink` is called with a point, a row and the responses of some of that row's estimates, which come in order.
    pub fn simulate(
        &self,
        batch: Batch,
        mut sink: impl FnMut(usize, usize, &[f64]) -> Result<()>,
    ) -> Result<BatchReport> {
        let (mut run, rows) = (BatchRun::new(self, batch)?, self.rows());
        for points in run.groups() {
            for estimates in run.rounds() {
                run.simulate(points.clone(), estimates.clone())?;
                let len = estimates.len() * self.width();
                let responses = run.launcher.results(points.len() * rows * len)?;
                for (place, responses) in responses.chunks(len).enumerate() {
                    sink(points.start + place / rows, place % rows, responses)?;
                }
            }
        }
        Ok(run.finish())
    }
}
