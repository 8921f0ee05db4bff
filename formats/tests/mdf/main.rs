//! Imported MDF models, against what MDF's own evaluator gives.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use psyforge_core::{Model, Syntax};
use psyforge_formats::{import_mdf, load_model};
use psyforge_runtime::{Compile, DeviceSpec, Inputs, Options, Run, Simulator};
use serde_json::{Value, json};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mdf").join(name)
}

fn simulator(model: &Model) -> Simulator {
    model.compile(Options::new().device(DeviceSpec::Host)).unwrap()
}

fn results(model: &Model, trials: usize) -> Vec<f64> {
    simulator(model).run_with(&Run::new(Inputs::new()).trials(trials)).unwrap().values.into_iter().collect()
}

#[derive(serde::Deserialize)]
struct Answer {
    time_step: Option<f64>,
    results: Vec<Vec<f64>>,
}

#[test]
fn recorded_models_give_the_evaluators_numbers_even_once_saved() {
    let answers: BTreeMap<String, Answer> = serde_json::from_str(include_str!("expected.json")).unwrap();
    for (name, Answer { time_step, results: expected }) in answers {
        let text = import_mdf(file(&name), time_step).unwrap().to_text(Syntax::Toml).unwrap();
        let (got, expected) =
            (results(&Model::parse(&text, Syntax::Toml).unwrap(), expected.len()), expected.concat());
        let agree = got.len() == expected.len()
            && got.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-12 * b.abs().max(1.0));
        assert!(agree, "{name} gives {got:?}, not {expected:?}");
    }
}

#[test]
fn the_published_examples_give_their_results() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/mdf");
    if !folder.is_dir() {
        // The test harness would hide what `eprintln!` prints.
        return writeln!(std::io::stderr(), "SKIPPED: ModECI's examples are not in {}", folder.display())
            .unwrap();
    }
    let mut simple = import_mdf(folder.join("Simple.json"), None).unwrap();
    assert!((results(&simple, 1)[0] - 0.601_687_180_182_856_7).abs() < 1e-15);
    simple.set("input_edge_weight", 0.0).unwrap();
    assert_eq!(results(&simple, 1), [0.5]);

    let mut counting = simulator(&import_mdf(folder.join("abc_conditions.json"), None).unwrap());
    assert_eq!(counting.run(&Inputs::new().with("A", [4.0])).unwrap().values.as_slice(), Some(&[4.0; 2][..]));
    let state = counting.state().unwrap();
    assert_eq!(
        ["A", "B", "C"].map(|node| state[&format!("{node}.function.count_{node}")][0]),
        [7.0, 3.0, 2.0]
    );
}

fn import(document: &Value) -> Result<Model, psyforge_core::ModelError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    std::fs::write(&path, document.to_string()).unwrap();
    import_mdf(&path, None)
}

/// Turns each map of parts into a list whose items hold their ids.
fn into_lists(table: &mut Value) {
    for key in ["graphs", "nodes", "edges", "input_ports", "functions", "parameters", "output_ports"] {
        let is_edge = table.get("sender").is_some();
        let Some(Value::Object(parts)) = table.get_mut(key).filter(|_| !is_edge) else { continue };
        for (id, part) in parts.iter_mut() {
            into_lists(part);
            part["id"] = json!(id);
        }
        table[key] = parts.values().cloned().collect();
    }
}

#[test]
fn parts_may_be_in_lists_with_their_ids() {
    let mut document: Value = serde_json::from_str(include_str!("expressions.json")).unwrap();
    into_lists(&mut document["model"]);
    assert_eq!(import(&document).unwrap(), import_mdf(file("expressions.json"), None).unwrap());

    for (id, reason) in
        [(json!("a source"), "`a source` is in the list twice"), (Value::Null, "needs an `id`")]
    {
        document["model"]["graphs"][0]["nodes"][1]["id"] = id;
        let message = import(&document).unwrap_err().to_string();
        assert!(message.contains("nodes") && message.contains(reason), "{message}");
    }
}

#[test]
fn a_condition_may_name_its_node_by_a_table() {
    let [by_name, by_table] = [json!("source"), json!({"id": "source"})].map(|source| {
        let mut document: Value = serde_json::from_str(include_str!("amplifier.json")).unwrap();
        let condition = json!({"type": "EveryNCalls", "kwargs": {"dependencies": source, "n": 2}});
        document["amplifier"]["graphs"]["circuit"]["conditions"] =
            json!({"node_specific": {"booster": condition}});
        import(&document).unwrap()
    });
    assert_eq!(by_name, by_table);
    assert_ne!(by_name, import_mdf(file("amplifier.json"), None).unwrap());
}

