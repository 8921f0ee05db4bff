//! Translates MDF's conditions, which are PsyNeuLink's under more general names.

use serde_json::{Map, Value, json};

use super::graph::{Mechanisms, spell};
use super::schema::Graph;
use super::{Outcome, within};

/// Parts of MDF's names, and PsyNeuLink's for them.
const TYPES: [(&str, &str); 3] = [
    ("ConsiderationSetExecution", "TimeStep"),
    ("EnvironmentStateUpdate", "Trial"),
    ("EnvironmentSequence", "Run"),
];
const TIME_SCALES: [(&str, &str); 3] = [
    ("CONSIDERATION_SET_EXECUTION", "TIME_STEP"),
    ("ENVIRONMENT_STATE_UPDATE", "TRIAL"),
    ("ENVIRONMENT_SEQUENCE", "RUN"),
];

/// Adds a graph's conditions to its composition.
pub(super) fn add(document: &mut Value, graph: &Graph, nodes: &Mechanisms) -> Outcome<()> {
    let Some(conditions) = &graph.conditions else { return Ok(()) };
    for (name, stated) in conditions.node_specific.iter().flatten() {
        let node = graph
            .nodes
            .get_index_of(name)
            .ok_or_else(|| format!("there is no node `{name}` for its condition"))?;
        document["nodes"][node]["condition"] =
            within(format_args!("the condition of `{name}`"), condition(stated, nodes))?;
    }
    for (scale, stated) in conditions.termination.iter().flatten() {
        let field = match time_scale(scale).as_str() {
            "TRIAL" => "termination",
            "RUN" => "run_termination",
            _ => return Err(format!("a termination of `{scale}` cannot be imported")),
        };
        document[field] = within("the termination", condition(stated, nodes))?;
    }
    Ok(())
}

fn time_scale(stated: &str) -> String {
    let name = stated.rsplit('.').next().unwrap_or_default().to_uppercase();
    TIME_SCALES.iter().fold(name, |name, (theirs, ours)| name.replace(theirs, ours))
}

/// The model checks the type and its fields.
fn condition(stated: &Value, nodes: &Mechanisms) -> Outcome<Value> {
    let kind = match stated["type"].as_str().ok_or_else(|| format!("`{stated}` is not a condition"))? {
        "And" => "All".into(),
        "Or" => "Any".into(),
        kind => TYPES.iter().fold(kind.to_owned(), |kind, (theirs, ours)| kind.replace(theirs, ours)),
    };
    let node = |stated: &Value| {
        let known = node_name(stated).filter(|name| nodes.contains_key(name));
        known.map(|name| json!(spell(&[name]))).ok_or_else(|| format!("there is no node {stated}"))
    };
    let arguments = stated["kwargs"].as_object().cloned().unwrap_or_default();
    let mut table = Map::from_iter([("type".into(), json!(kind))]);
    for (key, value) in arguments.iter().filter(|(_, value)| !value.is_null()) {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
        let (key, value) = match (key.as_str(), kind.as_str()) {
            ("dependencies" | "args", "All" | "Any") => {
                ("conditions", items.map(|item| condition(item, nodes)).collect::<Outcome<_>>()?)
            }
            ("dependencies", "AllHaveRun" | "AfterNCallsCombined") => {
                ("nodes", items.map(node).collect::<Outcome<_>>()?)
            }
            ("dependencies" | "dependency", _) => ("node", node(value)?),
            ("condition", _) => ("condition", condition(value, nodes)?),
            ("time_scale", _) => ("time_scale", json!(time_scale(value.as_str().unwrap_or_default()))),
            ("parameter", _) => ("parameter", watched(&arguments, value, nodes)?),
            (key, _) => (key, value.clone()),
        };
        table.insert(key.into(), value);
    }
    Ok(table.into())
}

/// A condition names a node by its id, or by a table that holds the id.
fn node_name(stated: &Value) -> Option<&str> {
    stated.get("id").unwrap_or(stated).as_str()
}

/// The state or the parameter of a node's function that a threshold watches.
fn watched(arguments: &Map<String, Value>, parameter: &Value, nodes: &Mechanisms) -> Outcome<Value> {
    let node = arguments.get("dependency").or(arguments.get("dependencies")).and_then(node_name);
    let name = node.and_then(|node| nodes.get(node)?.names.get(parameter.as_str()?));
    name.map(|name| json!(format!("function.{name}")))
        .ok_or_else(|| format!("its node has no port or parameter {parameter}"))
}
