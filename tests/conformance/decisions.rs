//! Decision models, against arithmetic and closed forms.

use std::f64::consts::PI;

use psyforge::ndarray::Axis;
use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, given};
use crate::target::{Target, assert_mentions};

crate::checks! {
    a_collapsing_bound_meets_the_evidence,
    a_leak_slows_the_approach,
    a_response_at_the_deadline_counts_and_a_later_one_is_omitted,
    omissions_are_as_likely_as_the_series_says,
    a_coarse_step_misses_no_crossing,
    a_start_beside_a_bound_escapes_as_seldom_as_it_should,
    a_varying_drift_and_start_mix_the_closed_form,
    the_first_accumulator_to_its_own_bound_wins,
    a_race_of_one_has_the_mean_of_walds_distribution,
    ballistic_choices_follow_the_normal_distribution,
    a_stated_drift_is_followed_to_second_order,
    a_beta_start_and_a_normal_delay_have_their_moments,
    truncated_drifts_always_arrive,
    impossible_values_never_become_data,
}

/// A statistic may be this many standard errors off. By chance, that happens once in a million tests.
const SIGMAS: f64 = 4.9;

fn decision(function: impl Into<Function>, units: usize) -> Model {
    alone(ProcessingMechanism::new("decision").input_shapes(units).function(function))
}

fn noiseless() -> GeneralizedDiffusion {
    GeneralizedDiffusion::new().noise(0.0).time_step_size(0.125)
}

fn run(target: Target, function: GeneralizedDiffusion, drifts: &[f64]) -> psyforge::Result<Vec<f64>> {
    let run =
        target.compile(&decision(function, 1))?.run(&Inputs::new().with("decision", drifts.to_vec()))?;
    Ok(run.values.into_iter().collect())
}

/// Checks the mean of each port over many estimates of one trial.
fn assert_means(target: Target, model: &Model, row: &[f64], expected: &[(&str, f64)]) -> Outcome {
    let (inputs, estimates) = (Inputs::new().with("decision", vec![row.to_vec()]), target.estimates());
    let sweep =
        Sweep::new(inputs).estimates(estimates).seed(3).outputs(expected.iter().map(|(port, _)| *port));
    let values = target.compile(model)?.sweep(&sweep)?.values;
    let (means, deviations) =
        (values.mean_axis(Axis(0)).ok_or("no estimates")?, values.std_axis(Axis(0), 1.0));
    for ((mean, deviation), (port, expected)) in means.iter().zip(&deviations).zip(expected) {
        let error = deviation / (estimates as f64).sqrt();
        assert!((mean - expected).abs() < SIGMAS * error, "{port}: {mean} ± {error}, not {expected}");
    }
    Ok(())
}

/// The mean of a function over an interval, by the midpoint rule.
fn mean_over(low: f64, high: f64, function: impl Fn(f64) -> f64) -> f64 {
    (0..400).map(|slice| function(low + (high - low) * (f64::from(slice) + 0.5) / 400.0)).sum::<f64>() / 400.0
}

/// The mean of a function of a standard normal, counting only those from `low` up.
fn mean_above(low: f64, function: impl Fn(f64) -> f64) -> f64 {
    (8.0 - low) * mean_over(low, 8.0, |z| function(z) * (-z * z / 2.0).exp() / (2.0 * PI).sqrt())
}

fn a_collapsing_bound_meets_the_evidence(target: Target) -> Outcome {
    let trials = run(target, noiseless().bound("1 - t"), &[1.0, -3.0])?;
    target.assert_close(&trials, &[1.0, 0.5, 0.0, 0.5, 0.0, 0.25, 0.0, -0.75]);

    let model = decision(noiseless().bound("threshold - speed * t").parameters([("speed", 0.0)]), 1);
    let sweep = Sweep::new(given("decision", [1.0])).grid("threshold", [1.0, 2.0]).grid("speed", [0.0, 3.0]);
    let times = target.compile(&model)?.sweep(&sweep.outputs(["RESPONSE_TIME"]))?.values;
    target.assert_close(&times, &[1.0, 0.25, 2.0, 0.5]);
    Ok(())
}

