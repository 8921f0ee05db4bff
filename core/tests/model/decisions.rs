//! What each kind of decision declares. The conformance cases test what it computes.

use psyforge_core::Model;
use psyforge_core::expression::syntax::Expr;
use psyforge_core::graph::{ChoiceCoding, Decision, Method, PortId, ProcessKind, Spread};
use psyforge_core::library::*;

fn model(node: impl Into<Node>) -> Model {
    Composition::new("model").node(node.into()).build().unwrap()
}

fn with_function(units: usize, function: impl Into<Function>) -> Model {
    model(ProcessingMechanism::new("node").input_shapes([units]).function(function.into()))
}

fn decision(model: &Model) -> &Decision {
    model.graph().decisions().next().unwrap().1
}

fn port(model: &Model, name: &str) -> PortId {
    model.graph().find_port(&format!("node.{name}")).unwrap()
}

#[test]
fn a_generalized_diffusion_declares_its_ports_and_its_process() {
    let function = GeneralizedDiffusion::new()
        .bound("threshold * exp(-t / tau)")
        .parameters([("tau", 2.0)])
        .deadline(3.0);
    let model = with_function(1, function);
    let (graph, decision) = (model.graph(), decision(&model));
    let parameter = |name| graph.find_parameter(name).unwrap().parameter;
    assert_eq!((decision.choices, decision.no_choice), (Some(2), Some(-1.0)));
    assert_eq!(decision.choice_ports, [(port(&model, "DECISION_OUTCOME"), ChoiceCoding::Code)]);
    assert_eq!(decision.time_ports, [port(&model, "RESPONSE_TIME")]);
    assert_eq!(decision.omission.as_ref().unwrap().ports, [port(&model, "OMISSION")]);
    assert_eq!(decision.deadline, Some(parameter("deadline")));
    assert_eq!(decision.time_step, Some(parameter("time_step_size")));

    let process = decision.process.as_ref().unwrap();
    assert_eq!((process.kind, process.method), (ProcessKind::Diffusion, Method::CorrectedSteps));
    assert_eq!(process.drift.base.to_string(), "rate * variable[0]");
    assert_eq!(process.start.spread, Some(Spread::UniformAbout(Expr::name("start_range"))));
    assert!(process.has_moving_bound());
    assert_eq!(process.parameters_of(graph, &[&process.bound]), ["tau", "threshold"].map(parameter));
}

#[test]
fn a_stated_drift_and_other_spreads_replace_the_usual_ones() {
    let function =
        GeneralizedDiffusion::new().drift("gain * variable[0][1] - x * t").parameters([("gain", 2.0)]);
    let model = with_function(2, function.start_shape(2.0).non_decision_sd(0.1));
    let process = decision(&model).process.as_ref().unwrap();
    assert!(process.has_changing_drift() && process.drift.spread.is_some());
    assert_eq!(process.start.base, Expr::number(0.0));
    assert_eq!(process.start.spread, Some(Spread::Beta(Expr::name("start_shape"))));
    assert_eq!(process.non_decision_time.spread, Some(Spread::Normal(Expr::name("non_decision_sd"))));
    for unused in ["rate", "starting_value", "start_range", "non_decision_range"] {
        assert!(model.graph().find_parameter(unused).is_err(), "{unused}");
    }
}

