//! Jobs that are cut short from outside.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use crate::Folder;

const HUGE_SWEEP: &str =
    "sweep line.toml --inputs line.csv --seed 1 --grid slope=0:1:100000 --estimates 1000000000";

/// A command that does not outlive a test that fails.
struct Running(Child);

impl Running {
    fn start(folder: &Folder, arguments: &str) -> Running {
        Running(folder.command(arguments).spawn().unwrap())
    }

    fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    fn status(&mut self) -> Option<i32> {
        for _ in 0..600 {
            if let Some(status) = self.0.try_wait().unwrap() {
                return status.code();
            }
            sleep(Duration::from_millis(50));
        }
        panic!("the command did not stop");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

fn first_line(stream: Option<impl Read>) -> String {
    BufReader::new(stream.unwrap()).lines().next().unwrap().unwrap()
}

#[test]
fn ctrl_c_stops_a_job_and_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("out.csv", "old");
    let files = folder.file_count();
    for (job, size) in [
        (HUGE_SWEEP, "simulating 100,000 points x 1,000,000,000 estimates x 2 trials"),
        (
            "run walk.toml --trials 1000000 --set decision.offset=0.0000002 --step-limit 9000000",
            "simulating 1,000,000 trials",
        ),
    ] {
        // At once it is still compiling, and later it is simulating.
        for delay in [0, 1000] {
            let mut running = Running::start(&folder, &format!("{job} -o out.csv"));
            assert_eq!(first_line(running.0.stderr.as_mut()), size);
            sleep(Duration::from_millis(delay));
            running.signal("INT");
            assert_eq!(running.status(), Some(130));
            assert_eq!((folder.read("out.csv"), folder.file_count()), ("old".into(), files));
        }
    }
}

#[test]
fn a_controllers_huge_grid_is_announced_and_searched_in_bounded_memory() {
    let (folder, samples) = (Folder::new(), Vec::from_iter(1..=100));
    let paths = [
        "line.slope",
        "line.function.intercept",
        "line.function.scale",
        "line.function.offset",
        "line.noise",
    ];
    let signals = paths.map(|path| {
        format!("{{ name = '{path}', modulates = ['{path}'], allocation_samples = {samples:?} }}")
    });
    let controller = format!(
        "controller = {{ type = 'OptimizationControlMechanism', name = 'tuner', objective_mechanism = 'echo', \
         control_signals = [{}] }}",
        signals.join(", ")
    );
    folder.write("huge.toml", &(folder.read("line.toml") + &controller));
    let mut running = Running::start(&folder, "run huge.toml --threads 1");
    assert_eq!(
        first_line(running.0.stderr.as_mut()),
        "simulating 1 trial, each with a search of 10,000,000,000 points"
    );
    sleep(Duration::from_secs(2));
    if let Ok(memory) = std::fs::read_to_string(format!("/proc/{}/statm", running.0.id())) {
        let pages: u64 = memory.split(' ').nth(1).unwrap().parse().unwrap();
        assert!(pages < (500 << 20) / 4096, "{pages} pages");
    }
    running.signal("INT");
    assert_eq!(running.status(), Some(130));
}

#[test]
fn ctrl_c_stops_a_job_that_waits_on_a_full_pipe() {
    let folder = Folder::new();
    let mut running = Running::start(&folder, HUGE_SWEEP);
    first_line(running.0.stdout.as_mut());
    sleep(Duration::from_millis(300));
    running.signal("INT");
    assert_eq!(running.status(), Some(130));
}

#[test]
fn rows_stream_out_and_a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    let mut running = Running::start(&folder, HUGE_SWEEP);
    assert_eq!(first_line(running.0.stdout.take()), "slope,estimate,trial,echo.RESULT[0]");
    assert_eq!(running.status(), Some(0));
    assert_eq!(BufReader::new(running.0.stderr.take().unwrap()).lines().count(), 1, "only the job's size");
}

#[test]
fn a_killed_sweep_resumes_to_the_same_result() {
    let folder = Folder::new();
    let sweep = "sweep walk.toml --inputs walk.csv --set noise=1 --set time_step_size=0.01 --grid rate=0:1:3 \
                 --estimates 600000 --reduce mean";
    let resumable = format!("{sweep} --checkpoint work");
    let frames = || {
        std::fs::read_to_string(folder.0.path().join("work")).map_or(0, |text| text.matches("\n#").count())
    };
    let running = Running::start(&folder, &resumable);
    assert!(
        (0..6000).any(|_| frames() > 3 || {
            sleep(Duration::from_millis(5));
            false
        }),
        "no work was kept"
    );
    running.signal("STOP");
    folder.run(&resumable).assert(2, &["work: is in use by another process"]);
    drop(running);

    // The kill may also have cut a frame short.
    let kept = folder.read("work");
    folder.write("work", &format!("{kept}0.0,12"));
    let resumed = folder.run(&resumable);
    let (_, seed) = resumed.stderr.split_once("--seed").unwrap();
    assert_eq!(resumed.stdout, folder.output(&format!("{sweep} --seed {seed}")));
    let whole_frames = &kept[..kept.rfind("\n#").unwrap()];
    assert!(folder.read("work").starts_with(whole_frames) && folder.read("work").len() > kept.len() + 100);
}
