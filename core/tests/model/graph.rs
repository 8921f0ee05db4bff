//! Roles and drawings.

use psyforge_core::Model;
use psyforge_core::library::*;

use crate::assert_mentions;

fn model() -> Model {
    let signal = ControlSignal::new("boost", ["plain.slope", "layer.slope"]);
    Composition::new("a \"model\"")
        .node(ProcessingMechanism::new("plain"))
        .node(RecurrentTransferMechanism::new("layer"))
        .node(ControlMechanism::new("control").control_signals([signal]))
        .node(Composition::new("inner").node(ProcessingMechanism::new("back\\slash")))
        .connect("plain", "inner")
        .projection(MappingProjection::new("inner", "layer").feedback(true))
        .build()
        .unwrap()
}

#[test]
fn a_node_that_is_only_modulated_takes_input_unless_it_feeds_itself() {
    let signal = ControlSignal::new("boost", ["plain.slope", "layer.slope"]);
    let model = Composition::new("model")
        .node(ProcessingMechanism::new("plain"))
        .node(RecurrentTransferMechanism::new("layer"))
        .node(ControlMechanism::new("control").control_signals([signal]))
        .build()
        .unwrap();
    let graph = model.graph();
    let inputs: Vec<&str> = graph.top().inputs.iter().map(|&id| graph.path_of(id).name()).collect();
    assert_eq!(inputs, ["plain", "control"]);
}

#[test]
fn dot_shows_nesting_recurrence_feedback_and_modulation() {
    let dot = model().to_dot();
    assert!(dot.starts_with("digraph \"a \\\"model\\\"\" {\n") && dot.ends_with("}\n"), "{dot}");
    assert_mentions(
        dot,
        &[
            "n0 [label=\"plain\\nProcessingMechanism\\nLinear\", color=darkgreen];",
            "subgraph cluster_0 {\n    label=\"inner\";\n    n3 [label=\"back\\\\slash",
            "n0 -> n3;",
            "n1 -> n1;",
            "n3 -> n1 [style=dashed",
            "n2 -> n0 [label=\"boost\", color=blue",
        ],
    );
}
