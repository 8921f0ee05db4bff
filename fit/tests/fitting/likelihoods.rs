//! What a likelihood is worth.

use std::f64::consts::PI;

use psyforge_core::library::{
    Composition, DDM, DriftDiffusionAnalytical, IntegratorMechanism, ProcessingMechanism, SimpleIntegrator,
};
use psyforge_fit::{Fitter, Likelihood, Observation, Problem};
use psyforge_formats::Table;
use psyforge_runtime::{Compile, DeviceSpec, Options};

use crate::{ANALYTIC, assert_near, assert_refused, deciding, likelihood, model, problem};

/// Of either bound, for a driftless diffusion from midway between -1 and 1 with noise 1.
fn driftless_density(time: f64) -> f64 {
    let term = |k: f64| k * (k * PI / 2.0).sin() * (-k * k * PI * PI * time / 8.0).exp();
    (1..200).map(f64::from).map(term).sum::<f64>() * PI / 4.0
}

#[test]
fn an_analytic_diffusion_has_its_exact_density() {
    let exact = likelihood(&model(ANALYTIC), "x,choice,rt\n0,1,0.4\n0,0,1.3\n0,1,5\n", &problem()).unwrap();
    assert!(exact.is_exact() && !exact.is_sequential() && exact.conditions() == 1);
    for (log, time) in exact.pointwise(&[]).unwrap().into_iter().zip([0.1, 1.0, 4.7]) {
        assert_near(log, driftless_density(time).ln(), 1e-10);
    }
}

#[test]
fn a_simulated_density_agrees_with_the_exact_one() {
    let diffusion = deciding("type = 'GeneralizedDiffusion', time_step_size = 0.002");
    let data = "x,choice,rt\n0,1,0.25\n0,0,0.5\n0,1,1\n0,0,1.8\n";
    let simulated = likelihood(&diffusion, data, &problem().estimates(100_000).bandwidth(0.04)).unwrap();
    for (log, time) in simulated.pointwise(&[]).unwrap().into_iter().zip([0.25, 0.5, 1.0, 1.8]) {
        assert_near(log, driftless_density(time).ln(), 0.07);
    }
}

#[test]
fn an_omission_is_scored_by_the_chance_of_no_response() {
    let chance = |model, problem: Problem| {
        likelihood(&model, "x,choice,rt\n0,,\n0,1,0.98\n", &problem).unwrap().pointwise(&[]).unwrap()
    };
    let exact = chance(model(ANALYTIC), problem().fixed("non_decision_time", 0.0).deadline(1.0));
    assert_near(exact[0].exp(), 0.3708, 5e-5);

    let (function, simulated) =
        ("type = 'GeneralizedDiffusion'", problem().estimates(40_000).bandwidth(0.05));
    for logs in [
        chance(deciding(function), simulated.clone().deadline(1.0)),
        chance(deciding(&format!("{function}, deadline = 1")), simulated),
    ] {
        assert_near(logs[0].exp(), 0.3708, 0.01);
        // Just before the deadline, the density does not sag.
        assert_near(logs[1], driftless_density(0.98).ln(), 0.1);
    }
}

#[test]
fn a_response_before_the_non_decision_time_is_a_lapse_or_impossible() {
    let data = "x,choice,rt\n1,1,0.8\n1,1,0.1\n";
    for model in [model(ANALYTIC), deciding("type = 'GeneralizedDiffusion', non_decision_time = 0.3")] {
        let lapsing =
            likelihood(&model, data, &problem().estimates(2000).lapse(0.02).lapse_range(0.0, 2.0)).unwrap();
        assert_near(lapsing.pointwise(&[]).unwrap()[1], -5.2983, 5e-5);

        let strict = likelihood(&model, data, &problem().estimates(2000)).unwrap();
        assert_eq!(strict.evaluate(&[vec![]]).unwrap(), [f64::NEG_INFINITY]);
        assert_refused(Fitter::new().fit(&strict), &["row 3", "0.1 s", "lapses"]);
    }
}

#[test]
fn choices_alone_are_scored_by_their_chances() {
    let race = model(
        "type = 'ProcessingMechanism', input_shapes = 4, function = { type = 'RacingDiffusion', time_step_size = 0.01 }",
    );
    let problem = Problem::new().input("decision", ["x"; 4]).choice("DECISION_OUTCOME", "choice").seed(1);
    let logs = likelihood(&race, "x,choice\n2,0\n2,1\n2,2\n2,3\n", &problem).unwrap().pointwise(&[]).unwrap();
    logs.iter().for_each(|log| assert_near(log.exp(), 0.25, 0.015));
    assert_near(logs.iter().map(|log| log.exp()).sum(), 1.0, 1e-12);
}

