//! Runs the real `psyforge` binary.

mod endings;
mod fits;
mod inspecting;
mod learning;
mod limits;
mod parts;
mod pictures;
mod runs;
mod stored;
mod surroundings;
mod sweeps;
mod threads;

use std::fs;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

/// `line` gives `slope * x + intercept` for two units, and `echo` passes on the sum of those.
const LINE: &str = r#"format = 1
name = "line"
nodes = [
  { type = "TransferMechanism", name = "line", input_shapes = 2, function = { slope = 2 } },
  { type = "TransferMechanism", name = "echo", function = "Identity" },
]
projections = [{ sender = "line", receiver = "echo" }]
"#;

/// A diffusion without noise, which never ends on an input of 0.
const WALK: &str = r#"format = 1
name = "walk"
[[nodes]]
type = "DDM"
name = "decision"
function = { type = "DriftDiffusionIntegrator", threshold = 1, time_step_size = 0.125, non_decision_time = 0.25 }
"#;

/// A folder to run in, which holds `line.toml`, `walk.toml` and inputs for each.
struct Folder(TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("line.toml", LINE);
        folder.write("line.csv", "line[0],line[1]\n1,2\n0.5,-3\n");
        folder.write("walk.toml", WALK);
        folder.write("walk.csv", "decision\n1\n2\n");
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    #[cfg(unix)]
    fn file_count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    /// The arguments are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_psyforge"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs the command in a shell, after some of that shell's own commands.
    #[cfg(target_os = "linux")]
    fn run_under(&self, limits: &str, arguments: &str) -> Outcome {
        let script = format!("{limits}; exec \"$0\" {arguments}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_psyforge")]).current_dir(self.0.path());
        shell.output().unwrap().into()
    }

    /// The standard output of a command that succeeds.
    #[track_caller]
    fn output(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        outcome.assert(0, &[]);
        outcome.stdout
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Outcome {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code(), stdout, stderr }
    }
}

impl Outcome {
    #[track_caller]
    fn assert(&self, status: i32, messages: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert_mentions(&self.stderr, messages);
    }
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}