fn a_leak_slows_the_approach(target: Target) -> Outcome {
    // The evidence is 2 (1 - exp(-t)), which reaches 1 at the log of 2.
    let trials = run(target, noiseless().time_step_size(0.02).leak(1.0).non_decision_time(0.25), &[2.0])?;
    assert!((trials[1] - 0.25 - 2.0_f64.ln()).abs() < 1e-4, "{trials:?}");
    target.assert_close(&[trials[0], trials[2], trials[3]], &[1.0, 0.0, 1.0]);
    Ok(())
}

fn a_response_at_the_deadline_counts_and_a_later_one_is_omitted(target: Target) -> Outcome {
    let walk = noiseless().non_decision_time(0.25);
    let trials = run(target, walk.clone().deadline(1.25), &[-1.0, 0.875, 2.0])?;
    target.assert_close(&trials, &[0.0, 1.25, 0.0, -1.0, -1.0, 1.25, 1.0, 0.875, 1.0, 0.75, 0.0, 1.0]);
    // The deadline falls within the first step.
    let trials = run(target, walk.deadline(0.3), &[100.0, 10.0])?;
    target.assert_close(&trials[..7], &[1.0, 0.26, 0.0, 1.0, -1.0, 0.3, 1.0]);
    Ok(())
}

fn omissions_are_as_likely_as_the_series_says(target: Target) -> Outcome {
    // The chance that a Wiener process stays within ±bound for one second.
    let survival = |bound: f64| -> f64 {
        let term = |k: i32| {
            let odd = f64::from(2 * k + 1);
            (-1.0_f64).powi(k) / odd * (-(odd * PI / bound).powi(2) / 8.0).exp()
        };
        4.0 / PI * (0..20).map(term).sum::<f64>()
    };
    assert!((survival(1.0) - 0.3708).abs() < 5e-5);
    for step in [0.01_f64, 0.002] {
        let model = decision(GeneralizedDiffusion::new().deadline(1.0).time_step_size(step), 1);
        let omitted = survival(1.0);
        let expected = [("OMISSION", omitted), ("DECISION_OUTCOME", (1.0 - omitted) / 2.0 - omitted)];
        assert_means(target, &model, &[0.0], &expected)?;
    }
    Ok(())
}

fn a_coarse_step_misses_no_crossing(target: Target) -> Outcome {
    for (drift, bound, noise) in [(1.0_f64, 0.6, 1.0), (4.0, 0.6, 1.0), (0.2, 0.08, 0.1)] {
        let walk = GeneralizedDiffusion::new().threshold(bound).noise(noise).time_step_size(0.01);
        let strength = drift * bound / (noise * noise);
        let expected = [
            ("RESPONSE_TIME", bound / drift * strength.tanh()),
            ("DECISION_OUTCOME", (1.0 + strength.tanh()) / 2.0),
        ];
        assert_means(target, &decision(walk, 1), &[drift], &expected[..if drift > 1.0 { 1 } else { 2 }])?;
    }
    // Only the second accumulator can win, and a bound that falls at 0.5 adds that to its drift.
    let race = RacingDiffusion::new().noise([0.0, 1.5]).bound("threshold - 0.5 * t").time_step_size(0.01);
    assert_means(target, &decision(race, 2), &[-9.0, 1.5], &[("RESPONSE_TIME", 0.5)])
}

