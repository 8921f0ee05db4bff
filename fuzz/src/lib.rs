//! What must hold of each parser on any text: it never panics, and what it accepts is sound.

// The command keeps these parsers private.
#[allow(dead_code, reason = "only the command reads what they give")]
#[path = "../../cli/src/values.rs"]
mod values;

use clap::Args;
use psyforge_core::library::{Composition, ProcessingMechanism, UserDefinedFunction};
use psyforge_core::{Model, Syntax};
use psyforge_fit::{Problem, SearchOptions};
use psyforge_formats::{Condition, Table, inputs_from_csv, inputs_from_json, write_inputs};
use psyforge_ir::{Type, verify};
use psyforge_lower::{LowerError, Options, Streams, kernels};

use crate::values::{Assignment, GridAxis};

/// Panics if a parser mishandles a text.
pub type Check = fn(&str);

/// Each parser, by the name of its folder in `found/`.
pub const PARSERS: [(&str, Check); 4] =
    [("model", |text| _ = model(text)), ("expression", expression), ("table", table), ("grid", grid)];

/// Whether the text is a model. If it is, it must survive saving, and lower to valid programs.
pub fn model(text: &str) -> bool {
    let syntax = if text.starts_with('{') { Syntax::Json } else { Syntax::Toml };
    let Ok(model) = Model::parse(text, syntax) else { return false };
    for syntax in [Syntax::Toml, Syntax::Json] {
        let saved = model.to_text(syntax).expect("a model can be saved");
        let loaded = Model::parse(&saved, syntax).expect("a saved model can be loaded");
        assert!(loaded.parameters().eq(model.parameters()), "saving changes the parameters");
    }
    lower(&model);
    true
}

fn expression(text: &str) {
    let mut function = UserDefinedFunction::new(text);
    if text.contains("limit") {
        function = function.parameters([("limit", 1.5)]);
    }
    let node = ProcessingMechanism::new("node").input_shapes([2, 2]).function(function);
    Composition::new("model").node(node).build().iter().for_each(lower);
}

fn lower(model: &Model) {
    let graph = model.graph();
    for (real, streams) in [(Type::F32, Streams::Fast), (Type::F64, Streams::Own)] {
        let options = Options {
            real,
            native_maths: false,
            lanes_are_threads: false,
            streams,
            arguments: [].into(),
            debug_info: false,
        };
        for kernel in [
            kernels::initial_state(graph, &options),
            kernels::run(graph, &options, &graph.top().outputs, &[]),
        ] {
            match kernel {
                Ok(kernel) => verify(&kernel.program).expect("a lowered program is valid"),
                Err(LowerError::Unsupported { .. }) => {}
                Err(error) => panic!("{error}"),
            }
        }
    }
}

/// The first line is also tried as a condition on the rest.
fn table(text: &str) {
    for inputs in [inputs_from_csv(text), inputs_from_json(text)].into_iter().flatten() {
        drop(write_inputs(&inputs, std::io::sink()));
    }
    let Ok(table) = Table::parse(text, &["rt", "side"]) else { return };
    let rows: Vec<usize> = (0..table.rows()).collect();
    for column in table.columns() {
        let numbers = rows.iter().filter_map(|&row| column.optional_number(row).ok()?);
        assert!(numbers.into_iter().all(f64::is_finite));
        if let Ok((levels, codes)) = column.levels(&rows) {
            assert!(codes.len() == rows.len() && codes.iter().all(|&code| code < levels.len()));
        }
    }
    if let Some(Ok(condition)) = text.lines().next().map(str::parse::<Condition>) {
        assert!(condition.test(&table, &rows).iter().all(|outcomes| outcomes.len() == rows.len()));
    }
}

/// The syntax of a grid, and that of the command's other values.
fn grid(text: &str) {
    if let Ok(GridAxis { values, .. }) = text.parse() {
        assert!(!values.is_empty() && values.iter().all(|value| value.is_finite()));
    }
    drop(text.parse::<Assignment>());
    let mut fit = SearchOptions::augment_args(Problem::augment_args(clap::Command::new("fit")));
    for option in ["--free", "--choices", "--window"] {
        drop(fit.try_get_matches_from_mut(["fit", &format!("{option}={text}")]));
    }
}
