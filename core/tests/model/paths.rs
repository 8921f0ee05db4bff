//! Finding and changing parameters by their paths.

use psyforge_core::{Model, Numbers, Syntax};

use crate::{assert_mentions, parse};

fn model() -> Model {
    parse(
        r#"
[[nodes]]
type = "TransferMechanism"
name = "node"
input_shapes = 2
integrator_mode = true
integration_rate = 0.25
function = "Logistic"
output_ports = { name = "scaled", function = "Linear" }

[[nodes]]
type = "LCAMechanism"
name = "race"
threshold = 0.7

[[nodes]]
type = "Composition"
name = "area 3.1"
nodes = [{ type = "ProcessingMechanism", name = "層 [a]", input_shapes = 2, function = { slope = [4, 5] } }]

[[projections]]
sender = "node"
receiver = "area 3.1"
name = "weights"
matrix = [[1, 2], [3, 4]]
"#,
    )
    .unwrap()
}

fn number(model: &Model, path: &str) -> f64 {
    model.get(path).unwrap().as_scalar().unwrap()
}

#[test]
fn every_listed_path_finds_and_changes_its_own_parameter() {
    let model = model();
    assert!(model.parameters().count() > 30);
    for (path, value) in model.parameters() {
        assert_eq!(&model.get(&path.to_string()).unwrap(), value);
        let mut changed = model.clone();
        changed.set(&format!("{path}[0]"), 0.375).unwrap();
        let saved = Model::parse(&changed.to_text(Syntax::Toml).unwrap(), Syntax::Toml).unwrap();
        let differing = saved.parameters().zip(model.parameters()).filter(|(new, old)| new != old);
        let differing: Vec<_> = differing.map(|((path, value), _)| (path, value.values()[0])).collect();
        assert_eq!(differing, [(path, 0.375)]);
    }
}

#[test]
fn shortenings_and_aliases_find_the_parameter() {
    let model = model();
    for path in ["node.integrator_function.rate", "node.rate", "node.integration_rate"] {
        assert_eq!(number(&model, path), 0.25, "{path}");
    }
    for path in ["race.termination_threshold", "race.threshold", "threshold"] {
        assert_eq!(number(&model, path), 0.7, "{path}");
    }
    assert_eq!(number(&model, "leak"), 0.5);
}

#[test]
fn an_ambiguous_path_lists_its_candidates() {
    let error = model().get("node.offset").unwrap_err();
    assert_mentions(error, &["ambiguous", "node.function.offset", "node.integrator_function.offset"]);
}

#[test]
fn an_unknown_path_gets_a_suggestion() {
    assert_mentions(model().get("race.competiton").unwrap_err(), &["did you mean `race.competition`?"]);
}

#[test]
fn names_may_hold_dots_spaces_brackets_and_any_script() {
    let model = model();
    let full = r#""area 3.1"."層 [a]".function.slope"#;
    assert!(model.parameters().any(|(path, _)| path.to_string() == full));
    for path in [full, "'area 3.1'.slope", "層 [a].slope", "area 3.1.層 [a].function.slope"] {
        assert_eq!(model.get(path), Ok(Numbers::from([4.0, 5.0])), "{path}");
    }
}

#[test]
fn an_index_counts_row_after_row() {
    let mut model = model();
    model.set("weights.matrix[2]", -3).unwrap();
    assert_eq!(model.get("matrix"), Ok(Numbers::from([[1.0, 2.0], [-3.0, 4.0]])));
    assert_mentions(model.get("matrix[4]").unwrap_err(), &["out of range", "has 4 numbers"]);
    assert_mentions(model.set("matrix[0]", [1.0, 2.0]).unwrap_err(), &["is one number"]);
}

#[test]
fn a_refused_value_changes_nothing() {
    let mut changed = model();
    assert_mentions(changed.set("node.rate", 1.5).unwrap_err(), &["from 0 to 1, not 1.5"]);
    assert_mentions(changed.set("node.gain", [1.0; 3]).unwrap_err(), &["node.function.gain", "a list of 3"]);
    assert!(changed == model());
}

#[test]
fn nodes_of_one_name_need_their_full_paths() {
    let twins = r#"
format = 1
name = "model"
projections = [{ sender = "left.a", receiver = "a" }]
nodes = [
  { type = "Composition", name = "left", nodes = [{ type = "ProcessingMechanism", name = "a" }] },
  { type = "Composition", name = "right", nodes = [{ type = "ProcessingMechanism", name = "a" }] },
]
"#;
    assert_mentions(Model::parse(twins, Syntax::Toml).unwrap_err(), &["ambiguous", "left.a", "right.a"]);
    Model::parse(&twins.replace(r#"receiver = "a""#, r#"receiver = "right.a""#), Syntax::Toml).unwrap();
}
