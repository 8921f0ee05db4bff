//! Tells whether a dpctl is one whose functions this crate declares rightly.
//!
//! A C library does not describe its functions, and dpctl changes their parameters between releases without
//! renaming them. So a call of an unknown release could crash. Its library has no function that gives its version,
//! which is therefore read from the Python package around it.

use std::path::Path;

/// The releases that `api.rs` was checked against. The `sycl` extra in `pyproject.toml` asks for the same.
const SERIES: &str = "0.22";

/// Refuses the dpctl in this folder, with a reason that follows "has", unless it is known.
pub(crate) fn check(package: &Path) -> Result<(), String> {
    // An install over another can leave the two sources at odds, and then neither can be trusted.
    let stated: Vec<String> = from_module(package).into_iter().chain(from_metadata(package)).collect();
    let is_known = |version: &&String| version.split('.').take(2).eq(SERIES.split('.'));
    let found = match stated.iter().find(|version| !is_known(version)) {
        Some(version) => format!("dpctl {version}"),
        None if stated.is_empty() => "a dpctl that does not state its version".into(),
        None => return Ok(()),
    };
    Err(format!("{found}, but psyforge can use only dpctl {SERIES}"))
}

/// The version in the line `"version": "0.22.1"` of the package's `_version.py`.
fn from_module(package: &Path) -> Option<String> {
    let text = std::fs::read_to_string(package.join("_version.py")).ok()?;
    let rest = text.lines().find_map(|line| line.trim().strip_prefix("\"version\":"))?;
    rest.split('"').nth(1).map(String::from)
}

/// The versions in the names of an installer's records beside the package, such as `dpctl-0.22.1.dist-info`.
fn from_metadata(package: &Path) -> impl Iterator<Item = String> {
    let neighbours = package.parent().and_then(|folder| folder.read_dir().ok());
    neighbours.into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let stem = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info"))?;
        stem.strip_prefix("dpctl-")?.split('-').next().map(String::from)
    })
}