#[test]
fn state_carries_through_masked_trials_until_a_restart() {
    // The drift is the running sum of the inputs, and relays pass the responses on.
    let decision =
        DDM::new("decision").function(DriftDiffusionAnalytical::new().noise(1.0).non_decision_time(0.3));
    let summing = Composition::new("m")
        .node(IntegratorMechanism::new("sum").function(SimpleIntegrator::new()))
        .node(decision.output_ports(["DECISION_OUTCOME", "RESPONSE_TIME"]))
        .node(ProcessingMechanism::new("relay"))
        .connect("sum", "decision")
        .connect("decision.RESPONSE_TIME", "relay")
        .build()
        .unwrap();
    let data = "step,x,choice,rt,block\n1,1,1,0.9,a\n1,2,1,9,a\n-0.5,1.5,0,0.7,a\n1,1,1,0.6,b\n";
    let stepping =
        Problem::new().input("sum", ["step"]).choice("DECISION_OUTCOME", "choice").rt("relay", "rt");
    let sequence = likelihood(&summing, data, &stepping.clone().mask("rt > 5").restart("block")).unwrap();
    let direct = likelihood(&model(ANALYTIC), data, &problem().mask("rt > 5")).unwrap();
    assert!(sequence.is_sequential() && sequence.is_exact());
    // The two add their trials in different orders, so only the trials themselves have the same bits.
    let logs = |of: &Likelihood| of.pointwise(&[]).unwrap().into_iter().map(f64::to_bits).collect::<Vec<_>>();
    assert_eq!(logs(&sequence), logs(&direct));

    // A trial that is dropped for its time still happened.
    let filtered = likelihood(&summing, data, &stepping.clone().filter("rt <= 5").restart("block")).unwrap();
    assert_eq!(logs(&filtered), logs(&direct));
    let cut = likelihood(&summing, data, &stepping.clone().filter("x != 2")).unwrap();
    assert!(cut.warnings()[0].contains("cuts row 3"));
    assert_refused(likelihood(&summing, data, &stepping.fixed("relay.slope", 2.0)), &["only a mean time"]);
}

#[test]
fn a_parameter_is_the_same_whether_fixed_free_or_read_from_a_column() {
    let (model, data) =
        (model(ANALYTIC), "x,choice,rt,bound,pace\n1,1,0.8,0.5,fast\n1,0,0.9,1.5,slow\n1,1,0.6,0.5,fast\n");
    let logs = |problem: Problem, point: &[f64]| {
        likelihood(&model, data, &problem).unwrap().pointwise(point).unwrap()
    };
    let [low, high] = [0.5, 1.5].map(|threshold| logs(problem().fixed("threshold", threshold), &[]));
    let by_pace = problem().free("threshold", 0.1, 2.0).depends_on("decision.threshold", "pace");
    assert_eq!(logs(problem().column("threshold", "bound"), &[]), [low[0], high[1], low[2]]);
    assert_eq!(logs(by_pace, &[0.5, 1.5]), [low[0], high[1], low[2]]);
    assert_eq!(logs(problem().free("lapse", 0.0, 1.0), &[0.1]), logs(problem().lapse(0.1), &[]));
}

#[test]
fn no_bit_depends_on_the_device_or_on_how_work_is_split() {
    let model = deciding("type = 'GeneralizedDiffusion', time_step_size = 0.05");
    let problem = problem().free("threshold", 0.0, 2.0).lapse(0.05).estimates(1100);
    let points = [vec![0.8], vec![0.0], vec![0.5], vec![0.8]];
    let values = |options: Options, rows: &str| {
        let table = Table::parse(&format!("x,choice,rt\n{rows}"), &["choice"]).unwrap();
        Likelihood::new(model.compile(options).unwrap(), table, &problem).unwrap().evaluate(&points).unwrap()
    };
    let usual = values(Options::new(), "1,1,0.5\n2,0,0.3\n");
    assert!(usual[0] == usual[3] && usual[0] != usual[2] && usual[1] == f64::NEG_INFINITY);
    assert_eq!(values(Options::new().device(DeviceSpec::Host), "1,1,0.5\n2,0,0.3\n"), usual);
    assert_eq!(values(Options::new().chunk(300).threads(1).lanes(4), "2,0,0.3\n1,1,0.5\n"), usual);
}

#[test]
fn simulated_data_has_the_models_accuracy_and_mean_time() {
    let data = format!("x,choice,rt\n{}", "1,1,1\n".repeat(4000));
    let simulated = likelihood(&model(ANALYTIC), &data, &problem()).unwrap().simulate(&[], 5).unwrap();
    let mean = |of: fn(usize, f64) -> f64| {
        let value = |observation: &Observation| match *observation {
            Observation::Response { choice, time: Some(time) } => of(choice, time),
            _ => f64::NAN,
        };
        simulated.iter().map(value).sum::<f64>() / 4000.0
    };
    assert_near(mean(|choice, _| choice as f64), 1.0 / (1.0 + (-2f64).exp()), 0.02);
    assert_near(mean(|_, time| time), 0.3 + 1f64.tanh(), 0.03);
}
