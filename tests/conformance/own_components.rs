//! User-defined functions with state and noise.

use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, formula, given};
use crate::target::{Target, assert_mentions, bits};

crate::checks! {
    state_lasts_until_the_mechanism_is_reset,
    setup_sees_the_input_and_the_modulation_of_its_call,
    a_mechanism_iterates_until_its_function_is_finished,
    a_scheduler_can_wait_for_a_function_to_finish,
    a_function_that_never_finishes_stops_at_the_limit,
    exact_draws_are_numpys,
    fast_draws_are_those_of_the_built_in_distributions,
    wide_state_is_updated_from_its_old_value,
    a_controller_simulates_from_a_copy_of_the_state,
}

fn trace() -> UserDefinedFunction {
    UserDefinedFunction::new("[level, variable[0][0] - level]")
        .outputs(["level", "SURPRISE"])
        .parameters([("decay", 0.5)])
        .state([("level", 8.0)])
        .update("level = decay * level + variable")
}

/// Adds up its input until it has 1, and gives the sum and the steps.
fn climb() -> UserDefinedFunction {
    UserDefinedFunction::new("[height, steps]")
        .outputs(["height", "steps"])
        .parameters([("goal", 1.0)])
        .state([("height", 0.0), ("steps", 0.0)])
        .update("height += variable; steps += 1")
        .finished_when("height >= goal")
}

fn state_lasts_until_the_mechanism_is_reset(target: Target) -> Outcome {
    let node = ProcessingMechanism::new("f").function(trace()).reset_stateful_function_when(AtTrial::new(2));
    let mut simulator = target.compile(&alone(node))?;
    let run = simulator.run(&given("f", [2.0, 1.0, 0.0]))?;
    target.assert_close(run.get("f.level")?, &[6.0, 4.0, 4.0]);
    target.assert_close(run.get("f.SURPRISE")?, &[-4.0, -3.0, -4.0]);
    assert_eq!(simulator.state()?["f.function.level"], [4.0]);
    simulator.set_state([("f.function.level", [20.0])])?;
    target.assert_close(simulator.run(&given("f", [1.0]))?.get("f.level")?, &[11.0]);

    let sweep = Sweep::new(given("f", [2.0, 1.0])).grid("f.decay", [0.0, 1.0]).outputs(["f.level"]);
    target.assert_close(&simulator.sweep(&sweep)?.values, &[2.0, 1.0, 10.0, 11.0]);
    Ok(())
}

fn setup_sees_the_input_and_the_modulation_of_its_call(target: Target) -> Outcome {
    let latch = UserDefinedFunction::new("held").parameters([("gain", 2.0)]).state([("held", 0.0)]);
    let node = ProcessingMechanism::new("f")
        .function(latch.setup("held += gain * variable"))
        .reset_stateful_function_when(AtTrial::new(2));
    let control = ControlMechanism::new("control").control_signals([ControlSignal::new("gain", ["f.gain"])]);
    let model = Composition::new("model").node(control).node(node).inputs(["control", "f"]).build()?;
    let inputs = given("f", [1.0, 2.0, 3.0, 4.0]).with("control", [5.0, 6.0, 7.0, 8.0]);
    // Each trial in a launch of its own, so that the state has to say that it is set up.
    let run = model.compile(target.options().chunk(1))?.run(&inputs)?;
    target.assert_close(run.get("f")?, &[10.0, 10.0, 42.0, 42.0]);
    Ok(())
}

fn a_mechanism_iterates_until_its_function_is_finished(target: Target) -> Outcome {
    let (node, inputs) =
        (ProcessingMechanism::new("f").function(climb()), given("f", [0.375, 2.0, 1.0 / 2048.0]));
    let run = |node: ProcessingMechanism| target.compile(&alone(node))?.run(&inputs);
    target.assert_close(&run(node.clone())?.values, &[1.125, 3.0, 2.0, 1.0, 1.0, 2048.0]);
    target.assert_close(run(node.max_executions_before_finished(2))?.get("f.steps")?, &[2.0, 1.0, 2.0]);
    Ok(())
}

