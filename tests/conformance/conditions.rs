//! What the cases cannot show of conditions: launches, sweeps and saved state.

use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::given;
use crate::target::Target;

crate::checks! {
    a_run_ends_on_its_condition_wherever_a_launch_ends,
    a_threshold_can_be_swept,
    an_exhausted_nwhen_is_part_of_the_state,
    two_nodes_use_up_one_count,
    a_threshold_watches_a_nested_node,
    a_function_of_several_nodes_ends_a_trial,
    a_function_says_when_a_node_runs_and_resets,
}

fn sum() -> IntegratorMechanism {
    IntegratorMechanism::new("sum").function(SimpleIntegrator::new())
}

fn reaches(threshold: f64) -> Threshold {
    Threshold::new("sum", "value", threshold, Comparison::GreaterOrEqual)
}

fn a_run_ends_on_its_condition_wherever_a_launch_ends(target: Target) -> Outcome {
    let two_passes = Composition::new("model").node(sum()).termination(AfterNPasses::new(2));
    let model = two_passes.run_termination(reaches(7.0)).build()?;
    let run = Run::new(given("sum", [1.0])).trials(50);
    for chunk in [1, 3, 4, 100] {
        let mut simulator = model.compile(target.options().chunk(chunk))?;
        // The first value is 0, and the fourth trial is cut short.
        target.assert_close(&simulator.run_with(&run)?.values, &[2.0, 4.0, 6.0, 7.0]);
        assert_eq!(simulator.run_with(&run)?.values.nrows(), 0);
    }
    Ok(())
}

fn a_threshold_can_be_swept(target: Target) -> Outcome {
    let ending = Any::new([Condition::from(AfterNPasses::new(4)), reaches(1.0).into()]);
    let simulator = target.compile(&Composition::new("model").node(sum()).termination(ending).build()?)?;
    let sweep = Sweep::new(given("sum", [0.5])).grid("termination.threshold", [0.25, 1.25, 9.0]);
    target.assert_close(&simulator.sweep(&sweep)?.values, &[0.5, 1.5, 2.0]);
    Ok(())
}

fn an_exhausted_nwhen_is_part_of_the_state(target: Target) -> Outcome {
    let twice = sum().condition(NWhen::new(Always::new()).n(2));
    let mut simulator =
        target.compile(&Composition::new("model").node(twice).termination(AtPass::new(1)).build()?)?;
    target.assert_close(&simulator.run(&given("sum", [1.0; 3]))?.values, &[1.0, 2.0, 2.0]);
    assert_eq!(simulator.state()?["sum.condition.satisfactions"], [2.0]);
    simulator.set_state([("sum.condition.satisfactions", [1.0])])?;
    target.assert_close(&simulator.run(&given("sum", [1.0; 2]))?.values, &[3.0, 3.0]);
    Ok(())
}

fn two_nodes_use_up_one_count(target: Target) -> Outcome {
    let thrice = || NWhen::new(Always::new()).n(3);
    let other = IntegratorMechanism::new("other").function(SimpleIntegrator::new());
    let both = Composition::new("model")
        .node(sum().condition(thrice()))
        .node(other.condition(thrice().count_of("sum.condition")));
    let model = both.consideration_queue([["sum", "other"]]).termination(AtPass::new(1)).build()?;
    let run = target.compile(&model)?.run(&given("sum", [1.0; 3]).with("other", [1.0; 3]))?;
    target.assert_close(&run.values, &[1.0, 1.0, 2.0, 1.0, 2.0, 1.0]);
    Ok(())
}

fn a_threshold_watches_a_nested_node(target: Target) -> Outcome {
    let ending = Threshold::new("part.sum", "value", 5.0, Comparison::GreaterOrEqual);
    let model = Composition::new("model").node(Composition::new("part").node(sum())).termination(ending);
    let run = target.compile(&model.build()?)?.run(&given("part.sum", [2.0]))?;
    target.assert_close(&run.values, &[6.0]);
    Ok(())
}

/// Two sums, which race.
fn race() -> Composition {
    let racer = |name| IntegratorMechanism::new(name).function(SimpleIntegrator::new());
    Composition::new("model").node(racer("pair").input_shapes(2)).node(racer("lone"))
}

fn a_function_of_several_nodes_ends_a_trial(target: Target) -> Outcome {
    let lead =
        UserDefinedFunction::new("max(variable[0]) - variable[1][0] > margin").parameters([("margin", 1.0)]);
    let watched = [Watched::new("pair", "value"), Watched::new("lone", "function.previous_value")];
    let simulator = target.compile(&race().termination(While::new(lead, watched)).build()?)?;
    // The second unit gains 0.75 a pass, so it leads by more than 1 after two passes, and by more than 4 after six.
    let inputs = given("lone", [0.25]).with("pair", [[0.5, 1.0]]);
    let sweep = Sweep::new(inputs).grid("termination.function.margin", [1.0, 4.0]);
    target.assert_close(&simulator.sweep(&sweep)?.values, &[1.0, 2.0, 0.5, 3.0, 6.0, 1.5]);
    Ok(())
}

fn a_function_says_when_a_node_runs_and_resets(target: Target) -> Outcome {
    let is_odd = While::new(UserDefinedFunction::new("variable[0][0] % 2"), [Watched::new("sum", "value")]);
    let follower = IntegratorMechanism::new("follower").function(SimpleIntegrator::new()).condition(is_odd);
    let is_full = While::new(UserDefinedFunction::new("variable[0][0] >= 5"), [Watched::new("sum", "value")]);
    let model = Composition::new("model")
        .node(sum().reset_stateful_function_when(is_full))
        .node(follower)
        .projection(MappingProjection::new("sum", "follower"))
        .termination(AfterNPasses::new(3));
    // The sum goes through 1 to 6, and then through 1 to 3. The follower adds up the odd ones.
    let run = target.compile(&model.build()?)?.run(&given("sum", [1.0; 3]))?;
    target.assert_close(&run.values, &[4.0, 9.0, 13.0]);
    Ok(())
}
