//! Simulations that cannot give a valid result are flagged, and spoil nothing else.

use psyforge::prelude::*;
use psyforge::{DEFAULT_STEP_LIMIT, Error, Flag, FlagKind, RunResults};

use crate::Outcome;
use crate::subjects::{alone, diffusion, formula, given};
use crate::target::{Target, assert_mentions, bits, refusal};

crate::checks! {
    a_mechanism_that_never_finishes_stops_at_the_default_limit,
    the_step_limit_is_exact_and_adjustable,
    a_trial_that_never_ends_stops_at_the_limit,
    nested_fixed_schedules_stop_at_the_limit,
    a_flagged_run_keeps_its_earlier_trials_and_the_old_state,
    a_flagged_point_leaves_the_rest_whole,
    flagged_estimates_stay_out_of_means_and_searches,
    a_nan_never_becomes_a_decision,
    modulation_out_of_range_is_flagged,
    a_clip_swept_out_of_order_is_flagged,
    an_index_out_of_range_is_flagged,
}

#[track_caller]
fn flagged(outcome: psyforge::Result<RunResults>) -> (Flag, RunResults) {
    match outcome {
        Err(Error::Flagged { flag, completed }) => (*flag, *completed),
        other => panic!("not flagged: {other:?}"),
    }
}

fn a_mechanism_that_never_finishes_stops_at_the_default_limit(target: Target) -> Outcome {
    let (flag, _) = flagged(target.compile(&diffusion(0.0, 0.01))?.run(&given("decision", [0.0])));
    assert_eq!((flag.kind, flag.subject.as_str(), flag.trial), (FlagKind::StepLimit, "decision", 0));
    assert_mentions(&flag.to_string(), &["`decision`", &DEFAULT_STEP_LIMIT.to_string(), "trial 0"]);
    Ok(())
}

fn the_step_limit_is_exact_and_adjustable(target: Target) -> Outcome {
    // With a drift of 0.8, this takes 10 steps. The fast generator unrolls them by four.
    let (model, inputs) = (diffusion(0.0, 0.125), given("decision", [0.8125]));
    for rng in [Rng::Exact, Rng::Fast] {
        let run = |limit| model.compile(target.options().rng(rng).step_limit(limit))?.run(&inputs);
        target.assert_close(&run(10)?.values, &[1.0, 1.25]);
        assert_mentions(&flagged(run(9)).0.to_string(), &["step limit of 9"]);
        assert_mentions(&refusal(run(0)), &["step limit", "not 0"]);
        assert_mentions(&refusal(run(u32::MAX)), &["step limit"]);
    }
    Ok(())
}

fn a_trial_that_never_ends_stops_at_the_limit(target: Target) -> Outcome {
    let race = LCAMechanism::new("race").input_shapes(2).termination_threshold(1.5);
    let stepwise = Composition::new("model")
        .node(race.clone().execute_until_finished(false))
        .termination(WhenFinished::new("race"));
    let options = target.options().step_limit(500);
    let (flag, _) = flagged(stepwise.build()?.compile(options.clone())?.run(&Inputs::new()));
    assert_mentions(&flag.to_string(), &["`model`", "WhenFinished", "500"]);
    let (flag, _) = flagged(alone(race).compile(options)?.run(&Inputs::new()));
    assert_eq!((flag.kind, flag.subject.as_str()), (FlagKind::StepLimit, "race"));
    Ok(())
}

fn nested_fixed_schedules_stop_at_the_limit(target: Target) -> Outcome {
    let repeat = |node: Node| Composition::new("loop").node(node).termination(AfterNPasses::new(200));
    let innermost = repeat(IntegratorMechanism::new("average").into());
    let model = (0..5).fold(innermost, |inner, _| repeat(inner.into())).build()?;
    let (flag, _) = flagged(model.compile(target.options().step_limit(5000))?.run(&Inputs::new()));
    assert_mentions(&flag.to_string(), &["AfterNPasses", "5000"]);
    Ok(())
}

fn a_flagged_run_keeps_its_earlier_trials_and_the_old_state(target: Target) -> Outcome {
    let model = Composition::new("model")
        .node(IntegratorMechanism::new("sum").function(SimpleIntegrator::new()))
        .node(ProcessingMechanism::new("root").function(UserDefinedFunction::new("sqrt(variable)")))
        .connect("sum", "root");
    let mut simulator = model.build()?.compile(target.options().chunk(2))?;
    let (flag, completed) = flagged(simulator.run(&given("sum", [1.0, 3.0, 5.0, -10.0, 20.0])));
    assert_eq!((flag.kind, flag.subject.as_str(), flag.trial), (FlagKind::NotFinite, "root.OutputPort-0", 3));
    target.assert_close(&completed.values, &[1.0, 2.0, 3.0]);
    target.assert_close(&simulator.run(&given("sum", [16.0]))?.values, &[4.0]);
    Ok(())
}

fn a_flagged_point_leaves_the_rest_whole(target: Target) -> Outcome {
    let simulator = diffusion(1.0, 0.1).compile(target.options().step_limit(2000))?;
    let sweep = |thresholds: &[f64]| {
        Sweep::new(given("decision", [0.0, 0.1])).grid("threshold", thresholds.to_vec()).estimates(20).seed(4)
    };
    let spoilt = simulator.sweep(&sweep(&[-1.0, 1.0, 1e6, f64::NAN, 0.5, f64::INFINITY]))?;
    let points: Vec<Vec<f64>> =
        spoilt.values.outer_iter().map(|point| point.iter().copied().collect()).collect();
    assert_eq!(bits(points[1].iter().chain(&points[4])), bits(&simulator.sweep(&sweep(&[1.0, 0.5]))?.values));
    assert!([0, 2, 3, 5].iter().all(|&point| points[point].iter().all(|value| value.is_nan())));
    assert_eq!((spoilt.report.flagged, spoilt.flagged.sum()), (80, 80));

    let causes: Vec<_> = spoilt.report.flags.iter().map(|flag| (flag.kind, flag.subject.as_str())).collect();
    let invalid = (FlagKind::InvalidParameter, "decision.function.threshold");
    assert_eq!(causes, [invalid, (FlagKind::StepLimit, "decision"), invalid, invalid]);
    assert_mentions(&spoilt.report.flags[0].to_string(), &["at least 0", "threshold = -1"]);
    Ok(())
}

