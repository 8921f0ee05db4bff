//! `psyforge fit`

use crate::Folder;

const FIT: &str = "fit exact.toml data.csv --input decision=x --choice DECISION_OUTCOME=side --choices left,right \
                   --rt RESPONSE_TIME=rt --free threshold=0.2:2 --method nelder-mead --seed 1";

const EXACT: &str = r#"format = 1
name = "exact"
nodes = [{ type = "DDM", name = "decision", output_ports = ["DECISION_OUTCOME", "RESPONSE_TIME"] }]
"#;

const DATA: &str =
    "who,x,side,rt\n=ann,1,right,0.9\n=ann,0.5,left,1.4\nbo,1,right,0.6\nbo,0.5,right,0.75\nbo,1,,\n";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("exact.toml", EXACT);
    folder.write("data.csv", DATA);
    folder
}

#[test]
fn a_fit_is_one_row_whatever_the_dress_of_its_data() {
    let folder = folder();
    let plain = folder.run(FIT);
    plain.assert(0, &["scoring 4 trials in 2 conditions", "1 of 5 responses missing"]);
    let (header, row) = plain.stdout.trim_end().split_once('\n').unwrap();
    assert!(
        header.starts_with("threshold,log_likelihood,log_likelihood_error,aic,bic,trials,omissions,missing,")
    );
    assert!(row.contains(",4,0,1,0,true,,") && row.contains(",1,closed-form,"), "{row}");

    let dressed = DATA.replace(',', ";").replace('.', ",").replace('\n', "\r\n\r\n").to_uppercase();
    folder.write("data.csv", &format!("\u{feff}Pilot, day 2\r\n{dressed}"));
    assert_eq!(folder.output(FIT), plain.stdout);
}

#[test]
fn groups_are_fitted_as_if_alone_and_in_any_shard() {
    let folder = folder();
    let all = folder.output(&format!("{FIT} --by who"));
    let rows: Vec<&str> = all.lines().collect();
    assert!(rows[0].starts_with("who,threshold,") && rows[1].starts_with("'=ann,"));
    assert_eq!(folder.output(&format!("{FIT} --where who==bo")).lines().nth(1), rows[2].strip_prefix("bo,"));

    (0..3).for_each(|index| _ = folder.output(&format!("{FIT} --by who --shard {index}/3 -o {index}")));
    assert_eq!(folder.output("merge 2 1 0"), all);
}

#[test]
fn an_impossible_trial_fails_only_its_own_group() {
    let folder = folder();
    folder.write("data.csv", &DATA.replace("0.6", "0.1"));
    folder.run(FIT).assert(1, &["data.csv, row 4", "lapses"]);
    let grouped = folder.run(&format!("{FIT} --by who"));
    grouped.assert(0, &["who bo: there is no fit", "row 4"]);
    assert!(grouped.stdout.contains("\nbo,NaN,NaN,") && !grouped.stdout.contains("ann,NaN"));
}

#[test]
fn a_fit_is_drawn_and_its_origin_is_recorded() {
    let folder = folder();
    folder.output(&format!("{FIT} --by who --plot fit.svg --profile profile.svg -o fits.csv"));
    crate::assert_mentions(&folder.read("fit-%3Dann.svg"), &["x = 0.5", "side = right", "response time"]);
    crate::assert_mentions(&folder.read("profile-bo.svg"), &["threshold", "95% interval"]);
    crate::assert_mentions(
        &folder.read("fits.csv.meta.json"),
        &["\"seed\":1", "\"model_hash\":", "\"version\":"],
    );
}

#[test]
fn each_kind_of_picture_gets_a_file_for_each_group_and_one_for_their_mean() {
    let folder = folder();
    folder.output(&format!("{FIT} --by who --plot fit.svg --plot-kind delta,learning --plot-correct right"));
    crate::assert_mentions(&folder.read("fit-delta-bo.svg"), &["who bo", "delta plot", "minus"]);
    crate::assert_mentions(&folder.read("fit-learning.svg"), &["mean of 2 fits", "accuracy", "x = 0.5"]);
}

#[test]
fn result_files_are_compared_if_they_are_of_the_same_trials() {
    let folder = folder();
    folder.write("one.csv", &folder.output(FIT));
    folder.output(&format!("{FIT} --free drift_rate=-3:3 -o two.parquet"));
    let table = folder.output("compare one.csv both=two.parquet");
    assert!(table.starts_with("model,parameters,trials,log_likelihood,"));
    crate::assert_mentions(&table, &["\none,1,4,", "\nboth,2,4,"]);

    folder.output(&format!("{FIT} --window 0.1:3 -o cut.json"));
    folder.run("compare one.csv cut.json").assert(2, &["not fits of the same trials", "windows"]);
    folder.run("compare one.csv data.csv").assert(2, &["data.csv", "no results of a fit"]);
    folder.run("compare one.csv two.parquet -o one.csv").assert(2, &["would replace"]);
}

#[test]
fn bad_arguments_are_refused_before_the_work() {
    let folder = folder();
    for (options, message) in [
        ("--free noise=1", "LOW:HIGH"),
        ("--set threshold=1", "--free threshold replaces it"),
        ("--where rt>>1", "not a condition"),
        ("--by whom", "did you mean `who`?"),
        ("--shard 0/2", "--by"),
        ("--population 10", "no population"),
        ("--plot fit.svg --plot-by nothing", "no column `nothing`"),
        ("--plot fit.svg --plot-by side", "is the response"),
        ("--plot fit.svg --plot-kind delta --where x==1", "two conditions"),
        ("--plot absent/fit.svg", "cannot be written"),
        ("-o data.csv", "would replace"),
    ] {
        let outcome = folder.run(&format!("{FIT} {options}"));
        outcome.assert(2, &[message]);
        assert!(outcome.stdout.is_empty() && !outcome.stderr.contains("fitted"), "{options}");
    }
}
