//! The default number of threads, under the limits of a cluster or a container.

use std::process::Command;

use crate::{Folder, Outcome};

/// The threads that a `psyforge devices` command reports, with only these of SLURM's variables.
fn threads(mut devices: Command, slurm: &[(&str, &str)]) -> usize {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SLURM_")) {
        devices.env_remove(name);
    }
    let outcome = Outcome::from(devices.envs(slurm.iter().copied()).output().unwrap());
    outcome.assert(0, &[]);
    let (before, _) = outcome.stdout.split_once(" threads").unwrap();
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
fn slurm_lowers_the_number_and_never_raises_it() {
    let folder = Folder::new();
    let under = |slurm| threads(folder.command("devices"), slurm);
    let cores = std::thread::available_parallelism().unwrap().get();
    assert_eq!([under(&[]), under(&[("SLURM_CPUS_PER_TASK", "100000")])], [cores; 2]);
    assert_eq!([under(&[("SLURM_CPUS_PER_TASK", "1")]), under(&[("SLURM_CPUS_ON_NODE", "1")])], [1; 2]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_that_is_bound_to_one_core_uses_one_thread() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let (_, allowed) = status.split_once("Cpus_allowed_list:\t").unwrap();
    let first = allowed.split([',', '-', '\n']).next().unwrap();
    let mut bound = Command::new("taskset");
    bound.args(["--cpu-list", first, env!("CARGO_BIN_EXE_psyforge"), "devices"]);
    assert_eq!(threads(bound, &[("SLURM_CPUS_PER_TASK", "8")]), 1);
}
