//! The kernel behind a likelihood: it takes a model through an experiment's trials, and records its responses.

use std::borrow::Cow;

use psyforge_builtins::{Vector, differentiate, expand};
use psyforge_core::graph::{Graph, MechanismId, ParameterTarget, PortId, Source};
use psyforge_ir::passes::{Derivatives, simplify};
use psyforge_ir::{Access, Buffer, Expr, Memory, Program, Stmt, Type, Value};

use super::memory::frontier;
use super::simulate::{checked_output, start_simulation, trial};
use super::{LoweredKernel, Setup, audit, build};
use crate::components::functions::analytic_process;
use crate::schedule::Schedule;
use crate::storage::abi::{Word, buffer};
use crate::storage::{Context, ProcessRecord, StateField, Tag};
use crate::{LowerError, Options, Streams};

/// The most directions in which one launch differentiates a model. More would make the code of a large model too long.
pub const MOST_DIRECTIONS: usize = 12;

/// How a port tells which choice was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coding {
    /// By its one number.
    Value,
    /// 1 if its one number is positive, else 0.
    Sign,
    /// By the index of its largest unit.
    Largest,
}

/// What is recorded of a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Response {
    /// The choice and the response time. One without a port reads 0.
    Made {
        /// Where the choice is read, and how.
        choice: Option<(PortId, Coding)>,
        /// A port of one unit.
        time: Option<PortId>,
    },
    /// The drift, start, threshold, noise and non-decision time of an analytic DDM, as they were modulated.
    Diffusion(MechanismId),
    /// What a decision would start from.
    Process(ProcessRecord),
    /// The ports through which the part of a model without noise acts on the rest. They have this many numbers.
    Frontier(usize),
}

impl Response {
    /// The [`Frontier`](Response::Frontier) of a model.
    pub fn frontier(graph: &Graph) -> Response {
        Response::Frontier(frontier(graph).into_iter().map(|port| graph[port].width).sum())
    }

    /// The numbers in one.
    pub fn width(self, graph: &Graph) -> usize {
        match self {
            Response::Made { .. } => 2,
            Response::Diffusion(_) => 5,
            Response::Frontier(width) => width,
            Response::Process(record) => record.calls * record.call_width(graph),
        }
    }

    fn process_record(self) -> Option<ProcessRecord> {
        if let Response::Process(record) = self { Some(record) } else { None }
    }

    /// One trial on a row of the inputs, whose response goes to a slot of the results.
    fn trial(self, schedule: &Schedule, row: Value, place: Value, slot: impl FnOnce() -> Value) {
        let (cx, m) = (schedule.cx, schedule.cx.m);
        self.process_record().into_iter().for_each(|record| record.start_trial(cx));
        trial(schedule, row, place, || {
            let start = m.mul(slot(), self.width(cx.graph));
            self.read(cx).store_to(&m, cx.buffers.results, start)
        });
    }

    /// The graph to lower, and to take the initial state of: one in which a diffusion keeps its input.
    pub fn adapt(self, graph: &Graph) -> Cow<'_, Graph> {
        let mut graph = Cow::Borrowed(graph);
        if let Response::Diffusion(id) = self {
            graph.to_mut().mechanisms[id.0].watched.push(Source::Variable);
        }
        graph
    }

    fn ports(self, graph: &Graph) -> Vec<PortId> {
        match self {
            Response::Made { choice, time } => choice.map(|(port, _)| port).into_iter().chain(time).collect(),
            Response::Frontier(_) => frontier(graph),
            Response::Diffusion(_) | Response::Process(_) => Vec::new(),
        }
    }

    fn read(self, cx: &Context) -> Vector {
        let m = cx.m;
        match self {
            Response::Made { choice, time } => {
                let choice = choice.map(|(port, coding)| {
                    let value = checked_output(cx, port);
                    match coding {
                        Coding::Value => value.element(&m, 0),
                        Coding::Sign => m.convert(m.gt(value.element(&m, 0), 0.0), m.real()),
                        Coding::Largest => m.convert(value.argmax(&m), m.real()),
                    }
                });
                let time = time.map(|port| checked_output(cx, port).element(&m, 0));
                Vector::from_values([choice, time].map(|number| number.unwrap_or(m.number(0.0))).into())
            }
            Response::Frontier(_) => {
                let ports = frontier(cx.graph).into_iter();
                Vector::from_values(ports.flat_map(|port| checked_output(cx, port).values(&m)).collect())
            }
            Response::Process(record) => record.read(cx),
            Response::Diffusion(id) => {
                let mechanism = cx.site(cx.graph[id].component, Tag::Execute);
                let function = mechanism.at(mechanism.own_function());
                analytic_process(function, mechanism.state("variable").element(&m, 0))
            }
        }
    }
}

