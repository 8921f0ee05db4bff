//! Gradients: of a loss, and back through a mechanism's function.

use psyforge_builtins::{Maths, Vector};
use psyforge_core::library::{Combination, FunctionKind, LinearCombination, SoftMax, TrainingLoss};

use crate::components::functions::apply;
use crate::numeric::split;
use crate::storage::{Site, Tag};

/// Where a derivative is taken.
pub(super) enum At<'a> {
    Input(&'a Vector),
    /// As PsyNeuLink's learning mechanisms take it.
    Output(&'a Vector),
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
    if function.kind != FunctionKind::SoftMax {
        let slopes = match at {
            At::Input(input) => apply(mechanism, id, Tag::Derivative, Some(input)),
            At::Output(output) => apply(mechanism, id, Tag::DerivativeOut, Some(output)),
        };
        return gradient.zip(&m, &slopes, |gradient, slope| m.mul(gradient, slope));
    }
    // PsyNeuLink's own derivative leaves out the gain, which only scales the learning rate.
    let (shares, gain) = match at {
        At::Input(input) => {
            (apply(mechanism, id, Tag::Execute, Some(input)), mechanism.at(id).scalar(SoftMax::FIELDS.gain))
        }
        At::Output(output) => (output.clone(), m.number(1.0)),
    };
    let item = |(shares, gradient): (Vector, Vector)| {
        let mean = gradient.dot(&m, &shares);
        shares.zip(&m, &gradient, |share, gradient| m.mul(m.mul(gain, share), m.sub(gradient, mean)))
    };
    let items = split(&m, &shares, &function.output).into_iter().zip(split(&m, gradient, &function.output));
    Vector::concat(&m, &items.map(item).collect::<Vec<_>>())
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
