//! The kernels that run trials: a run, which carries state on, and a sweep, which starts afresh.

use std::collections::{BTreeSet, HashSet};

use psyforge_builtins::Vector;
use psyforge_core::graph::{Graph, ParameterTarget, PortId, Search};
use psyforge_core::library::{ControllerMode, GridSearch, OptimizationControlMechanism, TimeScale};
use psyforge_ir::{Expr, Rounds, Stmt, Type, Value};

use super::batch::Batch;
use super::{LoweredKernel, Setup, audit, build, initialize, stated_starts};
use crate::components::controller::findings;
use crate::components::learning;
use crate::components::mechanism::{Lowering, capped, holds_stand_in, set_simulating, was_cut_short};
use crate::numeric::all_finite;
use crate::schedule::Schedule;
use crate::storage::abi::{NOT_REACHED, STAND_IN, Word};
use crate::storage::probes::Probe;
use crate::storage::{CauseKind, Context, Fields, StateImage, Tag, VALUE};
use crate::{LowerError, Options, Streams};

/// For each controller, the columns that a run adds after the outputs: its allocation, then saved values.
pub fn search_columns(graph: &Graph) -> Vec<(&Search, usize, usize)> {
    let columns = graph.searches().map(|controller| {
        let Search { mechanism, points, .. } = *controller;
        let grid = Fields::of(graph, graph[mechanism].component)
            .function(OptimizationControlMechanism::FIELDS.function);
        let saves =
            grid.and_then(|grid| Fields::of(graph, grid).is_on(GridSearch::FIELDS.save_values)) == Some(true);
        (controller, graph[mechanism].output_ports.len(), if saves { points as usize } else { 0 })
    });
    columns.collect()
}

/// The second word of a run's status, if it is not flagged and has not met its termination condition.
pub const GOES_ON: u32 = u32::MAX;

/// Runs some trials from `state`, and leaves the state after them in `next_state`. It has one item.
///
/// If the run's termination condition ends it, the second word of its status is the trials of this launch.
pub fn run(
    graph: &Graph,
    options: &Options,
    outputs: &[PortId],
    probes: &[Probe],
) -> Result<LoweredKernel, LowerError> {
    let setup = Setup {
        purpose: "run",
        probes,
        tabulates: true,
        records_searches: true,
        is_scalar: true,
        ..Setup::default()
    };
    build(graph, options, setup, |schedule, image| {
        let (cx, m) = (schedule.cx, schedule.cx.m);
        image.load(cx, |_| true);
        cx.locate_streams(0u32.into(), 0u32.into());
        let first_trial = Word::FirstTrial.load(&m, cx.buffers.launch);
        m.when(Word::StartsRun.is_set(&m, cx.buffers.launch), || {
            schedule.start(graph.top_id(), TimeScale::Run)
        });
        // Probes record in order, so their trials cannot run side by side.
        let batch = Batch::find(graph, true).filter(|_| probes.is_empty());
        let (done, ending) = trials(schedule, outputs, first_trial, batch);
        let is_over = m.or(Word::EndsRun.is_set(&m, cx.buffers.launch), m.ne(ending, GOES_ON));
        m.when(m.and(cx.is_unflagged(), is_over), || {
            schedule.take_turn(graph.top_id(), TimeScale::Run, ControllerMode::After)
        });
        m.store(cx.buffers.status, 1, ending);
        report(cx, first_trial, done);
        image.store(cx);
        cx.probes.iter().for_each(|probes| probes.finish(m));
        audit(schedule);
    })
}

