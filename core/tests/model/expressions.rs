//! Checking expressions. The conformance cases test what they compute.

use psyforge_core::library::{Composition, ProcessingMechanism, UserDefinedFunction};
use psyforge_core::{Model, ModelError};

use crate::assert_mentions;

/// A node with input ports of sizes 2 and 3.
fn build(function: UserDefinedFunction) -> Result<Model, ModelError> {
    Composition::new("model")
        .node(ProcessingMechanism::new("node").input_shapes([2, 3]).function(function))
        .build()
}

#[test]
fn the_shape_of_the_result_gives_the_ports() {
    for (source, widths) in [
        ("2 * variable", &[2, 3][..]),
        ("sum(variable)", &[1]),
        ("variable[-1][1:] + variable[0]", &[2]),
        ("[zeros(len(variable[1]) + 1), 7]", &[4, 1]),
        ("dot(variable[0], [variable[1], variable[1]])", &[3]),
        ("x = 1; x = variable[1]; x", &[3]),
    ] {
        let model = build(UserDefinedFunction::new(source)).unwrap();
        assert_eq!(model.graph().ports.iter().map(|port| port.width).collect::<Vec<_>>(), widths, "{source}");
    }
}

#[test]
fn errors_name_the_node_the_line_and_the_cause() {
    for (faulty, cause) in [
        ("sort(x)", "there is no function `sort`"),
        ("varaible", "did you mean `variable`?"),
        ("exp(x, x)", "not 2"),
        ("x + variable[1]", "a list of 2 and a list of 3 do not fit"),
        ("x[2]", "index 2 is outside a list of 2"),
        ("x[1:1]", "the slice is empty"),
        ("variable[x[0]]", "need a constant index"),
        ("0 < x < 1", "cannot be chained"),
        ("1 if x else 0", "a condition must be one number"),
        ("x ^ 2", "`^` has no meaning"),
        ("1.2.3", "`1.2.3` is not a number"),
        ("(x + 1", "expected `)`"),
        ("x = 2", "the last line must be the result"),
        ("if x[0] { y = 1 }; y", "`y` has no value"),
        ("if x[0] { y = 1 } else if x[1] { z = 1 } else { y = 1 }; y", "`y` has no value"),
        ("if x[0] { y = 1 } else if x[1] { y = 2 }; y", "`y` has no value"),
        ("variable[0] = 1; x", "only a local can be changed"),
        ("for i in range(x[0]) { x += i }; x", "known before the model runs"),
        ("for i in range(1e9) { x += i }; x", "more than 20000000 operations"),
        ("y = zeros(1e6); for i in range(99) { z = y }; x", "more than 20000000 operations"),
        ("print(zeros(2000)); x", "at most 1024 numbers"),
        ("zeros(1e7)", "more than 1048576 numbers"),
    ] {
        let error = build(UserDefinedFunction::new(format!("x = variable[0]\n{faulty}"))).unwrap_err();
        assert_eq!(error.subject(), "node.function.expression");
        assert_mentions(error, &[cause, "line 2", faulty]);
    }
}

#[test]
fn depth_is_limited_however_it_arises() {
    for source in [
        "(".repeat(30_000),
        "-".repeat(30_000),
        "1.5 ** ".repeat(30_000),
        "1.5 + (".repeat(30_000),
        "1 if 1 else (".repeat(10_000),
        "if 1 {} else {".repeat(10_000),
        "if 1 {".repeat(30_000),
    ] {
        assert_mentions(
            build(UserDefinedFunction::new(source + "1")).unwrap_err(),
            &["nested more than 128"],
        );
    }
}

#[test]
fn parameters_have_paths_and_must_be_read() {
    let with = |source: &str, name: &str| build(UserDefinedFunction::new(source).parameters([(name, 2.0)]));
    assert_eq!(with("gain * variable", "gain").unwrap().get("node.gain").unwrap().as_scalar(), Some(2.0));
    assert_mentions(with("variable", "gain").unwrap_err(), &["never reads its parameter `gain`"]);
    let measured =
        build(UserDefinedFunction::new("len(gains) * variable").parameters([("gains", [1.0, 2.0])]));
    assert_eq!(measured.unwrap().get("node.gains").unwrap().values(), [1.0, 2.0]);
    assert_mentions(with("variable", "my gain").unwrap_err(), &["`my gain` cannot be the name"]);
}
