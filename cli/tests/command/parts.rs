//! Sweeps in shards, and with checkpoints.

use crate::Folder;

/// Its first point is flagged, and its estimates are no multiple of a block.
const SWEEP: &str =
    "sweep walk.toml --inputs walk.csv --set noise=1 --grid threshold=-1,0.5,1 --estimates 1100";

#[test]
fn merged_shards_are_the_whole_sweep() {
    let folder = Folder::new();
    for options in ["", "--reduce mean --noise fresh --precision f32 --set time_step_size=0.1"] {
        let sweep = format!("{SWEEP} --seed 3 {options}");
        (0..3).for_each(|index| _ = folder.output(&format!("{sweep} --shard {index}/4 -o {index}.csv")));
        folder.write("3.csv", &folder.output(&format!("{sweep} --shard 3/4 --threads 1")));
        let (whole, merged) = (folder.run(&sweep), folder.run("merge 2.csv 0.csv 3.csv 1.csv"));
        merged.assert(0, &["1100 of 3,300 simulations"]);
        assert_eq!((merged.stdout, merged.stderr), (whole.stdout, whole.stderr));
    }
}

#[test]
fn merge_refuses_all_but_every_shard_of_one_job() {
    let folder = Folder::new();
    for (name, options) in [
        ("a", "1 --shard 0/2"),
        ("b", "1 --shard 1/2"),
        ("seed", "2 --shard 1/2"),
        ("third", "1 --shard 1/3"),
    ] {
        folder.output(&format!("{SWEEP} --seed {options} -o {name}"));
    }
    folder.output(&format!("{SWEEP} --seed 1 --shard 1/2 --set rate=2 -o model"));
    let shard = folder.read("b");
    folder.write("cut", &shard[..shard.len() / 2]);
    folder.write("edited", &shard.replacen("\n0.0,", "\n0.0,1", 1));
    folder.write("later", &shard.replacen("format 2", "format 3", 1));
    for (files, message) in [
        ("a", "missing 1 of 2 shards: 1/2"),
        ("a b a", "shard 0/2 is repeated"),
        ("a seed", "seed: does not match a: it has `seed` 2, not 1"),
        ("a model", "`model_hash`"),
        ("a third", "one of 3 shards"),
        ("a cut", "cut: is incomplete"),
        ("a edited", "edited: is incomplete or damaged"),
        ("a later", "needs a later psyforge"),
        ("a walk.csv", "walk.csv: is not a shard"),
        ("a b -o b", "would replace"),
    ] {
        let outcome = folder.run(&format!("merge {files}"));
        outcome.assert(2, &[message]);
        assert_eq!(outcome.stdout, "");
    }
    folder.run(&format!("{SWEEP} --shard 0/2")).assert(2, &["--shard needs --seed"]);
    folder.run(&format!("{SWEEP} --seed 1 --shard 2/2")).assert(2, &["count from 0"]);
}

#[test]
fn a_checkpoint_serves_only_its_own_job() {
    let folder = Folder::new();
    let first = folder.output(&format!("{SWEEP} --checkpoint work"));
    let kept = folder.read("work");
    assert_eq!(folder.output(&format!("{SWEEP} --checkpoint work")), first);
    folder
        .run(&format!("{SWEEP} --checkpoint work --trials 1"))
        .assert(2, &["another job", "`trials` 2, not 1"]);
    folder.run(&format!("{SWEEP} --checkpoint line.csv")).assert(2, &["line.csv: is not a checkpoint"]);
    assert_eq!((folder.read("work"), folder.read("line.csv").len()), (kept, 27));
}

#[test]
fn flagged_simulations_can_be_skipped_once_the_work_is_done() {
    let folder = Folder::new();
    let sweep = "sweep walk.toml --inputs walk.csv --set noise=1 --estimates 600 --step-limit 9 --reduce mean --seed 1";
    let skipping = folder.output(&format!("{sweep} --skip-flagged"));
    assert!(
        folder.output(&format!("{sweep} --checkpoint work")).contains("NaN") && !skipping.contains("NaN")
    );
    assert_eq!(folder.output(&format!("{sweep} --checkpoint work --skip-flagged")), skipping);
    for (early, late) in [("--skip-flagged", ""), ("", "--skip-flagged")] {
        folder.output(&format!("{sweep} {early} --shard 0/1 -o all.shard"));
        assert_eq!(folder.output(&format!("merge all.shard {late}")), skipping);
    }
}

#[test]
fn of_processes_that_create_one_checkpoint_at_once_only_one_writes_to_it() {
    let folder = Folder::new();
    let endless = "sweep walk.toml --inputs walk.csv --set noise=1 --estimates 4000000000 --reduce mean --seed 1 --threads 1";
    for attempt in 0..5 {
        let start = |_| folder.command(&format!("{endless} --checkpoint {attempt}.work")).spawn().unwrap();
        let mut running: Vec<_> = (0..4).map(start).collect();
        // Two that both had the lock would run for hours, so the others get two minutes to be refused.
        for _ in 0..12_000 {
            running.retain_mut(|child| child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(if running.len() > 1 { 10 } else { 0 }));
        }
        let left = running.len();
        running.into_iter().for_each(|mut child| drop((child.kill(), child.wait())));
        assert_eq!(left, 1);
    }
}
