//! The densities that are computed and not sampled: closed forms, and the numerical density of any other diffusion.
//!
//! The model's own kernel runs the network in front of the decision, and records what the decision would start from.
//! A second kernel then computes the density from that (`kernel`), and both can be differentiated. `process` says where
//! each quantity comes from; `diffusion`, `race` and `numerical` give the distribution of the decision time; `law` and
//! `convolution` add the non-decision time; and `evaluator` is the host's side.

mod convolution;
mod diffusion;
mod evaluator;
mod kernel;
mod law;
mod numerical;
mod passage;
mod process;
mod quadrature;
mod race;
mod real;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use psyforge_core::graph::{
    ComponentId, Decision, DecisionProcess, Graph, MechanismId, Method, ParameterId, ProcessKind,
};
use psyforge_ir::passes::Directions;
use psyforge_runtime::launch::CompiledKernel;
use psyforge_runtime::trials::{Dependence, Experiment, ProcessRecord, Protocol, Response};
use psyforge_runtime::{Result, Simulator};

use super::{
    Choices, Density, DensityKind, Direction, Evaluation, Evaluator, Query, Resolution, Role, Summer, Term,
    Varied,
};
use crate::Problem;
use crate::readout::Readout;
use evaluator::{Prepared, Purpose};
use kernel::Trouble;
use passage::Passage;
use process::Description;

/// Dividing by a smaller chance than this could turn rounding errors into a good fit.
const LEAST_CHANCE: f64 = 1e-9;
/// A decision that `max_executions_before_finished` stops only after so many seconds is as good as never stopped.
const ENDLESS: f64 = 100.0;

/// How the distribution of the decision time is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Diffusion,
    Race,
    Numerical,
}

/// What the likelihoods of a table's groups share.
struct Model {
    form: Form,
    description: Description,
    /// What the model's kernel records for a likelihood, and for simulated data.
    scored: Response,
    simulated: Response,
    dependence: Dependence,
    /// Whether noise reaches the record, so that each answer is a mean over estimates.
    is_noisy: bool,
    /// Whether the data tells the choices apart.
    has_choices: bool,
    has_free_lapse: bool,
    kernels: Mutex<HashMap<Purpose, Arc<CompiledKernel>>>,
}

#[derive(Clone)]
pub(super) struct Exact(Arc<Model>);

/// What the choice of a density rests on.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub simulator: &'a Simulator,
    pub problem: &'a Problem,
    pub readout: &'a Readout,
    pub varied: &'a [Varied],
    pub has_free_lapse: bool,
    /// What a trial run has shown to be wrong with recording the decision's process, if it has been tried.
    pub misfit: Option<&'a str>,
}

/// A density, or why the model has none of that kind.
type Found<T> = std::result::Result<T, String>;

