//! Likelihoods and fits, against arithmetic, exact series and published fits.

mod data;
mod fits;
mod likelihoods;

use psyforge_core::{Model, Syntax};
use psyforge_fit::{Likelihood, Problem};
use psyforge_formats::Table;
use psyforge_runtime::{Compile, Options, Result};

const ANALYTIC: &str = "type = 'DDM', output_ports = ['DECISION_OUTCOME', 'RESPONSE_TIME'], \
                        function = { type = 'DriftDiffusionAnalytical', noise = 1, non_decision_time = 0.3 }";

/// A model of one node, `decision`, with these further keys.
fn model(node: &str) -> Model {
    Model::parse(&format!("format = 1\nname = 'm'\nnodes = [{{ name = 'decision', {node} }}]"), Syntax::Toml)
        .unwrap()
}

/// A model of one mechanism with this decision function.
fn deciding(function: &str) -> Model {
    model(&format!("type = 'ProcessingMechanism', function = {{ {function} }}"))
}

/// Its columns are `x`, `choice` and `rt`.
fn problem() -> Problem {
    Problem::new()
        .input("decision", ["x"])
        .choice("DECISION_OUTCOME", "choice")
        .rt("RESPONSE_TIME", "rt")
        .seed(1)
}

fn likelihood(model: &Model, data: &str, problem: &Problem) -> Result<Likelihood> {
    Likelihood::new(model.compile(Options::new())?, Table::parse(data, &["choice"])?, problem)
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}
