//! Past each stated limit comes a refusal, before the memory or the time runs out.

#![cfg(target_os = "linux")]

use psyforge_core::limits;

use crate::Folder;

/// 2 GiB of address space, and 20 seconds of a processor for a build without optimisation.
const CAPS: &str = "ulimit -v 2097152; ulimit -t 20";

fn model_of(nodes: &str) -> String {
    format!(r#"{{"format": 1, "name": "large", "nodes": [{nodes}]}}"#)
}

fn node(name: impl std::fmt::Display, kind: &str, fields: &str) -> String {
    format!(r#"{{"name": "n{name}", "type": "{kind}", {fields}}}"#)
}

fn layers(count: usize, units: usize) -> String {
    let layer = |name| node(name, "ProcessingMechanism", &format!(r#""input_shapes": {units}"#));
    model_of(&(0..count).map(layer).collect::<Vec<_>>().join(","))
}

fn formula(expression: &str) -> String {
    let function = format!(r#""function": {{"type": "UserDefinedFunction", "expression": "{expression}"}}"#);
    model_of(&node(0, "ProcessingMechanism", &function))
}

#[test]
fn a_model_past_a_limit_is_refused() {
    let nested = (0..30).fold(node(0, "ProcessingMechanism", r#""input_shapes": 1"#), |inner, level| {
        node(level, "Composition", &format!(r#""nodes": [{inner}]"#))
    });
    let buffer = r#""input_shapes": 4, "function": {"type": "Buffer", "history": 1048576}"#;
    let memory =
        r#""input_shapes": 1024, "function": {"type": "ContentAddressableMemory", "max_entries": 4096}"#;
    let many = |fields| {
        model_of(&Vec::from_iter((0..100).map(|name| node(name, "ProcessingMechanism", fields))).join(","))
    };
    let link = |name: usize| node(name, "ObjectiveMechanism", &format!(r#""monitor": ["n{}"]"#, name + 1));
    let chain: Vec<_> = (0..2000).map(link).collect();
    let folder = Folder::new();
    for (model, message) in [
        (model_of(&"[".repeat(1_000_000)), "recursion limit"),
        (format!("format = 1\nnodes = {}", "[".repeat(1_000_000)), "recurs"),
        (model_of(&nested), "nested more than 24 deep"),
        (formula(&"(".repeat(50_000)), "nested more than 128 deep"),
        (formula(&format!("{}1", "variable ** ".repeat(10_000))), "nested more than 128 deep"),
        (formula(&format!("{}x", "x = sin(variable); ".repeat(100_000))), "more than 100000 numbers, names"),
        (model_of(&node("a".repeat(100_000), "DDM", r#""input_shapes": 1"#)), "longer than 1000 bytes"),
        (
            model_of(&node(0, "ProcessingMechanism", &format!(r#""input_shapes": {:?}"#, [1; 200_000]))),
            "100000 ports",
        ),
        (many(buffer), "at most 33554432 units"),
        (many(memory), "the limit is 1024 MiB"),
        (model_of(&chain.join(",")), "no node or output port `n2000`"),
        (formula("x = 0; for i in range(9999) { for j in range(9999) { x += 1 } }; x"), "operations"),
        (layers(1, limits::UNITS + 1), "from 1 to 1048576"),
        (layers(1000, limits::UNITS), "at most 33554432 units"),
        (layers(limits::MECHANISMS + 1, 1), "at most 20000 mechanisms"),
    ] {
        folder.write("large", &model);
        folder.run_under(CAPS, "run large --threads 1").assert(2, &[message]);
    }
    folder.run_under(CAPS, "run /dev/zero").assert(2, &["larger than the limit of 256 MiB"]);
}

#[test]
fn a_job_past_a_limit_is_refused() {
    let folder = Folder::new();
    let axes = ["slope[0]", "slope[1]", "line.intercept"].map(|path| format!("--grid {path}=0:1:4000000"));
    for (job, message) in [
        ("sweep line.toml --grid slope=0:1:99999999999", "from 1 to 16777216"),
        (&format!("sweep line.toml --set slope=[1,1] {}", axes.join(" ")), "more than 2^64 simulations"),
        ("sweep line.toml --estimates 9999999999", "from 1 to 4294967295"),
        ("sweep line.toml --trials 4000000000", "trials"),
        ("run line.toml --trials 2000000000", "more than can be held"),
    ] {
        folder.run_under(CAPS, &format!("{job} --threads 1")).assert(2, &[message]);
    }
}
