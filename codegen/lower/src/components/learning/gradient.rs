//! Gradients: of a loss, and back through a mechanism's function.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::graph::{ComponentId, Graph};
use psyforge_core::library::{
    Combination, FunctionKind, LinearCombination, Normalize, SoftMax, SoftMaxOutput, TrainingLoss,
};
use psyforge_ir::Value;

use crate::components::functions::{apply, shares_of};
use crate::numeric::{length, split};
use crate::storage::{Fields, NET_INPUT, Site, Tag};

/// Where a derivative is taken.
#[derive(Clone, Copy)]
pub(super) enum At<'a> {
    Input(&'a Vector),
    /// As PsyNeuLink's learning mechanisms take it.
    Output(&'a Vector),
}

/// Whether a function's output leaves its derivative open, so that a learning mechanism needs the function's input.
pub(crate) fn hides_its_slope(graph: &Graph, function: ComponentId) -> bool {
    match graph[function].function.as_ref().map(|function| function.kind) {
        Some(FunctionKind::SoftMax) => {
            Fields::of(graph, function).choice(SoftMax::FIELDS.output) != Some(SoftMaxOutput::All)
        }
        kind => kind == Some(FunctionKind::Normalize),
    }
}

/// The gradient at the input of a mechanism's function, from that at its output.
pub(super) fn through_function(mechanism: Site, at: At, gradient: &Vector) -> Vector {
    let (m, id) = (mechanism.m, mechanism.own_function());
    let function = mechanism.cx.graph[id].function.iter().find(|function| function.input == function.output);
    let Some(function) = function.filter(|function| function.input.iter().sum::<usize>() == gradient.len())
    else {
        mechanism.unsupported("backpropagation through a function that changes the shape of its input");
        return gradient.clone();
    };
    if !matches!(function.kind, FunctionKind::SoftMax | FunctionKind::Normalize) {
        let slopes = match at {
            At::Input(input) => apply(mechanism, id, Tag::Derivative, Some(input)),
            At::Output(output) => apply(mechanism, id, Tag::DerivativeOut, Some(output)),
        };
        return gradient.zip(&m, &slopes, |gradient, slope| m.mul(gradient, slope));
    }

    // In these two functions each unit depends on the others of its item.
    let (site, own) = (mechanism.at(id), SoftMax::FIELDS);
    let widths = if site.is_on(own.per_item) { function.output.clone() } else { vec![gradient.len()] };
    let each_item = |units: &Vector, through: &dyn Fn(&Vector, &Vector) -> Vector| {
        let items = split(&m, units, &widths).into_iter().zip(split(&m, gradient, &widths));
        Vector::concat(&m, &items.map(|(units, gradient)| through(&units, &gradient)).collect::<Vec<_>>())
    };
    let input = match at {
        At::Output(shares) if !hides_its_slope(site.cx.graph, id) => {
            return each_item(shares, &|shares, gradient| through_shares(m, shares, m.number(1.0), gradient));
        }
        At::Output(_) => &mechanism.state(NET_INPUT).view(&m),
        At::Input(input) => input,
    };
    if function.kind == FunctionKind::Normalize {
        let eps = site.scalar(Normalize::FIELDS.eps);
        return each_item(input, &|item, gradient| through_normalisation(m, item, eps, gradient));
    }
    let output = site.choice(own.output);
    let is_drawn = matches!(output, SoftMaxOutput::Prob | SoftMaxOutput::ProbIndicator);
    let Some(gain) = site.optional(own.gain).filter(|_| !is_drawn).map(|gain| gain.element(&m, 0)) else {
        mechanism.unsupported("backpropagation through a SoftMax that draws a unit or adapts its gain");
        return gradient.clone();
    };
    // PsyNeuLink's learning mechanisms leave the gain out of the derivative, which only scales the learning rate.
    let factor = if matches!(at, At::Output(_)) { m.number(1.0) } else { gain };
    each_item(input, &|item, gradient| {
        let shares = shares_of(site, item, gain);
        through_shares(m, &shares, factor, &at_kept_shares(m, output, &shares, gradient))
    })
}

fn through_normalisation(m: Maths, input: &Vector, eps: Value, gradient: &Vector) -> Vector {
    let norm = length(&m, input);
    let direction = input.map(&m, |x| m.select(m.le(norm, eps), 0.0, m.div(x, norm)));
    let along = gradient.dot(&m, &direction);
    gradient.zip(&m, &direction, |gradient, x| m.div(m.sub(gradient, m.mul(x, along)), m.max(eps, norm)))
}

/// The gradient at a softmax's input, from that at all its shares.
fn through_shares(m: Maths, shares: &Vector, gain: Value, gradient: &Vector) -> Vector {
    let mean = gradient.dot(&m, shares);
    shares.zip(&m, gradient, |share, gradient| m.mul(m.mul(gain, share), m.sub(gradient, mean)))
}

/// The gradient at a softmax's shares. It is 0 for a share that the output drops, or replaces by 1.
fn at_kept_shares(m: Maths, output: SoftMaxOutput, shares: &Vector, gradient: &Vector) -> Vector {
    match output {
        SoftMaxOutput::All => gradient.clone(),
        SoftMaxOutput::MaxVal => {
            let greatest = shares.max(&m);
            shares.zip(&m, gradient, |share, gradient| m.select(m.eq(share, greatest), gradient, 0.0))
        }
        SoftMaxOutput::ArgMax => {
            let winner = shares.argmax(&m);
            Vector::generate(&m, shares.len(), |unit| {
                m.select(m.eq(unit, winner), gradient.element(&m, unit), 0.0)
            })
        }
        _ => Vector::splat(m.number(0.0), shares.len()),
    }
}

/// The gradient at each input port of a mechanism that adds them up or multiplies them.
///
/// Like PsyNeuLink's own derivative, it leaves out any weights and exponents.
pub(super) fn through_combination(mechanism: Site, input: &Vector, gradient: &Vector) -> Vec<Vector> {
    let keys = LinearCombination::FIELDS;
    let (m, function) = (mechanism.m, mechanism.at(mechanism.own_function()));
    let operation: Combination = function.choice(keys.operation);
    if operation == Combination::CrossEntropy {
        mechanism.unsupported("backpropagation through a combination that is not a sum or a product");
    }
    let ports = split(&m, input, &vec![gradient.len(); input.len() / gradient.len()]);
    let times = |product: Vector, factor: &Vector| product.zip(&m, factor, |a, b| m.mul(a, b));
    let scaled = times(gradient.clone(), &function.parameter(keys.scale));
    let at_port = |own: usize| {
        let others = (0..ports.len()).filter(|&port| port != own && operation == Combination::Product);
        others.map(|port| &ports[port]).fold(scaled.clone(), times)
    };
    (0..ports.len()).map(at_port).collect()
}

/// The same with the weights, as PyTorch has it.
pub(super) fn through_weighted_combination(
    mechanism: Site,
    input: &Vector,
    gradient: &Vector,
) -> Vec<Vector> {
    let own = LinearCombination::FIELDS;
    let (m, function) = (mechanism.m, mechanism.at(mechanism.own_function()));
    if function.optional(own.exponents).is_some() {
        mechanism.unsupported("an optimiser's gradient through a combination with exponents");
    }
    let Some(weights) = function.optional(own.weights) else {
        return through_combination(mechanism, input, gradient);
    };
    // There is one for all, one for each port, or one for each unit.
    let share = input.len() / weights.len();
    let weights = Vector::generate(&m, input.len(), |unit| weights.element(&m, m.div_rem(unit, share).0));
    let times = |a: &Vector, b: &Vector| a.zip(&m, b, |a, b| m.mul(a, b));
    let at_terms = through_combination(mechanism, &times(input, &weights), gradient);
    split(&m, &times(&Vector::concat(&m, &at_terms), &weights), &vec![gradient.len(); at_terms.len()])
}

/// Whether a loss is a mean over a minibatch, as in PyTorch, and not a sum.
pub(super) fn is_averaged(loss: TrainingLoss) -> bool {
    matches!(loss, TrainingLoss::MeanSquared | TrainingLoss::CrossEntropy | TrainingLoss::BinaryCrossEntropy)
}

/// The gradient of one trial's loss at its sample.
pub(super) fn of_loss(m: Maths, loss: TrainingLoss, sample: &Vector, target: &Vector) -> Vector {
    let units = sample.len() as f64;
    if loss == TrainingLoss::CrossEntropy {
        let largest = sample.max(&m);
        let weights = sample.map(&m, |y| m.exp(m.sub(y, largest)));
        let scale = m.div(target.sum(&m), weights.sum(&m));
        return weights.zip(&m, target, |weight, t| m.sub(m.mul(weight, scale), t));
    }
    sample.zip(&m, target, |y, t| match loss {
        TrainingLoss::MeanSquared => m.mul(m.sub(y, t), 2.0 / units),
        TrainingLoss::SumSquared => m.mul(m.sub(y, t), 2.0),
        TrainingLoss::Absolute => m.select(m.gt(y, t), 1.0, m.select(m.lt(y, t), -1.0, m.number(0.0))),
        // PyTorch's floor on the divisor.
        TrainingLoss::BinaryCrossEntropy => {
            m.div(m.div(m.sub(y, t), m.max(m.mul(y, m.sub(1.0, y)), 1e-12)), units)
        }
        TrainingLoss::PoissonNll => m.sub(m.exp(y), t),
        _ => m.neg(t),
    })
}