impl Exact {
    /// The closed form if the model has one and `wanted` allows it, and else the numerical density.
    pub(super) fn of(setting: &Setting, wanted: DensityKind) -> Result<Found<Exact>> {
        let (Setting { simulator, problem, readout, varied, has_free_lapse, misfit }, graph) =
            (*setting, setting.simulator.model().graph());
        let found = readout.decision.and_then(|id| Some((id, graph[id].decision.as_ref()?)));
        let Some((id, decision, process)) =
            found.and_then(|(id, own)| Some((id, own, own.process.as_ref()?)))
        else {
            return Ok(Err(
                "its responses do not come straight from one of the library's decision models or a DDM"
                    .into(),
            ));
        };
        let (path, is_analytic) = (graph.path_of(id), decision.is_closed_form());
        let recorded_step = match recorded_step(setting, id, decision) {
            Ok(step) => step,
            Err(reason) => return Ok(Err(format!("`{path}` {reason}"))),
        };
        let dependence_of = |response| {
            let varied = varied.iter().map(|each| each.target).collect();
            let dependence = Protocol { varied, response, learn: problem.learn }.dependence(simulator)?;
            // The length of a trial that is driven step by step is random, and so is all that the trial leaves behind.
            let in_sequence =
                dependence.on_chance_in_sequence || recorded_step.is_some() && dependence.on_history;
            let is_noisy = if problem.independent { dependence.on_chance } else { in_sequence };
            Result::Ok((response, dependence, is_noisy))
        };
        // The number of calls in a probe only has to be more than one.
        let record = ProcessRecord { decision: id, calls: if recorded_step.is_some() { 2 } else { 1 } };
        let (mut scored, mut dependence, mut is_noisy) = dependence_of(Response::Process(record))?;
        if is_analytic && (is_noisy || misfit.is_some() || has_odds_for_start(graph, process, varied)) {
            (scored, dependence, is_noisy) = dependence_of(Response::Diffusion(id))?;
        } else if let Some(misfit) = misfit {
            return Ok(Err(misfit.into()));
        } else if is_noisy {
            return Ok(Err(format!(
                "noise reaches `{path}`, from the network or from its own earlier decisions"
            )));
        } else if recorded_step.is_some() && dependence.on_history && !problem.independent {
            return Ok(Err(format!(
                "the network that drives `{path}` step by step is not reset in each trial"
            )));
        }

        let description =
            Description::new(graph, process, varied, (scored, simulator.real()), recorded_step)?;
        let form = match form(&description, wanted).filter(|&form| form != Form::Numerical || !is_noisy) {
            Some(form) => form,
            None => return Ok(Err(format!("the process of `{path}` has no such density"))),
        };
        let simulated = if is_analytic { Response::Diffusion(id) } else { readout.response };
        let (has_choices, kernels) = (problem.choice.is_some(), Mutex::default());
        let model = Model {
            form,
            description,
            scored,
            simulated,
            dependence,
            is_noisy,
            has_choices,
            has_free_lapse,
            kernels,
        };
        Ok(Ok(Exact(model.into())))
    }
}

/// The step of a decision that takes only one in each call, so that the network can change its input as it goes. The
/// error says why the decision is not the process that it declares.
fn recorded_step(
    setting: &Setting,
    id: MechanismId,
    decision: &Decision,
) -> std::result::Result<Option<f64>, &'static str> {
    let graph = setting.simulator.model().graph();
    let Some(stepping) = graph[id].stepping else { return Ok(None) };
    let step = decision.time_step.and_then(|step| known_value(graph, step, setting.varied));
    let keeps_state = |function: ComponentId| {
        graph[function].function.as_ref().is_some_and(|function| function.keeps_state())
    };
    let mut afferents = graph[id].input_ports.iter().flat_map(|port| &port.afferents);
    if afferents.any(|afferent| graph[afferent.sender].owner == id)
        || graph[id].input_ports.iter().filter_map(|port| port.function).any(keeps_state)
    {
        Err("changes its own input as it decides")
    } else if stepping
        .max_executions
        .is_some_and(|most| step.is_none_or(|step| f64::from(most) * step < ENDLESS))
    {
        Err("can be stopped by `max_executions_before_finished`")
    } else if decision.deadline.is_some_and(|deadline| !graph[deadline].modulators.is_empty()) {
        Err("has a modulated deadline")
    } else if stepping.until_finished {
        Ok(None)
    } else if setting.problem.rt.is_none() {
        Err("is driven step by step, and no response time says for how long")
    } else {
        step.map(Some).ok_or("is driven step by step, with a step that varies")
    }
}

/// The value of a parameter of one number, if it is the same in every trial and at every point.
fn known_value(graph: &Graph, id: ParameterId, varied: &[Varied]) -> Option<f64> {
    match varied.iter().find(|each| each.target.parameter == id).map(|each| each.role) {
        _ if !graph[id].modulators.is_empty() => None,
        None => graph[id].value.values().first().copied(),
        Some(Role::Fixed(value)) => Some(value),
        Some(_) => None,
    }
}