fn flagged_estimates_stay_out_of_means_and_searches(target: Target) -> Outcome {
    // Within 15 steps nearly every walk meets a bound at 0.1, but only some meet one at 1.5.
    let simulator = diffusion(1.0, 0.1).compile(target.options().step_limit(15))?;
    let goal = Goal::maximize("decision.RESPONSE_TIME");
    for estimates in [100, 600] {
        let sweep = Sweep::new(given("decision", [0.0]))
            .grid("threshold", [1.5, 0.1, -1.0])
            .estimates(estimates)
            .seed(6);
        let (reduced, skipping) = (sweep.clone().reduce(Reduction::Mean), sweep.clone().skip_flagged(true));
        let (raw, means) = (simulator.sweep(&sweep)?, simulator.sweep(&reduced.clone().skip_flagged(true))?);
        let lacks_mean =
            simulator.sweep(&reduced)?.values.iter().map(|mean| mean.is_nan()).collect::<Vec<_>>();
        assert_eq!(lacks_mean, [true, true, false, false, true, true]);
        let slowest = simulator.search(&skipping, &goal)?;
        assert_eq!((slowest.index, slowest.score), (0, means.values[[0, 0, 1]]));
        let times = raw.get("decision.RESPONSE_TIME")?;
        let sound: Vec<f64> =
            times.iter().take(estimates as usize).copied().filter(|time| !time.is_nan()).collect();
        let left_out = estimates as u32 - sound.len() as u32;
        assert!(left_out > 0 && !sound.is_empty());
        assert_eq!(means.flagged.iter().copied().collect::<Vec<_>>(), [left_out, 0, estimates as u32]);
        target.assert_close([&means.values[[0, 0, 1]]], &[sound.iter().sum::<f64>() / sound.len() as f64]);
        assert!(means.values[[2, 0, 1]].is_nan());

        let best = simulator.search(&sweep, &goal)?;
        assert_eq!((best.index, best.report.flagged), (1, u64::from(left_out) + estimates));
    }
    let hopeless = simulator.search(&Sweep::new(given("decision", [0.0])).grid("threshold", [-1.0]), &goal);
    assert!(matches!(hopeless, Err(Error::NoValidPoint(report)) if report.flagged == 1));
    Ok(())
}

fn a_nan_never_becomes_a_decision(target: Target) -> Outcome {
    let outcome = ["DECISION_OUTCOME"];
    let deciders: [Node; 3] = [
        DDM::new("decider").function(DriftDiffusionIntegrator::new()).output_ports(outcome).into(),
        DDM::new("decider").output_ports(outcome).into(),
        LCAMechanism::new("decider")
            .input_shapes(2)
            .termination_threshold(0.6)
            .output_ports(["RESULT", "DECISION_INDEX"])
            .into(),
    ];
    for decider in deciders {
        let source = ProcessingMechanism::new("source").function(UserDefinedFunction::new("log(variable)"));
        let model =
            Composition::new("model").node(source).node(decider).connect("source", "decider").build()?;
        let (flag, _) =
            flagged(model.compile(target.options().step_limit(1000))?.run(&given("source", [-1.0])));
        assert_eq!((flag.kind, flag.subject.as_str()), (FlagKind::NotFinite, "decider"));
    }
    Ok(())
}

fn modulation_out_of_range_is_flagged(target: Target) -> Outcome {
    let model = Composition::new("model")
        .node(ControlMechanism::new("caution").control_signals([ControlSignal::new("gain", ["threshold"])]))
        .node(DDM::new("decision"))
        .build()?;
    let (flag, completed) = flagged(target.compile(&model)?.run(&given("caution", [2.0, -1.0])));
    assert_eq!(
        (flag.kind, flag.subject.as_str(), flag.trial),
        (FlagKind::InvalidParameter, "decision.function.threshold", 1)
    );
    assert_eq!(completed.values[[0, 0]].abs(), 2.0);
    Ok(())
}

fn a_clip_swept_out_of_order_is_flagged(target: Target) -> Outcome {
    let simulator = target.compile(&alone(TransferMechanism::new("layer").clip([0.0, 1.0])))?;
    let results = simulator.sweep(&Sweep::new(given("layer", [0.0])).grid("clip[0]", [0.5, 2.0]))?;
    target.assert_close(results.values.first(), &[0.5]);
    assert_eq!(results.report.flagged, 1);
    assert_mentions(&results.report.flags[0].to_string(), &["layer.clip", "clip[0] = 2"]);
    Ok(())
}

fn an_index_out_of_range_is_flagged(target: Target) -> Outcome {
    let lookup = "i = variable[0][0]; table = [10, 20, 30]; table[i] if i < 5 else 0";
    let mut simulator = target.compile(&formula(UserDefinedFunction::new(lookup)))?;
    target.assert_close(&simulator.run(&given("f", [2.0, -3.0, 7.0]))?.values, &[30.0, 10.0, 0.0]);
    for index in [3.0, -4.0, 0.5] {
        assert_eq!(flagged(simulator.run(&given("f", [index]))).0.kind, FlagKind::IndexOutOfRange);
    }
    Ok(())
}