/// Runs all the trials of one estimate at one point of a grid, for each item.
///
/// `is_scalar` says that the kernel will run without lanes, which leaves the vectors free for blocks of draws.
pub fn sweep(
    graph: &Graph,
    options: &Options,
    axes: &[ParameterTarget],
    outputs: &[PortId],
    is_scalar: bool,
) -> Result<LoweredKernel, LowerError> {
    let setup = Setup {
        purpose: "sweep",
        tabulates: true,
        swept: axes,
        shared_outputs: Some(outputs),
        is_scalar,
        ..Setup::default()
    };
    build(graph, options, setup, |schedule, image| {
        let (cx, m) = (schedule.cx, schedule.cx.m);
        let word = |word: Word| word.load(&m, cx.buffers.launch);
        let (point, estimate) = m.div_rem(m.item(), word(Word::Estimates));
        let noise_point = m.mul(m.add(word(Word::FirstPoint), point), word(Word::FreshNoise));
        cx.choose_table_row(point);
        start_simulation(schedule, image, noise_point, estimate, axes, &grid_values(cx, axes.len(), point));
        let (done, _) = trials(schedule, outputs, 0u32.into(), Batch::find(graph, false));
        if graph.can_end_early() {
            fill_unreached(cx, outputs, done);
        }
        report(cx, 0u32.into(), done);
        audit(schedule);
    })
}

/// Writes the results of the trials after those that an item has `done`.
fn fill_unreached(cx: &Context, outputs: &[PortId], done: Value) {
    let (m, width) = (cx.m, outputs.iter().map(|&port| cx.graph[port].width).sum::<usize>());
    let count = Word::Trials.load(&m, cx.buffers.launch);
    let place = |trial| m.mul(m.add(m.mul(m.item(), count), trial), width);
    let (at, end) = (m.local("unreached", place(done)), place(count));
    m.when(m.ne(done, count), || {
        m.repeat_long(|| {
            m.store(cx.buffers.results, m.get(at), m.number(NOT_REACHED));
            m.update(at, |at| m.add(at, 1));
            m.ne(m.get(at), end)
        })
    });
}

/// Starts an item's run, from the initial state that goes with some parameters' values. `estimate` counts within the launch.
pub(super) fn start_simulation(
    schedule: &Schedule,
    image: &StateImage,
    noise_point: Value,
    estimate: Value,
    swept: &[ParameterTarget],
    values: &[Value],
) {
    let cx = schedule.cx;
    let (graph, m) = (cx.graph, cx.m);
    let reseeded = cx.options.streams == Streams::Seeded;
    image.load(cx, |field| !(reseeded && field.generator.is_some()));
    cx.locate_streams(noise_point, m.add(Word::FirstEstimate.load(&m, cx.buffers.launch), estimate));
    cx.sweep_to(swept, values);
    // A swept parameter can change where its mechanism starts, unless the model states that.
    let changed: BTreeSet<_> =
        swept.iter().filter_map(|target| graph.mechanism_of(graph[target.parameter].component)).collect();
    initialize(cx, changed.into_iter());
    let starts = stated_starts(graph).map(|(port, _)| graph[port].path.join(VALUE).to_string());
    let stated: HashSet<String> = starts.chain(graph.state.keys().cloned()).collect();
    image.load(cx, |field| field.generator.is_none() && stated.contains(&field.path));
    if cx.options.streams != Streams::Own {
        cx.seed_streams();
    }
    schedule.start(graph.top_id(), TimeScale::Run);
}

/// One trial, on a row of the inputs. `record` is its place in the record of a noiseless stage.
pub(super) fn trial(schedule: &Schedule, row: Value, record: Value, take_results: impl FnOnce()) {
    let cx = schedule.cx;
    cx.m.set(cx.input_offset, cx.m.mul(row, cx.graph.input_width()));
    cx.renew_limits();
    cx.start_streams_trial();
    cx.graph.searches().for_each(|search| set_simulating(cx, search, false));
    schedule.stage.iter().for_each(|stage| stage.replay(cx, record));
    capped(cx.graph).for_each(|id| was_cut_short(cx, id).set(&cx.m, false));
    schedule.trial(cx.graph.top_id(), take_results);
    for (word, id) in (1..).zip(capped(cx.graph)) {
        count_incident(cx, word, was_cut_short(cx, id).get(&cx.m));
    }
    schedule.stage.iter().for_each(|stage| stage.record(cx, record));
    cx.end_streams_trial();
}

