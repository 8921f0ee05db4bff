//! Launches a model's kernel, and decodes what it reports.

use std::ops::Range;
use std::sync::Arc;

use psyforge_backends::DeviceBuffer;
use psyforge_lower::abi::{self, Launch, Phase, buffer};
use psyforge_lower::kernels::StepTableKernel;

use super::{Buffers, CompiledKernel, Flag, Incidents, Status};
use crate::{Result, Simulator, Usage};

/// The most memory that the record of a noiseless stage may take. Beyond it, every estimate runs the whole model.
const MOST_STAGE_BYTES: usize = 256 << 20;

/// What a job gives its kernel, and the size of its largest launch.
#[derive(Clone, Debug)]
pub(crate) struct Setup<'a> {
    /// The seed of the random streams, or none for the components' own seeds.
    pub seed: Option<u64>,
    pub step_limit: u32,
    /// The contents of [`buffer::INPUTS`].
    pub inputs: &'a [u8],
    /// The memory of [`buffer::STATE`].
    pub state: Arc<DeviceBuffer>,
    /// The number of axes that each [`Launch`] describes.
    pub axes: usize,
    /// The most items in one launch.
    pub items: usize,
    /// The most bytes of results in one launch.
    pub result_bytes: usize,
}

/// How a launch counts towards the progress that the simulator's watcher is told of.
#[derive(Clone, Copy, Debug)]
pub struct Meter {
    done: u64,
    total: u64,
    counts_items: bool,
}

impl Meter {
    /// Progress starts at `done`, and each finished item adds one.
    pub fn counting(done: u64, total: u64) -> Meter {
        Meter { done, total, counts_items: true }
    }

    /// Progress stays at `done` throughout the launch.
    pub fn steady(done: u64, total: u64) -> Meter {
        Meter { done, total, counts_items: false }
    }
}

/// One job's kernel with its buffers, and what its launches have reported so far.
#[derive(Debug)]
pub struct Launcher<'a> {
    /// The job's memory on the device.
    pub buffers: Buffers,
    /// How much of the device the model's kernel has used.
    pub(crate) usage: Usage,
    simulator: &'a Simulator,
    kernel: Arc<CompiledKernel>,
    step_limit: u32,
    /// Whether there is room to record the noiseless stage.
    shares_stage: bool,
    /// The incidents that have been read from the device, but not yet taken.
    incidents: Incidents,
}

impl<'a> Launcher<'a> {
    /// Gives memory to the buffers that every kernel of a model has. Those that only some jobs use start empty.
    pub(crate) fn new(simulator: &'a Simulator, kernel: Arc<CompiledKernel>, setup: Setup) -> Result<Self> {
        let mut buffers = Buffers::new(&simulator.kernels.device, &simulator.spares);
        buffers.declare(&kernel);
        buffers.bind(buffer::PARAMETERS, simulator.parameters_on_device()?)?;
        buffers.bind(buffer::TABLES, simulator.tables_on_device()?)?;
        buffers.upload(buffer::KEYS, &abi::keys(simulator.model.graph(), setup.seed))?;
        let launch = Launch { axes: vec![(0, 0); setup.axes], ..Launch::default() };
        buffers.upload(buffer::LAUNCH, &launch.to_bytes())?;
        buffers.upload(buffer::INPUTS, setup.inputs)?;
        buffers.bind(buffer::STATE, setup.state)?;
        buffers.reserve(buffer::RESULTS, setup.result_bytes)?;
        buffers.allocate(buffer::STATUS, setup.items * Status::BYTES)?;
        buffers.allocate(buffer::INCIDENTS, Incidents::bytes(&kernel))?;
        for name in [buffer::GRID, buffer::NEXT_STATE, buffer::STAGE] {
            buffers.allocate(name, 0)?;
        }
        if let Some(filler) = &kernel.step_table {
            buffers.reserve(buffer::STEP_TABLE, filler.lowered.entries * simulator.options.real().bytes())?;
            buffers.allocate(buffer::TABLE_ROWS, 8)?;
        }
        Ok(Launcher::with_buffers(simulator, kernel, setup.step_limit, buffers))
    }

    /// A launcher for buffers that an earlier one has set up for the same kernel.
    pub(crate) fn with_buffers(
        simulator: &'a Simulator,
        kernel: Arc<CompiledKernel>,
        step_limit: u32,
        buffers: Buffers,
    ) -> Self {
        let (usage, incidents) = Default::default();
        Launcher { buffers, usage, simulator, kernel, step_limit, shares_stage: false, incidents }
    }

    /// Runs the model's kernel. The launcher fills in the step limit.
    pub(crate) fn launch(&mut self, launch: Launch, items: usize, meter: Meter) -> Result<()> {
        self.buffers.write(buffer::LAUNCH, &Launch { step_limit: self.step_limit, ..launch }.to_bytes())?;
        if self.buffers.is_declared(buffer::FLAGGED) {
            self.buffers.write(buffer::FLAGGED, &[0; 4])?;
        }
        let used = self.run(&self.kernel, items, meter)?;
        self.usage = self.usage.widened(used);
        Ok(())
    }

    /// Runs another kernel on the job's buffers, such as one that adds up the results where they are.
    pub fn reduce(&self, kernel: &CompiledKernel, items: usize, meter: Meter) -> Result<()> {
        self.run(kernel, items, meter).map(drop)
    }

