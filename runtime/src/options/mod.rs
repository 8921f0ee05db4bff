//! The options of simulators and of their jobs. Each is declared once, with [`declare_options!`].

#[doc(hidden)]
pub mod declare;
mod keywords;

use psyforge_backends::{DeviceOptions, DeviceSpec};
use psyforge_ir::Type;

pub use keywords::{Every, Math, NoiseMode, Precision, Reduction, Rng};

use crate::{Error, Run, Sweep, declare_options};

/// The most iterations, and the most passes, that one trial may take unless [`Options::step_limit`] says otherwise.
pub const DEFAULT_STEP_LIMIT: u32 = 1_000_000;

declare_options! {
    /// What decides the code that is generated. It is not part of the stable interface.
    #[doc(hidden)]
    pub struct CompilerOptions {
        /// The device: `host`, `cpu`, `cuda[:N]` or `sycl[:FILTER][/PARTITION]`, or several joined by `+`.
        #[arg(long)]
        #[setter(DeviceSpec)]
        device: DeviceSpec = DeviceSpec::Cpu,
        /// The type of real numbers in a simulation: `f64` or `f32`. Results are `f64` either way.
        #[arg(long)]
        #[setter(Precision)]
        precision: Precision = Precision::F64,
        /// How functions such as `exp` are computed: `portable` gives the same bits on every device, and `fast` may
        /// approximate.
        #[arg(long)]
        #[setter(Math)]
        math: Math = Math::Portable,
        /// The random generators: `exact` draws what NumPy and PsyNeuLink draw, `fast` is stateless, and `own` is
        /// `exact` from the components' own seeds. By default `exact` for a run, and `fast` for other jobs.
        #[arg(long)]
        #[setter(Rng)]
        rng: Option<Rng>,
        /// The simulations in one vector of the `cpu` device: a power of two up to 64. By default chosen for the model.
        /// With more than one, `host` simulates a GPU.
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        #[setter(usize)]
        lanes: Option<usize>,
        /// Whether a GPU copies parameters, inputs and starting state to its shared memory when they fit.
        #[arg(long = "no-shared-memory", action = clap::ArgAction::SetFalse, help = "Do not use a GPU's shared memory")]
        #[setter(bool)]
        shared_memory: bool = true,
    }
    setters on Options: |options| &mut options.compiler;
}

declare_options! {
    /// What a simulator needs only once it runs. It is not part of the stable interface.
    #[doc(hidden)]
    pub struct ExecutionOptions {
        /// Seeds all noise. Without it a run uses the model's own seeds, and other jobs pick one and report it.
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        #[setter(u64)]
        seed: Option<u64>,
        /// Flags a trial whose mechanisms take more iterations than this in all, or whose schedulers take more passes.
        /// By default a million.
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        #[setter(u32)]
        step_limit: Option<u32>,
        /// The threads of the `cpu` device. By default one for each core.
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        #[setter(usize)]
        threads: Option<usize>,
    }
    setters on Options: |options| &mut options.execution;
}

declare_options! {
    /// What a run and a sweep both say of their trials. It is not part of the stable interface.
    #[doc(hidden)]
    pub struct TrialOptions {
        /// The number of trials. The inputs repeat, or are cut, to fit. By default one for each row of the inputs.
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        #[setter(usize)]
        trials: Option<usize>,
        /// Turns learning on. In a sweep, each simulation learns for itself, from the model's own weights.
        #[arg(long)]
        #[setter(bool)]
        learn: bool,
    }
    setters on Run: |run| &mut run.options;
}

declare_options! {
    /// What a run traces. It is not part of the stable interface.
    #[doc(hidden)]
    pub struct TraceOptions {
        /// A port, a state field or a parameter to record as the run goes. There may be several.
        #[arg(long, value_name = "PATH")]
        trace: Vec<String>,
        /// Whether a trace records after each `step` of its mechanism, each `pass` or each `trial`.
        #[arg(long, value_name = "step|pass|trial", requires = "trace")]
        #[setter(Every)]
        every: Every = Every::Step,
        /// Thins a trace to one row in so many. The last step or pass of each trial is always kept.
        #[arg(long, value_name = "N", requires = "trace", allow_negative_numbers = true)]
        #[setter(u64)]
        stride: u64 = 1,
    }
    setters on Run: |run| &mut run.tracing;
}

declare_options! {
    /// What a sweep and a search both say of their simulations. It is not part of the stable interface.
    #[doc(hidden)]
    pub struct SweepOptions {
        /// The simulations at each point, each with different noise.
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        #[setter(u64)]
        estimates: u64 = 1,
        /// With `shared`, an estimate draws the same numbers at every point. With `fresh`, each point has its own.
        #[arg(long)]
        #[setter(NoiseMode)]
        noise: NoiseMode = NoiseMode::Shared,
        /// Takes means over the simulations that are not flagged. That is biased if flags strike the slow ones, so by
        /// default a point with a flag has a mean of NaN, and cannot win a search.
        #[arg(long)]
        #[setter(bool)]
        skip_flagged: bool,
    }
    setters on Sweep: |sweep| &mut sweep.options;
}

/// Where and how a model runs. Threads, lanes, chunks and shared memory never change a result.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) compiler: CompilerOptions,
    pub(crate) execution: ExecutionOptions,
    pub(crate) chunk: Option<usize>,
    pub(crate) debug_info: bool,
}

impl Options {
    /// All cores of the CPU, in `f64`, with portable maths.
    pub fn new() -> Options {
        Options::default()
    }

    /// The options that the command or Python has read.
    #[doc(hidden)]
    pub fn from_declared(compiler: CompilerOptions, execution: ExecutionOptions) -> Options {
        Options { compiler, execution, ..Options::default() }
    }

    /// About how many simulations of a sweep, or trials of a run, one launch may hold.
    #[must_use]
    pub fn chunk(self, size: usize) -> Options {
        Options { chunk: Some(size), ..self }
    }

    /// Whether generated code says which component each instruction comes from. Code for a GPU
    /// says so only in its LLVM listing, since drivers do not optimise code that has such information.
    #[must_use]
    pub fn debug_info(self, debug_info: bool) -> Options {
        Options { debug_info, ..self }
    }

    pub(crate) fn device_options(&self) -> DeviceOptions {
        let CompilerOptions { lanes, shared_memory, .. } = self.compiler;
        DeviceOptions { threads: self.execution.threads, lanes, shared_memory, ..DeviceOptions::default() }
    }

    pub(crate) fn real(&self) -> Type {
        if self.compiler.precision == Precision::F32 { Type::F32 } else { Type::F64 }
    }

    /// The step limit for a kernel that can be given at most `highest`.
    pub(crate) fn step_limit_within(&self, highest: u32) -> Result<u32, Error> {
        match self.execution.step_limit {
            None => Ok(DEFAULT_STEP_LIMIT.min(highest)),
            Some(steps) if (1..=highest).contains(&steps) => Ok(steps),
            Some(steps) => Err(Error::Argument(format!(
                "the step limit must be from 1 to {highest} for this model, not {steps}"
            ))),
        }
    }
}
