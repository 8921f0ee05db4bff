//! Finds the runtime's files.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::{process, version};

/// The environment variable that names the prefix of an installation. No other is then tried.
pub const PREFIX_VARIABLE: &str = "PSYFORGE_SYCL_PREFIX";

const INTERFACE: &str = "libDPCTLSyclInterface.so";
const CPU_RUNTIME: &str = "libintelocl.so";
const ONEAPI: &str = "/opt/intel/oneapi";
const ADVICE: &str = "`pip install 'psyforge[sycl]'` installs one";

/// dpctl, and the runtime beside it, under one prefix.
pub(crate) struct Installation {
    pub prefix: PathBuf,
    /// The folder of dpctl's Python package.
    package: PathBuf,
    /// Intel's OpenCL for processors. Without it, the system's drivers may still have devices.
    pub cpu_runtime: Option<PathBuf>,
}

impl Installation {
    /// The first with a known dpctl, under a chosen prefix or else in the usual places.
    pub(crate) fn find(chosen: Option<&Path>) -> Result<Installation> {
        let named =
            variable(PREFIX_VARIABLE).map(|prefix| (prefix, format!(", which {PREFIX_VARIABLE} names")));
        let (prefixes, absent) = match chosen.map(|prefix| (prefix.into(), String::new())).or(named) {
            Some((prefix, source)) => {
                let absent =
                    format!("there is no SYCL runtime under `{}`{source}; {ADVICE}", prefix.display());
                (vec![prefix], absent)
            }
            None => (
                usual_prefixes(),
                format!("no SYCL runtime was found; {ADVICE}, or set {PREFIX_VARIABLE} to its prefix"),
            ),
        };
        let mut first_refusal = None;
        for found in prefixes.iter().flat_map(|prefix| Installation::under(prefix)) {
            let Err(reason) = version::check(&found.package) else { return Ok(found) };
            first_refusal.get_or_insert_with(|| {
                format!("the SYCL runtime under `{}` has {reason}; {ADVICE}", found.prefix.display())
            });
        }
        Err(Error::Missing(first_refusal.unwrap_or(absent)))
    }

    /// The library with dpctl's C interface.
    pub(crate) fn interface(&self) -> PathBuf {
        self.package.join(INTERFACE)
    }

    /// All those in a Python prefix, or in the prefixes that Intel's Python has within oneAPI.
    fn under(prefix: &Path) -> Vec<Installation> {
        let intel = prefix.join("intelpython");
        let prefixes = [prefix.into(), intel.join("latest")].into_iter().chain(entries(&intel, ""));
        let mut found = Vec::new();
        for prefix in prefixes.filter_map(|prefix: PathBuf| prefix.canonicalize().ok()) {
            let libraries = prefix.join("lib");
            let cpu_runtime = Some(libraries.join(CPU_RUNTIME)).filter(|file| file.is_file());
            let packages = entries(&libraries, "python3").into_iter().flat_map(|python| {
                ["site-packages", "dist-packages"].map(|packages| python.join(packages).join("dpctl"))
            });
            for package in packages.filter(|package| package.join(INTERFACE).is_file()) {
                found.push(Installation {
                    prefix: prefix.clone(),
                    package,
                    cpu_runtime: cpu_runtime.clone(),
                });
            }
        }
        found
    }
}

/// In order: wherever psyforge itself is installed, the active environments, and the default places.
fn usual_prefixes() -> Vec<PathBuf> {
    // A wheel's library is in `lib/python3.N/site-packages/psyforge`.
    let library = process::own_file().and_then(|file| {
        let packages =
            file.ancestors().nth(2).filter(|folder| folder.to_string_lossy().ends_with("-packages"))?;
        packages.ancestors().nth(3).map(Path::to_owned)
    });
    let above_bin = |bin: &Path| bin.parent().filter(|_| bin.ends_with("bin")).map(Path::to_owned);
    // Only the name that it was started by tells which environment a Python belongs to.
    let program = env::args_os().next().and_then(|program| above_bin(Path::new(&program).parent()?));
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX", "ONEAPI_ROOT"].map(variable);
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter(|bin| bin.is_absolute()).map(|bin| above_bin(&bin));
    let defaults = [variable("HOME").map(|home| home.join(".local")), Some(ONEAPI.into())];
    [library, program].into_iter().chain(active).chain(on_path).chain(defaults).flatten().collect()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// What a folder holds whose name has this start, in order.
fn entries(folder: &Path, start: &str) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let mut found: Vec<PathBuf> = all
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|entry| entry.path())
        .collect();
    found.sort();
    found
}
