//! The output ports that PsyNeuLink's names stand for.

use crate::graph::{DECISION_OUTCOME, DECISION_VARIABLE, RESPONSE_TIME};
use crate::library::NodeKind;

/// The ports that hold the choice and the time of a leaky competing accumulator.
pub(super) const DECISION_INDEX: &str = "DECISION_INDEX";
pub(super) const DECISION_TIME: &str = "DECISION_TIME";

/// A standard port's name, what it reads, and what it makes of that.
pub(super) type Standard = (&'static str, &'static [&'static str], Treatment);

#[derive(Clone, Copy)]
pub(super) enum Treatment {
    Unchanged,
    Expression(&'static str),
    /// The port's `function`: its type, and any options.
    Function(&'static str, &'static [(&'static str, &'static str)]),
}

use Treatment::{Expression, Function, Unchanged};

const FIRST: &[&str] = &["value[0]"];
const WHOLE: &[&str] = &["value"];

const MEDIAN: &str = "
low = 0; high = 0
for unit in range(len(variable)) {
    below = sum(variable < variable[unit]); up_to = sum(variable <= variable[unit])
    if below <= (len(variable) - 1) // 2 and (len(variable) - 1) // 2 < up_to { low = variable[unit] }
    if below <= len(variable) // 2 and len(variable) // 2 < up_to { high = variable[unit] }
}
(low + high) / 2";

const PROCESSING: &[Standard] = &[
    ("RESULT", FIRST, Unchanged),
    ("OUTCOME", FIRST, Unchanged),
    ("MEAN", FIRST, Expression("mean(variable)")),
    ("VARIANCE", FIRST, Expression("mean((variable - mean(variable)) ** 2)")),
    ("STANDARD_DEVIATION", FIRST, Expression("sqrt(mean((variable - mean(variable)) ** 2))")),
    ("MAX_VAL", FIRST, Expression("max(variable)")),
    ("MAX_ABS_VAL", FIRST, Expression("max(abs(variable))")),
];

const LCA: &[Standard] = &[
    ("MAX_VS_NEXT", &["max_vs_next"], Unchanged),
    ("MAX_VS_AVG", &["max_vs_avg"], Unchanged),
    (DECISION_INDEX, FIRST, Expression("argmax(variable)")),
    ("DECISION_STEPS", &["num_executions_before_finished"], Unchanged),
    (
        DECISION_TIME,
        &["num_executions_before_finished", "time_step_size"],
        Expression("variable[0] * variable[1]"),
    ),
];

const DDM: &[Standard] = &[
    (DECISION_VARIABLE, FIRST, Unchanged),
    (DECISION_OUTCOME, FIRST, Expression("variable > 0")),
    (RESPONSE_TIME, &["value[1]"], Unchanged),
    ("PROBABILITY_UPPER_THRESHOLD", &["value[2]"], Unchanged),
    ("PROBABILITY_LOWER_THRESHOLD", &["value[3]"], Unchanged),
    ("RT_CORRECT_MEAN", &["value[4]"], Unchanged),
    ("RT_CORRECT_VARIANCE", &["value[5]"], Unchanged),
    ("RT_CORRECT_SKEW", &["value[6]"], Unchanged),
    ("RT_INCORRECT_MEAN", &["value[7]"], Unchanged),
    ("RT_INCORRECT_VARIANCE", &["value[8]"], Unchanged),
    ("RT_INCORRECT_SKEW", &["value[9]"], Unchanged),
];

const COMPARATOR: &[Standard] = &[
    ("SUM", FIRST, Expression("sum(variable)")),
    ("SSE", FIRST, Expression("dot(variable, variable)")),
    ("MSE", FIRST, Expression("dot(variable, variable) / len(variable)")),
];

const CONTRASTIVE: &[Standard] = &[
    ("OUTPUT_ACTIVITY", &["output_activity"], Unchanged),
    ("CURRENT_ACTIVITY", &["current_activity"], Unchanged),
    ("MINUS_PHASE_ACTIVITY", &["minus_phase_activity"], Unchanged),
    ("PLUS_PHASE_ACTIVITY", &["plus_phase_activity"], Unchanged),
    (
        "ACTIVITY_DIFFERENCE",
        &["plus_phase_activity", "minus_phase_activity"],
        Expression("variable[0] - variable[1]"),
    ),
];

const LEARNING: &[Standard] =
    &[("error_signal", &["value[1]"], Unchanged), ("learning_signal", FIRST, Unchanged)];

const EXTERNAL_MEMORY: &[Standard] = &[
    ("RETRIEVED", FIRST, Unchanged),
    ("SCORES", &["value[1]"], Unchanged),
    ("NORMS", &["value[2]"], Unchanged),
];

const FURTHER: &[Standard] = &[
    ("MECHANISM_VALUE", WHOLE, Unchanged),
    ("OWNER_VALUE", WHOLE, Unchanged),
    ("MEDIAN", FIRST, Expression(MEDIAN)),
    ("MAX_ONE_HOT", FIRST, Function("OneHot", &[("mode", "ARG_MAX")])),
    ("MAX_ABS_ONE_HOT", FIRST, Function("OneHot", &[("mode", "ARG_MAX_ABS")])),
    ("MAX_INDICATOR", FIRST, Function("OneHot", &[("mode", "ARG_MAX_INDICATOR")])),
    ("MAX_ABS_INDICATOR", FIRST, Function("OneHot", &[("mode", "ARG_MAX_ABS_INDICATOR")])),
    ("PROB", WHOLE, Function("SoftMax", &[("output", "PROB")])),
    ("COMBINE", WHOLE, Function("LinearCombination", &[])),
];

const ENTROPY: Standard = ("ENTROPY", FIRST, Function("Stability", &[("metric", "CROSS_ENTROPY")]));

const ENERGY_OF_MATRIX: &str = "
x = variable[0]; weights = variable[1]; total = 0
for i in range(len(x)) { for j in range(len(x)) { if i != j { total += x[i] * weights[i * len(x) + j] * x[j] } } }
-total / 2";

/// It reads the layer's own weights, so that it follows them when they are set or swept.
fn energy(has_parameter: impl Fn(&str) -> bool) -> Standard {
    let ways: [(&[&str], &str); 3] = [
        (&["value[0]", "matrix"], ENERGY_OF_MATRIX),
        (&["value[0]", "hetero"], "x = variable[0]; -variable[1][0] * dot(x, sum(x) - x) / 2"),
        (&["value[0]", "competition"], "x = variable[0]; variable[1][0] * dot(x, sum(x) - x) / 2"),
    ];
    let (reads, text) = ways.into_iter().find(|(reads, _)| has_parameter(reads[1])).unwrap_or((FIRST, "0"));
    ("ENERGY", reads, Expression(text))
}

const FURTHER_DDM: &[Standard] = &[
    ("DECISION_VARIABLE_ARRAY", FIRST, Expression("x = variable[0]; [x, 0] if x > 0 else [0, x]")),
    (
        "SELECTED_INPUT_ARRAY",
        &["value[0]", "input_port_variables[0][0]", "input_port_variables[0][1]"],
        Expression("[variable[1][0], 0] if variable[0][0] > 0 else [0, variable[2][0]]"),
    ),
];

/// The names that always have their standard meaning in a kind of mechanism.
pub(super) fn reserved(kind: NodeKind) -> Vec<Standard> {
    match kind {
        NodeKind::DDM => DDM.to_vec(),
        NodeKind::LearningMechanism => LEARNING.to_vec(),
        NodeKind::EMStorageMechanism => vec![("ROW", FIRST, Unchanged)],
        NodeKind::ExternalMemoryMechanism => [PROCESSING, EXTERNAL_MEMORY].concat(),
        NodeKind::LCAMechanism => [PROCESSING, LCA].concat(),
        NodeKind::ContrastiveHebbianMechanism => [PROCESSING, CONTRASTIVE].concat(),
        _ if kind.is_comparator() => [PROCESSING, COMPARATOR].concat(),
        _ => PROCESSING.to_vec(),
    }
}

/// Those that have it unless the port has a function of its own.
pub(super) fn further(kind: NodeKind, has_parameter: impl Fn(&str) -> bool) -> Vec<Standard> {
    match kind {
        NodeKind::DDM => FURTHER_DDM.to_vec(),
        _ if kind.is_recurrent() => [FURTHER, &[energy(has_parameter), ENTROPY]].concat(),
        _ => FURTHER.to_vec(),
    }
}

/// PsyNeuLink writes these four in lower case, though its constants for them are in capitals.
pub(super) fn is_named(standard: &str, name: &str) -> bool {
    let lower_case = ["variance", "standard_deviation", "max_vs_next", "max_vs_avg"];
    standard == name || lower_case.contains(&name) && standard.eq_ignore_ascii_case(name)
}

/// The ports of a mechanism that lists none, and whose value has so many items.
pub(super) fn default_names(kind: NodeKind, items: usize) -> Vec<String> {
    let numbered = |prefix: &str| (0..items).map(|index| format!("{prefix}{index}")).collect();
    let named = |names: &[&str]| names.iter().map(|&name| name.into()).collect();
    match kind {
        NodeKind::DDM => named(&[DECISION_VARIABLE, RESPONSE_TIME]),
        NodeKind::ContrastiveHebbianMechanism => {
            named(&["OUTPUT_ACTIVITY", "CURRENT_ACTIVITY", "ACTIVITY_DIFFERENCE"])
        }
        NodeKind::LearningMechanism => named(&["error_signal", "learning_signal"][2 - items..]),
        NodeKind::EMStorageMechanism => named(&["ROW"]),
        NodeKind::ExternalMemoryMechanism => named(&["RETRIEVED", "SCORES", "NORMS"]),
        NodeKind::EpisodicMemoryMechanism => numbered("RETRIEVED_FIELD_"),
        _ if kind.is_objective() => named(&["OUTCOME"]),
        _ if kind.is_transfer() && items == 1 => named(&["RESULT"]),
        _ if kind.is_transfer() => numbered("RESULT-"),
        _ => numbered("OutputPort-"),
    }
}