    fn run(&self, kernel: &CompiledKernel, items: usize, meter: Meter) -> Result<Usage> {
        let done = |finished| meter.done + if meter.counts_items { finished } else { 0 };
        let report = self.buffers.launch(kernel, items, &mut self.simulator.reporter(meter.total, done))?;
        Ok(Usage { threads: report.threads, lanes: report.lanes })
    }

    /// Fills the kernel's step table, if it has one, for launches of so many points with so many trials at each.
    /// `values` gives the swept values at a point.
    pub(crate) fn fill_step_table(
        &mut self,
        points: usize,
        trials: usize,
        values: impl Fn(usize) -> Vec<f64>,
        meter: Meter,
    ) -> Result<()> {
        let Some(filler) = &self.kernel.step_table else { return Ok(()) };
        let Simulator { model, options, kernels, .. } = self.simulator;
        let searched =
            model.graph().searches().map(|search| search.simulations()).fold(1, u64::saturating_add);
        let rows = filler.rows(points, trials.saturating_mul(searched as usize), values);
        // The last word is the row of every point that has none listed.
        let words = [rows.steps as u32].into_iter().chain(rows.of_points).chain([0]);
        self.buffers.upload(buffer::TABLE_ROWS, &abi::words(words))?;
        if rows.steps > 0 {
            let kernel = filler.kernel(&kernels.device)?;
            self.buffers.declare(&kernel);
            self.buffers.upload_numbers(buffer::TABLE_VALUES, options.real(), &rows.values)?;
            self.run(&kernel, rows.count * rows.steps / StepTableKernel::BLOCK, meter)?;
        }
        Ok(())
    }

    /// Makes room to record the noiseless stage for `trials` trials. Does nothing if the kernel has no such stage, if the
    /// record would be too large, or if there is only one estimate to replay it.
    pub(crate) fn reserve_stage(&mut self, trials: usize, estimates: usize) -> Result<()> {
        let bytes = self.kernel.stage_bytes.map(|bytes| bytes * trials);
        if let Some(bytes) = bytes.filter(|&bytes| bytes <= MOST_STAGE_BYTES && estimates > 1) {
            self.buffers.allocate(buffer::STAGE, bytes)?;
            self.shares_stage = true;
        }
        Ok(())
    }

    /// Whether [`reserve_stage`](Self::reserve_stage) made room, so that the stage is worth recording.
    pub(crate) fn shares_stage(&self) -> bool {
        self.shares_stage
    }

    /// Runs the noiseless stage with one estimate for each item, and gives the phase in which to run all `estimates`.
    ///
    /// A flag leaves a gap in the record. The record is then not used, and each estimate runs the whole model.
    pub(crate) fn record_stage(
        &mut self,
        launch: Launch,
        items: usize,
        estimates: u64,
        meter: Meter,
    ) -> Result<Phase> {
        self.launch(Launch { estimates: 1, phase: Phase::Record, ..launch }, items, meter)?;
        let is_complete = !self.is_any_flagged(items)?;
        // What happened in the stage happens in every estimate that replays it.
        self.collect_incidents(if is_complete { estimates } else { 0 })?;
        Ok(if is_complete { Phase::Replay } else { Phase::Whole })
    }

    /// Whether any of the latest launch's items was flagged. A kernel that counts them saves reading every status.
    pub(crate) fn is_any_flagged(&self, items: usize) -> Result<bool> {
        Ok(match self.buffers.is_declared(buffer::FLAGGED) {
            true => self.buffers.download_records(buffer::FLAGGED, 0..1)? != [[0]],
            false => self.statuses(0..items)?.any(Status::is_flagged),
        })
    }

    /// How some items of the latest launch ended.
    pub(crate) fn statuses(&self, items: Range<usize>) -> Result<impl Iterator<Item = Status> + use<>> {
        Ok(self.buffers.download_records(buffer::STATUS, items)?.into_iter().map(Status::from_words))
    }

    /// How one item of the latest launch ended.
    pub(crate) fn status(&self, item: usize) -> Result<Status> {
        Ok(Status::from_words(self.buffers.download_records(buffer::STATUS, item..item + 1)?[0]))
    }

    /// The flag that a status stands for, if the item was flagged.
    pub(crate) fn flag(&self, status: Status) -> Option<Flag> {
        Some(Flag::new(self.kernel.causes.get(status.cause?)?, status.trial.into(), self.step_limit))
    }

    /// The first `len` numbers of the latest launch's results.
    pub(crate) fn results(&self, len: usize) -> Result<Vec<f64>> {
        self.buffers.download(buffer::RESULTS, self.simulator.options.real(), len)
    }

    /// Fills `into` from the latest launch's results, starting at the number `first`.
    pub(crate) fn results_into(&self, first: usize, into: &mut [f64]) -> Result<()> {
        self.buffers.download_into(buffer::RESULTS, self.simulator.options.real(), first, into)
    }

    /// Moves the kernel's counts of incidents to the host, multiplied by `times`: the estimates that share what was run.
    pub(crate) fn collect_incidents(&mut self, times: u64) -> Result<()> {
        self.incidents.add(&Incidents::take(&self.kernel, &mut self.buffers)?, times);
        Ok(())
    }

    /// The incidents that have been collected since this was last called.
    pub(crate) fn take_incidents(&mut self) -> Incidents {
        std::mem::take(&mut self.incidents)
    }
}
