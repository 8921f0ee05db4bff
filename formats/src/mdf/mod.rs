//! Imports models in ModECI's Model Description Format (MDF), version 0.4.
//! `docs/reference/mdf.md` has the mapping.

mod collections;
mod conditions;
mod expression;
mod graph;
mod library;
mod node;
mod schema;
mod term;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use indexmap::IndexMap;
use psyforge_core::{Model, ModelError, limits};
use serde_json::Value;

const VERSION: &str = "ModECI MDF v0.4";

/// What is wrong, after the place where it is.
type Outcome<T> = Result<T, String>;

/// Puts a place before the message of an error.
fn within<T>(place: impl std::fmt::Display, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|message| format!("{place}: {message}"))
}

/// Whether a file says that it is MDF, of any version.
fn is_mdf(path: &Path) -> bool {
    let is_marked = |models: IndexMap<String, Value>| {
        let mut formats = models.values().filter_map(|model| model.get("format")?.as_str());
        formats.any(|format| format.starts_with("ModECI MDF"))
    };
    is_yaml(path) || has_extension(path, &["json"]) && contents(path).is_ok_and(is_marked)
}

/// Reads an MDF file, in JSON or YAML. One evaluation of its graph becomes one trial.
///
/// `time_step` is the increment of time derivatives, which a file does not hold.
pub fn import_mdf(path: impl AsRef<Path>, time_step: Option<f64>) -> Result<Model, ModelError> {
    let path = path.as_ref();
    let model = contents(path).and_then(|models| model(models, time_step));
    model.map_err(|message| ModelError::of_import(path, message))
}

/// Reads a model file of psyforge's own or, failing that, one in MDF that needs no time step.
pub fn load_model(path: impl AsRef<Path>) -> Result<Model, ModelError> {
    let path = path.as_ref();
    Model::load(path).or_else(|error| if is_mdf(path) { import_mdf(path, None) } else { Err(error) })
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

fn is_yaml(path: &Path) -> bool {
    has_extension(path, &["yaml", "yml"])
}

/// The models of a file, by their ids.
fn contents(path: &Path) -> Outcome<IndexMap<String, Value>> {
    let mut text = String::new();
    let read = File::open(path).and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_string(&mut text));
    if read.map_err(|error| format!("cannot be read: {error}"))? as u64 > limits::FILE_BYTES {
        return Err(format!("is larger than {} MiB", limits::FILE_BYTES >> 20));
    }
    let text = text.trim_start_matches('\u{feff}');
    let top: IndexMap<String, Value> = match is_yaml(path) {
        true => serde_norway::from_str(text).map_err(|error| error.to_string())?,
        false => serde_json::from_str(text).map_err(|error| error.to_string())?,
    };
    // A model may hold its own id, in place of being the value of that key.
    Ok(match top.get("id").and_then(Value::as_str).map(String::from) {
        Some(id) => IndexMap::from([(id, top.into_iter().collect())]),
        None => top,
    })
}

fn model(models: IndexMap<String, Value>, time_step: Option<f64>) -> Outcome<Model> {
    if let Some(step) = time_step.filter(|step| !(step.is_finite() && *step > 0.0)) {
        return Err(format!("the time step must be above 0, not {step}"));
    }
    let (name, stated) = only(models, "model")?;
    match stated.get("format").and_then(Value::as_str) {
        Some(format) if format == VERSION || format.starts_with(&format!("{VERSION}.")) => {}
        Some(format) => {
            return Err(format!("has the format `{format}`, but only `{VERSION}` can be imported"));
        }
        None => return Err(format!("`{name}` does not have the `format` `{VERSION}`")),
    }
    let stated: schema::Model =
        serde_path_to_error::deserialize(stated).map_err(|error| error.to_string())?;
    let (name, graph) = only(stated.graphs, "graph")?;
    check_size(&graph)?;
    let document = graph::composition(&name, &graph, time_step)?;
    let document = serde_json::from_value(document).map_err(|error| error.to_string())?;
    Model::from_contents(document).map_err(|error| error.to_string())
}

/// Importing takes time in the square of these counts.
fn check_size(graph: &schema::Graph) -> Outcome<()> {
    const MOST_PARTS: usize = 1000;
    if graph.nodes.len().max(graph.edges.len()) > limits::MECHANISMS {
        return Err(format!("has more than {} nodes or edges", limits::MECHANISMS));
    }
    match graph.nodes.iter().find(|(_, node)| node.parameters.len() + node.functions.len() > MOST_PARTS) {
        Some((name, _)) => Err(format!("node `{name}` has more than {MOST_PARTS} parameters and functions")),
        None => Ok(()),
    }
}

fn only<T>(mut named: IndexMap<String, T>, what: &str) -> Outcome<(String, T)> {
    let count = named.len();
    named.pop().filter(|_| count == 1).ok_or_else(|| format!("must hold one {what} in MDF, not {count}"))
}
