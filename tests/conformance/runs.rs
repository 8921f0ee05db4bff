//! Single runs: state, changes between runs, inputs and interruption.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use psyforge::prelude::*;
use psyforge::{Apply, Error};

use crate::Outcome;
use crate::subjects::{alone, counter, diffusion, given};
use crate::target::{Target, assert_mentions, bits, refusal};

crate::checks! {
    state_carries_on_until_a_reset,
    inputs_repeat_or_are_cut_to_fit_the_trials,
    a_run_does_not_depend_on_its_launches,
    a_changed_parameter_costs_one_compilation,
    setting_a_seed_restarts_its_stream,
    state_can_be_read_replaced_and_stated_in_a_model,
    a_value_and_its_port_can_start_apart,
    any_port_can_be_recorded,
    a_missing_input_gets_its_default_and_a_warning,
    bad_inputs_are_refused_by_node_and_trial,
    a_large_softmax_does_not_overflow,
    an_overflowing_closed_form_gives_the_true_time,
    time_does_not_drift_over_a_long_trial,
    an_endless_run_can_be_interrupted,
    a_fixed_schedule_of_heavy_passes_can_be_interrupted,
    derivatives_match_differences,
}

fn state_carries_on_until_a_reset(target: Target) -> Outcome {
    let mut simulator = target.compile(&counter())?;
    target.assert_close(&simulator.run(&given("counter", [1.0, 2.0]))?.values, &[1.0, 3.0]);
    target.assert_close(&simulator.run(&given("counter", [4.0]))?.values, &[7.0]);
    simulator.reset();
    target.assert_close(&simulator.run(&given("counter", [4.0]))?.values, &[4.0]);
    assert_eq!(simulator.compilations(), 1);
    Ok(())
}

fn inputs_repeat_or_are_cut_to_fit_the_trials(target: Target) -> Outcome {
    let mut simulator = target.compile(&alone(ProcessingMechanism::new("echo")))?;
    let run = Run::new(given("echo", [1.0, 2.0, 3.0]));
    let repeated: Vec<f64> = [1.0, 2.0, 3.0].into_iter().cycle().take(100).collect();
    target.assert_close(&simulator.run_with(&run.clone().trials(100))?.values, &repeated);
    target.assert_close(&simulator.run_with(&run.clone().trials(2))?.values, &[1.0, 2.0]);
    assert_eq!(simulator.run_with(&run.trials(0))?.values.dim(), (0, 1));
    assert_eq!(simulator.run(&given("echo", []))?.values.dim(), (0, 1));
    Ok(())
}

fn a_run_does_not_depend_on_its_launches(target: Target) -> Outcome {
    let (model, inputs) = (diffusion(1.0, 0.05), given("decision", [0.5; 20]));
    for rng in [Rng::Exact, Rng::Fast] {
        let whole = model.compile(target.options().rng(rng))?.run(&inputs)?.values;
        let mut stepwise = model.compile(target.options().rng(rng).chunk(3))?;
        let halves = [0, 1].map(|_| stepwise.run(&given("decision", [0.5; 10])).map(|run| bits(&run.values)));
        assert_eq!(halves.into_iter().collect::<Result<Vec<_>, _>>()?.concat(), bits(&whole));
        assert_ne!(whole.row(0), whole.row(10));
    }
    Ok(())
}

fn a_changed_parameter_costs_one_compilation(target: Target) -> Outcome {
    let mut simulator = target.compile(&counter())?;
    let one = given("counter", [1.0]);
    simulator.run(&one)?;
    for (rate, total) in [(5.0, 6.0), (10.0, 16.0), (1.0, 17.0)] {
        simulator.set("counter.rate", rate)?;
        target.assert_close(&simulator.run(&one)?.values, &[total]);
        assert_eq!(simulator.compilations(), 2);
    }
    assert_mentions(&refusal(simulator.set("counter.rate", f64::NAN)), &["counter.function.rate", "finite"]);
    Ok(())
}

fn setting_a_seed_restarts_its_stream(target: Target) -> Outcome {
    // The first normals of NumPy's RandomState([1]).
    const NORMALS: [f64; 3] = [-0.7801458919643067, 0.840166034615641, -3.013204030356897];
    let noise = NormalDist::new().seed(7);
    let mut simulator = target
        .compile(&alone(IntegratorMechanism::new("sum").function(SimpleIntegrator::new().noise(noise))))?;
    let before = simulator.run(&given("sum", [0.0]))?.values[[0, 0]];
    simulator.set("sum.seed", 1)?;
    let totals: Vec<f64> = (1..=3).map(|count| before + NORMALS[..count].iter().sum::<f64>()).collect();
    target.assert_close(&simulator.run(&given("sum", [0.0; 3]))?.values, &totals);
    assert_eq!(simulator.compilations(), 1);
    Ok(())
}

