//! Checking functions with state or noise, and decision models.

use psyforge_core::library::*;
use psyforge_core::{Model, ModelError, Syntax};

use crate::assert_mentions;

fn build(function: impl Into<Function>) -> Result<Model, ModelError> {
    Composition::new("model").node(ProcessingMechanism::new("node").function(function)).build()
}

#[track_caller]
fn assert_refused(function: impl Into<Function>, field: &str, cause: &str) {
    let error = build(function).unwrap_err();
    assert_eq!(error.subject(), format!("node.function{field}"));
    assert_mentions(error, &[cause]);
}

fn keeping(value: &str) -> UserDefinedFunction {
    UserDefinedFunction::new(value).state([("x", [0.0, 0.0])])
}

#[test]
fn each_text_may_do_only_its_own_job() {
    assert_refused(keeping("x = 1; x"), ".expression", "only `setup` and `update` can change the state `x`");
    assert_refused(keeping("x[0] += 1; x"), ".expression", "only `setup` and `update`");
    assert_refused(keeping("x + normal()"), ".expression", "`normal` cannot be called here");
    assert_refused(
        keeping("x").update("x = zeros(3)"),
        ".update",
        "a list of 2, so it cannot take a list of 3",
    );
    assert_refused(keeping("x").update("x[uniform() > 0.5] += 1"), ".update", "cannot draw");
    assert_refused(keeping("x").setup("x + 1"), ".setup", "expected a statement");
    assert_refused(keeping("x").finished_when("x > 1"), ".finished_when", "must give one number");
    assert_refused(keeping("x").finished_when("variable"), ".finished_when", "`variable` cannot be read");
}

#[test]
fn no_field_goes_without_effect() {
    assert_refused(UserDefinedFunction::new("variable").update("y = 1"), ".update", "needs some `state`");
    assert_refused(UserDefinedFunction::new("variable").seed(1), ".seed", "draws nothing");
    assert_refused(keeping("x").outputs(["a", "b", "c"]), ".outputs", "has 3 names");
    assert_refused(keeping("x").outputs(["a", "a"]), ".outputs", "`a` twice");
    assert_refused(keeping("x").parameters([("x", 1.0)]), ".expression", "`x` cannot be the name of a state");
    let seeded = UserDefinedFunction::new("seed * normal()").parameters([("seed", 1.0)]);
    assert_refused(seeded, ".parameters", "`seed`");
    let layer = Composition::new("model").node(TransferMechanism::new("node").function(keeping("x[0]")));
    assert_mentions(layer.build().unwrap_err(), &["node.function", "ProcessingMechanism"]);
}

#[test]
fn a_bound_is_checked_as_it_was_written() {
    let bounded = |bound: &str| GeneralizedDiffusion::new().bound(bound);
    assert_refused(
        bounded("treshold - t"),
        ".bound",
        "did you mean `threshold`?, on line 1 of the expression: `treshold - t`",
    );
    assert_refused(bounded("x"), ".bound", "there is no `x`");
    assert_refused(bounded("[1, t]"), ".bound", "one number");
    assert_refused(bounded("a = t; 1 - a"), ".bound", "without statements");
    assert_refused(bounded("1 - t").threshold(2.0), ".threshold", "unless `bound` reads it");
    assert_refused(bounded("1 - t").parameters([("tau", 2.0)]), ".bound", "never reads its parameter `tau`");
    assert_refused(bounded("rate").parameters([("rate", 2.0)]), ".parameters", "`rate`");
    assert!(build(bounded("\n1 - t  # falls\n")).unwrap().get("threshold").is_err());
}

#[test]
fn changed_parameters_of_a_decision_are_saved() {
    let mut model =
        build(GeneralizedDiffusion::new().bound("exp(-t / tau)").parameters([("tau", 2.0)])).unwrap();
    model.set("node.tau", 3.0).unwrap();
    model.set("node.drift_sd", 0.5).unwrap();
    let loaded = Model::parse(&model.to_text(Syntax::Toml).unwrap(), Syntax::Toml).unwrap();
    assert_eq!(["tau", "drift_sd"].map(|path| loaded.get(path).unwrap().as_scalar()), [Some(3.0), Some(0.5)]);
}
