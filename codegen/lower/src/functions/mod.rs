//! The lowering of each function.
//!
//! A function takes its items as one flat vector, and gives one.

mod combination;
mod diffusion;
mod integrators;
mod transfer;

use psyforge_builtins::{Place, Vector};
use psyforge_core::graph::{ComponentId, Function};
use psyforge_core::library::FunctionKind as Kind;
use psyforge_ir::Value;

pub(crate) use integrators::{declare_state, diffusion_state};

use crate::context::{Site, Tag};
use crate::numeric::cycled;
use crate::{LowerError, expression};

/// A function whose body is being generated.
#[derive(Clone)]
struct Body<'a> {
    site: Site<'a>,
    function: &'a Function,
    input: Vector,
}

/// Calls a function from `site`. The result is valid until the function's next call.
pub(crate) fn apply(site: Site, id: ComponentId, tag: Tag, input: Option<&Vector>) -> Vector {
    let (cx, m) = (site.cx, site.m);
    let Some(function) = &cx.graph[id].function else {
        cx.report(LowerError::Internal(format!("{} is not a function", cx.label(id))));
        return Vector::scalar(m.number(0.0));
    };
    let place = |name, widths: &[usize]| -> Place { cx.scratch(id, name, m.real(), widths.iter().sum()) };
    let (variable, value) = (place("variable", &function.input), place("value", &function.output));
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

/// A number for each of `len` units: a component's `noise`, or draws if that is a distribution.
pub(crate) fn noise(site: Site) -> Vector {
    match site.function("noise") {
        Some(distribution) => apply(site, distribution, site.inner_tag(), None),
        None => site.parameter("noise"),
    }
}

fn generate(f: &Body) -> Option<Vector> {
    let kind = f.function.kind;
    match f.site.tag {
        Tag::Execute | Tag::Initialize => {}
        Tag::Reset if kind.is_integrator() => return Some(integrators::reset(f)),
        Tag::Derivative | Tag::DerivativeOut => return transfer::derivative(f),
        Tag::Reset | Tag::IsFinished | Tag::Evaluate => return None,
    }
    Some(match kind {
        Kind::Identity => f.input.clone(),
        Kind::Linear => transfer::linear(f),
        Kind::Exponential => transfer::exponential(f),
        Kind::Logistic => transfer::logistic(f),
        Kind::Tanh => transfer::tanh(f),
        Kind::ReLU => transfer::relu(f),
        Kind::SoftMax => transfer::softmax(f),
        Kind::GaussianDistort => transfer::gaussian_distort(f),
        Kind::NormalDist => transfer::normal(f),
        Kind::UniformDist => transfer::uniform(f),
        Kind::DriftDiffusionAnalytical => diffusion::closed_form(f),
        Kind::SimpleIntegrator => integrators::simple(f),
        Kind::AdaptiveIntegrator => integrators::adaptive(f),
        Kind::LeakyCompetingIntegrator => integrators::leaky_competing(f),
        Kind::DriftDiffusionIntegrator => integrators::drift_diffusion(f),
        Kind::LinearCombination => combination::linear_combination(f),
        Kind::Distance => combination::distance(f),
        Kind::Stability => combination::stability(f),
        Kind::UserDefinedFunction => expression::evaluate(f.site, f.function.expression.as_ref()?, &f.input),
        // It runs whole trials, so the controller's lowering writes it.
        Kind::GridSearch => return None,
    })
}

impl Body<'_> {
    /// Computes each unit from its input and its share of some parameters.
    fn each<const N: usize>(&self, names: [&str; N], unit: impl Fn(Value, [Value; N]) -> Value) -> Vector {
        self.each_with(names.map(|name| self.site.parameter(name)), unit)
    }

    /// The same for any vectors. One that is shorter than the input repeats.
    fn each_with<const N: usize>(
        &self,
        vectors: [Vector; N],
        unit: impl Fn(Value, [Value; N]) -> Value,
    ) -> Vector {
        let (m, len) = (self.site.m, self.input.len());
        Vector::generate(&m, len, |index| {
            unit(
                self.input.element(&m, index),
                vectors.each_ref().map(|vector| cycled(&m, vector, index, len)),
            )
        })
    }
}