fn state_can_be_read_replaced_and_stated_in_a_model(target: Target) -> Outcome {
    let philox = NormalDist::new().random_state(RandomState::new().algorithm(Algorithm::Philox));
    let sum = IntegratorMechanism::new("sum").function(SimpleIntegrator::new().noise(philox));
    let (mut first, mut second) = (target.compile(&alone(sum.clone()))?, target.compile(&alone(sum))?);
    let inputs = given("sum", [1.0; 3]);
    first.run(&inputs)?;
    second.set_state(first.state()?)?;
    assert_eq!(bits(&second.run(&inputs)?.values), bits(&first.run(&inputs)?.values));
    assert_mentions(
        &refusal(second.set_state([("sum.function.previous", [1.0])])),
        &["sum.function.previous_value"],
    );
    assert_mentions(&refusal(second.set_state([("sum.value", [1.0, 2.0])])), &["sum.value", "not 2"]);

    let counter = IntegratorMechanism::new("counter").function(SimpleIntegrator::new());
    let model =
        Composition::new("model").node(counter).state([("counter.function.previous_value", 10.0)]).build()?;
    let (mut simulator, one) = (target.compile(&model)?, given("counter", [1.0]));
    target.assert_close(&simulator.run(&one)?.values, &[11.0]);
    target.assert_close(&simulator.sweep(&Sweep::new(one).grid("rate", [2.0, 3.0]))?.values, &[12.0, 13.0]);
    Ok(())
}

fn doubler() -> Composition {
    Composition::new("model")
        .node(TransferMechanism::new("first").default_variable([3.0, 4.0]).function(Linear::new().slope(2.0)))
        .node(TransferMechanism::new("other"))
        .node(TransferMechanism::new("last"))
        .connect("first", "last")
        .connect("other", "last")
}

fn a_value_and_its_port_can_start_apart(target: Target) -> Outcome {
    let layer = TransferMechanism::new("layer")
        .integrator_mode(true)
        .integration_rate(0.5)
        .termination_threshold(0.2);
    // The steps reach 0.5, 0.75 and 0.875. Only a value that starts near 0.5 makes the first one the last.
    for (field, settled) in [("layer.value", 0.5), ("layer.RESULT.value", 0.875)] {
        let model = Composition::new("model").node(layer.clone()).state([(field, 0.4)]).build()?;
        let (mut simulator, one) = (target.compile(&model)?, given("layer", [1.0]));
        target.assert_close(&simulator.sweep(&Sweep::new(one.clone()))?.values, &[settled]);
        target.assert_close(&simulator.run(&one)?.values, &[settled]);
    }
    Ok(())
}

fn any_port_can_be_recorded(target: Target) -> Outcome {
    let inputs = Inputs::new().with("first", [[1.0, 2.0]]).with("other", [10.0]);
    let run =
        target.compile(&doubler().build()?)?.run_with(&Run::new(inputs).outputs(["last", "first.RESULT"]))?;
    target.assert_close(run.get("first")?, &[2.0, 4.0]);
    target.assert_close(run.get("last.RESULT")?, &[16.0]);
    assert_mentions(&refusal(run.get("other")), &["other.RESULT", "not recorded"]);
    Ok(())
}

fn a_missing_input_gets_its_default_and_a_warning(target: Target) -> Outcome {
    let run = target.compile(&doubler().build()?)?.run(&given("other", [1.0, 2.0]))?;
    target.assert_close(&run.values, &[15.0, 16.0]);
    assert_mentions(&run.warnings.concat(), &["`first`", "default"]);
    Ok(())
}

fn bad_inputs_are_refused_by_node_and_trial(target: Target) -> Outcome {
    let mut simulator = target.compile(&doubler().build()?)?;
    let mut refuse =
        |inputs: Inputs, parts: &[&str]| assert_mentions(&refusal(simulator.run(&inputs)), parts);
    let first = |rows: Vec<Vec<f64>>| Inputs::new().with("first", rows);
    refuse(first(vec![vec![1.0, 2.0], vec![1.0, 2.0, 3.0]]), &["`first`", "trial 1", "3 numbers", "needs 2"]);
    refuse(first(vec![vec![1.0, f64::NAN]]), &["`first`", "trial 0", "NaN", "index 1"]);
    refuse(first(vec![vec![f64::INFINITY, 1.0]]), &["`first`", "inf", "index 0"]);
    refuse(first(vec![vec![0.0; 2]; 3]).with("other", [1.0, 2.0]), &["`first`", "3 trials", "`other` for 2"]);
    refuse(given("last", [1.0]), &["no input node `last`"]);
    refuse(given("othr", [1.0]), &["did you mean `other`"]);
    Ok(())
}

fn a_large_softmax_does_not_overflow(target: Target) -> Outcome {
    let model = alone(ProcessingMechanism::new("choice").input_shapes(2).function(SoftMax::new()));
    target.assert_close(
        &target.compile(&model)?.run(&Inputs::new().with("choice", [[1000.0, 1.0]]))?.values,
        &[1.0, 0.0],
    );
    Ok(())
}

