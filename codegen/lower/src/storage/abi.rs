//! What a host and a kernel agree on: the buffers of a launch, and the numbers in them.

use psyforge_core::graph::Graph;
use psyforge_ir::{Access, Buffer, Builder, Const, Type, Value};

use super::structs;

/// Takes the place of an omission's stand-in in results that go into means. No valid result is infinite.
pub const STAND_IN: f64 = f64::INFINITY;
/// What a sweep's trials read once their simulation's run has ended.
pub const NOT_REACHED: f64 = f64::NAN;

/// The name of each buffer. A kernel declares its buffers under these names, and the host binds them by name.
///
/// Every kernel of a model declares the first twelve, from [`LAUNCH`](buffer::LAUNCH) to [`STAGE`](buffer::STAGE).
/// The host leaves empty those that the kernel has no use for.
pub mod buffer {
    /// A [`Launch`](super::Launch).
    pub const LAUNCH: &str = "launch";
    /// The bytes from [`parameters`](super::parameters).
    pub const PARAMETERS: &str = "parameters";
    /// The bytes from [`keys`](super::keys).
    pub const KEYS: &str = "keys";
    /// The bytes from [`tables`](super::tables).
    pub const TABLES: &str = "tables";
    /// The top composition's input struct, once for each row.
    pub const INPUTS: &str = "inputs";
    /// The values of the swept parameters, as reals: axis after axis in a sweep, by point and row in an experiment.
    pub const GRID: &str = "grid";
    /// The state to start from: the top composition's state struct, then its data struct.
    pub const STATE: &str = "state";
    /// Where a run leaves its state.
    pub const NEXT_STATE: &str = "next_state";
    /// Reals by item, trial and column.
    pub const RESULTS: &str = "results";
    /// Two `i32` for each item. The first is 0 unless the item is flagged, and then 1 more than the index of the
    /// [`Cause`](crate::Cause). The second is the trial in which it was flagged.
    pub const STATUS: &str = "status";
    /// Counts, each an `i32`. The first counts the items in which a controller passed over a flagged candidate. Then,
    /// for each mechanism in [`capped`](crate::kernels::LoweredKernel::capped), one counts the trials that were cut short.
    pub const INCIDENTS: &str = "incidents";
    /// The record of a sweep's noiseless stage, by point and trial.
    pub const STAGE: &str = "stage";

    /// For a kernel with a [step table](crate::kernels::StepTableKernel), that table: reals by row, column and step.
    pub const STEP_TABLE: &str = "step_table";
    /// As `i32`: the steps in each column of the step table, or 0 if it is not filled, and then the row of each point.
    /// In an experiment, each point has one for each row of trials.
    pub const TABLE_ROWS: &str = "table_rows";
    /// For the kernel that fills a step table, the values of the swept parameters in each row, as reals.
    pub const TABLE_VALUES: &str = "table_values";

    /// For a run with [probes](crate::kernels::Probe), the records that start within the window, as reals.
    pub const STREAM: &str = "stream";
    /// Two `i32`: where in the launch's stream the window starts, and its length.
    pub const WINDOW: &str = "window";
    /// One `i32`: the length of the launch's whole stream.
    pub const STREAM_LENGTH: &str = "stream_length";
    /// The reals of each probe that keeps only its latest record.
    pub const LATEST: &str = "latest";

    /// For [`respond`](crate::kernels::respond), as `i32`: the number of sequences, the first row of each, and the
    /// number of rows.
    pub const SEQUENCES: &str = "sequences";
    /// For [`respond`](crate::kernels::respond), one `i32` that counts the flagged items.
    pub const FLAGGED: &str = "flagged";
    /// For [`respond`](crate::kernels::respond), an `i32` for each point: the first item that need not be run.
    pub const SKIPPED_FROM: &str = "skipped_from";

    /// For [`respond`](crate::kernels::respond) with derivatives, reals by row: how fast each differentiated parameter moves.
    pub const SEEDS: &str = "seeds";
    /// For a kernel with derivatives, its [nudges](psyforge_ir::passes::differentiate). It stays empty.
    pub const NUDGES: &str = "nudges";

