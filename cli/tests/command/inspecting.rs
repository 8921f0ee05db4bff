//! The commands that run nothing.

use crate::{Folder, assert_mentions};

#[test]
fn each_view_shows_its_own_level() {
    let folder = Folder::new();
    for (view, parts) in [
        (
            "",
            &["model line", "TransferMechanism", "inputs\n  line  2 units", "outputs\n  echo.RESULT  1 unit"]
                [..],
        ),
        ("--parameters --set slope=[3,4]", &["line.function.slope = [3.0, 4.0]\n"]),
        ("--schedule", &["set 0: {line}", "set 1: {echo}"]),
        ("--structs --precision f32", &["input, 8 bytes", "slope: f32"]),
        ("--lowered", &["line.function.execute"]),
        ("--llvm", &["define "]),
        ("--ptx --grid slope=1,2", &[".target sm_90", ".entry"]),
        ("--statistics --sweep --lanes 2", &["IR statements", "code generation"]),
    ] {
        assert_mentions(&folder.output(&format!("inspect line.toml {view}")), parts);
    }
    for view in ["--ir", "--assembly"] {
        let of = |kernel: &str| folder.output(&format!("inspect line.toml {view} {kernel}"));
        assert_ne!(of(""), of("--sweep"));
    }
}

#[test]
fn graph_prints_dot() {
    assert_mentions(&Folder::new().output("graph line.toml"), &["digraph \"line\" {", "n0 -> n1;"]);
}

#[test]
fn devices_are_listed() {
    let devices = Folder::new().output("devices");
    let names: Vec<_> = devices.lines().filter_map(|line| line.split_whitespace().next()).take(3).collect();
    assert_eq!(names, ["host", "cpu", "cuda"]);
}

#[test]
fn help_has_examples() {
    let folder = Folder::new();
    for command in ["run", "sweep", "search", "inspect", "graph"] {
        assert_mentions(
            &folder.output(&format!("{command} --help")),
            &[&format!("\n  psyforge {command} model.toml")],
        );
    }
    assert_eq!(folder.output("--version"), format!("psyforge {}\n", env!("CARGO_PKG_VERSION")));
    folder.run("").assert(2, &["Usage"]);
}
