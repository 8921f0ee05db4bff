//! The folders of this crate import each other in one direction only.

use std::fs;
use std::path::Path;

/// A module may name only itself and those before it.
const LAYERS: [&str; 10] = [
    "storage",
    "components::expression",
    "components::functions",
    "components::probing",
    "components::modulation",
    "components::learning",
    "components::mechanism",
    "components::controller",
    "schedule",
    "kernels",
];

fn sources(path: &Path) -> Vec<String> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![fs::read_to_string(path.with_extension("rs")).unwrap()],
    }
}

/// Whether code outside comments names a module, alone or within a list such as `crate::components::{a, b}`.
fn names(source: &str, layer: &str) -> bool {
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let (parent, name) = layer.rsplit_once("::").map_or(("", layer), |(_, name)| ("components::", name));
    let prefix = format!("crate::{parent}");
    code.split(&prefix).skip(1).any(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').any(|item| item.trim().starts_with(name)),
        None => rest.starts_with(name),
    })
}

#[test]
fn no_layer_imports_a_later_one() {
    assert!(names("use crate::components::{functions, learning};", "components::learning"));
    assert!(names("use crate::schedule::Schedule;", "schedule"));
    for (position, layer) in LAYERS.iter().enumerate() {
        let sources =
            sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer.replace("::", "/")));
        for later in &LAYERS[position + 1..] {
            assert!(!sources.iter().any(|source| names(source, later)), "{layer} imports {later}");
        }
    }
}
