//! The lowering of each function.
//!
//! A function takes its items as one flat vector, and gives one.

mod body;
mod combination;
mod costs;
mod derivatives;
mod diffusion;
mod distributions;
mod integrators;
mod learning;
mod matrix;
mod memories;
mod objective;
mod regression;
mod selection;
mod timers;
mod transfer;

use psyforge_builtins::Vector;
use psyforge_builtins::random::Distribution;
use psyforge_core::graph::{ComponentId, Entry};
use psyforge_core::library::{FunctionKind as Kind, Hebbian, Reinforcement, TransferMechanism};

use body::Body;
pub(crate) use diffusion::analytic_process;
pub(crate) use integrators::{diffusion_state, set_diffusion_state, shown_state};
pub(crate) use learning::{hebbian, reinforcement};
pub(crate) use matrix::compare;
pub(crate) use memories::Entries;
pub(crate) use selection::shares_of;

use crate::LowerError;
use crate::components::expression;
use crate::storage::{Declarations, Site, Tag};

pub(crate) fn declare_state(mut state: Declarations) {
    match &state.graph[state.id].function {
        Some(function) if function.kind.is_integrator() => integrators::declare_state(function, &mut state),
        Some(function) if function.kind == Kind::BayesGLM => regression::declare_state(function, &mut state),
        Some(function) if function.kind.keeps_state() => memories::declare_state(function, &mut state),
        Some(function) if function.kind == Kind::TransferWithCosts => {
            costs::declare_state(function, &mut state)
        }
        _ => expression::declare_state(&mut state),
    }
}

/// Calls a function from `site`. The result is valid until the function's next call.
pub(crate) fn apply(site: Site, id: ComponentId, tag: Tag, input: Option<&Vector>) -> Vector {
    let (cx, m) = (site.cx, site.m);
    let Some(function) = &cx.graph[id].function else {
        cx.report(LowerError::Internal(format!("{} is not a function", cx.label(id))));
        return Vector::scalar(m.number(0.0));
    };
    let variable = cx.scratch(id, "variable", m.real(), function.input.iter().sum());
    let value = match tag {
        Tag::Derivative | Tag::DerivativeOut => {
            cx.scratch(id, "derivative", m.real(), function.derivative_len)
        }
        _ => cx.scratch(id, "value", m.real(), function.output.iter().sum()),
    };
    input.into_iter().for_each(|input| variable.write(&m, input));
    cx.call(cx.define(id, tag, |site| {
        if let Some(result) = generate(&Body { site, function, input: variable.view(&m) }) {
            value.write(&m, &result);
        } else {
            site.unsupported(format!("the {} of {}", tag.name(), function.kind.name()));
        }
    }));
    value.view(&m)
}

/// A component's `noise`, with fresh draws for its distributions: one number, or one for each unit.
pub(crate) fn noise(site: Site) -> Vector {
    let (key, draw) = (TransferMechanism::FIELDS.noise, |id| apply(site, id, site.inner_tag(), None));
    let Some(units) = site.noise_of_units(key) else {
        return site.function(key).map_or_else(|| site.parameter(key), draw);
    };
    let of_unit = |entry| match entry {
        Entry::Function(distribution) => Some(draw(distribution)),
        Entry::Parameter(id) => Some(site.cx.current_value(id)),
        _ => None,
    };
    Vector::concat(&site.m, &units.filter_map(of_unit).collect::<Vec<_>>())
}

fn generate(f: &Body) -> Option<Vector> {
    if let Some(expression) = &f.function.expression {
        return expression::function(f.site, expression, &f.input);
    }
    match f.site.tag {
        Tag::Execute | Tag::Initialize => execute(f),
        Tag::Reset if f.function.kind.is_integrator() => Some(integrators::reset(f)),
        Tag::Reset if f.function.kind == Kind::BayesGLM => Some(regression::reset(f)),
        Tag::Access if f.function.kind == Kind::MatrixMemory => Some(memories::matrix::step(f)),
        Tag::Reset if f.function.kind.keeps_state() => Some(memories::reset(f)),
        Tag::Derivative | Tag::DerivativeOut => derivatives::derivative(f),
        _ => None,
    }
}

