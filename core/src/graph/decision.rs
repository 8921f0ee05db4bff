//! What a mechanism that decides declares about itself: where its response is read, and the process behind it.

use super::{ComponentId, Graph, MechanismId, ParameterId, PortId};
use crate::expression::syntax::Expr;
use crate::expression::{Checker, Code, Expression, Given, Role, Shape};

/// The name of the item, and of the port, that holds a decision's choice.
pub const DECISION_OUTCOME: &str = "DECISION_OUTCOME";
/// The name of the item, and of the port, that holds its response time.
pub const RESPONSE_TIME: &str = "RESPONSE_TIME";
/// The name of the item, and of the port, that is not 0 if there was no response.
pub const OMISSION: &str = "OMISSION";
/// The name of the item, and of the port, that holds its evidence.
pub const DECISION_VARIABLE: &str = "DECISION_VARIABLE";
/// What the library's decision functions give as their choice when there is none.
pub const NO_CHOICE: f64 = -1.0;

/// How a mechanism makes a choice and takes time over it.
///
/// These have one: a `DDM`; a mechanism whose function is a `GeneralizedDiffusion`, a `RacingDiffusion` or a
/// `LinearBallisticAccumulator`; an `LCAMechanism` with a `DECISION_INDEX` or `DECISION_TIME` port; and a mechanism
/// whose user-defined function names an output [`DECISION_OUTCOME`], [`RESPONSE_TIME`] or [`OMISSION`].
///
/// A port with a function or a gate of its own no longer holds the choice or the time, so it is not listed.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// The number of possible choices, which are coded from 0. A user-defined function does not say.
    pub choices: Option<usize>,
    /// The ports that hold the choice, each with how it does so.
    pub choice_ports: Vec<(PortId, ChoiceCoding)>,
    /// The ports that hold the response time. A [closed form](Method::ClosedForm) gives only the mean time.
    pub time_ports: Vec<PortId>,
    /// The choice that stands for no response, if the component has such a code.
    pub no_choice: Option<f64>,
    /// Present if a trial can end without a response.
    pub omission: Option<Omission>,
    /// The time by which a response must come, non-decision time included.
    pub deadline: Option<ParameterId>,
    /// The step in which a simulation's time advances.
    pub time_step: Option<ParameterId>,
    /// The process, if it is of a kind that the compiler knows.
    pub process: Option<DecisionProcess>,
}

impl Decision {
    /// How a port holds the choice, if it does.
    pub fn coding_of(&self, port: PortId) -> Option<ChoiceCoding> {
        self.choice_ports.iter().find(|(own, _)| *own == port).map(|(_, coding)| *coding)
    }

    /// Whether the mechanism works its process out in closed form, and so gives a mean time and not a sampled one.
    pub fn is_closed_form(&self) -> bool {
        self.process.as_ref().is_some_and(|process| matches!(process.method, Method::ClosedForm { .. }))
    }
}

/// How a port of one unit holds a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChoiceCoding {
    /// Its number is the choice's code, or [`Decision::no_choice`].
    Code,
    /// It holds the bound that was reached: a positive number is the choice 1, and any other is 0.
    Sign,
}

/// How a mechanism tells that a trial ended without a response.
#[derive(Clone, Debug)]
pub struct Omission {
    /// Where the number that is then not 0 lies in the mechanism's value.
    pub position: usize,
    /// The ports that read nothing but that number, whatever they make of it.
    pub ports: Vec<PortId>,
    /// The ports that read nothing but the choice. A node that compares one with something can tell an omission too.
    pub outcome_ports: Vec<PortId>,
}

/// Evidence `x` that follows `dx = (drift - leak x) dt + noise dW` from `start` until it meets `bound`.
///
/// Each quantity is a syntax tree. Its names are `variable`, which is the function's input with a row for each port,
/// [`DecisionProcess::TIME`], and the parameters of `function`, which a signal may modulate. It gives one number, or
/// one for each unit. The drift of a [diffusion](ProcessKind::Diffusion) may also read [`DecisionProcess::POSITION`].
#[derive(Clone, Debug)]
pub struct DecisionProcess {
    /// The function whose parameters the quantities name.
    pub function: ComponentId,
    /// How the bound ends the process, and which choice that is.
    pub kind: ProcessKind,
    /// How the component itself computes the process.
    pub method: Method,
    /// The number of accumulators.
    pub units: usize,
    /// The rate at which evidence builds up.
    pub drift: Varying,
    /// Whether the normal distribution of each drift is truncated at 0. Only a ballistic race can say so.
    pub has_positive_drifts: bool,
    /// The standard deviation of the evidence after one unit of time.
    pub noise: Expr,
    /// The rate at which evidence decays to 0.
    pub leak: Expr,
    /// The evidence that a response needs.
    pub bound: Expr,
    /// The evidence at time 0.
    pub start: Varying,
    /// The time that a response takes besides the decision. A draw from a spread counts as at least 0.
    pub non_decision_time: Varying,
}

impl DecisionProcess {
    /// The name of the time since the decision began.
    pub const TIME: &str = "t";
    /// The name of the evidence, which is one number.
    pub const POSITION: &str = "x";