    /// For [`sums`](crate::kernels::sums), a [`Sums`](crate::kernels::Sums).
    pub const SUMS_SHAPE: &str = "sums_shape";
    /// The `f64` sums of each block of estimates.
    pub const SUMS: &str = "sums";
    /// Two `i32` for each block: how many of its estimates are flagged, and the first item that is.
    pub const TALLIES: &str = "tallies";
    /// For [`best`](crate::kernels::best), a [`Best`](crate::kernels::Best).
    pub const BEST_SHAPE: &str = "best_shape";
    /// The best `f64` sum in each block of points.
    pub const BEST_SUMS: &str = "best_sums";
    /// Three `i32` for each block of points: its best point or `u32::MAX` if it has none, and then its tally.
    pub const FINDINGS: &str = "findings";
}

/// The buffers that every kernel of a model declares. [`buffer`] says what each holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffers {
    pub launch: Buffer,
    pub parameters: Buffer,
    pub keys: Buffer,
    pub tables: Buffer,
    pub inputs: Buffer,
    pub grid: Buffer,
    pub state: Buffer,
    pub next_state: Buffer,
    pub results: Buffer,
    pub status: Buffer,
    pub incidents: Buffer,
    pub stage: Buffer,
}

impl Buffers {
    pub(crate) fn declare(b: &Builder, parameter_bytes: usize, key_bytes: usize) -> Self {
        Buffers {
            launch: b.buffer(buffer::LAUNCH, Access::Shared, 4 * Word::Axes as usize),
            parameters: b.buffer(buffer::PARAMETERS, Access::Shared, parameter_bytes),
            keys: b.buffer(buffer::KEYS, Access::Shared, key_bytes),
            tables: b.buffer(buffer::TABLES, Access::Read, 0),
            inputs: b.buffer(buffer::INPUTS, Access::Shared, 0),
            grid: b.buffer(buffer::GRID, Access::Read, 0),
            state: b.buffer(buffer::STATE, Access::Shared, 0),
            next_state: b.buffer(buffer::NEXT_STATE, Access::Write, 0),
            results: b.buffer(buffer::RESULTS, Access::Write, 0),
            status: b.buffer(buffer::STATUS, Access::Write, 0),
            incidents: b.buffer(buffer::INCIDENTS, Access::Write, 0),
            stage: b.buffer(buffer::STAGE, Access::Write, 0),
        }
    }
}

/// The part of a job that one launch does. Its items are estimates, point after point.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// Trials for each item, at least 1.
    pub trials: u32,
    /// Trials that earlier launches of this run have done.
    pub first_trial: u32,
    /// Rows of inputs, which repeat to fill the trials.
    pub rows: u32,
    /// The most iterations, and the most passes, that one trial may take.
    pub step_limit: u32,
    /// Estimates at each point in this launch.
    pub estimates: u32,
    /// The index of the first of them.
    pub first_estimate: u32,
    /// The index of the first point, as the generator's counter has it.
    pub first_point: u32,
    /// 1 if each point has noise of its own, and 0 if all share it.
    pub fresh_noise: u32,
    /// Whether learning is on.
    pub learning: bool,
    /// Whether a run begins with this launch.
    pub starts_run: bool,
    /// Whether a run ends with this launch.
    pub ends_run: bool,
    /// Whether a sweep's results go into means, so that each stand-in must be written as [`STAND_IN`].
    pub is_reduced: bool,
    /// Which nodes a sweep runs.
    pub phase: Phase,
    /// For each axis of the grid, the first point's position on it, and its length.
    pub axes: Vec<(u32, u32)>,
}

/// Which nodes a launch runs, if its kernel has a noiseless stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// All of them.
    #[default]
    Whole,
    /// Those of the stage, for one estimate at each point, to fill the buffer `stage`.
    Record,
    /// The others, which read that buffer.
    Replay,
}

/// Where each number of a [`Launch`] lies.
#[derive(Clone, Copy)]
pub(crate) enum Word {
    Trials,
    FirstTrial,
    Rows,
    StepLimit,
    Estimates,
    FirstEstimate,
    FirstPoint,
    FreshNoise,
    Learning,
    StartsRun,
    EndsRun,
    IsReduced,
    Phase,
    Axes,
}

