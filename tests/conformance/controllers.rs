//! A controller's search as parallel work, alone and within a sweep.

use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::given;
use crate::target::{Target, assert_mentions, bits};

crate::checks! {
    a_search_in_a_single_run_takes_the_lanes_and_the_cores,
    a_sweep_gives_the_same_bits_whichever_map_has_the_lanes,
    the_best_sample_wins_and_an_empty_grid_is_refused,
    every_point_of_a_large_grid_gets_the_work_of_its_own_samples,
    a_flagged_candidate_cannot_win,
    a_buffered_feature_replays_the_latest_inputs,
    a_search_after_the_run_can_flag_it,
    candidates_share_noise_that_is_not_the_trials_own,
    simulations_on_the_live_state_follow_one_another,
    a_search_moves_on_its_sampler_and_a_shared_stream,
}

/// Picks the slope of `node`, whose output `score` turns into the outcome.
fn tuner(node: ProcessingMechanism, score: &str, samples: Vec<f64>) -> Result<Model, psyforge::ModelError> {
    tuning(node, score, samples).controller_mode(ControllerMode::Before).build()
}

fn tuning(node: ProcessingMechanism, score: &str, samples: Vec<f64>) -> Composition {
    let signal = ControlSignal::new("slope", ["node.scale"]).allocation_samples(samples);
    Composition::new("model")
        .node(node)
        .node(ObjectiveMechanism::new("score").monitor(["node"]).function(UserDefinedFunction::new(score)))
        .controller(
            OptimizationControlMechanism::new("tuner", "score")
                .function(GridSearch::new().save_values(true))
                .control_signals([signal]),
        )
}

/// The grid is large enough that each exponential is tabulated by its signal's samples.
fn every_point_of_a_large_grid_gets_the_work_of_its_own_samples(target: Target) -> Outcome {
    let function =
        UserDefinedFunction::new("exp(a * variable) - exp(b)").parameters([("a", 1.0), ("b", 1.0)]);
    let (firsts, seconds) = (psyforge::linspace(1.0, 2.0, 17), psyforge::linspace(-1.0, 0.0, 21));
    let signals = [("a", &firsts), ("b", &seconds)].map(|(name, samples)| {
        ControlSignal::new(name, [format!("f.{name}")]).allocation_samples(samples.clone())
    });
    let tuner = OptimizationControlMechanism::new("tuner", "f")
        .function(GridSearch::new().save_values(true))
        .control_signals(signals);
    let model =
        Composition::new("model").node(ProcessingMechanism::new("f").function(function)).controller(tuner);
    let run = target.compile(&model.build()?)?.run(&given("f", [0.5, 1.0]))?;
    let outcomes = |input: f64| {
        let row = |a: &f64| seconds.iter().map(|b| (a * input).exp() - b.exp()).collect::<Vec<_>>();
        firsts.iter().flat_map(row).collect::<Vec<_>>()
    };
    target.assert_close(run.controllers[0].grid_values.iter().flatten(), &[0.5, 1.0].map(outcomes).concat());
    target.assert_close(&run.controllers[0].allocations, &[2.0, -1.0, 2.0, -1.0]);
    Ok(())
}

fn a_buffered_feature_replays_the_latest_inputs(target: Target) -> Outcome {
    let feature = StateFeature::new("sum").function(Buffer::new().history(3));
    let tuner = OptimizationControlMechanism::new("tuner", "sum")
        .function(GridSearch::new().save_values(true))
        .control_signals([ControlSignal::new("rate", ["sum.rate"]).allocation_samples([1.0])])
        .state_features([feature]);
    // The live sums are 1, 11, 111 and 1111. Two trials add 1 + 1, 1 + 10, 1 + 10 and 10 + 100.
    let fixed = (tuner.clone().num_trials_per_estimate(2), [3.0, 22.0, 122.0, 1221.0]);
    for (tuner, outcomes) in [(tuner, [2.0, 22.0, 222.0, 2221.0]), fixed] {
        let sum = IntegratorMechanism::new("sum").function(SimpleIntegrator::new());
        let model = Composition::new("model").node(sum).controller(tuner).build()?;
        let run = target.compile(&model)?.run(&given("sum", [1.0, 10.0, 100.0, 1000.0]))?;
        target.assert_close(run.controllers[0].grid_values.iter().flatten(), &outcomes);
    }
    Ok(())
}

