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

pub fn baseline(python: &Path, folder: &Path, name: &str) -> Outcome<Vec<Timing>> {
    let script = folder.join("baselines.py");
    if !script.is_file() {
        return Err(format!("there is no {}; give its folder with --peers", script.display()).into());
    }
    timings(Command::new(python).arg(script).arg(name).env("PYTHONDONTWRITEBYTECODE", "1"))
}

/// The hand-vectorised kernel for this processor, which needs Clang.
pub fn cpu_limit(folder: &Path) -> Outcome<Vec<Timing>> {
    let features = std::fs::read_to_string("/proc/cpuinfo")?;
    let source = folder.join(if features.contains("avx512f") { "limit_avx512.c" } else { "limit_avx2.c" });
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("limit");
    output(Command::new("clang-22").args(["-O2", "-march=native", "-o"]).arg(&program).arg(source))?;
    timings(&mut Command::new(program))
}

fn timings(command: &mut Command) -> Outcome<Vec<Timing>> {
    Ok(output(command)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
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
