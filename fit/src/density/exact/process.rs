//! Where a density's kernel finds the quantities of a decision process: as constants, among a fit's varied parameters, or
//! in what the model's own kernel has recorded.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use psyforge_builtins::{Maths, Vector};
use psyforge_core::expression::Expression;
use psyforge_core::expression::syntax::Expr;
use psyforge_core::graph::{DecisionProcess, Graph, Method, ParameterId, ProcessKind, Spread};
use psyforge_ir::passes::Directions;
use psyforge_ir::{Access, Buffer, Builder, Type, Value};
use psyforge_runtime::launch::buffer;
use psyforge_runtime::trials::{MOST_DIRECTIONS, Recorded, Response, formula};
use psyforge_runtime::{Error, Result};

use super::law::Delay;
use super::real::Real;
use crate::density::{Direction, Role, Varied};

/// The names of what [`Response::Diffusion`] records.
const OF_DIFFUSION: [&str; 5] = ["drift_rate", "starting_value", "threshold", "noise", "non_decision_time"];

/// Where one number of the decision's input or of a parameter comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    Known(f64),
    /// This place among the varied parameters.
    Varied(usize),
    /// This place in the record of a call.
    Recorded(usize),
}

/// The checked quantities of a process. A spread that the process lacks is 0.
#[derive(Debug)]
struct Formulas {
    drift: Expression,
    drift_sd: Expression,
    noise: Expression,
    leak: Expression,
    bound: Expression,
    start: Expression,
    start_spread: Expression,
    delay: Expression,
    delay_spread: Expression,
}

/// All that a density's kernels need to know of a model and a problem.
#[derive(Debug)]
pub(super) struct Description {
    pub process: DecisionProcess,
    /// The path of the mechanism.
    pub path: String,
    /// For each varied parameter that is free, the direction of its derivatives.
    pub directions: Vec<Option<Direction>>,
    /// The directions in which the evidence can change. The others concern only the non-decision time.
    pub of_evidence: Directions,
    /// The step of a process whose quantities are recorded anew for each step.
    pub recorded_step: Option<f64>,
    formulas: Formulas,
    input: Vec<Origin>,
    parameters: IndexMap<String, Vec<Origin>>,
    /// The numbers in the record of one call, and their type.
    call_width: usize,
    real: Type,
}

impl Description {
    pub(super) fn new(
        graph: &Graph,
        process: &DecisionProcess,
        varied: &[Varied],
        (response, real): (Response, Type),
        recorded_step: Option<f64>,
    ) -> Result<Description> {
        let name = |id: ParameterId| graph[id].path.name().to_owned();
        let stated = |&id: &ParameterId| (name(id), origins(graph, id, varied));
        let mut parameters: IndexMap<_, _> =
            process.parameters_of(graph, &process.quantities()).iter().map(stated).collect();
        let parts = match response {
            Response::Process(record) => record.parts(graph),
            _ => OF_DIFFUSION.map(|name| (Recorded::Parameter(name.into()), 1)).into(),
        };
        let (mut input, mut call_width) = (vec![Origin::Known(1.0)], 0);
        for (part, len) in parts {
            let recorded = (call_width..call_width + len).map(Origin::Recorded).collect();
            match part {
                Recorded::Input => input = recorded,
                Recorded::Parameter(name) | Recorded::State(name) => _ = parameters.insert(name, recorded),
            }
            call_width += len;
        }

        // A parameter that the density reads itself needs no derivative from the model's kernel.
        let places_of = |origins: Vec<Origin>| -> BTreeSet<usize> {
            origins
                .into_iter()
                .filter_map(|origin| if let Origin::Varied(place) = origin { Some(place) } else { None })
                .collect()
        };
        let direct = places_of(parameters.values().flatten().copied().collect());
        let of_evidence = process.parameters_of(graph, &process.quantities_of_evidence());
        let of_evidence =
            places_of(of_evidence.into_iter().flat_map(|id| parameters[&name(id)].clone()).collect());
        let free = || (0..varied.len()).filter(|&place| varied[place].role == Role::Free);
        let mut directions = vec![None; varied.len()];
        for (n, place) in free().filter(|place| !direct.contains(place)).enumerate() {
            directions[place] = Some(Direction { index: n % MOST_DIRECTIONS, is_seeded: true });
        }
        for (index, place) in
            (Direction::count(&directions)..).zip(free().filter(|place| direct.contains(place)))
        {
            directions[place] = Some(Direction { index, is_seeded: false });
        }
        let moves_evidence = |place: &usize| !direct.contains(place) || of_evidence.contains(place);
        let of_evidence = free().filter(moves_evidence).filter_map(|place| Some(directions[place]?.index));
        let of_evidence = of_evidence.filter(|&index| index < Directions::MOST).collect();

        let check = |quantity: Option<&Expr>| {
            process.checked(graph, quantity.unwrap_or(&0.into())).map_err(Error::Internal)
        };
        let DecisionProcess { drift, noise, leak, bound, start, non_decision_time: delay, .. } = process;
        let formulas = Formulas {
            drift: check(Some(&drift.base))?,
            drift_sd: check(drift.spread_size())?,
            noise: check(Some(noise))?,
            leak: check(Some(leak))?,
            bound: check(Some(bound))?,
            start: check(Some(&start.base))?,
            start_spread: check(start.spread_size())?,
            delay: check(Some(&delay.base))?,
            delay_spread: check(delay.spread_size())?,
        };
        let path =
            graph.mechanism_of(process.function).map(|id| graph.path_of(id).to_string()).unwrap_or_default();
        let process = process.clone();
        Ok(Description {
            process,
            path,
            directions,
            of_evidence,
            recorded_step,
            formulas,
            input,
            parameters,
            call_width,
            real,
        })
    }

