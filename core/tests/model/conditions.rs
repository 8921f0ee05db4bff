//! Checking conditions. The conformance cases test when they hold.

use crate::{assert_mentions, parse};

fn refusal(top: &str, condition: &str) -> String {
    let nodes = format!(
        r#"nodes = [{{ type = "ProcessingMechanism", name = "a", input_shapes = 2 }},
            {{ type = "IntegratorMechanism", name = "b", {condition} }}]"#
    );
    parse(&format!("{top}\n{nodes}")).unwrap_err().to_string()
}

#[test]
fn a_threshold_must_watch_one_number_that_exists() {
    for (fields, parts) in [
        (r#"parameter = "value""#, ["indices", "one number"]),
        (r#"parameter = "value", indices = [0, 2]"#, ["indices", "a list of 2"]),
        (r#"parameter = "value", indices = [0, 0, 0]"#, ["indices", "more indices"]),
        (r#"parameter = "slop""#, ["b.condition.parameter", "slope"]),
        (r#"parameter = "slope", atol = 1"#, ["atol", "`==`"]),
        (r#"parameter = "slope", time_scale = "RUN""#, ["time_scale", "num_executions"]),
    ] {
        let condition = format!(
            r#"condition = {{ type = "Threshold", node = "a", threshold = 1, comparator = "<", {fields} }}"#
        );
        assert_mentions(refusal("", &condition), &parts);
    }
}

#[test]
fn a_while_needs_a_plain_function_of_what_it_watches() {
    let value = r#"{ node = "a", parameter = "value" }"#;
    for (function, watch, parts) in [
        (r#"expression = "variable[0] > 1""#, value, ["b.condition.function", "one number"]),
        (r#"expression = "1""#, "", ["b.condition.watch", "at least one"]),
        (r#"expression = "1""#, r#"{ node = "c", parameter = "value" }"#, ["watch", "`c`"]),
        (r#"expression = "normal() > variable[0][0]""#, value, ["b.condition.function", "random"]),
        (r#"expression = "n", state = { n = 0 }, update = "n += 1""#, value, ["function", "state"]),
    ] {
        let function = format!(r#"{{ type = "UserDefinedFunction", {function} }}"#);
        let condition =
            format!(r#"condition = {{ type = "While", function = {function}, watch = [{watch}] }}"#);
        assert_mentions(refusal("", &condition), &parts);
    }
}

#[test]
fn absolute_time_must_move_in_whole_steps() {
    let interval = |fields: &str| format!(r#"{{ type = "TimeInterval", {fields} }}"#);
    let own = |fields| format!("condition = {}", interval(fields));
    let negated = format!(r#"condition = {{ type = "Not", condition = {} }}"#, interval("repeat = 3"));
    for (top, condition, cause) in [
        ("", own("repeat = 0"), "more than 0"),
        ("", own("repeat = 1e-9"), "whole nanoseconds"),
        ("", own("start = 2, end = 1"), "is after `end`"),
        ("", own("end_inclusive = false"), "without that limit"),
        ("", negated.clone(), "stand still"),
        ("", format!("reset_stateful_function_when = {}", interval("repeat = 1")), "has no first beat"),
        (&format!("termination = {}", interval("repeat = 2, start = 4")), negated, "not a whole number of"),
        ("default_absolute_time_unit = 2", own("repeat = 1"), "has no effect"),
        ("scheduling_mode = \"EXACT_TIME\"", own("start = 0"), "every stated time is 0"),
    ] {
        assert_mentions(refusal(top, &condition), &[cause]);
    }
}
