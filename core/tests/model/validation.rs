//! A wrong model is refused, by component, field and line.

use psyforge_core::library::*;
use psyforge_core::{Model, Syntax, limits};

use crate::{assert_mentions, parse};

const TOML: &str = r#"format = 1
name = "model"

[[nodes]]
type = "TransferMechanism"
name = "cue"

[[nodes]]
type = "DDM"
name = "decision"

[nodes.function]
type = "DriftDiffusionIntegrator"
threshold = 1
noise = 0.1
"#;

const JSON: &str = r#"{"format": 1,
"name": "model",
"nodes": [
  {
    "type": "TransferMechanism",
    "name": "cue"
  },
  {
    "type": "DDM",
    "name": "decision",
    "function":
    {
      "type": "DriftDiffusionIntegrator",
      "threshold": 1,
      "noise": 0.1
}}]}"#;

#[test]
fn both_syntaxes_give_the_component_the_field_and_the_line() {
    assert_eq!(Model::parse(TOML, Syntax::Toml), Model::parse(JSON, Syntax::Json));
    for (right, wrong, subject, line, hint) in [
        ("threshold", "treshold", "decision.function.treshold", 14, "did you mean `threshold`?"),
        ("0.1", "-0.1", "decision.function.noise", 15, "at least 0, not -0.1"),
        ("0.1", "\"low\"", "decision.function.noise", 15, "not the text \"low\""),
        ("TransferMechanism", "TransferMechansim", "cue.type", 5, "did you mean `TransferMechanism`?"),
    ] {
        for (text, syntax) in [(TOML, Syntax::Toml), (JSON, Syntax::Json)] {
            let error = Model::parse(&text.replace(right, wrong), syntax).unwrap_err();
            assert_eq!((error.subject(), error.line()), (subject, Some(line)), "{syntax:?}: {error}");
            assert_mentions(error.message(), &[hint]);
        }
    }
}

#[test]
fn syntax_errors_quote_their_line() {
    for (text, syntax) in [(TOML, Syntax::Toml), (JSON, Syntax::Json)] {
        let error = Model::parse(&text.replace("0.1", "0..1"), syntax).unwrap_err();
        assert_eq!(error.line(), Some(15));
        assert_mentions(error, &["0..1"]);
    }
    let twice = JSON.replace("\"noise\"", "\"threshold\"");
    assert_mentions(Model::parse(&twice, Syntax::Json).unwrap_err(), &["`threshold` is given twice"]);
}

#[test]
fn the_format_number_is_checked() {
    let refusal = |text: String| Model::parse(&text, Syntax::Toml).unwrap_err();
    assert_mentions(refusal(TOML.replace("format = 1", "format = 3")), &["line 1", "formats 1 to 2, not 3"]);
    assert_mentions(refusal(TOML.replace("format = 1", "")), &["format: is missing"]);
}

#[track_caller]
fn assert_refused(composition: Composition, subject: &str, parts: &[&str]) {
    let error = composition.build().unwrap_err();
    assert_eq!(error.subject(), subject, "{error}");
    assert_mentions(error.message(), parts);
}

fn alone(node: impl Into<Node>) -> Composition {
    Composition::new("model").node(node)
}

#[test]
fn impossible_values_are_refused_with_the_allowed_range() {
    let diffusion = |function: Function| alone(DDM::new("d").function(function));
    let walk = DriftDiffusionIntegrator::new;
    assert_refused(diffusion(walk().threshold(-1).into()), "d.function.threshold", &["at least 0", "-1"]);
    assert_refused(diffusion(walk().time_step_size(-0.01).into()), "d.function.time_step_size", &["above 0"]);
    assert_refused(diffusion(walk().rate(f64::NAN).into()), "d.function.rate", &["finite", "NaN"]);
    assert_refused(diffusion(walk().seed(1u64 << 32).into()), "d.function.seed", &["4294967295"]);
    assert_refused(
        diffusion(DriftDiffusionAnalytical::new().noise(0).into()),
        "d.function.noise",
        &["above 0"],
    );
    assert_refused(alone(TransferMechanism::new("t").clip([1.0, 0.0])), "t.clip", &["the lower first"]);
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let layer = || TransferMechanism::new("t");
    assert_refused(alone(layer().integration_rate(0.1)), "t.integration_rate", &["integrator_mode"]);
    assert_refused(alone(layer().execute_until_finished(false)), "t.execute_until_finished", &["no effect"]);
    let reset = layer().reset_stateful_function_when(AtTrialStart::new());
    assert_refused(alone(reset), "t.reset_stateful_function_when", &["without an integrator"]);
    assert_refused(alone(layer()).controller_mode(ControllerMode::Before), "controller_mode", &["no effect"]);
    let recurrent = RecurrentTransferMechanism::new("r").matrix([[1.0]]).auto(2);
    assert_refused(alone(recurrent), "r.auto", &["`matrix`"]);
}