/// The value of a parameter with this expression, in a node that has the constants `x`, `v` and `swap`.
fn value_of(expression: &str) -> Vec<f64> {
    let parameters = json!({
        "x": {"value": 0.1}, "v": {"value": [1, 2]}, "swap": {"value": [[0, 1], [1, 0]]}, "y": {"value": expression},
    });
    let node = json!({"parameters": parameters, "output_ports": {"out": {"value": "y"}}});
    let model = json!({"format": "ModECI MDF v0.4", "graphs": {"graph": {"nodes": {"node": node}}}});
    results(&import(&json!({"model": model})).unwrap(), 1)
}

#[test]
fn long_chains_are_computed_from_left_to_right() {
    let links = (psyforge_core::limits::EXPRESSION_TOKENS - 100) / 5;
    let sum = (0..links).fold(0.1, |sum, _| sum - -0.1 * 3.0);
    assert_eq!(value_of(&format!("x{}", " - -x * 3".repeat(links))), [sum]);
    assert_eq!(value_of(&format!("{}x < 0", "x > 0 and not x > 1 and ".repeat(500))), [0.0]);
    assert_eq!(value_of(&format!("{}(x > 0)", "(x < 0) | ".repeat(500))), [1.0]);
    let cases: String = (0..500).map(|i| format!("{i} if x * 4000 <= {i} else ")).collect();
    assert_eq!(value_of(&format!("{cases}-1")), [400.0]);
    assert_eq!(value_of(&format!("v{}", " @ swap".repeat(301))), [2.0, 1.0]);
}

#[test]
fn brackets_that_matter_are_kept() {
    for (expression, expected) in [
        ("8 - (4 - 2)", 6.0),
        ("8 / (4 * 2)", 1.0),
        ("(1 + 2) * 3", 9.0),
        ("-(1 + 2) * 3", -9.0),
        ("(-2) ** 2 - -2 ** 2", 8.0),
        ("(2 ** 3) ** 2 + 2 ** 3 ** 0", 66.0),
        ("-(7 // 2) + -7 // 2", -7.0),
        ("(3 > 2) > 1", 0.0),
        ("(1 > 0 or 1 > 0) and 0 > 1", 0.0),
        ("not (0 > 1 and 0 > 1)", 1.0),
        ("(1 if x > 0 else 2) if x < 0 else 3", 3.0),
    ] {
        assert_eq!(value_of(expression), [expected], "{expression}");
    }
}

#[test]
fn what_cannot_be_imported_is_named_with_its_place() {
    const NODE: &str = "/amplifier/graphs/circuit/nodes/booster";
    let boosted = &format!("{NODE}/parameters/boosted");
    let deep = format!("{}1{}", "(".repeat(5000), ")".repeat(5000));
    let cases = [
        ("/amplifier/format", json!("ModECI MDF v0.3"), &["`ModECI MDF v0.3`"][..]),
        (boosted, json!({"function": "onnx::Conv"}), &["`booster`", "`boosted`", "`onnx::Conv`"]),
        (boosted, json!({"value": "facto * 2"}), &["`boosted`", "`facto`"]),
        (boosted, json!({"value": "numpy.fft.fft(1)"}), &["`numpy.fft.fft`"]),
        (boosted, json!({"value": "[1, 2] * 2"}), &["Python list"]),
        (boosted, json!({"value": "1 < 2 < 3"}), &["`<`"]),
        (boosted, json!({"value": deep}), &["nests"]),
        (boosted, json!({"valu": 1}), &["boosted", "`valu`"]),
        (boosted, json!({"time_derivative": "1"}), &["needs a time step"]),
        (&format!("{NODE}/input_ports/received"), json!({"shape": [1 << 30, 1 << 30]}), &["`shape`"]),
        ("/amplifier/graphs/circuit/edges/wire/sender", json!("nobody"), &["`wire`", "`nobody`"]),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bad.json");
    for (pointer, replacement, parts) in cases {
        let mut document: Value = serde_json::from_str(include_str!("amplifier.json")).unwrap();
        *document.pointer_mut(pointer).unwrap() = replacement;
        std::fs::write(&path, document.to_string()).unwrap();
        let message = import_mdf(&path, None).unwrap_err().to_string();
        assert!(message.contains("bad.json") && parts.iter().all(|part| message.contains(part)), "{message}");
    }
    assert!(import_mdf(file("amplifier.json"), Some(0.1)).unwrap_err().to_string().contains("no effect"));
    assert_eq!(load_model(file("amplifier.json")), import_mdf(file("amplifier.json"), None));
    std::fs::write(&path, "{}").unwrap();
    assert!(load_model(&path).unwrap_err().to_string().contains("format: is missing"));
}
