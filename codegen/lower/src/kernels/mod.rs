//! Whole programs: what a device runs. [`abi::buffer`](crate::storage::abi::buffer) names their buffers.

mod batch;
mod memory;
mod reduce;
mod respond;
mod simulate;
mod step_table;

use std::ops::Range;
use std::time::Instant;

use psyforge_builtins::Vector;
use psyforge_builtins::random::ExactStream;
use psyforge_core::graph::{ComponentId, CompositionId, Graph, MechanismId, ParameterTarget, PortId};
use psyforge_core::library::{NodeKind, TimeScale};
use psyforge_ir::{Builder, Program};

pub use batch::has_wide_layer;
pub use memory::{noisy_memory, reached_by_noise};
pub use reduce::{BLOCK, Best, Sums, best, sums};
pub use respond::{Coding, Dependence, MOST_DIRECTIONS, Response, dependence, respond};
pub use simulate::{GOES_ON, run, search_columns, sweep};
pub use step_table::StepTableKernel;

pub use crate::components::mechanism::Recorded;
pub use crate::storage::ProcessRecord;
pub use crate::storage::probes::{LONGEST_STREAM, Moment, Observed, Probe};

use crate::components::{self, controller, expression, functions, learning, mechanism};
use crate::numeric::constants;
use crate::schedule::Schedule;
use crate::storage::layout::ComponentStructs;
use crate::storage::probes::Probes;
use crate::storage::step_table::StepTable;
use crate::storage::{Cause, Context, StateField, StateImage, Statistics, Tag};
use crate::{LowerError, Options, Streams};

/// A program, with what a host needs to know to launch it.
#[derive(Clone, Debug)]
pub struct LoweredKernel {
    /// The code.
    pub program: Program,
    /// What the codes in its status buffer stand for.
    pub causes: Vec<Cause>,
    /// The path of each mechanism that `max_executions_before_finished` can stop.
    pub capped: Vec<String>,
    /// The size of its state buffers.
    pub state_bytes: usize,
    /// What lies in them.
    pub state_fields: Vec<StateField>,
    /// The highest step limit that it may be given.
    pub highest_step_limit: u32,
    /// The bytes that its noiseless stage records in each trial, if it has one.
    pub stage_bytes: Option<usize>,
    /// What fills its step table, if it has one.
    pub step_table: Option<StepTableKernel>,
    /// Where the numbers of each of its probes lie: in the buffer `latest`, or else within the probe's record.
    pub probe_places: Vec<Range<usize>>,
    /// The structs of each component.
    pub structs: Vec<ComponentStructs>,
    /// What lowering took.
    pub statistics: Statistics,
}

/// What sets one kind of kernel apart, besides its body.
#[derive(Default)]
struct Setup<'a> {
    /// Follows the model's name in the program's name.
    purpose: &'a str,
    /// The parameters whose values come from the buffer `grid`.
    swept: &'a [ParameterTarget],
    /// The ports that the kernel records. Set only for a kernel that simulates each point many times, and so can share a
    /// noiseless stage.
    shared_outputs: Option<&'a [PortId]>,
    /// Whether it reports each controller's allocation and saved values.
    records_searches: bool,
    /// The decision that it records and does not make.
    process_record: Option<ProcessRecord>,
    /// Whether it runs without lanes, which leaves the vectors free for blocks of draws.
    is_scalar: bool,
    /// Whether its step loops may read a step table.
    tabulates: bool,
    /// What it records on its way.
    probes: &'a [Probe],
}

/// Lowers a kernel, whose body `write` writes.
fn build(
    graph: &Graph,
    options: &Options,
    setup: Setup,
    write: impl FnOnce(&Schedule, &StateImage),
) -> Result<LoweredKernel, LowerError> {
    let began = Instant::now();
    let b = Builder::new(&format!("{} {}", graph.top().name, setup.purpose));
    let mut cx = Context::new(&b, graph, options, setup.swept, components::declare_state);
    cx.records_searches = setup.records_searches;
    cx.process_record = setup.process_record;
    let (image, structs) = cx.derive_structs();
    b.set(cx.status.code, 0);
    if setup.is_scalar {
        cx.adapt_stepping_streams(ExactStream::look_ahead);
    } else if options.lanes_are_threads
        && options.streams == Streams::Seeded
        && setup.shared_outputs.is_some()
    {
        // Such a kernel seeds its streams for each item, and neither loads nor stores them.
        cx.adapt_stepping_streams(ExactStream::renew_gradually);
    }
    let plan = setup.tabulates.then(|| expression::plan_table(graph, setup.swept)).flatten();
    let step_table =
        plan.as_ref().map(|plan| StepTableKernel::new(graph, options, setup.swept, plan)).transpose()?;
    cx.step_table = plan.map(|plan| StepTable::declare(&b, options.real, plan));
    cx.probes = (!setup.probes.is_empty()).then(|| Probes::declare(&b, setup.probes));
    let schedule = Schedule::new(&cx, setup.shared_outputs);
    write(&schedule, &image);
    let stage_bytes = schedule.stage.map(|stage| stage.width * options.real.bytes());
    let highest_step_limit = cx.highest_step_limit();
    let probe_places = cx.probes.take().map(Probes::into_places).unwrap_or_default();
    let (causes, statistics) = cx.finish()?;
    let sizes = |structs: &ComponentStructs| {
        [&structs.input, &structs.output, &structs.parameters, &structs.state, &structs.data]
            .map(|layout| layout.bytes())
    };
    let derived = structs.iter().flat_map(sizes).filter(|bytes| *bytes > 0).count();
    let statistics = Statistics { structs: derived, time: began.elapsed(), ..statistics };
    Ok(LoweredKernel {
        program: b.finish(),
        causes,
        capped: mechanism::capped(graph).map(|id| graph.path_of(id).to_string()).collect(),
        state_bytes: image.bytes,
        state_fields: image.into_fields(),
        highest_step_limit,
        stage_bytes,
        step_table,
        probe_places,
        structs,
        statistics,
    })
}

