//! Traces of ports, state and parameters.

use psyforge::Error;
use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, diffusion, given};
use crate::target::{Target, assert_mentions, bits, refusal};

crate::checks! {
    a_trace_has_each_step_and_changes_no_result,
    a_stride_keeps_the_last_step_of_each_trial,
    passes_inputs_and_modulated_parameters_are_traced,
    a_trace_of_a_wide_layer_spans_several_windows,
    a_flag_keeps_the_trace_that_led_to_it,
    bad_traces_are_refused,
}

fn a_trace_has_each_step_and_changes_no_result(target: Target) -> Outcome {
    let run = Run::new(given("decision", [1.0, -2.0]));
    let traced = run.clone().trace(["decision.previous_value", "decision.RESPONSE_TIME", "previous_time"]);
    let traces = target.compile(&diffusion(0.0, 0.25))?.run_with(&traced)?.traces;
    assert_eq!(
        (&traces[0].trials[..], &traces[0].steps[..]),
        (&[0, 0, 0, 0, 1, 1][..], &[0, 1, 2, 3, 0, 1][..])
    );
    target.assert_close(&traces[0].values, &[0.25, 0.5, 0.75, 1.0, -0.5, -1.0]);
    for time in &traces[1..] {
        target.assert_close(&time.values, &[0.25, 0.5, 0.75, 1.0, 0.25, 0.5]);
    }

    let noisy = diffusion(1.0, 0.01);
    let [plain, traced] = [run, traced].map(|run| target.compile(&noisy)?.run_with(&run.trials(40)));
    assert_eq!(bits(&plain?.values), bits(&traced?.values));
    Ok(())
}

fn a_stride_keeps_the_last_step_of_each_trial(target: Target) -> Outcome {
    let run = Run::new(given("decision", [1.0, 2.0, 4.0])).trace(["decision.value[0]"]).stride(3);
    let mut simulator = target.compile(&diffusion(0.0, 0.125))?;
    let trace = simulator.run_with(&run)?.traces.remove(0);
    assert_eq!(trace.steps, [0, 3, 6, 7, 0, 3, 0, 1]);
    target.assert_close(&trace.values, &[0.125, 0.5, 0.875, 1.0, 0.25, 1.0, 0.5, 1.0]);
    assert_eq!(simulator.run_with(&run.every(Every::Trial).stride(2))?.traces[0].trials, [0, 2]);
    Ok(())
}

fn passes_inputs_and_modulated_parameters_are_traced(target: Target) -> Outcome {
    let model = Model::parse(
        r#"
        format = 2
        name = "ramp"
        termination = { type = "AfterNPasses", n = 3 }
        projections = [
            { sender = "counter", receiver = "control" },
            { sender = "counter", receiver = "late", matrix = [[2.0]] },
        ]
        [[nodes]]
        type = "IntegratorMechanism"
        name = "counter"
        function = "SimpleIntegrator"
        [[nodes]]
        type = "ControlMechanism"
        name = "control"
        control_signals = [{ name = "gain", modulates = ["late.slope"] }]
        [[nodes]]
        type = "TransferMechanism"
        name = "late"
        input_ports = [{ name = "drive" }]
        condition = { type = "AfterPass", n = 0 }
        "#,
        Syntax::Toml,
    )?;
    let run = Run::new(given("counter", [1.0, 1.0])).trace(["counter", "late.drive", "late.slope"]);
    let traces = target.compile(&model)?.run_with(&run.every(Every::Pass))?.traces;
    assert_eq!(traces[0].steps, [0, 1, 2, 0, 1, 2]);
    target.assert_close(&traces[0].values, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    // `late` sits out the first pass of each trial, and so keeps its last input and slope.
    target.assert_close(&traces[1].values, &[0.0, 4.0, 6.0, 6.0, 10.0, 12.0]);
    target.assert_close(&traces[2].values, &[1.0, 2.0, 3.0, 3.0, 5.0, 6.0]);
    Ok(())
}

fn a_trace_of_a_wide_layer_spans_several_windows(target: Target) -> Outcome {
    const UNITS: usize = 300;
    let model = alone(IntegratorMechanism::new("sum").input_shapes(UNITS).function(SimpleIntegrator::new()));
    let row: Vec<f64> = (0..UNITS).map(|unit| unit as f64).collect();
    let run = Run::new(Inputs::new().with("sum", vec![row.clone()])).trials(40).trace(["sum"]);
    let expected: Vec<f64> =
        (1..=40).flat_map(|trial| row.iter().map(move |x| f64::from(trial) * x)).collect();
    target.assert_close(&target.compile(&model)?.run_with(&run)?.traces[0].values, &expected);
    Ok(())
}

fn a_flag_keeps_the_trace_that_led_to_it(target: Target) -> Outcome {
    let mut simulator = diffusion(0.0, 0.25).compile(target.options().step_limit(8))?;
    let run = Run::new(given("decision", [2.0, 0.25])).trace(["decision.previous_value"]);
    let Err(Error::Flagged { completed, .. }) = simulator.run_with(&run) else {
        return Err("no flag".into());
    };
    assert_eq!(completed.values.nrows(), 1);
    assert_eq!(completed.traces[0].trials[..10], [0, 0, 1, 1, 1, 1, 1, 1, 1, 1]);
    Ok(())
}

fn bad_traces_are_refused(target: Target) -> Outcome {
    let (mut simulator, run) = (target.compile(&diffusion(0.0, 0.25))?, Run::new(given("decision", [1.0])));
    let cases = [
        (run.clone().trace(["decision.previous_valeu"]), "previous_value"),
        (run.clone().trace(["decision.value[2]"]), "has 2 numbers"),
        (run.clone().trace(["decision", "decision.DECISION_OUTCOME"]), "twice"),
        (run.clone().trace(["decision"]).stride(0), "at least 1"),
        (run.every(Every::Pass), "need `trace`"),
    ];
    for (run, mention) in cases {
        assert_mentions(&refusal(simulator.run_with(&run)), &[mention]);
    }
    Ok(())
}
