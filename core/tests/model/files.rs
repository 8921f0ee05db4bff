//! Saving and loading.

use std::{fs, io};

use psyforge_core::library::*;
use psyforge_core::{Model, Syntax, write_atomically};

use crate::{assert_mentions, parse};

fn awkward_model() -> Model {
    let noise = NormalDist::new().seed(u32::MAX).random_state(RandomState::new().kept_normal(0.1 + 0.2));
    let layer = TransferMechanism::new("слой \"1.5\"")
        .noise(noise)
        .input_shapes([2, 1])
        .function(Linear::new().slope(5e-324).intercept(vec![vec![-0.0, 1e300], vec![3.0]]))
        .condition(Any::new([Condition::from(Always::new()), AtPass::new(1).into()]));
    let formula = UserDefinedFunction::new("x = k * variable\nx  # \\ '''").parameters([("k", 2.0)]);
    let inner = Composition::new("inner").node(ProcessingMechanism::new("end").function(formula));
    Composition::new("model").node(layer).node(inner).connect("слой \"1.5\"", "inner").build().unwrap()
}

#[test]
fn a_saved_model_loads_with_the_same_bits() {
    let (folder, model) = (tempfile::tempdir().unwrap(), awkward_model());
    let bits = |model: &Model| -> Vec<u64> {
        model.parameters().flat_map(|(_, value)| value.values()).map(|number| number.to_bits()).collect()
    };
    for name in ["model.toml", "model.JSON"] {
        model.save(folder.path().join(name)).unwrap();
        let loaded = Model::load(folder.path().join(name)).unwrap();
        assert_eq!(bits(&loaded), bits(&model));
        assert!(loaded == model, "{name}");
    }
    let mut changed = model.clone();
    changed.set("k", 3).unwrap();
    assert!(changed != model);
}

#[test]
fn the_syntax_is_recognised_without_an_extension_and_after_a_bom() {
    let (folder, model) = (tempfile::tempdir().unwrap(), awkward_model());
    let path = folder.path().join("model");
    for syntax in [Syntax::Toml, Syntax::Json] {
        fs::write(&path, format!("\u{feff}{}", model.to_text(syntax).unwrap())).unwrap();
        assert!(Model::load(&path).unwrap() == model);
    }
}

#[test]
fn errors_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.toml");
    assert_mentions(Model::load(&path).unwrap_err(), &["model.toml: cannot be read"]);
    fs::write(&path, "format = 1\nname = \"m\"\nnode = []").unwrap();
    assert_mentions(Model::load(&path).unwrap_err(), &["model.toml, line 3: node:", "did you mean `nodes`?"]);
    fs::write(&path, b"\xff\xfe").unwrap();
    assert_mentions(Model::load(&path).unwrap_err(), &["model.toml: is not UTF-8"]);
    assert_mentions(
        awkward_model().save(folder.path().join("m.yaml")).unwrap_err(),
        &["m.yaml", ".toml or .json"],
    );
}

#[test]
fn a_bare_type_is_a_condition_even_in_a_list() {
    let rule = |conditions: &str| {
        let node = r#"nodes = [{ type = "ProcessingMechanism", name = "a" }]"#;
        let model =
            parse(&format!("{node}\ntermination = {{ type = \"All\", conditions = [{conditions}] }}"));
        model.unwrap().graph().top().termination.clone()
    };
    assert_eq!(rule(r#""AllHaveRun""#), rule(r#"{ type = "AllHaveRun" }"#));
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("results");
    fs::write(&path, "old").unwrap();
    let outcome = write_atomically(&path, |file| file.write_all(b"new").and(Err(io::Error::other("stop"))));
    assert_eq!(outcome.unwrap_err().to_string(), "stop");
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_diffusion_of_format_1_keeps_the_convention_that_it_ran_with_unless_it_starts_midway() {
    let conventions = |format: u32, start: f64, others: &str| {
        let function = format!("{{ type = 'DriftDiffusionAnalytical', starting_value = {start} }}");
        let nodes = format!("[{{ type = 'DDM', name = 'decision', function = {function} }}, {others}]");
        let model =
            Model::parse(&format!("format = {format}\nname = 'm'\nnodes = {nodes}"), Syntax::Toml).unwrap();
        let saved = model.to_text(Syntax::Toml).unwrap();
        assert!(saved.starts_with("format = 2") && Model::parse(&saved, Syntax::Toml).unwrap() == model);
        saved.matches("PSYNEULINK").count()
    };
    let signal = "{ type = 'ControlMechanism', name = 'bias', control_signals = [{ name = 's', modulates = ['starting_value'] }] }";
    assert_eq!([conventions(1, 0.3, ""), conventions(1, 0.0, signal)], [1, 1]);
    assert_eq!([conventions(1, 0.0, ""), conventions(2, 0.3, "")], [0, 0]);
}
