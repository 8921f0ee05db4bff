//! Files that the first version stored. Every later one must read them, so they are never written again.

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
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/format-1").read_dir().unwrap() {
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