/// Runs a *sequence* of consecutive rows from the initial state, for each item.
///
/// Items are estimates, by point and sequence. A sequence has noise of its own, which all points share unless the
/// launch asks for fresh noise.
/// `grid` holds the values of `varied` by point and row, and `results` gets the responses by point, row and
/// estimate. A flagged item's status has its row. The kernel also declares [`buffer::SEQUENCES`],
/// [`buffer::FLAGGED`] and [`buffer::SKIPPED_FROM`].
///
/// One flag rules a point out, so a flagged item tells the point's later items to skip their work. They may read that
/// late, or read what another flagged item wrote. That only costs time: a point's first flagged item is never skipped.
///
/// `differentiated` lists places among `varied`. If it lists any, each number of a response is followed by its derivatives.
/// The `n`th listed parameter moves in the direction `n` modulo [`MOST_DIRECTIONS`], as fast as [`buffer::SEEDS`] says.
pub fn respond(
    graph: &Graph,
    options: &Options,
    varied: &[ParameterTarget],
    response: Response,
    differentiated: &[usize],
) -> Result<LoweredKernel, LowerError> {
    if graph.can_end_early() {
        let feature = "a fit of a model with a `run_termination`".into();
        return Err(LowerError::Unsupported { component: graph.top().name.clone(), feature });
    }
    let (ports, process_record, mut derivatives) = (response.ports(graph), response.process_record(), None);
    // A step table and a noiseless stage pass values from one launch to another, and would lose their derivatives.
    let is_simulation = differentiated.is_empty() && process_record.is_none();
    let setup = Setup {
        purpose: "responses",
        tabulates: is_simulation,
        swept: varied,
        shared_outputs: is_simulation.then_some(&ports[..]),
        process_record,
        ..Setup::default()
    };
    let mut kernel = build(graph, options, setup, |schedule, image| {
        let (cx, m) = (schedule.cx, schedule.cx.m);
        let (sequences, flagged) =
            (m.buffer(buffer::SEQUENCES, Access::Read, 8), m.buffer(buffer::FLAGGED, Access::Write, 4));
        let skipped_from = m.buffer(buffer::SKIPPED_FROM, Access::Write, 0);
        let word = |word: Word| word.load(&m, cx.buffers.launch);
        let (simulation, estimate) = m.div_rem(m.item(), word(Word::Estimates));
        let count = m.load(sequences, Type::I32, 0);
        let (point, sequence) = m.div_rem(simulation, count);
        let fresh_point = m.mul(m.add(word(Word::FirstPoint), point), word(Word::FreshNoise));
        let noise = m.add(m.mul(fresh_point, count), sequence);
        let [first, end] = [1, 2].map(|ahead| m.load(sequences, Type::I32, m.add(sequence, ahead)));
        let place = |row| m.add(m.mul(point, word(Word::Rows)), row);
        let moves = (!differentiated.is_empty())
            .then(|| [buffer::SEEDS, buffer::NUDGES].map(|name| m.buffer(name, Access::Read, 0)));
        derivatives = moves.map(|[_, nudges]| {
            let directions = (0..differentiated.len().min(MOST_DIRECTIONS)).collect();
            Derivatives { nudges, buffers: vec![(cx.buffers.results, directions)] }
        });
        let values = |row| {
            let mut values = values_at(cx, varied.len(), place(row));
            for ([seeds, nudges], (n, &which)) in
                moves.into_iter().cycle().zip(differentiated.iter().enumerate())
            {
                let seed = m.load(seeds, m.real(), m.add(m.mul(row, differentiated.len()), n));
                values[which] =
                    m.add(values[which], m.mul(seed, m.load(nudges, m.real(), n % MOST_DIRECTIONS)));
            }
            values
        };
        let row = m.local("row", first);
        m.when(m.lt(m.item(), m.load(skipped_from, Type::I32, point)), || {
            start_simulation(schedule, image, noise, estimate, varied, &values(first));
            m.repeat_long(|| {
                cx.sweep_to(varied, &values(m.get(row)));
                cx.choose_table_row(place(m.get(row)));
                let slot = || m.add(m.mul(place(m.get(row)), word(Word::Estimates)), estimate);
                response.trial(schedule, m.get(row), place(m.get(row)), slot);
                m.update(row, |row| m.add(row, 1));
                m.and(cx.is_unflagged(), m.lt_signed(m.get(row), end))
            });
        });

        let record = m.mul(m.item(), 2);
        m.store(cx.buffers.status, record, m.get(cx.status.code));
        m.when(m.not(cx.is_unflagged()), || {
            m.store(cx.buffers.status, m.add(record, 1), m.sub(m.get(row), 1));
            m.store(skipped_from, point, m.item());
            m.emit(Stmt::Let(m.temp(Type::I32), Expr::Increment(flagged, 0)));
        });
        if process_record.is_none() {
            audit(schedule);
        }
    })?;
    if let Some(derivatives) = derivatives {
        kernel.program = differentiate(&kernel.program, &derivatives);
    }
    Ok(kernel)
}

