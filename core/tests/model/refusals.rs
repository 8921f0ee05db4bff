//! Ports, controllers and learning that cannot work are refused, with the reason.

use psyforge_core::{Model, Syntax};

/// A network, into which each case puts more nodes and more fields.
fn refusal(nodes: &str, fields: &str) -> String {
    let text = format!(
        r#"format = 1
name = "model"
nodes = [
  {{ type = "ProcessingMechanism", name = "x", input_shapes = 2 }},
  {{ type = "TransferMechanism", name = "y" }},
  {{ type = "ProcessingMechanism", name = "t" }},
  {nodes}
]
{fields}"#
    );
    Model::parse(&text, Syntax::Toml).expect_err(&text).to_string()
}

#[test]
fn ports() {
    for (ports, reason) in [
        (r#"output_ports = [{ name = "p", variable = "value[0][1]" }]"#, "`value[0][1]` is out of range"),
        (r#"output_ports = [{ name = "p", variable = "slop" }]"#, "did you mean `slope`?"),
        (r#"output_ports = [{ name = "p", variable = [] }]"#, "needs something to read"),
        (r#"input_ports = [{ name = "p", variable = [0, 0] }]"#, "no effect without a `function`"),
        (
            r#"input_ports = [{ name = "p", variable = [[0], [0]], function = "Concatenate" }]"#,
            "as many projections",
        ),
        (r#"input_ports = [{ name = "p", shadow_inputs = "x" }]"#, "must take 1 numbers"),
    ] {
        let error = refusal(&format!(r#"{{ type = "ProcessingMechanism", name = "z", {ports} }}"#), "");
        assert!(error.contains("z.p") && error.contains(reason), "{error}");
    }
}

#[test]
fn controllers() {
    let signal = r#"control_signals = [{ name = "s", modulates = "y.slope", allocation_samples = [1, 2] }]"#;
    for (fields, reason) in [
        ("num_estimates = 3", "nothing that is simulated is random"),
        ("initial_seed = 3", "no effect without `num_estimates`"),
        (r#"state_features = [{ input = "x", source = "y" }]"#, "do not fit `x.InputPort-0`"),
        (r#"state_features = [{ input = "t", source = "y", value = 1 }]"#, "only one of"),
        (r#"objective_plus = ["x"]"#, "must give one number, but `x."),
        (r#"compute_net_outcome = "Linear""#, "must give one number"),
        (r#"combine_costs = "SimpleIntegrator""#, "a function without state"),
        ("search_statefulness = false", "runs within a trial"),
    ] {
        let controller = format!(r#"{{ name = "c", objective_mechanism = "y", {signal}, {fields} }}"#);
        let error = refusal("", &format!("controller_time_scale = \"PASS\"\ncontroller = {controller}"));
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn samples() {
    for (fields, reason) in [
        (r#"sample_function = "NormalDist""#, "needs `num_samples`"),
        (r#"sample_function = "Linear", num_samples = 2"#, "a distribution, not Linear"),
        (r#"sample_function = "NormalDist", allocation_samples = [1]"#, "no effect beside"),
        ("allocation_samples = [1], num_samples = 2", "no effect without a `sample_function`"),
    ] {
        let signal = format!(r#"control_signals = [{{ name = "s", modulates = "y.slope", {fields} }}]"#);
        let error =
            refusal("", &format!(r#"controller = {{ name = "c", objective_mechanism = "y", {signal} }}"#));
        assert!(error.contains("c.s") && error.contains(reason), "{error}");
    }
}

#[test]
fn learning() {
    const LEARNT: &str = r#"{ name = "w", sender = "x", receiver = "y", matrix = [[1], [2]] }"#;
    const OPTIMIZER: &str = r#"optimizer = { samples = "y", targets = "t" }"#;
    let rule = |fields: &str| {
        format!(r#"{{ type = "LearningMechanism", name = "rule", activation_input = "x", {fields} }}"#)
    };
    let integrator = r#"{ type = "IntegratorMechanism", name = "z" }"#;
    for (nodes, projections, optimizer, reason) in [
        (String::new(), r#"{ sender = "x", receiver = "y" }"#.into(), OPTIMIZER, "has nothing to train"),
        (String::new(), LEARNT.into(), r#"optimizer = { samples = "y", targets = "x" }"#, "its sample has 1"),
        (String::new(), LEARNT.replace(" }", ", learning_rate = 1 }"), "", "no `optimizer` trains"),
        (
            String::new(),
            format!(r#"{LEARNT}, {{ sender = "y", receiver = "x" }}"#),
            OPTIMIZER,
            "round the cycle",
        ),
        (
            integrator.into(),
            format!(r#"{LEARNT}, {{ sender = "y", receiver = "z" }}"#),
            r#"optimizer = { samples = "z", targets = "t" }"#,
            "cannot follow the gradient through `z`",
        ),
        (
            rule(r#"learned_projection = "w""#),
            LEARNT.into(),
            "",
            "needs `activation_output` and `error_sources`",
        ),
        (
            rule(r#"learned_projection = "w", function = "Hebbian""#),
            LEARNT.into(),
            "",
            "does not fit activations",
        ),
        (rule(r#"learned_projection = "y", function = "Hebbian""#), LEARNT.into(), "", "with a `matrix`"),
    ] {
        let error = refusal(&nodes, &format!("projections = [{projections}]\n{optimizer}"));
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn names_that_lead_elsewhere() {
    for (field, reason) in [
        (r#"condition = { type = "WhenFinished", node = "x.z" }"#, "x.z"),
        (
            r#"condition = { type = "NWhen", condition = "Always", count_of = "z.condition" }"#,
            "a count of its own",
        ),
        (r#"function = { type = "NormalDist", random_state = { stream_of = "y" } }"#, "a stream of its own"),
        (r#"condition = { type = "TimeInterval", start = 1, owner = "x" }"#, "no effect without `repeat`"),
    ] {
        let error = refusal(&format!(r#"{{ type = "ProcessingMechanism", name = "z", {field} }}"#), "");
        assert!(error.contains(reason), "{error}");
    }
}