#[test]
fn fields_that_would_be_ignored_and_drifts_that_cannot_be_are_refused() {
    let plain = GeneralizedDiffusion::new;
    for (function, message) in [
        (plain().start_shape(2.0).starting_value(0.1), "together with `start_shape`"),
        (plain().non_decision_sd(0.1).non_decision_range(0.1), "together with `non_decision_sd`"),
        (plain().drift("variable").rate(2.0), "unless `drift` reads it"),
        (plain().drift("t").parameters([("tau", 1.0)]), "never reads its parameter `tau`"),
        (plain().drift("[t, x]"), "must give one number"),
        (plain().drift("normal()"), "cannot be called here"),
        (plain().drift("y = t; y"), "without statements"),
    ] {
        let built =
            Composition::new("model").node(ProcessingMechanism::new("node").function(function)).build();
        let error = built.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn without_a_deadline_only_a_ballistic_race_can_omit() {
    let (race, ballistic) =
        (with_function(3, RacingDiffusion::new()), with_function(4, LinearBallisticAccumulator::new()));
    let summary = |decision: &Decision| {
        (decision.choices, decision.omission.is_some(), decision.process.as_ref().unwrap().kind)
    };
    assert_eq!(summary(decision(&race)), (Some(3), false, ProcessKind::Race));
    assert_eq!(summary(decision(&ballistic)), (Some(4), true, ProcessKind::Ballistic));
}

#[test]
fn every_name_in_a_ddms_process_is_a_parameter_of_its_function() {
    let ddm = || DDM::new("node").output_ports(["DECISION_VARIABLE", "DECISION_OUTCOME", "RESPONSE_TIME"]);
    let prior = DriftDiffusionAnalytical::new().convention(DiffusionConvention::PsyNeuLink);
    for (node, method, in_drift) in [
        (ddm(), Method::ClosedForm { start_is_prior: false }, 1),
        (ddm().function(prior), Method::ClosedForm { start_is_prior: true }, 1),
        (ddm().function(DriftDiffusionIntegrator::new()), Method::EulerSteps, 3),
    ] {
        let model = model(node);
        let decision = decision(&model);
        assert_eq!(decision.coding_of(port(&model, "DECISION_VARIABLE")), Some(ChoiceCoding::Sign));
        assert_eq!(decision.coding_of(port(&model, "DECISION_OUTCOME")), Some(ChoiceCoding::Code));
        assert_eq!(decision.time_ports, [port(&model, "RESPONSE_TIME")]);
        let process = decision.process.as_ref().unwrap();
        let quantities = [
            &process.drift.base,
            &process.noise,
            &process.bound,
            &process.start.base,
            &process.non_decision_time.base,
        ];
        let counts = quantities.map(|quantity| process.parameters_of(model.graph(), &[quantity]).len());
        assert_eq!((process.method, counts), (method, [in_drift, 1, 1, 1, 1]));
    }
}

#[test]
fn a_port_with_a_function_holds_no_response() {
    let time = OutputPort::new("RESPONSE_TIME").function(Linear::new().slope(1000.0));
    assert_eq!(decision(&model(DDM::new("node").output_ports([time]))).time_ports, []);
}

#[test]
fn a_competing_layer_decides_only_if_it_has_a_port_for_that() {
    let layer = || LCAMechanism::new("node").input_shapes([3]);
    assert_eq!(model(layer()).graph().decisions().count(), 0);
    let model = model(layer().output_ports(["RESULT", "DECISION_INDEX", "DECISION_TIME"]));
    let decision = decision(&model);
    assert_eq!(decision.choices, Some(3));
    assert_eq!(decision.choice_ports, [(port(&model, "DECISION_INDEX"), ChoiceCoding::Code)]);
    assert_eq!(decision.time_ports, [port(&model, "DECISION_TIME")]);
    assert!(decision.time_step.is_some());
}

#[test]
fn a_user_defined_function_declares_a_decision_by_the_names_of_its_outputs() {
    let function = || UserDefinedFunction::new("[1, deadline, 0]").parameters([("deadline", 2.0)]);
    assert_eq!(with_function(1, function().outputs(["a", "b", "c"])).graph().decisions().count(), 0);
    let model = with_function(1, function().outputs(["DECISION_OUTCOME", "RESPONSE_TIME", "OMISSION"]));
    let decision = decision(&model);
    assert_eq!(decision.time_ports, [port(&model, "RESPONSE_TIME")]);
    assert_eq!(decision.omission.as_ref().unwrap().position, 2);
    assert_eq!((decision.choices, decision.no_choice, decision.deadline), (None, None, None));
}
