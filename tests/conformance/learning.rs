//! Learning in runs and sweeps, on one weight whose path is plain arithmetic.

use psyforge::prelude::*;

use crate::Outcome;
use crate::target::{Target, assert_mentions};

crate::checks! {
    weights_change_only_while_learning_is_on,
    each_point_of_a_sweep_learns_at_its_own_rate,
    learnt_weights_are_saved_replaced_and_forgotten,
    a_model_that_cannot_learn_says_so,
}

/// With an input and a target of 1, each trial takes the weight `2 * learning_rate` of the way to 1.
fn learner() -> Result<Model, psyforge::ModelError> {
    Composition::new("learner")
        .nodes(["x", "y", "target"].map(ProcessingMechanism::new))
        .projection(MappingProjection::new("x", "y").name("weight").matrix([[0.0]]))
        .optimizer(SGD::new(["y"], ["target"]).learning_rate(0.25))
        .build()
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