fn a_scheduler_can_wait_for_a_function_to_finish(target: Target) -> Outcome {
    let count = |name, condition: Condition| {
        let function = SimpleIntegrator::new().offset(1.0);
        IntegratorMechanism::new(name).function(function).condition(condition)
    };
    let model = Composition::new("model")
        .node(ProcessingMechanism::new("f").function(climb()).execute_until_finished(false))
        .node(count("low", Threshold::new("f", "function.height", 0.3, Comparison::Less).into()))
        .termination(WhenFinished::new("f"))
        .build()?;
    let run = target.compile(&model)?.run(&given("f", [0.25, 0.5]))?;
    target.assert_close(&run.values, &[1.0, 4.0, 2.0, 1.0, 2.0, 3.0]);
    Ok(())
}

fn a_function_that_never_finishes_stops_at_the_limit(target: Target) -> Outcome {
    let mut simulator = formula(climb()).compile(target.options().step_limit(500))?;
    let error = simulator.run(&given("f", [0.5, -1.0])).err().ok_or("it finished")?;
    assert_mentions(&error.to_string(), &["`f`", "did not finish", "500"]);
    Ok(())
}

fn exact_draws_are_numpys(target: Target) -> Outcome {
    // The first draws of NumPy's `RandomState([1])`.
    let normals = [-0.7801458919643067, 0.840166034615641, -3.013204030356897];
    let uniforms = [0.13436424411240122, 0.8474337369372327, 0.763774618976614];
    for (draw, expected) in [("normal", normals), ("uniform", uniforms)] {
        let at_once = formula(UserDefinedFunction::new(format!("{draw}(3)")).seed(1));
        target.assert_close(&target.compile(&at_once)?.run(&given("f", [0.0]))?.values, &expected);

        let in_turn = UserDefinedFunction::new("[first, latest]")
            .state([("first", 0.0), ("latest", 0.0)])
            .setup(format!("first = {draw}()"))
            .update(format!("if variable {{ latest = {draw}() }}"))
            .seed(1);
        let run = target.compile(&formula(in_turn))?.run(&given("f", [1.0, 0.0, 1.0]))?;
        target.assert_close(&run.values, &[0, 1, 0, 1, 0, 2].map(|index| expected[index]));
    }
    Ok(())
}

fn fast_draws_are_those_of_the_built_in_distributions(target: Target) -> Outcome {
    let sweep = Sweep::new(given("f", [0.0; 3])).estimates(40).seed(7);
    let draws = |function: Function| {
        let model = alone(ProcessingMechanism::new("f").function(function));
        target.compile(&model)?.sweep(&sweep).map(|results| bits(&results.values))
    };
    assert_eq!(draws(UserDefinedFunction::new("normal()").into())?, draws(NormalDist::new().into())?);
    assert_eq!(draws(UserDefinedFunction::new("uniform()").into())?, draws(UniformDist::new().into())?);
    Ok(())
}

fn wide_state_is_updated_from_its_old_value(target: Target) -> Outcome {
    let line = UserDefinedFunction::new("line[:3]")
        .state([("line", vec![0.0; 40])])
        .update("line[1:] = line[:-1]; line[0] = variable");
    let run = target.compile(&formula(line))?.run(&given("f", [1.0, 2.0, 3.0]))?;
    target.assert_close(&run.values, &[1.0, 0.0, 0.0, 2.0, 1.0, 0.0, 3.0, 2.0, 1.0]);
    Ok(())
}

fn a_controller_simulates_from_a_copy_of_the_state(target: Target) -> Outcome {
    let sum = UserDefinedFunction::new("total").parameters([("gain", 1.0)]).state([("total", 0.0)]);
    let score = UserDefinedFunction::new("-abs(variable - 5)");
    let signal = ControlSignal::new("gain", ["f.gain"]).allocation_samples([1.0, 2.0, 3.0]);
    let model = Composition::new("model")
        .node(ProcessingMechanism::new("f").function(sum.update("total += gain * variable")))
        .node(ObjectiveMechanism::new("score").monitor(["f"]).function(score))
        .controller(OptimizationControlMechanism::new("tuner", "score").control_signals([signal]))
        .controller_mode(ControllerMode::Before)
        .build()?;
    let run = target.compile(&model)?.run(&given("f", [1.0; 3]))?;
    target.assert_close(&run.controllers[0].allocations, &[3.0, 2.0, 1.0]);
    target.assert_close(run.get("f")?, &[3.0, 5.0, 6.0]);
    Ok(())
}
