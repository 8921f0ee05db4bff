//! The statistics of sweeps, and how their streams derive from the seed.

use psyforge::ndarray::{Array2, Axis};
use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, diffusion, given};
use crate::target::{Target, assert_mentions, bits, refusal};

crate::checks! {
    two_nodes_draw_from_one_stream_in_turn,
    a_diffusion_agrees_with_its_closed_form,
    components_trials_and_units_are_uncorrelated,
    noise_is_shared_or_fresh_and_a_seed_replays_it,
    fast_streams_are_as_documented,
    exact_sweeps_are_seeded_as_documented,
    a_seeded_run_is_the_first_estimate_of_a_sweep,
    a_sweep_can_use_the_models_own_streams,
    a_modulated_seed_changes_a_fast_stream,
    a_reset_draws_alike_wherever_a_launch_ends,
}

/// A statistic may be this many standard errors off. By chance, that happens once in a million tests.
const SIGMAS: f64 = 4.9;

fn a_diffusion_agrees_with_its_closed_form(target: Target) -> Outcome {
    const STEP: f64 = 0.004;
    let (noise, drifts, estimates) = (0.8, [0.6, -0.2], target.estimates());
    // Looking only at whole steps is like moving the bound out by this much (Siegmund, 1979).
    let bound = 1.0 + 0.5826 * noise * STEP.sqrt();
    for math in
        [Math::Portable, Math::Fast].into_iter().take(if target.device == DeviceSpec::Host { 1 } else { 2 })
    {
        let sweep = Sweep::new(given("decision", drifts)).estimates(estimates).seed(5);
        let values = diffusion(noise, STEP).compile(target.options().math(math))?.sweep(&sweep)?.values;
        let (means, deviations) =
            (values.mean_axis(Axis(0)).ok_or("no estimates")?, values.std_axis(Axis(0), 1.0));
        for (trial, drift) in drifts.into_iter().enumerate() {
            let strength = drift * bound / (noise * noise);
            for (column, expected) in [1.0 / (1.0 + (-2.0 * strength).exp()), bound / drift * strength.tanh()]
                .into_iter()
                .enumerate()
            {
                let (mean, error) =
                    (means[[trial, column]], deviations[[trial, column]] / (estimates as f64).sqrt());
                assert!(
                    (mean - expected).abs() < SIGMAS * error,
                    "{math}, drift {drift}: {mean} ± {error}, not {expected}"
                );
            }
        }
    }
    Ok(())
}

fn components_trials_and_units_are_uncorrelated(target: Target) -> Outcome {
    // They are alike in every way, their own seeds included.
    let noisy =
        |name| ProcessingMechanism::new(name).input_shapes(3).function(GaussianDistort::new().seed(1));
    let simulator = target.compile(&Composition::new("pair").node(noisy("a")).node(noisy("b")).build()?)?;
    for (rng, estimates) in [(Rng::Fast, target.estimates()), (Rng::Exact, target.estimates() / 10)] {
        let values = simulator
            .sweep(&Sweep::new(Inputs::new()).trials(2).estimates(estimates).seed(9).rng(rng))?
            .values;
        let draws: Array2<f64> = values.into_shape_with_order((estimates as usize, 12))?;
        let error = 1.0 / (estimates as f64).sqrt();
        for ((row, column), moment) in (draws.t().dot(&draws) / estimates as f64).indexed_iter() {
            let (expected, error) = if row == column { (1.0, error * 2f64.sqrt()) } else { (0.0, error) };
            assert!(
                (moment - expected).abs() < SIGMAS * error,
                "{rng}: draws {row} and {column} have the moment {moment}"
            );
        }
    }
    Ok(())
}

fn noise_is_shared_or_fresh_and_a_seed_replays_it(target: Target) -> Outcome {
    let model = alone(
        ProcessingMechanism::new("draw")
            .function(GaussianDistort::new().bias(0.0))
            .output_ports([OutputPort::new("RESULT"), OutputPort::new("unused").function(Linear::new())]),
    );
    let simulator = target.compile(&model)?;
    for rng in [Rng::Fast, Rng::Exact] {
        let sweep = Sweep::new(given("draw", [0.0]))
            .grid("slope", linspace(1.0, 10.0, 10))
            .outputs(["draw.RESULT"])
            .rng(rng);
        let scores = |sweep: Sweep| {
            simulator.sweep(&sweep).map(|results| (bits(&results.values), results.report.seed))
        };
        for (noise, distinct) in [(NoiseMode::Shared, 1), (NoiseMode::Fresh, 10)] {
            let sweep = sweep.clone().noise(noise);
            let (first, picked) = scores(sweep.clone())?;
            assert_eq!(first.iter().collect::<std::collections::HashSet<_>>().len(), distinct);
            assert_eq!(first, scores(sweep.clone().seed(picked))?.0);
            assert_ne!(first, scores(sweep)?.0);
        }
    }
    Ok(())
}

