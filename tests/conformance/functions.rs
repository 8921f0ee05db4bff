//! What the cases cannot show of functions: sweeps, resets, flags and the fast generator.

use psyforge::prelude::*;
use psyforge::{Apply, Error, FlagKind};

use crate::Outcome;
use crate::subjects::{alone, given};
use crate::target::{Target, assert_mentions};

crate::checks! {
    a_buffer_without_room_is_flagged,
    a_memory_that_selects_nothing_is_flagged,
    a_reset_restores_the_initial_entries,
    each_point_of_a_sweep_has_its_own_memory,
    each_unit_can_have_its_own_noise,
    choices_on_the_fast_generator_have_their_chances,
    dropout_drops_units_only_in_learning,
    a_function_on_its_own_passes_what_is_not_finite,
    an_external_memory_is_accessed_on_its_condition,
    projections_of_both_kinds_have_functions,
}

fn node(shapes: impl Into<Sizes>, function: impl Into<Function>) -> ProcessingMechanism {
    ProcessingMechanism::new("node").input_shapes(shapes).function(function)
}

#[track_caller]
fn assert_memory_flag(outcome: psyforge::Result<psyforge::RunResults>, trial: u64, complaint: &str) {
    let Err(Error::Flagged { flag, .. }) = outcome else { panic!("not flagged: {outcome:?}") };
    assert_eq!((flag.kind, flag.trial), (FlagKind::Memory, trial));
    assert_mentions(&flag.to_string(), &["`node.function`", complaint]);
}

fn a_buffer_without_room_is_flagged(target: Target) -> Outcome {
    let mut simulator = target.compile(&alone(node(1, Buffer::new().capacity(3))))?;
    simulator.run(&given("node", [1.0, 2.0]))?;
    target.assert_close(&simulator.state()?["node.value"], &[1.0, 2.0, 0.0]);
    assert_memory_flag(simulator.run(&given("node", [3.0, 4.0])), 1, "3 entries");
    Ok(())
}

fn nearest() -> DictionaryMemory {
    DictionaryMemory::new().max_entries(4).distance_function(Distance::new())
}

fn a_memory_that_selects_nothing_is_flagged(target: Target) -> Outcome {
    // The least distance is 0, which is also what stands for "not selected".
    let memory = nearest().selection_function(OneHot::new().mode(OneHotMode::MinVal));
    assert_memory_flag(
        target.compile(&alone(node(1, memory)))?.run(&given("node", [1.0, 2.0, 2.0])),
        2,
        "none",
    );
    Ok(())
}

fn a_reset_restores_the_initial_entries(target: Target) -> Outcome {
    let memory = node(1, nearest().initializer([[5.0]])).reset_stateful_function_when(AtTrial::new(2));
    let run = target.compile(&alone(memory))?.run(&given("node", [1.0, 2.0, 2.0, 1.0]))?;
    target.assert_close(&run.values, &[5.0, 1.0, 5.0, 2.0]);
    Ok(())
}

fn each_point_of_a_sweep_has_its_own_memory(target: Target) -> Outcome {
    let sweep = Sweep::new(given("node", [1.0, 4.0, 4.0])).grid("node.rate", [0.5, 1.0, 3.0]).seed(1);
    let results = target.compile(&alone(node(1, nearest())))?.sweep(&sweep)?;
    target.assert_close(&results.values, &[0.0, 0.5, 2.0, 0.0, 1.0, 4.0, 0.0, 3.0, 3.0]);
    Ok(())
}

fn each_unit_can_have_its_own_noise(target: Target) -> Outcome {
    // These are the first two uniforms and normals of NumPy's `RandomState([1])`.
    let units = [Noise::from(UniformDist::new().seed(1)), 0.25.into(), NormalDist::new().seed(1).into()];
    let model = alone(TransferMechanism::new("node").input_shapes(3).noise(Noise::per_unit(units)));
    let run = target.compile(&model)?.run(&Inputs::new().with("node", [[0.0; 3]; 2]))?;
    let expected =
        [0.13436424411240122, 0.25, -0.7801458919643067, 0.8474337369372327, 0.25, 0.840166034615641];
    target.assert_close(&run.values, &expected);
    Ok(())
}