#[test]
fn shapes_that_do_not_fit_name_both_sides() {
    let layer = |name: &str, units: usize| ProcessingMechanism::new(name).input_shapes(units);
    let transposed = MappingProjection::new("a", "b").matrix([[1.0; 2]; 3]);
    let pair = alone(layer("a", 2)).node(layer("b", 3)).projection(transposed);
    assert_refused(pair, "a_to_b.matrix", &["2x3", "`a` (size 2)", "`b` (size 3)", "not a 3x2"]);
    let slopes = layer("a", 2).function(Linear::new().slope([1.0; 3]));
    assert_refused(alone(slopes), "a.function.slope", &["[2]", "a list of 3"]);
}

#[test]
fn names_are_distinct_and_known() {
    let node = || ProcessingMechanism::new("stimulus");
    assert_refused(alone(node()).node(node()), "stimulus", &["two nodes have this name"]);
    let misspelt = alone(node()).connect("stimulus", "stimulis").build().unwrap_err();
    assert_mentions(misspelt, &["receiver", "`stimulis`", "did you mean `stimulus`?"]);
    let misspelt = DDM::new("d").output_ports(["RESPONSE_TIMES"]);
    assert_refused(alone(misspelt), "d.RESPONSE_TIMES", &["did you mean `RESPONSE_TIME`?"]);
}

#[test]
fn a_trial_that_provably_never_ends_is_refused() {
    let idle = ProcessingMechanism::new("last").condition(Never::new());
    assert_refused(alone(idle), "last.condition", &["AllHaveRun", "no trial would end"]);
    let endless = alone(ProcessingMechanism::new("a")).termination(Not::new(Always::new()));
    assert_refused(endless, "termination", &["no trial would end"]);
}

#[test]
fn a_signal_without_samples_is_named() {
    let searching = |signal: ControlSignal| {
        let controller = OptimizationControlMechanism::new("search", "a").control_signals([signal]);
        alone(ProcessingMechanism::new("a")).controller(controller)
    };
    let signal = || ControlSignal::new("gain", ["a.slope"]);
    for empty in [signal(), signal().allocation_samples(Vec::<f64>::new())] {
        assert_refused(searching(empty), "search.gain.allocation_samples", &["at least one number"]);
    }
    assert!(searching(signal().allocation_samples([1.0, 2.0, 3.0])).build().is_ok());
}

#[test]
fn two_overrides_of_one_parameter_are_refused() {
    let signals = ["x", "y"].map(|name| ControlSignal::new(name, ["a.slope"]));
    let control = ControlMechanism::new("c").modulation(Modulation::Override).control_signals(signals);
    assert_refused(
        alone(ProcessingMechanism::new("a")).node(control),
        "c.y.modulates",
        &["already overrides"],
    );
}

#[test]
fn sizes_and_depths_have_limits() {
    assert_refused(
        alone(ProcessingMechanism::new("a").input_shapes(limits::UNITS + 1)),
        "a.input_shapes",
        &["1048576"],
    );
    let nested =
        |depth| (0..depth).fold(alone(ProcessingMechanism::new("a")), |inner, _| alone(inner)).build();
    assert!(nested(limits::NESTING).is_ok());
    assert_mentions(nested(limits::NESTING + 1).unwrap_err(), &["nested more than 24 deep"]);
    let negations =
        (0..=limits::NESTING).fold(Condition::from(Always::new()), |inner, _| Not::new(inner).into());
    assert_mentions(
        alone(ProcessingMechanism::new("a")).termination(negations).build().unwrap_err(),
        &["24 deep"],
    );

    let brackets = "[".repeat(100_000);
    assert!(parse(&format!("nodes = {brackets}")).is_err());
    assert!(Model::parse(&format!("{{\"nodes\": {brackets}"), Syntax::Json).is_err());
}
