//! Learning in runs and sweeps, on one weight whose path is plain arithmetic.

use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::alone;
use crate::target::{Target, assert_mentions};

crate::checks! {
    weights_change_only_while_learning_is_on,
    each_point_of_a_sweep_learns_at_its_own_rate,
    learnt_weights_are_saved_replaced_and_forgotten,
    a_model_that_cannot_learn_says_so,
    setting_a_matrix_replaces_stated_learnt_weights,
    a_gradient_passes_through_a_product,
    a_gradient_passes_through_functions_that_couple_their_units,
    rules_are_plain_functions_too,
    a_regression_draws_from_its_posterior,
    a_storage_mechanism_replaces_the_weakest_entry,
}

/// With an input and a target of 1, each trial takes the weight `2 * learning_rate` of the way to 1.
fn learner() -> Result<Model, psyforge::ModelError> {
    Composition::new("learner")
        .nodes(["x", "y", "target"].map(ProcessingMechanism::new))
        .projection(MappingProjection::new("x", "y").name("weight").matrix([[0.0]]))
        .optimizer(SGD::new(["y"], ["target"]).learning_rate(0.25))
        .build()
}

fn setting_a_matrix_replaces_stated_learnt_weights(target: Target) -> Outcome {
    let text = learner()?.to_text(Syntax::Toml)? + "\n[state]\n'weight.learnt_matrix' = [0.5]\n";
    let mut simulator = target.compile(&Model::parse(&text, Syntax::Toml)?)?;
    target.assert_close(&simulator.learn(&ones(1))?.values, &[0.5]);
    target.assert_close(&target.compile(&simulator.learnt_model()?)?.run(&ones(1))?.values, &[0.75]);
    Ok(())
}

fn ones(trials: usize) -> Inputs {
    Inputs::new().with("x", vec![1.0; trials]).with("target", [1.0])
}

fn weights_change_only_while_learning_is_on(target: Target) -> Outcome {
    let mut simulator = target.compile(&learner()?)?;
    target.assert_close(&simulator.learn(&ones(3))?.values, &[0.0, 0.5, 0.75]);
    let run = simulator.run(&Inputs::new().with("x", [1.0, 2.0]))?;
    target.assert_close(&run.values, &[0.875, 1.75]);
    assert_eq!((run.warnings.len(), simulator.compilations()), (0, 1));
    Ok(())
}

fn each_point_of_a_sweep_learns_at_its_own_rate(target: Target) -> Outcome {
    let sweep = Sweep::new(ones(3)).grid("weight.matrix", [0.0, 0.5]).grid("learning_rate", [0.25, 0.125]);
    let simulator = target.compile(&learner()?)?;
    let expected = [[0.0, 0.5, 0.75], [0.0, 0.25, 0.4375], [0.5, 0.75, 0.875], [0.5, 0.625, 0.71875]];
    target.assert_close(&simulator.sweep(&sweep.clone().learn(true))?.values, &expected.concat());
    target.assert_close(&simulator.sweep(&sweep)?.values, &[[0.0; 6], [0.5; 6]].concat());
    Ok(())
}

fn learnt_weights_are_saved_replaced_and_forgotten(target: Target) -> Outcome {
    let mut simulator = target.compile(&learner()?)?;
    simulator.learn(&ones(2))?;
    let saved = Model::parse(&simulator.learnt_model()?.to_text(Syntax::Toml)?, Syntax::Toml)?;
    target.assert_close(&target.compile(&saved)?.run(&ones(1))?.values, &[0.75]);
    simulator.set("weight.matrix", [[-1.0]])?;
    target.assert_close(&simulator.learn(&ones(2))?.values, &[-1.0, 0.0]);
    simulator.reset();
    target.assert_close(&simulator.run(&ones(1))?.values, &[-1.0]);
    Ok(())
}

