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