fn a_search_after_the_run_can_flag_it(target: Target) -> Outcome {
    let hopeless = tuning(ProcessingMechanism::new("node"), "log(variable)", vec![-1.0, -2.0]);
    let model =
        hopeless.controller_mode(ControllerMode::After).controller_time_scale(TimeScale::Run).build()?;
    match target.compile(&model)?.run(&given("node", [1.0, 2.0])) {
        Err(psyforge::Error::Flagged { flag, .. }) => assert_eq!(flag.trial, 1),
        other => panic!("not flagged: {other:?}"),
    }
    Ok(())
}

fn a_search_in_a_single_run_takes_the_lanes_and_the_cores(target: Target) -> Outcome {
    let cpu = target.device == DeviceSpec::Cpu;
    let points = if target.device == DeviceSpec::Host { 1001 } else { 1_000_001 };
    let model =
        tuner(ProcessingMechanism::new("node"), "-abs(variable - 750)", linspace(0.0, 1000.0, points))?;
    let options = if cpu { target.options().threads(2) } else { target.options() };
    let (mut simulator, inputs) = (model.compile(options)?, given("node", [1.0, 3.0]));
    let mut run = simulator.run(&inputs)?;
    // On a busy machine the second thread can wake too late to find any work.
    for _ in 0..1000 {
        if cpu && run.usage.threads == 1 {
            run = simulator.run(&inputs)?;
        }
    }
    target.assert_close(&run.controllers[0].allocations, &[750.0, 250.0]);
    assert_eq!(
        (run.usage.lanes > 1, run.usage.threads),
        (target.device != DeviceSpec::Host, if cpu { 2 } else { 1 })
    );
    Ok(())
}

fn a_sweep_gives_the_same_bits_whichever_map_has_the_lanes(target: Target) -> Outcome {
    let (model, inputs) =
        (psyforge::models::predator_prey::model()?, psyforge::models::predator_prey::inputs());
    let simulator = target.compile(&model)?;
    for rng in [Rng::Fast, Rng::Exact] {
        // Its 64 points take the lanes from 2 estimates, but not from 9.
        let sweep =
            |estimates| simulator.sweep(&Sweep::new(inputs.clone()).estimates(estimates).seed(1).rng(rng));
        let (few, many) = (bits(&sweep(2)?.values), bits(&sweep(9)?.values));
        assert_eq!(few, many[..few.len()]);
    }
    assert_eq!(simulator.compilations(), 4);
    Ok(())
}

fn the_best_sample_wins_and_an_empty_grid_is_refused(target: Target) -> Outcome {
    let model = |samples| tuner(ProcessingMechanism::new("node"), "variable", samples);
    assert_mentions(&model(Vec::new()).unwrap_err().to_string(), &["tuner.slope", "at least one number"]);
    target.assert_close(
        &target.compile(&model(vec![1.0, 2.0, 3.0])?)?.run(&given("node", [1.0]))?.values,
        &[3.0],
    );
    Ok(())
}

fn a_flagged_candidate_cannot_win(target: Target) -> Outcome {
    let model = tuner(ProcessingMechanism::new("node"), "1 / sqrt(variable)", vec![-1.0, 4.0, 0.0, 1.0])?;
    let mut simulator = target.compile(&model)?;
    let run = simulator.run(&given("node", [1.0]))?;
    let values: Vec<Option<f64>> = run.controllers[0]
        .grid_values
        .iter()
        .flatten()
        .map(|value| Some(*value).filter(|value| !value.is_nan()))
        .collect();
    assert_eq!((values, run.values[[0, 0]]), (vec![None, Some(0.5), None, Some(1.0)], 1.0));
    assert_mentions(&run.warnings.concat(), &["passed over"]);
    assert_mentions(
        &simulator.sweep(&Sweep::new(given("node", [1.0])).estimates(3))?.report.warnings.concat(),
        &["in 3 simulations"],
    );
    let message = simulator.run(&given("node", [0.0])).err().ok_or("not flagged")?.to_string();
    assert_mentions(&message, &["score.OUTCOME", "every allocation"]);
    Ok(())
}

