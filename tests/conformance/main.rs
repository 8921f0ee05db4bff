//! One suite, run on every device in every precision. Tests for a missing device say that they are skipped.
//!
//! A test's name is `device::precision::topic::name`, so `cargo test --test conformance cuda` picks a device.

mod analytic;
mod answers;
mod chains;
mod compiler;
mod conditions;
mod controllers;
mod decisions;
mod devices;
mod distributions;
mod flags;
mod functions;
mod learning;
mod likelihoods;
mod means;
mod noise;
mod own_components;
mod reuse;
mod runs;
mod step_tables;
mod subjects;
mod sweeps;
mod target;
mod traces;
mod wide_layers;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use psyforge::{DeviceSpec, Precision, devices};

use target::Target;

type Outcome = Result<(), Box<dyn std::error::Error>>;
type Check = (&'static str, fn(Target) -> Outcome);

/// Lists a module's tests under their own names.
macro_rules! checks {
    ($($test:ident),* $(,)?) => {
        pub const CHECKS: &[$crate::Check] = &[$((stringify!($test), $test)),*];
    };
}
use checks;

fn trial(name: String, test: impl FnOnce() -> Outcome + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(Into::into))
}

fn trials_on(target: Target) -> Vec<Trial> {
    let topics = [
        ("runs", runs::CHECKS),
        ("traces", traces::CHECKS),
        ("sweeps", sweeps::CHECKS),
        ("reuse", reuse::CHECKS),
        ("noise", noise::CHECKS),
        ("distributions", distributions::CHECKS),
        ("flags", flags::CHECKS),
        ("functions", functions::CHECKS),
        ("controllers", controllers::CHECKS),
        ("conditions", conditions::CHECKS),
        ("own_components", own_components::CHECKS),
        ("chains", chains::CHECKS),
        ("decisions", decisions::CHECKS),
        ("step_tables", step_tables::CHECKS),
        ("analytic", analytic::CHECKS),
        ("likelihoods", likelihoods::CHECKS),
        ("means", means::CHECKS),
        ("learning", learning::CHECKS),
        ("wide_layers", wide_layers::CHECKS),
        ("devices", devices::CHECKS),
        ("compiler", compiler::CHECKS),
    ];
    let checks = topics.into_iter().flat_map(|(topic, checks)| {
        checks
            .iter()
            .map(move |&(name, check)| trial(format!("{target}::{topic}::{name}"), move || check(target)))
    });
    let answers = answers::cases()
        .into_iter()
        .map(|case| trial(format!("{target}::{case}"), move || case.check(target)));
    answers.chain(checks).collect()
}

/// Lists the devices, with commas between them, whose tests must not be skipped.
const REQUIRED: &str = "PSYFORGE_TEST_DEVICES";

fn is_required(device: DeviceSpec) -> bool {
    std::env::var(REQUIRED).is_ok_and(|names| names.split(',').any(|name| name == device.to_string()))
}

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let mut trials = Vec::new();
    let sycl = DeviceSpec::Sycl(Default::default());
    for device in [DeviceSpec::Host, DeviceSpec::Cpu, DeviceSpec::Cuda(0), sycl] {
        let missing =
            devices().into_iter().find(|info| info.spec == device).and_then(|info| info.unavailable);
        if let Some(reason) = missing.as_ref().filter(|_| !arguments.list) {
            assert!(!is_required(device), "{REQUIRED} names {device}, but {reason}");
            eprintln!("The tests on {device} are SKIPPED: {reason}");
        }
        for precision in [Precision::F64, Precision::F32] {
            let all = trials_on(Target { device, precision });
            trials.extend(all.into_iter().map(|trial| trial.with_ignored_flag(missing.is_some())));
        }
    }
    for entry in psyforge::models::all() {
        trials.push(trial(format!("ptx::{}", entry.name()), || compiler::emits_ptx(entry)));
        trials.push(trial(format!("simulated_gpu::{}", entry.name()), || devices::on_a_simulated_gpu(entry)));
    }
    trials.push(trial("chains::fit_a_small_stack".into(), chains::fit_a_small_stack));
    libtest_mimic::run(&arguments, trials).exit_code()
}
