//! The files beside the models say what the Rust says.

use std::fs;
use std::path::{Path, PathBuf};

use psyforge_core::Model;
use psyforge_formats::read_inputs;
use psyforge_models::{all, find, predator_prey};

const STALE: &str = "is stale: run `cargo run -p psyforge-models --example write_files`";

fn file(model: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(model).join(name)
}

#[test]
fn model_files_hold_the_models() {
    for entry in all() {
        let path = file(entry.name(), "model.toml");
        assert!(Model::load(&path).unwrap() == entry.model().unwrap(), "{} {STALE}", path.display());
        assert!(fs::read_to_string(&path).unwrap().contains(entry.citation()), "{} {STALE}", path.display());
    }
}

#[test]
fn inputs_files_hold_the_inputs() {
    for entry in all() {
        let path = file(entry.name(), "inputs.csv");
        assert!(read_inputs(&path).unwrap() == entry.inputs(), "{} {STALE}", path.display());
    }
}

#[test]
fn the_inputs_feed_exactly_the_input_nodes() {
    for entry in all() {
        let (model, inputs) = (entry.model().unwrap(), entry.inputs());
        let fed: Vec<_> = inputs.iter().map(|(node, _)| model.graph().find_input(node).unwrap()).collect();
        assert_eq!(fed, model.graph().top().inputs, "{}", entry.name());
    }
}

#[test]
fn every_model_folder_is_in_the_catalogue() {
    let folders = fs::read_dir(env!("CARGO_MANIFEST_DIR")).unwrap().map(|folder| folder.unwrap().path());
    for folder in folders.filter(|folder| folder.join("model.toml").exists()) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        assert_eq!(find(name).map(|entry| entry.name()), Some(name));
    }
    assert!(find("ddn").is_none());
}

#[test]
fn the_predator_prey_grid_takes_any_size() {
    let points = |levels| {
        let model = predator_prey::with_levels(levels)?;
        Ok::<_, psyforge_core::ModelError>(model.graph().searches().next().unwrap().points)
    };
    assert_eq!([1, 100, 300].map(points), [Ok(1), Ok(1_000_000), Ok(27_000_000)]);
    assert_eq!(points(0).unwrap_err().subject(), "attention.player_variance.allocation_samples");
}
