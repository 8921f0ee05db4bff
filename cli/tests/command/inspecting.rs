//! The commands that run nothing.

use serde_json::{Value, json};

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
        #[cfg(target_os = "linux")]
        ("--spirv --sweep", &["OpEntryPoint Kernel", "OpControlBarrier"]),
        ("--statistics --sweep --lanes 2", &["IR statements", "code generation"]),
    ] {
        assert_mentions(&folder.output(&format!("inspect line.toml {view}")), parts);
    }
    for view in ["--expanded", "--assembly"] {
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
    let names: Vec<_> = devices.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(names[..3], ["host", "cpu", "cuda"]);
    assert!(names.last().unwrap().starts_with("sycl"));
}

/// What `psyforge devices` says with no environment but this.
#[cfg(target_os = "linux")]
fn devices_with(folder: &Folder, variable: &str, value: &std::path::Path) -> String {
    let output = folder.command("devices").env_clear().env(variable, value).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_sycl_runtime_is_explained() {
    let folder = Folder::new();
    let advice = ["no SYCL runtime under `empty`", "PSYFORGE_SYCL_PREFIX", "pip install 'psyforge[sycl]'"];
    assert_mentions(&devices_with(&folder, "PSYFORGE_SYCL_PREFIX", "empty".as_ref()), &advice);
    let output =
        folder.command("run line.toml --device sycl").env("PSYFORGE_SYCL_PREFIX", "empty").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_mentions(
        &String::from_utf8(output.stderr).unwrap(),
        &[&advice[..], &["work here: host, cpu"]].concat(),
    );
    folder
        .run("devices --sycl-prefix empty")
        .assert(2, &["--sycl-prefix: there is no SYCL runtime under `empty`"]);
    folder.run("run line.toml --sycl-prefix empty").assert(2, &["applies to a SYCL device, not to `cpu`"]);
    folder.run("run line.toml --device sycl/counts=1,0").assert(2, &["has a count of 0"]);
}

#[cfg(target_os = "linux")]
#[test]
fn sycl_is_sought_in_python_environments_and_in_oneapi() {
    for (variable, within, prefix) in [
        ("VIRTUAL_ENV", "", ""),
        ("CONDA_PREFIX", "", ""),
        ("PATH", "bin", ""),
        ("HOME", "", ".local"),
        ("ONEAPI_ROOT", "", "intelpython/python3.12"),
    ] {
        let folder = Folder::new();
        let dpctl = folder.0.path().join(prefix).join("lib/python3.12/site-packages/dpctl");
        std::fs::create_dir_all(&dpctl).unwrap();
        std::fs::write(dpctl.join("libDPCTLSyclInterface.so"), "not a library").unwrap();
        std::fs::create_dir(dpctl.with_file_name("dpctl-0.22.1.dist-info")).unwrap();
        let listed = devices_with(&folder, variable, &folder.0.path().join(within));
        assert_mentions(&listed, &["is incomplete", dpctl.canonicalize().unwrap().to_str().unwrap()]);
    }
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

#[test]
fn scripts_get_json() {
    let folder = Folder::new();
    let json = |arguments| serde_json::from_str::<Value>(&folder.output(arguments)).unwrap();
    assert_eq!(json("devices --json")[1]["name"], "cpu");
    let summary = json("inspect line.toml --json --set slope=[3,4]");
    assert_eq!(summary["inputs"], json!([{"name": "line", "units": 2}]));
    assert_eq!(summary["parameters"]["line.function.slope"], json!([3.0, 4.0]));
    assert_eq!(json("run line.toml --inputs line.csv --json")["rows"], json!([[0, 6.0], [1, -5.0]]));
    let best = json("search line.toml --inputs line.csv --grid slope=1,4 --maximize echo --seed 5 --json");
    assert_eq!((&best["rows"], &best["metadata"]["seed"]), (&json!([[4.0, 1.0]]), &json!(5)));
    for arguments in ["inspect line.toml --ptx", "run line.toml -o a.csv", "sweep line.toml --shard 0/2"] {
        folder.run(&format!("{arguments} --json")).assert(2, &["cannot be used with"]);
    }
}

#[test]
fn bash_completes_an_option() {
    let script = Folder::new().output("completions bash")
        + "COMP_WORDS=(psyforge sweep --estim) COMP_CWORD=2; _psyforge psyforge --estim sweep; echo $COMPREPLY";
    let completed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
    assert_eq!(completed.stdout, b"--estimates\n");
}

#[test]
fn mdf_is_imported_or_run_as_it_is() {
    let folder = Folder::new();
    folder.write("simple.json", include_str!("../../../formats/tests/mdf/amplifier.json"));
    folder.output("import simple.json -o simple.toml");
    assert_eq!(folder.read("simple.toml").trim_end(), folder.output("import simple.json").trim_end());
    for file in ["simple.toml", "simple.json"] {
        let results = folder.output(&format!("run {file}"));
        let result: f64 = results.trim_end().rsplit(',').next().unwrap().parse().unwrap();
        assert_eq!(result, 7.0, "{results}");
    }
    folder.run("import simple.json -o simple.json").assert(2, &["would replace"]);
    folder.run("import simple.json -o simple.yaml").assert(2, &["must end in .toml or .json"]);
    folder.run("import line.toml").assert(2, &["line.toml"]);
}

#[test]
fn the_ir_shows_products_and_diffusions_until_it_is_expanded() {
    let folder = Folder::new();
    for (name, operations) in [
        ("xor_backprop", &["= matrix_product 3x6", "= outer_product of", "= exp %"][..]),
        ("ddm", &["= draw normal s0", "= diffuse evidence %"]),
        ("leaky_diffusion", &["= draw normal s0", "= diffuse evidence %", ", leak "]),
    ] {
        let model = format!("{}/../models/{name}/model.toml", env!("CARGO_MANIFEST_DIR"));
        folder.write("model.toml", &std::fs::read_to_string(model).unwrap());
        let [whole, expanded] =
            ["ir", "expanded"].map(|view| folder.output(&format!("inspect model.toml --{view}")));
        for operation in operations {
            assert!(whole.contains(operation) && !expanded.contains(operation), "{operation} in {name}");
        }
    }
}
