//! `psyforge sweep` and `psyforge search`

use crate::Folder;

const NOISY: &str = "sweep walk.toml --inputs walk.csv --set noise=1 --estimates 50";

fn rows(csv: &str) -> Vec<Vec<f64>> {
    csv.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

#[test]
fn rows_run_through_points_then_estimates_then_trials() {
    let grid = "--grid line.slope=-1:1:3 --grid intercept=-2,5 --estimates 2";
    let csv = Folder::new().output(&format!("sweep line.toml --inputs line.csv {grid}"));
    assert_eq!(csv.lines().next(), Some("line.slope,intercept,estimate,trial,echo.RESULT[0]"));
    let mut expected = Vec::new();
    for slope in [-1.0, 0.0, 1.0] {
        for intercept in [-2.0, 5.0] {
            for (estimate, trial, sum) in
                [(0.0, 0.0, 3.0), (0.0, 1.0, -2.5), (1.0, 0.0, 3.0), (1.0, 1.0, -2.5)]
            {
                expected.push(vec![slope, intercept, estimate, trial, slope * sum + 2.0 * intercept]);
            }
        }
    }
    assert_eq!(rows(&csv), expected);
}

#[test]
fn a_reduced_sweep_has_the_means_of_the_estimates() {
    let folder = Folder::new();
    let sweep = format!("{NOISY} --seed 4 --trials 1 --output RESPONSE_TIME");
    let mean = rows(&folder.output(&sweep)).iter().map(|row| row[2]).sum::<f64>() / 50.0;
    assert_eq!(
        folder.output(&format!("{sweep} --reduce mean")),
        format!("trial,decision.RESPONSE_TIME[0]\n0,{mean}\n")
    );
}

#[test]
fn a_sweep_on_the_models_own_streams_picks_no_seed_and_takes_theirs() {
    let folder = Folder::new();
    let own = |seed| {
        folder.run(&format!("sweep walk.toml --inputs walk.csv --set noise=1 --rng own --set seed={seed}"))
    };
    assert_eq!(own(1).stderr, "");
    assert_ne!(own(1).stdout, own(2).stdout);
}

#[test]
fn a_picked_seed_is_reported_and_repeats_the_sweep() {
    let folder = Folder::new();
    let first = folder.run(NOISY);
    let (_, seed) = first.stderr.split_once("--seed").unwrap();
    let again = folder.run(&format!("{NOISY} --seed {seed}"));
    assert_eq!((&again.stdout, &*again.stderr), (&first.stdout, ""));
    assert_ne!(folder.output(NOISY), first.stdout);
}

#[test]
fn noise_is_shared_between_points_unless_it_is_fresh() {
    let folder = Folder::new();
    let points_agree = |noise: &str| {
        let rows = rows(&folder.output(&format!("{NOISY} --seed 1 --grid rate=1,1 {noise}")));
        rows[..100] == rows[100..]
    };
    assert!(points_agree("") && !points_agree("--noise fresh"));
}

#[test]
fn flagged_points_read_nan_and_are_reported() {
    let folder = Folder::new();
    let outcome =
        folder.run("sweep walk.toml --inputs walk.csv --grid rate=0,1 --step-limit 50 --reduce mean");
    outcome.assert(0, &["1 of 2 simulations", "`decision`", "step limit of 50", "rate = 0", "trial 0"]);
    assert!(outcome.stdout.ends_with("\n0.0,0,NaN,NaN\n0.0,1,NaN,NaN\n1.0,0,1.0,1.25\n1.0,1,1.0,0.75\n"));
    folder.run("sweep walk.toml --grid threshold=-2,-1").assert(1, &["threshold", "every simulation"]);
}

#[test]
fn a_search_prints_the_best_valid_point() {
    let folder = Folder::new();
    let search = |options: &str| folder.run(&format!("search walk.toml --inputs walk.csv --grid {options}"));
    let least = search("threshold=2,-1,1 --minimize RESPONSE_TIME");
    least.assert(0, &["1 of 3 simulations", "threshold = -1"]);
    assert_eq!(least.stdout, "threshold,decision.RESPONSE_TIME[0]\n1.0,1.0\n");
    assert!(search("threshold=2,-1,1 --maximize RESPONSE_TIME").stdout.ends_with("\n2.0,1.75\n"));

    let hopeless = search("threshold=-1 --maximize RESPONSE_TIME");
    hopeless.assert(1, &["threshold = -1", "no valid point"]);
    assert_eq!(hopeless.stdout, "");
}
