//! `psyforge run`, and the options that all jobs share.

use crate::Folder;

#[test]
fn a_run_prints_its_csv_and_nothing_else() {
    let folder = Folder::new();
    for options in ["", "--device host", "--precision f32 --math fast --rng fast --threads 1 --lanes 4"] {
        let outcome = folder.run(&format!("run walk.toml --inputs walk.csv {options}"));
        let expected =
            "trial,decision.DECISION_VARIABLE[0],decision.RESPONSE_TIME[0]\n0,1.0,1.25\n1,1.0,0.75\n";
        assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (Some(0), expected, ""));
    }
}

#[test]
fn parameters_trials_and_ports_can_be_chosen() {
    let folder = Folder::new();
    folder.write("line.json", r#"{"line": [[1, 2], [0.5, -3]]}"#);
    let run = "run line.toml --inputs line.json --set slope=[1,-1] --set line.intercept=-0.5 --trials 3";
    assert_eq!(
        folder.output(&format!("{run} --output echo --output line.RESULT")),
        "trial,echo.RESULT[0],line.RESULT[0],line.RESULT[1]\n0,-2.0,0.5,-2.5\n1,2.5,0.0,2.5\n2,-2.0,0.5,-2.5\n"
    );
    assert_eq!(folder.output("run line.toml --inputs line.csv --trials 0"), "trial,echo.RESULT[0]\n");
}

#[test]
fn a_trace_takes_the_place_of_the_results() {
    let folder = Folder::new();
    let run = "run walk.toml --inputs walk.csv --trace decision.DECISION_VARIABLE";
    let rows = ["0,0,0,0.125", "0,5,0,0.75", "0,7,0,1.0", "1,0,0,0.25", "1,3,0,1.0"];
    let table: String = rows.iter().flat_map(|row| ["decision.DECISION_VARIABLE,", row, "\n"]).collect();
    assert_eq!(
        folder.output(&format!("{run} --stride 5 --plot walk.svg")),
        format!("quantity,trial,step,unit,value\n{table}")
    );
    assert!(folder.read("walk.svg").contains("step"));
    folder.run(&format!("{run} --output decision")).assert(2, &["--trace", "--output"]);
    folder.run("run walk.toml --inputs walk.csv --every pass").assert(2, &["--trace"]);
}

#[test]
fn precision_and_seed_reach_the_simulation() {
    let folder = Folder::new();
    let tenth =
        |precision| folder.output(&format!("run line.toml --set intercept=0.05 --precision {precision}"));
    assert!(tenth("f64").ends_with(",0.1\n") && tenth("f32").ends_with(",0.10000000149011612\n"));
    let noisy = |options| folder.output(&format!("run walk.toml --trials 20 --set noise=1 {options}"));
    assert_eq!(noisy("--seed 1"), noisy("--seed 1"));
    for other in ["--seed 2", "--seed 1 --rng fast", ""] {
        assert_ne!(noisy("--seed 1"), noisy(other));
    }
}

#[test]
fn a_node_without_input_is_named_in_a_warning() {
    Folder::new().run("run line.toml").assert(0, &["warning: `line` was given no input"]);
}

#[test]
fn a_file_gets_what_standard_output_would() {
    let folder = Folder::new();
    folder.write("out.csv", "old");
    assert_eq!(folder.output("run line.toml --inputs line.csv -o out.csv"), "");
    assert_eq!(folder.read("out.csv"), folder.output("run line.toml --inputs line.csv"));
}

#[test]
fn a_flagged_run_fails_after_its_earlier_trials() {
    let folder = Folder::new();
    folder.write("stuck.csv", "decision\n1\n0\n1\n");
    let outcome = folder.run("run walk.toml --inputs stuck.csv --step-limit 50");
    outcome.assert(1, &["`decision`", "step limit of 50", "trial 1"]);
    assert_eq!(outcome.stdout.lines().skip(1).collect::<Vec<_>>(), ["0,1.0,1.25"]);

    folder.write("out.csv", "old");
    folder.run("run walk.toml --inputs stuck.csv -o out.csv").assert(1, &[]);
    assert_eq!(folder.read("out.csv"), "old");
}

#[test]
fn bad_input_is_quoted_with_its_file_and_prints_no_results() {
    let folder = Folder::new();
    folder.write("typo.toml", &crate::LINE.replace("slope", "slop"));
    folder.write("text.csv", "line[0],line[1]\n1,two\n");
    folder.write("narrow.csv", "line\n1\n");
    folder.write("misspelt.csv", "lime[0],lime[1]\n1,2\n");
    for (arguments, messages) in [
        ("run absent.toml", &["absent.toml: cannot be read"][..]),
        ("run typo.toml", &["typo.toml, line 4", "did you mean `slope`?"]),
        ("run line.toml --inputs text.csv", &["text.csv, row 2, column `line[1]`: `two`"]),
        ("run line.toml --inputs narrow.csv", &["narrow.csv", "`line`", "needs 2"]),
        ("run line.toml --inputs misspelt.csv", &["misspelt.csv", "did you mean `line`?"]),
        ("run walk.toml --set threshold=-1", &["--set threshold=-1", "at least 0"]),
        ("run line.toml --set slope=nan", &["`nan` is not a finite number"]),
        ("run line.toml --set slope=[1,", &["`[1,` is not a list"]),
        ("run line.toml --set slope", &["PATH=VALUE"]),
        ("run walk.toml --set seed=1 --seed 2", &["--set seed has no effect"]),
        ("run line.toml --trials -1", &["--trials", "-1"]),
        ("run line.toml --output nowhere", &["`nowhere`"]),
        ("run line.toml --device gpu", &["unknown device `gpu`"]),
        ("run line.toml --precision f16", &["`f16`", "f64 or f32"]),
        ("run line.toml --threads 0", &["threads", "not 0"]),
        ("run line.toml --lanes 3", &["lanes", "not 3"]),
        ("run line.toml --no-shared-memory", &["applies to a GPU"]),
        ("run line.toml -o out.xlsx", &["out.xlsx", "`.parquet`"]),
        ("run line.toml --plot out.jpg", &["out.jpg", ".svg or .png"]),
        (
            "sweep line.toml --grid slope=1,2 --grid intercept=1,2 --grid line.noise=1,2 --plot a.svg",
            &["one or two axes"],
        ),
        ("run line.toml -o absent/out.csv", &["absent/out.csv: cannot be written"]),
        ("run line.toml --inputs line.csv -o ./line.csv", &["would replace"]),
        ("sweep walk.toml --step-limit 0", &["step limit"]),
        ("sweep line.toml --grid slope=1:2", &["START:STOP:COUNT"]),
        ("sweep line.toml --grid slope=0:1:0.1", &["COUNT", "`0.1`"]),
        ("sweep line.toml --grid slope=0:1:99999999999", &["COUNT"]),
        ("sweep line.toml --grid slope=1,,2", &["not a finite number"]),
        ("sweep line.toml --grid slop=1", &["--grid slop", "slope"]),
        ("sweep line.toml --grid slope=1 --set line.slope=2", &["--grid slope replaces it"]),
        ("sweep line.toml --estimates 0", &["estimates"]),
        ("search line.toml --grid slope=1,2", &["--maximize"]),
        ("search line.toml --grid slope=1,2 --maximize echo --minimize echo", &["cannot be used with"]),
        ("search line.toml --grid slope=1,2 --maximize line", &["line.RESULT[1]"]),
    ] {
        let outcome = folder.run(arguments);
        outcome.assert(2, messages);
        assert_eq!(outcome.stdout, "", "{arguments}");
    }
}

#[test]
fn a_missing_gpu_is_explained() {
    let folder = Folder::new();
    if !folder.output("devices").lines().any(|line| line.starts_with("cuda") && line.contains("unavailable"))
    {
        return eprintln!("SKIPPED: this machine has a GPU");
    }
    let outcome = folder.run("run line.toml --device cuda");
    outcome.assert(1, &["`cuda` is unavailable", "these devices work here: host, cpu"]);
}
