//! Setting a parameter in place gives the model that resolving its file anew would.

use std::path::{Path, PathBuf};

use psyforge_core::{Domain, Model, Numbers, Syntax};

/// The models of the conformance suite, which between them have every kind of component.
fn model_files() -> Vec<PathBuf> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases").read_dir().unwrap();
    cases
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("toml".as_ref()))
        .collect()
}

fn contents(model: &Model) -> Vec<String> {
    let graph = model.graph();
    let parameters =
        graph.parameters.iter().map(|own| format!("{} = {} {:?}", own.path, own.value, own.modulators));
    let components = graph.components.iter().map(|own| format!("{own:?}"));
    let others =
        [format!("{:?}", graph.mechanisms), format!("{:?}", graph.ports), format!("{:?}", graph.state)];
    parameters.chain(components).chain(others).collect()
}

#[test]
fn a_model_is_the_same_as_its_file_after_every_parameter_is_set() {
    let (files, mut changes) = (model_files(), 0);
    for (file, new) in files.iter().flat_map(|file| [(file, 0.0), (file, 0.375)]) {
        let mut model = Model::load(file).unwrap();
        for parameter in model.graph().parameters.clone() {
            let number = if parameter.domain == Domain::Seed { 7.0 } else { new };
            let path = format!("{}[{}]", parameter.path, parameter.value.values().len() - 1);
            changes += usize::from(model.set(&path, number).is_ok());
        }
        let saved = Model::parse(&model.to_text(Syntax::Toml).unwrap(), Syntax::Toml);
        let saved = saved.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        for (kept, resolved) in contents(&model).iter().zip(contents(&saved)) {
            assert_eq!(*kept, resolved, "{}", file.display());
        }
    }
    assert!(files.len() > 50 && changes > 5000, "{changes} changes in {} files", files.len());
}

#[test]
fn a_change_of_value_keeps_the_graph_and_leaves_a_clone_alone() {
    let mut model = super::parse("[[nodes]]\ntype = \"TransferMechanism\"\nname = \"a\"").unwrap();
    let graph = std::ptr::from_ref(model.graph());
    model.set("a.slope", 2.0).unwrap();
    assert_eq!(std::ptr::from_ref(model.graph()), graph, "the model was resolved again");

    let earlier = model.clone();
    model.set("a.slope", 3.0).unwrap();
    assert_eq!([earlier, model].map(|model| model.get("a.slope").unwrap()), [2.0, 3.0].map(Numbers::from));
}
