//! What enters a mean or wins a search: no omission's stand-in, and no trial after the end of its run.

use psyforge::ndarray::Axis;
use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{alone, given};
use crate::target::{Target, assert_mentions, bits};

crate::checks! {
    a_decisions_means_are_over_those_that_responded,
    a_stand_in_stays_out_of_what_follows_from_it,
    an_omission_cannot_win_a_search,
    an_omission_cannot_win_a_controllers_search,
    a_trials_mean_is_over_the_simulations_that_reached_it,
    a_sweep_starts_a_run_of_its_own,
    stopping_at_the_most_executions_is_counted,
}

/// About half of its trials have no response.
fn hesitant() -> ProcessingMechanism {
    ProcessingMechanism::new("decision")
        .input_shapes(2)
        .function(LinearBallisticAccumulator::new().deadline(1.5))
}

/// Without noise, it takes `1 / rate` and never arrives at a rate below 0.
fn steady() -> ProcessingMechanism {
    ProcessingMechanism::new("decision").function(LinearBallisticAccumulator::new().drift_sd(0.0))
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The mean of each of some ports in one trial: as it is reduced, over all raw results, and over those with a response.
fn means_of(target: Target, model: &Model, ports: &[&str]) -> psyforge::Result<[Vec<f64>; 3]> {
    let inputs = Inputs::new().with("decision", vec![vec![0.2, -0.3]]);
    let sweep =
        Sweep::new(inputs).estimates(700).seed(2).outputs(ports.iter().copied().chain(["decision.OMISSION"]));
    let simulator = target.compile(model)?;
    let (raw, reduced) =
        (simulator.sweep(&sweep)?.values, simulator.sweep(&sweep.reduce(Reduction::Mean))?.values);
    let over = |takes_omissions: bool| {
        let rows = || raw.lanes(Axis(2)).into_iter().filter(|row| takes_omissions || row[ports.len()] == 0.0);
        (0..=ports.len()).map(|column| mean(rows().map(|row| row[column]))).collect()
    };
    Ok([reduced.iter().copied().collect(), over(true), over(false)])
}

fn a_decisions_means_are_over_those_that_responded(target: Target) -> Outcome {
    let own = UserDefinedFunction::new("u = uniform(); [u > 0.8, 9 if u < 0.5 else u, u < 0.5]");
    let own = own.outputs(["DECISION_OUTCOME", "RESPONSE_TIME", "OMISSION"]);
    for node in [hesitant(), ProcessingMechanism::new("decision").input_shapes(2).function(own)] {
        let [reduced, all, responded] =
            means_of(target, &alone(node), &["DECISION_OUTCOME", "RESPONSE_TIME"])?;
        assert!((0.3..0.8).contains(&all[2]) && all[1] > responded[1] + 0.2, "{all:?}");
        target.assert_close(&reduced, &[responded[0], responded[1], all[2]]);
    }
    Ok(())
}

fn a_stand_in_stays_out_of_what_follows_from_it(target: Target) -> Outcome {
    let formula =
        |name: &str, text: &str| ProcessingMechanism::new(name).function(UserDefinedFunction::new(text));
    let model = Composition::new("model")
        .node(hesitant())
        .node(ProcessingMechanism::new("milliseconds").function(Linear::new().slope(1000.0)))
        .node(formula("speed", "1 / variable"))
        .node(
            formula("flipped", "choice = variable[0]; 1 - choice if variable[1][0] > 0 else choice")
                .input_ports(["choice", "time"]),
        )
        .node(formula("reward", "variable == 1"))
        .node(formula("cost", "variable"))
        .connect("decision.RESPONSE_TIME", "milliseconds")
        .connect("milliseconds", "speed")
        .connect("decision.DECISION_OUTCOME", "flipped.choice")
        .connect("decision.RESPONSE_TIME", "flipped.time")
        .connect("decision.DECISION_OUTCOME", "reward")
        .connect("decision.RESPONSE_TIME", "cost")
        .connect("decision.OMISSION", "cost")
        .build()?;
    // The last two can tell an omission, so what they make of it is the model's own.
    let [reduced, all, responded] =
        means_of(target, &model, &["milliseconds", "speed", "flipped", "reward", "cost"])?;
    target.assert_close(&reduced, &[responded[0], responded[1], responded[2], all[3], all[4], all[5]]);
    Ok(())
}

fn an_omission_cannot_win_a_search(target: Target) -> Outcome {
    let (simulator, goal) = (target.compile(&alone(steady()))?, Goal::minimize("RESPONSE_TIME"));
    for estimates in [3, 300] {
        // At each rate but 0, only one of the two trials has a response.
        let sweep = Sweep::new(given("decision", [1.0, -2.0])).estimates(estimates).seed(1);
        let best = simulator.search(&sweep.clone().grid("rate", [0.0, 1.0, -2.0, 3.0]), &goal)?;
        assert_eq!((best.index, best.score), (2, 0.25));
        let hopeless = simulator.search(&sweep.grid("rate", [0.0]), &goal).err().ok_or("an omission won")?;
        assert_mentions(&hopeless.to_string(), &["no valid point", "omission"]);
    }
    Ok(())
}

fn an_omission_cannot_win_a_controllers_search(target: Target) -> Outcome {
    for (samples, estimates, chosen) in
        [([-1.0, 2.0, 4.0], 1, 4.0), ([2.0, 4.0, -1.0], 3, 4.0), ([-3.0, -2.0, -1.0], 1, -3.0)]
    {
        let controller = OptimizationControlMechanism::new("tuner", "decision.RESPONSE_TIME")
            .function(GridSearch::new().direction(Direction::Minimize))
            .control_signals([ControlSignal::new("rate", ["decision.rate"]).allocation_samples(samples)])
            .num_estimates(estimates as usize);
        let model = Composition::new("model")
            .node(steady())
            .controller(controller)
            .controller_mode(ControllerMode::Before);
        let run = target.compile(&model.build()?)?.run(&given("decision", [1.0]))?;
        assert_eq!(run.controllers[0].allocations[[0, 0]], chosen);
    }
    Ok(())
}

/// Adds up its input and some noise, and ends its run when the sum reaches 3.
fn filling(noise: f64) -> Result<Model, psyforge::ModelError> {
    let sum = IntegratorMechanism::new("sum")
        .function(SimpleIntegrator::new().noise(NormalDist::new().standard_deviation(noise)));
    let is_full = Threshold::new("sum", "value", 3.0, Comparison::GreaterOrEqual);
    Composition::new("model").node(sum).run_termination(is_full).build()
}

fn a_trials_mean_is_over_the_simulations_that_reached_it(target: Target) -> Outcome {
    let sweep = Sweep::new(given("sum", [1.0; 4])).grid("sum.function.rate", [1.0, 2.0]).seed(1);
    let raw = target.compile(&filling(0.0)?)?.sweep(&sweep)?.values;
    let written: Vec<String> = raw.iter().map(f64::to_string).collect();
    assert_eq!(written, ["1", "2", "3", "NaN", "2", "4", "NaN", "NaN"]);

    let (simulator, sweep) = (target.compile(&filling(1.0)?)?, sweep.estimates(600));
    let (raw, reduced) = (simulator.sweep(&sweep)?, simulator.sweep(&sweep.clone().reduce(Reduction::Mean))?);
    let reached =
        raw.values.map_axis(Axis(1), |values| values.iter().filter(|value| !value.is_nan()).count() as u32);
    assert_eq!(reduced.counts, Some(reached.clone().remove_axis(Axis(2))));
    assert!(raw.report.flagged == 0 && reached[[0, 0, 0]] == 600 && (1..500).contains(&reached[[0, 3, 0]]));
    let finite = |values: psyforge::ndarray::ArrayViewD<f64>| {
        mean(values.iter().copied().filter(|value| !value.is_nan()))
    };
    let expected = raw.values.map_axis(Axis(1), |values| finite(values.into_dyn()));
    target.assert_close(&reduced.values, &expected.iter().copied().collect::<Vec<_>>());

    let best = simulator.search(&sweep, &Goal::minimize("sum"))?;
    target.assert_close([&best.score], &[finite(raw.values.index_axis(Axis(0), 0))]);
    let chunked =
        filling(1.0)?.compile(target.options().chunk(256))?.sweep(&sweep.reduce(Reduction::Mean))?;
    assert_eq!((bits(&chunked.values), chunked.counts), (bits(&reduced.values), reduced.counts));
    Ok(())
}

fn a_sweep_starts_a_run_of_its_own(target: Target) -> Outcome {
    let text = "format = 2\nname = 'saved'\nnodes = [{ type = 'ProcessingMechanism', name = 'echo' }]\n\
                run_termination = { type = 'AfterNTrials', n = 2 }\nstate = { 'trial in run' = 2 }";
    let (mut simulator, inputs) =
        (target.compile(&Model::parse(text, Syntax::Toml)?)?, given("echo", [5.0, 6.0]));
    target.assert_close(&simulator.sweep(&Sweep::new(inputs.clone()))?.values, &[5.0, 6.0]);
    target.assert_close(&simulator.run(&inputs)?.values, &[5.0, 6.0]);
    Ok(())
}

fn stopping_at_the_most_executions_is_counted(target: Target) -> Outcome {
    let charging =
        UserDefinedFunction::new("charge").state([("charge", 0.0)]).update("charge += variable[0][0]");
    let unit = ProcessingMechanism::new("unit")
        .function(charging.finished_when("charge >= 4"))
        .max_executions_before_finished(4_usize);
    // The first input finishes with the last execution that is allowed, and the other two do not.
    let (mut simulator, inputs) = (target.compile(&alone(unit))?, given("unit", [1.0, 0.5, 0.0]));
    let sweep = Sweep::new(inputs.clone()).estimates(300).reduce(Reduction::Mean);
    assert_mentions(
        &simulator.sweep(&sweep)?.report.warnings.concat(),
        &["`unit` reached `max_executions_before_finished` in 600 trials"],
    );
    assert_mentions(
        &simulator.search(&sweep, &Goal::maximize("unit"))?.report.warnings.concat(),
        &["in 600 trials"],
    );
    assert_mentions(&simulator.run(&inputs)?.warnings.concat(), &["in 2 trials"]);
    assert!(simulator.run(&given("unit", [1.0]))?.warnings.is_empty());
    Ok(())
}