impl Launch {
    /// The contents of the buffer.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Launch {
            trials,
            first_trial,
            rows,
            step_limit,
            estimates,
            first_estimate,
            first_point,
            fresh_noise,
            ..
        } = *self;
        let fixed =
            [trials, first_trial, rows, step_limit, estimates, first_estimate, first_point, fresh_noise];
        let switches = [self.learning, self.starts_run, self.ends_run, self.is_reduced].map(u32::from);
        words(
            fixed
                .into_iter()
                .chain(switches)
                .chain([self.phase as u32])
                .chain(self.axes.iter().flat_map(|&(position, len)| [position, len])),
        )
    }
}

impl Word {
    pub(crate) fn load(self, b: &Builder, launch: Buffer) -> Value {
        b.load(launch, Type::I32, self as u32)
    }

    pub(crate) fn is_set(self, b: &Builder, launch: Buffer) -> Value {
        b.ne(self.load(b, launch), 0)
    }

    /// The first point's position on an axis, and the axis's length.
    pub(crate) fn load_axis(b: &Builder, launch: Buffer, axis: usize) -> [Value; 2] {
        [0, 1].map(|part| b.load(launch, Type::I32, Word::Axes as usize + 2 * axis + part))
    }
}

/// Words as a buffer holds them.
pub fn words(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Numbers as a buffer holds them, rounded to `ty`.
pub fn encode(ty: Type, numbers: &[f64]) -> Vec<u8> {
    let mut bytes = vec![0; numbers.len() * ty.bytes()];
    encode_into(&mut bytes, ty, numbers);
    bytes
}

/// Overwrites the start of a buffer's contents with numbers, rounded to `ty`.
fn encode_into(bytes: &mut [u8], ty: Type, numbers: &[f64]) {
    fn fill<const N: usize>(bytes: &mut [u8], numbers: &[f64], encode: impl Fn(f64) -> [u8; N]) {
        bytes.as_chunks_mut().0.iter_mut().zip(numbers).for_each(|(place, &number)| *place = encode(number));
    }
    let bits = |number| Const::from_f64(ty, number).bits();
    match ty {
        Type::F64 => fill(bytes, numbers, f64::to_le_bytes),
        Type::F32 => fill(bytes, numbers, |number| (number as f32).to_le_bytes()),
        Type::I64 => fill(bytes, numbers, |number| bits(number).to_le_bytes()),
        _ => fill(bytes, numbers, |number| (bits(number) as u32).to_le_bytes()),
    }
}

/// The numbers in part of a buffer.
pub fn decode(ty: Type, bytes: &[u8]) -> Vec<f64> {
    let singles = || bytes.as_chunks().0.iter();
    match ty {
        Type::F64 => bytes.as_chunks().0.iter().map(|&double| f64::from_le_bytes(double)).collect(),
        Type::F32 => singles().map(|&single| f32::from_le_bytes(single).into()).collect(),
        _ => singles().map(|&word| u32::from_le_bytes(word).into()).collect(),
    }
}

/// The top composition's parameter struct.
pub fn parameters(graph: &Graph, real: Type) -> Vec<u8> {
    let nest = structs::parameters(graph, real);
    let mut bytes = vec![0; nest.top().bytes()];
    for &(offset, id) in nest.leaves() {
        encode_into(
            &mut bytes[offset..],
            structs::parameter_type(&graph[id], real),
            graph[id].value.values(),
        );
    }
    bytes
}

/// The 64-bit key of each component that draws random numbers, in order.
///
/// Without a seed, each component's own takes its place. `docs/reference/randomness.md` defines this.
pub fn keys(graph: &Graph, seed: Option<u64>) -> Vec<u8> {
    let key = |component: &psyforge_core::graph::Component| {
        let own = graph[component.generator.as_ref()?.seed].value.values()[0] as u64;
        Some(split_mix(split_mix(seed.unwrap_or(own)) ^ component.path.stable_hash()))
    };
    graph.components.iter().filter_map(key).flat_map(u64::to_le_bytes).collect()
}

/// The first output of the SplitMix64 generator from this state.
fn split_mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Constants that the generators read.
pub fn tables() -> &'static [u8] {
    psyforge_builtins::random::Tables::bytes()
}