fn a_start_beside_a_bound_escapes_as_seldom_as_it_should(target: Target) -> Outcome {
    let walk = GeneralizedDiffusion::new().threshold(0.6);
    for start in [-0.55_f64, -0.59] {
        let upper = (-2.0 * (start + 0.6)).exp_m1() / (-2.4_f64).exp_m1();
        let expected = [("DECISION_OUTCOME", upper), ("RESPONSE_TIME", 1.2 * upper - 0.6 - start)];
        assert_means(target, &decision(walk.clone().starting_value(start), 1), &[1.0], &expected)?;
    }
    let beyond = run(target, walk.starting_value(0.601), &[-1.0; 20])?;
    target.assert_close(&beyond, &[1.0, 0.0, 0.0, 0.6].repeat(20));
    Ok(())
}

fn a_varying_drift_and_start_mix_the_closed_form(target: Target) -> Outcome {
    const STEP: f64 = 0.004;
    let walk =
        GeneralizedDiffusion::new().drift_sd(1.2).starting_value(-0.2).start_range(1.0).time_step_size(STEP);
    let model = decision(walk.non_decision_time(0.3).non_decision_range(0.4), 1);
    let bound = 1.0;
    let upper =
        |drift: f64, start: f64| (-2.0 * drift * (start + bound)).exp_m1() / (-4.0 * drift * bound).exp_m1();
    let time = |drift: f64, start: f64| (2.0 * bound * upper(drift, start) - bound - start) / drift;
    let mixed = |of: &dyn Fn(f64, f64) -> f64| {
        mean_above(-8.0, |z| mean_over(-0.7, 0.3, |start| of(0.7 + 1.2 * z, start)))
    };
    assert_means(
        target,
        &model,
        &[0.7],
        &[("DECISION_OUTCOME", mixed(&upper)), ("RESPONSE_TIME", 0.3 + mixed(&time))],
    )
}

fn the_first_accumulator_to_its_own_bound_wins(target: Target) -> Outcome {
    let thresholds = [1.0, 3.0, 1.5];
    let race = RacingDiffusion::new().noise(0.0).time_step_size(0.125).threshold(thresholds).deadline(2.0);
    let ballistic = LinearBallisticAccumulator::new().drift_sd(0.0).threshold(thresholds).deadline(2.0);
    let inputs = Inputs::new().with("decision", [[2.0, 4.0, 1.0], [-9.0, 4.0, 6.0], [0.25, 1.0, -1.0]]);
    for function in [Function::from(race), ballistic.into()] {
        let run = Run::new(inputs.clone()).outputs(["DECISION_OUTCOME", "RESPONSE_TIME", "OMISSION"]);
        let values = target.compile(&decision(function, 3))?.run_with(&run)?.values;
        target.assert_close(&values, &[0.0, 0.5, 0.0, 2.0, 0.25, 0.0, -1.0, 2.0, 1.0]);
    }
    Ok(())
}

fn a_race_of_one_has_the_mean_of_walds_distribution(target: Target) -> Outcome {
    let race = RacingDiffusion::new().rate(2.0).starting_value(0.1).start_range(0.4).time_step_size(0.002);
    let distance = 1.0 - 0.3;
    assert_means(target, &decision(race, 1), &[1.0], &[("RESPONSE_TIME", distance / 2.0)])
}

fn ballistic_choices_follow_the_normal_distribution(target: Target) -> Outcome {
    // From equal starts, the higher drift wins if it is positive. If neither is, nothing arrives.
    let below = |z: f64| 1.0 - mean_above(z, |_| 1.0);
    let (second, omitted) = (mean_above(-0.4, |z| below(0.4 + z - 1.0)), below(-1.0) * below(-0.4));
    let model = decision(LinearBallisticAccumulator::new(), 2);
    assert_means(
        target,
        &model,
        &[1.0, 0.4],
        &[("DECISION_OUTCOME", second - omitted), ("OMISSION", omitted)],
    )?;

    // From a start k, it arrives by the deadline if its drift is at least (1 - k) / 0.5.
    let model =
        decision(LinearBallisticAccumulator::new().start_range(0.6).non_decision_time(0.2).deadline(0.7), 1);
    assert_means(
        target,
        &model,
        &[1.0],
        &[("OMISSION", mean_over(0.0, 0.6, |start| below((1.0 - start) / 0.5 - 1.0)))],
    )
}