/// The value on each axis at the point that is `ahead` of the launch's first. The last axis is fastest.
fn grid_values(cx: &Context, axes: usize, ahead: Value) -> Vec<Value> {
    let m = cx.m;
    let axes: Vec<[Value; 2]> = (0..axes).map(|axis| Word::load_axis(&m, cx.buffers.launch, axis)).collect();
    let mut end = axes.iter().fold(0u32.into(), |total, [_, len]| m.add(total, *len));
    let (mut carry, mut values) = (ahead, Vec::new());
    for &[first, len] in axes.iter().rev() {
        let position;
        (carry, position) = m.div_rem(m.add(first, carry), len);
        end = m.sub(end, len);
        values.insert(0, m.load(cx.buffers.grid, m.real(), m.add(end, position)));
    }
    values
}

/// The loop over trials, which ends early if the item is flagged.
///
/// Gives two counts: the trials that were begun, and the trials that had run when the run's termination condition held.
/// The second is [`GOES_ON`] if the condition never held.
fn trials(
    schedule: &Schedule,
    outputs: &[PortId],
    first_trial: Value,
    batch: Option<Batch>,
) -> (Value, Value) {
    let cx = schedule.cx;
    let (graph, m) = (cx.graph, cx.m);
    let [count, rows] = [Word::Trials, Word::Rows].map(|word| word.load(&m, cx.buffers.launch));
    let searches = if cx.records_searches { search_columns(graph) } else { Vec::new() };
    let output_width: usize = outputs.iter().map(|&port| graph[port].width).sum();
    let width = output_width + searches.iter().map(|(_, signals, values)| signals + values).sum::<usize>();

    graph.searches().for_each(|controller| findings(cx, controller).passed_over.set(&m, false));
    let (done, row) = (m.local("trial", 0u32), m.local("row", m.div_rem(first_trial, rows).1));
    let result_row = |trial| m.mul(m.add(m.mul(m.item(), count), trial), width);
    let point = m.div_rem(m.item(), Word::Estimates.load(&m, cx.buffers.launch)).0;
    let ending = m.local("ending", GOES_ON);
    let goes_on = |asked| {
        let is_over = schedule.run_is_over(graph.top_id(), asked);
        m.when(is_over, || m.set(ending, m.get(done)));
        m.not(is_over)
    };
    let one_trial = |row: Value, number: Value| {
        searches.iter().for_each(|(controller, ..)| findings(cx, controller).has_searched.set(&m, false));

        let results = outputs.iter().map(|&port| result(cx, port));
        trial(schedule, row, m.add(m.mul(point, count), number), || {
            store_all(cx, results, result_row(number))
        });
        let records = searches.iter().flat_map(|(controller, ..)| {
            let allocation =
                Lowering::new(cx.site(graph.top().component, Tag::Execute), controller.mechanism).value();
            [allocation].into_iter().chain(findings(cx, controller).saved_values(m))
        });
        store_all(cx, records, m.add(result_row(number), output_width));
    };
    let next_trial = || {
        one_trial(m.get(row), m.get(done));
        m.update(row, |row| m.select(m.eq(m.add(row, 1), rows), 0, m.add(row, 1)));
        m.update(done, |done| m.add(done, 1));
    };
    // Each trial's place follows from the first's, so that it does not wait for the one before.
    let next_batch = |trials: u32| {
        let (first_row, first, streams) = (m.get(row), m.get(done), cx.trials_done().get(&m));
        m.for_rounds(trials, Rounds::Batch, |ahead| {
            m.update(done, |done| m.add(done, m.convert(cx.is_unflagged(), Type::I32)));
            cx.trials_done().set(&m, m.add(streams, ahead));
            one_trial(m.div_rem(m.add(first_row, ahead), rows).1, m.add(first, ahead));
        });
        m.set(row, m.div_rem(m.add(first_row, trials), rows).1);
    };
    let round = || {
        match batch {
            Some(batch) => batch_or_trial(cx, batch, m.sub(count, m.get(done)), next_batch, next_trial),
            None => next_trial(),
        }
        // The termination condition is tested for the next trial at the end of this trial, even if the next trial belongs
        // to a later launch.
        let has_more = m.lt_signed(m.get(done), count);
        let is_due = m.or(has_more, m.not(Word::EndsRun.is_set(&m, cx.buffers.launch)));
        m.and(m.and(cx.is_unflagged(), has_more), goes_on(is_due))
    };
    m.set(cx.input_offset, 0);
    m.when(goes_on(m.eq(first_trial, 0)), || m.repeat_long(round));
    (m.get(done), m.get(ending))
}

