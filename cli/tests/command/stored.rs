//! Files as each version stored them. Every later one must read them, so they are never written again.

use std::fs;
use std::path::Path;

use crate::Folder;

/// `line` gives `slope * (1 + 2)` and then `slope * (0.5 - 3)`.
const SWEEP: &str = "--inputs line.csv --grid slope=1,2 --estimates 300 --reduce mean --seed 1";
const MEANS: &str = "slope,trial,echo.RESULT[0]\n1.0,0,3.0\n1.0,1,-2.5\n2.0,0,6.0\n2.0,1,-5.0\n";
/// Four of five choices are 1, and the accuracy is the logistic of twice the rate. So the rate is half the log of 4.
const FIT: &str = "fit choice.toml choices.csv --input decision=x --choice DECISION_OUTCOME=choice --by who \
                   --free drift_rate=0:2 --method nelder-mead --seed 1";

fn stored() -> Folder {
    let folder = Folder::new();
    let formats = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").read_dir().unwrap();
    for file in formats.flat_map(|format| format.unwrap().path().read_dir().unwrap()) {
        let file = file.unwrap();
        fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
    }
    folder
}

#[test]
fn models_shards_and_checkpoints_of_a_sweep_give_its_means() {
    let folder = stored();
    let kept = folder.read("sweep.checkpoint");
    for model in ["model.toml", "model.json"] {
        assert_eq!(folder.output(&format!("sweep {model} {SWEEP} --checkpoint sweep.checkpoint")), MEANS);
    }
    assert_eq!(folder.read("sweep.checkpoint"), kept, "work was done again");
    assert_eq!(folder.output("merge sweep.shard"), MEANS);
}

#[test]
fn the_shard_and_the_checkpoint_of_a_fit_give_its_estimate() {
    let folder = stored();
    for command in ["merge fit.shard", &format!("{FIT} --checkpoint fit.checkpoint")] {
        let table = folder.output(command);
        let rate: f64 = table.lines().nth(1).unwrap().split(',').nth(1).unwrap().parse().unwrap();
        assert!((rate - 4f64.ln() / 2.0).abs() < 0.01, "{table}");
    }
}

#[test]
fn a_fit_of_the_first_version_is_compared_with_a_warning() {
    let folder = stored();
    folder.output("merge fit.shard -o old.csv");
    folder.output(&format!("{FIT} -o new.csv"));
    folder.run("compare old.csv new.csv").assert(0, &["`old` has no digest", "0.1.0"]);
}

#[test]
fn a_fit_of_the_first_version_resumes_to_a_fresh_one_but_its_shard_joins_no_new_one() {
    let (folder, fit) = (stored(), format!("{FIT} --bootstrap 3"));
    let [resumed, fresh] = [format!("{fit} --checkpoint fit.checkpoint"), fit].map(|fit| folder.output(&fit));
    assert_eq!(resumed.split(',').count(), fresh.split(',').count());
    for (resumed, fresh) in resumed.split(',').zip(fresh.split(',')) {
        // The stored scores came from another form of the same series, so their last digit may differ.
        let gap = resumed.parse::<f64>().and_then(|resumed| Ok(resumed - fresh.parse::<f64>()?));
        assert!(resumed == fresh || gap.is_ok_and(|gap| gap.abs() < 1e-14), "{resumed}, not {fresh}");
    }
    folder.output(&format!("{FIT} --shard 0/1 -o new.shard"));
    folder.run("merge fit.shard new.shard").assert(2, &["0.1.0", "another random generator"]);
}

/// Other programs read these, so they must go on being written alike. A shard keeps its version for that.
#[test]
fn results_are_written_as_they_were() {
    let folder = stored();
    for name in ["means.csv", "means.json"] {
        folder.output(&format!("merge sweep.shard -o new-{name}"));
    }
    for name in ["means.csv", "means.csv.meta.json", "means.json"] {
        assert_eq!(folder.read(&format!("new-{name}")), folder.read(name));
    }
}

#[test]
fn a_biased_diffusion_keeps_its_numbers_and_its_checkpoint() {
    let folder = stored();
    let sweep = "sweep biased.toml --grid threshold=1,2 --seed 1";
    let (kept, fresh) = (folder.read("biased.checkpoint"), folder.output(sweep));
    assert_eq!(folder.output(&format!("{sweep} --checkpoint biased.checkpoint")), fresh);
    assert_eq!(folder.read("biased.checkpoint"), kept, "work was done again");
}

#[test]
fn corrected_numbers_are_never_mixed_with_those_of_the_first_version() {
    let folder = stored();
    let sweep = "sweep crossing.toml --estimates 600 --reduce mean --seed 1";
    let kept = folder.read("crossing.checkpoint");
    folder
        .run(&format!("{sweep} --checkpoint crossing.checkpoint"))
        .assert(2, &["0.1.0", "crossings", "omissions"]);
    assert_eq!(folder.read("crossing.checkpoint"), kept);

    folder.run("merge crossing-0.shard crossing-1.shard").assert(0, &["numbers of psyforge 0.1.0"]);
    folder.output(&format!("{sweep} --shard 1/2 -o new.shard"));
    for files in ["crossing-0.shard new.shard", "new.shard crossing-0.shard"] {
        folder.run(&format!("merge {files}")).assert(2, &["0.1.0", "crossings"]);
    }

    let fit = "fit choice.toml times.csv --input decision=x --choice DECISION_OUTCOME=choice --rt RESPONSE_TIME=rt \
               --where rt<1.5 --free drift_rate=0:2 --method nelder-mead --seed 1";
    folder.run(&format!("{fit} --checkpoint window.checkpoint")).assert(2, &["0.1.0", "renormalised"]);
    let published = format!("{fit} --window ignore");
    let [resumed, fresh] =
        [format!("{published} --checkpoint window.checkpoint"), published].map(|line| folder.output(&line));
    assert_eq!(resumed, fresh);
}

/// The decision takes 1 s for the first input and never ends for the second, and the third trial is never reached.
#[test]
fn the_second_formats_give_means_with_their_counts() {
    let (folder, means) =
        (stored(), "trial,decision.RESPONSE_TIME[0],count\n0,1.0,300\n1,NaN,300\n2,NaN,0\n");
    let sweep = "sweep gaps.toml --inputs gaps.csv --estimates 300 --reduce mean --seed 1 --checkpoint gaps.checkpoint";
    let kept = folder.read("gaps.checkpoint");
    assert_eq!((folder.output(sweep), folder.output("merge gaps.shard")), (means.into(), means.into()));
    assert_eq!(folder.read("gaps.checkpoint"), kept, "work was done again");
}