fn draws_of(target: Target, rng: Rng, algorithm: Algorithm) -> psyforge::Result<Vec<f64>> {
    let normal = NormalDist::new().random_state(RandomState::new().algorithm(algorithm));
    let model = alone(TransferMechanism::new("layer").input_shapes(5).noise(normal));
    let sweep = Sweep::new(Inputs::new())
        .trials(2)
        .grid("slope", [1.0, 1.0])
        .estimates(3)
        .seed(2026)
        .noise(NoiseMode::Fresh)
        .rng(rng);
    // Point 1, estimate 2, trial 1.
    Ok(target.compile(&model)?.sweep(&sweep)?.values.iter().skip(55).copied().collect())
}

// From `streams.py`, which follows the manual with NumPy alone.
const FAST: [f64; 5] =
    [-0.909065618312073, 0.6255420203967559, -0.07412984652740989, 1.075746823224081, 0.4198480306156853];
const TWISTER: [f64; 5] =
    [-2.3418759007475125, 1.8275057450541545, 0.9183228233958555, -0.813866829644791, 1.0848018433511364];
const PHILOX: [f64; 5] =
    [0.5673788327227065, 0.10558693381184495, -0.1911352320638506, -1.0374196916520206, 0.06714446694165997];

fn fast_streams_are_as_documented(target: Target) -> Outcome {
    target.assert_close(&draws_of(target, Rng::Fast, Algorithm::Mt19937)?, &FAST);
    Ok(())
}

fn exact_sweeps_are_seeded_as_documented(target: Target) -> Outcome {
    target.assert_close(&draws_of(target, Rng::Exact, Algorithm::Mt19937)?, &TWISTER);
    target.assert_close(&draws_of(target, Rng::Exact, Algorithm::Philox)?, &PHILOX);
    Ok(())
}

fn a_seeded_run_is_the_first_estimate_of_a_sweep(target: Target) -> Outcome {
    let (model, inputs) = (diffusion(1.0, 0.1), given("decision", [0.5; 4]));
    for rng in [Rng::Fast, Rng::Exact] {
        let mut simulator = model.compile(target.options().rng(rng).seed(8))?;
        let run = bits(&simulator.run(&inputs)?.values);
        assert_eq!(run, bits(&simulator.sweep(&Sweep::new(inputs.clone()))?.values));
        assert_ne!(run, bits(&model.compile(target.options().rng(rng))?.run(&inputs)?.values));
    }
    Ok(())
}

fn a_sweep_can_use_the_models_own_streams(target: Target) -> Outcome {
    let (model, inputs) = (psyforge::models::ddm::model()?, psyforge::models::ddm::inputs());
    let mut simulator = target.compile(&model)?;
    let sweep = Sweep::new(inputs.clone()).grid("threshold", [0.4, 0.4]).rng(Rng::Own);
    assert_eq!(bits(&simulator.sweep(&sweep)?.values), bits(&simulator.run(&inputs)?.values).repeat(2));
    assert_mentions(&refusal(simulator.sweep(&sweep.estimates(2))), &["own", "estimates"]);
    Ok(())
}

fn a_modulated_seed_changes_a_fast_stream(target: Target) -> Outcome {
    let signal = ControlSignal::new("seed", ["draw.seed"]).modulation(Modulation::Override);
    let model = Composition::new("model")
        .node(ControlMechanism::new("seeder").control_signals([signal]))
        .node(ProcessingMechanism::new("draw").function(NormalDist::new()))
        .build()?;
    let simulator = target.compile(&model)?;
    let draw = |seed| {
        simulator.sweep(&Sweep::new(given("seeder", [seed])).seed(1)).map(|results| bits(&results.values))
    };
    assert_eq!(draw(4.0)?, draw(4.7)?);
    assert_ne!(draw(4.0)?, draw(5.0)?);
    Ok(())
}

fn a_reset_draws_alike_wherever_a_launch_ends(target: Target) -> Outcome {
    let signal = ControlSignal::new("seed", ["layer.seed"]).modulation(Modulation::Override);
    let layer = RecurrentTransferMechanism::new("layer")
        .function(GaussianDistort::new())
        .auto(1.0)
        .integrator_mode(true)
        .reset_stateful_function_when(AtTrialStart::new());
    let seeder = ControlMechanism::new("seeder").control_signals([signal]);
    let model = Composition::new("model").node(seeder).node(layer).build()?;
    let run = |chunk| {
        let options = target.options().rng(Rng::Fast).chunk(chunk);
        model.compile(options)?.run(&given("seeder", [3.0, 4.0, 5.0])).map(|run| bits(&run.values))
    };
    assert_eq!(run(1)?, run(3)?);
    Ok(())
}

fn two_nodes_draw_from_one_stream_in_turn(target: Target) -> Outcome {
    let follower = UniformDist::new().random_state(RandomState::new().stream_of("a.function"));
    let model = Composition::new("model")
        .node(ProcessingMechanism::new("b").function(follower))
        .node(ProcessingMechanism::new("a").function(UniformDist::new().seed(1)))
        .outputs(["a", "b"]);
    let run = target.compile(&model.build()?)?.run_with(&Run::new(Inputs::new()).trials(2))?;
    // NumPy's `RandomState([1])` gives these.
    target.assert_close(&run.values, &[0.134364244112, 0.847433736937, 0.763774618977, 0.255069025739]);
    Ok(())
}