fn values_at(cx: &Context, count: usize, place: Value) -> Vec<Value> {
    let m = cx.m;
    (0..count).map(|index| m.load(cx.buffers.grid, m.real(), m.add(m.mul(place, count), index))).collect()
}

/// What a trial's response may depend on, besides its own inputs and parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependence {
    /// On what earlier trials left behind.
    pub on_history: bool,
    /// On the random numbers of its own trial.
    pub on_chance: bool,
    /// On random numbers at all, if earlier trials have gone before it.
    pub on_chance_in_sequence: bool,
}

/// Lowers trials from an unknown state, simplifies them, and sees what they still read.
///
/// Where the passes cannot rule a dependence out, it counts as one.
pub fn dependence(
    graph: &Graph,
    options: &Options,
    varied: &[ParameterTarget],
    response: Response,
) -> Result<Dependence, LowerError> {
    dependence_on(graph, options, varied, response, |_| true)
}

/// Like [`dependence`], but only the chosen fields of the state are unknown.
pub(super) fn dependence_on(
    graph: &Graph,
    options: &Options,
    varied: &[ParameterTarget],
    response: Response,
    is_unknown: impl Fn(&StateField) -> bool,
) -> Result<Dependence, LowerError> {
    let options = Options { streams: Streams::Fast, ..options.clone() };
    let probe = |is_sequence: bool| {
        let (mut declared, process_record) = (None, response.process_record());
        let setup = Setup { purpose: "probe", swept: varied, process_record, ..Setup::default() };
        let kernel = build(graph, &options, setup, |schedule, image| {
            let (cx, m, zero) = (schedule.cx, schedule.cx.m, Value::from(0u32));
            image.load(cx, &is_unknown);
            cx.locate_streams(zero, zero);
            cx.seed_streams();
            let row = m.local("row", zero);
            m.repeat_long(|| {
                cx.sweep_to(varied, &values_at(cx, varied.len(), m.get(row)));
                response.trial(schedule, m.get(row), zero, || m.get(row));
                m.update(row, |row| m.add(row, 1));
                m.and(is_sequence, m.lt(m.get(row), m.item()))
            });
            declared = Some(cx.buffers);
        })?;
        let program = simplify(&expand(simplify(&kernel.program)));
        Ok(declared
            .map_or([true; 2], |buffers| [buffers.state, buffers.keys].map(|buffer| reads(&program, buffer))))
    };
    let [on_history, on_chance] = probe(false)?;
    Ok(Dependence {
        on_history,
        on_chance,
        on_chance_in_sequence: on_chance || on_history && probe(true)?[1],
    })
}

fn reads(program: &Program, buffer: Buffer) -> bool {
    let mut found = false;
    for stmt in &program.body {
        stmt.walk(&mut |stmt| {
            found |= matches!(stmt, Stmt::Let(_, Expr::Load(Memory::Buffer(read), _)) if *read == buffer);
        });
    }
    found
}