fn execute(f: &Body) -> Option<Vector> {
    Some(match f.function.kind {
        Kind::Identity => f.input.clone(),
        Kind::Linear => transfer::linear(f),
        Kind::Exponential => transfer::exponential(f),
        Kind::Logistic => transfer::logistic(f),
        Kind::Tanh => transfer::tanh(f),
        Kind::ReLU => transfer::relu(f),
        Kind::Gaussian => transfer::gaussian(f),
        Kind::Normalize => transfer::normalize(f),
        Kind::HypersphericalToCartesian => transfer::hyperspherical_to_cartesian(f),
        Kind::GaussianDistort => transfer::gaussian_distort(f),
        Kind::BinomialDistort => transfer::binomial_distort(f),
        Kind::Dropout => transfer::dropout(f),
        Kind::TransferWithCosts => costs::transfer_with_costs(f)?,
        Kind::LinearTimer => timers::linear(f),
        Kind::AcceleratingTimer => timers::accelerating(f),
        Kind::DeceleratingTimer => timers::decelerating(f),
        Kind::AsymptoticTimer => timers::asymptotic(f),
        Kind::SoftMax => selection::softmax(f),
        Kind::OneHot => selection::one_hot(f),
        Kind::LinearCombination => combination::linear_combination(f),
        Kind::Reduce => combination::reduce(f),
        Kind::CombineMeans => combination::combine_means(f),
        Kind::Concatenate => combination::concatenate(f),
        Kind::Rearrange => combination::rearrange(f),
        Kind::PredictionErrorDeltaFunction => combination::prediction_error(f),
        Kind::MatrixTransform => matrix::transform(f),
        Kind::Distance => objective::distance(f),
        Kind::Stability | Kind::Energy | Kind::Entropy => objective::stability(f),
        Kind::LossFunction => objective::loss(f),
        Kind::NormalDist => distributions::normal(f, Distribution::Normal),
        Kind::UniformToNormalDist => distributions::normal(f, Distribution::NormalByInversion),
        Kind::UniformDist => distributions::uniform(f),
        Kind::ExponentialDist => distributions::exponential(f),
        Kind::GammaDist => distributions::gamma(f),
        Kind::WaldDist => distributions::wald(f),
        Kind::DriftDiffusionAnalytical => diffusion::closed_form(f),
        Kind::SimpleIntegrator => integrators::simple(f),
        Kind::AdaptiveIntegrator => integrators::adaptive(f),
        Kind::AccumulatorIntegrator => integrators::accumulator(f),
        Kind::LeakyCompetingIntegrator => integrators::leaky_competing(f),
        Kind::InteractiveActivationIntegrator => integrators::interactive_activation(f),
        Kind::DualAdaptiveIntegrator => integrators::dual_adaptive::step(f),
        Kind::DriftDiffusionIntegrator => integrators::drift_diffusion(f),
        Kind::OrnsteinUhlenbeckIntegrator => integrators::ornstein_uhlenbeck(f),
        Kind::FitzHughNagumoIntegrator => integrators::fitzhugh_nagumo::step(f),
        Kind::DriftOnASphereIntegrator => integrators::sphere::step(f),
        Kind::Buffer => memories::buffer::step(f),
        Kind::DictionaryMemory | Kind::ContentAddressableMemory => memories::episodic::step(f),
        Kind::MatrixMemory => memories::matrix::step(f),
        Kind::Hebbian | Kind::ContrastiveHebbian => {
            hebbian(f.site.m, &f.input, &f.site.parameter(Hebbian::FIELDS.learning_rate))
        }
        Kind::Reinforcement | Kind::TDLearning => {
            let items = f.items();
            reinforcement(
                f.site.m,
                &items[1],
                &items[2],
                &f.site.parameter(Reinforcement::FIELDS.learning_rate),
            )
        }
        Kind::Kohonen => learning::kohonen(f),
        Kind::BayesGLM => regression::step(f),
        // Each of these is its expression.
        Kind::UserDefinedFunction
        | Kind::GeneralizedDiffusion
        | Kind::RacingDiffusion
        | Kind::LinearBallisticAccumulator => return None,
        // It runs whole trials, so the controller's lowering writes it.
        Kind::GridSearch => return None,
    })
}
