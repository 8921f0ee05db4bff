//! Input tables as people save them.

use std::{fs, io};

use psyforge_core::{Model, Syntax};
use psyforge_formats::{inputs_from_csv, inputs_from_json, read_inputs, read_inputs_for, write_inputs};
use psyforge_runtime::Inputs;

fn two_trials() -> Inputs {
    Inputs::new().with("cue", [[1.0, 0.0], [0.25, -3.0]]).with("my reward", [5.0, 0.002])
}

#[test]
fn ordinary_variants_of_a_csv_read_alike() {
    for text in [
        "cue[0],cue[1],my reward\n1,0,5\n0.25,-3,0.002\n",
        "my reward,cue[1],cue[0]\n5,0,1\n2e-3,-3,.25",
        "\u{feff}cue[0],cue[1],my reward\r\n+1,0,5.\r\n0.25,-3,2E-3\r\n",
        "cue[0],cue[1],my reward\r1,0,5\r0.25,-3,0.002\r",
        "\n\ncue[0],cue[1],my reward\n\n1,0,5\n  \n,,\n0.25,-3,0.002\n\n",
        " cue[0] , cue [ 1 ],\tmy reward\n1 , 0, 5\n 0.25,-3 ,0.002\n",
        "\"cue[0]\", \"cue[1]\",\"my reward\" \n\"1\", \"0\",5\n0.25,-3,0.002\n",
        "Inputs, first try\n\ncue[0];cue[1];my reward;\n1;0;5;\n0,25;\u{2212}3;0,002;\n",
        "cue[0]\tcue[1]\tmy reward\n1\t0\t5\n0.25\t-3\t0.002\n",
    ] {
        assert_eq!(inputs_from_csv(text), Ok(two_trials()), "{text:?}");
    }
}

#[test]
fn a_header_alone_gives_no_trials() {
    assert_eq!(inputs_from_csv("a\n"), Ok(Inputs::new().with("a", Vec::<f64>::new())));
}

#[test]
fn csv_errors_name_row_column_and_text() {
    for (text, message) in [
        ("a,b\n1,2\n3,four\n", "row 3, column `b`: `four` is not a number"),
        ("a,b\r\n\r\n1,2\r\n\r\n\r\nx,4\r\n", "row 6, column `a`: `x` is not a number"),
        ("a,b\n1,\n", "row 2, column `b`: the cell is empty"),
        ("a\nnan\n", "row 2, column `a`: `nan` is not a finite number"),
        ("a\n1e999\n", "row 2, column `a`: `1e999` is not a finite number"),
        (
            "a\n0,5\n",
            "row 2: `0,5` has 2 cells, but the header has 1; a decimal comma needs quotes around it",
        ),
        ("a,b,a\n", "row 1, column `a`: is given twice"),
        ("a[0],a[00]\n", "row 1, column `a[00]`: is given twice"),
        ("a[0],a\n", "row 1, column `a`: `a` has columns both with and without an index"),
        (
            "a[2],a[0]\n",
            "row 1, column `a[2]`: there is no column `a[1]`; indices count from 0, without gaps",
        ),
        (",a\n0,1\n", "row 1: column 1 names no node"),
        ("\n \n", "is empty; its first row must name the columns"),
    ] {
        assert_eq!(inputs_from_csv(text).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_json_row_is_a_number_a_list_or_a_list_for_each_port() {
    for text in [
        r#"{"cue": [[1, 0], [0.25, -3]], "my reward": [5, 0.002]}"#,
        "\u{feff}{\"cue\": [[[1], [0]], [[0.25, -3]]], \"my reward\": [[5], [[2e-3]]]}",
    ] {
        assert_eq!(inputs_from_json(text), Ok(two_trials()), "{text}");
    }
}

#[test]
fn json_errors_name_node_row_and_text() {
    for (text, message) in [
        (r#"{"a": [1, "two"]}"#, "row 2, column `a`: `\"two\"` is not a number"),
        (r#"{"a": [[1, null]]}"#, "row 1, column `a`: `null` is not a number"),
        (r#"{"a": [[[[1]]]]}"#, "row 1, column `a`: `[1]` is not a number"),
        (r#"{"a": [[]]}"#, "row 1, column `a`: `[]` is not a number"),
        (r#"{"a": 1}"#, "column `a`: `1` is not a list with a row for each trial"),
        (r#"{"a": [1], "a": [2]}"#, "the key `a` is given twice"),
        ("{\"a\":\n [NaN]}", "at line 2 column 3, near `[NaN]}`"),
        ("[1, 2]", "expected an object with a list of rows for each node"),
    ] {
        let error = inputs_from_json(text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_file_is_read_by_its_name_or_else_its_content() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        read_inputs(folder.path().join(name)).map_err(|error| error.to_string())
    };
    let one = Ok(Inputs::new().with("a", [1.0]));
    assert_eq!(read("trials.JSON", b"{\"a\": [1]}"), one);
    assert_eq!(read("trials", b" {\"a\": [1]}"), one);
    assert_eq!(read("trials.txt", b"a\n1\n"), one);
    assert!(
        read("bad.csv", b"a\nx\n").unwrap_err().ends_with("bad.csv, row 2, column `a`: `x` is not a number")
    );
    assert!(read("latin.csv", b"\xe9\n1\n").unwrap_err().contains("latin.csv: is not UTF-8"));
    let missing = read_inputs(folder.path().join("missing.csv")).unwrap_err();
    assert!(missing.to_string().contains("missing.csv: cannot be read"));
}

#[test]
fn written_inputs_read_back_exactly() {
    let inputs = two_trials().with("a, \"b\"", [0.1 + 0.2, 5e-324]).with("=c[3]", [f64::MAX, 1e21]);
    let mut bytes = Vec::new();
    write_inputs(&inputs, &mut bytes).unwrap();
    assert_eq!(inputs_from_csv(str::from_utf8(&bytes).unwrap()), Ok(inputs));
}

#[test]
fn inputs_that_are_no_table_are_not_written() {
    let error = write_inputs(&two_trials().with("short", [1.0]), io::sink()).unwrap_err();
    assert_eq!(error.to_string(), "the inputs of `short` are not 2 rows of one length");
}

#[test]
fn a_model_lets_letter_case_and_further_columns_pass() {
    let nodes = r#"{ type = "TransferMechanism", name = "cue", input_shapes = 2 }, { type = "TransferMechanism", name = "my reward" }"#;
    let model = Model::parse(&format!("format = 1\nname = \"m\"\nnodes = [{nodes}]"), Syntax::Toml).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: &str| {
        fs::write(&file, text).unwrap();
        read_inputs_for(&model, &file).map_err(|error| error.to_string())
    };
    let (inputs, warnings) =
        read("Exported,by,the,lab,today\n,CUE[0],Cue[1],note,My Reward\n0,1,0,a,5\n1,0.25,-3,b,0.002\n")
            .unwrap();
    let rows = |inputs: &Inputs| inputs.iter().map(|(_, rows)| rows.to_vec()).collect::<Vec<_>>();
    assert_eq!(rows(&inputs), rows(&two_trials()));
    assert_eq!(warnings, ["the column `note` is no input node, so it is left out"]);
    assert!(read("cue[0],cue[1],my rewart\n1,0,5\n").unwrap_err().contains("did you mean"));
}
