//! Runs the peers, each of which prints a line of JSON for each workload.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(serde::Deserialize)]
pub struct Timing {
    pub peer: String,
    pub workload: String,
    pub steps_per_s: f64,
    pub mean_steps: f64,
}

type Outcome<T> = Result<T, Box<dyn Error>>;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers");

pub fn baseline(python: &Path, name: &str) -> Outcome<Vec<Timing>> {
    let script = Path::new(FOLDER).join("baselines.py");
    timings(Command::new(python).arg(script).arg(name).env("PYTHONDONTWRITEBYTECODE", "1"))
}

/// The hand-vectorised kernel for this processor, which needs Clang.
pub fn cpu_limit() -> Outcome<Vec<Timing>> {
    let features = std::fs::read_to_string("/proc/cpuinfo")?;
    let source =
        Path::new(FOLDER).join(if features.contains("avx512f") { "limit_avx512.c" } else { "limit_avx2.c" });
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("limit");
    output(Command::new("clang-22").args(["-O2", "-march=native", "-o"]).arg(&program).arg(source))?;
    let alone = timings(&mut Command::new(&program))?;
    Ok(alone.into_iter().chain(on_every_core(&program)?).collect())
}

/// The total rate of a copy on each core, which shows how far the machine itself scales.
fn on_every_core(program: &Path) -> Outcome<Vec<Timing>> {
    let start = |_| Command::new(program).stdout(Stdio::piped()).spawn();
    let copies: Vec<_> =
        (0..std::thread::available_parallelism()?.get()).map(start).collect::<Result<_, _>>()?;
    let mut totals: Vec<Timing> = Vec::new();
    for copy in copies {
        for timing in parse(&String::from_utf8(copy.wait_with_output()?.stdout)?)? {
            match totals.iter_mut().find(|total| total.workload == timing.workload) {
                Some(total) => total.steps_per_s += timing.steps_per_s,
                None => totals.push(Timing { peer: "limit: a copy on each core".into(), ..timing }),
            }
        }
    }
    Ok(totals)
}

fn timings(command: &mut Command) -> Outcome<Vec<Timing>> {
    parse(&output(command)?)
}

fn parse(lines: &str) -> Outcome<Vec<Timing>> {
    Ok(lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

fn output(command: &mut Command) -> Outcome<String> {
    let name = command.get_program().display().to_string();
    let output =
        command.stderr(Stdio::inherit()).output().map_err(|error| format!("cannot run {name}: {error}"))?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err(format!("{name} failed").into())
    }
}
