//! Whatever is done to a model file, it is refused, or it survives saving and lowers to a valid program.
//!
//! The mutants are of the conformance cases. `MUTANTS=100000` tries more than the usual few.

use std::collections::BTreeSet;
use std::path::Path;

use psyforge_core::{Model, Syntax};
use serde_json::{Value, json};

fn cases() -> Vec<Value> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases");
    let files: BTreeSet<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let models = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "toml"));
    let as_json =
        |file| serde_json::from_str(&Model::load(file).unwrap().to_text(Syntax::Json).unwrap()).unwrap();
    models.map(as_json).collect()
}

/// The JSON pointer of everything within a value.
fn places(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(table) => {
            table.iter().for_each(|(key, inner)| places(inner, format!("{pointer}/{key}"), found))
        }
        Value::Array(list) if !list.iter().all(Value::is_number) => {
            list.iter().enumerate().for_each(|(at, inner)| places(inner, format!("{pointer}/{at}"), found))
        }
        _ => {}
    }
    found.push(pointer);
}

/// A place's pointer without its indices, which says what kind of thing is there.
fn kind(pointer: &str) -> String {
    pointer.rsplit('/').find(|part| part.parse::<usize>().is_err()).unwrap_or_default().into()
}

struct Mutator {
    random: fastrand::Rng,
    /// Every value of every case, with its kind.
    pool: Vec<(String, Value)>,
}

impl Mutator {
    fn like(&mut self, kind: &str) -> Value {
        let alike: Vec<_> = self.pool.iter().filter(|(other, _)| other == kind).collect();
        self.random.choice(alike).map_or(Value::Null, |(_, value)| value.clone())
    }

    fn mutate(&mut self, document: &mut Value) {
        let mut found = Vec::new();
        places(document, String::new(), &mut found);
        let pointer = self.random.choice(found).unwrap();
        let (donor, choice) = (self.like(&kind(&pointer)), self.random.u8(..6));
        let odd = json!([
            0,
            -1,
            0.5,
            2,
            17,
            1e300,
            4294967296u64,
            "",
            true,
            [],
            [0],
            [[]],
            [1, 2, 3],
            [[1], [2, 3]],
            {}
        ]);
        let Some(value) = document.pointer_mut(&pointer) else { return };
        match (choice, value, donor) {
            (0, Value::Object(table), _) if !table.is_empty() => {
                let key = self.random.choice(table.keys().cloned().collect::<Vec<_>>()).unwrap();
                table.remove(&key);
            }
            (1..=4, Value::Object(table), Value::Object(donor)) => table.extend(self.random.choice(donor)),
            (0, Value::Array(list), _) if !list.is_empty() => {
                _ = list.remove(self.random.usize(..list.len()))
            }
            (1, Value::Array(list), _) => list.extend(self.random.choice(list.clone())),
            (0 | 1, Value::String(text), _) => {
                let cut = self.random.usize(..=text.len());
                *text = text.chars().enumerate().filter(|(at, _)| *at != cut).map(|(_, c)| c).collect();
            }
            (2, value, _) => *value = self.random.choice(odd.as_array().unwrap()).unwrap().clone(),
            (_, value, donor) => *value = donor,
        }
    }
}

#[test]
fn a_mutant_is_refused_or_lowered() {
    let (cases, count) = (cases(), std::env::var("MUTANTS").map_or(600, |count| count.parse().unwrap()));
    let mut mutator = Mutator { random: fastrand::Rng::with_seed(0), pool: Vec::new() };
    for case in &cases {
        let mut found = Vec::new();
        places(case, String::new(), &mut found);
        mutator
            .pool
            .extend(found.iter().filter_map(|pointer| Some((kind(pointer), case.pointer(pointer)?.clone()))));
    }
    let (mut accepted, mut faults) = (0, Vec::new());
    for seed in 0..count {
        mutator.random.seed(seed);
        let mut document = mutator.random.choice(&cases).unwrap().clone();
        (0..=seed % 2).for_each(|_| mutator.mutate(&mut document));
        let text = document.to_string();
        match std::panic::catch_unwind(|| psyforge_fuzz::model(&text)) {
            Ok(is_model) => accepted += u64::from(is_model),
            Err(_) => faults.push(format!("mutant {seed}: {text}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(accepted > count / 10, "only {accepted} of {count} mutants got as far as lowering");
}
