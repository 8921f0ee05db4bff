//! Simulates the trials of an experiment, for the crate that fits models. It is not part of the stable interface.

mod estimator;
mod launcher;

use std::sync::Arc;

use psyforge_backends::DeviceBuffer;
use psyforge_core::graph::ParameterTarget;
use psyforge_lower::Streams;
pub use psyforge_lower::kernels::{Coding, Dependence, Response};

pub use estimator::{Answers, Choices, Cut, Estimator, Query, ROUNDING};
use launcher::Launcher;

use crate::kernels::{Compiled, Purpose, download};
use crate::state::State;
use crate::trials::Trials;
use crate::{Correction, Error, Flag, Inputs, Result, Rng, Simulator};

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
        let mut trials =
            Trials::new(simulator.model.graph(), inputs, Some(rows), self.learn, simulator.options.real())?;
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
}

/// Points at which to simulate an experiment, all with the same noise.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    /// How many there are.
    pub points: usize,
    /// The values of the varied parameters, by point and row.
    pub values: &'a [f64],
    /// Simulations of each row.
    pub estimates: u32,
    /// The seed of their noise.
    pub seed: u64,
}

/// Rows of trials in sequences, each of which starts from the model's initial state.
#[derive(Debug)]
pub struct Experiment {
    simulator: Arc<Simulator>,
    protocol: Protocol,
    kernel: Arc<Compiled>,
    trials: Trials,
    starts: Vec<usize>,
    state: Vec<u8>,
    step_limit: u32,
}

impl Experiment {
    /// Compiles the kernel. `starts` holds the first row of each sequence.
    pub fn new(
        simulator: Arc<Simulator>,
        protocol: Protocol,
        inputs: &Inputs,
        rows: usize,
        starts: Vec<usize>,
    ) -> Result<Experiment> {
        let Simulator { model, options, .. } = &*simulator;
        if options.rng == Some(Rng::Own) {
            return Err(Error::Argument("a fit needs rng `fast` or `exact`".into()));
        }
        let lowering = simulator.lowering(options.rng.unwrap_or(Rng::Fast).streams());
        let graph = protocol.response.adapt(model.graph());
        let trials = protocol.trials(&simulator, inputs, rows)?;
        let purpose = Purpose::Responses { varied: protocol.varied.clone(), response: protocol.response };
        let kernel = simulator.kernels.of_model(&graph, purpose, &lowering)?;
        let step_limit = options.step_limit_within(kernel.highest_step_limit)?;
        let state = State::initial(&graph, &lowering, Some(0))?.bytes;
        Ok(Experiment { simulator, protocol, kernel, trials, starts, state, step_limit })
    }

    /// The same model and protocol, with other rows.
    pub fn with_rows(&self, inputs: &Inputs, rows: usize, starts: Vec<usize>) -> Result<Experiment> {
        Ok(Experiment {
            simulator: self.simulator.clone(),
            protocol: self.protocol.clone(),
            kernel: self.kernel.clone(),
            trials: self.protocol.trials(&self.simulator, inputs, rows)?,
            starts,
            state: self.state.clone(),
            step_limit: self.step_limit,
        })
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

    /// The numbers in one response.
    pub fn width(&self) -> usize {
        self.protocol.response.width()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.trials.count as usize
    }

    /// Gives `sink` a point, a row and the responses of some of its estimates, until it has had all in order.
    ///
    /// It returns the first flag of each point, whose `trial` is a row. Such a point's responses mean nothing.
    /// It also returns what the modeller should know.
    pub fn simulate(
        &self,
        batch: Batch,
        mut sink: impl FnMut(usize, usize, &[f64]) -> Result<()>,
    ) -> Result<(Vec<Option<Flag>>, Vec<String>)> {
        let (real, rows) = (self.simulator.options.real(), self.rows());
        let mut launcher = Launcher::new(self, batch)?;
        for points in launcher.groups() {
            for estimates in launcher.rounds() {
                launcher.simulate(points.clone(), estimates.clone())?;
                let len = estimates.len() * self.protocol.response.width();
                let responses = download(&launcher.buffers.results, real, 0, points.len() * rows * len)?;
                for (place, responses) in responses.chunks(len).enumerate() {
                    sink(points.start + place / rows, place % rows, responses)?;
                }
            }
        }
        Ok((launcher.flags, launcher.incidents.warnings_of_limits().collect()))
    }

    /// Launches a kernel, which the simulator's watcher can interrupt.
    fn launch(&self, kernel: &Compiled, items: usize, buffers: &[&DeviceBuffer]) -> Result<()> {
        let mut watch = self.simulator.reporter(items as u64, |done| done);
        kernel.executable.launch(u32::try_from(items).unwrap_or(u32::MAX), buffers, &mut watch)?;
        Ok(())
    }
}