    /// The places, among the varied parameters, of those whose derivatives the model's kernel supplies.
    pub(super) fn seeded(&self) -> Vec<usize> {
        let is_seeded = |&place: &usize| self.directions[place].is_some_and(|direction| direction.is_seeded);
        (0..self.directions.len()).filter(is_seeded).collect()
    }

    pub(super) fn has_beta_start(&self) -> bool {
        matches!(self.process.start.spread, Some(Spread::Beta(_)))
    }

    pub(super) fn has_spread_start(&self) -> bool {
        !self.zeros()[3]
    }

    /// Whether the leak, the noise, the spread of the drift and that of the start are each 0 at every point.
    pub(super) fn zeros(&self) -> [bool; 4] {
        let b = Builder::new("zeros");
        let source = Source::declare(Maths::new(&b, Type::F64, false), self, 1);
        let process = source.process(Place { row: b.item(), simulation: b.item() }, None, None);
        [&process.leak, &process.noise, &process.drift_sd, &process.start_spread]
            .map(|vector| vector.values(&b).into_iter().all(|value| Real::new(source.m, value).is_zero()))
    }
}

/// Where each number of a parameter comes from, unless the model changes it as it runs.
fn origins(graph: &Graph, id: ParameterId, varied: &[Varied]) -> Vec<Origin> {
    let of_element = |(element, &stated): (usize, &f64)| {
        let covers = |each: &Varied| {
            each.target.parameter == id && each.target.element.is_none_or(|own| own == element)
        };
        match varied.iter().position(covers).map(|place| (place, varied[place].role)) {
            None => Origin::Known(stated),
            Some((_, Role::Fixed(value))) => Origin::Known(value),
            Some((place, _)) => Origin::Varied(place),
        }
    };
    graph[id].value.values().iter().enumerate().map(of_element).collect()
}

/// Which row of the experiment at which point, and which simulation of it, as indices into the grid and the results.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub row: Value,
    pub simulation: Value,
}

/// The buffers from which a kernel reads the quantities.
pub(super) struct Source<'a> {
    pub m: Maths<'a>,
    pub description: &'a Description,
    pub nudges: Buffer,
    grid: Buffer,
    results: Buffer,
    /// The calls that are recorded in each trial.
    calls: usize,
}

/// The quantities of a process at one time and position, each with one number or one for each unit.
pub(super) struct Process<'a> {
    pub m: Maths<'a>,
    pub units: usize,
    pub delay: Delay<'a>,
    /// For a walk in whole steps: the standard deviation of a step, and its length.
    pub walk: Option<[Real<'a>; 2]>,
    drift: Vector,
    drift_sd: Vector,
    noise: Vector,
    leak: Vector,
    bound: Vector,
    start: Vector,
    start_spread: Vector,
}

/// The quantities of one accumulator.
#[derive(Clone, Copy)]
pub(super) struct Unit<'a> {
    pub drift: Real<'a>,
    pub drift_sd: Real<'a>,
    pub noise: Real<'a>,
    pub leak: Real<'a>,
    pub bound: Real<'a>,
    pub start: Real<'a>,
    /// The width of a uniform start, or the shape of a beta-distributed one.
    pub start_spread: Real<'a>,
}