fn choices_on_the_fast_generator_have_their_chances(target: Target) -> Outcome {
    let ln = f64::ln;
    let subjects: [(Function, _, _); 3] = [
        (
            SoftMax::new().output(SoftMaxOutput::ProbIndicator).into(),
            [ln(1.0), ln(2.0), ln(5.0)],
            [0.125, 0.25, 0.625],
        ),
        (OneHot::new().tie(Tie::Random).into(), [1.0, 0.0, 1.0], [0.5, 0.0, 0.5]),
        (BinomialDistort::new().p([0.1, 0.5, 1.0]).per_unit(true).into(), [1.0; 3], [0.9, 0.5, 0.0]),
    ];
    for (function, input, chances) in subjects {
        let sweep = Sweep::new(Inputs::new().with("node", [input]))
            .estimates(target.estimates())
            .seed(1)
            .reduce(Reduction::Mean);
        let means = target.compile(&alone(node(3, function)))?.sweep(&sweep)?.values;
        assert_eq!(means.len(), 3);
        for (mean, chance) in means.iter().zip(chances) {
            let error = (chance * (1.0 - chance) / target.estimates() as f64).sqrt();
            assert!((mean - chance).abs() <= 5.0 * error, "{mean} is not {chance} ± {error}");
        }
    }
    Ok(())
}

fn dropout_drops_units_only_in_learning(target: Target) -> Outcome {
    let learner = Composition::new("model")
        .node(node(3, Dropout::new().per_unit(true).seed(1)))
        .node(ProcessingMechanism::new("copy").input_shapes(3))
        .projection(MappingProjection::new("node", "copy").name("weights").matrix([[1.0; 3]; 3]))
        .node(LearningMechanism::new("rule", "weights", "node").function(Hebbian::new()))
        .outputs(["node"]);
    let mut simulator = target.compile(&learner.build()?)?;
    let inputs = Inputs::new().with("node", [[1.0, 2.0, 3.0]]);
    target.assert_close(&simulator.run(&inputs)?.values, &[1.0, 2.0, 3.0]);
    // `RandomState([1]).binomial(1, 0.5, 3)` is 0, 1, 1.
    target.assert_close(&simulator.learn(&inputs)?.values, &[0.0, 4.0, 6.0]);
    Ok(())
}

fn a_function_on_its_own_passes_what_is_not_finite(target: Target) -> Outcome {
    let simulator = target.compile(&alone(node(3, Exponential::new())))?;
    let values =
        simulator.apply("node.function", Apply::Value, [[f64::NEG_INFINITY, f64::INFINITY, f64::NAN]])?;
    assert!(values[[0, 0]] == 0.0 && values[[0, 1]] == f64::INFINITY && values[[0, 2]].is_nan());
    Ok(())
}

/// The access halves the second entry, and replaces the first.
fn an_external_memory_is_accessed_on_its_condition(target: Target) -> Outcome {
    let entries =
        MatrixMemory::new().memory([[1.0, 0.0], [0.0, 2.0]]).normalize_memories(false).decay_rate(0.5);
    let memory = ExternalMemoryMechanism::new("memory").input_shapes([2, 2, 1]).function(entries);
    let (query, access) = ([1.0, 1.0, 0.0, 0.0, 0.0], [3.0, 4.0, 0.5, 0.5, 0.0]);
    let inputs = Inputs::new().with("memory", [query, access, query]);
    let run = target.compile(&alone(memory.clone().access_condition(AtTrial::new(1))))?.run(&inputs)?;
    let scored = [1.0, 1.0, 1.0, 2.0, 1.0, 2.0];
    let expected = [scored, [0.5, 1.0, 0.5, 0.5, 0.0, 0.0], [1.0, 1.0, 7.0, 1.0, 5.0, 1.0]];
    target.assert_close(&run.values, &expected.concat());
    target.assert_close(target.compile(&alone(memory))?.run(&inputs)?.values.row(2), &scored);
    Ok(())
}

/// The cosines of [3, 4] with the columns are 0.6 and 0.8, and the signal of 5 arrives as 11.
fn projections_of_both_kinds_have_functions(target: Target) -> Outcome {
    let doubled = ControlProjection::new("doubled", "cosines.slope", Linear::new().slope(2.0).intercept(1.0));
    let signal = ControlSignal::new("signal", ["cosines.intercept"]).projections([doubled]);
    let model = Composition::new("model")
        .nodes(["x", "cosines"].map(|name| ProcessingMechanism::new(name).input_shapes(2)))
        .node(ControlMechanism::new("control").control_signals([signal]))
        .projection(MappingProjection::new("x", "cosines").matrix([[1.0, 0.0], [0.0, 2.0]]).normalize(true))
        .build()?;
    let inputs = Inputs::new().with("x", [[3.0, 4.0]]).with("control", [5.0]);
    target.assert_close(&target.compile(&model)?.run(&inputs)?.values, &[6.6, 8.8]);
    Ok(())
}
