//! Tables of results as text. The Python tests read the binary formats back with their own libraries.

use std::io::{self, Write};

use psyforge_core::{Model, Syntax};
use psyforge_formats::{Cell, ResultFormat, TableWriter};
use psyforge_runtime::{Compile, Options};

fn model(text: &str) -> Model {
    Model::parse(text, Syntax::Toml).unwrap()
}

fn write(destination: &mut dyn Write, format: ResultFormat, repeats: usize) -> io::Result<()> {
    let model = model("format = 1\nname = 'm'\nnodes = [{ type = 'TransferMechanism', name = 'a' }]");
    let origin = model.compile(Options::new().seed(7)).unwrap().origin().unwrap();
    let mut table =
        TableWriter::new(destination, format, ["n", "a,b", "=1+1"].map(String::from).into(), &origin)?;
    for _ in 0..repeats {
        table.row([Cell::Count(0), Cell::Number(1e-300), Cell::Text("@cmd")])?;
        table.row([Cell::Count(1), Cell::Number(f64::NAN), Cell::Text("plain")])?;
    }
    table.finish()
}

fn text(format: ResultFormat) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes, format, 1).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn csv_has_the_shortest_digits_and_no_formulas() {
    assert_eq!(text(ResultFormat::Csv), "n,\"a,b\",'=1+1\n0,1e-300,'@cmd\n1,NaN,plain\n");
}

#[test]
fn json_holds_its_metadata_and_its_text_as_it_is() {
    let json: serde_json::Value = serde_json::from_str(&text(ResultFormat::Json)).unwrap();
    assert_eq!(json["rows"], serde_json::json!([[0, 1e-300, "@cmd"], [1, null, "plain"]]));
    assert_eq!((&json["metadata"]["format"], &json["metadata"]["seed"]), (&1.into(), &7.into()));
}

#[test]
fn a_failed_write_keeps_its_kind() {
    let error = write(&mut &mut [0; 8][..], ResultFormat::Csv, 50_000).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::WriteZero);
}

#[test]
fn a_hash_follows_a_models_numbers_and_not_its_layout() {
    let hash = |node: &str| {
        model(&format!("format = 1\nname = 'm'\nnodes = [{{ {node} }}]"))
            .compile(Options::new())
            .unwrap()
            .origin()
            .unwrap()
            .model_hash
    };
    let plain = hash("type = 'TransferMechanism', name = 'a', noise = 1");
    assert_eq!(plain, hash("noise = 1.0, name = 'a', type = 'TransferMechanism'"));
    assert_ne!(plain, hash("type = 'TransferMechanism', name = 'a', noise = 1.5"));
}