fn an_overflowing_closed_form_gives_the_true_time(target: Target) -> Outcome {
    let solution = DriftDiffusionAnalytical::new().noise(0.1).threshold(1.0).non_decision_time(0.2);
    let run = target
        .compile(&alone(DDM::new("decision").function(solution)))?
        .run(&given("decision", [5.0, -5.0]))?;
    // So strong a drift covers the distance of 1 in a fifth of a second.
    target.assert_close(&run.values, &[1.0, 0.4, -1.0, 0.4]);
    Ok(())
}

fn time_does_not_drift_over_a_long_trial(target: Target) -> Outcome {
    // Each step moves 2^-16 exactly. In f32, a running sum of their times would be 4e-4 off.
    let step = f64::from(0.001_f32);
    let walk =
        DriftDiffusionIntegrator::new().rate(0.0).offset(1.0 / 65536.0).threshold(1.0).time_step_size(step);
    let run = target.compile(&alone(DDM::new("decision").function(walk)))?.run(&given("decision", [0.0]))?;
    let time = run.get("decision.RESPONSE_TIME")?[[0, 0]];
    assert!((time / (65536.0 * step) - 1.0).abs() < 1e-7, "{time}");
    Ok(())
}

fn an_endless_run_can_be_interrupted(target: Target) -> Outcome {
    let mut simulator = diffusion(0.0, 0.125).compile(target.options().step_limit(1_000_000_000))?;
    let calls = Arc::new(AtomicUsize::new(0));
    let seen = calls.clone();
    simulator.watch(move |_| {
        if seen.fetch_add(1, Relaxed) == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert!(matches!(simulator.run(&given("decision", [0.0])), Err(Error::Interrupted)));
    assert_eq!(calls.load(Relaxed), 3);
    target.assert_close(&simulator.run(&given("decision", [1.0]))?.values, &[1.0, 1.0]);
    Ok(())
}

/// One trial would take minutes.
fn a_fixed_schedule_of_heavy_passes_can_be_interrupted(target: Target) -> Outcome {
    let heavy = UserDefinedFunction::new("x = variable; for i in range(200000) { x = 1 / (2 + x) }; x");
    let passes = |node: Node| Composition::new("loop").node(node).termination(AfterNPasses::new(250));
    let inner = passes(IntegratorMechanism::new("sum").into())
        .node(ProcessingMechanism::new("heavy").function(heavy))
        .connect("sum", "heavy");
    let mut simulator = target.compile(&passes(inner.into()).build()?)?;
    let calls = AtomicUsize::new(0);
    simulator.watch(move |_| {
        if calls.fetch_add(1, Relaxed) == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert!(matches!(simulator.run(&given("sum", [1.0])), Err(Error::Interrupted)));
    Ok(())
}

fn derivatives_match_differences(target: Target) -> Outcome {
    type Plain = fn(f64) -> f64;
    let functions: [(Function, Plain); 5] = [
        (Linear::new().slope(2.0).scale(3.0).into(), |x| 6.0 * x),
        (Exponential::new().rate(0.5).bias(0.2).scale(2.0).offset(1.0).into(), |x| {
            2.0 * (0.5 * x + 0.2).exp() + 1.0
        }),
        (Logistic::new().gain(2.0).x_0(0.3).scale(1.5).offset(0.5).into(), |x| {
            1.5 / (1.0 + (0.6 - 2.0 * x).exp()) + 0.5
        }),
        (Tanh::new().gain(0.7).bias(0.1).scale(2.0).offset(0.2).into(), |x| {
            2.0 * (0.7 * (x + 0.1) + 0.2).tanh()
        }),
        (ReLU::new().gain(2.0).bias(0.5).leak(0.1).offset(1.0).into(), |x| {
            (2.0 * x - 1.0).max(0.2 * x - 0.1) + 1.0
        }),
    ];
    let points = [-1.0, 0.2, 1.3];
    for (function, plain) in functions {
        let simulator = target.compile(&alone(ProcessingMechanism::new("f").function(function)))?;
        let slopes = points.map(|x| (plain(x + 1e-5) - plain(x - 1e-5)) / 2e-5);
        target.assert_close(&simulator.apply("f.function", Apply::Value, points)?, &points.map(plain));
        target.assert_close(&simulator.apply("f.function", Apply::Derivative, points)?, &slopes);
        target
            .assert_close(&simulator.apply("f.function", Apply::DerivativeOut, points.map(plain))?, &slopes);
    }
    let message = refusal(target.compile(&counter())?.apply("counter.function", Apply::Derivative, points));
    assert_mentions(&message, &["counter.function", "derivative of SimpleIntegrator"]);
    Ok(())
}