fn a_model_that_cannot_learn_says_so(target: Target) -> Outcome {
    let model = Composition::new("fixed").node(ProcessingMechanism::new("x")).build()?;
    assert_mentions(
        &target.compile(&model)?.learn(&Inputs::new()).unwrap_err().to_string(),
        &["nothing in the model learns"],
    );
    Ok(())
}

/// The output is the product of the two weights, which go from 1 and 2 to 0.6 and 1.8.
fn a_gradient_passes_through_a_product(target: Target) -> Outcome {
    let product = LinearCombination::new().operation(Combination::Product);
    let model = Composition::new("product")
        .nodes(["x", "target"].map(ProcessingMechanism::new))
        .node(ProcessingMechanism::new("y").input_ports(["left", "right"]).function(product))
        .projection(MappingProjection::new("x", "y.left").matrix([[1.0]]))
        .projection(MappingProjection::new("x", "y.right").matrix([[2.0]]))
        .optimizer(SGD::new(["y"], ["target"]).learning_rate(0.05))
        .build()?;
    let inputs = Inputs::new().with("x", [1.0, 1.0]).with("target", [0.0]);
    target.assert_close(&target.compile(&model)?.learn(&inputs)?.values, &[2.0, 1.08]);
    Ok(())
}

/// With an input of 1 the weights are the function's input, so one step moves them against the loss's own gradient.
fn a_gradient_passes_through_functions_that_couple_their_units(target: Target) -> Outcome {
    const START: [f64; 4] = [0.3, -0.2, 0.9, 0.5];
    const WANTED: [f64; 4] = [0.0, 1.0, 0.5, 0.0];
    let check = |function: Function, formula: &dyn Fn(&[f64]) -> Vec<f64>| -> Outcome {
        let model = Composition::new("coupled")
            .node(ProcessingMechanism::new("x"))
            .node(ProcessingMechanism::new("target").input_shapes(4))
            .node(ProcessingMechanism::new("y").input_shapes(4).function(function))
            .projection(MappingProjection::new("x", "y").matrix([START]))
            .optimizer(SGD::new(["y"], ["target"]).learning_rate(0.5))
            .build()?;
        let loss = |unit: usize, shift: f64| {
            let mut weights = START;
            weights[unit] += shift;
            formula(&weights).iter().zip(WANTED).map(|(y, wanted)| (y - wanted).powi(2) / 4.0).sum::<f64>()
        };
        let moved =
            [0, 1, 2, 3].map(|unit| START[unit] - 0.5 * (loss(unit, 1e-5) - loss(unit, -1e-5)) / 2e-5);
        let inputs = Inputs::new().with("x", [1.0, 1.0]).with("target", [WANTED]);
        let learnt = target.compile(&model)?.learn(&inputs)?.values;
        target.assert_close(&learnt, &[formula(&START), formula(&moved)].concat());
        Ok(())
    };
    let shares = |x: &[f64]| -> Vec<f64> {
        x.iter().map(|own| 1.0 / x.iter().map(|other| (2.0 * (other - own)).exp()).sum::<f64>()).collect()
    };
    let softmax = |output| SoftMax::new().gain(2.0).output(output).into();
    check(Normalize::new().into(), &|x| {
        x.iter().map(|own| own / x.iter().map(|other| other * other).sum::<f64>().sqrt()).collect()
    })?;
    check(softmax(SoftMaxOutput::All), &shares)?;
    check(softmax(SoftMaxOutput::MaxVal), &|x| vec![0.0, 0.0, shares(x)[2], 0.0])?;
    check(softmax(SoftMaxOutput::ArgMax), &|x| vec![0.0, 0.0, shares(x)[2], 0.0])?;
    check(softmax(SoftMaxOutput::MaxIndicator), &|_| vec![0.0, 0.0, 1.0, 0.0])
}

