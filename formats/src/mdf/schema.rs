//! What an MDF file holds. Keys that only describe a model are accepted and dropped.

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::collections::{Part, by_id, in_order};

/// Declares a table that refuses unknown keys, and takes `id`, `metadata` and `notes` as the tables of MDF do.
macro_rules! table {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? } $(ignoring $($key:literal as $ignored:ident),*)?) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($(#[$attribute])* pub $field: $type,)*
            $($(#[serde(rename = $key)] $ignored: Option<IgnoredAny>,)*)?
            id: Option<Value>,
            #[serde(rename = "metadata")]
            _metadata: Option<IgnoredAny>,
            #[serde(rename = "notes")]
            _notes: Option<IgnoredAny>,
        }

        impl Part for $name {
            fn id(&self) -> Option<&str> {
                self.id.as_ref()?.as_str()
            }
        }
    };
}

pub(super) type Named<T> = IndexMap<String, T>;

table!(Model { #[serde(deserialize_with = "by_id")] graphs: Named<Graph>, }
    ignoring "format" as _format, "generating_application" as _application, "onnx_opset_version" as _opset);

// MDF's own evaluator never reads a graph's parameters.
table!(Graph {
    #[serde(deserialize_with = "by_id")] nodes: Named<Node>,
    #[serde(default, deserialize_with = "by_id")] edges: Named<Edge>,
    conditions: Option<Conditions>,
} ignoring "parameters" as _parameters);

table!(Node {
    #[serde(default, deserialize_with = "by_id")] input_ports: Named<InputPort>,
    #[serde(default, deserialize_with = "by_id")] functions: Named<Function>,
    #[serde(default, deserialize_with = "by_id")] parameters: Named<Parameter>,
    #[serde(default, deserialize_with = "by_id")] output_ports: Named<OutputPort>,
});

table!(InputPort {
    shape: Option<Value>,
    default_value: Option<Value>,
    #[serde(default)] reduce: Reduce,
} ignoring "type" as _type);

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Reduce {
    #[default]
    Overwrite,
    Add,
    Multiply,
}

table!(OutputPort { value: Value, } ignoring "shape" as _shape, "type" as _type);

table!(Function {
    function: Option<Callee>,
    #[serde(default, deserialize_with = "or_empty")] args: Named<Value>,
    value: Option<Value>,
});

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the name of a function, or a map from its name to its arguments")]
pub(super) enum Callee {
    Name(String),
    /// As in MDF, only the first entry counts, and it takes the place of `args`.
    WithArguments(Named<Named<Value>>),
}

impl Function {
    /// The standard function that it calls.
    pub(super) fn name(&self) -> Option<&String> {
        match self.function.as_ref()? {
            Callee::Name(name) => Some(name),
            Callee::WithArguments(calls) => calls.keys().next(),
        }
    }

    pub(super) fn arguments(&self) -> &Named<Value> {
        match &self.function {
            Some(Callee::WithArguments(calls)) => calls.values().next().unwrap_or(&self.args),
            _ => &self.args,
        }
    }
}

fn or_empty<'de, D: Deserializer<'de>>(from: D) -> Result<Named<Value>, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

table!(Parameter {
    value: Option<Value>,
    default_initial_value: Option<Value>,
    time_derivative: Option<Value>,
    function: Option<String>,
    #[serde(default, deserialize_with = "or_empty")] args: Named<Value>,
    #[serde(default, deserialize_with = "in_order")] conditions: Vec<ParameterCondition>,
});

table!(ParameterCondition { test: Value, value: Value });

table!(Edge {
    sender: String,
    receiver: String,
    sender_port: String,
    receiver_port: String,
    parameters: Option<EdgeParameters>,
});

table!(EdgeParameters { weight: Option<Value>, });

table!(Conditions {
    node_specific: Option<Named<Value>>,
    termination: Option<Named<Value>>,
});
