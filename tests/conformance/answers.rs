//! Models against the answers of PsyNeuLink's Python mode.
//!
//! `tests/reference` has those of the published models, and `tests/cases` smaller models with theirs.

use std::collections::BTreeMap;
use std::{fmt, fs};

use psyforge::prelude::*;
use psyforge::{Inspection, RunResults};
use serde::Deserialize;

use crate::Outcome;
use crate::target::{DOUBLE, Target, Tolerance};

pub enum Case {
    Published(&'static psyforge::models::Entry),
    Small(String),
}

#[derive(Deserialize)]
struct Structure {
    outputs: Vec<Port>,
    schedule: BTreeMap<String, Vec<Vec<String>>>,
}

#[derive(Deserialize)]
struct Port {
    node: String,
    port: String,
}

#[derive(Deserialize)]
struct Published {
    tolerance: Tolerance,
    results: Vec<Vec<Vec<f64>>>,
    facts: Facts,
    ill_conditioned: Option<IllConditioned>,
}

#[derive(Deserialize)]
struct Facts {
    #[serde(flatten)]
    searches: Searches,
    #[serde(default)]
    final_matrices: BTreeMap<String, Vec<Vec<f64>>>,
}

/// Results of one unit whose later digits are rounding error, in PsyNeuLink too.
#[derive(Deserialize)]
struct IllConditioned {
    trials: Vec<usize>,
    outputs: Vec<usize>,
    atol: f64,
}

impl IllConditioned {
    /// Checks them, and takes them out of any further comparison.
    fn settle(&self, run: &RunResults, expected: &mut [Vec<Vec<f64>>]) {
        for (&trial, &output) in
            self.trials.iter().flat_map(|trial| self.outputs.iter().map(move |output| (trial, output)))
        {
            let (got, expected) =
                (run.values[[trial, run.outputs()[output].columns.start]], &mut expected[trial][output][0]);
            assert!(
                (got - *expected).abs() <= self.atol,
                "trial {trial}, output {output}: {got}, not {expected}"
            );
            *expected = got;
        }
    }
}

#[derive(Deserialize)]
struct Small {
    runs: Vec<SmallRun>,
}

#[derive(Deserialize)]
struct SmallRun {
    inputs: serde_json::Value,
    #[serde(default)]
    learn: bool,
    results: Vec<Vec<Vec<f64>>>,
    #[serde(flatten)]
    searches: Searches,
}

#[derive(Deserialize)]
struct Searches {
    grid_values: Option<Vec<Vec<f64>>>,
    chosen_allocation: Option<Vec<Vec<f64>>>,
}

pub fn cases() -> Vec<Case> {
    let files = fs::read_dir("tests/cases").expect("the tests run from the repository's root").flatten();
    let mut names: Vec<String> =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned())).collect();
    names.sort();
    psyforge::models::all().iter().map(Case::Published).chain(names.into_iter().map(Case::Small)).collect()
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Case::Published(entry) => write!(f, "reference::{}", entry.name()),
            Case::Small(name) => write!(f, "cases::{name}"),
        }
    }
}

impl Case {
    pub fn check(&self, target: Target) -> Outcome {
        match self {
            Case::Published(entry) => {
                let text = fs::read_to_string(format!("tests/reference/{}.json", entry.name()))?;
                let Published { tolerance, mut results, facts, ill_conditioned } =
                    serde_json::from_str(&text)?;
                let (model, job) = (entry.model()?, Run::new(entry.inputs()).learn(entry.learns()));
                let run = target.compile(&model)?.run_with(&job)?;
                compare_structure(&model, &run, &serde_json::from_str(&text)?);
                ill_conditioned.iter().for_each(|numbers| numbers.settle(&run, &mut results));
                compare(target, tolerance, "", &run, &results, &facts.searches);
                for (projection, expected) in &facts.final_matrices {
                    // PsyNeuLink's `matrix` lacks the last trial's change until the projection next runs.
                    let mut simulator = target.compile(&model)?;
                    simulator.run_with(&job.clone().trials(results.len() - 1))?;
                    let learnt = simulator.learnt_model()?;
                    let matrix = learnt.get(&format!("{projection}.matrix"))?;
                    target.assert_within(tolerance, projection, matrix.values(), &expected.concat());
                }
            }
            Case::Small(name) => {
                let text = fs::read_to_string(format!("tests/cases/{name}.json"))?;
                let model = Model::load(format!("tests/cases/{name}.toml"))?;
                let Small { runs } = serde_json::from_str(&text)?;
                assert!(!runs.is_empty());
                let mut simulator = target.compile(&model)?;
                for (number, expected) in runs.iter().enumerate() {
                    let inputs = psyforge_formats::inputs_from_json(&expected.inputs.to_string())?;
                    let run = simulator.run_with(&Run::new(inputs).learn(expected.learn))?;
                    compare_structure(&model, &run, &serde_json::from_str(&text)?);
                    compare(
                        target,
                        DOUBLE,
                        &format!("run {number}, "),
                        &run,
                        &expected.results,
                        &expected.searches,
                    );
                }
            }
        }
        Ok(())
    }
}

fn compare_structure(model: &Model, run: &RunResults, expected: &Structure) {
    assert_eq!(run.outputs().len(), expected.outputs.len(), "the number of outputs");
    for (output, Port { node, port }) in run.outputs().iter().zip(&expected.outputs) {
        assert!(
            output.name.replace('"', "").ends_with(&format!("{node}.{port}")),
            "{} is not {node}.{port}",
            output.name
        );
    }
    let schedule = Inspection::of_run(model, &Options::new()).schedule();
    for (composition, sets) in &expected.schedule {
        let composition = if expected.schedule.len() == 1 { model.name() } else { composition };
        let lines =
            schedule.lines().skip_while(|line| !line.starts_with(&format!("{composition}, until"))).skip(1);
        let got: Vec<&str> = lines.take_while(|line| line.starts_with("  set")).collect();
        let expected: Vec<_> = sets
            .iter()
            .enumerate()
            .map(|(index, set)| format!("  set {index}: {{{}}}", set.join(", ")))
            .collect();
        assert_eq!(got, expected, "the sets of {composition}");
    }
}

fn compare(
    target: Target,
    tolerance: Tolerance,
    place: &str,
    run: &RunResults,
    results: &[Vec<Vec<f64>>],
    searches: &Searches,
) {
    assert_eq!(run.values.nrows(), results.len(), "{place}the number of trials");
    for (trial, (row, expected)) in run.values.outer_iter().zip(results).enumerate() {
        for (output, expected) in run.outputs().iter().zip(expected) {
            let got = row.iter().skip(output.columns.start).take(output.columns.len());
            target.assert_within(tolerance, &format!("{place}trial {trial}, {}", output.name), got, expected);
        }
    }
    let record = run.controllers.last();
    if let Some(expected) = &searches.grid_values {
        let got = record.and_then(|record| record.grid_values.as_ref()).into_iter().flatten();
        target.assert_within(tolerance, &format!("{place}the grid"), got, &expected.concat());
    }
    if let Some(expected) = &searches.chosen_allocation {
        let got = record.into_iter().flat_map(|record| &record.allocations);
        target.assert_within(tolerance, &format!("{place}the allocation"), got, &expected.concat());
    }
}