fn rules_are_plain_functions_too(target: Target) -> Outcome {
    let check = |function: Function, shapes: Sizes, input: &[f64], expected: &[f64]| -> Outcome {
        let model = alone(ProcessingMechanism::new("rule").input_shapes(shapes).function(function));
        let inputs = Inputs::new().with("rule", vec![input.to_vec()]);
        target.assert_close(&target.compile(&model)?.run(&inputs)?.values, expected);
        Ok(())
    };
    check(Hebbian::new().learning_rate([1.0, 2.0]).into(), 2.into(), &[2.0, 3.0], &[0.0, 12.0, 6.0, 0.0])?;
    check(Reinforcement::new().into(), [1, 2, 1].into(), &[1.0, 0.0, 3.0, 2.0], &[0.0, 0.1, 0.0, 0.1])?;
    let map = Kohonen::new().learning_rate(0.5).distance_function(Neighbourhood::Linear);
    check(map.into(), [2, 2, 4].into(), &[1.0, 2.0, 0.0, 3.0, 1.0, 2.0, 3.0, 4.0], &[0.0, 0.5, 0.0, 1.0])
}

/// One observation gives the precision [[2, 2], [2, 5]], the mean [0.5, 1], and a mean scale of 1.25.
fn a_regression_draws_from_its_posterior(target: Target) -> Outcome {
    let model = alone(ProcessingMechanism::new("weights").input_shapes([2, 1]).function(BayesGLM::new()));
    let (mut simulator, inputs) = (target.compile(&model)?, Inputs::new().with("weights", [[1.0, 2.0, 3.0]]));
    let draws = simulator.sweep(&Sweep::new(inputs.clone()).estimates(target.estimates()).seed(1))?.values;
    let draws: Vec<f64> = draws.into_iter().collect();
    let count = target.estimates() as f64;
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        draws.chunks(2).map(|w| of(w[0] - 0.5, w[1] - 1.0)).sum::<f64>() / count
    };
    let moments =
        [mean(&|a, _| a), mean(&|_, b| b), mean(&|a, _| a * a), mean(&|a, b| a * b), mean(&|_, b| b * b)];
    // None of these has a standard deviation above 2.4.
    for (got, expected) in moments.iter().zip([0.0, 0.0, 5.0, -2.0, 2.0].map(|x| x * 1.25 / 6.0)) {
        assert!((got - expected).abs() < 4.0 * 2.4 / count.sqrt(), "{moments:?}");
    }
    simulator.run(&inputs)?;
    target.assert_close(&simulator.state()?["weights.function.mu_n"], &[0.5, 1.0]);
    simulator.run(&Inputs::new().with("weights", [[1.0, -2.0, 1.0]]))?;
    target.assert_close(&simulator.state()?["weights.function.mu_n"], &[4.0 / 3.0, 4.0 / 9.0]);
    Ok(())
}

/// The keys become [1, 0] and [1, 1] with the values 3 and 7, and then [2, 0] and [1, 1] with 9 and 7.
fn a_storage_mechanism_replaces_the_weakest_entry(target: Target) -> Outcome {
    let layer = |name, units: u32| ProcessingMechanism::new(name).input_shapes(units);
    let model = Composition::new("memory")
        .nodes([layer("key", 2), layer("match", 2), layer("value", 1), layer("recalled", 1)])
        .node(EMStorageMechanism::new("a store", ["value"], ["values"]).match_projections(["keys"]))
        .projection(MappingProjection::new("key", "match").name("keys").matrix([[1.0, 0.0], [0.0, 2.0]]))
        .projection(MappingProjection::new("match", "recalled").name("values").matrix([[3.0], [1.0]]))
        .outputs(["recalled", "a store.ROW"])
        .build()?;
    let inputs =
        Inputs::new().with("key", [[1.0, 1.0], [2.0, 0.0], [1.0, 1.0]]).with("value", [7.0, 9.0, 0.0]);
    target.assert_close(&target.compile(&model)?.run(&inputs)?.values, &[5.0, 1.0, 20.0, 0.0, 32.0, 1.0]);
    Ok(())
}
