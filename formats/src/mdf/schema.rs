//! What an MDF file holds. Keys that only describe a model are accepted and dropped.

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// Declares a table that refuses unknown keys, and takes `metadata` and `notes` as every table of MDF does.
macro_rules! table {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* } $(ignoring $($key:literal as $ignored:ident),*)?) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($(#[$attribute])* pub $field: $type,)*
            $($(#[serde(rename = $key)] $ignored: Option<IgnoredAny>,)*)?
            #[serde(rename = "metadata")]
            _metadata: Option<IgnoredAny>,
            #[serde(rename = "notes")]
            _notes: Option<IgnoredAny>,
        }
    };
}

pub(super) type Named<T> = IndexMap<String, T>;

table!(Model { graphs: Named<Graph>, }
    ignoring "format" as _format, "generating_application" as _application, "onnx_opset_version" as _opset);

// MDF's own evaluator never reads a graph's parameters.
table!(Graph {
    nodes: Named<Node>,
    #[serde(default)] edges: Named<Edge>,
    conditions: Option<Conditions>,
} ignoring "parameters" as _parameters);

table!(Node {
    #[serde(default)] input_ports: Named<InputPort>,
    #[serde(default)] functions: Named<Function>,
    #[serde(default)] parameters: Named<Parameter>,
    #[serde(default)] output_ports: Named<OutputPort>,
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
    function: Option<String>,
    #[serde(default)] args: Named<Value>,
    value: Option<Value>,
});

table!(Parameter {
    value: Option<Value>,
    default_initial_value: Option<Value>,
    time_derivative: Option<Value>,
    function: Option<String>,
    #[serde(default)] args: Named<Value>,
    #[serde(default)] conditions: Vec<ParameterCondition>,
});

table!(ParameterCondition { test: Value, value: Value, } ignoring "id" as _id);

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