fn a_stated_drift_is_followed_to_second_order(target: Target) -> Outcome {
    // The evidence is t², and then tan t. A method of first order would be off by half a step or more.
    for (drift, expected) in [("2 * t * variable", 1.0), ("rate + x * x", PI / 4.0)] {
        let time = run(target, noiseless().time_step_size(0.01).drift(drift), &[1.0])?[1];
        assert!((time - expected).abs() < 2e-4, "{drift}: {time}");
    }
    let of_two = decision(noiseless().drift("variable[0][1] - variable[0][0]"), 2);
    let trial = target.compile(&of_two)?.run(&Inputs::new().with("decision", [[3.0, 1.0]]))?;
    target.assert_close(&trial.values, &[0.0, 0.5, 0.0, -1.0]);
    Ok(())
}

fn a_beta_start_and_a_normal_delay_have_their_moments(target: Target) -> Outcome {
    // Without drift, the mean time from x is b² - x². A start with the shape a has a mean square of b² / (2a + 1).
    for shape in [0.8, 3.0] {
        let walk = GeneralizedDiffusion::new().threshold(0.8).start_shape(shape).time_step_size(0.002);
        // A delay with a mean of 0 is cut to the positive half of its distribution.
        let time = 0.64 * (1.0 - 1.0 / (2.0 * shape + 1.0)) + 0.5 / (2.0 * PI).sqrt();
        let expected = [("DECISION_OUTCOME", 0.5), ("RESPONSE_TIME", time)];
        assert_means(target, &decision(walk.non_decision_sd(0.5), 1), &[0.0], &expected)?;
    }
    Ok(())
}

fn truncated_drifts_always_arrive(target: Target) -> Outcome {
    let ballistic = LinearBallisticAccumulator::new().positive_drifts(true);
    // The deadline is missed if the drift is below 1.
    let missed = 1.0 - mean_above(1.5, |_| 1.0) / mean_above(0.5, |_| 1.0);
    assert_means(target, &decision(ballistic.clone().deadline(1.0), 1), &[-0.5], &[("OMISSION", missed)])?;
    // Far below 0, a truncated normal is an exponential whose rate is the distance.
    assert_means(target, &decision(ballistic.clone(), 2), &[-1e4, -3e4], &[("DECISION_OUTCOME", 0.25)])?;

    let inputs = Inputs::new().with("decision", [[-1.0, 2.0], [-1.0, 0.0]]);
    let steady = target.compile(&decision(ballistic.drift_sd(0.0), 2))?.run(&inputs)?;
    target.assert_close(&steady.values, &[1.0, 0.5, 0.0, -1.0, 0.0, 1.0]);
    Ok(())
}

fn impossible_values_never_become_data(target: Target) -> Outcome {
    let simulator = target.compile(&decision(GeneralizedDiffusion::new().time_step_size(0.05), 1))?;
    let sweep = Sweep::new(given("decision", [0.0])).grid("threshold", [-1.0, 1.0]).estimates(50).seed(1);
    let results = simulator.sweep(&sweep.outputs(["DECISION_OUTCOME"]))?;
    let outcomes: Vec<f64> = results.values.iter().copied().collect();
    assert!(outcomes[..50].iter().all(|outcome| outcome.is_nan()));
    assert!(outcomes[50..].iter().all(|outcome| [0.0, 1.0].contains(outcome)));
    assert_mentions(&results.report.flags[0].to_string(), &["decision.function.threshold", "above 0"]);

    let error = run(target, noiseless().bound("sqrt(0.3 - t) + 1"), &[1.0]).err().ok_or("a NaN decided")?;
    assert_mentions(&error.to_string(), &["`decision`", "NaN"]);
    Ok(())
}