fn candidates_share_noise_that_is_not_the_trials_own(target: Target) -> Outcome {
    let model =
        tuner(ProcessingMechanism::new("node").function(GaussianDistort::new()), "variable", vec![1.0, 1.0])?;
    let run = model.compile(target.options().rng(Rng::Fast))?.run(&given("node", [0.0, 0.0]))?;
    let values = run.controllers[0].grid_values.as_ref().ok_or("no values")?;
    assert_eq!(values.column(0), values.column(1));
    assert!(
        values[[0, 0]] != values[[1, 0]]
            && values[[0, 0]] != run.values[[0, 0]]
            && values[[1, 0]] != run.values[[1, 0]]
    );
    Ok(())
}

fn simulations_on_the_live_state_follow_one_another(target: Target) -> Outcome {
    let rate = ControlSignal::new("rate", ["sum.rate"]).allocation_samples([1.0, 2.0]);
    let tuner = OptimizationControlMechanism::new("tuner", "sum")
        .function(GridSearch::new().save_values(true))
        .control_signals([rate.intensity_cost_function(Linear::new())])
        .combine_costs(Reduce::new().scale(0.5))
        .search_statefulness(false);
    let sum = IntegratorMechanism::new("sum").function(SimpleIntegrator::new());
    let model = Composition::new("model").node(sum).controller(tuner).build()?;
    let run = target.compile(&model)?.run(&given("sum", [1.0, 10.0]))?;
    // The first trial adds 1 and its simulations 1 and 2; the second adds 20, and then 10 and 20.
    target.assert_close(run.controllers[0].grid_values.iter().flatten(), &[1.5, 3.0, 33.5, 53.0]);
    target.assert_close(&run.values, &[4.0, 54.0]);
    Ok(())
}

fn a_search_moves_on_its_sampler_and_a_shared_stream(target: Target) -> Outcome {
    let coin = SoftMax::new().output(SoftMaxOutput::ProbIndicator).seed(1).shared_stream(true);
    let gain = ControlSignal::new("gain", ["coin.gain"]).sample_function(UniformDist::new().seed(1));
    let tuner = OptimizationControlMechanism::new("tuner", "coin")
        .function(GridSearch::new().save_values(true))
        .control_signals([gain.num_samples(2).intensity_cost_function(Linear::new())])
        .compute_net_outcome(UserDefinedFunction::new("variable[0][1] + variable[1][0]"));
    let coin = ProcessingMechanism::new("coin").input_shapes(2).function(coin);
    let model = Composition::new("model").node(coin).controller(tuner).build()?;
    let (mut simulator, inputs) =
        (target.compile(&model)?, Inputs::new().with("coin", ndarray::Array2::zeros((3, 2))));
    let swept = simulator.sweep(&Sweep::new(inputs.clone()).grid("coin.gain", [1.0, 2.0]).rng(Rng::Own))?;
    let run = simulator.run(&inputs)?;
    // NumPy's `RandomState([1])` gives these, and then 0.65, 0.79 and 0.09. Each trial tosses three times.
    let drawn =
        [0.134364244112, 0.847433736937, 0.763774618977, 0.255069025739, 0.495435087092, 0.449491064789];
    let expected: Vec<f64> =
        drawn.iter().zip([1.0, 1.0, 0.0, 0.0, 1.0, 0.0]).map(|(x, toss)| x + toss).collect();
    target.assert_close(run.controllers[0].grid_values.iter().flatten(), &expected);
    let tosses = [1.0, 0.0, 1.0, 0.0, 0.0, 1.0];
    target.assert_close(&run.values, &tosses);
    target.assert_close(&swept.values, &tosses.repeat(2));
    Ok(())
}