fn mechanisms(graph: &Graph) -> impl Iterator<Item = MechanismId> + use<> {
    (0..graph.mechanisms.len()).map(MechanismId)
}

/// The ports whose first values the model states, with those values.
///
/// Each number takes code of its own, so only the initial state's kernel holds them. Other kernels load them as state.
fn stated_starts(graph: &Graph) -> impl Iterator<Item = (PortId, &[f64])> {
    (0..graph.ports.len()).map(PortId).filter_map(|port| Some((port, mechanism::stated_start(graph, port)?)))
}

/// Gives mechanisms their first values, by calling them on their default inputs. Those inputs are no part of the
/// simulation, so any flag that the calls raise is discarded.
fn initialize(cx: &Context, mechanisms: impl Iterator<Item = MechanismId>) {
    let status = cx.m.get(cx.status.code);
    mechanisms.for_each(|id| cx.call(mechanism::function(cx, id, Tag::Initialize)));
    cx.m.set(cx.status.code, status);
}

/// Checks that no option of the model is ignored. The check needs every field to have been read, so this first lowers
/// the parts of the model that the kernel did not need.
fn audit(schedule: &Schedule) {
    let cx = schedule.cx;
    for id in mechanisms(cx.graph) {
        mechanism::function(cx, id, Tag::Initialize);
        if cx.graph[id].kind != NodeKind::OptimizationControlMechanism {
            mechanism::function(cx, id, Tag::Execute);
        }
    }
    for index in 0..cx.graph.compositions.len() - 1 {
        schedule.nested_trial(CompositionId(index));
    }
    // Only a run has an end, and so a turn for a controller there.
    cx.graph.searches().for_each(|search| _ = schedule.search(search));
    cx.require_all_consumed();
}

/// Writes a model's initial state to `next_state`. It has one item.
pub fn initial_state(graph: &Graph, options: &Options) -> Result<LoweredKernel, LowerError> {
    build(graph, options, Setup { purpose: "initial state", ..Setup::default() }, |schedule, image| {
        let cx = schedule.cx;
        cx.locate_streams(0u32.into(), 0u32.into());
        cx.seed_streams();
        initialize(cx, mechanisms(graph));
        graph.searches().for_each(|search| controller::initialize(cx, search));
        graph
            .compositions
            .iter()
            .flat_map(|composition| &composition.optimizer)
            .for_each(|optimizer| learning::initialize(cx, optimizer));
        for (port, start) in stated_starts(graph) {
            cx.state.port(port).write(&cx.m, &constants(cx.m, start));
        }
        (0..graph.compositions.len()).for_each(|index| schedule.start(CompositionId(index), TimeScale::Life));
        image.store(cx);
    })
}

/// Applies one function, from `state`, to a row of `inputs` for each item, and writes a row of `results`.
pub fn function(
    graph: &Graph,
    options: &Options,
    id: ComponentId,
    tag: Tag,
) -> Result<LoweredKernel, LowerError> {
    build(graph, options, Setup { purpose: tag.name(), ..Setup::default() }, |schedule, image| {
        let (cx, m) = (schedule.cx, schedule.cx.m);
        let width: usize = graph[id].function.iter().flat_map(|function| &function.input).sum();
        image.load(cx, |_| true);
        cx.locate_streams(0u32.into(), 0u32.into());
        cx.start_streams_trial();
        let input = Vector::view(cx.buffers.inputs, m.real(), m.mul(m.item(), width), width);
        let output = functions::apply(cx.site(id, tag), id, tag, Some(&input));
        output.store_to(&m, cx.buffers.results, m.mul(m.item(), output.len()));
        m.store(cx.buffers.status, m.mul(m.item(), 2), m.get(cx.status.code));
    })
}