/// Runs a batch if a whole one is `left` and fits the minibatch, and otherwise one trial. Then the optimiser takes its step,
/// if that is due.
fn batch_or_trial(
    cx: &Context,
    batch: Batch,
    left: Value,
    run_batch: impl FnOnce(u32),
    run_trial: impl FnOnce(),
) {
    let m = cx.m;
    cx.defers_step.set(batch.optimizer.is_some());
    let (trial, ()) = m.block(run_trial);
    let has_room = batch
        .optimizer
        .map_or(true.into(), |optimizer| learning::minibatch_has_room(cx, optimizer, batch.trials));
    // A trial that is flagged from the start must still be counted as begun.
    let fits = m.and(m.and(m.ge(left, batch.trials), has_room), m.and(cx.is_unflagged(), m.is_short(&trial)));
    let learns = if batch.optimizer.is_some() { cx.is_learning() } else { true.into() };
    let is_batch = m.and(fits, learns);
    // Testing `learns` again lets the passes see that it holds throughout the batch.
    m.branch(
        is_batch,
        || m.when(learns, || run_batch(batch.trials)),
        || trial.into_iter().for_each(|stmt| m.emit(stmt)),
    );
    if let Some(optimizer) = batch.optimizer {
        m.when(learns, || learning::end_trials(cx, optimizer, m.select(is_batch, batch.trials, 1)));
    }
    cx.defers_step.set(false);
}

/// Stores the item's status. A flag belongs to the last of the trials that were `begun`.
fn report(cx: &Context, first_trial: Value, begun: Value) {
    let (graph, m) = (cx.graph, cx.m);
    let record = m.mul(m.item(), 2);
    m.store(cx.buffers.status, record, m.get(cx.status.code));
    m.when(m.not(cx.is_unflagged()), || {
        m.store(
            cx.buffers.status,
            m.add(record, 1),
            m.add(first_trial, m.select(m.eq(begun, 0), 0, m.sub(begun, 1))),
        )
    });
    let passed_over = graph
        .searches()
        .fold(false.into(), |any, controller| m.or(any, findings(cx, controller).passed_over.get(&m)));
    count_incident(cx, 0, passed_over);
}

/// Adds 1 to a word of the buffer of incidents, if one has `happened`.
fn count_incident(cx: &Context, word: u32, happened: Value) {
    let m = cx.m;
    m.when(happened, || m.emit(Stmt::Let(m.temp(Type::I32), Expr::Increment(cx.buffers.incidents, word))));
}

/// A port's value as the results hold it.
fn result(cx: &Context, port: PortId) -> Vector {
    let (m, value) = (cx.m, checked_output(cx, port));
    let is_left_out = m.and(holds_stand_in(cx, port), Word::IsReduced.is_set(&m, cx.buffers.launch));
    value.map(&m, |x| m.select(is_left_out, STAND_IN, x))
}

/// A port's value. It flags the item unless it is finite.
pub(super) fn checked_output(cx: &Context, port: PortId) -> Vector {
    let (m, value) = (cx.m, cx.state.port(port).view(&cx.m));
    cx.flag_if(
        m.not(all_finite(m, &value)),
        CauseKind::NotFinite,
        &cx.graph[port].path,
        "was NaN or infinite",
    );
    // Adding 0 turns a negative zero into the zero that NumPy's order of operations gives.
    value.map(&m, |x| m.add(x, 0.0))
}

fn store_all(cx: &Context, vectors: impl Iterator<Item = Vector>, start: Value) {
    let mut column = 0;
    for vector in vectors {
        vector.store_to(&cx.m, cx.buffers.results, cx.m.add(start, column));
        column += vector.len();
    }
}