/// Whether an analytic diffusion's position at the start must be worked out from prior odds.
fn has_odds_for_start(graph: &Graph, process: &DecisionProcess, varied: &[Varied]) -> bool {
    let is_biased = |&id: &ParameterId| known_value(graph, id, varied) != Some(0.0);
    process.method == Method::ClosedForm { start_is_prior: true }
        && process.parameters_of(graph, &[&process.start.base]).iter().any(is_biased)
}

fn form(description: &Description, wanted: DensityKind) -> Option<Form> {
    let (process, [has_no_leak, has_no_noise, has_one_drift, _]) =
        (&description.process, description.zeros());
    let is_steady = has_no_leak
        && !(process.has_moving_bound() || process.has_changing_drift() || description.has_beta_start())
        && description.recorded_step.is_none();
    let is_closed = is_steady && wanted != DensityKind::Numerical;
    match process.kind {
        ProcessKind::Ballistic => (is_closed && !has_one_drift).then_some(Form::Race),
        _ if has_no_noise => None,
        ProcessKind::Race => is_closed.then_some(Form::Race),
        ProcessKind::Diffusion if is_closed => Some(Form::Diffusion),
        ProcessKind::Diffusion => (wanted != DensityKind::ClosedForm).then_some(Form::Numerical),
    }
}

impl Density for Exact {
    fn kind(&self) -> DensityKind {
        if self.0.form == Form::Numerical { DensityKind::Numerical } else { DensityKind::ClosedForm }
    }

    fn recorded(&self) -> Response {
        self.0.simulated
    }

    fn dependence(&self) -> Option<Dependence> {
        Some(self.0.dependence)
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn warning(&self, problem: &Problem, is_noisy: bool) -> Option<String> {
        (problem.bandwidth.is_some() || problem.estimates.is_some() && !is_noisy)
            .then(|| "the exact density needs no bandwidth, and no estimates unless noise reaches it".into())
    }

    fn least_chance(&self, _: u32) -> f64 {
        LEAST_CHANCE
    }

    fn prepare(
        &self,
        experiment: &Experiment,
        choices: &Choices,
        _: Resolution,
        queries: &[(usize, Query)],
    ) -> Result<Evaluator> {
        let terms: Vec<_> = queries.iter().map(|&(row, query)| (row, Term::Answer(query))).collect();
        let prepared = Prepared::new(self.0.clone(), experiment, choices, &terms)?;
        Ok(Box::new(move |_, batch| prepared.answer(batch)))
    }

    fn directions(&self) -> Option<&[Option<Direction>]> {
        let directions = &self.0.description.directions;
        (!self.0.is_noisy && Direction::count(directions) < Directions::MOST).then_some(directions)
    }

    fn prepare_sums(
        &self,
        experiment: &Experiment,
        choices: &Choices,
        terms: &[(usize, Term)],
    ) -> Result<Box<dyn Summer>> {
        Ok(Box::new(Prepared::new(self.0.clone(), experiment, choices, terms)?))
    }

    fn misfit(&self, evaluation: &Evaluation, wanted: DensityKind) -> Option<String> {
        let mut flags = evaluation.answers.iter().filter_map(|answers| answers.as_ref().err());
        let is_irregular = flags.any(|flag| flag.complaint() == ProcessRecord::IRREGULAR);
        let is_coarse = |warning: &&String| {
            wanted == DensityKind::Auto && warning.ends_with(Trouble::CoarseSteps.complaint())
        };
        let irregular =
            is_irregular.then(|| format!("`{}` {}", self.0.description.path, ProcessRecord::IRREGULAR));
        irregular.or_else(|| evaluation.warnings.iter().find(is_coarse).cloned())
    }

    fn respond(&self, recorded: &[f64], [which, when]: [f64; 2]) -> (f64, f64) {
        if !matches!(self.0.simulated, Response::Diffusion(_)) {
            return (recorded[0], recorded[1]);
        }
        let is_upper = which < Passage::new(recorded, true).chance();
        (f64::from(is_upper), Passage::new(recorded, is_upper).time_exceeded_by(1.0 - when))
    }
}

fn bytes_of_numbers(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn bytes_of_words(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