impl<'a> Source<'a> {
    pub(super) fn declare(m: Maths<'a>, description: &'a Description, calls: usize) -> Source<'a> {
        let [nudges, grid, results] =
            [buffer::NUDGES, buffer::GRID, buffer::RESULTS].map(|name| m.buffer(name, Access::Read, 0));
        Source { m, description, nudges, grid, results, calls }
    }

    /// The buffer of records, with the directions in which it holds derivatives.
    pub(super) fn records(&self) -> (Buffer, Directions) {
        (self.results, (0..self.description.seeded().len().min(MOST_DIRECTIONS)).collect())
    }

    /// A number that the kernel is differentiated by in a direction, if it is differentiated at all.
    pub(super) fn nudged(&self, number: Real<'a>, direction: usize) -> Real<'a> {
        number + self.m.load(self.nudges, Type::F64, direction)
    }

    fn number(&self, origin: Origin, place: Place, time: Option<Real<'a>>) -> Real<'a> {
        let (m, Description { directions, call_width, real, recorded_step, .. }) = (self.m, self.description);
        match origin {
            Origin::Known(number) => Real::new(m, number),
            Origin::Varied(index) => {
                let number =
                    Real::new(m, m.load(self.grid, *real, m.add(m.mul(place.row, directions.len()), index)));
                directions[index].map_or(number, |direction| self.nudged(number, direction.index))
            }
            Origin::Recorded(index) => {
                let first = m.add(m.mul(place.simulation, self.calls * call_width), index);
                let of_call =
                    |call| Real::new(m, m.load(self.results, *real, m.add(first, m.mul(call, *call_width))));
                let Some((step, time)) = recorded_step.zip(time) else { return of_call(0u32.into()) };
                // A call's values are those of the middle of its step. The last call's hold from then on.
                let position = (time / step - 0.5).max(0.0).min(self.calls - 1);
                let call = position.floor().min(self.calls - 2);
                let [before, after] = [0, 1].map(|ahead| of_call(m.add(call.to_count(), ahead)));
                (after - before).fma(position - call, before)
            }
        }
    }

    /// The process at a time and a position, which are 0 unless they are given.
    pub(super) fn process(
        &self,
        place: Place,
        time: Option<Real<'a>>,
        position: Option<Real<'a>>,
    ) -> Process<'a> {
        let (m, Description { process, formulas, input, parameters, .. }) = (self.m, self.description);
        let read = |origins: &[Origin]| {
            Vector::from_values(
                origins.iter().map(|&origin| self.number(origin, place, time).value).collect(),
            )
        };
        let given =
            |number: Option<Real>| Vector::scalar(number.map_or(m.number(0.0), |number| number.value));
        let parameter = |name: &str| match name {
            DecisionProcess::TIME => given(time),
            DecisionProcess::POSITION => given(position),
            _ => read(&parameters[name]),
        };
        let variable = read(input);
        let of = |expression| formula(m, expression, &variable, &parameter);
        let first = |vector: &Vector| Real::new(m, vector.element(&m, 0));
        let (noise, mut bound, mut mean) =
            (of(&formulas.noise), of(&formulas.bound), first(&of(&formulas.delay)));
        let walk = (process.method == Method::EulerSteps).then(|| {
            let step = first(&parameter("time_step_size"));
            let deviation = first(&noise) * step.sqrt();
            bound = Vector::scalar(deviation.fma(Method::OVERSHOOT, first(&bound)).value);
            // The drift adds a quarter of a step's gain to the overshoot.
            mean = step.fma(0.25, mean);
            [deviation, step]
        });
        let is_normal = matches!(process.non_decision_time.spread, Some(Spread::Normal(_)));
        Process {
            m,
            units: if process.kind == ProcessKind::Diffusion { 1 } else { process.units },
            delay: Delay { mean, spread: first(&of(&formulas.delay_spread)), is_normal },
            walk,
            drift: of(&formulas.drift),
            drift_sd: of(&formulas.drift_sd),
            noise,
            leak: of(&formulas.leak),
            bound,
            start: of(&formulas.start),
            start_spread: of(&formulas.start_spread),
        }
    }
}

impl<'a> Process<'a> {
    pub(super) fn unit(&self, index: Value) -> Unit<'a> {
        let m = self.m;
        let of = |vector: &Vector| {
            Real::new(m, vector.element(&m, if vector.len() == 1 { 0u32.into() } else { index }))
        };
        Unit {
            drift: of(&self.drift),
            drift_sd: of(&self.drift_sd),
            noise: of(&self.noise),
            leak: of(&self.leak),
            bound: of(&self.bound),
            start: of(&self.start),
            start_spread: of(&self.start_spread),
        }
    }
}