    /// Whether the drift, apart from the leak, changes in the course of a decision.
    pub fn has_changing_drift(&self) -> bool {
        self.drift.base.reads(DecisionProcess::TIME) || self.drift.base.reads(DecisionProcess::POSITION)
    }

    /// Whether the bound changes in the course of a decision.
    pub fn has_moving_bound(&self) -> bool {
        self.bound.reads(DecisionProcess::TIME)
    }

    /// The quantities that decide how the evidence moves and where it ends.
    pub fn quantities_of_evidence(&self) -> Vec<&Expr> {
        let spreads = [&self.drift, &self.start].into_iter().filter_map(Varying::spread_size);
        [&self.drift.base, &self.noise, &self.leak, &self.bound, &self.start.base]
            .into_iter()
            .chain(spreads)
            .collect()
    }

    /// All its quantities.
    pub fn quantities(&self) -> Vec<&Expr> {
        let delay = [&self.non_decision_time.base].into_iter().chain(self.non_decision_time.spread_size());
        self.quantities_of_evidence().into_iter().chain(delay).collect()
    }

    /// The parameters that some of its quantities read.
    pub fn parameters_of(&self, graph: &Graph, quantities: &[&Expr]) -> Vec<ParameterId> {
        let is_read = |name: &&String| quantities.iter().any(|quantity| quantity.reads(name));
        let names = graph[self.function].fields.keys().filter(is_read);
        names.filter_map(|name| graph.parameter_of(self.function, name)).collect()
    }

    /// One of its quantities with its names and shapes settled. The time and the position count as parameters.
    pub fn checked(&self, graph: &Graph, quantity: &Expr) -> Result<Expression, String> {
        let own = self.parameters_of(graph, &[quantity]).into_iter();
        let own = own.map(|id| (graph[id].path.name().to_owned(), Shape::from(&graph[id].value)));
        let moving =
            [DecisionProcess::TIME, DecisionProcess::POSITION].map(|name| (name.to_owned(), Shape::Scalar));
        let rows = graph[self.function].function.iter().flat_map(|function| function.input.clone());
        let given = Given {
            variable: Shape::Rows(rows.collect()),
            parameters: own.chain(moving).collect(),
            state: Vec::new(),
        };
        Checker::new(given)?.expression(&Code::built(quantity.clone()), Role::Value)
    }
}

/// How a [`DecisionProcess`] ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessKind {
    /// One accumulator between `bound`, which is the choice 1, and `-bound`, which is 0.
    Diffusion,
    /// An independent accumulator for each choice. The first to reach `bound` wins.
    Race,
    /// A race with no noise or leak within a trial. If no drift is positive, there is no response.
    Ballistic,
}

impl Method {
    /// A walk that is looked at only after each step misses the crossings in between, as if its bound lay this many of a
    /// step's standard deviations further out (Siegmund, 1979).
    pub const OVERSHOOT: f64 = 0.582_597_157_939_010_7;
}

/// How a component computes its [`DecisionProcess`], which says how closely its responses follow that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// It draws each response exactly.
    Exact,
    /// It takes steps, and corrects for the crossings between them, so that it stands for the continuous process.
    CorrectedSteps,
    /// It takes plain Euler steps, as PsyNeuLink does. Its evidence and time carry over until something resets it.
    EulerSteps,
    /// It draws the choice from its probability, and gives the mean response time.
    ClosedForm {
        /// Whether `start` is read as prior odds, as PsyNeuLink does, and not as a position.
        start_is_prior: bool,
    },
}

/// A quantity that is drawn anew for each trial.
#[derive(Clone, Debug, PartialEq)]
pub struct Varying {
    /// Its value without the spread.
    pub base: Expr,
    /// What is added to that. A spread is present whenever the component has a parameter for it, even one that is 0.
    pub spread: Option<Spread>,
}

impl Varying {
    /// The standard deviation, width or shape of its spread, if it has one.
    pub fn spread_size(&self) -> Option<&Expr> {
        self.spread.as_ref().map(
            |(Spread::Normal(size)
             | Spread::UniformAbout(size)
             | Spread::UniformAbove(size)
             | Spread::Beta(size))| size,
        )
    }
}

/// The distribution across trials of what is added to a [`Varying`] quantity.
#[derive(Clone, Debug, PartialEq)]
pub enum Spread {
    /// Normal about 0, with this standard deviation.
    Normal(Expr),
    /// Uniform about 0, with this width.
    UniformAbout(Expr),
    /// Uniform from 0 up to this.
    UniformAbove(Expr),
    /// The symmetric beta distribution with this shape, stretched from `-bound` to `bound` at time 0. Only the start
    /// of a diffusion has it, and its base is then 0.
    Beta(Expr),
}

impl Graph {
    /// Every mechanism that decides.
    pub fn decisions(&self) -> impl Iterator<Item = (MechanismId, &Decision)> {
        let mechanisms = self.mechanisms.iter().enumerate();
        mechanisms.filter_map(|(index, mechanism)| Some((MechanismId(index), mechanism.decision.as_ref()?)))
    }
}
